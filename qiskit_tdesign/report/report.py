"""The answer, with the data and provenance behind it."""

import json
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.counts.data import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.report.text import advise, summarise
from qiskit_tdesign.statistics.haar import MAX_ORDER
from qiskit_tdesign.statistics.moments import Moment
from qiskit_tdesign.statistics.verdict import Findings, Verdict
from qiskit_tdesign.storage import Format, PathLike, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT_FORMAT = Format("report", 1)


@dataclass(frozen=True)
class _Scored(Findings):
    """The part of a report that is plain values."""

    p_rc: float
    p_rc_std: float
    p_rc_accuracy: float
    metadata: dict[str, Any]


@dataclass(frozen=True, repr=False)
class Report(_Scored):
    """Whether counts behave as Haar-random circuits' would. `Findings` has the other fields.

    Attributes:
        p_rc: The mean over ten classifiers of the probability of "RC, not Haar".
        p_rc_std: Its spread over the ten.
        p_rc_accuracy: How well RC can be told from Haar at this budget.
        metadata: Backend, qubits, job ids, seed, options and versions, as far as they are known.
        counts: The data.
        ideal: The report that the same circuits give without noise, where they are known.
    """

    counts: Counts
    ideal: "Report | None"

    @property
    def num_qubits(self) -> int:
        """The number of measured qubits."""
        return self.counts.num_qubits

    @property
    def num_circuits(self) -> int:
        """The number of circuits."""
        return self.counts.num_circuits

    @property
    def partial(self) -> bool:
        """Whether some of the run's circuits are missing from the counts."""
        return bool(self.metadata.get("partial"))

    @property
    def advice(self) -> str:
        """One sentence on what to change."""
        return advise(self)

    def moment(self, order: int, weight: int | None = None) -> Moment:
        """Return E z^order over the subsets of `weight` qubits, or over all of them."""
        for moment in self.moments:
            if (moment.order, moment.weight) == (order, weight):
                return moment
        raise TDesignError(
            f"No moment of order {order!r} and weight {weight!r}: orders run from 1 to "
            f"{MAX_ORDER} and weights from 1 to {self.num_qubits}."
        )

    def meets_order(self, order: int) -> bool:
        """Whether every order up to `order` is both resolved and not found off.

        Only `haar_like` meets order 4, and `wrong_circuit` meets none.
        """
        if whole_number("The order", order, 1, MAX_ORDER) == MAX_ORDER:
            return self.verdict is Verdict.HAAR_LIKE
        reached = min(self.design_order, self.resolved_order)
        return order <= reached and self.verdict is not Verdict.WRONG_CIRCUIT

    def to_dict(self) -> dict[str, Any]:
        """Return the versioned record that `to_json` writes."""
        return {
            **REPORT_FORMAT.header,
            "num_qubits": self.num_qubits,
            "num_circuits": self.num_circuits,
            "advice": self.advice,
            **{field.name: _plain(getattr(self, field.name)) for field in fields(_Scored)},
            "counts": self.counts.to_dict(),
            "ideal": self.ideal and self.ideal.to_dict(),
        }

    @classmethod
    def from_dict(cls, record: Any) -> "Report":
        """Read what `to_dict` wrote."""
        from pydantic import TypeAdapter, ValidationError

        REPORT_FORMAT.check(record, "The text")
        try:
            scored = TypeAdapter(_Scored).validate_python(record)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise TDesignError(f"The report is damaged at {place}: {first['msg']}.") from error
        ideal = record.get("ideal")
        return cls(
            **vars(scored),
            counts=Counts.from_dict(record.get("counts"), "The report's counts"),
            ideal=None if ideal is None else cls.from_dict(ideal),
        )

    def to_json(self) -> str:
        """Return the whole report, counts included, as versioned JSON."""
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Report":
        """Read what `to_json` wrote."""
        try:
            return cls.from_dict(json.loads(text))
        except (ValueError, TypeError, RecursionError) as error:
            raise TDesignError(
                f"The text is not a report's JSON ({error}). Pass a saved report's contents."
            ) from error

    def save(self, path: PathLike) -> None:
        """Write a .json file that loads back equal, or one self-contained .html page."""
        suffix = Path(path).suffix.lower()
        if suffix == ".json":
            write_text(path, self.to_json())
        elif suffix in (".html", ".htm"):
            from qiskit_tdesign.report.page import render_page

            write_text(path, render_page(self))
        else:
            raise TDesignError(f"Cannot tell the format of {path}: end it in .json or .html.")

    def plot(self) -> "Figure":
        """Draw the moments, histograms and per-qubit view in one Matplotlib figure."""
        from qiskit_tdesign.report.figures import overview

        return overview(self)

    def __str__(self) -> str:
        return summarise(self)

    def __repr__(self) -> str:
        return (
            f"<Report: {self.verdict}, design_order={self.design_order}, p_rc={self.p_rc:.3f}, "
            f"{self.counts.describe_budget()}>"
        )

    def _repr_html_(self) -> str:
        from qiskit_tdesign.report.page import render_card

        return render_card(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
