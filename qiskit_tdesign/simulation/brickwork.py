"""Local random circuits as programs: plain, noisy and monitored."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.ensembles.descriptions import Brickwork, MonitoredLRC, NoisyLRC
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.simulation.chunks import Chunk, Outcome, Outcomes, aligned_floats
from qiskit_tdesign.simulation.exact import probabilities
from qiskit_tdesign.simulation.kernels.gates import GATE_SHAPE, draw_gates
from qiskit_tdesign.simulation.kernels.paulis import TRANSFER_SHAPE
from qiskit_tdesign.simulation.kernels.pure import draw_measurements
from qiskit_tdesign.simulation.methods import (
    MAX_PAULI_QUBITS,
    MAX_TRAJECTORIES,
    cheapest,
    counts_of,
)
from qiskit_tdesign.simulation.programs import Channels, Layout, Monitoring, Program, Reading


def program_of(ensemble: Brickwork, chunk: Chunk) -> Program:
    """Return the chunk's circuits. A seed gives the same gates at every depth and every p."""
    layout = _layout(ensemble)
    gates = aligned_floats(chunk.batches, len(layout.pairs), *GATE_SHAPE)
    draw_gates(*chunk.streams("gates"), gates)
    program = Program(ensemble.n, chunk.batches, layout, gates)
    if isinstance(ensemble, MonitoredLRC):
        monitoring = Monitoring.blank(chunk.batches, ensemble.depth)
        draw_measurements(*chunk.streams("measurements"), ensemble.n, ensemble.p, *monitoring[:2])
        return replace(program, monitoring=monitoring)
    return replace(program, channels=_channels(ensemble)) if _noise(ensemble) else program


@lru_cache(maxsize=4096)
def reading_at(ensemble: Brickwork, depth: int) -> Reading:
    """Return the measurement after so many layers, with the noise since each qubit's last gate."""
    if not _noise(ensemble):
        return Reading(depth, ensemble.n)
    contrasts = (1 - _noise(ensemble)) ** _waits(ensemble)[depth]
    return Reading(depth, ensemble.n, 0.5 + np.multiply.outer(contrasts, np.eye(2) - 0.5))


def run_brickwork(ensemble: Brickwork, chunk: Chunk, depths: Sequence[int]) -> Outcomes:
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


def check_noisy_shots(ensemble: Brickwork, shots: int) -> None:
    """Refuse a budget at which a single circuit would take many minutes."""
    share = _risky_share(ensemble, ensemble.depth)
    if ensemble.n > MAX_PAULI_QUBITS and shots * share > MAX_TRAJECTORIES:
        raise TDesignError(
            f"Too many shots: past {MAX_PAULI_QUBITS} qubits, each shot that meets an error is "
            f"simulated on its own, and {ensemble} has errors in {share:.0%} of them. Use at most "
            f"{int(MAX_TRAJECTORIES / share):,} shots, or at most {MAX_PAULI_QUBITS} qubits."
        )


def _noise(ensemble: Brickwork) -> float:
    return ensemble.p if isinstance(ensemble, NoisyLRC) else 0


def _risky_share(ensemble: Brickwork, depth: int) -> float:
    # Replacing a qubit by I/2 is applying a uniform Pauli, which is not I three times in four.
    return -math.expm1(ensemble.n * depth * math.log1p(-0.75 * _noise(ensemble)))


def _noiseless(program: Program, depth: int) -> Floats:
    reading = Reading(depth, program.num_qubits)
    return next(probabilities(replace(program, channels=None), [reading]))


@lru_cache(maxsize=256)
def _layout(ensemble: Brickwork) -> Layout:
    layers = ensemble.layers
    pairs = np.array([pair for layer in layers for pair in layer], np.int64)
    return Layout(pairs, np.cumsum([0, *map(len, layers)], dtype=np.int64))


@lru_cache(maxsize=256)
def _waits(ensemble: Brickwork) -> Ints:
    """Return the layers of noise since each qubit's last gate, at each depth from 0."""
    waits = np.zeros((ensemble.depth + 1, ensemble.n), np.int64)
    for depth, layer in enumerate(ensemble.layers, 1):
        waits[depth] = waits[depth - 1] + 1
        waits[depth, [qubit for pair in layer for qubit in pair]] = 1
    return waits


@lru_cache(maxsize=256)
def _channels(ensemble: Brickwork) -> Channels:
    """Return the noise that each gate's qubits have met since their last gates."""
    pairs, openings = _layout(ensemble)
    depths = np.repeat(np.arange(ensemble.depth), np.diff(openings))
    kinds, which = np.unique(_waits(ensemble)[depths[:, None], pairs], axis=0, return_inverse=True)
    transfers = aligned_floats(1, len(kinds), *TRANSFER_SHAPE)
    for transfer, waits in zip(transfers[0], kinds, strict=True):
        low, high = ([1, *[(1 - _noise(ensemble)) ** wait] * 3] for wait in waits)
        transfer[:] = np.diag(np.kron(high, low))[..., None]
    return Channels(transfers, which.ravel(), shared=True)
