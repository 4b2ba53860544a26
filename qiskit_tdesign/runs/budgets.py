"""Holding jobs to `max_qpu_seconds`: by their estimates first, then by their own time limits."""

from collections.abc import Sequence

from qiskit_tdesign.devices.costs import MAX_JOB_SECONDS
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runs.store import PlannedJob, RunDirectory
from qiskit_tdesign.terminal import note


def check_estimate(seconds: int, max_qpu_seconds: float) -> None:
    """Refuse work that is estimated to take longer than the budget."""
    if seconds > max_qpu_seconds:
        raise TDesignError(
            f"This would take about {seconds:,} s of QPU time, over max_qpu_seconds="
            f"{max_qpu_seconds:g}. Nothing was submitted. Use fewer circuits or shots (`plan` "
            "says how few will do), or raise max_qpu_seconds."
        )


def time_limits(jobs: Sequence[PlannedJob], max_qpu_seconds: float) -> list[int]:
    """Share the budget in proportion to the estimates, so that all jobs together keep to it."""
    total = sum(job.seconds for job in jobs)
    check_estimate(total, max_qpu_seconds)
    return [int(min(MAX_JOB_SECONDS, max_qpu_seconds * job.seconds / total)) for job in jobs]


def limits_to_send(
    runs: Sequence[RunDirectory],
    *,
    unsent: bool = True,
    failed: bool = False,
    max_qpu_seconds: float | None = None,
    may_raise: bool = False,
) -> list[dict[int, int]]:
    """Return each run's jobs that the service lacks, with their time limits, and say their cost.

    The limits are those recorded, unless `max_qpu_seconds` is less or `may_raise` them.
    """
    jobs = {
        (place, job): run.record.jobs[job]
        for place, run in enumerate(runs)
        for job, attempt in run.outstanding().items()
        if (failed and attempt.failure if attempt and attempt.job_id else unsent)
    }
    limits = [job.time_limit for job in jobs.values()]
    if max_qpu_seconds is not None and (may_raise or sum(limits) > max_qpu_seconds):
        shares = time_limits(list(jobs.values()), max_qpu_seconds)
        limits = shares if may_raise else list(map(min, shares, limits))
    if jobs:
        note(
            f"Sending {len(jobs)} job{'s' * (len(jobs) > 1)} to {runs[0].record.backend}: about "
            f"{sum(job.seconds for job in jobs.values()):,} s of QPU time, and at most "
            f"{sum(limits):,} s."
        )
    by_run: list[dict[int, int]] = [{} for _ in runs]
    for (place, job), limit in zip(jobs, limits, strict=True):
        by_run[place][job] = limit
    return by_run
