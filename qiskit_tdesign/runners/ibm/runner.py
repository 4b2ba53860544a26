"""Jobs at IBM's Runtime service: each sent once, and collected as soon as it is done.

The service takes no idempotency key. So each sending is recorded under a tag of its own before the
request leaves, and after any doubt the service is asked for that tag before the job is sent again.
"""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from qiskit.exceptions import QiskitError
from qiskit_ibm_runtime import Batch, QiskitRuntimeService, Sampler
from qiskit_ibm_runtime.exceptions import (
    IBMNotAuthorizedError,
    RuntimeInvalidStateError,
    RuntimeJobNotFound,
)

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runs.job_files import counts_of, read_pubs
from qiskit_tdesign.runs.store import Attempt, RunDirectory, locked

# Marks a job whose result cannot be read without its run directory.
NEEDS_RUN_DIRECTORY = "tdesign-needs-run-dir"

# How long a job that the service accepted may take to show in its list.
SETTLE_SECONDS = 30.0
FIRST_POLL_SECONDS = 1.0
LAST_POLL_SECONDS = 30.0
_TRIES = 5
_SENDINGS = 3
# The client gives up on a request after 15 minutes, so an older one cannot still be arriving.
_REQUEST_SECONDS = 900
# Of two copies of one job, the further along is kept.
_PREFERENCE = {"DONE": 0, "RUNNING": 1, "CANCELLED": 3, "ERROR": 3}

# The client's own errors, those of `requests`, and those of decoding a cut-off answer.
_SERVICE_ERRORS = (QiskitError, OSError, ValueError)

Answer = TypeVar("Answer")


def open_service(instance: str | None = None) -> Any:
    """Open the saved account."""
    try:
        return QiskitRuntimeService(instance=instance)
    except _SERVICE_ERRORS as error:
        # The client's message may quote the account, so only its kind is passed on.
        raise TDesignError(
            f"Cannot open your IBM Quantum account ({type(error).__name__}). Check the connection, "
            "and save an account with QiskitRuntimeService.save_account or pass `service`."
        ) from None


def ask(request: Callable[[], Answer]) -> Answer:
    """Make a request that is safe to repeat, riding out a short outage."""
    for tried in range(_TRIES):
        try:
            return request()
        except RuntimeJobNotFound:
            raise
        except _SERVICE_ERRORS as error:
            if tried == _TRIES - 1 or isinstance(error, IBMNotAuthorizedError):
                raise TDesignError(f"IBM's service did not answer ({_reason(error)}).") from error
            time.sleep(FIRST_POLL_SECONDS * 3**tried)
    raise AssertionError("unreachable")


def recover(run: RunDirectory, service: Any) -> None:
    """Find the jobs that were sent but never recorded, and cancel second copies."""
    with locked(run.path):
        for job, attempt in run.outstanding().items():
            if attempt is not None and attempt.failure is None:
                _locate(run, job, service, patiently=attempt.job_id is None)


def send(
    run: RunDirectory,
    time_limits: Mapping[int, int],
    service: Any,
    *,
    backend: Any = None,
    mode: Any = None,
) -> None:
    """Send those of these jobs that are not with the service, in a Batch unless `mode` is given."""
    record = run.record
    if not time_limits:
        return
    if backend is None:
        backend = ask(
            lambda: service.backend(
                record.backend,
                instance=record.instance,
                use_fractional_gates=record.fractional_gates,
                calibration_id=record.calibration_id,
            )
        )
    with locked(run.path), contextlib.ExitStack() as cleanup:
        if mode is None:
            mode = ask(lambda: Batch(backend))
            cleanup.callback(_close, mode)
        with progress("Sending jobs", len(time_limits)) as advance:
            for job, limit in time_limits.items():
                if not run.collected(job):
                    _send_once(run, job, limit, service, mode)
                advance(1)


def wait(run: RunDirectory, service: Any, timeout: float | None) -> dict[int, str]:
    """Save each job's counts as it finishes. Return why any job could not be found or read."""
    waiting = {
        job: attempt.job_id
        for job, attempt in run.outstanding().items()
        if attempt is not None and attempt.job_id and attempt.failure is None
    }
    lost = {}
    handles = {}
    for job, job_id in waiting.items():
        handles[job] = find_job(service, job_id)
        if handles[job] is None:
            del handles[job]
            lost[job] = f"job {job_id} is not in this account"

    def finish(job: int, status: str) -> None:
        handle = handles[job]
        if status == "DONE":
            result = fetch_result(handle)
            try:
                patches = counts_of(run, job, result, handle.job_id())
            except TDesignError as error:  # No reason to leave the other jobs uncollected.
                lost[job], patches = str(error).rstrip("."), []
            for patch, counts in enumerate(patches):
                run.save_counts(patch, run.record.jobs[job].start, counts)
            return
        with locked(run.path):
            attempts = run.attempts(job)
            if attempts[-1].job_id == handle.job_id():
                attempts[-1].failure = failure_of(handle, status)
                run.save_attempts(job, attempts)

    poll(handles, finish, timeout)
    return lost


