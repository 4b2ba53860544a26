"""The histogram of |z| against the exact Haar law."""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.lumps import (
    BIN_WIDTH,
    FURTHEST_EDGE,
    Lumps,
    blurred_into_bins,
    count_bins,
    lump_covariance,
    z_density,
)
from qiskit_tdesign.statistics.tests.scores import blended_variance
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks, z_powers

_SIGNAL_GRID_POINTS = 400
_SHOT_VALUES_AT_ONCE = 2048


def score_histogram(counts: Counts) -> tuple[float, Lumps]:
    """Return the score of the width of |z|, over all subsets and circuits, and its lumps."""
    dim, subsets = haar.dimension(counts.total_qubits), 2**counts.num_qubits - 1
    shots, which, repeats = np.unique(counts.shots, return_inverse=True, return_counts=True)
    num_bins = count_bins(len(counts) * subsets)
    chances, covariance = _haar_histogram(dim, subsets, shots, repeats, num_bins)

    total, squares = np.zeros(num_bins), np.zeros((num_bins, num_bins))
    for block, excess, block_shots in parity_blocks(counts):
        steps = np.floor(np.abs(excess) * 0.5) * _bins_per_step(dim, block_shots)
        bins = np.minimum(steps, num_bins - 1).astype(np.intp)
        bins += num_bins * np.arange(len(bins))[:, None]
        seen = np.bincount(bins.ravel(), minlength=len(bins) * num_bins).reshape(-1, num_bins)
        residuals = seen - subsets * chances[which[block]]
        total += residuals.sum(axis=0)
        squares += residuals.T @ residuals

    z, response = _response(dim, counts.shots, repeats @ chances / len(counts))
    signal = lump_covariance(dim, z, response, len(counts), subsets)
    variance = blended_variance(squares, covariance)
    width = (np.arange(num_bins) + 0.5) ** 2
    width_score = float(width @ total / np.sqrt(width @ variance @ width))
    return width_score, Lumps.of(total, signal, covariance, variance)


def _bins_per_step(dim: int, shots: Floats) -> Floats:
    # Even minus odd shots moves in steps of 2. Single precision keeps the products with whole
    # numbers exact, so the data and the law agree on every edge.
    spread = shots * np.sqrt(haar.estimate_variance(dim, shots))
    return (2 / (BIN_WIDTH * spread)).astype(np.float32).astype(float)


def _haar_histogram(
    dim: int, subsets: int, shots: Ints, repeats: Ints, num_bins: int
) -> tuple[Floats, Floats]:
    """Return the chance of each bin for each number of shots, and the total's covariance."""
    parts = np.array_split(shots.astype(float), -(-len(shots) // _SHOT_VALUES_AT_ONCE))
    chances, *overlaps = np.concatenate([_bin_sums(dim, part, num_bins) for part in parts], axis=1)
    chances /= chances.sum(axis=1, keepdims=True)  # Rounding, at huge widths and shots.

    def summed_outer(rows: Floats) -> Floats:
        return np.asarray((rows.T * repeats) @ rows)

    # Subsets of one circuit are correlated, mode by mode. Beyond the fourth, the sixth's
    # correlation bounds them all.
    beyond = haar.subset_correlation(dim, 6)
    covariance = (np.diag(repeats @ chances) - summed_outer(chances)) * (1 + (subsets - 1) * beyond)
    for order, overlap in zip((2, 4), overlaps, strict=True):
        excess = haar.subset_correlation(dim, order) - beyond
        covariance += (subsets - 1) * excess * summed_outer(overlap)
    return chances, subsets * covariance


def _bin_sums(dim: int, shots: Floats, num_bins: int) -> Floats:
    """Return Haar's means of 1, mode 2 and mode 4 within each bin: (3, shots, bins)."""
    column = shots[:, None]
    edges = np.ceil(np.arange(FURTHEST_EDGE / BIN_WIDTH) / _bins_per_step(dim, column))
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


def _response(dim: int, shots: Ints, chances: Floats) -> tuple[Floats, Floats]:
    """Return a grid of true z, and roughly the bins' chances at each."""
    typical = 1 / np.mean(1 / (shots + float(dim))) * np.mean(shots / (shots + float(dim)))
    reach = min(1.0, FURTHEST_EDGE / dim**0.5)
    z = (np.arange(_SIGNAL_GRID_POINTS) + 0.5) * reach / _SIGNAL_GRID_POINTS
    spread = np.sqrt(haar.estimate_variance(dim, typical))
    within = blurred_into_bins(z / spread, np.sqrt((1 - z**2) / typical) / spread, len(chances))
    return z, chances * within / np.maximum(z_density(dim, z) @ within, 1e-12)
