"""From the rules to the findings: both verdicts, their causes, and who is at fault."""

from dataclasses import replace
from typing import Any

from qiskit_tdesign.statistics.diagnosis import moment_rules, noise_rules, stream_rules
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.fidelity import has_yardstick, purity_fidelity
from qiskit_tdesign.statistics.diagnosis.findings import (
    Answer,
    Answers,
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
    strict, up_to_noise, noisy = answers = _answers(case)
    causes, yardstick = strict.causes | up_to_noise.causes, has_yardstick(case, up_to_noise)
    purity = purity_fidelity(case) if yardstick else None
    with_contrast = case.overlap.known or bool(purity and purity.value > _PURITY_FOR_CONTRAST)
    views = view_qubits(case.overlap, case.physical.qubits, case.alpha, with_contrast=with_contrast)
    return Findings(
        **fields_of(answers),
        circuits_needed=case.circuits_needed[-1],
        repeated_circuits=case.counts.provenance.merged_reruns,
        blame=noise_rules.blame(case, noisy=noisy)
        if strict.verdict is Verdict.NOT_HAAR or causes
        else None,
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


def fields_of(answers: Answers) -> dict[str, Any]:
    """Return those of the findings that the two answers settle."""
    strict, up_to_noise, noisy = answers
    return {
        "verdict": strict.verdict,
        "p_value": strict.p_value,
        "design_order": strict.order,
        "resolved_order": strict.resolved_order,
        "circuits_to_resolve": strict.circuits_to_resolve,
        "verdict_up_to_noise": up_to_noise.verdict,
        "p_value_up_to_noise": up_to_noise.p_value,
        "design_order_up_to_noise": up_to_noise.order,
        "resolved_order_up_to_noise": up_to_noise.resolved_order,
        "circuits_to_resolve_up_to_noise": up_to_noise.circuits_to_resolve,
        "doubt": up_to_noise.doubt,
        "noisy": noisy,
        "causes": tuple(each for each in Cause if each in strict.causes | up_to_noise.causes),
    }


def _answers(case: Case) -> Answers:
    needed, order = case.circuits_by_own_errors, case.evidence.design_order(case.alpha)
    resolved = sum(len(case.counts) >= each for each in needed)
    verdict = Verdict.NOT_HAAR if case.rejected else Verdict.HAAR_LIKE
    exact = Answer(verdict, case.evidence.p_value, order, resolved, needed=needed)
    return _after_failing(case, exact) if case.rejected else _after_passing(case, exact)


def _after_passing(case: Case, exact: Answer) -> Answers:
    """Counts that pass are Haar-like only if they are enough, and those of the circuits sent."""
    enough = exact.resolved_order == MAX_ORDER
    strict = (
        exact if enough else replace(exact, verdict=Verdict.INCONCLUSIVE, doubt=Doubt.FEW_CIRCUITS)
    )
    if case.ideal is None:
        return Answers(strict, strict, noisy=False)
    own, noisy = answer_from_circuits(case, case.ideal), noise_rules.loses_fidelity(case)
    telling = enough or own.verdict is Verdict.WRONG_CIRCUIT
    if telling and case.xeb and case.xeb.high < 1 - case.tolerance:
        wrong = replace(
            exact, verdict=Verdict.WRONG_CIRCUIT, causes=frozenset({Cause.WRONG_CIRCUIT})
        )
        return Answers(wrong, replace(wrong, order=0, resolved_order=0), noisy)
    return Answers(strict, own, noisy)


def _after_failing(case: Case, exact: Answer) -> Answers:
    """Counts that fail may yet be those of Haar-random circuits under noise."""
    one_stream = stream_rules.shares_one_stream(case)
    if not one_stream and moment_rules.has_no_variation(case):
        stuck = replace(exact, order=0, causes=frozenset({Cause.NO_VARIATION}))
        return Answers(stuck, stuck, noise_rules.loses_fidelity(case))
    own = answer_from_circuits(case, case.ideal) if case.ideal else answer_from_counts(case)
    if one_stream:
        return stream_rules.answers_despite_stream(case, exact, own)
    noisy = noise_rules.is_noisy(case, own.causes)
    # What fails even up to noise fails as it stands.
    own_order = own.order if own.verdict is Verdict.NOT_HAAR else MAX_ORDER
    order = min(exact.order, moment_rules.order_left(case), own_order)
    strict = replace(exact, order=order, causes=noise_rules.strict_causes(case, own, noisy=noisy))
    # Where no noise shows, the exact law is the sharper test for lumps.
    missed = Cause.CLIFFORD_LIKE in strict.causes - own.causes and not noisy
    as_it_stands = case.ideal is None and (case.counts.provenance.noiseless or missed)
    return Answers(strict, strict if as_it_stands else own, noisy)
