"""From the rules on wide counts to the same findings as on fewer qubits."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from qiskit_tdesign.statistics.diagnosis.findings import (
    Answer,
    Answers,
    Blame,
    Cause,
    Findings,
    Verdict,
)
from qiskit_tdesign.statistics.diagnosis.qubits import QubitView, find_suspects
from qiskit_tdesign.statistics.diagnosis.verdict import fields_of
from qiskit_tdesign.statistics.estimate import Estimate, Measured
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.moments import Moment
from qiskit_tdesign.statistics.wide import rules
from qiskit_tdesign.statistics.wide.case import WideCase
from qiskit_tdesign.statistics.wide.rules import NOISE

# Past this a float cannot hold 2^n.
WIDEST_SCALE = 900


def judge_wide(case: WideCase) -> Findings:
    """Weigh the evidence in wide counts."""
    own = rules.answer_of_circuits(case)
    own = own and rules.named(case, own)
    answers = _answers(case, own)
    strict, up_to_noise, noisy = answers
    views, purity = _qubit_views(case), case.purity
    telling = purity.high - purity.low < 1 and purity.low < 1 + case.tolerance / 2
    blame = None
    if own and (noisy or own.verdict is Verdict.NOT_HAAR):
        at_fault = own.verdict is Verdict.NOT_HAAR or up_to_noise.verdict is Verdict.NOT_HAAR
        blame = Blame.DEVICE if not at_fault else Blame.BOTH if noisy else Blame.CIRCUITS
    return Findings(
        **fields_of(answers),
        circuits_needed=int((strict.needed or rules.circuits_needed(case))[-1]),
        repeated_circuits=case.counts.provenance.merged_reruns,
        blame=blame,
        purity_fidelity=purity.root() if telling and (own or not strict.causes - NOISE) else None,
        xeb_fidelity=rules.fidelity_of(case, own),
        moments=_moments(case),
        per_qubit=views,
        suspect_qubits=find_suspects(views) if strict.causes <= NOISE and noisy else (),
        alpha=case.alpha,
        tolerance=case.tolerance,
    )


def _answers(case: WideCase, own: Answer | None) -> Answers:
    departures, xeb = rules.strict_departures(case), rules.fidelity_of(case, own)
    faded = xeb is not None and xeb.high + (xeb.high - xeb.value) < 1
    strict = rules.named(case, rules.answer_of(case, departures, rules.circuits_needed(case)))
    rejected = strict.verdict is Verdict.NOT_HAAR
    noisy = not case.counts.provenance.noiseless and (faded or bool(strict.causes & NOISE))
    if own is None:
        return Answers(
            strict, rules.answer_from_collisions(case, strict) if noisy else strict, noisy
        )
    followed = rules.as_far_as_followed(case, own)
    # Windows can show a lack of depth that the probabilities of single outcomes do not.
    if case.exact_local is None and (shown := strict.causes - NOISE - {Cause.CLIFFORD_LIKE}):
        followed = rules.with_own_faults(strict, shown)
    if followed.verdict is Verdict.WRONG_CIRCUIT:
        wrong = strict if rejected else replace(strict, verdict=Verdict.WRONG_CIRCUIT, doubt=None)
        return Answers(replace(wrong, causes=wrong.causes | followed.causes), followed, noisy)
    if faded and xeb:
        error = (xeb.high - xeb.value) / -ndtri(case.alpha / 2)
        lost = rules.Departure(
            Measured(xeb.value, np.array([error])).p_below(1), 1, Cause.DECOHERED
        )
        strict = rules.named(case, rules.answer_of(case, [*departures, lost], list(strict.needed)))
    if strict.verdict is Verdict.NOT_HAAR:
        causes = followed.causes | strict.causes & NOISE | ({Cause.DECOHERED} if faded else set())
        order = min(strict.order, followed.order)
        return Answers(
            replace(strict, causes=causes or strict.causes, order=order), followed, noisy
        )
    return Answers(strict, followed, noisy)


def _moments(case: WideCase) -> tuple[Moment, ...]:
    """Return those of the windows' subsets. Only the second is pooled over all, by collisions."""
    local, found = case.local, []
    least = haar.z_power_variance(case.dim, case.counts.shots, [len(local.members)])
    for order, means in enumerate(local.means, 1):
        low, high = means.bounds(case.alpha / 2, least_variance=least[order - 1, 0])
        for group in range(len(means.mean) - len(local.members)):
            numbers = means.mean[group], haar.z_moment(case.dim, order), low[group], high[group]
            found.append(Moment(order, group or None, *map(float, numbers)))
    pooled, outcomes = case.all_collisions.anticoncentration(case.alpha), case.collisions.outcomes
    floor = 2.0 ** -min(case.counts.num_qubits, WIDEST_SCALE)
    value, low, high = ((each / outcomes - floor) / (1 - floor) for each in vars(pooled).values())
    of_haar = 1 / (2.0 ** min(case.counts.total_qubits, WIDEST_SCALE) + 1)
    every = Moment(2, None, value, of_haar, low, high)
    return tuple(every if (each.order, each.weight) == (2, None) else each for each in found)


def _qubit_views(case: WideCase) -> tuple[QubitView, ...]:
    local, qubits = case.local, case.counts.fixed_qubits
    if len(case.counts) < 2:
        return ()
    labels = range(len(local.singles)) if qubits is None else qubits.tolist()
    least = haar.z_power_variance(case.dim, case.counts.shots, [1])[:, 0]
    bias, spread = (
        np.array([means.mean, *means.bounds(case.alpha / 2, least_variance=floor)]).T[local.singles]
        for means, floor in zip(local.means[:2], least, strict=False)
    )
    return tuple(
        QubitView(label, Estimate(*first.tolist()), None, Estimate(*second.tolist()))
        for label, first, second in zip(labels, bias, spread, strict=True)
    )
