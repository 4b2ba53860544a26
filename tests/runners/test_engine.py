"""Fake chips and circuits without a backend run on the engine, and all else on Aer."""

import numba
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import efficient_su2
from qiskit.primitives import BackendSamplerV2
from qiskit.quantum_info import SuperOp, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import amplitude_damping_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qiskit_tdesign import LRC, MonitoredLRC, RandomClifford, collect, sweep
from qiskit_tdesign.runners import engine
from qiskit_tdesign.runners.base import Given
from qiskit_tdesign.simulation import families
from tests.simulation.chips import on_aer
from tests.support import (
    assert_drawn_from,
    experiment,
    line_chip,
    noisy_aer,
    run,
    statevector_output,
)

SAMPLE = LRC(3, 4).sample(11, seed=1)


def with_option(**options):
    chip = FakeManilaV2()
    chip.set_options(**options)
    return chip


def wide_gate():
    circuit = QuantumCircuit(3)
    circuit.unitary(random_unitary(8, seed=1), range(3))
    return circuit


@pytest.mark.parametrize(
    ("backend", "simulator"),
    [
        (FakeManilaV2, "engine"),
        (line_chip, "engine"),
        (lambda: with_option(seed_simulator=3), "engine"),
        (lambda: with_option(method="density_matrix"), "aer"),
        (lambda: with_option(noise_model=noisy_aer(["cx"], 0.1).options.noise_model), "engine"),
        (
            lambda: with_option(
                noise_model=noisy_aer(["measure"], 0.1, width=1).options.noise_model
            ),
            "aer",
        ),
        (AerSimulator, "aer"),
        (lambda: AerSimulator.from_backend(line_chip(3)), "aer"),
        (lambda: BackendSamplerV2(backend=line_chip(3)), "aer"),
    ],
)
def test_the_metadata_says_what_ran(backend, simulator):
    assert run(backend(), SAMPLE).metadata["simulated_by"] == [simulator]


@pytest.mark.parametrize("sample", [SAMPLE, RandomClifford(3).sample(5, seed=1)], ids=str)
def test_a_fake_chips_counts_have_the_law_that_aer_gives_them(sample):
    chip = FakeManilaV2()
    blocks = experiment(chip, sample).job(None, range(len(sample))).blocks
    counts = run(chip, sample, shots=100_000)
    assert_drawn_from(counts, np.vstack([on_aer(block, chip) for block in blocks]))
    np.testing.assert_allclose(counts.ideal, statevector_output(sample), atol=1e-5)
    assert "noiseless" not in counts.metadata


@pytest.mark.parametrize("sample", [SAMPLE, MonitoredLRC(3, 4, 0.5).sample(9, seed=1)], ids=str)
def test_both_masks_of_a_circuit_follow_one_record_and_are_undone(sample):
    counts = run(Given(), sample, shots=5001, symmetrize_readout=True)
    assert (counts.shots == 5001).all()
    assert_drawn_from(counts, counts.ideal)


def test_a_monitored_circuit_on_a_chip_keeps_the_ideal_of_its_record():
    sample = MonitoredLRC(3, 4, 0.5).sample(9, seed=1)
    chip = line_chip(3, control_flow=True)
    for name in "cz", "sx", "x", "measure":
        for properties in chip.target[name].values():
            properties.error, properties.duration = 1e-8, 0
    counts = run(chip, sample, shots=5000)
    assert counts.metadata["simulated_by"] == ["engine"]
    assert_drawn_from(counts, counts.ideal)


def test_a_chip_that_has_been_run_keeps_to_the_engine_with_the_model_that_it_set():
    chip = FakeManilaV2()
    chip.run(QuantumCircuit(1).measure_all(inplace=False)).result()
    counts = run(chip, SAMPLE, shots=100_000, qubits=[2, 1, 0], idle_noise=True)
    assert counts.metadata["simulated_by"] == ["engine"]
    chip.set_options(method="density_matrix")
    on_aer = run(chip, SAMPLE, shots=10**9, qubits=[2, 1, 0], idle_noise=True)
    assert_drawn_from(counts, np.asarray(on_aer) / 10**9)


