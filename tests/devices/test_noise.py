"""Noise is neither skipped nor removed, and circuits are not simplified."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import CXGate, XGate, quantum_volume
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    ReadoutError,
    amplitude_damping_error,
    depolarizing_error,
    pauli_error,
)
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_tdesign import LRC, TDesignError
from qiskit_tdesign.runners.aer.exact import exact_method
from tests.support import (
    assert_drawn_from,
    basis_state,
    experiment,
    fez,
    fidelity,
    line_chip,
    noisy_aer,
    run,
    statevector_output,
)

FLIP = pauli_error([("X", 0.25), ("I", 0.75)])


def compiled(backend, circuits, **options):
    return experiment(backend, circuits, **options).preview().blocks


def simulator(*errors):
    model = NoiseModel()
    for error, gates, *qubits in errors:
        if qubits:
            model.add_quantum_error(error, gates, *qubits)
        else:
            model.add_all_qubit_quantum_error(error, gates)
    return AerSimulator(noise_model=model)


@pytest.mark.parametrize("gate", ["cx", "cz", "ecr", "rzz"])
def test_two_qubit_noise_reaches_circuits_written_in_other_gates(gate):
    # On two qubits, depolarising commutes with everything: each gate leaves 90% of the signal.
    circuits = [quantum_volume(2, 1, seed=seed) for seed in range(8)]
    counts = run(noisy_aer([gate], 0.1), circuits, shots=20_000)
    assert_drawn_from(counts, 0.9**3 * statevector_output(circuits) + (1 - 0.9**3) / 4)


@pytest.mark.parametrize("gates", [["u"], ["u1", "u2", "u3"], ["sx", "x"], ["h"], ["rx", "ry"]])
def test_one_qubit_noise_reaches_circuits_written_in_other_gates(gates):
    counts = run(noisy_aer(gates, 0.05, width=1), LRC(3, 4).sample(5, seed=1))
    assert fidelity(counts) < 0.5


def test_noise_on_one_direction_of_a_gate_is_not_dodged():
    circuit = QuantumCircuit(2)
    circuit.cx(1, 0)
    counts = run(simulator((depolarizing_error(0.4, 2), "cx", [0, 1])), [circuit], shots=5000)
    assert_drawn_from(counts, [0.7, 0.1, 0.1, 0.1])


def test_a_chips_noise_model_implies_its_couplers():
    chip = line_chip(5)
    backend = AerSimulator(noise_model=NoiseModel.from_backend(chip))
    for block in compiled(backend, [quantum_volume(4, seed=seed) for seed in range(4)]):
        for each in block.body.data:
            qubits = tuple(block.body.find_bit(qubit).index for qubit in each.qubits)
            assert chip.target.instruction_supported(each.name, qubits)


def test_a_label_does_not_hide_a_gate_from_its_noise():
    circuit = QuantumCircuit(2)
    circuit.append(CXGate(label="mine"), [0, 1])
    assert_drawn_from(run(noisy_aer(["cx"], 0.4), [circuit], shots=5000), [0.7, 0.1, 0.1, 0.1])


@pytest.mark.parametrize("carrier", ["id", "label", "kraus", "quantum error"])
def test_what_carries_noise_survives_compiling(carrier):
    circuit = QuantumCircuit(2)
    circuit.swap(0, 1)  # Not in the model's basis, so that the circuit is translated.
    backend = simulator((depolarizing_error(1e-9, 2), "cx"))
    if carrier == "id":
        backend = simulator((FLIP, "id"))
        circuit.id(0)
    elif carrier == "label":
        backend = simulator((FLIP, "rough"))
        circuit.append(XGate(label="rough"), [0])
        circuit.x(0)
    elif carrier == "kraus":
        circuit.append(FLIP.to_quantumchannel().to_instruction(), [0])
    else:
        circuit.append(FLIP, [0])
    counts = run(backend, [circuit], shots=5000)
    assert_drawn_from(counts, [0.75, 0.25, 0, 0])
    assert counts.ideal.round(6).tolist() == [[1, 0, 0, 0]]


@pytest.mark.parametrize("gates", [["swap"], ["unitary"]])
def test_noise_that_would_be_skipped_is_refused(gates):
    with pytest.raises(TDesignError, match="noise would be skipped"):
        run(noisy_aer(gates, 0.3), LRC(3, 2).sample(2, seed=1))


def test_noise_on_unitary_gates_applies_to_circuits_that_have_them():
    circuits = [quantum_volume(2, 1, seed=1)]
    counts = run(noisy_aer(["unitary"], 0.4), circuits, shots=20_000)
    assert_drawn_from(counts, 0.6 * statevector_output(circuits) + 0.1)


def test_a_readout_error_that_aer_would_skip_is_refused():
    model = NoiseModel()
    model.add_readout_error(ReadoutError(np.full((4, 4), 0.25)), [0, 1])
    with pytest.raises(TDesignError, match="own ReadoutError"):
        run(AerSimulator(noise_model=model), [basis_state(0)])


def test_readout_error_applies_to_the_qubit_that_has_it():
    model = NoiseModel()
    model.add_readout_error(ReadoutError([[0.9, 0.1], [0.3, 0.7]]), [4])
    circuits = [basis_state(0, 2), basis_state(2, 2)]
    counts = run(AerSimulator(noise_model=model), circuits, qubits=[7, 4], shots=5000)
    assert_drawn_from(counts, [[0.9, 0, 0.1, 0], [0.3, 0, 0.7, 0]])


def test_an_error_before_measuring_applies():
    counts = run(simulator((amplitude_damping_error(0.2), "measure")), [basis_state(3, 2)])
    assert_drawn_from(counts, [0.04, 0.16, 0.16, 0.64])


def test_aers_sampler_keeps_the_options_that_from_backend_drops():
    model = noisy_aer(readout=[[0.5, 0.5], [0, 1]]).options.noise_model
    options = {"backend_options": {"noise_model": model}}
    sampler = AerSampler.from_backend(AerSimulator(), options=options)
    assert_drawn_from(run(sampler, [basis_state(0, 2)]), [0.25] * 4)


def test_no_two_qubit_gate_is_merged_or_approximated():
    # Higher optimisation levels merge these five gates into one, of three CZs.
    listed = QuantumCircuit(2)
    for seed in range(5):
        listed.compose(quantum_volume(2, 1, seed=seed), inplace=True)
    assert compiled(fez(), [listed])[0].body.count_ops()["cz"] == 15
    assert compiled(fez(), LRC(7, 20).sample(1, seed=1))[0].body.count_ops()["cz"] == 180
    mirrored = QuantumCircuit(2)
    mirrored.cx(0, 1)
    mirrored.cx(0, 1)
    assert compiled(fez(), [mirrored])[0].body.count_ops()["cz"] == 2


@pytest.mark.parametrize("wrap", [lambda chip: chip, AerSimulator.from_backend])
def test_a_chip_gives_the_counts_that_aer_gives_shot_by_shot(wrap):
    chip = line_chip(5)
    circuit = QuantumCircuit(3)
    circuit.x(0)
    circuit.delay(180_000, 0)
    for _ in range(30):
        circuit.cz(0, 1)
        circuit.cz(1, 2)
    circuit.measure_all()
    native = transpile(circuit, chip, initial_layout=[3, 2, 1], optimization_level=0)
    plain = AerSimulator.from_backend(chip).run(native, shots=200_000, seed_simulator=1).result()
    reference = np.zeros(8)
    for outcome, count in plain.get_counts().int_outcomes().items():
        reference[outcome] = count / 200_000
    assert reference[1] < 0.8
    assert_drawn_from(run(wrap(chip), [circuit], qubits=[3, 2, 1], shots=5000), reference)


def test_wide_noisy_circuits_take_trajectories():
    backend = noisy_aer(["cz"], 0.02)
    model = backend.options.noise_model
    assert exact_method(compiled(backend, LRC(7, 2).sample(1)), model, 1000) == "density_matrix"
    assert exact_method(compiled(backend, LRC(12, 2).sample(1)), model, 1000) is None
    counts = run(backend, LRC(14, 2).sample(2, seed=1), shots=100)
    assert counts.shots.tolist() == [100, 100]
    assert 0.2 < fidelity(counts) < 1.2


def test_the_users_own_method_is_used():
    sample = LRC(4, 6).sample(4, seed=1)
    exact = AerSimulator(method="matrix_product_state")
    assert_drawn_from(run(exact, sample), statevector_output(sample))
    exact.set_options(matrix_product_state_max_bond_dimension=1)
    assert fidelity(run(exact, sample)) < 0.7
