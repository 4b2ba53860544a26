"""Each rule of the diagnosis, on data just short of its threshold and just past it.

The data are plentiful, so that the threshold decides and chance does not.
"""

import numpy as np
import pytest

from benchmarks import inputs
from qiskit_tdesign import LRC, Counts, RandomClifford, analyze, simulate
from qiskit_tdesign.statistics.diagnosis import shape_rules
from qiskit_tdesign.statistics.diagnosis.case import Case

MANY, SHOTS = 6000, 100_000
ONES = np.bitwise_count(np.arange(16))
RULES = {}


def rule(short, past):
    """Register a function from a size to whether the rule fires."""

    def register(function):
        RULES[function.__name__] = function, short, past
        return function

    return register


def report(rng, probabilities, shots=SHOTS, *, ideal=None, **options):
    return analyze(inputs.measure(rng, probabilities, shots, ideal=ideal), alpha=1e-3, **options)


def haar(rng, width=4, circuits=MANY):
    return inputs.haar(rng, width, circuits)


def faded(rng, fidelity, width=4, circuits=MANY):
    return inputs.white_noise(haar(rng, width, circuits), fidelity)


def with_parity(subset, size, width=4):
    """Return what to add to the probabilities to give one subset a z of this size."""
    return size * (-1.0) ** np.bitwise_count(np.arange(2**width) & subset) / 2**width


@rule(0, 0.025)
def bias(rng, rate):
    return "biased" in report(rng, inputs.misread(haar(rng), 0, rate, [1])).causes


@rule(1, 0.97)
def flatness(rng, fidelity):
    return "decohered" in report(rng, faded(rng, fidelity)).causes


@rule(0.93, 0.86)
def flatness_beside_a_bias(rng, fidelity):
    return "decohered" in report(rng, inputs.misread(faded(rng, fidelity), 0, 0.02)).causes


@rule(1.5, 2.7)
def no_variation(rng, common_over_varying):
    common = with_parity(3, (common_over_varying * 0.04 * 15 / 17) ** 0.5)
    return "no_variation" in report(rng, faded(rng, 0.2) + common).causes


@rule(0.15, 0.25)
def no_variation_in_faint_output(rng, amplitude):
    common = with_parity(3, amplitude * (15 / 17) ** 0.5)
    return "no_variation" in report(rng, faded(rng, 0.01) + common).causes


@rule(0.2, 0.36)
def no_variation_behind_a_biased_readout(rng, rate):
    return "no_variation" in report(rng, inputs.misread(faded(rng, 0.01), 0, rate)).causes


@rule(20, 7)
def second_moment_over_haars(rng, depth):
    counts = simulate(LRC(4, depth), MANY, SHOTS, seed=rng)
    return analyze(counts, alpha=1e-3).design_order == 1


@rule(0.15, 0.25)
def common_output(rng, amplitude):
    common = with_parity(3, amplitude * (15 / 17) ** 0.5)
    return report(rng, faded(rng, 0.5) + common).design_order_up_to_noise == 0


@rule(0.14, 0.27)
def common_output_beside_the_signal(rng, amplitude):
    common = with_parity(3, 0.5 * amplitude * (15 / 17) ** 0.5)
    return report(rng, faded(rng, 0.5) + common).doubt == "unexplained_output"


@rule(0.18, 0.24)
def offset_beyond_a_readouts(rng, rate):
    probabilities = inputs.misread(faded(rng, 0.7), 0, rate, [2])
    return report(rng, probabilities).doubt == "unexplained_output"


@rule(20, 6)
def skewness(rng, depth):
    ideal = simulate(LRC(4, depth), MANY, 4, seed=rng, ideal=True).ideal.astype(float)
    return "too_shallow" in report(rng, inputs.white_noise(ideal, 0.5)).causes


@rule(0.13, 0.2)
def heavy_tails(rng, size):
    # One subset in each circuit stands out, which the circuit's purity hardly shows.
    spikes = np.array([with_parity(subset, size, 7) for subset in range(1, 128)])
    spiked = faded(rng, 0.4, 7) + spikes[rng.integers(127, size=MANY)] * rng.choice(
        [-0.6, 0.6], (MANY, 1)
    )
    return report(rng, spiked).design_order_up_to_noise == 3


@rule(0.02, 0.07)
def strong_drift(rng, dead):
    # Cliffords are lumpy for certain, and a share of circuits that are dead is as much drift.
    found = report(rng, inputs.white_noise(cliffords(rng, 6), 0.7 * (rng.random((MANY, 1)) > dead)))
    assert found.verdict_up_to_noise != "haar_like"
    return found.doubt == "drift"


