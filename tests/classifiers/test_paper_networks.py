from importlib.resources import files

import numpy as np
import pytest

from qiskit_tdesign import (
    LRC,
    Counts,
    Haar,
    RandomClifford,
    TDesignError,
    analyze,
    make_dataset,
    paper_networks,
    simulate,
)
from qiskit_tdesign.classifiers.paper import PAPER_CIRCUITS, PAPER_MOMENTS, PAPER_SHOTS


def fresh_vectors(ensemble, count):
    budget = PAPER_CIRCUITS[ensemble.n], PAPER_SHOTS
    return make_dataset(ensemble, count, *budget, moments=PAPER_MOMENTS, seed=1, threads=1)


@pytest.mark.parametrize(("qubits", "count"), [(7, 100), (10, 20)])
def test_the_networks_reach_their_stated_accuracy_on_fresh_vectors(qubits, count):
    rc, haar = fresh_vectors(RandomClifford(qubits), count), fresh_vectors(Haar(qubits), count)
    for moment in PAPER_MOMENTS:
        networks = paper_networks(qubits, moment)
        on_rc, on_haar = (
            networks.predict(rc.features(moment)),
            networks.predict(haar.features(moment)),
        )
        stated = networks.accuracy["nn"].test
        assert on_rc.shape == (10, count)
        error = np.sqrt(stated * (1 - stated) / (2 * count))
        assert abs(np.mean([on_rc, ~on_haar]) - stated) < 3 * error


@pytest.mark.parametrize(
    ("qubits", "moment", "paper"),
    [(7, 4, 0.847), (10, 4, 0.675), (10, 6, 0.774), (10, 8, 0.791), (10, 10, 0.784)],
)
def test_the_stated_accuracies_are_the_papers_or_better(qubits, moment, paper):
    assert paper_networks(qubits, moment).accuracy["nn"].test > paper - 0.03


def test_p_rc_over_many_vectors_is_the_share_taken_for_rc():
    networks, vectors = paper_networks(7), fresh_vectors(LRC(7, 18), 12).features(4)
    shares = networks.predict(vectors).mean(axis=1)
    found = networks.classify_vectors(vectors)
    assert (found.p_rc, found.p_rc_std) == pytest.approx((shares.mean(), shares.std()))


@pytest.mark.parametrize(("name", "moment"), [("paper", 4), ("paper-k8", 8)])
def test_analyze_takes_them_by_name(name, moment):
    report = analyze(simulate(LRC(7, 12), 10_000, 10_000, seed=1), classifier=name)
    assert report.p_rc > 0.5
    assert report.p_rc_accuracy == paper_networks(7, moment).accuracy["nn"].test
    assert report.metadata["classifier"] == name


def test_their_blind_spot_does_not_pass_a_shallow_noisy_device():
    ideal = simulate(LRC(7, 12), 10_000, 10_000, seed=1, ideal=True)
    haar_fourth_moment = 3 / (129 * 131)
    z = np.asarray(ideal.ideal) @ (
        1 - 2 * (np.bitwise_count(np.arange(128)[:, None] & np.arange(1, 128)) % 2.0)
    )
    # White noise scales every z, here by as much as cancels the excess of the mean feature.
    contrast = (haar_fourth_moment / np.mean(z**4)) ** 0.25
    chances = contrast * ideal.ideal.astype(float) + (1 - contrast) / 128
    table = np.random.default_rng(1).multinomial(10_000, chances / chances.sum(1, keepdims=True))
    paper, default = (analyze(Counts(table), classifier=name) for name in ("paper", "default"))
    assert paper.verdict == default.verdict == "not_haar"
    assert paper.p_value == default.p_value
    assert paper.p_rc < 0.5 < default.p_rc


@pytest.mark.parametrize("budget", [(7, 500, 10_000), (7, 10_000, 1000), (5, 10_000, 10_000)])
def test_other_budgets_are_pointed_to_the_default_and_train(budget):
    qubits, circuits, shots = budget
    with pytest.raises(TDesignError, match=f"not {qubits} qubits.*default classifier.*`train`"):
        analyze(simulate(Haar(qubits), circuits, shots, seed=1), classifier="paper")


def test_other_widths_and_moments_are_refused():
    with pytest.raises(TDesignError, match="paper-k4, paper-k6"):
        analyze(simulate(Haar(2), 10, 10, seed=1), classifier="paper-k5")
    with pytest.raises(TDesignError, match="7 or 10 qubits"):
        paper_networks(8)


def test_everything_bundled_is_under_10_megabytes():
    bundled = [each for each in files("qiskit_tdesign_pretrained").iterdir() if each.is_file()]
    assert sum(len(each.read_bytes()) for each in bundled) < 10**7
