"""How many circuits it takes before "no departure found" means something."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from qiskit_tdesign.statistics.law import haar


def circuits_to_resolve(
    num_qubits: int,
    shots: ArrayLike,
    *,
    alpha: float,
    tolerance: float,
    total_qubits: int,
    widening: ArrayLike = 1.0,
) -> tuple[int, ...]:
    """Return the circuits needed to resolve every order up to 1, 2, 3 and 4.

    An order is resolved when its half-width under Haar, at 1 − `alpha`, is within `tolerance` of
    its scale: for each single qubit at orders 1 and 2, and pooled at orders 3 and 4. The scale
    of an even moment is its Haar value, and of an odd one that power of z's spread. `widening`
    is each order's variance over Haar's, where the data are judged by their own.
    """
    dim = haar.dimension(total_qubits)
    single, pooled = haar.z_power_variance(dim, shots, [1, haar.dimension(num_qubits) - 1.0]).T
    variance = np.array([single[0], single[1], pooled[2], pooled[3]])
    second, fourth = haar.z_moment(dim, 2), haar.z_moment(dim, 4)
    scale = np.array([second**0.5, second, fourth**0.75, fourth])
    needed = variance * np.asarray(widening) * (ndtri(alpha / 2) / (tolerance * scale)) ** 2
    return tuple(int(np.ceil(each)) for each in np.maximum.accumulate(needed))


def shots_to_collide(num_qubits: int, circuits: int, *, alpha: float, tolerance: float) -> float:
    """Return the shots of each circuit whose coinciding pairs resolve Haar's Σ p²."""
    return float(-ndtri(alpha / 2) / tolerance * 2 ** (num_qubits / 2) / circuits**0.5)


def shots_to_follow(fidelity: float, *, alpha: float, tolerance: float) -> float:
    """Return the shots in all that resolve a wide circuit's cross-entropy and Porter-Thomas law."""
    variance = max((1 + 2 * fidelity - fidelity**2) / max(fidelity, 1e-30) ** 2, 4)
    # With room for the estimate's own scatter.
    return float(1.5 * variance * (ndtri(alpha / 2) / tolerance) ** 2)
