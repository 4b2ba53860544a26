"""A report in words: the answer first, on one screen."""

import math
import textwrap

from qiskit_tdesign.checks import MAX_TABLE_CELLS
from qiskit_tdesign.data.provenance import LEANING
from qiskit_tdesign.results.report.value import ReportValue
from qiskit_tdesign.statistics.diagnosis.causes import Cause
from qiskit_tdesign.statistics.diagnosis.verdict import Blame, Verdict
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.law.resolution import circuits_to_resolve
from qiskit_tdesign.terminal import printable

_WIDTH = 80
_LABEL_WIDTH = 16
# Under this accuracy, P_RC cannot speak against a 3-design.
_TELLING_ACCURACY = 0.95

PARTIAL_NOTE = "Partial result: some of the run's circuits are missing."
CAUSE_WORDS = {
    Cause.TOO_SHALLOW: "the circuits do not scramble enough",
    Cause.DECOHERED: "the output is flatter than Haar's",
    Cause.BIASED: "some outcomes are favoured across circuits",
    Cause.CLIFFORD_LIKE: "the output is as lumpy as a Clifford's",
    Cause.NO_VARIATION: "the circuits all give much the same output",
    Cause.WRONG_CIRCUIT: "the output is not that of the circuits sent",
}
_BLAME_WORDS = {
    Blame.CIRCUITS: "the circuits, which fail without noise too",
    Blame.DEVICE: "the device; without noise the circuits show no departure",
    Blame.BOTH: "both: the circuits fail without noise, and the device adds noise",
}
# The first cause present gives the advice, so the more basic faults come first.
_REMEDIES = {
    Cause.NO_VARIATION: "Draw each circuit afresh: check that their seeds or parameters differ",
    Cause.TOO_SHALLOW: (
        "Make the circuits deeper, unless real-valued gates, a symmetry or mid-circuit "
        "measurements are what holds them back"
    ),
    Cause.CLIFFORD_LIKE: "Add non-Clifford gates that differ between circuits, or more depth",
    Cause.WRONG_CIRCUIT: (
        "Check that these counts belong to these circuits, in this order and bit order; if they "
        "do, look for coherent gate errors or very strong relaxation"
    ),
    Cause.DECOHERED: "Use fewer gates or better qubits, to lose less contrast to noise",
    Cause.BIASED: (
        "Run with symmetrised readout; any bias that is left comes from the circuits or from "
        "relaxation"
    ),
}
_STUCK_REMEDY = (
    "The circuits differ and the output does not, so look for stale results or stuck qubits"
)
# Fewer repeats than this share of the circuits are unlikely to be what failed them.
_TELLING_REPEATS = 0.1


def headline(report: ReportValue) -> str:
    """Return the answer in one sentence."""
    if report.verdict is Verdict.HAAR_LIKE:
        return (
            f"Haar-like: no departure found up to order {MAX_ORDER}, at a resolution of "
            f"{100 * report.tolerance:g}%"
            + (
                ", though the output is not quite that of the circuits sent."
                if report.causes
                else "."
            )
        )
    if report.verdict is Verdict.INCONCLUSIVE:
        return "Inconclusive: no departure found, but the data are too thin to show one."
    if report.verdict is Verdict.WRONG_CIRCUIT:
        return "Wrong circuit: the counts look Haar-random, but are not those of the circuits sent."
    reasons = "; ".join(CAUSE_WORDS[cause] for cause in report.causes)
    return (
        f"Not Haar: {reasons or 'the counts depart from the Haar law, but are too few to say why'}."
    )


def advise(report: ReportValue) -> str:
    """Return one sentence on what to change."""
    if report.suspect_qubits:
        avoid = f"void qubit {report.suspect_qubits[0]}, at or beside which the errors are worst."
        return f"A{avoid}" if report.blame is not Blame.BOTH else f"{_remedy(report)}; and a{avoid}"
    return f"{_remedy(report)}."


def _remedy(report: ReportValue) -> str:
    causes = set(report.causes)
    if report.blame in (Blame.CIRCUITS, Blame.BOTH) and report.ideal:
        if report.repeated_circuits > _TELLING_REPEATS * report.num_circuits:
            return (
                f"Run each circuit once: {report.repeated_circuits:,} of them repeat another, and "
                "repeats alone look like a departure from Haar"
            )
        # Flat or biased output is the circuits' own doing if it is there without noise.
        causes = set(report.ideal.causes or causes) - {Cause.DECOHERED, Cause.BIASED}
        causes = causes or {Cause.TOO_SHALLOW}
    elif report.ideal and Cause.NO_VARIATION in causes:
        return _STUCK_REMEDY
    for cause, remedy in _REMEDIES.items():
        if cause in causes:
            return remedy
    if report.verdict is Verdict.INCONCLUSIVE:
        return _more_data(report)
    if report.verdict is Verdict.NOT_HAAR:
        return "Run more circuits, to confirm the departure and name its cause"
    return "Nothing needs changing at this resolution"


