"""A calibrated chip's noise as Pauli transfer matrices.

These are the channels of Aer's `NoiseModel.from_backend`, in closed form. Building that model and
converting its errors would take longer than most whole runs.
"""

import math
from functools import reduce
from typing import Any

import numpy as np
from qiskit.circuit import Gate
from qiskit.transpiler import Target
from qiskit.utils import apply_prefix

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.errors import TDesignError


class ChipNoise:
    """Each gate depolarises its qubits, and they relax for as long as it lasts."""

    def __init__(self, target: Target) -> None:
        self._target = target

    def after(self, name: str, qubits: tuple[int, ...], duration: Any = None) -> Floats | None:
        """Return the noise that follows an operation, given a delay's duration and its unit."""
        if name == "measure":
            return None
        channels = [self._of_gate(name, qubits)]
        if name == "delay":
            channels.append(self._relaxation(qubits, self._seconds(*duration)))
        found = [channel for channel in channels[::-1] if channel is not None]
        return reduce(np.matmul, found) if found else None

    def confusion(self, qubit: int) -> Floats:
        """Return the chance of reading each value (columns) when a qubit holds each (rows)."""
        properties = self._properties("measure", (qubit,))
        error = getattr(properties, "error", None) or 0
        up, down = (getattr(properties, f"prob_meas{b}_prep{1 - b}", error) for b in (1, 0))
        return np.array([[1 - up, up], [down, 1 - down]], float)

    def _properties(self, name: str, qubits: tuple[int, ...]) -> Any:
        return self._target[name].get(qubits) if name in self._target else None

    def _seconds(self, duration: float, unit: str) -> float:
        if unit == "dt" and not self._target.dt:
            raise TDesignError("A delay is given in dt, and the backend has no dt. Use seconds.")
        return float(duration * self._target.dt if unit == "dt" else apply_prefix(duration, unit))

    def _of_gate(self, name: str, qubits: tuple[int, ...]) -> Floats | None:
        if (properties := self._properties(name, qubits)) is None:
            return None
        relaxation, size = self._relaxation(qubits, properties.duration), 2 ** len(qubits)
        channel = np.eye(size**2) if relaxation is None else relaxation
        fidelity = (np.trace(channel) / size + 1) / (size + 1)
        error = min(properties.error or 0, size / (size + 1))
        if not isinstance(self._target.operation_from_name(name), Gate) or error <= 1 - fidelity:
            return relaxation
        # Whatever of the reported error relaxation leaves unexplained.
        rate = min(size * (error - 1 + fidelity) / (size * fidelity - 1), size**2 / (size**2 - 1))
        return np.asarray(channel * [1, *[1 - rate] * (size**2 - 1)])

    def _relaxation(self, qubits: tuple[int, ...], seconds: float | None) -> Floats | None:
        if not seconds or not self._target.qubit_properties:
            return None
        channel: Floats = np.eye(1)
        for qubit in qubits:
            own = self._target.qubit_properties[qubit]
            t1, t2 = (getattr(own, name, None) or math.inf for name in ("t1", "t2"))
            along, across = math.exp(-seconds / t1), math.exp(-seconds / min(t2, 2 * t1))
            single = np.diag([1, across, across, along])
            single[3, 0] = 1 - along
            channel = np.kron(single, channel)
        return channel
