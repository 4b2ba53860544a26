"""Rules that tell apart the ways in which circuits scramble too little.

They only name a failure that another rule has found.
"""

from math import comb

import numpy as np
from scipy.special import ndtri

from qiskit_tdesign.checks import MIN_QUBITS
from qiskit_tdesign.statistics.diagnosis.case import FEWEST_CIRCUITS, Case
from qiskit_tdesign.statistics.diagnosis.findings import Cause
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.walsh import products_over_subsets, single_qubit_subsets

# A constant |z| has a kurtosis of 1, and the cosine of a random angle, the next least, of 1.5.
_CONSTANT_KURTOSIS = 1.25
# The variance of an unbiased z⁴ over z⁸, in falling powers of 1 / (shots z²).
_FOURTH_NOISE = (24, 96, 72, 16, 0)
# As a share of the way from real states' skewness to Haar's.
_NEAR = 1 / 3


def symmetry(case: Case) -> Cause | None:
    """Return the symmetry that the output shows, if any."""
    conserved = conserved_parities(case)
    if not conserved:
        return None
    whole = 2**case.counts.num_qubits - 1 in conserved
    return Cause.CONSERVED_CHARGE if whole and conserves_charge(case) else Cause.PARITY_SYMMETRY


def conserved_parities(case: Case) -> list[int]:
    """Return the subsets whose |z| is the same in all circuits, and far over their qubits' own."""
    if len(case.counts) < FEWEST_CIRCUITS:
        return []
    tally = case.evidence.tally
    _, second, _, fourth = tally.subset_powers()
    apart = products_over_subsets(second[single_qubit_subsets(tally.num_qubits)])
    # Twice what the qubits give apart, and out of reach of shot noise.
    least = np.maximum(2 * apart, noise := np.mean(1 / case.counts.shots))
    # Among so many subsets, shot noise must not give some Gaussian z that kurtosis by chance.
    error = np.sqrt(np.polyval(_FOURTH_NOISE, noise / np.maximum(second, noise)) / len(case.counts))
    resolved = -ndtri(case.alpha / len(second)) * error < 3 - _CONSTANT_KURTOSIS
    constant = resolved & (fourth < _CONSTANT_KURTOSIS * second**2)
    return [int(at) + 1 for at in np.flatnonzero(constant & (second > least))]


def conserves_charge(case: Case) -> bool:
    """The shots of the conserved parity gather at one number of 1s, not at all such numbers.

    The shots of the other parity are errors, and tell how much of the rest is too.
    """
    counts, size = case.counts, case.counts.num_qubits
    ones = np.bitwise_count(np.arange(2**size))[:, None] == np.arange(size + 1)
    shares = np.concatenate([counts.table[block] @ ones.astype(float) for block in counts.blocks()])
    shares /= counts.shots[:, None]
    uniform = np.array([comb(size, weight) for weight in range(size + 1)]) / 2**size
    contrast = np.abs(shares @ (-1.0) ** np.arange(size + 1))
    excess = shares - np.outer(1 - contrast, uniform)
    parity_alone = 2 * uniform[excess.argmax(axis=1)] @ contrast
    # Halfway to a single peak, from what parity alone gives or from two peaks, as in a GHZ state.
    otherwise = max(parity_alone, contrast.sum() / 2)
    return bool(excess.max(axis=1).sum() > (otherwise + contrast.sum()) / 2)


def is_real_valued(case: Case) -> bool:
    """Real states have the shape of Haar's on one qubit fewer, with second moments that are even.

    Shallow circuits that are as skewed have second moments about as rough as that excess. Two
    qubits have too few subsets to show that, and there the kurtosis tells.
    """
    excess = haar.skewness(case.dim / 2) / haar.skewness(case.dim) - 1
    even = len(case.counts) >= FEWEST_CIRCUITS and case.scales.roughness < _NEAR * excess
    if not even or (shape := case.shape) is None:
        return False
    halfway = (1 + haar.kurtosis(case.dim / 2) / haar.kurtosis(case.dim)) / 2
    off = abs(shape.skewness.value - 1 - excess)
    return bool(
        off < np.clip(shape.skewness.half_width(case.alpha), _NEAR * excess, excess / 2)
        and (case.counts.num_qubits > MIN_QUBITS or shape.kurtosis.value < halfway)
    )


def has_uneven_second_moments(case: Case) -> bool:
    """They differ by over half the excess of skewness, which noise cannot have caused.

    A true 2-design has equal ones, however skewed it is.
    """
    return (
        case.shape is not None and case.scales.spread > (min(case.shape.skewness.value, 2) - 1) / 2
    )
