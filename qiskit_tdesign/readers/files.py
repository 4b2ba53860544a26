"""The circuits in one file, whose kind is told from its first bytes and its name."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePath

from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.assemble import Part, Ready, array_part
from qiskit_tdesign.readers.cells import ENCODING, ENCODING_ERRORS
from qiskit_tdesign.readers.decoding import MAX_FILE_BYTES, Allowance, read_npy
from qiskit_tdesign.readers.documents import read_document
from qiskit_tdesign.readers.headers import find_columns
from qiskit_tdesign.readers.records import Finder, refuse_two_versions
from qiskit_tdesign.readers.tables import read_table
from qiskit_tdesign.storage import ARCHIVE_FAULTS

MAX_FILES = 200_000
MAX_ARCHIVE_DEPTH = 2

_DATA_SUFFIXES = {".csv", ".dat", ".gz", ".json", ".jsonl", ".ndjson", ".npy", ".npz", ".tsv"}
_DATA_SUFFIXES |= {".txt", ".zip", ""}
_PROSE = re.compile(r"readme|licen[cs]e|copying|notice|change(log|s)|citation|authors", re.I)
# In a table, a count dict stands in quotes.
_STARTS_DICT = re.compile(r'(?!#)[^"{]*\{')
_UNREADABLE = {
    b"\x80": "a pickle, which could run code and is never loaded. Save the counts as JSON",
    b"QISKIT": "a QPY file, which holds circuits and no counts. Run it with the verify command",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV",
    b"\xff\xfe": "UTF-16 text. Save it as UTF-8",
    b"\xfe\xff": "UTF-16 text. Save it as UTF-8",
}

# A file's name, and what it holds.
Source = tuple[str, list[Part]]


def natural_order(name: object) -> list[tuple[str, int]]:
    """Return a sort key that puts run2 before run10."""
    pieces = re.findall(r"(\D*)(\d{0,100})", str(name).lower())
    return [(text, int(digits or -1)) for text, digits in pieces]


def may_hold_counts(name: PurePath) -> bool:
    """Whether a file in a folder or archive is worth opening, going by its path within it."""
    hidden = any(part.startswith((".", "__", "~$")) for part in name.parts)
    return not hidden and name.suffix.lower() in _DATA_SUFFIXES and not _PROSE.match(name.name)


def check_file_size(size: int, place: str) -> None:
    """Refuse a file too large to parse."""
    if size > MAX_FILE_BYTES:
        raise TDesignError(
            f"{place} is past the limit of {MAX_FILE_BYTES >> 30} GiB for one file. Split it."
        )


def read_file(data: bytes, place: str, finder: Finder, depth: int = 0) -> Iterator[Source]:
    """Yield what a file holds or, for an archive, what each file in it holds."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06", b"\x1f\x8b")):
        yield place, _read_plain(data, place, finder)
        return
    if depth == MAX_ARCHIVE_DEPTH:
        raise TDesignError(f"{place}: Archives are nested past the limit of {depth}. Unpack it.")
    members = _unzip(data, place, finder.allowance) if data[0] == ord("P") else None
    if members is None:
        yield from read_file(_gunzip(data, place, finder.allowance), place, finder, depth + 1)
    elif place.lower().endswith(".npz"):
        yield place, _read_npz(dict(members), place, finder.allowance)
    else:
        names = []
        for name, member in members:
            for source in read_file(member, f"{place}/{name}", finder, depth + 1):
                names += [name] if source[1] else []
                yield source
        refuse_two_versions(names, place)


def _read_plain(data: bytes, place: str, finder: Finder) -> list[Part]:
    if not data or data.isspace():
        raise TDesignError(f"{place} is empty.")
    for magic, what in _UNREADABLE.items():
        if data.startswith(magic):
            raise TDesignError(f"{place} is {what}.")
    if data.startswith(b"\x93NUMPY"):
        with located(place):
            array = read_npy(io.BytesIO(data), finder.allowance)
        return finder.find(array, place)
    if not re.match(rb"""(\xef\xbb\xbf)?\s*"?[{\[]""", data):
        lines = io.TextIOWrapper(io.BytesIO(data), ENCODING, ENCODING_ERRORS)
        if columns := find_columns(takewhile(lambda line: not _STARTS_DICT.match(line), lines)):
            return read_table(data, columns, place, finder)
    if place.lower().endswith((".csv", ".tsv")):
        raise TDesignError(
            f"{place}: Cannot tell what the columns are. Head them circuit, bitstring and count; "
            "or circuit and bitstring, for one shot a row; or with a bit string each, for one "
            "circuit a row."
        )
    return read_document(data.decode(ENCODING, "replace"), place, finder)


def _unzip(data: bytes, place: str, allowance: Allowance) -> Iterator[tuple[str, bytes]]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if "[Content_Types].xml" in archive.namelist():
            raise TDesignError(f"{place} is an Excel workbook or the like. Save it as CSV.")
        members = [
            member
            for member in sorted(archive.infolist(), key=lambda each: natural_order(each.filename))
            if not member.is_dir() and may_hold_counts(PurePath(member.filename))
        ]
        if len(members) > MAX_FILES:
            raise TDesignError(f"{place} holds more than the limit of {MAX_FILES:,} files.")
        with located(place):
            allowance.spend(sum(member.file_size for member in members))
        for member in members:
            check_file_size(member.file_size, f"{place}/{member.filename}")
        for member in members:
            with archive.open(member) as file:
                # By size, so that a member which lies about it is not inflated any further.
                yield member.filename, file.read(member.file_size + 1)
    except ARCHIVE_FAULTS as error:
        raise _damaged(place, error) from None


def _gunzip(data: bytes, place: str, allowance: Allowance) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
    except ARCHIVE_FAULTS as error:
        raise _damaged(place, error) from None
    check_file_size(len(unpacked), place)
    with located(place):
        allowance.spend(len(unpacked))
    return unpacked


def _damaged(place: str, error: Exception) -> TDesignError:
    return TDesignError(f"{place}: The archive is cut short or damaged ({error}). Fetch it again.")


def _read_npz(members: dict[str, bytes], place: str, allowance: Allowance) -> list[Part]:
    files = {name.removesuffix(".npy"): data for name, data in members.items()}

    def array(name: str) -> Part:
        with located(f"{place}[{name!r}]"):
            values = read_npy(io.BytesIO(files[name]), allowance)
        return array_part(values, f"{place}[{name!r}]")

    if "counts" not in files:
        refuse_two_versions(files, place)
        return [array(name) for name in files]
    part = array("counts")
    ideal = files.get("ideal") or files.get("ideal_probabilities")
    if ideal is None or not isinstance(part, Ready):
        return [part]
    with located(place):
        return [Ready(part.counts.replace(ideal=read_npy(io.BytesIO(ideal), allowance)), place)]
