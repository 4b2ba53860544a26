"""Plans that design their own circuits keep their promise on fake chips."""

import json
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap, InstructionProperties, QubitProperties
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeEssexV2, FakeMiami, FakeSherbrooke
from scipy import stats

from qiskit_tdesign import (
    Brickwork,
    Report,
    TDesignError,
    plan,
    second_moments,
    simulate,
    verify_design,
)
from qiskit_tdesign.designing.schedules import Requirement, cheapest_schedules
from qiskit_tdesign.ensembles.graphs import chain_layers
from qiskit_tdesign.statistics.tests.evidence import ORDER_SHARES, gather_evidence
from qiskit_tdesign.statistics.tests.power import chance_of_failing
from tests.support import assert_drawn_from, experiment, fez, line_chip, noisy_aer, run


def rehearse(backend, planned, seed=0):
    sample = planned.ensemble.sample(planned.num_circuits, seed)
    return verify_design(backend, sample, seed=seed, **planned.settings)


def set_error(chip, name, qubits, error):
    for place in {qubits, qubits[::-1]}:
        chip.target.update_instruction_properties(name, place, InstructionProperties(1e-7, error))


@pytest.mark.parametrize(("width", "fidelity", "seconds"), [(8, 0.6, 60), (12, 0.4, 120)])
def test_a_heron_gives_a_verdict_within_the_free_allowance(width, fidelity, seconds):
    planned = plan(fez(), width)
    report = rehearse(fez(), planned)
    assert report.meets_order(4, up_to_noise=True)
    assert report.xeb_fidelity.value >= fidelity
    assert planned.qpu_seconds < seconds
    assert str(planned.runner_up) in " ".join(str(planned).split())
    assert json.loads(planned.to_json())["ensemble"] == planned.ensemble.to_dict()
    # No routing: the compiled circuits have the gates that the plan counted.
    compiled = experiment(fez(), planned.ensemble.sample(1), planned.qubits).preview().blocks[0]
    assert compiled.body.count_ops()["cz"] == planned.design.two_qubit_gates


@pytest.mark.parametrize("chip", [FakeSherbrooke, FakeMiami, lambda: GenericBackendV2(9, seed=1)])
def test_other_chips_do_as_expected(chip):
    planned = plan(backend := chip(), 6)
    report = rehearse(backend, planned)
    assert report.verdict_up_to_noise == "haar_like"
    assert planned.expected_fidelity == pytest.approx(report.xeb_fidelity.value, rel=0.2)


def test_a_design_whose_fourth_moments_lag_is_deepened():
    planned = plan(FakeEssexV2(), 5)
    exact = (
        simulate(planned.ensemble, planned.num_circuits, 10**9, seed=s) for s in range(100, 600)
    )
    assert sum(gather_evidence(each).p_value < 0.01 for each in exact) < 0.1 * 500


@pytest.mark.parametrize("backend", [AerSimulator, lambda: noisy_aer(["cx"], 0.002)])
def test_a_backend_without_a_layout_is_planned_too(backend):
    planned = plan(backend(), 4)
    assert rehearse(backend(), planned).meets_order(4, up_to_noise=True)


def test_a_chip_with_an_iswap_of_its_own_uses_it():
    chip = GenericBackendV2(5, ["iswap", "rz", "sx"], coupling_map=CouplingMap.from_line(5), seed=1)
    for qubit in range(4):
        set_error(chip, "iswap", (qubit, qubit + 1), 0.005)
    planned = plan(chip, 5)
    compiled = experiment(chip, planned.ensemble.sample(1), planned.qubits).preview().blocks[0]
    assert compiled.body.count_ops()["iswap"] == planned.design.two_qubit_gates < 20
    assert rehearse(chip, planned).verdict_up_to_noise == "haar_like"


def test_a_goal_that_takes_more_circuits_gets_deeper_ones():
    usual, more = (plan(line_chip(5), 5, **goal) for goal in ({}, {"fidelity_loss": 0.05}))
    assert more.num_circuits > 2 * usual.num_circuits
    assert more.design.departure < usual.design.departure


def test_broken_elements_are_avoided_and_the_widest_is_named():
    chip = line_chip(9)
    set_error(chip, "cz", (1, 2), 1.0)
    set_error(chip, "measure", (6,), 0.5)
    assert sorted(plan(chip, 4).qubits) == [2, 3, 4, 5]
    assert sorted(plan(chip, 2, qubits=[6, 7, 8]).qubits) == [7, 8]
    for width in 5, 40:
        with pytest.raises(TDesignError, match="widest that it can carry is 4"):
            plan(chip, width)


