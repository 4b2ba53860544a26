"""E z⁴ / (E z²)² of each subset, which white noise and symmetric readout error leave alone."""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.estimate import Estimate, from_influence
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.evidence import column_shares
from qiskit_tdesign.statistics.tests.scores import Sums, two_sided_p
from qiskit_tdesign.statistics.tests.tally import POOLED, group_means
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks, z_powers


@dataclass(frozen=True)
class Kurtosis:
    """The shape of z once each subset's own scale is divided out.

    Attributes:
        ratio: The pooled kurtosis over Haar's, or None where no contrast is left to measure.
        p_value: For "every subset has Haar's kurtosis", pooled and by weight.
    """

    ratio: Estimate | None
    p_value: float

    def resolves(self, tolerance: float) -> bool:
        """Whether the ratio is known to within `tolerance`."""
        return self.ratio is not None and self.ratio.high - self.ratio.value <= tolerance


def measure_kurtosis(counts: Counts, alpha: float) -> Kurtosis:
    """Compare each subset's fourth moment with the square of its own second."""
    if len(counts) < 2:
        return Kurtosis(None, 1.0)
    num_qubits, dim = counts.num_qubits, 2**counts.num_qubits
    haar_kurtosis = haar.z_moment(dim, 4) / haar.z_moment(dim, 2) ** 2
    shares = haar.reliability(dim, counts.shots)[3]
    shares /= shares.sum()

    second = np.zeros(dim - 1)
    for block, excess, shots in parity_blocks(counts):
        second += shares[block] @ z_powers(excess, shots, 2)[2]

    terms, expected = np.empty((len(counts), num_qubits + 1)), 0.0
    for block, excess, shots in parity_blocks(counts):
        powers, share = z_powers(excess, shots), shares[block, None]
        # Each circuit times the mean of the others: an unbiased square.
        squared = haar_kurtosis * powers[2] * (second - share * powers[2]) / (1 - share)
        # This sums to zero, and gives each term the circuit's effect through the mean as well.
        through_mean = haar_kurtosis * second * (powers[2] - second)
        terms[block] = share * group_means(powers[4] - squared - through_mean, num_qubits)
        expected += float(shares[block] @ squared.mean(axis=1))

    levels = column_shares(num_qubits)[: num_qubits + 1]
    p_value = two_sided_p(Sums.of(terms, 0.0).robust_scores(), levels / levels.sum())
    if expected <= 0:
        return Kurtosis(None, p_value)
    pooled = terms[:, POOLED] / expected
    influence = pooled - shares * pooled.sum()
    return Kurtosis(from_influence(1 + pooled.sum(), influence, alpha), p_value)
