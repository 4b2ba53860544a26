"""Counts from files and folders."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.readers.assemble import Gathered, Ready, assemble, finish, gather
from qiskit_tdesign.readers.files import (
    MAX_FILES,
    check_file_size,
    may_hold_counts,
    natural_order,
    read_file,
)
from qiskit_tdesign.readers.records import Finder, refuse_two_versions
from qiskit_tdesign.readers.registers import Reading

# With this many outcomes seen, two files do not hold the same counts by chance.
_TELLING_CELLS = 32
_NAMES_KEPT = 5
# What IBM Quantum Platform puts beside each result.
_JOB_INFO = "-info.json"


# Given a folder or file: the files of counts that it stands for, and how many circuits they were to
# hold. None for any that is to be read as it is.
Curator = Callable[[Path], tuple[list[Path], int] | None]


def read_paths(path: Any, reading: Reading, curated: Curator) -> Counts:
    """Read one or more files and folders as one set of counts."""
    paths = _as_paths(path)
    loader = _Loader(curated)
    for each in paths:
        loader.add(each)
    counts = assemble(list(loader.sources.values()), reading)
    _refuse_copies(dict(zip(loader.sources, counts, strict=True)))
    found = replace(loader.finder.provenance, partial=loader.planned > sum(map(len, counts)))
    if not all(map(_saved_as, loader.sources.values())):
        # Names alone: a report is for sharing, and folders tell on their owner.
        found.details["source"] = _abridged([each.absolute().name for each in paths])
    if loader.passed_over:
        names = _abridged([Path(name).name for name in loader.passed_over])
        found = replace(found, notes=[f"Passed over, as no new counts: {', '.join(names)}."])
    return finish(Counts.concatenate(counts), [*chain(*loader.sources.values())], reading, found)


class _Loader:
    def __init__(self, curated: Curator) -> None:
        self._curated = curated
        self.finder = Finder()
        self.sources: dict[str, list[Gathered]] = {}
        self.passed_over: list[str] = []
        self.planned = 0
        self._seen: set[Path] = set()

    def add(self, path: Path) -> None:
        """Read one of the paths that the user gave, which must hold some counts."""
        try:
            files = self._files_in(path) if path.is_dir() else self._curated_files(path)
            files = (
                [path] if files is None else sorted(filter(Path.is_file, files), key=natural_order)
            )
            found = dict(self._read(files))
        except OSError as error:
            raise TDesignError(
                f"Cannot read {error.filename or path}: {error.strerror or error}."
            ) from None
        kept = {name: parts for name, parts in found.items() if parts}
        # A report saved beside its data repeats them.
        kept = {name: parts for name, parts in kept.items() if _saved_as(parts) != "report"} or kept
        if not kept:
            raise TDesignError(
                f"No circuits: found no counts in {path}. It should hold a sampler's or backend's "
                "result, count dicts, a table of bit strings or an array. A run directory has "
                "none until a job is collected."
            )
        if path.is_dir():
            refuse_two_versions([os.path.relpath(name, path) for name in kept], str(path))
        self.sources |= kept
        self.passed_over += [
            name for name in found if name not in kept and not name.endswith(_JOB_INFO)
        ]

    def _files_in(self, folder: Path) -> list[Path]:
        files: list[Path] = []
        for parent, folders, names in os.walk(folder, onerror=_raise):
            folders[:] = [name for name in folders if not name.startswith((".", "__"))]
            if (own := self._curated_files(Path(parent))) is None:
                files += [Path(parent, name) for name in names if may_hold_counts(Path(name))]
            else:
                files += own
                folders.clear()
            if len(files) > MAX_FILES:
                raise TDesignError(f"{folder} holds more than the limit of {MAX_FILES:,} files.")
        return files

    def _curated_files(self, path: Path) -> list[Path] | None:
        files, planned = self._curated(path) or (None, 0)
        self.planned += planned
        return files

    def _read(self, files: list[Path]) -> Iterator[tuple[str, list[Gathered]]]:
        with progress("Reading", len(files)) as advance:
            for file in files:
                if file.resolve() in self._seen:
                    raise TDesignError(f"{file} is given twice, so its circuits would count twice.")
                self._seen.add(file.resolve())
                for name, parts in read_file(_contents(file), str(file), self.finder):
                    yield name, gather(parts)
                advance(1)


def _as_paths(path: Any) -> list[Path]:
    several = isinstance(path, Iterable) and not isinstance(path, str | bytes)
    given = list(path) if several else [path]
    if not given or not all(isinstance(each, str | os.PathLike) and str(each) for each in given):
        raise TDesignError(f"load_counts takes one or more paths, not {str(path)[:80]!r}.")
    paths = []
    for each in (Path(os.path.expanduser(name)) for name in given):  # noqa: PTH111
        # Windows shells leave wildcards to the program.
        wild = "*" in each.name and not os.path.lexists(each)
        paths += (
            sorted(each.parent.glob(each.name), key=natural_order) or [each] if wild else [each]
        )
    return paths


def _contents(file: Path) -> bytes:
    if file.is_char_device() or file.is_block_device():
        raise TDesignError(f"{file} is a device, not a file of counts.")
    check_file_size(file.stat().st_size, str(file))
    return file.read_bytes()


def _raise(error: OSError) -> None:
    raise error


def _saved_as(parts: list[Gathered]) -> str | None:
    return parts[0].saved_as if isinstance(parts[0], Ready) else None


def _refuse_copies(sources: dict[str, Counts]) -> None:
    seen: dict[bytes, str] = {}
    for name, counts in sources.items():
        if len(sources) > 1 and np.count_nonzero(counts.table) >= _TELLING_CELLS:
            first = seen.setdefault(hashlib.sha256(counts.table.data).digest(), name)
            if first != name:
                raise TDesignError(
                    f"{first} and {name} hold the same counts, which would pass for twice the "
                    "evidence. Pass only one of them."
                )


def _abridged(names: list[str]) -> list[str]:
    rest = len(names) - _NAMES_KEPT
    return names if rest <= 1 else [*names[:_NAMES_KEPT], f"and {rest:,} more"]
