"""JSON, JSON Lines and printed Python values."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.assemble import Part
from qiskit_tdesign.readers.decoding import MAX_LITERAL_BYTES, parse_printed
from qiskit_tdesign.readers.records import Finder, refuse_two_versions

# What print() may have put before a value, such as "circuit 3:" or "counts =".
_LABEL = re.compile(
    r"""
    [ \t]* (?= \[ [\[\s'"{] )                 # None, before a list.
    | [^{\n]{0,200}? (?= \[ [\s\[]{0,200} \{ | (?:Counter\()? \{ | " [{\[] )
    | [ \t]* (?= \[ \d )                       # None, unless that was "[3] {".
    """,
    re.VERBOSE,
)
# Larger files come from programs, which do not repeat keys.
_EDITABLE_BYTES = 2**20
_CONTENT_LINE = re.compile(r"^[ \t]*[^#\s]", re.M)
_POSITION = re.compile(r" at line (\d+) column (\d+)$")


def read_document(text: str, place: str, finder: Finder) -> list[Part]:
    """Return the circuits in one value, or in one value a line."""
    start = _first_value(text)
    if start is None:
        return []
    end = text.find("\n", start)
    if end >= 0 and _CONTENT_LINE.search(text, end + 1) and _is_whole(text[start:end]):
        return _read_lines(text, place, finder)
    value = _parse(text[start:], place, text.count("\n", 0, start))
    if len(text) <= _EDITABLE_BYTES:
        _refuse_repeated_keys(text[start:], place)
    return finder.find(value, place)


def _refuse_repeated_keys(text: str, place: str) -> None:
    """Refuse what pasting can leave in JSON, since parsers keep only the last of two keys."""

    def check(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise TDesignError(
                f"{place}: The key {key[:80]!r} stands twice in one dict. Rename one."
            )

    with suppress(ValueError):  # It parsed as printed Python.
        json.loads(text if '"' in text else text.replace("'", '"'), object_pairs_hook=check)


def _first_value(text: str) -> int | None:
    for line in _CONTENT_LINE.finditer(text):
        if label := _LABEL.match(text, line.start()):
            return label.end()
    return None


def _is_whole(line: str) -> bool:
    try:
        parse_printed(line.rstrip(", \r"))
    except ValueError:
        return False
    return True


def _read_lines(text: str, place: str, finder: Finder) -> list[Part]:
    parts: list[Part] = []
    labels: dict[str, None] = {}
    for skipped, line in enumerate(text.split("\n")):
        label = _LABEL.match(line)
        if not _CONTENT_LINE.match(line) or not (label or "}" in line):
            continue
        value = _parse(line[label.end() if label else 0 :].rstrip(", \r"), place, skipped)
        here = f"{place}, line {skipped + 1}"
        found = finder.find(value, here)
        if not found and not value:
            raise TDesignError(f"{here}: This circuit has no counts.")
        if found and label:
            labels[label[0].strip()] = None
        parts += found
    refuse_two_versions(labels, place)
    return parts


def _parse(text: str, place: str, skipped_lines: int) -> Any:
    try:
        return parse_printed(text)
    except ValueError as error:
        fault = str(error)
    if position := _POSITION.search(fault):
        place += f", line {int(position[1]) + skipped_lines}, column {position[2]}"
        fault = fault[: position.start()]
    if fault.startswith("EOF"):
        raise TDesignError(f"{place}: The data are cut short. Save or download the file again.")
    if fault.startswith("recursion"):
        raise TDesignError(f"{place}: The data are nested past the limit.")
    advice = " Save it as JSON." if len(text) > MAX_LITERAL_BYTES else ""
    raise TDesignError(f"{place}: This is neither JSON nor a printed dict ({fault}).{advice}")
