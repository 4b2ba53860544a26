"""A run's JSON records, each with a checksum, since what is sent and paid for follows from them."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import Format, write_text

Model = TypeVar("Model", bound=BaseModel)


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
