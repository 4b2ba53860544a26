"""Counts paired with the circuits behind them: by name, by number, or else by position."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, cast

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.observed import Observed, keys_of
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.assembling import reread
from qiskit_tdesign.readers.bits import reversed_bits
from qiskit_tdesign.readers.labels import AUTOMATIC_NAME, natural_order, numbers_in
from qiskit_tdesign.readers.noiseless import Listed, Row
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT
from qiskit_tdesign.statistics.reruns import merge_reruns

_ORDERS: dict[str, Any] = {"in numeric order": natural_order, "in alphabetical order": str}
_FEWEST_CIRCUITS, _FEWEST_QUBITS = 8, 5
_CELLS_COMPARED = 2**18
# Its square still fits single precision.
_LARGEST = 1e18


def with_ideal(
    counts: Counts, rows: Sequence[Row], names: Sequence[str], *, either_end: bool
) -> Counts:
    """Return the counts with each circuit's noiseless probabilities, as far as they are given.

    Args:
        counts: The data.
        rows: One for each circuit.
        names: The circuits' names, if they have any.
        either_end: Whether the user has left it open which end of an outcome is qubit 0.
    """
    if counts.observed is None:
        found = [row() for row in rows]
        if not any(isinstance(each, Listed) for each in found):
            table = np.array([_checked(cast(Floats, each), counts.num_qubits) for each in found])
            return with_table(counts, table, names, either_end=either_end)
    counts, pairings = _pairings(counts, len(rows), names)
    observed = counts.observed or Observed.of_table(counts.table)
    labels = counts.provenance.circuit_names or range(len(counts))
    best, most, errors = None, 0.0, []
    distinct: dict[bytes, str] = {}
    for pairing, order in pairings.items():
        distinct.setdefault(order.tobytes(), pairing)
    for pairing in distinct.values():
        paired = partial(_paired, rows=[rows[at] for at in pairings[pairing]], labels=labels)
        try:
            known, scores = paired(observed)
        except _MissingError as error:
            errors.append(error)
            continue
        flipped = either_end and _reversed_wins(scores)
        score, doubt = scores[int(flipped)], BEYOND_DOUBT * np.sqrt(2 * scores[2])
        if best is None or score > most + doubt:
            best, most = (
                (paired(observed.reversed())[0] if flipped else known, pairing, flipped),
                score,
            )
        # Each try reads or simulates every circuit.
        if known.summaries is None or (pairing == "by name" and score > doubt):
            break
    if best is None:
        raise errors[0]
    counts = counts.replace(table=best[0], ideal=None, metadata=counts.metadata)
    return _noted(counts, len(rows), pairings, *best[1:])


class _MissingError(TDesignError):
    """Some outcome has no probability, as when it is another circuit's."""


def _paired(
    observed: Observed, rows: Sequence[Row], labels: Sequence[object]
) -> tuple[Observed, Floats]:
    """Return the counts with these noiseless outputs, and the sum of their `_scores`."""
    parts, scores = [], np.zeros(3)
    for at, (row, label) in enumerate(zip(rows, labels, strict=True)):
        circuit, output = observed[np.array([at])], row()
        if isinstance(output, Listed):
            parts.append(replace(circuit, ideal=_looked_up(circuit, output, label), summaries=None))
        else:
            parts.append(circuit.knowing([_checked(output, observed.num_qubits)]))
            scores += _scores(circuit, output)
    return Observed.joined(parts), scores


def _checked(chances: Floats, num_qubits: int) -> Floats:
    if len(chances) != 1 << num_qubits:
        raise TDesignError(
            f"The noiseless output does not match the counts of {num_qubits} qubits: an array has "
            f"{len(chances):,} numbers, not 2^{num_qubits}."
        )
    return chances


def _looked_up(circuit: Observed, output: Listed, label: object) -> Floats:
    """Return 2^n times the probability of each outcome that was seen."""
    seen, keys = circuit.outcomes, keys_of(output.outcomes)
    order = np.argsort(keys)
    places = order.take(np.searchsorted(keys[order], keys_of(seen)), mode="clip")
    if missing := int((output.outcomes[places] != seen).any(axis=1).sum()):
        raise _MissingError(
            f"ideal= lacks {missing:,} of the {len(seen):,} outcomes that circuit {label!r} gave. "
            "Check that both are of the same circuits, in the same order and bit order."
        )
    scaled = np.ldexp(output.chances[places], circuit.num_qubits)
    return np.asarray(np.minimum(scaled, _LARGEST), np.float32)


