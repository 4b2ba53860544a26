"""Rules on the first two moments, where bias, noise and a lack of depth show."""

from dataclasses import replace

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.evidence import column_shares
from qiskit_tdesign.statistics.tests.scores import one_sided_p, two_sided_p
from qiskit_tdesign.statistics.tests.tally import POOLED, Tally, group_means
from qiskit_tdesign.statistics.walsh import products_over_subsets, single_qubit_subsets

# Readout error leaves a qubit's mean z within this; more is the work of a circuit.
LARGEST_READOUT_BIAS = 0.2


def is_biased(case: Case) -> bool:
    """Haar favours no outcome, so every subset's mean z is zero."""
    return two_sided_p(case.scores[0], column_shares(case.counts.num_qubits)) < case.level


def has_no_variation(case: Case) -> bool:
    """The circuits' common output is over twice as strong as their differences.

    A symmetry makes it at most about as strong. Fully decohered circuits behind a biased readout
    are all alike too, so what readout could explain does not count, nor does what is too faint to
    matter.
    """
    if not is_biased(case):
        return False
    means, squared_means = case.tally.subset_means()
    readout = np.clip(_qubit_biases(case.tally), -LARGEST_READOUT_BIAS, LARGEST_READOUT_BIAS)
    explained = products_over_subsets(readout)
    common = np.mean(squared_means - 2 * means * explained + explained**2) * (case.dim + 1)
    return bool(common > max(2 * _contrast(case.tally), case.tolerance**2))


def p_purer_than_haar(case: Case) -> float:
    """Noise only lowers second moments, so one above Haar's is the work of the circuits."""
    scores = _spread_scores(case.tally) if is_biased(case) else case.scores[1]
    return one_sided_p(scores, column_shares(case.counts.num_qubits))


def is_flatter_than_haar(case: Case) -> bool:
    """The pooled second moment is too low.

    One-way readout error costs contrast too. Beside a bias, only a further loss of `tolerance` is
    a finding of its own.
    """
    if one_sided_p(-case.scores[1, POOLED]) >= case.level:
        return False
    bias = np.abs(_qubit_biases(case.tally))
    left_by_bias = products_over_subsets((1 - bias) ** 2 + bias**2).mean()
    return not is_biased(case) or _contrast(case.tally) < (1 - case.tolerance) * left_by_bias


def is_off_at_order_four(case: Case) -> bool:
    """The fourth moment or the histogram is off the exact law."""
    fourth = two_sided_p(case.scores[3], column_shares(case.counts.num_qubits))
    return min(case.evidence.lumps.p_value, fourth) < case.level / 2


def order_left(case: Case) -> int:
    """Return the highest order that these rules leave."""
    if is_biased(case):
        return 0
    off = is_flatter_than_haar(case) or p_purer_than_haar(case) < case.level
    return 1 if off else haar.MAX_ORDER


def _qubit_biases(tally: Tally) -> Floats:
    return tally.subset_means()[0][single_qubit_subsets(tally.num_qubits)]


def _contrast(tally: Tally) -> float:
    """Return the variance of z between circuits, pooled, as a fraction of Haar's."""
    between = tally.mean_powers()[1, POOLED] - tally.subset_means()[1].mean()
    return float(between / haar.z_moment(tally.dim, 2))


def _spread_scores(tally: Tally) -> Floats:
    """Score the second moments less what bias adds to them."""
    squared_means = np.maximum(tally.subset_means()[1], 0)
    by_column = np.concatenate([group_means(squared_means, tally.num_qubits), squared_means])
    modes = tally.robust_modes()
    # Twice, because the damping that ends as bias was also scrambled by the last few gates.
    shift = 2 * by_column * haar.z_modes(tally.dim)[2, 2] * tally.weights[1].sum()
    return np.asarray(replace(modes, total=modes.total - shift).robust_scores()[1])
