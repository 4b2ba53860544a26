"""The answer, with the data and provenance behind it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.observed import WINDOW
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.statistics.diagnosis.findings import Cause, Findings, Verdict
from qiskit_tdesign.statistics.distances.departures import Departure, measure_departures
from qiskit_tdesign.statistics.distances.epsilon import bound_epsilon
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.tests.moments import Moment
from qiskit_tdesign.statistics.wide.cross_entropy import linear_xeb
from qiskit_tdesign.statistics.wide.verdict import WIDEST_SCALE


@dataclass(frozen=True)
class Scored(Findings):
    """The part of a report that is plain values."""

    __pydantic_config__: ClassVar[dict[str, bool]] = {"allow_inf_nan": False}

    p_rc: float
    p_rc_std: float
    p_rc_accuracy: float
    p_rc_up_to_noise: float | None
    p_rc_up_to_noise_std: float | None
    p_rc_up_to_noise_accuracy: float | None
    metadata: dict[str, Any]


class View(NamedTuple):
    """One of a report's two answers."""

    up_to_noise: bool
    verdict: Verdict
    p_value: float
    order: int
    resolved_order: int
    p_rc: float
    p_rc_std: float
    p_rc_accuracy: float
    circuits_to_resolve: int | None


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
    def total_qubits(self) -> int:
        """The number of qubits in the state: those measured, and any entangled with them."""
        return self.counts.total_qubits

    @property
    def num_circuits(self) -> int:
        """The number of circuits, each counted once however often it ran."""
        return self.counts.num_circuits

    @property
    def provenance(self) -> Provenance:
        """Where the counts came from."""
        return self.counts.provenance

    @property
    def partial(self) -> bool:
        """Whether some of the run's circuits are missing from the counts."""
        return self.provenance.partial

    @property
    def wide(self) -> bool:
        """Whether the counts list their outcomes, so that only small subsets were tested."""
        return self.counts.observed is not None

    @property
    def weights(self) -> range:
        """The sizes of the subsets that have moments."""
        return range(1, min(self.num_qubits, WINDOW if self.wide else self.num_qubits) + 1)

    def moment(self, order: int, weight: int | None = None) -> Moment:
        """Return E z^order over the subsets of `weight` qubits, or over all of them."""
        for moment in self.moments:
            if (moment.order, moment.weight) == (order, weight):
                return moment
        raise TDesignError(
            f"No moment of order {order!r} and weight {weight!r}: orders run from 1 to "
            f"{MAX_ORDER} and weights from 1 to {self.weights[-1]}."
        )

    @property
    def fidelity(self) -> Estimate | None:
        """The fidelity by cross-entropy or, without the circuits, by purity."""
        return self.xeb_fidelity or self.purity_fidelity

    @cached_property
    def linear_xeb(self) -> Estimate | None:
        """2^n ⟨p⟩ − 1 over all shots, as papers quote it, where the noiseless p are known."""
        return linear_xeb(self.counts, self.alpha)

    def departure(self, order: int, *, up_to_noise: bool = False) -> Departure:
        """Return how far the worst subset's E z^order is from Haar's, as a share of that.

        Args:
            order: From 1 to 4. An odd order's unit is Haar's (E z²)^(order / 2).
            up_to_noise: Take the known circuits' exact output or else, from the counts, allow for
                readout offsets and for a fidelity and each qubit's contrast.
        """
        order = whole_number("The order", order, 1, MAX_ORDER)
        if up_to_noise and self.ideal:
            exact, qubits = self.ideal.departure(order), self.counts.fixed_qubits
            if qubits is None:
                return exact
            return replace(exact, qubits=tuple(qubits[list(exact.qubits)].tolist()))
        rescaled = up_to_noise and not self.provenance.noiseless
        return (self._departures_up_to_noise if rescaled else self._departures)[order - 1]

    def epsilon(self, order: int) -> float:
        """Return a lower bound, at 1 − `alpha`, on ε for an ε-approximate design (relative)."""
        return self._epsilons[whole_number("The order", order, 1, MAX_ORDER) - 1]

    @property
    def anticoncentration(self) -> Estimate:
        """2^n Σ p², averaged over circuits: 1 for uniform output, and nearly 2 for Haar."""
        moment, subsets = self.moment(2), 2.0 ** min(self.num_qubits, WIDEST_SCALE) - 1
        return Estimate(
            *(1 + subsets * each for each in (moment.estimate, moment.low, moment.high))
        )

    @property
    def state_design_order(self) -> int | None:
        """The largest order, up to 4, not found off in the noiseless states in any basis."""
        return self._noiseless_order("states")

    @property
    def unitary_design_order(self) -> int | None:
        """The same on other input states too. Both are None if the circuits are unknown."""
        return self._noiseless_order("unitaries")

    @property
    def order_without_noise(self) -> int:
        """The most that is left open by whatever is known of the noiseless circuits."""
        known = self.state_design_order, self.ideal.design_order if self.ideal else None
        return min((each for each in known if each is not None), default=MAX_ORDER)

    @property
    def leading_verdict(self) -> str:
        """The verdict to show first, with what qualifies it."""
        view = self.leading
        hides = view.verdict is Verdict.HAAR_LIKE and self.order_without_noise < MAX_ORDER
        return view.verdict + " up to noise" * view.up_to_noise + " in the measured basis" * hides

    def _noiseless_order(self, kind: str) -> int | None:
        order = self.provenance.orders_in_other_bases.get(kind)
        return min(order, self.ideal.design_order) if order and self.ideal else order

    @cached_property
    def _departures(self) -> tuple[Departure, ...]:
        return measure_departures(self.counts, self.alpha, up_to_noise=False)

    @cached_property
    def _departures_up_to_noise(self) -> tuple[Departure, ...]:
        return measure_departures(self.counts, self.alpha, up_to_noise=True)

    @cached_property
    def _epsilons(self) -> tuple[float, ...]:
        return bound_epsilon(self.counts, self.alpha)

    @property
    def leading(self) -> View:
        """The answer to show first.

        That is the one up to noise if the data are noisy, or if the known circuits settle more.
        """
        settles = self.verdict is not Verdict.NOT_HAAR and self.verdict_up_to_noise not in (
            self.verdict,
            Verdict.INCONCLUSIVE,
        )
        return self.view(up_to_noise=self.has_numbers_up_to_noise and (self.noisy or settles))

    @property
    def has_numbers_up_to_noise(self) -> bool:
        """False for a report that release 0.1.0 saved."""
        return None not in self._up_to_noise()

    def view(self, *, up_to_noise: bool) -> View:
        """Return the strict answer, or the one up to noise."""
        if not up_to_noise:
            strict = (self.verdict, self.p_value, self.design_order, self.resolved_order)
            p_rc = (self.p_rc, self.p_rc_std, self.p_rc_accuracy)
            return View(False, *strict, *p_rc, self.circuits_to_resolve)
        if not self.has_numbers_up_to_noise:
            raise TDesignError(
                "This report was saved by release 0.1.0, which gave no order up to noise. "
                "analyze(report) computes it from the same counts."
            )
        return View._make([True, *self._up_to_noise(), self.circuits_to_resolve_up_to_noise])

    def meets_order(self, order: int, *, up_to_noise: bool = False) -> bool:
        """Whether every order up to `order` is both resolved and not found off.

        Only `haar_like` meets order 4, and the counts of other circuits than those sent meet none.
        Nor do circuits meet an order that they are known to fail without noise.

        Args:
            order: From 1 to 4.
            up_to_noise: Ask it of the answer up to noise, as is usual for a real device.
        """
        view = self.view(up_to_noise=up_to_noise)
        if whole_number("The order", order, 1, MAX_ORDER) > self.order_without_noise:
            return False
        if order == MAX_ORDER:
            refuted = self.ideal is not None and self.ideal.verdict is Verdict.NOT_HAAR
            return view.verdict is Verdict.HAAR_LIKE and not refuted
        wrong = Cause.WRONG_CIRCUIT in self.causes and view.verdict is not Verdict.HAAR_LIKE
        return order <= min(view.order, view.resolved_order) and not wrong

    def _up_to_noise(self) -> tuple[Any, ...]:
        return (
            self.verdict_up_to_noise,
            self.p_value_up_to_noise,
            self.design_order_up_to_noise,
            self.resolved_order_up_to_noise,
            self.p_rc_up_to_noise,
            self.p_rc_up_to_noise_std,
            self.p_rc_up_to_noise_accuracy,
        )
