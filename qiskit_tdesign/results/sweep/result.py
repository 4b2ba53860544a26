"""A sweep as users get it: it prints, draws, saves and loads."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.result import Result
from qiskit_tdesign.results.sweep.text import conclude, tabulate
from qiskit_tdesign.results.sweep.value import SweepValue
from qiskit_tdesign.storage import Format

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Sweep(SweepValue, Result):
    """Reports against depth, iterations, p or a parameter of your own. It prints as a table.

    Attributes:
        parameter: The name of what was varied.
        values: Its values, in rising order.
        reports: The report at each value.
        metadata: The seed, and the ensemble's other fields.
    """

    FORMAT = Format("sweep", 1)

    @property
    def conclusion(self) -> str:
        """Where the ensemble is Haar-like at this budget, in words."""
        return conclude(self)

    def _fields(self) -> dict[str, Any]:
        stretch = self.haar_like_range
        return {
            "parameter": self.parameter,
            "values": list(self.values),
            "transition": self.transition,
            "haar_like_range": stretch and list(stretch),
            "transition_up_to_noise": self.transition_up_to_noise,
            "transitions": {str(order): value for order, value in self.transitions.items()},
            "conclusion": self.conclusion,
            "metadata": self.metadata,
            "reports": [report.to_dict() for report in self.reports],
        }

    @classmethod
    def _from_fields(cls, record: dict[str, Any]) -> Self:
        values, reports = record["values"], tuple(map(Report.from_dict, record["reports"]))
        if not 0 < len(reports) == len(values) or values != sorted(set(map(float, values))):
            raise ValueError("it needs one report for each of its rising values")
        if not all(map(math.isfinite, values)):
            raise ValueError("its values must be finite")
        metadata = Provenance.of(record["metadata"]).metadata
        return cls(str(record["parameter"]), tuple(values), reports, metadata)

    def to_html(self) -> str:
        """Return one self-contained page."""
        from qiskit_tdesign.results.sweep.page import render_sweep

        return render_sweep(self)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw P_RC and the verdicts on `ax`, or on a new figure with the moments below them."""
        from qiskit_tdesign.results.sweep.figure import plot_sweep

        return plot_sweep(self, ax)

    def plot_departures(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the worst subset's departure from Haar at each order, with its interval."""
        from qiskit_tdesign.results.sweep.figure import plot_departures

        return plot_departures(self, ax)

    def __str__(self) -> str:
        return tabulate(self)

    def __repr__(self) -> str:
        return (
            f"<Sweep: {len(self.values)} values of {self.parameter!r}, "
            f"haar_like_range={self.haar_like_range}>"
        )
