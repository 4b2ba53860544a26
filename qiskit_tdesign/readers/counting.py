"""From parts to rows of a table: the bits chosen, and their outcomes added up."""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.checks import MAX_QUBITS, MAX_SHOTS, check_table_size
from qiskit_tdesign.data.agreement import add_up, agree, frequencies
from qiskit_tdesign.data.observed import Observed, keys_of
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.bits import (
    PackedBits,
    columns_of,
    in_drawn_record,
    number_in,
    outcome_table,
    ranks_of,
)
from qiskit_tdesign.readers.left_out import CIRCUITS_LOOKED_AT, SHOTS_LOOKED_AT, Sliced
from qiskit_tdesign.readers.outcomes import OutcomeError, decode, spell
from qiskit_tdesign.readers.parts import Dicts, Entries, Shots
from qiskit_tdesign.readers.registers import Reading, Selection
from qiskit_tdesign.readers.tables.cells import numbered

# In shots. Probabilities are often rounded to a few digits.
_ROUNDING = 0.1


class Counted(NamedTuple):
    """Some circuits' counts, the bits that gave them, and which end of those held bit 0.

    Attributes:
        sliced: The first few circuits, with the bits that were left out. They are found on demand.
    """

    rows: Ints | Observed
    chosen: Selection
    order: str | None
    sliced: Iterator[Sliced]


def entries_of(run: Sequence[Dicts]) -> Entries:
    """Join count dicts of one style, so that each spelling is read only once."""

    def joined(field: str) -> list[Any]:
        lists = [vars(part)[field] or [None] * part.size for part in run]
        return lists[0] if len(run) == 1 else reduce(iadd, lists, [])

    def place_of(circuit: int) -> str:
        for part in run:
            if circuit < part.size:
                break
            circuit -= part.size
        return part.place + part.step(circuit)

    lengths = joined("lengths")
    if 0 in lengths:
        raise TDesignError(f"{place_of(lengths.index(0))}: This entry has no counts. Remove it.")
    key, keys = numbered(joined("keys"))
    circuit = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    return Entries(
        place=place_of(0),
        style=run[0].style,
        size=len(lengths),
        shots=joined("shots") if any(part.shots for part in run) else None,
        spellings=list(map(spell, keys)),
        circuit=circuit,
        key=key,
        count=_numbers(joined("counts")),
        locate=lambda entry: place_of(circuit[entry]),
    )


def read_keys(part: Entries, reading: Reading, *, decimal: bool) -> tuple[Any, Ints, list[Any]]:
    """Return each spelling's outcome and record, and how those of each shape were read."""
    records, shapes, outcomes = np.zeros(len(part.spellings), np.int32), [], None
    try:
        for positions, registers, order in decode(part.spellings, part.style, reading, decimal):
            first = 0 if isinstance(positions, slice) else positions[0]
            try:
                chosen = _select(registers, reading, order)
            except TDesignError as error:
                raise OutcomeError(first, str(error)) from None
            shapes.append((chosen, order, positions, registers))
            if len(chosen.outcome) != (width := len(shapes[0][0].outcome)):
                sizes = f"has {len(chosen.outcome)} bits, and {part.place} has {width}"
                raise OutcomeError(first, f"Mixed widths: {part.spellings[first]!r} {sizes}.")
            found = number_in(registers, chosen.outcome)
            if outcomes is None:
                kind = np.int32 if found.ndim == 1 else found.dtype
                outcomes = np.zeros((len(records), *found.shape[1:]), kind)
            outcomes[positions] = found
            if chosen.record:
                records[positions] = ranks_of(columns_of(registers, chosen.record))
    except OutcomeError as error:
        entry = int(np.argmax(part.key == error.position))
        raise TDesignError(f"{part.locate(entry)}: {error}") from None
    return outcomes, records, shapes


def count_entries(
    part: Entries, reading: Reading, rng: np.random.Generator, *, decimal: bool
) -> Counted:
    """Add up entries. `decimal` says to read plain digits in base ten."""
    outcomes, records, shapes = read_keys(part, reading, decimal=decimal)
    check_table_size(part.size, width := len(shapes[0][0].outcome))
    circuit, key, counts = part.circuit.ravel(), part.key.ravel(), _whole_counts(part, reading)
    if records.any():
        counts = counts * in_drawn_record(circuit, records[key], counts, rng)
    if width > MAX_QUBITS:
        ends = np.cumsum(np.bincount(circuit, minlength=part.size))[:-1]
        own = np.split(np.argsort(circuit, kind="stable"), ends)
        table: Ints | Observed = Observed.of(width, ((outcomes[key[at]], counts[at]) for at in own))
    else:
        table = _table_of(
            outcomes.take(key) | circuit << width, circuit, counts, part.size << width
        )
        table = table.reshape(part.size, -1)
    chosen, order, positions, registers = shapes[0]

    def sliced() -> Iterator[Sliced]:
        rows = np.full(len(outcomes), -1)
        rows[positions] = np.arange(len(rows[positions]))
        bits, early = columns_of(registers, chosen.left_out), circuit < CIRCUITS_LOOKED_AT
        entries = np.flatnonzero(early & (rows[key] >= 0))
        for each in (entries[circuit[entries] == at] for at in np.unique(circuit[entries])):
            yield Sliced(_told_apart(outcomes[key[each]]), bits[rows[key[each]]], counts[each])

    return Counted(table, chosen, order, sliced())


def _table_of(cells: Ints, circuit: Ints, counts: Ints, size: int) -> Ints:
    # Several entries may share a cell, but no cell exceeds its circuit's shots.
    most = int(counts.sum(dtype=np.uint64))
    if most >> 32 or size > 4 * len(counts):  # Worth a tighter bound.
        most = int(np.bincount(circuit, counts).max())
    table = np.zeros(size, np.min_scalar_type(most))
    np.add.at(table, cells, counts.astype(table.dtype, copy=False))
    return table


