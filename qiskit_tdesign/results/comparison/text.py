"""A comparison in words, and as a table."""

from itertools import groupby

from qiskit_tdesign.results.comparison.value import ComparisonValue
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.report.text import interval, lay_out, order_in_words, shares
from qiskit_tdesign.terminal import printable, table

_MOST_TOLD = 3
_MARKS = {1: " ▲", 0: "", -1: " ▼"}


def conclude(comparison: ComparisonValue) -> str:
    """Return the differences that are beyond chance."""
    sentences = []
    for measure, alike in groupby(comparison.differences, lambda each: each.measure):
        pairs = [f"{printable(each.higher)} above {printable(each.lower)}" for each in alike]
        more = f"; and {len(pairs) - _MOST_TOLD} more" if len(pairs) > _MOST_TOLD else ""
        sentences.append(f"{measure.capitalize()}: {'; '.join(pairs[:_MOST_TOLD])}{more}.")
    if not sentences:
        return "No difference between these runs is beyond chance."
    return " ".join(["Some differences are beyond chance.", *sentences])


def notes(comparison: ComparisonValue) -> list[str]:
    """Return what a reader must know before quoting a difference."""
    reports, first = comparison.reports, printable(comparison.labels[0])
    kinds = {(each.num_qubits, str(each.metadata.get("ensemble"))) for each in reports}
    told = [f"▲ and ▼ mark values clearly above or below those of {first}."]
    if len(kinds) > 1:
        told.append("The runs differ in their circuits or width, so not only in the device.")
    if any(each.partial for each in reports):
        told.append("Some of the runs are partial.")
    return told


def table_rows(comparison: ComparisonValue) -> list[list[str]]:
    """Return a column for each report, under its label."""
    facts = list(map(_facts, comparison.reports))
    rows = [[name, *(each[name] for each in facts)] for name in facts[0]]
    for measure, estimates in comparison.estimates.items():
        shown = shares if measure.startswith("departure") else interval
        cells = (
            shown(each) + _MARKS[comparison.against_first(measure, label)] if each else ""
            for label, each in zip(comparison.labels, estimates, strict=True)
        )
        rows.append([measure, *cells])
    return [["", *map(printable, comparison.labels)], *(row for row in rows if any(row[1:]))]


def tabulate(comparison: ComparisonValue) -> str:
    """Return the conclusion, the table and its notes."""
    words = lay_out(conclude(comparison), [], []), lay_out("", [], notes(comparison))
    return f"{words[0]}\n\n{table(table_rows(comparison))}\n\n{words[1]}"


def _facts(report: Report) -> dict[str, str]:
    view, about = report.leading, report.metadata
    qubits, order = about.get("qubits"), report.state_design_order
    return {
        "backend": printable(about.get("backend", "")),
        "qubits": printable(
            ",".join(map(str, qubits)) if isinstance(qubits, list) else report.num_qubits
        ),
        "run": short_date(about.get("run_time", "")),
        "calibrated": short_date(about.get("calibration_date", "")),
        "circuits × shots": f"{report.num_circuits:,} × {round(report.counts.shots.mean()):,}",
        "verdict": report.leading_verdict,
        "design order": order_in_words(view, report.tolerance)[0],
        "order without noise": "" if order is None else str(order),
        "P_RC": f"{view.p_rc:.2f}",
    }


def short_date(date: object) -> str:
    """Return a recorded time to the minute."""
    return printable(date)[:16].replace("T", " ") + " UTC" * str(date).endswith("+00:00")
