"""Users' gates that bear the name of another, by which backends would run them."""

from contextlib import suppress
from functools import cache

from qiskit.circuit import Gate
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator
from qiskit_aer import AerSimulator

_STANDARD = get_standard_gate_name_mapping()


def misleads(gate: Gate) -> bool:
    """Whether a gate, or one within it, must be replaced by its definition to be run rightly."""
    if gate.base_class.__module__.startswith("qiskit.circuit.library") or gate.definition is None:
        return False
    if isinstance(standard := _STANDARD.get(gate.name), Gate):
        # OpenQASM files define some standard gates afresh, and those stay as they are.
        with suppress(QiskitError, TypeError):
            return not Operator(gate).equiv(standard.base_class(*gate.params))
        return True
    inner = (each.operation for each in gate.definition.data if not each.is_standard_gate())
    return gate.name in _names_of_aer() or any(isinstance(g, Gate) and misleads(g) for g in inner)


@cache
def _names_of_aer() -> frozenset[str]:
    return frozenset({*AerSimulator().operation_names, *_STANDARD, "barrier"})
