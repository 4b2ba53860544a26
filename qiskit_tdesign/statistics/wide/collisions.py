"""Shots of one circuit that gave the same outcome, which estimate Σ p^t without the circuits.

They are often so few that only exact tails will do.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, chdtrc, gammaincinv, pdtr, pdtrc

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.observed import SUMMED_ORDERS, Observed, Words, keys_of
from qiskit_tdesign.statistics.estimate import Estimate, Measured, from_influence
from qiskit_tdesign.statistics.law import haar

# Outcomes are grouped by their hits, in bins that grow by this factor.
_BIN_GROWTH = 1.4
_MOST_BUDGETS = 64
_ENTRIES_POOLED = 2**20
# No outcome of a Haar-random state is so many times likelier than the mean.
_BEYOND_HAAR = 50


@dataclass(frozen=True)
class Collisions:
    """Each circuit's coinciding shots.

    Attributes:
        outcomes: 2^n, up to the width past which one collision is as telling as at any other.
        dim: That of the state.
        falling: Σ c (c − 1) … over the outcomes' hits c, with 2, 3 and 4 factors: (3, circuits).
        hits: The numbers of hits that occur.
        times: How many outcomes, of all circuits, had each.
    """

    outcomes: int
    dim: int
    shots: Ints
    falling: Floats
    hits: Ints
    times: Ints

    @classmethod
    def of(
        cls, observed: Observed, shots: Ints, total_qubits: int, ignored: ArrayLike = ()
    ) -> "Collisions":
        """Count them, but for the outcomes of some keys."""
        entries = np.flatnonzero(observed.hits > 1)
        entries = entries[
            ~np.isin(keys_of(observed.outcomes[entries]), np.asarray(ignored, np.uint64))
        ]
        circuit = np.searchsorted(observed.starts, entries, side="right") - 1
        hits, falling = observed.hits[entries].astype(float), []
        product = hits.copy()
        for order in SUMMED_ORDERS:
            product *= hits - order + 1
            falling.append(np.bincount(circuit, product, len(shots)))
        outcomes = haar.dimension(observed.num_qubits)
        dim = outcomes * haar.dimension(total_qubits - observed.num_qubits)
        return cls(outcomes, dim, shots, np.array(falling), *np.unique(hits, return_counts=True))

    @cached_property
    def chances(self) -> Floats:
        """The ordered pairs, triples and quadruples of shots that uniform noise makes coincide."""
        tuples = np.cumprod(self.shots - np.arange(4.0)[:, None], axis=0)[1:]
        return np.asarray(tuples / float(self.outcomes) ** np.arange(1, 4)[:, None])

    def of_haar(self, order: int) -> float:
        """Return Haar's 2^(n (t − 1)) Σ p^t."""
        return float(self._sum_of_powers(order) * self.outcomes ** (order - 1))

    def measured(self, order: int) -> Measured:
        """Return that estimate over all circuits, whose error is their own scatter."""
        found, chances = self.falling[order - 2], self.chances[order - 2]
        value = found.sum() / chances.sum()
        return Measured(float(value), (found - value * chances) / chances.sum())

    def anticoncentration(self, alpha: float) -> Estimate:
        """Return 2^n Σ p² with the wider of Poisson's interval and the circuits' own."""
        pairs, unit = self.falling[0].sum() / 2, self.chances[0].sum() / 2
        low = gammaincinv(pairs, alpha / 2) / unit if pairs else 0.0
        high = gammaincinv(pairs + 1, 1 - alpha / 2) / unit
        own = self.measured(2)
        scatter = from_influence(own.value, own.influence, alpha)
        return Estimate(own.value, max(0.0, min(low, scatter.low)), float(max(high, scatter.high)))

    @cached_property
    def expected(self) -> tuple[Floats, Floats]:
        """The mean and variance of each circuit's coinciding pairs under Haar."""
        second, third, share = (
            self._sum_of_powers(2),
            self._sum_of_powers(3),
            self.dim // self.outcomes,
        )
        twice = self._sum_of_powers(4) + Fraction(
            self.outcomes * (self.outcomes - 1) * (share * (share + 1)) ** 2,
            prod(range(self.dim, self.dim + 4)),
        )
        s, pairs = self.shots.astype(float), self.shots * (self.shots - 1.0) / 2
        # Two pairs are the same, share a shot, or share none.
        variance = float(second - second**2) + 2 * (s - 2) * float(third - second**2)
        variance += (s - 2) * (s - 3) / 2 * float(twice - second**2)
        return pairs * float(second), pairs * variance

    @cached_property
    def tails(self) -> tuple[float, float]:
        """The chances under Haar of so few pairs in all, and of so many."""
        low, high = _tails(self.falling[0].sum() / 2, *(each.sum() for each in self.expected))
        return float(low), float(high)

    @cached_property
    def p_scatter(self) -> float:
        """The p-value of the circuits' pairs one by one, by Fisher's method. Cliffords scatter."""
        each = np.minimum(2 * np.minimum(*_tails(self.falling[0] / 2, *self.expected)), 1)
        return float(chdtrc(2 * len(each), -2 * np.log(np.maximum(each, 1e-300)).sum()))

    @cached_property
    def p_histogram(self) -> float:
        """The p-value of how many outcomes came up three times, four times and so on."""
        budgets, circuits = np.unique(self.shots, return_counts=True)
        if len(budgets) > _MOST_BUDGETS:
            return 1.0
        most = min(int(40 * budgets[-1] / self.outcomes) + 40, budgets[-1]) + 1
        edges = np.unique(
            np.rint(3 * _BIN_GROWTH ** np.arange(np.log(most / 3) / np.log(_BIN_GROWTH)))
        )
        edges = edges[edges < most]
        hits, means = np.arange(3, most), np.zeros(len(edges))
        for shots, number in zip(budgets, circuits, strict=True):
            chances = haar.outcome_pmf(self.dim, self.outcomes, shots, hits) * float(self.outcomes)
            means += number * np.add.reduceat(chances, edges.astype(int) - 3)
        found = np.histogram(self.hits, np.append(edges, np.inf), weights=self.times)[0]
        # Such numbers scatter no more than Poisson's.
        tails = np.minimum(pdtr(found, means), np.where(found > 0, pdtrc(found - 1, means), 1))
        return min(1.0, 2 * len(edges) * float(tails.min()))

    def _sum_of_powers(self, order: int) -> Fraction:
        share = self.dim // self.outcomes
        return Fraction(self.outcomes) * prod(
            Fraction(share + step, self.dim + step) for step in range(order)
        )


