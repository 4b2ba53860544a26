"""A sweep in words, and as a table."""

import textwrap
from itertools import groupby

from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.report.text import order_in_words, p_value, shares
from qiskit_tdesign.results.report.value import View
from qiskit_tdesign.results.sweep.stretch import Stretch
from qiskit_tdesign.results.sweep.value import SweepValue
from qiskit_tdesign.statistics.diagnosis.findings import Verdict
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.terminal import printable, table

_WIDTH = 88
# Each heading's order and subset weight.
_MOMENT_COLUMNS = {"z^2": (2, None), "z^2 1q": (2, 1), "z^4": (4, None)}


def conclude(sweep: SweepValue) -> str:
    """Return where the ensemble is Haar-like at this budget."""
    name, stretch = printable(sweep.parameter), sweep.stretch(up_to_noise=sweep.noisy)
    manner = " up to noise" * sweep.noisy
    thin = [
        r
        for r, v in zip(sweep.reports, sweep.views(), strict=True)
        if v.verdict is Verdict.INCONCLUSIVE
    ]
    if stretch:
        within = sweep.reports[stretch.first : stretch.last + 1]
        hides = any(each.provenance.fails_in_other_bases(MAX_ORDER) for each in within)
        sense = manner + " in the measured basis" * hides
        sentences = [f"Haar-like{sense} {_extent(sweep, stretch)}, {_setting(sweep, stretch)}."]
        sentences += [
            f"The alarm at {name} = {sweep.values[at]:g} is within what chance gives in "
            f"{len(sweep.values)} tests."
            for at in stretch.alarms
        ]
    elif (
        thin
        and (needed := max(_circuits_needed(sweep, each) for each in thin)) > thin[0].num_circuits
    ):
        sentences = [
            f"Too little data to show where it is Haar-like{manner}: run {needed:,} circuits at "
            f"each value of {name}."
        ]
    elif thin:
        sentences = [f"Not shown to be Haar-like{manner} at any value of {name}.", thin[0].advice]
    else:
        sentences = [f"Not Haar-like{manner} at any value of {name} tried."]
    sentences += _by_order(sweep)
    if sweep.noisy and (strict := sweep.stretch()):
        sentences.append(f"Noise included, Haar-like {_extent(sweep, strict)}.")
    if partial := [f"{value:g}" for value in sweep.values if sweep.at(value).partial]:
        sentences.append(f"Partial result: circuits are missing at {name} = {', '.join(partial)}.")
    return " ".join([*sentences, *map(printable, sweep.provenance.notes)])


def _by_order(sweep: SweepValue) -> list[str]:
    """Say from where each order holds, unless that is where the whole is Haar-like."""
    whole = sweep.transition_up_to_noise if sweep.noisy else sweep.transition
    found = sweep.transitions_up_to_noise if sweep.noisy else sweep.transitions
    if set(found.values()) == {whole}:
        return []
    name, way = printable(sweep.parameter), "up to" if sweep.fails_upwards else "from"
    clauses = []
    for value, alike in groupby(found, found.__getitem__):
        first, *rest = alike
        orders = f"orders {first} to {rest[-1]}" if rest else f"order {first}"
        clauses.append(
            f"{orders} not reached" if value is None else f"{orders} {way} {name} = {value:g}"
        )
    hidden = whole is not None and found[MAX_ORDER] != whole
    return [f"{'Counting all bases' if hidden else 'By order'}: {'; '.join(clauses)}."]


def tabulate(sweep: SweepValue) -> str:
    """Return the conclusion, the budget, and a row for each value."""
    conclusion = textwrap.fill(conclude(sweep), _WIDTH)
    return "\n\n".join(
        [conclusion, describe_data(sweep), table(table_rows(sweep)), table_note(sweep)]
    )


def table_rows(sweep: SweepValue) -> list[list[str]]:
    """Return the headings, then the cells of each value."""
    rows = [_cells(*each) for each in zip(sweep.reports, sweep.views(), strict=True)]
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


def _circuits_needed(sweep: SweepValue, report: Report) -> int:
    known = sweep.noisy or (report.wide and report.linear_xeb)
    return (report.circuits_to_resolve_up_to_noise or 0) if known else report.circuits_needed


def _setting(sweep: SweepValue, stretch: Stretch) -> str:
    ends = (sweep.reports[at].fidelity for at in (stretch.first, stretch.last))
    fidelities = dict.fromkeys(f"{each.value:.2f}" for each in ends if each and sweep.noisy)
    return f"at fidelity {' to '.join(fidelities)}" if fidelities else "at this budget"


def _cells(report: Report, view: View) -> dict[str, str]:
    if view.up_to_noise:  # The moments then show the noise, and the fidelity says that better.
        fidelity = f"{report.fidelity.value:.2f}" if report.fidelity else ""
        verdicts = {"up to noise": view.verdict, "fidelity": fidelity}
        rest = {"noise included": str(report.verdict)}
    else:
        moments = {heading: report.moment(*which) for heading, which in _MOMENT_COLUMNS.items()}
        verdicts = {"verdict": view.verdict}
        rest = {heading: f"{each.estimate / each.haar:.3f}" for heading, each in moments.items()}
    return {
        **verdicts,
        "p-value": p_value(view.p_value),
        "order": order_in_words(view, report.tolerance)[0],
        "order 2 off by": shares(report.departure(2, up_to_noise=view.up_to_noise)),
        "P_RC": f"{view.p_rc:.2f} ± {view.p_rc_std:.2f}",
        **rest,
        "causes": ", ".join(report.causes),
    }


def table_note(sweep: SweepValue) -> str:
    """Return what the table's headings leave unsaid."""
    if sweep.noisy:
        return (
            "The p-value, the order, the worst subset's departure and P_RC are those up to noise."
        )
    return (
        "The departure is the worst subset's. Moments are ratios to Haar's, over all subsets or "
        "over single qubits (1q)."
    )
