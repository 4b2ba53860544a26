"""Counts from whatever a user holds: values in memory, files or folders."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.readers.assembling import assemble
from qiskit_tdesign.readers.files import MAX_FILES, read_file, worth_opening
from qiskit_tdesign.readers.labels import Labelled, abridged, choose, name_circuits, natural_order
from qiskit_tdesign.readers.outcomes import looks_like_outcome
from qiskit_tdesign.readers.parts import Place, Ready, Search
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.readers.walking import visit
from qiskit_tdesign.unpacking import check_file_size

# What IBM Quantum Platform puts beside each result.
_JOB_INFO = "-info.json"

# Given a folder or file: the files of counts that it stands for, and how many circuits they were to
# hold. None for any that is to be read as it is.
Curator = Callable[[Path], tuple[list[Path], int] | None]


def read_data(data: Any, reading: Reading, curated: Curator = lambda path: None) -> Counts:
    """Read arrays, count dicts, an SDK's results, a DataFrame, or one or more paths."""
    if isinstance(data, Iterator):  # Such as Path.glob's.
        data = list(data)
    if _is_path(data) or (isinstance(data, list | tuple) and data and all(map(_is_path, data))):
        return read_paths(data, reading, curated)
    search = Search(reading, visit)
    if parts := visit(data, Place(search, "data")):
        return assemble([("data", parts)], search, Provenance())
    if callable(getattr(data, "result", None)):
        raise TDesignError("This is a job, not its result. Pass job.result().")
    raise TDesignError(
        f"No circuits: found no counts in this {type(data).__name__}. Pass count dicts such as "
        '[{"01": 7, "10": 9}], an array of shape (circuits, 2^n), an SDK\'s result or a path.'
    )


def read_paths(path: Any, reading: Reading, curated: Curator) -> Counts:
    """Read one or more files and folders as one set of counts."""
    paths, loader = as_paths(path), _Loader(Search(reading, visit), curated)
    # Names within what the paths share: a report is for sharing, and folders tell on their owner.
    whole = [os.path.abspath(each) for each in paths]  # noqa: PTH100  (Which also drops "..".)
    shared = os.path.commonpath([each.rpartition(os.sep)[0] + os.sep for each in whole])
    found: Labelled = []
    for each, name in zip(paths, whole, strict=True):
        label = name.removeprefix(shared).lstrip(os.sep).replace(os.sep, "/")
        found += loader.read(each, label, alone=len(paths) == 1)
    place = str(paths[0]) if len(paths) == 1 else "The paths"
    sources = _without_reports(found, loader.search)
    if not (sources := choose(sources, place, loader.search)):
        raise TDesignError(
            f"No circuits: found no counts in {', '.join(abridged(list(map(str, paths))))}. Pass a "
            "sampler's or backend's result, count dicts, a table of bit strings or an array. A "
            "run directory has none until a job is collected."
        )
    name_circuits([(_short(name), parts) for name, parts in sources])
    parts = [part for _, own in sources for part in own]
    known = Provenance(partial=loader.planned > sum(part.size for part in parts))
    if not all(isinstance(part, Ready) and part.saved_as for part in parts):
        known.details["source"] = abridged([os.path.basename(each) for each in whole])  # noqa: PTH119
    return assemble(sources, loader.search, known)


class _Loader:
    def __init__(self, search: Search, curated: Curator) -> None:
        self.search, self._curated, self.planned = search, curated, 0
        self._seen: dict[tuple[int, int], Path] = {}

    def read(self, path: Path, label: str, *, alone: bool) -> Labelled:
        """Read one of the paths that the user gave."""
        try:
            if path.is_dir():
                names = list(self._names_in(path, "", set()))
            elif (own := self._own_files(path)) is not None:
                path, names = (
                    path.parent,
                    [each.relative_to(path.parent).as_posix() for each in own],
                )
            else:
                return self._read_file(str(path), label, path)
            found: Labelled = []
            names = worth_opening(names, Place(self.search, str(path)))
            with progress("Reading", len(names)) as advance:
                for name in names:
                    found += self._read_file(
                        f"{path}{os.sep}{name}", name if alone else f"{label}/{name}", path
                    )
                    advance(1)
        except OSError as error:
            raise TDesignError(
                f"Cannot read {error.filename or path}: {error.strerror or error}."
            ) from None
        return found

    def _names_in(self, folder: Path, within: str, above: set[Path]) -> Iterator[str]:
        """Yield the files under a folder. Links are followed, but never round in a circle."""
        if (real := folder.resolve()) in above:
            return
        above.add(real)
        if (own := self._own_files(folder)) is not None:
            yield from (within + each.relative_to(folder).as_posix() for each in own)
            return
        with os.scandir(folder) as entries:
            for _, entry in zip(range(MAX_FILES + 1), entries, strict=False):
                if entry.is_dir() and not entry.name.startswith((".", "__")):
                    yield from self._names_in(Path(entry), f"{within}{entry.name}/", above)
                elif entry.is_file() or (entry.is_symlink() and not os.path.exists(entry)):  # noqa: PTH110
                    yield within + entry.name

    def _own_files(self, path: Path) -> list[Path] | None:
        files, planned = self._curated(path) or (None, 0)
        self.planned += planned
        return files

    def _read_file(self, file: str, label: str, given: Path) -> Labelled:
        with open(file, "rb", buffering=0) as stream:  # noqa: PTH123  (Paths cost as much as small files.)
            status = os.fstat(stream.fileno())
            if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
                raise TDesignError(f"{file} is a device, not a file of counts.")
            check_file_size(status.st_size, file)
            identity = status.st_dev, status.st_ino or hash(file)
            if identity not in self._seen:
                self._seen[identity] = given
                return read_file(stream.read(), label, Place(self.search, file))
        if self._seen[identity] is not given:
            raise TDesignError(f"{file} is given twice, so its circuits would count twice.")
        return [(label, [])]  # A link to a file that has been read.


def _without_reports(found: Labelled, search: Search) -> Labelled:
    """Pass over files without counts, and a report that repeats the data beside it."""
    with_counts = [each for each in found if each[1]]
    data = [each for each in with_counts if getattr(each[1][0], "saved_as", None) != "report"]
    kept = {name for name, _ in data or with_counts}
    search.passed_over += [n for n, _ in found if n not in kept and not n.endswith(_JOB_INFO)]
    return data or with_counts


def _short(name: str) -> str:
    """Return a file's name without its suffix, and with its folder's only if that is numbered."""
    *folders, file = name.split("/")
    numbered = [folder for folder in folders[-1:] if any(map(str.isdigit, folder))]
    return "/".join([*numbered, file.rpartition(".")[0] or file])


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike) or (
        isinstance(value, str) and (not looks_like_outcome(value) or Path(value).exists())
    )


def as_paths(path: Any) -> list[Path]:
    """Return one or more paths, with any wildcards filled in."""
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
