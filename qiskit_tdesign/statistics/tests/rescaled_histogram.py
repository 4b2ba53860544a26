"""The histogram of centred parities, each in units of its own spread, against the Haar law."""

import numpy as np
from scipy.special import eval_hermitenorm

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.lumps import (
    BIN_WIDTH,
    FURTHEST_EDGE,
    Lumps,
    Modes,
    blurred_into_bins,
    count_bins,
    lump_covariance,
    z_density,
)
from qiskit_tdesign.statistics.tests.scores import blended_variance

# Subsets and circuits differ in how much of their spread is signal. A few levels stand for all.
_LEVEL_SPACING = 0.01
_MOST_LEVELS = 12
_QUANTILES = 24
_FEWEST_GRID_POINTS = 48
_SCALE_STEP = 0.02
_STEPS_PER_SHOT_NOISE = 4.5
# Squared fidelities, over their mean.
_DRIFTED = np.array([0.01, 0.25, 0.6, 1.4, 2])


def fine_grained(shots: Ints, least_variance: float) -> Bools:
    """Return which circuits have shots enough for the histogram.

    A circuit's z moves in steps of 2 / shots, and in effect larger ones if a qubit hardly ever
    changes. They must be well under the shot noise of the best circuit, which sets the finest mode.
    """
    return np.asarray(shots * least_variance >= _STEPS_PER_SHOT_NOISE * 2 * shots.max() ** 0.5)


class RescaledHistogram:
    """Gathers the histogram block by block, and then scores it.

    Each value is shared between the two nearest bins. Counts fall on a lattice, which sharp edges
    would turn into lumps.

    Attributes:
        seen: The values in each bin.
        expected: The same under Haar, at these scales and shots.
    """

    def __init__(self, dim: int, signal: Floats, shots: Ints) -> None:
        """Take the state's dimension, each subset's variance and each circuit's shots."""
        self._dim, self._signal, self._circuits = dim, signal, len(shots)
        self._graininess = float(np.mean(1 / shots))
        num_bins = count_bins(len(shots) * len(signal))
        self.seen, self._squares = np.zeros(num_bins), np.zeros((num_bins, num_bins))
        self._z, self._response = _response(dim, signal, shots, num_bins)
        self.expected = len(shots) * len(signal) * z_density(dim, self._z) @ self._response

    def add(self, excess: Floats, shots: Floats) -> None:
        """Count some circuits' sums of centred parities."""
        num_bins = len(self.seen)
        distinct = shots[:1] if np.ptp(shots) == 0 else shots
        spread = distinct * np.sqrt(self._signal + np.maximum(1 - self._signal, 0) / distinct)
        places = np.abs(excess)
        places *= 1 / (BIN_WIDTH * spread)
        places -= 0.5
        bins = np.clip(places, 0, num_bins - 1, out=places).astype(np.intp)
        places -= bins
        bins += num_bins * np.arange(len(bins))[:, None]
        cells, size = bins.ravel(), len(bins) * num_bins
        upper = np.bincount(cells, places.ravel(), size)
        shared = np.bincount(cells, minlength=size) - upper
        shared[1:] += upper[:-1]
        residuals = shared.reshape(-1, num_bins) - self.expected / self._circuits
        self.seen += residuals.sum(axis=0) + len(residuals) * self.expected / self._circuits
        self._squares += residuals.T @ residuals

    def lumps(self, *, drift: float, mixing: float) -> Lumps:
        """Score the lumps, allowing for noise that is not white.

        Args:
            drift: The relative variance of the squared fidelity between circuits.
            mixing: The share of the variance that may be Gaussian, as errors' own output is.
        """
        dim, subsets, excess = self._dim, len(self._signal), self.seen - self.expected
        scatter = np.diag(self.expected) - np.outer(self.expected, self.expected) / self.seen.sum()
        scatter *= 1 + (subsets - 1) * haar.subset_correlation(dim, 4)
        by_noise = self.seen.sum() * self._distortions(drift, mixing) @ self._response
        # Shot noise is binomial, which takes up to 2 / shots off the kurtosis.
        centres = (np.arange(len(excess)) + 0.5) * BIN_WIDTH
        by_shots = self.expected * eval_hermitenorm(4, centres) * 2 * self._graininess / 24
        signal = lump_covariance(dim, self._z, self._response, self._circuits, subsets)
        shifts = np.vstack([by_noise, by_shots])
        covariance = blended_variance(self._squares, scatter) + shifts.T @ shifts
        return Modes.of(signal, scatter, shifts).score(excess, covariance)

    def _distortions(self, drift: float, mixing: float) -> Floats:
        """Return the changes to the density of z that noise may have made, one to a row."""
        dim, z = self._dim, self._z
        density = z_density(dim, z)

        def stretched(variances: Floats) -> Floats:
            return z_density(dim, z / np.sqrt(variances)[:, None]) - density

        # The scale is fitted to these very data, so this frees it altogether.
        scale = np.diff(stretched(1 + _SCALE_STEP * np.array([-1, 1])), axis=0) / _SCALE_STEP
        # All of the drift may come from circuits at any one of these other fidelities.
        drifted = stretched(_DRIFTED) * (drift / (_DRIFTED - 1) ** 2)[:, None]
        mixing = min(mixing, 1.0)
        blur = max(mixing / (dim + 1), (z[1] - z[0]) ** 2) ** 0.5
        centres = z[:, None] * max(0.0, 1 - blur**2 * (dim + 1)) ** 0.5
        kernel = sum(np.exp(-(((z + sign * centres) / blur) ** 2) / 2) for sign in (1, -1))
        mixed = density @ (kernel / np.sum(kernel, axis=1, keepdims=True)) - density
        return np.vstack([scale, drifted, mixed])


def _response(dim: int, signal: Floats, shots: Ints, num_bins: int) -> tuple[Floats, Floats]:
    """Return a grid of noiseless z, and the bins' chances at each."""

    def typical(values: Floats | Ints) -> Floats:
        places = (2 * np.arange(_QUANTILES) + 1) * len(values) // (2 * _QUANTILES)
        return np.sort(values)[places].astype(float)

    signals = typical(signal)[:, None]
    shares = np.sort(signals / (signals + np.maximum(1 - signals, 0) / typical(shots)), axis=None)
    # The shape of a blurred value departs from Gaussian with the square of this share.
    parts = np.array_split(shares, min(_MOST_LEVELS, 1 + int(shares.std() / _LEVEL_SPACING)))
    levels = np.sqrt([np.mean(part**2) for part in parts])
    sharing = BIN_WIDTH**2 / 12
    sigma, mean = (dim + 1) ** -0.5, min(float(signal.mean()), 0.5)
    # Past z = 1, which a fidelity above its mean would reach.
    reach = min(FURTHEST_EDGE, 1.25 / sigma)
    points = max(_FEWEST_GRID_POINTS, int(reach / (1 - levels.max() + sharing) ** 0.5))
    grid = (np.arange(points) + 0.5) * reach / points
    noise = np.maximum(1 - mean * grid**2, 0) / (1 - mean)
    responses = [
        blurred_into_bins(share**0.5 * grid, np.sqrt((1 - share) * noise + sharing), num_bins)
        for share in levels
    ]
    return sigma * grid, np.average(responses, axis=0, weights=list(map(len, parts)))
