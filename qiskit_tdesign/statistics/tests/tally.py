"""One pass over the counts that gathers the moments of orders 1 to 4.

Tests come in columns: all subsets pooled, the subsets of each weight 1 to n, then each subset.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.scores import Sums
from qiskit_tdesign.statistics.tests.unbiased import (
    mean_probability_powers,
    parity_blocks,
    plain_powers,
    z_polynomials,
)
from qiskit_tdesign.statistics.walsh import SubsetSums, subset_weights

BlockReader = Callable[[slice, Floats, Floats], None]

POOLED = 0
# Σp is 1 and Σp² is the pooled z², so only these orders of p add anything.
COLLISION_ORDERS = (3, 4)


@dataclass(frozen=True)
class Tally:
    """The moments of one set of counts.

    Attributes:
        num_qubits: The width.
        dim: The dimension of the state that was measured.
        weights: Each circuit's weight at each order, (orders, circuits).
        powers: Each circuit's mean z^k over each group of subsets, (orders, circuits, groups).
        modes: The weighted modes of z, (orders, columns).
        collisions: The weighted modes of p, one for each of `COLLISION_ORDERS`.
    """

    num_qubits: int
    dim: int
    weights: Floats
    powers: Floats
    modes: Sums
    collisions: Sums

    @property
    def subsets(self) -> slice:
        """The columns of single subsets."""
        return slice(self.num_qubits + 1, None)

    def mean_powers(self) -> Floats:
        """Return the estimate of E z^k in each group, (orders, groups)."""
        totals = (self.weights[:, None] @ self.powers)[:, 0]
        return np.asarray(totals / self.weights.sum(axis=1, keepdims=True))

    def subset_means(self) -> tuple[Floats, Floats]:
        """Return each subset's mean z, and an unbiased estimate of that mean's square."""
        total, squares = self.modes.total[0, self.subsets], self.modes.squares[0, self.subsets]
        weights = self.weights[0] * haar.z_modes(self.dim)[1, 1]
        pairs = weights.sum() ** 2 - np.sum(weights**2)
        squared = (total**2 - squares) / pairs if len(weights) > 1 else np.zeros_like(total)
        return total / weights.sum(), squared

    def subset_powers(self) -> Floats:
        """Return each subset's E z^k, (orders, subsets)."""
        modes = self.modes.total[:, self.subsets] / self.weights.sum(axis=1, keepdims=True)
        loadings = np.linalg.inv(haar.z_modes(self.dim))[1:]
        return np.asarray(loadings[:, :1] + loadings[:, 1:] @ modes)

    def robust_modes(self) -> Sums:
        """Return the modes with no group's variance below what the subsets show on average.

        Under a Clifford a subset is non-zero once in 2^n circuits, so its own scatter says little.
        """
        scatter = self.modes.squares[:, self.subsets].mean(axis=1, keepdims=True)
        sizes = np.concatenate([group_sizes(self.num_qubits), np.ones(2**self.num_qubits - 1)])
        return self.modes.with_variance_floor(scatter / sizes)


@cache
def group_members(num_qubits: int) -> Floats:
    """Return which subsets are in each group, all and then each weight: (subsets, groups)."""
    by_weight = subset_weights(num_qubits)[:, None] == np.arange(1, num_qubits + 1)
    return np.column_stack([np.ones(len(by_weight)), by_weight])


@cache
def group_sizes(num_qubits: int) -> Floats:
    """Return the number of subsets in each group."""
    return np.asarray(group_members(num_qubits).sum(axis=0))


@cache
def _group_sums(num_qubits: int) -> SubsetSums:
    return SubsetSums(np.vstack([np.eye(1, num_qubits + 1), group_members(num_qubits)]))


def group_means(values: Floats, num_qubits: int) -> Floats:
    """Average the last axis of `values`, which runs over subsets, within each group."""
    return values @ group_members(num_qubits) / group_sizes(num_qubits)


def tally_moments(counts: Counts, *others: BlockReader) -> Tally:
    """Gather the moments of `counts`. `others` are shown each of `parity_blocks` on the way."""
    num_qubits, dim = counts.num_qubits, haar.dimension(counts.total_qubits)
    outcomes = 2**num_qubits
    weights = haar.reliability(dim, counts.shots)
    to_modes = haar.z_modes(dim)[1:]
    powers = np.ones((haar.MAX_ORDER + 1, len(counts), num_qubits + 1))
    probability_powers = np.empty(powers.shape[:2])
    total, squares = np.zeros((2, haar.MAX_ORDER, outcomes))
    distinct, which = np.unique(counts.shots, return_inverse=True)
    estimates = z_polynomials(distinct.astype(float))
    weighted_modes = haar.reliability(dim, distinct).T[..., None] * (to_modes @ estimates)
    for block, excess, shots in parity_blocks(counts):
        for other in others:
            other(block, excess, shots)
        plain = plain_powers(excess)
        powers[1:, block] = _group_sums(num_qubits)(plain.swapaxes(0, 1)[1:]) / group_sizes(
            num_qubits
        )
        modes = weighted_modes[which[block]] @ plain
        total += modes.sum(axis=0)
        squares += np.einsum("cks,cks->ks", modes, modes)
        probability_powers[:, block] = mean_probability_powers(
            counts.table[block].astype(float), shots
        )

    powers = (estimates[which] @ powers.swapaxes(0, 1)).swapaxes(0, 1)
    precision = weights.sum(axis=1, keepdims=True)
    groups = Sums.of(
        weights[..., None] * np.tensordot(to_modes, powers, axes=1),
        precision * haar.subset_mean_variance(dim, group_sizes(num_qubits)),
    )
    untracked = np.zeros((haar.MAX_ORDER, outcomes - 1))
    subsets = Sums(total[:, 1:], squares[:, 1:], precision + untracked, untracked, untracked)
    collisions = _collision_sums(probability_powers, weights, dim, outcomes)
    return Tally(num_qubits, dim, weights, powers[1:], groups.join(subsets), collisions)


def _collision_sums(probability_powers: Floats, weights: Floats, dim: int, outcomes: int) -> Sums:
    orders = np.array(COLLISION_ORDERS)
    modes = haar.probability_modes(dim, outcomes)[orders] @ probability_powers
    variance = [haar.outcome_mean_variance(dim, outcomes, order) for order in COLLISION_ORDERS]
    return Sums.of((weights[orders - 1] * modes).T, weights[orders - 1].sum(axis=1) * variance)
