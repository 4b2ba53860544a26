"""From an experiment to counts, through a run directory wherever time is paid for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS, check_seconds
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.devices.costs import paid_seconds
from qiskit_tdesign.devices.device import Device, Engine
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.assemble import drop_thin_circuits
from qiskit_tdesign.runners.aer.runner import run_here
from qiskit_tdesign.runs.budgets import check_estimate, limits_to_send
from qiskit_tdesign.runs.experiments import Experiment
from qiskit_tdesign.runs.resuming import (
    announce,
    carrying_on,
    collect_command,
    default_path,
    default_runs,
    is_open,
    repeat_hint,
)
from qiskit_tdesign.runs.starting import Request, launch, open_runs
from qiskit_tdesign.runs.store import (
    RunDirectory,
    RunRecord,
    as_path,
    check_vacant,
    holds_run,
    locked,
    shareable,
)
from qiskit_tdesign.storage import PathLike
from qiskit_tdesign.terminal import note


def run_experiment(
    experiment: Experiment,
    *,
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    run_dir: PathLike | None = None,
    analysis: Mapping[str, Any] | None = None,
) -> list[Counts]:
    """Run an experiment to its end, and return each patch's counts.

    Args:
        experiment: What `set_up` returned.
        max_qpu_seconds: On an IBM device, refuse a longer estimate and limit the jobs to this.
        run_dir: Where to keep the run. The same request in the same place resumes it.
        analysis: Plain JSON values to keep in run.json for whoever collects.
    """
    check_seconds("max_qpu_seconds", max_qpu_seconds)
    device = experiment.device
    if run_dir is None and device.simulated:
        budget = experiment.num_circuits, experiment.shots
        return [_joined(parts, *budget) for parts in run_here(experiment, None)]
    run = _start(experiment, max_qpu_seconds, run_dir, analysis or {}, waits=True)
    return collect_counts(run, device.backend.service if device.engine is Engine.IBM else None)


def submit_experiment(
    experiment: Experiment,
    *,
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    run_dir: PathLike | None = None,
    analysis: Mapping[str, Any] | None = None,
) -> RunDirectory:
    """Like `run_experiment`, but do not wait for IBM's jobs. Other backends run at once."""
    check_seconds("max_qpu_seconds", max_qpu_seconds)
    return _start(experiment, max_qpu_seconds, run_dir, analysis or {}, waits=False)


def collect_counts(
    run: RunDirectory,
    service: Any = None,
    *,
    timeout: float | None = None,
    send: bool = True,
    resend_failed: bool = False,
    max_qpu_seconds: float | None = None,
) -> list[Counts]:
    """Finish a run, and return each patch's counts. `collect` describes the options."""
    if max_qpu_seconds is not None:
        check_seconds("max_qpu_seconds", max_qpu_seconds)
    lost: dict[int, str] = {}
    if any(
        send if attempt is None else resend_failed or not attempt.failure
        for attempt in run.outstanding().values()
    ):
        from qiskit_tdesign.runners.ibm import runner as runtime  # Loads the client.

        with carrying_on(_way_on(run)):
            service = service or runtime.open_service(run.record.instance)
            runtime.recover(run, service)
            if resend_failed:
                runtime.wait(run, service, 0)  # To learn of failures since the last look.
            (limits,) = limits_to_send(
                [run],
                unsent=send,
                failed=resend_failed,
                max_qpu_seconds=max_qpu_seconds,
                may_raise=True,
            )
            runtime.send(run, limits, service)
            lost = runtime.wait(run, service, timeout)
    notes = _what_is_missing(run, lost)
    parts = [run.load_counts(patch) for patch in range(len(run.record.patches))]
    if not all(parts):
        raise TDesignError(f"No counts yet in {run.path}. {' '.join(notes)}".strip())
    extra = {"run_dir": shareable(run.path)}
    return [
        _joined(each, run.record.num_circuits, run.record.shots, notes, extra) for each in parts
    ]


