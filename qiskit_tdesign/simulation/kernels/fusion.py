"""Each step's matrix, as the product of a run of operations on its pair of qubits.

An operation is a sparse real matrix that is linear in a few factors of each circuit: 1, then the
cosine and sine of each of its kind's waves, then any entries that are given outright.
"""

from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.simulation.kernels.jit import kernel, routine
from qiskit_tdesign.simulation.kernels.lanes import LANES, fma, load, splat, store
from qiskit_tdesign.simulation.kernels.randomness import phase

# Those of a gate with the most: every entry of a transfer matrix.
_MOST_FACTORS = 512


class Kinds(NamedTuple):
    """The kinds of operation, as one table.

    Attributes:
        spans: For each, where its terms start and stop, where its waves do, and the numbers of its
            angles and entries.
        terms: The row, column and factor of each term.
        weights: Each term's weight.
        waves: How many times each wave holds each of the operation's half angles.
    """

    spans: Ints
    terms: Ints
    weights: Floats
    waves: Ints


@kernel
def fuse(
    kinds: Kinds, operations: Ints, openings: Ints, turns: Ints, entries: Floats, fused: Floats
) -> None:
    """Fill `fused`, of shape (batches, steps, rows, columns, parts, lanes).

    A complex matrix has two parts, and an operation's rows and columns then run over both.

    Args:
        kinds: Their table.
        operations: The kind of each, its first angle and its first entry.
        openings: The operation that opens each step, with one more that closes the last.
        turns: The half angles, in units of 2π / 2^32: (batches, angles, lanes).
        entries: Likewise the entries.
        fused: The result.
    """
    size, parts = fused.shape[3:5]
    factors = np.empty((_MOST_FACTORS, LANES), np.float32)
    spare = np.empty(fused.shape[2:], np.float32)
    for batch in range(len(fused)):
        for step in range(fused.shape[1]):
            # The two take turns, and the last product must land in the result.
            old, new = fused[batch, step], spare
            if (openings[step + 1] - openings[step]) & 1:
                old, new = new, old
            _clear(old)
            for column in range(size):
                store(old, column * (size + 1) * parts, 1.0)
            for kind, angle, entry in operations[openings[step] : openings[step + 1]]:
                _write_factors(kinds, kind, turns[batch, angle:], entries[batch, entry:], factors)
                _write_product(kinds, kind, factors, old, new)
                old, new = new, old


@routine
def _clear(matrix: Floats) -> None:
    for index in range(matrix.size // LANES):
        store(matrix, index, 0.0)


@routine
def _write_factors(kinds: Kinds, kind: int, turns: Ints, entries: Floats, factors: Floats) -> None:
    store(factors, 0, 1.0)
    used = 1
    for wave in range(kinds.spans[kind, 2], kinds.spans[kind, 3]):
        total = splat(0, np.int32)
        for angle in range(kinds.spans[kind, 4]):
            total += load(turns, angle) * kinds.waves[wave, angle]
        cosine, sine = phase(total)
        store(factors, used, cosine)
        store(factors, used + 1, sine)
        used += 2
    for entry in range(kinds.spans[kind, 5]):
        store(factors, used + entry, load(entries, entry))


@routine
def _write_product(kinds: Kinds, kind: int, factors: Floats, old: Floats, new: Floats) -> None:
    _clear(new)
    columns, parts = old.shape[1:3]
    for term in range(kinds.spans[kind, 0], kinds.spans[kind, 1]):
        row, column = kinds.terms[term, 0], kinds.terms[term, 1]
        target = (row & -parts) * columns + (row & parts - 1)
        source = (column & -parts) * columns + (column & parts - 1)
        weight = load(factors, kinds.terms[term, 2]) * kinds.weights[term]
        for start in range(0, columns, 4):
            for offset in range(4):
                at = (start + offset) * parts
                store(new, target + at, fma(weight, load(old, source + at), load(new, target + at)))
