"""Past 14 qubits: false alarms, the step from 14 to 15, and ten million shots.

Run as `python -m benchmarks.wide [alarms | step | speed] [--trials 200] [--seed 0]`.
"""

import argparse
import time
import tracemalloc
from collections import Counter
from functools import partial

import numpy as np
from qiskit.primitives import BitArray

from benchmarks import inputs
from benchmarks.timing import print_table
from qiskit_tdesign import analyze

ALPHA = 0.05
BUDGETS = [(15, 40, 1000), (15, 3, 10_000), (16, 300, 50), (20, 10, 4000), (30, 40, 300)]
BUDGETS += [(56, 50, 20), (100, 10, 500), (156, 100, 50)]


def alarms(rng, trials):
    """Haar data called `not_haar`: alone, with their probabilities, and up to noise at F = 0.4."""
    rows = []
    for budget in BUDGETS:
        found = np.zeros(4)
        for _ in range(trials):
            pure, noisy = (inputs.wide_haar(rng, *budget, fidelity) for fidelity in (1, 0.4))
            verdicts = [analyze(pure[0], ideal=p, alpha=ALPHA).verdict for p in (None, pure[1])]
            reports = (analyze(noisy[0], ideal=p, alpha=ALPHA) for p in (None, noisy[1]))
            verdicts += [each.verdict_up_to_noise for each in reports]
            found += [each in ("not_haar", "wrong_circuit") for each in verdicts]
        rows.append([" × ".join(f"{n:,}" for n in budget), *(f"{n / trials:.3f}" for n in found)])
    print_table(["Qubits × circuits × shots", "Haar", "With p", "F = 0.4", "With p"], rows)


def _conserving(allowed, rng, num_qubits, size):
    rows = inputs.haar(rng, num_qubits, size) * allowed(np.bitwise_count(np.arange(2**num_qubits)))
    return rows / rows.sum(axis=1, keepdims=True)


def step(rng, trials):
    """The usual answer on each side of the step, from the same kinds of state."""
    kinds = {
        "Haar": (inputs.haar, 1),
        "Haar at F = 0.5": (inputs.haar, 0.5),
        "Uniform": (inputs.haar, 0),
        "Unentangled": (inputs.product_states, 1),
        "Real": (inputs.real_states, 1),
        "Even parity": (partial(_conserving, lambda ones: ones % 2 == 0), 1),
        "Seven 1s": (partial(_conserving, lambda ones: ones == 7), 1),
    }
    rows = []
    for name, (draw, fidelity) in kinds.items():
        for size, shots, known in [(40, 1000, False), (40, 1000, True), (400, 1000, True)]:
            cells = []
            for width in (14, 15):
                answers = Counter()
                for _ in range(max(1, trials // 40)):
                    ideal = draw(rng, width, size)
                    table = rng.multinomial(shots, inputs.white_noise(ideal, fidelity))
                    report = analyze(table, ideal=ideal if known else None)
                    words = [report.verdict, report.verdict_up_to_noise, *report.causes]
                    answers[", ".join(words)] += 1
                cells.append(answers.most_common(1)[0][0])
            rows.append([name, f"{size} × {shots:,}" + ", with p" * known, *cells])
    print_table(["States", "Circuits × shots", "14 qubits", "15 qubits"], rows)


def speed(rng, _):
    """`analyze` on 100 qubits, against `np.unique` over the same shots as 13-byte strings."""
    analyze(inputs.biased_coins(rng, np.full((4, 100), 0.5), 10))
    rows = []
    for circuits, shots in [(100, 10_000), (100, 100_000), (1, 10_000_000), (10_000, 1000)]:
        packed = rng.integers(256, size=(circuits, shots, 13), dtype=np.uint8)
        packed[..., 0] &= 15
        start = time.perf_counter()
        np.unique(packed.view("V13").ravel())
        middle = time.perf_counter()
        analyze(BitArray(packed, 100))
        ours, theirs = time.perf_counter() - middle, middle - start
        tracemalloc.start()
        analyze(BitArray(packed, 100))
        peak = tracemalloc.get_traced_memory()[1] + packed.nbytes
        tracemalloc.stop()
        sizes = (f"{each / 1e6:,.0f}" for each in (packed.nbytes, peak))
        rows.append([f"{circuits:,} × {shots:,}", f"{ours:.2f}", f"{ours / theirs:.2f}", *sizes])
    print_table(["Circuits × shots", "s", "Over np.unique", "Packed, MB", "Peak, MB"], rows)


if __name__ == "__main__":
    studies = {each.__name__: each for each in (alarms, step, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", choices=studies)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for name in [given.study] if given.study else studies:
        studies[name](np.random.default_rng(given.seed), given.trials)
