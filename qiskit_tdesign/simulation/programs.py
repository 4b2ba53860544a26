"""What the engine runs: circuits of one shape, as steps on pairs of qubits."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats, Ints
from qiskit_tdesign.simulation.kernels.gates import GATE_SHAPE
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.transfers import Unravelling, unravel

# The purpose of the shots' random streams. Its text is part of what a seed means.
SHOTS = "brickwork"
NO_GATES = np.empty((0, 0, *GATE_SHAPE), np.float32)


class Layout(NamedTuple):
    """Where the steps act.

    Attributes:
        pairs: The lower and the higher qubit of each.
        openings: The step that opens each stage, with one more that closes the last.
    """

    pairs: Ints
    openings: Ints


class Monitoring(NamedTuple):
    """The measurements before each stage, in arrays of shape (batches, stages, lanes).

    Attributes:
        qubits: A bit for each qubit to measure.
        luck: A uniform number that decides the results.
        found: Gets those of the bits whose qubit was 1.
    """

    qubits: Ints
    luck: Floats
    found: Ints

    @classmethod
    def blank(cls, batches: int, stages: int) -> "Monitoring":
        """Return no measurements yet."""
        shape = (batches, stages, LANES)
        return cls(np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape, np.int32))


UNMONITORED = Monitoring.blank(0, 0)


@dataclass(frozen=True)
class Channels:
    """Each step's channel.

    Attributes:
        transfers: (batches, kinds, 16, 16, lanes), with one batch if all are alike.
        which: The kind of each step.
        shared: Whether all circuits have the same.
    """

    transfers: Floats
    which: Ints
    shared: bool

    def unravelled(self, circuit: int) -> Unravelling:
        """Return one circuit's channels, kind by kind."""
        if self.shared:
            return self._unravelled_once
        return unravel(self.transfers[circuit // LANES, ..., circuit % LANES])

    @cached_property
    def _unravelled_once(self) -> Unravelling:
        return unravel(self.transfers[0, ..., 0])


@dataclass(frozen=True)
class Program:
    """Batches of circuits with one layout. In each step any channel comes first, then any gate.

    Attributes:
        num_qubits: Those of the state.
        batches: How many there are.
        layout: Where the steps act.
        gates: (batches, steps, *GATE_SHAPE), or `NO_GATES` if the channels hold everything.
        channels: None if there is no noise.
        monitoring: The mid-circuit measurements.
        start: The state before the first step, if there is no noise and it is not |0…0⟩.
    """

    num_qubits: int
    batches: int
    layout: Layout
    gates: Floats
    channels: Channels | None = None
    monitoring: Monitoring = UNMONITORED
    start: Complexes | None = None


class Reading(NamedTuple):
    """A final measurement, of the lowest qubits.

    Attributes:
        stages: How many have run by then.
        num_qubits: How many are measured.
        confusion: For each, the chance of each reading (columns) of each value; None if exact.
    """

    stages: int
    num_qubits: int
    confusion: Floats | None = None

    @property
    def chances(self) -> Floats:
        """The confusion, also where it is none."""
        exact = np.tile(np.eye(2), (self.num_qubits, 1, 1))
        return np.asarray(exact if self.confusion is None else self.confusion, np.float32)
