"""What wide counts show: as they stand, of the circuits behind them, and up to noise."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from qiskit_tdesign.checks import MAX_SHOTS
from qiskit_tdesign.data.observed import SUMMED_ORDERS
from qiskit_tdesign.statistics.diagnosis.case import FEWEST_CIRCUITS, RULES_PER_ALPHA
from qiskit_tdesign.statistics.diagnosis.findings import Answer, Cause, Doubt, Verdict
from qiskit_tdesign.statistics.diagnosis.moment_rules import LARGEST_READOUT_BIAS
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT, Estimate, Measured
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.law.resolution import circuits_to_resolve, shots_to_follow
from qiskit_tdesign.statistics.tests.scores import Sums, two_sided_p
from qiskit_tdesign.statistics.wide.case import WideCase
from qiskit_tdesign.statistics.wide.local import Local

NOISE = {Cause.BIASED, Cause.DECOHERED}


class Departure(NamedTuple):
    """A rule's p-value and, if it fails, the order that is left and the cause."""

    p_value: float
    order_left: int
    cause: Cause | None


def answer_of(case: WideCase, departures: list[Departure], needed: list[float]) -> Answer:
    """Return the answer of rules that share `alpha`, given the circuits that resolve each order."""
    p_value = min(1.0, RULES_PER_ALPHA * min(each.p_value for each in departures))
    resolved = sum(len(case.counts) >= each for each in needed)
    passed = Answer(Verdict.HAAR_LIKE, p_value, MAX_ORDER, resolved, needed=needed)
    if not (failed := [each for each in departures if each.p_value < case.level]):
        thin = replace(passed, verdict=Verdict.INCONCLUSIVE, doubt=Doubt.FEW_CIRCUITS)
        return passed if resolved == MAX_ORDER else thin
    # The most basic fault throws the higher orders off as well.
    basic = [each for each in failed if each.order_left < 2] or failed
    causes = {each.cause for each in basic if each.cause}
    causes = {Cause.NO_VARIATION} if Cause.NO_VARIATION in causes else causes
    order = min(each.order_left for each in failed)
    return replace(passed, verdict=Verdict.NOT_HAAR, order=order, causes=frozenset(causes))


def named(case: WideCase, answer: Answer) -> Answer:
    """Name a symmetry or real amplitudes in place of a lack of depth, where the data show one."""
    if answer.verdict is not Verdict.NOT_HAAR or case.p_alike < case.level:
        return answer
    if case.ones.p_value(case.dim) < case.level and (
        cause := case.ones.symmetry(case.local.means[1].mean[case.local.singles])
    ):
        return replace(answer, causes=answer.causes & {Cause.DECOHERED} | {cause})
    if Cause.TOO_SHALLOW in answer.causes and _is_real_valued(case):
        return replace(answer, causes=answer.causes - {Cause.TOO_SHALLOW} | {Cause.REAL_VALUED})
    return answer


