"""A run on disk: what was asked, what was sent, and the counts that have come back.

run.json            the request, and the plan of its jobs
jobs/0000.qpy, .npz one job's circuits, and their angles, flips, qubits and ideal output
jobs/0000.json      each time that job was sent, and what became of it
counts/*.json       finished counts, named by their first circuit

With several patches, patch-00/ and so on each hold a patch's counts/ and a run.json for readers.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from qiskit_tdesign.counts.data import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import Format, PathLike, write_text

RUN_FORMAT = Format("run", 1)
DEFAULT_PARENT = Path("tdesign-runs")

_LOCK_SECONDS = 5

Model = TypeVar("Model", bound=BaseModel)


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
    """One sending of a job. It is written before the request leaves, and the id after."""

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
        return cls(folder, _read(folder / "run.json", RunRecord, RUN_FORMAT))

    @classmethod
    def create(cls, path: Path, record: RunRecord) -> "RunDirectory":
        """Write run.json, which makes `path` a run."""
        write_text(path / "run.json", json.dumps(RUN_FORMAT.header | record.model_dump(), indent=1))
        return cls(path, record)

    @property
    def name(self) -> str:
        """The path for reports, which are shared: without the user's home folder in it."""
        home = Path.home()
        inside = home != home.parent and self.path.is_relative_to(home)
        return str(Path("~", self.path.relative_to(home)) if inside else self.path)

    def attempts(self, job: int) -> list[Attempt]:
        """Return each time that a job was sent."""
        file = job_file(self.path, job, ".json")
        return _read(file, _History).attempts if file.exists() else []

    def save_attempts(self, job: int, attempts: list[Attempt]) -> None:
        """Record each time that a job was sent."""
        history = _History(attempts=attempts)
        write_text(job_file(self.path, job, ".json"), history.model_dump_json(indent=1))

    def collected(self, job: int) -> bool:
        """Whether a job's counts are on disk, for every patch."""
        start, patches = self.record.jobs[job].start, range(len(self.record.patches))
        return all(self._counts_file(patch, start).exists() for patch in patches)

    def outstanding(self) -> dict[int, Attempt | None]:
        """Return the jobs without counts, each with its latest attempt if it has one."""
        jobs = (job for job in range(len(self.record.jobs)) if not self.collected(job))
        return {job: next(reversed(self.attempts(job)), None) for job in jobs}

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
        paths = {start: self._counts_file(patch, start) for start in starts}
        return {start: Counts.from_dict(_json(path), path) for start, path in paths.items()}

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


def holds_run(folder: Path) -> bool:
    """Whether `folder` has a run.json."""
    return os.path.isfile(folder / "run.json")  # noqa: PTH113  (Path's raises on a long name.)


def default_path(backend: str, run_id: str) -> Path:
    """Return a new run's place when the user names none."""
    name = re.sub(r"\W+", "_", backend)[:40]
    return DEFAULT_PARENT / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{name}-{run_id[:6]}"


def find_earlier(fingerprint: str, wanted: Callable[[RunDirectory], bool]) -> RunDirectory | None:
    """Return the latest wanted run of the same request in the default place."""
    for file in sorted(DEFAULT_PARENT.glob("*/run.json"), reverse=True):
        try:
            run = RunDirectory.open(file)
        except TDesignError:
            continue
        if run.record.fingerprint == fingerprint and wanted(run):
            return run
    return None


def make_folder(folder: Path) -> None:
    """Create a folder and its parents."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TDesignError(
            f"Cannot create {folder}: {error.strerror}. Choose another run_dir."
        ) from error


def check_vacant(folder: Path) -> None:
    """Refuse a folder with files in it, other than what a run leaves before its run.json."""
    if folder.is_dir():
        for entry in folder.iterdir():
            ours = entry.name == "jobs" and all(
                re.fullmatch(r"\d{4,}\.(qpy|npz)|\..*", file.name) for file in entry.glob("*")
            )
            if not ours and not entry.name.startswith("."):
                raise TDesignError(
                    f"{folder} already holds other files, such as {entry.name}. Give run_dir a "
                    "new or empty folder."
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


def _read(file: Path, model: type[Model], kind: Format | None = None) -> Model:
    record = _json(file)
    if kind is not None:
        kind.check(record, file)
        if "patch" in record:
            raise TDesignError(f"{file.parent} is one patch of a run. Give the folder above it.")
    try:
        return model.model_validate(record)
    except ValueError as error:
        raise damaged(file) from error


def _json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(file) from error


def damaged(file: Path) -> TDesignError:
    """Return the refusal of a run directory's unreadable file."""
    return TDesignError(f"{file} is missing or damaged. Restore it from a copy.")
