"""How often the verdict and P_RC are right, on fresh data.

Run `python -m benchmarks.accuracy [alarms|table|classifier|memory] [--scale 0.1]`.
"""

import argparse
import resource

import numpy as np

from benchmarks.timing import print_table
from benchmarks.verdict_table import ROWS
from qiskit_tdesign import Counts, Haar, RandomClifford, analyze, simulate
from qiskit_tdesign.classifiers.default import load_default
from qiskit_tdesign.statistics.tests.evidence import gather_evidence

# Qubits, circuits, the shots that circuits take in turn, and runs.
UNEQUAL = (4, 30, 200, 3000)
ALARM_GRID = [
    (2, 10, (16,), 10_000),
    (2, 500, (4,), 4000),
    (2, 500, (1000,), 4000),
    (3, 40, UNEQUAL, 4000),
    (5, 10, (16,), 4000),
    (5, 500, UNEQUAL, 4000),
    (7, 30, (100,), 4000),
    (7, 500, (1000,), 4000),
    (10, 10, (16,), 2000),
    (10, 100, UNEQUAL, 2000),
    (12, 10, (16,), 2000),
    (12, 40, UNEQUAL, 1000),
    (12, 50, (10_000,), 1000),
    (14, 10, (1000,), 500),
]
# Qubits, circuits, shots, and runs of each ensemble.
CLASSIFIER_GRID = [
    (7, 500, 10_000, 2000),
    (7, 10_000, 10_000, 400),
    (10, 2000, 10_000, 400),
    (10, 20_000, 10_000, 300),
    (2, 30, 100, 1000),
    (3, 100, 1000, 1000),
    (5, 300, 100, 1000),
    (7, 1000, 1000, 1000),
    (12, 500, 30_000, 50),
]


def alarms(rng, scale):
    """Count how often Haar data are called `not_haar`."""
    yield "Qubits", "Circuits", "Shots", "Runs", "alpha 0.05", "alpha 0.01", "alpha 0.001"
    for width, circuits, shots, runs in ALARM_GRID:
        runs, each = max(1, round(runs * scale)), circuits // len(shots)
        p_values = np.empty(runs)
        for run in range(runs):
            parts = [simulate(Haar(width), each, value, seed=rng) for value in shots]
            p_values[run] = gather_evidence(Counts.concatenate(parts)).p_value
        rates = [f"{np.mean(p_values < alpha):.4f}" for alpha in (0.05, 0.01, 0.001)]
        label = f"{shots[0]:,}" if len(shots) == 1 else f"{min(shots):,} to {max(shots):,}"
        yield width, circuits, label, f"{runs:,}", *rates


def table(rng, scale):
    """Count how often each input of known character gets its whole expected answer."""
    yield "Input", "Design order", "Cause", "Right"
    runs = max(1, round(100 * scale))
    for row in ROWS:
        right = sum(row.matches(analyze(row.draw(rng))) for _ in range(runs))
        orders = " or ".join(map(str, row.orders))
        yield row.name, orders, row.cause or "none", f"{right} of {runs}"


def classifier(rng, scale):
    """Measure the accuracy and the calibration of P_RC."""
    yield "Qubits", "Circuits", "Shots", "Runs", "Accuracy", "`p_rc_accuracy`"
    answers = []
    for width, circuits, shots, runs in CLASSIFIER_GRID:
        runs, found = max(1, round(runs * scale)), []
        for is_rc, ensemble in enumerate([Haar(width), RandomClifford(width)]):
            for _ in range(runs):
                counts = simulate(ensemble, circuits, shots, seed=rng)
                classified = load_default().classify(counts, gather_evidence(counts))
                found.append((classified.p_rc, is_rc))
        accuracy = np.mean([(p_rc > 0.5) == is_rc for p_rc, is_rc in found])
        error = np.sqrt(accuracy * (1 - accuracy) / len(found))
        sizes = (f"{size:,}" for size in (circuits, shots, len(found)))
        yield width, *sizes, f"{accuracy:.3f} ± {error:.3f}", f"{classified.accuracy:.3f}"
        answers += found
    show(calibration(answers))


def calibration(answers):
    """Compare P_RC with the share of runs that were RC."""
    yield "P_RC", "Runs", "Mean P_RC", "Share that were RC"
    p_rc, is_rc = np.array(answers).T
    edges = [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1]
    bins = np.digitize(p_rc, edges[1:-1])
    for index in np.unique(bins):
        inside = bins == index
        means = (f"{values[inside].mean():.3f}" for values in (p_rc, is_rc))
        yield f"{edges[index]} to {edges[index + 1]}", f"{inside.sum():,}", *means


def memory(rng, scale):
    """Report this process's peak after analysing the paper's largest budget. Run it alone."""
    report = analyze(simulate(Haar(10), round(20_000 * scale), 10_000, seed=rng, ideal=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    yield "Analysed, with ideal probabilities", "Peak MB"
    yield report.counts.describe_budget(), f"{peak:.0f}"


def show(rows):
    """Print headings and rows as they come."""
    print()
    print_table(next(rows), rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, alarms, table, classifier)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the number of runs.")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        show(parts[name](np.random.default_rng(arguments.seed), arguments.scale))
