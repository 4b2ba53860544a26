"""The gates that a brickwork may be made of, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats
from qiskit_tdesign.errors import TDesignError

HAAR, SQRT = "haar", "sqrt"
PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])

_QUARTERS = np.pi / 2 * np.arange(4)
# The angles of `u` for each one-qubit gate of a finite set.
SINGLE_ANGLES: dict[str, Floats] = {
    "clifford": np.array(
        [*product([0, np.pi], _QUARTERS, [0]), *product([np.pi / 2], _QUARTERS, _QUARTERS)]
    ),
    # √X, √Y and √W, where W is (X + Y) / √2.
    SQRT: np.pi / 4 * np.array([[2, -2, 2], [2, 0, 0], [2, -1, 1]]),
}
SINGLES = (HAAR, *SINGLE_ANGLES)

_MATRICES = {
    "iswap": np.array([[1, 0, 0, 0], [0, 0, 1j, 0], [0, 1j, 0, 0], [0, 0, 0, 1]]),
    "cz": np.diag([1, 1, 1, -1 + 0j]),
}


@dataclass(frozen=True, repr=False)
class FixedGate:
    """A two-qubit gate of the user's.

    Attributes:
        name: That of one of Qiskit's standard gates, or "unitary".
        angles: The standard gate's parameters.
        matrix: The real and imaginary part of each entry, row by row.
    """

    name: str
    angles: tuple[float, ...]
    matrix: tuple[float, ...]

    def __repr__(self) -> str:
        angles = ", ".join(f"{angle:.6g}" for angle in self.angles)
        return f"<{self.name}{f'({angles})' * bool(angles)} gate>"

    def build(self) -> Any:
        """Return the gate as Qiskit's."""
        from qiskit.circuit.library import UnitaryGate, get_standard_gate_name_mapping

        standard = get_standard_gate_name_mapping().get(self.name)
        return standard.base_class(*self.angles) if standard else UnitaryGate(matrix_of(self))


# A name stands for `HAAR` or one of the matrices above.
Gate = str | FixedGate


def matrix_of(gate: Gate) -> Complexes:
    """Return a gate that is not random, with its first qubit as the lower bit."""
    if isinstance(gate, str):
        return _MATRICES[gate]
    return np.array(gate.matrix).view(complex).reshape(4, 4)


def matrices_of_u(angles: Floats) -> Complexes:
    """Return the matrix of `u` for each row of angles."""
    theta, phi, lam = angles.T
    cos, sin = np.cos(theta / 2), np.sin(theta / 2)
    rows = [cos, -np.exp(1j * lam) * sin, np.exp(1j * phi) * sin, np.exp(1j * (phi + lam)) * cos]
    return np.stack(rows, axis=1).reshape(-1, 2, 2)


def checked_gate(given: Any) -> Gate:
    """Read a name, a Qiskit gate, or the record of one."""
    if isinstance(given, FixedGate):
        return given
    if isinstance(given, str) and given.lower() in (HAAR, *_MATRICES):
        return given.lower()
    try:
        if isinstance(given, Mapping):
            numbers = (tuple(map(float, given[key])) for key in ("angles", "matrix"))
            gate = FixedGate(str(given["name"]), *numbers)
        else:
            gate = _from_qiskit(given)
        if np.allclose(matrix_of(gate) @ matrix_of(gate).conj().T, np.eye(4)):
            return gate
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise TDesignError(
        f'gate must be "iswap", "cz", "haar" or a Qiskit gate on two qubits with no unbound '
        f"parameters, not {given!r:.80}."
    )


def _from_qiskit(given: Any) -> FixedGate:
    from qiskit.circuit.library import get_standard_gate_name_mapping
    from qiskit.exceptions import QiskitError
    from qiskit.quantum_info import Operator

    standard = get_standard_gate_name_mapping()
    gate = standard[given.lower()] if isinstance(given, str) else given
    try:
        matrix = tuple(np.ascontiguousarray(Operator(gate).data).view(float).ravel().tolist())
    except QiskitError as error:
        raise ValueError from error
    if gate.name in standard and isinstance(gate, standard[gate.name].base_class):
        return FixedGate(gate.name, tuple(map(float, gate.params)), matrix)
    return FixedGate("unitary", (), matrix)