def _is_real_valued(case: WideCase) -> bool:
    """Real states have 2^n Σ p² = 3, and single qubits that vary only twice as much as Haar's."""
    local = case.exact_local or case.local
    found = case.collisions.anticoncentration(case.alpha)
    low, high = found.low, found.high
    if case.observed.summaries is not None:
        low = high = float(case.observed.summaries[:, 0].mean())
    elif case.xeb:
        low, high = 1 + case.xeb.low, 1 + case.xeb.high
    near = 2.5 < low < 3 + case.tolerance / 2 and 3 - case.tolerance / 2 < high < 3.5
    # Shallow circuits with such collisions have single qubits that vary hundreds of times as much.
    return near and local.p_purer(case.dim // 4) >= case.level


def circuits_needed(case: WideCase, shots: float | None = None) -> list[float]:
    """Return the circuits that resolve each order, by the same rule as on fewer qubits."""
    counts, levels = case.counts, {"alpha": case.alpha, "tolerance": case.tolerance}
    taken = counts.shots if shots is None else max(shots, MAX_ORDER)
    width, total = counts.num_qubits, counts.total_qubits
    return list(circuits_to_resolve(width, taken, total_qubits=total, widening=1.0, **levels))


def strict_departures(case: WideCase) -> list[Departure]:
    """Test the counts as they stand. Each rule names a cause only by the circuits' own scatter."""
    local, collisions = case.local, case.collisions
    second, (few, many) = collisions.measured(2), collisions.tails
    mostly_above = np.mean(collisions.falling[0] / 2 > collisions.expected[0]) > 2 / 3
    few_circuits = len(case.counts) < FEWEST_CIRCUITS
    by_pairs = Departure(2 * min(few, many), 3, Cause.CLIFFORD_LIKE)
    if few < many and second.p_below(collisions.of_haar(2)) < case.level:
        noiseless = case.counts.provenance.noiseless
        by_pairs = by_pairs._replace(
            order_left=1, cause=Cause.TOO_SHALLOW if noiseless else Cause.DECOHERED
        )
    elif many < few and (mostly_above or second.p_above(collisions.of_haar(2)) < case.level):
        by_pairs = by_pairs._replace(
            order_left=1, cause=Cause.TOO_SHALLOW if case.purity.low > 1 else None
        )
    elif few_circuits or collisions.p_scatter >= case.level:
        by_pairs = by_pairs._replace(order_left=1, cause=None)
    shape = 2 * min(collisions.p_scatter, collisions.p_histogram)
    lumpy = collisions.p_scatter < case.level and not few_circuits
    return [
        *local_departures(case, local),
        by_pairs,
        Departure(case.ones.p_value(case.dim), 1, None),
        # Haar data are so far from failing these two that they need no share of `alpha`.
        Departure(case.p_alike, 0, Cause.NO_VARIATION),
        Departure(float(not len(case.shared.stuck)), 0, Cause.BIASED),
        Departure(shape, *((3, Cause.CLIFFORD_LIKE) if lumpy else (2, None))),
    ]


def local_departures(case: WideCase, local: Local) -> list[Departure]:
    """Test the windows' means and second moments."""
    first = Cause.NO_VARIATION if _has_no_variation(case, local) else Cause.BIASED
    # A few circuits' own scatter cannot show what a score far past Haar's makes plain.
    spread = local.means[1].mean[1] - 2 * np.mean(local.means[0].mean[local.singles] ** 2)
    blatant = len(case.counts) < FEWEST_CIRCUITS and spread > 2 * haar.z_moment(case.dim, 2)
    purer = local.p_purer(case.dim) < case.level or (blatant and local.p_biased >= case.level)
    return [
        Departure(local.p_biased, 0, first),
        Departure(local.p_second, 1, Cause.TOO_SHALLOW if purer else None),
    ]


def _has_no_variation(case: WideCase, local: Local) -> bool:
    """The circuits' common output, less what readout explains, is twice their differences."""
    first, second = local.means[:2]
    means, noise = first.mean[local.subsets], first.variance[local.subsets]
    readout = first.mean[local.singles]
    if np.mean(np.abs(readout) > LARGEST_READOUT_BIAS) > 1 / 4:  # More than a few bad qubits.
        readout = np.clip(readout, -LARGEST_READOUT_BIAS, LARGEST_READOUT_BIAS)
    explained = np.where(local.members > 0, readout, 1).prod(axis=1)
    common = np.mean((means - explained) ** 2 - noise)
    between = np.mean(second.mean[local.subsets] - means**2 + noise)
    least = max(case.tolerance**2 / (case.dim + 1), BEYOND_DOUBT * float(noise.mean()))
    # Deep circuits hardly differ on a window, so any crosstalk would exceed their differences.
    crosstalk = 0 if local is case.exact_local else (LARGEST_READOUT_BIAS / 2) ** 2
    return bool(common > max(2 * between, least, crosstalk))


def answer_of_circuits(case: WideCase) -> Answer | None:
    """Judge the noiseless output: all of it if that was known, or else its part that was seen."""
    if (local := case.exact_local) and case.observed.summaries is not None:
        departures = [*local_departures(case, local), *_of_powers(case, case.observed.summaries)]
        return answer_of(case, departures, circuits_needed(case, MAX_SHOTS**2))
    if (law := case.porter_thomas) is None or case.xeb is None:
        return None
    left = (3, Cause.CLIFFORD_LIKE) if law.on_levels else (1, Cause.TOO_SHALLOW)
    error = (case.xeb.value - case.xeb.low) / -ndtri(case.alpha / 2)
    above_one = Measured(case.xeb.value, np.array([error])).p_above(1 + case.tolerance / 4)
    # Gate noise is not white, and bends the law a little.
    departures = [Departure(law.p_value(case.tolerance / 4), *left), Departure(above_one, *left)]
    shots = (2 * ndtri(case.alpha / 2) / case.tolerance) ** 2
    needed = max(FEWEST_CIRCUITS, math.ceil(len(case.counts) * shots / law.shots))
    return answer_of(case, departures, [needed] * MAX_ORDER)


def _of_powers(case: WideCase, summaries: np.ndarray) -> list[Departure]:
    """Test each circuit's Σ p^t. Any departure shows in so many, so it must also be sizeable."""
    found = []
    for order, values in zip(SUMMED_ORDERS, summaries.T, strict=False):
        excess = values / case.collisions.of_haar(order) - 1
        # Haar's own scatter, which that of order 4 bounds.
        least = len(values) * math.comb(2 * order, order) / case.collisions.outcomes
        sums = Sums.of(excess[:, None], least)
        sizeable = abs(excess.mean()) > case.tolerance / 4
        p_value = 3 * two_sided_p(sums.robust_scores()) if sizeable else 1.0
        found.append(Departure(p_value, order - 1, Cause.TOO_SHALLOW if order < 4 else None))
    second = summaries[:, 0]
    on_levels = np.abs(np.log2(second) - np.rint(np.log2(second))).max() < 1e-4
    if on_levels and np.allclose(summaries[:, 1], second**2, rtol=1e-3):  # Flat where it is not 0.
        return [Departure(0.0, 3, Cause.CLIFFORD_LIKE)]
    apart = np.mean(
        np.abs(second / case.collisions.of_haar(2) - 1)
        > case.tolerance / 4 + 20 / case.collisions.outcomes**0.5
    )
    return [*found, Departure(float(apart < 1 / 2), 1, Cause.TOO_SHALLOW)]


def fidelity_of(case: WideCase, own: Answer | None) -> Estimate | None:
    """Return that by cross-entropy, unless it rests on a Porter-Thomas law that has failed."""
    failed = own and own.verdict is Verdict.NOT_HAAR and case.observed.summaries is None
    return None if failed else case.xeb


def as_far_as_followed(case: WideCase, own: Answer) -> Answer:
    """Return the circuits' own answer, as far as the device is shown to follow them."""
    if (xeb := fidelity_of(case, own)) is None:
        return own
    # Incoherent noise cannot leave a purity above the cross-entropy, and coherent errors are small.
    if case.purity.low > max(xeb.high, 0) + case.tolerance and xeb.high < 1 - case.tolerance:
        return Answer(Verdict.WRONG_CIRCUIT, own.p_value, 0, 0, own.causes | {Cause.WRONG_CIRCUIT})
    if own.verdict is Verdict.NOT_HAAR or xeb.low > (1 - case.tolerance) * xeb.value > 0:
        return own
    needed: list[float] = []
    if xeb.low > 0:
        shots = shots_to_follow(xeb.value, alpha=case.alpha, tolerance=case.tolerance)
        more = max(len(case.counts) + 1, math.ceil(shots / case.counts.shots.mean()))
        needed = [max(more, *own.needed)] * MAX_ORDER
    doubt = Doubt.FEW_CIRCUITS if needed else Doubt.LITTLE_SIGNAL
    return replace(own, verdict=Verdict.INCONCLUSIVE, resolved_order=0, doubt=doubt, needed=needed)


def with_own_faults(strict: Answer, causes: frozenset[Cause]) -> Answer:
    """Return the answer up to noise, where the counts show these faults of the circuits."""
    return replace(strict, order=max(strict.order, Cause.NO_VARIATION not in causes), causes=causes)


def answer_from_collisions(case: WideCase, strict: Answer) -> Answer:
    """Return what holds up to noise without the circuits, from the shape of the collisions."""
    if own := strict.causes - NOISE:
        return with_own_faults(strict, own)
    faint = Answer(Verdict.INCONCLUSIVE, 1.0, MAX_ORDER, 0, doubt=Doubt.LITTLE_SIGNAL)
    if case.purity.low < (1 - case.tolerance) * case.purity.value or case.purity.low <= 0:
        return faint
    # White noise leaves the fidelity² of the signal, as that share of the shots would.
    needed = circuits_needed(case, float(case.counts.shots.mean()) * min(case.purity.value, 1))
    if len(case.counts) < FEWEST_CIRCUITS or case.counts.total_qubits > case.counts.num_qubits:
        return replace(faint, doubt=Doubt.FEW_CIRCUITS, needed=needed)
    skewness = _skewness(case)
    factor = (skewness.half_width(case.alpha) / case.tolerance) ** 2
    needed[1:] = [max(each, math.ceil(len(case.counts) * factor)) for each in needed[1:]]
    if skewness.p_below(2 - case.tolerance) < case.level:  # As noise that is not white can make it.
        return replace(faint, doubt=Doubt.UNEXPLAINED_OUTPUT)
    return answer_of(
        case, [Departure(skewness.p_above(2 + case.tolerance), 1, Cause.TOO_SHALLOW)], needed
    )


def _skewness(case: WideCase) -> Measured:
    """Return that of p, which is 2 for Haar at any fidelity."""
    second, third = case.collisions.measured(2), case.collisions.measured(3)
    variance, central = second.value - 1, third.value - 3 * second.value + 2
    influence = third.influence - (3 + 1.5 * central / variance) * second.influence
    return Measured(central / variance**1.5, influence / variance**1.5)
