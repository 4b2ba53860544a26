"""The patch, gates, order and depth of the highest expected fidelity that are Haar-like."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.checks import MAX_SHOTS
from qiskit_tdesign.designing.schedules import Requirement, Schedule, cheapest_schedules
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

# A patch's errors may make up for this many times the fewest gates.
_GATES_MADE_UP_FOR = 2
_FINALISTS = 5
# The higher orders are confirmed on so many times the run's circuits, within a bound on the work.
_CONFIRMING = 4
_MOST_CELLS = 2**24
_MOST_ROUNDS = 12
_GATE_NAMES = {"iswap": "iSWAP", "cz": "CZ", "haar": "Haar-random gates"}


class _Candidate(NamedTuple):
    score: float
    shape: Shape
    schedule: Schedule
    patch: Chain


def best_designs(costs: ChipCosts, needed: Requirement, fidelity: Fidelity) -> list[Design]:
    """Return the best design and any runner-up. The chip must have enough connected qubits."""
    shapes, stricter = shapes_on(costs, needed.n), needed
    for seed in range(_MOST_ROUNDS):
        finalists = _candidates(costs, shapes, stricter)[:_FINALISTS]
        designs = [_described(each, needed.n, fidelity) for each in finalists]
        designs.sort(key=lambda design: -(design.expected_fidelity or 0))
        if designs and _passes_higher_orders(designs[0].ensemble, needed, seed):
            return designs[:2]
        # Orders 3 and 4 lag behind the second, which must then come nearer still.
        shapes = list(dict.fromkeys(each.shape for each in finalists)) or shapes
        stricter = replace(stricter, circuits=3 * stricter.circuits)
    raise TDesignError(
        f"No circuits were found that come within {needed.tolerance:g} of Haar on {needed.n} "
        "qubits. Ask for a larger tolerance."
    )


def _candidates(costs: ChipCosts, shapes: list[Shape], needed: Requirement) -> list[_Candidate]:
    found, fewest = [], math.inf
    for shape in shapes:
        for schedule in cheapest_schedules(shape.layers, needed, _GATES_MADE_UP_FOR * fewest):
            fewest = min(fewest, schedule.cz_gates)
            for patch in costs.ranked(schedule.usage)[:1]:
                found.append(_Candidate(costs.score(patch, schedule.usage), shape, schedule, patch))
    found.sort(key=lambda each: (each.score, each.schedule.cz_gates))
    return list({each.schedule: each for each in found}.values())


def _described(candidate: _Candidate, n: int, fidelity: Fidelity) -> Design:
    _, shape, schedule, patch = candidate
    ensemble = schedule.ensemble(n)
    kinds = sorted(set(schedule.gates), key=schedule.gates.count, reverse=True)
    layers = f"{ensemble.depth} layer{'s' * (ensemble.depth > 1)}"
    return Design(
        ensemble=ensemble,
        qubits=patch,
        summary=f"{layers} of {' and '.join(map(_GATE_NAMES.__getitem__, kinds))} on {shape.name}",
        cz_gates=schedule.cz_gates,
        departure=float(np.abs(second_moments(ensemble) * (2**n + 1) - 1).max()),
        expected_fidelity=fidelity(ensemble, patch),
    )


def _passes_higher_orders(ensemble: Ensemble, needed: Requirement, seed: int) -> bool:
    circuits = min(_CONFIRMING * needed.circuits, _MOST_CELLS >> ensemble.n)
    counts = simulate(ensemble, circuits, MAX_SHOTS, seed=seed)
    return gather_evidence(counts).p_value_past_second_order >= needed.alpha
