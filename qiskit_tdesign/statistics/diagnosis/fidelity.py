"""Fidelity from cross-entropy and from purity, and what it means when the two disagree."""

import numpy as np

from qiskit_tdesign.statistics.estimate import Estimate, from_influence, ratio
from qiskit_tdesign.statistics.tests.overlap import Overlap

# Below this mean Σ z², the noiseless output is uniform and holds nothing to compare with.
_LEAST_SIGNAL = 1e-6
# Gaps in fidelity that incoherent noise can leave, by bias and by uneven damping.
_INCOHERENT_GAP = 0.02
_UNEXPLAINED_GAP = 0.15
# Deep in the noise, what is left of the output is mostly errors, whatever the gates.
_FAINT_PURITY = 0.08
_LEAST_EXPLAINED_SHARE = 0.3
# Past this mean z a qubit is stuck, and copies other subsets' z into the subsets that hold it.
_STUCK_BIAS = 0.5


def xeb_fidelity(overlap: Overlap, alpha: float) -> Estimate | None:
    """Return the linear cross-entropy fidelity, which is 1 without noise at any depth."""
    if not (overlap.known and _has_signal(overlap)):
        return None
    return from_influence(*ratio(overlap.cross[:, 0], overlap.noiseless[:, 0]), alpha)


def purity_fidelity(overlap: Overlap, alpha: float) -> Estimate | None:
    """Return the fidelity under white noise that would leave the output as pure as it is."""
    if not _has_signal(overlap):
        return None
    return from_influence(*ratio(overlap.measured[:, 0], overlap.noiseless[:, 0]), alpha).root()


def explained_share(overlap: Overlap, xeb: Estimate | None, purity: Estimate | None) -> float:
    """Return the most of the purity fidelity that a contrast and offset per subset can explain."""
    if xeb is None or purity is None or purity.low <= 0:
        return 1.0
    explained = np.sqrt(overlap.explained / overlap.noiseless[:, 0].sum()) + xeb.high - xeb.value
    return float(explained / purity.low)


def is_wrong_circuit(overlap: Overlap, xeb: Estimate | None, purity: Estimate | None) -> bool:
    """Whether the output has structure that the circuits sent do not account for.

    Pauli noise damps each path through a circuit by some λ ≤ 1. Cross-entropy averages λ and
    purity λ², so cross-entropy under the squared purity fidelity cannot be such noise. Nor can
    much structure that is left once every subset has a contrast of its own.
    """
    if xeb is None or purity is None or xeb.high >= purity.low:
        return False
    bias = overlap.weights @ (overlap.qubit_z - xeb.value * overlap.noiseless_qubit_z)
    if np.abs(bias).max() > _STUCK_BIAS:
        return False
    from_bias = (np.prod(1 + bias**2) - 1) / overlap.noiseless[:, 0].sum()
    share = explained_share(overlap, xeb, purity)
    return bool(
        purity.low**2 - from_bias - xeb.high > _INCOHERENT_GAP
        or purity.low * (1 - share) > _UNEXPLAINED_GAP
        or (purity.low > _FAINT_PURITY and share < _LEAST_EXPLAINED_SHARE)
    )


def _has_signal(overlap: Overlap) -> bool:
    """Whether at least two circuits, as an interval needs, have an output that is not uniform."""
    return int(np.sum(overlap.noiseless[:, 0] > _LEAST_SIGNAL * overlap.weights)) > 1
