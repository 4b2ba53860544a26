"""Circuit number i of an ensemble at a seed, however it is reached."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import ParameterVector

from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.ensembles.cliffords import clifford_circuit
from qiskit_tdesign.seeding import stream

FINAL_REGISTER = "meas"

# Angles are drawn a block of circuits at a time. These sizes are part of what a seed means.
_BLOCK_ANGLES = 2**20
_BLOCK_CIRCUITS = 256


class Pattern(Protocol):
    """A fixed arrangement of gates, and the law of their angles."""

    num_angles: int

    def draw(self, rng: np.random.Generator, num_circuits: int) -> Floats:
        """Return one row of angles for each circuit."""

    def build(self, angles: Iterable[Any]) -> QuantumCircuit:
        """Return the circuit, without final measurements, at these numbers or parameters."""


@dataclass
class Source(ABC):
    """The endless run of circuits that an ensemble and a seed stand for."""

    seed: int

    @abstractmethod
    def circuit(self, index: int) -> QuantumCircuit:
        """Return a new measured circuit."""

    def _rng(self, purpose: str, *position: int) -> np.random.Generator:
        return np.random.default_rng(stream(self.seed, purpose, *position))


class TemplateSource(Source):
    """Circuits that differ only in their angles."""

    def __init__(self, seed: int, pattern: Pattern) -> None:
        super().__init__(seed)
        self.pattern = pattern
        self._block_size = min(_BLOCK_CIRCUITS, _BLOCK_ANGLES // self.pattern.num_angles)
        self._latest_block: tuple[int, Floats] = (-1, np.empty(0))

    @cached_property
    def template(self) -> QuantumCircuit:
        """The measured circuit over one ParameterVector."""
        return _measured(self.pattern.build(ParameterVector("t", self.pattern.num_angles)))

    def angles(self, index: int) -> Floats:
        """Return the angles of one circuit."""
        wanted, row = divmod(index, self._block_size)
        number, block = self._latest_block
        if number != wanted:
            block = self.pattern.draw(self._rng("circuit angles", wanted), self._block_size)
            self._latest_block = wanted, block
        return np.array(block[row])

    def circuit(self, index: int) -> QuantumCircuit:
        """Return a new measured circuit."""
        return self.template.assign_parameters(self.angles(index))


@dataclass
class CliffordSource(Source):
    """Cliffords after one shared preparation, which is drawn from `pattern`."""

    n: int
    pattern: Pattern | None

    @cached_property
    def preparation(self) -> QuantumCircuit | None:
        """The shared preparation, unmeasured."""
        if self.pattern is None:
            return None
        return _one_of(self.pattern, self._rng("circuit preparation"))

    def circuit(self, index: int) -> QuantumCircuit:
        """Return a new measured circuit."""
        circuit = clifford_circuit(self.n, self._rng("circuit clifford", index))
        if self.preparation is not None:
            clifford, circuit = circuit, self.preparation.copy()
            circuit.barrier()
            circuit.compose(clifford, inplace=True, copy=False)
        return _measured(circuit)


@dataclass
class MonitoredSource(Source):
    """LRCs that each have their own mid-circuit measurements."""

    places: tuple[int, int]  # The gaps between layers, and the qubits.
    p: float
    pattern: Callable[[Bools], Pattern]

    def circuit(self, index: int) -> QuantumCircuit:
        """Return a new measured circuit."""
        rng = self._rng("circuit monitored", index)
        return _measured(_one_of(self.pattern(rng.random(self.places) < self.p), rng))


def _one_of(pattern: Pattern, rng: np.random.Generator) -> QuantumCircuit:
    return pattern.build(pattern.draw(rng, 1)[0].tolist())


def _measured(circuit: QuantumCircuit) -> QuantumCircuit:
    final = ClassicalRegister(circuit.num_qubits, FINAL_REGISTER)
    circuit.add_register(final)
    circuit.barrier()
    circuit.measure(circuit.qubits, final)
    return circuit
