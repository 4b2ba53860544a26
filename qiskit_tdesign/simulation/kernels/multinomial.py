"""Shots from probabilities: exact multinomial sampling in time that hardly grows with the shots.

Independent Poisson counts, given their sum, are multinomial. So most shots are drawn as Poisson
counts that aim a little low, and the few that remain are drawn one by one.
"""

import math

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import (
    LANES,
    convert,
    count_ones,
    fma,
    lane,
    load,
    mask_bits,
    splat,
    store,
)
from qiskit_tdesign.simulation.kernels.poisson import FRACTION_TERMS, draw_poisson
from qiskit_tdesign.simulation.kernels.randomness import STREAM_SHAPE, fill_words, start_stream

_TOTAL_WEIGHT = 2.0**31 - 2.0**16
_BEYOND = 2**31 - 1
# With so few shots beyond one for each outcome, a round of Poisson counts saves nothing.
_FEW_SHOTS = 96


@kernel
def draw_shots(
    key: Ints, first_batch: int, table: Ints, weights: Floats, shots: Ints, counts: Ints
) -> None:
    """Set each row of `counts` to `shots[row]` shots in proportion to that row of `weights`.

    Rows are a power of two long, and at least one vector. `table` is the Poisson `alias_table`.
    """
    width = weights.shape[1]
    stream = np.empty(STREAM_SHAPE, np.int32)
    terms = np.empty(FRACTION_TERMS * LANES, np.float32)
    tree = np.empty(2 * width, np.int32)
    spare = np.empty(width + _FEW_SHOTS, np.int32)
    nodes = np.empty(width + _FEW_SHOTS, np.int32)
    # In standard deviations. Overshooting wastes a round, and rounds cost more on wide rows.
    margin = 0.2 * math.log2(width)
    for row in range(len(counts)):
        if row % LANES == 0:
            start_stream(stream, key, first_batch + row // LANES)
        row_weights, row_counts = weights[row], counts[row]
        total = _total(row_weights)
        for index in range(width // LANES):
            store(row_counts, index, 0)
        left = int(shots[row])
        if left and not 0 < total < np.inf:
            raise FloatingPointError("There are no probabilities to draw shots from.")
        while left > width + _FEW_SHOTS:
            scale = (left - margin * math.sqrt(left)) / total
            drawn = draw_poisson(stream, table, row_weights, scale, spare, terms)
            if drawn <= left:
                left -= drawn
                for index in range(width // LANES):
                    store(row_counts, index, load(row_counts, index) + load(spare, index))
        fill_words(stream, spare, left)
        _add_single_shots(row_weights, total, spare[:left], tree, nodes, row_counts)


@routine
def _total(weights: Floats) -> float:
    totals = splat(0, np.float64)
    for index in range(len(weights) // LANES):
        totals += convert(load(weights, index), np.float64)
    total = 0.0
    for position in range(LANES):
        total += lane(totals, position)
    return total


@routine
def _build_tree(weights: Floats, total: float, tree: Ints) -> int:
    """Fill `tree` with running sums, then every eighth of those, and so on; return the root.

    The level of `size` vectors starts at vector `size` - 1, so the levels cannot overlap.
    """
    size = len(weights) // LANES
    for index in range(size):
        scaled = fma(load(weights, index), _TOTAL_WEIGHT / total, 0.5)
        store(tree, size - 1 + index, convert(scaled, np.int32))
    level = tree[(size - 1) * LANES :]
    running = 0
    for index in range(len(weights)):
        running += level[index]
        level[index] = running
    while size > 1:
        above = max(size // LANES, 1)
        store(tree, above - 1, _BEYOND)
        parents = tree[(above - 1) * LANES :]
        for index in range(size):
            parents[index] = level[index * LANES + LANES - 1]
        level, size = parents, above
    return running


@routine
def _add_single_shots(
    weights: Floats, total: float, words: Ints, tree: Ints, nodes: Ints, counts: Ints
) -> None:
    """Add one shot for each random word, by a search that compares eight sums at a time."""
    span = _build_tree(weights, total, tree)
    for shot in range(len(words)):
        words[shot] = (np.int64(np.uint32(words[shot])) * span) >> 32
        nodes[shot] = 0
    leaves = len(weights) // LANES
    shift = 0
    while leaves >> shift > 1:
        shift += 3
    while shift >= 0:
        start = max(leaves >> shift, 1) - 1
        for shot in range(len(words)):
            passed = load(tree, start + nodes[shot]) <= words[shot]
            nodes[shot] = nodes[shot] * LANES + count_ones(mask_bits(passed))
        shift -= 3
    for shot in range(len(words)):
        counts[np.uint32(nodes[shot])] += 1
