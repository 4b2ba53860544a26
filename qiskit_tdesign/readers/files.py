"""The circuits in one file, whose kind is told from its first bytes and its name."""

import gzip
import io
import re

from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.documents import read_document
from qiskit_tdesign.readers.labels import Labelled, in_labels, natural_order
from qiskit_tdesign.readers.parts import Part, Place, Ready, Unread
from qiskit_tdesign.readers.tables.sources import ENCODING, read_csv, read_workbook, unknown_columns
from qiskit_tdesign.unpacking import (
    MAX_FILE_BYTES,
    Archive,
    Arrays,
    check_file_size,
    read_npy,
    refusing_damage,
)

MAX_FILES = 200_000
MAX_ARCHIVE_DEPTH = 2

_DATA = re.compile(
    r"(\.(csv|dat|gz|jsonl?|log|ndjson|np[yz]|out|tsv|txt|xls[mx]?|zip)|(^|/)[^./]*)$"
)
_UNTOLD = re.compile(
    r"(^|/)(\.|__|~\$|(readme|licen[cs]e)[^/]*$|(copying|notice|change(log|s)|citation|authors)(\.\w+)?$)"
)
_STARTS_VALUE = re.compile(rb"""(\xef\xbb\xbf)?\s*"?[{\[]""")
_UNREADABLE = {
    b"\x80": "a pickle, which could run code and is never loaded. Save the counts as JSON",
    b"QISKIT": "a QPY file, which holds circuits and no counts. Run it with the verify command",
    b"\xff": "UTF-16 text. Save it as UTF-8",
    b"\xfe": "UTF-16 text. Save it as UTF-8",
}


def worth_opening(names: list[str], at: Place) -> list[str]:
    """Return the files of a folder or archive that may hold counts, in order, and note the rest."""
    if len(names) > MAX_FILES:
        raise TDesignError(f"{at.text} holds more than the limit of {MAX_FILES:,} files.")
    told = sorted((name for name in names if not _UNTOLD.search(name.lower())), key=natural_order)
    at.search.passed_over += [name for name in told if not _DATA.search(name.lower())]
    return [name for name in told if _DATA.search(name.lower())]


def read_file(data: bytes, name: str, at: Place) -> Labelled:
    """Return what a file holds or, for an archive, what each file in it holds, by name."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06", b"\x1f\x8b")):
        return [
            (
                name,
                _read_plain(
                    data, name.lower().removesuffix(".gz"), at._replace(depth=0) if at.depth else at
                ),
            )
        ]
    if name.lower().endswith(".npz"):
        return [(name, _read_npz(data, at))]
    if data.startswith(b"PK"):
        with located(at.text):
            archive = Archive(data, at.search.allowance)
        if "[Content_Types].xml" in archive.sizes:
            return [(name, read_workbook(data, archive, at))]
    if at.depth == MAX_ARCHIVE_DEPTH:
        raise TDesignError(f"{at.text}: Archives are nested past the limit of {at.depth}.")
    inside = at._replace(depth=at.depth + 1)
    if not data.startswith(b"PK"):
        with located(at.text), refusing_damage("archive"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
            at.search.allowance.spend(len(data))
        check_file_size(len(data), at.text)
        return read_file(data, name, inside)
    found = []
    for member in worth_opening(list(archive.sizes), at):
        here = inside._replace(text=f"{at.text}/{member}")
        check_file_size(archive.sizes[member], here.text)
        with located(at.text):
            data = archive.read(member)
        found += read_file(data, f"{name}/{member}", here)
    return found


def _read_plain(data: bytes, name: str, at: Place) -> list[Part]:
    if not data or data.isspace():
        error = TDesignError(f"{at.text} is empty.")
        if name.endswith((".log", ".out")):
            return Unread.of(error)
        raise error
    if what := _UNREADABLE.get(data[:1]) or _UNREADABLE.get(data[:6]):
        raise TDesignError(f"{at.text} is {what}.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return read_workbook(data, None, at)
    if data.startswith(b"\x93NUMPY"):
        with located(at.text):
            array = read_npy(io.BytesIO(data), at.search.allowance.spend)
        return at.find(array, bare=True)
    if not _STARTS_VALUE.match(data) and (parts := read_csv(data, at)) is not None:
        return parts
    if name.endswith((".csv", ".tsv")):
        return unknown_columns(at)
    return read_document(data.decode(ENCODING, "replace"), at, is_json="json" in name[-6:])


def _read_npz(data: bytes, at: Place) -> list[Part]:
    with located(at.text):
        arrays = Arrays(data, at.search.allowance)
        loaded = {name: arrays[name] for name in (["counts"] if "counts" in arrays else arrays)}
        ideal = [arrays[name] for name in arrays if name in ("ideal", "ideal_probabilities")]
    found = [(name, at.find(array, f"[{name!r}]", bare=True)) for name, array in loaded.items()]
    parts = in_labels(found, at.text, at.search)
    if ideal and "counts" in loaded and parts and isinstance(part := parts[0], Ready):
        with located(at.text):
            part.counts = part.counts.replace(ideal=ideal[0])
    return parts
