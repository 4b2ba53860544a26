"""How much of each subset's signal the noise has left."""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.centred import Centring
from qiskit_tdesign.statistics.tests.unbiased import parity_blocks, z_squares
from qiskit_tdesign.statistics.walsh import qubit_members

_MOST_FIT_STEPS = 12
_FIT_PRECISION = 0.01
# In units of shot noise. It keeps a subset with no signal out of denominators.
_LEAST_SIGNAL = 1e-6


@dataclass(frozen=True)
class Scales:
    """The second moments of the centred parities.

    Attributes:
        centring: What gives those parities.
        shot_noise: The variance that a typical circuit's shots add to each.
        squares: Each subset's measured mean square, free of shot-noise bias.
        errors: Its standard error.
        fitted: The product of a fidelity and each qubit's contrast that is nearest to them.
        smoothed: The mean squares, drawn towards that product.
        common: The square of each subset's mean over circuits, free of bias.
        roughness: The relative spread of the true mean squares around that product.
        spread: Their relative spread around a constant.
        circuits: How many circuits of equal weight would tell as much.
    """

    centring: Centring
    shot_noise: float
    squares: Floats
    errors: Floats
    fitted: Floats
    smoothed: Floats
    common: Floats
    roughness: float
    spread: float
    circuits: float

    @property
    def varying(self) -> Floats:
        """The variance of each subset's centred parity between circuits."""
        return self.squares - self.common

    @property
    def signal(self) -> float:
        """The mean variance of a subset's z between circuits."""
        return float(np.mean(self.varying * self.centring.spreads**2))


def measure_scales(counts: Counts) -> Scales:
    """Measure and fit the scales. It takes at least two circuits."""
    weights = haar.reliability(haar.dimension(counts.total_qubits), counts.shots)[1]
    weights /= weights.sum()
    centring = Centring.of(counts.table, weights / counts.shots)
    mean, own, squares, scatter = np.zeros((4, 2**counts.num_qubits - 1))
    for block, excess, shots in parity_blocks(counts, centring.sums):
        share, squared = weights[block], z_squares(excess, shots)
        mean += (share / shots[:, 0]) @ excess
        own += (share / shots[:, 0]) ** 2 @ np.square(excess)
        squares += share @ squared
        scatter += share**2 @ np.square(squared, out=squared)

    overlap, shot_noise = float(weights @ weights), float(weights @ (1 / counts.shots))
    # A stuck qubit shows no scatter, which is not to pass for precision.
    variances = np.maximum(scatter - overlap * squares**2, overlap * shot_noise**2)
    fit = _fit_contrasts(squares, shot_noise, 1 / overlap)

    def beyond_chance(model: Floats | float) -> tuple[float, float]:
        """Return the squared misfit, and how much of it is more than the error bars."""
        total = (model + shot_noise) ** 2
        misfit = float(np.mean((squares - model) ** 2 / total))
        return misfit, max(0.0, misfit - float(np.mean(variances / total)))

    least = _LEAST_SIGNAL * shot_noise
    level = max(float(squares.mean()), least)
    (misfit, rough), (_, uneven) = beyond_chance(fit), beyond_chance(level)
    return Scales(
        centring=centring,
        shot_noise=shot_noise,
        squares=squares,
        errors=np.sqrt(variances),
        fitted=np.maximum(fit, least),
        smoothed=np.maximum(fit + (rough and rough / misfit) * (squares - fit), least),
        common=(mean**2 - own) / max(1 - overlap, np.finfo(float).eps),
        roughness=rough**0.5 * (1 + shot_noise / level),
        spread=uneven**0.5 * (1 + shot_noise / level),
        circuits=1 / overlap,
    )


def _fit_contrasts(squares: Floats, shot_noise: float, circuits: float) -> Floats:
    """Fit a constant times a factor for each qubit in the subset, by Fisher scoring."""
    design = np.column_stack([np.ones(len(squares)), qubit_members(len(squares).bit_length())])
    start = max(float(squares.mean()), _LEAST_SIGNAL * shot_noise)
    logs, fit = np.zeros(design.shape[1]), np.full(len(squares), start)
    for _ in range(_MOST_FIT_STEPS):
        weight = circuits / 2 * fit / (fit + shot_noise) ** 2
        # A unit prior on each logarithm settles those that the data say nothing of.
        curvature = (design.T * (weight * fit)) @ design + np.eye(len(logs))
        step = np.linalg.solve(curvature, (weight * (squares - fit)) @ design - logs)
        logs += step / max(1.0, np.abs(design @ step).max())
        fit = start * np.exp(design @ logs)
        if np.abs(step).max() < _FIT_PRECISION:
            break
    return fit
