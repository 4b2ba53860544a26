"""The table of moments: estimate, interval and Haar value for each order and subset weight."""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.statistics.estimate import critical_value
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.tally import Tally, group_sizes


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
    """Return every moment, each with its own interval at 1 − `alpha`."""
    means = tally.mean_powers()
    shares = tally.weights / tally.weights.sum(axis=1, keepdims=True)
    own = np.einsum("kc,kcg->kg", shares**2, (tally.powers - means[:, None]) ** 2)
    sizes = group_sizes(tally.num_qubits)
    under_haar = haar.z_power_variance(tally.dim, shots, sizes) / len(shots)
    # A small group may have missed the rare large values that other subsets have shown.
    widening = (tally.robust_modes().variance / tally.modes.variance)[:, : len(sizes)]
    error = np.sqrt(np.maximum(own, under_haar * widening))
    half = critical_value(len(shots) - 1, alpha) * error
    return tuple(
        Moment(
            order=row + 1,
            weight=group or None,
            estimate=float(mean),
            haar=haar.z_moment(tally.dim, row + 1),
            low=float(mean - half[row, group]),
            high=float(mean + half[row, group]),
        )
        for (row, group), mean in np.ndenumerate(means)
    )
