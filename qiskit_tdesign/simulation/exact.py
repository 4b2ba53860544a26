"""A program's exact probabilities: from state vectors or, with noise, from Pauli vectors."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.chunks import aligned_floats, blank_rows, rows_of, zero_states
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.kernels.paulis import (
    TRANSFER_SHAPE,
    apply_noisy_stages,
    write_parities,
)
from qiskit_tdesign.simulation.kernels.pure import apply_stages
from qiskit_tdesign.simulation.kernels.states import mix_bits
from qiskit_tdesign.simulation.programs import Channels, Program, Reading

# From the means of I and Z to the chances of 0 and 1.
_TO_CHANCES = np.array([[0.5, 0.5], [0.5, -0.5]], np.float32)


def probabilities(program: Program, readings: Sequence[Reading]) -> Iterator[Floats]:
    """Yield a row for each lane at each of the `readings`, whose stages must rise."""
    if program.channels is not None:
        yield from _from_paulis(program, program.channels, readings)
        return
    for reading, states in zip(
        readings, evolve(program, [r.stages for r in readings]), strict=True
    ):
        rows = rows_of(states)
        if reading.num_qubits < program.num_qubits:
            whole, rows = rows, blank_rows(program.batches, reading.num_qubits)
            outcomes = 1 << reading.num_qubits
            rows[:, :outcomes] = whole.reshape(len(rows), -1, outcomes).sum(axis=1, dtype=float)
        if reading.confusion is not None:
            mix_bits(rows, reading.chances)
        yield rows


def evolve(program: Program, stages: Sequence[int]) -> Iterator[Floats]:
    """Yield the states after each rising number of stages, without noise, in one reused array."""
    states = zero_states(program.batches, program.num_qubits)
    if program.start is not None:
        states[:] = np.stack([program.start.real, program.start.imag], axis=1)[..., None]
    layout, monitoring = program.layout, program.monitoring
    for span in pairwise([0, *stages]):
        from_zero = program.start is None and not span[0]
        apply_stages(states, program.gates, layout, span, monitoring, from_zero)
        yield states


def _from_paulis(
    program: Program, channels: Channels, readings: Sequence[Reading]
) -> Iterator[Floats]:
    paulis = aligned_floats(program.batches, 4**program.num_qubits, LANES)
    layout, monitoring = program.layout, program.monitoring
    noise, start = (channels.transfers, channels.which), 0
    work = aligned_floats(3, *TRANSFER_SHAPE)
    for reading in readings:
        apply_noisy_stages(
            paulis, program.gates, noise, layout, (start, reading.stages), monitoring, work
        )
        start = reading.stages
        rows = blank_rows(program.batches, reading.num_qubits)
        write_parities(paulis, _z_strings(reading.num_qubits), rows)
        mix_bits(rows, _TO_CHANCES @ reading.chances)
        yield rows


@cache
def _z_strings(num_qubits: int) -> Ints:
    """Return the index of Z on each subset of the lowest qubits."""
    bits = np.arange(1 << num_qubits)[:, None] >> np.arange(num_qubits) & 1
    return np.asarray(bits @ (3 * 4 ** np.arange(num_qubits)))
