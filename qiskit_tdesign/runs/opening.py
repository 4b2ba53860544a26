"""From a call to a run that is ready to drive: checked, cut into jobs and put on record."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from qiskit_tdesign.circuits.blocks import chunks
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import AnalysisOptions, RunOptions
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runners.registry import module_of, runner_for
from qiskit_tdesign.runs import layout
from qiskit_tdesign.runs.budgets import time_limits
from qiskit_tdesign.runs.experiments import Experiment
from qiskit_tdesign.runs.finding import Call, find_run
from qiskit_tdesign.runs.handover import shareable
from qiskit_tdesign.runs.identity import backend_digest, digest, fingerprint
from qiskit_tdesign.runs.job_files import write_job
from qiskit_tdesign.runs.loop import Run
from qiskit_tdesign.runs.records import PartsRecord, PlannedJob, RunRecord
from qiskit_tdesign.runs.store import Part, RunStore, Task
from qiskit_tdesign.seeding import resolve_seed
from qiskit_tdesign.terminal import note


def carry_out(backend: Any, call: Call, options: RunOptions, analysis: AnalysisOptions) -> Run:
    """Take a call's run as far as the call goes."""
    runner = runner_for(backend, gpu=options.device == "gpu")
    while (run := _open(runner, call, options, analysis)) is None:
        continue
    run.drive(options.max_qpu_seconds, wait=call.reports)
    return run


def _open(runner: Runner, call: Call, options: RunOptions, analysis: AnalysisOptions) -> Run | None:
    """Return a call's run, or None if another process has just changed its folder.

    Bad input is refused before anything is written.
    """
    store, requests = find_run(runner, call, options)
    earlier = {name: part.record for name, part in store.parts.items()}
    shots = runner.tariff.executions(options.shots, options.masks) - options.shots % options.masks
    for workload, _ in (patch for request in requests.values() for patch in request.patches):
        analysis.check_budget(workload.num_qubits, workload.num_circuits, shots)

    # Recorded jobs need no qubits chosen and no compiling, so no new calibration can stop them.
    unplanned = [name for name in requests if name not in earlier or not earlier[name].jobs]
    chains, about = (
        {len(chain): chain for chain in store.chains},
        analysis.to_record() | dict(call.about),
    )
    pending = {}
    # The last first: a sweep's deepest circuits have the most at stake in the choice of chain.
    for name in reversed(unplanned):
        experiment = Experiment(runner, requests[name], options, chains)
        experiment.check_capacity()
        if name not in earlier:
            store.parts[name] = Part(store.path and store.path / name, _record(experiment, about))
        pending[store.parts[name]] = experiment
    store.parts = {name: store.parts[name] for name in requests}
    pending = dict(reversed(pending.items()))
    if runner.paid and not earlier:
        estimates = [each for experiment in pending.values() for each in experiment.estimates()]
        time_limits(estimates, runner.tariff, options.max_qpu_seconds)

    if store.path is not None:
        with store.locked():
            if {
                name: part.record for name, part in RunStore.at(store.path).parts.items()
            } != earlier:
                return None
            _put_on_record(store, pending, runner, options.max_qpu_seconds)
    if not runner.paid:
        return Run(
            store, runner, [t for each in pending.items() for t in _chunks(*each)], call.about
        )
    runner.settings |= store.record.model_extra or {}
    where = shareable(store.path or Path())
    again = f"Resuming the same run in {where}, so that nothing is paid for twice."
    note(again if earlier else f"This run is kept in {where}.")
    return Run(store, runner, store.tasks(), call.about)


def _record(experiment: Experiment, about: dict[str, Any]) -> RunRecord:
    return RunRecord(
        id=secrets.token_hex(6),
        fingerprint="",
        backend=experiment.runner.device.name,
        num_circuits=experiment.num_circuits,
        shots=experiment.options.shots,
        seed=experiment.request.seed,
        patches=experiment.inspect(),
        analysis=about,
        monitored=experiment.workloads[0].monitored,
        **experiment.runner.settings,
    )


def _put_on_record(
    store: RunStore, pending: Mapping[Part, Experiment], runner: Runner, budget: float
) -> None:
    """Write any jobs' files, and only then the records that make them a run."""
    # Those of release 0.1.0 get today's digests too.
    unsigned = [part for part in pending if not part.record.backend_digest]
    for part in unsigned:
        part.record.fingerprint = fingerprint(runner, pending[part].request, pending[part].options)
        part.record.backend_digest, part.record.runner = backend_digest(runner), module_of(runner)
    if unsigned and store.in_parts:
        whole = digest([part.record.fingerprint for part in store.parts.values()])
        store.begin(PartsRecord(fingerprint=whole, seed=resolve_seed(store.seed)))
    if runner.paid:
        taken = sum(job.time_limit for part in store.parts.values() for job in part.record.jobs)
        try:
            _plan_jobs(pending, runner, max(0, budget - taken))
        except TDesignError:
            for part in pending:
                shutil.rmtree(
                    layout.job_file(part.path or Path(), 0, "").parent, ignore_errors=True
                )
            raise
    for part in pending if runner.paid else unsigned:
        part.save()


def _plan_jobs(pending: Mapping[Part, Experiment], runner: Runner, budget: float) -> None:
    circuits = sum(each.num_circuits * len(each.groups) for each in pending.values())
    with progress("Preparing jobs", circuits) as advance:
        for part, experiment in pending.items():
            for gap in _gaps(part, experiment):
                for plan, job in experiment.paid_jobs(*gap):
                    write_job(part.path or Path(), len(part.record.jobs), job)
                    part.record.jobs.append(plan)
                    advance(plan.stop - plan.start)
            seconds = runner.tariff.total(job.seconds for job in part.record.jobs)
            for patch in part.record.patches:
                patch["estimated_qpu_seconds"] = seconds
    plans = [plan for part in pending for plan in part.record.jobs]
    limits = time_limits([plan.seconds for plan in plans], runner.tariff, budget)
    for plan, limit in zip(plans, limits, strict=True):
        plan.time_limit = limit


def _gaps(part: Part, experiment: Experiment) -> list[tuple[int | None, range]]:
    return [(at, gap) for at in experiment.groups for gap in part.gaps(part.pieces(at or 0))]


def _chunks(part: Part, experiment: Experiment) -> Iterator[Task]:
    for patch, gap in _gaps(part, experiment):
        for rows in chunks(gap, experiment.runner.circuits_at_once(experiment.preview(patch))):
            plan = PlannedJob(start=rows.start, stop=rows.stop, patch=patch)
            yield Task(part, plan, partial(experiment.job, patch, rows))
