"""How often the answer up to noise is right, on fresh data.

Run `python -m benchmarks.up_to_noise [PART] [--scale 0.1]`. `--help` lists the parts.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from scipy.linalg import hadamard

from benchmarks import inputs
from benchmarks.accuracy import calibration, show
from qiskit_tdesign import (
    LRC,
    Haar,
    RandomClifford,
    analyze,
    load_counts,
    simulate,
    verify_design,
)

WIDTHS, CIRCUITS, SHOTS = (4, 5, 6), 1200, 2000
LEAST_FIDELITY = 0.4
DEEP, SHALLOW = {4: 16, 5: 22, 6: 26}, {4: 4, 5: 6, 6: 6}
# A Heron, a Nighthawk and an Eagle.
CHIPS = ("FakeKingston", "FakeMiami", "FakeBrisbane")


@dataclass(frozen=True)
class Row:
    """One kind of circuit at any width, and the orders that it may get. None is real-valued."""

    name: str
    key: str
    ensemble: Callable[[int], object] | None
    orders: tuple[int, ...]

    def ideal(self, rng, width):
        """Return fresh circuits' noiseless probabilities."""
        if self.ensemble is None:
            return inputs.real_states(rng, width, CIRCUITS)
        return exact(rng, self.ensemble(width), CIRCUITS)

    def circuits(self, width, seed):
        """Return fresh circuits for a chip."""
        if self.ensemble:
            return self.ensemble(width).sample(CIRCUITS, seed)
        from qiskit.circuit.library import real_amplitudes

        ansatz = real_amplitudes(width, reps=5 * width, entanglement="pairwise")
        shape = (CIRCUITS, ansatz.num_parameters)
        return ansatz, np.random.default_rng(seed).uniform(0, 4 * np.pi, shape)

    def matches(self, report):
        """Whether the order, the verdict and P_RC up to noise are all as they should be."""
        if report.design_order_up_to_noise not in self.orders:
            return False
        if self.orders == (4,):
            return report.verdict_up_to_noise == "haar_like" and report.p_rc_up_to_noise < 0.5
        return report.p_rc_up_to_noise > 0.9


ROWS = (
    Row("Haar", "haar", Haar, (4,)),
    Row("Deep LRC", "deep", lambda width: LRC(width, DEEP[width]), (4,)),
    Row("Shallow LRC", "shallow", lambda width: LRC(width, SHALLOW[width]), (1,)),
    Row("Cliffords on zeros", "cliff", lambda width: RandomClifford(width, prep=None), (3,)),
    Row("Real-valued, deep", "real", None, (0, 1, 2)),
)
# Qubits, circuits, shots, fidelity and runs.
ALARM_GRID = [
    (2, 2000, 500, 0.8, 2000),
    (3, 60, 100, 0.7, 4000),
    (3, 2000, 16, 0.7, 2000),
    (4, 1200, 2000, 0.4, 2000),
    (5, 20, 2000, 0.5, 4000),
    (5, 500, 1000, 0.98, 2000),
    (7, 500, 1000, 0.7, 2000),
    (10, 100, 10_000, 0.5, 500),
]
CLASSIFIER_GRID = [
    (7, 2000, 2500, 0.7, 2000),
    (6, 1200, 2000, 0.4, 500),
    (5, 500, 1000, 0.8, 500),
    (4, 300, 500, 0.5, 500),
]


def exact(rng, ensemble, circuits):
    """Return the noiseless probabilities of some circuits of an ensemble."""
    return simulate(ensemble, circuits, 4, seed=rng, ideal=True).ideal.astype(float)


def both_ways(row, counts):
    """Return whether the row holds with the circuits, and from the counts alone."""
    return [row.matches(analyze(each)) for each in (counts, counts.replace(ideal=None))]


def white(rng, options):
    """Put white noise, and then readout errors of up to 4% each way, on each kind of circuit."""
    settings = list(product(WIDTHS, (LEAST_FIDELITY, 0.8)))
    yield "Right with the circuits, and without", *(f"{n} qubits, {f}" for n, f in settings)
    runs = max(1, round(300 * options.scale))
    for row in ROWS:
        shares = []
        for width, fidelity in settings:
            ideals = (row.ideal(rng, width) for _ in range(runs))
            drawn = (
                inputs.measure(rng, inputs.noisy(rng, p, fidelity), SHOTS, ideal=p) for p in ideals
            )
            shares.append(np.mean([both_ways(row, counts) for counts in drawn], axis=0))
        yield row.name, *(f"{known:.2f}, {alone:.2f}" for known, alone in shares)


def chips(rng, options):
    """Run each kind of circuit on fake chips, resuming from the folder. It takes about an hour."""
    yield "Right with the circuits, and without", *CHIPS
    options.folder.mkdir(exist_ok=True)
    for row in ROWS:
        found = ([both_ways(row, each) for each in _on_chip(row, chip, options)] for chip in CHIPS)
        yield row.name, *("{} and {} of {}".format(*np.sum(f, axis=0), len(f)) for f in found)


