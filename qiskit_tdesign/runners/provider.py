"""What other providers have in common: job objects, and no way to search for a job."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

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
from qiskit_tdesign.runners.patience import OutageError, causes, http_status, may_have_arrived

# Options that we set for each job, or that say only how to wait for one.
_IMMATERIAL = re.compile(r"(default_)?shots|memory|max_memory_mb|.*(timeout|poll_).*")


class ProviderRunner(Runner):
    """Runs jobs through objects that have `job_id()`, `status()` and `result()`."""

    @abstractmethod
    def pieces(self, job: Job) -> Sequence[Callable[[], Any]]:
        """Return the calls that hand a job to the provider, each of which gives a job object."""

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
        handles = IN_FLIGHT.pop(attempt.tag, None) or list(map(self.retrieve, attempt.pieces))
        try:
            for start in self.pieces(job)[len(handles) :]:
                handles.append(start())
        except Exception as error:
            if self.paid and may_have_arrived(error):
                error.add_note(f"{self.device.name} may have taken the job all the same.")
                raise
            why = getattr(error, "message", error)
            IN_FLIGHT[attempt.tag], attempt.pieces = handles, [str(h.job_id()) for h in handles]
            raise VoidAttemptError(f"{self.device.name} did not take a job ({why}).") from error
        IN_FLIGHT[attempt.tag] = handles
        return " ".join(str(handle.job_id()) for handle in handles)

    def find(self, attempt: Attempt) -> str | None:
        """Return the ids of the job's objects, with spaces between."""
        held, known = IN_FLIGHT.get(attempt.tag), attempt.job_id or " ".join(attempt.pieces)
        if attempt.time and held:
            return " ".join(str(handle.job_id()) for handle in held)
        if attempt.time and not attempt.job_id:
            raise JobGoneError(
                f"the sending of their job was cut short, and {self.device.name} cannot be asked "
                "whether it arrived"
            )
        if known and not held and not self.refetches:
            raise JobGoneError(f"{self.device.name} cannot fetch job {known} again")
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
            IN_FLIGHT[attempt.tag] = list(map(self.retrieve, str(attempt.job_id).split()))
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
            states = set(map(_state, IN_FLIGHT.get(attempt.tag, ())))
            if states & {"ERROR", "CANCELLED"}:
                raise JobFailedError(f"{job} failed or was cancelled ({kind})") from error
            status = http_status(error)
            broken = any(isinstance(each, OSError) for each in causes(error))
            if status not in (404, 410) and (status or broken or states - {"DONE"}):
                raise OutageError(f"{self.device.name} did not answer ({kind}).") from error
            raise JobGoneError(f"{job} has no result to give ({kind})") from error


def chosen_options(owner: Any) -> dict[str, Any]:
    """Return the options of a backend or sampler that have a value."""
    options = getattr(owner, "options", None)
    found = options if isinstance(options, Mapping) else getattr(options, "__dict__", {})
    return {name: value for name, value in found.items() if value is not None}


def is_seed(option: str) -> bool:
    """Whether an option seeds a simulator's shots."""
    return "seed" in option and "transpil" not in option


def telling_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that may bear on the counts."""
    return {k: v for k, v in options.items() if not is_seed(k) and not _IMMATERIAL.fullmatch(k)}


def _state(handle: Any) -> str:
    with suppress(Exception):
        return str(handle.status()).rpartition(".")[2]
    return "unknown"
