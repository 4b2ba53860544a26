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
    for block in counts.blocks():
        sums = transform(counts.table[block].astype(float))
        yield block, sums[:, 1:], sums[:, :1]


def z_powers(excess: Floats, shots: Floats) -> Floats:
    """Return estimates of 1, z, …, z^4, stacked, from even minus odd shots."""
    powers = np.empty((MAX_ORDER + 1, *excess.shape))
    powers[0] = 1
    np.divide(excess, shots, out=powers[1])
    # The recurrence of the Krawtchouk polynomials.
    for order in range(1, MAX_ORDER):
        following = np.multiply(excess, powers[order], out=powers[order + 1])
        following -= order * powers[order - 1]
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
    means = np.ones((MAX_ORDER + 1, len(table)))
    falling, falling_shots = np.ones_like(table), np.ones(len(table))
    for order in range(MAX_ORDER):
        falling *= table - order
        falling_shots *= shots[:, 0] - order
        means[order + 1] = falling.mean(axis=1) / falling_shots
    return means
