"""Counts from whatever a user holds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.assemble import assemble, finish, gather
from qiskit_tdesign.readers.load import Curator, read_paths
from qiskit_tdesign.readers.outcomes import looks_like_outcome
from qiskit_tdesign.readers.records import Finder
from qiskit_tdesign.readers.registers import Reading


def read_data(data: Any, reading: Reading, curated: Curator = lambda path: None) -> Counts:
    """Read arrays, count dicts, Qiskit's results, or one or more paths.

    Each entry of an array-shaped BitArray is a circuit of its own.
    """
    if isinstance(data, Iterator):  # Such as Path.glob's.
        data = list(data)
    if _is_path(data) or (isinstance(data, list | tuple) and data and all(map(_is_path, data))):
        return read_paths(data, reading, curated)
    finder = Finder()
    parts = gather(finder.find(data, "data"))
    if not parts:
        raise TDesignError(_nothing_in(data))
    [counts] = assemble([parts], reading)
    return finish(counts, parts, reading, finder.provenance)


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike) or (
        isinstance(value, str) and (not looks_like_outcome(value) or Path(value).exists())
    )


def _nothing_in(data: Any) -> str:
    if callable(getattr(data, "result", None)):
        return "This is a job, not its result. Pass job.result()."
    return (
        f"No circuits: found no counts in this {type(data).__name__}. Pass count dicts such as "
        '[{"01": 7, "10": 9}], an array of shape (circuits, 2^n), a result of Qiskit or a path.'
    )
