"""The map of a survey: each patch's fidelity on the chip's own layout."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from qiskit_tdesign.results.figure_style import GREY, PALE, RED, literal, new_figure, prepare
from qiskit_tdesign.results.survey.value import SurveyValue

FIGURE_SIZE = (10.8, 8.6)

_QUBIT_AREA = 330
# On a colour with more green than this, dark labels read better than white ones.
_LIGHT_GREEN = 0.68


def plot_survey(survey: SurveyValue, ax: Axes | None = None) -> Figure:
    """Draw the map on `ax`, or on a new figure."""
    title = f"Fidelity by patch on {literal(survey.metadata.get('backend', 'the chip'))}"
    ax = prepare(ax or new_figure(FIGURE_SIZE).add_subplot(), title, "", "")
    places = np.array(survey.positions)
    fidelities = [each.xeb_fidelity.value if each.xeb_fidelity else 0.0 for each in survey.reports]
    scale = ScalarMappable(Normalize(min(fidelities), max(fidelities)), colormaps["viridis"])
    figure = cast(Figure, ax.get_figure(root=True))
    figure.colorbar(scale, ax=ax, shrink=0.6, label="Cross-entropy fidelity")

    def dots(qubits: Iterable[int], area: float = _QUBIT_AREA, **style: Any) -> None:
        x, y = places[list(qubits)].T
        ax.scatter(x, y, s=area, zorder=3, **style)

    def lines(pairs: Iterable[tuple[int, int]], **style: Any) -> None:
        ax.add_collection(LineCollection([places[list(pair)] for pair in pairs], **style))

    lines(survey.couplers, colors=PALE, linewidths=1)
    dots(range(len(places)), color="white", edgecolors=PALE, label="In no patch")
    inks = [GREY] * len(places)
    for chain, colour in zip(survey.ranking, scale.to_rgba(np.array(fidelities)), strict=True):
        lines(
            (pair for pair in survey.couplers if {*pair} <= {*chain}), colors=[colour], linewidths=8
        )
        dots(chain, color=colour)
        for qubit in chain:
            inks[qubit] = "black" if colour[1] > _LIGHT_GREEN else "white"

    suspects = [qubit for report in survey.reports for qubit in report.suspect_qubits]
    for qubits, label, ring in (survey.best, "Best patch", "black"), (suspects, "Suspect", RED):
        if qubits:
            dots(qubits, 1.25 * _QUBIT_AREA, color="none", edgecolors=ring, lw=2, label=label)
    for qubit, (x, y) in enumerate(places):
        ax.text(x, y, str(qubit), ha="center", va="center", size=7.5, color=inks[qubit], zorder=6)
    ax.invert_yaxis()
    ax.set_axis_off()
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        markerscale=0.5,
        borderaxespad=0,
    )
    return figure
