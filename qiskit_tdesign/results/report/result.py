"""A report as users get it: it prints, draws, saves and loads."""

from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, Self

from qiskit_tdesign.checks import check_levels, real_number, whole_number
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.results.report.text import advise, summarise
from qiskit_tdesign.results.report.value import ReportValue, Scored
from qiskit_tdesign.results.result import Result
from qiskit_tdesign.statistics.law.haar import MAX_ORDER, ORDERS
from qiskit_tdesign.storage import Format

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Report(ReportValue, Result):
    """Whether counts behave as Haar-random circuits' would. `Findings` has the other fields.

    Attributes:
        p_rc: The mean over ten classifiers of the probability of "RC, not Haar".
        p_rc_std: Its spread over the ten.
        p_rc_accuracy: How well RC can be told from Haar at this budget.
        metadata: Backend, qubits, job ids, seed, options and versions, as far as they are known.
        counts: The data.
        ideal: The report that the same circuits give without noise, where they are known.
    """

    FORMAT = Format("report", 1)

    ideal: "Report | None"

    @property
    def advice(self) -> str:
        """One sentence on what to change."""
        return advise(self)

    def _fields(self) -> dict[str, Any]:
        return {
            "num_qubits": self.num_qubits,
            "num_circuits": self.num_circuits,
            "advice": self.advice,
            **{field.name: _plain(getattr(self, field.name)) for field in fields(Scored)},
            "counts": self.counts.to_dict(),
            "ideal": self.ideal and self.ideal.to_dict(),
        }

    @classmethod
    def _from_fields(cls, record: dict[str, Any]) -> Self:
        from pydantic import TypeAdapter, ValidationError

        try:
            scored = TypeAdapter(Scored).validate_python(record)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise TDesignError(f"The report is damaged at {place}: {first['msg']}.") from error
        counts = Counts.from_dict(record["counts"], "The report's counts")
        with located("The report is damaged"):
            check_levels(scored.alpha, scored.tolerance)
            for name in ("p_value", "p_rc", "p_rc_std", "p_rc_accuracy"):
                real_number(name, getattr(scored, name), 0, 1)
            for name in ("design_order", "resolved_order"):
                whole_number(name, getattr(scored, name), 0, MAX_ORDER)
            metadata = Provenance.of(scored.metadata, len(counts)).metadata
        wanted = product(ORDERS, [None, *range(1, counts.num_qubits + 1)])
        if {(each.order, each.weight) for each in scored.moments} != set(wanted):
            raise ValueError("it needs a moment for each order and weight")
        ideal = record.get("ideal")
        return cls(
            **vars(replace(scored, metadata=metadata)),
            counts=counts,
            ideal=None if ideal is None else cls.from_dict(ideal),
        )

    def to_html(self) -> str:
        """Return one self-contained page."""
        from qiskit_tdesign.results.report.page import render_page

        return render_page(self)

    def plot(self) -> "Figure":
        """Draw the moments, histograms and per-qubit view in one Matplotlib figure."""
        from qiskit_tdesign.results.report.figures import overview

        return overview(self)

    def __str__(self) -> str:
        return summarise(self)

    def __repr__(self) -> str:
        return (
            f"<Report: {self.verdict}, design_order={self.design_order}, p_rc={self.p_rc:.3f}, "
            f"{self.counts.describe_budget()}>"
        )

    def _repr_html_(self) -> str:
        from qiskit_tdesign.results.report.page import render_card

        return render_card(self)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
