"""Qiskit circuits sorted by shape: the same operations on the same qubits, at any angles."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction, ParameterExpression
from qiskit.quantum_info import PTM

from qiskit_tdesign.arrays import Complexes, Floats
from qiskit_tdesign.circuits.angles import values_of
from qiskit_tdesign.circuits.blocks import CHANNELS, Block
from qiskit_tdesign.errors import InexpressibleError

# An operation's name, its qubits, and whatever else all circuits of a shape must agree on.
Instruction = tuple[str, tuple[int, ...], Any]


class Shape(NamedTuple):
    """What circuits must share to run side by side.

    Attributes:
        instructions: All but barriers and phases. A measurement's detail is its clbit, a delay's
            its duration and unit, a reset's whether it may find a qubit in use, and a channel's or
            a set state's the bytes of its array.
        measured: The qubit that gives each bit of the outcome.
        resets: Whether a qubit is reset after use.
    """

    instructions: tuple[Instruction, ...]
    measured: tuple[int, ...]
    resets: bool


@dataclass
class Members:
    """The circuits of one shape, block by block.

    Attributes:
        rows: Their positions among all circuits.
        angles: Each block's (circuits, angles), in the order of the instructions.
        matrices: Each block's matrix of every `unitary`, in that order.
    """

    rows: list[int] = field(default_factory=list)
    angles: list[Floats] = field(default_factory=list)
    matrices: list[list[Complexes]] = field(default_factory=list)


def by_shape(blocks: Sequence[Block]) -> dict[Shape, Members]:
    """Sort blocks' circuits by their shapes."""
    found: dict[Shape, Members] = defaultdict(Members)
    channels: dict[Hashable, bytes] = {}
    distinct: dict[Instruction, Instruction] = {}
    start = 0
    for block in blocks:
        places = {qubit: place for place, qubit in enumerate(block.body.qubits)}.__getitem__
        instructions, settings, matrices = [], [], []
        for each in block.body.data:
            name, qubits, detail = each.name, tuple(map(places, each.qubits)), None
            if name == "barrier" or not qubits:
                continue
            if each.is_standard_gate():
                settings += each.params
            elif name == "unitary":
                matrices.append(each.matrix)
            else:
                detail = _detail(each, block, channels)
            # One object for all that are alike, or a long list would keep the collector busy.
            instruction = (name, qubits, detail)
            instructions.append(distinct.setdefault(instruction, instruction))
        members = found[Shape(tuple(instructions), block.measured, block.resets)]
        members.rows += range(start, start + len(block))
        members.angles.append(_angles(block, settings))
        members.matrices.append(matrices)
        start += len(block)
    return found


def _detail(each: CircuitInstruction, block: Block, channels: dict[Hashable, bytes]) -> Any:
    if each.name == "reset":
        return block.resets
    if each.name == "measure":
        return int(block.body.find_bit(each.clbits[0]).index)
    if each.name == "delay" and isinstance(each.params[0], Real):
        return each.params[0], each.operation.unit
    if each.name == "set_statevector":
        return np.asarray(each.params[0], complex).tobytes()
    if each.name not in CHANNELS or len(each.qubits) > 2:
        raise InexpressibleError(each.name)
    known = (
        each.name,
        *(np.asarray(part).tobytes() for part in each.params or [id(each.operation)]),
    )
    if known not in channels:
        channels[known] = PTM(each.operation).data.real.tobytes()
    return channels[known]


def _angles(block: Block, settings: list[Any]) -> Floats:
    if not block.values.size:
        return np.array([settings], float)
    columns = dict(zip(block.body.parameters, np.ascontiguousarray(block.values.T), strict=True))
    table = np.empty((len(settings), len(block)))
    for row, setting in zip(table, settings, strict=True):
        row[:] = (
            values_of(setting, columns) if isinstance(setting, ParameterExpression) else setting
        )
    return table.T
