"""How often the distances' intervals miss a value that is known exactly.

Run as `python -m benchmarks.distance_intervals [pairs | counts] [--trials 200] [--alpha 0.05]`.
"""

import argparse
import math
from functools import cache, partial

import numpy as np
from qiskit.quantum_info import Operator, pauli_basis
from scipy.special import xlogy
from scipy.stats import ortho_group, unitary_group

from benchmarks import inputs
from benchmarks.timing import print_table
from qiskit_tdesign import LRC, RandomClifford, second_moments, simulate
from qiskit_tdesign.statistics.distances.departures import measure_departures
from qiskit_tdesign.statistics.distances.epsilon import bound_epsilon
from qiskit_tdesign.statistics.distances.pairs import Fidelities, Powers, haar_potential

ORDERS = (1, 2, 3, 4)
EVERY = slice(None)


def _products(rng, num_qubits, size):
    found = np.ones((size, 1))
    for _ in range(num_qubits):
        own = unitary_group.rvs(2, size, random_state=rng).reshape(size, 1, 4)
        found = (found[:, :, None] * own).reshape(size, -1)
    return found


@cache
def _clifford_pool(num_qubits):
    sample = RandomClifford(num_qubits, prep=None).sample(3000, seed=0)
    return np.array([Operator(each.remove_final_measurements(False)).data for each in sample])


def _cliffords(rng, num_qubits, size):
    first, second, third = rng.choice(_clifford_pool(num_qubits), (3, size))
    return first @ second @ third


def _paulis(rng, num_qubits, size):
    return rng.choice(pauli_basis(num_qubits).to_matrix(array=True), size)


def _of_group(group):
    return lambda rng, num_qubits, size: group.rvs(2**num_qubits, size, random_state=rng)


UNITARIES = {
    "Haar, 3 qubits": (partial(_of_group(unitary_group), num_qubits=3), 3, (1, 2, 6, 24)),
    "Orthogonal, 3 qubits": (partial(_of_group(ortho_group), num_qubits=3), 3, (1, 3, 15, 105)),
    "Cliffords, 2 qubits": (partial(_cliffords, num_qubits=2), 2, (1, 2, 6, 29)),
    "Cliffords, 3 qubits": (partial(_cliffords, num_qubits=3), 3, (1, 2, 6, 30)),
    "Paulis, 3 qubits": (partial(_paulis, num_qubits=3), 3, [64**t / 64 for t in ORDERS]),
    **{
        f"Unentangled, {n} qubits": (
            partial(_products, num_qubits=n),
            n,
            [each**n for each in (1, 2, 5, 14)],
        )
        for n in (2, 3, 5)
    },
}


def _overlaps(vectors):
    flat = vectors.reshape(len(vectors), -1).astype(np.complex64)
    return np.abs(flat.conj() @ flat.T) ** 2 * (1 - np.eye(len(flat), dtype=np.float32))


def potentials(rng, trials, alpha):
    """Yield the share of misses at each order, and in brackets that of intervals left open."""
    for name, (draw, num_qubits, exact) in UNITARIES.items():
        for size in (30, 150, 700):
            missed, left_open = np.zeros((2, len(ORDERS)))
            for _ in range(trials):
                powers = Powers(size, ORDERS)
                powers.add(EVERY, EVERY, _overlaps(draw(rng, size=size)))
                for order, true in zip(ORDERS, exact, strict=True):
                    haar = haar_potential(2**num_qubits, order, of_states=False)
                    found = powers.estimate(order, haar, alpha)
                    missed[order - 1] += not found.low <= true <= found.high
                    left_open[order - 1] += math.isinf(found.high)
            pairs = zip(missed / trials, left_open / trials, strict=True)
            yield name, size, *(f"{a:.3f} ({b:.2f})" for a, b in pairs)


def _random_states(rng, dim, size, *, real):
    states = rng.normal(size=(size, dim)) + (0 if real else 1j) * rng.normal(size=(size, dim))
    return states / np.linalg.norm(states, axis=1, keepdims=True)


