"""The Walsh-Hadamard transform, which turns counts into the parities of every subset."""

from collections.abc import Sequence
from functools import cache, reduce

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints

_QUBITS_PER_PRODUCT = 5


def subset_weights(num_qubits: int) -> Ints:
    """Return the number of qubits in each non-empty subset; entry m − 1 is for the bits of m."""
    return np.bitwise_count(np.arange(1, 2**num_qubits)).astype(np.int64)


def qubit_members(num_qubits: int) -> Floats:
    """Return 1 where a non-empty subset holds a qubit, and 0 elsewhere: (subsets, qubits)."""
    return (np.arange(1, 2**num_qubits)[:, None] >> np.arange(num_qubits) & 1).astype(float)


def single_qubit_subsets(num_qubits: int) -> Ints:
    """Return where each qubit's own subset stands among the non-empty subsets."""
    return 2 ** np.arange(num_qubits) - 1


def walsh_hadamard(rows: Floats) -> Floats:
    """Return Σ_x (−1)^(m·x) rows[:, x] for every m, in the precision of `rows`."""
    factors = _hadamard(rows.shape[-1].bit_length() - 1, rows.dtype.name)
    return transform(rows, factors) if factors else rows


def tensor_factors(by_qubit: Floats) -> list[Floats]:
    """Join a 2 × 2 matrix for each qubit into the larger ones that `transform` takes."""
    # A few small matrix products outrun n passes of butterflies in NumPy.
    starts = range(0, len(by_qubit), _QUBITS_PER_PRODUCT)
    return [reduce(_kron, by_qubit[at : at + _QUBITS_PER_PRODUCT][::-1]) for at in starts]


def transform(rows: Floats, factors: Sequence[Floats]) -> Floats:
    """Apply the tensor product of `factors`, the lowest qubits' first, to each row."""
    shape, done = rows.shape, len(factors[0])
    rows = rows.reshape(-1, done) @ factors[0].T
    for factor in factors[1:]:
        rows = factor @ rows.reshape(-1, len(factor), done)
        done *= len(factor)
    return rows.reshape(shape)


class SubsetSums:
    """Sums over sets of subsets: first over the lowest qubits, where few patterns occur."""

    def __init__(self, members: Floats) -> None:
        """Take a row of 0s and 1s for each subset, the empty one included."""
        low, self._sets = min(len(members), 2**_QUBITS_PER_PRODUCT), members.shape[1]
        columns = members.reshape(-1, low, self._sets).swapaxes(0, 1).reshape(low, -1)
        _, firsts, which = np.unique(2.0 ** np.arange(low) @ columns, True, True)
        self._patterns = columns[:, firsts]
        uses = which.reshape(-1, 1, self._sets) == np.arange(len(firsts))[:, None]
        self._uses = uses.reshape(-1, self._sets).astype(float)

    def __call__(self, values: Floats) -> Floats:
        """Sum along the last axis, which runs over all subsets."""
        parts = values.reshape(-1, len(self._patterns)) @ self._patterns
        sums: Floats = parts.reshape(-1, len(self._uses)) @ self._uses
        return sums.reshape(*values.shape[:-1], -1)


def products_over_subsets(by_qubit: Floats) -> Floats:
    """Return the product of the qubits' values over each non-empty subset."""
    products = np.ones(1)
    for value in by_qubit:
        products = np.concatenate([products, value * products])
    return products[1:]


def _kron(high: Floats, low: Floats) -> Floats:
    return (high[:, None, :, None] * low[:, None]).reshape(2 * len(high), -1)


@cache
def _hadamard(num_qubits: int, dtype: str) -> list[Floats]:
    return tensor_factors(np.array([[[1, 1], [1, -1]]] * num_qubits, dtype))
