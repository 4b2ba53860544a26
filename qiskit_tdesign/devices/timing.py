"""How long compiled circuits take, and how long their qubits wait."""

from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Delay
from qiskit.transpiler import Target
from qiskit.utils import apply_prefix

from qiskit_tdesign.circuits.blocks import WAITS, Block

# A shorter wait is rounding.
_DIGITS_OF_A_SECOND = 12


def shot_duration(circuit: QuantumCircuit, target: Target | None) -> float:
    """Return the seconds along a compiled circuit's longest path."""
    return 0.0 if target is None else max(start for _, _, start in _backwards(circuit, target))


def with_waits(block: Block, target: Target) -> Block:
    """Return the circuits with a delay wherever a qubit waits between gates, and no others.

    Each gate runs as late as it can, as on IBM's devices. A qubit that waits for its first is in
    |0⟩, and comes to no harm.
    """
    backwards, next_use = [], dict.fromkeys(block.body.qubits, 0.0)
    for each, stop, start in _backwards(block.body, target):
        if each.name not in WAITS:
            for qubit in each.qubits:
                if wait := round(stop - next_use[qubit], _DIGITS_OF_A_SECOND):
                    backwards.append(CircuitInstruction(Delay(wait, "s"), [qubit]))
                next_use[qubit] = start
        # One of a parameter's length counts as none in the schedule, so it stays.
        if each.name != "delay" or each.is_parameterized():
            backwards.append(each)
    body = block.body.copy_empty_like()
    for each in reversed(backwards):
        body._append(each)
    return block.with_body(body)


def seconds_of(each: CircuitInstruction, qubits: tuple[int, ...], target: Target) -> float:
    """Return how long an instruction takes on these physical qubits."""
    if each.name != "delay":
        return property_of(target, each.name, qubits, "duration")
    duration, unit = each.operation.duration, each.operation.unit
    if not isinstance(duration, int | float):
        return 0.0
    return float(duration * (target.dt or 0) if unit == "dt" else apply_prefix(duration, unit))


def property_of(target: Target, name: str, qubits: tuple[int, ...], which: str) -> float:
    """Return an instruction's "error" or "duration", which is 0 where none is reported."""
    properties = target[name].get(qubits) if name in target else None
    return getattr(properties, which, None) or 0.0


def _backwards(
    circuit: QuantumCircuit, target: Target
) -> Iterator[tuple[CircuitInstruction, float, float]]:
    """Yield each instruction, last first, with how long before the end it stops and starts."""
    places = {qubit: place for place, qubit in enumerate(circuit.qubits)}
    clocks = [0.0] * circuit.num_qubits
    for each in reversed(circuit.data):
        qubits = tuple(places[qubit] for qubit in each.qubits)
        stop = max((clocks[qubit] for qubit in qubits), default=0)
        start = stop + seconds_of(each, qubits, target)
        for qubit in qubits:
            clocks[qubit] = start
        yield each, stop, start
