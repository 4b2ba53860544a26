"""Tables from count dicts and from rows of (circuit, outcome, count)."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.checks import MAX_SHOTS, check_table_size
from qiskit_tdesign.counts.outcomes import OutcomeError, Registers, decode, spell
from qiskit_tdesign.counts.registers import Reading, draw_record
from qiskit_tdesign.errors import TDesignError


@dataclass(frozen=True)
class CountDict:
    """One circuit's counts as its source spelled them, and what the source says of it."""

    counts: Mapping[Any, Any]
    place: str
    registers: Registers | None = None
    ideal: Any = None


@dataclass(frozen=True)
class Tallies:
    """Many circuits as parallel arrays of entries, so that each spelling is read only once.

    Attributes:
        spellings: The distinct outcomes, as `spell` gives them.
        circuit: Each entry's circuit, numbered from 0.
        key: Each entry's position in `spellings`.
        count: Each entry's count, not yet checked.
        locate: Where an entry stands in the source, for messages.
    """

    spellings: Sequence[str]
    circuit: Ints
    key: Ints
    count: Ints | Floats
    locate: Callable[[int], str]
    registers: Registers | None = None
    ideal: Any = None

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
        )

    @property
    def place(self) -> str:
        """Where the first entry stands."""
        return self.locate(0)

    def table(self, reading: Reading, rng: np.random.Generator, *, decimal: bool) -> Ints:
        """Add up the entries. `decimal` says to read plain digits in base ten."""
        try:
            width, outcomes, records = decode(
                self.spellings, self.registers, reading, decimal=decimal
            )
        except OutcomeError as error:
            entry = int(np.argmax(self.key == error.position))
            raise TDesignError(f"{self.locate(entry)}: {error}") from None
        num_circuits = int(self.circuit.max()) + 1
        check_table_size(num_circuits, width)
        counts = self._whole_counts()
        if any(records):
            counts = counts * self._in_drawn_record(records, counts, rng)
        # The table's limit keeps every cell's number within 32 bits.
        cells = self.circuit << width
        cells |= np.array(outcomes, np.int32)[self.key]
        table = np.zeros(num_circuits << width, counts.dtype)
        np.add.at(table, cells, counts)
        return table.reshape(num_circuits, -1)

    def _whole_counts(self) -> Ints:
        count = self.count
        with np.errstate(invalid="ignore"):
            whole = count.astype(np.uint32)
        if not np.array_equal(whole, count) or whole.max() > MAX_SHOTS:
            entry = int(np.argmax((whole != count) | (whole > MAX_SHOTS)))
            outcome = self.spellings[self.key[entry]]
            raise TDesignError(f"{self.locate(entry)}: {_fault(float(count[entry]), outcome)}")
        # Wide enough for a whole circuit's shots, since several entries may share a cell.
        most = int(np.bincount(self.circuit, count).max())
        return whole.astype(np.min_scalar_type(most))

    def _in_drawn_record(
        self, records: Sequence[int], counts: Ints, rng: np.random.Generator
    ) -> Ints:
        rank = {record: number for number, record in enumerate(sorted(set(records)))}
        record = np.array([rank[each] for each in records])[self.key]
        kept = np.zeros_like(counts)
        order = np.argsort(self.circuit, kind="stable")
        for entries in np.split(order, np.flatnonzero(np.diff(self.circuit[order])) + 1):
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
