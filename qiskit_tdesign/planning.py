"""The cheapest circuits and budget that answer a question, before anything runs."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from qiskit_tdesign.checks import (
    DEFAULT_MAX_QPU_SECONDS,
    MAX_QUBITS,
    MAX_SHOTS,
    MIN_QUBITS,
    MIN_SHOTS,
    check_levels,
    check_shots,
    most_circuits,
    real_number,
    whole_number,
)
from qiskit_tdesign.circuits.workloads import Circuits, as_workload
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.devices.chains import Chain, ChipCosts
from qiskit_tdesign.devices.costs import MAX_EXECUTIONS, CostModel, expected_fidelity
from qiskit_tdesign.devices.placement import costs_of
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import RunOptions
from qiskit_tdesign.results.plan import Plan
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runners.registry import runner_for
from qiskit_tdesign.runs.experiments import Experiment, Patch, Request
from qiskit_tdesign.statistics.diagnosis.case import FEWEST_CIRCUITS
from qiskit_tdesign.statistics.law.resolution import circuits_to_resolve, shots_to_follow
from qiskit_tdesign.statistics.tests.power import circuits_to_detect, circuits_to_follow

_DEFAULT_TOLERANCE = 0.2
_EXAMPLE_CIRCUITS = 8
_PAST_THE_SEARCH = f"the search stops at {MAX_QUBITS}, so plan an ensemble such as Brickwork"
# Below this errors give so much of the output that a verdict is very dear, or out of reach.
_LEAST_FIDELITY = 0.1
# So many times the circuits that a design was made for show no more of its departure.
_SLACK = 1.15
# Round numbers about 12% apart. The cost is flat near its minimum, so no finer step pays.
_SHOT_CHOICES = sorted(
    {int(float(f"{shots:.2g}")) for shots in np.geomspace(MIN_SHOTS, MAX_EXECUTIONS, 130)}
)


class _Goal(NamedTuple):
    """What `plan` is asked for, checked."""

    alpha: float
    tolerance: float | None
    fidelity_loss: float | None = None
    power: float = 0.9
    fidelity: float | None = None
    shots: int | None = None

    def circuits_needed(self, width: int, total: int, shots: int, fidelity: float | None) -> int:
        if width > MAX_QUBITS:
            return self._wide_circuits_needed(shots, 1 if fidelity is None else fidelity)
        needed = []
        if self.tolerance is not None:
            levels: dict[str, Any] = {"alpha": self.alpha, "tolerance": self.tolerance}
            levels["total_qubits"] = total
            if fidelity is None or fidelity == 1:
                needed.append(circuits_to_resolve(width, shots, **levels)[-1])
            else:  # The exact output judges the circuits, and the shots only the device.
                needed.append(circuits_to_resolve(width, MAX_SHOTS, **levels)[-1])
                needed.append(circuits_to_follow(width, shots, fidelity, **levels))
        if self.fidelity_loss is not None:
            left, levels = 1 - self.fidelity_loss, {"alpha": self.alpha, "power": self.power}
            needed.append(circuits_to_detect(width, total, shots, left, **levels))
        return max(needed)

    def _wide_circuits_needed(self, shots: int, fidelity: float) -> int:
        """Return those for cross-entropy, and for exact output to resolve each qubit's moments."""
        total, least = 0.0, FEWEST_CIRCUITS
        if self.tolerance is not None:
            levels = {"alpha": self.alpha, "tolerance": self.tolerance}
            total = shots_to_follow(fidelity, **levels)
            least = circuits_to_resolve(MAX_QUBITS, MAX_SHOTS, total_qubits=MAX_QUBITS, **levels)[
                -1
            ]
        if self.fidelity_loss is not None:
            # The report calls a fidelity lost if it is two intervals under 1.
            loss = self.fidelity_loss / 2
            total = max(total, shots_to_follow(1, alpha=self.alpha, tolerance=loss))
        return max(least, math.ceil(total / shots))


