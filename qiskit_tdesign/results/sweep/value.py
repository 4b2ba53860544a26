"""One report for each value of a parameter."""

from dataclasses import dataclass
from typing import Any

from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.report.value import View
from qiskit_tdesign.results.sweep.stretch import Stretch, find_stretch
from qiskit_tdesign.statistics.diagnosis.findings import Verdict
from qiskit_tdesign.statistics.law.haar import ORDERS


@dataclass(frozen=True, repr=False)
class SweepValue:
    """What a `Sweep` holds."""

    parameter: str
    values: tuple[float, ...]
    reports: tuple[Report, ...]
    metadata: dict[str, Any]

    @property
    def noisy(self) -> bool:
        """Whether any value's counts are noisy, so that the answers up to noise lead."""
        return any(report.noisy for report in self.reports)

    @property
    def haar_like_range(self) -> tuple[float, float] | None:
        """The lowest and highest value of the longest Haar-like stretch, if there is one."""
        return self._range(self.stretch())

    @property
    def haar_like_range_up_to_noise(self) -> tuple[float, float] | None:
        """The same for the verdicts up to noise."""
        return self._range(self.stretch(up_to_noise=True))

    @property
    def transition(self) -> float | None:
        """The value from which the ensemble is Haar-like, or for `p` up to which it is.

        None if it is not Haar-like at the greatest value, or for `p` at the least.
        """
        return self._transition(self.haar_like_range)

    @property
    def transition_up_to_noise(self) -> float | None:
        """The same for the verdicts up to noise."""
        return self._transition(self.haar_like_range_up_to_noise)

    def views(self) -> list[View]:
        """Return the answer to show at each value: up to noise throughout, if any is noisy."""
        return [report.view(up_to_noise=self.noisy) for report in self.reports]

    @property
    def transitions(self) -> dict[int, float | None]:
        """For each order, the value from which `meets_order` holds, as for `transition`."""
        return {t: self._transition(self._range(self.stretch(meeting=t))) for t in ORDERS}

    @property
    def transitions_up_to_noise(self) -> dict[int, float | None]:
        """The same up to noise."""
        stretches = {t: self.stretch(up_to_noise=True, meeting=t) for t in ORDERS}
        return {t: self._transition(self._range(each)) for t, each in stretches.items()}

    def stretch(self, *, up_to_noise: bool = False, meeting: int | None = None) -> Stretch | None:
        """Return the positions of the longest Haar-like stretch, and of the false alarms in it.

        Given an order, it is the longest stretch `meeting` that order.
        """
        order = range(len(self.values))[:: -1 if self.fails_upwards else 1]
        verdicts, p_values = zip(
            *(_outcome(self.reports[at], meeting, up_to_noise) for at in order), strict=True
        )
        found = find_stretch(verdicts, p_values, self.reports[0].alpha)
        if found is None:
            return None
        first, last = sorted([order[found.first], order[found.last]])
        return Stretch(first, last, tuple(sorted(order[at] for at in found.alarms)))

    def _range(self, stretch: Stretch | None) -> tuple[float, float] | None:
        return None if stretch is None else (self.values[stretch.first], self.values[stretch.last])

    def _transition(self, extent: tuple[float, float] | None) -> float | None:
        low, high = extent or (None, None)
        if self.fails_upwards:
            return high if low == self.values[0] else None
        return low if high == self.values[-1] else None

    @property
    def provenance(self) -> Provenance:
        """Where the sweep as a whole came from."""
        return Provenance.of(self.metadata)

    def at(self, value: float) -> Report:
        """Return the report at one of the values."""
        if value not in self.values:
            raise TDesignError(f"The sweep has no {self.parameter} {value!r}, only {self.values}.")
        return self.reports[self.values.index(value)]

    @property
    def fails_upwards(self) -> bool:
        """Whether greater values are further from Haar."""
        return self.parameter == "p"


def _outcome(report: Report, order: int | None, up_to_noise: bool) -> tuple[Verdict, float]:
    """Return a report's verdict and p-value, or the like for one order."""
    known = up_to_noise and report.has_numbers_up_to_noise
    view = report.view(up_to_noise=known)
    if order is None:
        return report.verdict_up_to_noise if up_to_noise else report.verdict, view.p_value
    if report.meets_order(order, up_to_noise=known):
        return Verdict.HAAR_LIKE, view.p_value
    if report.provenance.fails_in_other_bases(order):
        return Verdict.NOT_HAAR, 0.0
    views = [view, *([report.ideal.view(up_to_noise=False)] if report.ideal else [])]
    failed = [each.p_value for each in views if each.verdict is Verdict.NOT_HAAR]
    return (Verdict.NOT_HAAR, min(failed)) if failed else (Verdict.INCONCLUSIVE, 1.0)
