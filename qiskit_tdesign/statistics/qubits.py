"""Bias and lost contrast, qubit by physical qubit."""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.statistics.estimate import Estimate, from_influence, ratio
from qiskit_tdesign.statistics.overlap import Overlap

# How much worse than the median qubit a suspect must clearly be.
_SUSPECT_CONTRAST_GAP = 0.05
_SUSPECT_BIAS_GAP = 0.03
# The subsets without a qubit are its yardstick, and must stand this many errors above zero.
_LEAST_YARDSTICK_SCORE = 5


@dataclass(frozen=True)
class QubitView:
    """One qubit's share of the noise.

    Attributes:
        qubit: The physical qubit, or the bit's position where that is unknown.
        bias: P(0) − P(1), less what the circuits themselves would give where they are known.
        contrast: The signal of the subsets that hold this qubit over that of the rest: 1 for a
            perfect qubit, and 1 − 2e if it is misread at the rate e. None if it can't be told.
    """

    qubit: int
    bias: Estimate
    contrast: Estimate | None


def view_qubits(
    overlap: Overlap, qubits: Ints | None, alpha: float, *, with_contrast: bool
) -> tuple[QubitView, ...]:
    """Return a view of each qubit that at least two circuits measured."""
    shape = overlap.qubit_z.shape
    labels = np.broadcast_to(np.arange(shape[1]), shape) if qubits is None else qubits
    views = []
    for qubit in np.unique(labels):
        circuits, bits = np.nonzero(labels == qubit)
        if len(circuits) > 1:
            contrast = _contrast(overlap, circuits, bits, alpha) if with_contrast else None
            views.append(QubitView(int(qubit), _bias(overlap, circuits, bits, alpha), contrast))
    return tuple(views)


def find_suspects(views: tuple[QubitView, ...]) -> tuple[int, ...]:
    """Return the qubits that are clearly worse than the median one, the worst first."""
    contrasts = [view.contrast.value for view in views if view.contrast]
    usual_contrast = min(1.0, np.median(contrasts)) if contrasts else 0.0
    usual_bias = np.median([abs(view.bias.value) for view in views]) if views else 0.0

    def margin(view: QubitView) -> float:
        by_bias = max(view.bias.low, -view.bias.high) - usual_bias - _SUSPECT_BIAS_GAP
        if view.contrast is None:
            return float(by_bias)
        return float(max(by_bias, usual_contrast - view.contrast.high - _SUSPECT_CONTRAST_GAP))

    return tuple(view.qubit for view in sorted(views, key=margin, reverse=True) if margin(view) > 0)


def _bias(overlap: Overlap, circuits: Ints, bits: Ints, alpha: float) -> Estimate:
    weights = overlap.weights[circuits]
    z, noiseless = overlap.qubit_z[circuits, bits], overlap.noiseless_qubit_z[circuits, bits]
    centred = noiseless - np.average(noiseless, weights=weights)
    variance = np.average(centred**2, weights=weights)
    # Where the noiseless z hardly varies, or two circuits fit any line, it is taken at face value.
    fitted = variance > 1e-9 and len(circuits) > 2
    slope = np.average(z * centred, weights=weights) / variance if fitted else 1.0
    return from_influence(*ratio(weights * (z - slope * noiseless), weights), alpha)


def _contrast(overlap: Overlap, circuits: Ints, bits: Ints, alpha: float) -> Estimate | None:
    def split(sums: Floats) -> tuple[Floats, Floats]:
        inside = sums[circuits, bits + 1]
        return inside, sums[circuits, 0] - inside

    signal = split(overlap.cross if overlap.known else overlap.measured)
    noiseless = split(overlap.noiseless)
    if min(part.sum() for part in noiseless) < 1e-9:
        return None
    (inside, inside_influence), (outside, outside_influence) = map(ratio, signal, noiseless)
    if outside <= _LEAST_YARDSTICK_SCORE * np.linalg.norm(outside_influence):
        return None
    value = inside / outside
    estimate = from_influence(
        value, (inside_influence - value * outside_influence) / outside, alpha
    )
    return estimate if overlap.known else estimate.root()
