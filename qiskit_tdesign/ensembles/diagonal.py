"""Random diagonal circuits.

Independent uniform phases on the basis states of some qubits are, up to a global phase, the same
as independent uniform rotations about every Z-string of those qubits.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.multiplexing import gray_controls


class DiagonalPattern:
    """The gates of an RDC, whose diagonal is on `pairs` or, given none, on all `n` qubits."""

    def __init__(self, n: int, iterations: int, pairs: Sequence[Sequence[int]]) -> None:
        self._n, self._iterations, self._pairs = n, iterations, pairs
        self.num_angles = iterations * (n + len(pairs) if pairs else 2**n - 1)

    def draw(self, rng: np.random.Generator, num_circuits: int) -> Floats:
        """Return one row of angles for each circuit."""
        return rng.uniform(-np.pi, np.pi, (num_circuits, self.num_angles))

    def build(self, angles: Iterable[Any]) -> QuantumCircuit:
        """Return the circuit, without final measurements, at these numbers or parameters."""
        circuit = QuantumCircuit(self._n)
        remaining = iter(angles)
        for _ in range(self._iterations):
            for qubit in circuit.qubits:
                circuit.rz(next(remaining), qubit)
            for pair in self._pairs:
                circuit.rzz(next(remaining), *pair)
            if not self._pairs:
                _rotate_longer_strings(circuit, remaining)
            circuit.h(circuit.qubits)
            if circuit.num_qubits == 2:
                # Every gate acts on the one pair, and a transpiler would merge them all.
                circuit.barrier()
        return circuit


def _rotate_longer_strings(circuit: QuantumCircuit, angles: Iterator[Any]) -> None:
    for target in range(1, circuit.num_qubits):
        for control in gray_controls(target):
            circuit.cx(control, target)
            circuit.rz(next(angles), target)
        # The walk ends on the parity of qubit 0 alone.
        circuit.cx(0, target)
