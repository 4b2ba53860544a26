from collections import Counter
from math import comb, factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford, DensityMatrix, Operator, Statevector, random_statevector
from qiskit.synthesis import TwoQubitWeylDecomposition
from scipy import stats

from qiskit_tdesign import LRC, RDC, Haar, MonitoredLRC, NoisyLRC, RandomClifford
from qiskit_tdesign.ensembles.cliffords import draw_clifford
from qiskit_tdesign.ensembles.haar_states import HaarStatePattern, preparation_angles

LEVEL = 1e-4


def unmeasured(ensemble, count, seed=1):
    return [c.remove_final_measurements(inplace=False) for c in ensemble.sample(count, seed)]


def states(ensemble, count):
    return np.array([Statevector(circuit).data for circuit in unmeasured(ensemble, count)])


def assert_mean(values, expected):
    assert abs(np.mean(values) - expected) < 4 * stats.sem(values) + 1e-9


def assert_same_law(first, second):
    for ours, theirs in zip(np.transpose(first), np.transpose(second), strict=True):
        assert stats.ks_2samp(ours, theirs).pvalue > LEVEL


def test_a_two_qubit_gate_has_the_kak_angles_and_traces_of_a_haar_matrix():
    ours = [Operator(circuit).data for circuit in unmeasured(LRC(2, 1), 2000)]
    theirs = stats.unitary_group.rvs(4, 2000, random_state=1)

    def invariants(matrix):
        kak = TwoQubitWeylDecomposition(matrix)
        return kak.a, kak.b, kak.c, abs(np.trace(matrix)), abs(matrix[0, 0]), abs(matrix[3, 1])

    assert_same_law([invariants(u) for u in ours], [invariants(u) for u in theirs])
    for order in (1, 2):
        assert_mean(np.abs(np.trace(ours, axis1=1, axis2=2)) ** (2 * order), factorial(order))


def test_a_shallow_lrc_matches_one_made_of_haar_matrices():
    rng = np.random.default_rng(1)
    theirs = []
    for _ in range(600):
        circuit = QuantumCircuit(4)
        for pair in [(0, 1), (2, 3), (1, 2)]:
            circuit.unitary(stats.unitary_group.rvs(4, random_state=rng), pair)
        theirs.append(Statevector(circuit).data)

    def purities(state):
        cuts = [np.linalg.svdvals(state.reshape(-1, 2**cut)) for cut in (1, 2, 3)]
        return [*((values**4).sum() for values in cuts), (abs(state) ** 4).sum()]

    assert_same_law([purities(s) for s in states(LRC(4, 2), 600)], [purities(s) for s in theirs])


def test_one_layer_leaves_the_odd_qubit_out_in_zero():
    assert np.allclose(states(LRC(3, 1), 3)[:, 4:], 0)


@pytest.mark.parametrize("ensemble", [Haar(2), Haar(4), LRC(3, 14), RDC(3, 8, "full")], ids=repr)
def test_states_have_the_haar_moments_in_any_basis(ensemble):
    d = 2**ensemble.n
    drawn = states(ensemble, 250)
    for basis in (np.eye(d), stats.unitary_group.rvs(d, random_state=1)):
        probabilities = np.abs(drawn @ basis) ** 2
        for order in (2, 3, 4):
            assert_mean((probabilities**order).sum(axis=1), d / comb(d + order - 1, order))


@given(st.integers(2, 6), st.integers(0, 2**32), st.booleans())
def test_preparation_angles_prepare_the_state(num_qubits, seed, real):
    state = random_statevector(2**num_qubits, seed=seed).data
    state = state.real / np.linalg.norm(state.real) + 0j if real else state
    circuit = HaarStatePattern(num_qubits).build(preparation_angles(state[None])[0])
    assert abs(np.vdot(Statevector(circuit).reverse_qargs().data, state)) == pytest.approx(1)


