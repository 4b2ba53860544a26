"""The figures of a sweep: P_RC and verdicts, the moments, and the departures."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from matplotlib.transforms import ScaledTranslation

from qiskit_tdesign.ensembles.descriptions import Ensemble, NoisyLRC
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.results.figure_style import (
    BLUE,
    GREY,
    ORANGE,
    PALE,
    VERDICT_COLOURS,
    legend,
    literal,
    new_figure,
    prepare,
)
from qiskit_tdesign.results.sweep.text import describe_data
from qiskit_tdesign.results.sweep.value import SweepValue
from qiskit_tdesign.statistics.diagnosis.findings import Verdict
from qiskit_tdesign.statistics.law.haar import ORDERS

FIGURE_SIZE = (7.5, 6.5)
DEPARTURES_SIZE = (7.0, 4.2)

_MARKERS = {
    Verdict.HAAR_LIKE: "o",
    Verdict.NOT_HAAR: "X",
    Verdict.INCONCLUSIVE: "s",
    Verdict.WRONG_CIRCUIT: "D",
}
_ORDER_STYLES = [(GREY, "v"), (BLUE, "o"), (VERDICT_COLOURS[Verdict.HAAR_LIKE], "^"), (ORANGE, "s")]
_MOMENT_LINES = [
    (4, None, "E z⁴, all subsets", ORANGE, "s"),
    (2, None, "E z², all subsets", BLUE, "o"),
    (2, 1, "E z², single qubits", GREY, "^"),
]
# Values that span more than this factor get a logarithmic axis.
_WIDEST_LINEAR_SPAN = 100


def plot_sweep(sweep: SweepValue, ax: Axes | None = None) -> Figure:
    """Draw P_RC on `ax`, or both panels on a new figure."""
    if ax is None:
        return draw_panels(sweep, new_figure(FIGURE_SIZE))
    _draw_p_rc(sweep, ax)
    _label_values(sweep, ax)
    return cast(Figure, ax.get_figure(root=True))


def draw_panels(sweep: SweepValue, figure: Figure) -> Figure:
    """Fill an empty figure with P_RC above and the moments below."""
    upper, lower = figure.subplots(2, sharex=True)
    _draw_p_rc(sweep, upper)
    _draw_moments(sweep, lower)
    _label_values(sweep, lower)
    return figure


def plot_departures(sweep: SweepValue, ax: Axes | None = None) -> Figure:
    """Draw the worst subset's departure at each order, and order 2's exact curve if known."""
    manner = ", up to noise" * sweep.noisy
    ax = ax or new_figure(DEPARTURES_SIZE).add_subplot()
    prepare(ax, f"Departure from Haar{manner}", "", "Worst subset's relative departure")
    ax.set_yscale("symlog", linthresh=0.1, linscale=0.5)
    values = np.array(sweep.values, float)
    transitions = sweep.transitions_up_to_noise if sweep.noisy else sweep.transitions
    for order, (colour, marker) in zip(ORDERS, _ORDER_STYLES, strict=True):
        found = [report.departure(order, up_to_noise=sweep.noisy) for report in sweep.reports]
        low, best, high = np.array([(each.low, each.value, each.high) for each in found]).T
        start, way = transitions[order], "to" if sweep.fails_upwards else "from"
        label = f"order {order}" + ("" if start is None else f", {way} {start:g}")
        # Side by side, so that no bar hides another.
        shift = ScaledTranslation((order - 2) * 3 / 72, 0, ax.get_figure(root=True).dpi_scale_trans)  # type: ignore[union-attr]
        style: dict[str, Any] = {"color": colour, "transform": ax.transData + shift}
        ax.vlines(values, low, high, linewidth=1.1, alpha=0.55, **style)
        style |= {"markersize": 4.5, "clip_on": False}
        ax.plot(values[low > 0], best[low > 0], marker, label=label, **style)
        ax.plot(values[low == 0], best[low == 0], marker, markerfacecolor="white", **style)
        ax.update_datalim(np.column_stack([values, high]))
    if exact := _exact_departures(sweep):
        ax.plot(values, exact, color=BLUE, linewidth=1.2, label="order 2, exact", zorder=1)
    ax.axhline(sweep.reports[0].tolerance, color="black", lw=0.8, ls=":", label="tolerance")
    ax.plot([], [], "o", color="grey", mfc="white", markersize=4.5, label="may be 0")
    ax.autoscale_view()
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0%}"))
    _label_values(sweep, ax)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5)
    return cast(Figure, ax.get_figure(root=True))


def _exact_departures(sweep: SweepValue) -> list[float]:
    from qiskit_tdesign.simulation.moments import second_moments  # Loads Numba.

    exact = []
    try:
        for report in sweep.reports:
            ensemble = Ensemble.from_dict(report.metadata.get("ensemble", {}))
            if sweep.noisy and isinstance(ensemble, NoisyLRC):
                ensemble = replace(ensemble, p=0)
            exact.append(np.abs(second_moments(ensemble) * (2**ensemble.n + 1) - 1).max())
    except (TDesignError, ValueError):
        return []
    return exact


def _draw_p_rc(sweep: SweepValue, ax: Axes) -> None:
    label = "P_RC up to noise, and fidelity" if sweep.noisy else "Probability of RC, not Haar"
    prepare(ax, literal(describe_data(sweep)), "", label)
    values, views = np.array(sweep.values), sweep.views()
    p_rc, spread = np.array([(view.p_rc, view.p_rc_std) for view in views]).T
    if sweep.noisy:
        fidelities = [each.fidelity.value if each.fidelity else np.nan for each in sweep.reports]
        ax.plot(values, fidelities, ".--", color=BLUE, linewidth=1.2, label="fidelity")
    ax.errorbar(values, p_rc, spread, color=PALE, linewidth=1, zorder=2)
    for verdict, marker in _MARKERS.items():
        shown = [view.verdict is verdict for view in views]
        if any(shown):
            colour = VERDICT_COLOURS[verdict]
            ax.scatter(
                values[shown], p_rc[shown], 40, colour, marker=marker, label=verdict, zorder=3
            )
    if stretch := sweep.haar_like_range_up_to_noise if sweep.noisy else sweep.haar_like_range:
        colour = VERDICT_COLOURS[Verdict.HAAR_LIKE]
        ax.axvspan(*stretch, color=colour, alpha=0.1, label="Haar-like range")
    ax.set_ylim(-0.06, 1.06)
    legend(ax)


def _draw_moments(sweep: SweepValue, ax: Axes) -> None:
    prepare(
        ax, "Moments against Haar's" + ", noise included" * sweep.noisy, "", "Relative departure"
    )
    # Shallow circuits are off by factors of a hundred, and deep ones by a few per cent.
    ax.set_yscale("symlog", linthresh=0.1)
    for order, weight, label, colour, marker in _MOMENT_LINES:
        moments = [report.moment(order, weight) for report in sweep.reports]
        low, ratio, high = np.array(
            [np.divide((m.low, m.estimate, m.high), m.haar) for m in moments]
        ).T
        ax.plot(sweep.values, ratio - 1, color=colour, marker=marker, markersize=4, label=label)
        ax.fill_between(sweep.values, low - 1, high - 1, color=colour, alpha=0.2, linewidth=0)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:+,.0%}"))
    legend(ax)


def _label_values(sweep: SweepValue, ax: Axes) -> None:
    ax.set_xlabel(literal(sweep.parameter))
    positive = [value for value in sweep.values if value > 0]
    if all(float(value).is_integer() for value in sweep.values):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    elif positive and positive[-1] >= _WIDEST_LINEAR_SPAN * positive[0]:
        if len(positive) == len(sweep.values):
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=positive[0])
        ax.autoscale(axis="x")
