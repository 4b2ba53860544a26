"""Time every entry point: cold and warm, thin and large, beside the plain way, with peak memory.

Run `python -m benchmarks.everything [NAME ...]` on a quiet Linux machine. Each function runs in a
fresh process at each width. Times are by the wall clock, on all cores.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.entry_points import ENTRIES, THIN
from benchmarks.timing import best_seconds, print_table

WIDTHS = (3, 7, 10, 14)
ROOT = str(Path(__file__).parent.parent)
COLD_ANALYSIS = (
    "import numpy, qiskit_tdesign; rng = numpy.random.default_rng(0); "
    "print(qiskit_tdesign.analyze(rng.multinomial(900, rng.dirichlet([1] * 64, 700))))"
)

seconds = partial(best_seconds, clock=time.perf_counter)


def run_python(*arguments):
    """Return what a fresh interpreter prints."""
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": ROOT}
    return subprocess.run(command, check=True, capture_output=True, env=environment).stdout


def warm(call):
    """Return the best of a few runs, or one run's time if that is long."""
    first = seconds(call, repeats=1)
    return first if first > 1 else min(first, seconds(call, repeats=2))


def with_peak(call):
    """Return the warm time, and the process's peak megabytes meanwhile."""
    Path("/proc/self/clear_refs").write_text("5")
    taken = warm(call)
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return taken, int(peak[1]) / 1024


def measure(name, n):
    """Return one row's cells. This process must not have run the package yet."""
    entry = ENTRIES[name]
    circuits = entry.circuits[WIDTHS.index(n)]
    cold = seconds(lambda: entry.prepare(n, THIN)(), repeats=1)
    thin = warm(entry.prepare(n, THIN))
    usual, usual_peak = with_peak(entry.prepare(n, circuits))
    tenfold, tenfold_peak = with_peak(entry.prepare(n, 10 * circuits))
    lead = f"{warm(entry.plain(n, circuits)) / usual:.1f}×" if entry.plain else ""
    commands = [entry.command(n, each) if entry.command else [] for each in (THIN, circuits)]
    by_command = [
        f"{seconds(partial(run_python, '-m', 'qiskit_tdesign', *each), repeats=1):.1f}"
        for each in commands
        if each
    ]
    return [
        *(f"`{name}`", n, f"{cold:.2f}", f"{thin:.3f}", f"{circuits:,}", f"{usual:.3f}"),
        *(f"{tenfold / usual:.1f}×", f"{usual_peak:.0f} → {tenfold_peak:.0f}", lead),
        ", ".join(by_command),
    ]


def cold_start():
    """Compare a cold analysis of 6 qubits × 700 circuits × 900 shots with importing Aer."""
    ours, aer = (
        seconds(partial(run_python, "-c", script), repeats=5)
        for script in (COLD_ANALYSIS, "import qiskit_aer")
    )
    print(f"Cold analyze: {ours:.2f} s, {ours / aer:.2f}× import qiskit_aer ({aer:.2f} s)\n")


def main():
    """Print the cold start and the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ENTRIES))
    parser.add_argument("--qubits", type=int, nargs="+", choices=WIDTHS, default=WIDTHS)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print(json.dumps(measure(options.names[0], options.qubits[0])))
        return
    cold_start()
    headings = ["Function", "Qubits", "Thin, cold s", "Thin, warm s", "Circuits", "Warm s"]
    headings += ["10× circuits", "Peak MB", "Ahead of plain", "Command s (thin, usual)"]
    rows = (
        json.loads(run_python("-m", "benchmarks.everything", name, "--qubits", n, "--child"))
        for name in options.names or ENTRIES
        for n in options.qubits
    )
    print_table(headings, rows)


if __name__ == "__main__":
    main()
