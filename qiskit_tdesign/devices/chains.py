"""Good chains of qubits, by the error rates that a backend reports."""

import heapq
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import rustworkx
from qiskit.transpiler import Target

from qiskit_tdesign.devices.targets import DEAD_ERROR, Pair, coupler_errors, qubit_errors
from qiskit_tdesign.errors import TDesignError

Chain = tuple[int, ...]

# Partial chains kept at each length: all that a heavy-hex chip has, up to about 12 qubits.
_BEAM = 2000
_ONE_QUBIT_GATES_PER_COUPLER_GATE = 3


@dataclass(frozen=True)
class ChipCosts:
    """Each working element's cost: minus the log of the chance that it does no harm to a circuit.

    Attributes:
        qubits: The cost of each working qubit.
        neighbours: For each working qubit, the cost of the working coupler to each neighbour.
    """

    qubits: dict[int, float]
    neighbours: dict[int, dict[int, float]]

    @classmethod
    def of(cls, target: Target, *, gates_per_coupler: float = 30) -> "ChipCosts":
        """Weigh a target's errors for circuits with so many two-qubit gates on each coupler."""
        readout, gates = qubit_errors(target)
        uses = gates_per_coupler * _ONE_QUBIT_GATES_PER_COUPLER_GATE
        qubits = {
            qubit: _cost(readout[qubit], 1) + _cost(gates[qubit], uses)
            for qubit in readout
            if max(readout[qubit], gates[qubit]) < DEAD_ERROR
        }
        couplers = coupler_errors(target)
        if couplers is None:
            couplers = {(low, high): 0.0 for high in qubits for low in range(high)}
        neighbours: dict[int, dict[int, float]] = {qubit: {} for qubit in qubits}
        for (low, high), error in sorted(couplers.items()):
            if error < DEAD_ERROR and low in qubits and high in qubits:
                neighbours[low][high] = neighbours[high][low] = _cost(error, gates_per_coupler)
        return cls(qubits, neighbours)

    def score(self, chain: Sequence[int]) -> float:
        """Return a chain's cost: lower is better, and infinite if an element is dead or absent."""
        return sum(self.qubits.get(qubit, math.inf) for qubit in chain) + sum(
            self.neighbours.get(one, {}).get(other, math.inf) for one, other in pairwise(chain)
        )

    def ranked_chains(self, length: int, *, avoid: Collection[int] = ()) -> list[Chain]:
        """Return working chains clear of `avoid`, best first, each from its lower end."""
        return self._grow(length, avoid, branching=False)

    def ranked_qubits(self, length: int) -> list[Chain]:
        """Return the chains or, on a chip without one that long, the connected sets, best first."""
        found = self.ranked_chains(length) or self._grow(length, (), branching=True)
        if not found:
            raise TDesignError(
                f"Too many qubits: the backend has no {length} working qubits that are connected. "
                "Use narrower circuits or another backend."
            )
        return found

    def _grow(self, length: int, avoid: Collection[int], *, branching: bool) -> list[Chain]:
        best: list[tuple[float, Chain]] = [
            (cost, (qubit,)) for qubit, cost in self.qubits.items() if qubit not in avoid
        ]
        for _ in range(length - 1):
            # Rounded, so that equal costs tie exactly and the lowest qubit numbers win.
            longer = (
                (round(cost + link + self.qubits[qubit], 12), (*chain, qubit))
                for cost, chain in best
                for end in (chain if branching else chain[-1:])
                for qubit, link in self.neighbours[end].items()
                if qubit not in chain and qubit not in avoid
            )
            best = heapq.nsmallest(_BEAM, longer)
        chains = (chain if branching else min(chain, chain[::-1]) for _, chain in sorted(best))
        return list(dict.fromkeys(chains))


def dead_elements(target: Target, qubits: Collection[int], pairs: Collection[Pair]) -> list[str]:
    """Name those of these qubits and couplers that the target reports as broken."""
    readout, gates = qubit_errors(target)
    couplers = coupler_errors(target) or {}
    return [f"qubit {q}" for q in sorted(qubits) if max(readout[q], gates[q]) >= DEAD_ERROR] + [
        f"coupler {low}-{high}"
        for low, high in sorted(pairs)
        if couplers.get((low, high), 0) >= DEAD_ERROR
    ]


def is_connected(qubits: Collection[int], couplers: Collection[Pair]) -> bool:
    """Whether the couplers among `qubits` join them all."""
    inside = [pair for pair in couplers if pair[0] in qubits and pair[1] in qubits]
    return largest_component(inside) == len(qubits)


def largest_component(couplers: Collection[Pair]) -> int:
    """Return how many qubits the largest connected part of these couplers has."""
    graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph()
    graph.extend_from_edge_list(list(couplers))
    return max(map(len, rustworkx.connected_components(graph)), default=0)


def _cost(error: float, uses: float) -> float:
    return -uses * math.log1p(-error)
