"""A sweep in words, and as a table."""

import textwrap

from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.report.text import p_value
from qiskit_tdesign.results.sweep.stretch import Stretch
from qiskit_tdesign.results.sweep.value import SweepValue
from qiskit_tdesign.statistics.diagnosis.verdict import Verdict
from qiskit_tdesign.terminal import printable, table

_WIDTH = 88
# Each heading's order and subset weight.
_MOMENT_COLUMNS = {"z^2": (2, None), "z^2 1q": (2, 1), "z^4": (4, None)}
MOMENTS_NOTE = "Moments are ratios to Haar's, over all subsets or over single qubits (1q)."


def conclude(sweep: SweepValue) -> str:
    """Return where the ensemble is Haar-like at this budget."""
    stretch, despite_noise = sweep.stretch(), sweep.stretch(up_to_noise=True)
    name = printable(sweep.parameter)
    if stretch:
        sentences = [f"Haar-like {_extent(sweep, stretch)}, at this budget."]
        sentences += [
            f"The alarm at {name} = {sweep.values[at]:g} is within what chance gives in "
            f"{len(sweep.values)} tests."
            for at in stretch.alarms
        ]
    elif thin := [each for each in sweep.reports if each.verdict is Verdict.INCONCLUSIVE]:
        needed = max(each.circuits_needed for each in thin)
        sentences = [
            f"Too little data to show where it is Haar-like: run {needed:,} circuits at each "
            f"value of {name}."
        ]
    else:
        sentences = [f"Not Haar-like at any value of {name} tried."]
    if despite_noise and despite_noise != stretch:
        sentences.append(f"Up to noise, Haar-like {_extent(sweep, despite_noise)}.")
    if partial := [f"{value:g}" for value in sweep.values if sweep.at(value).partial]:
        sentences.append(f"Partial result: circuits are missing at {name} = {', '.join(partial)}.")
    return " ".join([*sentences, *map(printable, sweep.provenance.notes)])


def tabulate(sweep: SweepValue) -> str:
    """Return the conclusion, the budget, and a row for each value."""
    conclusion = textwrap.fill(conclude(sweep), _WIDTH)
    return "\n\n".join([conclusion, describe_data(sweep), table(table_rows(sweep)), MOMENTS_NOTE])


def table_rows(sweep: SweepValue) -> list[list[str]]:
    """Return the headings, then the cells of each value."""
    noisy = any(each.verdict_up_to_noise != each.verdict for each in sweep.reports)
    rows = [_cells(report, noisy) for report in sweep.reports]
    return [
        [printable(sweep.parameter), *rows[0]],
        *([f"{value:g}", *row.values()] for value, row in zip(sweep.values, rows, strict=True)),
    ]


def describe_data(sweep: SweepValue) -> str:
    """Return the budget and the backend in one line."""
    budgets = {report.counts.describe_budget() for report in sweep.reports}
    backend = sweep.reports[0].metadata.get("backend")
    budget = f"{budgets.pop()} a value" if len(budgets) == 1 else "A budget that varies by value"
    return budget + (f", on {printable(backend)}" if backend else "")


def _extent(sweep: SweepValue, stretch: Stretch) -> str:
    name, values = printable(sweep.parameter), sweep.values
    low, high = f"{values[stretch.first]:g}", f"{values[stretch.last]:g}"
    from_first, to_last = stretch.first == 0, stretch.last == len(values) - 1
    if from_first and to_last:
        return f"at every value of {name} tried"
    if to_last:
        return f"from {name} = {low} on"
    if from_first:
        return f"up to {name} = {high}"
    return f"only at {name} = {low}" if low == high else f"only from {name} = {low} to {high}"


def _cells(report: Report, noisy: bool) -> dict[str, str]:
    moments = {heading: report.moment(*which) for heading, which in _MOMENT_COLUMNS.items()}
    ratios = {heading: f"{each.estimate / each.haar:.3f}" for heading, each in moments.items()}
    return {
        "verdict": report.verdict,
        **({"up to noise": report.verdict_up_to_noise} if noisy else {}),
        "p-value": p_value(report),
        "order": str(report.design_order),
        "P_RC": f"{report.p_rc:.2f} ± {report.p_rc_std:.2f}",
        **ratios,
        "causes": ", ".join(report.causes),
    }
