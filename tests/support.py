"""Small backends, and references that owe nothing to the code under test."""

from functools import cache

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error
from scipy import stats

from qiskit_tdesign.circuits.workloads import as_workload
from qiskit_tdesign.options import AnalysisOptions, RunOptions
from qiskit_tdesign.runners.registry import runner_for
from qiskit_tdesign.runs.experiments import Experiment, Patch, Request
from qiskit_tdesign.runs.finding import Call
from qiskit_tdesign.runs.opening import carry_out


def run(backend, circuits, *, qubits=None, seed=1, **options):
    """Return the counts that verify_design would analyse."""
    (counts,) = run_patches(backend, [(circuits, qubits)], seed=seed, **options)
    return counts


def run_patches(backend, patches, **options):
    patches = [
        Patch(as_workload(circuits), qubits and tuple(qubits)) for circuits, qubits in patches
    ]
    call = Call(lambda seed, _: {"": Request(patches, seed)})
    return carry_out(backend, call, RunOptions(**options), AnalysisOptions()).counts()[0][""]


def experiment(backend, circuits, qubits=None, **options):
    request = Request([Patch(as_workload(circuits), qubits)], seed=1)
    return Experiment(runner_for(backend), request, RunOptions(**options), {})


def statevector_output(circuits):
    bare = (circuit.remove_final_measurements(inplace=False) for circuit in circuits)
    return np.array([Statevector(circuit).probabilities() for circuit in bare])


def assert_drawn_from(counts, probabilities):
    """Pearson's test over all cells, at a level of one in 10,000."""
    table = np.asarray(counts)
    expected = np.broadcast_to(probabilities, table.shape) * table.sum(axis=1, keepdims=True)
    assert not table[expected < 1e-9].any()
    kept = expected > 2
    statistic = ((table - expected)[kept] ** 2 / expected[kept]).sum()
    assert stats.chi2.sf(statistic, kept.sum()) > 1e-4


def fidelity(counts, ideal=None):
    """Cross-entropy fidelity, normalised to read 1 without noise."""
    ideal = counts.ideal if ideal is None else ideal
    centred = ideal - 1 / ideal.shape[1]
    return float((counts.table / counts.shots[:, None] * centred).sum() / (centred**2).sum())


def noisy_aer(gates=(), error=0.0, *, width=2, readout=None, **options):
    model = NoiseModel()
    if gates:
        model.add_all_qubit_quantum_error(depolarizing_error(error, width), list(gates))
    if readout is not None:
        model.add_all_qubit_readout_error(ReadoutError(readout))
    return AerSimulator(noise_model=model, **options)


def line_chip(num_qubits=6, **options):
    return GenericBackendV2(
        num_qubits,
        basis_gates=["cz", "rz", "sx", "x", "id"],
        coupling_map=CouplingMap.from_line(num_qubits),
        seed=1,
        **options,
    )


@cache
def fez():
    """One FakeFez for all tests. None may change it."""
    from qiskit_ibm_runtime.fake_provider import FakeFez

    return FakeFez()


def plus_states(num_circuits, num_qubits=3):
    circuit = QuantumCircuit(num_qubits)
    circuit.h(range(num_qubits))
    return [circuit] * num_circuits


def basis_state(value, num_qubits=3):
    circuit = QuantumCircuit(num_qubits)
    for qubit in range(num_qubits):
        if value >> qubit & 1:
            circuit.x(qubit)
    return circuit