def caveats(report: ReportValue) -> list[str]:
    """Return what a reader must know before quoting the verdict."""
    notes = [PARTIAL_NOTE] if report.partial else []
    if dropped := report.provenance.dropped_circuits:
        thin = f"{len(dropped):,} of the circuits too few shots to use"
        notes.append(f"Post-selection left {thin}, {LEANING}")
    notes.extend(map(printable, report.provenance.notes))
    if report.verdict in (Verdict.HAAR_LIKE, Verdict.INCONCLUSIVE):
        if report.p_rc_accuracy < _TELLING_ACCURACY or report.p_rc > 0.5:
            notes.append("A 3-design is not ruled out at this budget.")
        notes.append("One input state and one basis can refute a design, but never prove one.")
    return notes


def summary_rows(report: ReportValue) -> list[tuple[str, str]]:
    """Return the labelled lines under the headline, leaving out those with nothing to say."""
    backend = report.metadata.get("backend")
    fidelities = {"cross-entropy": report.xeb_fidelity, "purity": report.purity_fidelity}
    rows = {
        "Data": report.counts.describe_budget() + (f" on {printable(backend)}" if backend else ""),
        "Verdict": f"{report.verdict} (p {p_value(report, '= ')}, alpha {report.alpha:g})",
        "Causes": ", ".join(report.causes),
        "Design order": _design_order(report),
        "P_RC": (
            f"{report.p_rc:.3f} ± {report.p_rc_std:.3f} (accuracy at this budget: "
            f"{report.p_rc_accuracy:.2f})"
        ),
        "Up to noise": report.verdict_up_to_noise if report.verdict is Verdict.NOT_HAAR else "",
        "At fault": _blame(report),
        "Suspect qubits": ", ".join(map(str, report.suspect_qubits)),
        "Fidelity": ", ".join(
            f"{name} {interval(each)}" for name, each in fidelities.items() if each
        ),
        "Moments / Haar": ", ".join(_moment_ratio(report, order) for order in (2, 4)),
        "What to change": advise(report),
    }
    return [(label, str(text)) for label, text in rows.items() if text]


def summarise(report: ReportValue) -> str:
    """Return the whole summary, wrapped for a terminal."""
    return lay_out(headline(report), summary_rows(report), caveats(report))


def lay_out(answer: str, rows: list[tuple[str, str]], notes: list[str]) -> str:
    """Wrap an answer, its labelled lines and its notes for a terminal."""
    indent = _LABEL_WIDTH + 2
    lines = [
        textwrap.fill(
            text, _WIDTH, initial_indent=f"  {label}".ljust(indent), subsequent_indent=" " * indent
        )
        for label, text in rows
    ]
    paragraphs = [
        textwrap.fill(answer, _WIDTH),
        "\n".join(lines),
        textwrap.fill(" ".join(notes), _WIDTH),
    ]
    return "\n\n".join(filter(None, paragraphs))


def interval(estimate: Estimate) -> str:
    """Return an estimate as its value and half-width."""
    half_width = max(estimate.high - estimate.value, estimate.value - estimate.low)
    return f"{estimate.value:.3f} ± {half_width:.3f}"


def p_value(report: ReportValue, equals: str = "") -> str:
    """Return the p-value after `equals`, or a bound where the tails are not accurate enough."""
    return "< 1e-12" if report.p_value < 1e-12 else f"{equals}{report.p_value:.2g}"


def _blame(report: ReportValue) -> str:
    if (
        report.blame is Blame.DEVICE
        and report.ideal
        and report.ideal.verdict is Verdict.INCONCLUSIVE
    ):
        return "the device; the circuits are too few to be cleared"
    return _BLAME_WORDS[report.blame] if report.blame else ""


def _moment_ratio(report: ReportValue, order: int) -> str:
    moment = report.moment(order)
    ratios = (each / moment.haar for each in (moment.estimate, moment.low, moment.high))
    return f"order {order}: {interval(Estimate(*ratios))}"


def _design_order(report: ReportValue) -> str:
    order = report.design_order
    if order > report.resolved_order:
        return f"{order}, but this budget resolves only order {report.resolved_order}"
    if order == MAX_ORDER:
        return f"{order}, where testing stops"
    return f"{order} (order {order + 1} is off)"


def _more_data(report: ReportValue) -> str:
    shots = 10 ** math.ceil(math.log10(4 * 2**report.num_qubits))
    *_, fewer = circuits_to_resolve(
        report.num_qubits, shots, alpha=report.alpha, tolerance=report.tolerance
    )
    as_now = f"Run {report.circuits_needed:,} circuits at these shots"
    if report.circuits_needed > MAX_TABLE_CELLS >> report.num_qubits:
        return f"Take more shots: {fewer:,} circuits at {shots:,} shots would do"
    return as_now + f", or {fewer:,} at {shots:,} shots" * (2 * fewer < report.circuits_needed)
