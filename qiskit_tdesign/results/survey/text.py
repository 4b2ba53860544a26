"""A survey in words, and as a table."""

from collections import Counter

from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.report.text import (
    PARTIAL_NOTE,
    interval,
    lay_out,
    order_in_words,
    summary_rows,
)
from qiskit_tdesign.results.survey.value import SurveyValue
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.terminal import printable, table

_HEADINGS = [
    "rank",
    "qubits",
    "fidelity",
    "up to noise",
    "order",
    "P_RC",
    "noise included",
    "suspect",
]


def conclude(survey: SurveyValue) -> str:
    """Return which patch is best, and how many others cannot be told from it."""
    best, *others = (report.xeb_fidelity for report in survey.reports)
    if best is None:
        return "The circuits' noiseless output is unknown or uniform, so no patch can be ranked."
    ties = sum(other is not None and other.high >= best.low for other in others)
    order = survey.reports[0].order_without_noise
    verdicts = Counter(each.verdict_up_to_noise for each in survey.reports).most_common()
    return (
        f"The best patch is {_listed(survey.best)}, at a fidelity of {interval(best)}, and "
        f"{survey.reports[0].verdict_up_to_noise} up to noise."
        + f" The intervals of {ties} more overlap with it." * bool(ties)
        + f" Of all patches: {', '.join(f'{number} {verdict}' for verdict, number in verdicts)}."
        + f" Without noise the circuits' states fail order {order + 1}." * (order < MAX_ORDER)
    )


def describe_data(survey: SurveyValue) -> str:
    """Return the coverage and each patch's budget."""
    return (
        f"{len(survey.reports)} patches cover {survey.qubits_covered} of {len(survey.positions)} "
        f"qubits, each {dict(summary_rows(survey.reports[0]))['Data']}"
    )


def survey_notes(survey: SurveyValue) -> list[str]:
    """Return what a reader must know before using the ranking."""
    reports = survey.reports
    shared = [n for n in survey.provenance.notes if all(n in r.provenance.notes for r in reports)]
    return [PARTIAL_NOTE] * any(report.partial for report in reports) + list(map(printable, shared))


def table_rows(survey: SurveyValue) -> list[list[str]]:
    """Return the headings, then the cells of each patch."""
    ranked = enumerate(zip(survey.ranking, survey.reports, strict=True), start=1)
    rows = ([str(rank), _listed(chain), *_cells(report)] for rank, (chain, report) in ranked)
    return [_HEADINGS, *rows]


def tabulate(survey: SurveyValue) -> str:
    """Return the conclusion, the budget, and a row for each patch."""
    head = lay_out(conclude(survey), [("Data", describe_data(survey))], survey_notes(survey))
    return f"{head}\n\n{table(table_rows(survey))}"


def _listed(qubits: tuple[int, ...]) -> str:
    return ",".join(map(str, qubits))


def _cells(report: Report) -> list[str]:
    fidelity = interval(report.xeb_fidelity) if report.xeb_fidelity else ""
    numbers = ["", ""]
    if report.has_numbers_up_to_noise:
        view = report.view(up_to_noise=True)
        numbers = [order_in_words(view, report.tolerance)[0], f"{view.p_rc:.2f}"]
    suspects = _listed(report.suspect_qubits)
    return [fidelity, report.verdict_up_to_noise, *numbers, report.verdict, suspects]
