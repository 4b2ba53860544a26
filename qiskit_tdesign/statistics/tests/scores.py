"""Sums over circuits, turned into scores that are close to standard normal far into the tails."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr

from qiskit_tdesign.arrays import Floats

_Variance = TypeVar("_Variance", float, Floats)

# How far beyond the most extreme circuit seen an unseen one is allowed to lie.
_UNSEEN_EXTREME = 3


@dataclass(frozen=True)
class Sums:
    """Sums over circuits of terms that have mean zero if the hypothesis holds, one per test.

    Attributes:
        total: The sum of the terms.
        squares: The sum of their squares.
        variance: The variance of `total` under the hypothesis.
        highest: The largest term.
        lowest: The smallest term.
    """

    total: Floats
    squares: Floats
    variance: Floats
    highest: Floats
    lowest: Floats

    @classmethod
    def of(cls, terms: Floats, variance: ArrayLike) -> "Sums":
        """Sum `terms`, whose second-last axis runs over circuits."""
        terms = np.ascontiguousarray(terms.swapaxes(-2, -1))
        total = terms.sum(axis=-1)
        return cls(
            total,
            np.vecdot(terms, terms),
            np.broadcast_to(np.asarray(variance, dtype=float), total.shape),
            terms.max(axis=-1),
            terms.min(axis=-1),
        )

    def join(self, other: "Sums") -> "Sums":
        """Return these tests followed by the other's."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Sums(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def exact_scores(self) -> Floats:
        """Return scores for a hypothesis that fixes the variance, as Haar does."""
        return self.total / np.sqrt(blended_variance(self.squares, self.variance))

    def robust_scores(self) -> Floats:
        """Return scores for a hypothesis that fixes only the mean, as a t-design does."""
        return np.asarray(self.total / np.sqrt(self.robust_variance() + np.finfo(float).tiny))

    def robust_variance(self) -> Floats:
        """Return the variance behind `robust_scores`.

        A heavy tail that the sample missed would look like a shift away from that tail, so it
        allows for one more circuit out there.
        """
        opposite = np.maximum(np.where(self.total > 0, -self.lowest, self.highest), 0)
        return np.asarray(
            np.maximum(self.squares, self.variance) + (_UNSEEN_EXTREME * opposite) ** 2
        )

    def with_variance_floor(self, floor: Floats) -> "Sums":
        """Return these sums with a variance of at least `floor`."""
        return replace(self, variance=np.maximum(self.variance, floor))


def blended_variance(squares: _Variance, variance: _Variance) -> _Variance:
    """Return one part observed to two parts known variance.

    At this ratio the skewness of the terms cancels from the score's tail, to leading order, so a
    normal p-value holds for few circuits and for rare events.
    """
    return (squares + 2 * variance) / 3


def one_sided_p(scores: ArrayLike, shares: ArrayLike = 1.0) -> float:
    """Return the p-value for "no score is too high", each test taking its share of the level."""
    return min(1.0, float(np.min(ndtr(-np.asarray(scores)) / shares)))


def two_sided_p(scores: ArrayLike, shares: ArrayLike = 1.0) -> float:
    """Return the p-value for "no score is off", each test taking its share of the level."""
    return one_sided_p(np.abs(scores), np.asarray(shares) / 2)


def weighted_squares_tail(weights: Floats, value: float) -> float:
    """Return the chance that a weighted sum of squared standard normals exceeds `value`.

    A shifted χ² of the same mean and variance stands in for the sum. Its scale is the largest
    weight, so its tail is the heavier.
    """
    if not weights.any():
        return 1.0
    scale = weights.max()
    degrees = np.sum((weights / scale) ** 2)
    return float(chdtrc(degrees, max(0.0, degrees + (value - weights.sum()) / scale)))
