"""From Qiskit circuits, and a chip's noise, to the engine's programs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats, Ints
from qiskit_tdesign.circuits.blocks import CHANNELS, Block
from qiskit_tdesign.errors import InexpressibleError, TDesignError
from qiskit_tdesign.simulation.chunks import aligned_floats
from qiskit_tdesign.simulation.fusing import stages_of
from qiskit_tdesign.simulation.kernels.fusion import Kinds, fuse
from qiskit_tdesign.simulation.kernels.gates import GATE_SHAPE
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.operations import (
    NARROW_GATES,
    Operation,
    any_matrix,
    form_of,
    standard_gate,
    table_of,
)
from qiskit_tdesign.simulation.programs import (
    NO_GATES,
    UNMONITORED,
    Channels,
    Layout,
    Monitoring,
    Program,
    Reading,
)
from qiskit_tdesign.simulation.shapes import (
    Instruction,
    Members,
    Shape,
    by_shape,
)

# Wider states are Aer's job: it spreads one over the cores, where the engine would hold eight.
MAX_QUBITS = 16
_NAMES = {*NARROW_GATES, *CHANNELS, "unitary", "set_statevector", "barrier"}
_LARGEST_ANGLE = 1e6
_RESET = np.array([[1.0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]])


class Noise(Protocol):
    """What a chip does to circuits on its physical qubits."""

    def after(self, name: str, qubits: tuple[int, ...], duration: Any) -> Floats | None:
        """Return the transfer matrix of the noise that follows an operation, if there is any."""

    def confusion(self, qubit: int) -> Floats:
        """Return the chance of reading each value (columns) when a qubit holds each (rows)."""


@dataclass(frozen=True)
class Outline:
    """What circuits of one shape have in common, on qubits numbered with the measured ones first.

    Attributes:
        num_qubits: Those of the state.
        layout: Where the steps act.
        operations: The kind, first angle and first entry of each, step by step.
        openings: The operation that opens each step, with one more that closes the last.
        mixed: Whether the steps are channels.
        noisy: Whether there is any noise, as opposed to resets.
        risky_share: Roughly, the share of shots that meet an error.
        records: The qubit, clbit and confusion of the measurement that opens each later stage.
        reading: The final measurement.
        start: The state that the circuits set first, if they do.
    """

    num_qubits: int
    layout: Layout
    operations: Ints
    openings: Ints
    mixed: bool
    noisy: bool
    risky_share: float
    records: list[tuple[int, int, Floats]]
    reading: Reading
    start: Complexes | None


@dataclass(frozen=True)
class Family:
    """Circuits of one shape: their positions among all, their angles, and their block's entries."""

    outline: Outline
    kinds: Kinds
    rows: Ints
    angles: Floats
    entries: Floats
    blocks: Ints

    def program(self, part: slice, luck: Floats) -> Program:
        """Return some of the circuits, with a row of `luck` each for their measurements."""
        outline, steps = self.outline, len(self.outline.layout.pairs)
        turns = _in_lanes((self.angles[part] * (2**30 / np.pi)).astype(np.int64), np.int32)
        entries, batches = _in_lanes(self.entries[self.blocks[part]], np.float32), len(turns)
        fused = aligned_floats(
            batches, steps, *((16, 16, 1, LANES) if outline.mixed else GATE_SHAPE)
        )
        fuse(self.kinds, outline.operations, outline.openings, turns, entries, fused)
        gates, channels, monitoring = fused, None, UNMONITORED
        if outline.mixed:
            gates, channels = NO_GATES, Channels(fused[..., 0, :], np.arange(steps), shared=False)
        if outline.records:
            monitoring = Monitoring.blank(batches, 1 + len(outline.records))
            monitoring.qubits[:, 1:] = [[1 << qubit] for qubit, _, _ in outline.records]
            monitoring.luck[:, 1:] = _in_lanes(luck, np.float64)
        layout, start = outline.layout, outline.start
        return Program(outline.num_qubits, batches, layout, gates, channels, monitoring, start)


