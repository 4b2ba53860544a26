"""A lower bound on the ε of an approximate design in relative error.

Such a design keeps every positive observable on t copies within 1 ± ε of Haar's, and is one at
every lower order too. The observables here are each outcome's probability at order 1, and Σ p^t
beyond, on the lowest k qubits for every k. Each qubit's own outcomes count at order 1 as well.
"""

from collections.abc import Iterator
from math import log, prod

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.distances.means import Means
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.unbiased import mean_probability_powers
from qiskit_tdesign.statistics.walsh import qubit_members


def bound_epsilon(counts: Counts, alpha: float) -> tuple[float, ...]:
    """Return the bound at each order. All of them hold together, with a chance of 1 − `alpha`."""
    if counts.observed:
        windows = list(counts.windows())
        return tuple(np.max([bound_epsilon(w, alpha / len(windows)) for w in windows], 0).tolist())
    width, dim = counts.num_qubits, haar.dimension(counts.total_qubits)
    outcomes = 2 ** np.arange(width, 0, -1)
    ones = np.vstack([np.zeros(width), qubit_members(width)])
    of_haar = [np.concatenate([1 / outcomes.repeat(outcomes), np.full(2 * width, 0.5)])]
    of_haar += [
        np.array([_collisions(dim, k, t) for k in outcomes.tolist()]) for t in haar.ORDERS[1:]
    ]
    weights = haar.reliability(dim, counts.shots)
    means = [Means(row, len(each)) for row, each in zip(weights, of_haar, strict=True)]
    for rows in counts.blocks():
        shots = counts.shots[rows, None].astype(float)
        tables = list(_marginals(counts.table[rows].astype(float)))
        singles = tables[0] @ ones
        means[0].add(rows, np.hstack([*tables, singles, shots - singles]) / shots)
        sums = np.stack([mean_probability_powers(each, shots) for each in tables], -1) * outcomes
        for order in haar.ORDERS[1:]:
            means[order - 1].add(rows, sums[order])
    bounds = []
    for each, expected in zip(means, of_haar, strict=True):
        chance = alpha / (2 * haar.MAX_ORDER * len(expected))
        low, high = each.bounds(chance, least_variance=expected**2 / np.mean(counts.shots))
        # A shortfall may be made up by circuits too rare to have come up, each worth at most 1.
        # Mutually unbiased bases, a 2-design, owe half their Σ p² to one circuit in 2^n + 1.
        high -= log(chance) * each.overlap
        bounds.append(max(0.0, np.max(low / expected - 1), np.max(1 - high / expected)))
    return tuple(np.maximum.accumulate(bounds).tolist())


def _marginals(table: Floats) -> Iterator[Floats]:
    """Yield the counts of all qubits, and then without the highest one each time."""
    while table.shape[1] > 1:
        yield table
        table = np.add(*np.hsplit(table, 2))


def _collisions(dim: int, outcomes: int, order: int) -> float:
    """Return Haar's E Σ p^order."""
    return outcomes * prod((dim / outcomes + step) / (dim + step) for step in range(order))
