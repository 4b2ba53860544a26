"""A run on disk: what was asked, what was sent, and the counts that have come back.

run.json            the request, and the plan of its jobs
jobs/0000.qpy, .npz one job's circuits, and their angles, flips, qubits and ideal output
jobs/0000.json      each time that job was sent, and what became of it
counts/*.json       finished counts, named by their first circuit
.reported           present once a report on the counts has been handed over

With several patches, patch-00/ and so on each hold a patch's counts/ and a run.json for readers.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from qiskit_tdesign.data.counts import RUN_FORMAT, Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runs.records import damaged, read_json, read_record, write_record
from qiskit_tdesign.storage import Format, PathLike, make_folder, write_text

JOB_FORMAT = Format("job", 1)

_LOCK_SECONDS = 5


class PlannedJob(BaseModel):
    """One job's share of the circuits, and of the QPU time."""

    start: int
    stop: int
    seconds: int
    time_limit: int = 0


class RunRecord(BaseModel):
    """What run.json holds. Never a credential.

    Attributes:
        id: Random; it tags the run's jobs.
        fingerprint: A digest of the request.
        patches: The metadata of each patch's counts.
        analysis: The caller's own options, for whoever collects.
        jobs: Empty unless the run is on an IBM device.
    """

    id: str
    fingerprint: str
    backend: str
    num_circuits: int
    shots: int
    seed: int
    patches: list[dict[str, Any]] = Field(min_length=1)
    analysis: dict[str, Any] = {}
    monitored: bool = False
    instance: str | None = None
    fractional_gates: bool = False
    calibration_id: str | None = None
    sampler_options: dict[str, Any] = {}
    jobs: list[PlannedJob] = []


class Attempt(BaseModel):
    """One sending of a job. Its time is written before the request leaves, and its id after."""

    tag: str
    time: float
    job_id: str | None = None
    failure: str | None = None


class _History(BaseModel):
    attempts: list[Attempt]


@dataclass(frozen=True)
class RunDirectory:
    """A run directory whose run.json has been written."""

    path: Path
    record: RunRecord

    @classmethod
    def open(cls, path: PathLike) -> "RunDirectory":
        """Read the run at `path`, which may also be its run.json."""
        folder = as_path(path)
        folder = folder.parent if folder.name == "run.json" else folder
        if not holds_run(folder):
            raise TDesignError(f"{folder} is not a run directory: it has no run.json.")
        return cls(folder, read_record(folder / "run.json", RunRecord, RUN_FORMAT))

    @classmethod
    def create(cls, path: Path, record: RunRecord) -> "RunDirectory":
        """Write run.json, which makes `path` a run."""
        make_folder(path)
        write_record(path / "run.json", record, RUN_FORMAT)
        return cls(path, record)

    def attempts(self, job: int) -> list[Attempt]:
        """Return each time that a job was sent."""
        file = job_file(self.path, job, ".json")
        return read_record(file, _History, JOB_FORMAT).attempts if file.exists() else []

    def save_attempts(self, job: int, attempts: list[Attempt]) -> None:
        """Record each time that a job was sent."""
        write_record(job_file(self.path, job, ".json"), _History(attempts=attempts), JOB_FORMAT)

    def collected(self, job: int) -> bool:
        """Whether a job's counts are on disk, for every patch."""
        start, patches = self.record.jobs[job].start, range(len(self.record.patches))
        return all(self._counts_file(patch, start).exists() for patch in patches)

    def outstanding(self) -> dict[int, Attempt | None]:
        """Return the jobs without counts, each with its latest attempt if it has one."""
        jobs = (job for job in range(len(self.record.jobs)) if not self.collected(job))
        return {job: next(reversed(self.attempts(job)), None) for job in jobs}

    def lacks_work(self) -> bool:
        """Whether some circuits have been neither run nor sent."""
        if self.record.jobs:
            return not all(each and each.job_id for each in self.outstanding().values())
        last = self.load_counts(len(self.record.patches) - 1)
        return sum(map(len, last.values())) < self.record.num_circuits

    def awaits_jobs(self) -> bool:
        """Whether the service may hold a job that is still to be collected."""
        return any(each and not each.failure for each in self.outstanding().values())

    def save_counts(self, patch: int, start: int, counts: Counts) -> None:
        """Keep the finished counts of the circuits from number `start` on."""
        file = self._counts_file(patch, start)
        make_folder(file.parent)
        if not holds_run(file.parent.parent):
            record = RUN_FORMAT.header | {"num_circuits": self.record.num_circuits, "patch": patch}
            write_text(file.parent.parent / "run.json", json.dumps(record))
        counts.save(file)

    def load_counts(self, patch: int) -> dict[int, Counts]:
        """Return a patch's finished counts in order, by their first circuit."""
        files = self._counts_file(patch, 0).parent.glob("*.json")
        starts = sorted(int(file.stem) for file in files if re.fullmatch(r"\d{9}", file.stem))
        parts, end = {}, 0
        for start in starts:
            file = self._counts_file(patch, start)
            parts[start] = Counts.from_dict(read_json(file), file)
            # Circuits that overlap would count twice.
            if start < end or (end := start + len(parts[start])) > self.record.num_circuits:
                raise damaged(file)
        return parts

    def _counts_file(self, patch: int, start: int) -> Path:
        folder = self.path / f"patch-{patch:02}" if len(self.record.patches) > 1 else self.path
        return folder / "counts" / f"{start:09}.json"


def job_file(folder: Path, job: int, suffix: str) -> Path:
    """Return the path of one of a job's files."""
    return folder / "jobs" / f"{job:04}{suffix}"


def as_path(path: Any) -> Path:
    """Return a run directory's path as the user meant it."""
    if not isinstance(path, str | os.PathLike) or not str(path):
        raise TDesignError(f"run_dir must be the path of a folder, not {path!r}.")
    return Path(path).expanduser()


def shareable(folder: Path) -> str:
    """Return the path for reports, which are shared: without the user's home folder in it."""
    home = Path.home()
    inside = home != home.parent and folder.is_relative_to(home)
    return str(Path("~", folder.relative_to(home)) if inside else folder)


def holds_run(folder: Path) -> bool:
    """Whether `folder` has a run.json."""
    return os.path.isfile(folder / "run.json")  # noqa: PTH113  (Path's raises on a long name.)


def check_vacant(folder: Path) -> None:
    """Refuse a folder with files in it, other than what a run leaves before its run.json."""
    try:
        entries = list(folder.iterdir()) if folder.is_dir() else []
    except OSError as error:
        raise TDesignError(f"Cannot use {folder}: {error.strerror}.") from error
    for entry in entries:
        ours = entry.name == "jobs" and all(
            re.fullmatch(r"\d{4,}\.(qpy|npz)|\..*", file.name) for file in entry.glob("*")
        )
        if not ours and not entry.name.startswith("."):
            raise TDesignError(
                f"{folder} already holds other files, such as {entry.name}. Give run_dir a new or "
                "empty folder."
            )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes from sending or recording. The lock dies with its process."""
    make_folder(folder)
    lock = FileLock(folder / ".lock", timeout=_LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise TDesignError(
            f"Another process is working on {folder}. Try again when it has finished."
        ) from None
    except OSError as error:
        raise TDesignError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
