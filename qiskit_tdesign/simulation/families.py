"""Counts and probabilities of lowered circuits, a chunk at a time on every core."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.errors import InexpressibleError
from qiskit_tdesign.simulation.chunks import Chunk
from qiskit_tdesign.simulation.exact import probabilities
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.lowering import Family, Outline, looks_expressible
from qiskit_tdesign.simulation.methods import (
    MAX_PAULI_QUBITS,
    MAX_TRAJECTORIES,
    Method,
    cheapest,
    counts_of,
)
from qiskit_tdesign.simulation.programs import Monitoring
from qiskit_tdesign.simulation.threads import check_threads, map_in_threads, threads_for

# In floats for each lane: a chunk that takes a few milliseconds, and the largest single batch.
_CHUNK_FLOATS = 2**16
_MOST_FLOATS = 2**23
# What a circuit's Kraus operators take to find for each step, in amplitudes updated.
_UNRAVELLING = 2**17


class Sampled(NamedTuple):
    """Each circuit's counts and mid-circuit record, and its noiseless output if that came free."""

    table: Ints
    records: list[int]
    ideal: Floats | None
    noiseless: bool


def circuits_within(blocks: Sequence[Block], shots: int, updates: float, *, noisy: bool) -> int:
    """Return how many circuits like these take at most so many `updates`, in whole batches.

    It goes by their widths and gates alone, and is 0 if the engine is unlikely to take them.
    """
    # The first few circuits stand for all. Those of a list may have no company in their batch.
    waste = 1 if len(blocks) == 1 else LANES
    width = max(len(block.active) for block in blocks)
    steps = 1 + max(block.body.num_nonlocal_gates() for block in blocks)
    method = Method(False, waste * 2**width)
    if noisy or any(block.mixed for block in blocks):
        risky = np.inf if any(block.monitored for block in blocks) else shots
        method = cheapest(width, risky, waste=waste, setup=_UNRAVELLING)
    if np.isinf(method.updates) or not all(map(looks_expressible, blocks)):
        return 0
    circuits = int(updates // (method.updates * steps))
    return circuits // LANES * LANES or (max(circuits, 1) if method.by_trajectories else LANES)


def exact_output(families: Sequence[Family]) -> Floats:
    """Return the probabilities of circuits that measure only at the end."""
    outcomes = 1 << families[0].outline.reading.num_qubits
    table = np.empty((sum(len(family.rows) for family in families), outcomes), np.float32)
    if any(family.outline.records for family in families):
        raise InexpressibleError("No record is given")

    def fill(task: tuple[Family, Method, slice]) -> None:
        family, _, part = task
        (rows,) = probabilities(family.program(part, np.empty(0)), [family.outline.reading])
        table[family.rows[part]] = rows[: part.stop - part.start, :outcomes]

    tasks = list(_tasks(families, None))
    list(map_in_threads(fill, tasks, _threads(tasks)))
    table /= table.sum(axis=1, keepdims=True)
    return table


def sample(
    families: Sequence[Family], shots: Ints, rng: np.random.Generator, alike: int = 1
) -> Sampled:
    """Draw each circuit's `shots`. Runs of `alike` circuits share the luck of their records."""
    width = families[0].outline.reading.num_qubits
    tasks = list(_tasks(families, int(shots.max())))
    threads = _threads(tasks)
    # Where there are few chunks, each shares out its trajectories.
    inner = min(-(-2 * check_threads(None) // len(tasks)), check_threads(None))
    table, records = np.empty((len(shots), 1 << width), np.int32), [0] * len(shots)
    noisy = any(family.outline.noisy for family in families)
    by_trajectories = any(method.by_trajectories for _, method, _ in tasks)
    ideal = None if noisy or by_trajectories else np.empty(table.shape, np.float32)
    measurements = max(len(family.outline.records) for family in families)
    luck = rng.random((len(shots) // alike, measurements, 2)).repeat(alike, axis=0)
    seeds = rng.integers(2**62, size=len(tasks)).tolist()

    def fill(numbered: tuple[int, tuple[Family, Method, slice]]) -> None:
        seed, (family, method, part) = numbered
        outline, rows = family.outline, family.rows[part]
        own_luck = luck[rows, : len(outline.records)]
        program = family.program(part, own_luck[..., 0])
        chunk = Chunk(seed, width, 0, 0, len(rows))
        sampled = [method.by_trajectories]
        ((counts, exact),) = counts_of(
            program, [outline.reading], sampled, chunk, shots[rows], inner
        )
        table[rows] = counts[:, : 1 << width]
        if ideal is not None and exact is not None:
            weights = exact[: len(rows), : 1 << width]
            ideal[rows] = weights / weights.sum(axis=1, keepdims=True)
        for at, row in enumerate(rows if outline.records else ()):
            records[row] = _record(outline, program.monitoring, at, own_luck[at, :, 1])

    list(map_in_threads(fill, zip(seeds, tasks, strict=True), threads))
    return Sampled(table, records, ideal, not noisy)


def _record(outline: Outline, monitoring: Monitoring, circuit: int, luck: Floats) -> int:
    """Return a circuit's clbits, as they were read."""
    ones = monitoring.found[circuit // LANES, 1:, circuit % LANES] > 0
    bits = {
        clbit: uniform < confusion[int(one), 1]
        for (_, clbit, confusion), one, uniform in zip(outline.records, ones, luck, strict=True)
    }
    return sum(1 << clbit for clbit, one in bits.items() if one)


def _method(outline: Outline, shots: int | None, circuits: int) -> Method:
    """Return how to run circuits of one shape. Without `shots` it must give probabilities."""
    waste = LANES / min(circuits, LANES)
    method = Method(False, waste * 2**outline.num_qubits)
    if outline.mixed:
        # Trajectories cannot hold a record fixed.
        risky = np.inf if shots is None or outline.records else shots * outline.risky_share
        method = cheapest(outline.num_qubits, risky, waste=waste, setup=_UNRAVELLING)
        if method.by_trajectories and risky > MAX_TRAJECTORIES:
            raise InexpressibleError(f"Mixed states of more than {MAX_PAULI_QUBITS} qubits")
    if _cells(outline, method) > _MOST_FLOATS:
        raise InexpressibleError("Too many steps")
    return method


def _cells(outline: Outline, method: Method) -> int:
    """Return the floats that one circuit takes."""
    steps, size = len(outline.layout.pairs), 1 << outline.num_qubits
    if method.by_trajectories:
        return 2 * size + 1024 * steps
    return size**2 + 256 * steps if outline.mixed else 2 * size + 64 * steps


def _tasks(families: Sequence[Family], shots: int | None) -> Iterator[tuple[Family, Method, slice]]:
    for family in families:
        circuits = len(family.rows)
        method = _method(family.outline, shots, circuits)
        batches = 1 if method.by_trajectories else _CHUNK_FLOATS // _cells(family.outline, method)
        size = LANES * max(batches, 1)
        for start in range(0, circuits, size):
            yield family, method, slice(start, min(start + size, circuits))


def _threads(tasks: Sequence[tuple[Family, Method, slice]]) -> int:
    cells = max(_cells(family.outline, method) for family, method, _ in tasks)
    updates = max(
        len(family.outline.layout.pairs) * method.updates * (part.stop - part.start)
        for family, method, part in tasks
    )
    # Tasks that are over this soon are mostly Python, and threads would only wait for each other.
    return 1 if updates < 2**18 else threads_for(cells, min(check_threads(None), len(tasks)))
