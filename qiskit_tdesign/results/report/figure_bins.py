"""Histograms of the counts beside what the Haar law gives in the same bins, with the same shots.

Both z and an outcome's frequency are a count over the shots, so both are binned as that fraction.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.lumps import BIN_WIDTH
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks

_BINS_PER_SIGMA = 4
# The law is summed exactly over a bin of up to this many counts, and integrated over a wider one.
_POINTS_PER_BIN = 16
_SHOT_VALUES_AT_ONCE = 256


@dataclass(frozen=True)
class Histogram:
    """The share of values in each bin: as measured, under Haar, and without noise where known.

    `beyond` is the measured share past the last edge.
    """

    edges: Floats
    measured: Floats
    haar: Floats
    noiseless: Floats | None
    num_values: int
    beyond: float = 0


def z_histogram(counts: Counts) -> Histogram:
    """Bin every subset's z. The edges are in units of z's standard deviation under Haar."""
    dim, noiseless = haar.dimension(counts.total_qubits), _noiseless_shots(counts)
    sigma = float(np.sqrt(haar.estimate_variance(dim, counts.shots).mean())) / 2

    def even_shares(each: Counts) -> Iterable[Floats]:
        return (0.5 + excess * (0.5 / shots) for _, excess, shots in parity_blocks(each))

    edges = _edges(counts.shots, sigma, centre=0.5)
    expected = _expected(edges, counts.shots, partial(haar.parity_pmf, dim), 0.5, 8 * sigma)
    return Histogram(
        edges=(edges - 0.5) / sigma,
        measured=_shares(edges, even_shares(counts)),
        haar=expected,
        noiseless=None if noiseless is None else _shares(edges, even_shares(noiseless)),
        num_values=len(counts) * (2**counts.num_qubits - 1),
    )


def probability_histogram(counts: Counts) -> Histogram:
    """Bin every outcome's frequency. The edges are in units of the mean, 1/2^n."""
    dim, noiseless = 2**counts.num_qubits, _noiseless_shots(counts)
    whole = haar.dimension(counts.total_qubits)
    sigma = float(np.sqrt(dim / whole + dim / counts.shots.mean())) / dim

    def frequencies(each: Counts) -> Iterable[Floats]:
        return (each.table[block] / each.shots[block, None] for block in each.blocks())

    edges = _edges(counts.shots, min(sigma, 1 / 6), centre=None)
    expected = _expected(
        edges, counts.shots, partial(haar.outcome_pmf, whole, dim), 1 / dim, 24 * sigma
    )
    return Histogram(
        edges=edges * dim,
        measured=_shares(edges, frequencies(counts)),
        haar=expected,
        noiseless=None if noiseless is None else _shares(edges, frequencies(noiseless)),
        num_values=len(counts) * dim,
    )


def rescaled_histogram(counts: Counts) -> Histogram | None:
    """Return the histogram behind P_RC up to noise, unless signal or shots are lacking."""
    shape = Case(counts, None, alpha=0.01, tolerance=0.2).shape
    if shape is None or shape.histogram is None:
        return None
    total = shape.histogram.seen.sum()
    seen, expected = shape.histogram.seen / total, shape.histogram.expected / total
    edges = np.arange(len(seen)) * BIN_WIDTH
    return Histogram(edges, seen[:-1], expected[:-1], None, round(total), float(seen[-1]))


def _noiseless_shots(counts: Counts) -> Counts | None:
    """Draw the same shots from the ideal probabilities, the same way each time."""
    if counts.ideal is None:
        return None
    rng = np.random.default_rng(stream(0, "noiseless counts"))
    table = np.empty(counts.table.shape, np.min_scalar_type(counts.shots.max()))
    for block in counts.blocks():
        chances = counts.ideal[block].astype(float)
        table[block] = rng.multinomial(counts.shots[block], chances / chances.sum(1, keepdims=True))
    return Counts(table)


def _edges(shots: Ints, sigma: float, *, centre: float | None) -> Floats:
    """Cover 0 to 1 with bins of equally many possible counts, so that they do not alternate."""
    usual = int(np.sort(shots)[len(shots) // 2])
    per_bin = max(1, round(usual * sigma / _BINS_PER_SIGMA))
    start = 0 if centre is None else -((per_bin // 2 - int(usual * centre)) % per_bin)
    # A little off the half-way point, where other shots' counts could fall on an edge.
    return (np.arange(start, usual + per_bin + 1, per_bin) - 0.5 + 1e-3 / np.pi) / usual


def _shares(edges: Floats, blocks: Iterable[Floats]) -> Floats:
    totals = np.zeros(len(edges) - 1)
    scale = len(totals) / (edges[-1] - edges[0])
    for fractions in blocks:
        bins = ((fractions - edges[0]) * scale).astype(np.intp)
        totals += np.bincount(bins.ravel(), minlength=len(totals))
    return np.asarray(totals / totals.sum())


def _expected(
    edges: Floats, shots: Ints, pmf: Callable[[Floats, Floats], Floats], mode: float, reach: float
) -> Floats:
    """Return the law's share of each bin within `reach` of its mode, mixed over the shots."""
    shares = np.zeros(len(edges) - 1)
    near = np.flatnonzero((edges[1:] > mode - reach) & (edges[:-1] < mode + reach))
    distinct, repeats = np.unique(shots, return_counts=True)
    points = np.arange(_POINTS_PER_BIN) + 0.5
    for start in range(0, len(distinct), _SHOT_VALUES_AT_ONCE):
        some = slice(start, start + _SHOT_VALUES_AT_ONCE)
        trials = distinct[some, None, None].astype(float)
        first, stop = (
            np.clip(np.ceil(edges[at, None] * trials), 0, trials + 1) for at in (near, near + 1)
        )
        stride = np.maximum((stop - first) / _POINTS_PER_BIN, 1)
        hits = first - 0.5 + points * stride
        chances = pmf(trials, hits) * stride * (hits < stop - 0.5)
        shares[near] += repeats[some] @ chances.sum(axis=2)
    return shares / len(shots)
