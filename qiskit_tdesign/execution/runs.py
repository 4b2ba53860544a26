"""From an experiment to counts, through a run directory wherever time is paid for."""

import secrets
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from qiskit_tdesign.checks import real_number
from qiskit_tdesign.counts.assemble import drop_thin_circuits
from qiskit_tdesign.counts.data import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.execution import run_directory
from qiskit_tdesign.execution.costs import MAX_JOB_SECONDS, paid_seconds
from qiskit_tdesign.execution.devices import Engine
from qiskit_tdesign.execution.experiments import Experiment
from qiskit_tdesign.execution.ideal import chunks
from qiskit_tdesign.execution.job_files import write_jobs
from qiskit_tdesign.execution.local import chunk_runner, circuits_per_chunk
from qiskit_tdesign.execution.run_directory import Attempt, PlannedJob, RunDirectory, RunRecord
from qiskit_tdesign.execution.sampler_options import pinned_options
from qiskit_tdesign.progress import progress
from qiskit_tdesign.storage import PathLike

DEFAULT_MAX_QPU_SECONDS = 300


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
    _check_seconds(max_qpu_seconds)
    device = experiment.device
    if run_dir is None and device.simulated:
        return [_joined(parts, experiment.num_circuits) for parts in _run_here(experiment, None)]
    run = _start(experiment, max_qpu_seconds, run_dir, analysis or {}, _unfinished)
    return collect_counts(run, device.backend.service if device.engine is Engine.IBM else None)


def submit_experiment(
    experiment: Experiment,
    *,
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    run_dir: PathLike | None = None,
    analysis: Mapping[str, Any] | None = None,
) -> RunDirectory:
    """Like `run_experiment`, but do not wait for IBM's jobs. Other backends run at once."""
    _check_seconds(max_qpu_seconds)
    return _start(experiment, max_qpu_seconds, run_dir, analysis or {}, _unsent)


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
        _check_seconds(max_qpu_seconds)
    lost: dict[int, str] = {}
    if any(
        send if attempt is None else resend_failed or not attempt.failure
        for attempt in run.outstanding().values()
    ):
        from qiskit_tdesign.execution import runtime  # Loads the client.

        with _nothing_lost(run):
            service = service or runtime.open_service(run.record.instance)
            runtime.recover(run, service)
            if resend_failed:
                runtime.wait(run, service, 0)  # To learn of failures since the last look.
            limits = _jobs_to_send(run, send, resend_failed, max_qpu_seconds)
            runtime.send(run, limits, service)
            lost = runtime.wait(run, service, timeout)
    notes = _what_is_missing(run, lost)
    parts = [run.load_counts(patch) for patch in range(len(run.record.patches))]
    if not all(parts):
        raise TDesignError(f"No counts yet in {run.path}. {' '.join(notes)}".strip())
    extra = {"run_dir": run.name}
    return [_joined(each, run.record.num_circuits, notes, extra) for each in parts]


def _start(
    experiment: Experiment,
    max_qpu_seconds: float,
    run_dir: PathLike | None,
    analysis: Mapping[str, Any],
    adopts: Callable[[RunDirectory], bool],
) -> RunDirectory:
    """Open or create the run, and send or run what it still lacks."""
    device = experiment.device
    run_id = secrets.token_hex(6)
    if run_dir is not None:
        path = run_directory.as_path(run_dir)
    elif earlier := run_directory.find_earlier(experiment.fingerprint, adopts):
        path = earlier.path
    else:
        path = run_directory.default_path(device.name, run_id)

    if not run_directory.holds_run(path):
        run_directory.check_vacant(path)
        _check_estimate(paid_seconds(experiment), max_qpu_seconds)
    with run_directory.locked(path):
        resuming = run_directory.holds_run(path)
        if resuming:
            run = RunDirectory.open(path)
            if run.record.fingerprint != experiment.fingerprint:
                raise TDesignError(
                    f"{path} holds a run with other circuits, backend or options. Give run_dir a "
                    "new folder, or `collect` that run."
                )
        else:
            record = _record(experiment, run_id, path, max_qpu_seconds, analysis)
            run = RunDirectory.create(path, record)
    if not device.simulated:
        _say(
            f"Resuming the same run in {path}, so that nothing is paid for twice."
            if resuming
            else f"This run is kept in {path}."
        )

    if device.engine is not Engine.IBM:
        chains = [patch["qubits"] for patch in run.record.patches]
        with run_directory.locked(path):
            _run_here(experiment.resumed(run.record.seed, chains) if resuming else experiment, run)
        return run

    from qiskit_tdesign.execution import runtime  # Loads the client.

    with _nothing_lost(run):
        service = device.backend.service
        runtime.recover(run, service)
        limits = _jobs_to_send(run, True, False, None)
        _check_estimate(sum(run.record.jobs[job].seconds for job in limits), max_qpu_seconds)
        mode = getattr(device.sampler, "mode", None)
        runtime.send(run, limits, service, backend=device.backend, mode=mode)
    return run