def plan(
    backend: Any,
    circuits: int | Ensemble | Circuits,
    *,
    tolerance: float | None = None,
    fidelity_loss: float | None = None,
    power: float = 0.9,
    fidelity: float | None = None,
    alpha: float = 0.01,
    shots: int | None = None,
    qubits: Sequence[int] | None = None,
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    symmetrize_readout: bool = False,
) -> Plan:
    """Find the circuits and shots that meet a goal in the least QPU time. Nothing is submitted.

    Args:
        backend: Any BackendV2 or V2 sampler.
        circuits: A number of qubits, to have the circuits designed too, as `Plan.ensemble`. Or an
            ensemble, or a few circuits like those to be run, as `verify_design` takes them.
        tolerance: Resolve the moments to this, so that the verdict up to noise is decisive at the
            backend's expected fidelity. It is 0.2 if no goal is given.
        fidelity_loss: Call Haar data `not_haar` if white noise has cost this much fidelity.
        power: How often that loss must be detected.
        fidelity: The fidelity to expect, such as one measured before, in place of the estimate
            from the backend's error rates.
        alpha: The false-alarm rate that the run will use.
        shots: Keep to this many shots of each circuit.
        qubits: The physical qubits to use. By default, the patch with the lowest error rates.
            With a number of qubits, these are the ones to choose among.
        max_qpu_seconds: The budget to compare the plan with.
        symmetrize_readout: Whether the run will symmetrise the readout.

    Raises:
        TDesignError: If the circuits cannot run there, no possible run meets the goal, or the
            device cannot carry so many qubits.
    """
    if tolerance is None and fidelity_loss is None:
        tolerance = _DEFAULT_TOLERANCE
    check_levels(alpha, _DEFAULT_TOLERANCE if tolerance is None else tolerance)
    goal = _Goal(
        alpha=float(alpha),
        tolerance=None if tolerance is None else float(tolerance),
        fidelity_loss=fidelity_loss
        if fidelity_loss is None
        else real_number("fidelity_loss", fidelity_loss, 1e-4, 1),
        power=real_number("power", power, 0.5, 0.9999),
        fidelity=None if fidelity is None else real_number("fidelity", fidelity, 0, 1),
        shots=None if shots is None else check_shots(shots),
    )
    options = RunOptions(MIN_SHOTS, qubits, None, max_qpu_seconds, None, symmetrize_readout)
    if isinstance(circuits, int | Number):
        width = whole_number("The number of qubits", circuits, MIN_QUBITS)
        return _designed(runner_for(backend), width, goal, options)
    return _priced(runner_for(backend), circuits, goal, options)


def _designed(runner: Runner, width: int, goal: _Goal, options: RunOptions) -> Plan:
    """Plan the best circuits of a width, or name the widest that the device can carry."""
    costs = costs_of(runner.device, min(width, MAX_QUBITS), options.qubits)

    @cache
    def attempt(width: int) -> Plan | str:
        if width > min(costs.widest, MAX_QUBITS):
            connected = f"it has no {width} working qubits that are connected"
            return connected if width <= MAX_QUBITS else _PAST_THE_SEARCH
        return _best_plan(runner, costs, width, goal, options)

    if isinstance(found := attempt(width), Plan):
        return found
    narrower = range(MIN_QUBITS, min(width - 1, costs.widest, MAX_QUBITS) + 1)
    # The widest is the likeliest to do, and fidelity only falls with the width.
    if not narrower or isinstance(attempt(narrower[-1]), str):
        narrower = narrower[: bisect(narrower, False, key=lambda n: isinstance(attempt(n), str))]
    widest = f"The widest that it can carry is {narrower[-1]}." if narrower else "Use another."
    raise TDesignError(f"{runner.device.name} cannot carry {width} qubits: {found}. {widest}")


