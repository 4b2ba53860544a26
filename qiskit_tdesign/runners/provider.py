"""What other providers have in common: job objects, and no way to search for a job."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from qiskit.exceptions import QiskitError

from qiskit_tdesign.arrays import Bools
from qiskit_tdesign.devices.costs import Tariff
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.base import (
    IN_FLIGHT,
    Attempt,
    JobFailedError,
    JobGoneError,
    Runner,
    VoidAttemptError,
)
from qiskit_tdesign.runners.jobs import Job, Tally
from qiskit_tdesign.runners.patience import OutageError, causes, was_turned_down

# Set anew for each job, whatever the user chose.
_OURS = ("shots", "memory", "seed")


class ProviderRunner(Runner):
    """Runs jobs through objects that have `job_id()`, `status()` and `result()`."""

    @abstractmethod
    def start(self, job: Job) -> Iterable[Any]:
        """Hand a job to the provider, and give its job object. Several may share the rows."""

    @abstractmethod
    def rows(self, job: Job, results: Sequence[Any]) -> Iterable[Bools]:
        """Give each row's shots, (shots, clbits), from the results of those objects."""

    def retrieve(self, job_id: str) -> Any:
        """Return a job object by its id. A runner that `refetches` has this."""
        raise NotImplementedError

    @cached_property
    def tariff(self) -> Tariff:
        """Shots at the target's durations and IBM's rate. Nothing stops a job at a time limit."""
        tariff = super().tariff
        return replace(tariff, job_overhead=0, headroom=1) if self.paid else tariff

    def send(self, job: Job, attempt: Attempt) -> str:
        """Start the job, and hold on to its objects."""
        handles: list[Any] = []
        try:
            handles.extend(self.start(job))
        except Exception as error:
            unreached = any(isinstance(each, ConnectionRefusedError) for each in causes(error))
            if not handles and (unreached or was_turned_down(error)):
                raise VoidAttemptError(
                    f"{self.device.name} did not take a job: {error}."
                ) from error
            if isinstance(error, QiskitError):
                raise TDesignError(
                    f"{self.device.name} could not run the circuits: {error}"
                ) from error
            raise
        IN_FLIGHT[attempt.tag] = handles
        return self.find(attempt)

    def find(self, attempt: Attempt) -> str:
        """Return the ids of the job's objects, with spaces between."""
        if attempt.tag in IN_FLIGHT:
            return " ".join(str(handle.job_id()) for handle in IN_FLIGHT[attempt.tag])
        if attempt.job_id is None:
            raise JobGoneError(
                f"the sending of their job was cut short, and {self.device.name} cannot be asked "
                "whether it arrived"
            )
        if not self.refetches:
            raise JobGoneError(f"{self.device.name} cannot fetch job {attempt.job_id} again")
        return attempt.job_id

    def ready(self, attempt: Attempt, *, patient: bool) -> bool:
        """Leave the waiting to the provider's own `result`, where time is no object."""
        with self._asking(attempt):
            return patient or all(handle.in_final_state() for handle in self._handles(attempt))

    def fetch(self, job: Job, attempt: Attempt) -> list[Tally]:
        """Wait for the results, and count them."""
        with self._asking(attempt):
            return job.tally(self.rows(job, [each.result() for each in self._handles(attempt)]))

    def _handles(self, attempt: Attempt) -> Any:
        if attempt.tag not in IN_FLIGHT:
            IN_FLIGHT[attempt.tag] = list(map(self.retrieve, self.find(attempt).split(" ")))
        return IN_FLIGHT[attempt.tag]

    @contextmanager
    def _asking(self, attempt: Attempt) -> Iterator[None]:
        """Sort whatever a provider raises by what it means for the job."""
        try:
            yield
        except TDesignError:
            raise
        except Exception as error:
            if not self.paid:
                raise TDesignError(
                    f"{self.device.name} could not run the circuits: {error}"
                ) from error
            # A provider's words may quote the account, and these go into reports.
            job, kind = f"job {attempt.job_id}", type(error).__name__
            if any(map(_failed, IN_FLIGHT.get(attempt.tag, ()))):
                raise JobFailedError(f"{job} failed or was cancelled ({kind})") from error
            if any(isinstance(e, OSError) for e in causes(error)) and not was_turned_down(error):
                raise OutageError(f"{self.device.name} did not answer ({kind}).") from error
            raise JobGoneError(f"{job} has no result to give ({kind})") from error


def chosen_options(owner: Any) -> dict[str, Any]:
    """Return the options of a backend or sampler that have a value."""
    options = getattr(owner, "options", None)
    found = options if isinstance(options, Mapping) else getattr(options, "__dict__", {})
    return {name: value for name, value in found.items() if value is not None}


def telling_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that may bear on the counts."""
    return {k: v for k, v in options.items() if not any(word in k.split("_") for word in _OURS)}


def _failed(handle: Any) -> bool:
    with suppress(Exception):
        return str(handle.status()).endswith(("ERROR", "CANCELLED"))
    return False
