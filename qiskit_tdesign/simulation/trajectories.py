"""A noisy program's counts, from a trajectory of its own for each shot that may meet an error.

The shots that are at no risk share one state vector. The states are those that Kraus operators
give, so any channel is exact, relaxation included.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats, Ints
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.simulation.chunks import Chunk, aligned_floats, zero_states
from qiskit_tdesign.simulation.exact import probabilities
from qiskit_tdesign.simulation.kernels.gates import GATE_SHAPE, multiply_all
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.kernels.trajectories import draw_trajectories
from qiskit_tdesign.simulation.programs import SHOTS, Channels, Program, Reading
from qiskit_tdesign.simulation.threads import map_in_threads

# A task updates this many amplitudes in each lane, in some 20 ms, unless that is too few batches to
# be worth running the shared trajectory again.
_TASK_UPDATES = 2**23
_FEWEST_BATCHES = 16

# A circuit's row, its `Unravelling` step by step, each trajectory's first risk, and a key.
_Task = tuple[int, tuple[Floats, Floats, bool], Ints, Ints]


def trajectory_counts(
    program: Program,
    channels: Channels,
    reading: Reading,
    chunk: Chunk,
    shots: Ints,
    threads: int = 1,
) -> Ints:
    """Return the counts of a chunk's circuits, each with its own number of `shots`."""
    steps = int(program.layout.openings[reading.stages])
    pairs, which = program.layout.pairs[:steps], channels.which[:steps]
    unravelled = [channels.unravelled(row) for row in range(len(chunk))]
    chances = np.array([each.chances for each in unravelled])[:, which]
    keys, first_risks = _draw_first_risks(chunk, reading.stages, shots, chances)
    counts: Ints = np.zeros((len(chunk), chunk.width), np.int32)
    if first_risks[:, -1].any():
        usual = _without_errors(program, channels, [each.operators for each in unravelled])
        (rows,) = probabilities(usual, [reading])
        counts = chunk.measure(rows, SHOTS, reading.stages, shots=first_risks[:, -1].copy())

    size = LANES * max(_TASK_UPDATES // (steps + 1 << program.num_qubits), _FEWEST_BATCHES)

    def tasks() -> Iterator[_Task]:
        for row in np.flatnonzero(first_risks[:, -1] < shots).tolist():
            operators, own_chances, blind = unravelled[row]
            kraus = _with_gates(program, row, operators[which]), own_chances[which], blind
            ends = first_risks[row, :-1].cumsum()
            for start in range(0, ends[-1], size):
                firsts = ends.searchsorted(np.arange(start, min(start + size, ends[-1])), "right")
                yield row, kraus, firsts, keys[row] + np.array([0, start], np.uint64)

    def run(task: _Task) -> tuple[int, Ints]:
        row, kraus, firsts, key = task
        padded = np.full((-(-len(firsts) // LANES), LANES), steps, np.int32)
        padded.flat[: len(firsts)] = firsts
        states, outcomes = zero_states(2, program.num_qubits), np.empty_like(padded)
        draw_trajectories(key, states, pairs, kraus, padded, reading.chances, outcomes)
        return row, outcomes.ravel()[: len(firsts)]

    for row, outcomes in map_in_threads(run, tasks(), threads):
        np.add.at(counts[row], outcomes, 1)
    return counts


def _draw_first_risks(chunk: Chunk, stages: int, shots: Ints, chances: Floats) -> tuple[Ints, Ints]:
    """Return each circuit's key, and its shots first at risk in each step, then those never so."""
    always = np.ones((len(chunk), 1))
    law = np.hstack([always, np.cumprod(1 - chances, axis=1)]) * np.hstack([chances, always])
    keys, first_risks = [], []
    for row in range(0, len(chunk), LANES):
        rng = np.random.default_rng(stream(chunk.seed, "engine errors", stages, chunk.start + row))
        keys.append(rng.bit_generator.random_raw((LANES, 2)))
        first_risks.append(rng.multinomial(shots[row : row + LANES], law[row : row + LANES]))
    return np.concatenate(keys), np.concatenate(first_risks)


def _without_errors(program: Program, channels: Channels, kraus: list[Complexes]) -> Program:
    """Return the program in which every step takes its first Kraus operator."""
    circuits = np.arange(1 if channels.shared else program.batches * LANES) % len(kraus)
    firsts = np.array([kraus[circuit][channels.which, 0] for circuit in circuits])
    parts = firsts.view(np.float32).reshape(-1, min(len(circuits), LANES), *firsts.shape[1:], 2)
    gates = aligned_floats(program.batches, len(channels.which), *GATE_SHAPE)
    gates[:] = np.moveaxis(parts, 1, -1)
    if program.gates.size:
        multiply_all(program.gates.reshape(-1, *GATE_SHAPE), gates.reshape(-1, 16, 2, LANES))
    return replace(program, gates=gates, channels=None)


def _with_gates(program: Program, row: int, operators: Complexes) -> Floats:
    """Return one circuit's Kraus operators, each followed by its step's gate."""
    if program.gates.size:
        parts = np.ascontiguousarray(
            program.gates[row // LANES, : len(operators), ..., row % LANES]
        )
        side_by_side = operators.swapaxes(1, 2).reshape(-1, 4, 64)
        product = parts.view(np.complex64)[..., 0] @ side_by_side
        operators = product.reshape(-1, 4, 16, 4).swapaxes(1, 2)
    return np.ascontiguousarray(operators)[..., None].view(np.float32)