def test_a_width_too_noisy_for_a_verdict_is_refused():
    chip = line_chip(7)
    for qubit in range(6):
        set_error(chip, "cz", (qubit, qubit + 1), 0.08)
    with pytest.raises(TDesignError, match=r"fidelity of 0\.0.*widest that it can carry is 4"):
        plan(chip, 7)
    assert plan(chip, 7, fidelity=0.5).num_qubits == 7


@pytest.mark.parametrize("width", [1, 2.5, True])
def test_a_width_must_be_a_whole_number_of_two_or_more(width):
    with pytest.raises(TDesignError, match="number of qubits"):
        plan(line_chip(), width)


def test_trimming_beats_plain_iswap_layers():
    found = cheapest_schedules(chain_layers(8), Requirement(8, 0.1, 0.01, 0), np.inf)
    best = min(found, key=lambda schedule: schedule.num_gates).ensemble(8)
    assert best.sample(1)[0].count_ops()["cz"] < 0.8 * 78
    assert np.abs(second_moments(best) * 257 - 1).max() <= 0.1


def test_the_predicted_failures_of_second_moments_are_near_the_simulated_ones():
    ensemble, runs = Brickwork(6, 7), 400
    predicted = chance_of_failing(second_moments(ensemble), 300, alpha=0.01)
    found = (gather_evidence(simulate(ensemble, 300, 10**9, seed=seed)) for seed in range(runs))
    failures = sum(each.order_p_values[1] < 0.01 * ORDER_SHARES[1] for each in found)
    # It adds up the tests' chances, and so errs on the high side.
    assert 0.03 < predicted < 0.9
    assert predicted / 4 < failures / runs <= stats.binom.isf(1e-4, runs, predicted + 0.004) / runs


def test_an_idle_qubit_relaxes_in_the_estimate_and_in_a_rehearsal():
    chip, circuit = line_chip(2), QuantumCircuit(2)
    for name in "x", "measure":
        for qubit in 0, 1:
            exact = InstructionProperties(1e-6 * (name == "x" and qubit), 0)
            chip.target.update_instruction_properties(name, (qubit,), exact)
    chip.target.qubit_properties = [QubitProperties(t1=t, t2=t) for t in (1e-5, 1e3)]
    circuit.x(0)
    circuit.barrier()
    circuit.x([1] * 5)
    left = np.exp(-0.5)
    assert plan(chip, [circuit], qubits=[0, 1]).expected_fidelity == pytest.approx(
        (1 + 3 * left) / 4
    )
    assert_drawn_from(run(chip, [circuit], qubits=[0, 1]), [0, 0, 0, 1])
    assert_drawn_from(run(chip, [circuit], qubits=[0, 1], idle_noise=True), [0, 0, 1 - left, left])


def test_a_run_with_idle_noise_is_another_run(command):
    options = "verify --backend fake_manila --ensemble lrc --qubits 3 --depth 2 --run-dir kept"
    assert command(*options.split(), "--circuits", 4, "--idle-noise").status == 0
    assert "other circuits, backend or options" in command(*options.split(), "--circuits", 4).err


def test_the_command_needs_only_a_width(command):
    done = command("verify", "--backend", "fake_manila", "--qubits", 3, "--seed", 1, "--json")
    assert json.loads(done.out)["verdict_up_to_noise"] == "haar_like"
    assert "Why" in done.err
    assert "layers" in command("plan", "--backend", "fake_manila", "--qubits", 3).out
    assert "leave out --depth" in command("verify", "--qubits", 3, "--depth", 4).err


def test_the_same_command_keeps_its_plan_through_a_new_calibration(service, command, monkeypatch):
    arguments = "verify", "--backend", service.backend().name, "--qubits", 3, "--json"
    assert command(*arguments, "--no-wait").status == 0

    def another(*args, **options):
        return replace(plan(*args, **options), ensemble=Brickwork(3, 30))

    monkeypatch.setattr("qiskit_tdesign.cli.designed.plan", another)
    report = Report.from_json(command(*arguments, "--tolerance", 0.25).out)
    assert report.metadata["ensemble"]["depth"] < 30
    assert sum(job.executions for job in service.charged) == report.counts.shots.sum()
