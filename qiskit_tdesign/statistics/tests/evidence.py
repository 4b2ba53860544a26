"""All tests of "the data are Haar" in one p-value, and the order up to which moments agree."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law.haar import MAX_ORDER, ORDERS
from qiskit_tdesign.statistics.tests.histogram import Histogram
from qiskit_tdesign.statistics.tests.lumps import Lumps
from qiskit_tdesign.statistics.tests.scores import one_sided_p, two_sided_p
from qiskit_tdesign.statistics.tests.tally import (
    COLLISION_ORDERS,
    POOLED,
    BlockReader,
    Tally,
    group_sizes,
    tally_moments,
)
from qiskit_tdesign.statistics.walsh import single_qubit_subsets, subset_weights

# Shares of the level, which sum to 1. Depth and noise both show first at order 2.
ORDER_SHARES = np.array([0.15, 0.4, 0.04, 0.08])
_COLLISION_SHARE = 0.02
_WIDTH_SHARE = 0.03
_CHEBYSHEV_SHARE = 0.01
_LUMPINESS_SHARE = 0.25


@dataclass(frozen=True)
class Evidence:
    """What one set of counts holds against Haar.

    Attributes:
        tally: The moments.
        width_score: The score of the histogram's width: a second moment that no outlier can mask.
        lumps: The rest of the histogram's shape.
    """

    tally: Tally
    width_score: float
    lumps: Lumps

    @cached_property
    def order_p_values(self) -> Floats:
        """The p-value of each order's tests under Haar."""
        shares = column_shares(self.tally.num_qubits)
        return np.array([two_sided_p(row, shares) for row in self.tally.modes.exact_scores()])

    @cached_property
    def p_value(self) -> float:
        """The p-value of all tests together."""
        return min(
            float(np.min(self.order_p_values[:2] / ORDER_SHARES[:2])),
            two_sided_p(self.width_score, _WIDTH_SHARE),
            self._chebyshev_p_value() / _CHEBYSHEV_SHARE,
            self.p_value_past_second_order,
        )

    @property
    def p_value_past_second_order(self) -> float:
        """That of the tests on orders 3 and 4 and on the lumps, at their shares of the level."""
        return min(
            float(np.min(self.order_p_values[2:] / ORDER_SHARES[2:])),
            two_sided_p(self.tally.collisions.exact_scores(), _COLLISION_SHARE),
            self.lumps.p_value / _LUMPINESS_SHARE,
        )

    def _chebyshev_p_value(self) -> float:
        """Bound the pooled second moment, which can fail even one circuit if it is blatant."""
        total, variance = self.tally.modes.total[1, POOLED], self.tally.modes.variance[1, POOLED]
        return float(variance / max(total**2, variance))

    def design_order(self, alpha: float) -> int:
        """Return the largest t with no moment of order ≤ t found off.

        A t-design may scatter far more than Haar, so these tests use the data's own error bars.
        """
        if self.p_value >= alpha:
            return MAX_ORDER
        shares = column_shares(self.tally.num_qubits)
        modes = self.tally.robust_modes().robust_scores()
        # A design may owe its Σp³ to circuits too rare to have come up, so only an excess counts.
        collisions = dict(zip(COLLISION_ORDERS, self.tally.collisions.robust_scores(), strict=True))
        level = alpha / (len(ORDERS) + len(COLLISION_ORDERS))
        for order, scores in zip(ORDERS, modes, strict=True):
            if min(two_sided_p(scores, shares), one_sided_p(collisions.get(order, 0))) < level:
                return order - 1
        return MAX_ORDER

    def widening(self, alpha: float) -> Floats:
        """Return the variance that `design_order` uses over Haar's, where each order is resolved.

        That is on the worst single qubit at orders 1 and 2, and pooled beyond.
        """
        if self.p_value >= alpha:
            return np.ones(MAX_ORDER)
        ratios = self.tally.robust_modes().robust_variance() / self.tally.modes.variance
        singles = ratios[:2, self.tally.subsets][:, single_qubit_subsets(self.tally.num_qubits)]
        return np.concatenate([singles.max(axis=1), ratios[2:, POOLED]])


def gather_evidence(counts: Counts, *others: BlockReader) -> Evidence:
    """Run every test on `counts`, in one pass that `others` may share."""
    histogram = Histogram(counts)
    return Evidence(tally_moments(counts, histogram.add, *others), *histogram.scores())


@cache
def column_shares(num_qubits: int) -> Floats:
    """Split one order's level in three: pooled, by weight and by subset.

    Single qubits converge last and carry readout bias, so they take half of the last two parts.
    """
    by_weight = np.full(num_qubits, 0.5 / (num_qubits - 1))
    by_weight[0] = 0.5
    by_subset = (by_weight / group_sizes(num_qubits)[1:])[subset_weights(num_qubits) - 1]
    return np.hstack([1 / 3, by_weight / 3, by_subset / 3])
