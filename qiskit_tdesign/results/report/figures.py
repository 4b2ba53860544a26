"""A report's figures. Each draws on `ax`, or on a new figure, and returns the axes."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator, PercentFormatter

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.results.figure_style import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    RED,
    VERDICT_COLOURS,
    left_empty,
    legend,
    literal,
    new_figure,
    prepare,
)
from qiskit_tdesign.results.report.figure_bins import (
    Histogram,
    probability_histogram,
    rescaled_histogram,
    z_histogram,
)
from qiskit_tdesign.results.report.figures_wide import (
    chip_of,
    plot_chip,
    plot_collisions,
    plot_porter_thomas,
)
from qiskit_tdesign.results.report.text import headline, summary_rows
from qiskit_tdesign.results.report.value import ReportValue

_SERIES = ((BLUE, "o"), (ORANGE, "s"))
# Moments are drawn on a linear scale up to this many times Haar's, and on a log scale beyond.
_LINEAR_RANGE = 2
_MOST_QUBIT_LABELS = 24
# The probability axis stops at this many times the reach of Haar's own tail.
_TAIL_REACH = 3


def overview(report: ReportValue) -> Figure:
    """Draw the answer and every figure on one sheet."""
    figure = new_figure((13, 8))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    rescaled = shows_rescaled_histogram(report)
    plots: dict[str, Callable[..., Axes]]
    if report.wide:
        plots = wide_plots(report)
        top, *below = plots
        layout: Any = [[top, top], *(below[at : at + 2] for at in range(0, len(below), 2))]
        figure.set_figheight(3.6 * len(layout))
    else:
        layout = "rreeoo;zzppqq" if rescaled else "eeooqq;zzzppp"
        plots = {
            "r": plot_rescaled_histogram,
            "e": plot_moments,
            "o": partial(plot_moments, orders=(1, 3)),
            "q": plot_qubits,
            "z": plot_z_histogram,
            "p": plot_probability_histogram,
        }
    for name, ax in figure.subplot_mosaic(layout).items():
        plots[str(name)](report, ax)
    answer = textwrap.fill(headline(report), 110)
    colour = VERDICT_COLOURS[report.leading.verdict]
    figure.suptitle(answer, x=0.006, ha="left", fontsize=14, fontweight="bold", color=colour)
    data = textwrap.shorten(dict(summary_rows(report))["Data"], 120)
    about = f"{literal(data)}. Bars are {100 * (1 - report.alpha):g}% intervals."
    figure.supxlabel(about, x=0.006, ha="left", fontsize=9.5, color=GREY)
    return figure


def wide_plots(report: ReportValue) -> dict[str, Callable[..., Axes]]:
    """Return the figures that wide counts have, by name."""
    maps = {"spread": partial(plot_chip, spread=True), "bias": partial(plot_chip, spread=False)}
    return {
        "qubits": plot_qubits,
        **(maps if chip_of(report) else {}),
        "collisions": plot_collisions,
        "porter_thomas": plot_porter_thomas,
    }


def plot_moments(
    report: ReportValue, ax: Axes | None = None, *, orders: Sequence[int] = (2, 4)
) -> Axes:
    """Draw moments of z against Haar's, by the weight of the subset and pooled.

    Args:
        report: The report.
        ax: Where to draw.
        orders: Even orders, shown over their Haar values, or odd ones, which vanish under Haar
            and are shown in units of Haar's standard deviation of z.
    """
    if not orders or not (set(orders) <= {2, 4} or set(orders) <= {1, 3}):
        raise TDesignError(f"orders must be among (2, 4) or among (1, 3), not {orders!r}.")
    even = orders[0] % 2 == 0
    ax = prepare(
        ax,
        "Even moments" if even else "Odd moments",
        "Qubits in the subset",
        r"E $z^k$ / Haar" if even else r"E $z^k$ / $\sigma_\mathrm{Haar}^k$",
    )
    weights = [*report.weights, None]
    places = np.array([*range(1, len(weights)), len(weights) + 0.4])
    ax.axhline(int(even), color=rcParams["text.color"], linewidth=1, label="Haar")
    if even:
        low, high = 1 - report.tolerance, 1 + report.tolerance
        band = f"±{100 * report.tolerance:g}%"
        ax.axhspan(low, high, color=PALE, alpha=0.16, linewidth=0, label=band)
    for series, order in enumerate(sorted(set(orders))):
        at = places + 0.26 * (series - (len(orders) - 1) / 2)
        _draw_intervals(ax, at, _scaled_moments(report, order, weights), series, f"k = {order}")
        if report.ideal:
            label = "noiseless" if order == max(orders) else None
            noiseless = _scaled_moments(report.ideal, order, weights)[0]
            ax.plot(at, noiseless, "x", color=GREY, markersize=4.5, label=label, zorder=2.5)
    ax.axvline(len(weights) - 0.3, color=PALE, linewidth=0.7, linestyle=":")
    ax.set_xticks(places, [str(weight or "all") for weight in weights])
    _compress_large_values(ax)
    if even:  # No even moment is negative, so the part of an interval below zero says nothing.
        lowest = min(_scaled_moments(report, order, weights)[0].min() for order in orders)
        ax.set_ylim(bottom=max(ax.get_ylim()[0], min(-0.15, 1.5 * lowest)))
    legend(ax)
    return ax


def plot_z_histogram(report: ReportValue, ax: Axes | None = None) -> Axes:
    """Draw the distribution of z over all subsets and circuits, against the exact Haar law."""
    ax = prepare(
        ax, "Distribution of z", "$z$, in standard deviations of the Haar curve", "Density"
    )
    histogram = z_histogram(next(report.counts.windows()) if report.wide else report.counts)
    _draw_histogram(ax, histogram)
    reach = max(map(abs, _extent(histogram)))
    ax.set_xlim(-1.03 * reach, 1.03 * reach)
    return ax


def shows_rescaled_histogram(report: ReportValue) -> bool:
    """Whether the data are noisy, and have signal and shots enough to see through that."""
    return report.noisy and not report.wide and rescaled_histogram(report.counts) is not None


def plot_rescaled_histogram(report: ReportValue, ax: Axes | None = None) -> Axes:
    """Draw the distribution of |z| with offsets and lost contrast taken out, against Haar's."""
    ax = prepare(ax, "Up to noise", "$|z|$, centred and in units of its own spread", "Density")
    if report.wide or (histogram := rescaled_histogram(report.counts)) is None:
        return left_empty(ax, "This takes more signal or more shots.")
    _draw_histogram(ax, histogram)
    ax.set_xlim(0, histogram.edges[-1])
    if (beyond := histogram.beyond) * histogram.num_values >= 1:
        _say_beyond(ax, f"{100 * beyond:.2g}% lie further out →")
    return ax


