"""Uniformly random Cliffords.

Qiskit's `random_clifford` picks one of 100,000 inner seeds, so a large sample of it repeats itself.
"""

from collections.abc import Iterator

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford
from qiskit.synthesis import synth_clifford_greedy

_QUBITS_AN_INTEGER = 31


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
            for pauli in _random_paulis(num_qubits, rng):
                # A linear map onto what commutes with the images so far, so it keeps uniformity.
                for x, z in images:
                    pauli ^= (x * anticommute(pauli, z)) ^ (z * anticommute(pauli, x))
                yield pauli

    allowed = allowed_paulis()
    for _ in range(num_qubits):
        x_image = next(pauli for pauli in allowed if pauli)
        images.append((x_image, next(pauli for pauli in allowed if anticommute(x_image, pauli))))
    size = -(-num_qubits // 4)
    packed = b"".join(
        each.to_bytes(size, "little") for part in zip(*images, strict=True) for each in part
    )
    rows = np.frombuffer(packed, np.uint8).reshape(-1, size)
    bits = np.unpackbits(rows, axis=1, count=2 * num_qubits, bitorder="little")
    signs = rng.random((2 * num_qubits, 1)) < 0.5
    return _UnlabelledClifford(np.hstack([bits.astype(bool), signs]), validate=False, copy=False)


def _random_paulis(num_qubits: int, rng: np.random.Generator) -> list[int]:
    """Draw a few for each qubit, from as many of NumPy's integers as each takes."""
    paulis = [0] * (4 * num_qubits)
    for first in range(0, num_qubits, _QUBITS_AN_INTEGER):
        drawn = rng.integers(4 ** min(num_qubits - first, _QUBITS_AN_INTEGER), size=len(paulis))
        paulis = [own | new << 2 * first for own, new in zip(paulis, drawn.tolist(), strict=True)]
    return paulis
