"""Counts of noisy local random circuits, by whichever of two exact methods is the cheaper.

A Pauli vector holds the whole mixed state in 4^n numbers. Trajectories give every shot its own
Pauli errors and cost one state vector for each shot that has any.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.ensembles.descriptions import NoisyLRC
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.simulation.brickwork import evolve, gates_of, layout_of
from qiskit_tdesign.simulation.chunks import Chunk, Outcome, Outcomes, aligned_floats
from qiskit_tdesign.simulation.kernels.brickwork import apply_faulty_layers
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.kernels.paulis import apply_noisy_layers, write_noisy_probabilities

# A batch of Pauli vectors takes 128 MiB at this width.
MAX_PAULI_QUBITS = 11
MAX_TRAJECTORIES = 10**6
# Starting a circuit's trajectories costs about as much as running this many.
_SETUP_IN_TRAJECTORIES = 128
_TRAJECTORY_CELLS = 2**18


def check_noisy_shots(ensemble: NoisyLRC, shots: int) -> None:
    """Refuse a budget at which a single circuit would take many minutes."""
    share = _faulty_share(ensemble)
    if ensemble.n > MAX_PAULI_QUBITS and shots * share > MAX_TRAJECTORIES:
        raise TDesignError(
            f"Too many shots: past {MAX_PAULI_QUBITS} qubits, each shot that meets an error is "
            f"simulated on its own, and {ensemble} has errors in {share:.0%} of them. Use at most "
            f"{int(MAX_TRAJECTORIES / share):,} shots, or at most {MAX_PAULI_QUBITS} qubits."
        )


def run_noisy(ensemble: NoisyLRC, chunk: Chunk, depths: Sequence[int]) -> Outcomes:
    """Yield the chunk's outcome at each of the rising `depths`."""
    gates = gates_of(ensemble, chunk)
    cuts = [replace(ensemble, depth=depth) for depth in depths]
    mixed = [cut.depth for cut in cuts if not _suits_trajectories(cut, chunk.shots)]
    mixed_rows = noisy_probabilities(ensemble, chunk, gates, mixed)
    for cut in cuts:
        if cut.depth in mixed:
            counts = chunk.measure(next(mixed_rows), "brickwork", cut.depth)
        else:
            counts = trajectory_counts(cut, chunk, gates)
        yield Outcome(counts, partial(_noiseless_probabilities, cut, chunk, gates))


def noisy_probabilities(
    ensemble: NoisyLRC, chunk: Chunk, gates: Floats, depths: Sequence[int]
) -> Iterator[Floats]:
    """Yield the rows of probabilities at each of the rising `depths`, from Pauli vectors."""
    paulis = aligned_floats(chunk.batches, 4**ensemble.n, LANES)
    paulis.fill(0)
    z_strings = np.zeros(1, np.int64)
    for qubit in range(ensemble.n):
        z_strings = np.concatenate([z_strings, z_strings + 2 * 4**qubit])
    paulis[:, z_strings] = 1
    pending = np.ones(ensemble.n)
    for start, stop in pairwise([0, *depths]):
        apply_noisy_layers(paulis, gates, layout_of(ensemble), start, stop, ensemble.p, pending)
        rows = chunk.blank_rows()
        write_noisy_probabilities(paulis, z_strings, pending, rows)
        yield rows


def trajectory_counts(ensemble: NoisyLRC, chunk: Chunk, gates: Floats) -> Ints:
    """Return the chunk's counts, from one trajectory for each shot that meets an error."""
    rngs = [
        np.random.default_rng(stream(chunk.seed, "engine errors", ensemble.depth, circuit))
        for circuit in range(chunk.start, chunk.stop)
    ]
    faulty = np.array([rng.binomial(chunk.shots, _faulty_share(ensemble)) for rng in rngs])
    noiseless = _noiseless_probabilities(ensemble, chunk, gates)
    counts = chunk.measure(noiseless, "brickwork", ensemble.depth, shots=chunk.shots - faulty)
    shared_gates = aligned_floats(*gates.shape[1:])
    step = max(_TRAJECTORY_CELLS // (chunk.outcomes + ensemble.n * ensemble.depth) // LANES, 1)
    for row in np.flatnonzero(faulty).tolist():
        shared_gates[:] = gates[row // LANES, ..., row % LANES, None]
        for start in range(0, faulty[row], step * LANES):
            block = replace(
                chunk, shots=1, start=start, stop=min(start + step * LANES, faulty[row])
            )
            states = block.zero_states()
            errors = _draw_errors(ensemble, block.batches, rngs[row])
            apply_faulty_layers(states, shared_gates, layout_of(ensemble), errors)
            rows = block.probabilities(states)
            counts[row] += block.measure(rows, "faulty", ensemble.depth, chunk.start + row).sum(0)
    return counts


def _noiseless_probabilities(ensemble: NoisyLRC, chunk: Chunk, gates: Floats) -> Floats:
    return chunk.probabilities(next(evolve(ensemble, chunk, gates, [ensemble.depth])))


def _error_rate(ensemble: NoisyLRC) -> float:
    # Replacing a qubit by I/2 is applying a uniform Pauli, which is not I three times in four.
    return 0.75 * ensemble.p


def _faulty_share(ensemble: NoisyLRC) -> float:
    return -math.expm1(ensemble.n * ensemble.depth * math.log1p(-_error_rate(ensemble)))


def _suits_trajectories(ensemble: NoisyLRC, shots: int) -> bool:
    # A Pauli vector costs about as much as 2^n state vectors.
    trajectories = shots * _faulty_share(ensemble) + _SETUP_IN_TRAJECTORIES
    return ensemble.n > MAX_PAULI_QUBITS or trajectories < 2**ensemble.n


def _draw_errors(ensemble: NoisyLRC, batches: int, rng: np.random.Generator) -> Ints:
    """Draw errors for each layer, qubit and trajectory, given that every trajectory has one."""
    rate, sites = _error_rate(ensemble), ensemble.depth * ensemble.n
    earliness = rng.random((batches, 1, LANES)) * _faulty_share(ensemble)
    first = np.minimum(np.log1p(-earliness) // math.log1p(-rate), sites - 1)
    site = np.arange(sites)[:, None]
    struck = (site == first) | ((site > first) & (rng.random((batches, sites, LANES)) < rate))
    errors = np.zeros(struck.shape, np.int32)
    errors[struck] = rng.integers(1, 4, np.count_nonzero(struck))
    return errors.reshape(batches, ensemble.depth, ensemble.n, LANES)
