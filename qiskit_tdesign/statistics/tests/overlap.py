"""How each circuit's measured z line up with its noiseless z.

Where the circuits are unknown, Haar's mean square stands in for the noiseless one.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.walsh import (
    SubsetSums,
    qubit_members,
    single_qubit_subsets,
    walsh_hadamard,
)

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
        self._sums = np.zeros((3, len(counts), width + 1))
        self._qubit_z = np.zeros((2, len(counts), width))

    def add(self, block: slice, excess: Floats, shots: Floats) -> None:
        """Take in one of `parity_blocks`."""
        width, known = self._counts.num_qubits, self._counts.ideal
        singles = single_qubit_subsets(width)
        products = np.empty((1 if known is None else 3, len(excess), 2**width))
        products[..., 0] = 0
        np.square(excess, out=products[0, :, 1:])
        self._qubit_z[0, block] = excess[:, singles] / shots
        if known is not None:
            ideal = walsh_hadamard(known[block].astype(float))[:, 1:]
            np.multiply(excess, ideal, out=products[1, :, 1:])
            np.square(ideal, out=products[2, :, 1:])
            self._qubit_z[1, block] = ideal[:, singles]
        self._sums[: len(products), block] = _qubit_sums(width)(products)

    def overlap(self) -> Overlap:
        """Return the comparison."""
        counts, (squares, products, noiseless) = self._counts, self._sums
        shots, sizes = counts.shots[:, None].astype(float), _sizes(counts.num_qubits)
        measured, cross = (squares - shots * sizes) / (shots * (shots - 1)), products / shots
        dim = haar.dimension(counts.total_qubits)
        weights = haar.reliability(dim, counts.shots)[1]
        weights /= weights.sum()
        if counts.ideal is None:
            noiseless[:] = haar.z_moment(dim, 2) * sizes
        return Overlap(
            known=counts.ideal is not None,
            measured=weights[:, None] * measured,
            cross=weights[:, None] * cross,
            noiseless=weights[:, None] * noiseless,
            qubit_z=self._qubit_z[0],
            noiseless_qubit_z=self._qubit_z[1],
            weights=weights,
        )


def _sizes(num_qubits: int) -> Floats:
    """Return the number of subsets in all, and of those that hold each qubit."""
    return np.array([2**num_qubits - 1, *[2 ** (num_qubits - 1)] * num_qubits], float)


@cache
def _qubit_sums(num_qubits: int) -> SubsetSums:
    members = np.vstack([np.zeros(num_qubits), qubit_members(num_qubits)])
    return SubsetSums(np.column_stack([np.ones(2**num_qubits), members]))
