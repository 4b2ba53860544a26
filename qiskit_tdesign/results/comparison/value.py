"""Reports side by side, and the differences between them that chance does not explain."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import hypot
from typing import NamedTuple

from scipy.special import ndtri

from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.statistics.estimate import Estimate

MEASURES: dict[str, Callable[[Report], Estimate | None]] = {
    "cross-entropy fidelity": lambda report: report.xeb_fidelity,
    "purity fidelity": lambda report: report.purity_fidelity,
    "anticoncentration": lambda report: report.anticoncentration,
    "departure at order 2": lambda report: report.departure(2),
    "departure up to noise": lambda report: report.departure(2, up_to_noise=True),
}


class Difference(NamedTuple):
    """A measure, and the labels of two reports that differ in it beyond chance."""

    measure: str
    higher: str
    lower: str


@dataclass(frozen=True, repr=False)
class ComparisonValue:
    """What a `Comparison` holds."""

    labels: tuple[str, ...]
    reports: tuple[Report, ...]
    alpha: float

    @cached_property
    def estimates(self) -> dict[str, list[Estimate | None]]:
        """Each report's value of each measure that any has."""
        found = {name: list(map(measure, self.reports)) for name, measure in MEASURES.items()}
        return {name: each for name, each in found.items() if any(each)}

    @cached_property
    def differences(self) -> tuple[Difference, ...]:
        """Those beyond chance. Among equal runs, any at all turns up at most `alpha` of the time."""
        pairs = [
            (name, *sorted([(first, one), (second, other)], key=lambda each: -each[0].value))
            for name, estimates in self.estimates.items()
            for one, other in combinations(range(len(self.reports)), 2)
            if (first := estimates[one]) and (second := estimates[other])
        ]
        critical = -ndtri(self.alpha / (2 * len(pairs)))
        widths = [-ndtri(report.alpha / 2) for report in self.reports]
        return tuple(
            Difference(name, self.labels[one], self.labels[other])
            for name, (higher, one), (lower, other) in pairs
            # Each interval counts by the side that faces the other.
            if higher.value - lower.value
            > critical
            * hypot(
                (higher.value - higher.low) / widths[one],
                (lower.high - lower.value) / widths[other],
            )
        )

    def against_first(self, measure: str, label: str) -> int:
        """Return 1 or −1 if a report is clearly above or below the first, and else 0."""
        first = self.labels[0]
        above, below = Difference(measure, label, first), Difference(measure, first, label)
        return (above in self.differences) - (below in self.differences)
