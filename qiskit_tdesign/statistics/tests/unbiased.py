"""Estimates of powers of z and p that shot noise does not bias."""

from collections.abc import Callable, Iterator

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.walsh import walsh_hadamard


def parity_blocks(
    counts: Counts, transform: Callable[[Floats], Floats] = walsh_hadamard
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield a run of circuits, even minus odd shots on each subset, and the shots as a column.

    Another `transform` gives other sums over each subset's shots, such as centred ones.
    """
    # Single precision holds whole numbers up to 2^24, and is twice as fast.
    whole = transform is walsh_hadamard and counts.shots.max() <= 2**24
    for block in counts.blocks():
        rows = counts.table[block].astype(np.float32 if whole else float)
        sums = transform(rows).astype(float, copy=False)
        yield block, sums[:, 1:], sums[:, :1]


def z_powers(excess: Floats, shots: Floats) -> Floats:
    """Return estimates of 1, z, …, z^4, stacked, from even minus odd shots."""
    powers = np.empty((MAX_ORDER + 1, *excess.shape))
    powers[0] = 1
    np.divide(excess, shots, out=powers[1])
    # The recurrence of the Krawtchouk polynomials.
    for order in range(1, MAX_ORDER):
        following = np.multiply(excess, powers[order], out=powers[order + 1])
        following -= order * powers[order - 1] if order > 1 else 1
        following *= 1 / (shots - order)
    return powers


def z_squares(excess: Floats, shots: Floats) -> Floats:
    """Return the estimate of z² alone."""
    squares = np.square(excess)
    squares -= shots
    squares *= 1 / (shots * (shots - 1))
    return squares


def mean_probability_powers(table: Floats, shots: Floats) -> Floats:
    """Return estimates of 1, p, …, p^4, averaged over each circuit's outcomes."""
    pairs = table * (table - 1)
    further = table - 2
    triples = pairs * further
    further -= 1
    falling = [
        table.sum(axis=1),
        pairs.sum(axis=1),
        triples.sum(axis=1),
        np.vecdot(triples, further),
    ]
    means = falling / np.cumprod(shots[:, 0] - np.arange(MAX_ORDER)[:, None], axis=0)
    return np.vstack([np.ones(len(table)), means / table.shape[1]])
