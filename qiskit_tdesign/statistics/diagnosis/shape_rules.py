"""Rules on what noise cannot change: the output's shape once offsets and scales are divided out.

Each `p_` rule returns the p-value of "Haar-random circuits under noise could give this".
"""

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.moment_rules import LARGEST_READOUT_BIAS
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT, Measured
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.shape import Shape
from qiskit_tdesign.statistics.walsh import qubit_members

# Relaxation of a few per cent a gate leaves output as pure as this, whatever the circuits.
_FAINT = 0.2


def p_common_output(case: Case) -> float:
    """Readout offsets are removed, so what all circuits still share is their own.

    Crosstalk and relaxation leave a little, so it must reach `tolerance` of Haar's spread of z.
    """
    return common_output(case).p_above(case.tolerance**2 / (case.dim + 1))


def has_unexplained_bias(case: Case) -> bool:
    """A qubit's offset is more than a readout's, or other bias over `tolerance` of the signal."""
    scales = case.scales
    error = np.sqrt((scales.squares.max() + scales.shot_noise) / scales.circuits)
    offset = Measured(float(np.abs(scales.centring.offsets).max()), np.array([error]))
    common = common_output(case).p_above(case.tolerance**2 * max(scales.signal, 0))
    return min(offset.p_above(LARGEST_READOUT_BIAS), common) < case.level


def common_output(case: Case) -> Measured:
    """Return the mean over subsets of their squared mean."""
    scales = case.scales
    weights = scales.centring.spreads**2 / len(scales.common)
    of_mean = (np.maximum(scales.squares, 0) + scales.shot_noise) / scales.circuits
    errors = np.sqrt(2 * of_mean**2 + 4 * of_mean * np.maximum(scales.common, 0))
    return Measured(float(weights @ scales.common), weights * errors)


def p_too_skewed(case: Case, shape: Shape) -> float:
    """Gate noise lowers the skewness. Too little depth, real gates and symmetries raise it.

    So does a fidelity that varies between circuits, but by no more than the root of what it does
    to the kurtosis.
    """
    return shape.skewness.p_above_if_skewed(
        np.clip(shape.kurtosis.value, 1, 1 + _drift(case, shape)) ** 0.5
    )


def p_too_symmetric(case: Case, shape: Shape) -> float:
    """An average of k states has 1/√k of the fidelity and of the skewness, and no noise costs more.

    The heavier the tails, the more of it may lie with circuits too rare to have come up.
    """
    unseen = BEYOND_DOUBT * shape.kurtosis.value / case.scales.circuits**0.5
    return shape.skewness.p_below((1 - case.tolerance) * case.fidelity - max(unseen, 0))


def is_mixed_state(case: Case, shape: Shape) -> bool:
    """The loss is nearer to an average of a few states than to white noise.

    White noise leaves the skewness at 1, and such an average takes it down to the fidelity.
    Unmeasured qubits do that, and then the counts alone cannot say which law should hold.
    """
    return shape.skewness.p_below(case.fidelity**0.5) < case.level


def p_heavy_tails(case: Case, shape: Shape) -> float:
    """Cliffords multiply the kurtosis. Drift adds a little, and gate noise nudges it towards 3."""
    mixed = haar.kurtosis(case.dim / max(case.fidelity, _FAINT) ** 2) / haar.kurtosis(case.dim)
    return shape.kurtosis.p_above((1 + _drift(case, shape)) * mixed)


def p_lumpy(case: Case, shape: Shape) -> float:
    """Noise that is not white bends the histogram too, so lumps must be of a Clifford's size.

    An average of a few states has another histogram altogether, and strong drift may have.
    """
    blurred = is_mixed_state(case, shape) or drifts_strongly(case, shape)
    return shape.lumps.p_value if is_lumpy(case, shape) and not blurred else 1.0


def is_lumpy(case: Case, shape: Shape) -> bool:
    """The lumps are significant, and likelier of Cliffords than of Haar."""
    return shape.lumps.p_value < case.level and shape.lumps.log_ratio > 0


def drifts_strongly(case: Case, shape: Shape) -> bool:
    """The squared fidelity varies between circuits by over `tolerance`."""
    return min(shape.drift, _drift(case, shape)) > case.tolerance**2


def is_faint(case: Case) -> bool:
    """So little is left that it may all be the output of relaxation."""
    return case.fidelity < _FAINT and not case.counts.provenance.noiseless


def circuits_to_resolve(case: Case, shape: Shape) -> Floats:
    """Return the circuits that resolve each order up to noise, going by the error bars at hand.

    Every qubit must show its signal to within `tolerance`. Second moments are fitted, so orders 2
    and 3 both rest on the skewness, which moves far less than they do and is held to half that.
    """
    scales, members = case.scales, qubit_members(case.counts.num_qubits).T
    signals = np.maximum(members @ scales.varying, np.finfo(float).eps)
    by_qubit = (Measured(1, each) for each in members * scales.errors / signals[:, None])
    weakest = max(each.half_width(case.alpha) for each in by_qubit)
    skewness = 2 * shape.skewness.half_width(case.alpha)
    widths = np.array([weakest, skewness, skewness, shape.kurtosis.half_width(case.alpha)])
    needed = np.ceil(len(case.counts) * (widths / case.tolerance) ** 2)
    return np.maximum.accumulate(np.maximum(needed, np.array(case.circuits_needed, float)))


def lacks_signal(case: Case) -> bool:
    """Shot noise outweighs some qubit's signal, so more shots do more good than more circuits."""
    scales, members = case.scales, qubit_members(case.counts.num_qubits).T
    signals = members @ scales.varying / members.sum(axis=1)
    return bool(signals.min() < scales.shot_noise)


def _drift(case: Case, shape: Shape) -> float:
    """Return what drift may add to the kurtosis.

    That is what it shows and `tolerance` more, as far as the lost fidelity leaves room to vary.
    """
    room = 1 / max(case.fidelity, _FAINT) ** 2 - 1
    return 0.0 if case.counts.provenance.noiseless else min(shape.drift + case.tolerance, room)
