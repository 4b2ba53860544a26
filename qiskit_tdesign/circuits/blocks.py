"""Circuits as they travel to a backend: gates, final measurements and angles held apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import CircuitInstruction
from qiskit.converters import circuit_to_dag

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.sources import FINAL_REGISTER

CHANNELS = frozenset({"kraus", "quantum_channel", "superop"})
RESETS = frozenset({"reset", "initialize"})
WAITS = ("barrier", "delay")

Rewrite = Callable[[CircuitInstruction], CircuitInstruction | None]


@dataclass(frozen=True, eq=False)
class Block:
    """Circuits of one structure: one for each row of `values`.

    Attributes:
        body: All but the final measurements. Its clbits, if any, are the mid-circuit record.
        measured: The qubit that gives each bit of the outcome, lowest bit first.
        values: (circuits, parameters), in the order of `body.parameters`.
        transpiled: Whether a transpiler has already put the body on physical qubits.
    """

    body: QuantumCircuit
    measured: tuple[int, ...]
    values: Floats
    transpiled: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def operations(self) -> frozenset[str]:
        """The names of the body's operations, those inside control flow included."""
        if self.body.has_control_flow_op():
            return frozenset(each.name for each in instructions(self.body))
        return frozenset(self.body.count_ops())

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
        if not self.operations & RESETS:
            return False
        used: set[object] = set()
        for each in instructions(self.body):
            if each.name in RESETS and used.intersection(each.qubits):
                return True
            if each.name not in (*WAITS, "reset"):
                used.update(each.qubits)
        return False

    @property
    def mixed(self) -> bool:
        """Whether the state may be mixed even on a noiseless backend."""
        return bool(self.operations & CHANNELS) or self.resets

    @property
    def final_register(self) -> str:
        """The name of the register that `circuit` measures into."""
        name = FINAL_REGISTER
        while any(register.name == name for register in self.body.cregs):
            name += "_final"
        return name

    def circuit(self) -> QuantumCircuit:
        """Return the measured circuit, whose last register holds the outcome."""
        circuit = self.body.copy()
        final = ClassicalRegister(len(self.measured), self.final_register)
        circuit.add_register(final)
        circuit.barrier(self.measured)
        circuit.measure(self.measured, final)
        return circuit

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
        qubits = {self.body.qubits[old]: body.qubits[new] for old, new in places.items()}
        for each in self.body.data:
            # Only barriers and delays reach idle qubits.
            if kept := [qubits[qubit] for qubit in each.qubits if qubit in qubits]:
                if len(kept) < len(each.qubits):
                    body.barrier(kept)
                else:
                    body._append(each.replace(qubits=kept))
        return self.with_body(body, [places[qubit] for qubit in self.measured])

    def compact(self) -> "Block":
        """Return these circuits without their idle qubits."""
        if len(self.active) == self.body.num_qubits:
            return self
        return self.moved({old: new for new, old in enumerate(self.active)}, len(self.active))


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


def empty_like(circuit: QuantumCircuit, qubits: Any, registers: Sequence[Any]) -> QuantumCircuit:
    """Return an empty circuit on other qubits and registers, with the variables of `circuit`."""
    empty = QuantumCircuit(qubits, *registers)
    for variable in circuit.iter_declared_vars():
        empty.add_uninitialized_var(variable)
    for stretch in circuit.iter_declared_stretches():
        empty.add_stretch(stretch)
    return empty


def rewrite(circuit: QuantumCircuit, change: Rewrite) -> QuantumCircuit:
    """Return a copy with each instruction changed, or left out where `change` gives None."""
    result = circuit.copy_empty_like()
    for each in circuit.data:
        if each.is_control_flow():
            inner = [rewrite(block, change) for block in each.operation.blocks]
            result._append(each.replace(operation=each.operation.replace_blocks(inner)))
        elif (changed := change(each)) is not None:
            result._append(changed)
    return result
