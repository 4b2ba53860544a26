"""How much of a device's output the circuits that it was sent account for.

Only subsets of more than half the qubits count. Relaxation makes structure of its own, but that
stays on a few neighbouring qubits, or is scrambled away.
"""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.estimate import Measured
from qiskit_tdesign.statistics.tests.centred import Centring
from qiskit_tdesign.statistics.tests.overlap import Overlap
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks, z_squares
from qiskit_tdesign.statistics.walsh import subset_weights, walsh_hadamard

# Ideal probabilities are held in single precision.
_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class Following:
    """Sums over those subsets of variances and covariances between circuits.

    Attributes:
        measured: The variance of the centred parities, free of shot-noise bias.
        cross: Their covariance with the noiseless ones.
        explained: The part of `measured` that one contrast for each subset accounts for.
    """

    measured: Measured
    cross: Measured
    explained: float

    @property
    def share(self) -> Measured:
        """The root of the explained share: the fidelity by cross-entropy over that by purity."""
        value = (max(self.explained, 0) / self.measured.value) ** 0.5
        moves = self.cross.influence / self.cross.value
        return Measured(value, value * (moves - self.measured.influence / self.measured.value / 2))

    @property
    def surplus(self) -> Measured:
        """How far `measured` exceeds `cross`."""
        measured, cross = self.measured, self.cross
        return Measured(measured.value - cross.value, measured.influence - cross.influence)


def heavy_subsets(num_qubits: int) -> Bools:
    """Return which subsets hold more than half the qubits."""
    return 2 * subset_weights(num_qubits) > num_qubits


def measure_following(counts: Counts, ideal: Floats, overlap: Overlap) -> Following:
    """Compare the counts with their `ideal` probabilities."""
    weights, ours = overlap.weights, Centring.at(_device_offsets(overlap))
    heavy = heavy_subsets(counts.num_qubits)
    on_ours, on_both = heavy * ours.spreads**2, heavy * ours.spreads
    mean, ideal_mean, product, ideal_square, own = np.zeros((5, len(heavy)))
    measured, cross = np.empty((2, len(counts)))
    for block, excess, shots in parity_blocks(counts, ours.sums):
        noiseless, share = walsh_hadamard(ideal[block].astype(float))[:, 1:], weights[block]
        measured[block] = z_squares(excess, shots) @ on_ours
        z = excess / shots
        products = z * noiseless
        cross[block] = products @ on_both
        mean += share @ z
        ideal_mean += share @ noiseless
        product += share @ products
        ideal_square += share @ np.square(noiseless, out=noiseless)
        own += share**2 / shots[:, 0] @ noiseless

    variance = np.maximum(ideal_square - ideal_mean**2, _LEAST_VARIANCE)
    # A fit explains some shot noise too.
    fitted = np.where(variance > _LEAST_VARIANCE, (product - mean * ideal_mean) ** 2 - own, 0)
    common = (mean**2 - weights**2 @ (1 / counts.shots)) @ on_ours

    def around_the_mean(by_circuit: Floats, shared: float) -> Measured:
        total = float(weights @ by_circuit)
        return Measured(total - shared, weights * (by_circuit - total))

    return Following(
        measured=around_the_mean(measured, float(common)),
        cross=around_the_mean(cross, float(mean * ideal_mean @ on_both)),
        explained=float(fitted / variance @ on_ours),
    )


def _device_offsets(overlap: Overlap) -> Floats:
    """Return each qubit's mean z, less what is left of the circuits' own."""
    weights, noiseless = overlap.weights, overlap.noiseless_qubit_z
    centred = noiseless - weights @ noiseless
    fidelity = overlap.cross[:, 0].sum() / overlap.noiseless[:, 0].sum()
    # A qubit whose noiseless z hardly varies is taken to fade as the whole does.
    prior = 1 / len(weights)
    slopes = (weights @ (overlap.qubit_z * centred) + prior * fidelity) / (
        weights @ centred**2 + prior
    )
    return np.asarray(np.clip(weights @ (overlap.qubit_z - slopes * noiseless), -1, 1))