@pytest.mark.parametrize("diagonal", ["pairs", "full"])
def test_an_rdc_iteration_is_uniform_phases_then_hadamards(diagonal):
    hadamards = Operator.from_label("HHH").data
    matrices = np.array(
        [hadamards @ Operator(c).data for c in unmeasured(RDC(3, 1, diagonal), 400)]
    )
    phases = np.angle(np.diagonal(matrices, axis1=1, axis2=2))
    assert np.allclose(matrices, np.exp(1j * phases)[:, None] * np.eye(8))
    three_body = phases @ (-1.0) ** np.bitwise_count(np.arange(8))
    uniform = [phases[:, x] - phases[:, y] for x in range(8) for y in range(x)]
    uniform.append(phases[:, 0] - phases[:, 1] - phases[:, 4] + phases[:, 5])
    if diagonal == "full":
        uniform.append(three_body)
    else:
        assert np.allclose(np.exp(1j * three_body), 1)
    for angle in uniform:
        assert stats.kstest(angle / (2 * np.pi) % 1, "uniform").pvalue > LEVEL


@pytest.mark.parametrize("p", [0, 0.2, 1])
def test_noise_replaces_every_qubit_after_every_layer(p):
    # On two qubits the second layer is empty, and its noise must still act.
    (noisy,), (ideal,) = unmeasured(NoisyLRC(2, 2, p), 1), unmeasured(LRC(2, 2), 1)
    for label, weight in [("IZ", 1), ("XI", 1), ("YZ", 2)]:
        pauli = Operator.from_label(label)
        expected = (1 - p) ** (2 * weight) * Statevector(ideal).expectation_value(pauli)
        assert DensityMatrix(noisy).expectation_value(pauli) == pytest.approx(expected)


def test_measurements_fall_between_layers_with_probability_p():
    def recorded(circuit):
        return sum(register.size for register in circuit.cregs if register.name == "record")

    total = sum(map(recorded, MonitoredLRC(4, 6, 0.3).sample(100, seed=1)))
    assert stats.binomtest(total, 100 * 4 * 5, 0.3).pvalue > LEVEL
    assert recorded(MonitoredLRC(4, 6, 1).sample(1)[0]) == 4 * 5
    assert [register.name for register in MonitoredLRC(4, 1, 1).sample(1)[0].cregs] == ["meas"]


def test_the_gate_after_a_measurement_is_wholly_haar_random():
    concurrences = []
    for circuit in unmeasured(MonitoredLRC(2, 3, 1), 800):
        last = max(i for i, step in enumerate(circuit.data) if step.name == "measure")
        after = QuantumCircuit.from_instructions(circuit.data[last + 1 :])
        amplitudes = Statevector(after).data
        concurrences.append(2 * abs(np.linalg.det(amplitudes.reshape(2, 2))))
    # The concurrence C of a Haar-random state of two qubits has the density 3C√(1 − C²).
    assert stats.kstest(concurrences, lambda c: 1 - (1 - c**2) ** 1.5).pvalue > LEVEL


def test_cliffords_are_uniform_on_two_qubits():
    rng = np.random.default_rng(1)
    tableaus = np.array([draw_clifford(2, rng).tableau for _ in range(14_400)])
    symplectic = Counter(tableau[:, :-1].tobytes() for tableau in tableaus)
    whole = Counter(tableau.tobytes() for tableau in tableaus)
    assert len(symplectic) == 720
    assert stats.chisquare(list(symplectic.values())).pvalue > LEVEL
    assert stats.chisquare([*whole.values(), *[0] * (11_520 - len(whole))]).pvalue > LEVEL


@given(st.integers(2, 14), st.integers(0, 2**32))
def test_drawn_tableaus_are_cliffords(num_qubits, seed):
    assert draw_clifford(num_qubits, np.random.default_rng(seed)).is_unitary()


def test_clifford_circuits_are_a_three_design_and_do_not_repeat():
    probabilities = np.abs(states(RandomClifford(3, None), 1000)) ** 2
    for order in (2, 3):
        assert_mean((probabilities**order).sum(axis=1), 8 / comb(7 + order, order))
    drawn = {Clifford(c).tableau.tobytes() for c in unmeasured(RandomClifford(4, None), 1200)}
    assert len(drawn) == 1200
