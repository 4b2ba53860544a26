"""Rules that tell what the device did from what the circuits did."""

from qiskit_tdesign.statistics.diagnosis import moment_rules
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.findings import Blame, Cause, Verdict

_SYMMETRIES = {Cause.CONSERVED_CHARGE, Cause.PARITY_SYMMETRY}


def is_noisy(case: Case) -> bool:
    """The counts are flatter or more biased than the circuits' own output would be.

    Without the circuits, Haar's output stands in for theirs.
    """
    if case.counts.provenance.noiseless:
        return False
    if loses_fidelity(case):
        return True
    own_order = case.ideal.design_order if case.ideal else 2
    return case.rejected and (
        (own_order > 0 and moment_rules.is_biased(case))
        or (own_order > 1 and moment_rules.is_flatter_than_haar(case))
    )


def loses_fidelity(case: Case) -> bool:
    """The cross-entropy fidelity is under 1 by twice its interval, so never by chance."""
    return case.xeb is not None and 2 * case.xeb.high - case.xeb.value < 1


def strict_causes(case: Case, own: frozenset[Cause]) -> frozenset[Cause]:
    """Return why the exact law fails: the circuits' `own` faults, and the noise."""
    if case.ideal and not is_noisy(case):
        return own
    causes = set(own)
    if moment_rules.is_biased(case) and not own & _SYMMETRIES:
        causes.add(Cause.BIASED)
    if moment_rules.is_flatter_than_haar(case):
        causes = _with_flatness(case, causes)
    if not causes and moment_rules.is_off_at_order_four(case):
        causes.add(Cause.CLIFFORD_LIKE)
    return frozenset(causes)


def blame(case: Case) -> Blame | None:
    """Return who is at fault for a failure, where the circuits are known."""
    if case.ideal is None:
        return None
    if case.ideal.verdict is Verdict.NOT_HAAR:
        return Blame.BOTH if is_noisy(case) else Blame.CIRCUITS
    return Blame.DEVICE if is_noisy(case) else None


def _with_flatness(case: Case, causes: set[Cause]) -> set[Cause]:
    """Flat output is noise, unless there is none or the circuits may be that flat by themselves."""
    if case.counts.provenance.noiseless:
        named = causes & {Cause.REAL_VALUED, *_SYMMETRIES}
        return causes if named else causes - {Cause.CLIFFORD_LIKE} | {Cause.TOO_SHALLOW}
    unknown_and_shallow = case.ideal is None and Cause.TOO_SHALLOW in causes
    return causes if unknown_and_shallow else causes | {Cause.DECOHERED}
