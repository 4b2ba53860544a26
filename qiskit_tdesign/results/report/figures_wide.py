"""The figures that only wide counts have."""

from typing import Any, cast

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.observed import Observed
from qiskit_tdesign.results.figure_style import BLUE, GREY, PALE, left_empty, legend, prepare
from qiskit_tdesign.results.report.value import ReportValue
from qiskit_tdesign.statistics.wide.case import WideCase

_LAST_X = 8


def plot_collisions(report: ReportValue, ax: Axes | None = None) -> Axes:
    """Draw each circuit's 2^n Σ p², from its coinciding shots."""
    ax = prepare(ax, "Collisions", "Circuit", r"$2^n \sum p^2$")
    collisions = _case(report).all_collisions
    if not collisions.falling[0].any():
        return left_empty(ax, "No two shots of a circuit coincide.")
    found = collisions.falling[0] / collisions.chances[0]
    found *= report.anticoncentration.value / collisions.measured(2).value
    ax.plot(found, "o", color=BLUE, markersize=3.5, label="measured")
    ax.axhline(collisions.of_haar(2), color=rcParams["text.color"], linewidth=1, label="Haar")
    ax.axhline(1, color=GREY, linewidth=1, linestyle=":", label="uniform noise")
    if found.max() > 20:
        ax.set_yscale("symlog", linthresh=3)
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)
    return ax


def plot_porter_thomas(report: ReportValue, ax: Axes | None = None) -> Axes:
    """Draw the noiseless probabilities of the shots, against the Porter-Thomas law."""
    ax = prepare(ax, "Porter-Thomas law", r"$x = 2^n p$ of each shot", "Density")
    if (law := _case(report).porter_thomas) is None:
        return left_empty(ax, "This takes the noiseless probabilities.")
    edges = law.edges[:-1]
    ax.stairs(
        law.found[:-1] / np.diff(edges), edges, fill=True, color=BLUE, alpha=0.4, label="measured"
    )
    x = np.linspace(0, min(edges[-1], _LAST_X), 200)
    fidelity = np.clip(report.fidelity.value if report.fidelity else 0, 0, 1)
    density = (fidelity * x + 1 - fidelity) * np.exp(-x)
    ax.plot(
        x, density, color=rcParams["text.color"], linewidth=1.4, label=f"law at F = {fidelity:.2f}"
    )
    ax.plot(x, np.exp(-x), color=GREY, linewidth=1, linestyle=":", label="uniform noise")
    legend(ax)
    return ax


def chip_of(report: ReportValue) -> tuple[Floats, Floats, Floats] | None:
    """Return the positions of all qubits, of each coupler's ends and of the measured qubits."""
    chip, qubits = report.metadata.get("chip"), report.counts.fixed_qubits
    if qubits is None or not report.per_qubit:
        return None
    try:
        places = np.array(cast(Any, chip)["positions"], float).reshape(-1, 2)
        return places, places[np.array(cast(Any, chip)["couplers"], int)], places[qubits]
    except (TypeError, ValueError, LookupError):  # Users may keep anything in the metadata.
        return None


def plot_chip(report: ReportValue, ax: Axes, *, spread: bool) -> Axes:
    """Draw each qubit's E z², or else its bias, on the chip's layout."""
    ax = prepare(ax, "E z² on the chip" if spread else "Bias on the chip", "", "")
    places, couplers, own = cast(tuple[Floats, Floats, Floats], chip_of(report))
    found = [view.spread if spread and view.spread else view.bias for view in report.per_qubit]
    values = np.array([each.value for each in found])
    # No narrower than the error bars, or shot noise would look like a fault.
    reach = max(np.abs(values).max(), np.median([each.high - each.low for each in found]))
    scale: dict[str, Any] = {"cmap": "Oranges" if spread else "RdBu_r", "vmax": reach}
    ax.add_collection(LineCollection(list(couplers), colors=PALE, linewidths=0.8, zorder=1))
    ax.scatter(places[:, 0], places[:, 1], s=8, color=PALE)
    dots = ax.scatter(
        own[:, 0], own[:, 1], c=values, s=70, edgecolors=GREY, vmin=0 if spread else -reach, **scale
    )
    cast(Figure, ax.get_figure(root=True)).colorbar(dots, ax=ax, shrink=0.8)
    ax.invert_yaxis()
    ax.set_axis_off()
    return ax


def _case(report: ReportValue) -> WideCase:
    observed = cast(Observed, report.counts.observed)
    return WideCase(report.counts, observed, report.alpha, report.tolerance)
