"""Trained classifiers on disk: one .npz of plain arrays, one of which holds a JSON header."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from qiskit_tdesign.classifiers.members import Accuracy, Member, ZScores
from qiskit_tdesign.classifiers.models import ALGORITHMS
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import ARCHIVE_FAULTS, Format, PathLike, atomic_write
from qiskit_tdesign.unpacking import read_arrays

CLASSIFIER_FORMAT = Format("classifier", 1)
MAX_BYTES = 2**33

Members = dict[str, tuple[Member, ...]]


def write_members(path: PathLike, members: Members, description: Mapping[str, Any]) -> None:
    """Write each algorithm's classifiers, with a description in plain JSON values."""
    arrays: dict[str, Any] = {
        f"{algorithm}.{number}.{name}": array
        for algorithm, each in members.items()
        for number, member in enumerate(each)
        for name, array in {**vars(member.z_scores), **vars(member.model)}.items()
    }
    listed = {
        algorithm: [{"sharpness": one.sharpness, **one.accuracy._asdict()} for one in each]
        for algorithm, each in members.items()
    }
    header = json.dumps({**CLASSIFIER_FORMAT.header, **description, "members": listed})
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)


@contextmanager
def read_members(path: PathLike) -> Iterator[tuple[Members, dict[str, Any]]]:
    """Yield what `write_members` wrote. A fault in using it is reported as damage to the file."""
    try:
        file = read_arrays(Path(path).expanduser(), MAX_BYTES)
        header: Any = json.loads(file["header"].tobytes()) if "header" in file else None
        CLASSIFIER_FORMAT.check(header, path)
        yield _members(file, header["members"]), header
    except OSError as error:
        raise TDesignError(f"Cannot read {path}: {error.strerror or error}.") from error
    except _FAULTS as error:
        raise TDesignError(
            f"{path} is not a saved classifier, or is damaged ({type(error).__name__}: {error}). "
            "Pass the .npz file that `train` saved."
        ) from error


_FAULTS = (*ARCHIVE_FAULTS, MemoryError, LookupError, TypeError, AttributeError)


def _members(file: Any, listed: Mapping[str, list[dict[str, float]]]) -> Members:
    def build(kind: Any, prefix: str) -> Any:
        arrays = [file[f"{prefix}.{field.name}"] for field in fields(kind)]
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError(f"{prefix} holds values that are not finite")
        return kind(*arrays)

    return {
        algorithm: tuple(
            Member(
                z_scores=build(ZScores, f"{algorithm}.{number}"),
                model=build(ALGORITHMS[algorithm], f"{algorithm}.{number}"),
                sharpness=float(record["sharpness"]),
                accuracy=Accuracy(*(float(record[name]) for name in Accuracy._fields)),
            )
            for number, record in enumerate(records)
        )
        for algorithm, records in listed.items()
    }
