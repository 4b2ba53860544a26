"""Estimates of powers of z and p that shot noise does not bias."""

from collections.abc import Callable, Iterator

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.walsh import walsh_hadamard

# Falling factorials of the orders 1 to 4, from the powers 1 to 4.
_FALLING = np.array([[1, 0, 0, 0], [-1, 1, 0, 0], [2, -3, 1, 0], [-6, 11, -6, 1]])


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


def z_polynomials(shots: Floats) -> Floats:
    """Return the estimates of 1, z, …, z^4 as polynomials in even minus odd shots.

    The shape is (shots, estimates, powers).
    """
    rows = np.zeros((MAX_ORDER + 1, MAX_ORDER + 1, len(shots)))
    rows[0, 0] = 1
    # The recurrence of the Krawtchouk polynomials.
    for order in range(MAX_ORDER):
        rows[order + 1, 1:] = rows[order, :-1]
        rows[order + 1] = (rows[order + 1] - order * rows[order - 1]) / (shots - order)
    return np.ascontiguousarray(np.moveaxis(rows, -1, 0))


def plain_powers(values: Floats) -> Floats:
    """Return the powers 0 to 4 of each row, as (rows, powers, 1 + columns), after a column of 0."""
    powers = np.empty((MAX_ORDER + 1, len(values), 1 + values.shape[1]))
    powers[0], powers[1, :, 1:], powers[:2, :, 0] = 1, values, 0
    for order in range(1, MAX_ORDER):
        np.multiply(powers[order], powers[1], out=powers[order + 1])
    return powers.swapaxes(0, 1)


def z_powers(excess: Floats, shots: Floats) -> Floats:
    """Return estimates of 1, z, …, z^4, stacked, from even minus odd shots."""
    return (z_polynomials(shots[:, 0]) @ plain_powers(excess)).swapaxes(0, 1)[..., 1:]


def z_squares(excess: Floats, shots: Floats) -> Floats:
    """Return the estimate of z² alone."""
    squares = np.square(excess)
    squares -= shots
    squares *= 1 / (shots * (shots - 1))
    return squares


def mean_probability_powers(table: Floats, shots: Floats) -> Floats:
    """Return estimates of 1, p, …, p^4, averaged over each circuit's outcomes."""
    squares = np.square(table)
    sums = (
        table.sum(axis=1),
        squares.sum(axis=1),
        *(np.vecdot(squares, by) for by in (table, squares)),
    )
    means = _FALLING @ sums / np.cumprod(shots[:, 0] - np.arange(MAX_ORDER)[:, None], axis=0)
    return np.vstack([np.ones(len(table)), means / table.shape[1]])
