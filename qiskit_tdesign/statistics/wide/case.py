"""Wide counts under diagnosis, with each measurement made when a rule first asks for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import pdtrc

from qiskit_tdesign.checks import MAX_SHOTS
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.observed import SUMMED_ORDERS, Observed, window_starts
from qiskit_tdesign.statistics.diagnosis.case import BaseCase
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.wide.collisions import Collisions, Shared
from qiskit_tdesign.statistics.wide.cross_entropy import PorterThomas, mean_of_x, sums_of_x
from qiskit_tdesign.statistics.wide.local import Local, measure_local
from qiskit_tdesign.statistics.wide.symmetries import Ones


@dataclass(frozen=True)
class WideCase(BaseCase):
    """Counts that list their outcomes, and the levels."""

    counts: Counts
    observed: Observed
    alpha: float
    tolerance: float

    @cached_property
    def local(self) -> Local:
        """The moments of the counts' windows."""
        counts = self.counts
        return measure_local(self.observed.windows, counts.shots, counts.num_qubits, self.dim)

    @cached_property
    def exact_local(self) -> Local | None:
        """Those of the noiseless output, if all of it was known."""
        if (summaries := self.observed.summaries) is None:
            return None
        width, size = self.counts.num_qubits, len(summaries)
        windows = summaries[:, len(SUMMED_ORDERS) :].reshape(size, len(window_starts(width)), -1)
        # So many shots that their own noise, which exact output lacks, is nothing at any width.
        shots = np.full(size, MAX_SHOTS**2)
        return measure_local(windows.swapaxes(0, 1) * shots[0], shots, width, self.dim)

    @cached_property
    def collisions(self) -> Collisions:
        """The shots that coincide, but for those that the device is stuck on."""
        counts = self.counts
        return Collisions.of(self.observed, counts.shots, counts.total_qubits, self.shared.stuck)

    @cached_property
    def all_collisions(self) -> Collisions:
        """Those included."""
        return Collisions.of(self.observed, self.counts.shots, self.counts.total_qubits)

    @cached_property
    def shared(self) -> Shared:
        """The shots that coincide between circuits."""
        return Shared.of(self.observed, self.counts.shots)

    @cached_property
    def ones(self) -> Ones:
        """The number of 1s in the shots."""
        return Ones.of(self.observed, self.counts.shots)

    @cached_property
    def xeb(self) -> Estimate | None:
        """The cross-entropy fidelity: against the circuits' own Σ p² if known, or else Haar's."""
        if (sums := sums_of_x(self.counts)) is None:
            return None
        summaries, shots = self.observed.summaries, self.counts.shots
        noiseless = self.collisions.of_haar(2) if summaries is None else summaries[:, 0]
        signal = shots * (noiseless - 1.0)
        return (
            mean_of_x(sums, shots, signal, self.alpha)
            if signal.sum() > 1e-6 * shots.sum()
            else None
        )

    @cached_property
    def porter_thomas(self) -> PorterThomas | None:
        """The law of the shots' noiseless probabilities, if known and of a whole state."""
        if self.observed.ideal is None or self.counts.total_qubits > self.counts.num_qubits:
            return None
        return PorterThomas.of(self.observed, self.observed.ideal, self.counts.shots)

    @cached_property
    def bias(self) -> float:
        """The factor by which the qubits' biases alone make shots coincide more often."""
        first, singles = self.local.means[0], self.local.singles
        squares = np.maximum(first.mean[singles] ** 2 - first.variance[singles], 0)
        return float(np.prod(1 + squares)) if self.local.p_biased < self.level else 1.0

    @cached_property
    def p_alike(self) -> float:
        """The p-value of "two circuits' shots coincide far less often than one circuit's do"."""
        _, found, pairs = self.shared
        within = self.collisions.measured(2).value / self.bias - 1
        allowed = self.bias * (1 + max(within * 2 / 3, self.tolerance))
        return float(pdtrc(found - 1, allowed * pairs / self.collisions.outcomes)) if found else 1.0

    @cached_property
    def purity(self) -> Estimate:
        """The square of the fidelity that the collisions imply, less what bias adds to them."""
        bias, found = self.bias, self.collisions.anticoncentration(self.alpha)
        summaries = self.observed.summaries
        signal = (self.collisions.of_haar(2) if summaries is None else summaries[:, 0].mean()) - 1
        ends = (found.value, found.low, found.high)
        return Estimate(*(float(each / bias - 1) / max(float(signal), 1e-30) for each in ends))
