"""The noiseless probabilities of the outcomes that were seen, as x = 2^n p.

If the circuits are Porter-Thomas and the fidelity is F, x has the density (F x + 1 − F) e^(−x).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chndtr

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.observed import Observed
from qiskit_tdesign.statistics.estimate import (
    Estimate,
    critical_value,
    from_influence,
    ratio,
    reach,
)

# A small sample of a skewed law needs this many in each bin.
_SHOTS_A_BIN, _MOST_BINS = 25, 16


def linear_xeb(counts: Counts, alpha: float) -> Estimate | None:
    """Return 2^n ⟨p⟩ − 1 over all shots, where the noiseless probabilities are known."""
    sums = sums_of_x(counts)
    return None if sums is None else mean_of_x(sums, counts.shots, counts.shots, alpha)


def sums_of_x(counts: Counts) -> Floats | None:
    """Return each circuit's sums of x − 1 and of its square over the shots."""
    if (observed := counts.observed) is not None and observed.ideal is not None:
        sums = np.zeros((2, len(counts)))
        for entries, circuit in observed.runs():
            x = observed.ideal[entries] - 1.0
            for row, values in zip(sums, (x, x * x), strict=True):
                row += np.bincount(circuit, observed.hits[entries] * values.astype(float), len(row))
        return sums
    if counts.ideal is None:
        return None
    sums = np.empty((2, len(counts)))
    for block in counts.blocks():
        x = counts.ideal[block] * float(2**counts.num_qubits) - 1.0
        weighted = counts.table[block] * x.astype(float)
        sums[:, block] = weighted.sum(axis=1), np.vecdot(weighted, x)
    return sums


def mean_of_x(sums: Floats, shots: Ints, noiseless: Floats | Ints, alpha: float) -> Estimate:
    """Return Σ (x − 1) over Σ `noiseless`, by the wider of the shots' and circuits' scatter."""
    value, influence = ratio(sums[0], noiseless.astype(float))
    within = np.sum(sums[1] - sums[0] ** 2 / shots) / max(shots.sum() - len(shots), 1)
    variance, critical = (
        max(within, 0) * shots.sum() / noiseless.sum() ** 2,
        critical_value(shots.sum() - 1, alpha),
    )
    # x has an exponential's long tail.
    low, high = (
        value + side * float(reach(variance, max(side, 0) * 2 / noiseless.sum(), critical))
        for side in (-1, 1)
    )
    scatter = (
        from_influence(value, influence, alpha) if len(shots) > 1 else Estimate(value, low, high)
    )
    wider = (
        np.linalg.norm(influence) ** 2 > variance * (1 + 3 / len(shots) ** 0.5) and len(shots) > 1
    )
    return (
        Estimate(value, min(low, scatter.low), max(high, scatter.high))
        if wider
        else Estimate(value, low, high)
    )


@dataclass(frozen=True)
class PorterThomas:
    """A histogram of x, beside that law's at the fidelity that fits it best.

    Attributes:
        edges: Those of the bins, from 0 to infinity.
        found: The share of the shots in each.
        fitted: The law's.
        shots: How many independent ones would tell as much.
        on_levels: Whether nearly all x are powers of 2, as a stabiliser state's are.
    """

    edges: Floats
    found: Floats
    fitted: Floats
    shots: float
    on_levels: bool

    @classmethod
    def of(cls, observed: Observed, ideal: Floats, shots: Ints) -> "PorterThomas":
        """Bin the noiseless probabilities of the shots."""
        bins = int(np.clip(shots.sum() // _SHOTS_A_BIN, 3, _MOST_BINS))
        # Of equal shares at a fidelity of about a half, which fills them at any other too.
        edges = np.append(-1.5 * np.log1p(-np.arange(bins) / bins), np.inf)
        found, level = np.zeros(bins), 0
        for entries, _ in observed.runs():
            x, hits = ideal[entries], observed.hits[entries]
            found += np.bincount(np.searchsorted(edges, x, "right") - 1, hits, bins)
            fraction = np.frexp(x * 1.001)[0]
            level += int(hits[(fraction < 0.501) | (x < 1e-6)].sum())
        dim = 2.0 ** min(observed.num_qubits, 64)
        inner = np.minimum(edges[:-1], dim * (1 - 1e-9))
        above = np.exp((dim - 1) * np.log1p(-inner / dim))
        uniform, seen = (
            -np.diff(each, append=0) for each in (above, above * (1 + inner * (1 - 1 / dim)))
        )
        found /= found.sum()
        fitted, slope = (uniform + seen) / 2, seen - uniform
        for _ in range(4):  # Least squares, weighted by the fit so far.
            weights = slope / np.maximum(fitted, 1e-9)
            fidelity = np.clip(weights @ (found - uniform) / (weights @ slope), 0, 1)
            fitted = np.maximum(uniform + fidelity * slope, 1e-9)
        # A circuit has only 2^n probabilities, however many shots it gets.
        telling = shots.sum() ** 2 / np.sum(shots * (1 + 3 * shots / dim))
        return cls(edges, found, fitted, float(telling), level > 0.9 * shots.sum())

    def p_value(self, allowed: float) -> float:
        """Return that of "the density is within an rms share `allowed` of the law's"."""
        if self.shots < _SHOTS_A_BIN * 2:
            return 1.0
        chi_squared = self.shots * np.sum((self.found - self.fitted) ** 2 / self.fitted)
        return float(max(0, 1 - chndtr(chi_squared, len(self.found) - 1, self.shots * allowed**2)))
