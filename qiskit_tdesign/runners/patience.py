"""Waiting for providers, and riding out their outages."""

from collections.abc import Callable, Iterable, Iterator
from math import inf
from socket import gaierror
from typing import Any, TypeVar

from pydantic import ValidationError
from qiskit.circuit import CircuitError
from qiskit.transpiler import TranspilerError

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress

FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 30.0
_TRIES = 5
_OWN = (TranspilerError, CircuitError, ValidationError)

Thing = TypeVar("Thing")


class OutageError(TDesignError):
    """The provider did not answer a request that is safe to repeat."""


def patiently(request: Callable[[], Thing]) -> Thing:
    """Make a request, and repeat it for about a minute while it meets an outage."""
    import tenacity  # Loads asyncio, which a simulated run does without.

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(OutageError),
        stop=tenacity.stop_after_attempt(_TRIES),
        wait=tenacity.wait_exponential(FIRST_WAIT_SECONDS, exp_base=3),
        reraise=True,
    )(request)


def poll(jobs: Iterable[Thing], take: Callable[[Thing], bool], timeout: float | None) -> None:
    """Offer each job to `take` until it says that it is done with it, or time is up."""
    import tenacity

    waiting, limit = list(jobs), inf if timeout is None else timeout

    def look() -> bool:
        outage = None
        for job in list(waiting):
            try:
                if take(job):
                    waiting.remove(job)
                    advance(1)
            except OutageError as error:  # It may be this job's alone.
                outage = error
        if outage:
            raise outage
        return bool(waiting)

    pause = tenacity.wait_exponential(FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS, exp_base=1.5)
    with progress("Waiting for jobs", len(waiting)) as advance:
        tenacity.Retrying(
            retry=tenacity.retry_if_result(bool),
            stop=tenacity.stop_after_delay(limit),
            wait=lambda state: max(0, min(pause(state), limit - (state.seconds_since_start or 0))),
            retry_error_callback=lambda state: None,
        )(patiently, look)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and those behind it, since clients wrap what their requests raise."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def http_status(error: BaseException) -> int | None:
    """Return the status of the answer behind a client's error, if there was an answer."""
    for each in causes(error):
        answer: Any = getattr(each, "response", each)
        boto = answer.get("ResponseMetadata", {}) if isinstance(answer, dict) else {}
        status = getattr(answer, "status_code", None) or boto.get("HTTPStatusCode")
        if isinstance(status, int) and status > 0:
            return status
    return None


def may_have_arrived(error: BaseException) -> bool:
    """Whether a request that raised this may have been acted on all the same."""
    if (status := http_status(error)) is not None:
        return status >= 500 or status == 408
    if any(isinstance(each, ConnectionRefusedError | gaierror) for each in causes(error)):
        return False
    # These are how a client refuses by itself. What went wrong on the way has some other cause.
    return not all(
        type(each) in (ValueError, TypeError) or isinstance(each, _OWN) for each in causes(error)
    )
