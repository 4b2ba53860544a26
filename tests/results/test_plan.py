"""A plan's promises, kept in simulation."""

import json

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeFez
from scipy import stats

from benchmarks import inputs
from qiskit_tdesign import LRC, MonitoredLRC, TDesignError, analyze, plan, verify_design
from qiskit_tdesign.statistics.tests.evidence import gather_evidence


@pytest.fixture(scope="module")
def fez():
    return FakeFez()


def draw(rng, planned, fidelity, *, known=False):
    ideal = inputs.haar(rng, planned.num_qubits, planned.num_circuits)
    noisy = inputs.white_noise(ideal, fidelity)
    return inputs.measure(rng, noisy, planned.shots, ideal=ideal if known else None)


@pytest.mark.parametrize("num_qubits", [3, 5, 7])
def test_the_promised_power_is_met(fez, num_qubits):
    planned = plan(fez, LRC(num_qubits, 20), fidelity_loss=0.1, power=0.9)
    rng = np.random.default_rng(0)
    found = sum(gather_evidence(draw(rng, planned, 0.9)).p_value < 0.01 for _ in range(300))
    # Neither less than promised, nor paid for many times over.
    assert stats.binom.ppf(1e-4, 300, 0.9) <= found <= stats.binom.isf(1e-4, 300, 0.96)


@pytest.mark.parametrize("num_qubits", [3, 6])
def test_a_planned_tolerance_gives_a_decisive_verdict_at_the_expected_noise(fez, num_qubits):
    planned, rng = plan(fez, LRC(num_qubits, 24)), np.random.default_rng(0)
    reports = [
        analyze(draw(rng, planned, planned.expected_fidelity, known=True)) for _ in range(30)
    ]
    misses = sum(report.verdict_up_to_noise != "haar_like" for report in reports)
    assert misses <= stats.binom.isf(1e-4, 30, 0.03)


def test_no_other_number_of_shots_is_cheaper(fez):
    circuits = LRC(5, 20).sample(2, seed=0)
    best = plan(fez, circuits)
    assert all(plan(fez, circuits, shots=s).qpu_seconds >= best.qpu_seconds for s in (10, 30, 1000))


def test_the_cost_and_fidelity_are_the_backends(fez):
    planned = plan(fez, LRC(4, 12), shots=30_000, max_qpu_seconds=100)
    assert planned.executions == planned.num_circuits * 30_000
    # 250 µs between shots, a few more for the circuit, and 2 s a job.
    assert 250e-6 < (planned.qpu_seconds - 2 * planned.jobs) / planned.executions < 262e-6
    assert "over the budget" in str(planned)
    assert json.loads(planned.to_json())["within_budget"] is False
    report = verify_design(fez, LRC(4, 12).sample(40, seed=0), qubits=planned.qubits, seed=0)
    # Idle noise is left out of the estimate, and an error does not always spoil the output.
    assert report.xeb_fidelity.value == pytest.approx(planned.expected_fidelity, abs=0.08)


@pytest.mark.parametrize(
    ("circuits", "options", "cause"),
    [
        (LRC(3, 4), {"fidelity_loss": 0}, "fidelity_loss"),
        (LRC(3, 4), {"power": 1}, "power"),
        (LRC(3, 4), {"shots": 2}, "Too few shots"),
        (LRC(12, 4), {"shots": 4}, "No possible run"),
        (MonitoredLRC(3, 4, 0.5), {}, "mid-circuit"),
    ],
)
def test_a_goal_that_cannot_be_planned_is_refused(circuits, options, cause):
    with pytest.raises(TDesignError, match=cause):
        plan(AerSimulator(), circuits, **options)


def test_a_plans_settings_carry_its_promise_to_the_run():
    ensemble = LRC(3, 20)
    planned = plan(AerSimulator(), ensemble, tolerance=0.3, alpha=0.001)
    circuits = ensemble.sample(planned.num_circuits, seed=0)
    assert verify_design(AerSimulator(), circuits, **planned.settings, seed=0).meets_order(4)
    assert plan(AerSimulator(), ensemble, tolerance=0.3, fidelity=0.2).shots > planned.shots
