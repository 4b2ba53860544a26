"""Which pairs of qubits a brickwork's layers act on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from qiskit_tdesign.errors import TDesignError

Pair = tuple[int, int]
Layer = tuple[Pair, ...]
Layers = tuple[Layer, ...]


def chain_layers(n: int) -> Layers:
    """Return (0, 1), (2, 3)…, and then (1, 2), (3, 4) and so on."""
    return tuple(tuple((qubit, qubit + 1) for qubit in range(start, n - 1, 2)) for start in (0, 1))


def checked_layers(edges: Any, n: int) -> Layers:
    """Read a graph, which is coloured into layers, or the layers themselves."""
    listed = getattr(edges, "get_edges", getattr(edges, "edge_list", lambda: edges))()
    try:
        items = [list(item) for item in listed]
        is_flat = all(item and isinstance(item[0], Integral) for item in items)
        layers = [[_pair(each, n) for each in layer] for layer in ([items] if is_flat else items)]
    except (TypeError, ValueError):
        raise TDesignError(
            f"edges must list pairs of different qubits from 0 to {n - 1}, such as [(0, 1), "
            f"(1, 2)], or layers of such pairs, not {edges!r:.80}."
        ) from None
    if len(reached := _joined_to_first(pair for layer in layers for pair in layer)) < n:
        apart = min(set(range(n)) - reached)
        raise TDesignError(f"edges must connect all {n} qubits, but none lead from 0 to {apart}.")
    if is_flat:
        return coloured(layers[0])
    for number, layer in enumerate(layers):
        if len({qubit for pair in layer for qubit in pair}) < 2 * len(layer):
            raise TDesignError(f"Layer {number} of edges has two gates on one qubit: {layer}.")
    return tuple(map(tuple, layers))


def coloured(edges: Sequence[Pair]) -> Layers:
    """Share edges out among few layers. An edge that is listed both ways round counts once."""
    distinct = list({frozenset(pair): pair for pair in reversed(edges)}.values())
    distinct.sort(key=edges.index)
    layers: list[list[Pair]] = []
    for pair in distinct:
        free = (each for each in layers if all(set(pair).isdisjoint(other) for other in each))
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.append(pair)
    if len(layers) > max(Counter(qubit for pair in distinct for qubit in pair).values()):
        layers = min(layers, _by_rustworkx(distinct), key=len)
    return tuple(map(tuple, layers))


def _by_rustworkx(edges: list[Pair]) -> list[list[Pair]]:
    import rustworkx

    graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph()
    graph.extend_from_edge_list(edges)
    if rustworkx.is_bipartite(graph):
        colours = rustworkx.graph_bipartite_edge_color(graph)
    else:
        colours = rustworkx.graph_misra_gries_edge_color(graph)
    layers: dict[int, list[Pair]] = {}
    for index, pair in enumerate(edges):
        layers.setdefault(colours[index], []).append(pair)
    return list(layers.values())


def _pair(given: Iterable[Any], n: int) -> Pair:
    first, second = given
    if first == second or not all(
        isinstance(q, Integral) and 0 <= int(q) < n for q in (first, second)
    ):
        raise ValueError
    return int(first), int(second)


def _joined_to_first(edges: Iterable[Pair]) -> set[int]:
    pairs, reached = set(edges), {0}
    while more := {q for pair in pairs if reached.intersection(pair) for q in pair} - reached:
        reached |= more
    return reached
