"""Holding jobs to `max_qpu_seconds`: by their estimates first, then by their own time limits."""

from collections.abc import Sequence

from qiskit_tdesign.devices.costs import Tariff
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runs.store import Task
from qiskit_tdesign.terminal import note


def time_limits(estimates: Sequence[float], tariff: Tariff, budget: float) -> list[int]:
    """Share a budget between jobs as their time limits, or refuse it if any would lack headroom."""
    reserved = list(map(tariff.reserved, estimates))
    needed = tariff.idle_seconds + sum(reserved)
    if estimates and needed > budget:
        room = f", and needs {tariff.total(reserved):,} s since a job that overruns gives nothing"
        room = room if tariff.headroom > 1 else ""
        raise TDesignError(
            f"This would take about {tariff.total(estimates):,} s of QPU time{room}: over "
            f"max_qpu_seconds={budget:g}. Nothing was submitted. Use fewer circuits or shots "
            "(`plan` says how few will do), or raise max_qpu_seconds."
        )
    if max(reserved, default=0) > tariff.time_limit:
        raise TDesignError(
            f"max_execution_time={tariff.time_limit} would stop a job that needs {max(reserved):,} "
            "s, with nothing to show for it. Nothing was submitted. Raise it or leave it unset: "
            "max_qpu_seconds limits the whole run."
        )
    shared = budget - tariff.idle_seconds
    return [int(min(tariff.time_limit, shared * each / sum(reserved))) for each in reserved]


def limits_to_send(
    runner: Runner, due: Sequence[Task], budget: float | None, *, may_raise: bool
) -> dict[Task, int]:
    """Return the time limits of the jobs that are to be sent, and say what they will cost.

    They are those recorded, unless `budget` is less or `may_raise` them.
    """
    limits, estimates = [task.plan.time_limit for task in due], [task.plan.seconds for task in due]
    if runner.paid and due:
        tariff = runner.tariff
        if budget is not None and (may_raise or max(sum(limits), sum(estimates)) > budget):
            shares = time_limits(estimates, tariff, budget)
            limits = shares if may_raise else list(map(min, shares, limits))
        capped = tariff.headroom > 1 and not tariff.idle_seconds
        most = f", and at most {sum(limits):,} s" if capped else ""
        jobs = "1 job" if len(due) == 1 else f"{len(due)} jobs"
        seconds = tariff.total(estimates)
        note(f"Sending {jobs} to {runner.device.name}: about {seconds:,} s of QPU time{most}.")
    return dict(zip(due, limits, strict=True))