def _told_apart(outcomes: NDArray[Any]) -> Ints:
    """Return a small number for each outcome, which may be a row of words."""
    if outcomes.ndim == 1:
        return outcomes.astype(int)
    return np.unique_inverse(keys_of(outcomes)).inverse_indices


def count_shots(part: Shots, reading: Reading, rng: np.random.Generator) -> Counted:
    """Count the chosen bits of each circuit."""
    with located(part.place):
        chosen = _select(part.registers, reading, part.style.order)
    outcomes, width = number_in(part.registers, chosen.outcome), len(chosen.outcome)
    *leading, shots, _ = next(iter(part.registers.values())).array.shape
    shape = tuple(leading)
    outcomes = outcomes.reshape(-1, shots, *outcomes.shape[len(shape) + 1 :])
    kept = np.ones((len(outcomes), 1), bool)
    rows: Iterable[Any] = outcomes
    if chosen.record:
        circuit = np.arange(len(outcomes)).repeat(shots)
        records = ranks_of(columns_of(part.registers, chosen.record))
        kept = in_drawn_record(circuit, records, np.ones_like(circuit), rng).reshape(-1, shots)
        rows = (row[mask] for row, mask in zip(outcomes, kept, strict=True))
    if width > MAX_QUBITS:
        if part.twirled and len(outcomes) > 1:
            raise TDesignError(
                f"{part.place}: At this width the counts cannot tell which axis holds the "
                "randomisations of one circuit. Pass a BitArray that has them among its shots."
            )
        table: Ints | Observed = Observed.of(width, ((row, None) for row in rows))
    elif chosen.record:
        table = np.concatenate([outcome_table(row, width) for row in rows])
    else:
        table = outcome_table(outcomes, width)
        table = _join_randomisations(table, shape) if part.twirled else table

    def sliced() -> Iterator[Sliced]:
        for row, index in enumerate(np.ndindex(shape)):
            own = {
                name: bits._replace(array=bits.array[index][:SHOTS_LOOKED_AT])
                for name, bits in part.registers.items()
            }
            bits = columns_of(own, chosen.left_out)
            counts = np.broadcast_to(kept[row, : len(bits)], len(bits)).astype(int)
            yield Sliced(_told_apart(outcomes[row, : len(bits)]), bits, counts)

    return Counted(table, chosen, part.style.order, sliced())


def _select(registers: Mapping[str, PackedBits], reading: Reading, order: str | None) -> Selection:
    sizes = tuple((name, bits.num_bits) for name, bits in registers.items())
    return reading.select(sizes, leftmost=(reading.bit_order or order) == "big")


def _numbers(values: list[Any]) -> Ints | Floats:
    """Return the values as an array, with NaN for what is no number."""
    with suppress(TypeError, OverflowError):
        return np.asarray(array("I", values))  # Twice as fast, and it takes only whole counts.
    with suppress(TypeError, ValueError, OverflowError):
        return np.fromiter(values, float, len(values))
    numbers = np.full(len(values), np.nan)
    for at, value in enumerate(values):
        with suppress(TypeError, ValueError, OverflowError):
            numbers[at] = value
    return numbers


def _whole_counts(part: Entries, reading: Reading) -> Ints:
    """Return the counts, with probabilities multiplied by their shots."""
    count, circuit = part.count.ravel(), part.circuit.ravel()
    scaled = np.zeros(part.size, bool)
    if (part.shots or reading.shots) and not count.min() > 1:
        shots = _numbers([reading.shots or each for each in part.shots or [0] * part.size])
        scaled = (np.bincount(circuit, count) < 1.5) & (shots > 0)
        count = count * np.where(scaled, shots, 1)[circuit]
        near = scaled[circuit] & (np.abs(count - np.rint(count)) < _ROUNDING)
        count = np.where(near, np.rint(count), count)
        count[(scaled & (np.bincount(circuit, count) != shots))[circuit]] += 0.5
    with np.errstate(invalid="ignore"):
        whole = count.astype(np.uint32, copy=False)
    if whole.max() > MAX_SHOTS or (count.dtype.kind == "f" and (whole != count).any()):
        entry = int(np.argmax((whole != count) | (whole > MAX_SHOTS)))
        fault = _fault(float(count[entry]), part.spellings[int(part.key.flat[entry])])
        if scaled[circuit[entry]]:
            fault = (
                "These probabilities are not whole counts of their shots, as after mitigation or "
                "debiasing, or from an exact simulation. Use raw results."
            )
        raise TDesignError(f"{part.locate(entry)}: {fault}")
    return whole


def _fault(count: float, outcome: str) -> str:
    found = f"count: {outcome!r} has {count:g}"
    if np.isnan(count):
        return f"The count of {outcome!r} is missing or not a number."
    if count < 0:
        return f"Negative {found}. Pass raw counts, not mitigated ones."
    if count > MAX_SHOTS:
        return f"Too large a {found}, and the limit is {MAX_SHOTS:,}."
    return f"Fractional {found}. For probabilities, give their 'shots', or shots= (--shots)."


def _join_randomisations(table: Ints, shape: tuple[int, ...]) -> Ints:
    """Add up the axis along which the rows agree, since a result does not say which that is."""
    vectors, noise = frequencies(table)
    vectors -= 1 / table.shape[1]
    for axis in range(len(shape)):
        others = (*shape[:axis], 1, *shape[axis + 1 :])
        groups = np.broadcast_to(np.arange(math.prod(others)).reshape(others), shape).ravel()
        if agree(vectors, noise, groups):
            return add_up(table, groups)
    return table
