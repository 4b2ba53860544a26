"""Counts past 14 qubits: holding, reading, judging and running them."""

import json
from collections import Counter
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeFez
from scipy.stats import binom

from benchmarks import inputs
from qiskit_tdesign import (
    LRC,
    RDC,
    Brickwork,
    Counts,
    Haar,
    RandomClifford,
    Report,
    TDesignError,
    analyze,
    collect,
    load_counts,
    plan,
    submit,
    verify_design,
)
from qiskit_tdesign.loading import as_counts
from qiskit_tdesign.runners.ideal import Noiseless
from tests.runners.stand_in import StandIn


def uniform(rng, num_qubits, circuits, shots):
    return inputs.biased_coins(rng, np.full((circuits, num_qubits), 0.5), shots)


@st.composite
def count_dicts(draw):
    width = draw(st.sampled_from([15, 63, 64, 65, 129, 1024]))
    keys = st.integers(0, 2**width - 1).map(lambda number: f"{number:0{width}b}")
    rows = st.dictionaries(keys, st.integers(1, 1000), min_size=1, max_size=6)
    return width, draw(st.lists(rows, min_size=1, max_size=4))


@settings(max_examples=40)
@given(count_dicts())
def test_counts_keep_every_outcome_through_saving_slicing_and_reversing(drawn):
    width, dicts = drawn
    counts = as_counts(dicts, num_qubits=width)
    assert counts.to_dicts() == dicts
    assert Counts.from_dict(json.loads(json.dumps(counts.to_dict()))) == counts
    assert Counts.concatenate([counts[::-1], counts[:1]]).to_dicts() == [*dicts[::-1], dicts[0]]
    backwards = [{key[::-1]: hits for key, hits in row.items()} for row in dicts]
    assert as_counts(backwards, num_qubits=width, bit_order="big").to_dicts() == dicts


def test_shots_and_their_slices_are_read_as_qiskit_counts_them(rng):
    shots = uniform(rng, 100, 3, 50)
    assert as_counts(shots).to_dicts() == [each.get_counts() for each in shots]
    sliced = as_counts(shots, register="[10:80]")
    assert sliced.to_dicts() == [each.slice_bits(range(10, 80)).get_counts() for each in shots]
    assert sliced.total_qubits == 100


def test_a_table_is_given_only_where_it_fits(rng):
    table = rng.multinomial(100, inputs.haar(rng, 15, 3))
    assert np.array_equal(np.asarray(Counts(table)), table)
    with pytest.raises(TDesignError, match="too large to hold"):
        np.asarray(as_counts(uniform(rng, 60, 3, 10)))


def test_a_whole_chips_register_with_idle_qubits_is_refused(rng):
    chances = np.tile(np.r_[np.full(20, 0.5), np.full(30, 0.02)], (20, 1))
    with pytest.raises(TDesignError, match=r'register="\[0:20\]"'):
        analyze(inputs.biased_coins(rng, chances, 200))


@pytest.mark.parametrize("budget", [(15, 20, 500), (30, 20, 50), (156, 10, 20)])
def test_false_alarms_stay_under_alpha(rng, budget):
    trials, alarms = 40, 0
    for _ in range(trials):
        counts, ideal = inputs.wide_haar(rng, *budget)
        alarms += analyze(counts, ideal=ideal, alpha=0.05).verdict == "not_haar"
    assert alarms <= binom.isf(1e-3, trials, 0.05)


def test_collisions_tell_haar_from_uniform_noise_at_22_qubits(rng):
    report = analyze(inputs.wide_haar(rng, 22, 40, 10_000)[0], alpha=1e-3)
    assert report.anticoncentration.low < 2 < report.anticoncentration.high
    # 954 pairs coincide, so 10% is three standard errors.
    assert report.anticoncentration.value == pytest.approx(2, rel=0.1)
    assert report.verdict == "inconclusive"
    assert analyze(uniform(rng, 22, 40, 10_000), alpha=1e-3).causes == ("decohered",)


def test_what_uniform_noise_would_give_is_never_haar_like(rng):
    report = analyze(uniform(rng, 60, 40, 1000), alpha=1e-3)
    assert (report.verdict, report.verdict_up_to_noise) == ("inconclusive", "inconclusive")
    assert "ideal=" in report.advice
    counts, ideal = inputs.wide_haar(rng, 60, 40, 500, fidelity=0)
    report = analyze(counts, ideal=ideal, alpha=1e-3)
    assert (report.verdict, report.verdict_up_to_noise) == ("not_haar", "inconclusive")


