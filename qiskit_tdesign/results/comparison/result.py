"""A comparison as users get it: it prints, draws, saves and loads."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from qiskit_tdesign.checks import real_number
from qiskit_tdesign.results.comparison.text import conclude, notes, table_rows, tabulate
from qiskit_tdesign.results.comparison.value import ComparisonValue
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.result import Result
from qiskit_tdesign.storage import Format

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CAPTION = "Bars are each report's own intervals. An orange arrowhead differs from the first run."


@dataclass(frozen=True, repr=False)
class Comparison(ComparisonValue, Result):
    """Runs, chips or dates side by side. It prints as a table.

    Attributes:
        labels: What each report is called.
        reports: The reports, in the order given.
        alpha: How often equal runs may show any difference at all.
    """

    FORMAT = Format("comparison", 1)

    def _fields(self) -> dict[str, Any]:
        return {
            "labels": list(self.labels),
            "alpha": self.alpha,
            "differences": [each._asdict() for each in self.differences],
            "reports": [report.to_dict() for report in self.reports],
        }

    @classmethod
    def _from_fields(cls, record: dict[str, Any]) -> Self:
        labels, reports = tuple(map(str, record["labels"])), record["reports"]
        if not 1 < len(reports) == len(labels) == len(set(labels)):
            raise ValueError("it needs two or more reports, each with a label of its own")
        alpha = real_number("alpha", record["alpha"], 1e-9, 0.5)
        return cls(labels, tuple(map(Report.from_dict, reports)), alpha)

    def to_html(self) -> str:
        """Return one self-contained page."""
        from qiskit_tdesign.results.comparison.figure import draw_panels, figure_size
        from qiskit_tdesign.results.page import Page, Panel, Table, render

        headings, *rows = table_rows(self)
        return render(
            Page(
                verdict=None,
                title="Comparison",
                lead=conclude(self),
                data=f"{len(self.reports)} runs, at a false-alarm rate of {self.alpha:g} in all",
                notes=notes(self),
                panels=[Panel(partial(draw_panels, self), _CAPTION, figure_size(self))],
                tables=[Table("The runs side by side", headings, rows, open=True)],
            )
        )

    def plot(self) -> "Figure":
        """Draw each measure of each report, with its interval."""
        from qiskit_tdesign.results.comparison.figure import draw_panels, figure_size
        from qiskit_tdesign.results.figure_style import new_figure

        return draw_panels(self, new_figure(figure_size(self)))

    def __str__(self) -> str:
        return tabulate(self)

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.reports)} reports, {len(self.differences)} differences>"
