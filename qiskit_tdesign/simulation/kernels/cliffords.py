"""Uniformly random Cliffords in canonical form, acting on one state.

Every Clifford is F₂ · H · F₁, where H is Hadamards on the first k qubits and each F maps basis
states to basis states (the Bruhat decomposition). With both F uniform and k weighted by how many
Cliffords have it, the product is uniform. The phases of F₂ cannot be measured and are not drawn.

A batch of Cliffords is four int32 arrays whose last axis is the lanes:

- `sources`, (n + 1): F₁ fetches amplitude x from the XOR of entry n and the entries at x's bits;
- `phases`, (n, n): it then multiplies by a quadratic form in x, as `tabulate_quadratic` reads it;
- `hadamards`: k;
- `targets`, (n + 1): F₂ sends x to the XOR of entry n and the entries at x's bits.
"""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    gather,
    load,
    mask_bits,
    splat,
    store,
    where,
)
from qiskit_tdesign.simulation.kernels.randomness import (
    STREAM_SHAPE,
    fine_uniform,
    next_words,
    start_stream,
)
from qiskit_tdesign.simulation.kernels.states import (
    apply_hadamard,
    read,
    squared_modulus,
    tabulate_quadratic,
    write,
)

Cliffords = tuple[Ints, Ints, Ints, Ints]


@kernel
def draw_cliffords(key: Ints, first_batch: int, hadamard_cdf: Floats, cliffords: Cliffords) -> None:
    """Fill a run of batches. `hadamard_cdf[k]` is the probability of at most k Hadamards."""
    sources, phases, hadamards, targets = cliffords
    stream = np.empty(STREAM_SHAPE, np.int32)
    num_qubits = phases.shape[1]
    for batch in range(len(sources)):
        start_stream(stream, key, first_batch + batch)
        _draw_affine_map(stream, sources[batch])
        _draw_affine_map(stream, targets[batch])
        threshold = fine_uniform(next_words(stream))
        count = splat(0, np.int32)
        for j in range(num_qubits):
            count = where(threshold > hadamard_cdf[j], count + 1, count)
            # Half turns for each CZ, and quarter turns for the powers of S.
            words = next_words(stream)
            for i in range(j):
                store(phases[batch], j * num_qubits + i, (words >> i) << 31)
            store(phases[batch], j * num_qubits + j, (words >> 30) << 30)
        store(hadamards, batch, count)


@routine
def _draw_affine_map(stream: Ints, columns: Ints) -> None:
    num_qubits = len(columns) - 1
    for j in range(num_qubits):
        store(columns, j, 1 << j)
    # The columns stay a basis. Column j becomes any vector outside the span of those before it.
    for j in range(num_qubits):
        mixture = splat(0, np.int32)
        while mask_bits(mixture < 1 << j):
            mixture = where(mixture < 1 << j, next_words(stream) >> (32 - num_qubits), mixture)
        displaced, column = load(columns, j), splat(0, np.int32)
        for i in range(num_qubits):
            old = load(columns, i)
            column ^= where((mixture & (1 << i)) > 0, old, 0)
            store(columns, i, where((mixture >> i) == 1, displaced, old))
        store(columns, j, column)
    store(columns, num_qubits, next_words(stream) >> (32 - num_qubits))


@routine
def _tabulate_affine(columns: Ints, table: Ints) -> None:
    num_qubits = len(columns) - 1
    store(table, 0, load(columns, num_qubits))
    for j in range(num_qubits):
        column = load(columns, j)
        for x in range(1 << j):
            store(table, x + (1 << j), load(table, x) ^ column)


@kernel
def apply_cliffords(turned: Floats, cliffords: Cliffords, rows: Floats) -> None:
    """Set one of `rows` to the outcome probabilities of each Clifford.

    `turned[x, t]` holds the real and imaginary parts of i^t times the state's amplitude x.
    """
    sources, phases, hadamards, targets = cliffords
    size = len(turned)
    state = np.empty((size, 2, LANES), np.float32)
    indices = np.empty((size, LANES), np.int32)
    turns = np.empty((size, LANES), np.int32)
    for batch in range(len(sources)):
        _tabulate_affine(sources[batch], indices)
        tabulate_quadratic(phases[batch], turns)
        for x in range(size):
            real = (load(indices, x) << 3) + ((load(turns, x) >> 30) << 1)
            write(state, x, (gather(turned, real), gather(turned, real + 1)))
        for qubit in range(phases.shape[1]):
            apply_hadamard(state, qubit, load(hadamards, batch) > qubit)
        _tabulate_affine(targets[batch], indices)
        _scatter_probabilities(state, indices, rows[batch * LANES :])


@routine
def _scatter_probabilities(state: Floats, indices: Ints, rows: Floats) -> None:
    for x in range(len(state)):
        store(state, 2 * x, squared_modulus(read(state, x)))
        for position in range(LANES):
            rows[position, np.uint32(indices[x, position])] = state[x, 0, position]
