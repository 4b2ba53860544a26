"""Which of the exact methods is the cheaper for a noisy program, and its counts by that one.

A Pauli vector holds the whole mixed state in 4^n numbers. Trajectories cost one state vector for
each shot that may meet an error.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.chunks import Chunk
from qiskit_tdesign.simulation.exact import probabilities
from qiskit_tdesign.simulation.programs import SHOTS, Program, Reading
from qiskit_tdesign.simulation.trajectories import trajectory_counts

# A batch of Pauli vectors takes 128 MiB at this width.
MAX_PAULI_QUBITS = 11
MAX_TRAJECTORIES = 10**6
# Starting a circuit's trajectories costs about as much as running this many.
_SETUP_IN_TRAJECTORIES = 128


class Method(NamedTuple):
    """A way to simulate, and its cost for each circuit and step in amplitudes updated."""

    by_trajectories: bool
    updates: float


def cheapest(num_qubits: int, risky_shots: float, *, waste: float = 1, setup: int = 0) -> Method:
    """Return the method for noisy circuits.

    Args:
        num_qubits: Those of the state.
        risky_shots: How many of a circuit's shots may meet an error.
        waste: The lanes that each circuit takes up in a batch.
        setup: Any further cost of trajectories.
    """
    by_paulis = Method(False, waste * 4**num_qubits)
    by_trajectories = Method(True, setup + (risky_shots + _SETUP_IN_TRAJECTORIES) * 2**num_qubits)
    fits = num_qubits <= MAX_PAULI_QUBITS
    return by_paulis if fits and by_paulis.updates <= by_trajectories.updates else by_trajectories


def counts_of(
    program: Program,
    readings: Sequence[Reading],
    by_trajectories: Sequence[bool],
    chunk: Chunk,
    shots: Ints,
    threads: int = 1,
) -> Iterator[tuple[Ints, Floats | None]]:
    """Yield the counts at each reading, and the probabilities if they were found on the way."""
    plans = list(zip(readings, by_trajectories, strict=True))
    exact = probabilities(program, [reading for reading, sampled in plans if not sampled])
    for reading, sampled in plans:
        if sampled and program.channels is not None:
            yield trajectory_counts(program, program.channels, reading, chunk, shots, threads), None
        else:
            rows = next(exact)
            yield chunk.measure(rows, SHOTS, reading.stages, shots=shots), rows
