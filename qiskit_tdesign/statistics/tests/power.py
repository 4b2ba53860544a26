"""How many circuits it takes to see through white noise, to detect it, or to show a departure."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.evidence import ORDER_SHARES, column_shares
from qiskit_tdesign.statistics.tests.following import heavy_subsets
from qiskit_tdesign.statistics.tests.scores import blended_variance
from qiskit_tdesign.statistics.tests.tally import POOLED, group_means, group_sizes

# The normal approximation behind the promised power wants at least this many circuits.
_FEWEST_CIRCUITS = 30
# Following is judged by its own error bar, and on the subsets that readout errors fade most.
_MARGIN = 4


def circuits_to_detect(
    num_qubits: int, total_qubits: int, shots: int, fidelity: float, *, alpha: float, power: float
) -> int:
    """Return the circuits at which white noise of this fidelity is `not_haar` with this power.

    It counts on the pooled second moment alone, so the other tests can only add to the power.
    """
    dim, outcomes = haar.dimension(total_qubits), 2**num_qubits
    null, noisy = (_collision_variance(dim, outcomes, shots, each) for each in (1.0, fidelity))
    shift = (1 - fidelity**2) * haar.z_moment(dim, 2) * (outcomes - 1) / outcomes
    level = alpha * ORDER_SHARES[1] * column_shares(num_qubits)[POOLED]
    threshold = -ndtri(level / 2) * math.sqrt(blended_variance(noisy + shift**2, null))
    needed = ((threshold + ndtri(power) * math.sqrt(noisy)) / shift) ** 2
    return max(_FEWEST_CIRCUITS, math.ceil(needed))


def circuits_to_follow(
    num_qubits: int,
    shots: int,
    fidelity: float,
    *,
    alpha: float,
    tolerance: float,
    total_qubits: int,
) -> int:
    """Return the circuits that show whether a device of this fidelity follows them."""
    subsets = int(heavy_subsets(num_qubits).sum())
    signal = max(fidelity, 1e-9) ** 2 * haar.z_moment(haar.dimension(total_qubits), 2)
    # That of the root of their purity, which is half as uncertain as the purity itself.
    variance = (2 / (shots * signal) ** 2 + 4 / (shots * signal)) / subsets / 4
    return math.ceil(float(_MARGIN * variance * (ndtri(alpha / 2) / tolerance) ** 2))


def chance_of_failing(moments: Floats, circuits: int, *, alpha: float) -> float:
    """Return how much more often than Haar's an exact output fails, for these second moments."""
    num_qubits = len(moments).bit_length()
    constant, _, slope, *_ = haar.z_modes(haar.dimension(num_qubits))[2]
    modes = constant + slope * moments
    errors, thresholds = _second_order_tests(num_qubits, alpha)
    scores = np.concatenate([group_means(modes, num_qubits), modes]) * circuits**0.5 / errors
    beyond = float(np.sum(ndtr(thresholds + scores) + ndtr(thresholds - scores)))
    return beyond - alpha * float(ORDER_SHARES[1])


@lru_cache(maxsize=4)
def _second_order_tests(num_qubits: int, alpha: float) -> tuple[Floats, Floats]:
    """Return each test's standard error for one circuit, and the score below which it fails."""
    sizes = np.concatenate([group_sizes(num_qubits), np.ones(2**num_qubits - 1)])
    variances = haar.subset_mean_variance(haar.dimension(num_qubits), sizes)[1]
    return np.sqrt(variances), ndtri(alpha * ORDER_SHARES[1] * column_shares(num_qubits) / 2)


def _collision_variance(dim: int, outcomes: int, shots: int, fidelity: float) -> float:
    """Return the variance between circuits of the estimated Σp², under white noise."""
    # Sums of powers of p − 1/d.
    variance, subsets = haar.z_moment(dim, 2), outcomes - 1
    second = subsets * variance / outcomes
    third = subsets * (subsets - 1) * haar.skewness(dim) * variance**1.5 / outcomes**2
    of_mode = float(haar.subset_mean_variance(dim, [subsets])[1, 0])
    between = fidelity**4 * second**2 * (haar.kurtosis(dim) - 1) * of_mode
    squares = 1 / outcomes + fidelity**2 * second
    cubes = 1 / outcomes**2 + 3 * fidelity**2 * second / outcomes + fidelity**3 * third
    squared = squares**2 + between
    within = 4 * (shots - 2) * (cubes - squared) + 2 * (squares - squared)
    return float(between + within / (shots * (shots - 1)))
