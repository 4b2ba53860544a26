"""Tables from count dicts and from rows of (circuit, outcome, count)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.checks import MAX_SHOTS, check_table_size
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.left_out import Sliced
from qiskit_tdesign.readers.outcomes import OutcomeError, Registers, decode, spell
from qiskit_tdesign.readers.registers import Reading, draw_record


@dataclass(frozen=True)
class CountDict:
    """One circuit's counts as its source spelled them, and what the source says of it."""

    counts: Mapping[Any, Any]
    place: str
    registers: Registers | None = None
    ideal: Any = None
    name: str | None = None


@dataclass(frozen=True)
class Tallies:
    """Many circuits as parallel arrays of entries, so that each spelling is read only once.

    A table of one circuit a row keeps its shape: its arrays are (circuits, spellings).

    Attributes:
        spellings: The distinct outcomes, as `spell` gives them.
        circuit: Each entry's circuit, numbered from 0.
        key: Each entry's position in `spellings`.
        count: Each entry's count, not yet checked.
        locate: Where an entry stands in the source, for messages.
        names: Each circuit's name, if the source gives them.
    """

    spellings: Sequence[str]
    circuit: Ints
    key: Ints
    count: Ints | Floats
    locate: Callable[[int], str]
    registers: Registers | None = None
    ideal: Any = None
    names: Sequence[str | None] = ()

    @classmethod
    def from_dicts(cls, circuits: Sequence[CountDict]) -> "Tallies":
        """Gather circuits that share their registers."""
        dicts, places = [each.counts for each in circuits], [each.place for each in circuits]
        lengths = list(map(len, dicts))
        if 0 in lengths:
            raise TDesignError(f"{places[lengths.index(0)]}: This circuit has no counts.")
        numbers: dict[Any, int] = defaultdict(count().__next__)
        key = np.fromiter(map(numbers.__getitem__, chain(*dicts)), np.int32, sum(lengths))
        circuit = np.repeat(np.arange(len(dicts), dtype=np.int32), lengths)
        ideal = [each.ideal for each in circuits]
        return cls(
            spellings=list(map(spell, numbers)),
            circuit=circuit,
            key=key,
            count=_count_values(circuits, len(key)),
            locate=lambda entry: places[circuit[entry]],
            registers=circuits[0].registers,
            ideal=None if any(row is None for row in ideal) else ideal,
            names=[each.name for each in circuits],
        )

    @property
    def place(self) -> str:
        """Where the first entry stands."""
        return self.locate(0)

    def table(self, reading: Reading, rng: np.random.Generator, *, decimal: bool) -> Ints:
        """Add up the entries. `decimal` says to read plain digits in base ten."""
        try:
            width, outcomes, records, _ = decode(
                self.spellings, self.registers, reading, decimal=decimal
            )
        except OutcomeError as error:
            entry = int(np.argmax(self.key == error.position))
            raise TDesignError(f"{self.locate(entry)}: {error}") from None
        num_circuits = int(self.circuit.max()) + 1
        check_table_size(num_circuits, width)
        counts = self._whole_counts()
        if counts.ndim == 2 and not any(records) and sorted(outcomes) == [*range(1 << width)]:
            return counts[:, np.argsort(outcomes)]
        circuit, key, counts = self.circuit.ravel(), self.key.ravel(), counts.ravel()
        if any(records):
            counts = counts * _in_drawn_record(circuit, _ranks(records)[key], counts, rng)
        # Several entries may share a cell, but no cell exceeds its circuit's shots.
        most = int(counts.sum(dtype=np.uint64))
        if most >> 32 or num_circuits << width > 4 * len(counts):  # Worth a tighter bound.
            most = int(np.bincount(circuit, counts).max())
        table = np.zeros(num_circuits << width, np.min_scalar_type(most))
        # The table's limit keeps every cell's number within 32 bits.
        cells = np.array(outcomes, np.int32)[key]
        cells |= circuit << width
        np.add.at(table, cells, counts.astype(table.dtype, copy=False))
        return table.reshape(num_circuits, -1)

    def sliced(self, reading: Reading, *, decimal: bool) -> Iterator[Sliced]:
        """Yield each circuit's entries, with the bits that the reading leaves out."""
        _, outcomes, _, left_out = decode(self.spellings, self.registers, reading, decimal=decimal)
        width = min(map(len, left_out))
        text = "".join(bits[:width] for bits in left_out).encode()
        bits, kept = (
            np.frombuffer(text, np.uint8).reshape(len(left_out), width) & 1,
            np.array(outcomes),
        )
        circuit, key, counts = self.circuit.ravel(), self.key.ravel(), self._whole_counts().ravel()
        for entries in _by_circuit(circuit):
            yield Sliced(kept[key[entries]], bits[key[entries]], counts[entries])

    def _whole_counts(self) -> Ints:
        count = self.count
        with np.errstate(invalid="ignore"):
            whole = count.astype(np.uint32, copy=False)
        if whole.max() > MAX_SHOTS or (count.dtype.kind == "f" and (whole != count).any()):
            entry = int(np.argmax((whole != count) | (whole > MAX_SHOTS)))
            fault = _fault(float(count.flat[entry]), self.spellings[int(self.key.flat[entry])])
            raise TDesignError(f"{self.locate(entry)}: {fault}")
        return whole


def _ranks(records: Sequence[int]) -> Ints:
    rank = {record: number for number, record in enumerate(sorted(set(records)))}
    return np.array([rank[record] for record in records])


def _by_circuit(circuit: Ints) -> list[Ints]:
    order = np.argsort(circuit, kind="stable")
    return list(np.split(order, np.flatnonzero(np.diff(circuit[order])) + 1))


def _in_drawn_record(circuit: Ints, record: Ints, counts: Ints, rng: np.random.Generator) -> Bools:
    kept = np.zeros(len(counts), bool)
    for entries in _by_circuit(circuit):
        _, which = np.unique(record[entries], return_inverse=True)
        kept[entries] = which == draw_record(np.bincount(which, counts[entries]), rng)
    return kept


def _count_values(circuits: Sequence[CountDict], size: int) -> Floats:
    try:
        return np.fromiter(chain(*(each.counts.values() for each in circuits)), float, size)
    except (TypeError, ValueError, OverflowError) as error:
        if len(circuits) == 1:
            raise TDesignError(f"{circuits[0].place}: A count is not a number ({error}).") from None
        for each in circuits:
            _count_values([each], len(each.counts))
        raise


def _fault(count: float, outcome: str) -> str:
    found = f"count: {outcome!r} has {count:g}"
    if np.isnan(count):
        return f"The count of {outcome!r} is missing or not a number."
    if count < 0:
        return f"Negative {found}. Pass raw counts, not mitigated ones."
    if count > MAX_SHOTS:
        return f"Too large a {found}, and the limit is {MAX_SHOTS:,}."
    return f"Fractional {found}. Pass whole counts, not probabilities."
