"""Reports side by side, and the differences between them that chance does not explain."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from math import hypot
from typing import NamedTuple

from scipy.special import ndtri

from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.statistics.estimate import Estimate

MEASURES: dict[str, Callable[[Report], Estimate | None]] = {
    "cross-entropy fidelity": lambda report: report.xeb_fidelity,
    "purity fidelity": lambda report: report.purity_fidelity,
    "anticoncentration": lambda report: each if (each := report.anticoncentration).value else None,
    "departure at order 2": lambda report: None if report.wide else report.departure(2),
    "departure up to noise": lambda report: (
        None if report.wide else report.departure(2, up_to_noise=True)
    ),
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
        """Those beyond chance. Among equal runs, any turns up at most `alpha` of the time."""
        scores = {
            Difference(name, self.labels[one], self.labels[other]): _score(
                higher, self.reports[one].alpha, lower, self.reports[other].alpha
            )
            for name, estimates in self.estimates.items()
            for one, other in permutations(range(len(self.reports)), 2)
            if (higher := estimates[one]) and (lower := estimates[other])
        }
        return tuple(each for each in scores if scores[each] > -ndtri(self.alpha / len(scores)))

    def against_first(self, measure: str, label: str) -> int:
        """Return 1 or −1 if a report is clearly above or below the first, and else 0."""
        first = self.labels[0]
        above, below = Difference(measure, label, first), Difference(measure, first, label)
        return (above in self.differences) - (below in self.differences)


def _score(higher: Estimate, its_alpha: float, lower: Estimate, other_alpha: float) -> float:
    """Return a difference in standard errors. Each interval counts by its nearer side."""
    errors = (
        (higher.value - higher.low) / ndtri(its_alpha / 2),
        (lower.high - lower.value) / ndtri(other_alpha / 2),
    )
    return (higher.value - lower.value) / max(hypot(*errors), 1e-12)
