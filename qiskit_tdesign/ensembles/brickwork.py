"""Circuits of Haar-random two-qubit gates: plain, noisy and monitored LRCs.

A gate is drawn in its KAK form: Haar-random one-qubit gates around a core of three CZs, whose
three angles follow the law that the Haar measure gives them. A product of independent Haar-random
one-qubit gates is again one, so a single `u` serves between two cores.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Instruction

from qiskit_tdesign.arrays import Bools, Floats

RECORD_REGISTER = "record"

Layers = Sequence[Sequence[tuple[int, int]]]
# What to apply ("u", "core", "measure" or "layer_end"), and to which qubits.
_Step = tuple[str, tuple[int, ...]]

_PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


class BrickworkPattern:
    """The gates of an LRC, with the measurements of one monitored circuit if there are any."""

    def __init__(
        self, n: int, layers: Layers, noise: float = 0, measured: Bools | None = None
    ) -> None:
        self._n, self._noise = n, noise
        self._steps = list(_steps(layers, measured))
        kinds = np.array([kind for kind, _ in self._steps])
        self._is_core = kinds[(kinds == "u") | (kinds == "core")] == "core"
        self._num_measurements = int((kinds == "measure").sum())
        self.num_angles = 3 * len(self._is_core)

    def draw(self, rng: np.random.Generator, num_circuits: int) -> Floats:
        """Return one row of angles for each circuit."""
        angles = np.empty((num_circuits, len(self._is_core), 3))
        for slots, law in ((self._is_core, _core_angles), (~self._is_core, _euler_angles)):
            angles[:, slots] = law(rng, num_circuits * slots.sum()).reshape(num_circuits, -1, 3)
        return angles.reshape(num_circuits, -1)

    def build(self, angles: Iterable[Any]) -> QuantumCircuit:
        """Return the circuit, without final measurements, at these numbers or parameters."""
        circuit = QuantumCircuit(self._n)
        record = ClassicalRegister(self._num_measurements, RECORD_REGISTER)
        if record:
            circuit.add_register(record)
        noise = _depolarising(self._noise) if self._noise else None
        remaining, bits = iter(angles), iter(record)
        for kind, qubits in self._steps:
            if kind == "u":
                circuit.u(*islice(remaining, 3), *qubits)
            elif kind == "core":
                _append_core(circuit, *qubits, *islice(remaining, 3))
            elif kind == "measure":
                circuit.measure(*qubits, next(bits))
            else:
                _end_layer(circuit, noise)
        return circuit


def _steps(layers: Layers, measured: Bools | None) -> Iterator[_Step]:
    # Depolarising noise commutes with `u`, so only a measurement makes a qubit need another.
    randomised: set[int] = set()
    for layer, pairs in enumerate(layers):
        for pair in pairs:
            yield from (("u", (qubit,)) for qubit in pair if qubit not in randomised)
            yield "core", pair
            yield from (("u", (qubit,)) for qubit in pair)
            randomised.update(pair)
        yield "layer_end", ()
        if measured is not None and layer < len(measured):
            for qubit in np.flatnonzero(measured[layer]).tolist():
                yield "measure", (qubit,)
                randomised.discard(qubit)


def _append_core(circuit: QuantumCircuit, low: int, high: int, *angles: Any) -> None:
    # Up to one-qubit gates this is exp(i(aXX + bYY + cZZ)/2) at the angles a + π/2, b and c.
    circuit.cz(low, high)
    circuit.sx(low)
    circuit.rz(angles[0], low)
    circuit.ry(angles[1], high)
    circuit.cz(low, high)
    circuit.sx(low)
    circuit.ry(angles[2], high)
    circuit.cz(low, high)


def _end_layer(circuit: QuantumCircuit, noise: Instruction | None) -> None:
    if noise is not None:
        for qubit in circuit.qubits:
            circuit.append(noise, [qubit], copy=False)
    if circuit.num_qubits == 2:
        # Every gate acts on the one pair, and a transpiler would merge them all.
        circuit.barrier()


def _depolarising(p: float) -> Instruction:
    weights = np.array([1 - 3 * p / 4, *[p / 4] * 3])
    return Instruction("kraus", 1, 0, list(np.sqrt(weights)[:, None, None] * _PAULIS))


def _euler_angles(rng: np.random.Generator, count: int) -> Floats:
    angles = rng.uniform(-np.pi, np.pi, (count, 3))
    angles[:, 0] = np.arccos(angles[:, 0] / np.pi)
    return angles


def _core_angles(rng: np.random.Generator, count: int) -> Floats:
    # Under the Haar measure the density of (a, b, c) is the product over their pairs of
    # |cos 2a − cos 2b|. That is at most 2, and about one uniform proposal in four is kept.
    kept = np.empty((0, 3))
    while len(kept) < count:
        proposed = rng.uniform(0, np.pi / 2, (3, 4 * (count - len(kept)) + 32))
        x, y, z = np.cos(2 * proposed)
        accepted = rng.uniform(0, 2, len(x)) < np.abs((x - y) * (y - z) * (z - x))
        kept = np.concatenate([kept, proposed.T[accepted]])
    # The fold into [0, π/2] loses the sign of abc, which tells a gate from its mirror image.
    angles = kept[:count]
    angles[:, 2] *= rng.choice([-1, 1], count)
    angles[:, 0] += np.pi / 2
    return angles
