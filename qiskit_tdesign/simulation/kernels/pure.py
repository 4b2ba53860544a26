"""Stages of two-qubit gates on state vectors, with or without measurements between them.

A layout is two arrays: the lower and higher qubit of every step in order, and the index of the step
that opens each stage, with one more entry that closes the last.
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
from qiskit_tdesign.simulation.kernels.states import read, scaled, squared_modulus, write

Layout = tuple[Ints, Ints]


@kernel
def apply_stages(
    states: Floats,
    gates: Floats,
    layout: Layout,
    stages: tuple[int, int],
    monitoring: tuple[Ints, Floats, Ints],
    from_zero: bool,
) -> None:
    """Take each batch of `states` through a range of stages. `from_zero` if they are |0…0⟩."""
    pairs, openings = layout
    measured, luck, found = monitoring
    for batch in range(len(states)):
        # Until a gate has reached the higher qubits, their amplitudes are all zero.
        state, reached = states[batch], 1 if from_zero else states.shape[1]
        for stage in range(*stages):
            if measured.size and mask_bits(load(measured[batch], stage) > 0):
                qubits = load(measured[batch], stage)
                outcome = draw_outcome(state[:reached], load(luck[batch], stage))
                _collapse(state[:reached], qubits, outcome)
                store(found[batch], stage, outcome & qubits)
            for step in range(openings[stage], openings[stage + 1]):
                reached = max(reached, 2 << pairs[step, 1])
                apply_gate(state[:reached], gates[batch, step], pairs[step, 0], pairs[step, 1])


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


@routine
def draw_outcome(state: Floats, luck: Vector) -> Vector:
    """Return the outcome of all the qubits that a uniform number picks. The norm may be any."""
    total = splat(0, np.float64)
    for x in range(len(state)):
        total += convert(squared_modulus(read(state, x)), np.float64)
    threshold = luck * total
    running, passed = splat(0, np.float64), splat(0, np.float64)
    for x in range(len(state)):
        running += convert(squared_modulus(read(state, x)), np.float64)
        passed += where(running <= threshold, splat(1, np.float64), 0.0)
    return convert(passed, np.int32)


@routine
def _collapse(state: Floats, qubits: Vector, outcome: Vector) -> None:
    """Keep what agrees with an outcome on the measured qubits."""
    kept = splat(0, np.float32)
    for x in range(len(state)):
        kept += where(((outcome ^ x) & qubits) == 0, squared_modulus(read(state, x)), 0.0)
    factor = 1.0 / sqrt(kept)
    for x in range(len(state)):
        write(state, x, scaled(read(state, x), where(((outcome ^ x) & qubits) == 0, factor, 0.0)))
