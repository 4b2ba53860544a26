"""Exact second moments of circuits whose gates lie between random one-qubit gates.

Those gates leave of a Pauli string only its support. So the mean squares of a state's Pauli
expectations, summed over each support, are weights that the two-qubit gates move between supports.
"""

from functools import cache

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import check_width
from qiskit_tdesign.ensembles.descriptions import (
    Ensemble,
    Haar,
    Layered,
    MonitoredLRC,
    RandomClifford,
)
from qiskit_tdesign.ensembles.gates import HAAR, SQRT, Gate, matrix_of
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.simulation.kernels.supports import move_weights
from qiskit_tdesign.simulation.transfers import transfer_of
from qiskit_tdesign.statistics.walsh import products_over_subsets

# Which of a pair's Paulis act on its first qubit alone, on its second alone, and on both.
_SUPPORTS = np.array([(p % 4 > 0) + 2 * (p // 4 > 0) for p in range(16)]) == np.c_[1:4]

MAX_EXACT_QUBITS = 24


def second_moments(ensemble: Ensemble) -> Floats:
    """Return the exact E z² of every subset of the qubits, with no sampling.

    Args:
        ensemble: A `Brickwork`, `LRC` or `NoisyLRC` of up to 24 qubits, or `Haar` or
            `RandomClifford`, for which every entry is 1 / (2^n + 1).

    Returns:
        An array of 2^n − 1 numbers, with entry m − 1 for the qubits set in m, as for
        `counts_to_features`. Shot noise is no part of them.

    Raises:
        TDesignError: For an ensemble that this method is not exact for.
    """
    if isinstance(ensemble, Ensemble):
        check_width(ensemble.n, MAX_EXACT_QUBITS)
    if isinstance(ensemble, Haar | RandomClifford):
        return np.full(2**ensemble.n - 1, 1 / (2**ensemble.n + 1))
    monitored = isinstance(ensemble, MonitoredLRC) and ensemble.p > 0
    if not isinstance(ensemble, Layered) or monitored or ensemble.singles == SQRT:
        raise TDesignError(
            f"The second moments of {ensemble!r:.200} cannot be had exactly. That takes an "
            "ensemble with Haar-random or Clifford one-qubit gates around each two-qubit gate, and "
            "no measurements between. Estimate them with `simulate`."
        )
    weights, kept = np.ones(2**ensemble.n), (1 - ensemble.noise) ** 2
    # What each qubit's noise since its last gate has left, and its Paulis that share a weight.
    fading, paulis = np.ones(ensemble.n), np.full(ensemble.n, 3 if ensemble.singles else 1)
    for layer, gate in zip(ensemble.layers, ensemble.gates, strict=True):
        pairs = np.array(layer, np.int64).reshape(-1, 2)
        move_weights(weights, pairs, moves_of(gate) * _on_supports(fading[pairs])[:, None])
        fading[pairs], paulis[pairs] = 1, 3
        fading *= kept
    moments = products_over_subsets(fading / paulis)
    moments *= weights[1:]
    return moments


@cache
def moves_of(gate: Gate) -> Floats:
    """Return the share of each support's weight (columns) that a gate moves to each (rows)."""
    squares = np.full((16, 16), 1 / 15) if gate == HAAR else transfer_of(matrix_of(gate)) ** 2
    return np.asarray(_SUPPORTS @ squares @ _SUPPORTS.T / _SUPPORTS.sum(axis=1))


def _on_supports(by_qubit: Floats) -> Floats:
    """Return the factors on each pair's three supports, from one on each of its two qubits."""
    return np.column_stack([by_qubit, by_qubit.prod(axis=1)])
