"""The engine on users' circuits and chips' noise, against Qiskit and Aer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping, quantum_volume
from qiskit.quantum_info import PTM, DensityMatrix, Statevector, random_quantum_channel
from qiskit.transpiler import QubitProperties
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2, FakeSherbrooke
from scipy import stats

from qiskit_tdesign import TDesignError
from qiskit_tdesign.circuits.measurements import split_circuit
from qiskit_tdesign.devices.channels import ChipNoise
from qiskit_tdesign.devices.noise import calibrated_model, confusion
from qiskit_tdesign.errors import InexpressibleError
from qiskit_tdesign.simulation import families, trajectories
from qiskit_tdesign.simulation.families import exact_output, sample
from qiskit_tdesign.simulation.lowering import lower
from qiskit_tdesign.simulation.methods import Method
from tests.simulation.chips import block_of, on_aer, random_chip, random_template
from tests.support import assert_drawn_from

LEVEL = 1e-4
SEEDS = st.integers(0, 2**32)
GATES = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if gate.num_qubits <= 2 and name not in ("measure", "reset", "delay")
}


def engine(*blocks, chip=None):
    return exact_output(lower(blocks, chip and ChipNoise(chip.target)))


def assert_same(found, expected):
    # In total variation, which is stricter than outcome by outcome.
    assert np.abs(found - expected).sum(axis=-1).max() / 2 < 1e-5


@pytest.fixture
def by_trajectories(monkeypatch):
    monkeypatch.setattr(families, "cheapest", lambda *_, **__: Method(True, 2**20))


@settings(max_examples=15)
@given(SEEDS, st.integers(2, 5), st.integers(0, 60))
def test_any_circuit_on_any_chip_has_aers_density_matrix(seed, width, length):
    rng = np.random.default_rng(seed)
    chip = random_chip(rng, width)
    block = block_of(rng, random_template(rng, chip, length), 3)
    assert_same(engine(block, chip=chip), on_aer(block, chip))
    assert_same(engine(block), on_aer(block))


@pytest.mark.parametrize(("kind", "qubits"), [(FakeManilaV2, [1, 2]), (FakeSherbrooke, [6, 7])])
def test_a_fake_chips_channels_are_those_of_aers_model(kind, qubits):
    target = kind().target
    model, noise = calibrated_model(target, qubits), ChipNoise(target)
    for name, errors in model._local_quantum_errors.items():
        for place, error in errors.items():
            np.testing.assert_allclose(noise.after(name, place), PTM(error).data.real, atol=1e-12)
    assert noise.after("rz", (qubits[0],)) is None
    np.testing.assert_allclose(noise.confusion(qubits[0]), confusion(model, qubits[0]))


@pytest.mark.parametrize("mixed", [False, True])
def test_every_standard_gate_either_way_round(mixed):
    rng, circuit = np.random.default_rng(1), QuantumCircuit(3)
    for name, gate in GATES.items():
        for qubits in [2, 0], [0, 1]:
            angles = ParameterVector(f"{name}{qubits[0]}", len(gate.params))
            circuit.append(gate.base_class(*angles), qubits[: gate.num_qubits])
    if mixed:
        circuit.reset(1)
        circuit.cx(0, 1)
    block = block_of(rng, circuit, 9)
    states = (DensityMatrix(circuit.assign_parameters(row)) for row in block.values)
    assert_same(engine(block), [state.probabilities() for state in states])


def test_angles_may_be_any_expression_and_of_any_size():
    a, b, circuit = Parameter("a"), Parameter("b"), QuantumCircuit(2)
    circuit.ry(a * b, 0)
    circuit.rx(a.sin() + 3, 1)
    circuit.rzz(a / 3 - 2 * b, 0, 1)
    circuit.ry(1 / b, 1)
    values = np.array([[0.3, 2], [-4000, 70], [1e9, 1e-3]])
    states = (Statevector(circuit.assign_parameters(row)) for row in values)
    assert_same(engine(split_circuit(circuit, values)), [state.probabilities() for state in states])
    with pytest.raises(TDesignError, match="not a finite real number at b = 0"):
        engine(split_circuit(circuit, np.array([[1.0, 0]])))


@pytest.mark.parametrize("angle", [1e11, -3e15, np.nan, np.inf])
def test_a_huge_angle_is_exact_and_one_that_is_no_number_is_refused(angle):
    circuit = QuantumCircuit(2)
    circuit.h(1)
    circuit.crx(angle, 1, 0)
    if np.isfinite(angle):
        assert_same(engine(split_circuit(circuit)), Statevector(circuit).probabilities())
    else:
        with pytest.raises(TDesignError, match="finite"):
            engine(split_circuit(circuit))


def test_a_calibration_that_is_no_number_is_refused():
    rng = np.random.default_rng(1)
    chip = random_chip(rng, 2)
    chip.target.qubit_properties = [QubitProperties(t1=np.nan, t2=1e-5)] * 2
    with pytest.raises(TDesignError, match="calibration"):
        engine(block_of(rng, random_template(rng, chip, 30), 1), chip=chip)


def test_a_reset_before_any_gate_puts_no_shot_at_risk():
    circuit = QuantumCircuit(2)
    circuit.reset([0, 1])
    circuit.cx(0, 1)
    (family,) = lower([split_circuit(circuit)], ChipNoise(FakeManilaV2().target))
    assert family.program(slice(0, 1), None).channels.unravelled(0).chances.max() < 0.5


def test_a_templates_fixed_matrices_are_held_once():
    circuit = quantum_volume(4, seed=1)
    circuit.rx(Parameter("a"), 0)
    block = block_of(np.random.default_rng(1), circuit, 50)
    assert len(lower([block])[0].entries) == 1
    assert_same(engine(block), on_aer(block))


def test_a_list_is_sorted_by_shape_and_comes_back_in_order():
    rng, circuits = np.random.default_rng(2), []
    for number in range(21):
        circuit = quantum_volume(4, seed=number % 3)
        circuit.ry(rng.uniform(0, 3), 2)
        circuit.unitary(quantum_volume(2, 1, seed=number).data[0].operation, [3, 1])
        circuits.append(circuit)
    blocks = list(map(split_circuit, circuits))
    assert [len(family.rows) for family in lower(blocks)] == [7, 7, 7]
    assert_same(engine(*blocks), [Statevector(circuit).probabilities() for circuit in circuits])


def test_channels_in_a_circuit_act_where_they_stand():
    circuit = quantum_volume(3, seed=1)
    circuit.append(random_quantum_channel(4, seed=1), [2, 0])
    circuit.append(amplitude_damping_error(0.3), [1])
    circuit.compose(quantum_volume(3, seed=2), inplace=True)
    block = split_circuit(circuit)
    assert_same(engine(block), on_aer(block))


def test_each_run_of_gates_on_a_pair_is_one_step():
    circuit = QuantumCircuit(3)
    for pair in [(0, 1), (1, 0), (1, 2), (2, 1), (0, 1)]:
        circuit.h(range(3))
        circuit.cx(*pair)
    (family,) = lower([split_circuit(circuit)])
    assert family.outline.layout.pairs.tolist() == [[0, 1], [1, 2], [0, 1]]


def wide_gate(circuit):
    circuit.ccx(0, 1, 2)


def branch(circuit):
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)


@pytest.mark.parametrize("add", [wide_gate, branch, lambda circuit: circuit.h(range(17))])
def test_what_has_no_steps_is_declined(add):
    circuit = QuantumCircuit(17, 3)
    add(circuit)
    circuit.measure([0, 1], [1, 2])
    with pytest.raises(InexpressibleError):
        lower([split_circuit(circuit)])


@pytest.mark.usefixtures("by_trajectories")
@pytest.mark.parametrize(("seed", "worst"), [(1, 0.003), (2, 0.02), (3, 0.1), (4, 0.6)])
def test_trajectories_have_the_law_of_aers_density_matrix(seed, worst):
    rng = np.random.default_rng(seed)
    chip = random_chip(rng, 5, worst)
    block = block_of(rng, random_template(rng, chip, 50), 9)
    counts = sample(lower([block], ChipNoise(chip.target)), np.full(9, 40_000), rng).table
    assert (counts.sum(axis=1) == 40_000).all()
    assert_drawn_from(counts, on_aer(block, chip))


@pytest.mark.usefixtures("by_trajectories")
def test_relaxation_depends_on_the_state():
    """No mixture of gates would do: |1⟩ decays and |0⟩ does not, and the partner follows."""
    circuit = QuantumCircuit(3)
    circuit.ry(1.2, 0)
    for target in 1, 2:
        circuit.cx(0, target)
        circuit.append(amplitude_damping_error(0.4), [0])
    block = split_circuit(circuit)
    counts = sample(lower([block]), np.array([200_000]), np.random.default_rng(1)).table
    assert_drawn_from(counts, on_aer(block))


@pytest.mark.usefixtures("by_trajectories")
def test_the_shots_of_trajectories_are_independent(monkeypatch):
    """Copies of one circuit scatter as multinomials do: neither more, nor less, nor together."""
    monkeypatch.setattr(trajectories, "_TASK_UPDATES", 1)
    rng, copies, shots = np.random.default_rng(5), 400, 600
    chip = random_chip(rng, 3)
    block = block_of(rng, random_template(rng, chip, 20, ["sx", "rz", "cz"]), 1)
    counts = sample(
        lower([block] * copies, ChipNoise(chip.target)), np.full(copies, shots), rng
    ).table
    expected = shots * on_aer(block, chip)
    scores, freedom = (counts - expected) / np.sqrt(expected), counts.shape[1] - 1
    assert LEVEL < stats.chi2.sf(np.sum(scores**2), copies * freedom) < 1 - LEVEL
    for lag in 1, 8, 16:
        products = np.sum(scores[lag:] * scores[:-lag]) / np.sqrt((copies - lag) * freedom)
        assert abs(products) < stats.norm.isf(LEVEL)


@pytest.mark.parametrize("noisy", [False, True])
def test_records_come_with_their_chances_and_leave_their_states(noisy):
    rng = np.random.default_rng(6)
    chip, circuit = random_chip(rng, 3, 0.1), QuantumCircuit(3, 5)
    first, second = (list(chip.target["ecr"])[at] for at in (0, -1))
    circuit.rx(1.1, range(3))
    for clbit, pair in [(4, first), (3, second)]:
        circuit.ecr(*pair)
        circuit.measure(pair[0], clbit)
        circuit.rx(0.8, range(3))
    circuit.measure(range(3), range(3))
    blocks = [split_circuit(circuit, register="c[0:3]")] * 4000
    table, records, *_ = sample(
        lower(blocks, ChipNoise(chip.target) if noisy else None), np.ones(4000, int), rng
    )
    ours = np.bincount(table.argmax(axis=1) + np.array(records), minlength=32)
    model = NoiseModel.from_backend(chip) if noisy else None
    found = AerSimulator(noise_model=model).run(circuit, shots=4000, seed_simulator=6).result()
    theirs = [found.get_counts().int_outcomes().get(outcome, 0) for outcome in range(32)]
    both = np.array([ours, theirs])
    assert stats.chi2_contingency(both[:, both.sum(axis=0) > 10]).pvalue > LEVEL
