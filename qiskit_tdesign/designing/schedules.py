"""The fewest two-qubit gates with which a graph's layers come near enough to Haar."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, permutations

import numpy as np
from qiskit.circuit.library import iSwapGate

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.descriptions import Brickwork
from qiskit_tdesign.ensembles.graphs import Layer, Layers, Pair
from qiskit_tdesign.simulation.kernels.supports import move_weights
from qiskit_tdesign.simulation.moments import moves_of
from qiskit_tdesign.statistics.tests.power import chance_of_failing
from qiskit_tdesign.statistics.walsh import products_over_subsets

# How many of a chip's own two-qubit gates each takes. CX, ECR and RXX count as CZ does.
Prices = tuple[tuple[str, int], ...]
IN_CZ: Prices = (("iswap", 2), ("cz", 1), ("haar", 3))
IN_ISWAP: Prices = (("iswap", 1), ("cz", 2))

# How much more often than Haar's the circuits' own second moments may fail a run.
_FAILURES_AT_ORDER_TWO = 0.015
# A patch's errors may make up for this many times the fewest gates.
GATES_MADE_UP_FOR = 2
_MOST_LAYERS_PERMUTED = 4
_ORDERS_TRIMMED = 3
_MOST_DEPTH = 400


@dataclass(frozen=True)
class Schedule:
    """Layers that take turns, the gate of each layer up to the depth, and what those cost."""

    order: Layers
    gates: tuple[str, ...]
    prices: Prices

    @property
    def layers(self) -> Iterator[tuple[Layer, str]]:
        """Each layer with its gate."""
        return zip(cycle(self.order), self.gates)

    @cached_property
    def usage(self) -> Counter[Pair]:
        """The chip's gates on each pair."""
        usage = Counter(dict.fromkeys((pair for layer in self.order for pair in layer), 0))
        for layer, gate in self.layers:
            usage.update(dict.fromkeys(layer, dict(self.prices)[gate]))
        return usage

    @property
    def num_gates(self) -> int:
        """Their number in all."""
        return self.usage.total()

    def ensemble(self, n: int) -> Brickwork:
        """Return the circuits."""
        # By its name, an iSWAP would be built of CZ gates.
        own = {"iswap": iSwapGate()} if self.prices == IN_ISWAP else {}
        return Brickwork(n, len(self.gates), [own.get(g, g) for g in self.gates], edges=self.order)

    def with_gates(self, *gates: str) -> "Schedule":
        """Return the same order of layers with other gates."""
        return replace(self, gates=gates)

    @property
    def cheapest_gate(self) -> str:
        """The chip's own."""
        return min(self.prices, key=lambda each: each[1])[0]


@dataclass(frozen=True)
class Requirement:
    """Every second moment within `tolerance`, and too near Haar's for so many circuits to tell."""

    n: int
    tolerance: float
    alpha: float
    circuits: int

    def met_after(self, layers: Iterable[tuple[Layer, str]]) -> Iterator[bool]:
        """Yield whether it is met after each layer."""
        return (self._holds(weights) for weights in self._evolve(layers))

    def is_met(self, schedule: Schedule) -> bool:
        """Whether it is met at the end."""
        *_, weights = self._evolve(schedule.layers)
        return self._holds(weights)

    def _evolve(self, layers: Iterable[tuple[Layer, str]]) -> Iterator[Floats]:
        weights = np.ones(2**self.n)
        for layer, gate in layers:
            move_weights(weights, np.array(layer), np.array([moves_of(gate)] * len(layer)))
            yield weights

    def _holds(self, weights: Floats) -> bool:
        moments, haar = weights[1:] * self._shares, 1 / (2**self.n + 1)
        return bool(
            (1 - self.tolerance) * haar <= moments.min()
            and moments.max() <= (1 + self.tolerance) * haar
            and chance_of_failing(moments, self.circuits, alpha=self.alpha)
            <= _FAILURES_AT_ORDER_TWO
        )

    @cached_property
    def _shares(self) -> Floats:
        return products_over_subsets(np.full(self.n, 1 / 3))


def cheapest_schedules(
    layers: Layers, needed: Requirement, most_gates: float, prices: Prices = IN_CZ
) -> list[Schedule]:
    """Return the best schedule for each gate that meets the requirement within so many gates."""
    orders = list(permutations(layers)) if len(layers) <= _MOST_LAYERS_PERMUTED else [layers]
    found = []
    for gate, price in prices:
        each_layer = price * sum(map(len, layers)) / len(layers)
        deepest = (gate,) * int(min(most_gates / each_layer, _MOST_DEPTH))
        plain = (_shallowest(Schedule(order, deepest, prices), needed) for order in orders)
        best = sorted(filter(None, plain), key=_cost)[:_ORDERS_TRIMMED]
        # One more layer may let several others be cheaper.
        best += [each.with_gates(*each.gates, gate) for each in best if price > 1]
        if trimmed := [_trimmed(each, needed) for each in best if needed.is_met(each)]:
            found.append(min(trimmed, key=_cost))
            most_gates = min(most_gates, GATES_MADE_UP_FOR * found[-1].num_gates)
    return found


def deeper(schedule: Schedule, needed: Requirement) -> Schedule:
    """Return the schedule with one more cheap layer, or as many as the requirement takes."""
    while True:
        schedule = schedule.with_gates(*schedule.gates, schedule.cheapest_gate)
        if needed.is_met(schedule):
            return schedule


def _cost(schedule: Schedule) -> tuple[int, int]:
    return schedule.num_gates, len(schedule.gates)


def _shallowest(deepest: Schedule, needed: Requirement) -> Schedule | None:
    depths = (depth for depth, met in enumerate(needed.met_after(deepest.layers), 1) if met)
    depth = next(depths, None)
    return None if depth is None else deepest.with_gates(*deepest.gates[:depth])


def _trimmed(schedule: Schedule, needed: Requirement) -> Schedule:
    """Put the cheapest gate in each layer where it does as well, from the ends inwards.

    An iSWAP is a CZ and a swap, and in the first and last layers the swap only renames qubits.
    """
    depth = len(schedule.gates)
    for at in sorted(range(depth), key=lambda at: min(at, depth - 1 - at)):
        gates = schedule.gates
        cheaper = schedule.with_gates(*gates[:at], schedule.cheapest_gate, *gates[at + 1 :])
        if cheaper != schedule and needed.is_met(cheaper):
            schedule = cheaper
    return schedule
