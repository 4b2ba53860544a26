"""The shape of the output once each subset's offset and scale are divided out.

White noise and independent readout errors leave all of it as it was.
"""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.estimate import Measured
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.lumps import Lumps
from qiskit_tdesign.statistics.tests.rescaled_histogram import RescaledHistogram, fine_grained
from qiskit_tdesign.statistics.tests.scales import Scales
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks
from qiskit_tdesign.statistics.walsh import walsh_hadamard

# Allowing for drift blunts the strongest sign of Cliffords, so it waits for a p-value under this.
_SIGN_OF_DRIFT = 0.01


@dataclass(frozen=True)
class Shape:
    """The shape, against Haar's.

    Attributes:
        skewness: That of the probabilities, over Haar's.
        kurtosis: That of z, over Haar's.
        drift: The relative variance of the squared fidelity between circuits, if any shows.
        lumps: The modes of the rescaled histogram.
        histogram: That histogram, unless the shots are too few for one.
    """

    skewness: Measured
    kurtosis: Measured
    drift: float
    lumps: Lumps
    histogram: RescaledHistogram | None


def measure_shape(counts: Counts, scales: Scales) -> Shape:
    """Measure the shape in one pass. There must be some signal to divide by."""
    dim, signal = haar.dimension(counts.total_qubits), scales.smoothed
    # Each subset counts by its share of signal.
    gains = np.sqrt(signal) / (signal + scales.shot_noise)
    second_weights, fourth_weights = gains**2 / (gains**2 @ signal), gains**4
    fourth_weights /= fourth_weights @ signal**2
    weights = np.stack([second_weights, fourth_weights, second_weights**2], axis=1)
    totals, triples = weights.sum(axis=0), _Triples(gains)
    fine = fine_grained(counts.shots, float(scales.centring.spreads.min()) ** 2)
    histogram = RescaledHistogram(dim, signal, counts.shots[fine]) if fine.any() else None

    second, third, fourth, own_pairs = np.empty((4, len(counts)))
    for block, excess, column in parity_blocks(counts, scales.centring.sums):
        if histogram and (rows := fine[block]).any():
            histogram.add(*((excess, column) if rows.all() else (excess[rows], column[rows])))
        shots, squares = column[:, 0], np.square(excess)
        by_square, by_fourth = squares @ weights, squares**2 @ weights
        falling = np.cumprod(shots - np.arange(4)[:, None], axis=0)
        # Krawtchouk's polynomials, as in `z_powers`, summed over subsets term by term.
        second[block] = (by_square[:, 0] - shots * totals[0]) / falling[1]
        quartic = by_fourth - (6 * column - 8) * by_square + 3 * column * (column - 2) * totals
        fourth[block] = quartic[:, 1] / falling[3]
        own = by_fourth[:, 2] - 2 * shots * by_square[:, 2] + shots**2 * totals[2]
        own_pairs[block] = own / falling[1] ** 2
        third[block] = triples.sum(excess, squares, shots) / falling[2]

    shares = haar.reliability(int(1 / signal.mean()), counts.shots)[3]
    shares /= shares.sum()
    third /= haar.skewness(dim) * _sum_of_triples(gains * np.sqrt(signal))
    skewness = _standardised(third, second, 1.5, shares)
    kurtosis = _standardised(fourth / haar.kurtosis(dim), second, 2, shares)

    # A fidelity that varies between circuits makes different subsets large together.
    distinct = max(1 - float(np.sum((second_weights * signal) ** 2)), np.finfo(float).eps)
    together = _standardised((second**2 - own_pairs) / distinct, second, 2, shares)
    steady = float(_steady_pairs(dim, float(signal.mean()), counts.shots) @ shares)
    drift = together.value / steady - 1 if together.p_above(steady) < _SIGN_OF_DRIFT else 0.0
    lumps = Lumps(np.zeros(1), np.zeros(1))
    if histogram:
        lumps = histogram.lumps(drift=drift, mixing=abs(skewness.value - 1) + skewness.error)
    return Shape(skewness, kurtosis, drift, lumps, histogram)


def _steady_pairs(dim: int, signal: float, shots: Ints) -> Floats:
    """Return the mean product of two subsets' estimated z² at a fixed fidelity, over signal²."""
    exact = 1 + haar.subset_correlation(dim, 2) * (haar.kurtosis(dim) - 1)
    return np.asarray(
        exact + (4 * (haar.skewness(dim) / signal**0.5 - 1) + 2 / (signal * shots)) / shots
    )


class _Triples:
    """Sums of z_S z_T z_U over the triples whose product is the identity, with a gain on each."""

    def __init__(self, gains: Floats) -> None:
        self._gains = gains
        spectrum = walsh_hadamard(_with_identity(gains))
        self._with_each = gains * walsh_hadamard(spectrum**2)[1:] / len(spectrum)

    def sum(self, excess: Floats, squares: Floats, shots: Floats) -> Floats:
        """Return each circuit's sum over ordered triples of distinct shots."""
        repeats = 3 * squares @ self._with_each - 2 * shots * self._with_each.sum()
        return np.asarray(_sum_of_triples(excess * self._gains) - repeats)


def _with_identity(by_subset: Floats) -> Floats:
    return np.concatenate([np.zeros_like(by_subset[..., :1]), by_subset], axis=-1)


def _sum_of_triples(by_subset: Floats) -> Floats:
    by_outcome = walsh_hadamard(_with_identity(by_subset))
    cubes = np.einsum("...x,...x,...x->...", by_outcome, by_outcome, by_outcome)
    return np.asarray(cubes / by_outcome.shape[-1])


def _standardised(moments: Floats, second: Floats, power: float, shares: Floats) -> Measured:
    """Return the circuits' mean moment over a power of their mean second moment."""
    mean, scale = shares @ moments, max(float(shares @ second), np.finfo(float).eps)
    influence = moments - mean - power * mean * (second / scale - 1)
    return Measured(float(mean / scale**power), shares * influence / scale**power)
