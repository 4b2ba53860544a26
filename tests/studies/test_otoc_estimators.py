import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Pauli, random_statevector, random_unitary

from qiskit_tdesign.ensembles.cliffords import draw_clifford
from qiskit_tdesign.studies.otoc_estimators import (
    clifford_otocs,
    domain_colours,
    haar_unitaries,
    lrc_unitaries,
    otocs,
    sample_clifford_otocs,
    sample_otocs,
)

seeds = st.integers(0, 2**32 - 1)


def pauli_on(letter, qubit, n):
    return Pauli("I" * (n - 1 - qubit) + letter + "I" * qubit).to_matrix()


def by_definition(unitary, states):
    n = len(unitary).bit_length() - 1
    values = np.empty((len(states) + 1, n, n), complex)
    for i, j in np.ndindex(n, n):
        half = pauli_on("X", i, n) @ unitary.conj().T @ pauli_on("Y", j, n) @ unitary
        values[:-1, i, j] = [state.conj() @ half @ half @ state for state in states]
        values[-1, i, j] = np.trace(half @ half)
    return values


def two_states(n, seed):
    return np.array([random_statevector(2**n, seed).data, np.eye(2**n)[seed % 2**n]])


@given(st.integers(2, 4), seeds)
def test_estimators_equal_their_definitions(n, seed):
    unitary, states = random_unitary(2**n, seed).data, two_states(n, seed)
    found = otocs(unitary[None], states[None])[0]
    np.testing.assert_allclose(found, by_definition(unitary, states), atol=1e-5)


@given(st.integers(2, 4), seeds)
def test_the_clifford_shortcut_equals_the_matrices(n, seed):
    inverse = draw_clifford(n, np.random.default_rng(seed))
    expected = by_definition(inverse.to_matrix().conj().T, two_states(n, seed))
    np.testing.assert_allclose(clifford_otocs(inverse.tableau[None])[0], expected, atol=1e-9)


@pytest.mark.parametrize("ensemble", ["haar", "clifford", "deep lrc"])
def test_two_designs_have_the_closed_form_mean(ensemble):
    rng, count = np.random.default_rng(1), 4000
    if ensemble == "clifford":
        samples = sample_clifford_otocs(2, count, rng)
    elif ensemble == "haar":
        samples = sample_otocs(haar_unitaries(count, 4, rng), rng)
    else:
        samples = sample_otocs(next(lrc_unitaries(2, [5], count, rng)), rng)
    per_state = samples / np.array([1, 1, 4])[:, None, None]
    # Each value has a modulus of at most 1, and the mean is −1 / (d² − 1).
    errors = per_state.std(axis=0) / np.sqrt(count)
    assert (np.abs(per_state.mean(axis=0) + 1 / 15) < 4 * errors).all()


def test_an_lrc_scrambles_only_inside_its_light_cone():
    rng = np.random.default_rng(2)
    first, second = (
        sample_otocs(each, rng)[:, 2] / 32 for each in lrc_unitaries(5, [1, 2], 9, rng)
    )
    qubit = np.arange(5)
    assert np.allclose(first[:, qubit[:, None] // 2 != qubit // 2], 1, atol=1e-4)
    assert np.allclose(first[:, 4, 4], -1, atol=1e-4)
    # Y on qubit 1 meets qubit 2 in the last layer, and both spread through the first.
    assert np.allclose(second[:, 4, 1], 1, atol=1e-4)
    assert (second[:, :4, 1].real < 0.99).all()


def test_domain_colours_show_phase_and_modulus():
    colours = domain_colours(np.array([0, 1, -1, np.exp(2j * np.pi / 3), np.tan(np.pi / 8)]))
    expected = [[0, 0, 0], [1, 0, 0], [0, 1, 1], [0, 1, 0], [0.5, 0, 0]]
    np.testing.assert_allclose(colours, expected, atol=1e-6)
