"""Whether the bits that a reading leaves out belong to the same state as those that it keeps."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.data.agreement import add_up

# Enough to tell, and more would only take time.
SHOTS_LOOKED_AT = 2**14
CIRCUITS_LOOKED_AT = 256
_ERRORS = 3


class Sliced(NamedTuple):
    """One circuit's entries: the outcome kept, the bits left out (entries, bits), and the count."""

    outcomes: Ints
    left_out: Ints
    counts: Ints


def entangled_bits(circuits: Iterable[Sliced], num_qubits: int, beside: Bools) -> Bools:
    """Return which of the bits left out are entangled with the rest, as far as can be told.

    In a random state, a bit's mean varies with the outcome kept just as much as that outcome's own
    frequencies vary. So a bit counts unless it clearly varies far less, is idle, or is a mere copy.
    One that is not `beside` the outcome in its register must clearly vary, too.
    """
    first = islice(circuits, CIRCUITS_LOOKED_AT)
    sums = [_sums(each, num_qubits) for each in first if each.counts.sum() > 1]
    if not sums:
        return np.zeros_like(beside)
    pairs, kept, varying, most, variance, fixed = np.sum(sums, axis=0)
    error = _ERRORS * np.sqrt(np.maximum(variance, 1))
    # A bit with a third of its contrast left varies by a tenth as much, and still counts.
    independent = (kept > 2 * error) & (varying < kept / 10 + error)
    # A random state's bit is fixed by the outcome to a third at most, and is seldom near ±1.
    copied, idle = varying > most * 2 / 3 + error, fixed > pairs / 2
    return np.asarray(~(independent | copied | idle) & (beside | (varying > 2 * error)))


def _sums(circuit: Sliced, num_qubits: int) -> Floats:
    """Return sums over pairs of shots, for each bit, as `entangled_bits` unpacks them."""
    counts, shots = circuit.counts.astype(float), float(circuit.counts.sum())
    signs = 1.0 - 2 * circuit.left_out
    mean = counts @ signs / shots
    centred, spread = signs - mean, (1 - mean**2) * shots / (shots - 1)
    pairs = shots * (shots - 1)
    alike = float(np.sum(add_up(counts, circuit.outcomes) ** 2) - shots)
    by_outcome = add_up(counts[:, None] * centred, circuit.outcomes)
    # Taking out the mean leaves each pair of shots slightly opposed.
    varying = np.sum(by_outcome**2, axis=0) - counts @ centred**2 + alike * spread / shots
    kept = alike - pairs * 2.0**-num_qubits
    return np.array(
        np.broadcast_arrays(pairs, kept, varying, alike * spread, 2 * alike, pairs * (1 - spread))
    )
