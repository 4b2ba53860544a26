"""A run's JSON records, each with a checksum, since what is sent and paid for follows from them."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.base import Attempt
from qiskit_tdesign.storage import Format, write_text

JOB_FORMAT = Format("job", 1)
PARTS_FORMAT = Format("sweep-run", 1)

Model = TypeVar("Model", bound=BaseModel)


class PlannedJob(BaseModel):
    """One job's circuits and QPU time. They are those of one `patch`, or of all side by side."""

    start: int
    stop: int
    patch: int | None = None
    seconds: int | float = 0
    time_limit: int = 0


class RunRecord(BaseModel, extra="allow"):
    """What run.json holds. Any further fields are the runner's settings.

    Attributes:
        id: Random; it tags the run's jobs.
        fingerprint: The digest of all that bears on the counts.
        backend_digest: That of the backend and its options alone. Release 0.1.0 kept none.
        runner: The module that ran it. That release recorded jobs on IBM's devices alone.
        patches: The metadata of each patch's counts.
        analysis: The caller's own options, for whoever collects.
        jobs: Empty unless the run is paid for.
    """

    id: str
    fingerprint: str
    backend_digest: str = ""
    runner: str = "ibm"
    backend: str
    num_circuits: int
    shots: int
    seed: int
    patches: list[dict[str, Any]] = Field(min_length=1)
    analysis: dict[str, Any] = {}
    monitored: bool = False
    jobs: list[PlannedJob] = []


class PartsRecord(BaseModel):
    """What stands above a run's parts: the digest of theirs, and the seed that they came from."""

    fingerprint: str
    seed: int


class History(BaseModel):
    """Each time that a job was sent."""

    attempts: list[Attempt]


def write_record(file: Path, record: BaseModel, kind: Format) -> None:
    """Write a record, whole or not at all."""
    fields = json.loads(json.dumps(kind.header | record.model_dump()))
    write_text(file, json.dumps(fields | {"checksum": _checksum(fields)}, indent=1))


def read_record(file: Path, model: type[Model], kind: Format) -> Model:
    """Read what `write_record` wrote, or refuse it if anything in it has changed."""
    fields = read_json(file)
    kind.check(fields, file)
    if "patch" in fields:
        raise TDesignError(f"{file.parent} is one patch of a run. Give the folder above it.")
    if fields.pop("checksum", None) != _checksum(fields):
        raise damaged(file)
    try:
        return model.model_validate(fields)
    except ValueError as error:
        raise damaged(file) from error


def read_json(file: Path) -> Any:
    """Read one of a run's JSON files."""
    try:
        return json.loads(file.read_bytes())
    except PermissionError as error:
        raise TDesignError(f"Cannot read {file}: {error.strerror}.") from error
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(file) from error


def damaged(file: Path) -> TDesignError:
    """Return the refusal of a run's unreadable file."""
    return TDesignError(f"{file} is missing or damaged. Restore it from a copy.")


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:16]
