"""Text that holds one value, or one value a line."""

import re
from itertools import groupby
from typing import Any

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.labels import Labelled, in_labels
from qiskit_tdesign.readers.parts import Dicts, Part, Place, is_count_dict
from qiskit_tdesign.readers.printed import MAY_HOLD_COUNTS, RepeatedKeyError, parse

# What print() may have put before a value, such as "circuit 3:" or "counts =".
_LABEL = re.compile(
    r"""
    [ \t]* (?= \[ [\[\s'"{(] | \[? array\( )  # None, before a list.
    | [^{\n]{0,200}? (?= \[ [\s\[]{0,200} (?:Counter\()? \{ | (?:Counter\()? \{ | " [{\[] )
    | [ \t]* (?= \[ \d )                       # None, unless that was "[3] {".
    """,
    re.VERBOSE,
)
_CONTENT_LINE = re.compile(r"^[ \t]*[^#\s]", re.M)
_POSITION = re.compile(r" at line (\d+) column (\d+)$")


def read_document(text: str, at: Place, *, is_json: bool) -> list[Part]:
    """Return the circuits in a text. Unless it `is_json`, it may be a log with other lines."""
    starts = (_LABEL.match(text, line.start()) for line in _CONTENT_LINE.finditer(text))
    if not (first := next(filter(None, starts), None)):
        return []
    start, end = first.end(), text.find("\n", first.end())
    more = end >= 0 and _CONTENT_LINE.search(text, end + 1)
    if not (more and _is_whole(text[start:end])):
        try:
            value = _parsed(text[start:], at.text, text.count("\n", 0, start))
            return at.find(_under(first[0], value), bare=True)
        except _SyntaxError:
            line = text[start:end]
            runs_on = line.count("{") + line.count("[") > line.count("}") + line.count("]")
            if is_json or (runs_on and MAY_HOLD_COUNTS.search(text)):
                raise
    return _read_lines(text, at, is_json)


class _SyntaxError(TDesignError):
    """Text that is no value."""


def _is_whole(line: str) -> bool:
    try:
        parse(line.rstrip(", \r"))
    except ValueError:
        return False
    return True


def _read_lines(text: str, at: Place, is_json: bool) -> list[Part]:
    lines = []
    for skipped, line in enumerate(text.split("\n")):
        if not _CONTENT_LINE.match(line):
            continue
        label = "" if line[0] == "{" else (start := _LABEL.match(line)) and start[0]
        try:
            value = _parsed(line[len(label or "") :].rstrip(", \r"), at.text, skipped)
        except _SyntaxError:
            braces = "{" in line or "}" in line
            if (is_json and label is not None) or (braces and MAY_HOLD_COUNTS.search(line)):
                raise
            continue
        if label is not None:
            lines.append((label.strip(" \t:="), _under(label, value), f", line {skipped + 1}"))
            if not value:
                raise TDesignError(f"{at.text}{lines[-1][2]}: This circuit has no counts.")
    found: Labelled = []
    # Records of one kind that follow each other are a list.
    for (label, fields), run in groupby(lines, lambda line: (line[0], _fields_of(line[1]))):
        _, values, steps = zip(*run, strict=True)
        if fields == ():
            found.append((label, [Dicts.of(values, at.text, step=steps.__getitem__)]))
        elif fields and len(values) > 1:
            found.append((label, at.find(values, f", from{steps[0][1:]}", bare=True)))
        else:
            found += [
                (label, at.find(*each, bare=True)) for each in zip(values, steps, strict=True)
            ]
    return in_labels(found, at.text, at.search)


def _fields_of(value: Any) -> tuple[str, ...] | None:
    """Return a record's fields, none for a count dict, and None for any other value."""
    return () if is_count_dict(value) else tuple(value) if isinstance(value, dict) else None


def _under(label: str, value: Any) -> Any:
    """Keep the one label that tells a format."""
    return {"measurement_counts": value} if "measurement_counts" in label else value


def _parsed(text: str, place: str, skipped_lines: int) -> Any:
    try:
        return parse(text)
    except RepeatedKeyError as error:
        raise TDesignError(f"{place}: {error}") from None
    except ValueError as error:
        fault = str(error)
    if position := _POSITION.search(fault):
        place += f", line {int(position[1]) + skipped_lines}, column {position[2]}"
        fault = fault[: position.start()]
    if fault.startswith("EOF"):
        raise _SyntaxError(f"{place}: The data are cut short. Save or download the file again.")
    if fault.startswith("recursion"):
        raise _SyntaxError(f"{place}: The data are nested past the limit.")
    raise _SyntaxError(f"{place}: This is neither JSON nor a printed dict ({fault}).")
