"""The one loop behind every run: settle what is in doubt, send what is missing, keep what comes."""

import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

from qiskit_tdesign.checks import MAX_QUBITS
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runners.base import (
    IN_FLIGHT,
    Attempt,
    JobFailedError,
    JobGoneError,
    Runner,
    VoidAttemptError,
)
from qiskit_tdesign.runners.ideal import Noiseless, output_given_records, with_output
from qiskit_tdesign.runners.jobs import Job, NoCountsError
from qiskit_tdesign.runners.patience import poll
from qiskit_tdesign.runners.registry import reopener
from qiskit_tdesign.runs.budgets import limits_to_send
from qiskit_tdesign.runs.handover import carrying_on, collect_command, shareable
from qiskit_tdesign.runs.store import Part, RunStore, Task
from qiskit_tdesign.terminal import note


class _State(Enum):
    UNSENT = auto()
    OUT = auto()  # With the provider, and still to be fetched.
    LOST = auto()  # Failed or beyond reach, so sent again only if asked.
    UNREADABLE = auto()  # With the provider, but not to be had in this call.
    COLLECTED = auto()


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
        wanted = {_State.UNSENT: send, _State.LOST: resend}
        with carrying_on(self._way_on()):
            with self.store.locked():
                self.tasks = [task for task in self.tasks if not task.collected]
                for task in self.tasks:
                    self._settle(runner, task)
                if resend:  # To learn of failures since the last look.
                    poll(self.tasks, partial(self._take, runner, patient=False), 0)
                due = [task for task in self.tasks if wanted.get(self._state(task))]
                self._send_all(runner, limits_to_send(runner, due, budget, may_raise=may_raise))
            if runner.refetches and (wait or not runner.detaches):
                poll(self.tasks, partial(self._take, runner, patient=timeout is None), timeout)

    def counts(self) -> tuple[dict[str, list[Counts]], list[str]]:
        """Return each part's counts so far, patch by patch, and notes on those that have none."""
        found: dict[str, list[Counts]] = {}
        absent = []
        for name, part in self.store.parts.items():
            for patch, about in enumerate(part.record.patches):
                notes = self._notes(part, patch)
                if counts := part.counts(patch, notes):
                    found.setdefault(name, []).append(counts)
                else:
                    which = f"in {name}" if name else f"on qubits {about['qubits']}"
                    absent.append(" ".join([f"No counts yet {which}.", *notes]))
        if not found:
            raise TDesignError(f"{shareable(self.store.path or Path())}: {absent[0]}")
        return found, absent

    def _state(self, task: Task) -> _State:
        attempt, problem = task.latest, self._problems.get(task)
        if task.collected:
            return _State.COLLECTED
        if attempt.failure or isinstance(problem, JobGoneError):
            return _State.LOST
        if attempt.job_id is None:
            return _State.UNSENT
        return _State.UNREADABLE if problem else _State.OUT

    def _settle(self, runner: Runner, task: Task) -> None:
        """Learn what became of the last sending, which may have stopped before it was recorded."""
        if (attempt := task.latest).failure:
            return
        try:
            job_id = runner.find(attempt)
        except JobGoneError as error:
            self._problems[task] = error
            return
        if job_id != attempt.job_id:
            task.record(attempt.model_copy(update={"job_id": job_id}))

    def _send_all(self, runner: Runner, limits: Mapping[Task, int]) -> None:
        circuits = sum(task.plan.stop - task.plan.start for task in self.tasks)
        doing = "Sending circuits" if runner.refetches else "Running circuits"
        with runner.sending(), progress(doing, circuits) as advance:
            for task in self.tasks:
                job = self._send(runner, task, limits[task]) if task in limits else None
                take = partial(self._take, runner, patient=True, job=job)
                # Waited for, so that at most one job is ever at stake. Only providers have outages.
                if not runner.refetches and (runner.paid or not take(task)):
                    poll([task], take, None)
                advance(task.plan.stop - task.plan.start)

    def _send(self, runner: Runner, task: Task, time_limit: int) -> Job:
        """Put a sending on record before its request leaves, and its id as soon as there is one."""
        job = replace(task.load(), time_limit=time_limit)
        # An attempt that never arrived keeps its tag, in case it arrives after all.
        attempt = task.another_attempt() if self._state(task) is _State.LOST else task.latest
        self._problems.pop(task, None)
        before, attempt.time = attempt.time, time.time()
        with _uninterrupted() if runner.paid else nullcontext():
            task.record(attempt)
            try:
                attempt.job_id = runner.send(job, attempt)
            except VoidAttemptError:
                task.record(attempt.model_copy(update={"time": before}))
                raise
            with carrying_on(f"Job {attempt.job_id} was sent."):
                task.record(attempt)
        self._settle(runner, task)
        return job

    def _take(self, runner: Runner, task: Task, *, patient: bool, job: Job | None = None) -> bool:
        """Save a job's counts, or note why it has none. Return False while it is under way."""
        if self._state(task) is not _State.OUT:
            return True
        attempt = task.latest
        try:
            if not runner.ready(attempt, patient=patient):
                return False
            job = job or _loaded(task)
            tallies = runner.fetch(job, attempt)
        except VoidAttemptError:
            IN_FLIGHT.pop(attempt.tag, None)
            task.record(Attempt(tag=attempt.tag))
            raise
        except NoCountsError as error:
            self._problems[task] = error
            if isinstance(error, JobFailedError):
                task.record(attempt.model_copy(update={"failure": str(error)}))
            return True
        job_ids = str(attempt.job_id).split() if runner.paid else []
        for patch, readout, tally in zip(task.patches, job.readouts, tallies, strict=True):
            ideal = readout.ideal() if tally.ideal is None else tally.ideal
            wide = readout.qubits.shape[1] > MAX_QUBITS
            if ideal is None and task.part.record.monitored and not wide:
                ideal = output_given_records(job.blocks, readout.flips, tally.records)
            origin = Provenance(
                simulated_by=[tally.simulator] if tally.simulator else [],
                post_selected=tally.post_selected,
                noiseless=tally.noiseless,
            )
            metadata = task.part.record.patches[patch] | {"job_ids": job_ids} | origin.metadata
            counts = Counts(tally.table, ideal=ideal, qubits=readout.qubits, metadata=metadata)
            task.part.save_counts(patch, task.plan.start, counts)
            # Only now, since this takes long and must not put paid counts at risk.
            if ideal is None and counts.observed:
                noiseless = Noiseless(runner.given.gpu)
                if not noiseless.obstacle(job.blocks, task.part.record.num_circuits):
                    known = with_output(counts.observed, job.blocks, readout.flips, noiseless)
                    counts = counts.replace(table=known, metadata=counts.metadata)
                    task.part.save_counts(patch, task.plan.start, counts)
        IN_FLIGHT.pop(attempt.tag, None)
        return True

    def _notes(self, part: Part, patch: int) -> list[str]:
        notes, lost = [], False
        for task in self.tasks:
            if (
                task.part is not part
                or task.number is None
                or patch not in task.patches
                or task.collected
            ):
                continue
            attempt, why = task.latest, "their job was never sent"
            if attempt.job_id or attempt.time:
                state = "has not finished" if self.runner else "has not been fetched"
                why = f"job {attempt.job_id or attempt.tag} {state}"
            why = str(attempt.failure or self._problems.get(task) or why).rstrip(".")
            notes.append(
                f"Circuits {task.plan.start:,} to {task.plan.stop - 1:,} are missing: {why}."
            )
            lost |= self._state(task) is _State.LOST
        return [*notes, f"To finish: {self._command(resend=lost)}"] if notes else []

    def _way_on(self) -> str:
        if self.store.path is None:
            return ""
        if self.runner and self.runner.detaches:
            kept = "Jobs already sent carry on, and finished counts are kept."
            return f"{kept} To finish: {self._command(resend=False)}"
        where = shareable(self.store.path)
        return f"Finished counts are kept. Repeating the call resumes it in {where}."

    def _command(self, *, resend: bool) -> str:
        folder = self.store.path or Path()
        if reopener(self.store.record.runner):
            return collect_command(folder) + (" --resend-failed" if resend else "")
        again = ", resend_failed=True), which pays for any lost job again." if resend else ")"
        return f"collect({shareable(folder)!r}, backend=...{again}"


def _loaded(task: Task) -> Job:
    try:
        return task.load()
    except TDesignError as error:  # Damage to one job's files is no reason to leave the others.
        raise NoCountsError(str(error)) from error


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