def test_a_long_record_keeps_its_ideal():
    circuit = QuantumCircuit(3, 202)
    circuit.h(0)
    circuit.x(2)
    for clbit in range(2, 202):
        circuit.measure(2, clbit)
        circuit.z(2)
    circuit.cx(2, 1)
    circuit.measure([0, 1], [0, 1])
    counts = run(noisy_aer(["cx"], 1e-6), [circuit] * 2)
    np.testing.assert_allclose(counts.ideal, [[0, 0, 0.5, 0.5]] * 2, atol=1e-6)


@pytest.mark.parametrize("backend", [Given, AerSimulator, line_chip])
@pytest.mark.parametrize("name", ["cx", "unitary", "kraus", "diagonal"])
def test_a_gate_is_what_its_definition_says_whatever_its_name(backend, name):
    inner, circuit = QuantumCircuit(2, name=name), QuantumCircuit(2)
    inner.x(1)
    circuit.append(inner.to_gate(), [0, 1])
    nested, honest = QuantumCircuit(2), QuantumCircuit(2, name="cx")
    honest.cx(0, 1)
    nested.append(circuit.to_gate(), [0, 1])
    nested.append(honest.to_gate(), [0, 1])
    counts = run(backend(), [circuit, nested])
    assert counts.ideal.argmax(1).tolist() == np.asarray(counts).argmax(1).tolist() == [0b10] * 2


def test_a_superoperator_needs_no_backend():
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.append(SuperOp(amplitude_damping_error(0.25)), [0])
    assert_drawn_from(run(Given(), [circuit]), [0.25, 0.75, 0, 0])


@pytest.mark.parametrize("limit", ["_MOST_FLOATS", "MAX_TRAJECTORIES"])
def test_past_the_engines_limits_aer_takes_over(monkeypatch, limit):
    monkeypatch.setattr(families, limit, 0)
    counts = run(line_chip(12), LRC(12, 1).sample(1, seed=1), shots=10)
    assert counts.metadata["simulated_by"] == ["aer"]


def test_jobs_shrink_as_circuits_grow_dearer():
    def size(n, shots):
        planned = experiment(line_chip(n), LRC(n, 30).sample(9, seed=1), shots=shots)
        return planned.runner.circuits_at_once(planned.preview())

    assert size(6, 1000) > size(10, 10**6) > size(14, 1000) > size(14, 10**5) == 1


def test_a_list_that_is_partly_beyond_the_engine_says_both(monkeypatch):
    monkeypatch.setattr(engine.EngineRunner, "circuits_at_once", lambda self, job: 11)
    circuits = [*SAMPLE, wide_gate()]
    counts = run(Given(), circuits)
    assert counts.metadata["simulated_by"] == ["engine", "aer"]
    assert_drawn_from(counts, statevector_output(circuits))


@pytest.mark.parametrize(("width", "shots"), [(6, 1000), (12, 40)], ids=["paulis", "trajectories"])
def test_a_seed_gives_the_same_counts_on_any_number_of_cores(monkeypatch, width, shots):
    chip, sample, found = line_chip(width), LRC(width, 3).sample(40, seed=1), []
    for threads in 1, 3:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        found.append(run(chip, sample, shots=shots))
    assert found[0] == found[1]


def test_a_sweep_of_an_ansatz_needs_no_backend_and_can_be_kept(tmp_path):
    def ansatz(reps):
        circuit = efficient_su2(3, reps=reps)
        return circuit, np.random.default_rng(reps).uniform(0, 7, (20, circuit.num_parameters))

    swept = sweep(ansatz, "reps", [1, 3], seed=1, run_dir=tmp_path / "kept")
    for reps, report in zip(swept.values, swept.reports, strict=True):
        circuit, values = ansatz(reps)
        assert_drawn_from(report.counts, statevector_output(map(circuit.assign_parameters, values)))
        assert (report.metadata["backend"], report.metadata["simulated_by"]) == (
            "engine",
            ["engine"],
        )
    assert collect(tmp_path / "kept") == swept


def test_a_large_sweep_is_analysed_in_threads_to_the_same_end(monkeypatch):
    alone = sweep(LRC(5, 1), "depth", [2, 6, 20], num_circuits=100, seed=1)
    monkeypatch.setattr("qiskit_tdesign.conclusions._CELLS_FOR_THREADS", 1)
    assert sweep(LRC(5, 1), "depth", [2, 6, 20], num_circuits=100, seed=1) == alone
