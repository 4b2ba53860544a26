"""Circuit number i of an ensemble at a seed, however it is reached."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import ParameterVector

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.brickwork import BrickworkPattern, monitored_circuit
from qiskit_tdesign.ensembles.cliffords import clifford_circuit
from qiskit_tdesign.ensembles.descriptions import (
    RDC,
    Brickwork,
    Ensemble,
    Haar,
    MonitoredLRC,
    RandomClifford,
)
from qiskit_tdesign.ensembles.diagonal import DiagonalPattern
from qiskit_tdesign.ensembles.haar_states import HaarStatePattern
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.seeding import stream

FINAL_REGISTER = "meas"

MAX_ANGLES_PER_CIRCUIT = 2**20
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


class Source(ABC):
    """The endless run of circuits that an ensemble and a seed stand for."""

    def __init__(self, ensemble: Ensemble, seed: int) -> None:
        self.ensemble = ensemble
        self.seed = seed

    @abstractmethod
    def circuit(self, index: int) -> QuantumCircuit:
        """Return a new measured circuit."""

    def _rng(self, purpose: str, *position: int) -> np.random.Generator:
        return np.random.default_rng(stream(self.seed, purpose, *position))


class TemplateSource(Source):
    """Circuits that differ only in their angles."""

    def __init__(self, ensemble: Ensemble, seed: int) -> None:
        super().__init__(ensemble, seed)
        self.pattern = _pattern(ensemble)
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


class CliffordSource(Source):
    """Cliffords after one shared preparation."""

    ensemble: RandomClifford

    @cached_property
    def preparation(self) -> QuantumCircuit | None:
        """The shared preparation, unmeasured."""
        if self.ensemble.preparation is None:
            return None
        pattern = _pattern(self.ensemble.preparation)
        return pattern.build(pattern.draw(self._rng("circuit preparation"), 1)[0].tolist())

    def circuit(self, index: int) -> QuantumCircuit:
        """Return a new measured circuit."""
        circuit = clifford_circuit(self.ensemble.n, self._rng("circuit clifford", index))
        if self.preparation is not None:
            clifford, circuit = circuit, self.preparation.copy()
            circuit.barrier()
            circuit.compose(clifford, inplace=True, copy=False)
        return _measured(circuit)


class MonitoredSource(Source):
    """LRCs that each have their own mid-circuit measurements."""

    ensemble: MonitoredLRC

    def circuit(self, index: int) -> QuantumCircuit:
        """Return a new measured circuit."""
        return _measured(monitored_circuit(self.ensemble, self._rng("circuit monitored", index)))


def source_of(ensemble: Ensemble, seed: int) -> Source:
    """Return the source of an ensemble's circuits."""
    if isinstance(ensemble, RandomClifford):
        return CliffordSource(ensemble, seed)
    if isinstance(ensemble, MonitoredLRC):
        return MonitoredSource(ensemble, seed)
    return TemplateSource(ensemble, seed)


def _pattern(ensemble: Ensemble) -> Pattern:
    pattern: Pattern
    if isinstance(ensemble, Haar):
        pattern = HaarStatePattern(ensemble.n)
    elif isinstance(ensemble, Brickwork):
        pattern = BrickworkPattern(ensemble)
    elif isinstance(ensemble, RDC):
        pattern = DiagonalPattern(ensemble)
    else:
        raise TDesignError(f"{ensemble!r} has no circuits. Use an ensemble such as LRC or Haar.")
    if pattern.num_angles > MAX_ANGLES_PER_CIRCUIT:
        raise TDesignError(
            f"Too many gates: a circuit of {ensemble!r} has {pattern.num_angles:,} angles, and "
            f"the limit is {MAX_ANGLES_PER_CIRCUIT:,}. Use fewer iterations, or `simulate`, "
            "which builds no circuits."
        )
    return pattern


def _measured(circuit: QuantumCircuit) -> QuantumCircuit:
    final = ClassicalRegister(circuit.num_qubits, FINAL_REGISTER)
    circuit.add_register(final)
    circuit.barrier()
    circuit.measure(circuit.qubits, final)
    return circuit
