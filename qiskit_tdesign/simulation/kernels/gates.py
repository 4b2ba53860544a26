"""Two-qubit gates in lanes: float32 of shape (4, 4, 2, lanes), row by row."""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    fma,
    halves,
    join,
    load,
    negative,
    splat,
    sqrt,
    store,
)
from qiskit_tdesign.simulation.kernels.randomness import (
    STREAM_SHAPE,
    exponential,
    next_words,
    phase,
    start_stream,
)
from qiskit_tdesign.simulation.kernels.states import (
    Complex,
    read,
    scaled,
    times,
    times_plus,
    write,
)

GATE_SHAPE = (4, 4, 2, LANES)


@kernel
def draw_gates(key: Ints, first_batch: int, which: Ints, fixed: Floats, gates: Floats) -> None:
    """Fill `gates`, (batches, steps, *GATE_SHAPE): `which` of `fixed`, or Haar-random where −1."""
    stream = np.empty(STREAM_SHAPE, np.int32)
    phases = np.empty((10, 2, LANES), np.float32)
    weights = np.empty((9, LANES), np.float32)
    for batch in range(len(gates)):
        start_stream(stream, key, first_batch + batch)
        for index in range(gates.shape[1]):
            if which[index] < 0:
                _draw_gate(stream, phases, weights, gates[batch, index])
            else:
                spread(fixed[which[index]], gates[batch, index])


@inline
def part_of(matrix: Floats, index: int) -> Vector:
    """Return in every lane one of the 32 numbers of a matrix of shape (4, 4, 2)."""
    return splat(matrix[index >> 3, index >> 1 & 3, index & 1], np.float32)


@routine
def spread(matrix: Floats, gate: Floats) -> None:
    """Set every lane of `gate` to such a matrix."""
    for index in range(32):
        store(gate, index, part_of(matrix, index))


@routine
def _draw_gate(stream: Ints, phases: Floats, weights: Floats, gate: Floats) -> None:
    """Grow a Haar unitary from the last corner, by one reflection for each new row and column.

    Unlike Gram-Schmidt, this is unitary to rounding error whatever is drawn.
    """
    for index in range(10):
        write(phases, index, phase(next_words(stream)))
    for index in range(9):
        store(weights, index, exponential(next_words(stream)))
    write(gate, 15, read(phases, 9))
    used = 0
    for corner in range(2, -1, -1):
        # The new column is a uniform unit vector: exponential weights and uniform phases.
        total = splat(0, np.float32)
        for index in range(used, used + 4 - corner):
            total += load(weights, index)
        for row in range(corner, 4):
            index = used + row - corner
            modulus = sqrt(load(weights, index) / total)
            store(weights, index, modulus)
            write(gate, 4 * row + corner, scaled(read(phases, index), modulus))
        shrink = 1.0 / (1.0 + load(weights, used))
        for column in range(corner + 1, 4):
            overlap = (splat(0, np.float32), splat(0, np.float32))
            for row in range(corner + 1, 4):
                real, imaginary = read(gate, 4 * row + corner)
                entry = read(gate, 4 * row + column)
                overlap = times_plus((negative(real), imaginary), entry, overlap)
            write(gate, 4 * corner + column, times(read(phases, used), overlap))
            overlap = scaled(overlap, shrink)
            for row in range(corner + 1, 4):
                entry = read(gate, 4 * row + column)
                write(
                    gate, 4 * row + column, times_plus(read(gate, 4 * row + corner), overlap, entry)
                )
        used += 4 - corner


@inline
def _row_times(gate: Floats, row: int, amplitudes: tuple[Complex, ...]) -> Complex:
    """Return a row of `gate` times four amplitudes, with both parts in one joined vector."""
    total = join(splat(0, np.float32), splat(0, np.float32))
    for column in range(4):
        (real, imaginary), (x, y) = read(gate, 4 * row + column), amplitudes[column]
        total = fma(join(real, real), join(x, y), total)
        total = fma(join(imaginary, imaginary), join(negative(y), x), total)
    value: Complex = halves(total)
    return value


@inline
def first_of_group(group: int, low: int, high: int) -> int:
    """Return the index of a group of four amplitudes' first, given two bits' values, low first."""
    spread = group + (group & -low)
    return spread + (spread & -high)


@inline
def read_group(state: Floats, x: int, low: int, high: int) -> tuple[Complex, ...]:
    """Return the four amplitudes that differ from number `x` in two bits."""
    return read(state, x), read(state, x + low), read(state, x + high), read(state, x + low + high)


@routine
def apply_gate(state: Floats, gate: Floats, low_qubit: int, high_qubit: int) -> None:
    """Apply `gate` to two qubits. The lower one is the lower bit of its index."""
    low, high = 1 << low_qubit, 1 << high_qubit
    for group in range(len(state) // 4):
        x = first_of_group(group, low, high)
        amplitudes = read_group(state, x, low, high)
        write(state, x, _row_times(gate, 0, amplitudes))
        write(state, x + low, _row_times(gate, 1, amplitudes))
        write(state, x + high, _row_times(gate, 2, amplitudes))
        write(state, x + low + high, _row_times(gate, 3, amplitudes))


@routine
def multiply(gate: Floats, matrix: Floats) -> None:
    """Multiply a matrix, of shape (16, 2, lanes), by `gate` from the left."""
    # As a state of four qubits, its row is the upper two.
    apply_gate(matrix, gate, 2, 3)


@kernel
def multiply_all(gates: Floats, matrices: Floats) -> None:
    """Do as `multiply`, for arrays with one more axis."""
    for index in range(len(gates)):
        multiply(gates[index], matrices[index])
