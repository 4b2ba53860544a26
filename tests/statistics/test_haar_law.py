"""The closed forms against enumeration and SciPy."""

from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from benchmarks import inputs
from qiskit_tdesign import Counts, counts_to_features
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests import histogram
from qiskit_tdesign.statistics.tests.centred import Centring
from qiskit_tdesign.statistics.tests.evidence import gather_evidence
from qiskit_tdesign.statistics.tests.tally import tally_moments
from qiskit_tdesign.statistics.tests.unbiased import mean_probability_powers, z_powers
from qiskit_tdesign.statistics.walsh import walsh_hadamard


def scores_of_histogram(counts):
    evidence = gather_evidence(counts)
    return evidence.width_score, evidence.lumps


def every_composition(shots, dim):
    """Under Haar, each of these rows of counts is equally likely."""
    heads = (head for head in product(range(shots + 1), repeat=dim - 1) if sum(head) <= shots)
    return Counts([[*head, shots - sum(head)] for head in heads])


@given(st.integers(1, 11), st.integers(0, 2**32))
def test_the_transform_is_the_hadamard_matrix(num_qubits, seed):
    rows = np.random.default_rng(seed).integers(100, size=(2, 2**num_qubits)).astype(float)
    np.testing.assert_array_equal(walsh_hadamard(rows), rows @ linalg.hadamard(2**num_qubits))


@pytest.mark.parametrize("dim", [4, 32, 2**14])
def test_moments_and_laws_match_scipy(dim):
    z, p = stats.beta(dim / 2, dim / 2, loc=-1, scale=2), stats.beta(1, dim - 1)
    assert haar.kurtosis(dim) == pytest.approx(z.stats("k") + 3)
    assert haar.z_moment(dim, 2) == pytest.approx(z.var())
    assert haar.z_moment(dim, 4) == pytest.approx((z.stats("k") + 3) * z.var() ** 2)
    # An outcome's probability is the mean of all z, so its skewness is that of their triples.
    assert haar.skewness(dim) * (dim - 2) / (dim - 1) ** 0.5 == pytest.approx(p.stats("s"))
    hits = np.arange(-1, 52)
    parity, outcome = stats.betabinom(50, dim / 2, dim / 2), stats.betabinom(50, 1, dim - 1)
    np.testing.assert_allclose(haar.parity_pmf(dim, 50, hits), parity.pmf(hits))
    np.testing.assert_allclose(haar.outcome_pmf(dim, dim, 50, hits), outcome.pmf(hits))
    assert haar.estimate_variance(dim, 50) == pytest.approx(parity.var() * 4 / 50**2)


@given(st.integers(4, 60), st.floats(0.01, 0.99))
def test_powers_are_unbiased_for_any_state(shots, p):
    hits = np.arange(shots + 1.0)[:, None]
    chances, column = stats.binom.pmf(hits[:, 0], shots, p), np.full_like(hits, shots)
    of_z = z_powers(2 * hits - shots, column)[..., 0] @ chances
    np.testing.assert_allclose(of_z, (2 * p - 1) ** np.arange(5), atol=1e-10)
    np.testing.assert_allclose(mean_probability_powers(hits, column) @ chances, p ** np.arange(5))


@pytest.mark.parametrize(("shots", "dim"), [(4, 4), (13, 4), (5, 8)])
def test_every_test_has_exactly_its_stated_mean_and_variance(shots, dim):
    tally = tally_moments(every_composition(shots, dim))
    for sums in (tally.modes, tally.collisions):
        np.testing.assert_allclose(sums.total, 0, atol=1e-9)
        np.testing.assert_allclose(sums.squares, sums.variance, rtol=1e-9)


@pytest.mark.parametrize(("shots", "dim"), [(4, 4), (25, 4), (5, 8)])
def test_the_histogram_of_the_exact_law_shows_nothing(shots, dim):
    width, lumps = scores_of_histogram(every_composition(shots, dim))
    np.testing.assert_allclose([width, *lumps.scores], 0, atol=1e-7)


@pytest.mark.parametrize(("shots", "total_qubits"), [(4, 3), (5, 3), (4, 4)])
def test_a_marginal_of_the_exact_law_has_exactly_its_own_law(shots, total_qubits):
    picks = combinations_with_replacement(range(2**total_qubits), shots)
    table = [np.bincount(np.array(each) % 4, minlength=4) for each in picks]
    counts = Counts(table).of_total(total_qubits)
    tally, (width, lumps) = tally_moments(counts), scores_of_histogram(counts)
    for sums in (tally.modes, tally.collisions):
        np.testing.assert_allclose(sums.total, 0, atol=1e-8)
        np.testing.assert_allclose(sums.squares, sums.variance, rtol=1e-9)
    np.testing.assert_allclose([width, *lumps.scores], 0, atol=1e-7)


@given(st.integers(2, 7), st.integers(0, 2**32))
def test_centred_parities_are_the_noiseless_ones_times_a_contrast(num_qubits, seed):
    rng = np.random.default_rng(seed)
    ideal = inputs.haar(rng, num_qubits, 1)
    ideal = np.vstack([ideal, ideal[:, ::-1]])  # Each qubit's mean is then exactly zero.
    rates, noisy = rng.uniform(0, 0.3, (num_qubits, 2)), inputs.white_noise(ideal, 0.6)
    for qubit, each in enumerate(rates):
        noisy = inputs.misread(noisy, *each, [qubit])
    centring = Centring.of(noisy, np.ones(2))
    contrasts = [
        np.prod([1 - rates[q].sum() for q in range(num_qubits) if subset >> q & 1])
        for subset in range(1, 2**num_qubits)
    ]
    expected = 0.6 * (ideal @ linalg.hadamard(2**num_qubits))[:, 1:] * contrasts
    np.testing.assert_allclose(centring.sums(noisy)[:, 1:] * centring.spreads, expected, atol=1e-12)


@given(st.integers(2, 14), st.integers(4, 200_000))
def test_bin_chances_match_a_sum_over_every_count(num_qubits, shots):
    dim, even = 2**num_qubits, np.arange(shots + 1)
    scale = histogram._bins_per_step(dim, np.array([float(shots)]))
    bins = np.minimum(np.abs(2 * even - shots) // 2 * scale, 29).astype(int)
    summed = np.bincount(bins, stats.betabinom.pmf(even, shots, dim / 2, dim / 2), minlength=30)
    chances = histogram._bin_sums(dim, np.array([float(shots)]), 30)[0, 0]
    np.testing.assert_allclose(chances, summed, atol=1e-8)


@given(st.integers(2, 4), st.integers(0, 2**32))
def test_features_follow_the_papers_equation_shot_by_shot(num_qubits, seed):
    rng = np.random.default_rng(seed)
    circuits = [rng.integers(2**num_qubits, size=shots) for shots in (5, 9, 20)]
    table = [np.bincount(outcomes, minlength=2**num_qubits) for outcomes in circuits]
    features = counts_to_features(np.array(table), moments=(1, 4, 7))
    for subset in range(1, 2**num_qubits):
        qubits = [qubit for qubit in range(num_qubits) if subset >> qubit & 1]
        z = np.array(
            [np.prod([2 * (each >> q & 1) - 1 for q in qubits], axis=0).mean() for each in circuits]
        )
        expected = [np.mean(z**order) for order in (1, 4, 7)]
        np.testing.assert_allclose(features[:, subset - 1], expected, atol=1e-12)
