"""Good patches of qubits for a circuit's graph, by the error rates that a backend reports."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import rustworkx
from qiskit.transpiler import Target

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.devices.targets import DEAD_ERROR, Pair, coupler_errors, qubit_errors

# The physical qubit for each of a circuit's own.
Chain = tuple[int, ...]
# The two-qubit gates on each pair (low, high) of a connected graph, on qubits from 0.
Usage = Mapping[Pair, float]

# Partial patches kept at each size: all the chains of a heavy-hex chip, up to about 12 qubits.
_BEAM = 2000
# Fewer are kept where each qubit has many neighbours, and a good one is always near.
_MOST_EXTENSIONS = 30_000
_SETS_KEPT = 200
_ONE_QUBIT_GATES_PER_COUPLER_GATE = 1.5


@dataclass(frozen=True)
class ChipCosts:
    """Each element's cost: minus the log of the chance that one use of it does no harm.

    Attributes:
        readouts: Those of the qubits, infinite for a dead one.
        gates: Those of their one-qubit gates.
        couplers: Those of each pair, infinite where there is no working coupler.
    """

    readouts: Floats
    gates: Floats
    couplers: Floats

    @classmethod
    def of(cls, target: Target) -> "ChipCosts":
        """Weigh a target's errors."""
        readouts, gates = (np.array(list(errors.values())) for errors in qubit_errors(target))
        pairs = coupler_errors(target)
        couplers = np.eye(len(gates)) if pairs is None else np.ones((len(gates), len(gates)))
        for (low, high), error in (pairs or {}).items():
            couplers[low, high] = couplers[high, low] = error
        dead = np.maximum(readouts, gates) >= DEAD_ERROR
        readouts[dead] = couplers[dead] = couplers[:, dead] = 1
        return cls(_cost(readouts), _cost(np.where(dead, 0, gates)), _cost(couplers))

    @classmethod
    def flawless(cls, size: int) -> "ChipCosts":
        """Return those of a chip on which any gate runs anywhere."""
        return cls(np.zeros(size), np.zeros(size), _cost(np.eye(size)))

    def within(self, qubits: Collection[int]) -> "ChipCosts":
        """Return the costs with every other qubit dead."""
        closed = np.where(np.isin(np.arange(len(self.gates)), list(qubits)), 0, np.inf)
        return ChipCosts(
            self.readouts + closed, self.gates, self.couplers + closed + closed[:, None]
        )

    @property
    def widest(self) -> int:
        """The most working qubits that are connected."""
        return max(largest_component(self.pairs_in(tuple(range(len(self.gates))))), 1)

    def score(self, patch: Chain, usage: Usage) -> float:
        """Return a patch's cost: lower is better, and infinite if an element is dead or absent."""
        own = self._qubit_costs(usage)[range(len(patch)), patch].sum()
        return float(
            own + sum(_used(self.couplers[patch[a], patch[b]], usage[a, b]) for a, b in usage)
        )

    def ranked(self, usage: Usage) -> list[Chain]:
        """Return working patches that hold a graph, best first, and each set of qubits once."""
        graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph()
        graph.extend_from_edge_list(list(usage))
        apart, own = rustworkx.distance_matrix(graph), self._qubit_costs(usage)
        degrees = self._coupled.sum(axis=1)
        own[np.array([graph.degree(at) for at in range(len(own))])[:, None] > degrees] = np.inf
        order, patches, costs = [0], np.arange(len(degrees))[:, None], own[0]
        while len(order) < len(own):
            # The best-joined next, since it has the fewest places to go.
            links = {
                new: [at for at, old in enumerate(order) if apart[new, old] == 1]
                for new in range(len(own))
                if new not in order
            }
            new = max(links, key=lambda each: len(links[each]))
            rows, qubits = np.nonzero(self._coupled[patches[:, links[new][0]]])
            costs = costs[rows] + own[new, qubits]
            for at, old in enumerate(order):
                # Too far from an earlier qubit, it could never close a ring with that one.
                distances = self._distances[patches[rows, at], qubits]
                costs[(distances == 0) | (distances > apart[new, old])] = np.inf
                if at in links[new]:
                    uses = usage[min(old, new), max(old, new)]
                    costs += _used(self.couplers[patches[rows, at], qubits], uses)
            kept = _cheapest(costs, min(_BEAM, _MOST_EXTENSIONS // max(degrees.max(), 1)))
            patches, costs = np.column_stack([patches[rows[kept]], qubits[kept]]), costs[kept]
            order.append(new)
        return _distinct(patches[:, np.argsort(order)], costs)

    def as_run(self, usage: Usage) -> Usage:
        """Return a graph or, if routing it on a chain would err less than any fit, that chain."""
        size = 1 + max(high for _, high in usage)
        if usage.keys() == along_a_chain(size, 0).keys():
            return usage
        # At worst a gate needs a swap, of three gates, for each qubit that lies between its two.
        gates = sum(uses * (3 * (high - low) - 2) for (low, high), uses in usage.items())

        def least_cost(graph: Usage) -> float:
            return min(
                (self.score(patch, graph) for patch in self.ranked(graph)[:1]), default=np.inf
            )

        chain = along_a_chain(size, gates / (size - 1))
        fitted = least_cost(usage)
        return usage if np.isfinite(fitted) and fitted <= least_cost(chain) else chain

    def ranked_sets(self, size: int, uses: float) -> list[Chain]:
        """Return connected sets of working qubits, best first, for so many gates on a coupler."""
        own = self.readouts + 2 * _ONE_QUBIT_GATES_PER_COUPLER_GATE * uses * self.gates
        sets, costs = np.arange(len(own))[:, None], own
        for _ in range(size - 1):
            grown = costs[:, None] + own + _used(self.couplers[sets].min(axis=1), uses)
            np.put_along_axis(grown, sets, np.inf, axis=1)
            kept = _cheapest(grown.ravel(), size * _SETS_KEPT)
            sets = np.column_stack([sets[kept // len(own)], kept % len(own)])
            firsts = np.sort(np.unique(np.sort(sets), axis=0, return_index=True)[1])[:_SETS_KEPT]
            sets, costs = sets[firsts], grown.ravel()[kept[firsts]]
        return _distinct(sets, costs)

    def pairs_in(self, patch: Chain) -> list[Pair]:
        """Return the working couplers within a patch, between its own qubits' numbers."""
        inside = np.triu(self._coupled[np.ix_(patch, patch)])
        return [(low, high) for low, high in np.argwhere(inside).tolist()]

    def _qubit_costs(self, usage: Usage) -> Floats:
        """Return the cost of each of a graph's qubits (rows) on each of the chip's."""
        uses = np.bincount(np.ravel(list(usage)), np.repeat(list(usage.values()), 2))
        return self.readouts + _ONE_QUBIT_GATES_PER_COUPLER_GATE * np.outer(uses, self.gates)

    @cached_property
    def _coupled(self) -> Bools:
        return np.isfinite(self.couplers)

    @cached_property
    def _distances(self) -> Floats:
        graph = rustworkx.PyGraph.from_adjacency_matrix(self._coupled.astype(float))
        return rustworkx.distance_matrix(graph)


def along_a_chain(size: int, uses: float) -> Usage:
    """Return a chain with equally many gates on each pair."""
    return {(qubit, qubit + 1): uses for qubit in range(size - 1)}


def joined_up(usage: Usage, size: int) -> Usage:
    """Return a graph with unused links between neighbouring numbers, until it is connected."""
    joined = dict(usage)
    parts = list(range(size))
    for low, high in [*usage, *along_a_chain(size, 0)]:
        if parts[low] != parts[high]:
            joined.setdefault((low, high), 0)
            parts = [parts[low] if part == parts[high] else part for part in parts]
    return joined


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


def _cost(errors: Floats) -> Floats:
    return np.where(errors < DEAD_ERROR, -np.log1p(-np.minimum(errors, DEAD_ERROR)), np.inf)


def _used(costs: Any, uses: float) -> Any:
    # An unused link must still be a working one.
    return costs * max(uses, 1e-9)


def _cheapest(costs: Floats, count: int) -> Ints:
    """Return where the lowest finite costs are. Rounded, equal ones tie and the first wins."""
    finite = np.flatnonzero(np.isfinite(costs))
    return finite[np.argsort(costs[finite].round(9), kind="stable")[:count]]


def _distinct(patches: Ints, costs: Floats) -> list[Chain]:
    best: dict[frozenset[int], Chain] = {}
    for patch in patches[np.lexsort([*patches.T[::-1], costs.round(9)])].tolist():
        best.setdefault(frozenset(patch), tuple(patch))
    return list(best.values())
