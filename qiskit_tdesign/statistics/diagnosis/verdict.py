"""From counts to findings: the verdicts, their causes, and who is at fault."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.diagnosis.causes import Cause, find_causes
from qiskit_tdesign.statistics.diagnosis.fidelity import (
    explained_share,
    is_wrong_circuit,
    purity_fidelity,
    xeb_fidelity,
)
from qiskit_tdesign.statistics.diagnosis.physical import in_physical_order
from qiskit_tdesign.statistics.diagnosis.qubits import QubitView, find_suspects, view_qubits
from qiskit_tdesign.statistics.diagnosis.repeats import count_repeats
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.law.resolution import circuits_to_resolve
from qiskit_tdesign.statistics.tests.evidence import Evidence, gather_evidence
from qiskit_tdesign.statistics.tests.kurtosis import measure_kurtosis
from qiskit_tdesign.statistics.tests.moments import Moment, estimate_moments
from qiskit_tdesign.statistics.tests.overlap import measure_overlap

# Bias, depth, shape, kurtosis and the noiseless output can each fail a verdict up to noise.
_FINDINGS_PER_ALPHA = 5
# With fewer circuits, an ensemble far from Haar could pass for it and inflate the purity.
_FEWEST_CIRCUITS_TO_ASSUME_HAAR = 30
_FEWEST_COLLISIONS = 20
# Output purer than the circuits' own comes from stuck qubits, and is no fidelity.
_PURER_THAN_SENT = 1.05
# Below this, without the circuits, a qubit that relaxes fast looks better than a healthy one.
_PURITY_FOR_CONTRAST = 0.5
# Where the circuits fail on their own, the device shares the fault only clearly below this.
_FAULTLESS_FIDELITY = 0.99
_CAUSES_IN_CIRCUITS = {Cause.TOO_SHALLOW, Cause.CLIFFORD_LIKE}
_CAUSES_BEYOND_QUBITS = {Cause.NO_VARIATION, Cause.WRONG_CIRCUIT}
_ORDER_LEFT_BY = {Cause.NO_VARIATION: 0, Cause.BIASED: 0, Cause.TOO_SHALLOW: 1, Cause.DECOHERED: 1}


class Verdict(StrEnum):
    """The answer to "do these counts behave as Haar-random circuits' would?"."""

    HAAR_LIKE = "haar_like"
    NOT_HAAR = "not_haar"
    INCONCLUSIVE = "inconclusive"
    WRONG_CIRCUIT = "wrong_circuit"


class Blame(StrEnum):
    """Who is at fault for a failed verdict."""

    CIRCUITS = "circuits"
    DEVICE = "device"
    BOTH = "both"


@dataclass(frozen=True)
class Findings:
    """What the statistics say about one set of counts.

    Attributes:
        verdict: Whether the counts behave as Haar-random circuits' would.
        verdict_up_to_noise: The same once each subset may have lost contrast.
        p_value: For "the data are Haar", all tests taken together.
        design_order: The largest t, up to 4, with no moment of order ≤ t found off.
        resolved_order: The largest order that this budget resolves to within `tolerance`.
        circuits_needed: The circuits, at these shots, that `haar_like` takes.
        repeated_circuits: How many circuits are known to repeat an earlier one.
        causes: The reasons for a failure.
        blame: Who is at fault; None if nothing failed, or if that cannot be told.
        purity_fidelity: Fidelity from the output's purity, where that is meaningful.
        xeb_fidelity: Cross-entropy fidelity, where the circuits are known.
        moments: Each order's moment, pooled and by subset weight.
        per_qubit: Bias and contrast of each physical qubit.
        suspect_qubits: The qubits that are clearly worse than the rest, the worst first.
        alpha: The false-alarm rate. Intervals are at 1 − alpha.
        tolerance: The relative departure that `haar_like` must be able to resolve.
    """

    verdict: Verdict
    verdict_up_to_noise: Verdict
    p_value: float
    design_order: int
    resolved_order: int
    circuits_needed: int
    repeated_circuits: int
    causes: tuple[Cause, ...]
    blame: Blame | None
    purity_fidelity: Estimate | None
    xeb_fidelity: Estimate | None
    moments: tuple[Moment, ...]
    per_qubit: tuple[QubitView, ...]
    suspect_qubits: tuple[int, ...]
    alpha: float
    tolerance: float


def judge(
    counts: Counts, evidence: Evidence, ideal: Findings | None, *, alpha: float, tolerance: float
) -> Findings:
    """Weigh the evidence in `counts`, beside the findings for their noiseless output if known."""
    rejected = evidence.p_value < alpha
    needed = circuits_to_resolve(counts.num_qubits, counts.shots, alpha=alpha, tolerance=tolerance)
    verdict = up_to_noise = Verdict.HAAR_LIKE if len(counts) >= needed[-1] else Verdict.INCONCLUSIVE
    order = evidence.design_order(alpha)

    physical = in_physical_order(counts)
    overlap = measure_overlap(physical)
    xeb = xeb_fidelity(overlap, alpha)
    purity = purity_fidelity(overlap, alpha) if _has_collisions_to_count(counts) else None
    causes: set[Cause] = set()
    if rejected:
        verdict, level = Verdict.NOT_HAAR, alpha / _FINDINGS_PER_ALPHA
        kurtosis = measure_kurtosis(physical, alpha)
        by_qubit = evidence if physical is counts else gather_evidence(physical)
        causes = find_causes(by_qubit, kurtosis, level)
        order = min([order, *(_ORDER_LEFT_BY.get(cause, order) for cause in causes)])
        if ideal and _is_noisy(xeb):
            # Noise can hide what is wrong with the circuits, or mimic it.
            causes = causes - _CAUSES_IN_CIRCUITS | set(ideal.causes) & _CAUSES_IN_CIRCUITS
        shape_p_value = min(kurtosis.p_value, ideal.p_value if ideal else 1.0)
        if causes - {Cause.DECOHERED} or shape_p_value < level:
            up_to_noise = Verdict.NOT_HAAR
        elif not kurtosis.resolves(tolerance) or (
            explained_share(overlap, xeb, purity) < 1 - tolerance
        ):
            up_to_noise = Verdict.INCONCLUSIVE

    if is_wrong_circuit(overlap, xeb, purity) or (
        verdict is Verdict.HAAR_LIKE and _falls_short(xeb, 1 - tolerance)
    ):
        causes.add(Cause.WRONG_CIRCUIT)
        if not rejected and _falls_short(xeb, 1 - tolerance):
            verdict = up_to_noise = Verdict.WRONG_CIRCUIT
        beyond_noise = purity is not None and _falls_short(xeb, (1 - tolerance) * purity.value)
        if beyond_noise and up_to_noise is not Verdict.NOT_HAAR:
            up_to_noise = Verdict.WRONG_CIRCUIT

    # Without the circuits, Haar is a yardstick only if they are Haar-like but for noise.
    has_yardstick = overlap.known or (
        len(counts) >= _FEWEST_CIRCUITS_TO_ASSUME_HAAR
        and (up_to_noise is not Verdict.NOT_HAAR or causes - {Cause.DECOHERED} == {Cause.BIASED})
    )
    if not has_yardstick or (purity and purity.low > _PURER_THAN_SENT):
        purity = None
    with_contrast = overlap.known or (purity is not None and purity.value > _PURITY_FOR_CONTRAST)
    per_qubit = view_qubits(overlap, physical.qubits, alpha, with_contrast=with_contrast)
    failed = rejected or bool(causes)
    names_qubits = failed and has_yardstick and not causes & _CAUSES_BEYOND_QUBITS
    return Findings(
        verdict=verdict,
        verdict_up_to_noise=up_to_noise,
        p_value=evidence.p_value,
        design_order=order,
        resolved_order=sum(len(counts) >= each for each in needed),
        circuits_needed=needed[-1],
        repeated_circuits=count_repeats(counts),
        causes=tuple(cause for cause in Cause if cause in causes),
        blame=_blame(ideal, xeb, causes) if failed and ideal else None,
        purity_fidelity=purity,
        xeb_fidelity=xeb,
        moments=estimate_moments(evidence.tally, counts.shots, alpha),
        per_qubit=per_qubit,
        suspect_qubits=find_suspects(per_qubit) if names_qubits else (),
        alpha=alpha,
        tolerance=tolerance,
    )


def _has_collisions_to_count(counts: Counts) -> bool:
    """Whether enough pairs of shots should coincide for the purity to have an error bar."""
    pairs = float(np.sum(counts.shots * (counts.shots - 1.0))) / 2
    return bool(pairs / 2**counts.num_qubits >= _FEWEST_COLLISIONS)


def _falls_short(fidelity: Estimate | None, of: float) -> bool:
    return fidelity is not None and fidelity.high < of


def _is_noisy(xeb: Estimate | None) -> bool:
    return _falls_short(xeb, _FAULTLESS_FIDELITY)


def _blame(ideal: Findings, xeb: Estimate | None, causes: set[Cause]) -> Blame | None:
    if ideal.verdict is Verdict.NOT_HAAR:
        return Blame.BOTH if _is_noisy(xeb) else Blame.CIRCUITS
    if causes & _CAUSES_IN_CIRCUITS:
        # Near the threshold, one draw of the shots can fail and another pass.
        return Blame.CIRCUITS
    return Blame.DEVICE if _falls_short(xeb, 1) or Cause.BIASED in causes else None
