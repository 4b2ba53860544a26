"""From counts to findings: the verdicts, their causes, and who is at fault."""

from dataclasses import dataclass
from enum import StrEnum

from qiskit_tdesign.counts.data import Counts
from qiskit_tdesign.statistics.causes import Cause, find_causes
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.evidence import Evidence, gather_evidence
from qiskit_tdesign.statistics.fidelity import is_wrong_circuit, purity_fidelity, xeb_fidelity
from qiskit_tdesign.statistics.kurtosis import Kurtosis, measure_kurtosis
from qiskit_tdesign.statistics.moments import Moment, estimate_moments
from qiskit_tdesign.statistics.overlap import measure_overlap
from qiskit_tdesign.statistics.physical import in_physical_order
from qiskit_tdesign.statistics.qubits import QubitView, find_suspects, view_qubits
from qiskit_tdesign.statistics.resolution import circuits_to_resolve

# Bias, depth, shape, kurtosis and the noiseless output can each fail a verdict up to noise.
_FINDINGS_PER_ALPHA = 5
# With fewer circuits, an ensemble far from Haar could pass for it and inflate the purity.
_FEWEST_CIRCUITS_TO_ASSUME_HAAR = 30
# A device is at fault once its fidelity is clearly below this.
_FAULTLESS_FIDELITY = 0.99
_CAUSES_IN_CIRCUITS = {Cause.TOO_SHALLOW, Cause.CLIFFORD_LIKE}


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
        causes: The reasons for a failure.
        blame: Who is at fault; None if nothing failed or the circuits are unknown.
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
    plain = Verdict.HAAR_LIKE if len(counts) >= needed[-1] else Verdict.INCONCLUSIVE
    verdict = Verdict.NOT_HAAR if rejected else plain

    physical = in_physical_order(counts)
    overlap = measure_overlap(physical)
    xeb, purity = xeb_fidelity(overlap, alpha), purity_fidelity(overlap, alpha)
    causes: set[Cause] = set()
    up_to_noise = plain
    if rejected:
        level = alpha / _FINDINGS_PER_ALPHA
        kurtosis = measure_kurtosis(physical, alpha)
        causes = find_causes(
            evidence if physical is counts else gather_evidence(physical), kurtosis, level
        )
        if ideal and _is_noisy(xeb):
            # Noise can hide what is wrong with the circuits, or mimic it.
            causes = causes - _CAUSES_IN_CIRCUITS | set(ideal.causes) & _CAUSES_IN_CIRCUITS
        shape_p_value = min(kurtosis.p_value, ideal.p_value if ideal else 1.0)
        if causes - {Cause.DECOHERED} or shape_p_value < level:
            up_to_noise = Verdict.NOT_HAAR
        elif not _resolves(kurtosis, tolerance):
            up_to_noise = Verdict.INCONCLUSIVE

    if is_wrong_circuit(overlap, xeb, purity):
        causes.add(Cause.WRONG_CIRCUIT)
    if _falls_short(xeb, 1 - tolerance) and (
        verdict is Verdict.HAAR_LIKE or (not rejected and Cause.WRONG_CIRCUIT in causes)
    ):
        verdict = up_to_noise = Verdict.WRONG_CIRCUIT
        causes.add(Cause.WRONG_CIRCUIT)
    beyond_noise = purity is not None and _falls_short(xeb, (1 - tolerance) * purity.value)
    if beyond_noise and Cause.WRONG_CIRCUIT in causes and up_to_noise is not Verdict.NOT_HAAR:
        up_to_noise = Verdict.WRONG_CIRCUIT

    # Without the circuits, purity is a fidelity only if they are Haar-like but for noise.
    has_yardstick = overlap.known or (
        len(counts) >= _FEWEST_CIRCUITS_TO_ASSUME_HAAR
        and (up_to_noise is not Verdict.NOT_HAAR or causes - {Cause.DECOHERED} == {Cause.BIASED})
    )
    per_qubit = view_qubits(overlap, physical.qubits, alpha, with_contrast=has_yardstick)
    failed = rejected or bool(causes)
    return Findings(
        verdict=verdict,
        verdict_up_to_noise=up_to_noise,
        p_value=evidence.p_value,
        design_order=evidence.design_order(alpha),
        resolved_order=sum(len(counts) >= each for each in needed),
        circuits_needed=needed[-1],
        causes=tuple(cause for cause in Cause if cause in causes),
        blame=_blame(ideal, xeb, causes) if failed and ideal else None,
        purity_fidelity=purity if has_yardstick else None,
        xeb_fidelity=xeb,
        moments=estimate_moments(evidence.tally, counts.shots, alpha),
        per_qubit=per_qubit,
        suspect_qubits=find_suspects(per_qubit) if failed and has_yardstick else (),
        alpha=alpha,
        tolerance=tolerance,
    )


def _falls_short(fidelity: Estimate | None, of: float) -> bool:
    return fidelity is not None and fidelity.high < of


def _is_noisy(xeb: Estimate | None) -> bool:
    return _falls_short(xeb, _FAULTLESS_FIDELITY)


def _resolves(kurtosis: Kurtosis, tolerance: float) -> bool:
    return kurtosis.ratio is not None and kurtosis.ratio.high - kurtosis.ratio.value <= tolerance


def _blame(ideal: Findings, xeb: Estimate | None, causes: set[Cause]) -> Blame:
    circuits = ideal.verdict is Verdict.NOT_HAAR
    device = _is_noisy(xeb) or (Cause.BIASED in causes and not circuits)
    if not device:
        return Blame.CIRCUITS
    return Blame.BOTH if circuits else Blame.DEVICE
