"""Which feature vectors each of the ten classifiers trains, validates and is tested on."""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.classifiers.training.relabelling import relabel

NUM_CLASSIFIERS = 10


@dataclass(frozen=True)
class Splits:
    """One table of feature vectors, and row numbers into it.

    Attributes:
        table: The vectors of both ensembles, then any relabelled copies: (rows, features).
        is_rc: The label of each row.
        training: Each classifier's training rows, (classifiers, rows), without the copies.
        augmented: The same with every copy of them.
        validation: Each classifier's validation rows.
        test: The rows that no classifier sees, half from each ensemble.
    """

    table: Floats
    is_rc: Bools
    training: Ints
    augmented: Ints
    validation: Ints
    test: Ints


def split_vectors(
    rc: Floats,
    other: Floats,
    moments: tuple[int, ...],
    *,
    held_out: int,
    relabellings: int,
    rng: np.random.Generator,
) -> Splits:
    """Hold out the last vectors of each ensemble, and halve the rest at random ten times.

    Args:
        rc: The vectors of one ensemble, (vectors, moments, 2^n − 1).
        other: As many of the other's.
        moments: The orders of the features.
        held_out: How many vectors of each ensemble form the test set.
        relabellings: How many relabelled copies join each training vector.
        rng: The source of the splits and the relabellings.
    """
    kept = len(rc) - held_out
    pooled = 2 * kept
    shuffles = np.array([_shuffle(kept, rng) for _ in range(NUM_CLASSIFIERS)])
    training, validation = shuffles[:, :kept], shuffles[:, kept:]

    # Copy c of pooled vector v is in row c × pooled + v, and the test set comes last.
    copies_end = (1 + relabellings) * pooled
    table = np.empty((copies_end + 2 * held_out, *rc.shape[1:]), np.float32)
    np.concatenate([rc[:kept], other[:kept]], out=table[:pooled])
    for start in range(pooled, copies_end, pooled):
        table[start : start + pooled] = relabel(table[:pooled], moments, rng)
    np.concatenate([rc[kept:], other[kept:]], out=table[copies_end:])
    labels = [True, False]
    return Splits(
        table=table.reshape(len(table), -1),
        is_rc=np.concatenate(
            [*[np.repeat(labels, kept)] * (1 + relabellings), np.repeat(labels, held_out)]
        ),
        training=training,
        augmented=np.hstack([training + start for start in range(0, copies_end, pooled)]),
        validation=validation,
        test=np.arange(copies_end, len(table)),
    )


def _shuffle(kept: int, rng: np.random.Generator) -> Ints:
    # The halves need not be balanced, but a tiny one must still hold both ensembles.
    while True:
        order = rng.permutation(2 * kept)
        if 0 < (order[:kept] < kept).sum() < kept:
            return order
