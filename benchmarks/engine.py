"""The engine against qulacs, batched NumPy and Aer on one core, and two cores against one.

Run `python -m benchmarks.engine` on a quiet machine, with the `bench` extra installed.
"""

import argparse
import os
import time
from functools import partial

# Before the libraries load, so that every peer keeps to one core.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", QULACS_NUM_THREADS="1")

import numpy as np

from benchmarks.engine_peers import with_aer, with_numpy, with_qulacs
from benchmarks.timing import best_seconds, print_table
from qiskit_tdesign import (
    LRC,
    RDC,
    Haar,
    MonitoredLRC,
    NoisyLRC,
    RandomClifford,
    make_dataset,
    simulate,
)

PEERS = {"qulacs": with_qulacs, "NumPy": with_numpy, "Aer": with_aer}
# Past this width, one of a peer's density matrices takes many seconds.
WIDEST_DENSITY_MATRIX = 7


def cases(n):
    """Yield a name, an ensemble, and the peers that do the same job."""
    yield "LRC(20)", LRC(n, 20), PEERS
    yield "Haar", Haar(n), ["NumPy", "Aer"]
    yield "Clifford", RandomClifford(n), ["NumPy", "Aer"]
    # Aer draws a new measurement record for every shot, which is a different and far longer job.
    yield "Monitored LRC(20, 0.05)", MonitoredLRC(n, 20, 0.05), ["qulacs"]
    mixed = ["qulacs", "Aer"] if n <= WIDEST_DENSITY_MATRIX else []
    yield "Noisy LRC(20, 0.001)", NoisyLRC(n, 20, 0.001), mixed
    yield "RDC(3)", RDC(n, 3), ["Aer"]


def size_for(run, seconds, clock=time.process_time, size=1):
    """Return a size at which `run(size)` takes about `seconds`, and the time of the last trial."""
    while (taken := best_seconds(partial(run, size), repeats=1, clock=clock)) < seconds / 2:
        size = int(size * min(max(seconds / max(taken, 1e-6), 2), 30))
    return size, taken


def rate(run, seconds, smallest=1):
    """Return the circuits per CPU second of `run(num_circuits)`, once it is warm."""
    run(1)
    size, taken = size_for(run, seconds, size=smallest)
    return size / min(taken, best_seconds(partial(run, size), repeats=1))


def against_peers(widths, shot_counts, seconds):
    """Yield a row of the first table for each case."""
    rng = np.random.default_rng(0)
    for shots in shot_counts:
        for n in widths:
            for name, ensemble, peers in cases(n):
                ours = rate(partial(simulate, ensemble, shots=shots, seed=0, threads=1), seconds, 8)
                theirs = {
                    peer: rate(partial(PEERS[peer], ensemble, shots=shots, rng=rng), seconds)
                    for peer in peers
                }
                cells = [
                    f"{ours / theirs[peer]:,.1f}× ({theirs[peer]:,.0f}/s)" if peer in theirs else ""
                    for peer in PEERS
                ]
                yield name, n, f"{shots:,}", f"{ours:,.0f}", *cells


def two_cores(seconds):
    """Yield a row of the second table for each job, timed by the wall clock."""
    for n in 7, 10:
        jobs = {
            f"simulate {name}": partial(simulate, ensemble, shots=10_000, seed=0)
            for name, ensemble, _ in cases(n)
            if "LRC" in name and (n <= WIDEST_DENSITY_MATRIX or "Noisy" not in name)
        }
        for ensemble in Haar(n), RandomClifford(n):
            jobs[f"make_dataset {type(ensemble).__name__}"] = partial(
                make_dataset, ensemble, num_circuits=10_000, shots=10_000, seed=0
            )
        for name, job in jobs.items():
            job(1)
            size, _ = size_for(partial(job, threads=1), seconds, time.perf_counter)
            one, two = (
                best_seconds(partial(job, size, threads=threads), clock=time.perf_counter)
                for threads in (1, 2)
            )
            yield name, n, f"{one / two:.2f}×"


def main():
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, nargs="+", default=[7, 10, 3, 5, 12])
    parser.add_argument("--shots", type=int, nargs="+", default=[10_000, 100])
    parser.add_argument("--seconds", type=float, default=0.2, help="the length of one timing")
    parser.add_argument("--only", choices=["peers", "cores"], help="print one of the two tables")
    options = parser.parse_args()
    if options.only != "cores":
        headings = ["Ensemble", "Qubits", "Shots", "Circuits/s", *(f"Against {p}" for p in PEERS)]
        print_table(headings, against_peers(options.qubits, options.shots, options.seconds))
        print()
    if options.only != "peers":
        print_table(["Job", "Qubits", "Two cores against one"], two_cores(3 * options.seconds))


if __name__ == "__main__":
    main()