@rule(0.6, 1)
def drift_needs_noise(rng, fidelity):
    # Half the circuits are purer than Haar's by as much as the others are flatter.
    states = np.vstack([rng.dirichlet([each] * 64, MANY // 2) for each in (0.85, 1.2)])
    found = report(rng, inputs.white_noise(rng.permutation(states), fidelity))
    return found.verdict_up_to_noise == "not_haar"


@rule(0.6, 0.1)
def skewness_lower_than_any_noise_leaves(rng, haar_share):
    # Probabilities that are spread evenly about their mean have no skewness at all.
    even = rng.random((MANY, 64))
    states = haar_share * haar(rng, 6) + (1 - haar_share) * even / even.sum(axis=1, keepdims=True)
    return report(rng, states).design_order_up_to_noise == 2


@rule(0.45, 0.65)
def mixed_state(rng, fidelity):
    # Two states have 0.73 of Haar's skewness, which is the root of a fidelity of 0.53.
    two = (haar(rng, 5) + haar(rng, 5)) / 2
    return report(rng, inputs.white_noise(two, fidelity * 2**0.5)).doubt == "mixed_state"


@rule(0.23, 0.17)
def faint(rng, fidelity):
    return report(rng, faded(rng, fidelity)).doubt == "little_signal"


@rule(450, 1800)
def enough_circuits_for_the_skewness(rng, circuits):
    return report(rng, faded(rng, 0.7, 3, circuits)).verdict_up_to_noise == "haar_like"


@rule(600, 130)
def shot_noise_over_the_signal(rng, shots):
    return report(rng, faded(rng, 0.5, 6, 100), shots).doubt == "little_signal"


@rule(0.45, 0.15)
def parity_of_constant_size(rng, swing):
    even = inputs.in_sectors(rng, MANY, ONES % 2 == 0)
    odd = inputs.in_sectors(rng, MANY, ONES % 2 == 1)
    leak = 0.2 + swing * 0.3 * rng.choice([-1, 1], (MANY, 1))
    return "parity_symmetry" in report(rng, (1 - leak) * even + leak * odd).causes


@rule(0.3, 0.7)
def charge(rng, share):
    half_filled = inputs.in_sectors(rng, MANY, ONES == 2)
    even = inputs.in_sectors(rng, MANY, ONES % 2 == 0)
    causes = report(rng, share * half_filled + (1 - share) * even).causes
    assert {"conserved_charge", "parity_symmetry"} & {*causes}
    return "conserved_charge" in causes


@rule(0.72, 0.55)
def as_skewed_as_real_states(rng, concentration):
    states = rng.dirichlet([concentration] * 32, MANY)
    return "real_valued" in report(rng, inputs.white_noise(states, 0.5)).causes


@rule(0.5, 0.35)
def more_skewed_than_real_states(rng, concentration):
    states = rng.dirichlet([concentration] * 32, MANY)
    return "real_valued" not in report(rng, inputs.white_noise(states, 0.5)).causes


@rule(0, 4)
def rougher_than_real_states(rng, depth):
    states = inputs.brickwork(rng, 5, MANY, depth) if depth else inputs.real_states(rng, 5, MANY)
    return "real_valued" not in report(rng, inputs.white_noise(states, 0.5)).causes


@rule(0, 0.1)
def uneven_second_moments(rng, misread):
    states = inputs.white_noise(rng.dirichlet([0.8] * 32, MANY), 0.6)
    return report(rng, inputs.misread(states, misread, misread)).design_order_up_to_noise == 1


def other_circuits(rng, share, fidelity, width=4):
    """Return the report on a device that runs other circuits for a share of its shots."""
    sent = haar(rng, width)
    ran = (1 - share) * sent + share * haar(rng, width)
    return report(rng, inputs.white_noise(ran, fidelity), ideal=sent)


@rule(0.36, 0.5)
def output_that_the_circuits_leave_unexplained(rng, share):
    # They explain (1 − s) / √((1 − s)² + s²) of it, which is 0.8 at 3/7.
    return other_circuits(rng, share, 0.5).doubt == "unexplained_output"


@rule(0.28, 0.37)
def other_circuits_beyond_relaxation(rng, fidelity):
    # The five subsets of over half the qubits hold 5/17 of the squared fidelity, against 1/32.
    return other_circuits(rng, 1, fidelity).verdict_up_to_noise == "wrong_circuit"


@rule(0.96, 0.88)
def coherent_errors(rng, overlap):
    sent, other = rng.normal(size=(2, 2000, 256, 2)).view(complex)[..., 0]
    states = np.abs([sent, overlap**0.5 * sent + (1 - overlap) ** 0.5 * other]) ** 2
    ideal, ran = states / states.sum(axis=2, keepdims=True)
    return "wrong_circuit" in report(rng, ran, ideal=ideal).causes


@rule(1, 0.995)
def lost_fidelity(rng, fidelity):
    ideal = haar(rng, 4, 500)
    return report(rng, inputs.white_noise(ideal, fidelity), ideal=ideal).noisy


@rule(29, 30)
def circuits_enough_for_a_purity(rng, circuits):
    return report(rng, faded(rng, 0.7, 4, circuits)).purity_fidelity is not None


@rule(10, 11)
def collisions_enough_for_a_purity(rng, shots):
    ideal = haar(rng, 8, 100)
    return report(rng, ideal, shots, ideal=ideal).purity_fidelity is not None


@rule(1.03, 1.08)
def purer_than_sent(rng, gain):
    ran = haar(rng)
    return report(rng, ran, ideal=inputs.white_noise(ran, 1 / gain)).purity_fidelity is None


@rule(0.45, 0.55)
def purity_enough_for_contrasts(rng, fidelity):
    return report(rng, faded(rng, fidelity)).per_qubit[0].contrast is not None


def suspects(rng, rates, circuits=MANY, shots=SHOTS):
    ideal = haar(rng, 4, circuits)
    noisy = inputs.white_noise(ideal, 0.9)
    for qubit, each in enumerate(rates):
        noisy = inputs.misread(noisy, *each, [qubit])
    return report(rng, noisy, shots, ideal=ideal).suspect_qubits


@rule(0.007, 0.013)
def suspect_by_contrast(rng, rate):
    return suspects(rng, [(rate, rate)]) == (0,)


@rule(0.024, 0.036)
def suspect_by_bias(rng, rate):
    return suspects(rng, [(0.02 - rate / 2, 0.02 + rate / 2), *[(0.02, 0.02)] * 3]) == (0,)


@rule(0.065, 0.085)
def suspect_among_poor_qubits(rng, rate):
    return suspects(rng, [(rate, rate), *[(0.05, 0.05)] * 3]) == (0,)


@rule(0.04, 0.06)
def second_suspect(rng, rate):
    return suspects(rng, [(0.1, 0.1), (rate, rate)]) == (0, 1)


@rule(5, 2000)
def suspect_beyond_its_error_bar(rng, shots):
    return suspects(rng, [(0.025, 0.025)], 1000, shots) == (0,)


@rule(0.15, 0.6)
def one_stream(rng, share):
    ideal = faded(rng, 0.9)
    seeded = inputs.from_one_stream(rng, ideal[: int(share * MANY)], 1000)
    counts = Counts.concatenate([seeded, inputs.measure(rng, ideal[len(seeded) :], 1000)])
    return "shared_seed" in analyze(counts).causes


@rule(0.95, 0.8)
def flatter_than_one_stream_explains(rng, fidelity):
    return analyze(inputs.from_one_stream(rng, faded(rng, fidelity), 1000)).verdict == "not_haar"


@rule(40, 4000)
def flatter_than_few_shots_of_one_stream_explain(rng, shots):
    drawn = (inputs.from_one_stream(rng, faded(rng, 0.8, 7, 1000), shots) for _ in range(4))
    return any(analyze(counts).verdict == "not_haar" for counts in drawn)


@rule(0.8, 0.5)
def more_skewed_than_one_stream_explains(rng, concentration):
    states = inputs.white_noise(rng.dirichlet([concentration] * 32, MANY), 0.7)
    return analyze(inputs.from_one_stream(rng, states, 4000)).verdict_up_to_noise == "not_haar"


def cliffords(rng, width, prep="haar"):
    return simulate(RandomClifford(width, prep=prep), MANY, 4, seed=rng, ideal=True).ideal.astype(
        float
    )


def has_heavy_tails(rng, probabilities):
    case = Case(inputs.measure(rng, probabilities, SHOTS), None, alpha=1e-3, tolerance=0.2)
    return shape_rules.p_heavy_tails(case, case.shape) < case.level


def spiked(rng, probabilities, size):
    """Give one subset in each circuit a z of about this size."""
    signs = np.array([with_parity(subset, 128, 7) for subset in range(1, 128)])
    chosen = signs[rng.integers(127, size=MANY)] * rng.choice([-size, size], (MANY, 1))
    return probabilities * (1 + chosen)


@rule(0, 1)
def lumps_under_the_exact_law(rng, share):
    # Too few shots for the rescaled histogram.
    states = np.where(rng.random((MANY, 1)) < share, cliffords(rng, 3), haar(rng, 3))
    return report(rng, states, 70).verdict_up_to_noise == "not_haar"


@rule(0.25, 1)
def lumps_of_a_cliffords_size(rng, share):
    states = np.where(rng.random((MANY, 1)) < share, cliffords(rng, 4), haar(rng))
    return report(rng, inputs.white_noise(states, 0.6)).verdict_up_to_noise == "not_haar"


@rule(500, MANY)
def skewness_that_rare_circuits_cannot_hold(rng, circuits):
    parities = [1 / 16 + with_parity(subset, sign) for subset in range(1, 16) for sign in (-1, 1)]
    states = inputs.white_noise(rng.choice(parities, circuits), 0.8)
    return report(rng, states).design_order_up_to_noise == 2


@rule(False, True)
def kurtosis_beyond_a_mixtures(rng, clifford):
    states = cliffords(rng, 2, None) if clifford else inputs.marginal(haar(rng, 6), 2)
    return report(rng, inputs.white_noise(states, 0.9)).design_order_up_to_noise == 3


@rule(0, 0.45)
def kurtosis_beyond_the_drift_that_shows(rng, size):
    fidelities = rng.choice([0.3, 0.7], (MANY, 1))
    return has_heavy_tails(rng, inputs.white_noise(spiked(rng, haar(rng, 7), size), fidelities))


@rule(0.6, 0.94)
def kurtosis_with_no_room_for_drift(rng, fidelity):
    return has_heavy_tails(rng, inputs.white_noise(spiked(rng, haar(rng, 7), 0.25), fidelity))


@rule(0.3, 0.49)
def one_qubit_without_signal(rng, rate):
    states = inputs.misread(faded(rng, 0.8, 5), rate, rate, [2])
    return report(rng, states, 2000).doubt == "little_signal"


@rule(False, True)
def parity_beyond_its_qubits_own(rng, entangled):
    even = np.bitwise_count(np.arange(1024)) % 2 == 0
    states = inputs.in_sectors(rng, 40, even if entangled else np.eye(1024))
    causes = report(rng, inputs.misread(states, 0.05, 0.05)).causes
    return bool({"parity_symmetry", "conserved_charge"} & {*causes})


@rule(29, 30)
def circuits_enough_for_a_symmetry(rng, circuits):
    states = inputs.in_sectors(rng, circuits, [ONES % 2 == 0, ONES % 2 == 1])
    return "parity_symmetry" in report(rng, states).causes


@rule((1, 7), (1,))
def charge_at_one_peak(rng, weights):
    sector = np.isin(np.bitwise_count(np.arange(256)), weights)
    states = inputs.in_sectors(rng, 600, sector) ** 2
    return "conserved_charge" in report(rng, states).causes


@rule(False, True)
def real_on_two_qubits(rng, real):
    weakly = np.where(
        rng.random((MANY, 1)) < 0.45, inputs.product_states(rng, 2, MANY), haar(rng, 2)
    )
    return "real_valued" in report(rng, inputs.real_states(rng, 2, MANY) if real else weakly).causes


@rule(40, 300)
def shots_enough_to_follow(rng, shots):
    ideal = haar(rng, 8, 600)
    found = report(rng, inputs.white_noise(ideal, 0.5), shots, ideal=ideal)
    return found.verdict_up_to_noise == "haar_like"


@rule(0, 1)
def faint_output_of_other_circuits(rng, share):
    return all(other_circuits(rng, share, 0.1).doubt == "unexplained_output" for _ in range(6))


@rule(0.0005, 0.02)
def signal_enough_for_a_shape(rng, fidelity):
    return (
        Case(inputs.measure(rng, faded(rng, fidelity), 10_000), None, 0.01, 0.2).shape is not None
    )


@rule(0.0002, 0.01)
def signal_enough_for_a_contrast(rng, fidelity):
    ideal = haar(rng)
    views = report(rng, inputs.white_noise(ideal, fidelity), 1000, ideal=ideal).per_qubit
    return any(view.contrast for view in views)


@pytest.mark.parametrize("fires", [False, True])
@pytest.mark.parametrize("name", RULES)
def test_a_rule_fires_past_its_threshold_and_not_before(name, fires):
    function, *sizes = RULES[name]
    assert function(np.random.default_rng(0), sizes[fires]) == fires
