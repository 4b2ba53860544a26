"""Waiting for providers, and riding out their outages."""

from collections.abc import Callable, Iterable, Iterator
from math import inf
from typing import TypeVar

import tenacity

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress

FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 30.0
_TRIES = 5

Thing = TypeVar("Thing")


class OutageError(TDesignError):
    """The provider did not answer a request that is safe to repeat."""


def patiently(request: Callable[[], Thing]) -> Thing:
    """Make a request, and repeat it for about a minute while it meets an outage."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(OutageError),
        stop=tenacity.stop_after_attempt(_TRIES),
        wait=tenacity.wait_exponential(FIRST_WAIT_SECONDS, exp_base=3),
        reraise=True,
    )(request)


def poll(jobs: Iterable[Thing], take: Callable[[Thing], bool], timeout: float | None) -> None:
    """Offer each job to `take` until it says that it is done with it, or time is up."""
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
    holders = (h for each in causes(error) for h in (each, getattr(each, "response", None)))
    statuses = (getattr(holder, "status_code", None) for holder in holders)
    return next((status for status in statuses if isinstance(status, int) and status > 0), None)


def was_turned_down(error: BaseException) -> bool:
    """Whether the provider answered that it will not do what was asked, now or later."""
    status = http_status(error) or 0
    return 400 <= status < 500 and status not in (408, 429)