def _scores(circuit: Observed, chances: Floats) -> Floats:
    """Return the shots' excess of Σ √p, that with their bits reversed, and its variance."""
    mean = float(np.sqrt(chances).mean())
    sums = [
        each.hits @ (np.sqrt(chances[each.outcomes[:, 0]]) - mean)
        for each in (circuit, circuit.reversed())
    ]
    return np.array([*sums, int(circuit.hits.sum()) * max(1 / len(chances) - mean**2, 0) + 1e-9])


def _reversed_wins(scores: Floats) -> bool:
    return bool(scores[1] - scores[0] > BEYOND_DOUBT * np.sqrt(2 * scores[2]))


def _pairings(counts: Counts, size: int, names: Sequence[str]) -> tuple[Counts, dict[str, Ints]]:
    """Return the counts, reruns merged if need be, and the ways to pair them, plainest first."""
    own, dropped = counts.provenance.circuit_names, list(counts.provenance.dropped_circuits)
    pairings = {}
    # Names that repeat are reruns only if there are more rows than circuits.
    telling = own and (len(set(own)) == len(own) or len(own) > size)
    if rows := telling and (_by_name(own, names) or _by_number(own, names, size)):
        pairings["by name"] = np.array(rows)
    elif size < len(counts) and len(merged := merge_reruns(counts)) == size:
        counts, own, dropped = merged, (), []
    if size == len(counts) + len(dropped):
        pairings["by position"] = places = np.delete(np.arange(size), dropped)
        for words, key in _ORDERS.items() if own else ():
            order = sorted(range(len(own)), key=list(map(key, own)).__getitem__)
            pairings[words] = places[np.argsort(order)]
    if not pairings:
        raise mismatch(counts, f"{size:,} circuits")
    return counts, pairings


def with_table(counts: Counts, ideal: Floats, names: Sequence[str], *, either_end: bool) -> Counts:
    """Do as `with_ideal`, for a table of counts and one of all the probabilities."""
    if (width := ideal.shape[1].bit_length() - 1) != counts.num_qubits:
        raise mismatch(counts, f"{len(ideal):,} circuits that measure {width} qubits")
    counts, pairings = _pairings(counts, len(ideal), names)
    pairing, flipped = _best_reading(counts, ideal, pairings, either_end)
    counts = reread(counts, Reading(bit_order="big")) if flipped else counts
    known = counts.replace(ideal=ideal[pairings[pairing]])
    return _noted(known, len(ideal), pairings, pairing, flipped)


def _noted(
    counts: Counts, size: int, pairings: dict[str, Ints], pairing: str, flipped: bool
) -> Counts:
    """Return the counts with a record of how they were paired."""
    notes, details = [*counts.provenance.notes], dict(counts.provenance.details)
    if pairing != next(iter(pairings)):
        notes.append(
            f"The counts were matched to the circuits {pairing}, as only so do they agree."
        )
    unused = size - len(counts.provenance.dropped_circuits) - len(set(pairings[pairing].tolist()))
    if unused > 0:
        notes.append(f"{unused:,} of the {size:,} circuits have no counts.")
    if flipped:
        how = details.get("read_as", "counts;").rpartition(";")[0]
        notes.append("The counts were read with their bits reversed, as only so do they agree.")
        details["read_as"] = f"{how}; qubit 0 as the circuits show"
        details.pop("bit_order", None)
    return counts.marked(details=details, notes=notes)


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
    if "read_as" not in counts.provenance.details:
        return chosen
    if len(counts) < _FEWEST_CIRCUITS:
        first, row = Observed.of_table(counts.table[:1]), ideal[pairings[chosen[0]][0]]
        # On few outcomes, a wrong circuit's probabilities could fit better by chance.
        telling = either_end and counts.num_qubits >= _FEWEST_QUBITS
        return chosen[0], telling and _reversed_wins(_scores(first, row))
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


def mismatch(counts: Counts, circuits: str) -> TDesignError:
    """Return the refusal of these circuits for these counts."""
    return TDesignError(
        f"The circuits do not match the counts: {circuits}, against {counts.describe_budget()}. "
        "Pass one for each row of counts, under the same name or number or in the same order."
    )
