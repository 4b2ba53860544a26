"""Jobs at IBM's Runtime service, each sent once.

The service takes no idempotency key. So each sending bears a tag of its own, and after any doubt
the service is asked for that tag before the job is sent again.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import tenacity
from qiskit_ibm_runtime import Batch, Sampler
from qiskit_ibm_runtime.exceptions import RuntimeInvalidStateError

from qiskit_tdesign.devices.costs import Tariff
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.base import IN_FLIGHT, Attempt, Given, JobGoneError, VoidAttemptError
from qiskit_tdesign.runners.ibm.options import RuntimeRunner, options_for
from qiskit_tdesign.runners.ibm.service import (
    NEEDS_RUN_DIRECTORY,
    SERVICE_ERRORS,
    ask,
    is_over,
    reason,
    result_of,
)
from qiskit_tdesign.runners.jobs import Job, Tally, sampled_rows
from qiskit_tdesign.runners.patience import causes, http_status, may_have_arrived, patiently

# How long a job that the service accepted may take to show in its list.
SETTLE_SECONDS = 30.0
_SENDINGS = 3
# The client gives up on a request after 15 minutes, so an older one cannot still be arriving.
_REQUEST_SECONDS = 900
# Of two copies of one job, the further along is kept.
_PREFERENCE = {"DONE": 0, "RUNNING": 1, "CANCELLED": 3, "ERROR": 3}

# A Batch on the Open Plan closes this long after its first job starts, and fails those still in it.
_BATCH_SECONDS = 600
# That is by the wall clock, which also runs between jobs. So a Batch is filled only half.
_BATCH_FILL = 0.5
# A Session is charged by the wall clock: while each job is made ready, and until it goes idle.
_SESSION_SECONDS_PER_JOB, _SESSION_IDLE_SECONDS = 10, 60


class _SendAgainError(TDesignError):
    """The service does not have the job, and may well take it at another try."""


class IBMRunner(RuntimeRunner):
    """Sends jobs through the client's Sampler, in Batches that outlast them."""

    refetches = detaches = side_by_side = True

    def __init__(
        self, given: Given, device: Device, settings: dict[str, Any], service: Any
    ) -> None:
        super().__init__(given, device)
        self.settings, self._service = settings, service
        self._handles: dict[str, Any] = {}
        self._users_mode: Any = getattr(given.sampler, "mode", None)
        self._mode, self._booked = self._users_mode, 0.0

    def identity(self) -> Any:
        """Add the user's choice of gates and calibration, but not today's error rates."""
        return (
            super().identity(),
            self.settings["fractional_gates"],
            self.settings["calibration_id"],
        )

    @cached_property
    def tariff(self) -> Tariff:
        """Add the user's own limit on a job's time, and what a Session is charged for waiting."""
        tariff, options = super().tariff, getattr(self.given.sampler, "options", None)
        for holder in (getattr(options, "environment", None), options):
            if isinstance(limit := getattr(holder, "max_execution_time", None), int):
                tariff = replace(tariff, time_limit=min(limit, tariff.time_limit))
        if self._users_mode is None or isinstance(self._users_mode, Batch):
            return tariff
        idle = self._users_details.get("interactive_timeout") or _SESSION_IDLE_SECONDS
        overhead = tariff.job_overhead + _SESSION_SECONDS_PER_JOB
        return replace(tariff, job_overhead=overhead, idle_seconds=idle)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Close our last Batch afterwards. Its jobs still run."""
        try:
            yield
        finally:
            self._leave_mode()

    def send(self, job: Job, attempt: Attempt) -> str:
        """Send a job, unless its tag is taken: by a copy of the run, or a record that was lost."""
        return self._locate(attempt.tag) or tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_SendAgainError),
            stop=tenacity.stop_after_attempt(_SENDINGS),
            reraise=True,
        )(self._send_once, job, attempt.tag)

    def find(self, attempt: Attempt) -> str | None:
        """Look for the job by its tag, with patience if it may still be arriving."""
        if not attempt.time:
            return None
        recent = time.time() < attempt.time + _SENDINGS * (_REQUEST_SECONDS + SETTLE_SECONDS)
        return self._locate(attempt.tag, attempt.job_id, wait=recent and not attempt.job_id)

    def ready(self, attempt: Attempt, *, patient: bool) -> bool:
        """Whether the job is over. The client's own waiting would ask ten times a second."""
        return is_over(self._handle(str(attempt.job_id)))

    def fetch(self, job: Job, attempt: Attempt) -> list[Tally]:
        """Download the result and count it."""
        if attempt.tag not in IN_FLIGHT:
            IN_FLIGHT[attempt.tag] = result_of(self._handle(str(attempt.job_id)))
        return job.tally(sampled_rows(job.blocks, IN_FLIGHT[attempt.tag]))

    def _send_once(self, job: Job, tag: str) -> str:
        plain = job.masks == len(job.readouts) == 1 and not job.monitored
        environment = self.pinned["environment"]
        tags = [*environment["job_tags"], tag, *([] if plain else [NEEDS_RUN_DIRECTORY])]
        options = options_for(self.pinned, job.shots_per_row)
        options |= {"environment": environment | {"job_tags": tags}}
        sampler = Sampler(self._mode_for(job), options | {"max_execution_time": job.time_limit})
        try:
            job_id = sampler.run(
                [block.pub() for block in job.blocks], shots=job.shots_per_row
            ).job_id()
        except Exception as error:
            left = any(isinstance(e, OSError) or hasattr(e, "status_code") for e in causes(error))
            in_doubt = left and (may_have_arrived(error) or http_status(error) == 429)
            if found := self._locate(tag, wait=in_doubt):
                return found
            if closed := not in_doubt and "closed" in reason(error).lower():
                self._leave_mode()
            kind = _SendAgainError if in_doubt or closed else VoidAttemptError
            raise kind(f"IBM's service did not take a job ({reason(error)}).") from error
        return str(job_id)

    def _mode_for(self, job: Job) -> Any:
        """Return the Batch or Session in use, or a new Batch if the job might not run in time."""
        theirs = self._mode is not None and self._mode is self._users_mode
        lifetime = (self._users_details.get("max_time") if theirs else None) or _BATCH_SECONDS
        if (self._booked or theirs) and self._booked + job.seconds > _BATCH_FILL * lifetime:
            self._leave_mode()
        if self._mode is None:
            self._mode = patiently(lambda: ask(lambda: Batch(self._backend)))
        self._booked += job.seconds
        return self._mode

    def _leave_mode(self) -> None:
        if self._mode not in (None, self._users_mode):
            with suppress(*SERVICE_ERRORS):  # One that stays open costs nothing, and expires.
                self._mode.close()
        self._mode, self._booked = None, 0

    @cached_property
    def _users_details(self) -> dict[str, Any]:
        with suppress(*SERVICE_ERRORS):  # The Open Plan's figures then stand in.
            return self._users_mode.details() or {}
        return {}

    @cached_property
    def _backend(self) -> Any:
        return self.given.backend or self._service.backend(
            self.device.name,
            instance=self.settings["instance"],
            use_fractional_gates=self.settings["fractional_gates"],
            calibration_id=self.settings["calibration_id"],
        )

    def _handle(self, job_id: str) -> Any:
        if job_id not in self._handles:
            self._handles[job_id] = ask(partial(self._service.job, job_id), job_id)
        return self._handles[job_id]

    def _locate(self, tag: str, known: str | None = None, *, wait: bool = False) -> str | None:
        """Return the job that bears a tag, and cancel any other.

        There can be two, since the client repeats a request that met a server error.
        """

        def best() -> str | None:
            search = {"job_tags": [tag], "instance": self.settings["instance"], "descending": False}
            listed = ask(partial(self._service.jobs, limit=None, **search))
            copies = [each for each in listed if tag in (each.tags or ())]
            if copies and known and known not in [each.job_id() for each in copies]:
                with suppress(JobGoneError):
                    copies.append(self._handle(known))
            if len(copies) > 1:
                copies.sort(key=lambda each: _PREFERENCE.get(ask(each.status), 2))
            for copy in copies[1:]:
                ask(partial(_cancel, copy))
            return copies[0].job_id() if copies else known

        if (found := patiently(best)) or not wait:
            return found
        time.sleep(SETTLE_SECONDS)
        return patiently(best)


def _cancel(handle: Any) -> None:
    with suppress(RuntimeInvalidStateError):
        if not handle.in_final_state():
            handle.cancel()