def plot_probability_histogram(report: ReportValue, ax: Axes | None = None) -> Axes:
    """Draw the distribution of the outcomes' frequencies, against the exact Haar law."""
    if report.wide:
        return plot_porter_thomas(report, ax)
    ax = prepare(ax, "Distribution of probabilities", r"Frequency × $2^n$", "Density")
    histogram = probability_histogram(report.counts)
    _draw_histogram(ax, histogram)
    edges, high = histogram.edges, _extent(histogram)[1]
    last_of_haar = np.flatnonzero(histogram.haar >= _least_share(histogram) / 4)[-1]
    end = min(high, _TAIL_REACH * edges[last_of_haar + 1])
    ax.set_xlim(0, 1.02 * end)
    if beyond := histogram.measured[edges[:-1] >= end].sum():
        _say_beyond(ax, f"{100 * beyond:.2g}% lie further out, up to {high:,.0f} →")
    return ax


def plot_qubits(report: ReportValue, ax: Axes | None = None) -> Axes:
    """Draw each qubit's bias and lost contrast, both of which are zero for a perfect qubit."""
    physical = report.counts.qubits is not None
    ax = prepare(ax, "Qubit by qubit", "Physical qubit" if physical else "Qubit", "Departure")
    views = report.per_qubit
    if not views:
        return left_empty(ax, "This takes at least two circuits.")
    ax.axhline(0, color=rcParams["text.color"], linewidth=1)
    lost = {
        at: (1 - view.contrast.value, 1 - view.contrast.high, 1 - view.contrast.low)
        for at, view in enumerate(views)
        if view.contrast
    } or {at: astuple(view.spread) for at, view in enumerate(views) if view.spread}
    biases = np.array([(view.bias.value, view.bias.low, view.bias.high) for view in views]).T
    _draw_intervals(ax, np.arange(len(views)) - 0.13 * bool(lost), biases, 0, "P(0) − P(1)")
    if lost:
        _draw_intervals(
            ax,
            np.array([*lost]) + 0.13,
            np.array([*lost.values()]).T,
            1,
            "E z²" if report.wide else "lost contrast",
        )
    suspects = [at for at, view in enumerate(views) if view.qubit in report.suspect_qubits]
    for at in suspects:
        label = "suspect" if at == suspects[0] else None
        ax.axvspan(at - 0.42, at + 0.42, color=RED, alpha=0.1, linewidth=0, label=label)
    named = range(0, len(views), -(-len(views) // _MOST_QUBIT_LABELS))
    ax.set_xticks(named, [str(views[at].qubit) for at in named])
    ax.set_xlim(-0.6, len(views) - 0.4)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


def _say_beyond(ax: Axes, text: str) -> None:
    ax.text(1, 0.96, text, transform=ax.transAxes, ha="right", va="top", size=8.5, color=GREY)


def _scaled_moments(report: ReportValue, order: int, weights: Sequence[int | None]) -> Any:
    moments = [report.moment(order, weight) for weight in weights]
    unit = moments[0].haar or report.moment(2).haar ** (order / 2)
    return np.array([(each.estimate, each.low, each.high) for each in moments]).T / unit


def _draw_intervals(ax: Axes, at: Any, intervals: Any, series: int, label: str) -> None:
    values, low, high = intervals
    colour, marker = _SERIES[series]
    ax.vlines(at, low, high, color=colour, linewidth=1.6, alpha=0.75)
    ax.plot(
        at,
        values,
        marker,
        color=colour,
        markersize=5 if len(at) < 40 else 2.5,
        label=label,
        zorder=3,
    )


def _compress_large_values(ax: Axes) -> None:
    """Keep small departures legible beside those of shallow circuits, which reach thousands."""
    low, high = ax.dataLim.intervaly
    if max(-low, high) > 3 * _LINEAR_RANGE:
        ax.set_yscale("symlog", linthresh=_LINEAR_RANGE, linscale=1.2)
        decades = 10.0 ** np.arange(1, 12)
        inner = [1, 2] if max(-low, high) < 1e3 or low > -10 else [2]
        ticks = [0, *(sign * tick for sign in (-1, 1) for tick in (*inner, *decades))]
        ax.yaxis.set_major_locator(FixedLocator(sorted(ticks)))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter(lambda tick, _: f"{tick:,.0f}".replace("-", "−"))
        ax.autoscale_view()


def _draw_histogram(ax: Axes, histogram: Histogram) -> None:
    low, high = _extent(histogram)
    first, last = np.searchsorted(histogram.edges, [low, high])
    edges, shown = histogram.edges[first : last + 1], slice(first, last)
    width = edges[1] - edges[0]
    floor = _least_share(histogram) / width

    def density(shares: Any) -> Any:
        return np.maximum(shares[shown] / width, floor / 10)

    measured = density(histogram.measured)
    ax.stairs(measured, edges, baseline=floor, fill=True, color=BLUE, alpha=0.4, label="measured")
    ax.stairs(measured, edges, baseline=None, color=BLUE, linewidth=1)
    centres, ink = edges[:-1] + width / 2, rcParams["text.color"]
    ax.plot(
        centres,
        density(histogram.haar),
        "-" if len(centres) > 12 else ".-",
        color=ink,
        linewidth=1.4,
        label="Haar, at these shots",
    )
    if histogram.noiseless is not None:
        noiseless = density(histogram.noiseless)
        ax.stairs(noiseless, edges, baseline=None, color=ORANGE, linewidth=1.1, label="noiseless")
    ax.set_yscale("log")
    ax.set_ylim(floor, 2 * max(measured.max(), histogram.haar.max() / width))
    ax.yaxis.set_minor_locator(NullLocator())
    legend(ax)


def _least_share(histogram: Histogram) -> float:
    """Return just under one value's share, or less if that would hide the Haar curve."""
    return min(0.4 / histogram.num_values, float(histogram.haar.max()) / 100)


def _extent(histogram: Histogram) -> tuple[float, float]:
    """Return the range that holds every value, and as far as Haar would show any."""
    filled = (histogram.measured > 0) | (histogram.haar >= _least_share(histogram) / 4)
    if histogram.noiseless is not None:
        filled |= histogram.noiseless > 0
    bins = np.flatnonzero(filled)
    return histogram.edges[bins[0]], histogram.edges[bins[-1] + 1]
