"""Whether rows of counts that may be reruns of one circuit do share an output."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Floats, Ints

# In standard errors, since the groups may be the best of many that were tried.
_CLEAR = 5


def frequencies(table: NDArray[Any]) -> tuple[Floats, Floats]:
    """Return each row's frequencies, and the shot noise in the sum of their squares."""
    shares = table.astype(np.float32)
    shots = np.maximum(shares @ np.ones(table.shape[1], np.float32), 2)
    shares /= shots[:, None]
    return shares, (1 - np.einsum("cx,cx->c", shares, shares)) / (shots - 1)


def agree(vectors: Floats, noise: Floats, groups: Ints) -> bool:
    """Whether the rows of each group clearly share most of their signal, their `vectors`.

    Independent circuits share none of it, and reruns all but what drift has changed. A group that
    holds two circuits shares up to half.
    """
    sizes, squares = np.bincount(groups), np.einsum("cx,cx->c", vectors, vectors)
    sums = add_up(vectors, groups)
    shared = np.sum(sums**2) - squares.sum()
    own = (squares - noise) @ (sizes[groups] - 1)
    pairs = np.sum(np.bincount(groups, squares) ** 2) - squares @ squares
    error = np.sqrt(2 * max(pairs, 0) / (vectors.shape[1] - 1))
    return bool(shared > max(own * 2 / 3, _CLEAR * error, 0))


def add_up(rows: NDArray[Any], groups: Ints) -> NDArray[Any]:
    """Return the sum of each group's rows, in the order of the groups' numbers."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    wide = rows.dtype if rows.dtype.kind == "f" else np.int64
    return np.asarray(np.add.reduceat(rows[order], starts, axis=0, dtype=wide))
