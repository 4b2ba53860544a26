"""Inputs of known character, in plain NumPy, so that they owe nothing to the code they test."""

from collections import Counter

import numpy as np
from qiskit.primitives import BitArray
from scipy.stats import unitary_group

from qiskit_tdesign import Counts


def haar(rng, num_qubits, num_circuits):
    """Return the output probabilities of Haar-random states."""
    return rng.dirichlet(np.ones(2**num_qubits), num_circuits)


def real_states(rng, num_qubits, num_circuits):
    """Return the output probabilities of random real-valued states."""
    return rng.dirichlet(np.full(2**num_qubits, 0.5), num_circuits)


def in_sectors(rng, num_circuits, sectors):
    """Return the probabilities of Haar-random states, each on one of these sets of outcomes."""
    sectors = np.atleast_2d(sectors)
    allowed = sectors[rng.integers(len(sectors), size=num_circuits)]
    weights = allowed * rng.exponential(size=allowed.shape)
    return weights / weights.sum(axis=1, keepdims=True)


def marginal(probabilities, num_qubits):
    """Sum over all but the lowest qubits."""
    return probabilities.reshape(len(probabilities), -1, 2**num_qubits).sum(axis=1)


def product_states(rng, num_qubits, num_circuits):
    """Return the probabilities of a Haar-random state on each qubit apart."""
    probabilities = np.ones((num_circuits, 1))
    for zero in rng.random((num_qubits, num_circuits, 1)):
        probabilities = np.hstack([zero * probabilities, (1 - zero) * probabilities])
    return probabilities


def brickwork(rng, num_qubits, num_circuits, depth):
    """Return the probabilities of local random circuits."""
    states = np.zeros((num_circuits, 2**num_qubits), complex)
    states[:, 0] = 1
    for layer in range(depth):
        for qubit in range(layer % 2, num_qubits - 1, 2):
            gates = unitary_group.rvs(4, size=num_circuits, random_state=rng)
            states = gates[:, None] @ states.reshape(num_circuits, -1, 4, 2**qubit)
    return np.abs(states.reshape(num_circuits, -1)) ** 2


def repeated_with_drift(rng, num_qubits, num_circuits):
    """Return one circuit's probabilities, sliding a fifth of the way to another's."""
    first, second = haar(rng, num_qubits, 2)
    drift = np.linspace(0, 0.2, num_circuits)[:, None]
    return (1 - drift) * first + drift * second


def white_noise(probabilities, fidelity):
    """Mix with the uniform distribution."""
    return fidelity * probabilities + (1 - fidelity) / probabilities.shape[1]


def misread(probabilities, zero_as_one, one_as_zero, qubits=None):
    """Apply readout error to `qubits`, or to all."""
    num_circuits, dim = probabilities.shape
    confusion = np.array([[1 - zero_as_one, one_as_zero], [zero_as_one, 1 - one_as_zero]])
    for qubit in range(dim.bit_length() - 1) if qubits is None else qubits:
        probabilities = confusion @ probabilities.reshape(num_circuits, -1, 2, 2**qubit)
    return probabilities.reshape(num_circuits, dim)


def noisy(rng, probabilities, fidelity, most_misread=0.04):
    """Apply white noise, and a random readout error in each direction on each qubit."""
    probabilities = white_noise(probabilities, fidelity)
    for qubit in range(probabilities.shape[1].bit_length() - 1):
        probabilities = misread(probabilities, *rng.uniform(0, most_misread, 2), [qubit])
    return probabilities


def from_one_stream(rng, probabilities, shots):
    """Return counts drawn with the same random numbers for every circuit."""
    numbers = np.sort(rng.random(shots))
    return Counts(np.diff(np.searchsorted(numbers, probabilities.cumsum(axis=1)), prepend=0))


def measure(rng, probabilities, shots, **extras):
    """Return the counts of `shots` (one number, or one per circuit)."""
    chances = probabilities / probabilities.sum(axis=1, keepdims=True)
    return Counts(rng.multinomial(shots, chances), **extras)


def haar_counts(rng, num_qubits, shots):
    """Return Haar counts with the given shots for each circuit."""
    return measure(rng, haar(rng, num_qubits, len(shots)), shots)


def as_shots(bits):
    """Return one circuit's shots, (shots, qubits), as a sampler does."""
    return BitArray.from_bool_array(bits, order="little")


def biased_coins(rng, chances, shots):
    """Return the shots of unentangled circuits, whose qubits read 1 with these chances."""
    return [as_shots(rng.random((shots, len(row))) < row) for row in chances]


def wide_haar(rng, num_qubits, num_circuits, shots, fidelity=1):
    """Return Haar-random states' shots, and for each the probabilities of the outcomes seen.

    Pólya's urn draws them exactly at any width: after k shots, the next repeats one of them with
    the chance k / (2^n + k), and is uniform otherwise. Given the hits, p is Dirichlet's.
    """
    counts, ideal, dim = [], [], 2.0**num_qubits
    for _ in range(num_circuits):
        bits, own = rng.random((shots, num_qubits)) < 0.5, rng.binomial(shots, fidelity)
        for shot in np.flatnonzero(rng.random(own) < np.arange(own) / (dim + np.arange(own))):
            bits[shot] = bits[rng.integers(shot)]
        keys = as_shots(bits).get_bitstrings()
        counts.append(Counter(keys))
        hits = Counter(keys[:own])
        weights = rng.standard_gamma([1.0 + hits[key] for key in counts[-1]])
        total = weights.sum() + rng.standard_gamma(dim - len(weights))
        ideal.append(dict(zip(counts[-1], weights / total, strict=True)))
    return counts, ideal
