"""The engine's gates as Qiskit objects."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from qiskit.synthesis import synth_cnot_count_full_pmh


def lane_of(array, circuit):
    return array[circuit // 8, ..., circuit % 8]


def radians(turns):
    return turns * (2 * np.pi / 2**32)


def gate_layers(ensemble, gates, circuit):
    matrices = iter(lane_of(gates, circuit) @ np.array([1, 1j]))
    return [[(Operator(next(matrices)), list(pair)) for pair in layer] for layer in ensemble.layers]


def affine_circuit(columns):
    n = len(columns) - 1
    bits = (columns >> np.arange(n)[:, None] & 1).astype(bool)
    circuit = synth_cnot_count_full_pmh(bits[:, :n])
    for qubit in np.flatnonzero(bits[:, n]):
        circuit.x(qubit)
    return circuit


def clifford_circuit(sources, phases, hadamards, targets):
    n = len(phases)
    circuit = QuantumCircuit(n).compose(affine_circuit(sources).inverse())
    for high in range(n):
        for _ in range(phases[high, high] >> 30 & 3):
            circuit.s(high)
        for low in np.flatnonzero(phases[high, :high]):
            circuit.cz(low, high)
    for qubit in range(hadamards):
        circuit.h(qubit)
    return circuit.compose(affine_circuit(targets))
