"""Rows of counts that are one circuit run again, which every test would take for new draws.

Cliffords often share an output by chance, and that is part of their law. So rows count as reruns
only if their names or places pair them too, or if their output is one that chance does not repeat.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.checks import MAX_SHOTS, MIN_QUBITS
from qiskit_tdesign.data.agreement import add_up, agree, frequencies
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.observed import SUMMED_ORDERS, WINDOW
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT
from qiskit_tdesign.statistics.walsh import walsh_hadamard

# The marginal of so many qubits tells circuits apart: the more, as far as memory allows.
_QUBITS_COMPARED = (5, 9)
_CELLS_COMPARED = 2**21
_OUTCOMES_COMPARED = 16
# Rows that are compared with all others, to learn whether a full search is called for.
_PROBES = 32
_PAIRS_AT_ONCE = 2**22
_LONGEST_BLOCK = 1024
# How often shot noise may part two reruns.
_CHANCE = 1e-3
# The distance, in units of that reach, within which there is to be hardly anything but reruns.
_GAP = 1.3
# Fewer reruns than this share of the rows hardly change an error bar.
_TELLING_SHARE = 0.125
# Half as much again as a Gaussian's. Past it, outputs are sparse and recur by chance.
_SPARSE_KURTOSIS = 4.5
_CELLS_FOR_KURTOSIS = 2**14


def merge_reruns(counts: Counts) -> Counts:
    """Return the counts with one row for each circuit, in the order in which they first come."""
    counts = _without_copies(counts)
    while (groups := next(filter(_is_usable, _groupings(counts)), None)) is not None:
        if np.bincount(groups, counts.shots).max() > MAX_SHOTS:
            break
        counts = _merge(counts, groups)
    return counts


def _without_copies(counts: Counts) -> Counts:
    """Leave out wide rows that repeat an earlier one shot for shot, as no rerun does."""
    if (seen := counts.observed) is None:
        return counts
    firsts: dict[object, int] = {}
    for row, entries in enumerate(seen.rows()):
        telling = seen.sizes[row] > _OUTCOMES_COMPARED and seen.hits[entries].min() == 1
        key = (hash(seen.outcomes[entries].tobytes()), hash(seen.hits[entries].tobytes()))
        firsts.setdefault(key if telling else row, row)
    if not (copies := len(counts) - len(firsts)):
        return counts
    kept = counts[list(firsts.values())]
    note = f"{copies:,} rows were copies of earlier ones, and were left out."
    return kept.marked(notes=[*kept.provenance.notes, note])


def _merge(counts: Counts, circuits: Ints) -> Counts:
    kept = counts[np.unique(circuits, return_index=True)[1]]
    merged = counts.provenance.merged_reruns + len(counts) - len(kept)
    about = replace(kept.provenance, merged_reruns=merged)
    rows = counts.observed.merged(circuits) if counts.observed else add_up(counts.table, circuits)
    return kept.replace(table=rows, metadata=about.metadata)


def _is_usable(groups: Ints) -> bool:
    """One circuit that makes up most of the data is no ensemble, and is to fail as it stands."""
    return bool(1 < np.bincount(groups).max() <= len(groups) / 2)


def _groupings(counts: Counts) -> Iterator[Ints]:
    """Yield ways to group the rows, each with the first row's number for a group."""
    if len(counts) < 4:
        return
    if counts.observed and (summaries := counts.observed.summaries) is not None:
        window = summaries[:, len(SUMMED_ORDERS) :][:, : 2**WINDOW]
        yield _identical(np.abs(window * 2**WINDOW - 1))
        return
    table, noise = _marginals(counts)
    vectors = table - (mean := table.mean(axis=0))
    if np.var(mean) > np.var(vectors):  # All rows are much alike, which is a finding of its own.
        return
    firsts: dict[str, int] = {}
    names = [firsts.setdefault(n, row) for row, n in enumerate(counts.provenance.circuit_names)]
    named = [np.array(names)] if 1 < len(firsts) < len(names) else []
    for groups in (*named, *_in_blocks(vectors, noise), *_in_rounds(vectors)):
        if agree(vectors, noise, groups) and (
            counts.ideal is None or np.allclose(table[groups], table, atol=1e-6)
        ):
            yield groups
    if counts.ideal is not None:
        yield _identical(counts.ideal)
    elif counts.num_qubits > MIN_QUBITS:  # On two, chance matches outnumber reruns.
        yield _alike(table, counts.shots)


def _marginals(counts: Counts) -> tuple[Floats, Floats]:
    """Return each row's output on the first few qubits, and the shot noise in its square."""
    qubits = int(np.clip(np.log2(_CELLS_COMPARED / len(counts)), *_QUBITS_COMPARED))
    if counts.observed:
        return frequencies(counts.observed.lowest(min(qubits, counts.num_qubits)))
    rows = counts.table if counts.ideal is None else counts.ideal
    if counts.num_qubits > qubits:
        rows = rows.reshape(len(rows), -1, 2**qubits).sum(axis=1, dtype=np.float32)
    if counts.ideal is None:
        return frequencies(rows)
    return np.asarray(rows, np.float32), np.zeros(len(rows))


