"""A value with its confidence interval."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from qiskit_tdesign.arrays import Floats

# In standard errors. What is only to be divided by, or read off the data, must be this clear.
BEYOND_DOUBT = 5


@dataclass(frozen=True)
class Estimate:
    """A best value and an interval around it, at the report's confidence of 1 − alpha."""

    value: float
    low: float
    high: float

    def root(self) -> "Estimate":
        """Return the square root, reading negative values as zero."""
        return Estimate(*(max(each, 0.0) ** 0.5 for each in (self.value, self.low, self.high)))


@dataclass(frozen=True)
class Measured:
    """A value, and how far leaving out each circuit would move it."""

    value: float
    influence: Floats

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.linalg.norm(self.influence))

    def half_width(self, alpha: float) -> float:
        """Return the half-width of its interval at 1 − `alpha`."""
        return float(-ndtri(alpha / 2) * self.error)

    def p_above(self, bound: float) -> float:
        """Return the p-value of "it is no more than `bound`"."""
        return float(ndtr((bound - self.value) / max(self.error, np.finfo(float).eps)))

    def p_above_if_skewed(self, bound: float) -> float:
        """Do as `p_above`, for a mean whose largest terms also inflate its error.

        Hall's cubic transformation takes that skewness out of the score.
        """
        error = max(self.error, np.finfo(float).eps)
        score, skew = (self.value - bound) / error, float(np.sum((self.influence / error) ** 3))
        even = score + skew * score**2 / 3 + skew**2 * score**3 / 27 + skew / 6
        return float(stdtr(_degrees_of_freedom(self.influence), -even))

    def p_below(self, bound: float) -> float:
        """Return the p-value of "it is no less than `bound`"."""
        return Measured(-self.value, self.influence).p_above(-bound)


def critical_value(degrees: float, alpha: float) -> float:
    """Return the half-width, in standard errors, of a two-sided Student interval."""
    return float(-stdtrit(max(degrees, 1), alpha / 2))


def reach(variance: Floats, growth: Floats | float, critical: Floats | float) -> Floats:
    """Return how far an interval extends to a side on which the variance grows at some rate.

    A sample that lacks its share of large values has both a low mean and a low scatter.
    """
    lean = critical**2 * growth / 2
    return np.asarray(lean + np.sqrt(lean**2 + critical**2 * variance))


def from_influence(value: float, influence: Floats, alpha: float) -> Estimate:
    """Return `value` with an interval, from how far leaving out each circuit would move it."""
    # Ideal probabilities are held in single precision.
    half = critical_value(_degrees_of_freedom(influence), alpha) * np.linalg.norm(influence) + 1e-6
    return Estimate(float(value), float(value - half), float(value + half))


def _degrees_of_freedom(influence: Floats) -> float:
    """A few circuits may carry most of the variance, and then it is known less well."""
    squares = influence**2
    effective = 3 * squares.sum() ** 2 / max(float(squares @ squares), np.finfo(float).tiny)
    return float(max(1, min(effective, len(influence) - 1)))


def ratio(numerators: Floats, denominators: Floats) -> tuple[float, Floats]:
    """Return the ratio of two sums over circuits, and each circuit's influence on it."""
    total = denominators.sum()
    value = float(numerators.sum() / total)
    rest = np.maximum(total - denominators, 1e-9 * total)
    return value, (numerators - value * denominators) / rest
