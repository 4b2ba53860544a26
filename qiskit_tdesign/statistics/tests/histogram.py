"""The histogram of |z| against the exact Haar law, resolved into independent modes.

Cliffords on one state can only show that state's 4^n − 1 Pauli expectations, so their histogram
is lumpy. The modes are the directions in which such lumps stand out most from Haar's own scatter.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.scores import blended_variance, weighted_squares_tail
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks, z_powers

# In standard deviations of the estimated z.
_BIN_WIDTH = 0.125
_FURTHEST_EDGE = 8
_EXPECTED_IN_LAST_BIN = 6
_SIGNAL_GRID_POINTS = 400
_SHOT_VALUES_AT_ONCE = 2048


@dataclass(frozen=True)
class Histogram:
    """How the histogram departs from Haar's.

    Attributes:
        width_score: The score of its width: a second moment that no outlier can mask.
        scores: The score of each mode, standard normal under Haar.
        signal: The variance that Cliffords on a Haar state add to each score, largest first.
    """

    width_score: float
    scores: Floats
    signal: Floats

    @property
    def mode_weights(self) -> Floats:
        """The weights of the squared scores in the likelihood ratio of RC to Haar."""
        return self.signal / (1 + self.signal)

    @property
    def lumpiness(self) -> float:
        """The weighted sum of squared scores."""
        return float(self.mode_weights @ self.scores**2)

    @property
    def p_value(self) -> float:
        """The p-value of the lumpiness under Haar."""
        return weighted_squares_tail(self.mode_weights, self.lumpiness)


def score_histogram(counts: Counts) -> Histogram:
    """Compare the histogram of |z|, over all subsets and circuits, with Haar's."""
    dim = 2**counts.num_qubits
    shots, which, repeats = np.unique(counts.shots, return_inverse=True, return_counts=True)
    num_bins = _count_bins(len(counts) * (dim - 1))
    chances, covariance = _haar_histogram(dim, shots, repeats, num_bins)

    total, squares = np.zeros(num_bins), np.zeros((num_bins, num_bins))
    for block, excess, block_shots in parity_blocks(counts):
        steps = np.floor(np.abs(excess) * 0.5) * _bins_per_step(dim, block_shots)
        bins = np.minimum(steps, num_bins - 1).astype(np.intp)
        bins += num_bins * np.arange(len(bins))[:, None]
        seen = np.bincount(bins.ravel(), minlength=len(bins) * num_bins).reshape(-1, num_bins)
        residuals = seen - (dim - 1) * chances[which[block]]
        total += residuals.sum(axis=0)
        squares += residuals.T @ residuals

    lumps = _lump_covariance(dim, counts.shots, repeats @ chances / len(counts))
    # Each pair of circuits shares the state; one circuit alone is exactly Haar.
    lumps *= len(counts) * (len(counts) - 1) * (dim - 1) / (dim + 1)
    signal, modes = _signal_modes(lumps, covariance)
    variance = blended_variance(squares, covariance)
    width = (np.arange(num_bins) + 0.5) ** 2
    return Histogram(
        width_score=float(width @ total / np.sqrt(width @ variance @ width)),
        scores=_inverse_root(modes.T @ variance @ modes) @ (total @ modes),
        signal=signal,
    )


def _count_bins(num_values: int) -> int:
    last_edge = -ndtri(min(0.25, _EXPECTED_IN_LAST_BIN / (2 * num_values)))
    return int(last_edge / _BIN_WIDTH) + 1


def _bins_per_step(dim: int, shots: Floats) -> Floats:
    # Even minus odd shots moves in steps of 2. Single precision keeps the products with whole
    # numbers exact, so the data and the law agree on every edge.
    spread = shots * np.sqrt(haar.estimate_variance(dim, shots))
    return (2 / (_BIN_WIDTH * spread)).astype(np.float32).astype(float)


