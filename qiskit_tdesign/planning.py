"""The cheapest budget that answers a question, before anything runs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from qiskit_tdesign.checks import (
    DEFAULT_MAX_QPU_SECONDS,
    MAX_TABLE_CELLS,
    MIN_SHOTS,
    check_levels,
    check_shots,
    real_number,
)
from qiskit_tdesign.circuits.workloads import Circuits, as_workload
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.devices.costs import MAX_EXECUTIONS, CostModel, expected_fidelity
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import RunOptions
from qiskit_tdesign.results.plan import Plan
from qiskit_tdesign.runners.registry import runner_for
from qiskit_tdesign.runs.experiments import Experiment, Patch, Request
from qiskit_tdesign.statistics.law.resolution import circuits_to_resolve
from qiskit_tdesign.statistics.tests.power import circuits_to_detect, circuits_to_follow

_DEFAULT_TOLERANCE = 0.2
_EXAMPLE_CIRCUITS = 8
# Round numbers about 12% apart. The cost is flat near its minimum, so no finer step pays.
_SHOT_CHOICES = sorted(
    {int(float(f"{shots:.2g}")) for shots in np.geomspace(MIN_SHOTS, MAX_EXECUTIONS, 130)}
)


def plan(
    backend: Any,
    circuits: Ensemble | Circuits,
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
        circuits: An ensemble, or a few circuits like those to be run, in any form that
            `verify_design` takes.
        tolerance: Resolve the moments to this, so that the verdict up to noise is decisive at the
            backend's expected fidelity. It is 0.2 if no goal is given.
        fidelity_loss: Call Haar data `not_haar` if white noise has cost this much fidelity.
        power: How often that loss must be detected.
        fidelity: The fidelity to expect, such as one measured before, in place of the estimate
            from the backend's error rates.
        alpha: The false-alarm rate that the run will use.
        shots: Keep to this many shots of each circuit.
        qubits: The physical qubits to use. By default, the chain with the lowest error rates.
        max_qpu_seconds: The budget to compare the plan with.
        symmetrize_readout: Whether the run will symmetrise the readout.

    Raises:
        TDesignError: If the circuits cannot run there, or no possible run meets the goal.
    """
    if tolerance is None and fidelity_loss is None:
        tolerance = _DEFAULT_TOLERANCE
    check_levels(alpha, _DEFAULT_TOLERANCE if tolerance is None else tolerance)
    power = real_number("power", power, 0.5, 0.9999)
    if fidelity_loss is not None:
        fidelity_loss = real_number("fidelity_loss", fidelity_loss, 1e-4, 1)
    options = RunOptions(MIN_SHOTS, qubits, None, max_qpu_seconds, None, symmetrize_readout)
    choices = _SHOT_CHOICES if shots is None else [check_shots(shots)]

    if isinstance(circuits, Ensemble):
        circuits = circuits.sample(_EXAMPLE_CIRCUITS, seed=0)
    runner, workload = runner_for(backend), as_workload(circuits)
    experiment = Experiment(runner, Request([Patch(workload, options.qubits)], 0), options, {})
    if workload.monitored:
        raise TDesignError(
            "Cannot plan circuits with mid-circuit measurements, because the shots that survive "
            "post-selection are not known in advance. Plan the circuits without them."
        )
    width = workload.num_qubits
    total = max(width, Provenance.of(experiment.inspect()[0]).total_entangled_qubits)
    fidelity = (
        expected_fidelity(experiment.preview().blocks, runner.device.target)
        if fidelity is None
        else real_number("fidelity", fidelity, 0, 1)
    )

    def circuits_needed(shots: int) -> int:
        needed = []
        if tolerance is not None:
            levels: dict[str, Any] = {"alpha": alpha, "tolerance": tolerance, "total_qubits": total}
            needed.append(circuits_to_resolve(width, shots, **levels)[-1])
            if fidelity is not None and fidelity < 1:
                needed.append(circuits_to_follow(width, shots, fidelity, **levels))
        if fidelity_loss is not None:
            left = 1 - fidelity_loss
            needed.append(circuits_to_detect(width, total, shots, left, alpha=alpha, power=power))
        return max(needed)

    model = runner.estimate(experiment.preview())
    budget = _cheapest(model, choices, circuits_needed, MAX_TABLE_CELLS >> width)
    if budget is None:
        noise = "" if fidelity is None else f" at the expected fidelity of {fidelity:.2g}"
        raise TDesignError(
            f"No possible run meets this goal{noise}. Ask for less, leave the shots free, or use "
            "shallower circuits."
        )
    return Plan(
        backend=runner.device.name,
        qubits=experiment.placements[0].qubits,
        num_qubits=width,
        num_circuits=budget[0],
        shots=budget[1],
        **model.cost(*budget)._asdict(),
        max_qpu_seconds=None if np.isinf(max_qpu_seconds) else options.max_qpu_seconds,
        expected_fidelity=fidelity,
        alpha=float(alpha),
        tolerance=None if tolerance is None else float(tolerance),
        fidelity_loss=fidelity_loss,
        power=None if fidelity_loss is None else power,
        symmetrize_readout=options.symmetrize_readout,
    )


def _cheapest(
    model: CostModel, choices: list[int], circuits_needed: Callable[[int], int], most_circuits: int
) -> tuple[int, int] | None:
    """Return the circuits and shots of least QPU time, and of those the fewest executions."""
    budgets = [(circuits_needed(shots), shots) for shots in choices]
    costs: dict[tuple[int, int], tuple[int, int]] = {}
    for num_circuits, shots in sorted(budgets, key=lambda budget: budget[0] * budget[1]):
        running = num_circuits * shots * model.seconds_per_shot
        if costs and running > min(costs.values())[0]:
            break
        if num_circuits <= most_circuits:
            with suppress(TDesignError):  # More shots than one job takes.
                cost = model.cost(num_circuits, shots)
                costs[num_circuits, shots] = cost.qpu_seconds, cost.executions
    return min(costs, key=costs.__getitem__, default=None)
