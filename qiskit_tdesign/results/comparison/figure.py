"""The figure of a comparison: a panel for each measure, and a row for each report."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from qiskit_tdesign.results.comparison.value import ComparisonValue
from qiskit_tdesign.results.figure_style import BLUE, ORANGE, literal, prepare

_STYLES = {0: (BLUE, "o"), 1: (ORANGE, ">"), -1: (ORANGE, "<")}


def figure_size(comparison: ComparisonValue) -> tuple[float, float]:
    """Return the inches that it takes."""
    return 10.8, 1.2 + 0.4 * len(comparison.reports)


def draw_panels(comparison: ComparisonValue, figure: Figure) -> Figure:
    """Fill an empty figure. What clearly differs from the first report is an orange arrowhead."""
    axes = figure.subplots(1, len(comparison.estimates), sharey=True, squeeze=False)[0]
    for ax, (measure, estimates) in zip(axes, comparison.estimates.items(), strict=True):
        prepare(ax, "", measure.capitalize(), "")
        for row, (label, each) in enumerate(zip(comparison.labels, estimates, strict=True)):
            if each:
                colour, marker = _STYLES[comparison.against_first(measure, label)]
                ax.plot([each.low, each.high], [row, row], color=colour, linewidth=1.5)
                ax.plot(each.value, row, marker, color=colour, markersize=6)
        ax.xaxis.set_major_locator(MaxNLocator(3))
        if measure.startswith("departure"):
            ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes[0].set_yticks(range(len(comparison.labels)), list(map(literal, comparison.labels)))
    axes[0].set_ylim(len(comparison.labels) - 0.5, -0.5)
    return figure
