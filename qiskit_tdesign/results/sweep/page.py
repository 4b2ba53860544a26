"""A sweep as one self-contained HTML page."""

from functools import partial

from qiskit_tdesign.results.page import Page, Panel, Table, render
from qiskit_tdesign.results.sweep.figure import FIGURE_SIZE, draw_panels, plot_departures
from qiskit_tdesign.results.sweep.text import conclude, describe_data, table_note, table_rows
from qiskit_tdesign.results.sweep.value import SweepValue

_DEPARTURES = (
    "An open marker's bar is only an upper limit. The dotted line is the tolerance, and the legend "
    "says where each order holds."
)


def render_sweep(sweep: SweepValue) -> str:
    """Return the page."""
    headings, *rows = table_rows(sweep)
    caption = (
        "Bars on the probability are its spread over ten classifiers. Bands around the moments "
        f"are {100 * (1 - sweep.reports[0].alpha):g}% intervals, on an axis that is linear "
        "within ±10%."
    )
    return render(
        Page(
            verdict=None,
            title=f"Sweep of {sweep.parameter}",
            lead=conclude(sweep),
            data=describe_data(sweep),
            panels=[
                Panel(partial(draw_panels, sweep), caption, (10.8, FIGURE_SIZE[1])),
                Panel(
                    lambda figure: plot_departures(sweep, figure.add_subplot()),
                    _DEPARTURES,
                    (10.8, 4.2),
                ),
            ],
            tables=[Table(f"Each value's report. {table_note(sweep)}", headings, rows, open=True)],
            provenance=sweep.metadata,
        )
    )
