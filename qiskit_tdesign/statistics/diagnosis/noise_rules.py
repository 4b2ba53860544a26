"""Rules that tell what the device did from what the circuits did."""

from qiskit_tdesign.statistics.diagnosis import moment_rules
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.findings import Answer, Blame, Cause, Verdict
from qiskit_tdesign.statistics.law.haar import MAX_ORDER

_SYMMETRIES = {Cause.CONSERVED_CHARGE, Cause.PARITY_SYMMETRY}


def is_noisy(case: Case, own: frozenset[Cause]) -> bool:
    """Counts that fail the exact law are flatter or more biased than the circuits' output.

    Without the circuits Haar's output stands in for theirs, but for their `own` faults.
    """
    if case.counts.provenance.noiseless:
        return False
    order = case.ideal.design_order if case.ideal else MAX_ORDER
    return (
        loses_fidelity(case)
        or (order > 0 and _has_bias(case, own))
        or (order > 1 and moment_rules.is_flatter_than_haar(case))
    )


def loses_fidelity(case: Case) -> bool:
    """The cross-entropy fidelity is under 1 by twice its interval, so never by chance."""
    return case.xeb is not None and 2 * case.xeb.high - case.xeb.value < 1


def strict_causes(case: Case, up_to_noise: Answer, *, noisy: bool) -> frozenset[Cause]:
    """Return why the exact law fails: the circuits' own faults, and the noise."""
    own, order_left = up_to_noise.causes, up_to_noise.order
    if case.ideal and not noisy:
        return own
    causes = {*own, Cause.BIASED} if _has_bias(case, own) else {*own}
    if moment_rules.is_flatter_than_haar(case):
        causes = _with_flatness(case, causes)
    if not causes and order_left >= 3 and moment_rules.is_off_at_order_four(case):
        causes.add(Cause.CLIFFORD_LIKE)
    return frozenset(causes)


def blame(case: Case, *, noisy: bool) -> Blame | None:
    """Return who is at fault for a failure, where the circuits are known."""
    if case.ideal is None:
        return None
    elsewhere = case.counts.provenance.fails_in_other_bases(MAX_ORDER)
    if case.ideal.verdict is Verdict.NOT_HAAR or elsewhere:
        return Blame.BOTH if noisy else Blame.CIRCUITS
    return Blame.DEVICE if noisy else None


def _has_bias(case: Case, own: frozenset[Cause]) -> bool:
    """A symmetry favours some outcomes too, and that is no further finding."""
    return moment_rules.is_biased(case) and not own & _SYMMETRIES


def _with_flatness(case: Case, causes: set[Cause]) -> set[Cause]:
    """Flat output is noise, unless there is none or the circuits may be that flat by themselves."""
    if case.counts.provenance.noiseless:
        named = causes & {Cause.REAL_VALUED, *_SYMMETRIES}
        return causes if named else causes - {Cause.CLIFFORD_LIKE} | {Cause.TOO_SHALLOW}
    unknown_and_shallow = case.ideal is None and Cause.TOO_SHALLOW in causes
    return causes if unknown_and_shallow else causes | {Cause.DECOHERED}
