"""One sentence on what to change."""

import math

from qiskit_tdesign.checks import MAX_SHOTS, most_circuits
from qiskit_tdesign.results.report.value import ReportValue
from qiskit_tdesign.statistics.diagnosis.findings import Blame, Cause, Doubt, Verdict
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.law.resolution import circuits_to_resolve
from qiskit_tdesign.terminal import printable

# The first cause present gives the advice, so the more basic faults come first.
_REMEDIES = {
    Cause.NO_VARIATION: "Draw each circuit afresh: check that their seeds or parameters differ",
    Cause.WRONG_CIRCUIT: (
        "Check that these counts belong to these circuits, in this order and bit order; if they "
        "do, look for coherent gate errors"
    ),
    Cause.CONSERVED_CHARGE: (
        "Add gates that change the number of 1s, such as RX or RY; more depth will not help"
    ),
    Cause.PARITY_SYMMETRY: (
        "Add gates that flip single qubits, such as RX or RY, to break the parity; more depth will "
        "not help"
    ),
    Cause.REAL_VALUED: "Add gates with complex phases, such as RZ or RX; more depth will not help",
    Cause.TOO_SHALLOW: "Make the circuits deeper",
    Cause.CLIFFORD_LIKE: "Add non-Clifford gates that differ between circuits, or more depth",
    Cause.SHARED_SEED: (
        "Simulate again with no seed, or another for each circuit; StatevectorSampler needs "
        "seed=numpy.random.default_rng(seed), not a number"
    ),
}
_NOISE_REMEDIES = {
    Cause.DECOHERED: "Use fewer gates or better qubits, to lose less contrast to noise",
    Cause.BIASED: (
        "Run with symmetrised readout; any bias that is left comes from the circuits or from "
        "relaxation"
    ),
}


def advise(report: ReportValue) -> str:
    """Return one sentence on what to change."""
    if not report.suspect_qubits:
        return f"{_remedy(report)}."
    other = _other_qubits(report, report.suspect_qubits[0])
    if report.blame is Blame.BOTH or report.doubt:
        return f"{_remedy(report)}; and {other}."
    return f"{other[0].upper()}{other[1:]}."


def _other_qubits(report: ReportValue, qubit: int) -> str:
    chain = report.provenance.next_best_chains.get(str(qubit))
    worst = f"qubit {qubit}, at or beside which the errors are worst"
    if chain is None:
        return f"avoid {worst}"
    if not chain:
        return f"use fewer qubits or another chip: this one has no such patch without {worst}"
    return f"try qubits={printable(chain)}, the chip's best patch without {worst}"


def _remedy(report: ReportValue) -> str:
    causes = set(report.causes)
    if report.ideal and Cause.NO_VARIATION in causes - set(report.ideal.causes):
        return (
            "The circuits differ and the output does not, so look for stale results or stuck qubits"
        )
    if cause := next((each for each in _REMEDIES if each in causes), None):
        return _REMEDIES[cause] + _aside(report, cause)
    if report.blame in (Blame.CIRCUITS, Blame.BOTH) and not report.provenance.fails_in_other_bases(
        MAX_ORDER
    ):
        return "Make the circuits deeper or more varied"
    if beyond := _beyond_the_counts(report):
        return beyond
    if report.leading.verdict is Verdict.INCONCLUSIVE:
        return _to_settle(report)
    if report.noisy and report.verdict_up_to_noise is Verdict.HAAR_LIKE:
        return "The circuits need no change; fewer gates or better qubits would raise the fidelity"
    if report.verdict_up_to_noise is Verdict.NOT_HAAR and report.has_numbers_up_to_noise:
        return "Pass the circuits, or run more of them, to name the cause; more depth may help"
    if cause := next((each for each in _NOISE_REMEDIES if each in causes), None):
        return _NOISE_REMEDIES[cause]
    if report.leading.verdict is Verdict.NOT_HAAR:
        return "Run more circuits, to confirm the departure and name its cause"
    return "Nothing needs changing at this resolution"


def _beyond_the_counts(report: ReportValue) -> str:
    """Return the remedy for what only the circuits' whole states show."""
    if report.order_without_noise < MAX_ORDER:
        return (
            "Let the states' phases vary as freely as their moduli, with random RZ gates in every "
            "layer or more depth"
        )
    order = report.unitary_design_order
    if report.leading.verdict is Verdict.HAAR_LIKE and order is not None and order < MAX_ORDER:
        return (
            f"Use these circuits on |0…0⟩ only: on other inputs they fail order {order + 1}. For "
            "random unitaries, take a deep LRC or Brickwork"
        )
    return ""


def _aside(report: ReportValue, cause: Cause) -> str:
    if cause is Cause.TOO_SHALLOW and report.provenance.post_selected:
        return ", or measure less often in mid-circuit"
    if cause in (Cause.TOO_SHALLOW, Cause.REAL_VALUED) and report.total_qubits > report.num_qubits:
        return f", unless fewer than {report.total_qubits} qubits were meant to be entangled"
    return ""


def _to_settle(report: ReportValue) -> str:
    if report.doubt is Doubt.MIXED_STATE:
        return (
            "If these are only some of the entangled qubits, give their total as total_qubits "
            "(--total-qubits); otherwise pass the circuits"
        )
    if report.doubt is Doubt.DRIFT:
        return "Pass the circuits, or analyse the parts of the run apart"
    if report.doubt is Doubt.UNEXPLAINED_OUTPUT:
        if report.ideal:
            return _REMEDIES[Cause.WRONG_CIRCUIT] + " or strong relaxation"
        return "Pass the circuits, to tell their own output from the device's"
    if report.wide and report.linear_xeb is None:
        circuits = report.leading.circuits_to_resolve or report.circuits_needed
        more = f"; or run {circuits:,} circuits at these shots" * (
            report.num_circuits < circuits <= most_circuits(report.num_qubits)
        )
        return f"Give the noiseless probabilities of the outcomes seen, as ideal= (--ideal){more}"
    if report.doubt is Doubt.LITTLE_SIGNAL:
        known = "; if the circuits may be this flat by themselves, pass them to find out"
        return "Use fewer gates, better qubits or more shots" + known * (not report.linear_xeb)
    if (report.leading.up_to_noise or report.wide) and (
        needed := report.circuits_to_resolve_up_to_noise
    ):
        return f"Run {needed:,} circuits at these shots"
    return _more_data(report)


def _more_data(report: ReportValue) -> str:
    if (needed_shots := 4 * 2**report.total_qubits) > MAX_SHOTS:
        return f"Use fewer qubits: no run shows the output of {report.total_qubits:,} on so few"
    shots = 10 ** math.ceil(math.log10(needed_shots))
    *_, fewer = circuits_to_resolve(
        report.num_qubits,
        shots,
        alpha=report.alpha,
        tolerance=report.tolerance,
        total_qubits=report.total_qubits,
    )
    as_now = f"Run {report.circuits_needed:,} circuits at these shots"
    if report.circuits_needed > most_circuits(report.num_qubits):
        return f"Take more shots: {fewer:,} circuits at {shots:,} shots would do"
    return as_now + f", or {fewer:,} at {shots:,} shots" * (2 * fewer < report.circuits_needed)