def test_the_qubits_that_are_not_entangled_are_found(rng):
    assert analyze(inputs.biased_coins(rng, rng.random((40, 156)), 200)).causes == ("too_shallow",)
    chances = np.full((40, 156), 0.5)
    chances[:, 77] = rng.random(40)
    report = analyze(inputs.biased_coins(rng, chances, 200), alpha=1e-3)
    assert report.causes == ("too_shallow",)
    assert report.per_qubit[77].spread.low < 1 / 3 < report.per_qubit[77].spread.high
    assert "greatest on qubit 77" in str(report)


def test_readout_bias_and_crosstalk_are_no_fault_of_the_circuits(rng):
    bits = rng.random((40, 2000, 50)) < rng.uniform(0.46, 0.5, 50)
    bits[..., 1:] |= bits[..., :-1] & (rng.random((40, 2000, 49)) < 0.03)
    report = analyze(list(map(inputs.as_shots, bits)), alpha=1e-3)
    assert (report.causes, report.verdict_up_to_noise) == (("biased",), "inconclusive")


def test_one_circuit_run_many_times_is_no_ensemble(rng):
    (whole,), (ideal,) = inputs.wide_haar(rng, 18, 1, 20_000)
    shots = rng.permutation(list(whole.elements())).reshape(5, -1)
    report = analyze([Counter(row.tolist()) for row in shots], ideal=[ideal] * 5)
    assert (report.verdict_up_to_noise, report.causes) == ("not_haar", ("no_variation",))


def test_reruns_of_known_circuits_are_merged(rng):
    ideal = inputs.haar(rng, 15, 12).repeat(5, axis=0)
    table = rng.multinomial(500, ideal)
    report = analyze(table, ideal=ideal, alpha=1e-3)
    assert (report.repeated_circuits, report.causes) == (48, ())
    assert np.array_equal(np.asarray(report.counts), table.reshape(12, 5, -1).sum(axis=1))
    assert report.linear_xeb.value == pytest.approx(
        2**15 * np.sum(table * ideal) / 30_000 - 1, 1e-5
    )


def test_copies_of_rows_are_no_new_shots(rng):
    shots = uniform(rng, 40, 10, 100)
    assert analyze(shots * 3).counts.to_dicts() == [each.get_counts() for each in shots]


def test_a_few_stuck_shots_or_a_stuck_qubit_are_the_devices_fault(rng):
    ideal = inputs.haar(rng, 15, 40)
    stuck = 0.995 * inputs.white_noise(ideal, 0.5) + 0.005 * (np.arange(2**15) == 0)
    for output in (stuck, inputs.misread(ideal, 0, 0.9, qubits=[7])):
        report = analyze(rng.multinomial(2000, output), ideal=ideal, alpha=1e-3)
        assert (set(report.causes), report.blame) == ({"biased", "decohered"}, "device")


@pytest.mark.parametrize("shots", [4, 5, 11, 22, 31])
def test_any_few_shots_will_do(rng, shots):
    assert analyze(uniform(rng, 40, 5, shots), alpha=1e-3).verdict == "inconclusive"


def test_some_outcomes_probabilities_give_no_marginal(rng):
    counts, ideal = inputs.wide_haar(rng, 40, 4, 50)
    with pytest.raises(TDesignError, match="some of their bits"):
        analyze(counts, ideal=ideal, register="[0:39]")


def test_circuits_in_alphabetical_order_are_paired_by_the_counts(rng):
    ideal, names = inputs.haar(rng, 15, 12), [f"r{number}" for number in range(12)]
    counts = Counts(rng.multinomial(2000, inputs.white_noise(ideal, 0.2))).to_dicts()
    report = analyze(
        dict(zip(names, counts, strict=True)), ideal=ideal[np.argsort(names)], alpha=1e-3
    )
    assert report.xeb_fidelity.low < 0.2 < report.xeb_fidelity.high


def _where(allowed):
    def draw(rng, width, size):
        rows = inputs.haar(rng, width, size) * allowed(np.bitwise_count(np.arange(2**width)))
        return rows / rows.sum(axis=1, keepdims=True)

    return draw


