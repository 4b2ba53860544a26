"""The graphs that are worth trying on a chip, each coloured into layers."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import rustworkx

from qiskit_tdesign.devices.chains import Chain, ChipCosts
from qiskit_tdesign.ensembles.graphs import Layers, chain_layers, coloured

_TAILS = (0, 1, 2)
_GRID_WIDTHS = (2, 3, 4)
# Of the chip's own best patches, and the gates on a coupler that they are ranked for.
_OWN_SHAPES = 4
_TYPICAL_USES = 10


class Shape(NamedTuple):
    """A graph's name in a sentence, its layers, and a patch of the chip that holds it."""

    name: str
    layers: Layers
    patch: Chain


def shapes_on(costs: ChipCosts, n: int) -> list[Shape]:
    """Return the shapes of `n` qubits that the chip has, no two of them alike."""
    found: list[Shape] = []
    graphs: list[rustworkx.PyGraph[None, None]] = []

    def add(name: str, layers: Layers) -> None:
        pairs = [pair for layer in layers for pair in layer]
        graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph()
        graph.extend_from_edge_list(pairs)
        if not any(rustworkx.is_isomorphic(graph, other) for other in graphs):
            graphs.append(graph)
            patches = costs.ranked(dict.fromkeys(pairs, _TYPICAL_USES))
            found.extend(Shape(name, layers, patch) for patch in patches[:1])

    for name, layers in _regular_shapes(n):
        add(name, layers)
    most = len(found) + _OWN_SHAPES
    for patch in costs.ranked_sets(n, _TYPICAL_USES):
        if len(found) < most:
            pairs = costs.pairs_in(patch)
            add("a tree" if len(pairs) < n else "a patch with loops", coloured(pairs))
    return found


def _regular_shapes(n: int) -> Iterator[tuple[str, Layers]]:
    path = list(pairwise(range(n)))
    yield "a chain", tuple(filter(None, chain_layers(n)))
    for tail in _TAILS:
        if n - tail > 2:
            yield "a ring" + " with a tail" * bool(tail), coloured([*path, (tail, n - 1)])
    for width in _GRID_WIDTHS:
        if n > width + 1:
            across = [pair for pair in path if pair[1] % width]
            yield "a grid", coloured(across + [(q, q + width) for q in range(n - width)])
    yield "all pairs", _round_robin(n)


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
