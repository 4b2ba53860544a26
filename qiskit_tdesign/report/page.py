"""One self-contained HTML page, for a report or for anything else that fills in a `Page`."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2

from qiskit_tdesign.report.text import caveats, headline, interval, summary_rows
from qiskit_tdesign.statistics.haar import MAX_ORDER, ORDERS
from qiskit_tdesign.statistics.verdict import Verdict
from qiskit_tdesign.terminal import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from qiskit_tdesign.report.report import Report

_MOST_LISTED = 200
# What the top of a report's page says in its own way.
_SHOWN_ABOVE = {"Data", "Design order", "P_RC", "Fidelity", "What to change"}
_TOLD_IN_NOTES = {"notes", "surviving_shots"}
_LABELS = {"job_ids": "Job ids", "source": "Read from"}


@dataclass(frozen=True)
class Tile:
    """A headline figure. `filled`, from 0 to 1, draws a meter under it."""

    label: str
    value: str
    note: str = ""
    filled: float | None = None


@dataclass(frozen=True)
class Panel:
    """A figure and its caption. `draw` fills an empty Figure of `size` inches."""

    draw: Callable[["Figure"], object]
    caption: str
    size: tuple[float, float] = (5.2, 3.6)

    @property
    def wide(self) -> bool:
        """Whether it takes the page's whole width."""
        return self.size[0] > 7


@dataclass(frozen=True)
class Table:
    """A table, folded away under its title unless `open`."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    open: bool = False


@dataclass(frozen=True)
class Page:
    """A page's contents, from top to bottom. All text is plain, and is shown as it is.

    Attributes:
        verdict: It sets the page's colour. None leaves that neutral.
        title: The answer in a few words.
        lead: The rest of the answer.
        data: What was measured, and where.
        provenance: Metadata, as plain JSON values.
    """

    verdict: Verdict | None
    title: str
    lead: str
    data: str
    advice: str = ""
    tiles: Sequence[Tile] = ()
    rows: Sequence[tuple[str, str]] = ()
    notes: Sequence[str] = ()
    panels: Sequence[Panel] = ()
    tables: Sequence[Table] = ()
    provenance: Mapping[str, Any] | None = None


def render(page: Page) -> str:
    """Return the HTML, which holds no script and fetches nothing."""
    from qiskit_tdesign.report.figure_style import GREY, VERDICT_COLOURS  # Loads Matplotlib.

    return _template("page").render(
        page=page,
        colour=VERDICT_COLOURS[page.verdict] if page.verdict else GREY,
        images=list(map(_image, page.panels)),
        provenance=[(_label(key), _words(value)) for key, value in (page.provenance or {}).items()],
    )


def render_page(report: "Report") -> str:
    """Return a report's page."""
    title, _, lead = headline(report).partition(": ")
    rows = summary_rows(report)
    metadata = {key: value for key, value in report.metadata.items() if key not in _TOLD_IN_NOTES}
    return render(
        Page(
            verdict=report.verdict,
            title=title,
            lead=lead[:1].upper() + lead[1:],
            data=dict(rows)["Data"],
            advice=report.advice,
            tiles=_tiles(report, dict(rows)),
            rows=[row for row in rows if row[0] not in _SHOWN_ABOVE],
            notes=caveats(report),
            panels=_panels(report),
            tables=_tables(report),
            provenance={key: value for key, value in metadata.items() if value not in (None, [])},
        )
    )


def render_card(report: "Report") -> str:
    """Return the summary as an HTML fragment for a notebook. It draws no figure, so it is quick."""
    rows, notes = summary_rows(report), caveats(report)
    return _template("card").render(headline=headline(report), rows=rows, notes=notes)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=printable,
    )
    source = files("qiskit_tdesign.report").joinpath(f"{name}.html.jinja").read_text("utf-8")
    return environment.from_string(source)


def _image(panel: Panel) -> str:
    """Return the figure as SVG in base64. As an image, nothing in it can reach the page."""
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    # The same page whatever the user's own style, and the same bytes each time.
    with style.context(["default", {"svg.hashsalt": "qiskit-tdesign"}]):
        figure = Figure(panel.size, layout="constrained")
        panel.draw(figure)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return base64.b64encode(svg.getvalue()).decode()


def _label(key: str) -> str:
    return _LABELS.get(key) or key[:1].upper() + key[1:].replace("_", " ")


def _words(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_nested(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        rest = f" and {len(value) - _MOST_LISTED:,} more" if len(value) > _MOST_LISTED else ""
        return ", ".join(map(_nested, value[:_MOST_LISTED])) + rest
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def _nested(value: Any) -> str:
    return f"({_words(value)})" if isinstance(value, Mapping | list | tuple) else _words(value)


def _tiles(report: "Report", rows: dict[str, str]) -> list[Tile]:
    order, resolved = report.design_order, min(report.design_order, report.resolved_order)
    order_note = rows["Design order"].removeprefix(str(order)).strip(" ,()")
    shown = f"{order} of {MAX_ORDER}"
    if order > resolved:
        shown, order_note = "Unresolved", f"nothing found off up to order {order}, {order_note}"
    accuracy = f"± {report.p_rc_std:.3f}; accuracy at this budget {report.p_rc_accuracy:.2f}"
    tiles = [
        Tile("Design order", shown, order_note, resolved / MAX_ORDER),
        Tile("Probability of RC, not Haar", f"{report.p_rc:.3f}", accuracy, report.p_rc),
    ]
    fidelities = {"Cross-entropy": report.xeb_fidelity, "Purity": report.purity_fidelity}
    for name, each in fidelities.items():
        if each:
            value, _, spread = interval(each).partition(" ")
            tiles.append(Tile(f"{name} fidelity", value, spread, min(max(each.value, 0), 1)))
    return tiles


def _panels(report: "Report") -> list[Panel]:
    from qiskit_tdesign.report import figures

    def on_one_axes(plot: Callable[..., object]) -> Callable[["Figure"], object]:
        return lambda figure: plot(report, figure.add_subplot())

    bars = f"Bars are {100 * (1 - report.alpha):g}% intervals"
    return [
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


def _tables(report: "Report") -> list[Table]:
    def cell(order: int, weight: int | None) -> str:
        moment = report.moment(order, weight)
        return f"{moment.estimate:.4g} ± {moment.high - moment.estimate:.2g}"

    weights = [None, *range(1, report.num_qubits + 1)]
    moments = [["Haar", *(f"{report.moment(order).haar:.4g}" for order in ORDERS)]]
    moments += [[str(w or "all"), *(cell(order, w) for order in ORDERS)] for w in weights]
    qubits = [
        [str(view.qubit), interval(view.bias), interval(view.contrast) if view.contrast else "–"]
        for view in report.per_qubit
    ]
    return [
        Table(
            "Moments as numbers", ["Qubits in the subset", "E z", "E z²", "E z³", "E z⁴"], moments
        ),
        *(
            [Table("Qubits as numbers", ["Qubit", "P(0) − P(1)", "Contrast"], qubits)]
            * bool(qubits)
        ),
    ]
