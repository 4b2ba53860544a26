"""Bias and lost contrast, qubit by physical qubit."""

from dataclasses import dataclass
from statistics import median

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT, Estimate, from_influence, ratio
from qiskit_tdesign.statistics.tests.overlap import Overlap

# How much worse than the median of the others a suspect must be.
_SUSPECT_CONTRAST_GAP = 0.02
_SUSPECT_BIAS_GAP = 0.03
# The median is noisy too, and the worst of several qubits is picked.
_INTERVAL_WIDENING = 1.3


@dataclass(frozen=True)
class QubitView:
    """One qubit's share of the noise.

    Attributes:
        qubit: The physical qubit, or the bit's position where that is unknown.
        bias: P(0) − P(1), less what the circuits themselves would give where they are known.
        contrast: The signal of the subsets that hold this qubit over that of the rest: 1 for a
            perfect qubit, and 1 − 2e if it is misread at the rate e. None if it can't be told.
        spread: Its own E z², which shallow circuits raise. Given only for wide counts.
    """

    qubit: int
    bias: Estimate
    contrast: Estimate | None
    spread: Estimate | None = None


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
    """Return the qubits that are clearly worse than the others, the worst first."""
    gaps = {
        view.qubit: max(_bias_gap(view, others), _contrast_gap(view, others))
        for view in views
        if (others := [other for other in views if other is not view])
    }
    # Gates spread a bad qubit's errors, so its neighbours look somewhat worse as well.
    least = max(gaps.values(), default=0) / 2
    return tuple(sorted((q for q in gaps if gaps[q] > least), key=gaps.__getitem__, reverse=True))


def _clear_gap(gap: float, least: float, estimate: Estimate) -> float:
    return gap if gap > max(least, _INTERVAL_WIDENING * (estimate.high - estimate.value)) else 0.0


def _bias_gap(view: QubitView, others: list[QubitView]) -> float:
    usual = median(abs(other.bias.value) for other in others)
    return _clear_gap(abs(view.bias.value) - usual, _SUSPECT_BIAS_GAP, view.bias)


def _contrast_gap(view: QubitView, others: list[QubitView]) -> float:
    losses = [1 - other.contrast.value for other in others if other.contrast]
    if view.contrast is None or not losses:
        return 0.0
    usual = max(0.0, median(losses))
    # Under even noise, qubits inside a chain lose up to half as much again as those at its ends.
    least = max(_SUSPECT_CONTRAST_GAP, usual / 2)
    return _clear_gap(1 - view.contrast.value - usual, least, view.contrast)


def _bias(overlap: Overlap, circuits: Ints, bits: Ints, alpha: float) -> Estimate:
    weights = overlap.weights[circuits]
    z, noiseless = overlap.qubit_z[circuits, bits], overlap.noiseless_qubit_z[circuits, bits]
    shares = weights / weights.sum()
    centred = noiseless - shares @ noiseless
    variance = shares @ centred**2
    # Where the noiseless z hardly varies, or two circuits fit any line, it is taken at face value.
    fitted = variance > 1e-9 and len(circuits) > 2
    slope = shares @ (z * centred) / variance if fitted else 1.0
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
    # The subsets without the qubit are its yardstick.
    if outside <= BEYOND_DOUBT * np.linalg.norm(outside_influence):
        return None
    value = inside / outside
    estimate = from_influence(
        value, (inside_influence - value * outside_influence) / outside, alpha
    )
    return estimate if overlap.known else estimate.root()
