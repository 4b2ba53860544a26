"""How far off counts are, and what the known circuits reach in other bases and on other inputs."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from scipy.stats import binom

from benchmarks import inputs
from qiskit_tdesign import (
    LRC,
    Counts,
    Haar,
    RandomClifford,
    analyze,
    collect,
    second_moments,
    simulate,
    submit,
    sweep,
    verify_design,
)

TRIALS = 60


@pytest.mark.parametrize("depth", [2, 6, 20])
def test_the_interval_holds_the_exact_departure(depth):
    exact = np.abs(second_moments(LRC(4, depth)) * 17 - 1).max()
    reports = (analyze(simulate(LRC(4, depth), 300, 200, seed=s), alpha=0.1) for s in range(TRIALS))
    found = [report.departure(2) for report in reports]
    assert sum(not each.low <= exact <= each.high for each in found) <= binom.isf(1e-3, TRIALS, 0.1)
    assert np.median([each.value for each in found]) == pytest.approx(exact, rel=0.15, abs=0.08)
    assert np.median([each.high - each.low for each in found]) < 0.4 + exact / 2


def test_a_failure_says_by_how_much_and_on_which_physical_qubit(rng):
    lone, rest = inputs.haar(rng, 1, 3000), inputs.haar(rng, 3, 3000)
    ideal = (rest[:, :, None] * lone[:, None]).reshape(3000, -1)
    report = analyze(inputs.measure(rng, ideal, 500, qubits=[40, 41, 42, 43]), alpha=1e-3)
    worst = report.departure(2)
    assert worst.low <= 17 / 3 - 1 <= worst.high
    assert worst.qubits == (40,)
    assert "most on qubit 40" in " ".join(str(report).split())
    # Σ p² is 2/3 × 2/9 against Haar's 2/17, and the lone qubit's is 2/3 against 9/17.
    assert 0.2 < report.epsilon(2) <= 17 * 2 / 27 - 1
    assert report.epsilon(1) == 0 < report.epsilon(2) <= report.epsilon(3)


def test_noise_is_a_departure_but_not_up_to_noise(rng):
    faded = inputs.white_noise(inputs.haar(rng, 4, 4000), 0.6)
    report = analyze(inputs.measure(rng, faded, 1000), alpha=1e-3)
    strict, allowed = report.departure(2), report.departure(2, up_to_noise=True)
    assert strict.low <= 1 - 0.6**2 <= strict.high
    assert allowed.low == 0 < allowed.high < 0.2
    assert report.anticoncentration.low <= 1 + 0.36 * 15 / 17 <= report.anticoncentration.high
    assert 0.2 < report.epsilon(2) <= 1 - (1 + 0.36 * 15 / 17) * 17 / 32


def test_designs_with_rare_circuits_get_no_bound_on_epsilon(rng):
    assert analyze(simulate(RandomClifford(5, None), 200, 1000, seed=1)).epsilon(3) == 0
    # All that a small sample of mutually unbiased bases shows is uniform output.
    assert analyze(inputs.measure(rng, np.full((100, 128), 1 / 128), 1000)).epsilon(2) == 0


def without_phases(size):
    """Haar's moduli on two qubits, with every amplitude positive."""
    angles, circuit = ParameterVector("a", 3), QuantumCircuit(2)
    circuit.ry(angles[0], 1)
    circuit.cry(angles[1], 1, 0, ctrl_state=0)
    circuit.cry(angles[2], 1, 0)
    rng = np.random.default_rng(0)
    ones = np.column_stack([rng.beta(2, 2, size), rng.random((size, 2))])
    return circuit, 2 * np.arcsin(np.sqrt(ones))


def test_states_that_pass_in_one_basis_only_meet_no_order():
    report = verify_design(AerSimulator(), without_phases(1000), seed=1, alpha=1e-3, tolerance=0.3)
    assert (report.verdict, report.design_order) == ("haar_like", 4)
    assert (report.state_design_order, report.unitary_design_order) == (0, 0)
    assert not report.meets_order(1)
    assert str(report).startswith("Haar-like in the measured basis only")
    assert "phases" in report.advice
    assert "haar_like in the measured basis" in repr(report)
    again = analyze(np.asarray(report.counts), circuits=without_phases(1000))
    assert (again.state_design_order, analyze(report.counts.table).state_design_order) == (0, None)


@pytest.mark.parametrize(
    ("ensemble", "orders"),
    [
        (LRC(4, 30), (4, 4)),
        (Haar(4), (4, 0)),
        (RandomClifford(4, None), (3, 3)),
        (LRC(4, 2), (1, 1)),
    ],
)
def test_the_orders_of_states_and_of_unitaries(ensemble, orders):
    sample = ensemble.sample(600, seed=2)
    report = verify_design(AerSimulator(), sample, seed=2, alpha=1e-3, tolerance=0.3)
    assert (report.state_design_order, report.unitary_design_order) == orders
    assert ("other inputs" in report.advice) == (orders == (4, 0))
    assert report.meets_order(4) == (orders[0] == 4)


def test_a_chip_does_not_take_the_blame_for_states_that_fail_without_it():
    report = verify_design(FakeManilaV2(), without_phases(500), seed=1, alpha=1e-3)
    assert (report.ideal.design_order, report.blame) == (4, "both")
    assert "phases" in report.advice


def test_the_order_of_a_list_is_no_evidence():
    circuit = efficient_su2(3, reps=12)
    values = np.random.default_rng(0).uniform(0, 2 * np.pi, (1200, circuit.num_parameters))
    first = [Statevector(circuit.assign_parameters(row)).probabilities()[0] for row in values]
    ordered = circuit, values[np.argsort(first)]
    assert verify_design(AerSimulator(), ordered, seed=1, alpha=1e-3).state_design_order == 4


def test_reruns_and_few_circuits_are_no_evidence():
    circuits = list(LRC(3, 20).sample(100, seed=1))
    twice = verify_design(AerSimulator(), [c for c in circuits for _ in range(4)], seed=1)
    assert twice.state_design_order in (None, 4)
    assert verify_design(AerSimulator(), circuits[:9], seed=1).state_design_order is None


def test_exact_output_that_fails_meets_no_order_4(rng):
    # Shots too few to show what the exact output does.
    ideal = inputs.white_noise(inputs.haar(rng, 3, 3000), 0.93)
    counts = Counts(inputs.haar_counts(rng, 3, [1000] * 3000).table, ideal=ideal)
    assert not analyze(counts, tolerance=1).meets_order(4)


def test_a_paid_run_says_first_that_the_circuits_fail(service, capsys):
    folder = submit(service.backend(), LRC(4, 1).sample(200, seed=1), shots=10)
    assert "fail order 2 even without noise" in capsys.readouterr().err
    report = collect(folder)
    assert report.state_design_order == 1
    assert report.metadata["run_time"] > report.metadata["calibration_date"]


def test_each_order_has_its_transition():
    result = sweep(LRC(4, 1), "depth", [1, 2, 4, 20, 24], num_circuits=1500, seed=1, alpha=1e-3)
    assert result.transitions == {1: 1, 2: 20, 3: 20, 4: 20}
    assert "order 1 from depth = 1; orders 2 to 4 from depth = 20" in result.conclusion
    [exact] = [
        line for line in result.plot_departures().axes[0].lines if "exact" in line.get_label()
    ]
    assert exact.get_ydata()[0] == pytest.approx(17 / 5 - 1)
    hidden = sweep(lambda _: without_phases(1000), "reps", [1], seed=1, alpha=1e-3, tolerance=0.3)
    assert (hidden.transition, hidden.transitions[1]) == (1, None)
