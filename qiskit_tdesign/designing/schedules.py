"""The fewest CZ gates with which a graph's layers come near enough to Haar."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice, permutations

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.descriptions import Brickwork
from qiskit_tdesign.ensembles.graphs import Layer, Layers, Pair
from qiskit_tdesign.simulation.kernels.supports import move_weights
from qiskit_tdesign.simulation.moments import moves_of
from qiskit_tdesign.statistics.tests.power import chance_of_failing
from qiskit_tdesign.statistics.walsh import products_over_subsets

CZ_GATES = {"iswap": 2, "cz": 1, "haar": 3}

# How much more often than Haar's the circuits' own second moments may fail a run.
_ADDED_FAILURES = 0.015
_MOST_LAYERS_PERMUTED = 4
_ORDERS_TRIMMED = 3
_MOST_DEPTH = 400


@dataclass(frozen=True)
class Schedule:
    """Layers that take turns, and the gate of each layer up to the depth."""

    order: Layers
    gates: tuple[str, ...]

    @property
    def layers(self) -> Iterator[tuple[Layer, str]]:
        """Each layer with its gate."""
        return zip(cycle(self.order), self.gates)

    @cached_property
    def usage(self) -> Counter[Pair]:
        """The CZ gates on each pair."""
        usage = Counter(dict.fromkeys((pair for layer in self.order for pair in layer), 0))
        for layer, gate in self.layers:
            usage.update(dict.fromkeys(layer, CZ_GATES[gate]))
        return usage

    @property
    def cz_gates(self) -> int:
        """Their number in all."""
        return self.usage.total()

    def ensemble(self, n: int) -> Brickwork:
        """Return the circuits."""
        return Brickwork(n, len(self.gates), self.gates, edges=self.order)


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
            and chance_of_failing(moments, self.circuits, alpha=self.alpha) <= _ADDED_FAILURES
        )

    @cached_property
    def _shares(self) -> Floats:
        return products_over_subsets(np.full(self.n, 1 / 3))


def cheapest_schedules(layers: Layers, needed: Requirement, most_gates: float) -> list[Schedule]:
    """Return the best schedule for each gate that meets the requirement within so many CZ gates."""
    orders = list(permutations(layers)) if len(layers) <= _MOST_LAYERS_PERMUTED else [layers]
    found = []
    for gate in CZ_GATES:
        plain = filter(None, (_shallowest(order, gate, needed, most_gates) for order in orders))
        best = sorted(plain, key=_cost)[:_ORDERS_TRIMMED]
        # One more layer may let several others be cheaper.
        best += [Schedule(each.order, (*each.gates, gate)) for each in best if gate != "cz"]
        if trimmed := [_trimmed(each, needed) for each in best if needed.is_met(each)]:
            found.append(min(trimmed, key=_cost))
            most_gates = min(most_gates, 2 * found[-1].cz_gates)
    return found


def deeper(schedule: Schedule, needed: Requirement) -> Schedule:
    """Return the schedule with one more layer of CZ gates, or as many as the requirement takes."""
    while not needed.is_met(schedule := Schedule(schedule.order, (*schedule.gates, "cz"))):
        continue
    return schedule


def _cost(schedule: Schedule) -> tuple[int, int]:
    return schedule.cz_gates, len(schedule.gates)


def _shallowest(
    order: Layers, gate: str, needed: Requirement, most_gates: float
) -> Schedule | None:
    each = CZ_GATES[gate] * sum(map(len, order)) / len(order)
    layers = islice(zip(cycle(order), cycle([gate])), int(min(most_gates / each, _MOST_DEPTH)))
    depths = (depth for depth, met in enumerate(needed.met_after(layers), 1) if met)
    depth = next(depths, None)
    return None if depth is None else Schedule(order, (gate,) * depth)


def _trimmed(schedule: Schedule, needed: Requirement) -> Schedule:
    """Put CZ gates in each layer where they do as well, from the ends inwards.

    An iSWAP is a CZ and a swap, and in the first and last layers the swap only renames qubits.
    """
    depth = len(schedule.gates)
    for at in sorted(range(depth), key=lambda at: min(at, depth - 1 - at)):
        cheaper = Schedule(schedule.order, (*schedule.gates[:at], "cz", *schedule.gates[at + 1 :]))
        if cheaper != schedule and needed.is_met(cheaper):
            schedule = cheaper
    return schedule
