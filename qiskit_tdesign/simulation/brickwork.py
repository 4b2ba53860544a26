"""Counts of local random circuits, plain and monitored."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.ensembles.descriptions import Brickwork, MonitoredLRC
from qiskit_tdesign.simulation.chunks import Chunk, Outcome, Outcomes, aligned_floats
from qiskit_tdesign.simulation.kernels.brickwork import (
    Layout,
    apply_layers,
    apply_monitored_layers,
    draw_measurements,
)
from qiskit_tdesign.simulation.kernels.gates import GATE_SHAPE, draw_gates
from qiskit_tdesign.simulation.kernels.lanes import LANES


@lru_cache(maxsize=256)
def layout_of(ensemble: Brickwork) -> Layout:
    """Return the ensemble's layers as the kernels read them."""
    layers = ensemble.layers
    qubits = np.array([low for layer in layers for low, _ in layer], np.int64)
    return qubits, np.cumsum([0, *map(len, layers)], dtype=np.int64)


def gates_of(ensemble: Brickwork, chunk: Chunk) -> Floats:
    """Return the chunk's gates. A seed gives the same ones at every depth and every p."""
    gates = aligned_floats(chunk.batches, len(layout_of(ensemble)[0]), *GATE_SHAPE)
    draw_gates(*chunk.streams("gates"), gates)
    return gates


def measurements_of(ensemble: MonitoredLRC, chunk: Chunk) -> tuple[Ints, Floats]:
    """Return which qubits are measured before each layer, and the uniforms for their results."""
    shape = (chunk.batches, ensemble.depth, LANES)
    measured, luck = np.empty(shape, np.int32), np.empty(shape)
    draw_measurements(*chunk.streams("measurements"), ensemble.n, ensemble.p, measured, luck)
    return measured, luck


def evolve(
    ensemble: Brickwork, chunk: Chunk, gates: Floats, depths: Sequence[int]
) -> Iterator[Floats]:
    """Yield the noiseless states at each of the rising `depths`, in one array that is reused."""
    states, layout = chunk.zero_states(), layout_of(ensemble)
    monitoring = measurements_of(ensemble, chunk) if isinstance(ensemble, MonitoredLRC) else None
    for start, stop in pairwise([0, *depths]):
        if monitoring:
            apply_monitored_layers(states, gates, layout, start, stop, *monitoring)
        else:
            apply_layers(states, gates, layout, start, stop)
        yield states


def run_brickwork(ensemble: Brickwork, chunk: Chunk, depths: Sequence[int]) -> Outcomes:
    """Yield the chunk's outcome at each of the rising `depths`."""
    evolution = evolve(ensemble, chunk, gates_of(ensemble, chunk), depths)
    for depth, states in zip(depths, evolution, strict=True):
        rows = chunk.probabilities(states)
        yield Outcome(chunk.measure(rows, "brickwork", depth), rows.view)
