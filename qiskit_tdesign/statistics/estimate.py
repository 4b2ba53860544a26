"""A value with its confidence interval."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from qiskit_tdesign.arrays import Floats


@dataclass(frozen=True)
class Estimate:
    """A best value and an interval around it, at the report's confidence of 1 − alpha."""

    value: float
    low: float
    high: float

    def root(self) -> "Estimate":
        """Return the square root, reading negative values as zero."""
        return Estimate(*(max(each, 0.0) ** 0.5 for each in (self.value, self.low, self.high)))


def critical_value(degrees: float, alpha: float) -> float:
    """Return the half-width, in standard errors, of a two-sided Student interval."""
    return float(-stdtrit(max(degrees, 1), alpha / 2))


def from_influence(value: float, influence: Floats, alpha: float) -> Estimate:
    """Return `value` with an interval, from how far leaving out each circuit would move it."""
    squares = influence**2
    variance = float(squares.sum())
    # A few circuits may carry most of the variance, and then it is known less well.
    effective = 3 * variance**2 / max(float(np.sum(squares**2)), np.finfo(float).tiny)
    # Ideal probabilities are held in single precision.
    half = critical_value(min(effective, len(influence) - 1), alpha) * variance**0.5 + 1e-6
    return Estimate(float(value), float(value - half), float(value + half))


def ratio(numerators: Floats, denominators: Floats) -> tuple[float, Floats]:
    """Return the ratio of two sums over circuits, and each circuit's influence on it."""
    total = denominators.sum()
    value = float(numerators.sum() / total)
    rest = np.maximum(total - denominators, 1e-9 * total)
    return value, (numerators - value * denominators) / rest
