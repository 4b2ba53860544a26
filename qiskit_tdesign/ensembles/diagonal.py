"""Random diagonal circuits.

Independent uniform phases on the basis states of some qubits are, up to a global phase, the same
as independent uniform rotations about every Z-string of those qubits.
"""

from collections.abc import Iterable, Iterator
from math import comb
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.descriptions import RDC
from qiskit_tdesign.ensembles.multiplexing import gray_controls


class DiagonalPattern:
    """The gates of an RDC."""

    def __init__(self, ensemble: RDC) -> None:
        self._ensemble = ensemble
        n = ensemble.n
        strings = n + comb(n, 2) if ensemble.diagonal == "pairs" else 2**n - 1
        self.num_angles = ensemble.iterations * strings

    def draw(self, rng: np.random.Generator, num_circuits: int) -> Floats:
        """Return one row of angles for each circuit."""
        return rng.uniform(-np.pi, np.pi, (num_circuits, self.num_angles))

    def build(self, angles: Iterable[Any]) -> QuantumCircuit:
        """Return the circuit, without final measurements, at these numbers or parameters."""
        circuit = QuantumCircuit(self._ensemble.n)
        remaining = iter(angles)
        for _ in range(self._ensemble.iterations):
            for qubit in circuit.qubits:
                circuit.rz(next(remaining), qubit)
            if self._ensemble.diagonal == "pairs":
                for pair in self._ensemble.supports:
                    circuit.rzz(next(remaining), *pair)
            else:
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
