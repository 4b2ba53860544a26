"""Frame potentials and expressibility, from the squared overlaps of all pairs of circuits.

Pairs share circuits, so every error bar comes from leaving out one circuit at a time.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.statistics.estimate import Estimate, critical_value, reach

# A mean that rests on fewer pairs, or fewer circuits, has not seen the tail that makes it up.
_FEWEST_PAIRS = 100
_FEWEST_CIRCUITS = 15
# How far beyond the most extreme pair seen an unseen one may lie. Cliffords' overlaps double.
_UNSEEN = 2
# Amplitudes are held in single precision.
_PRECISION = 1e-5
_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class FramePotential(Estimate):
    """An estimate, and `haar`'s value, which is the least possible.

    `high` is infinite if the sample is too small for the order's heavy tail.
    """

    haar: float


def haar_potential(dim: int, order: int, *, of_states: bool) -> float:
    """Return Haar's frame potential."""
    if of_states:
        return 1 / math.comb(dim + order - 1, order)
    return float(sum(_tableaux(shape) ** 2 for shape in _shapes(order, order) if len(shape) <= dim))


class Powers:
    """Each circuit's sums of the powers of its squared overlaps with the others."""

    def __init__(self, num_circuits: int, orders: Sequence[int]) -> None:
        self._rows = {order: np.zeros(num_circuits) for order in orders}
        self._squares = dict.fromkeys(orders, 0.0)
        self._largest = 0.0

    def add(self, rows: slice, columns: slice, overlaps: Floats) -> None:
        """Take a tile of pairs. One on the diagonal has zeros there, and holds each pair twice."""
        overlaps, power = overlaps.astype(float), None
        self._largest = max(self._largest, float(overlaps.max()))
        for order in range(1, max(self._rows) + 1):
            power = overlaps if power is None else power * overlaps
            if order in self._rows:
                self._rows[order][rows] += power @ np.ones(power.shape[1])
                self._squares[order] += np.vdot(power, power) / (2 if rows == columns else 1)
                if rows != columns:
                    self._rows[order][columns] += np.ones(len(power)) @ power

    def estimate(self, order: int, haar: float, alpha: float) -> FramePotential:
        """Return the mean over distinct pairs."""
        sums, size = self._rows[order], len(self._rows[order])
        pairs, total = size * (size - 1) / 2, sums.sum() / 2
        value = total / pairs
        influence = 2 * (sums / (size - 1) - value) / max(size - 2, 1)
        variance = influence @ influence
        unseen = (_UNSEEN * self._largest) ** order / pairs
        growth = max(np.sum(influence**3) / (variance + _TINY), unseen)
        critical, rounding = critical_value(size - 1, alpha), order * _PRECISION * value
        low = max(0.0, value - critical * variance**0.5 - rounding)
        high = value + float(reach(variance, growth, critical)) + rounding
        thin = (
            total**2 <= _FEWEST_PAIRS * self._squares[order]
            or (2 * total) ** 2 <= _FEWEST_CIRCUITS * (sums @ sums)
            or high < haar
        )
        return FramePotential(float(value), float(low), math.inf if thin else float(high), haar)


class Fidelities:
    """Each circuit's histogram of its fidelities with the others."""

    def __init__(self, num_circuits: int, bins: int) -> None:
        self._counts = np.zeros((num_circuits, bins), np.int32)

    def add(self, rows: slice, columns: slice, overlaps: Floats) -> None:
        """Take a tile of pairs, as `Powers` does."""
        bins = self._counts.shape[1]
        # Stabiliser states have fidelities on the bins' edges, which rounding must not split.
        found = np.minimum((overlaps * (bins * (1 + _PRECISION))).astype(np.intp), bins - 1)
        for own, each in [(rows, found), (columns, found.T)][: 1 + (rows != columns)]:
            cells = each + bins * np.arange(len(each))[:, None]
            self._counts[own] += np.bincount(cells.ravel("K"), minlength=len(each) * bins).reshape(
                -1, bins
            )
        if rows == columns:
            self._counts[rows, 0] -= 1

    def divergence(self, dim: int, alpha: float) -> Estimate:
        """Return the KL divergence of the binned fidelities from Haar's."""
        size, bins = self._counts.shape
        pairs, seen = size * (size - 1) / 2, self._counts.sum(axis=0) > 0
        # Haar's share above an edge is (1 − F)^(dim − 1), which underflows unless in logarithms.
        above = (dim - 1) * np.log1p(-np.arange(bins) / bins)
        log_haar = (above + np.log1p(-np.exp(np.append(np.diff(above), -np.inf))))[seen]

        def of(counts: Floats) -> Floats:
            shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
            return np.asarray(np.sum(xlogy(shares, shares) - shares * log_haar, axis=-1))

        own = self._counts[:, seen].astype(float)
        totals = own.sum(axis=0) / 2
        plain, without = float(of(totals)), of(totals - own)
        variance = (size - 1) * np.var(without)
        # Noise in the histogram can only add to a divergence.
        value = max(0.0, plain - (seen.sum() - 1) / (2 * pairs))
        bias = max(plain - value, (size - 1) * (without.mean() - plain))
        unseen = _UNSEEN * np.abs(np.log(totals / pairs) - log_haar).max(initial=1) / pairs
        critical = critical_value(size - 1, alpha)
        low = max(0.0, plain - bias - critical * variance**0.5)
        growth = max(variance / (plain + _TINY), unseen)
        return Estimate(float(value), float(low), plain + float(reach(variance, growth, critical)))


def _shapes(cells: int, longest: int) -> Iterator[tuple[int, ...]]:
    """Yield the partitions of a number."""
    if not cells:
        yield ()
    for first in range(min(cells, longest), 0, -1):
        yield from ((first, *rest) for rest in _shapes(cells - first, first))


def _tableaux(shape: tuple[int, ...]) -> int:
    """Return the number of standard Young tableaux, by the hook lengths."""
    hooks = (
        length - column + sum(below > column for below in shape[row + 1 :])
        for row, length in enumerate(shape)
        for column in range(length)
    )
    return math.factorial(sum(shape)) // math.prod(hooks)