def divergences(rng, trials, alpha):
    """Yield the share of misses of the expressibility, for states of a known law."""
    from scipy.stats import beta

    edges = np.linspace(0, 1, 76)
    for real, dim in [(False, 2), (False, 16), (True, 2), (True, 16), (True, 64)]:
        own = -np.diff((beta(0.5, (dim - 1) / 2) if real else beta(1, dim - 1)).sf(edges))
        true = np.sum(xlogy(own, own) - own * np.log(-np.diff(beta(1, dim - 1).sf(edges))))
        row = []
        for size in (30, 150, 700):
            missed = 0
            for _ in range(trials):
                fidelities = Fidelities(size, 75)
                fidelities.add(EVERY, EVERY, _overlaps(_random_states(rng, dim, size, real=real)))
                found = fidelities.divergence(dim, alpha)
                missed += not found.low - 1e-12 <= true <= found.high
            row.append(f"{missed / trials:.3f}")
        yield f"{'Real' if real else 'Haar'} states, dimension {dim}", f"{true:.3f}", *row


def _simulated(ensemble):
    return lambda rng, size, shots: simulate(ensemble, size, shots, seed=rng)


def _measured(make):
    return lambda rng, size, shots: inputs.measure(rng, make(rng, size), shots)


def _unbiased_bases(rng, size, dim=16):
    basis_state = rng.random((size, 1)) < 1 / (dim + 1)
    return np.where(basis_state, np.eye(dim)[rng.integers(dim, size=size)], 1 / dim)


def _exact(ensemble):
    return np.abs(second_moments(ensemble) * (2**ensemble.n + 1) - 1).max()


def _of_counts():
    """Return each source, whether it is read up to noise, its departures, and its design order."""
    haar4, haar7 = (lambda rng, size, n=n: inputs.haar(rng, n, size) for n in (4, 7))
    faded = _measured(lambda rng, size: inputs.white_noise(haar4(rng, size), 0.7))
    noisy = _measured(lambda rng, size: inputs.noisy(rng, inputs.haar(rng, 5, size), 0.6))
    product = _measured(lambda rng, size: inputs.product_states(rng, 4, size))
    return {
        "Haar, 4 qubits": (_measured(haar4), False, (0, 0, 0, 0), 4),
        "Haar, 7 qubits": (_measured(haar7), False, (0, 0, 0, 0), 4),
        "Cliffords, 4 qubits": (_simulated(RandomClifford(4, None)), False, (0, 0, 0, 16 / 3), 3),
        "Unbiased bases": (_measured(_unbiased_bases), False, (None,) * 4, 2),
        "LRC(5, 6)": (_simulated(LRC(5, 6)), False, (0, _exact(LRC(5, 6)), 0, None), 1),
        "LRC(6, 14)": (_simulated(LRC(6, 14)), False, (0, _exact(LRC(6, 14)), 0, None), 1),
        "Unentangled": (product, False, (0, 17 / 3 - 1, 0, 17 * 19 / 15 - 1), 1),
        "Fidelity 0.7": (faded, False, (0, 1 - 0.7**2, 0, 1 - 0.7**4), 1),
        "Noisy, up to noise": (noisy, True, (0, 0, 0, 0), 0),
    }


def departures(rng, trials, alpha):
    """Yield the share of misses at each order, and that of a bound on ε above 0 for a design."""
    for name, (draw, up_to_noise, exact, order) in _of_counts().items():
        for size, shots in [(15, 1000), (100, 30), (600, 1000)]:
            missed, alarms = np.zeros(len(ORDERS)), 0
            for _ in range(trials):
                counts = draw(rng, size, shots)
                found = measure_departures(counts, alpha, up_to_noise=up_to_noise)
                pairs = zip(found, exact, strict=True)
                missed += [true is not None and not d.low <= true <= d.high for d, true in pairs]
                alarms += order and bound_epsilon(counts, alpha)[order - 1] > 0
            shares = zip(missed / trials, exact, strict=True)
            cells = ["" if true is None else f"{share:.3f}" for share, true in shares]
            yield name, f"{size} × {shots}", *cells, f"{alarms / trials:.3f}" if order else ""


def main():
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["pairs", "counts"])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--alpha", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    given = np.random.default_rng(options.seed), options.trials, options.alpha
    orders = [f"Order {order}" for order in ORDERS]
    if options.only != "counts":
        print_table(["Unitaries", "Circuits", *orders], potentials(*given))
        print_table(["States", "Expressibility", "30 circuits", "150", "700"], divergences(*given))
    if options.only != "pairs":
        print_table(["Counts", "Circuits × shots", *orders, "ε above 0"], departures(*given))


if __name__ == "__main__":
    main()
