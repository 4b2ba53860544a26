"""Counts of only some of the entangled qubits."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.primitives import BitArray
from qiskit_aer import AerSimulator

from benchmarks import inputs
from qiskit_tdesign import Haar, Report, TDesignError, analyze, load_counts, plan, verify_design
from tests.support import line_chip


def test_a_marginal_is_haar_like_once_the_total_is_given(rng):
    counts = inputs.measure(rng, inputs.marginal(inputs.haar(rng, 5, 800), 3), 1000)
    report = analyze(counts, total_qubits=5)
    assert (report.verdict, report.moment(2).haar) == ("haar_like", pytest.approx(1 / 33))
    assert "3 of 5 qubits" in str(Report.from_json(report.to_json()))
    unsure = analyze(counts)
    assert (unsure.verdict_up_to_noise, unsure.doubt) == ("inconclusive", "mixed_state")
    assert "total_qubits" in unsure.advice


def test_a_marginal_of_a_chip_wide_state_is_inconclusive_unless_it_is_refuted(rng):
    uniform = inputs.measure(rng, np.full((500, 16), 1 / 16), 1000)
    assert analyze(uniform, total_qubits=156).verdict == "inconclusive"
    shallow = inputs.measure(rng, inputs.product_states(rng, 4, 500), 1000)
    assert analyze(shallow, total_qubits=156).causes == ("too_shallow",)


@pytest.mark.parametrize("total", [2, 3.5, "5", 10**6])
def test_an_impossible_total_is_refused(total):
    with pytest.raises(TDesignError, match="total_qubits must be a whole number from 3"):
        analyze(np.full((5, 8), 9), total_qubits=total)


def measuring_three(entangled, number):
    """Return Haar states on some qubits, beside an ancilla that is used and cleared, and a pair."""
    circuits = []
    for state in Haar(entangled).sample(number, 0):
        circuit = QuantumCircuit(entangled + 3)
        circuit.compose(state.remove_final_measurements(inplace=False), inplace=True)
        for _ in range(2):
            circuit.cx(0, entangled)
        circuit.h([entangled, entangled + 1])
        circuit.cx(entangled + 1, entangled + 2)
        circuit.add_register(ClassicalRegister(3))
        circuit.measure(range(3), range(3))
        circuits.append(circuit)
    return circuits


@pytest.mark.parametrize("entangled", [3, 5])
def test_known_circuits_imply_the_qubits_that_end_entangled(entangled):
    circuits = measuring_three(entangled, 400)
    report = verify_design(AerSimulator(), circuits, seed=0, alpha=1e-3, tolerance=0.3)
    assert (report.total_qubits, report.verdict) == (entangled, "haar_like")
    assert analyze(report.counts.table, circuits=circuits).total_qubits == entangled


@pytest.mark.parametrize("gates", [[(0, 3)], [(3, 4), (0, 3), (0, 3)]], ids=["flag", "own pair"])
def test_ancillas_that_add_no_outcomes_do_not_count(gates):
    circuits = []
    for state in Haar(3).sample(8, 0):
        circuit = QuantumCircuit(5, 3)
        circuit.compose(state.remove_final_measurements(inplace=False), inplace=True)
        circuit.ry(np.pi / 2 * (len(gates) > 1), 3)
        for pair in gates:
            circuit.cx(*pair)
        circuit.measure(range(3), range(3))
        circuits.append(circuit)
    assert verify_design(AerSimulator(), circuits, seed=0).total_qubits == 3


def test_a_plan_allows_for_the_unmeasured_qubits():
    whole, part = (
        plan(line_chip(8), measuring_three(entangled, 2), shots=30, fidelity=1)
        for entangled in (3, 5)
    )
    assert part.num_circuits > 2 * whole.num_circuits


ANCILLAS = {
    "idle": lambda rng, outcomes: rng.random(outcomes.shape) < 0.02,
    "plus": lambda rng, outcomes: rng.random(outcomes.shape) < 0.5,
    "random": lambda rng, outcomes: rng.random(outcomes.shape) < rng.random((len(outcomes), 1)),
    "copy": lambda rng, outcomes: outcomes & 1,
}


@pytest.mark.parametrize("as_dicts", [False, True])
@pytest.mark.parametrize("ancilla", ANCILLAS)
def test_a_slice_implies_the_bits_that_are_entangled_with_it(rng, ancilla, as_dicts):
    outcomes = np.array([rng.choice(32, 500, p=row) for row in inputs.haar(rng, 5, 500)])
    outcomes |= ANCILLAS[ancilla](rng, outcomes).astype(int) << 5
    data = BitArray(outcomes[..., None].astype(np.uint8), 6)
    data = [data.get_counts(row) for row in range(500)] if as_dicts else data
    report = analyze(data, register="[0:3]", alpha=1e-3, tolerance=0.3)
    assert (report.total_qubits, report.verdict) == (5, "haar_like")
    assert analyze(data, register="[0:5]").total_qubits == 5


def test_a_saved_marginal_keeps_its_total(rng, tmp_path):
    analyze(inputs.haar_counts(rng, 3, [9] * 5), total_qubits=6).save(tmp_path / "report.json")
    assert load_counts(tmp_path / "report.json").total_qubits == 6
