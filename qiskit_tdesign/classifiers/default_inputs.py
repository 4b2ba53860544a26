"""What the default networks see: evidence standardised by the Haar law, and its context.

Every input of evidence rises with the evidence against Haar, and the networks cannot fall with
any of them. The context says only what the budget is.
"""

from dataclasses import dataclass, replace

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.evidence import Evidence
from qiskit_tdesign.statistics.tests.lumps import Lumps
from qiskit_tdesign.statistics.tests.shape import Shape

_SEPARATE_MODES = 8
_ACCURACY_POINTS = 128
_SMALLEST_P = 1e-100
# A p-value this small gives even odds on its own, and a tenth of it odds of 100 to 1.
_EVEN_ODDS_P_VALUE = 1e-3


@dataclass(frozen=True)
class Inputs:
    """One example, or many along a leading axis.

    Attributes:
        evidence: The log likelihood ratio that Gaussian modes would give, then the same
            compressed, the strongest modes' squared scores, and each order's surprise.
        context: The width, the budget and the expected strength of the lumps. The first entry
            falls from 1 with the width, and is how far the networks may depart from that ratio.
        floor: The log odds that the p-value of all tests gives alone.
    """

    evidence: Floats
    context: Floats
    floor: Floats

    def with_floor(self, p_value: float) -> "Inputs":
        """Return these inputs with the floor that a p-value gives."""
        return replace(self, floor=floor_of(p_value))


def floor_of(p_value: float) -> Floats:
    """Return the log odds that a p-value gives alone."""
    return np.array([2 * np.log(_EVEN_ODDS_P_VALUE / max(p_value, _SMALLEST_P))])


def network_inputs(counts: Counts, evidence: Evidence) -> Inputs:
    """Return the inputs for one set of counts, under the exact Haar law."""
    faded = haar.dimension(counts.total_qubits)
    return _inputs(counts, evidence.lumps, faded, evidence.order_p_values).with_floor(
        evidence.p_value
    )


def inputs_up_to_noise(case: Case, shape: Shape) -> Inputs:
    """Return the inputs that noise leaves: the rescaled histogram's lumps, with no floor."""
    faded = 1 / float(case.scales.smoothed.mean())
    return _inputs(case.counts, shape.lumps, faded, np.ones(haar.MAX_ORDER))


def _inputs(counts: Counts, lumps: Lumps, faded: float, order_p_values: Floats) -> Inputs:
    """`faded` is one over the variance of z: the dimension, or more under noise."""
    weights, penalty = lumps.mode_weights, np.log1p(lumps.signal).sum()
    squares = np.pad(weights * lumps.scores**2, (0, _SEPARATE_MODES))
    modes = [*squares[:_SEPARATE_MODES], squares[_SEPARATE_MODES:].sum()]
    surprise = -np.log(np.maximum(order_p_values, _SMALLEST_P))
    dim = haar.dimension(counts.total_qubits)
    context = [
        (4 / dim) ** 0.25,
        4 / dim,
        1 / np.sqrt(len(counts)),
        np.tanh(np.log(len(counts) / dim) / 4),
        np.mean(counts.shots / (counts.shots + float(faded))),
        weights.max(),
        np.tanh(weights.sum() / 10),
        np.tanh(penalty / 30),
    ]
    return Inputs(
        evidence=np.array([lumps.log_ratio, *np.arcsinh([lumps.log_ratio, *modes, *surprise])]),
        context=np.array(context),
        floor=floor_of(1.0),
    )


def gaussian_accuracy(signal: Floats) -> float:
    """Return the best accuracy on RC against Haar if the modes were exactly Gaussian."""
    # The error is half of E min(1, ratio) under Haar: an integral over the ratio's complex powers.
    angles = (np.arange(_ACCURACY_POINTS) + 0.5) * np.pi / (2 * _ACCURACY_POINTS)
    # Each mode gives 1 − power × its weight, at the powers (1 + i tan) / 2, in modulus and phase.
    tangents, half, penalty = np.tan(angles), signal / (2 + 2 * signal), np.log1p(signal).sum()
    slopes = np.outer(tangents, half / (1 - half))
    logs = penalty / 2 + np.log1p(-half).sum() + np.log1p(slopes**2).sum(axis=1) / 2
    phases = tangents * penalty / 2 - np.arctan(slopes).sum(axis=1)
    return float(np.clip(1 - np.mean(np.exp(-logs / 2) * np.cos(phases / 2)) / 2, 0.5, 1))
