"""How far circuits are from a design, from their noiseless states or unitaries."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from qiskit import QuantumCircuit

from qiskit_tdesign.checks import real_number, whole_number
from qiskit_tdesign.circuits.blocks import CHANNELS, RESETS, chunks
from qiskit_tdesign.circuits.files import load_circuits
from qiskit_tdesign.circuits.workloads import Circuits, as_workload
from qiskit_tdesign.ensembles.sample import Sample
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runners.whole_states import qubits_of, whole_blocks
from qiskit_tdesign.simulation.amplitudes import TILE, Unitaries, squared_overlaps
from qiskit_tdesign.simulation.lowering import MAX_QUBITS
from qiskit_tdesign.statistics.distances.pairs import (
    Fidelities,
    FramePotential,
    Powers,
    haar_potential,
)
from qiskit_tdesign.statistics.estimate import Estimate

MAX_ORDER = 8
MAX_BINS = 10_000
# Some ten minutes on two cores.
MAX_OPERATIONS = 4e13
_OPERATIONS_A_PAIR = 1000
_MOST_CELLS = 2**27


def frame_potential(
    circuits: Circuits,
    order: int,
    *,
    of: Literal["unitaries", "states"] = "unitaries",
    alpha: float = 0.01,
) -> FramePotential:
    """Estimate E |tr U†V|^(2 order), or E |⟨ψ|φ⟩|^(2 order), over all distinct pairs of circuits.

    Args:
        circuits: Independent draws from an ensemble, in any form that `verify_design` takes.
        order: From 1 to 8.
        of: "unitaries", or "states" for what they make of |0…0⟩.
        alpha: The interval is at 1 − alpha.

    Returns:
        An `Estimate`, with Haar's value as `haar`. Its `high` is infinite if the sample is too
        small for that order.

    Raises:
        TDesignError: If the circuits are not unitary, or are too many for their width.
    """
    if of not in ("unitaries", "states"):
        raise TDesignError(f'`of` must be "unitaries" or "states", not {of!r}.')
    order = whole_number("The order", order, 1, MAX_ORDER)
    return Pairs(circuits, alpha).measure([order], of_states=of == "states")[0][0]


def expressibility(circuits: Circuits, *, bins: int = 75, alpha: float = 0.01) -> Estimate:
    """Estimate the KL divergence of the states' pair fidelities from Haar's. 0 is the best.

    Args:
        circuits: Independent draws from an ensemble, in any form that `verify_design` takes.
        bins: Equal bins from 0 to 1. Sim, Johnson and Aspuru-Guzik (arXiv:1905.10876) use 75.
        alpha: The interval is at 1 − alpha.

    Raises:
        TDesignError: If the circuits give no pure state, or are too many for their width.
    """
    bins = whole_number("bins", bins, 2, MAX_BINS)
    return Pairs(circuits, alpha).measure([], of_states=True, bins=bins)[1][0]


class Pairs:
    """All pairs of some circuits."""

    def __init__(self, circuits: Circuits, alpha: float) -> None:
        self._alpha = real_number("alpha", alpha, 1e-9, 0.5)
        circuits, is_single = _widened(circuits)
        self._workload = workload = as_workload(circuits)
        self._qubits = qubits_of(workload)
        self.num_qubits = 1 if is_single else len(self._qubits)
        self.num_circuits = workload.num_circuits
        self._operations = set().union(*(block.operations for block in workload.structures))
        if self._operations & CHANNELS:
            raise TDesignError("The circuits hold noise channels. Pass them without.")
        if self.num_circuits < 3:
            raise TDesignError("Too few circuits: pass a sample of them, such as 500.")
        self._tiles: list[Unitaries] = []

    def check(self, *, of_states: bool, bins: int = 0) -> None:
        """Refuse what has no meaning, or would take too long."""
        blocks, size = self._workload.structures, self.num_circuits
        if not of_states and self._operations & RESETS:
            raise TDesignError(
                'Circuits that reset or initialise qubits have no unitary. Take of="states".'
            )
        amplitudes = 2 ** (self.num_qubits * (1 if of_states else 2))
        steps = 1 + max(block.body.num_nonlocal_gates() for block in blocks[:TILE])
        running = 32 * steps * amplitudes * size * -(-size // TILE)
        work = running + (8 * amplitudes + _OPERATIONS_A_PAIR) * size**2 / 2
        if work > MAX_OPERATIONS or size * bins > _MOST_CELLS or self.num_qubits > MAX_QUBITS:
            raise TDesignError(
                f"Too large: all pairs of {size:,} {'states' if of_states else 'unitaries'} of "
                f"{self.num_qubits} qubits are past the limit. Take fewer circuits or qubits"
                + ("." if of_states else ', or of="states".')
            )

    def measure(
        self, orders: Sequence[int], *, of_states: bool, bins: int = 0
    ) -> tuple[list[FramePotential], list[Estimate]]:
        """Return the frame potential at each order and, given `bins`, the expressibility."""
        self.check(of_states=of_states, bins=bins)
        size, width = self.num_circuits, self.num_qubits
        self._tiles = self._tiles or [
            Unitaries(whole_blocks(self._workload.blocks(rows), self._qubits), width)
            for rows in chunks(range(size), TILE)
        ]
        powers = [Powers(size, orders)] if orders else []
        fidelities = [Fidelities(size, bins)] if bins else []
        tiles = len(self._tiles)
        with progress("Comparing pairs", tiles * (tiles + 1) // 2) as advance:
            for tile in squared_overlaps(self._tiles, width, of_states=of_states):
                for add in [each.add for each in powers] + [each.add for each in fidelities]:
                    add(*tile)
                advance(1)
        of_haar = {t: haar_potential(1 << width, t, of_states=of_states) for t in orders}
        return (
            [powers[0].estimate(order, haar, self._alpha) for order, haar in of_haar.items()],
            [each.divergence(1 << width, self._alpha) for each in fidelities],
        )


def _widened(circuits: Any) -> tuple[Any, bool]:
    """Give circuits of one qubit an idle second, since a workload has two. Say if they got it."""
    if isinstance(circuits, str | os.PathLike):
        circuits = [circuits]
    if isinstance(circuits, Sample | QuantumCircuit | dict) or not isinstance(circuits, Iterable):
        return circuits, False
    listed = list(circuits)
    if all(isinstance(each, str | os.PathLike) for each in listed):
        listed = load_circuits(listed)
    if {each.num_qubits for each in listed if isinstance(each, QuantumCircuit)} != {1}:
        return listed, False

    def wider(circuit: QuantumCircuit) -> QuantumCircuit:
        bare = circuit.remove_final_measurements(inplace=False)
        return QuantumCircuit(2, bare.num_clbits).compose(bare, [0])

    return [wider(each) if isinstance(each, QuantumCircuit) else each for each in listed], True