def _record(
    experiment: Experiment,
    run_id: str,
    path: Path,
    max_qpu_seconds: float,
    analysis: Mapping[str, Any],
) -> RunRecord:
    device = experiment.device
    record = RunRecord(
        id=run_id,
        fingerprint=experiment.fingerprint,
        backend=device.name,
        num_circuits=experiment.num_circuits,
        shots=experiment.shots,
        seed=experiment.seed,
        patches=[experiment.metadata(patch) for patch in range(len(experiment.patches))],
        analysis=dict(analysis),
        monitored=experiment.patches[0].workload.monitored,
    )
    if device.engine is not Engine.IBM:
        return record
    try:
        record.jobs = write_jobs(experiment, path)
        limits = _time_limits(record.jobs, max_qpu_seconds)
    except TDesignError:
        shutil.rmtree(path / "jobs", ignore_errors=True)
        raise
    own_limit = getattr(getattr(device.sampler, "options", None), "max_execution_time", None)
    for job, limit in zip(record.jobs, limits, strict=True):
        job.time_limit = min(limit, own_limit) if isinstance(own_limit, int) else limit
    for patch in record.patches:
        patch["estimated_qpu_seconds"] = sum(job.seconds for job in record.jobs)
    record.instance = device.backend._instance
    record.fractional_gates = bool(device.backend.options.use_fractional_gates)
    record.calibration_id = device.backend.calibration_id
    record.sampler_options = pinned_options(device.sampler)
    return record


def _run_here(experiment: Experiment, run: RunDirectory | None) -> list[dict[int, Counts]]:
    """Run the patches apart, from where `run` left off. Without a run, return their counts."""
    total = experiment.num_circuits
    patches: list[dict[int, Counts]] = []
    with progress("Running circuits", total * len(experiment.patches)) as advance:
        for patch in range(len(experiment.patches)):
            patches.append({})
            done = run.load_counts(patch) if run else {}
            run_chunk = chunk_runner(experiment, patch)
            finished = {row for at, part in done.items() for row in range(at, at + len(part))}
            advance(len(finished))
            for chunk in chunks(total, circuits_per_chunk(experiment, patch)):
                for skip, group in groupby(chunk, finished.__contains__):
                    if skip:
                        continue
                    numbers = list(group)
                    rows = range(numbers[0], numbers[-1] + 1)
                    if run is None:
                        patches[-1][rows.start] = run_chunk(rows)
                    else:
                        run.save_counts(patch, rows.start, run_chunk(rows))
                    advance(len(rows))
    return patches


