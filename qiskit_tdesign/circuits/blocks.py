"""Circuits as they travel to a backend: gates, final measurements and angles held apart."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import (
    CONTROL_FLOW_OP_NAMES,
    CircuitInstruction,
    Measure,
    ParameterVector,
    Reset,
)
from qiskit.circuit.classical import expr
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.converters import circuit_to_dag

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.sources import FINAL_REGISTER

CHANNELS = frozenset({"kraus", "quantum_channel", "superop"})
RESETS = frozenset({"reset", "initialize"})
WAITS = ("barrier", "delay")
_STANDARD = {*get_standard_gate_name_mapping(), *CONTROL_FLOW_OP_NAMES, "barrier"}

# What one call to a simulator may hold, and about how many amplitudes it updates in two seconds.
_CHUNK_GATES = 2**18
_CHUNK_ANGLES = 2**22
_CHUNK_CELLS = 2**21
_CHUNK_UPDATES = 2**31


@dataclass(frozen=True, eq=False)
class Block:
    """Circuits of one structure: one for each row of `values`.

    Attributes:
        body: All but the final measurements. Its clbits, if any, are the mid-circuit record.
        measured: The qubit that gives each bit of the outcome, lowest bit first.
        values: (circuits, parameters), in the order of `body.parameters`.
        transpiled: Whether a transpiler has already put the body on physical qubits.
        widths: Where several patches run side by side, how many of `measured` each has.
        annotated: Whether the circuit had boxes with annotations, which the body leaves out.
    """

    body: QuantumCircuit
    measured: tuple[int, ...]
    values: Floats
    transpiled: bool = False
    widths: tuple[int, ...] = ()
    annotated: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def operations(self) -> frozenset[str]:
        """The names of the body's operations, those inside control flow included."""
        return names_in(self.body)

    @cached_property
    def active(self) -> tuple[int, ...]:
        """The qubits that are acted on or measured."""
        idle = set(circuit_to_dag(self.body, copy_operations=False).idle_wires(list(WAITS)))
        used = {index for index, qubit in enumerate(self.body.qubits) if qubit not in idle}
        return tuple(sorted(used.union(self.measured)))

    @property
    def monitored(self) -> bool:
        """Whether there are mid-circuit measurements."""
        return bool(self.body.num_clbits)

    @cached_property
    def resets(self) -> bool:
        """Whether a qubit is reset after use, which can leave a mixed state."""
        if RESETS.isdisjoint(map(kind_of, self.operations)):
            return False
        used: set[object] = set()
        for each in instructions(self.body):
            if kind_of(each.name) in RESETS and used.intersection(each.qubits):
                return True
            if kind_of(each.name) not in (*WAITS, "reset"):
                used.update(each.qubits)
        return False

    @property
    def mixed(self) -> bool:
        """Whether the state may be mixed even on a noiseless backend."""
        return bool(self.operations & CHANNELS) or self.resets

    def circuit(self) -> QuantumCircuit:
        """Return the measured circuit, which ends in a register for each patch's outcome."""
        circuit, name = self.body.copy(), FINAL_REGISTER
        while any(register.name == name for register in circuit.cregs):
            name += "_final"
        sizes = {f"{name}{patch}": width for patch, width in enumerate(self.widths)}
        for each, size in (sizes or {name: len(self.measured)}).items():
            circuit.add_register(ClassicalRegister(size, each))
        circuit.barrier(self.measured)
        circuit.measure(self.measured, circuit.clbits[self.body.num_clbits :])
        return circuit

    @classmethod
    def of_circuit(cls, circuit: QuantumCircuit, values: Floats, patches: int) -> "Block":
        """Read what `circuit` returned for a block of so many patches."""
        widths = tuple(map(len, circuit.cregs[-patches:]))
        body = empty_like(circuit, circuit.qubits, circuit.cregs[:-patches])
        for each in circuit.data[: -1 - sum(widths)]:
            body._append(each)
        measured = (circuit.find_bit(each.qubits[0]).index for each in circuit.data[-sum(widths) :])
        return cls(body, tuple(measured), values, widths=widths * (patches > 1))

    def pub(self) -> tuple[QuantumCircuit, Floats | None]:
        """Return these circuits as a sampler takes them."""
        return self.circuit(), self.values if self.values.size else None

    def rows(self, rows: slice) -> "Block":
        """Return some of these circuits."""
        return replace(self, values=self.values[rows])

    def split(self, size: int = 1) -> list["Block"]:
        """Return these circuits in blocks of `size`."""
        return [self.rows(slice(start, start + size)) for start in range(0, len(self), size)]

    def with_body(self, body: QuantumCircuit, measured: Sequence[int] | None = None) -> "Block":
        """Return these circuits with an equivalent body, which may use fewer parameters."""
        values = self.values
        if body.num_parameters != self.body.num_parameters:
            kept = set(body.parameters)
            values = values[:, [parameter in kept for parameter in self.body.parameters]]
        return replace(self, body=body, measured=tuple(measured or self.measured), values=values)

    def moved(self, places: dict[int, int], width: int) -> "Block":
        """Return these circuits on `width` qubits, with each active qubit q at `places[q]`."""
        body = empty_like(self.body, QuantumRegister(width, "q"), self.body.cregs)
        measured = [places[qubit] for qubit in self.measured]
        if len(places) == self.body.num_qubits and not (self.monitored or body.num_stretches):
            order = [places[qubit] for qubit in range(len(places))]
            body.compose(self.body, order, inplace=True, copy=False)
            body.global_phase = 0
            return self.with_body(body, measured)
        qubits = {self.body.qubits[old]: body.qubits[new] for old, new in places.items()}
        for each in self.body.data:
            # Only barriers and delays reach idle qubits.
            if kept := [qubits[qubit] for qubit in each.qubits if qubit in qubits]:
                if len(kept) < len(each.qubits):
                    body.barrier(kept)
                else:
                    body._append(each.replace(qubits=kept))
        return self.with_body(body, measured)

    def compact(self) -> "Block":
        """Return these circuits without their idle qubits."""
        if len(self.active) == self.body.num_qubits:
            return self
        return self.moved({old: new for new, old in enumerate(self.active)}, len(self.active))


