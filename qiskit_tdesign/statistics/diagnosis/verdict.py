"""From the rules to the findings: both verdicts, their causes, and who is at fault."""

from dataclasses import replace

from qiskit_tdesign.statistics.diagnosis import moment_rules, noise_rules, stream_rules
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.fidelity import has_yardstick, purity_fidelity
from qiskit_tdesign.statistics.diagnosis.findings import (
    Answer,
    Cause,
    Doubt,
    Findings,
    Verdict,
)
from qiskit_tdesign.statistics.diagnosis.from_circuits import answer_from_circuits
from qiskit_tdesign.statistics.diagnosis.from_counts import answer_from_counts
from qiskit_tdesign.statistics.diagnosis.qubits import find_suspects, view_qubits
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.tests.moments import estimate_moments

# Below this, without the circuits, a qubit that relaxes fast looks better than a healthy one.
_PURITY_FOR_CONTRAST = 0.5
_BEYOND_QUBITS = {Cause.NO_VARIATION, Cause.WRONG_CIRCUIT, Cause.SHARED_SEED}


def judge(case: Case) -> Findings:
    """Weigh the evidence in a case."""
    strict, up_to_noise = _answers(case)
    causes, yardstick = strict.causes | up_to_noise.causes, has_yardstick(case, up_to_noise)
    purity = purity_fidelity(case) if yardstick else None
    with_contrast = case.overlap.known or bool(purity and purity.value > _PURITY_FOR_CONTRAST)
    views = view_qubits(case.overlap, case.physical.qubits, case.alpha, with_contrast=with_contrast)
    noisy = noise_rules.is_noisy(case)
    return Findings(
        verdict=strict.verdict,
        p_value=strict.p_value,
        design_order=strict.order,
        resolved_order=strict.resolved_order,
        verdict_up_to_noise=up_to_noise.verdict,
        p_value_up_to_noise=up_to_noise.p_value,
        design_order_up_to_noise=up_to_noise.order,
        resolved_order_up_to_noise=up_to_noise.resolved_order,
        doubt=up_to_noise.doubt,
        noisy=noisy and strict.doubt is not Doubt.SHARED_SEED,
        circuits_needed=case.circuits_needed[-1],
        circuits_needed_up_to_noise=up_to_noise.circuits_needed,
        repeated_circuits=case.counts.provenance.merged_reruns,
        causes=tuple(cause for cause in Cause if cause in causes),
        blame=noise_rules.blame(case) if strict.verdict is Verdict.NOT_HAAR or causes else None,
        purity_fidelity=purity,
        xeb_fidelity=case.xeb,
        moments=estimate_moments(case.evidence.tally, case.counts.shots, case.alpha),
        per_qubit=views,
        suspect_qubits=find_suspects(views)
        if noisy and yardstick and not causes & _BEYOND_QUBITS
        else (),
        alpha=case.alpha,
        tolerance=case.tolerance,
    )


def _answers(case: Case) -> tuple[Answer, Answer]:
    """Return the strict answer, and the one up to noise."""
    order = case.evidence.design_order(case.alpha)
    verdict = Verdict.NOT_HAAR if case.rejected else Verdict.HAAR_LIKE
    strict = Answer(verdict, case.evidence.p_value, order, case.resolved_order)
    return _after_failing(case, strict) if case.rejected else _after_passing(case, strict)


def _after_passing(case: Case, strict: Answer) -> tuple[Answer, Answer]:
    """Counts that pass are Haar-like only if they are enough, and those of the circuits sent."""
    enough = strict.resolved_order == MAX_ORDER
    if not enough:
        strict = replace(strict, verdict=Verdict.INCONCLUSIVE, doubt=Doubt.FEW_CIRCUITS)
    if case.ideal is None:
        return strict, strict
    up_to_noise = answer_from_circuits(case, case.ideal)
    telling = enough or up_to_noise.verdict is Verdict.WRONG_CIRCUIT
    if telling and case.xeb and case.xeb.high < 1 - case.tolerance:
        wrong = Answer(
            Verdict.WRONG_CIRCUIT, strict.p_value, 0, 0, frozenset({Cause.WRONG_CIRCUIT})
        )
        return replace(wrong, order=strict.order, resolved_order=strict.resolved_order), wrong
    return strict, up_to_noise


def _after_failing(case: Case, strict: Answer) -> tuple[Answer, Answer]:
    """Counts that fail may yet be those of Haar-random circuits under noise."""
    if moment_rules.has_no_variation(case):
        stuck = replace(strict, order=0, causes=frozenset({Cause.NO_VARIATION}))
        return stuck, stuck
    up_to_noise = answer_from_circuits(case, case.ideal) if case.ideal else answer_from_counts(case)
    strict = replace(
        strict,
        order=min(strict.order, moment_rules.order_left(case)),
        causes=noise_rules.strict_causes(case, up_to_noise.causes),
    )
    if case.ideal is None and _has_no_noise_to_allow_for(case, strict):
        up_to_noise = replace(strict, order=min(strict.order, up_to_noise.order))
    if stream_rules.shares_one_stream(case):
        return stream_rules.discount_stream(case, strict, up_to_noise)
    return strict, up_to_noise


def _has_no_noise_to_allow_for(case: Case, strict: Answer) -> bool:
    """The counts are known to be noiseless, or are right at the orders where noise would show."""
    return case.counts.provenance.noiseless or (
        strict.causes == {Cause.CLIFFORD_LIKE} and not noise_rules.is_noisy(case)
    )
