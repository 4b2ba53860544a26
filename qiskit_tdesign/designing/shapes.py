"""The graphs that are worth trying on a chip, each coloured into layers."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import rustworkx

from qiskit_tdesign.devices.chains import ChipCosts
from qiskit_tdesign.ensembles.graphs import Layers, Pair, chain_layers, coloured

_TAILS = (0, 1, 2)
_GRID_WIDTHS = (2, 3, 4)
# Of the chip's own best patches, and the gates on a coupler that they are ranked for.
_OWN_SHAPES = 4
_TYPICAL_USES = 10


class Shape(NamedTuple):
    """A graph's name in a sentence, and its layers."""

    name: str
    layers: Layers

    @property
    def pairs(self) -> list[Pair]:
        """Its edges."""
        return [pair for layer in self.layers for pair in layer]


def shapes_on(costs: ChipCosts, n: int) -> list[Shape]:
    """Return the shapes of `n` qubits that the chip has, no two of them alike."""
    found: list[Shape] = []
    graphs: list[rustworkx.PyGraph[None, None]] = []

    def add(shape: Shape) -> None:
        graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph()
        graph.extend_from_edge_list(shape.pairs)
        is_new = not any(rustworkx.is_isomorphic(graph, other) for other in graphs)
        if is_new and costs.ranked(dict.fromkeys(shape.pairs, _TYPICAL_USES)):
            found.append(shape)
            graphs.append(graph)

    for shape in _regular_shapes(n):
        add(shape)
    most = len(found) + _OWN_SHAPES
    for patch in costs.ranked_sets(n, _TYPICAL_USES):
        if len(found) < most:
            pairs = costs.pairs_in(patch)
            add(Shape("a tree" if len(pairs) < n else "a patch", coloured(pairs)))
    return found


def _regular_shapes(n: int) -> Iterator[Shape]:
    path = list(pairwise(range(n)))
    yield Shape("a chain", tuple(filter(None, chain_layers(n))))
    for tail in _TAILS:
        if n - tail > 2:
            yield Shape("a ring" + " with a tail" * bool(tail), coloured([*path, (tail, n - 1)]))
    for width in _GRID_WIDTHS:
        if n > width + 1:
            across = [pair for pair in path if pair[1] % width]
            yield Shape("a grid", coloured(across + [(q, q + width) for q in range(n - width)]))
    yield Shape("all pairs", _round_robin(n))


def _round_robin(n: int) -> Layers:
    """Return layers in which each qubit meets every other once."""
    rounds = n - 1 + n % 2
    layers = []
    for total in range(rounds):
        partners = ((qubit, (total - qubit) % rounds) for qubit in range(rounds))
        # Whoever is left over meets the last qubit, if their number is even.
        pairs = ((low, rounds if low == high else high) for low, high in partners if low <= high)
        layers.append(tuple(pair for pair in pairs if pair[1] < n))
    return tuple(layers)
