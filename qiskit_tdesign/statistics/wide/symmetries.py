"""The ways of scrambling too little that more depth would not mend."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.observed import Observed
from qiskit_tdesign.statistics.diagnosis.findings import Cause

# Of the mean |z|² to the mean z²: 1 for a constant, 0.81 for a cosine and 0.64 for a Gaussian.
_CONSTANT = 0.9


@dataclass(frozen=True)
class Ones:
    """How many of a shot's qubits read 1.

    Attributes:
        parity: Each circuit's z of all the qubits.
        variance: That of the number within a circuit, on average.
    """

    parity: Floats
    variance: float
    shots: Ints

    @classmethod
    def of(cls, observed: Observed, shots: Ints) -> "Ones":
        """Count them."""
        sums = np.zeros((3, len(shots)))
        for entries, circuit in observed.runs():
            ones = sum(np.bitwise_count(word).astype(int) for word in observed.outcomes[entries].T)
            for row, values in zip(sums, (1 - 2 * (ones & 1), ones, ones**2), strict=True):
                row += np.bincount(circuit, observed.hits[entries] * values, len(row))
        parity, mean, square = sums / shots
        return cls(parity, float(np.mean((square - mean**2) * shots / (shots - 1))), shots)

    def p_value(self, dim: int) -> float:
        """Return that of the parities under Haar."""
        return float(chdtrc(len(self.shots), self.parity**2 @ (1 / (1 / self.shots + 1 / dim))))

    def symmetry(self, singles: Floats) -> Cause | None:
        """Name what is conserved, given each qubit's own E z²."""
        squares = np.mean(self.parity**2)
        constant = np.mean(np.abs(self.parity)) ** 2 > _CONSTANT * squares
        if not constant or squares < max(2 * np.prod(np.abs(singles)), 4 / self.shots.min()):
            return None
        apart = np.sum(1 - singles) / 4
        return Cause.CONSERVED_CHARGE if self.variance < apart / 2 else Cause.PARITY_SYMMETRY
