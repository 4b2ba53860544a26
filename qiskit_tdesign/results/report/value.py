"""The answer, with the data and provenance behind it."""

from dataclasses import dataclass
from typing import Any, ClassVar

from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.statistics.diagnosis.causes import Cause
from qiskit_tdesign.statistics.diagnosis.verdict import Findings, Verdict
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.tests.moments import Moment


@dataclass(frozen=True)
class Scored(Findings):
    """The part of a report that is plain values."""

    __pydantic_config__: ClassVar[dict[str, bool]] = {"allow_inf_nan": False}

    p_rc: float
    p_rc_std: float
    p_rc_accuracy: float
    metadata: dict[str, Any]


@dataclass(frozen=True, repr=False)
class ReportValue(Scored):
    """What a `Report` holds."""

    counts: Counts
    ideal: "ReportValue | None"

    @property
    def num_qubits(self) -> int:
        """The number of measured qubits."""
        return self.counts.num_qubits

    @property
    def num_circuits(self) -> int:
        """The number of circuits."""
        return self.counts.num_circuits

    @property
    def provenance(self) -> Provenance:
        """Where the counts came from."""
        return self.counts.provenance

    @property
    def partial(self) -> bool:
        """Whether some of the run's circuits are missing from the counts."""
        return self.provenance.partial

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

        Only `haar_like` meets order 4, and the counts of other circuits than those sent meet none.
        """
        if whole_number("The order", order, 1, MAX_ORDER) == MAX_ORDER:
            return self.verdict is Verdict.HAAR_LIKE
        reached = min(self.design_order, self.resolved_order)
        wrong = Cause.WRONG_CIRCUIT in self.causes and self.verdict is not Verdict.HAAR_LIKE
        return order <= reached and not wrong