class Shared(NamedTuple):
    """What the first circuits' shots have in common.

    Attributes:
        stuck: The keys of a minority of the shots that most circuits give far too often.
        coinciding: The pairs of two circuits' shots that give any other same outcome.
        pairs: All pairs of two circuits' shots.
    """

    stuck: Words
    coinciding: float
    pairs: float

    @classmethod
    def of(cls, observed: Observed, shots: Ints) -> "Shared":
        """Pool as many circuits as are quick to sort."""
        size = int(np.searchsorted(observed.starts, _ENTRIES_POOLED, "right")) - 1
        first, own = slice(observed.starts[size]), shots[:size].astype(float)
        keys, _, which, circuits = np.unique_all(keys_of(observed.outcomes[first]))
        hits = observed.hits[first].astype(float)
        pooled, within = (np.bincount(which, each, len(keys)) for each in (hits, hits**2))
        often = pooled > _BEYOND_HAAR * (own.sum() * 2.0**-observed.num_qubits + 0.1)
        stuck = often & (2 * circuits > max(size, 2))
        stuck &= 2 * pooled[stuck].sum() < own.sum()
        coinciding = np.sum((pooled**2 - within)[~stuck])
        return cls(keys[stuck], float(coinciding) / 2, float(own.sum() ** 2 - own @ own) / 2)


def _tails(found: ArrayLike, mean: ArrayLike, variance: ArrayLike) -> tuple[Floats, Floats]:
    """Return P(X ≤ found) and P(X ≥ found) for the negative binomial of this mean and variance."""
    found, mean = np.asarray(found, float), np.asarray(mean, float)
    # As the variance falls to the mean, that becomes Poisson's law.
    odds = np.maximum(variance / mean - 1, 1e-6)
    chance, size = odds / (1 + odds), mean / odds
    above = np.where(found > 0, betainc(np.maximum(found, 1), size, chance), 1)
    return betainc(size, found + 1, 1 - chance), above
