import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from qiskit_tdesign.studies.curves import Curve, measured_share, wilson_interval
from qiskit_tdesign.studies.results import Table, Value


def curve_of(depths, shares, vectors=100):
    votes = np.arange(vectors) < np.array(shares)[:, None] * vectors
    return Curve(depths, votes[:, None])


@given(st.integers(1, 500), st.floats(0, 1))
def test_the_band_is_wilsons_interval(count, share):
    hits = round(share * count)
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    np.testing.assert_allclose(wilson_interval(np.array(hits / count), count), expected, atol=1e-4)


def test_the_transition_is_the_last_fall_through_a_half():
    curve = curve_of([2, 4, 6, 8, 10], [0, 1, 0.75, 0.25, 0])
    assert curve.transition().value == pytest.approx(7)


@pytest.mark.parametrize("shares", [[0, 0.25, 0], [1, 0, 1], [1, 1, 0.5]])
def test_a_curve_that_does_not_fall_for_good_has_no_transition(shares):
    assert curve_of([2, 4, 6], shares).transition() is None


def test_the_transitions_error_is_its_scatter_over_runs():
    rng, shares = np.random.default_rng(0), np.array([0.9, 0.7, 0.3, 0.1])[:, None, None]
    runs = [Curve([2, 4, 6, 8], rng.random((4, 1, 200)) < shares).transition() for _ in range(60)]
    # The scatter of 60 runs is known to 9%.
    scatter = np.std([run.value for run in runs], ddof=1)
    assert np.mean([run.error for run in runs]) == pytest.approx(scatter, rel=0.3)


def test_bars_are_over_classifiers():
    disagreeing = Curve([1], np.array([[[True] * 4, [False] * 4]]))
    assert disagreeing.series("").spread == [0.5]
    assert disagreeing.value(0).value == 0.5


def test_standard_errors_are_binomial_and_do_not_vanish_when_few_vectors_agree():
    assert curve_of([1], [0.25], 10_000).value(0).error == pytest.approx(0.00433, rel=0.01)
    assert measured_share(0.25, 10_000).error == pytest.approx(0.00433, rel=0.01)
    assert curve_of([1], [1], 8).value(0).error == pytest.approx(measured_share(1, 8).error)
    assert measured_share(1, 8).error > 0.05


def test_a_table_prints_as_markdown():
    table = Table("Title.", ["a", "b"], [[Value(0.5, 0.0123), None], [10_000, 0.25]])
    assert str(table).splitlines() == [
        "Title.",
        "",
        "| a             | b     |",
        "|---------------|-------|",
        "| 0.500 ± 0.012 | –     |",
        "| 10,000        | 0.250 |",
    ]
