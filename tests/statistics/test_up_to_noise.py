"""The order and P_RC up to noise, and the causes that lie in the circuits."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import excitation_preserving, real_amplitudes
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import random_clifford
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error
from scipy import stats

from benchmarks import inputs
from benchmarks.up_to_noise import CIRCUITS, ROWS, SHOTS, both_ways, exact
from qiskit_tdesign import (
    LRC,
    RDC,
    Haar,
    RandomClifford,
    Report,
    analyze,
    simulate,
    sweep,
    verify_design,
)
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.tests.moments import estimate_moments
from qiskit_tdesign.statistics.tests.tally import tally_moments
from tests.support import fez, line_chip, noisy_aer


def most_misses(runs, rate):
    return stats.binom.isf(1e-4, runs, rate)


def with_angles(rng, circuit, number):
    return circuit, rng.uniform(0, 4 * np.pi, (number, circuit.num_parameters))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.key)
def test_each_kind_of_circuit_gets_its_answer_at_a_fidelity_of_a_half(rng, row):
    ideals = (row.ideal(rng, 4) for _ in range(30))
    drawn = (inputs.measure(rng, inputs.noisy(rng, p, 0.5), SHOTS, ideal=p) for p in ideals)
    misses = 30 - np.sum([both_ways(row, counts) for counts in drawn], axis=0)
    assert misses.max() <= most_misses(30, 0.03)


@pytest.mark.parametrize("row", [ROWS[1], ROWS[2]], ids=lambda row: row.key)
def test_the_numbers_move_with_the_depth_on_a_fake_chip(row):
    report = verify_design(fez(), row.circuits(4, 0), shots=SHOTS, seed=0)
    assert (report.design_order, report.num_circuits) == (1, CIRCUITS)
    assert both_ways(row, report.counts) == [True, True]
    assert "up to noise" in str(report).splitlines()[0]


@pytest.mark.parametrize(
    ("width", "circuits", "shots", "fidelity"),
    [
        (2, 300, 500, 0.8),
        (3, 60, 100, 0.7),
        (8, 5, 1000, 0.5),
        (3, 1000, 8, 0.7),
        (5, 300, 1000, 0.95),
    ],
)
def test_false_alarms_up_to_noise_stay_under_alpha(rng, width, circuits, shots, fidelity):
    drawn = (inputs.noisy(rng, inputs.haar(rng, width, circuits), fidelity) for _ in range(150))
    reports = [analyze(inputs.measure(rng, each, shots), alpha=0.05) for each in drawn]
    assert sum(r.verdict_up_to_noise == "not_haar" for r in reports) <= most_misses(150, 0.05)
    assert not any(report.repeated_circuits for report in reports)


def test_the_shape_is_free_of_bias_at_few_and_unequal_shots(rng):
    noisy = inputs.noisy(rng, inputs.real_states(rng, 4, 40_000), 0.7, most_misread=0.1)
    shape = Case(inputs.measure(rng, noisy, rng.integers(10, 90, 40_000)), None, 0.01, 0.2).shape
    z, p = stats.beta(4, 4), stats.beta(0.5, 7.5)
    expected = p.stats("s") / stats.beta(1, 15).stats("s"), (3 + z.stats("k")) / (51 / 19)
    for measured, value in zip((shape.skewness, shape.kurtosis), expected, strict=True):
        assert abs(measured.value - value) < 4 * measured.error < 0.1


def test_rc_is_told_from_haar_as_often_as_the_report_says(rng):
    right, claimed = 0, []
    for is_rc in [False, True] * 60:
        ideal = exact(rng, (RandomClifford if is_rc else Haar)(5), 500)
        report = analyze(inputs.measure(rng, inputs.noisy(rng, ideal, 0.7), 1000))
        right += (report.p_rc_up_to_noise > 0.5) == is_rc
        claimed.append(report.p_rc_up_to_noise_accuracy)
    assert np.mean(claimed) > 0.85
    assert 120 - right <= most_misses(120, 1 - np.mean(claimed))


@pytest.mark.parametrize(
    "fidelities",
    [np.linspace(0.8, 0.3, 2000), np.repeat([0.7, 0.4], 1000), np.repeat([0.7, 0], [1900, 100])],
    ids=["sliding", "two days", "one dead job"],
)
def test_a_fidelity_that_changes_during_the_run_is_noise(rng, fidelities):
    noisy = inputs.white_noise(inputs.haar(rng, 5, 2000), fidelities[:, None])
    report = analyze(inputs.measure(rng, noisy, 5000), alpha=1e-3)
    assert report.verdict_up_to_noise == "haar_like"


def test_one_way_readout_errors_are_noise(rng):
    noisy = inputs.misread(inputs.white_noise(inputs.haar(rng, 5, 3000), 0.7), 0, 0.01)
    report = analyze(inputs.measure(rng, noisy, 2000))
    assert (report.design_order, report.verdict_up_to_noise) == (0, "haar_like")
    assert report.meets_order(4, up_to_noise=True)
    assert not report.meets_order(1)
    fidelity = f"{report.purity_fidelity.value:.2f}"
    assert str(report).startswith(f"Haar-like up to noise through order 4, at fidelity {fidelity}.")
    assert report.purity_fidelity.low < 0.7 * 0.995**5 < report.purity_fidelity.high


def test_real_states_do_not_pass_for_noiseless_haar_ones(rng):
    noisy = inputs.white_noise(inputs.real_states(rng, 7, 500), 0.71)
    report = analyze(inputs.measure(rng, noisy, 1000))
    assert (report.causes, report.purity_fidelity) == (("real_valued",), None)
    assert not report.meets_order(2)
    assert not report.meets_order(2, up_to_noise=True)


def test_white_noise_on_biased_circuits_is_not_the_wrong_circuit(rng):
    ideal = inputs.in_sectors(rng, 600, np.bitwise_count(np.arange(32)) == 1)
    report = analyze(inputs.measure(rng, inputs.noisy(rng, ideal, 0.6), 1000, ideal=ideal))
    assert (report.verdict_up_to_noise, report.causes) == ("not_haar", ("conserved_charge",))


def test_one_circuit_shows_no_symmetry():
    causes = analyze([{"0" * 10: 600, "1" * 10: 590}]).causes
    assert not {"conserved_charge", "parity_symmetry"} & {*causes}


def test_known_circuits_are_judged_where_the_shots_alone_could_not(rng):
    for ensemble, expected in (Haar(9), "haar_like"), (LRC(9, 14), "not_haar"):
        ideal = exact(rng, ensemble, 400)
        counts = inputs.measure(rng, inputs.noisy(rng, ideal, 0.5), 500)
        assert analyze(counts).verdict_up_to_noise == "inconclusive"
        assert analyze(counts.replace(ideal=ideal)).verdict_up_to_noise == expected


@pytest.mark.parametrize("known", [False, True])
def test_nothing_is_met_where_no_signal_is_left(rng, known):
    ideal = inputs.haar(rng, 5, 1000)
    flat = inputs.measure(rng, inputs.noisy(rng, ideal, 0), 1000, ideal=ideal if known else None)
    report = analyze(flat)
    assert (report.verdict_up_to_noise, report.doubt) == ("inconclusive", "little_signal")
    assert report.p_rc_up_to_noise == pytest.approx(0.5)
    assert not report.meets_order(1, up_to_noise=True)


def test_the_circuits_said_to_be_needed_settle_it(rng):
    def run(circuits):
        return analyze(
            inputs.measure(rng, inputs.noisy(rng, inputs.haar(rng, 2, circuits), 0.7), 999)
        )

    thin = run(400)
    assert f"Run {thin.circuits_to_resolve_up_to_noise:,} circuits" in thin.advice
    assert run(2 * thin.circuits_to_resolve_up_to_noise).verdict_up_to_noise == "haar_like"


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.15])
def test_relaxation_is_never_the_wrong_circuit(rate):
    model, error = NoiseModel(), amplitude_damping_error(rate)
    model.add_all_qubit_quantum_error(error.tensor(error), ["cz"])
    circuits = LRC(3, 12).sample(400, 0)
    report = verify_design(AerSimulator(noise_model=model), circuits, shots=4000, seed=0)
    assert "wrong_circuit" not in report.causes
    assert report.verdict_up_to_noise == ("inconclusive" if rate > 0.1 else "haar_like")


def test_a_clifford_brickwork_meets_no_order_that_its_error_bars_leave_open(rng):
    gates = [random_clifford(2, rng).to_circuit() for _ in range(300)]
    circuits = [QuantumCircuit(7) for _ in range(400)]
    for circuit in circuits:
        for pair in sum(LRC(7, 12).layers, ()):
            circuit.compose(gates[rng.integers(300)], pair, inplace=True)
    report = verify_design(AerSimulator(), circuits, seed=0)
    assert not report.meets_order(2)
    assert not report.meets_order(2, up_to_noise=True)
    assert report.design_order < 2 or "could miss an error of 20%" in " ".join(str(report).split())


def test_true_cliffords_meet_order_3_given_enough_of_them(rng):
    ensemble = RandomClifford(3, prep=None)
    thin = analyze(simulate(ensemble, 500, 1000, seed=rng))
    assert not thin.meets_order(3)
    assert f"{thin.circuits_to_resolve:,} circuits would not" in " ".join(str(thin).split())
    assert analyze(simulate(ensemble, 2 * thin.circuits_to_resolve, 1000, seed=rng)).meets_order(3)


@pytest.mark.parametrize("fidelity", [1, 0.5, 0.1])
def test_the_moments_intervals_cover_at_their_level_under_noise(rng, fidelity):
    misses = np.zeros(3)
    for _ in range(400):
        noisy = inputs.white_noise(inputs.haar(rng, 4, 200), fidelity)
        moments = estimate_moments(
            tally_moments(counts := inputs.measure(rng, noisy, 5000)), counts.shots, 0.1
        )
        chosen = [m for m in moments if (m.order, m.weight) in ((1, 1), (2, None), (4, None))]
        misses += [not m.low < m.haar * fidelity**m.order < m.high for m in chosen]
    assert stats.binom.ppf(1e-4, 400, 0.09) <= misses.min() <= misses.max() <= most_misses(400, 0.1)


def test_the_moments_intervals_cover_what_a_clifford_has_not_shown(rng):
    report = analyze(simulate(RandomClifford(9, prep=None), 200, 1000, seed=rng), alpha=1e-3)
    for weight in (1, 9):
        assert report.moment(2, weight).high > 1 / 513 < report.moment(4, weight).high


def kicked_ising(width, steps):
    circuit, fields = QuantumCircuit(width), ParameterVector("h", width)
    for _ in range(steps):
        circuit.rx(np.pi / 2, range(width))
        for qubit in range(width):
            circuit.rz(fields[qubit], qubit)
        for qubit in range(width - 1):
            circuit.rzz(np.pi / 2, qubit, qubit + 1)
    return circuit


def test_noiseless_circuits_are_never_decohered(rng):
    reports = [
        verify_design(AerSimulator(), RDC(5, 1).sample(300, 0), seed=0),
        verify_design(AerSimulator(), with_angles(rng, kicked_ising(5, 2), 300), seed=0),
        analyze(simulate(RDC(5, 1), 300, 1000, seed=0)),
        *sweep(RDC(5, 1), "iterations", [1], seed=0).reports,
    ]
    for report in reports:
        assert (report.causes, report.noisy) == (("too_shallow",), False)


def pair_rotations(width, layers):
    circuit = QuantumCircuit(width)
    angles = iter(ParameterVector("a", layers * (2 * width - 1)))
    for _ in range(layers):
        for qubit in range(width):
            circuit.rz(next(angles), qubit)
        for qubit in range(width - 1):
            circuit.rxx(next(angles), qubit, qubit + 1)
    return circuit


def half_filled(width, reps):
    circuit = QuantumCircuit(width)
    circuit.x(range(0, width, 2))
    return circuit.compose(excitation_preserving(width, "fsim", reps=reps))


@pytest.mark.parametrize(
    ("circuit", "cause", "words"),
    [
        (real_amplitudes(4, reps=20), "real_valued", "complex phases"),
        (half_filled(4, 4), "conserved_charge", "number of 1s"),
        (pair_rotations(4, 12), "parity_symmetry", "parity"),
        (LRC(4, 3).sample(1, 0).template, "too_shallow", "deeper"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_each_way_to_scramble_too_little_gets_its_own_advice(rng, circuit, cause, words):
    backend = noisy_aer(readout=[[0.98, 0.02], [0.06, 0.94]])
    counts = verify_design(backend, with_angles(rng, circuit, 1200), seed=0).counts
    for report in map(analyze, (counts, counts.replace(ideal=None))):
        assert report.causes[0] == cause
        assert words in report.advice


def test_a_seeded_sampler_is_named_and_its_bias_is_not_believed():
    circuits = list(Haar(4).sample(400, 0))
    report = analyze(StatevectorSampler(seed=7).run(circuits, shots=50).result())
    assert (report.verdict, report.causes) == ("inconclusive", ("shared_seed",))
    assert "seed" in report.advice
    assert not report.meets_order(1)


@pytest.mark.parametrize("shots", [100, 256, 1000])
@pytest.mark.parametrize("known", [False, True])
def test_one_stream_is_named_at_any_shots_and_no_device_is_blamed(rng, shots, known):
    ideal = inputs.haar(rng, 8, 1000)
    report = analyze(
        inputs.from_one_stream(rng, ideal, shots).replace(ideal=ideal if known else None)
    )
    assert (report.causes, report.blame, report.suspect_qubits) == (("shared_seed",), None, ())


def test_one_circuit_from_one_stream_has_no_variation(rng):
    same = inputs.from_one_stream(rng, inputs.haar(rng, 4, 1).repeat(300, axis=0), 100)
    assert analyze(same).causes == ("no_variation",)


def test_one_stream_does_not_excuse_shallow_circuits(rng):
    report = analyze(inputs.from_one_stream(rng, inputs.brickwork(rng, 5, 500, 2), 1000))
    assert (report.verdict_up_to_noise, report.causes) == (
        "not_haar",
        ("too_shallow", "shared_seed"),
    )


@pytest.mark.parametrize("size", [3, 7])
def test_a_suspect_of_our_own_choosing_comes_with_a_better_chain(rng, size):
    counts = verify_design(line_chip(size), LRC(3, 12).sample(400, 0), seed=0).counts
    bad = counts.metadata["qubits"][0]
    worse = rng.multinomial(1000, inputs.misread(counts.table / 1000, 0.1, 0.1, [0]))
    advice = analyze(counts.replace(table=worse)).advice
    assert f"without qubit {bad}" in advice
    if size == 3:
        assert "another chip" in advice
    else:
        chain = json.loads(advice.partition("qubits=")[2].partition("]")[0] + "]")
        assert bad not in chain
        assert np.abs(np.diff(chain)).tolist() == [1, 1]


@given(
    st.integers(2, 5),
    st.integers(1, 40),
    st.integers(0, 2**32),
    st.sampled_from([0.01, 1, 99]),
    st.sampled_from([0, 1, 200]),
    st.booleans(),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_noisy_counts_give_a_report_that_saves(width, circuits, seed, peak, unmeasured, known):
    rng = np.random.default_rng(seed)
    ideal = rng.dirichlet(np.full(2**width, peak), circuits)
    noisy = inputs.noisy(rng, ideal, rng.random(), most_misread=rng.choice([0.03, 1]))
    shots = rng.integers(4, 10 ** rng.integers(1, 8), circuits)
    counts = inputs.measure(rng, noisy, shots, ideal=ideal if known else None)
    report = analyze(counts, total_qubits=width + unmeasured)
    assert Report.from_json(report.to_json()) == report
    assert 0 <= report.p_rc_up_to_noise <= 1
