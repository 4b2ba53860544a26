"""The Walsh-Hadamard transform, which turns counts into the parities of every subset."""

from functools import cache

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
    shape = rows.shape
    num_qubits = shape[-1].bit_length() - 1
    # A few small matrix products outrun n passes of butterflies in NumPy.
    done = min(num_qubits, _QUBITS_PER_PRODUCT)
    rows = rows.reshape(-1, 2**done) @ _hadamard(done, rows.dtype.name)
    while done < num_qubits:
        step = min(num_qubits - done, _QUBITS_PER_PRODUCT)
        rows = _hadamard(step, rows.dtype.name) @ rows.reshape(-1, 2**step, 2**done)
        done += step
    return rows.reshape(shape)


@cache
def _hadamard(num_qubits: int, dtype: str) -> Floats:
    index = np.arange(2**num_qubits)
    return np.where(np.bitwise_count(index[:, None] & index) % 2, -1, 1).astype(dtype)
