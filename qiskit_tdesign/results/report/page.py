"""A report as an HTML page, and as a card in a notebook."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from qiskit_tdesign.results.page import Page, Panel, Table, Tile, render, template
from qiskit_tdesign.results.report.advice import advise
from qiskit_tdesign.results.report.text import (
    accuracy,
    caveats,
    headline,
    interval,
    order_in_words,
    shares,
    summary_rows,
    title_and_rest,
)
from qiskit_tdesign.results.report.value import ReportValue
from qiskit_tdesign.statistics.law.haar import MAX_ORDER, ORDERS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What the top of a report's page says in its own way.
_SHOWN_ABOVE = {"Data", "Design order", "P_RC", "Fidelity", "What to change"}
_TOLD_IN_NOTES = {
    "notes",
    "surviving_shots",
    "merged_reruns",
    "circuit_names",
    "orders_in_other_bases",
    "next_best_chains",
    "chip",
}


def render_page(report: ReportValue) -> str:
    """Return a report's page."""
    title, lead = title_and_rest(report)
    rows = summary_rows(report)
    metadata = {key: value for key, value in report.metadata.items() if key not in _TOLD_IN_NOTES}
    return render(
        Page(
            verdict=report.leading.verdict,
            title=title,
            lead=lead[:1].upper() + lead[1:],
            data=dict(rows)["Data"],
            advice=advise(report),
            tiles=_tiles(report),
            rows=[row for row in rows if row[0] not in _SHOWN_ABOVE],
            notes=caveats(report),
            panels=_panels(report),
            tables=_tables(report),
            provenance={key: value for key, value in metadata.items() if value not in (None, [])},
        )
    )


def render_card(report: ReportValue) -> str:
    """Return the summary as an HTML fragment for a notebook. It draws no figure, so it is quick."""
    rows, notes = summary_rows(report), caveats(report)
    return template("card").render(headline=headline(report), rows=rows, notes=notes)


def _tiles(report: ReportValue) -> list[Tile]:
    view = report.leading
    order, note = order_in_words(view, report.tolerance)
    manner, reached = ", up to noise" * view.up_to_noise, min(view.order, view.resolved_order)
    shown = f"{order} of {MAX_ORDER}" if order.isdigit() else order.capitalize()
    spread = f"± {view.p_rc_std:.3f}; {accuracy(view)}"
    tiles = [
        Tile(f"Design order{manner}", shown, note, reached / MAX_ORDER),
        Tile(f"Probability of RC{manner or ', not Haar'}", f"{view.p_rc:.3f}", spread, view.p_rc),
    ]
    fidelities = {"Cross-entropy": report.xeb_fidelity, "Purity": report.purity_fidelity}
    for name, each in fidelities.items():
        if each:
            value, _, spread = interval(each).partition(" ")
            tiles.append(Tile(f"{name} fidelity", value, spread, min(max(each.value, 0), 1)))
    return tiles


def _panels(report: ReportValue) -> list[Panel]:
    from qiskit_tdesign.results.report import figures

    def on_one_axes(plot: Callable[..., object]) -> Callable[["Figure"], object]:
        return lambda figure: plot(report, figure.add_subplot())

    bars = f"Bars are {100 * (1 - report.alpha):g}% intervals"
    if report.wide:
        captions = {
            "qubits": "Shallow circuits lift a qubit's E z². Haar-random circuits and uniform "
            f"noise both leave it near 0. {bars}.",
            "spread": "Where on the chip the circuits scramble too little.",
            "bias": "Where P(0) − P(1) is off. Grey dots are qubits that were not measured.",
            "collisions": "Each circuit's 2^n Σp², from the shots that gave the same outcome.",
            "porter_thomas": "The noiseless probabilities of the outcomes that were seen. At "
            "fidelity F, Porter-Thomas circuits give (F x + 1 − F) exp(−x).",
        }
        sizes = {"qubits": {"size": (10.8, 3.2)}}
        return [
            Panel(on_one_axes(plot), captions[name], **sizes.get(name, {}))
            for name, plot in figures.wide_plots(report).items()
        ]
    up_to_noise = Panel(
        on_one_axes(figures.plot_rescaled_histogram),
        "Every subset of every circuit, with the readout's offsets and each subset's loss of "
        "contrast taken out. Haar-random circuits follow the curve at any fidelity.",
        size=(10.8, 3.2),
    )
    return [
        *[up_to_noise] * figures.shows_rescaled_histogram(report),
        Panel(
            on_one_axes(figures.plot_moments),
            "Shallow circuits lift the moments of small subsets above Haar's. Noise lowers them, "
            f"those of large subsets most. {bars}.",
        ),
        Panel(
            on_one_axes(partial(figures.plot_moments, orders=(1, 3))),
            "These vanish under Haar. A readout that favours 0 or 1, or circuits that hardly "
            f"differ, move them off zero. {bars}.",
        ),
        Panel(
            on_one_axes(figures.plot_z_histogram),
            "Every subset of every circuit. Noise narrows this, shallow circuits give it heavy "
            "tails, and Cliffords make it lumpy.",
        ),
        Panel(
            on_one_axes(figures.plot_probability_histogram),
            "Every outcome of every circuit. Haar gives the Porter-Thomas tail; noise draws the "
            "values towards 1.",
        ),
        Panel(
            on_one_axes(figures.plot_qubits),
            "A perfect qubit has no bias and loses no contrast; one misread at the rate e loses "
            f"2e. Contrast is shown where the data can tell it. {bars}.",
            size=(10.8, 3),
        ),
    ]


def _tables(report: ReportValue) -> list[Table]:
    def cell(order: int, weight: int | None) -> str:
        moment = report.moment(order, weight)
        return f"{moment.estimate:.4g} ({moment.low:.3g} to {moment.high:.3g})"

    weights = [None, *report.weights]
    moments = [["Haar", *(f"{report.moment(order).haar:.4g}" for order in ORDERS)]]
    moments += [[str(w or "all"), *(cell(order, w) for order in ORDERS)] for w in weights]
    qubits = [
        [
            str(view.qubit),
            interval(view.bias),
            interval(own) if (own := view.contrast or view.spread) else "–",
        ]
        for view in report.per_qubit
    ]
    distances = [
        [
            str(order),
            *(shares(report.departure(order, up_to_noise=each)) for each in (False, True)),
            f"{report.epsilon(order):,.2f}"
            if report.epsilon(order) < 1e6
            else f"{report.epsilon(order):.3g}",
        ]
        for order in ORDERS
    ]
    return [
        Table(
            f"Distances from a design. Anticoncentration: {interval(report.anticoncentration)}",
            ["Order", "The worst subset's departure", "The same up to noise", "ε is at least"],
            distances,
        ),
        Table(
            "Moments as numbers", ["Qubits in the subset", "E z", "E z²", "E z³", "E z⁴"], moments
        ),
        *(
            [
                Table(
                    "Qubits as numbers",
                    ["Qubit", "P(0) − P(1)", "E z²" if report.wide else "Contrast"],
                    qubits,
                )
            ]
            * bool(qubits)
        ),
    ]
