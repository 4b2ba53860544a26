"""Fidelities, blame, the verdict up to noise and the view by qubit."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import inputs
from qiskit_tdesign import NoisyLRC, RandomClifford, analyze, simulate
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.fidelity import purity_fidelity

IDEALS = {
    "haar": lambda rng, size: inputs.haar(rng, 5, size),
    "shallow": lambda rng, size: inputs.brickwork(rng, 5, size, 3),
    "clifford": lambda rng, size: simulate(
        RandomClifford(5, prep=None), size, 4, seed=rng, ideal=True
    ).ideal.astype(float),
}


def mildly_noisy(ideal):
    return inputs.misread(inputs.white_noise(ideal, 0.85), 0.015, 0.015)


@pytest.mark.parametrize("kind", IDEALS)
@pytest.mark.parametrize("estimator", [lambda case: case.xeb, purity_fidelity])
def test_intervals_cover_the_true_fidelity_at_their_rate(rng, kind, estimator):
    misses = 0
    for ideal in IDEALS[kind](rng, 400 * 40).reshape(400, 40, -1):
        counts = inputs.measure(rng, inputs.white_noise(ideal, 0.7), 60, ideal=ideal)
        estimate = estimator(Case(counts, None, alpha=0.1, tolerance=0.2))
        misses += not estimate.low < 0.7 < estimate.high
    assert stats.binom.ppf(1e-4, 400, 0.07) <= misses <= stats.binom.isf(1e-4, 400, 0.1)


@pytest.mark.parametrize(
    ("kind", "expected"), [("haar", "haar_like"), ("shallow", "not_haar"), ("clifford", "not_haar")]
)
def test_only_haar_data_is_haar_like_up_to_noise(rng, kind, expected):
    report = analyze(inputs.measure(rng, mildly_noisy(IDEALS[kind](rng, 1000)), 1000))
    assert (report.verdict, report.verdict_up_to_noise) == ("not_haar", expected)
    assert (report.purity_fidelity is None) == (kind != "haar")
    assert report.xeb_fidelity is report.ideal is report.blame is None


def test_nothing_is_haar_like_up_to_noise_once_no_contrast_is_left(rng):
    flat = inputs.white_noise(inputs.haar(rng, 5, 1000), 0.02)
    assert analyze(inputs.measure(rng, flat, 1000)).verdict_up_to_noise == "inconclusive"


@pytest.mark.parametrize(
    ("kind", "fidelity", "blame"),
    [
        ("haar", 1, None),
        ("haar", 0.8, "device"),
        ("shallow", 1, "circuits"),
        ("shallow", 0.3, "both"),
    ],
)
def test_blame_goes_where_the_fault_is(rng, kind, fidelity, blame):
    ideal = IDEALS[kind](rng, 600)
    counts = inputs.measure(rng, inputs.white_noise(ideal, fidelity), 1000, ideal=ideal)
    report = analyze(counts, alpha=1e-4)
    assert report.blame == blame
    assert ("too_shallow" in report.causes) == ("deeper" in report.advice) == (kind == "shallow")
    for estimate in (report.xeb_fidelity, report.purity_fidelity):
        assert estimate.low < fidelity < estimate.high


def test_swapped_results_are_the_wrong_circuit_with_or_without_noise(rng):
    ideal = inputs.haar(rng, 5, 600)
    swapped = np.roll(ideal, 1, axis=0)
    report = analyze(inputs.measure(rng, swapped, 1000, ideal=ideal))
    assert (report.verdict, report.causes) == ("wrong_circuit", ("wrong_circuit",))
    assert not report.meets_order(1)
    noisy = analyze(inputs.measure(rng, inputs.white_noise(swapped, 0.5), 1000, ideal=ideal))
    assert (noisy.verdict_up_to_noise, noisy.causes) == (
        "wrong_circuit",
        ("decohered", "wrong_circuit"),
    )


@pytest.mark.parametrize("p", [0.003, 0.02, 0.08])
@pytest.mark.parametrize("depth", [4, 20])
def test_incoherent_gate_noise_is_never_the_wrong_circuit(rng, depth, p):
    report = analyze(simulate(NoisyLRC(5, depth, p), 1500, 4000, seed=rng, ideal=True))
    assert "wrong_circuit" not in report.causes
    assert report.blame in ("device", "both")


@pytest.mark.parametrize(("zero_as_one", "one_as_zero"), [(0.1, 0.1), (0.5, 0.5), (0, 0.2), (0, 1)])
def test_a_bad_qubit_is_named_wherever_routing_leaves_it(rng, zero_as_one, one_as_zero):
    ideal = inputs.haar(rng, 4, 600)
    qubits = rng.permuted(np.tile([20, 21, 22, 23], (600, 1)), axis=1)
    noisy = ideal.copy()
    for bit in range(4):
        there = qubits[:, bit] == 22
        noisy[there] = inputs.misread(ideal[there], zero_as_one, one_as_zero, [bit])
    report = analyze(inputs.measure(rng, noisy, 1000, ideal=ideal, qubits=qubits), alpha=1e-4)
    assert report.suspect_qubits == (22,)
    assert "qubit 22" in report.advice
    assert "wrong_circuit" not in report.causes
    bad = report.per_qubit[2]
    assert bad.bias.low < one_as_zero - zero_as_one < bad.bias.high
    assert bad.contrast.low < 1 - one_as_zero - zero_as_one < bad.contrast.high


def test_a_nearly_perfect_device_does_not_get_the_circuits_blamed(rng):
    ideal = inputs.haar(rng, 7, 6000)
    report = analyze(inputs.measure(rng, inputs.white_noise(ideal, 0.991), 10_000, ideal=ideal))
    assert (report.causes, report.blame) == (("decohered",), "device")


@pytest.mark.parametrize(("fidelity", "coherent"), [(0.13, 0), (0.5, 0.7)])
def test_faint_output_of_other_circuits_is_not_haar_like_up_to_noise(rng, fidelity, coherent):
    sent, other = rng.normal(size=(2, 1000, 16, 2)).view(complex)[..., 0]
    ideal, ran = (
        abs(each) ** 2 for each in (sent, coherent**0.5 * sent + (1 - coherent) ** 0.5 * other)
    )
    ideal, ran = (each / each.sum(axis=1, keepdims=True) for each in (ideal, ran))
    report = analyze(inputs.measure(rng, inputs.white_noise(ran, fidelity), 10_000, ideal=ideal))
    assert report.verdict_up_to_noise in ("inconclusive", "wrong_circuit")


def test_swapped_results_of_a_3_design_meet_no_order(rng):
    ideal = IDEALS["clifford"](rng, 1000)
    report = analyze(inputs.measure(rng, np.roll(ideal, 1, axis=0), 1000, ideal=ideal))
    assert (report.design_order, report.repeated_circuits) == (3, 0)
    assert not report.meets_order(1)


def test_reruns_and_stale_results_are_told_apart(rng):
    ideal = np.repeat(inputs.haar(rng, 5, 60), 10, axis=0)
    assert analyze(inputs.measure(rng, ideal, 1000, ideal=ideal)).repeated_circuits == 540
    stale = analyze(inputs.measure(rng, ideal[[0] * 600], 1000, ideal=inputs.haar(rng, 5, 600)))
    assert (stale.blame, stale.suspect_qubits) == ("device", ())
    assert "stale results" in stale.advice


def test_purity_is_withheld_where_it_would_be_no_fidelity(rng):
    assert analyze(inputs.haar_counts(rng, 10, [4] * 100)).purity_fidelity is None
    ideal = inputs.haar(rng, 5, 300)
    stuck = inputs.measure(rng, inputs.misread(ideal, 0, 1, [2]), 1000, ideal=ideal)
    assert analyze(stuck).purity_fidelity is None
