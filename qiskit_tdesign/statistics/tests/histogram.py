"""The histogram of |z| against the exact Haar law."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.lumps import (
    BIN_WIDTH,
    FURTHEST_EDGE,
    Lumps,
    Modes,
    blurred_into_bins,
    count_bins,
    lump_covariance,
    z_density,
)
from qiskit_tdesign.statistics.tests.scores import blended_variance
from qiskit_tdesign.statistics.tests.unbiased import z_powers

_SIGNAL_GRID_POINTS = 400
_SHOT_VALUES_AT_ONCE = 2048


class _Law(NamedTuple):
    """The histogram under Haar, at one budget."""

    chances: Floats  # Of each bin, for each number of shots.
    covariance: Floats
    modes: Modes


class Histogram:
    """Gathers the histogram of all subsets and circuits block by block, and then scores it."""

    def __init__(self, counts: Counts) -> None:
        self._dim, self._subsets = haar.dimension(counts.total_qubits), 2**counts.num_qubits - 1
        shots, self._which, repeats = np.unique(
            counts.shots, return_inverse=True, return_counts=True
        )
        self._law = _law(self._dim, self._subsets, tuple(shots.tolist()), tuple(repeats.tolist()))
        num_bins = len(self._law.covariance)
        self._total, self._squares = np.zeros(num_bins), np.zeros((num_bins, num_bins))

    def add(self, block: slice, excess: Floats, shots: Floats) -> None:
        """Count one of `parity_blocks`."""
        num_bins = len(self._total)
        steps = np.abs(excess)
        if (odd := shots % 2).any():
            steps -= odd
        steps *= _bins_per_step(self._dim, shots) / 2
        bins = np.minimum(steps, num_bins - 1, out=steps).astype(np.intp)
        bins += num_bins * np.arange(len(bins))[:, None]
        seen = np.bincount(bins.ravel(), minlength=len(bins) * num_bins).reshape(-1, num_bins)
        residuals = seen - self._subsets * self._law.chances[self._which[block]]
        self._total += residuals.sum(axis=0)
        self._squares += residuals.T @ residuals

    def scores(self) -> tuple[float, Lumps]:
        """Return the score of the width of |z|, and its lumps."""
        variance = blended_variance(self._squares, self._law.covariance)
        width = (np.arange(len(self._total)) + 0.5) ** 2
        width_score = float(width @ self._total / np.sqrt(width @ variance @ width))
        return width_score, self._law.modes.score(self._total, variance)


# A sweep's values and a survey's patches share two budgets: their own and the exact output's.
@lru_cache(maxsize=4)
def _law(dim: int, subsets: int, shots: tuple[int, ...], repeats: tuple[int, ...]) -> _Law:
    circuits, values, times = sum(repeats), np.array(shots), np.array(repeats)
    chances, covariance = _haar_histogram(
        dim, subsets, values, times, count_bins(circuits * subsets)
    )
    z, response = _response(dim, values.repeat(times), times @ chances / circuits)
    signal = lump_covariance(dim, z, response, circuits, subsets)
    return _Law(chances, covariance, Modes.of(signal, covariance))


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
    by_shots = np.moveaxis(excess, -2, 0)
    powers = z_powers(by_shots.reshape(len(shots), -1), shots).reshape(-1, *by_shots.shape)
    modes = np.tensordot(haar.z_modes(dim)[::2], np.moveaxis(powers, 1, -2), axes=1)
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
