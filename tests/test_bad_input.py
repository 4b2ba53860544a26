"""Bad input is refused by name, before anything runs."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import real_amplitudes
from qiskit.primitives import StatevectorSampler
from qiskit_aer import AerSimulator
from qiskit_aer.backends.aerbackend import AerBackend
from qiskit_ibm_runtime import Batch, Sampler

from qiskit_tdesign import LRC, MonitoredLRC, NoisyLRC, TDesignError, verify_design
from tests.support import fez, line_chip, plus_states

SAMPLE = LRC(3, 2).sample(4, seed=1)
ANSATZ = real_amplitudes(2, reps=1)


def circuit_with(action, num_qubits=2, num_clbits=0):
    circuit = QuantumCircuit(num_qubits, num_clbits)
    action(circuit)
    return circuit


def badly_sorted(circuit):
    circuit.rx(Parameter("t2"), 0)
    circuit.rx(Parameter("t10"), 1)


def only_mid_circuit(circuit):
    circuit.measure(0, 0)
    circuit.h(0)


def resetting(circuit):
    circuit.h(0)
    circuit.reset(0)


@pytest.fixture(autouse=True)
def _nothing_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(AerBackend, "run", lambda *args, **options: pytest.fail("it ran"))
    yield
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("circuits", "cause"),
    [
        ([], "No circuits"),
        (SAMPLE[:0], "No circuits"),
        ((ANSATZ, np.empty((0, 4))), "No circuits"),
        (LRC(3, 2), r"\.sample\("),
        ("circuits.qpy", "Cannot read circuits.qpy"),
        (None, "list of QuantumCircuits"),
        ([*SAMPLE, {"00": 1}], "Item 4 is no circuit"),
        ([*SAMPLE, *plus_states(1, 4)], "Mixed widths.*circuit 4"),
        ([*plus_states(1, 2), ANSATZ], "Unbound parameters: circuit 1"),
        (ANSATZ, "Unbound parameters"),
        ((ANSATZ, {"θ[0]": [1]}), "Unbound parameters"),
        ((ANSATZ, np.zeros((3, 5))), r"shape \(circuits, 4\)"),
        ((ANSATZ, np.full((3, 4), np.nan)), "finite"),
        ((ANSATZ, [[1, 2, 3, 4], [1]]), "not a table"),
        ((circuit_with(badly_sorted), np.zeros((3, 2))), "'t10' before 't2'"),
        (plus_states(2, 1025), "Too many qubits"),
        (plus_states(2, 1), "Too few qubits"),
        ([circuit_with(only_mid_circuit, 2, 1)], "no final ones"),
        ([circuit_with(lambda c: c.append(Gate("opaque", 2, []), [0, 1]))], "opaque"),
    ],
)
def test_circuits(circuits, cause):
    with pytest.raises(TDesignError, match=cause):
        verify_design(AerSimulator(), circuits)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shots": 3}, "Too few shots"),
        ({"shots": 10.5}, "whole number"),
        ({"qubits": [4, 5, 6]}, "Qubit 6 does not exist"),
        ({"qubits": [0, 1, -1]}, "whole number"),
        ({"qubits": [0, 1, 1]}, "distinct"),
        ({"qubits": [0, 1]}, "lists 2, and the circuits use 3"),
        ({"qubits": [0, 1, 3]}, "not connected"),
        ({"qubits": 3}, "must list physical qubits"),
        ({"seed": -1}, "seed"),
        ({"alpha": 2}, "alpha"),
        ({"classifier": "nowhere.npz"}, "nowhere"),
        ({"max_qpu_seconds": -1}, "max_qpu_seconds"),
        ({"run_dir": 5}, "run_dir"),
        ({"symmetrize_readout": "no"}, "True or False"),
    ],
)
def test_options(options, cause):
    with pytest.raises(TDesignError, match=cause):
        verify_design(line_chip(6), SAMPLE, **options)


@pytest.mark.parametrize(
    ("backend", "circuits", "cause"),
    [
        (lambda: "aer", SAMPLE, "must be a BackendV2"),
        (lambda: AerSimulator, SAMPLE, "not the class"),
        (lambda: Batch(line_chip()), SAMPLE, r"Sampler\(mode"),
        (lambda: line_chip(2), SAMPLE, "Too many qubits"),
        (fez, NoisyLRC(3, 2, 0.1).sample(2), "noise channel"),
        (lambda: Sampler(fez()), list(NoisyLRC(3, 2, 0.1).sample(2)), "noise channel"),
        (StatevectorSampler, NoisyLRC(3, 2, 0.1).sample(2), "noise channel"),
        (StatevectorSampler, MonitoredLRC(3, 3, 0.01).sample(2), "mid-circuit"),
        (StatevectorSampler, [circuit_with(resetting)], "resets"),
    ],
)
def test_backends(backend, circuits, cause):
    with pytest.raises(TDesignError, match=cause):
        verify_design(backend(), circuits)


def test_a_qubit_that_aer_does_not_have():
    with pytest.raises(TDesignError, match="Qubit 9999 does not exist"):
        verify_design(AerSimulator(), SAMPLE, qubits=[0, 1, 9999])
