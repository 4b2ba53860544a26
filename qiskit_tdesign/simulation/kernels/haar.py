"""Counts of Haar-random circuits, with no state in between.

They are uniform over the compositions of the shots, which are the arrangements of one star for each
shot and one bar between each two outcomes.
"""

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import LANES, count_ones, store, trailing_zeros
from qiskit_tdesign.simulation.kernels.randomness import (
    STREAM_SHAPE,
    exponential,
    fill_words,
    next_words,
    start_stream,
)

_UNROLLED = 4


@kernel
def draw_compositions(key: Ints, first_batch: int, outcomes: int, shots: int, counts: Ints) -> None:
    """Set each row of `counts`, which is zero, to a uniform composition of `shots`."""
    places = shots + outcomes - 1
    marks = min(shots, outcomes - 1)
    stream = np.empty(STREAM_SHAPE, np.int32)
    bitmap = np.zeros(places // 64 + 1, np.int64)
    positions = np.empty(marks + LANES, np.int32)
    for row in range(len(counts)):
        if row % LANES == 0:
            start_stream(stream, key, first_batch + row // LANES)
        _mark_places(stream, bitmap, places, marks, positions)
        _take_positions(bitmap, positions)
        if marks == shots:
            _count_stars(positions[:marks], counts[row])
        else:
            positions[marks] = places
            _measure_gaps(positions[:outcomes], counts[row])


@routine
def _mark_places(stream: Ints, bitmap: Ints, places: int, missing: int, words: Ints) -> None:
    # Lemire's rejection, without which some places would be slightly likelier than others.
    surplus = 2**32 % places
    while missing:
        fill_words(stream, words, missing)
        for index in range(missing):
            product = np.int64(np.uint32(words[index])) * places
            if product & 0xFFFFFFFF >= surplus:
                cell, bit = np.uint64(product >> 38), (product >> 32) & 63
                before = bitmap[cell]
                missing -= (~before >> bit) & 1
                bitmap[cell] = before | (1 << bit)


@routine
def _take_positions(bitmap: Ints, positions: Ints) -> None:
    """List the set bits in order, and clear them."""
    found = 0
    for cell in range(len(bitmap)):
        bits = bitmap[cell]
        bitmap[cell] = 0
        cursor = found
        found += count_ones(bits)
        # Writing a few positions too many is cheaper than a mispredicted branch for each.
        while True:
            for ahead in range(_UNROLLED):
                positions[np.uint64(cursor + ahead)] = cell * 64 + trailing_zeros(bits)
                bits &= bits - 1
            if bits == 0:
                break
            cursor += _UNROLLED


@routine
def _count_stars(stars: Ints, counts: Ints) -> None:
    for index in range(len(stars)):
        counts[np.uint64(stars[index] - index)] += 1


@routine
def _measure_gaps(bars: Ints, counts: Ints) -> None:
    counts[0] = bars[0]
    for index in range(len(bars) - 1):
        counts[index + 1] = bars[index + 1] - bars[index] - 1


@kernel
def draw_exponentials(key: Ints, first_batch: int, weights: Floats) -> None:
    """Fill the rows of `weights` with standard exponentials: Haar probabilities, unnormalised."""
    stream = np.empty(STREAM_SHAPE, np.int32)
    for row in range(len(weights)):
        if row % LANES == 0:
            start_stream(stream, key, first_batch + row // LANES)
        for index in range(weights.shape[1] // LANES):
            store(weights[row], index, exponential(next_words(stream)))
