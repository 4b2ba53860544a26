"""More feature vectors from the same ones, by invertible binary linear maps of the subsets.

Such a map is a circuit of CX gates before the measurement, which leaves Haar and Clifford
ensembles as they are. A relabelled vector is an exact sample, but not an independent one.
"""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.statistics.features import paper_signs


def random_linear_maps(num_qubits: int, count: int, rng: np.random.Generator) -> Ints:
    """Return uniform invertible maps, each as the image of every subset: (count, 2^n)."""
    images = np.zeros((count, 1), dtype=np.int16)
    for _ in range(num_qubits):
        # The next qubit goes to any subset outside the span so far.
        column = np.zeros((count, 1), dtype=np.int16)
        redraw = np.arange(count)
        while len(redraw):
            column[redraw, 0] = rng.integers(2**num_qubits, size=len(redraw))
            redraw = redraw[(images[redraw] == column[redraw]).any(axis=1)]
        images = np.hstack([images, images ^ column])
    return images


def relabel(features: Floats, moments: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Relabel each of `features`, shaped (vectors, moments, 2^n − 1), by a map of its own."""
    num_qubits = features.shape[-1].bit_length()
    columns = random_linear_maps(num_qubits, len(features), rng)[:, None, 1:] - 1
    # The sign of an odd moment goes with the subset's weight, which a map changes.
    signs = paper_signs(num_qubits, moments).astype(features.dtype)
    return np.take_along_axis(features * signs, columns, axis=2) * signs
