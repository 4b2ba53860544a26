"""One set of counts under diagnosis, with each measurement made when a rule first asks for it."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.diagnosis.findings import Findings
from qiskit_tdesign.statistics.diagnosis.physical import in_physical_order
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT, Estimate, from_influence, ratio
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.law.resolution import circuits_to_resolve
from qiskit_tdesign.statistics.tests.evidence import Evidence, gather_evidence
from qiskit_tdesign.statistics.tests.overlap import Overlap, OverlapSums
from qiskit_tdesign.statistics.tests.scales import Scales, measure_scales
from qiskit_tdesign.statistics.tests.shape import Shape, measure_shape
from qiskit_tdesign.statistics.tests.tally import Tally, tally_moments

# The rules that can each fail a verdict up to noise, and so share `alpha`.
RULES_PER_ALPHA = 6
# With fewer, an error bar from the circuits' own scatter is not to be trusted.
FEWEST_CIRCUITS = 30


_Value = TypeVar("_Value")


class _once(cached_property[_Value]):
    """Without the lock by which Python 3.11 has each thread wait for every other's case."""

    def __init__(self, measure: Callable[[Any], _Value]) -> None:
        super().__init__(measure)
        self.lock = nullcontext()


class BaseCase:
    """What counts of any width are judged by."""

    counts: Counts
    alpha: float

    @property
    def level(self) -> float:
        """The false-alarm rate of one rule."""
        return self.alpha / RULES_PER_ALPHA

    @property
    def dim(self) -> int:
        """The dimension of the state."""
        return haar.dimension(self.counts.total_qubits)


@dataclass(frozen=True)
class Case(BaseCase):
    """Counts, the findings for their circuits' exact output if that is known, and the levels."""

    counts: Counts
    ideal: Findings | None
    alpha: float
    tolerance: float

    @_once
    def _first_pass(self) -> tuple[Evidence, Tally, Overlap]:
        sums = OverlapSums(self.physical)
        if self.physical is self.counts:
            evidence = gather_evidence(self.counts, sums.add)
            return evidence, evidence.tally, sums.overlap()
        return gather_evidence(self.counts), tally_moments(self.physical, sums.add), sums.overlap()

    @property
    def evidence(self) -> Evidence:
        """The tests of the exact Haar law."""
        return self._first_pass[0]

    @property
    def rejected(self) -> bool:
        """Whether they fail."""
        return self.evidence.p_value < self.alpha

    @_once
    def physical(self) -> Counts:
        """The counts, with each bit the same physical qubit throughout."""
        return in_physical_order(self.counts)

    @property
    def tally(self) -> Tally:
        """Their moments."""
        return self._first_pass[1]

    @_once
    def scores(self) -> Floats:
        """The moments' scores against Haar's, by their own error bars: (orders, columns)."""
        return self.tally.robust_modes().robust_scores()

    @property
    def overlap(self) -> Overlap:
        """How they line up with the noiseless output."""
        return self._first_pass[2]

    @_once
    def xeb(self) -> Estimate | None:
        """The linear cross-entropy fidelity, which is 1 without noise at any depth."""
        overlap = self.overlap
        if not (overlap.known and overlap.has_signal):
            return None
        return from_influence(*ratio(overlap.cross[:, 0], overlap.noiseless[:, 0]), self.alpha)

    @_once
    def scales(self) -> Scales:
        """What is left of each subset's signal."""
        return measure_scales(self.physical)

    @_once
    def fidelity(self) -> float:
        """The fidelity that the scales imply if the circuits are Haar-random."""
        return float(min(1.0, max(0.0, self.scales.signal * (self.dim + 1)) ** 0.5))

    @_once
    def shape(self) -> Shape | None:
        """The shape with the scales divided out, unless circuits or signal are lacking."""
        if (
            len(self.counts) < FEWEST_CIRCUITS
            or (scales := self.scales).circuits < FEWEST_CIRCUITS / 2
        ):
            return None
        error = np.linalg.norm(scales.errors) / len(scales.errors)
        if scales.varying.mean() <= BEYOND_DOUBT * error:
            return None
        return measure_shape(self.physical, scales)

    @_once
    def circuits_needed(self) -> tuple[int, ...]:
        """The circuits that resolve each order, if they scatter as Haar-random ones do."""
        return self._circuits_to_resolve(1.0)

    @_once
    def circuits_by_own_errors(self) -> tuple[int, ...]:
        """The same by the error bars that the design order uses."""
        return self._circuits_to_resolve(self.evidence.widening(self.alpha))

    def _circuits_to_resolve(self, widening: Floats | float) -> tuple[int, ...]:
        return circuits_to_resolve(
            self.counts.num_qubits,
            self.counts.shots,
            alpha=self.alpha,
            tolerance=self.tolerance,
            total_qubits=self.counts.total_qubits,
            widening=widening,
        )
