"""Every form of circuits gives the counts of those circuits, in order."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm3, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2, quantum_volume
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import DensityMatrix, Statevector, random_clifford, random_statevector
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_tdesign import LRC, RDC, Haar, NoisyLRC, RandomClifford
from qiskit_tdesign.runners.ideal import ideal_probabilities
from tests.support import (
    assert_drawn_from,
    basis_state,
    fez,
    fidelity,
    line_chip,
    run,
    statevector_output,
)

ENSEMBLES = [
    Haar(3),
    LRC(4, 5),
    RDC(3, 2),
    RDC(3, 2, diagonal="full"),
    RandomClifford(3),
    RandomClifford(3, prep="lrc"),
    RandomClifford(3, prep=None),
]


@pytest.mark.parametrize("ensemble", ENSEMBLES, ids=repr)
@pytest.mark.parametrize("backend", [AerSimulator, lambda: line_chip(noise_info=False)])
def test_a_sample_gives_its_circuits_output(ensemble, backend):
    sample = ensemble.sample(6, seed=2)
    counts = run(backend(), sample, shots=4000)
    reference = statevector_output(sample)
    np.testing.assert_allclose(counts.ideal, reference, atol=1e-6)
    np.testing.assert_allclose(ideal_probabilities(sample), reference, atol=1e-6)
    assert_drawn_from(counts, reference)
    assert counts.metadata["ensemble"] == ensemble.to_dict()


@pytest.mark.parametrize("shots", [4000, 8])
def test_channels_in_a_circuit_act_and_are_no_part_of_the_ideal(shots):
    sample = NoisyLRC(4, 3, 0.1).sample(4 if shots > 100 else 1, seed=3)
    bare = [circuit.remove_final_measurements(inplace=False) for circuit in sample]
    mixed = np.array([DensityMatrix(circuit).probabilities() for circuit in bare])
    # Few shots take trajectories, so the circuit is repeated to have enough in all.
    counts = run(AerSimulator(), sample if shots > 100 else [sample[0]] * 150, shots=shots)
    assert_drawn_from(counts if shots > 100 else np.asarray(counts).sum(0, keepdims=True), mixed)
    for circuit in bare:
        circuit.data = [each for each in circuit.data if each.name != "kraus"]
    np.testing.assert_allclose(counts.ideal[: len(bare)], statevector_output(bare), atol=1e-6)


def test_circuits_keep_their_order_across_chunks(monkeypatch):
    monkeypatch.setattr("qiskit_tdesign.circuits.blocks._CHUNK_CELLS", 24)
    circuits = [basis_state(value % 8) for value in range(20)]
    for circuit in circuits:
        circuit.name = "same"
    assert np.asarray(run(AerSimulator(), circuits)).argmax(1).tolist() == [*range(8)] * 2 + [
        *range(4)
    ]
    sample = LRC(3, 3).sample(10, seed=1)
    np.testing.assert_allclose(
        run(AerSimulator(), sample).ideal, statevector_output(sample), atol=1e-6
    )


def test_registers_join_in_order_and_a_subset_is_marginalised():
    qubits = QuantumRegister(4)
    low, unused, high = (ClassicalRegister(n, name) for n, name in [(1, "b"), (3, "c"), (2, "a")])
    circuit = QuantumCircuit(qubits, low, unused, high)
    circuit.compose(quantum_volume(4, seed=1), inplace=True)
    state = Statevector(circuit)
    circuit.measure([3, 0, 2], [low[0], high[1], high[0]])
    for backend in (AerSimulator(), line_chip(noise_info=False)):
        assert_drawn_from(run(backend, [circuit], shots=5000), state.probabilities([3, 2, 0]))
    np.testing.assert_allclose(
        ideal_probabilities([circuit], register="a")[0], state.probabilities([2, 0]), atol=1e-6
    )


def test_measuring_twice_or_inside_a_sub_circuit_is_measuring_once():
    bare = quantum_volume(3, seed=2)
    twice = bare.measure_all(inplace=False).measure_all(inplace=False)
    wrapped = QuantumCircuit(3, 3)
    wrapped.append(bare.measure_all(inplace=False).to_instruction(), range(3), range(3))
    counts = run(AerSimulator(), [twice, wrapped, bare], shots=3000)
    assert_drawn_from(counts, statevector_output([bare]))


def test_high_level_objects_and_initialize():
    state = random_statevector(8, seed=1)
    circuit = QuantumCircuit(3)
    circuit.initialize(state)
    circuit.append(clifford := random_clifford(3, seed=1), range(3))
    expected = state.evolve(clifford.to_operator()).probabilities()
    for backend in (AerSimulator(), line_chip(noise_info=False)):
        counts = run(backend, [circuit], shots=3000)
        assert_drawn_from(counts, expected)
        np.testing.assert_allclose(counts.ideal[0], expected, atol=1e-6)


def test_a_reset_leaves_a_mixed_state():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.reset(0)
    counts = run(AerSimulator(), [circuit] * 3)
    assert_drawn_from(counts, [0.5, 0, 0.5, 0])
    np.testing.assert_allclose(counts.ideal, [[0.5, 0, 0.5, 0]] * 3, atol=1e-6)


def test_an_ansatz_gives_one_row_for_each_set_of_values():
    ansatz = efficient_su2(3, reps=2)
    values = np.random.default_rng(1).uniform(-3, 3, (5, ansatz.num_parameters))
    reference = statevector_output(ansatz.assign_parameters(row) for row in values)
    for backend in (AerSimulator(), line_chip(noise_info=False)):
        assert_drawn_from(run(backend, (ansatz, values), shots=4000), reference)


def test_expressions_and_a_parameter_that_is_only_a_phase():
    a, b, phase = ParameterVector("v", 3)
    circuit = QuantumCircuit(2, global_phase=phase)
    circuit.ry(2 * a - b / 3 + 1, 0)
    circuit.rx(a * b, 1)
    circuit.cry(b.sin(), 0, 1)
    values = np.random.default_rng(2).normal(size=(4, 3))
    reference = statevector_output(circuit.assign_parameters(row) for row in values)
    np.testing.assert_allclose(ideal_probabilities((circuit, values)), reference, atol=1e-6)
    assert_drawn_from(run(line_chip(noise_info=False), (circuit, values), shots=4000), reference)


@pytest.mark.parametrize("gate", ["cp", "crx", "cry", "crz"])
def test_controlled_rotations_take_their_values(gate):
    circuit = quantum_volume(2, seed=1)
    getattr(circuit, gate)(Parameter("a"), 0, 1)
    circuit.compose(quantum_volume(2, seed=2), inplace=True)
    values = [[1.0], [2.5]]
    reference = statevector_output(circuit.assign_parameters(row) for row in values)
    for backend in (AerSimulator(), AerSampler()):
        assert_drawn_from(run(backend, (circuit, values), shots=4000), reference)


def test_values_by_name_are_not_misled_by_qiskits_sorting():
    parameters = [Parameter(f"t{i}") for i in (1, 2, 10)]
    circuit = QuantumCircuit(3)
    for qubit, parameter in enumerate(parameters):
        circuit.rx(parameter, qubit)
    table = np.pi * np.eye(3)
    by_column = dict(zip(parameters, table.T, strict=True))
    by_row = [dict(zip(["t1", "t2", "t10"], row, strict=True)) for row in table]
    for values in (by_column, by_row, {tuple(parameters): table}):
        assert np.asarray(run(AerSimulator(), (circuit, values))).argmax(1).tolist() == [1, 2, 4]


def test_routed_circuits_stay_on_one_chain_and_each_keeps_its_map():
    circuits = [quantum_volume(4, seed=seed) for seed in range(10)]
    counts = run(fez(), circuits)
    assert {frozenset(row) for row in counts.qubits} == {frozenset(counts.metadata["qubits"])}
    assert len({tuple(row) for row in counts.qubits}) > 1
    assert fidelity(counts, statevector_output(circuits)) > 0.7


@pytest.mark.parametrize("measure", ["before", "after", "never", "through qasm"])
def test_transpiled_circuits_run_where_they_were_put(measure):
    bare = [quantum_volume(3, seed=seed) for seed in range(3)]
    first = measure in ("before", "through qasm")
    circuits = [circuit.measure_all(inplace=False) if first else circuit for circuit in bare]
    circuits = [transpile(c, fez(), initial_layout=[5, 6, 7], seed_transpiler=1) for c in circuits]
    layouts = [circuit.layout.final_index_layout() for circuit in circuits]
    if measure == "after":
        circuits = [circuit.measure_all(inplace=False) for circuit in circuits]
    if measure == "through qasm":
        circuits = [qasm3.loads(qasm3.dumps(circuit)) for circuit in circuits]
    for backend, least in [(fez(), 0.8), (AerSimulator(), 0.95)]:
        counts = run(backend, circuits, shots=3000)
        assert counts.qubits.tolist() == layouts
        np.testing.assert_allclose(counts.ideal, statevector_output(bare), atol=1e-4)
        assert fidelity(counts) > least


def test_transpiled_circuits_that_wander_are_noted_and_can_be_moved():
    bare = LRC(3, 2).sample(2, seed=1)
    places = ([5, 6, 7], [11, 12, 13])
    circuits = [transpile(c, fez(), initial_layout=at) for c, at in zip(bare, places, strict=True)]
    assert "different qubits" in run(fez(), circuits).metadata["notes"][0]
    moved = run(fez(), circuits, qubits=[1, 2, 3])
    assert moved.qubits.tolist() == [[1, 2, 3]] * 2
    assert fidelity(moved, statevector_output(bare)) > 0.8


def test_the_users_circuits_are_not_changed():
    circuits = [quantum_volume(3, seed=1), quantum_volume(3, seed=2).measure_all(inplace=False)]
    before = copy.deepcopy(circuits)
    for backend in (AerSimulator(), line_chip()):
        run(backend, circuits, symmetrize_readout=True)
    assert circuits == before


@given(seed=st.integers(0, 10**6), order=st.permutations(range(4)), size=st.integers(2, 4))
def test_any_circuits_ideal_output_is_its_statevectors(seed, order, size):
    bare = random_circuit(4, 4, max_operands=3, seed=seed)
    circuit = bare.copy()
    circuit.add_register(ClassicalRegister(size))
    circuit.measure(order[:size], range(size))
    expected = Statevector(bare).probabilities(order[:size])
    np.testing.assert_allclose(ideal_probabilities([circuit])[0], expected, atol=1e-6)
