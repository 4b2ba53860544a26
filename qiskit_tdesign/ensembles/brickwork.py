"""Circuits in layers of two-qubit gates: brickworks, and plain, noisy and monitored LRCs.

A Haar-random gate is drawn in its KAK form: Haar-random one-qubit gates around a core of three CZs,
whose three angles follow the law that the Haar measure gives them. A product of independent
Haar-random one-qubit gates is again one, so a single `u` serves between two cores.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Instruction

from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.ensembles.gates import (
    HAAR,
    PAULIS,
    SINGLE_ANGLES,
    SINGLES,
    SQRT,
    FixedGate,
    Gate,
)
from qiskit_tdesign.ensembles.graphs import Layers

RECORD_REGISTER = "record"

# What to apply, and to which qubits: a kind of one-qubit gate, "core", a two-qubit gate that is not
# random, "measure" or "layer_end".
_Step = tuple[Gate, tuple[int, ...]]


class BrickworkPattern:
    """Such circuits' gates, with the measurements of one monitored circuit if there are any."""

    def __init__(
        self,
        n: int,
        layers: Layers,
        gates: Sequence[Gate],
        single: str | None,
        noise: float,
        measured: Bools | None,
    ) -> None:
        self._n, self._single, self._noise = n, single, noise
        self._steps = list(_steps(n, layers, gates, single, measured))
        random = [(kind, at[0]) for kind, at in self._steps if kind in ("core", *SINGLES)]
        self._kinds, self._qubits = map(np.array, zip(*random, strict=True))
        self._num_measurements = sum(kind == "measure" for kind, _ in self._steps)
        self.num_angles = 3 * len(random)

    def draw(self, rng: np.random.Generator, num_circuits: int) -> Floats:
        """Return one row of angles for each circuit."""
        angles = np.empty((num_circuits, len(self._kinds), 3))
        for kind, law in (("core", _core_angles), (HAAR, _euler_angles)):
            slots = self._kinds == kind
            angles[:, slots] = law(rng, num_circuits * slots.sum()).reshape(
                num_circuits, slots.sum(), 3
            )
        if (table := SINGLE_ANGLES.get(self._single or HAAR)) is not None:
            for qubit in range(self._n):
                slots = (self._kinds == self._single) & (self._qubits == qubit)
                # Each is the one before, moved on through the table.
                moves = rng.integers(self._single == SQRT, len(table), (num_circuits, slots.sum()))
                start = rng.integers(len(table), size=(num_circuits, 1))
                angles[:, slots] = table[(start + moves.cumsum(axis=1)) % len(table)]
        return angles.reshape(num_circuits, -1)

    def build(self, angles: Iterable[Any]) -> QuantumCircuit:
        """Return the circuit, without final measurements, at these numbers or parameters."""
        circuit = QuantumCircuit(self._n)
        record = ClassicalRegister(self._num_measurements, RECORD_REGISTER)
        if record:
            circuit.add_register(record)
        noise = _depolarising(self._noise) if self._noise else None
        remaining, bits, built = iter(angles), iter(record), cache(FixedGate.build)
        for kind, qubits in self._steps:
            if isinstance(kind, FixedGate):
                circuit.append(built(kind), qubits, copy=False)
            elif kind in SINGLES:
                circuit.u(*islice(remaining, 3), *qubits)
            elif kind == "core":
                _append_core(circuit, *qubits, *islice(remaining, 3))
            elif kind == "iswap" and self._single != SQRT:
                _append_bare_iswap(circuit, *qubits)
            elif kind == "measure":
                circuit.measure(*qubits, next(bits))
            elif kind == "layer_end":
                _end_layer(circuit, noise)
            else:
                getattr(circuit, kind)(*qubits)
        return circuit


def _steps(
    n: int, layers: Layers, gates: Sequence[Gate], single: str | None, measured: Bools | None
) -> Iterator[_Step]:
    # A Haar-random gate absorbs any other, and a Clifford another Clifford. Depolarising noise
    # commutes with them, so only a two-qubit gate or a measurement makes a qubit need a new one.
    latest: dict[int, str] = {}

    def randomise(qubits: Iterable[int], kind: str | None) -> Iterator[_Step]:
        for qubit in qubits:
            if kind is not None and (kind == SQRT or latest.get(qubit) not in (HAAR, kind)):
                latest[qubit] = kind
                yield kind, (qubit,)

    yield from randomise(range(n), single)
    for layer, (pairs, gate) in enumerate(zip(layers, gates, strict=True)):
        around = HAAR if gate == HAAR else None
        for pair in pairs:
            yield from randomise(pair, around)
            yield "core" if around else gate, pair
            latest.update(dict.fromkeys(pair, ""))
            yield from randomise(pair, around)
        yield from randomise(range(n), single)
        yield "layer_end", ()
        if measured is not None and layer < len(measured):
            for qubit in np.flatnonzero(measured[layer]).tolist():
                yield "measure", (qubit,)
                latest[qubit] = ""


def _append_bare_iswap(circuit: QuantumCircuit, *pair: int) -> None:
    # An iSWAP but for one-qubit Cliffords, which the random gates on either side absorb.
    circuit.cz(*pair)
    circuit.sx(pair)
    circuit.cz(*pair)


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
    return Instruction("kraus", 1, 0, list(np.sqrt(weights)[:, None, None] * PAULIS))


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
