"""How each circuit's measured z line up with its noiseless z.

Where the circuits are unknown, Haar's mean square stands in for the noiseless one.
"""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.unbiased import z_squares
from qiskit_tdesign.statistics.walsh import qubit_members, single_qubit_subsets, walsh_hadamard

# Below this Σ z², a noiseless output is uniform but for rounding.
_LEAST_SIGNAL = 1e-6


@dataclass(frozen=True)
class Overlap:
    """Weighted sums over all subsets (column 0) and over those that hold each qubit.

    Attributes:
        known: Whether the noiseless z are the circuits' own.
        measured: Σ z², free of shot-noise bias, (circuits, 1 + n).
        cross: Σ z × noiseless z, likewise.
        noiseless: Σ noiseless z², likewise.
        qubit_z: Each qubit's measured z, unweighted, (circuits, n).
        noiseless_qubit_z: Each qubit's noiseless z, likewise.
        weights: Each circuit's weight.
    """

    known: bool
    measured: Floats
    cross: Floats
    noiseless: Floats
    qubit_z: Floats
    noiseless_qubit_z: Floats
    weights: Floats

    @property
    def has_signal(self) -> bool:
        """Whether at least two circuits, as an interval needs, have output that is not uniform."""
        return int(np.sum(self.noiseless[:, 0] > _LEAST_SIGNAL * self.weights)) > 1


class OverlapSums:
    """Compares counts, block by block, with their ideal probabilities if they carry any."""

    def __init__(self, counts: Counts) -> None:
        self._counts, width = counts, counts.num_qubits
        self._members = np.column_stack([np.ones(2**width - 1), qubit_members(width)])
        self._sums = np.zeros((3, len(counts), width + 1))
        self._qubit_z = np.zeros((2, len(counts), width))

    def add(self, block: slice, excess: Floats, shots: Floats) -> None:
        """Take in one of `parity_blocks`."""
        (measured, cross, noiseless), (qubit_z, noiseless_qubit_z) = self._sums, self._qubit_z
        members, singles = self._members, single_qubit_subsets(self._counts.num_qubits)
        measured[block] = z_squares(excess, shots) @ members
        qubit_z[block] = excess[:, singles] / shots
        if self._counts.ideal is not None:
            ideal = walsh_hadamard(self._counts.ideal[block].astype(float))[:, 1:]
            cross[block], noiseless[block] = excess * ideal @ members / shots, ideal**2 @ members
            noiseless_qubit_z[block] = ideal[:, singles]

    def overlap(self) -> Overlap:
        """Return the comparison."""
        counts, (measured, cross, noiseless) = self._counts, self._sums
        dim = haar.dimension(counts.total_qubits)
        weights = haar.reliability(dim, counts.shots)[1]
        weights /= weights.sum()
        if counts.ideal is None:
            noiseless[:] = haar.z_moment(dim, 2) * self._members.sum(axis=0)
        return Overlap(
            known=counts.ideal is not None,
            measured=weights[:, None] * measured,
            cross=weights[:, None] * cross,
            noiseless=weights[:, None] * noiseless,
            qubit_z=self._qubit_z[0],
            noiseless_qubit_z=self._qubit_z[1],
            weights=weights,
        )
