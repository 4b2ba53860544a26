"""A channel as a Pauli transfer matrix, and as Kraus operators."""

from functools import cache

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats

_SINGLE = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


@cache
def paulis_of(num_qubits: int) -> Complexes:
    """Return the Pauli matrices of one or two qubits, in the order of Qiskit's `PTM`."""
    if num_qubits == 1:
        return _SINGLE
    return np.array([np.kron(high, low) for high in _SINGLE for low in _SINGLE])


def transfer_of(gates: Complexes) -> Floats:
    """Return the transfer matrices of gates, which lie along the last two axes."""
    size = gates.shape[-1]
    basis = paulis_of(size // 2).reshape(size**2, -1)
    doubled = gates[..., :, None, :, None] * gates.conj()[..., None, :, None, :]
    return np.asarray(
        (basis.conj() @ doubled.reshape(-1, *basis.shape) @ basis.T).real / size
    ).reshape(*gates.shape[:-2], *basis.shape)


def kraus_of(transfers: Floats) -> Complexes:
    """Return sixteen Kraus operators for each two-qubit transfer matrix, the weightiest first."""
    basis = paulis_of(2).reshape(16, 16)
    superoperators = (basis.T @ transfers @ basis.conj()).reshape(-1, 4, 4, 4, 4) / 4
    weights, vectors = np.linalg.eigh(superoperators.swapaxes(2, 3).reshape(-1, 16, 16))
    scaled = vectors * np.sqrt(weights.clip(0))[:, None]
    return np.asarray(scaled.swapaxes(1, 2)[:, ::-1]).reshape(*transfers.shape[:-2], 16, 4, 4)