def poll(
    handles: Mapping[int, Any], finish: Callable[[int, str], None], timeout: float | None
) -> None:
    """Call `finish` with each job's key and final status, until all are over or time is up."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    waiting, pause = dict(handles), FIRST_POLL_SECONDS
    with progress("Waiting for jobs", len(waiting)) as advance:
        while True:
            for key, handle in list(waiting.items()):
                if (status := ask(handle.status)) in handle.JOB_FINAL_STATES:
                    finish(key, status)
                    del waiting[key]
                    advance(1)
            left = deadline - time.monotonic()
            if not waiting or left <= 0:
                return
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, LAST_POLL_SECONDS)


def find_job(service: Any, job_id: str) -> Any:
    """Return a job, or None if this account has none by that id."""
    try:
        return ask(lambda: service.job(job_id))
    except RuntimeJobNotFound:
        return None


def fetch_result(handle: Any) -> Any:
    """Download a finished job's result."""

    def download() -> Any:
        with contextlib.suppress(TypeError):  # How the client meets JSON that was cut off.
            if (result := handle.result()) is not None:
                return result
        raise ValueError(f"the result of job {handle.job_id()} came back incomplete")

    return ask(download)


def failure_of(handle: Any, status: str) -> str:
    """Say in a line why a job gave no result."""
    if status == "CANCELLED":
        return f"job {handle.job_id()} was cancelled"
    message = ask(handle.error_message) or f"job {handle.job_id()} failed"
    return " ".join(message.split())[:300].rstrip(":.").replace("Job ", "job ", 1)


def _send_once(run: RunDirectory, job: int, time_limit: int, service: Any, mode: Any) -> None:
    attempts = run.attempts(job)
    if attempts and attempts[-1].job_id and attempts[-1].failure is None:
        return
    pubs = [(pub.circuit, pub.values if pub.values.size else None) for pub in read_pubs(run, job)]
    if not attempts or attempts[-1].failure:
        attempts.append(Attempt(tag=f"td-{run.record.id}-{job}-{len(attempts)}", time=0))
        run.save_attempts(job, attempts)
    # Even a new tag may be taken: by a copy of this directory, or by a record that was lost.
    if _locate(run, job, service, patiently=False):
        return
    tag = attempts[-1].tag
    sampler = Sampler(mode=mode, options=_options(run, tag, time_limit))
    shots = run.record.shots
    if run.record.patches[0]["options"]["symmetrize_readout"]:
        shots = -(-shots // 2)

    for sent in range(1, _SENDINGS + 1):
        attempts[-1] = Attempt(tag=tag, time=time.time())
        run.save_attempts(job, attempts)
        try:
            attempts[-1].job_id = sampler.run(pubs, shots=shots).job_id()
        except _SERVICE_ERRORS as error:
            refused = _was_refused(error)
            if _locate(run, job, service, patiently=not refused):
                return
            if refused or sent == _SENDINGS:
                raise TDesignError(
                    f"IBM's service did not take a job ({_reason(error)})."
                ) from error
        else:
            run.save_attempts(job, attempts)
            # The client repeats a request that met a server error, even one that was accepted.
            _locate(run, job, service, patiently=False)
            return


def _locate(run: RunDirectory, job: int, service: Any, *, patiently: bool) -> bool:
    """Record the job that bears the latest attempt's tag, cancel any other, and say if one does."""
    attempts = run.attempts(job)
    attempt = attempts[-1]

    def tagged() -> list[Any]:
        found = service.jobs(
            limit=None, job_tags=[attempt.tag], instance=run.record.instance, descending=False
        )
        return [each for each in found if attempt.tag in (each.tags or ())]

    copies = ask(tagged)
    if not copies and patiently and time.time() < attempt.time + _REQUEST_SECONDS + SETTLE_SECONDS:
        time.sleep(SETTLE_SECONDS)
        copies = ask(tagged)
    if attempt.job_id and attempt.job_id not in [each.job_id() for each in copies]:
        copies += filter(None, [find_job(service, attempt.job_id)] if copies else [])
    if not copies:
        return bool(attempt.job_id)
    if len(copies) > 1:
        copies.sort(key=lambda each: _PREFERENCE.get(ask(each.status), 2))
    if attempt.job_id != copies[0].job_id():
        attempt.job_id = copies[0].job_id()
        run.save_attempts(job, attempts)
    for copy in copies[1:]:
        ask(lambda: _cancel(copy))  # noqa: B023
    return True


def _options(run: RunDirectory, tag: str, time_limit: int) -> dict[str, Any]:
    record = run.record
    tags = [*record.sampler_options["environment"]["job_tags"], tag]
    flipped = record.patches[0]["options"]["symmetrize_readout"]
    if flipped or record.monitored or len(record.patches) > 1:
        tags.append(NEEDS_RUN_DIRECTORY)
    environment = record.sampler_options["environment"] | {"job_tags": tags}
    return record.sampler_options | {"environment": environment, "max_execution_time": time_limit}


def _cancel(handle: Any) -> None:
    with contextlib.suppress(RuntimeInvalidStateError):
        if not handle.in_final_state():
            handle.cancel()


def _close(batch: Any) -> None:
    # A batch that stays open costs nothing and expires by itself.
    with contextlib.suppress(*_SERVICE_ERRORS):
        batch.close()


def _was_refused(error: BaseException) -> bool:
    """Whether the job was turned down, by the client or the service, and not lost on the way."""
    status = getattr(error.__context__, "status_code", 0)
    return isinstance(error, IBMNotAuthorizedError) or (400 <= status < 500 and status != 429)


def _reason(error: BaseException) -> str:
    return " ".join(str(getattr(error, "message", error)).split())[-300:]
