"""How each circuit's measured z line up with its noiseless z.

Where the circuits are unknown, Haar's mean square stands in for the noiseless one.
"""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks, z_squares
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


def measure_overlap(counts: Counts) -> Overlap:
    """Compare the counts with their ideal probabilities, if they carry any."""
    num_qubits, dim = counts.num_qubits, haar.dimension(counts.total_qubits)
    weights = haar.reliability(dim, counts.shots)[1]
    weights /= weights.sum()
    members = np.column_stack([np.ones(2**num_qubits - 1), qubit_members(num_qubits)])
    singles = single_qubit_subsets(num_qubits)

    measured, cross, noiseless = np.zeros((3, len(counts), num_qubits + 1))
    qubit_z, noiseless_qubit_z = np.zeros((2, len(counts), num_qubits))
    noiseless[:] = haar.z_moment(dim, 2) * members.sum(axis=0)
    for block, excess, shots in parity_blocks(counts):
        measured[block] = z_squares(excess, shots) @ members
        qubit_z[block] = excess[:, singles] / shots
        if counts.ideal is not None:
            ideal = walsh_hadamard(counts.ideal[block].astype(float))[:, 1:]
            cross[block], noiseless[block] = excess * ideal @ members / shots, ideal**2 @ members
            noiseless_qubit_z[block] = ideal[:, singles]

    return Overlap(
        known=counts.ideal is not None,
        measured=weights[:, None] * measured,
        cross=weights[:, None] * cross,
        noiseless=weights[:, None] * noiseless,
        qubit_z=qubit_z,
        noiseless_qubit_z=noiseless_qubit_z,
        weights=weights,
    )
