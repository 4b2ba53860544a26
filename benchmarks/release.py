"""Whole calls against release 0.1.0, by the wall clock and on every core.

Run `python -m benchmarks.release` in a clone, on a quiet machine. Each release works in a process
of its own, and they take turns.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import cache, partial
from pathlib import Path

RELEASE = "236d617"
ROOT = Path(__file__).parent.parent

CHIPS = [
    ("Kingston", "LRC(5, 15)", 500),
    ("Brisbane", "LRC(5, 9)", 200),
    ("Torino", "LRC(6, 19)", 300),
    ("Miami", "RDC(6, 4)", 200),
    ("Kyiv", "LRC(7, 18)", 200),
    ("Kingston", "LRC(8, 26)", 100),
    ("Miami", "LRC(9, 30)", 32),
    ("Torino", "LRC(10, 33)", 16),
    ("Kingston", "LRC(12, 30)", 8),
    ("Brisbane", "LRC(13, 14)", 4),
    ("Torino", "LRC(14, 18)", 4),
    ("Kingston", "list(LRC(6, 19))", 100),
    ("Kingston", "list(LRC(9, 30))", 16),
    ("Torino", "RandomClifford(5)", 100),
    ("Torino", "RandomClifford(8, None)", 50),
]
SWEEPS = [
    (n, reps, circuits)
    for n in (4, 5, 7, 9, 11, 12)
    for reps, circuits in [((1, 2, 3, 4, 6, 8), 500), ((3, 6, 10, 14, 20, 28), 1000)]
]
ENSEMBLES = [
    ("Haar(8)", 400_000, 1000),
    ("RandomClifford(8)", 100_000, 1000),
    ("RDC(8, 4)", 80_000, 1000),
    ("LRC(4, 9)", 400_000, 1000),
    ("LRC(11, 30)", 3000, 1000),
    ("MonitoredLRC(8, 24, 0.1)", 20_000, 1000),
    ("NoisyLRC(4, 12, 0.02)", 50_000, 1000),
    ("NoisyLRC(8, 24, 0.003)", 256, 1000),
    ("NoisyLRC(11, 16, 0.0001)", 1000, 200),
    ("NoisyLRC(13, 12, 0.01)", 16, 1000),
]


@cache
def chip(name):
    """Return a fake chip, with its calibration loaded."""
    from qiskit_ibm_runtime import fake_provider

    backend = getattr(fake_provider, f"Fake{name}")()
    backend.target  # noqa: B018
    return backend


def described(text):
    """Return the ensemble that a table's row names."""
    import ast

    import qiskit_tdesign

    name, _, arguments = text.partition("(")
    return getattr(qiskit_tdesign, name)(*ast.literal_eval(f"[{arguments[:-1]}]"))


def on_a_chip(name, text, circuits):
    """Return the call that verifies a sample, or a plain list of its circuits."""
    from qiskit_tdesign import verify_design

    listed = text.startswith("list(")
    sample = described(text[5:-1] if listed else text).sample(circuits, seed=7)
    return partial(verify_design, chip(name), list(sample) if listed else sample, seed=7)


def of_an_ansatz(n, values, circuits):
    """Return the call that sweeps `efficient_su2` over its repetitions."""
    import numpy as np
    from qiskit.circuit.library import efficient_su2

    from qiskit_tdesign import sweep

    def draw(reps):
        ansatz = efficient_su2(n, reps=reps)
        shape = (circuits, ansatz.num_parameters)
        return ansatz, np.random.default_rng(reps).uniform(0, 2 * np.pi, shape)

    return partial(sweep, draw, "reps", values, seed=7)


def of_an_ensemble(text, circuits, shots):
    """Return the call that simulates an ensemble."""
    from qiskit_tdesign import simulate

    return partial(simulate, described(text), circuits, shots, seed=7)


def serve():
    """Time each call that a line of standard input describes."""
    for line in sys.stdin:
        name, arguments = json.loads(line)
        call = globals()[name](*arguments)
        start = time.perf_counter()
        call()
        print(time.perf_counter() - start, flush=True)


def worker(tree):
    """Start a process that uses the package in `tree`, and return a function that times a call."""
    process = subprocess.Popen(
        [sys.executable, __file__, "--serve"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(tree)},
    )

    def seconds(job, arguments):
        # Until the other release's threads have stopped spinning.
        time.sleep(0.2)
        print(json.dumps([job.__name__, arguments]), file=process.stdin, flush=True)
        return float(process.stdout.readline())

    return seconds


def rows(workers, job, cases, repeats):
    """Yield each case with both releases' best times."""
    for case in cases:
        old, new = map(
            min, zip(*([w(job, case) for w in workers] for _ in range(repeats)), strict=True)
        )
        yield *case, f"{old:.3g}", f"{new:.3g}", f"{old / new:.{1 + (old < 3 * new)}f}×"


def main():
    """Print the three tables."""
    from benchmarks.timing import print_table

    tables = {
        "chips": (on_a_chip, CHIPS, ["Fake chip", "Ensemble", "Circuits"]),
        "sweeps": (of_an_ansatz, SWEEPS, ["Qubits", "Repetitions", "Circuits"]),
        "ensembles": (of_an_ensemble, ENSEMBLES, ["Ensemble", "Circuits", "Shots"]),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(tables))
    parser.add_argument("--repeats", type=int, default=3, help="the first one compiles kernels")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        Path(folder, "pretrained").rename(Path(folder, "qiskit_tdesign_pretrained"))
        workers = worker(folder), worker(ROOT)
        for job, cases, headings in [tables[options.only]] if options.only else tables.values():
            headings += ["0.1.0, s", "Now, s", "Faster by"]
            print_table(headings, rows(workers, job, cases, options.repeats))
            print()


if __name__ == "__main__":
    serve() if "--serve" in sys.argv else main()
