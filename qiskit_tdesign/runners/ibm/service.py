"""Requests to IBM's service that are safe to repeat."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from qiskit.exceptions import QiskitError
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.exceptions import IBMNotAuthorizedError, RuntimeJobNotFound

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.base import JobFailedError, JobGoneError
from qiskit_tdesign.runners.jobs import NoCountsError
from qiskit_tdesign.runners.patience import OutageError, http_status, patiently

# Marks a job whose result cannot be read without its run directory.
NEEDS_RUN_DIRECTORY = "tdesign-needs-run-dir"

# The client's own errors, those of `requests`, and those of decoding a cut-off answer.
SERVICE_ERRORS = (QiskitError, OSError, ValueError)

Answer = TypeVar("Answer")


def open_service(instance: str | None = None) -> Any:
    """Open the saved account."""
    try:
        return QiskitRuntimeService(instance=instance)
    except SERVICE_ERRORS as error:
        # The client's message may quote the account, so only its kind is passed on.
        raise TDesignError(
            f"Cannot open your IBM Quantum account ({type(error).__name__}). Check the connection, "
            "and save an account with QiskitRuntimeService.save_account or pass `service`."
        ) from None


def ask(request: Callable[[], Answer], job_id: str | None = None) -> Answer:
    """Make a request once, and say what an error means for the job that it is about."""
    try:
        return request()
    except RuntimeJobNotFound as error:
        raise JobGoneError(f"job {job_id} is not in this account") from error
    except SERVICE_ERRORS as error:
        if job_id and http_status(error) in (404, 410):
            raise JobGoneError(f"job {job_id} has no result to give") from error
        kind = TDesignError if isinstance(error, IBMNotAuthorizedError) else OutageError
        raise kind(f"IBM's service did not answer ({reason(error)}).") from error


def is_over(handle: Any) -> bool:
    """Whether a job has reached its final state."""
    return ask(handle.status, handle.job_id()) in handle.JOB_FINAL_STATES


def result_of(handle: Any) -> Any:
    """Download the result of a job that is over."""
    job_id = handle.job_id()
    if handle.status() != "DONE":
        message = handle.error_message() or f"job {job_id} was cancelled"
        raise JobFailedError(
            " ".join(message.split())[:300].rstrip(":.").replace("Job ", "job ", 1)
        )

    def download() -> Any:
        with suppress(TypeError):  # How the client meets JSON that was cut off.
            return handle.result()
        raise ValueError("it came back incomplete")

    try:
        result = patiently(lambda: ask(download, job_id))
    except OutageError as error:  # The service has just given this job's status, so it is up.
        why = reason(error.__cause__ or error)
        raise NoCountsError(f"the result of job {job_id} could not be read ({why})") from error
    if result is None:
        raise JobGoneError(f"job {job_id} has no result to give")
    return result


def reason(error: BaseException) -> str:
    """Return the end of an error's message, on one line."""
    return " ".join(str(getattr(error, "message", error)).split())[-300:]
