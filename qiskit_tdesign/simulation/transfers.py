"""A channel as a Pauli transfer matrix, and as Kraus operators."""

from functools import cache
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats
from qiskit_tdesign.ensembles.gates import PAULIS


@cache
def paulis_of(num_qubits: int) -> Complexes:
    """Return the Pauli matrices of one or two qubits, in the order of Qiskit's `PTM`."""
    if num_qubits == 1:
        return PAULIS
    return np.array([np.kron(high, low) for high in PAULIS for low in PAULIS])


def transfer_of(gates: Complexes) -> Floats:
    """Return the transfer matrices of gates, which lie along the last two axes."""
    size = gates.shape[-1]
    basis = paulis_of(size // 2).reshape(size**2, -1)
    doubled = gates[..., :, None, :, None] * gates.conj()[..., None, :, None, :]
    return np.asarray(
        (basis.conj() @ doubled.reshape(-1, *basis.shape) @ basis.T).real / size
    ).reshape(*gates.shape[:-2], *basis.shape)


class Unravelling(NamedTuple):
    """Two-qubit channels as trajectories take them.

    Attributes:
        operators: Sixteen Kraus operators for each. The first is the usual one, and is scaled up
            so that a state's norm stays near 1.
        chances: The greatest chance, over all states, of any but the first.
        blind: Whether no chance depends on the state, as with Pauli errors.
    """

    operators: Complexes
    chances: Floats
    blind: bool


def unravel(transfers: Floats) -> Unravelling:
    """Take a list of two-qubit transfer matrices apart."""
    basis = paulis_of(2).reshape(16, 16)
    superoperators = (basis.T @ transfers @ basis.conj()).reshape(-1, 4, 4, 4, 4)
    choi = superoperators.swapaxes(2, 3).reshape(-1, 16, 16)
    # Rounded in the Pauli basis, so that Pauli errors of equal chance do not come out mixed.
    weights, vectors = np.linalg.eigh((basis.conj() @ choi @ basis.T / 64).round(12))
    rows = (vectors * np.sqrt(weights.clip(0))[:, None]).swapaxes(1, 2)[:, ::-1]
    operators = (rows @ basis).reshape(-1, 16, 4, 4)
    others = operators[:, 1:].reshape(len(operators), -1, 4)
    chances = np.linalg.eigvalsh(others.conj().swapaxes(1, 2) @ others)[:, -1].clip(0, 1)
    operators[:, 0] /= np.sqrt(np.maximum(1 - chances, 1e-6))[:, None, None]
    blind = bool((np.count_nonzero(rows, axis=2) <= 1).all())
    return Unravelling(operators.astype(np.complex64), chances, blind)