def side_by_side(patches: Sequence[list[Block]], masks: int) -> list[Block]:
    """Join the blocks of patches on disjoint qubits, whose circuits have `masks` rows each."""
    if len(patches) == 1:
        return patches[0]
    if any(len(blocks) > 1 for blocks in patches):
        patches = [[each for block in blocks for each in block.split(masks)] for blocks in patches]
    joined = []
    for blocks in zip(*patches, strict=True):
        body = QuantumCircuit(max(block.body.num_qubits for block in blocks))
        for patch, block in enumerate(blocks):
            # Patches' templates share parameter names. These also sort in the patches' order.
            own = ParameterVector(f"patch{patch:04}", block.body.num_parameters)
            body.compose(block.body.assign_parameters(list(own)), inplace=True, copy=False)
        measured = tuple(qubit for block in blocks for qubit in block.measured)
        widths = tuple(len(block.measured) for block in blocks)
        joined.append(Block(body, measured, np.hstack([b.values for b in blocks]), widths=widths))
    return joined


def chunk_size(blocks: Sequence[Block], *, states: int = 1) -> int:
    """Return how many such circuits Aer is to take at once, if each is `states` statevectors."""
    gates = 1 + max(len(block.body.data) for block in blocks)
    updates = gates * states << max(len(block.active) for block in blocks)
    return max(1, min(_CHUNK_GATES // gates, most_at_once(blocks), _CHUNK_UPDATES // updates))


def most_at_once(blocks: Sequence[Block]) -> int:
    """Return how many such circuits, and their counts, may be held at once."""
    gates = 1 + max(len(block.body.data) for block in blocks)
    # A row of a template is only its angles.
    room = _CHUNK_ANGLES if len(blocks) == 1 and blocks[0].values.size else _CHUNK_GATES
    return max(1, min(room // gates, _CHUNK_CELLS >> len(blocks[0].measured)))


def chunks(rows: range, size: int) -> list[range]:
    """Return consecutive runs of at most `size` circuits."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@cache
def kind_of(name: str) -> str:
    """Return an operation's name, with IBM's `measure_2`, `reset_2` and the like as plain ones."""
    return re.sub(r"^(measure|reset|measure_reset)_\d+$", r"\1", name)


def no_values() -> Floats:
    """Return the table of one circuit without parameters."""
    return np.empty((1, 0))


def instructions(circuit: QuantumCircuit) -> Iterator[CircuitInstruction]:
    """Yield every instruction, each control-flow one followed by those inside it."""
    for each in circuit.data:
        yield each
        if each.is_control_flow():
            for inner in each.operation.blocks:
                yield from instructions(inner)


def names_in(circuit: QuantumCircuit) -> frozenset[str]:
    """Return the names of a circuit's operations, at any depth."""
    if circuit.has_control_flow_op():
        return frozenset(each.name for each in instructions(circuit))
    return frozenset(circuit.count_ops())


def foreign_names(circuit: QuantumCircuit) -> frozenset[str]:
    """Return the names of the operations that are not Qiskit's standard ones."""
    return names_in(circuit) - _STANDARD


def empty_like(circuit: QuantumCircuit, qubits: Any, registers: Sequence[Any]) -> QuantumCircuit:
    """Return an empty circuit on other qubits and registers, with the stretches of `circuit`."""
    empty = QuantumCircuit(qubits, *registers)
    for stretch in circuit.iter_declared_stretches():
        empty.add_stretch(stretch)
    return empty


def rewrite(
    circuit: QuantumCircuit, change: Callable[[CircuitInstruction], Iterable[CircuitInstruction]]
) -> QuantumCircuit:
    """Return a copy with each instruction, at any depth, replaced by what `change` gives."""
    result = circuit.copy_empty_like()
    for each in circuit.data:
        if each.is_control_flow():
            inner = [rewrite(block, change) for block in each.operation.blocks]
            each = each.replace(operation=each.operation.replace_blocks(inner))
        for changed in change(each):
            result._append(changed)
    return result


def plainly(block: Block, keep: Collection[str] = ()) -> Block:
    """Return the block without what only a chip can run, unless that is named in `keep`.

    Variants of `measure` and `reset` become the plain ones, and stretches shrink to nothing.
    """
    variants = {name for name in block.operations if kind_of(name) != name and name not in keep}
    stretched = "delay" in block.operations and "delay" not in keep
    if not variants and not stretched:
        return block

    def change(each: CircuitInstruction) -> list[CircuitInstruction]:
        if each.name in variants:
            return [each.replace(operation=Measure() if each.clbits else Reset())]
        shrinks = stretched and each.name == "delay" and each.operation.unit == "expr"
        return [] if shrinks and any(expr.iter_identifiers(each.operation.duration)) else [each]

    return block.with_body(rewrite(block.body, change))
