"""What every kind of backend offers to the loop: an estimate, a way to send, and a way to fetch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from qiskit_tdesign.circuits.blocks import chunk_size
from qiskit_tdesign.devices.costs import DEFAULT_REP_DELAY, CostModel, Tariff
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.jobs import Job, NoCountsError, Tally

_CHUNK_SHOTS = 2**20

# Job objects and results by their attempt's tag, until the counts are saved. Some providers hand
# each over only once, and a call that is repeated in this process can then still have it.
IN_FLIGHT: dict[str, Any] = {}


class VoidAttemptError(TDesignError):
    """A sending cost nothing and gives nothing, so it can be made again unasked."""


class JobGoneError(NoCountsError):
    """A job may have been paid for, but cannot be had from here. It is sent again only if asked."""


class JobFailedError(JobGoneError):
    """The provider says that a job ended without a result, so it is not asked again."""


class Given(NamedTuple):
    """What the user passed: a backend, a sampler or both, and whether to simulate on a GPU."""

    backend: Any = None
    sampler: Any = None
    run_options: Mapping[str, Any] = {}
    gpu: bool = False


class Attempt(BaseModel):
    """One sending of a job.

    Attributes:
        tag: Its name among all sendings of all runs.
        time: Written before the request leaves. 0 if it is certain that none is out.
        job_id: Written once the provider has answered.
        failure: Why the job ended without a result.
        pieces: Of a job that goes in several, the ids of those taken before one was turned down.
    """

    tag: str
    time: float = 0
    job_id: str | None = None
    failure: str | None = None
    pieces: list[str] = []


class Runner(ABC):
    """Turns jobs into counts on one backend, which it never changes.

    Attributes:
        refetches: Whether a job can be fetched by its id, so that all may be sent at once.
        detaches: Whether its module can `reopen` it from `settings`, so that nobody need wait.
        side_by_side: Whether a survey's patches share their executions.
        takes_shortcuts: Whether it runs what only Aer can, such as a state set directly.
        seed: The seed that the user gave the sampler or simulator, if any.
        settings: What a run keeps, to carry on in the same way. Never a credential.
    """

    refetches = detaches = side_by_side = takes_shortcuts = False
    seed: int | None = None

    def __init__(self, given: Given, device: Device) -> None:
        self.given, self.device = given, device
        self.settings: dict[str, Any] = {}

    @property
    def paid(self) -> bool:
        """Whether it may be charged for, so that its jobs are budgeted and recorded."""
        return not self.device.simulated

    @cached_property
    def tariff(self) -> Tariff:
        """How it charges. A simulator is priced as the IBM device that it rehearses."""
        rep_delay = getattr(self.device.configuration, "default_rep_delay", None)
        return Tariff(float(rep_delay or DEFAULT_REP_DELAY))

    def options(self, shots: int) -> dict[str, Any]:
        """Return the settings that a report should show, as plain JSON values."""
        return {}

    def identity(self) -> Any:
        """Return all else about the backend that bears on counts. Only its digest is kept."""
        return None

    def estimate(self, job: Job) -> CostModel:
        """Return the cost of circuits like a job's."""
        return CostModel.of(job.blocks, job.masks, self.device.target, self.tariff)

    def circuits_at_once(self, job: Job) -> int:
        """Return how many circuits like a job's a simulator is to take, for bounded memory."""
        return max(1, min(chunk_size(job.blocks, states=job.masks), _CHUNK_SHOTS // job.shots))

    def statevectors(self, job: Job) -> float:
        """Return how many it takes to run one circuit like a job's, which on a device is none."""
        return job.masks * self.device.simulated

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Surround the sending of a run's jobs."""
        yield

    def send(self, job: Job, attempt: Attempt) -> str:
        """Hand a job over, and return its id. A simulator may leave all its work to `fetch`."""
        return ""

    def find(self, attempt: Attempt) -> str | None:
        """Return the id of an attempt's job, or None if it is certain not to have arrived."""
        return attempt.job_id

    def ready(self, attempt: Attempt, *, patient: bool) -> bool:
        """Whether to fetch a job now: it is over, or the caller is `patient` and `fetch` waits."""
        return True

    @abstractmethod
    def fetch(self, job: Job, attempt: Attempt) -> list[Tally]:
        """Return each patch's counts."""


def first_seed(*candidates: Any) -> int | None:
    """Return the first of these that is a seed."""
    return next((seed for seed in candidates if isinstance(seed, int) and seed >= 0), None)
