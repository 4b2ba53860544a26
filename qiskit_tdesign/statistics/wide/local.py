"""Moments of the subsets that fit in a window, which show bias and shallowness at any width."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.observed import WINDOW, window_starts
from qiskit_tdesign.statistics.distances.means import Means
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.scores import Sums, one_sided_p, two_sided_p
from qiskit_tdesign.statistics.tests.unbiased import z_powers
from qiskit_tdesign.statistics.walsh import walsh_hadamard

_CELLS_AT_ONCE = 2**16


@cache
def _subsets(num_qubits: int) -> tuple[Ints, Floats]:
    """Return each subset's place among all windows' parities, and which qubits it holds."""
    size = min(WINDOW, num_qubits)
    found: dict[int, int] = {}
    for window, first in enumerate(window_starts(num_qubits)):
        for mask in range(1, 2**size):
            found.setdefault(mask << first, window * 2**size + mask)
    members = [[mask >> qubit & 1 for qubit in range(num_qubits)] for mask in found]
    return np.array(list(found.values())), np.array(members, float)


@dataclass(frozen=True)
class Local:
    """Sums in columns: all the subsets, those of each weight, and then each subset.

    Attributes:
        members: Which qubits each subset holds, (subsets, qubits).
        modes: The weighted modes of orders 1 and 2.
        means: Each column's E z^k, for k from 1 to 4.
    """

    members: Floats
    modes: Sums
    means: list[Means]

    @property
    def subsets(self) -> slice:
        """The columns of single subsets."""
        return slice(-len(self.members), None)

    @cached_property
    def singles(self) -> Ints:
        """The column of each qubit."""
        alone = self.members * (self.members.sum(axis=1, keepdims=True) == 1)
        return np.asarray(alone.argmax(axis=0) - len(self.members))

    @cached_property
    def shares(self) -> Floats:
        """Each column's share of a test's level. Single qubits converge last, and take the most."""
        groups = self.modes.total.shape[1] - len(self.members)
        shares = np.r_[
            0.15, 0.25, np.full(groups - 2, 0.1 / (groups - 2)), np.zeros(len(self.members))
        ]
        shares[self.subsets] = 0.2 / len(self.members)
        shares[self.singles] += 0.3 / len(self.singles)
        return np.asarray(shares)

    @cached_property
    def p_biased(self) -> float:
        """The p-value of "every mean z is 0", by the circuits' own scatter."""
        return two_sided_p(self.modes.robust_scores()[0], self.shares)

    @cached_property
    def p_second(self) -> float:
        """That of the second moments under Haar. Chebyshev's bound can fail even one circuit."""
        total, variance = self.modes.total[1, 1], self.modes.variance[1, 1]
        blatant = float(variance / max(total**2, variance))
        return min(two_sided_p(self.modes.exact_scores()[1], 0.9 * self.shares), blatant / 0.1)

    def spread_scores(self, dim: int) -> Floats:
        """Return each column's score for "z varies more between circuits than under Haar"."""
        first, second = self.means[:2]
        common = np.maximum(first.mean[self.subsets] ** 2 - first.variance[self.subsets], 0)
        common = np.concatenate([common @ _groups(self.members), common])
        # Twice, because the damping that ends as bias was also scrambled by the last few gates.
        excess = second.mean - haar.z_moment(dim, 2) - 2 * common * (self.p_biased < 0.5)
        unit = haar.z_modes(dim)[2, 2] * self.modes.variance[1, -1]
        variance = np.maximum(second.variance, self.modes.variance[1] / unit**2)
        return np.asarray(excess / np.sqrt(variance))

    def p_purer(self, dim: int) -> float:
        """Return the p-value of "no second moment is above Haar's", which noise cannot cause."""
        return one_sided_p(self.spread_scores(dim), self.shares)


def measure_local(windows: Floats | Ints, shots: Ints, num_qubits: int, dim: int) -> Local:
    """Gather the moments from each window's counts, (windows, circuits, outcomes)."""
    places, members = _subsets(num_qubits)
    groups, weights = _groups(members), haar.reliability(dim, shots)
    sizes = np.concatenate([np.count_nonzero(groups, axis=0), np.ones(len(members))])
    means = [Means(row, len(sizes), signed=bool(t % 2)) for t, row in enumerate(weights, 1)]
    total, squares, highest, lowest = np.zeros((4, 2, len(sizes)))
    step = max(1, _CELLS_AT_ONCE // len(members))
    for rows in (slice(at, at + step) for at in range(0, len(shots), step)):
        block = windows[:, rows].swapaxes(0, 1).astype(float)
        excess = walsh_hadamard(block.reshape(-1, block.shape[2])).reshape(len(block), -1)
        powers = z_powers(excess[:, places], shots[rows, None].astype(float))
        powers = np.concatenate([powers @ groups, powers], axis=2)
        for order, each in enumerate(means, 1):
            each.add(rows, powers[order])
        terms = weights[:2, rows, None] * np.tensordot(haar.z_modes(dim)[1:3], powers, axes=1)
        total += terms.sum(axis=1)
        squares += np.square(terms).sum(axis=1)
        np.maximum(highest, terms.max(axis=1), out=highest)
        np.minimum(lowest, terms.min(axis=1), out=lowest)
    variance = weights[:2].sum(axis=1, keepdims=True) * haar.subset_mean_variance(dim, sizes)[:2]
    return Local(members, Sums(total, squares, variance, highest, lowest), means)


def _groups(members: Floats) -> Floats:
    """Return the matrix that averages subsets over all of them, and over each weight."""
    weights = members.sum(axis=1, keepdims=True)
    chosen = np.hstack([weights > 0, weights == np.arange(1, weights.max() + 1)])
    return np.asarray(chosen / chosen.sum(axis=0))
