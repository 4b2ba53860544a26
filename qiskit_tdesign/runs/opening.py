"""From a call to its run: the one that it repeats, or else a new one, checked and put on record."""

import math
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qiskit_tdesign.devices.chains import Chain
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import AnalysisOptions, RunOptions, run_folder
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runners.registry import module_of, reopener, runner_for
from qiskit_tdesign.runs import layout
from qiskit_tdesign.runs.budgets import time_limits
from qiskit_tdesign.runs.experiments import Experiment, Request
from qiskit_tdesign.runs.first_release import was_first_release_run
from qiskit_tdesign.runs.handover import collect_command, shareable
from qiskit_tdesign.runs.identity import digest, fingerprint
from qiskit_tdesign.runs.job_files import write_job
from qiskit_tdesign.runs.loop import Run
from qiskit_tdesign.runs.records import PartsRecord, RunRecord
from qiskit_tdesign.runs.store import Part, RunStore, Task
from qiskit_tdesign.seeding import resolve_seed
from qiskit_tdesign.terminal import note


class Call(NamedTuple):
    """What an entry point asks for.

    Attributes:
        draw: Gives each part's request by name, from a seed and the chains of an earlier run if
            there is one. It gives the same for the same, so what was left to chance is repeated.
        about: Plain JSON values that the result needs beside the counts.
        reports: Whether it ends with a report, and not once the jobs are sent.
    """

    draw: Callable[[int, Sequence[Chain]], Mapping[str, Request]]
    about: Mapping[str, Any] = {}
    reports: bool = True


def carry_out(backend: Any, call: Call, options: RunOptions, analysis: AnalysisOptions) -> Run:
    """Take a call's run as far as the call goes."""
    run = _open(runner_for(backend), call, options, analysis)
    run.drive(options.max_qpu_seconds, wait=call.reports)
    return run


def _open(runner: Runner, call: Call, options: RunOptions, analysis: AnalysisOptions) -> Run:
    """Find or create a call's run. Bad input is refused before anything is written or sent."""
    store, requests = _find(runner, call, options)
    resuming = bool(store.parts)
    shots = runner.tariff.executions(options.shots, options.masks) - options.shots % options.masks
    for workload, _ in (patch for request in requests.values() for patch in request.patches):
        analysis.check_budget(workload.num_qubits, workload.num_circuits, shots)

    # Recorded jobs need no qubits chosen and no compiling, so no new calibration can stop them.
    unplanned = [n for n in requests if n not in store.parts or not store.parts[n].record.jobs]
    chains = {len(chain): chain for chain in _chains(store)}
    # The last first: a sweep's deepest circuits have the most at stake in the choice of chain.
    experiments = {n: Experiment(runner, requests[n], options, chains) for n in unplanned[::-1]}
    kept = analysis.to_record() | dict(call.about)
    parts = {
        name: store.parts.get(name) or _new_part(store, name, experiments[name], request, kept)
        for name, request in requests.items()
    }
    pending = {parts[name]: experiments[name] for name in unplanned}
    if runner.paid and not resuming:
        estimates = [each for experiment in experiments.values() for each in experiment.estimates()]
        time_limits(estimates, runner.tariff, options.max_qpu_seconds)
    with store.locked():
        if not (
            overtaken := store.path and RunStore.at(store.path).parts.keys() != store.parts.keys()
        ):
            _put_on_record(store, parts, pending if runner.paid else {}, runner, options)
    if overtaken:  # Another process has just started a run here.
        return _open(runner, call, options, analysis)
    if not runner.paid:
        return Run(
            store, runner, [task for each in pending.items() for task in _chunks(*each)], call.about
        )
    runner.settings |= _settings(store, runner.settings)
    where = shareable(store.path or Path())
    again = f"Resuming the same run in {where}, so that nothing is paid for twice."
    note(again if resuming else f"This run is kept in {where}.")
    return Run(store, runner, store.tasks(), call.about)


