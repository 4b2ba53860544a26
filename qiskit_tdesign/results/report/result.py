"""A report as users get it: it prints, draws, saves and loads."""

import math
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, Self

from qiskit_tdesign.checks import MAX_SHOTS, check_levels, real_number, whole_number
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.results.report.advice import advise
from qiskit_tdesign.results.report.text import summarise
from qiskit_tdesign.results.report.value import ReportValue, Scored
from qiskit_tdesign.results.result import Result
from qiskit_tdesign.statistics.law.haar import MAX_ORDER, ORDERS
from qiskit_tdesign.storage import Format

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SINCE_VERSION_2 = {
    **{each.name: None for each in fields(Scored) if "_up_to_noise" in each.name},
    "circuits_to_resolve": None,
    "doubt": None,
    "noisy": False,
}


@dataclass(frozen=True, repr=False)
class Report(ReportValue, Result):
    """Whether counts behave as Haar-random circuits' would. `Findings` has the other fields.

    Attributes:
        p_rc: The mean over ten classifiers of the probability of "RC, not Haar".
        p_rc_std: Its spread over the ten.
        p_rc_accuracy: How well RC can be told from Haar at this budget.
        p_rc_up_to_noise: P_RC once offsets and lost contrast are allowed for.
        p_rc_up_to_noise_std: Its spread over ten classifiers.
        p_rc_up_to_noise_accuracy: Its accuracy at this budget and fidelity.
        metadata: Backend, qubits, job ids, seed, options and versions, as far as they are known.
        counts: The data.
        ideal: The report on the circuits' exact noiseless output, where they are known.
    """

    FORMAT = Format("report", 2)

    ideal: "Report | None"

    @property
    def advice(self) -> str:
        """One sentence on what to change."""
        return advise(self)

    def _fields(self) -> dict[str, Any]:
        return self._summary() | {
            "departures": [_plain(self.departure(order)) for order in ORDERS],
            "departures_up_to_noise": [_plain(self.departure(t, up_to_noise=True)) for t in ORDERS],
            "epsilons": list(map(self.epsilon, ORDERS)),
            "anticoncentration": _plain(self.anticoncentration),
            "linear_xeb": _plain(self.linear_xeb),
            "state_design_order": self.state_design_order,
            "unitary_design_order": self.unitary_design_order,
            "counts": self.counts.to_dict(),
            "ideal": self.ideal and self.ideal._as_ideal(),
        }

    def _as_ideal(self) -> dict[str, Any]:
        # The exact output is saved already, as the counts' ideal probabilities.
        exact = self.provenance.noiseless and self.counts.shots[0] == MAX_SHOTS
        return self.FORMAT.header | self._summary() if exact else self.to_dict()

    def _summary(self) -> dict[str, Any]:
        return {
            "num_qubits": self.num_qubits,
            "num_circuits": self.num_circuits,
            "advice": self.advice,
            **{field.name: _plain(getattr(self, field.name)) for field in fields(Scored)},
        }

    @classmethod
    def _from_fields(cls, record: dict[str, Any], of: Counts | None = None) -> Self:
        from pydantic import TypeAdapter, ValidationError

        if record["version"] == 1:
            record = _SINCE_VERSION_2 | record
        try:
            scored = TypeAdapter(Scored).validate_python(record)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise TDesignError(f"The report is damaged at {place}: {first['msg']}.") from error
        counts = (
            of.exact_output()
            if of and "counts" not in record
            else Counts.from_dict(record["counts"], "The report's counts")
        )
        with located("The report is damaged"):
            check_levels(scored.alpha, scored.tolerance)
            for name, value in vars(scored).items():
                if name.startswith("p_"):
                    real_number(name, value or 0, 0, 1)
                elif "_order" in name:
                    whole_number(name, value or 0, 0, MAX_ORDER)
            metadata = Provenance.of(scored.metadata, len(counts)).metadata
        if (ideal := record.get("ideal")) is not None:
            cls.FORMAT.check(ideal, "The noiseless report")
        report = cls(
            **vars(replace(scored, metadata=metadata)),
            counts=counts,
            ideal=None if ideal is None else cls._from_fields(ideal, counts),
        )
        wanted = product(ORDERS, [None, *report.weights])
        if {(each.order, each.weight) for each in scored.moments} != set(wanted):
            raise ValueError("it needs a moment for each order and weight")
        return report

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
        lead = self.leading
        return (
            f"<Report: {self.leading_verdict}, design_order={lead.order}, "
            f"p_rc={lead.p_rc:.3f}, {self.counts.describe_budget()}>"
        )

    def _repr_html_(self) -> str:
        from qiskit_tdesign.results.report.page import render_card

        return render_card(self)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if not is_dataclass(value) or isinstance(value, type):
        return value
    return {name: None if each == math.inf else each for name, each in asdict(value).items()}
