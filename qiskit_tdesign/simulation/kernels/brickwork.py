"""Layers of two-qubit gates on state vectors, with or without measurements between them.

A layout is two arrays: the lower qubit of every gate in order, and the index of the gate that opens
each layer, with one more entry that closes the last.
"""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.gates import apply_gate
from qiskit_tdesign.simulation.kernels.jit import kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    Vector,
    convert,
    load,
    mask_bits,
    splat,
    sqrt,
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
    apply_real_gate,
    read,
    scaled,
    squared_modulus,
    write,
)

Layout = tuple[Ints, Ints]


@routine
def apply_layer(state: Floats, gates: Floats, layout: Layout, layer: int) -> None:
    """Apply one layer of a batch's gates. Layer 0 must act on |0…0⟩."""
    qubits, openings = layout
    for index in range(openings[layer], openings[layer + 1]):
        # Until a gate has reached the higher qubits, their amplitudes are all zero.
        reached = state[: 4 << qubits[index]] if layer == 0 else state
        apply_gate(reached, gates[index], qubits[index])


@kernel
def apply_layers(states: Floats, gates: Floats, layout: Layout, start: int, stop: int) -> None:
    """Take each batch of `states` from depth `start` to depth `stop`."""
    for batch in range(len(states)):
        for layer in range(start, stop):
            apply_layer(states[batch], gates[batch], layout, layer)


@kernel
def draw_measurements(
    key: Ints, first_batch: int, num_qubits: int, p: float, measured: Ints, luck: Floats
) -> None:
    """Draw what happens before each layer, in arrays of shape (batches, depth, lanes).

    `measured` gets a bit for each qubit to measure, and `luck` a uniform that decides the results.
    """
    stream = np.empty(STREAM_SHAPE, np.int32)
    for batch in range(len(measured)):
        start_stream(stream, key, first_batch + batch)
        store(measured[batch], 0, 0)
        for layer in range(1, measured.shape[1]):
            qubits = splat(0, np.int32)
            for qubit in range(num_qubits):
                qubits = where(fine_uniform(next_words(stream)) < p, qubits | (1 << qubit), qubits)
            store(measured[batch], layer, qubits)
            store(luck[batch], layer, fine_uniform(next_words(stream)))


@kernel
def apply_monitored_layers(
    states: Floats,
    gates: Floats,
    layout: Layout,
    start: int,
    stop: int,
    measured: Ints,
    luck: Floats,
) -> None:
    """Do as `apply_layers`, with the measurements of `draw_measurements`."""
    for batch in range(len(states)):
        for layer in range(start, stop):
            qubits = load(measured[batch], layer)
            if mask_bits(qubits > 0):
                _measure(states[batch], qubits, load(luck[batch], layer))
            apply_layer(states[batch], gates[batch], layout, layer)


@routine
def _measure(state: Floats, qubits: Vector, luck: Vector) -> None:
    """Draw an outcome of all the qubits, and keep what agrees with it on the measured ones."""
    total = splat(0, np.float64)
    for x in range(len(state)):
        total += convert(squared_modulus(read(state, x)), np.float64)
    threshold = luck * total
    running, passed = splat(0, np.float64), splat(0, np.float64)
    for x in range(len(state)):
        running += convert(squared_modulus(read(state, x)), np.float64)
        passed += where(running <= threshold, splat(1, np.float64), 0.0)
    outcome = convert(passed, np.int32)
    kept = splat(0, np.float32)
    for x in range(len(state)):
        kept += where(((outcome ^ x) & qubits) == 0, squared_modulus(read(state, x)), 0.0)
    factor = 1.0 / sqrt(kept)
    for x in range(len(state)):
        write(state, x, scaled(read(state, x), where(((outcome ^ x) & qubits) == 0, factor, 0.0)))


@kernel
def apply_faulty_layers(states: Floats, gates: Floats, layout: Layout, errors: Ints) -> None:
    """Run one batch of gates on all `states`, with Pauli errors after each layer.

    `errors`, of shape (batches, depth, n, lanes), has bit 0 set for X and bit 1 for Z.
    """
    one = splat(1, np.float32)
    for batch in range(len(states)):
        for layer in range(errors.shape[1]):
            apply_layer(states[batch], gates, layout, layer)
            for qubit in range(errors.shape[2]):
                error = load(errors[batch, layer], qubit)
                if mask_bits(error > 0):
                    flip, sign = (
                        convert(error & 1, np.float32),
                        one - convert(error & 2, np.float32),
                    )
                    matrix = (one - flip, flip * sign, flip, (one - flip) * sign)
                    apply_real_gate(states[batch], qubit, matrix)
