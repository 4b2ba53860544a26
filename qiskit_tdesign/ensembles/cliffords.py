"""Uniformly random Cliffords.

Qiskit's `random_clifford` picks one of 100,000 inner seeds, so a large sample of it repeats itself.
"""

from collections.abc import Iterator

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford
from qiskit.synthesis import synth_clifford_greedy


class _UnlabelledClifford(Clifford):  # type: ignore[misc]
    # Synthesis names its circuit `str(clifford)`, which takes far longer than the synthesis.
    def __str__(self) -> str:
        return "clifford"


def clifford_circuit(num_qubits: int, rng: np.random.Generator) -> QuantumCircuit:
    """Draw a Clifford, as a circuit of H, S, Pauli, CX and SWAP gates."""
    return synth_clifford_greedy(draw_clifford(num_qubits, rng))


def draw_clifford(num_qubits: int, rng: np.random.Generator) -> Clifford:
    """Draw a Clifford: for each qubit, uniform images of X and Z among those still allowed."""
    # A Pauli is an int, with its X part in the low bits and its Z part above.
    images: list[tuple[int, int]] = []

    def anticommute(first: int, second: int) -> int:
        return ((first & (second >> num_qubits)) ^ (second & (first >> num_qubits))).bit_count() & 1

    def allowed_paulis() -> Iterator[int]:
        while True:
            for pauli in rng.integers(4**num_qubits, size=4 * num_qubits).tolist():
                # A linear map onto what commutes with the images so far, so it keeps uniformity.
                for x, z in images:
                    pauli ^= (x * anticommute(pauli, z)) ^ (z * anticommute(pauli, x))
                yield pauli

    allowed = allowed_paulis()
    for _ in range(num_qubits):
        x_image = next(pauli for pauli in allowed if pauli)
        images.append((x_image, next(pauli for pauli in allowed if anticommute(x_image, pauli))))
    bits = np.array(images).T.reshape(-1, 1) >> np.arange(2 * num_qubits) & 1
    signs = rng.random((2 * num_qubits, 1)) < 0.5
    return _UnlabelledClifford(np.hstack([bits.astype(bool), signs]), validate=False, copy=False)
