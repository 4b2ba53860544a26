"""`verify_design` and `analyze` on a GPU beside the CPU, by the wall clock.

Run `python -m benchmarks.gpu` where Aer's GPU build finds a card.
"""

import sys
import time
from functools import partial

from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeKingston

from benchmarks.timing import best_seconds, print_table
from qiskit_tdesign import LRC, analyze, simulate, verify_design
from qiskit_tdesign.runners.aer.gpu import gpu_fault

# Widths, and as many circuits as take a card a few seconds.
NOISY = {6: 300, 8: 100, 10: 16, 12: 8, 14: 4}
NOISELESS = {8: 2000, 11: 1000, 14: 200}


def rows(noisy=NOISY, noiseless=NOISELESS):
    """Yield each call's time on both devices."""
    calls, chip = {}, FakeKingston()
    for n, circuits in noisy.items():
        sample = LRC(n, 3 * n).sample(circuits, seed=0)
        calls["A fake chip", n, circuits] = partial(verify_design, chip, sample, seed=0)
    for n, circuits in noiseless.items():
        sample = LRC(n, 3 * n).sample(circuits, seed=0)
        counts = simulate(sample.ensemble, circuits, 1000, seed=0)
        calls["AerSimulator", n, circuits] = partial(verify_design, AerSimulator(), sample, seed=0)
        calls["Noiseless outputs", n, circuits] = partial(analyze, counts, circuits=sample)
    for case, call in calls.items():
        cpu, gpu = (
            best_seconds(partial(call, device=device), repeats=2, clock=time.perf_counter)
            for device in ("cpu", "gpu")
        )
        yield *case, f"{cpu:.3g}", f"{gpu:.3g}", f"{cpu / gpu:.2f}×"


if __name__ == "__main__":
    if fault := gpu_fault():
        sys.exit(f"There is no GPU to time. {fault}")
    print_table(["Job", "Qubits", "Circuits", "CPU, s", "GPU, s", "GPU faster by"], rows())