def reopen_run(path: Any, backend: Any, service: Any, *, send: bool, resend: bool) -> Run:
    """Open a run from its folder, with a runner only if there is something to send or fetch."""
    folder = run_folder(path)
    store = RunStore.at(
        folder.parent if folder.name in (layout.RUN_FILE, layout.PARTS_FILE) else folder
    )
    if not store.parts:
        raise TDesignError(f"{folder} is not a run directory: it has no {layout.RUN_FILE}.")
    record, tasks = store.record, store.tasks()
    if not any((resend or not task.latest.failure) if task.latest else send for task in tasks):
        return Run(store, None, tasks, record.analysis)
    if backend is None:
        reopen = reopener(record.runner)
        runner = reopen(record.backend, record.model_extra or {}, service) if reopen else None
    else:
        runner = runner_for(backend)
        runner.settings |= _settings(store, runner.settings)
        options = runner.options(
            -(-record.shots // (1 + record.patches[0]["options"]["symmetrize_readout"]))
        )
        if (
            runner.device.name != record.backend
            or not options.items() <= record.patches[0]["options"].items()
        ):
            raise TDesignError(
                f"{folder} ran on {record.backend}. Pass that, with the same options."
            )
    if runner is None and resend:
        raise TDesignError(
            f"Only {record.backend} itself can take these jobs. Pass it as `backend`."
        )
    return Run(store, runner, tasks, record.analysis)


def _find(
    runner: Runner, call: Call, options: RunOptions
) -> tuple[RunStore, Mapping[str, Request]]:
    """Return the store that a call repeats or else an empty one, and the call's requests."""
    given = runner.seed if options.seed is None else resolve_seed(options.seed)
    path = None if options.run_dir is None else Path(options.run_dir)
    others: list[RunStore] = []
    if path is not None:
        others = [RunStore.at(path)]
    elif runner.paid:
        others = [each for each in RunStore.defaults(runner.device.name) if _is_open(each, call)]
    for store in others:
        if store.seed is not None:
            with suppress(TDesignError):  # Its choices do not fit this call.
                requests = call.draw(store.seed if given is None else given, _chains(store))
                if _holds(store, requests, runner, options):
                    return store, requests
    seed = resolve_seed(given)
    requests = call.draw(seed, [])
    if path is not None and others[0].seed is not None:
        raise TDesignError(
            f"{path} holds a run with other {'values, ' * others[0].in_parts}circuits, backend or "
            "options. Give run_dir a new folder, or `collect` that run."
        )
    if path is not None:
        layout.check_vacant(path)
    elif runner.paid or not call.reports:
        _point_out_uncollected(others if call.reports else ())
        name = re.sub(r"\W+", "_", runner.device.name)[:40]
        stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
        path = layout.DEFAULT_PARENT.absolute() / f"{stamp}-{name}-{secrets.token_hex(3)}"
    return RunStore(path, seed=seed), requests


def _is_open(store: RunStore, call: Call) -> bool:
    with suppress(TDesignError):
        return store.is_open(reports=call.reports)
    return True  # If it is this call's run, the damage is then named and not paid for.


def _holds(
    store: RunStore, requests: Mapping[str, Request], runner: Runner, options: RunOptions
) -> bool:
    if store.in_parts == ("" in requests) or not store.parts.keys() <= requests.keys():
        return False
    # All parts are on record before any starts, so only a run that never started can lack some.
    if len(store.parts) < len(requests) and store.started:
        return False
    return all(
        part.record.fingerprint == fingerprint(runner, requests[name], options)
        or was_first_release_run(part.record, runner, requests[name], options)
        for name, part in store.parts.items()
    )


def _point_out_uncollected(stores: Iterable[RunStore]) -> None:
    for store in stores:
        with suppress(TDesignError):  # Damage there is no reason to stop this run.
            attempts = filter(None, (task.latest for task in store.tasks()))
            if store.path and any(each.job_id and not each.failure for each in attempts):
                note(f"Another run's jobs are uncollected: {collect_command(store.path)}")


def _chains(store: RunStore) -> list[Chain]:
    return [tuple(each["qubits"]) for part in store.parts.values() for each in part.record.patches]


def _settings(store: RunStore, names: Iterable[str]) -> dict[str, Any]:
    recorded = store.record.model_extra or {}
    return {name: recorded[name] for name in names if name in recorded}


def _new_part(
    store: RunStore, name: str, experiment: Experiment, request: Request, analysis: dict[str, Any]
) -> Part:
    runner = experiment.runner
    record = RunRecord(
        id=secrets.token_hex(6),
        fingerprint=fingerprint(runner, request, experiment.options) if store.path else "",
        runner=module_of(runner),
        backend=runner.device.name,
        num_circuits=experiment.num_circuits,
        shots=experiment.options.shots,
        seed=request.seed,
        patches=experiment.inspect(),
        analysis=analysis,
        monitored=experiment.workloads[0].monitored,
        **runner.settings,
    )
    return Part(store.path and store.path / name, record)


def _put_on_record(
    store: RunStore,
    parts: dict[str, Part],
    paid: Mapping[Part, Experiment],
    runner: Runner,
    options: RunOptions,
) -> None:
    """Write every job's files, and only then the records that make them a run."""
    new = [part for name, part in parts.items() if name not in store.parts]
    if new and "" not in parts:
        whole = digest([part.record.fingerprint for part in parts.values()])
        store.begin(PartsRecord(fingerprint=whole, seed=resolve_seed(store.seed)))
    taken = sum(job.time_limit for part in parts.values() for job in part.record.jobs)
    try:
        with progress(
            "Preparing jobs", sum(each.num_circuits * len(each.groups) for each in paid.values())
        ) as advance:
            for part, experiment in paid.items():
                for plan, job in (
                    j for gap in _gaps(part, experiment) for j in experiment.paid_jobs(*gap)
                ):
                    write_job(part.path or Path(), len(part.record.jobs), job)
                    part.record.jobs.append(plan)
                    advance(plan.stop - plan.start)
        jobs = [job for part in paid for job in part.record.jobs]
        budget = max(0, options.max_qpu_seconds - taken)
        limits = time_limits([job.seconds for job in jobs], runner.tariff, budget)
    except TDesignError:
        for part in paid:
            shutil.rmtree(layout.job_file(part.path or Path(), 0, "").parent, ignore_errors=True)
        raise
    for plan, limit in zip(jobs, limits, strict=True):
        plan.time_limit = limit
    for part in dict.fromkeys([*new, *paid]):
        for patch in part.record.patches if part in paid else ():
            patch["estimated_qpu_seconds"] = math.ceil(
                sum((job.seconds for job in part.record.jobs), runner.tariff.idle_seconds)
            )
        part.save()
    store.parts = parts


def _gaps(part: Part, experiment: Experiment) -> list[tuple[int | None, range]]:
    return [(at, gap) for at in experiment.groups for gap in part.gaps(part.pieces(at or 0))]


def _chunks(part: Part, experiment: Experiment) -> list[Task]:
    return [
        Task(part, plan, partial(experiment.job, plan.patch, range(plan.start, plan.stop)))
        for gap in _gaps(part, experiment)
        for plan in experiment.chunks(*gap)
    ]
