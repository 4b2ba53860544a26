"""Counts of random diagonal circuits."""

from collections.abc import Sequence

import numpy as np

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.ensembles.descriptions import RDC
from qiskit_tdesign.simulation.chunks import Chunk, Outcome, Outcomes, rows_of, zero_states
from qiskit_tdesign.simulation.kernels.diagonals import iterate_full, iterate_pairs
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.kernels.randomness import draw_words


def angles_of(ensemble: RDC, chunk: Chunk, iteration: int) -> Ints:
    """Return one iteration's angles, in the shape that its kernel takes."""
    shape = (chunk.outcomes,) if ensemble.diagonal == "full" else (ensemble.n, ensemble.n)
    angles = np.empty((chunk.batches, *shape, LANES), np.int32)
    draw_words(*chunk.streams("diagonals", iteration), angles)
    return angles


def run_diagonals(ensemble: RDC, chunk: Chunk, depths: Sequence[int]) -> Outcomes:
    """Yield the chunk's outcome after each of the rising numbers of iterations in `depths`."""
    iterate = iterate_full if ensemble.diagonal == "full" else iterate_pairs
    states = zero_states(chunk.batches, chunk.num_qubits)
    for iteration in range(1, depths[-1] + 1):
        iterate(states, angles_of(ensemble, chunk, iteration))
        if iteration in depths:
            rows = rows_of(states)
            yield Outcome(chunk.measure(rows, "diagonal", iteration), rows.view)
