"""Whether the circuits' shots were drawn from one and the same random stream.

A simulator turns each random number into the outcome whose cumulative probability passes it. If all
circuits get the same numbers, a running total of their counts stops at k as often as the gap after
the k-th smallest number is wide. Those gaps are ragged; independent shots give a smooth curve.
"""

import numpy as np

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.estimate import Measured

# For each possible total. More add nothing but time.
_CELLS_PER_SHOT = 256
_FEWEST_TRIPLES = 2
_CIRCUITS_FOR_SCATTER = 2000
_CUTS = 16


def measure_raggedness(counts: Counts) -> Measured:
    """Return the relative variance of those gaps: near 1 for one stream, and 0 for many."""
    shots = int(np.median(counts.shots))
    most_rows = 1 + (_CELLS_PER_SHOT * shots >> counts.num_qubits)
    table = counts.table[np.flatnonzero(counts.shots == shots)[:most_rows]]
    # With fewer totals than shots, one stream moves no moment by as much as its error.
    if not 3 * _FEWEST_TRIPLES < shots <= table.size:
        return Measured(0.0, np.ones(1))
    stops = np.bincount(np.cumsum(table, axis=1, dtype=np.intp)[table > 0])[1:shots]
    before, middle, after = stops[: len(stops) // 3 * 3].reshape(-1, 3).T.astype(float)
    # The squared second difference, less what Poisson counts give it.
    poisson, level = before + 4 * middle + after, (before + middle + after) / 3
    scale = 6 * np.maximum(level, max(1.0, float(level.mean()))) ** 2
    excess = ((before - 2 * middle + after) ** 2 - poisson) / scale
    return Measured(float(excess.mean()), 2**0.5 * poisson / scale / len(excess))


def measure_scatter(counts: Counts) -> Measured:
    """Return the scatter of a few running totals between circuits, over their shot noise.

    Independent shots give 1 or more. One stream adds no shot noise, so gives less wherever that
    noise would outweigh the circuits' differences, which is where the gaps do not show.
    """
    table = counts.table[:_CIRCUITS_FOR_SCATTER]
    totals = table.reshape(len(table), min(table.shape[1], _CUTS), -1).sum(axis=2).cumsum(axis=1)
    shots = totals[:, -1:].astype(float)
    shares = totals / shots
    noise = float(np.sum(shares * (1 - shares) / (shots - 1))) * (1 - 1 / len(table))
    ratio = float(np.sum((shares - shares.mean(axis=0)) ** 2)) / noise if noise > 0 else 1.0
    return Measured(ratio, np.array([(2 / len(table)) ** 0.5]))
