"""Circuits in layers as programs: brickworks, and plain, noisy and monitored LRCs."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.ensembles.descriptions import Layered, MonitoredLRC
from qiskit_tdesign.ensembles.gates import SQRT
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.simulation.chunks import Chunk, Outcome, Outcomes, aligned_floats
from qiskit_tdesign.simulation.exact import probabilities
from qiskit_tdesign.simulation.kernels.gates import GATE_SHAPE, draw_gates
from qiskit_tdesign.simulation.kernels.paulis import TRANSFER_SHAPE
from qiskit_tdesign.simulation.kernels.pure import draw_measurements
from qiskit_tdesign.simulation.kernels.singles import add_singles
from qiskit_tdesign.simulation.layers import steps_of
from qiskit_tdesign.simulation.methods import (
    MAX_PAULI_QUBITS,
    MAX_TRAJECTORIES,
    cheapest,
    counts_of,
)
from qiskit_tdesign.simulation.programs import Channels, Monitoring, Program, Reading


def program_of(ensemble: Layered, chunk: Chunk) -> Program:
    """Return the chunk's circuits. A seed gives the same gates at every depth and every p."""
    steps = steps_of(ensemble)
    gates = aligned_floats(chunk.batches, len(steps.which), *GATE_SHAPE)
    draw_gates(*chunk.streams("gates"), steps.which, steps.fixed, gates)
    if ensemble.singles:
        repeats = ensemble.singles != SQRT
        add_singles(*chunk.streams("singles"), steps.places, steps.table, repeats, gates)
    program = Program(ensemble.n, chunk.batches, steps.layout, gates)
    if isinstance(ensemble, MonitoredLRC):
        monitoring = Monitoring.blank(chunk.batches, ensemble.depth)
        draw_measurements(*chunk.streams("measurements"), ensemble.n, ensemble.p, *monitoring[:2])
        return replace(program, monitoring=monitoring)
    return replace(program, channels=_channels(ensemble)) if ensemble.noise else program


@lru_cache(maxsize=4096)
def reading_at(ensemble: Layered, depth: int) -> Reading:
    """Return the measurement after so many layers, with the noise since each qubit's last gate."""
    if not ensemble.noise:
        return Reading(depth, ensemble.n)
    contrasts = (1 - ensemble.noise) ** _waits(ensemble)[depth]
    return Reading(depth, ensemble.n, 0.5 + np.multiply.outer(contrasts, np.eye(2) - 0.5))


def run_brickwork(ensemble: Layered, chunk: Chunk, depths: Sequence[int]) -> Outcomes:
    """Yield the chunk's outcome at each of the rising `depths`."""
    program = program_of(ensemble, chunk)
    readings = [reading_at(ensemble, depth) for depth in depths]
    sampled = [
        program.channels is not None
        and cheapest(ensemble.n, chunk.shots * _risky_share(ensemble, depth)).by_trajectories
        for depth in depths
    ]
    found = counts_of(program, readings, sampled, chunk, np.full(len(chunk), chunk.shots))
    for depth, (counts, rows) in zip(depths, found, strict=True):
        if rows is None or program.channels is not None:
            yield Outcome(counts, partial(_noiseless, program, depth))
        else:
            yield Outcome(counts, rows.view)


def check_noisy_shots(ensemble: Layered, shots: int) -> None:
    """Refuse a budget at which a single circuit would take many minutes."""
    share = _risky_share(ensemble, ensemble.depth)
    if ensemble.n > MAX_PAULI_QUBITS and shots * share > MAX_TRAJECTORIES:
        raise TDesignError(
            f"Too many shots: past {MAX_PAULI_QUBITS} qubits, each shot that meets an error is "
            f"simulated on its own, and {ensemble} has errors in {share:.0%} of them. Use at most "
            f"{int(MAX_TRAJECTORIES / share):,} shots, or at most {MAX_PAULI_QUBITS} qubits."
        )


def _risky_share(ensemble: Layered, depth: int) -> float:
    # Replacing a qubit by I/2 is applying a uniform Pauli, which is not I three times in four.
    return -math.expm1(ensemble.n * depth * math.log1p(-0.75 * ensemble.noise))


def _noiseless(program: Program, depth: int) -> Floats:
    reading = Reading(depth, program.num_qubits)
    return next(probabilities(replace(program, channels=None), [reading]))


@lru_cache(maxsize=256)
def _waits(ensemble: Layered) -> Ints:
    """Return the layers of noise since each qubit's last gate, at each depth from 0."""
    waits = np.zeros((ensemble.depth + 1, ensemble.n), np.int64)
    for depth, layer in enumerate(ensemble.layers, 1):
        waits[depth] = waits[depth - 1] + 1
        waits[depth, [qubit for pair in layer for qubit in pair]] = 1
    return waits


@lru_cache(maxsize=256)
def _channels(ensemble: Layered) -> Channels:
    """Return the noise that each gate's qubits have met since their last gates."""
    pairs, openings = steps_of(ensemble).layout
    depths = np.repeat(np.arange(ensemble.depth), np.diff(openings))
    kinds, which = np.unique(_waits(ensemble)[depths[:, None], pairs], axis=0, return_inverse=True)
    transfers = aligned_floats(1, len(kinds), *TRANSFER_SHAPE)
    for transfer, waits in zip(transfers[0], kinds, strict=True):
        low, high = ([1, *[(1 - ensemble.noise) ** wait] * 3] for wait in waits)
        transfer[:] = np.diag(np.kron(high, low))[..., None]
    return Channels(transfers, which.ravel(), shared=True)
