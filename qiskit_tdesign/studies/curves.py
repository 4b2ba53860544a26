"""P_RC along a scan (the paper's Eq. 11), its error bars, and where it turns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.classifiers.trained import TrainedClassifier
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.studies.results import Series, Value

P_RC = "P_RC"
ERROR_BARS = (
    "Bars are the standard deviation over the classifiers, as in the paper. Bands are 95% "
    "intervals for the finite number of vectors."
)

_Z_95 = 1.96
_RESAMPLES = 400


@dataclass(frozen=True)
class Curve:
    """Whether each classifier takes each vector for RC, in the shape (x, classifiers, vectors)."""

    x: Sequence[float]
    votes: Bools

    @classmethod
    def of(
        cls, classifier: TrainedClassifier, x: Sequence[float], features: Iterable[Floats]
    ) -> "Curve":
        """Classify the feature vectors of each point."""
        return cls(x, np.array([classifier.predict(vectors) for vectors in features]))

    @property
    def p_rc(self) -> Floats:
        """The mean over classifiers and vectors at each point."""
        return np.asarray(self.votes.mean(axis=(1, 2)))

    def series(self, label: str) -> Series:
        """Return the curve for a figure."""
        low, high = wilson_interval(self.p_rc, self.votes.shape[2])
        spread = self.votes.mean(axis=2).std(axis=1)
        interval = low.tolist(), high.tolist()
        return Series(label, list(self.x), self.p_rc.tolist(), spread.tolist(), interval)

    def value(self, point: int) -> Value:
        """Return P_RC at one point, with its standard error over vectors."""
        shares = self.votes[point].mean(axis=0)
        padded = np.append(shares, [0, 1])  # As in `measured_share`.
        return Value(float(shares.mean()), float(padded.std() / np.sqrt(len(padded))), 2)

    def transition(self) -> Value | None:
        """Return where P_RC falls through ½ for good, with a bootstrap error over vectors."""
        found = _last_fall(self.x, self.p_rc)
        if found is None:
            return None
        shares = self.votes.mean(axis=1)
        rng = np.random.default_rng(stream(0, "transition"))
        # A vector's depths come from the same circuits, so they are drawn together.
        draws = rng.integers(shares.shape[1], size=(_RESAMPLES, shares.shape[1]))
        falls = [_last_fall(self.x, shares[:, draw].mean(axis=1)) for draw in draws]
        return Value(found, float(np.std([fall for fall in falls if fall is not None])), 1)


def wilson_interval(shares: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the 95% interval of shares that are each a mean of `count` values from 0 to 1."""
    pull = _Z_95**2 / count
    half_width = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    centre = shares + pull / 2
    return (centre - half_width) / (1 + pull), (centre + half_width) / (1 + pull)


def measured_share(share: float, count: int) -> Value:
    """Return a share of `count` independent trials with its standard error."""
    # One more trial of each kind keeps the error from vanishing when a few trials all agree.
    padded = (share * count + 1) / (count + 2)
    return Value(float(share), float(np.sqrt(padded * (1 - padded) / (count + 2))))


def _last_fall(x: Sequence[float], p_rc: Floats) -> float | None:
    above = np.flatnonzero(p_rc >= 0.5)
    if not len(above) or above[-1] == len(x) - 1:
        return None
    last = above[-1]
    return float(np.interp(0.5, p_rc[[last + 1, last]], [x[last + 1], x[last]]))
