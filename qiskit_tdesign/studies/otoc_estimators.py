"""Appendix A's three estimators of the OTOC of X on qubit i and Y on qubit j (Eqs. 18 to 20).

A sample of one unitary has the shape (estimators, i, j), in the order of `ESTIMATORS`: the
expectation in a Haar-random state, the expectation in a random basis state, and the trace.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.colors import hsv_to_rgb

from qiskit_tdesign.arrays import Bools, Complexes, Floats
from qiskit_tdesign.ensembles.cliffords import draw_clifford
from qiskit_tdesign.ensembles.descriptions import LRC

ESTIMATORS = ("alv", "cb", "tr")


def haar_unitaries(count: int, dim: int, rng: np.random.Generator) -> Complexes:
    """Draw Haar-random unitaries, in the shape (count, dim, dim)."""
    unitaries, triangles = np.linalg.qr(_gaussians(rng, count, dim, dim))
    return np.asarray(unitaries * np.sign(np.diagonal(triangles, axis1=1, axis2=2))[:, None, :])


def lrc_unitaries(
    num_qubits: int, depths: Sequence[int], count: int, rng: np.random.Generator
) -> Iterator[Complexes]:
    """Yield the unitaries of `count` LRCs at each of the rising `depths`."""
    dim = 2**num_qubits
    unitaries: Complexes = np.broadcast_to(np.eye(dim, dtype=np.complex64), (count, dim, dim))
    for depth, pairs in enumerate(LRC(num_qubits, depths[-1]).layers, start=1):
        for low, _ in pairs:
            gates = haar_unitaries(count, 4, rng)[:, None]
            unitaries = gates @ unitaries.reshape(count, -1, 4, dim << low)
        if depth in depths:
            yield unitaries.reshape(count, dim, dim)


def sample_otocs(unitaries: Complexes, rng: np.random.Generator) -> Complexes:
    """Return a sample for each unitary, in states that are drawn for it."""
    count, dim, _ = unitaries.shape
    random_states = _gaussians(rng, count, dim)
    random_states /= np.linalg.norm(random_states, axis=1, keepdims=True)
    basis_states = np.eye(dim, dtype=np.complex64)[rng.integers(dim, size=count)]
    return otocs(unitaries, np.stack([random_states, basis_states], axis=1))


def otocs(unitaries: Complexes, states: Complexes) -> Complexes:
    """Return the expectation in each of `states`, (unitaries, states, dim), then the trace."""
    count, dim, _ = unitaries.shape
    index = np.arange(dim)
    bits = 1 << np.arange(dim.bit_length() - 1)[:, None]
    flips = index ^ bits
    y_factors = np.where(index & bits, 1j, -1j).astype(np.complex64)[:, :, None]
    evolved = unitaries.conj().mT[:, None] @ (y_factors * unitaries[:, flips])

    # With W = U†YU, which is Hermitian, ⟨s|XWXW|s⟩ is the overlap of WXs with XWs.
    on_states = evolved @ states.mT[:, None]
    values = np.empty((count, states.shape[1] + 1, len(flips), len(flips)), np.complex64)
    for qubit, flip in enumerate(flips):
        on_flipped = evolved @ states[:, :, flip].mT[:, None]
        values[:, :-1, qubit] = np.vecdot(on_flipped.mT, on_states[:, :, flip].mT).mT
        conjugated = evolved.reshape(count, len(flips), -1).take(
            (flip[:, None] * dim + flip).ravel(), axis=2
        )
        values[:, -1, qubit] = np.vecdot(evolved.reshape(conjugated.shape), conjugated).real
    return values


def sample_clifford_otocs(num_qubits: int, count: int, rng: np.random.Generator) -> Complexes:
    """Return a sample for each of `count` random Cliffords, with no matrices."""
    tableaux = np.array([draw_clifford(num_qubits, rng).tableau for _ in range(count)])
    return clifford_otocs(tableaux)


def clifford_otocs(tableaux: Bools) -> Complexes:
    """Return the samples of the Cliffords whose inverses have these Qiskit tableaux."""
    n = tableaux.shape[1] // 2
    # U†YU is a Pauli, so the product is ±1 in every state: −1 if that Pauli has a Z or Y on i.
    anticommutes = tableaux[:, :n, n : 2 * n] ^ tableaux[:, n:, n : 2 * n]
    signs = np.where(anticommutes.mT, -1, 1)[:, None]
    return np.asarray(signs * np.array([1, 1, 2**n])[:, None, None], np.complex64)


def domain_colours(values: Complexes) -> Floats:
    """Return RGB on a new last axis: the phase as hue, and the modulus as lightness.

    Zero is black, a modulus of one is the pure hue, and no OTOC of a state is larger.
    """
    hue = np.angle(values) / (2 * np.pi) % 1
    brightness = np.minimum(4 / np.pi * np.arctan(np.abs(values)), 1)
    return hsv_to_rgb(np.stack([hue, np.ones_like(hue), brightness], axis=-1)).astype(np.float32)


def _gaussians(rng: np.random.Generator, *shape: int) -> Complexes:
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]
