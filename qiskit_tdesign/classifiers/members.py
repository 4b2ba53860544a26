"""One of an algorithm's ten classifiers: z-scores, a model, and how well it did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.classifiers.models import Model

# Bounds the kernel matrix of a support vector machine, and the paths through a forest.
_VECTORS_AT_ONCE = 1024


class Accuracy(NamedTuple):
    """The share of each set's vectors that was classified rightly."""

    training: float
    validation: float
    test: float


@dataclass(frozen=True, eq=False)
class ZScores:
    """Each feature's mean and standard deviation over a training set."""

    means: Floats
    scales: Floats

    @classmethod
    def fit(cls, vectors: Floats) -> "ZScores":
        """Measure the features of `vectors`, one vector a row."""
        means, scales = vectors.mean(axis=0, dtype=float), vectors.std(axis=0, dtype=float)
        # A constant feature's spread is rounding error.
        scales = np.where(scales > 1e-7 * np.abs(means), scales, 1)
        return cls(means.astype(np.float32), scales.astype(np.float32))

    def apply(self, vectors: Floats) -> Floats:
        """Return `vectors` standardised, in single precision."""
        return (vectors.astype(np.float32, copy=False) - self.means) / self.scales

    def scores(self, model: Model, vectors: Floats) -> Floats:
        """Return the score that `model` gives each of `vectors` once it is standardised."""
        starts = range(0, len(vectors), _VECTORS_AT_ONCE)
        blocks = (self.apply(vectors[start : start + _VECTORS_AT_ONCE]) for start in starts)
        return np.concatenate([model.scores(block) for block in blocks], dtype=float)


@dataclass(frozen=True, eq=False)
class Member:
    """One classifier.

    Attributes:
        z_scores: Fitted on its training set, and applied unchanged to all other data.
        model: Scores standardised vectors.
        sharpness: What turns a score into log-odds, fitted on its validation set.
        accuracy: On its training and validation sets, and on the shared test set.
    """

    z_scores: ZScores
    model: Model
    sharpness: float
    accuracy: Accuracy

    def scores(self, vectors: Floats) -> Floats:
        """Return a score for each row of features, which is positive for RC."""
        return self.z_scores.scores(self.model, vectors)

    def probabilities(self, vectors: Floats) -> Floats:
        """Return the probability of RC for each row of features."""
        leanings: Floats = np.tanh(self.sharpness * self.scores(vectors) / 2)
        return (1 + leanings) / 2