def _best_plan(
    runner: Runner, costs: ChipCosts, width: int, goal: _Goal, options: RunOptions
) -> Plan | str:
    """Return the plan of the best design, or why that will not do."""
    from qiskit_tdesign.designing import schedules, search  # These load Numba.

    def fidelity_of(ensemble: Ensemble, qubits: Chain) -> float | None:
        experiment = _examples(runner, ensemble, replace(options, qubits=qubits))
        return expected_fidelity(experiment.preview().blocks, runner.device.target)

    names = set(getattr(runner.device.target, "operation_names", ()))
    prices = schedules.IN_ISWAP if "iswap" in names and "cz" not in names else schedules.IN_CZ
    least = _LEAST_FIDELITY if goal.fidelity is None else 0  # The user may know better.
    tolerance = goal.tolerance or _DEFAULT_TOLERANCE
    circuits = _Goal(goal.alpha, tolerance).circuits_needed(width, width, MAX_SHOTS, None)
    while True:
        needed = schedules.Requirement(width, tolerance, goal.alpha, circuits)
        best, *others = search.best_designs(costs, prices, needed, fidelity_of, least)
        if best.expected_fidelity is not None and best.expected_fidelity < least:
            return (
                f"its best circuits would keep a fidelity of {best.expected_fidelity:.2g}, and "
                f"under {least} too little of the output is theirs"
            )
        planned = _priced(runner, best.ensemble, goal, replace(options, qubits=best.qubits))
        if planned.num_circuits <= _SLACK * circuits:
            return replace(planned, design=best, runner_up=others[0] if others else None)
        # The goal takes more circuits, which would show a departure that fewer do not.
        circuits = planned.num_circuits


def _examples(runner: Runner, circuits: Ensemble | Circuits, options: RunOptions) -> Experiment:
    if isinstance(circuits, Ensemble):
        circuits = circuits.sample(_EXAMPLE_CIRCUITS, seed=0)
    return Experiment(
        runner, Request([Patch(as_workload(circuits), options.qubits)], 0), options, {}
    )


def _priced(
    runner: Runner, circuits: Ensemble | Circuits, goal: _Goal, options: RunOptions
) -> Plan:
    experiment = _examples(runner, circuits, options)
    if experiment.workloads[0].monitored:
        raise TDesignError(
            "Cannot plan circuits with mid-circuit measurements, because the shots that survive "
            "post-selection are not known in advance. Plan the circuits without them."
        )
    width, fidelity = experiment.workloads[0].num_qubits, goal.fidelity
    total = max(width, Provenance.of(experiment.inspect()[0]).total_entangled_qubits)
    if fidelity is None:
        fidelity = expected_fidelity(experiment.preview().blocks, runner.device.target)
    model = runner.estimate(experiment.preview())
    most = most_circuits(width)
    if width > MAX_QUBITS and goal.shots is None:  # Each circuit must be simulated too.
        most = min(most, round(_SLACK * goal.circuits_needed(width, total, MAX_SHOTS, fidelity)))
    budget = _cheapest(
        model,
        _SHOT_CHOICES if goal.shots is None else [goal.shots],
        lambda shots: goal.circuits_needed(width, total, shots, fidelity),
        most,
    )
    if budget is None:
        noise = "" if fidelity is None else f" at the expected fidelity of {fidelity:.2g}"
        raise TDesignError(
            f"No possible run meets this goal{noise}. Ask for less, leave the shots free, or use "
            "fewer gates or qubits."
        )
    return Plan(
        backend=runner.device.name,
        qubits=experiment.placements[0].qubits,
        num_qubits=width,
        num_circuits=budget[0],
        shots=budget[1],
        **model.cost(*budget)._asdict(),
        max_qpu_seconds=None if np.isinf(options.max_qpu_seconds) else options.max_qpu_seconds,
        expected_fidelity=fidelity,
        alpha=goal.alpha,
        tolerance=goal.tolerance,
        fidelity_loss=goal.fidelity_loss,
        power=None if goal.fidelity_loss is None else goal.power,
        symmetrize_readout=options.symmetrize_readout,
        idle_noise=runner.device.simulated and runner.device.target is not None,
        ensemble=circuits if isinstance(circuits, Ensemble) else None,
    )


def _cheapest(
    model: CostModel, choices: list[int], circuits_needed: Callable[[int], int], most: int
) -> tuple[int, int] | None:
    """Return the circuits and shots of least QPU time, and of those the fewest executions."""
    budgets = [(circuits_needed(shots), shots) for shots in choices]
    costs: dict[tuple[int, int], tuple[int, int]] = {}
    for num_circuits, shots in sorted(budgets, key=lambda budget: budget[0] * budget[1]):
        running = num_circuits * shots * model.seconds_per_shot
        if costs and running > min(costs.values())[0]:
            break
        if num_circuits <= most:
            with suppress(TDesignError):  # More shots than one job takes.
                cost = model.cost(num_circuits, shots)
                costs[num_circuits, shots] = cost.qpu_seconds, cost.executions
    return min(costs, key=costs.__getitem__, default=None)
