"""The means of many columns over circuits, with bounds that allow for a long upper tail."""

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.statistics.estimate import critical_value, reach

_TINY = np.finfo(float).tiny


class Means:
    """Weighted sums, gathered a run of circuits at a time. `signed` values have two long tails."""

    def __init__(self, weights: Floats, columns: int, *, signed: bool = False) -> None:
        self._signed = signed
        shares = weights / weights.sum()
        self._shares = np.array([shares, shares**2, shares**3])
        self.overlap = float(shares @ shares)
        # By the power of the values, then by that of the shares.
        self._sums = np.zeros((3, 3, columns))

    def add(self, rows: slice, values: Floats) -> None:
        """Take some circuits' values, as (circuits, columns)."""
        shares, squares = self._shares[:, rows], values * values
        self._sums[0] += shares @ values
        self._sums[1] += shares @ squares
        self._sums[2] += shares @ np.multiply(squares, values, out=squares)

    @property
    def mean(self) -> Floats:
        """Each column's mean."""
        return np.asarray(self._sums[0, 0])

    @property
    def variance(self) -> Floats:
        """The variance of that mean."""
        mean, (first, second, _) = self.mean, self._sums[:, 1]
        scatter = np.maximum(second - 2 * mean * first + mean**2 * self.overlap, 0)
        return np.asarray(scatter / max(1 - self.overlap, np.finfo(float).eps))

    def bounds(
        self,
        chance: Floats | float,
        *,
        rare: Floats | float = 0,
        least_variance: Floats | float = 0,
    ) -> tuple[Floats, Floats]:
        """Return a lower and an upper bound on each mean, each wrong with at most that `chance`.

        Args:
            chance: One for all columns, or one for each.
            rare: The size of values that may be too rare to have come up.
            least_variance: That of one circuit's value, below which a sample's is not trusted.
        """
        mean, (first, second, third) = self.mean, self._sums[:, 2]
        skew = third - 3 * mean * second + 3 * mean**2 * first - mean**3 * self._shares[2].sum()
        variance = np.maximum(self.variance, least_variance * self.overlap)
        slope = skew / (variance + _TINY)
        chances, which = np.unique(chance, return_inverse=True)
        critical = np.array([critical_value(1 / self.overlap - 1, 2 * each) for each in chances])
        unseen = rare * self.overlap
        below = np.maximum(-slope, unseen if self._signed else 0)
        return (
            mean - reach(variance, below, critical[which]),
            mean + reach(variance, np.maximum(slope, unseen), critical[which]),
        )