def looks_expressible(block: Block) -> bool:
    """Whether `lower` is likely to take a block, by its width and its operations' names alone."""
    return len(block.active) <= MAX_QUBITS and block.operations <= _NAMES


def lower(blocks: Sequence[Block], noise: Noise | None = None) -> list[Family]:
    """Return the blocks' circuits by shape, or raise `InexpressibleError`."""
    lowering = _Lowering(noise)
    found = [(lowering.outline(shape), members) for shape, members in by_shape(blocks).items()]
    kinds = table_of(lowering.operations)
    return [
        Family(
            outline,
            kinds,
            rows=np.array(own.rows),
            angles=_within_reach(np.concatenate(own.angles)),
            entries=_entries(own, outline.mixed),
            blocks=np.repeat(range(len(own.angles)), list(map(len, own.angles))),
        )
        for outline, own in found
    ]


class _Lowering:
    """Outlines shapes, which share one table of the kinds of operation."""

    def __init__(self, noise: Noise | None) -> None:
        self._noise = noise
        self._kinds: dict[Hashable, tuple[int, int, int]] = {}
        self._channels: dict[Instruction, tuple[Floats | None, float]] = {}
        self.operations: list[Operation] = []

    def outline(self, shape: Shape) -> Outline:
        distinct = dict.fromkeys(shape.instructions)
        used = {qubit for name, qubits, _ in distinct if name != "delay" for qubit in qubits}
        order = [*shape.measured, *sorted(used.difference(shape.measured))]
        places = {qubit: place for place, qubit in enumerate(order)}
        if len(order) > MAX_QUBITS:
            raise InexpressibleError("width")
        channels = {each: self._channel(each) for each in distinct if places.keys() >= {*each[1]}}
        noisy = any(channel is not None for channel, _ in channels.values())
        mixed = noisy or shape.resets
        start = _prepared(shape, order, mixed)

        local = {}
        for each in distinct:
            name, qubits, _ = each
            does_nothing = name in ("delay", "reset") and not (mixed and each in channels)
            if does_nothing or name == "set_statevector":
                qubits = ()
            elif len(qubits) > 2:
                raise InexpressibleError(name)
            local[each] = (name == "measure", tuple(map(places.__getitem__, qubits)))
        placed = list(map(local.__getitem__, shape.instructions))
        stages = stages_of(placed)
        runs = [run for stage in stages for run in stage.runs]

        # Each instruction's kind, then the angles and entries that it takes.
        takes = [(0, 0, 0)] * len(placed)
        for run in runs:
            high = run.pair[1]
            for at in run.positions:
                key = (shape.instructions[at], placed[at][1][0] == high, mixed)
                takes[at] = self._kinds.get(key) or self._add_kind(*key)
        table = np.array(takes, np.int64).reshape(-1, 3)
        table[:, 1:] = table[:, 1:].cumsum(axis=0) - table[:, 1:]

        spared = 1.0
        for each in shape.instructions if mixed else ():
            spared *= channels[each][1] if each in channels else 1
        measurements = (shape.instructions[stage.measurement or 0] for stage in stages[1:])
        confusion = np.array([self._confusion(qubit) for qubit in shape.measured])
        misreads = bool((confusion != np.eye(2)).any())
        return Outline(
            num_qubits=len(order),
            layout=Layout(
                np.array([run.pair for run in runs], np.int64).reshape(-1, 2),
                np.cumsum([0, *(len(stage.runs) for stage in stages)]),
            ),
            operations=table[[at for run in runs for at in run.positions]],
            openings=np.cumsum([0, *(len(run.positions) for run in runs)]),
            mixed=mixed,
            noisy=noisy or misreads,
            risky_share=1 if shape.resets else 1 - spared,
            records=[(places[q], clbit, self._confusion(q)) for _, (q,), clbit in measurements],
            reading=Reading(len(stages), len(shape.measured), confusion if misreads else None),
            start=start,
        )

    def _confusion(self, qubit: int) -> Floats:
        return np.eye(2) if self._noise is None else self._noise.confusion(qubit)

    def _channel(self, instruction: Instruction) -> tuple[Floats | None, float]:
        """Return an instruction's noise, and roughly the chance that it does no harm."""
        if instruction not in self._channels:
            name, qubits, detail = instruction
            channel = None if self._noise is None else self._noise.after(name, qubits, detail)
            if name in CHANNELS:
                channel = np.frombuffer(detail).reshape(4 ** len(qubits), -1)
            if channel is not None and not np.abs(channel).max() < 1.001:
                raise TDesignError(
                    f"The calibration of qubits {list(qubits)} gives {name} no valid noise."
                )
            chance = 1 if channel is None else np.trace(channel) / len(channel)
            self._channels[instruction] = channel, float(chance)
        return self._channels[instruction]

    def _add_kind(
        self, instruction: Instruction, swapped: bool, mixed: bool
    ) -> tuple[int, int, int]:
        name, qubits, detail = instruction
        size = 4 ** len(qubits) if mixed else 2 << len(qubits)
        channel, _ = self._channel(instruction)
        # Without noise, an operation is the same on any qubits.
        alike = (name if channel is None and not detail else instruction, size, swapped, mixed)
        if alike not in self._kinds:
            if name == "unitary":
                bare = any_matrix(size)
            elif name == "reset" and detail:
                bare = Operation(_RESET[None])
            elif name in ("delay", "reset", *CHANNELS):
                bare = Operation(np.eye(size)[None])
            else:
                bare = standard_gate(name, mixed)
            noisy = bare if channel is None else bare._replace(matrices=channel @ bare.matrices)
            takes = bare.waves.shape[1], size**2 * (name == "unitary")
            self._kinds[alike] = (len(self.operations), *takes)
            self.operations.append(noisy.on_pair(len(qubits), swapped, mixed))
        self._kinds[instruction, swapped, mixed] = self._kinds[alike]
        return self._kinds[alike]


