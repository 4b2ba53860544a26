"""Why counts that fail the Haar test fail it."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.evidence import Evidence, column_shares
from qiskit_tdesign.statistics.tests.kurtosis import Kurtosis
from qiskit_tdesign.statistics.tests.scores import one_sided_p, two_sided_p
from qiskit_tdesign.statistics.tests.tally import POOLED, Tally, group_means
from qiskit_tdesign.statistics.walsh import qubit_members, single_qubit_subsets

# Readout error leaves a qubit's mean z within this; more is the work of a circuit.
_LARGEST_READOUT_BIAS = 0.2
# Beside another cause, a loss of contrast is named only once the second moment is this far down.
_CLEAR_LOSS = 0.8
# Drifting fidelity raises the kurtosis a little; stabiliser states multiply it.
_STABILISER_KURTOSIS = 1.5


class Cause(StrEnum):
    """A reason for a failed verdict."""

    TOO_SHALLOW = "too_shallow"
    DECOHERED = "decohered"
    BIASED = "biased"
    CLIFFORD_LIKE = "clifford_like"
    NO_VARIATION = "no_variation"
    WRONG_CIRCUIT = "wrong_circuit"


def find_causes(evidence: Evidence, kurtosis: Kurtosis, level: float) -> set[Cause]:
    """Name what the counts alone show, each finding at the false-alarm rate `level`."""
    tally = evidence.tally
    shares = column_shares(tally.num_qubits)
    scores = tally.robust_modes().robust_scores()
    biased = two_sided_p(scores[0], shares) < level
    if biased and _has_no_variation(tally):
        return {Cause.NO_VARIATION}

    shallow = one_sided_p(_spread_scores(tally) if biased else scores[1], shares) < level
    # One-way readout error costs contrast too, and that much is no further cause.
    expected = _contrast_after_bias(tally) if biased else 1.0
    decohered = one_sided_p(-scores[1, POOLED]) < level and (
        not (biased or shallow) or _contrast(tally) < _CLEAR_LOSS * expected
    )
    if biased or decohered:
        clifford_like = kurtosis.ratio is not None and kurtosis.ratio.low > _STABILISER_KURTOSIS
    else:
        clifford_like = min(evidence.histogram.p_value, two_sided_p(scores[3], shares)) < level / 2
    found = {
        Cause.BIASED: biased,
        Cause.TOO_SHALLOW: shallow,
        Cause.DECOHERED: decohered,
        Cause.CLIFFORD_LIKE: clifford_like and not shallow,
    }
    return {cause for cause, present in found.items() if present}


def _qubit_biases(tally: Tally) -> Floats:
    return tally.subset_means()[0][single_qubit_subsets(tally.num_qubits)]


def _products_over_subsets(per_qubit: Floats) -> Floats:
    return np.asarray(np.where(qubit_members(len(per_qubit)), per_qubit, 1).prod(axis=1))


def _contrast(tally: Tally) -> float:
    """Return the variance of z between circuits, pooled, as a fraction of Haar's."""
    between = tally.mean_powers()[1, POOLED] - tally.subset_means()[1].mean()
    return float(between / haar.z_moment(tally.dim, 2))


def _contrast_after_bias(tally: Tally) -> float:
    bias = np.abs(_qubit_biases(tally))
    return float(_products_over_subsets((1 - bias) ** 2 + bias**2).mean())


def _has_no_variation(tally: Tally) -> bool:
    """Whether the circuits differ far less than their common output differs from uniform.

    Fully decohered circuits behind a biased readout are all alike too, so what readout could
    explain does not count as common output.
    """
    means, squared_means = tally.subset_means()
    readout = np.clip(_qubit_biases(tally), -_LARGEST_READOUT_BIAS, _LARGEST_READOUT_BIAS)
    explained = _products_over_subsets(readout)
    common = np.mean(squared_means - 2 * means * explained + explained**2)
    common /= haar.z_moment(tally.dim, 2)
    return bool(common > max(2 * _contrast(tally), 0.02))


def _spread_scores(tally: Tally) -> Floats:
    """Score the second moments less what bias adds to them."""
    squared_means = np.maximum(tally.subset_means()[1], 0)
    by_column = np.concatenate([group_means(squared_means, tally.num_qubits), squared_means])
    modes = tally.robust_modes()
    # Twice, because the damping that ends as bias was also scrambled by the last few gates.
    shift = 2 * by_column * haar.z_modes(tally.dim)[2, 2] * tally.weights[1].sum()
    return np.asarray(replace(modes, total=modes.total - shift).robust_scores()[1])
