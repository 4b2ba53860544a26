"""Counts paired with the circuits behind them: by name, by number, or else by position."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.assembling import reread
from qiskit_tdesign.readers.bits import reversed_bits
from qiskit_tdesign.readers.labels import AUTOMATIC_NAME, natural_order, numbers_in
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT
from qiskit_tdesign.statistics.reruns import merge_reruns

_ORDERS: dict[str, Any] = {"in numeric order": natural_order, "in alphabetical order": str}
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
    own, dropped = counts.provenance.circuit_names, list(counts.provenance.dropped_circuits)
    pairings = {}
    # Names that repeat are reruns only if there are more rows than circuits.
    telling = own and (len(set(own)) == len(own) or len(own) > len(ideal))
    if rows := telling and (_by_name(own, names) or _by_number(own, names, len(ideal))):
        pairings["by name"] = np.array(rows)
    elif len(ideal) < len(counts) and len(merged := merge_reruns(counts)) == len(ideal):
        counts, own, dropped = merged, (), []
    if len(ideal) == len(counts) + len(dropped):
        pairings["by position"] = places = np.delete(np.arange(len(ideal)), dropped)
        for words, key in _ORDERS.items() if own else ():
            order = sorted(range(len(own)), key=list(map(key, own)).__getitem__)
            pairings[words] = places[np.argsort(order)]
    if not pairings:
        raise _mismatch(counts, ideal)
    pairing, flipped = _best_reading(counts, ideal, pairings, either_end)
    notes, details = [*counts.provenance.notes], dict(counts.provenance.details)
    if pairing != next(iter(pairings)):
        notes.append(
            f"The counts were matched to the circuits {pairing}, as only so do they agree."
        )
    if (unused := len(ideal) - len(dropped) - len(set(pairings[pairing].tolist()))) > 0:
        notes.append(f"{unused:,} of the {len(ideal):,} circuits have no counts.")
    if flipped:
        counts, how = (
            reread(counts, Reading(bit_order="big")),
            details["read_as"].rpartition(";")[0],
        )
        notes.append("The counts were read with their bits reversed, as only so do they agree.")
        details["read_as"] = f"{how}; qubit 0 as the circuits show"
        details.pop("bit_order", None)
    return counts.replace(ideal=ideal[pairings[pairing]]).marked(details=details, notes=notes)


def _by_name(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the circuit behind each row of counts, or nothing unless all are found."""
    rows = {name: row for row, name in enumerate(names)}
    # Qiskit numbers circuits afresh in each process, so some of its names may match by chance.
    found = rows.keys() == {*wanted} if _are_automatic(names) else rows.keys() >= {*wanted}
    return [rows[name] for name in wanted] if found and len(rows) == len(names) else []


def _by_number(wanted: Sequence[str], names: Sequence[str], size: int) -> list[int]:
    """Do the same by the names' numbers. One set may count from 0 and the other from 1."""
    asked = [] if _are_automatic(wanted) else numbers_in(wanted)
    offered = [] if _are_automatic(names) else numbers_in(names)
    if not offered and len(wanted) < size and (0,) in asked:
        offered = [(row,) for row in range(size)]
    places = {number: row for row, number in enumerate(offered)}
    if not asked or len(places) < size:
        return []
    firsts = min(asked)[0], min(offered)[0]
    shifts = [0, firsts[1] - firsts[0]] if {*firsts} == {0, 1} else [0]
    tried = ([(first + shift, *rest) for first, *rest in asked] for shift in shifts)
    fits = [[places[each] for each in numbers] for numbers in tried if places.keys() >= {*numbers}]
    if len(fits) > 1:
        raise TDesignError(
            f"The counts named {wanted[0]!r} could belong to the circuit {names[fits[0][0]]!r} or, "
            f"if they count from 1, to {names[fits[1][0]]!r}. Pass only circuits that have counts."
        )
    # Qiskit also appends a number of its own to a circuit's name when it binds parameters.
    most = 2 * len(places.keys() & {*asked}) > len(asked) and not re.search(
        r"-\d+$", [*names, ""][0]
    )
    if most and not fits:
        odd = next(name for name, number in zip(wanted, asked, strict=True) if number not in places)
        raise TDesignError(
            f"The counts named {odd!r} have no circuit of that number, though most others do. Pass "
            "that circuit too, or leave its counts out."
        )
    return fits[0] if fits else []


def _are_automatic(names: Sequence[str]) -> bool:
    return not names or any(map(AUTOMATIC_NAME.fullmatch, names))


def _best_reading(
    counts: Counts, ideal: Floats, pairings: dict[str, Ints], either_end: bool
) -> tuple[str, bool]:
    """Return the first pairing, unflipped, unless a file leaves it open and another fits."""
    chosen = next(iter(pairings)), False
    if "read_as" not in counts.provenance.details or len(counts) < _FEWEST_CIRCUITS:
        return chosen
    some = np.arange(0, len(counts), 1 + counts.table.size // _CELLS_COMPARED)
    seen, best = _unit_rows(counts.table[some]), None
    for (name, rows), flipped in product(pairings.items(), [False, True][: 1 + either_end]):
        agreement = np.sum(
            (reversed_bits(seen) if flipped else seen) * _unit_rows(ideal[rows[some]]), 1
        )
        gain = agreement - (best := agreement if best is None else best)
        if gain.mean() * np.sqrt(len(gain) - 1) > BEYOND_DOUBT * gain.std() + 1e-3:
            best, chosen = agreement, (name, flipped)
    return chosen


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
