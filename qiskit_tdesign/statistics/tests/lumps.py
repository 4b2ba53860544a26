"""A histogram of |z| resolved into independent modes, in which Cliffords stand out.

Cliffords on one state can only show that state's 4^n − 1 Pauli expectations, so their histogram
is lumpy. The modes are the directions in which such lumps stand out most from Haar's own scatter.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.statistics.law import haar
from qiskit_tdesign.statistics.tests.scores import weighted_squares_tail

# In standard deviations of the estimated z.
BIN_WIDTH = 0.125
FURTHEST_EDGE = 8
_EXPECTED_IN_LAST_BIN = 6


@dataclass(frozen=True)
class Lumps:
    """How a histogram departs from Haar's.

    Attributes:
        scores: The score of each mode, standard normal under Haar.
        signal: The variance that Cliffords on a Haar state add to each score, largest first.
    """

    scores: Floats
    signal: Floats

    @property
    def mode_weights(self) -> Floats:
        """The weights of the squared scores in the likelihood ratio of RC to Haar."""
        return self.signal / (1 + self.signal)

    @property
    def lumpiness(self) -> float:
        """The weighted sum of squared scores."""
        return float(self.mode_weights @ self.scores**2)

    @property
    def log_ratio(self) -> float:
        """The log likelihood ratio of RC to Haar, if the modes are Gaussian."""
        return float(self.lumpiness - np.log1p(self.signal).sum()) / 2

    @property
    def p_value(self) -> float:
        """The p-value of the lumpiness under Haar."""
        return weighted_squares_tail(self.mode_weights, self.lumpiness)


@dataclass(frozen=True)
class Modes:
    """The directions in which lumps stand out, before any histogram is seen.

    Attributes:
        directions: (bins, modes).
        signal: As for `Lumps`.
    """

    directions: Floats
    signal: Floats

    @classmethod
    def of(cls, signal: Floats, expected: Floats, shifts: Floats | None = None) -> "Modes":
        """Find the modes of the bins' excess over Haar's.

        Args:
            signal: The covariance that lumps add to it.
            expected: Its covariance under Haar.
            shifts: Rows that noise may have added to it, each at one standard deviation.
        """
        whiten = _whitening(expected)
        if shifts is not None:
            moved = shifts @ whiten
            whiten = whiten @ _inverse_root(np.eye(whiten.shape[1]) + moved.T @ moved)
        strengths, rotation = np.linalg.eigh(whiten.T @ signal @ whiten)
        return cls(whiten @ rotation[:, ::-1], np.maximum(strengths[::-1], 0))

    def score(self, excess: Floats, covariance: Floats) -> Lumps:
        """Score an excess, whose `covariance` is blended with what the circuits show."""
        modes = self.directions
        return Lumps(_inverse_root(modes.T @ covariance @ modes) @ (excess @ modes), self.signal)


def count_bins(num_values: int) -> int:
    """Return how many bins so many values fill."""
    last_edge = -ndtri(min(0.25, _EXPECTED_IN_LAST_BIN / (2 * num_values)))
    return int(last_edge / BIN_WIDTH) + 1


def z_density(dim: int, z: Floats) -> Floats:
    """Return Haar's share of |z| at each point of an even grid."""
    density = np.exp((dim / 2 - 1) * np.log1p(-np.minimum(z**2, 1 - 1e-15)))
    return np.asarray(density / density.sum(axis=-1, keepdims=True))


def blurred_into_bins(centres: Floats, blur: Floats, num_bins: int) -> Floats:
    """Return each bin's chance for a value at each of `centres`, under Gaussian noise."""
    edges, centres, blur = np.arange(num_bins) * BIN_WIDTH, centres[:, None], blur[:, None]
    beyond = ndtr((centres - edges) / blur) + ndtr((-centres - edges) / blur)
    return np.asarray(-np.diff(beyond, append=0))


def lump_covariance(dim: int, z: Floats, response: Floats, circuits: int, subsets: int) -> Floats:
    """Return the covariance that Cliffords on a Haar state add to the bins' totals.

    `response` holds the bins' chances at each true `z`. The result sets only how modes are
    weighted, so an approximation here cannot raise false alarms.
    """
    density = z_density(dim, z)
    response = response - density @ response
    powers = z[:, None] ** np.arange(haar.MAX_ORDER + 1)
    second, fourth = (haar.z_modes(dim)[[2, 4]] @ powers.T * density) @ response
    # Purity fixes the state's second mode; correlations between Paulis amplify its fourth.
    amplified = (dim**2 - 2) * haar.subset_correlation(dim, 4)
    lumps = (response.T * density) @ response - np.outer(second, second)
    # Each pair of circuits shares the state; one circuit alone is exactly Haar.
    pairs = circuits * (circuits - 1) * subsets**2 / (dim**2 - 1)
    return np.asarray(pairs * (lumps + amplified * np.outer(fourth, fourth)))


def _whitening(covariance: Floats) -> Floats:
    # Few shots leave some bins unreachable, and the bins' total is fixed.
    spread = np.sqrt(np.diag(covariance))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)[:, None]
    scatter, directions = np.linalg.eigh(scale * covariance * scale.T)
    real = scatter > 1e-4
    return np.asarray(scale * directions[:, real] / np.sqrt(scatter[real]))


def _inverse_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors / np.sqrt(values) @ vectors.T)
