"""The answer up to noise from the counts alone."""

from dataclasses import replace
from typing import NamedTuple

from qiskit_tdesign.statistics.diagnosis import circuit_rules, moment_rules, shape_rules
from qiskit_tdesign.statistics.diagnosis.case import FEWEST_CIRCUITS, RULES_PER_ALPHA, Case
from qiskit_tdesign.statistics.diagnosis.findings import Answer, Cause, Doubt, Verdict
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.tests.shape import Shape


class _Departure(NamedTuple):
    """A rule's p-value and, if it fails, the order that is left and the cause."""

    p_value: float
    order_left: int
    cause: Cause | None


def answer_from_counts(case: Case) -> Answer:
    """Return what holds of the circuits, whatever white noise and readout errors came after."""
    departures = [
        _Departure(shape_rules.p_common_output(case), 0, Cause.BIASED),
        too_pure := _Departure(moment_rules.p_purer_than_haar(case), 1, Cause.TOO_SHALLOW),
    ]
    # Without noise this answer only names the cause, and too pure an output settles that.
    settled = case.counts.provenance.noiseless and too_pure.p_value < case.level
    shape = None if settled else case.shape
    departures += _departures_of_shape(case, shape) if shape else []
    failed = [each for each in departures if each.p_value < case.level]
    p_value = min([1.0, *(RULES_PER_ALPHA * each.p_value for each in departures)])
    if shape_rules.is_faint(case):
        why = Doubt.UNEXPLAINED_OUTPUT if failed else Doubt.LITTLE_SIGNAL
        return Answer(Verdict.INCONCLUSIVE, 1.0, MAX_ORDER, 0, doubt=why)
    needed = shape_rules.circuits_to_resolve(case, shape).tolist() if shape else []
    resolved = sum(len(case.counts) >= each for each in needed)
    passed = Answer(Verdict.HAAR_LIKE, p_value, MAX_ORDER, resolved, needed=needed)
    if failed:
        order = min(each.order_left for each in failed)
        return replace(passed, verdict=Verdict.NOT_HAAR, order=order, causes=_causes(case, failed))
    if doubt := _doubt_of_the_model(case):
        return Answer(Verdict.INCONCLUSIVE, p_value, MAX_ORDER, 0, doubt=doubt)
    if resolved == MAX_ORDER:
        return passed
    if shape_rules.lacks_signal(case):
        return replace(passed, verdict=Verdict.INCONCLUSIVE, doubt=Doubt.LITTLE_SIGNAL, needed=())
    needed = needed or [max(FEWEST_CIRCUITS, each) for each in case.circuits_needed]
    return replace(passed, verdict=Verdict.INCONCLUSIVE, doubt=Doubt.FEW_CIRCUITS, needed=needed)


def _departures_of_shape(case: Case, shape: Shape) -> list[_Departure]:
    shallow = circuit_rules.is_real_valued(case) or circuit_rules.has_uneven_second_moments(case)
    return [
        _Departure(
            shape_rules.p_too_skewed(case, shape),
            *((1, Cause.TOO_SHALLOW) if shallow else (2, None)),
        ),
        _Departure(shape_rules.p_too_symmetric(case, shape), 2, None),
        _Departure(shape_rules.p_heavy_tails(case, shape), 3, Cause.CLIFFORD_LIKE),
        _Departure(shape_rules.p_lumpy(case, shape), MAX_ORDER, Cause.CLIFFORD_LIKE),
    ]


def _causes(case: Case, failed: list[_Departure]) -> frozenset[Cause]:
    """Name the most basic fault, since it throws the higher orders off as well."""
    basic = [each for each in failed if each.order_left in (1, 2)]
    causes = {each.cause for each in failed if each.cause and not (basic and each.order_left > 2)}
    if causes & {Cause.BIASED, Cause.TOO_SHALLOW} and (symmetry := circuit_rules.symmetry(case)):
        return frozenset({symmetry})
    if Cause.TOO_SHALLOW in causes:
        kind = Cause.REAL_VALUED if circuit_rules.is_real_valued(case) else Cause.TOO_SHALLOW
        return frozenset({kind} | causes & {Cause.BIASED})
    return frozenset(causes)


def _doubt_of_the_model(case: Case) -> Doubt | None:
    """Whether the noise is too far from white for a pass to mean anything."""
    if case.shape is None:
        return None
    if shape_rules.is_mixed_state(case, case.shape):
        return Doubt.MIXED_STATE
    if shape_rules.is_lumpy(case, case.shape):  # Yet not failed for it.
        return Doubt.DRIFT
    return Doubt.UNEXPLAINED_OUTPUT if shape_rules.has_unexplained_bias(case) else None
