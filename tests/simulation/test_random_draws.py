"""Each sampler has the exact law that it claims. A test fails by chance once in 10,000 at most."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford
from scipy import stats

from qiskit_tdesign import LRC, Haar, MonitoredLRC, RandomClifford, simulate
from qiskit_tdesign.simulation.brickwork import program_of
from qiskit_tdesign.simulation.chunks import Chunk, blank_rows
from qiskit_tdesign.simulation.cliffords import cliffords_of
from qiskit_tdesign.simulation.kernels.poisson import alias_table
from tests.simulation.references import clifford_circuit

LEVEL = 1e-5
SEED = 5


def assert_law(values, law):
    """Test whole numbers against a law, through their randomised quantiles."""
    values = np.asarray(values, np.int64)
    jitter = np.random.default_rng(SEED).random(len(values))
    distinct, places = np.unique(values, return_inverse=True)
    quantiles = law.cdf(distinct - 1)[places] + jitter * law.pmf(distinct)[places]
    assert stats.kstest(quantiles, "uniform").pvalue > LEVEL


def draw_shots(weights, shots, repeats):
    chunk = Chunk(SEED, len(weights).bit_length() - 1, shots, 0, repeats)
    rows = blank_rows(chunk.batches, chunk.num_qubits)
    rows[:, : len(weights)] = weights
    return chunk.measure(rows, "test")[:, : len(weights)]


def test_the_alias_table_holds_poisson_probabilities():
    for mean, row in enumerate(alias_table().view(np.uint32)):
        kept = (row >> 8).astype(float)
        weights = kept + np.bincount(row & 255, 2**24 - kept, minlength=256)
        values = max(mean - 128, 0) + np.arange(256)
        assert np.abs(weights / 2**32 - stats.poisson.pmf(values, mean)).max() < 1e-8


@pytest.mark.parametrize(
    ("n", "shots"),
    [(2, 4), (2, 300), (3, 5000), (3, 10**6), (2, 10**9), (7, 100), (7, 10**4), (10, 2000)],
)
def test_shots_are_multinomial(n, shots):
    weights = np.random.default_rng(SEED).exponential(size=2**n).astype(np.float32)
    p = weights / weights.sum(dtype=float)
    counts = draw_shots(weights, shots, min(100_000, 2**23 >> n))
    assert stats.chisquare(counts.sum(axis=0), p * shots * len(counts)).pvalue > LEVEL
    for outcomes in [p.argmin()], [p.argmax()], [0], [-1], slice(0, None, 2):
        assert_law(counts[:, outcomes].sum(axis=1), stats.binom(shots, p[outcomes].sum()))


@given(st.integers(2, 14), st.integers(4, 10**9), st.integers(0, 2**32), st.floats(0, 1))
def test_shots_add_up_and_avoid_impossible_outcomes(n, shots, seed, sparsity):
    rng = np.random.default_rng(seed)
    weights = rng.exponential(size=2**n) * (rng.random(2**n) > sparsity)
    weights[rng.integers(2**n)] = 1
    counts = draw_shots(weights, max(shots >> seed % 30, 4), 3)
    assert (counts.sum(axis=1) == max(shots >> seed % 30, 4)).all()
    assert counts.min() >= 0
    assert not counts[:, weights == 0].any()


@pytest.mark.parametrize(("n", "shots"), [(2, 4), (2, 9), (3, 5)])
def test_haar_counts_are_uniform_over_compositions(n, shots):
    table = np.asarray(simulate(Haar(n), 200_000, shots, seed=SEED))
    _, seen = np.unique(table @ (shots + 1) ** np.arange(2**n), return_counts=True)
    assert len(seen) == math.comb(shots + 2**n - 1, shots)
    assert stats.chisquare(seen).pvalue > LEVEL


@pytest.mark.parametrize(("n", "shots"), [(2, 5000), (7, 100), (7, 10**4), (5, 10**4), (10, 10**4)])
def test_haar_counts_are_beta_binomial(n, shots):
    table = simulate(Haar(n), min(50_000, 2**23 >> n), shots, seed=SEED).table
    d = 2**n
    # SciPy sums this law's terms afresh for each value, so they are summed once here.
    for outcomes, size in (slice(0, 1), 1), (slice(-1, None), 1), (slice(0, None, 2), d // 2):
        pmf = stats.betabinom.pmf(np.arange(shots + 1), shots, size, d - size)
        law = stats.rv_discrete(values=(np.arange(shots + 1), pmf / pmf.sum()))
        assert_law(table[:, outcomes].sum(axis=1), law)


@pytest.mark.parametrize("shots", [6, 200, 10**4])
def test_haar_counts_are_drawn_from_their_ideal_probabilities(shots):
    counts = simulate(Haar(3), 20_000, shots, seed=SEED, ideal=True)
    assert stats.kstest(counts.ideal[:, 2], stats.beta(1, 7).cdf).pvalue > LEVEL
    law, seen = stats.binom(shots, counts.ideal[:, 2].astype(float)), np.asarray(counts)[:, 2]
    jitter = np.random.default_rng(SEED).random(len(seen))
    assert stats.kstest(law.cdf(seen - 1) + jitter * law.pmf(seen), "uniform").pvalue > LEVEL


def test_gates_are_haar_random():
    gates = program_of(LRC(2, 1), Chunk(SEED, 2, 4, 0, 80_000)).gates
    unitaries = np.moveaxis(gates[:, 0], -1, 1).reshape(-1, 4, 4, 2) @ np.array([1, 1j])
    assert np.abs(unitaries @ unitaries.conj().swapaxes(1, 2) - np.eye(4)).max() < 5e-6
    for entry in unitaries.reshape(-1, 16).T:
        assert stats.kstest(np.abs(entry) ** 2, stats.beta(1, 3).cdf).pvalue > LEVEL / 16
        assert stats.kstest(np.angle(entry) / (2 * np.pi) + 0.5, "uniform").pvalue > LEVEL / 16
    # Frame potentials, which only a t-design takes down to t!.
    traces = np.abs(np.einsum("kij,kij->k", unitaries[::2].conj(), unitaries[1::2])) ** 2
    for order in 1, 2, 3:
        assert stats.ttest_1samp(traces**order, math.factorial(order)).pvalue > LEVEL


def test_each_qubit_is_measured_independently():
    measured = program_of(MonitoredLRC(3, 5, 0.3), Chunk(SEED, 3, 4, 0, 16_000)).monitoring.qubits
    seen = np.bincount(measured[:, 1:].ravel())
    weights = np.bitwise_count(np.arange(8))
    assert stats.chisquare(seen, seen.sum() * 0.3**weights * 0.7 ** (3 - weights)).pvalue > LEVEL


def measured_paulis(clifford):
    """Return what a Clifford's measurement reads: the signed Paulis that it turns into each Z."""
    return tuple(clifford.adjoint().to_labels(mode="S"))