def _haar_histogram(dim: int, shots: Ints, repeats: Ints, num_bins: int) -> tuple[Floats, Floats]:
    """Return the chance of each bin for each number of shots, and the total's covariance."""
    parts = np.array_split(shots.astype(float), -(-len(shots) // _SHOT_VALUES_AT_ONCE))
    chances, *overlaps = np.concatenate([_bin_sums(dim, part, num_bins) for part in parts], axis=1)

    def summed_outer(rows: Floats) -> Floats:
        return np.asarray((rows.T * repeats) @ rows)

    # Subsets of one circuit are correlated, mode by mode. Beyond the fourth, the sixth's
    # correlation bounds them all.
    beyond = haar.subset_correlation(dim, 6)
    covariance = (np.diag(repeats @ chances) - summed_outer(chances)) * (1 + (dim - 2) * beyond)
    for order, overlap in zip((2, 4), overlaps, strict=True):
        excess = haar.subset_correlation(dim, order) - beyond
        covariance += (dim - 2) * excess * summed_outer(overlap)
    return chances, (dim - 1) * covariance


def _bin_sums(dim: int, shots: Floats, num_bins: int) -> Floats:
    """Return Haar's means of 1, mode 2 and mode 4 within each bin: (3, shots, bins)."""
    column = shots[:, None]
    edges = np.ceil(np.arange(_FURTHEST_EDGE / _BIN_WIDTH) / _bins_per_step(dim, column))
    edges = np.minimum(edges, column // 2 + 1)
    # Gauss's three-point rule for a sum over whole numbers: exact for up to three of them, and
    # beyond that to about 1e-9, at a cost that does not grow with the shots.
    length = np.diff(edges)
    reach = np.sqrt(np.maximum((3 * length**2 - 7) / 20, 0.25))
    outer = length * (length**2 - 1) / (24 * reach**2)
    steps = edges[:, :-1] + (length - 1) / 2 + np.multiply.outer([-1, 0, 1], reach)
    rule = np.stack([outer, length - 2 * outer, outer])

    sums = 2 * np.sum(rule * _weighted_modes(dim, column, 2 * steps + column % 2), axis=1)
    # Both signs of z count, except at zero.
    sums[..., :1] -= (1 - column % 2) * _weighted_modes(dim, column, 0 * column)
    return np.add.reduceat(sums, np.arange(num_bins), axis=2)


def _weighted_modes(dim: int, shots: Floats, excess: Floats) -> Floats:
    modes = np.tensordot(haar.z_modes(dim)[::2], z_powers(excess, shots), axes=1)
    for mode, share in zip(modes[1:], haar.reliability(dim, shots[:, 0])[1::2], strict=True):
        mode *= np.sqrt(share)[:, None]
    return modes * haar.parity_pmf(dim, shots, (shots + excess) / 2)


def _lump_covariance(dim: int, shots: Ints, chances: Floats) -> Floats:
    """Return the covariance of the bins' chances between Pauli expectations of a Haar state.

    It sets only how modes are weighted, so an approximation here cannot raise false alarms.
    """
    noise = (1 / np.mean(shots / (shots + dim)) - 1) / dim  # One over the typical shots.
    reach = min(1.0, _FURTHEST_EDGE / np.sqrt(dim))
    z = (np.arange(_SIGNAL_GRID_POINTS)[:, None] + 0.5) * reach / _SIGNAL_GRID_POINTS
    density = (1 - z[:, 0] ** 2) ** (dim / 2 - 1)
    density /= density.sum()

    edges = np.arange(len(chances)) * _BIN_WIDTH * np.sqrt(haar.estimate_variance(dim, 1 / noise))
    blur = np.sqrt(noise * (1 - z**2))
    beyond = ndtr((z - edges) / blur) + ndtr((-z - edges) / blur)
    within = -np.diff(beyond, append=0)
    response = chances * within / np.maximum(density @ within, 1e-12)
    response -= density @ response

    powers = z ** np.arange(haar.MAX_ORDER + 1)
    second, fourth = (haar.z_modes(dim)[[2, 4]] @ powers.T * density) @ response
    # Purity fixes the state's second mode; correlations between Paulis amplify its fourth.
    amplified = (dim**2 - 2) * haar.subset_correlation(dim, 4)
    lumps = (response.T * density) @ response - np.outer(second, second)
    return np.asarray(lumps + amplified * np.outer(fourth, fourth))


def _signal_modes(lumps: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    # Few shots leave some bins unreachable, and the bins' total is fixed.
    spread = np.sqrt(np.diag(covariance))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)[:, None]
    scatter, directions = np.linalg.eigh(scale * covariance * scale.T)
    real = scatter > 1e-4
    whiten = scale * directions[:, real] / np.sqrt(scatter[real])
    signal, rotation = np.linalg.eigh(whiten.T @ lumps @ whiten)
    return np.maximum(signal[::-1], 0), whiten @ rotation[:, ::-1]


def _inverse_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors / np.sqrt(values) @ vectors.T)