def _prepared(shape: Shape, order: list[int], mixed: bool) -> Complexes | None:
    """Return the state that a shape sets, if that is all its qubits' and comes first."""
    settings = [each for each in shape.instructions if each[0] == "set_statevector"]
    if not settings:
        return None
    _, qubits, state = settings[0]
    later = {name for name, _, _ in shape.instructions[1:]}
    if mixed or list(qubits) != order or later & {"set_statevector", "reset"}:
        raise InexpressibleError("set_statevector")
    return np.frombuffer(state, complex)


def _within_reach(angles: Floats) -> Floats:
    """Return the same rotations at angles that the kernel's whole numbers can hold."""
    if angles.min(initial=0) > -_LARGEST_ANGLE and angles.max(initial=0) < _LARGEST_ANGLE:
        return angles
    if not np.isfinite(angles).all():
        raise TDesignError("The circuits' angles must all be finite numbers.")
    return np.asarray(2 * np.arctan2(np.sin(angles / 2), np.cos(angles / 2)))


def _entries(members: Members, mixed: bool) -> Floats:
    """Return each block's `unitary` gates' forms, end to end."""
    forms: dict[int, Floats] = {}
    for size in 2, 4:
        if places := [at for at, each in enumerate(members.matrices[0]) if len(each) == size]:
            found = form_of(
                np.array([[own[at] for own in members.matrices] for at in places]), mixed
            )
            if not np.abs(found @ found.swapaxes(2, 3) - np.eye(found.shape[2])).max() < 1e-6:
                raise InexpressibleError("A matrix that is not unitary")
            forms |= zip(places, found.reshape(*found.shape[:2], -1), strict=True)
    table = np.hstack([np.empty((len(members.matrices), 0)), *(forms[at] for at in sorted(forms))])
    return table.astype(np.float32)


def _in_lanes(table: Any, dtype: Any) -> Any:
    """Return a row for each circuit as (batches, columns, lanes). The first fill the last batch."""
    batches = -(-len(table) // LANES)
    whole = table[np.arange(batches * LANES) % len(table)] if len(table) % LANES else table
    return whole.reshape(batches, LANES, table.shape[1]).swapaxes(1, 2).astype(dtype, order="C")