def test_two_qubit_cliffords_are_uniform():
    """Only a Clifford's last diagonal gates are not drawn, and no measurement could see them.

    The 11,520 Cliffords fall into 360 classes of 32 that differ by such gates.
    """
    diagonals = set()
    for s0, s1, cz in itertools.product(range(4), range(4), range(2)):
        circuit = QuantumCircuit(2)
        for qubit in [0] * s0 + [1] * s1:
            circuit.s(qubit)
        if cz:
            circuit.cz(0, 1)
        assert measured_paulis(Clifford(circuit)) == ("+IZ", "+ZI")
        diagonals.add(Clifford(circuit).tableau.tobytes())
    assert len(diagonals) == 11_520 // 360

    sources, phases, hadamards, targets = (
        np.moveaxis(part, -1, 1).reshape(400_000, -1)
        for part in cliffords_of(Chunk(SEED, 2, 4, 0, 400_000))
    )
    phases[:, 1] = 0  # Above the diagonal, and never read.
    halves = [np.hstack([sources, phases >> 30 & 3, hadamards]), targets]
    firsts, seconds = (
        np.unique(half @ 4 ** np.arange(half.shape[1]), return_index=True, return_inverse=True)
        for half in halves
    )
    # Each distinct first half is built once, and each distinct last map.
    identity, zeros = np.array([1, 2, 0]), np.zeros((2, 2), int)
    openings = [
        Clifford(clifford_circuit(sources[i], phases[i].reshape(2, 2), hadamards[i, 0], identity))
        for i in firsts[1]
    ]
    endings = [Clifford(clifford_circuit(identity, zeros, 0, targets[i])) for i in seconds[1]]
    representatives = {measured_paulis(each): each for each in openings}
    opening_class = np.array([list(representatives).index(measured_paulis(o)) for o in openings])
    classes = [
        " ".join(measured_paulis(opening.compose(ending)))
        for opening in representatives.values()
        for ending in endings
    ]
    names, class_of = np.unique(classes, return_inverse=True)
    seen = np.bincount(class_of[opening_class[firsts[2]] * len(endings) + seconds[2]])
    assert len(names) == 360
    assert stats.chisquare(seen).pvalue > LEVEL


@pytest.mark.parametrize("n", [2, 3, 6, 10])
def test_cliffords_spread_a_basis_state_as_stabiliser_states_do(n):
    ideal = simulate(RandomClifford(n, None), 8_000, 4, seed=SEED, ideal=True).ideal
    dimensions = np.log2((ideal > 1e-6).sum(axis=1)).astype(int)
    # Stabiliser states on a k-dimensional coset: subspaces × cosets × phase patterns.
    subspaces = [math.prod((2**n - 2**i) / (2**k - 2**i) for i in range(k)) for k in range(n + 1)]
    states = np.array([subspaces[k] * 2.0 ** (n - k + k * (k + 3) // 2) for k in range(n + 1)])
    assert_law(dimensions, stats.rv_discrete(values=(np.arange(n + 1), states / states.sum())))
