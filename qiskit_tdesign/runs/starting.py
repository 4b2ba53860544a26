"""Putting runs on disk within one budget, and only then sending or running them."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qiskit_tdesign.devices.device import Engine
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.aer.runner import run_here
from qiskit_tdesign.runners.ibm.options import pinned_options
from qiskit_tdesign.runs.budgets import limits_to_send, time_limits
from qiskit_tdesign.runs.experiments import Experiment
from qiskit_tdesign.runs.job_files import write_jobs
from qiskit_tdesign.runs.store import (
    RunDirectory,
    RunRecord,
    check_vacant,
    holds_run,
    locked,
)


class Request(NamedTuple):
    """An experiment, and plain JSON values to keep in its run.json for whoever collects."""

    experiment: Experiment
    analysis: Mapping[str, Any]


def open_runs(requests: Mapping[Path, Request], max_qpu_seconds: float) -> list[RunDirectory]:
    """Open or create runs that share one budget, and send nothing. The caller holds the lock."""
    records = {path: RunDirectory.open(path).record for path in requests if holds_run(path)}
    for path, record in records.items():
        if record.fingerprint != requests[path].experiment.fingerprint:
            raise TDesignError(
                f"{path} holds a run with other circuits, backend or options. Give run_dir a new "
                "folder, or `collect` that run."
            )
    new = [path for path in requests if path not in records]
    for path in new:
        check_vacant(path)
    try:
        records |= {path: _record(requests[path], path) for path in new}
        # Jobs are sent only once every run is there, so the new ones get what the others leave.
        taken = sum(job.time_limit for record in records.values() for job in record.jobs)
        jobs = [job for path in new for job in records[path].jobs]
        limits = time_limits(jobs, max(0, max_qpu_seconds - taken))
    except TDesignError:
        for path in new:
            shutil.rmtree(path / "jobs", ignore_errors=True)
        raise
    sampler = next(iter(requests.values())).experiment.device.sampler
    own_limit = getattr(getattr(sampler, "options", None), "max_execution_time", None)
    for job, limit in zip(jobs, limits, strict=True):
        job.time_limit = min(limit, own_limit) if isinstance(own_limit, int) else limit
    for path in new:
        RunDirectory.create(path, records[path])
    return [RunDirectory(path, records[path]) for path in requests]


def launch(
    runs: Sequence[RunDirectory], experiments: Sequence[Experiment], max_qpu_seconds: float
) -> None:
    """Send or run what these runs, all on one device, still lack."""
    device = experiments[0].device
    if device.engine is not Engine.IBM:
        for run, experiment in zip(runs, experiments, strict=True):
            chains = [patch["qubits"] for patch in run.record.patches]
            with locked(run.path):
                run_here(experiment.resumed(run.record.seed, chains), run)
        return

    from qiskit_tdesign.runners.ibm import runner as runtime  # Loads the client.

    service, mode = device.backend.service, getattr(device.sampler, "mode", None)
    for run in runs:
        runtime.recover(run, service)
    for run, limits in zip(
        runs, limits_to_send(runs, max_qpu_seconds=max_qpu_seconds), strict=True
    ):
        runtime.send(run, limits, service, backend=device.backend, mode=mode)


def _record(request: Request, path: Path) -> RunRecord:
    """Return a new run's record, without time limits, and write the files of its jobs."""
    experiment, device = request.experiment, request.experiment.device
    record = RunRecord(
        id=secrets.token_hex(6),
        fingerprint=experiment.fingerprint,
        backend=device.name,
        num_circuits=experiment.num_circuits,
        shots=experiment.shots,
        seed=experiment.seed,
        patches=[experiment.metadata(patch) for patch in range(len(experiment.patches))],
        analysis=dict(request.analysis),
        monitored=experiment.patches[0].workload.monitored,
    )
    if device.engine is not Engine.IBM:
        return record
    record.jobs = write_jobs(experiment, path)
    for patch in record.patches:
        patch["estimated_qpu_seconds"] = sum(job.seconds for job in record.jobs)
    record.instance = device.backend._instance
    record.fractional_gates = bool(device.backend.options.use_fractional_gates)
    record.calibration_id = device.backend.calibration_id
    record.sampler_options = pinned_options(device.sampler)
    return record
