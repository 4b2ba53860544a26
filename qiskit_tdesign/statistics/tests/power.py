"""How many circuits it takes to see through white noise, or to detect it."""

import math

from scipy.special import ndtri

from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.evidence import ORDER_SHARES, column_shares
from qiskit_tdesign.statistics.tests.scores import blended_variance
from qiskit_tdesign.statistics.tests.tally import POOLED

# The normal approximation behind the promised power wants at least this many circuits.
_FEWEST_CIRCUITS = 30
# The kurtosis is judged by its own error bar, which is itself an estimate.
_KURTOSIS_MARGIN = 1.5


def circuits_to_detect(
    num_qubits: int, shots: int, fidelity: float, *, alpha: float, power: float
) -> int:
    """Return the circuits at which white noise of this fidelity is `not_haar` with this power.

    It counts on the pooled second moment alone, so the other tests can only add to the power.
    """
    dim = 2**num_qubits
    null, noisy = (_collision_variance(dim, shots, each) for each in (1.0, fidelity))
    shift = (1 - fidelity**2) * (haar.probability_moment(dim, 2) * dim - 1 / dim)
    level = alpha * ORDER_SHARES[1] * column_shares(num_qubits)[POOLED]
    threshold = -ndtri(level / 2) * math.sqrt(blended_variance(noisy + shift**2, null))
    needed = ((threshold + ndtri(power) * math.sqrt(noisy)) / shift) ** 2
    return max(_FEWEST_CIRCUITS, math.ceil(needed))


def circuits_to_resolve_kurtosis(
    num_qubits: int, shots: int, fidelity: float, *, alpha: float, tolerance: float
) -> int:
    """Return the circuits at which the verdict up to noise is decisive at this fidelity."""
    dim = 2**num_qubits
    # The variance of the fourth Hermite polynomial, with shot noise on top of the faded signal.
    shot_noise = (dim + 1) / (max(fidelity, 1e-9) ** 2 * (shots - 3))
    variance = 24 / 9 * (1 + shot_noise) ** 4 * haar.subset_mean_variance(dim, [dim - 1])[3, 0]
    return math.ceil(float(_KURTOSIS_MARGIN * variance * (ndtri(alpha / 2) / tolerance) ** 2))


def _collision_variance(dim: int, shots: int, fidelity: float) -> float:
    """Return the variance between circuits of the estimated Σp², under white noise."""
    # Sums of powers of p − 1/d.
    second = (dim - 1) / (dim * (dim + 1))
    third = dim * haar.probability_moment(dim, 3) - 3 * second / dim - 1 / dim**2
    between = fidelity**4 * 4 * (dim - 1) / ((dim + 1) ** 2 * (dim + 2) * (dim + 3))
    squares = 1 / dim + fidelity**2 * second
    cubes = 1 / dim**2 + 3 * fidelity**2 * second / dim + fidelity**3 * third
    squared = squares**2 + between
    within = 4 * (shots - 2) * (cubes - squared) + 2 * (squares - squared)
    return between + within / (shots * (shots - 1))
