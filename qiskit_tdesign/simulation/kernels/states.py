"""State vectors of eight circuits at once, one in each lane: float32 of shape (2^n, 2, lanes)."""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import inline, kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    Vector,
    fma,
    load,
    negative,
    splat,
    store,
    where,
)

# The real and imaginary parts of a complex number in each lane.
Complex = tuple[Vector, Vector]


@inline
def read(array: Floats, index: int) -> Complex:
    """Return complex vector number `index`."""
    return load(array, 2 * index), load(array, 2 * index + 1)


@inline
def write(array: Floats, index: int, value: Complex) -> None:
    """Set complex vector number `index`."""
    store(array, 2 * index, value[0])
    store(array, 2 * index + 1, value[1])


@inline
def times(a: Complex, b: Complex) -> Complex:
    """Return a × b."""
    return fma(negative(a[1]), b[1], a[0] * b[0]), fma(a[1], b[0], a[0] * b[1])


@inline
def times_plus(a: Complex, b: Complex, c: Complex) -> Complex:
    """Return a × b + c."""
    return fma(negative(a[1]), b[1], fma(a[0], b[0], c[0])), fma(a[1], b[0], fma(a[0], b[1], c[1]))


@inline
def scaled(a: Complex, factor: Vector) -> Complex:
    """Return a × factor, for a real factor."""
    return a[0] * factor, a[1] * factor


@inline
def squared_modulus(a: Complex) -> Vector:
    """Return |a|²."""
    return fma(a[0], a[0], a[1] * a[1])


@routine
def apply_hadamard(state: Floats, qubit: int, chosen: Vector) -> None:
    """Apply a Hadamard gate to one qubit in the `chosen` lanes."""
    root, step = splat(0.5**0.5, np.float32), 2 << qubit
    across = where(chosen, root, 0.0)
    first, last = where(chosen, root, 1.0), where(chosen, negative(root), 1.0)
    for index in range(len(state)):
        low = index + (index & -step)
        zero, one = load(state, low), load(state, low + step)
        store(state, low, fma(first, zero, across * one))
        store(state, low + step, fma(across, zero, last * one))


@routine
def tabulate_quadratic(coefficients: Ints, table: Ints) -> None:
    """Set table[x] to the sum of coefficients[j, i] over the bits i ≤ j of x, modulo 2^32."""
    num_qubits = len(coefficients)
    store(table, 0, 0)
    for j in range(num_qubits):
        half = 1 << j
        store(table, half, load(coefficients, j * num_qubits + j))
        for i in range(j):
            coupling = load(coefficients, j * num_qubits + i)
            for x in range(half, half + (1 << i)):
                store(table, x + (1 << i), load(table, x) + coupling)
        for x in range(half):
            store(table, half + x, load(table, half + x) + load(table, x))


@kernel
def write_probabilities(states: Floats, rows: Floats) -> None:
    """Set one of `rows` to the outcome probabilities of each lane of each of `states`."""
    for batch in range(len(states)):
        _write_batch(states[batch], rows[batch * LANES :])


@routine
def _write_batch(state: Floats, rows: Floats) -> None:
    # Row by row within a block, because rows a power of two apart compete for the same cache sets.
    for start in range(0, len(state), 64):
        for position in range(LANES):
            for x in range(start, min(start + 64, len(state))):
                real, imaginary = state[np.uint64(x), 0, position], state[np.uint64(x), 1, position]
                rows[position, np.uint64(x)] = real * real + imaginary * imaginary


@kernel
def mix_bits(rows: Floats, matrices: Floats) -> None:
    """Multiply each row by a 2 × 2 matrix for each bit of its index, and clip it at zero."""
    size = 1 << len(matrices)
    spare = np.empty(size, np.float32)
    for row in rows:
        # The lowest bit becomes the highest, so every pass runs along contiguous entries.
        for matrix in matrices:
            (a, b), (c, d), half = matrix[0], matrix[1], size // 2
            for x in range(half):
                zero, one = row[np.uint64(2 * x)], row[np.uint64(2 * x + 1)]
                spare[np.uint64(x)] = zero * a + one * c
                spare[np.uint64(half + x)] = zero * b + one * d
            for x in range(size):
                row[np.uint64(x)] = spare[np.uint64(x)]
        for x in range(size):
            row[np.uint64(x)] = max(row[np.uint64(x)], np.float32(0))