def _joined(
    parts: Mapping[int, Counts],
    num_circuits: int,
    notes: Sequence[str] = (),
    extra: Mapping[str, Any] | None = None,
) -> Counts:
    counts = Counts.concatenate(list(parts.values()))
    metadata = counts.metadata | dict(extra or {})
    metadata["job_ids"] = [job for part in parts.values() for job in part.metadata["job_ids"]]
    notes = [*metadata.get("notes", ()), *notes]
    if len(counts) < num_circuits:
        ends = [0, *(end for at, part in parts.items() for end in (at, at + len(part)))]
        gaps = zip(ends[::2], [*ends[1::2], num_circuits], strict=True)
        metadata |= {"partial": True, "missing_circuits": [[a, b] for a, b in gaps if a < b]}
    post_selected = any(part.metadata.get("post_selected") for part in parts.values())
    if post_selected:
        metadata |= {"post_selected": True, "surviving_shots": counts.shots.tolist()}
        notes.append(
            "Each circuit keeps only the shots of one mid-circuit record: "
            f"{counts.shots.min():,} to {counts.shots.max():,} of {metadata['shots']:,} survive."
        )
    counts = counts.replace(metadata=metadata | ({"notes": notes} if notes else {}))
    return drop_thin_circuits(counts) if post_selected else counts


def _jobs_to_send(
    run: RunDirectory, unsent: bool, failed: bool, max_qpu_seconds: float | None
) -> dict[int, int]:
    """Return the jobs that the service lacks, each with its time limit, and say their cost."""
    jobs = {
        job: run.record.jobs[job]
        for job, attempt in run.outstanding().items()
        if (unsent and not _was_sent(attempt)) or (failed and attempt and attempt.failure)
    }
    limits = [job.time_limit for job in jobs.values()]
    if jobs and max_qpu_seconds is not None:
        limits = _time_limits(list(jobs.values()), max_qpu_seconds)
    if jobs:
        _say(
            f"Sending {len(jobs)} job{'s' * (len(jobs) > 1)} to {run.record.backend}: about "
            f"{sum(job.seconds for job in jobs.values()):,} s of QPU time, and at most "
            f"{sum(limits):,} s."
        )
    return dict(zip(jobs, limits, strict=True))


def _time_limits(jobs: Sequence[PlannedJob], max_qpu_seconds: float) -> list[int]:
    """Share the budget in proportion to the estimates, so that all jobs together keep to it."""
    total = sum(job.seconds for job in jobs)
    _check_estimate(total, max_qpu_seconds)
    return [int(min(MAX_JOB_SECONDS, max_qpu_seconds * job.seconds / total)) for job in jobs]


def _check_seconds(max_qpu_seconds: float) -> None:
    real_number("max_qpu_seconds", max_qpu_seconds, 0, float("inf"))


def _check_estimate(seconds: int, max_qpu_seconds: float) -> None:
    if seconds > max_qpu_seconds:
        raise TDesignError(
            f"This would take about {seconds:,} s of QPU time, over max_qpu_seconds="
            f"{max_qpu_seconds:g}. Nothing was submitted. Use fewer circuits or shots (`plan` "
            "says how few will do), or raise max_qpu_seconds."
        )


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
        notes.append(f"To finish: {_command(run)}" + " --resend-failed" * failed)
    return notes


def _was_sent(attempt: Attempt | None) -> bool:
    return attempt is not None and attempt.job_id is not None


def _unsent(run: RunDirectory) -> bool:
    if not run.record.jobs:
        last = run.load_counts(len(run.record.patches) - 1)
        return sum(map(len, last.values())) < run.record.num_circuits
    return not all(map(_was_sent, run.outstanding().values()))


def _unfinished(run: RunDirectory) -> bool:
    return _unsent(run) or any(each and not each.failure for each in run.outstanding().values())


@contextmanager
def _nothing_lost(run: RunDirectory) -> Iterator[None]:
    """Add the way to carry on to whatever stops a paid run."""
    way_on = f"Jobs already sent carry on, and finished counts are kept. To finish: {_command(run)}"
    try:
        yield
    except TDesignError as error:
        raise TDesignError(f"{error} {way_on}") from error
    except KeyboardInterrupt:
        _say(f"Interrupted. {way_on}")
        raise


def _command(run: RunDirectory) -> str:
    return f"qiskit-tdesign collect {shlex.quote(run.name)}"


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
