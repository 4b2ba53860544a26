"""Sums of powers of every subset's parity, straight from a chunk's counts."""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    butterflies,
    convert,
    load,
    splat,
    store,
)

_ROWS_AT_ONCE = 4


@kernel
def add_parity_powers(counts: Ints, orders: Ints, sums: Floats) -> None:
    """Add the rows' Walsh-Hadamard transforms, to the power orders[i], to sums[i].

    `orders` rise, and `counts` is overwritten.
    """
    stride = 2
    for order in orders:
        if order % 2:
            stride = 1
    for start in range(0, len(counts), _ROWS_AT_ONCE):
        rows = counts[start : start + _ROWS_AT_ONCE]
        for row in range(len(rows)):
            _transform(rows[row])
        _add_powers(rows, orders, stride, sums)


@routine
def _transform(row: Ints) -> None:
    vectors = len(row) // LANES
    for index in range(vectors):
        store(row, index, butterflies(load(row, index)))
    step = 1
    while step < vectors:
        for index in range(vectors // 2):
            low = index + (index & -step)
            zero, one = load(row, low), load(row, low + step)
            store(row, low, zero + one)
            store(row, low + step, zero - one)
        step *= 2


@inline
def _base(rows: Ints, row: int, index: int, stride: int) -> Vector:
    if row >= len(rows):
        return splat(0, np.float64)
    parities = convert(load(rows[row], index), np.float64)
    return parities * parities if stride == 2 else parities


@routine
def _add_powers(rows: Ints, orders: Ints, stride: int, sums: Floats) -> None:
    vectors = rows.shape[1] // LANES
    for index in range(vectors):
        a = power_a = _base(rows, 0, index, stride)
        b = power_b = _base(rows, 1, index, stride)
        c = power_c = _base(rows, 2, index, stride)
        d = power_d = _base(rows, 3, index, stride)
        reached = stride
        for slot in range(len(orders)):
            while reached < orders[slot]:
                power_a, power_b, power_c, power_d = (
                    power_a * a,
                    power_b * b,
                    power_c * c,
                    power_d * d,
                )
                reached += stride
            place = slot * (sums.shape[1] // LANES) + index
            store(sums, place, load(sums, place) + ((power_a + power_b) + (power_c + power_d)))
