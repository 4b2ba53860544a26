"""A digest of all that bears on a run's counts, which tells a repeated call from a different one.

It is the same in any process. A chain of our own choosing and a real device's error rates are no
part of it, since they change with each calibration.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from functools import partial
from inspect import isroutine
from numbers import Real
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Bit, ClassicalRegister, Instruction, ParameterExpression
from qiskit.circuit.classical import expr

from qiskit_tdesign.options import RunOptions
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runs.experiments import Request

# Addresses and UUIDs, in what objects print of themselves.
_MADE_UP = re.compile(r"0x[0-9a-f]{6,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Caches, and what differs from one process to the next.
_INCIDENTAL = {"_definition", "_id", "_hash"}
# Past this, an option is a client or the like, and no setting.
_MOST_LEVELS = 12


def fingerprint(runner: Runner, request: Request, options: RunOptions) -> str:
    """Return the digest of a request."""
    patches = [
        (workload.digest(_outline), qubits and list(qubits)) for workload, qubits in request.patches
    ]
    asked = (request.seed, options.shots, options.symmetrize_readout)
    idle = ["idle noise"] * (options.idle_noise and not runner.paid)
    return digest((backend_digest(runner), patches, *asked, *idle))


def backend_digest(runner: Runner) -> str:
    """Return the digest of a backend and its options."""
    return digest((runner.device.name, _plain(runner.identity(), {})))


def digest(value: object) -> str:
    """Return the digest of plain values."""
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _outline(circuit: QuantumCircuit) -> list[Any]:
    """Return what a circuit does as plain values."""
    places = {bit: place for place, bit in enumerate(circuit.qubits + circuit.clbits)}
    return [
        (
            [places[bit] for bit in each.qubits + each.clbits],
            [each.name, each.label, *map(str, each.params)]
            if each.is_standard_gate()
            else _plain(each.operation, places),
        )
        for each in circuit.data
    ]


def definition_of(operation: Any, params: Iterable[Any]) -> QuantumCircuit | None:
    """Return an operation's gates if it has only a name and angles, which may stand for any."""
    angles = all(isinstance(each, Real | ParameterExpression) for each in params)
    return getattr(operation, "definition", None) if angles else None


def _plain(value: Any, places: Mapping[Bit, int], levels: int = _MOST_LEVELS) -> Any:
    """Return everything that an object holds, so that no kind of setting can be overlooked."""
    inner = partial(_plain, places=places, levels=levels - 1)
    if isinstance(value, Real | str):
        return value if isinstance(value, str) else float(value)
    if isinstance(value, QuantumCircuit):
        return _outline(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.tobytes()
    if isinstance(value, Instruction) and (gates := definition_of(value, value.params)) is not None:
        return value.label, _outline(gates)
    if not levels or isroutine(value) or isinstance(value, type):
        return type(value).__name__
    if isinstance(value, Mapping):
        return sorted((str(k), inner(v)) for k, v in value.items() if k not in _INCIDENTAL)
    if isinstance(value, list | tuple | np.ndarray | Set):
        return sorted(map(str, value)) if isinstance(value, Set) else list(map(inner, value))
    if getattr(value, "__dict__", None) and not isinstance(value, Enum | ParameterExpression):
        return type(value).__name__, inner(vars(value))
    return _printed(value, places)


def _printed(value: Any, places: Mapping[Bit, int]) -> str:
    """Return an object's repr without what Qiskit makes up, such as the names of bits."""
    text = repr(value)
    named = (
        [each.var for each in expr.iter_vars(value)] if isinstance(value, expr.Expr) else [value]
    )
    for each in named:
        if isinstance(each, Bit | ClassicalRegister):
            bits = [each] if isinstance(each, Bit) else each
            text = text.replace(repr(each), str([places.get(bit) for bit in bits]))
    return _MADE_UP.sub("", text)