@pytest.mark.parametrize("width", [14, 15])
@pytest.mark.parametrize(
    ("draw", "fidelity", "cause"),
    [
        (inputs.haar, 0.5, "decohered"),
        (inputs.product_states, 1, "too_shallow"),
        (inputs.real_states, 1, "real_valued"),
        (_where(lambda ones: ones % 2 == 0), 1, "parity_symmetry"),
        (_where(lambda ones: ones == 7), 1, "conserved_charge"),
    ],
)
def test_the_cause_is_the_same_on_both_sides_of_the_step(rng, width, draw, fidelity, cause):
    ideal = draw(rng, width, 40)
    table = rng.multinomial(1000, inputs.white_noise(ideal, fidelity))
    assert analyze(table, ideal=ideal, alpha=1e-3).causes == (cause,)


def test_shot_noise_is_no_conserved_parity(rng):
    for _ in range(2):
        report = analyze(rng.multinomial(1000, inputs.product_states(rng, 14, 40)))
        assert report.causes == ("too_shallow",)


@pytest.fixture
def folders(rng, tmp_path):
    """Counts of 40 qubits under tuples, and amplitudes as text. The files are numbered."""
    counts, ideal = inputs.wide_haar(rng, 40, 32, 150, fidelity=0.6)
    for name in ("counts", "amplitudes"):
        (tmp_path / name).mkdir()
    for number, (hits, chances) in enumerate(zip(counts, ideal, strict=True)):
        keys = {key: str(tuple(map(int, key[::-1]))) for key in hits}
        phases = np.exp(2j * np.pi * rng.random(len(keys)))
        texts = map(str, (np.sqrt(list(chances.values())) * phases).tolist())
        for name, values in {"counts": hits.values(), "amplitudes": texts}.items():
            record = dict(zip(keys.values(), values, strict=True))
            (tmp_path / name / f"N40_r{number}_{name}.json").write_text(json.dumps(record))
    xeb = 2.0**40 * np.mean([p for row in ideal for p in row.values()]) - 1
    return tmp_path / "counts", tmp_path / "amplitudes", xeb


def test_folders_of_counts_and_amplitudes(folders, tmp_path):
    counts, amplitudes, xeb = folders
    report = analyze(counts, ideal=amplitudes, alpha=1e-3, tolerance=0.3)
    assert report.linear_xeb.value == pytest.approx(xeb, rel=1e-5)
    assert report.linear_xeb.low < 0.6 < report.linear_xeb.high
    assert (report.verdict, report.verdict_up_to_noise) == ("not_haar", "haar_like")
    report.save(tmp_path / "report.json")
    assert Report.from_json((tmp_path / "report.json").read_text()) == report
    assert load_counts(tmp_path / "report.json").to_dicts() == report.counts.to_dicts()
    assert "Porter-Thomas" in report.to_html()
    assert len(report.plot().axes) == 3

    (counts / "N40_r3_counts.json").unlink()
    assert "1 of the 32 circuits have no counts" in str(analyze(counts, ideal=amplitudes))
    (amplitudes / "N40_r5_amplitudes.json").replace(amplitudes / "N40_r4_amplitudes.json")
    with pytest.raises(TDesignError, match="r5"):
        analyze(counts, ideal=amplitudes)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda ideal: ideal[::-1], "lacks 50 of the 50 outcomes"),
        (lambda ideal: ideal[:2], "do not match"),
        (lambda ideal: [dict.fromkeys(row, 1.0) for row in ideal], "add up to 50"),
        (lambda ideal: [dict.fromkeys(row, "much") for row in ideal], "not probabilities"),
        (lambda ideal: np.full((4, 8), 1 / 8), "does not match"),
        (lambda ideal: "no such file.json", "Cannot read"),
    ],
)
def test_probabilities_that_do_not_fit_are_refused(rng, spoil, words):
    counts, ideal = inputs.wide_haar(rng, 40, 4, 50)
    with pytest.raises(TDesignError, match=words):
        analyze(counts, ideal=spoil(ideal))


def test_probabilities_that_are_not_porter_thomas_fail(rng):
    counts, ideal = inputs.wide_haar(rng, 50, 20, 300)
    flat = [dict.fromkeys(row, 2.0**-49) for row in ideal]
    assert (report := analyze(counts, ideal=flat)).xeb_fidelity is None
    assert report.causes == ("clifford_like",)
    # Each circuit's own Σ p² is still 2 / 2^n.
    narrow = [{key: rng.gamma(8, 0.25) / 2**50 for key in row} for row in ideal]
    assert analyze(counts, ideal=narrow).verdict_up_to_noise == "not_haar"


