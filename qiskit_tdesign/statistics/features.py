"""The paper's features (its Eq. 15): plain powers of every subset's estimated Z-string."""

from collections.abc import Iterable

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.statistics.walsh import subset_weights, walsh_hadamard

MAX_MOMENT = 20


def check_moments(moments: Iterable[int] | int) -> tuple[int, ...]:
    """Return the orders k' as a tuple of ints, or refuse them."""
    listed = moments if isinstance(moments, Iterable) else [moments]
    orders = tuple(whole_number("Each moment", order, 1, MAX_MOMENT) for order in listed)
    if not orders:
        raise TDesignError("No moments: give at least one, such as moments=(4,).")
    return orders


def paper_signs(num_qubits: int, moments: tuple[int, ...]) -> Floats:
    """Return the signs that turn powers of z into the paper's, where Z is −1 on |0⟩."""
    return np.where(np.outer(moments, subset_weights(num_qubits)) % 2, -1.0, 1.0)


def paper_features(counts: Counts, moments: tuple[int, ...]) -> Floats:
    """Return the mean over circuits of z^k', in the shape (len(moments), 2^n − 1)."""
    if not counts.shots.all():
        raise TDesignError(f"Too few shots: circuit {counts.shots.argmin()} has none.")
    sums = np.zeros((max(moments) + 1, 2**counts.num_qubits - 1))
    for block in counts.blocks():
        z = walsh_hadamard(counts.table[block].astype(float))[:, 1:] / counts.shots[block, None]
        power = np.ones_like(z)
        for order in range(1, len(sums)):
            power *= z
            if order in moments:
                sums[order] += power.sum(axis=0)
    return paper_signs(counts.num_qubits, moments) * sums[list(moments)] / len(counts)
