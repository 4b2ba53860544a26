"""The result of a sweep: one report for each value of a parameter."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from qiskit_tdesign.counts.metadata import checked_metadata
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.report.report import Report
from qiskit_tdesign.report.result import Result
from qiskit_tdesign.report.sweep_stretch import Stretch, find_stretch
from qiskit_tdesign.report.sweep_text import conclude, tabulate
from qiskit_tdesign.storage import Format

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """Reports against depth, iterations, p or a parameter of your own. It prints as a table.

    Attributes:
        parameter: The name of what was varied.
        values: Its values, in rising order.
        reports: The report at each value.
        metadata: The seed, and the ensemble's other fields.
    """

    FORMAT = Format("sweep", 1)

    parameter: str
    values: tuple[float, ...]
    reports: tuple[Report, ...]
    metadata: dict[str, Any]

    @property
    def haar_like_range(self) -> tuple[float, float] | None:
        """The lowest and highest value of the longest Haar-like stretch, if there is one."""
        stretch = self.stretch()
        return None if stretch is None else (self.values[stretch.first], self.values[stretch.last])

    @property
    def transition(self) -> float | None:
        """The value from which the ensemble is Haar-like, or for `p` up to which it is.

        None if it is not Haar-like at the greatest value, or for `p` at the least.
        """
        low, high = self.haar_like_range or (None, None)
        if self._fails_upwards:
            return high if low == self.values[0] else None
        return low if high == self.values[-1] else None

    @property
    def conclusion(self) -> str:
        """Where the ensemble is Haar-like at this budget, in words."""
        return conclude(self)

    def stretch(self, *, up_to_noise: bool = False) -> Stretch | None:
        """Return the positions of the longest Haar-like stretch, and of the false alarms in it."""
        order = range(len(self.values))[:: -1 if self._fails_upwards else 1]
        reports = [self.reports[at] for at in order]
        found = find_stretch(
            [each.verdict_up_to_noise if up_to_noise else each.verdict for each in reports],
            [each.p_value for each in reports],
            reports[0].alpha,
        )
        if found is None:
            return None
        first, last = sorted([order[found.first], order[found.last]])
        return Stretch(first, last, tuple(sorted(order[at] for at in found.alarms)))

    def at(self, value: float) -> Report:
        """Return the report at one of the values."""
        if value not in self.values:
            raise TDesignError(f"The sweep has no {self.parameter} {value!r}, only {self.values}.")
        return self.reports[self.values.index(value)]

    def _fields(self) -> dict[str, Any]:
        stretch = self.haar_like_range
        return {
            "parameter": self.parameter,
            "values": list(self.values),
            "transition": self.transition,
            "haar_like_range": stretch and list(stretch),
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
        metadata = checked_metadata(record["metadata"], 0)
        return cls(str(record["parameter"]), tuple(values), reports, metadata)

    def to_html(self) -> str:
        """Return one self-contained page."""
        from qiskit_tdesign.report.sweep_page import render_sweep

        return render_sweep(self)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw P_RC and the verdicts on `ax`, or on a new figure with the moments below them."""
        from qiskit_tdesign.report.sweep_figure import plot_sweep

        return plot_sweep(self, ax)

    def __str__(self) -> str:
        return tabulate(self)

    def __repr__(self) -> str:
        return (
            f"<Sweep: {len(self.values)} values of {self.parameter!r}, "
            f"haar_like_range={self.haar_like_range}>"
        )

    @property
    def _fails_upwards(self) -> bool:
        return self.parameter == "p"
