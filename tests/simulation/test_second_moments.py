"""Exact second moments, against closed forms, sampling and known depths."""

from itertools import pairwise

import numpy as np
import pytest
from qiskit.circuit.library import CRYGate, SwapGate
from scipy import stats

from qiskit_tdesign import (
    LRC,
    RDC,
    Brickwork,
    Haar,
    MonitoredLRC,
    NoisyLRC,
    RandomClifford,
    TDesignError,
    second_moments,
    simulate,
)
from qiskit_tdesign.statistics.walsh import subset_weights, walsh_hadamard

RING = [*pairwise(range(12)), (11, 0)]
# Three rows of four. Staggered pairs across and down take turns.
GRID = [
    [(q, q + step) for q in starts if (q + q // 4) % 2 == parity]
    for parity in (0, 1)
    for step, starts in [(1, [q for q in range(12) if q % 4 < 3]), (4, range(8))]
]


@pytest.mark.parametrize(
    ("ensemble", "expected"),
    [
        (Haar(3), [1 / 9] * 7),
        (RandomClifford(3, None), [1 / 9] * 7),
        # One Haar-random gate, and a qubit that stays in |0⟩.
        (LRC(3, 1), [1 / 5] * 3 + [1] + [1 / 5] * 3),
        (NoisyLRC(2, 2, 0.5), [1 / 80, 1 / 80, 1 / 1280]),
        # Product states.
        (Brickwork(5, 7, SwapGate()), 3.0 ** -subset_weights(5)),
        (Brickwork(2, 1, "cz"), [5 / 27, 5 / 27, 17 / 81]),
        (Brickwork(20, 1, SwapGate()), 3.0 ** -subset_weights(20)),
    ],
    ids=str,
)
def test_closed_forms(ensemble, expected):
    np.testing.assert_allclose(second_moments(ensemble), expected)


@pytest.mark.parametrize(
    "ensemble",
    [
        LRC(5, 4),
        NoisyLRC(4, 5, 0.1),
        MonitoredLRC(3, 2, 0),
        Brickwork(5, 3),
        Brickwork(4, 5, "cz", single="clifford"),
        Brickwork(4, 4, [CRYGate(2.0), "haar"], edges=[(1, 0), (1, 2), (3, 1)]),
    ],
    ids=str,
)
def test_sampling_agrees(ensemble):
    table = np.asarray(simulate(ensemble, 50_000, 10**9, seed=1)) / 10**9
    squares, exact = walsh_hadamard(table)[:, 1:] ** 2, second_moments(ensemble)
    scores = (squares.mean(axis=0) - exact) / stats.sem(squares)
    assert np.abs(scores).max() < stats.norm.isf(1e-4 / len(scores))


@pytest.mark.parametrize(
    ("n", "edges", "depths"),
    [
        (7, None, (19, 28, 10)),
        (8, None, (23, 33, 11)),
        (12, None, (35, 53, 15)),
        (12, RING, (18, 26, 11)),
        (12, GRID, (25, 25, 26)),
        (16, None, (49, 73, 19)),
    ],
)
def test_the_depths_that_come_within_a_tenth_of_haar(n, edges, depths):
    for gate, depth in zip(("haar", "cz", "iswap"), depths, strict=True):
        before, at = (
            np.abs(second_moments(Brickwork(n, d, gate, edges=edges)) * (2**n + 1) - 1).max()
            for d in (depth - 1, depth)
        )
        assert at <= 0.1 < before


@pytest.mark.parametrize(
    "ensemble", [RDC(3, 2), MonitoredLRC(3, 2, 0.1), Brickwork(3, 2, single="sqrt"), "lrc"], ids=str
)
def test_what_is_not_exact_is_refused(ensemble):
    with pytest.raises(TDesignError, match="cannot be had exactly"):
        second_moments(ensemble)
