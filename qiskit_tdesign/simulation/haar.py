"""Counts of Haar-random unitaries."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.ensembles.descriptions import Haar
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.simulation.chunks import Chunk, Outcome, Outcomes, blank_rows
from qiskit_tdesign.simulation.kernels.haar import draw_compositions, draw_exponentials
from qiskit_tdesign.simulation.kernels.lanes import LANES

# Past this many shots for each outcome, stars and bars take longer than drawing probabilities.
_MOST_STARS = 200


def run_haar(ensemble: Haar, chunk: Chunk, depths: Sequence[int]) -> Outcomes:
    """Yield the one outcome of a chunk of Haar-random circuits."""
    if chunk.shots <= _MOST_STARS * chunk.outcomes:
        counts = np.zeros((len(chunk), chunk.width), np.int32)
        draw_compositions(*chunk.streams("compositions"), chunk.outcomes, chunk.shots, counts)
        yield Outcome(counts, partial(_weights_given_counts, chunk, counts))
    else:
        rows = blank_rows(chunk.batches, chunk.num_qubits)
        draw_exponentials(*chunk.streams("haar weights"), rows)
        rows[:, chunk.outcomes :] = 0
        yield Outcome(chunk.measure(rows, "haar"), lambda: rows)


def _weights_given_counts(chunk: Chunk, counts: Ints) -> Floats:
    """Draw probabilities after the counts, from Dirichlet(1 + counts): the same joint law."""
    weights = np.empty(counts.shape, np.float32)
    for row in range(0, len(chunk), LANES):
        rng = np.random.default_rng(stream(chunk.seed, "engine haar ideal", chunk.start + row))
        weights[row : row + LANES] = rng.standard_gamma(counts[row : row + LANES] + 1)
    return weights