def _on_chip(row, chip, options):
    """Yield the counts of runs with circuits of their own, at each width with fidelity enough."""
    from qiskit_ibm_runtime import fake_provider

    backend = getattr(fake_provider, chip)()
    for width in WIDTHS:
        for run in range(max(1, round(6 * options.scale))):
            seed = 10_000 * options.seed + 10 * run + CHIPS.index(chip)
            path = options.folder / f"{seed}-{chip}-{row.key}-{width}.json"
            if not path.exists():
                circuits = row.circuits(width, seed)
                verify_design(backend, circuits, shots=SHOTS, seed=seed).counts.save(path)
            if analyze(counts := load_counts(path)).xeb_fidelity.value < LEAST_FIDELITY:
                return
            yield counts


def alarms(rng, options):
    """Count how often Haar data under noise are `not_haar` even up to noise, at alpha 0.01."""
    yield "Qubits", "Circuits", "Shots", "Fidelity", "Runs", "With the circuits", "Without"
    for width, circuits, shots, fidelity, runs in ALARM_GRID:
        runs, failed = max(1, round(runs * options.scale)), []
        for _ in range(runs):
            ideal = inputs.haar(rng, width, circuits)
            counts = inputs.measure(rng, inputs.noisy(rng, ideal, fidelity), shots)
            reports = map(analyze, (counts.replace(ideal=ideal), counts))
            failed.append([r.verdict_up_to_noise in ("not_haar", "wrong_circuit") for r in reports])
        rates = (f"{rate:.4f}" for rate in np.mean(failed, axis=0))
        yield width, f"{circuits:,}", f"{shots:,}", fidelity, f"{runs:,}", *rates


def depth(rng, options):
    """Count how often circuits that are slightly too shallow are found out, at fidelity 0.4."""
    yield "Circuits", "Worst second moment over Haar's", "Found with the circuits", "Without"
    for ensemble in (LRC(5, 8), LRC(5, 10), LRC(6, 10), LRC(6, 12), LRC(6, 14)):
        found, squares = [], []
        for _ in range(max(1, round(100 * options.scale))):
            ideal = exact(rng, ensemble, CIRCUITS)
            counts = inputs.measure(rng, inputs.noisy(rng, ideal, LEAST_FIDELITY), SHOTS)
            reports = map(analyze, (counts.replace(ideal=ideal), counts))
            found.append([each.verdict_up_to_noise == "not_haar" for each in reports])
            squares.append(np.mean((ideal @ hadamard(2**ensemble.n))[:, 1:] ** 2, axis=0))
        worst = np.mean(squares, axis=0).max() * (2**ensemble.n + 1)
        shares = (f"{each:.2f}" for each in (worst, *np.mean(found, axis=0)))
        yield f"LRC({ensemble.n}, {ensemble.depth})", *shares


def intervals(rng, options):
    """Count how often the moments' 99% intervals miss, on 5 qubits × 500 × 1,000 shots."""
    yield "Fidelity", "Order 1", "Order 2", "Order 3", "Order 4"
    for fidelity in (1, 0.5, 0.1):
        misses = []
        for _ in range(max(1, round(1000 * options.scale))):
            noisy = inputs.white_noise(inputs.haar(rng, 5, 500), fidelity)
            moments = analyze(inputs.measure(rng, noisy, 1000)).moments
            misses.append([not m.low < m.haar * fidelity**m.order < m.high for m in moments])
        yield fidelity, *(f"{each:.3f}" for each in np.mean(misses, axis=0).reshape(4, -1).mean(1))


def classifier(rng, options):
    """Measure the accuracy and the calibration of P_RC up to noise, from the counts alone."""
    yield "Qubits", "Circuits", "Shots", "Fidelity", "Runs", "Accuracy", "As reported"
    answers = []
    for width, circuits, shots, fidelity, runs in CLASSIFIER_GRID:
        found = []
        for is_rc in [False, True] * max(1, round(runs * options.scale)):
            ideal = exact(rng, (RandomClifford if is_rc else Haar)(width), circuits)
            report = analyze(inputs.measure(rng, inputs.noisy(rng, ideal, fidelity), shots))
            found.append((report.p_rc_up_to_noise, is_rc, report.p_rc_up_to_noise_accuracy))
        p_rc, is_rc, reported = np.array(found).T
        accuracy = np.mean((p_rc > 0.5) == is_rc)
        error = np.sqrt(accuracy * (1 - accuracy) / len(found))
        sizes = (f"{circuits:,}", f"{shots:,}", fidelity, f"{len(found):,}")
        yield width, *sizes, f"{accuracy:.3f} ± {error:.3f}", f"{reported.mean():.3f}"
        answers += zip(p_rc, is_rc, strict=True)
    show(calibration(answers))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (white, depth, intervals, alarms, classifier, chips)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the number of runs.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("chip-counts"), help="For `chips`.")
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        show(parts[name](np.random.default_rng([arguments.seed, len(name)]), arguments))
