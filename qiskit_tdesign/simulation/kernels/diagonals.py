"""Iterations of a random diagonal and Hadamards. Angles are int32, in units of 2π / 2^32."""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import LANES, load, splat
from qiskit_tdesign.simulation.kernels.randomness import phase
from qiskit_tdesign.simulation.kernels.states import (
    apply_hadamard,
    read,
    tabulate_quadratic,
    times,
    write,
)


@kernel
def iterate_full(states: Floats, angles: Ints) -> None:
    """Apply one iteration, with an angle for each basis state: (batches, 2^n, lanes)."""
    for batch in range(len(states)):
        _iterate(states[batch], angles[batch])


@kernel
def iterate_pairs(states: Floats, coefficients: Ints) -> None:
    """Apply one iteration whose angles are a quadratic form: (batches, n, n, lanes).

    Four uniform phases on every pair multiply to a global phase and a form whose coefficients are
    independent and uniform.
    """
    angles = np.empty((states.shape[1], LANES), np.int32)
    for batch in range(len(states)):
        tabulate_quadratic(coefficients[batch], angles)
        _iterate(states[batch], angles)


@routine
def _iterate(state: Floats, angles: Ints) -> None:
    for x in range(len(state)):
        write(state, x, times(read(state, x), phase(load(angles, x))))
    qubit = 0
    while 1 << qubit < len(state):
        apply_hadamard(state, qubit, splat(0, np.int32) == 0)
        qubit += 1
