"""Weights on the 2^n sets of qubits that a Pauli string may act on."""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.gates import first_of_group
from qiskit_tdesign.simulation.kernels.jit import kernel


@kernel
def move_weights(weights: Floats, pairs: Ints, moves: Floats) -> None:
    """Apply to each pair a matrix over three supports: its first qubit, its second, and both."""
    for step in range(len(pairs)):
        first, second = 1 << pairs[step, 0], 1 << pairs[step, 1]
        low, high = min(first, second), max(first, second)
        (a, b, c), (d, e, f), (g, h, i) = moves[step, 0], moves[step, 1], moves[step, 2]
        for group in range(len(weights) // 4):
            x = first_of_group(group, low, high)
            at = np.uint64(x + first), np.uint64(x + second), np.uint64(x + first + second)
            one, other, both = weights[at[0]], weights[at[1]], weights[at[2]]
            weights[at[0]] = a * one + b * other + c * both
            weights[at[1]] = d * one + e * other + f * both
            weights[at[2]] = g * one + h * other + i * both
