"""The verdict, the design order and the causes, on inputs of known character."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import inputs
from benchmarks.verdict_table import ROWS
from qiskit_tdesign import LRC, Counts, NoisyLRC, RandomClifford, TDesignError, analyze, simulate
from qiskit_tdesign.statistics.tests.evidence import gather_evidence


def most_misses(runs, rate):
    """A sound procedure exceeds this in one seed of ten thousand."""
    return stats.binom.isf(1e-4, runs, rate)


@pytest.mark.parametrize(
    ("num_qubits", "circuits", "shots", "runs"),
    [
        (2, 10, (16, 16), 500),
        (3, 200, (4, 4), 300),
        (4, 60, (4, 3000), 300),
        (7, 50, (500, 500), 200),
        (12, 10, (16, 200), 60),
    ],
)
def test_false_alarms_stay_under_alpha(rng, num_qubits, circuits, shots, runs):
    drawn = rng.integers(*shots, size=(runs, circuits), endpoint=True)
    found = [gather_evidence(inputs.haar_counts(rng, num_qubits, each)).p_value for each in drawn]
    for alpha in (0.1, 0.01):
        assert np.sum(np.array(found) < alpha) <= most_misses(runs, alpha)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_known_inputs_get_their_answer(rng, row):
    misses = sum(not row.matches(analyze(row.draw(rng))) for _ in range(5))
    assert misses <= most_misses(5, 0.01)


@pytest.mark.parametrize("num_qubits", range(2, 15))
def test_thin_data_is_inconclusive_and_says_what_would_do(rng, num_qubits):
    report = analyze(inputs.haar_counts(rng, num_qubits, [100_000] * 2))
    assert report.verdict == report.verdict_up_to_noise == "inconclusive"
    assert f"{report.circuits_needed:,} circuits" in report.advice
    assert not any(report.meets_order(order) for order in (1, 2, 3, 4))


def test_even_one_circuit_fails_if_it_is_blatant():
    report = analyze(1000 * np.eye(1024, dtype=int)[:1])
    assert (report.verdict, report.p_rc > 0.9) == ("not_haar", True)


def test_the_circuits_needed_give_the_promised_resolution(rng):
    needed = analyze(inputs.haar_counts(rng, 4, [50] * 5), tolerance=0.3).circuits_needed
    z = 2 * stats.betabinom.rvs(50, 8, 8, size=400_000, random_state=rng) / 50 - 1
    second = (50 * z**2 - 1) / 49
    half_width = stats.norm.isf(0.005) * second.std() / second.mean() / np.sqrt(needed)
    assert half_width == pytest.approx(0.3, rel=0.01)


@pytest.mark.parametrize("num_qubits", [2, 3, 5, 8])
def test_an_exact_3_design_is_not_failed_below_order_4(rng, num_qubits):
    ensemble = RandomClifford(num_qubits, prep=None)
    found = [gather_evidence(simulate(ensemble, 300, 1000, seed=rng)) for _ in range(100)]
    assert sum(each.design_order(0.01) < 3 for each in found) <= most_misses(100, 0.01)


def test_a_2_design_fails_at_order_3_though_every_z_is_symmetric(rng):
    # A complete set of mutually unbiased bases: one basis in d + 1 is the measured one.
    probabilities = np.full((3000, 16), 1 / 16)
    aligned = rng.random(3000) < 1 / 17
    probabilities[aligned] = np.eye(16)[rng.integers(16, size=aligned.sum())]
    assert analyze(inputs.measure(rng, probabilities, 100)).design_order == 2


@pytest.mark.parametrize("p", [0.002, 0.02])
def test_noise_never_makes_a_deep_circuit_too_shallow(rng, p):
    assert analyze(simulate(NoisyLRC(5, 40, p), 1000, 1000, seed=rng)).causes == ("decohered",)


def test_uniform_output_is_decohered_even_behind_a_biased_readout(rng):
    uniform = np.full((500, 32), 1 / 32)
    assert analyze(inputs.measure(rng, uniform, 1000)).causes == ("decohered",)
    biased = analyze(inputs.measure(rng, inputs.misread(uniform, 0, 0.08), 1000))
    assert biased.causes == ("decohered", "biased")


def test_a_stuck_circuit_does_not_mask_the_rest(rng):
    probabilities = inputs.white_noise(inputs.haar(rng, 7, 1000), 0.9)
    probabilities[0] = np.eye(128)[0]
    report = analyze(inputs.measure(rng, probabilities, 1000))
    assert (report.verdict, report.p_rc > 0.9) == ("not_haar", True)


def test_moments_cover_their_closed_forms_with_unequal_shots(rng):
    # Each qubit of a product state has z uniform on [−1, 1].
    counts = inputs.measure(rng, inputs.product_states(rng, 3, 4000), rng.integers(4, 40, 4000))
    report = analyze(counts, alpha=1e-5)
    for order, weight in np.ndindex(4, 3):
        moment = report.moment(order + 1, weight + 1)
        assert moment.low < (order % 2 / (order + 2)) ** (weight + 1) < moment.high
        assert moment.high - moment.low < 0.1


def test_require_order_follows_the_design_order(rng):
    report = analyze(simulate(LRC(5, 4), 1000, 1000, seed=rng))
    assert [report.meets_order(order) for order in (1, 2, 3, 4)] == [True, False, False, False]


@given(st.integers(2, 5), st.integers(1, 12), st.integers(0, 2**32), st.sampled_from([0.01, 1, 99]))
def test_any_counts_give_a_finite_report_whatever_the_circuits_order(width, circuits, seed, peak):
    rng = np.random.default_rng(seed)
    ideal = rng.dirichlet(np.full(2**width, peak), circuits)
    counts = inputs.measure(rng, ideal, rng.integers(4, 10 ** rng.integers(1, 8), circuits))
    report, shuffled = analyze(counts), analyze(counts[rng.permutation(circuits)])
    assert 0 <= report.p_value <= 1
    assert shuffled.p_value == pytest.approx(report.p_value, rel=1e-4)
    assert shuffled.p_rc == pytest.approx(report.p_rc, abs=1e-3)
    assert "NaN" not in analyze(counts.replace(ideal=ideal)).to_json()


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (np.zeros((0, 4), int), {}, "No circuits"),
        ([[5, 5, 5, 5], [1, 1, 1, 0]], {}, "Circuit 1: Too few shots"),
        ([[5, -1, 5, 5]], {}, "Negative"),
        ([[5, 0.5, 5, 5]], {}, "Fractional"),
        ([[5, np.nan, 5, 5]], {}, "Fractional"),
        ([[5, 5, 5]], {}, r"2\^n columns"),
        ([[5, 5]], {}, "Too few qubits"),
        ([[5, 5, 5, 5]], {"alpha": 5}, "alpha"),
        ([[5, 5, 5, 5]], {"tolerance": 0}, "tolerance"),
        ([[5, 5, 5, 5]], {"classifier": "best"}, "Unknown classifier"),
    ],
)
def test_bad_input_is_refused_by_its_cause(table, options, cause):
    with pytest.raises(TDesignError, match=cause):
        analyze(Counts(table), **options)
