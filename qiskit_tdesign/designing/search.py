"""The patch, gates, order and depth of the highest expected fidelity that are Haar-like."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.checks import MAX_SHOTS
from qiskit_tdesign.designing.schedules import (
    GATES_MADE_UP_FOR,
    Prices,
    Requirement,
    Schedule,
    cheapest_schedules,
    deeper,
)
from qiskit_tdesign.designing.shapes import Shape, shapes_on
from qiskit_tdesign.devices.chains import Chain, ChipCosts
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.results.plan import Design
from qiskit_tdesign.simulation.moments import second_moments
from qiskit_tdesign.simulation.simulate import simulate
from qiskit_tdesign.statistics.tests.evidence import gather_evidence

# Gives the expected fidelity of circuits on physical qubits, if the chip reports its errors.
Fidelity = Callable[[Ensemble, Chain], float | None]

_FINALISTS = 5
# The best circuits are tried in so many runs, within a bound on the work, and may fail this much
# more often than Haar's. A few runs together are a sharper test, which counts where runs are few.
_RUNS = 100
_MOST_CELLS, _MOST_CIRCUITS = 2**24, 2**17
_ADDED_FAILURES = 0.03
_RUNS_TOGETHER = 4
_MOST_TRIES = 60
_GATE_NAMES = {"iswap": "iSWAP", "cz": "CZ", "haar": "Haar-random gates"}


class _Candidate(NamedTuple):
    rank: tuple[float, int]  # By the errors of its gates and readout, then by its gates.
    shape: Shape
    schedule: Schedule
    patch: Chain


def best_designs(
    costs: ChipCosts, prices: Prices, needed: Requirement, fidelity: Fidelity, least: float
) -> list[Design]:
    """Return the best design and any runner-up. The chip must have enough connected qubits.

    One whose fidelity is under `least` is of no use, and is not confirmed.
    """

    def described(candidate: _Candidate) -> tuple[Design, _Candidate]:
        return _described(candidate, needed.n, fidelity), candidate

    pool = list(map(described, _candidates(costs, prices, needed)[:_FINALISTS]))
    for seed in range(_MOST_TRIES):
        if not pool:
            break
        pool.sort(key=lambda each: (-(each[0].expected_fidelity or 0), each[1].rank))
        best, candidate = pool.pop(0)
        useless = best.expected_fidelity is not None and best.expected_fidelity < least
        if useless or _holds_on_the_engine(best.ensemble, needed, seed):
            return [best, *(design for design, _ in pool[:1])]
        # Orders 3 and 4 lag behind the second.
        pool.append(described(_placed(costs, candidate.shape, deeper(candidate.schedule, needed))))
    raise TDesignError(
        f"No circuits were found that come within {needed.tolerance:g} of Haar on {needed.n} "
        "qubits. Ask for a larger tolerance."
    )


def _candidates(costs: ChipCosts, prices: Prices, needed: Requirement) -> list[_Candidate]:
    found, fewest = {}, math.inf
    for shape in shapes_on(costs, needed.n):
        for schedule in cheapest_schedules(
            shape.layers, needed, GATES_MADE_UP_FOR * fewest, prices
        ):
            fewest = min(fewest, schedule.num_gates)
            found[schedule] = _placed(costs, shape, schedule)
    return sorted(found.values(), key=lambda each: each.rank)


def _placed(costs: ChipCosts, shape: Shape, schedule: Schedule) -> _Candidate:
    # The search keeps only the likeliest patches, and by this usage may have lost all that fit.
    patch = [*costs.ranked(schedule.usage), shape.patch][0]
    return _Candidate(
        (costs.score(patch, schedule.usage), schedule.num_gates), shape, schedule, patch
    )


def _described(candidate: _Candidate, n: int, fidelity: Fidelity) -> Design:
    _, shape, schedule, patch = candidate
    ensemble = schedule.ensemble(n)
    kinds = sorted(set(schedule.gates), key=schedule.gates.count, reverse=True)
    layers = f"{ensemble.depth} layer{'s' * (ensemble.depth > 1)}"
    return Design(
        ensemble=ensemble,
        qubits=patch,
        summary=f"{layers} of {' and '.join(map(_GATE_NAMES.__getitem__, kinds))} on {shape.name}",
        two_qubit_gates=schedule.num_gates,
        departure=float(np.abs(second_moments(ensemble) * (2**n + 1) - 1).max()),
        expected_fidelity=fidelity(ensemble, patch),
    )


def _holds_on_the_engine(ensemble: Ensemble, needed: Requirement, seed: int) -> bool:
    """Whether the circuits' exact output passes every test nearly as often as Haar's does."""
    most = min(_MOST_CELLS >> ensemble.n, _MOST_CIRCUITS)
    size = min(needed.circuits, most)
    runs = min(_RUNS, most // size)
    counts = simulate(ensemble, runs * size, MAX_SHOTS, seed=seed)
    if gather_evidence(counts[: _RUNS_TOGETHER * size]).p_value_past_second_order < needed.alpha:
        return False
    failures = sum(gather_evidence(counts[run::runs]).p_value < needed.alpha for run in range(runs))
    return failures <= runs * (needed.alpha + _ADDED_FAILURES)
