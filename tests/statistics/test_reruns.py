"""Circuits that ran more than once count once."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import inputs
from benchmarks.up_to_noise import exact
from qiskit_tdesign import LRC, Haar, RandomClifford, analyze, load_counts
from qiskit_tdesign.statistics.reruns import merge_reruns
from tests.readers.formats import executor_json, save
from tests.support import statevector_output

ORDERS = {
    "blocks": lambda rng, size: np.repeat(np.arange(size), 3),
    "rounds": lambda rng, size: np.tile(np.arange(size), 3),
    "both": lambda rng, size: np.tile(np.repeat(np.arange(size), 2), 3),
    "uneven": lambda rng, size: np.repeat(np.arange(size), rng.integers(1, 6, size)),
    "shuffled": lambda rng, size: rng.permutation(np.repeat(np.arange(size), 3)),
}


@pytest.mark.parametrize("order", ORDERS)
def test_reruns_are_recognised_from_the_counts(rng, order):
    rows = ORDERS[order](rng, 400)
    counts = inputs.measure(rng, inputs.haar(rng, 6, 400)[rows], 1000)
    report = analyze(counts, alpha=1e-3)
    merged = {tuple(row) for row in np.asarray(report.counts)}
    # Shot noise parts a pair of reruns about once in 10,000 times.
    assert sum(tuple(np.asarray(counts)[rows == c].sum(0)) in merged for c in range(400)) >= 397
    assert report.num_circuits + report.repeated_circuits == len(rows)
    assert report.counts.shots.sum() == counts.shots.sum()
    assert report.verdict != "not_haar"
    assert "rows were reruns" in " ".join(str(report).split())


@pytest.mark.parametrize("order", ["blocks", "rounds", "both"])
@pytest.mark.parametrize("ensemble", [Haar(2), RandomClifford(4, prep=None), Haar(9)], ids=repr)
def test_regular_reruns_show_where_no_two_rows_alone_would(rng, ensemble, order):
    noisy = inputs.noisy(rng, exact(rng, ensemble, 500), 0.8)[ORDERS[order](rng, 500)]
    assert len(merge_reruns(inputs.measure(rng, noisy, 400))) == 500


def test_known_circuits_show_reruns_in_any_order_and_may_be_given_once(rng):
    circuits = Haar(2).sample(60, 0)
    ideal = statevector_output(circuits)
    rows = ORDERS["shuffled"](rng, 60)
    counts = inputs.measure(rng, ideal[rows], 10)
    assert analyze(counts, circuits=[circuits[int(row)] for row in rows]).num_circuits == 60
    report = analyze(inputs.measure(rng, np.tile(ideal, (3, 1)), 1000), circuits=circuits)
    assert (report.num_circuits, report.xeb_fidelity.value) == (60, pytest.approx(1, abs=0.05))


@pytest.mark.parametrize(("names_are_true", "expected"), [(True, 200), (False, 600)])
def test_names_show_reruns_only_if_the_counts_agree(rng, names_are_true, expected):
    rows = ORDERS["shuffled"](rng, 200)
    ideal = inputs.haar(rng, 2, 200)[rows] if names_are_true else inputs.haar(rng, 2, 600)
    results = [
        {
            "header": {"name": f"circuit-{row}", "memory_slots": 2},
            "data": {"counts": {hex(outcome): int(n) for outcome, n in enumerate(counts)}},
        }
        for row, counts in zip(rows, inputs.measure(rng, ideal, 100).table, strict=True)
    ]
    assert analyze({"results": results}).num_circuits == expected


@pytest.mark.parametrize("axis", [0, 1])
def test_a_twirled_executor_results_randomisations_are_more_shots(rng, tmp_path, axis):
    ideal = inputs.white_noise(inputs.haar(rng, 4, 150), 0.6)
    outcomes = np.array([rng.choice(16, (32, 16), p=row) for row in ideal]).swapaxes(0, 1 - axis)
    flips = rng.random((*outcomes.shape[:2], 1, 4)) < 0.5
    bits = (outcomes[..., None] >> np.arange(4) & 1).astype(bool) ^ flips
    path = save(tmp_path, "data.json", executor_json([{"c": bits, "measurement_flips.c": flips}]))
    by_circuit = outcomes.swapaxes(0, 1 - axis).reshape(150, -1)
    assert np.array_equal(load_counts(path), [np.bincount(row, minlength=16) for row in by_circuit])


@given(
    st.sampled_from(
        [Haar, RandomClifford, lambda n: RandomClifford(n, prep=None), lambda n: LRC(n, 2)]
    ),
    st.integers(3, 6),
    st.sampled_from([4, 100, 100_000]),
    st.integers(0, 2**32),
)
def test_independent_circuits_are_never_merged(ensemble, width, shots, seed):
    rng = np.random.default_rng(seed)
    counts = inputs.measure(rng, inputs.noisy(rng, exact(rng, ensemble(width), 300), 0.9), shots)
    assert merge_reruns(counts) is counts


@pytest.mark.parametrize("fidelity", [1, 0.5])
def test_circuits_that_a_symmetry_brings_close_are_not_merged(rng, fidelity):
    ideal = inputs.in_sectors(rng, 600, np.bitwise_count(np.arange(64)) == 3)
    counts = inputs.measure(rng, inputs.white_noise(ideal, fidelity), 1000)
    assert merge_reruns(counts) is counts


def test_one_circuit_throughout_is_not_merged_but_fails(rng):
    report = analyze(inputs.measure(rng, inputs.repeated_with_drift(rng, 4, 300), 100_000))
    assert (report.num_circuits, report.causes) == (300, ("no_variation",))
