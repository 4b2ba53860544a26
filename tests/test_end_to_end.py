"""Planted faults on Qiskit's backends, from the circuits to the sentence on what to change."""

import pytest
from qiskit.circuit.library import RZZGate, quantum_volume
from qiskit.quantum_info import Statevector
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, coherent_unitary_error, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeGuadalupeV2, FakeManilaV2

from qiskit_tdesign import LRC, survey, verify_design
from tests.support import assert_drawn_from, noisy_aer, statevector_output

DEEP = LRC(4, 20)
# No qubit has the number of its place in the chain, so a bit's position cannot pass for a qubit.
CHAIN = [5, 4, 3, 2]


def line_of_qubits(bad):
    """A mildly noisy line of six qubits, of which those in `bad` are often misread."""
    model = NoiseModel()
    line = CouplingMap.from_line(6)
    for pair in line:
        model.add_quantum_error(depolarizing_error(0.002, 2), "cx", pair)
    for qubit in range(6):
        misread = 0.1 if qubit in bad else 0.01
        confusion = [[1 - misread, misread], [misread, 1 - misread]]
        model.add_readout_error(ReadoutError(confusion), [qubit])
        model.add_quantum_error(depolarizing_error(0.0002, 1), "sx", [qubit])
    return AerSimulator(noise_model=model, coupling_map=line)


@pytest.fixture(scope="module")
def volume_circuits():
    return [quantum_volume(4, 6, seed=seed) for seed in range(150)]


@pytest.mark.parametrize(
    "backend", [noisy_aer(["cx"], 0.003), FakeManilaV2()], ids=["noise model", "fake chip"]
)
def test_deep_circuits_on_a_noisy_backend_blame_the_device(backend):
    report = verify_design(backend, DEEP.sample(100, seed=1), seed=1)
    assert (report.verdict, report.blame) == ("not_haar", "device")
    assert "decohered" in report.causes
    assert not {"too_shallow", "wrong_circuit"} & set(report.causes)
    assert report.xeb_fidelity.high < 0.95


def test_shallow_circuits_on_an_ideal_backend_blame_the_circuits():
    report = verify_design(AerSimulator(), LRC(5, 3).sample(300, seed=1), seed=1)
    assert (report.verdict, report.blame) == ("not_haar", "circuits")
    assert report.causes == ("too_shallow",)
    assert report.xeb_fidelity.low < 1 < report.xeb_fidelity.high
    assert report.suspect_qubits == ()
    assert "deeper" in report.advice


def test_a_coherent_over_rotation_is_the_wrong_circuit():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(coherent_unitary_error(RZZGate(0.2).to_matrix()), "cx")
    report = verify_design(AerSimulator(noise_model=model), DEEP.sample(450, seed=1), seed=1)
    assert (report.verdict, report.causes) == ("wrong_circuit", ("wrong_circuit",))
    assert report.blame == "device"
    assert report.xeb_fidelity.high < 0.8 < report.purity_fidelity.low


@pytest.mark.parametrize("bad", [(4,), ()], ids=["one bad", "none bad"])
@pytest.mark.parametrize("routed", [False, True], ids=["brickwork", "quantum volume"])
def test_a_qubit_with_bad_readout_is_named_and_no_other(volume_circuits, routed, bad):
    circuits = volume_circuits if routed else DEEP.sample(150, seed=1)
    report = verify_design(line_of_qubits(bad), circuits, qubits=CHAIN, seed=1)
    assert (len({tuple(row) for row in report.counts.qubits}) > 1) == routed
    assert report.verdict == "not_haar"
    assert report.suspect_qubits == bad
    assert "wrong_circuit" not in report.causes


@pytest.mark.parametrize("routed", [False, True], ids=["brickwork", "quantum volume"])
def test_a_qubit_with_bad_gates_is_the_first_suspect(volume_circuits, routed):
    backend = line_of_qubits(())
    backend.options.noise_model.add_quantum_error(depolarizing_error(0.04, 1), "sx", [5], False)
    circuits = volume_circuits if routed else LRC(4, 10).sample(150, seed=1)
    report = verify_design(backend, circuits, qubits=CHAIN, seed=1)
    assert report.suspect_qubits[:1] == (5,)
    assert "void qubit 5" in report.advice


def test_a_survey_costs_one_patch_and_gives_each_patch_its_own_counts(service, tmp_path):
    service.chip = FakeGuadalupeV2()
    ensemble = LRC(3, 3)
    surveyed = survey(
        service.backend(), ensemble, num_circuits=4, shots=2000, seed=1, run_dir=tmp_path / "run"
    )
    assert len(surveyed.reports) >= 3
    (job,) = service.charged
    assert job.executions == 4 * 2000

    (item,) = job.program.items
    bare = item.circuit.remove_final_measurements(inplace=False)
    sent = [Statevector(bare.assign_parameters(row)) for row in item.circuit_arguments]
    for chain, report in zip(surveyed.ranking, surveyed.reports, strict=True):
        # The counts are those of the patch's own gates, and of the qubits that its name gives.
        own = ensemble.sample(4, seed=report.metadata["sample_seed"])
        assert_drawn_from(report.counts, statevector_output(own))
        assert_drawn_from(report.counts, [state.probabilities(list(chain)) for state in sent])
