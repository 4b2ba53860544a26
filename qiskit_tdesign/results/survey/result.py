"""A survey as users get it: it prints, draws, saves and loads."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.result import Result
from qiskit_tdesign.results.survey.text import tabulate
from qiskit_tdesign.results.survey.value import SurveyValue
from qiskit_tdesign.storage import Format

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Survey(SurveyValue, Result):
    """A chip's patches, ranked by cross-entropy fidelity. It prints as a table.

    Attributes:
        reports: Each patch's report, the best first.
        positions: Where each of the chip's qubits is drawn.
        couplers: The chip's coupled pairs.
    """

    FORMAT = Format("survey", 1)

    @classmethod
    def of(cls, reports: Iterable[Report], chip: Mapping[str, Any]) -> Self:
        """Rank the patches' reports. `chip` holds "positions" and "couplers"."""
        return cls(
            tuple(sorted(reports, key=_rank)),
            tuple((float(x), float(y)) for x, y in chip["positions"]),
            tuple((int(one), int(other)) for one, other in chip["couplers"]),
        )

    def _fields(self) -> dict[str, Any]:
        return {
            "ranking": self.ranking,
            "positions": self.positions,
            "couplers": self.couplers,
            "reports": [report.to_dict() for report in self.reports],
        }

    @classmethod
    def _from_fields(cls, record: dict[str, Any]) -> Self:
        loaded = cls.of(map(Report.from_dict, record["reports"]), record)
        if not loaded.reports or not all(loaded.ranking):
            raise ValueError("it needs patches, each with its qubits")
        suspects = [report.suspect_qubits for report in loaded.reports]
        named = [q for group in (*loaded.ranking, *loaded.couplers, *suspects) for q in group]
        if not all(type(qubit) is int and 0 <= qubit < len(loaded.positions) for qubit in named):
            raise ValueError("it names qubits that the chip lacks")
        if not all(math.isfinite(each) for position in loaded.positions for each in position):
            raise ValueError("its positions must be finite")
        return loaded

    def to_html(self) -> str:
        """Return one self-contained page."""
        from qiskit_tdesign.results.survey.page import render_survey

        return render_survey(self)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw each patch's fidelity on the chip's layout."""
        from qiskit_tdesign.results.survey.figure import plot_survey

        return plot_survey(self, ax)

    def __str__(self) -> str:
        return tabulate(self)

    def __repr__(self) -> str:
        return f"<Survey: {len(self.reports)} patches, best={self.best}>"


def _rank(report: Report) -> float:
    return -report.xeb_fidelity.value if report.xeb_fidelity else float("inf")
