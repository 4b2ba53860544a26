"""Circuits that prepare a Haar-random state from |0…0⟩.

Each qubit in turn gets a gate that is uniformly controlled by the qubits below it, so the whole
takes 2^n − n − 1 CZs where a Haar-random unitary would take about 4^n / 2.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qiskit_tdesign.arrays import Complexes, Floats
from qiskit_tdesign.ensembles.multiplexing import gray_controls


class HaarStatePattern:
    """The gates that prepare any state of `num_qubits` qubits."""

    def __init__(self, num_qubits: int) -> None:
        self._num_qubits = num_qubits
        self.num_angles = 2 * (2**num_qubits - 1)

    def draw(self, rng: np.random.Generator, num_circuits: int) -> Floats:
        """Return one row of angles for each circuit."""
        states = rng.standard_normal((num_circuits, 2 * 2**self._num_qubits)).view(complex)
        return preparation_angles(states)

    def build(self, angles: Iterable[Any]) -> QuantumCircuit:
        """Return the circuit, without final measurements, at these numbers or parameters."""
        circuit = QuantumCircuit(self._num_qubits)
        remaining = iter(angles)
        for target in range(self._num_qubits):
            circuit.u(next(remaining), next(remaining), 0, target)
            for control in gray_controls(target):
                circuit.cz(control, target)
                circuit.u(next(remaining), next(remaining), 0, target)
        return circuit


def preparation_angles(states: Complexes) -> Floats:
    """Return the angles that prepare each row of `states`, up to its norm and phase.

    Qubit 0 is the highest bit of the column index. The circuit is found backwards, by returning
    one qubit after another to |0⟩.
    """
    amplitudes = states.T
    turns: list[tuple[Floats, Floats]] = []
    while len(amplitudes) > 1:
        spinors = amplitudes.reshape(-1, 2, len(states)).swapaxes(0, 1)
        unitaries = _disentangle(spinors / np.linalg.norm(spinors, axis=0), turns)
        amplitudes = _apply(unitaries, spinors)[0]
    return np.array(turns[::-1]).reshape(-1, len(states)).T


def _disentangle(spinors: Complexes, turns: list[tuple[Floats, Floats]]) -> Complexes:
    """Find gates that take the target to |0⟩, up to a phase, for every value of the controls.

    Args:
        spinors: The target's unit vectors, in the shape (2, control values, circuits).
        turns: Gains the θ and φ of each gate, whose inverse is u(θ, φ, 0).

    Returns:
        What the gates and the CZs between them do, (2, 2, control values, circuits).
    """
    half = spinors.shape[1] // 2
    if half == 0:
        cos, sin = np.abs(spinors)
        phi = np.angle(spinors[1] * spinors[0].conj())
        turns.append((2 * np.arctan2(sin, cos), phi))
        phase = np.exp(-1j * phi)
        return np.array([[cos, phase * sin], [-sin, phase * cos]])
    # With the bisector of two vectors turned to |0⟩, a Z takes one to the other. So after a CZ
    # from the first control, the target no longer depends on it.
    off, on = spinors[:, :half], spinors[:, half:]
    bisectors = off + on * np.exp(1j * np.angle((off * on.conj()).sum(axis=0)))
    first = _disentangle(bisectors / np.linalg.norm(bisectors, axis=0), turns)
    second = _disentangle(_apply(first, off), turns)
    upper, lower = second[:, :1] * first[0], second[:, 1:] * first[1]
    return np.concatenate([upper + lower, upper - lower], axis=2)


def _apply(unitaries: Complexes, spinors: Complexes) -> Complexes:
    turned: Complexes = unitaries[:, 0] * spinors[0] + unitaries[:, 1] * spinors[1]
    return turned
