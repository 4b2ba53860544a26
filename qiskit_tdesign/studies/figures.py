"""A study's panels as one figure."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qiskit_tdesign.results.figure_style import BLUE, GREY, ORANGE, RED, prepare
from qiskit_tdesign.studies.results import Panel

_COLOURS = (BLUE, ORANGE, "#0b7a5a", RED, "#7a3bb5", GREY, "black")
_MARKERS = "os^Dv<>"
_PANEL_INCHES = (4.6, 3.3)
_LEGEND_COLUMNS = 5


def draw(panels: Sequence[Panel]) -> Figure:
    """Return a figure of the panels, in two columns or three."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = -(-len(panels) // columns)
    width, height = _PANEL_INCHES
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    for number, panel in enumerate(panels, start=1):
        ax = prepare(figure.add_subplot(rows, columns, number), "", panel.xlabel, panel.ylabel)
        {"bars": _bars, "points": _points}.get(panel.kind, _curves)(ax, panel)
        ax.set_ylim(panel.limits)
        legend_rows = -(-len(panel.series) // _LEGEND_COLUMNS)
        ax.set_title(
            panel.title, loc="left", fontsize=10.5, fontweight="bold", pad=9 + 13 * legend_rows
        )
        ax.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=_LEGEND_COLUMNS,
            frameon=False,
            fontsize=8,
            borderaxespad=0,
            columnspacing=0.9,
            handlelength=1.2,
            handletextpad=0.4,
        )
    return figure


def _curves(ax: Axes, panel: Panel) -> None:
    for series, colour, marker in zip(panel.series, cycle(_COLOURS), cycle(_MARKERS)):
        ax.plot(series.x, series.y, marker=marker, ms=3.5, lw=1.2, c=colour, label=series.label)
        if series.spread:
            ax.errorbar(series.x, series.y, series.spread, fmt="none", lw=0.9, ecolor=colour)
        if series.interval:
            ax.fill_between(series.x, *series.interval, color=colour, alpha=0.12, lw=0)
    if panel.kind == "log curves":
        ax.set_xscale("log")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4, 10]))


def _bars(ax: Axes, panel: Panel) -> None:
    width = 0.8 / len(panel.series)
    places = np.arange(len(panel.series[0].x))
    for number, (series, colour) in enumerate(zip(panel.series, cycle(_COLOURS))):
        centres = places - 0.4 + (number + 0.5) * width
        ax.bar(centres, series.y, width, yerr=series.spread, color=colour, label=series.label)
    ax.set_xticks(places, [str(name) for name in panel.series[0].x])
    ax.axhline(0.5, color="black", lw=0.7, ls=":")


def _points(ax: Axes, panel: Panel) -> None:
    for series, colour, marker in zip(panel.series, cycle(_COLOURS), cycle(_MARKERS)):
        # The fewer points a cloud has, the higher it lies.
        style: dict[str, Any] = {
            "marker": marker,
            "ms": 3.5,
            "mew": 0,
            "zorder": 2 + 1 / len(series.x),
        }
        ax.plot(series.x, series.y, ls="", c=colour, alpha=0.7, label=series.label, **style)
