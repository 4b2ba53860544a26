"""Counts rearranged so that each bit is the same physical qubit in every circuit."""

import numpy as np

from qiskit_tdesign.data.counts import Counts


def in_physical_order(counts: Counts) -> Counts:
    """Sort each circuit's bits by physical qubit, where routing has moved them between circuits.

    Noise belongs to physical qubits, so only then does a subset keep one contrast throughout.
    """
    if counts.qubits is None or np.all(counts.qubits == counts.qubits[0]):
        return counts
    bits = np.arange(2**counts.num_qubits) >> np.arange(counts.num_qubits)[:, None] & 1
    place_values = 2.0 ** np.argsort(counts.qubits, axis=1)
    arrays = {"table": counts.table, "ideal": counts.ideal}
    moved = {name: np.empty_like(array) for name, array in arrays.items() if array is not None}
    for block in counts.blocks():
        columns = (place_values[block] @ bits).astype(np.intp)
        for name, array in moved.items():
            array[block] = np.take_along_axis(getattr(counts, name)[block], columns, axis=1)
    return counts.replace(**moved, qubits=np.sort(counts.qubits, axis=1))
