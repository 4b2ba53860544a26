"""The table of moments: estimate, interval and Haar value for each order and subset weight."""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.statistics.estimate import critical_value, reach
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.tally import POOLED, Tally, group_sizes


@dataclass(frozen=True)
class Moment:
    """E z^order, free of shot-noise bias, over the subsets of `weight` qubits (None for all)."""

    order: int
    weight: int | None
    estimate: float
    haar: float
    low: float
    high: float


def estimate_moments(tally: Tally, shots: Ints, alpha: float) -> tuple[Moment, ...]:
    """Return every moment, each with its own interval at 1 − `alpha`.

    The intervals go by the circuits' own scatter, and reach further on the side of the long tail.
    """
    means = tally.mean_powers()
    shares = tally.weights / tally.weights.sum(axis=1, keepdims=True)
    influence = shares[:, None] * (tally.powers.swapaxes(1, 2).copy() - means[..., None])
    squares = influence**2
    overlap = np.sum(shares**2, axis=1, keepdims=True)
    variance = squares.sum(axis=2) / np.maximum(1 - overlap, np.finfo(float).eps)
    # How the variance grows with the mean. Odd powers have two long tails, and Student's serves.
    slope = np.vecdot(squares, influence) / (variance + np.finfo(float).tiny)
    slope[::2] = 0
    rare = rare_value(means[:, POOLED], shots) * overlap / group_sizes(tally.num_qubits)
    if len(shots) == 1:  # No scatter to go by.
        variance = haar.z_power_variance(tally.dim, shots, group_sizes(tally.num_qubits))
    critical = critical_value(len(shots) - 1, alpha)
    # A sample with a large value in it overstates the slope, so the short side gets half.
    low = means - reach(variance, -slope / 2, critical)
    high = means + reach(variance, np.maximum(slope, rare), critical)
    return tuple(
        Moment(
            order=row + 1,
            weight=group or None,
            estimate=float(mean),
            haar=haar.z_moment(tally.dim, row + 1),
            low=float(low[row, group]),
            high=float(high[row, group]),
        )
        for (row, group), mean in np.ndenumerate(means)
    )


def rare_value(pooled: Floats, shots: Ints) -> Floats:
    """Return the typical size of the values that make up each even moment, as a column.

    Under a Clifford a subset is non-zero once in 2^n circuits, so a small group may show none.
    """
    noise = np.mean(1 / shots)
    second, fourth = max(pooled[1], 0.0), max(pooled[3], 0.0)
    square = (fourth + 6 * second * noise + 3 * noise**2) / (second + noise)
    return np.array([[0], [square], [0], [square**2]])