def earlier_experiment(
    device: Device,
    run_dir: PathLike | None,
    build: Callable[[RunRecord], Experiment],
    *,
    waits: bool,
) -> Experiment | None:
    """Return the experiment of a run to carry on, for a call that leaves choices to chance.

    `build` makes the call's experiment with the choices, such as the seed, of an earlier run.
    """
    runs: Iterable[RunDirectory] = ()
    if run_dir is not None:
        runs = [RunDirectory.open(run_dir)] if holds_run(as_path(run_dir)) else []
    elif not device.simulated:
        runs = (run for run in default_runs(device.name) if is_open(run, waits=waits))
    for run in runs:
        with suppress(TDesignError):  # Its choices do not fit this call.
            experiment = build(run.record)
            if experiment.fingerprint == run.record.fingerprint:
                return experiment
    return None


def _start(
    experiment: Experiment,
    max_qpu_seconds: float,
    run_dir: PathLike | None,
    analysis: Mapping[str, Any],
    *,
    waits: bool,
) -> RunDirectory:
    """Open or create the run, and send or run what it still lacks."""
    device = experiment.device
    path = _default_place(experiment, waits) if run_dir is None else as_path(run_dir)
    try:
        check_vacant(path)
        check_estimate(paid_seconds(experiment), max_qpu_seconds)
    except TDesignError:
        if not holds_run(path):  # Asked last, since another process may just have made it.
            raise
    with locked(path):
        resuming = holds_run(path)
        (run,) = open_runs({path: Request(experiment, analysis)}, max_qpu_seconds)
    if not device.simulated:
        announce(path, resuming=resuming)
    with carrying_on(_way_on(run)):
        launch([run], [experiment], max_qpu_seconds)
    return run


def _default_place(experiment: Experiment, waits: bool) -> Path:
    earlier = list(default_runs(experiment.device.name))
    for run in earlier:
        if run.record.fingerprint == experiment.fingerprint and is_open(run, waits=waits):
            return run.path
    for run in earlier if waits else ():
        with suppress(TDesignError):  # Damage there is no reason to stop this run.
            if run.awaits_jobs():
                note(
                    f"Another run's jobs are uncollected. See to them: {collect_command(run.path)}"
                )
    return default_path(experiment.device.name)


def _joined(
    parts: Mapping[int, Counts],
    num_circuits: int,
    shots: int,
    notes: Sequence[str] = (),
    extra: Mapping[str, Any] | None = None,
) -> Counts:
    counts = Counts.concatenate(list(parts.values()))
    metadata = counts.metadata | dict(extra or {})
    notes = [*metadata.get("notes", ()), *notes]
    if len(counts) < num_circuits:
        ends = [0, *(end for at, part in parts.items() for end in (at, at + len(part)))]
        gaps = zip(ends[::2], [*ends[1::2], num_circuits], strict=True)
        metadata |= {"partial": True, "missing_circuits": [[a, b] for a, b in gaps if a < b]}
    if post_selected := metadata.get("post_selected"):
        metadata["surviving_shots"] = counts.shots.tolist()
        notes.append(
            "Each circuit keeps only the shots of one mid-circuit record: "
            f"{counts.shots.min():,} to {counts.shots.max():,} of {shots:,} survive."
        )
    counts = counts.replace(metadata=metadata | ({"notes": notes} if notes else {}))
    return drop_thin_circuits(counts) if post_selected else counts


def _what_is_missing(run: RunDirectory, lost: Mapping[int, str]) -> list[str]:
    notes = []
    outstanding = run.outstanding()
    for job, attempt in outstanding.items():
        planned = run.record.jobs[job]
        why = "their job was never sent"
        if attempt is not None and attempt.job_id:
            why = attempt.failure or lost.get(job) or f"job {attempt.job_id} has not finished"
        notes.append(f"Circuits {planned.start:,} to {planned.stop - 1:,} are missing: {why}.")
    if outstanding:
        failed = any(attempt and attempt.failure for attempt in outstanding.values())
        notes.append(f"To finish: {collect_command(run.path)}" + " --resend-failed" * failed)
    return notes


def _way_on(run: RunDirectory) -> str:
    if not run.record.jobs:
        return f"Finished counts are kept. {repeat_hint(run.path)}"
    command = collect_command(run.path)
    return f"Jobs already sent carry on, and finished counts are kept. To finish: {command}"
