"""Counts of random Cliffords on one prepared state."""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import prod

import numpy as np

from qiskit_tdesign.arrays import Complexes, Floats
from qiskit_tdesign.ensembles.descriptions import LRC, RandomClifford
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.simulation.brickwork import program_of
from qiskit_tdesign.simulation.chunks import Chunk, Outcome, Outcomes, blank_rows
from qiskit_tdesign.simulation.exact import evolve
from qiskit_tdesign.simulation.kernels.cliffords import Cliffords, apply_cliffords, draw_cliffords
from qiskit_tdesign.simulation.kernels.lanes import LANES


def prepared_state(ensemble: RandomClifford, seed: int) -> Complexes:
    """Return the state that all the Cliffords of one seed act on."""
    preparation = ensemble.preparation
    if preparation is None:
        return np.eye(1, 2**ensemble.n, dtype=np.complex64).ravel()
    if isinstance(preparation, LRC):
        chunk = Chunk(seed, ensemble.n, shots=0, start=0, stop=1)
        (states,) = evolve(program_of(preparation, chunk), [preparation.depth])
        parts = states[0, :, :, 0]
    else:
        rng = np.random.default_rng(stream(seed, "engine preparation"))
        parts = rng.standard_normal((2**ensemble.n, 2))
    unit = np.asarray(parts / np.sqrt(np.square(parts).sum()), np.float32)
    return unit.view(np.complex64).ravel()


def cliffords_of(chunk: Chunk) -> Cliffords:
    """Return the chunk's Cliffords in canonical form."""
    n = chunk.num_qubits
    sources, phases, hadamards, targets = (
        np.empty((chunk.batches, *shape, LANES), np.int32)
        for shape in [(n + 1,), (n, n), (), (n + 1,)]
    )
    cliffords = (sources, phases, hadamards, targets)
    draw_cliffords(*chunk.streams("cliffords"), _hadamard_cdf(n), cliffords)
    return cliffords


def run_cliffords(ensemble: RandomClifford, chunk: Chunk, depths: Sequence[int]) -> Outcomes:
    """Yield the one outcome of a chunk of random Cliffords."""
    rows = blank_rows(chunk.batches, chunk.num_qubits)
    apply_cliffords(_turned_state(ensemble, chunk.seed), cliffords_of(chunk), rows)
    yield Outcome(chunk.measure(rows, "clifford"), rows.view)


@lru_cache(maxsize=64)
def _turned_state(ensemble: RandomClifford, seed: int) -> Floats:
    turned = np.outer(prepared_state(ensemble, seed), np.array([1, 1j, -1, -1j], np.complex64))
    return turned.view(np.float32).reshape(-1, 4, 2)


@cache
def _hadamard_cdf(n: int) -> Floats:
    # The share with k Hadamards goes as the k-dimensional subspaces × the symmetric k × k matrices.
    sizes = np.cumsum(
        [
            prod((2 ** (n - i) - 1) / (2 ** (i + 1) - 1) * 2 ** (i + 1) for i in range(k))
            for k in range(n + 1)
        ]
    )
    return np.asarray(sizes / sizes[-1])
