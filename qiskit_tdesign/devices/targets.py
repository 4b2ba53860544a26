"""What a Qiskit Target says about qubits and couplers, and the part of it that a chain uses."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from qiskit.circuit import Gate
from qiskit.transpiler import Target

from qiskit_tdesign.ensembles.graphs import Pair as Pair

# Calibration reports a broken element with an error of 1. Nothing near that carries information.
DEAD_ERROR = 0.4


def coupler_errors(target: Target) -> dict[Pair, float] | None:
    """Return the best two-qubit error of each coupled pair (low, high); None if all-to-all."""
    errors: dict[Pair, float] = {}
    for qubits, error in _errors(target, _gate_names(target, 2)):
        if qubits is None:
            return None
        pair = (min(qubits), max(qubits))
        errors[pair] = min(error, errors.get(pair, 1.0))
    return errors if errors else None


def qubit_errors(target: Target) -> tuple[dict[int, float], dict[int, float]]:
    """Return each qubit's readout error and worst one-qubit gate error; 1 where it has neither."""

    def worst(names: Sequence[str]) -> dict[int, float]:
        found = list(_errors(target, names))
        everywhere = not found or any(qubits is None for qubits, _ in found)
        errors = dict.fromkeys(range(target.num_qubits), 0.0) if everywhere else {}
        for qubits, error in found:
            if qubits is not None:
                errors[qubits[0]] = max(error, errors.get(qubits[0], 0.0))
        return {qubit: errors.get(qubit, 1.0) for qubit in range(target.num_qubits)}

    return worst(["measure"] if "measure" in target else []), worst(_gate_names(target, 1))


def calibration(target: Target | None) -> list[Any]:
    """Return all of a target that a simulation of it goes by, as plain values."""
    if target is None:
        return []
    gates = {
        name: {at: each and (each.duration, each.error) for at, each in target[name].items()}
        for name in target.operation_names
    }
    qubits = [each and (each.t1, each.t2, each.frequency) for each in target.qubit_properties or ()]
    return [target.dt, gates, qubits]


def bounded_gates(target: Target) -> set[str]:
    """Return the gates that take only some angles, as IBM's rzz does."""
    return set(filter(target.gate_has_angle_bounds, target.operation_names))


def restrict(target: Target, chain: Sequence[int], *, without: Collection[str] = ()) -> Target:
    """Return the instructions within `chain`, on qubits numbered by their place in it.

    Error rates are left out, so that no pass can trade exactness against them.
    """
    places = {qubit: place for place, qubit in enumerate(chain)}
    part = Target(num_qubits=len(chain), dt=target.dt)
    for name in sorted(set(target.operation_names) - set(without)):
        operation = target.operation_from_name(name)
        if inspect.isclass(operation) or None in target[name]:
            if inspect.isclass(operation) or operation.num_qubits <= len(chain):
                part.add_instruction(operation, name=name)
        elif inside := [qubits for qubits in target[name] if places.keys() >= set(qubits)]:
            local = dict.fromkeys(tuple(places[qubit] for qubit in each) for each in inside)
            part.add_instruction(operation, local, name=name)
    return part


def _gate_names(target: Target, num_qubits: int) -> list[str]:
    operations = {name: target.operation_from_name(name) for name in target.operation_names}
    return [
        name
        for name, operation in operations.items()
        if isinstance(operation, Gate) and operation.num_qubits == num_qubits
    ]


def _errors(target: Target, names: Sequence[str]) -> Iterator[tuple[Any, float]]:
    for name in names:
        for qubits, properties in target[name].items():
            yield qubits, getattr(properties, "error", None) or 0.0
