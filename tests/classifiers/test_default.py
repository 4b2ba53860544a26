"""The bundled classifier, and the command that trains it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import inputs
from qiskit_tdesign import Haar, RandomClifford, analyze, simulate
from qiskit_tdesign.classifiers.default import load_default
from qiskit_tdesign.classifiers.default_inputs import Inputs, gaussian_accuracy, network_inputs
from qiskit_tdesign.classifiers.training.default_examples import make_examples
from qiskit_tdesign.statistics.tests.evidence import gather_evidence


def test_it_is_accurate_and_calibrated_on_fresh_data():
    rng, runs = np.random.default_rng(0), 150
    is_rc = np.repeat([False, True], runs)
    drawn = (simulate(RandomClifford(7) if rc else Haar(7), 500, 10_000, seed=rng) for rc in is_rc)
    answers = [load_default().classify(counts, gather_evidence(counts)) for counts in drawn]
    p_rc = np.array([answer.p_rc for answer in answers])
    errors = np.sum((p_rc > 0.5) != is_rc)
    assert errors <= stats.binom.isf(1e-4, 2 * runs, 0.07)
    # If it is calibrated, it errs as often as its own doubts add up to.
    doubts = np.minimum(p_rc, 1 - p_rc)
    assert abs(errors - doubts.sum()) < 4 * np.sqrt(np.sum(doubts * (1 - doubts)))
    assert answers[0].accuracy == pytest.approx(1 - doubts.mean(), abs=4 * stats.sem(doubts))


@given(st.integers(2, 9), st.integers(0, 2**32))
def test_more_evidence_of_any_kind_never_lowers_any_networks_answer(num_qubits, seed):
    rng = np.random.default_rng(seed)
    counts = inputs.haar_counts(rng, num_qubits, [rng.integers(4, 5000)] * rng.integers(1, 200))
    before = network_inputs(counts, gather_evidence(counts))
    rises = np.diag(rng.exponential(3, len(before.evidence)))
    log_odds = load_default().log_odds
    assert np.all(
        log_odds(replace(before, evidence=before.evidence + rises)) >= log_odds(before) - 1e-9
    )
    assert np.all(log_odds(replace(before, floor=before.floor + 5)) >= log_odds(before))


@pytest.mark.parametrize("num_qubits", [2, 7, 14])
def test_with_no_information_it_says_so(num_qubits):
    report = analyze(inputs.haar_counts(np.random.default_rng(0), num_qubits, [16]))
    assert report.p_rc_accuracy == 0.5
    assert report.p_rc == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("signal", [0.1, 3, 200])
def test_the_expected_accuracy_matches_the_closed_form_for_one_mode(signal):
    threshold = np.log1p(signal) * (1 + signal) / signal
    exact = (stats.chi2.cdf(threshold, 1) + stats.chi2.sf(threshold / (1 + signal), 1)) / 2
    assert gaussian_accuracy(np.array([signal])) == pytest.approx(exact, abs=2e-3)


def test_numpy_gives_what_the_trained_keras_network_gives(tmp_path):
    from qiskit_tdesign.classifiers.default_training import export, train_network

    examples = make_examples(tmp_path, 12, seed=0)
    network = train_network(examples, np.random.default_rng(0), epochs=3)
    arrays = [examples[name] for name in ("evidence", "context", "floor")]
    in_numpy = export([network]).log_odds(Inputs(*arrays))[0]
    np.testing.assert_allclose(in_numpy, np.ravel(network(arrays)), rtol=1e-4, atol=1e-4)
    assert export([network]).weights.keys() == load_default().weights.keys()