@pytest.mark.parametrize("width", [5, 17])
def test_circuits_amplitudes_and_the_seen_outcomes_give_one_cross_entropy(rng, width):
    sample = LRC(width, 6).sample(3, seed=1)
    states = [Statevector(each.remove_final_measurements(False)) for each in sample]
    table = rng.multinomial(20, [each.probabilities() for each in states])
    expected = 2**width * np.sum(table * [each.probabilities() for each in states]) / 60 - 1
    seen = [
        {f"{at:0{width}b}": state.data[at] for at in np.flatnonzero(row)}
        for state, row in zip(states, table, strict=True)
    ]
    for known in ({"circuits": sample}, {"ideal": states}, {"ideal": seen}):
        assert analyze(table, **known).linear_xeb.value == pytest.approx(expected, rel=1e-4)


def test_amplitudes_in_the_other_bit_order_are_recognised(rng):
    ideal = inputs.haar(rng, 15, 3)
    backwards = ideal.reshape(3, *[2] * 15).transpose(0, *range(15, 0, -1)).reshape(3, -1)
    table = rng.multinomial(1000, ideal)
    assert analyze(table, ideal=backwards).linear_xeb == analyze(table, ideal=ideal).linear_xeb


def test_ensembles_build_at_any_width_unless_they_take_2_to_the_n_gates():
    for ensemble in (LRC(200, 2), Brickwork(200, 2), RDC(40, 1), RandomClifford(70, None)):
        assert ensemble.sample(2, seed=1)[1].count_ops()["measure"] == ensemble.n
    for build in (Haar, RandomClifford, lambda n: RDC(n, 1, "full")):
        with pytest.raises(TDesignError, match="stops at 14"):
            build(15)


def test_flips_are_undone_on_more_qubits_than_a_mask_has_bits():
    backend, sample = AerSimulator(method="matrix_product_state"), LRC(70, 1).sample(2, seed=1)
    plain, flipped = (
        verify_design(backend, sample, shots=200, seed=1, symmetrize_readout=each).counts
        for each in (False, True)
    )
    ones = [each[0].observed.ones() for each in (plain, flipped)]
    assert np.abs(ones[0] - ones[1]).max() < 5 * np.sqrt(2 * 0.25 / 200)
    assert "not simulated without noise" in plain.provenance.notes[0]


def test_shots_from_aer_get_their_circuits_probabilities_and_resume(tmp_path):
    from qiskit_aer.primitives import SamplerV2

    def run():
        sample, settings = LRC(17, 4).sample(3, seed=1), {"symmetrize_readout": True, "seed": 1}
        return verify_design(SamplerV2(), sample, run_dir=tmp_path, alpha=1e-3, **settings)

    report = run()
    assert report.xeb_fidelity.low < 1 < report.xeb_fidelity.high
    assert run().counts == report.counts


def test_wide_cliffords_run_as_stabiliser_states():
    report = verify_design(AerSimulator(), RandomClifford(40, None).sample(3, seed=1), shots=20)
    assert report.counts.describe_budget() == "40 qubits × 3 circuits × 20 shots"


@pytest.mark.parametrize(
    ("sample", "words"),
    [(LRC(60, 4).sample(3), "does not fit in memory"), (LRC(23, 200).sample(10**5), "hours")],
)
def test_a_simulation_that_cannot_finish_is_refused(sample, words):
    with pytest.raises(TDesignError, match=words):
        verify_design(AerSimulator(), sample)


def test_a_wide_plan_is_enough_for_its_verdict(rng):
    planned = plan(FakeFez(), Brickwork(15, 10))
    ideal = inputs.haar(rng, 15, planned.num_circuits)
    table = rng.multinomial(planned.shots, inputs.white_noise(ideal, planned.expected_fidelity))
    assert analyze(table, ideal=ideal).verdict_up_to_noise == "haar_like"


def test_a_paid_run_keeps_its_counts_if_the_simulation_after_it_stops(monkeypatch):
    stand_in = StandIn(FakeFez)
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    with closing(stand_in):
        sample = Brickwork(15, 2).sample(4, seed=1)
        whole, cut = (submit(stand_in.backend(), sample, shots=n) for n in (500, 400))
        report = collect(whole, alpha=1e-3)
        assert report.xeb_fidelity.low < 1 < report.xeb_fidelity.high
        assert "Bias on the chip" in [ax.get_title("left") for ax in report.plot().axes]
        monkeypatch.setattr(Noiseless, "of_wide", Mock(side_effect=MemoryError))
        with pytest.raises(MemoryError):
            collect(cut)
    assert load_counts(cut).describe_budget() == "15 qubits × 4 circuits × 400 shots"
