"""Parities with the readout's offsets removed.

An independent readout error turns a qubit's ±1 into an offset plus a contrast times it. So the
product of centred bits over a subset is the subset's own z, times some contrast.
"""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.statistics.walsh import (
    products_over_subsets,
    single_qubit_subsets,
    tensor_factors,
    transform,
    walsh_hadamard,
)

# A stuck qubit has no spread to divide by.
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True)
class Centring:
    """The transform from counts to sums of centred parities.

    Each bit is also scaled to a variance of 1. The estimates of powers that are unbiased for
    parities of ±1 then hold, up to terms in offset² / shots².

    Attributes:
        factors: The transform.
        offsets: Each qubit's mean z.
        spreads: What each subset's parity was divided by.
    """

    factors: list[Floats]
    offsets: Floats
    spreads: Floats

    @classmethod
    def of(cls, table: Floats | Ints, weights: Floats) -> "Centring":
        """Centre each qubit on its mean over the rows of `table`, with these weights."""
        mean = walsh_hadamard(np.einsum("c,cx->x", weights, table, dtype=float))
        return cls.at(mean[1:][single_qubit_subsets(len(mean).bit_length() - 1)] / mean[0])

    @classmethod
    def at(cls, offsets: Floats) -> "Centring":
        """Centre each qubit on its offset."""
        spreads = np.sqrt(np.maximum(1 - offsets**2, _LEAST_VARIANCE))
        by_qubit = np.ones((len(offsets), 2, 2))
        by_qubit[:, 1] = ([1, -1] - offsets[:, None]) / spreads[:, None]
        return cls(tensor_factors(by_qubit), offsets, products_over_subsets(spreads))

    def sums(self, rows: Floats) -> Floats:
        """Return each row's total, and then its sum for each subset."""
        return transform(rows, self.factors)
