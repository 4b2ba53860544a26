"""Simulated RC and Haar examples for the default networks, over all widths and budgets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.checks import MAX_QUBITS, MIN_QUBITS, MIN_SHOTS
from qiskit_tdesign.classifiers.default_inputs import Inputs, inputs_up_to_noise, network_inputs
from qiskit_tdesign.classifiers.training.noisy_device import NoisyDevice
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.ensembles.descriptions import Haar, RandomClifford
from qiskit_tdesign.progress import progress
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.simulation.simulate import simulate
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.storage import atomic_write
from qiskit_tdesign.unpacking import read_arrays

Examples = dict[str, NDArray[Any]]

_WIDTHS = np.arange(MIN_QUBITS, MAX_QUBITS + 1)
# Wide examples cost most and teach least, because their modes are close to Gaussian.
_WIDTH_ODDS = np.minimum(1, 0.5 ** (_WIDTHS - 7))
# What can be told depends on circuits and shots per outcome, so these are drawn log-uniformly.
_CIRCUITS_PER_OUTCOME = (0.3, 200)
_SHOTS_PER_OUTCOME = (0.2, 1000)
_MOST_CELLS = 2**21
# Noisy counts are drawn in NumPy, not by the engine.
_MOST_NOISY_CELLS = 2**19
_MOST_SHOTS = 200_000
_UNEQUAL_SHOTS_SHARE = 0.15
_PREFIX_DIVISORS = (1, 3, 9)
_BUDGETS_PER_FILE = 100


def make_examples(folder: Path, num_budgets: int, seed: int, *, noisy: bool = False) -> Examples:
    """Simulate both ensembles at each of `num_budgets` random budgets, resuming from `folder`.

    With `noisy`, each budget has a noisy device of its own, and the inputs are those up to noise.

    Returns:
        The arrays of `Inputs`, with "is_rc" and the "budget" that each example came from.
    """
    folder.mkdir(parents=True, exist_ok=True)
    parts = []
    with progress("Simulating examples", num_budgets) as advance:
        for start in range(0, num_budgets, _BUDGETS_PER_FILE):
            budgets = range(start, min(start + _BUDGETS_PER_FILE, num_budgets))
            path = (
                folder / f"{'noisy-' * noisy}seed-{seed}-budgets-{budgets.start}-{budgets.stop}.npz"
            )
            if not path.exists():
                rows = [row for budget in budgets for row in _examples_at(budget, seed, noisy)]
                arrays: dict[str, Any] = {name: [row[name] for row in rows] for name in rows[0]}
                with atomic_write(path) as file:
                    np.savez(file, **arrays)
            parts.append(read_arrays(path))
            advance(len(budgets))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _examples_at(budget: int, seed: int, noisy: bool) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(
        stream(seed, "noisy examples" if noisy else "default examples", budget)
    )
    width = int(rng.choice(_WIDTHS, p=_WIDTH_ODDS / _WIDTH_ODDS.sum()))
    circuits = int(
        np.clip(2**width * _log_uniform(rng, _CIRCUITS_PER_OUTCOME), 2, _MOST_CELLS >> width)
    )
    shots = int(np.clip(2**width * _log_uniform(rng, _SHOTS_PER_OUTCOME), MIN_SHOTS, _MOST_SHOTS))
    unequal = rng.random() < _UNEQUAL_SHOTS_SHARE
    device = NoisyDevice.draw(width, rng) if noisy else None
    for ensemble in (Haar(width), RandomClifford(width)):
        if device:
            counts = device.run(ensemble, min(circuits, _MOST_NOISY_CELLS >> width), shots, rng)
        else:
            counts = simulate(ensemble, circuits, shots, seed=rng, threads=1)
        if unequal:
            counts = _lose_shots(counts, rng)
        for divisor in _PREFIX_DIVISORS:
            if inputs := _inputs(counts[: -(-len(counts) // divisor)], noisy):
                is_rc = isinstance(ensemble, RandomClifford)
                yield {**vars(inputs), "is_rc": is_rc, "budget": budget}


def _inputs(counts: Counts, noisy: bool) -> Inputs | None:
    case = Case(counts, None, alpha=0.01, tolerance=0.2)
    if not noisy:
        return network_inputs(counts, case.evidence)
    return inputs_up_to_noise(case, case.shape) if case.shape and case.shape.histogram else None


def _log_uniform(rng: np.random.Generator, bounds: tuple[float, float]) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def _lose_shots(counts: Counts, rng: np.random.Generator) -> Counts:
    table = np.asarray(counts)
    kept = rng.binomial(table, rng.uniform(0.05, 1, (len(table), 1)))
    return Counts(np.where(kept.sum(axis=1, keepdims=True) >= MIN_SHOTS, kept, table))
