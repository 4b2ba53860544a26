"""Circuits as QPY, with other vendors' gates intact."""

import io
import warnings
from collections.abc import Sequence

from qiskit import QuantumCircuit, qpy
from qiskit.circuit import CircuitInstruction, Gate, library

from qiskit_tdesign.circuits.blocks import foreign_names, rewrite


def encode(circuits: Sequence[QuantumCircuit]) -> bytes:
    """Return circuits as QPY."""
    buffer = io.BytesIO()
    qpy.dump([rewrite(c, _unmistakable) if foreign_names(c) else c for c in circuits], buffer)
    return buffer.getvalue()


def decode(encoded: bytes) -> list[QuantumCircuit]:
    """Read what `encode` wrote."""
    with warnings.catch_warnings():
        # A gate's own definition uses only some of a template's parameters.
        warnings.filterwarnings("ignore", "The ParameterVector")
        return list(qpy.load(io.BytesIO(encoded)))


def _unmistakable(each: CircuitInstruction) -> list[CircuitInstruction]:
    """QPY goes by a class's name alone, and would read IonQ's MSGate back as Qiskit's."""
    gate = each.operation
    if (
        not isinstance(gate, Gate)
        or getattr(library, gate.base_class.__name__, gate.base_class) is gate.base_class
    ):
        return [each]
    plain = Gate(gate.name, gate.num_qubits, gate.params, gate.label)
    plain.definition = gate.definition
    return [each.replace(operation=plain)]
