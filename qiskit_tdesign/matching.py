"""Counts paired with the circuits behind them: by name, by number, or else by position."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.assembling import reread
from qiskit_tdesign.readers.labels import AUTOMATIC_NAME, natural_order, numbers_in
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT
from qiskit_tdesign.statistics.reruns import merge_reruns

_FEWEST_CIRCUITS = 8
_CELLS_COMPARED = 2**18


def with_ideal(counts: Counts, ideal: Floats, names: Sequence[str], *, either_end: bool) -> Counts:
    """Return the counts with each circuit's noiseless probabilities.

    Args:
        counts: The data.
        ideal: A row for each circuit.
        names: The circuits' names, if they have any.
        either_end: Whether the user has left it open which end of an outcome is qubit 0.
    """
    if ideal.shape[1] != counts.table.shape[1]:
        raise _mismatch(counts, ideal)
    rows = _rows_by_name(counts.provenance.circuit_names, names, len(ideal))
    if rows is not None:
        unused = len(ideal) - len(set(rows))
        notes = [f"{unused:,} of the {len(ideal):,} circuits have no counts."] * bool(unused)
        return _best_reading(counts, ideal[rows], notes, either_end, by_position=False)
    dropped = list(counts.provenance.dropped_circuits)
    if len(ideal) < len(counts) and len(merged := merge_reruns(counts)) == len(ideal):
        counts, dropped = merged, []
    if len(ideal) != len(counts) + len(dropped):
        raise _mismatch(counts, ideal)
    return _best_reading(
        counts, np.delete(ideal, dropped, axis=0), [], either_end, by_position=True
    )


def _rows_by_name(wanted: Sequence[str], names: Sequence[str], size: int) -> list[int] | None:
    """Return the circuit behind each row of counts, if their names or numbers say."""
    if not wanted:
        return None
    rows = {name: row for row, name in enumerate(names)}
    automatic = not names or any(map(AUTOMATIC_NAME.fullmatch, names))
    # Qiskit numbers circuits afresh in each process, so some of its names may match by chance.
    if len(rows) == size and (rows.keys() == {*wanted} if automatic else rows.keys() >= {*wanted}):
        return [rows[name] for name in wanted]
    asked = [] if any(map(AUTOMATIC_NAME.fullmatch, wanted)) else numbers_in(wanted)
    offered = [] if automatic else numbers_in(names)
    if not offered and len(wanted) < size and (0,) in asked:
        offered = [(row,) for row in range(size)]
    places = {number: row for row, number in enumerate(offered)}
    if not asked or len(places) < size:
        return None
    if places.keys() >= {*asked}:
        return [places[number] for number in asked]
    if len(asked) == size and len(asked[0]) == len(offered[0]):
        shift = np.subtract(min(offered), min(asked))
        shifted = [tuple(shift + number) for number in asked]
        if places.keys() == {*shifted}:  # As when one counts from 0 and the other from 1.
            return [places[number] for number in shifted]
    if 2 * len(places.keys() & {*asked}) > len(asked):
        odd = next(name for name, number in zip(wanted, asked, strict=True) if number not in places)
        raise TDesignError(
            f"The counts named {odd!r} have no circuit of that number, though most others do. Pass "
            "that circuit too, or leave its counts out."
        )
    return None


def _best_reading(
    counts: Counts, ideal: Floats, notes: list[str], either_end: bool, *, by_position: bool
) -> Counts:
    """Take another order of bits or rows, if a file leaves it open and only that one matches."""
    if "read_as" in counts.provenance.details and len(counts) >= _FEWEST_CIRCUITS:
        some = np.arange(0, len(counts), 1 + counts.table.size // _CELLS_COMPARED)
        expected = _unit_rows(ideal[some])

        def matches(candidate: Counts) -> Floats:
            return np.asarray(np.sum(_unit_rows(candidate.table[some]) * expected, axis=1))

        best, chosen = matches(counts), (counts, "")
        for candidate, note in _other_readings(counts, either_end, by_position):
            gain = (own := matches(candidate)) - best
            if gain.mean() * np.sqrt(len(gain) - 1) > BEYOND_DOUBT * gain.std() + 1e-3:
                best, chosen = own, (candidate, note)
        counts, note = chosen
        notes += [f"{note}, since only so do the counts match the circuits."] * bool(note)
    return counts.replace(ideal=ideal).marked(notes=[*counts.provenance.notes, *notes])


def _other_readings(
    counts: Counts, either_end: bool, by_position: bool
) -> Iterator[tuple[Counts, str]]:
    names, rows = counts.provenance.circuit_names, range(len(counts))
    orders: dict[str, Any] = {
        "numeric order": lambda row: natural_order(names[row]),
        "the order of their names as text": names.__getitem__,
    }
    readings = [(counts, "")]
    for words, key in orders.items() if names and by_position else ():
        if (order := sorted(rows, key=key)) != list(rows):
            readings.append((counts[order], f"The circuits' counts were put in {words}"))
            yield readings[-1]
    for each, note in readings if either_end else ():
        about = each.provenance.details
        details = about | {
            "read_as": f"{about['read_as'].rpartition(';')[0]}; qubit 0 as the circuits show"
        }
        details.pop("bit_order", None)
        flipped = reread(each, Reading(bit_order="big")).marked(details=details)
        yield flipped, f"{note}, and their bits reversed" if note else "The bits were reversed"


def _unit_rows(rows: Floats | Ints) -> Floats:
    """Return what sets each row apart from the mean row, at length 1."""
    shares = rows / np.maximum(rows.sum(axis=1, keepdims=True, dtype=float), 1e-30)
    shares -= shares.mean(axis=0)
    return np.asarray(shares / np.maximum(np.linalg.norm(shares, axis=1, keepdims=True), 1e-6))


def _mismatch(counts: Counts, ideal: Floats) -> TDesignError:
    return TDesignError(
        f"The circuits do not match the counts: {len(ideal):,} circuits that measure "
        f"{ideal.shape[1].bit_length() - 1} qubits, against {counts.describe_budget()}. Pass "
        "one circuit for each row of counts, under the same name or number or in the same order."
    )