def _in_blocks(vectors: Floats, noise: Floats) -> Iterator[Ints]:
    """Each circuit several times in a row: neighbours agree, except where a block ends."""
    rows, products = np.arange(len(vectors)), np.einsum("cx,cx->c", vectors[:-1], vectors[1:])
    error = np.linalg.norm(products - products.mean())
    if products.sum() <= BEYOND_DOUBT * error:
        return
    breaks = products.mean() / 2 - products
    sizes = range(2, min(len(vectors) // 2, _LONGEST_BLOCK) + 1)
    size = max(sizes, key=lambda each: breaks[each - 1 :: each].sum())
    # Drift makes neighbours agree too, but everywhere.
    if breaks[size - 1 :: size].sum() > 0:
        yield rows // size * size
    distances = np.sum(np.diff(vectors, axis=0) ** 2, axis=1)
    ends = distances > _reach_of_noise(vectors.shape[1] - 1) * (noise[:-1] + noise[1:])
    yield np.maximum.accumulate(rows * np.append(True, ends))


def _in_rounds(vectors: Floats) -> Iterator[Ints]:
    """The whole list again: rows agree with those a fixed distance on."""
    count = len(vectors)
    products = vectors[: min(_PROBES, count // 2)] @ vectors.T
    by_distance = np.zeros(count)
    for row, each in enumerate(products):
        by_distance[: count - row] += each[row:]
    by_distance[:2] = -np.inf
    if (best := int(by_distance.argmax())) and by_distance[best] > 0:
        # It may be any multiple of the true distance.
        gains = by_distance - by_distance[best] / 2
        divisors = 2 + np.flatnonzero(best % np.arange(2, best + 1) == 0)
        yield np.arange(count) % max(divisors, key=lambda each: gains[each::each].sum())


def _alike(table: Floats, shots: Ints) -> Ints:
    """Group rows in any order that differ by shot noise alone, if no others come close to that.

    Independent circuits may be near each other too, but then still more are a little further off.
    """
    count, subsets = len(table), table.shape[1] - 1
    groups, probes = np.arange(count), np.linspace(0, count - 1, min(count, _PROBES)).astype(int)
    z = walsh_hadamard(table[: max(_PROBES, _CELLS_FOR_KURTOSIS // subsets)])[:, 1:]
    z *= z
    if np.mean(z**2) >= _SPARSE_KURTOSIS * np.mean(z) ** 2:
        return groups
    # Anscombe's roots, whose shot noise is 1 / 4 shots for each outcome that has a few counts.
    # At a mean count of λ it is 1 − exp(−1.27 λ) of that, which these two shares estimate.
    typical = table[probes] * shots[probes, None]
    filled = np.mean(typical > 0.5) + 0.27 * np.mean(np.abs(typical - 1) < 0.5)
    per_shot = (1 / shots).astype(np.float32)
    roots = np.sqrt(table + 3 / 8 * per_shot[:, None])
    roots -= roots.mean(axis=0)
    squares = np.einsum("cx,cx->c", roots, roots)
    reach = np.float32(filled * chdtri(subsets, _CHANCE) / 4) * per_shot
    # Rows that are no more than the mean output are all alike.
    squares[squares < reach] = np.inf

    def distances(rows: Ints, among: int) -> Floats:
        """In units of the most that shot noise gives."""
        found = squares[:among] - 2 * roots[rows] @ roots[:among].T + squares[rows, None]
        return np.asarray(found / (reach[rows, None] + reach[:among]))

    probed = distances(probes, count)
    probed[np.arange(len(probes)), probes] = np.inf
    # The more outcomes, the sharper the edge of shot noise.
    gap = min(_GAP, chdtri(subsets, _CHANCE**2) / chdtri(subsets, _CHANCE))
    near = probed[probed < gap]
    if np.mean(probed.min(axis=1) < 1) <= _TELLING_SHARE or np.mean(near >= 1) > _TELLING_SHARE:
        return groups
    for rows in np.array_split(np.arange(count), 1 + count**2 // _PAIRS_AT_ONCE):
        matches = distances(rows, int(rows.max(initial=0)) + 1) < gap**0.5
        groups[rows] = np.where(matches.any(axis=1), matches.argmax(axis=1), rows)
    return groups


def _reach_of_noise(subsets: int) -> float:
    """Return how many times its mean the shot noise between reruns may be, doubled for drift."""
    return float(2 * chdtri(subsets, _CHANCE) / subsets)


def _identical(ideal: Floats) -> Ints:
    """Group rows of the very same noiseless output, if its probabilities all differ."""
    leading = np.sort(ideal[:, :_OUTCOMES_COMPARED], axis=1)
    possible = leading > 1e-9
    tied = possible[:, 1:] & (np.diff(leading, axis=1) <= 1e-6 * leading[:, 1:])
    rows = np.flatnonzero(~tied.any(axis=1) & (possible.sum(axis=1) > 1))
    keys = np.ascontiguousarray(ideal[rows, :_OUTCOMES_COMPARED])
    _, firsts, which = np.unique(keys.view(f"V{keys.strides[0] or 1}")[:, 0], True, True)
    groups = np.arange(len(ideal))
    groups[rows] = rows[firsts][which]
    return groups
