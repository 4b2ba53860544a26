"""Time verify_design against the plain route: UnitaryGate circuits, transpile and a Sampler.

Run as `python -m benchmarks.verify`, with OMP_NUM_THREADS=1 for one core. Our side is the whole
call, from sampling the ensemble to the report, with the ideal output. The plain side stops at the
counts. It runs fewer circuits, and so leaves out what it pays once for a run.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import Sampler
from qiskit_ibm_runtime.fake_provider import FakeBoston
from scipy import stats

from benchmarks.timing import print_table
from qiskit_tdesign import LRC, verify_design
from qiskit_tdesign.loading import as_counts
from qiskit_tdesign.runners.ideal import ideal_probabilities

ENSEMBLE = LRC(7, 20)


def plain_circuits(number: int, seed: int, ensemble: LRC = ENSEMBLE) -> list[QuantumCircuit]:
    """Build the ensemble from UnitaryGates."""
    rng = np.random.default_rng(seed)
    circuits = [QuantumCircuit(ensemble.n) for _ in range(number)]
    for circuit in circuits:
        for pair in sum(ensemble.layers, ()):
            circuit.unitary(random_unitary(4, seed=rng), pair)
        circuit.measure_all()
    return circuits


def plain_counts(backend: Any, circuits: Any, shots: int, layout: Any = None) -> np.ndarray:
    """Transpile circuits and run them on the backend's usual Sampler."""
    native = transpile(
        list(circuits), backend, optimization_level=1, initial_layout=layout, num_processes=1
    )
    sampler = AerSampler() if isinstance(backend, AerSimulator) else Sampler(backend)
    return np.asarray(as_counts(sampler.run(native, shots=shots).result()))


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """Return a call's result and its CPU time."""
    start = time.process_time()
    return call(), time.process_time() - start


def same_law(first: np.ndarray, second: np.ndarray) -> float:
    """Return the p-value that each circuit's two rows of counts are of one distribution."""
    statistic = freedom = 0.0
    for rows in np.stack([first, second], axis=1):
        rare = rows.sum(axis=0) < 10
        cells = np.column_stack([rows[:, ~rare], rows[:, rare].sum(axis=1)])
        test = stats.chi2_contingency(cells[:, cells.any(axis=0)])
        statistic, freedom = statistic + test.statistic, freedom + test.dof
    return float(stats.chi2.sf(statistic, freedom))


def cross_entropy(table: np.ndarray, ideal: np.ndarray) -> str:
    """Return the cross-entropy fidelity and its standard error over circuits."""
    centred = ideal - 1 / ideal.shape[1]
    each = (table / table.sum(1, keepdims=True) * centred).sum(1) / (centred**2).sum(1)
    return f"{each.mean():.3f} ± {stats.sem(each):.3f}"


def compare(name: str, backend: Any, ours: int, plain: int, shots: int) -> list[object]:
    """Return one row: times per circuit, their ratio, and two checks of the counts."""
    verify_design(backend, ENSEMBLE.sample(2, seed=0), shots=shots)  # Imports, and the target.
    report, our_seconds = timed(
        lambda: verify_design(backend, ENSEMBLE.sample(ours, seed=1), shots=shots, seed=1)
    )
    counts = report.counts
    layout = None if isinstance(backend, AerSimulator) else counts.metadata["qubits"]

    def plain_route(number: int) -> np.ndarray:
        return plain_counts(backend, plain_circuits(number, seed=2), shots, layout)

    plain_route(1)
    _, once = timed(lambda: plain_route(1))
    table, plain_seconds = timed(lambda: plain_route(plain))
    each_ours, each_plain = our_seconds / ours, (plain_seconds - once) / (plain - 1)

    shared = min(plain, ours, 100)
    again = plain_counts(backend, ENSEMBLE.sample(shared, seed=1), shots, layout)
    return [
        f"{name}, {ours:,} circuits × {shots:,} shots",
        f"{1e3 * each_plain:,.1f}",
        f"{1e3 * each_ours:,.2f}",
        f"{each_plain / each_ours:.1f}×",
        cross_entropy(table, ideal_probabilities(plain_circuits(plain, seed=2))),
        cross_entropy(np.asarray(counts), counts.ideal),
        f"{same_law(again, np.asarray(counts[:shared])):.2f}",
    ]


def rows(scale: float) -> Iterator[list[object]]:
    """Yield each comparison."""

    def size(full: int) -> int:
        return max(3, round(scale * full))

    yield compare("Ideal Aer", AerSimulator(), size(1000), size(1000), 10_000)
    yield compare("FakeBoston", FakeBoston(), size(200), size(20), 1000)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="Share of the circuits to run.")
    print(f"{ENSEMBLE!r}; CPU time. The last column runs the same circuits by both routes.\n")
    headings = ["Backend", "Plain, ms a circuit", "verify_design, ms a circuit", "Ratio"]
    checks = ["Plain fidelity", "Our fidelity", "p, same counts"]
    print_table(headings + checks, rows(parser.parse_args().scale))


if __name__ == "__main__":
    main()
