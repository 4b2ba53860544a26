"""The look that every figure shares. It changes none of Matplotlib's global settings."""

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qiskit_tdesign.statistics.diagnosis.findings import Verdict
from qiskit_tdesign.terminal import printable

# Told apart with any common colour blindness, and each goes with a shape or a word too.
BLUE, ORANGE, RED, GREY, PALE = "#2563a8", "#d9730d", "#b42318", "#667085", "#98a2b3"
VERDICT_COLOURS = {
    Verdict.HAAR_LIKE: "#0b7a5a",
    Verdict.NOT_HAAR: RED,
    Verdict.INCONCLUSIVE: "#9a6700",
    Verdict.WRONG_CIRCUIT: "#7a3bb5",
}


def literal(text: object) -> str:
    """Return a user's text so that Matplotlib draws it as it is, and not as mathtext."""
    return printable(text).replace("$", r"\$")


def new_figure(size: tuple[float, float]) -> Figure:
    """Return a figure that `plt.show()` shows, and that a notebook shows once."""
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=size, layout="constrained")
    if "inline" in matplotlib.get_backend():
        pyplot.close(figure)
    return figure


def prepare(ax: Axes | None, title: str, xlabel: str, ylabel: str) -> Axes:
    """Style and label `ax`, or the axes of a new figure if it is None."""
    ax = ax or new_figure((5.6, 3.8)).add_subplot()
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold", pad=22)
    ax.set_xlabel(xlabel, fontsize=9.5)
    ax.set_ylabel(ylabel, fontsize=9.5)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(PALE)
    ax.tick_params(which="both", color=PALE, labelsize=9)
    ax.grid(axis="y", color=PALE, alpha=0.22, linewidth=0.7)
    ax.set_axisbelow(True)
    return ax


def left_empty(ax: Axes, why: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, why, ha="center", color=GREY)
    ax.set(xticks=[], yticks=[])
    return ax


def legend(ax: Axes) -> None:
    """Put the legend in one row above the axes, where it can hide no data."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=5,
        frameon=False,
        fontsize=8.5,
        borderaxespad=0.1,
        borderpad=0.2,
        columnspacing=1.1,
        handlelength=1.3,
        handletextpad=0.45,
    )
