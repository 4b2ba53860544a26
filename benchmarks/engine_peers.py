"""The engine's job done by qulacs, by batched NumPy and by Aer. Each returns a table of counts."""

import math

import numpy as np
from qiskit_aer import AerSimulator

from qiskit_tdesign import Haar, MonitoredLRC, NoisyLRC, RandomClifford
from qiskit_tdesign.loading import as_counts
from qiskit_tdesign.statistics.walsh import walsh_hadamard

# The fastest of the batch sizes tried, at both 7 and 10 qubits.
NUMPY_BATCH_CELLS = 2**17


def with_qulacs(ensemble, num_circuits, shots, rng):
    """One state at a time: qulacs's random-unitary gates, then a NumPy multinomial."""
    import qulacs
    from qulacs import gate

    n, layers = ensemble.n, ensemble.layers
    noisy, monitored = isinstance(ensemble, NoisyLRC), isinstance(ensemble, MonitoredLRC)
    state = qulacs.DensityMatrix(n) if noisy else qulacs.QuantumState(n)
    channels = [gate.DepolarizingNoise(q, 0.75 * ensemble.p) for q in range(n)] if noisy else []
    measurements = [gate.Measurement(qubit, 0) for qubit in range(n)]
    table = np.empty((num_circuits, 2**n), np.int64)
    for row in table:
        state.set_zero_state()
        measured = rng.random((len(layers), n)) < ensemble.p if monitored else None
        for depth, layer in enumerate(layers):
            if monitored and depth:
                for qubit in measured[depth].nonzero()[0]:
                    measurements[qubit].update_quantum_state(state)
            for pair in layer:
                gate.RandomUnitary(pair).update_quantum_state(state)
            for channel in channels:
                channel.update_quantum_state(state)
        weights = state.get_matrix().diagonal() if noisy else state.get_vector() ** 2
        row[:] = _multinomial(np.abs(weights), shots, rng)
    return table


def with_numpy(ensemble, num_circuits, shots, rng):
    """Many circuits in each NumPy call, in single precision and in batches that fit the cache."""
    n = ensemble.n
    prepared = _unit_columns(_complex_normals((2**n, 1), rng))[:, 0]
    step = NUMPY_BATCH_CELLS >> n
    tables = []
    for start in range(0, num_circuits, step):
        size = min(step, num_circuits - start)
        if isinstance(ensemble, Haar):
            weights = rng.standard_exponential((size, 2**n))
        elif isinstance(ensemble, RandomClifford):
            weights = _clifford_weights(prepared, size, rng)
        else:
            weights = _lrc_weights(ensemble, size, rng)
        tables.append(_multinomial(weights, shots, rng))
    return np.concatenate(tables)


def with_aer(ensemble, num_circuits, shots, rng):
    """The ensemble's own Qiskit circuits in one job, as a template where there is one."""
    sample = ensemble.sample(num_circuits, seed=rng)
    method = "density_matrix" if isinstance(ensemble, NoisyLRC) else "statevector"
    simulator = AerSimulator(method=method, precision="single", max_parallel_threads=1)
    template = sample.template
    if template is None:
        job = simulator.run(list(sample), shots=shots)
    else:
        binds = dict(zip(template.parameters, sample.angles.T.tolist(), strict=True))
        job = simulator.run(template, shots=shots, parameter_binds=[binds])
    return as_counts(job.result()).table


def _multinomial(weights, shots, rng):
    weights = np.asarray(weights, float)
    return rng.multinomial(shots, weights / weights.sum(axis=-1, keepdims=True))


def _complex_normals(shape, rng):
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def _unit_columns(columns):
    return columns / np.sqrt((columns.real**2 + columns.imag**2).sum(axis=0))


def _haar_gates(count, rng):
    # Gram-Schmidt across the whole batch is several times faster than a stacked QR.
    vectors = _complex_normals((4, 4, count), rng)
    for index in range(4):
        vectors[index] = _unit_columns(vectors[index])
        overlaps = (vectors[index].conj() * vectors[index + 1 :]).sum(axis=1, keepdims=True)
        vectors[index + 1 :] -= overlaps * vectors[index]
    return np.ascontiguousarray(vectors.transpose(2, 0, 1))


def _lrc_weights(ensemble, size, rng):
    # Each step takes the lowest qubits to the top, so a gate is one BLAS product with no copy.
    state = np.zeros((size, 2**ensemble.n), np.complex64)
    state[:, 0] = 1
    for layer in ensemble.layers:
        gates = iter(_haar_gates(len(layer) * size, rng).reshape(-1, size, 4, 4))
        qubit = 0
        while qubit < ensemble.n:
            if (qubit, qubit + 1) in layer:
                state = next(gates) @ state.reshape(size, -1, 4).swapaxes(1, 2)
                qubit += 2
            else:
                state = state.reshape(size, -1, 2).swapaxes(1, 2).copy()
                qubit += 1
    return (state.real**2 + state.imag**2).reshape(size, -1)


def _affine_tables(n, size, rng):
    """Return the values of uniformly random invertible affine maps of n bits, (2^n, size)."""
    basis = np.repeat(1 << np.arange(n)[:, None], size, axis=1)
    for j in range(n):
        mixture = rng.integers(2**j, 2**n, size)
        column = np.bitwise_xor.reduce(basis * (mixture >> np.arange(n)[:, None] & 1))
        basis[np.frexp(mixture)[1] - 1, np.arange(size)] = basis[j]
        basis[j] = column
    table = np.empty((2**n, size), np.int16)
    table[0] = rng.integers(2**n, size=size)
    for j, column in enumerate(basis.astype(np.int16)):
        np.bitwise_xor(table[: 2**j], column, out=table[2**j : 2 ** (j + 1)])
    return table


def _clifford_weights(prepared, size, rng):
    """Apply Cliffords in canonical form: an affine map and phases, Hadamards, an affine map."""
    d = len(prepared)
    n = d.bit_length() - 1
    turns = np.zeros((d, size), np.int16)
    for j in range(n):
        partners = rng.integers(2**j, size=size, dtype=np.int16)
        crossings = np.bitwise_count(np.arange(2**j, dtype=np.int16)[:, None] & partners)
        quarters = rng.integers(4, size=size, dtype=np.int16)
        turns[2**j : 2 ** (j + 1)] = (turns[: 2**j] + quarters + 2 * crossings) & 3
    turned = np.outer(1j ** np.arange(4), prepared).astype(np.complex64).ravel()
    indices = (turns.astype(np.int32) << n | _affine_tables(n, size, rng)).T
    shares = np.array(
        [math.prod(2 ** (n + 1) - 2 ** (i + 1) for i in range(k)) for k in range(n + 1)], float
    )
    shares /= [math.prod(2.0 ** (i + 1) - 1 for i in range(k)) for k in range(n + 1)]
    hadamards = rng.choice(n + 1, size, p=shares / shares.sum())
    weights = np.empty((size, d), np.float32)
    for k in np.unique(hadamards):
        chosen = hadamards == k
        amplitudes = turned.take(indices[chosen]).reshape(-1, 2**k)
        real, imaginary = walsh_hadamard(np.stack([amplitudes.real, amplitudes.imag]))
        weights[chosen] = (real**2 + imaginary**2).reshape(-1, d)
    return np.take_along_axis(weights, _affine_tables(n, size, rng).T, axis=1)
