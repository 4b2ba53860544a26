"""One self-contained HTML page, for anything that fills in a `Page`."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2

from qiskit_tdesign.statistics.diagnosis.findings import Verdict
from qiskit_tdesign.terminal import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LISTED = 200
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
    from qiskit_tdesign.results.figure_style import GREY, VERDICT_COLOURS  # Loads Matplotlib.

    return template("page").render(
        page=page,
        colour=VERDICT_COLOURS[page.verdict] if page.verdict else GREY,
        images=list(map(_image, page.panels)),
        provenance=[(_label(key), _words(value)) for key, value in (page.provenance or {}).items()],
    )


@cache
def template(name: str) -> jinja2.Template:
    """Return one of this package's templates, which escape all text."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=printable,
    )
    source = files("qiskit_tdesign.results").joinpath(f"{name}.html.jinja").read_text("utf-8")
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
