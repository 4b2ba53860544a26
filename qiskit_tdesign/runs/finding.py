"""Which run a call belongs to: one that it repeats, or one whose folder it names."""

import re
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from qiskit_tdesign.devices.chains import Chain
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import RunOptions, run_folder
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runners.registry import reopener, runner_for
from qiskit_tdesign.runs import layout
from qiskit_tdesign.runs.experiments import Request
from qiskit_tdesign.runs.first_release import was_first_release_run
from qiskit_tdesign.runs.handover import collect_command
from qiskit_tdesign.runs.identity import backend_digest, fingerprint
from qiskit_tdesign.runs.loop import Run
from qiskit_tdesign.runs.store import RunStore
from qiskit_tdesign.seeding import resolve_seed
from qiskit_tdesign.terminal import note

Requests = Mapping[str, Request]


class Call(NamedTuple):
    """What an entry point asks for.

    Attributes:
        draw: Gives each part's request by name, from a seed and the chains of an earlier run if
            there is one. It gives the same for the same, so what was left to chance is repeated.
        about: Plain JSON values that the result needs beside the counts.
        reports: Whether it ends with a report, and not once the jobs are sent.
    """

    draw: Callable[[int, Sequence[Chain]], Requests]
    about: Mapping[str, Any] = {}
    reports: bool = True


def find_run(runner: Runner, call: Call, options: RunOptions) -> tuple[RunStore, Requests]:
    """Return the store that a call repeats or else an empty one, and the call's requests."""
    given = runner.seed if options.seed is None else resolve_seed(options.seed)
    path = None if options.run_dir is None else Path(options.run_dir)
    others = earlier_runs(runner, options, reports=call.reports)
    for store in others:
        with suppress(TDesignError):  # Its choices do not fit this call.
            requests = call.draw(resolve_seed(store.seed if given is None else given), store.chains)
            if _holds(store, requests, runner, options):
                return store, requests
    seed = resolve_seed(given)
    requests = call.draw(seed, [])
    if path is not None and others:
        values = "values, " if others[0].in_parts else ""
        raise TDesignError(
            f"{path} holds a run with other {values}circuits, backend or options. Give run_dir a "
            "new folder, or `collect` that run."
        )
    if path is not None:
        layout.check_vacant(path)
    elif runner.paid or not call.reports:
        _point_out_uncollected(others if call.reports else ())
        name = re.sub(r"\W+", "_", runner.device.name)[:40]
        stamp = f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
        path = layout.DEFAULT_PARENT.absolute() / f"{stamp}-{name}-{secrets.token_hex(3)}"
    return RunStore(path, seed=seed), requests


def earlier_runs(runner: Runner, options: RunOptions, *, reports: bool) -> list[RunStore]:
    """Return the runs that a call might repeat: that in its folder, or a device's open ones."""
    if options.run_dir is not None:
        return [store for store in [RunStore.at(Path(options.run_dir))] if store.seed is not None]
    stores = RunStore.defaults(runner.device.name) if runner.paid else []
    return [store for store in stores if _is_open(store, reports)]


def reopen_run(path: Any, backend: Any, service: Any, *, send: bool, resend: bool) -> Run:
    """Open a run from its folder, with a runner only if there is something to send or fetch."""
    folder = run_folder(path)
    names_record = folder.name in (layout.RUN_FILE, layout.PARTS_FILE)
    store = RunStore.at(folder.parent if names_record else folder)
    if not store.parts:
        raise TDesignError(f"{folder} is not a run directory: it has no {layout.RUN_FILE}.")
    record, tasks, runner = store.record, store.tasks(), None
    attempts = (task.latest for task in tasks)
    if any((resend or not each.failure) if each.time else send for each in attempts):
        if reopen := reopener(record.runner):
            service = service or getattr(backend, "service", None)
            runner = reopen(record.backend, record.model_extra or {}, service)
        elif backend is not None:
            runner = runner_for(backend)
            if backend_digest(runner) != record.backend_digest:
                raise TDesignError(
                    f"{folder} ran on {record.backend}. Pass that, with the same options."
                )
        elif resend:
            raise TDesignError(f"Only {record.backend} can take these jobs. Pass it as `backend`.")
    return Run(store, runner, tasks, record.analysis)


def _is_open(store: RunStore, reports: bool) -> bool:
    with suppress(TDesignError):
        return store.is_open(reports=reports)
    return True  # If it is this call's run, the damage is then named and not paid for.


def _holds(store: RunStore, requests: Requests, runner: Runner, options: RunOptions) -> bool:
    in_parts = "" not in requests
    if store.in_parts != in_parts or not store.parts.keys() <= requests.keys():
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
            attempts = (task.latest for task in store.tasks())
            if store.path and any(each.job_id and not each.failure for each in attempts):
                note(f"Another run's jobs are uncollected: {collect_command(store.path)}")
