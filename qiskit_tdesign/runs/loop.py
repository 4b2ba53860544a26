"""The one loop behind every run: settle what is in doubt, send what is missing, keep what comes."""

import math
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runners.aer.ideal import output_given_records
from qiskit_tdesign.runners.base import (
    IN_FLIGHT,
    Attempt,
    JobFailedError,
    JobGoneError,
    Runner,
    VoidAttemptError,
)
from qiskit_tdesign.runners.jobs import Job, NoCountsError
from qiskit_tdesign.runners.patience import poll
from qiskit_tdesign.runners.registry import reopener
from qiskit_tdesign.runs.budgets import time_limits
from qiskit_tdesign.runs.handover import carrying_on, collect_command, shareable
from qiskit_tdesign.runs.store import Part, RunStore, Task
from qiskit_tdesign.terminal import note


@dataclass(eq=False)
class Run:
    """A store, a runner if one is at hand, the jobs still lacking, and what the run is `about`."""

    store: RunStore
    runner: Runner | None
    tasks: Sequence[Task]
    about: Mapping[str, Any]
    _problems: dict[Task, NoCountsError] = field(default_factory=dict)

    def drive(
        self,
        budget: float | None,
        *,
        may_raise: bool = False,
        send: bool = True,
        resend: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> None:
        """Send and fetch the jobs, each once.

        Args:
            budget: The seconds that those sent now share, if less than their recorded limits.
            may_raise: Use `budget` even if it is more.
            send: Send those that were never sent.
            resend: Send again those that failed or cannot be had.
            wait: Wait even if `collect` could take over without this process.
            timeout: The seconds to wait for jobs that can be fetched later.
        """
        if (runner := self.runner) is None:
            return
        with carrying_on(self._way_on(runner)):
            with self.store.locked():
                self.tasks = tasks = [task for task in self.tasks if not task.collected]
                for task in tasks:
                    self._settle(runner, task)
                if resend:  # To learn of failures since the last look.
                    poll(tasks, partial(self._take, runner, patient=False), 0)
                due = [
                    t for t in tasks if (resend if self._is_lost(t) else send and not _is_sent(t))
                ]
                limits = _limits(runner, due, budget, may_raise)
                circuits = sum(task.plan.stop - task.plan.start for task in tasks)
                doing = "Sending circuits" if runner.refetches else "Running circuits"
                with runner.sending(), progress(doing, circuits) as advance:
                    for task in tasks:
                        job = self._send(runner, task, limits[task]) if task in limits else None
                        if not runner.refetches:  # So at most one job is ever at stake.
                            poll([task], partial(self._take, runner, patient=True, job=job), None)
                        advance(task.plan.stop - task.plan.start)
            if runner.refetches and (wait or not runner.detaches):
                poll(tasks, partial(self._take, runner, patient=timeout is None), timeout)

    def counts(self) -> dict[str, list[Counts]]:
        """Return each part's counts so far, patch by patch, with the reason for any gap."""
        found = {}
        for name, part in self.store.parts.items():
            patches = range(len(part.record.patches))
            found[name] = [part.counts(patch, self._notes(part, patch)) for patch in patches]
        return found

    def _settle(self, runner: Runner, task: Task) -> None:
        """Learn what became of the last sending, which may have stopped before it was recorded."""
        if (attempt := task.latest) is None or attempt.failure:
            return
        try:
            job_id = runner.find(attempt)
        except JobGoneError as error:
            self._problems[task] = error
            return
        if job_id != attempt.job_id:
            task.record(attempt.model_copy(update={"job_id": job_id}))

    def _is_lost(self, task: Task) -> bool:
        failed = task.latest and task.latest.failure
        return bool(failed) or isinstance(self._problems.get(task), JobGoneError)

    def _send(self, runner: Runner, task: Task, time_limit: int) -> Job:
        """Put a sending on record before its request leaves, and its id as soon as there is one."""
        job = replace(task.load(), time_limit=time_limit)
        # An attempt that never arrived keeps its tag, in case it arrives after all.
        again = task.latest is not None and not self._is_lost(task)
        tag = f"td-{task.part.record.id}-{task.number}-{len(task.attempts) - again}"
        attempt = Attempt(tag=tag, time=time.time())
        self._problems.pop(task, None)
        IN_FLIGHT.pop(tag, None)
        with _uninterrupted() if runner.paid else nullcontext():
            task.record(attempt)
            try:
                attempt.job_id = runner.send(job, attempt)
            except VoidAttemptError:
                task.record(attempt, withdrawn=not again)
                raise
            with carrying_on(f"Job {attempt.job_id} was sent." * runner.paid):
                task.record(attempt)
        self._settle(runner, task)
        return job

    def _take(self, runner: Runner, task: Task, *, patient: bool, job: Job | None = None) -> bool:
        """Save a job's counts, or note why it has none. Return False while it is under way."""
        attempt = task.latest
        if (
            attempt is None
            or not _is_sent(task)
            or attempt.failure
            or task in self._problems
            or task.collected
        ):
            return True
        try:
            if not runner.ready(attempt, patient=patient):
                return False
            job = job or _loaded(task)
            tallies = runner.fetch(job, attempt)
        except VoidAttemptError:
            task.record(attempt, withdrawn=True)
            raise
        except NoCountsError as error:
            self._problems[task] = error
            if isinstance(error, JobFailedError):
                task.record(attempt.model_copy(update={"failure": str(error)}))
            return True
        job_ids = str(attempt.job_id).split() if runner.paid else []
        for patch, readout, tally in zip(task.patches, job.readouts, tallies, strict=True):
            ideal = readout.ideal() if tally.ideal is None else tally.ideal
            if ideal is None and task.part.record.monitored:
                ideal = output_given_records(job.blocks, readout.flips, tally.records)
            metadata = task.part.record.patches[patch] | {"job_ids": job_ids}
            counts = Counts(tally.table, ideal=ideal, qubits=readout.qubits, metadata=metadata)
            counts = counts.marked(post_selected=True) if tally.post_selected else counts
            task.part.save_counts(patch, task.plan.start, counts)
        IN_FLIGHT.pop(attempt.tag, None)
        return True

    def _notes(self, part: Part, patch: int) -> list[str]:
        tasks = [task for task in self.tasks if task.part is part and task.number is not None]
        tasks = [task for task in tasks if patch in task.patches and not task.collected]
        notes = []
        for task in tasks:
            attempt, why = task.latest, "their job was never sent"
            if attempt and (attempt.job_id or task in self._problems):
                why = str(
                    attempt.failure
                    or self._problems.get(task)
                    or f"job {attempt.job_id} has not finished"
                )
            rows = f"{task.plan.start:,} to {task.plan.stop - 1:,}"
            notes.append(f"Circuits {rows} are missing: {why.rstrip('.')}.")
        return (
            [*notes, f"To finish: {self._command(any(map(self._is_lost, tasks)))}"] if notes else []
        )

    def _way_on(self, runner: Runner) -> str:
        if self.store.path is None:
            return ""
        if not runner.detaches:
            where = shareable(self.store.path)
            return f"Finished counts are kept. Repeating the call resumes it in {where}."
        command = collect_command(self.store.path)
        return f"Jobs already sent carry on, and finished counts are kept. To finish: {command}"

    def _command(self, resend: bool) -> str:
        folder, record = self.store.path or Path(), self.store.record
        if reopener(record.runner):
            return collect_command(folder) + " --resend-failed" * resend
        again = ", resend_failed=True), which pays for any lost job again." if resend else ")"
        return f"collect({shareable(folder)!r}, backend=...{again}"


def _is_sent(task: Task) -> bool:
    return task.latest is not None and task.latest.job_id is not None


def _loaded(task: Task) -> Job:
    try:
        return task.load()
    except TDesignError as error:  # Damage to one job's files is no reason to leave the others.
        raise NoCountsError(str(error)) from error


def _limits(
    runner: Runner, due: Sequence[Task], budget: float | None, may_raise: bool
) -> dict[Task, int]:
    """Return the time limit of each job that is to be sent, and say what they will cost."""
    limits, estimates = [task.plan.time_limit for task in due], [task.plan.seconds for task in due]
    if runner.paid and due:
        tariff = runner.tariff
        if budget is not None and (may_raise or max(sum(limits), sum(estimates)) > budget):
            shares = time_limits(estimates, tariff, budget)
            limits = shares if may_raise else list(map(min, shares, limits))
        most = f", and at most {sum(limits):,} s" * (
            tariff.headroom > 1 and not tariff.idle_seconds
        )
        note(
            f"Sending {len(due)} job{'s' * (len(due) > 1)} to {runner.device.name}: about "
            f"{math.ceil(tariff.idle_seconds + sum(estimates)):,} s of QPU time{most}."
        )
    return dict(zip(due, limits, strict=True))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold a first Ctrl-C back, since it would leave a job in doubt."""
    usual: Any = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    pressed = []

    def hold(*arguments: Any) -> None:
        signal.signal(signal.SIGINT, usual)
        pressed.append(arguments)
        note("Stopping once this job is on record. Press Ctrl-C again to stop now.")

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            usual(*pressed[0])
