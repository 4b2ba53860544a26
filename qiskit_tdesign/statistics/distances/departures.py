"""The largest departure of any subset's moment from Haar's, at each order."""

from dataclasses import dataclass, replace

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.diagnosis.physical import in_physical_order
from qiskit_tdesign.statistics.distances.means import Means
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.evidence import column_shares
from qiskit_tdesign.statistics.tests.moments import rare_value
from qiskit_tdesign.statistics.tests.scales import measure_scales
from qiskit_tdesign.statistics.tests.tally import POOLED, group_means, group_sizes
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks, z_powers
from qiskit_tdesign.statistics.walsh import subset_weights


@dataclass(frozen=True)
class Departure(Estimate):
    """How far off the worst subset is, as a share of Haar's moment, and which `qubits` those are.

    They are physical qubits where those are known, and mean little unless `low` is above 0.
    """

    qubits: tuple[int, ...]


def unit_of(dim: int, order: int) -> float:
    """Return what a departure is a share of."""
    return haar.z_moment(dim, order) or haar.z_moment(dim, 2) ** (order / 2)


def measure_departures(counts: Counts, alpha: float, *, up_to_noise: bool) -> tuple[Departure, ...]:
    """Return the departure at each order. Up to noise, offsets and fitted contrasts go first."""
    if counts.observed:  # The worst of the windows, beyond which any subset may be worse still.
        windows = list(counts.windows())
        own = (
            measure_departures(each, alpha / len(windows), up_to_noise=up_to_noise)
            for each in windows
        )
        lows = (max(alike, key=lambda each: each.low) for alike in zip(*own, strict=True))
        return tuple(replace(each, value=each.value * (each.low > 0), high=np.inf) for each in lows)
    counts = in_physical_order(counts)
    width, dim = counts.num_qubits, haar.dimension(counts.total_qubits)
    sizes = np.concatenate([group_sizes(width), np.ones(2**width - 1)])
    blocks, contrasts = parity_blocks(counts), np.ones(2**width - 1)
    if up_to_noise and len(counts) > 1:
        scales = measure_scales(counts)
        blocks = parity_blocks(counts, scales.centring.sums)
        contrasts = np.sqrt(scales.fitted * (dim + 1))
    weights = haar.reliability(dim, counts.shots)
    means = [Means(weights[t - 1], len(sizes), signed=bool(t % 2)) for t in haar.ORDERS]
    for rows, excess, shots in blocks:
        powers = z_powers(excess, shots)
        for order, each in zip(haar.ORDERS, means, strict=True):
            values = powers[order] * contrasts**-order
            each.add(rows, np.hstack([group_means(values, width), values]))

    pooled = np.array([each.mean[POOLED] for each in means])
    size = float(rare_value(pooled, counts.shots * np.mean(contrasts**2))[1, 0]) ** 0.5
    # What a few circuits happen to show is no proof of less scatter than that of Haar's.
    least = haar.z_power_variance(dim, counts.shots, sizes)
    labels = np.arange(width) if counts.qubits is None else counts.qubits[0]
    found = []
    for order, each in zip(haar.ORDERS, means, strict=True):
        tails = {"rare": size**order / sizes, "least_variance": least[order - 1]}
        target, unit = haar.z_moment(dim, order), unit_of(dim, order)
        # A lower bound must hold for all subsets at once, and an upper one only for the worst.
        low, high = each.bounds(alpha / 4 * column_shares(width), **tails)
        at_least = np.maximum(np.maximum(low - target, target - high), 0) / unit
        low, high = (bound[width + 1 :] for bound in each.bounds(alpha / 2, **tails))
        at_most = min(np.maximum(high - target, target - low).max(), 1) / unit
        variance = np.maximum(each.variance, least[order - 1] * each.overlap)
        sizes_found = np.abs(_shrunk(each.mean - target, variance, width)) / unit
        worst = int(np.argmax(np.maximum(sizes_found, at_least[width + 1 :])))
        interval = float(at_least.max()), float(max(at_most, at_least.max()))
        qubits = tuple(labels[(worst + 1) >> np.arange(width) & 1 == 1].tolist())
        found.append(Departure(float(np.clip(sizes_found[worst], *interval)), *interval, qubits))
    return tuple(found)


def _shrunk(offsets: Floats, variance: Floats, width: int) -> Floats:
    """Return the subsets' offsets without the scatter that would make the largest seem larger.

    Each is drawn towards the mean of its weight, and that mean towards 0, by their error bars.
    """
    group, own, noise = subset_weights(width), offsets[width + 1 :], variance[width + 1 :]
    common = offsets[: width + 1]
    apart = own - common[group]
    spread = np.maximum(group_means(apart**2 - noise, width), 0)[group]
    kept = np.maximum(1 - variance[: width + 1] / (common**2 + np.finfo(float).tiny ** 0.5), 0)
    # The last term only breaks ties.
    return np.asarray((kept * common)[group] + apart * (spread / (spread + noise) + 1e-9))
