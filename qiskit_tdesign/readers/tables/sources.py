"""The cells of a CSV file, a workbook, a DataFrame, or a list of flat records."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any

from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.labels import Labelled, in_labels
from qiskit_tdesign.readers.outcomes import looks_like_outcome
from qiskit_tdesign.readers.parts import Likely, Part, Place, Unread
from qiskit_tdesign.readers.tables.cells import Cells
from qiskit_tdesign.readers.tables.columns import MAX_TITLE_LINES, Columns, find_columns, of_header
from qiskit_tdesign.readers.tables.layouts import Table, needed
from qiskit_tdesign.unpacking import Archive

# Spreadsheets on Windows do not write UTF-8. Escaping keeps their accented labels distinct.
ENCODING, ENCODING_ERRORS = "utf-8-sig", "backslashreplace"
MAX_SHEET_CELLS = 2**25
_CELLS_AT_ONCE = 2**21
# In a table, a count dict stands in quotes.
_STARTS_DICT = re.compile(r'(?!#)[^"{]*\{')


def read_csv(data: bytes, at: Place) -> list[Part] | None:
    """Read delimited text, or decline text that has no rows of a table."""
    text = io.TextIOWrapper(io.BytesIO(data), ENCODING, ENCODING_ERRORS)
    first = list(islice(text, MAX_TITLE_LINES))
    lines = list(takewhile(lambda line: not _STARTS_DICT.match(line), first))
    if not (found := find_columns((_split(line), _delimiter(line) == " ") for line in lines)):
        return None
    number, columns = found
    if len(lines) < len(first) and not columns.headed:  # A log that opens with some numbers.
        return None
    import pandas as pd  # Slow to import, and only tables need it.

    skip, width = number + columns.headed, len(columns.names)
    # Short rows are padded, so a wide header above empty lines could fill the memory.
    if width * max(data.count(b"\n"), data.count(b"\r")) > 2**24 + 16 * len(data):
        raise TDesignError(f"{at.text}: Most rows have far fewer cells than the first's {width:,}.")
    last = _split(data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :].decode(errors="replace"))
    # A missing cell reads as an empty one, which under an outcome counts as 0.
    if any(last) and len(last) <= max(columns.by_outcome, default=0) and last[0][:1] != "#":
        raise TDesignError(f"{at.text}, line {len(data.splitlines())}: The row is cut short.")
    try:
        with warnings.catch_warnings(action="ignore"):
            frames = pd.read_csv(
                io.BytesIO(data),
                sep=_delimiter(lines[number]) if width > 1 else ",",
                skiprows=skip,
                chunksize=_CELLS_AT_ONCE // width + 1,
                names=range(width + 1),  # One to spare, for a delimiter or a cell too many.
                index_col=False,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                encoding_errors=ENCODING_ERRORS,
            )
            cells = _cells(frames, needed(columns) | {width: width})
    except ValueError as error:
        fault = str(error).split("error:")[-1].strip()
        raise TDesignError(f"{at.text}: This table is damaged ({fault}).") from None
    if any((spare := cells.pop(width)).distinct):
        line = skip + 1 + int(spare.blank().argmin())
        raise TDesignError(f"{at.text}, line {line}: This row has more cells than the header.")
    return _parts(columns, cells, at, lambda row: f", line {skip + 1 + row}")


def read_workbook(data: bytes, archive: Archive | None, at: Place) -> list[Part]:
    """Read each sheet of an Excel workbook that is a table of counts."""
    import pandas as pd

    with located(at.text):
        for name in filter(re.compile(r"xl/").match, archive.sizes if archive else ()):
            _check_extent(archive.read(name) if archive else b"")
    try:
        options = {"header": None, "dtype": object, "na_filter": False, "engine": "calamine"}
        with warnings.catch_warnings(action="ignore"):
            sheets = pd.read_excel(io.BytesIO(data), sheet_name=None, **options)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # The parser fails in many ways, Rust panics among them.
        raise TDesignError(f"{at.text} is no Excel workbook, or is damaged ({error}).") from None
    found: Labelled = []
    for name, sheet in sheets.items():
        here = at._replace(text=f"{at.text}, sheet {name!r}")
        top = sheet[:MAX_TITLE_LINES].to_numpy()
        rows = (([str(cell).strip() for cell in row], False) for row in top)
        if header := find_columns(rows):
            skip = header[0] + header[1].headed
            cells = _cells([sheet[skip:]], needed(header[1]))
            parts = _parts(header[1], cells, here, lambda row, top=skip: f", row {top + 1 + row}")  # type: ignore[misc]
            found.append((name, parts))
        elif sheet.size:
            found.append((name, unknown_columns(here)))
    return in_labels(found, at.text, at.search)


def read_frame(frame: Any, at: Place) -> list[Part] | None:
    """Read a pandas DataFrame, whose index may name its circuits or its outcomes."""
    if hasattr(frame, "to_frame") and hasattr(frame, "to_dict"):  # A Series.
        return at.find(frame.tolist() if _is_counting(frame.index) else frame.to_dict(), bare=True)
    if not hasattr(frame, "reset_index"):
        return None
    frame = frame if _is_counting(frame.index) else frame.reset_index(allow_duplicates=True)
    if not (columns := of_header([str(name).strip() for name in frame.columns])):
        return unknown_columns(at)
    frame = frame.set_axis(range(frame.shape[1]), axis=1)
    if len(frame):  # Dicts and lists in cells cannot be numbered as they are.
        nested = [key for key in frame if isinstance(frame[key].iloc[0], dict | list)]
        frame[nested] = frame[nested].map(str)
    return _parts(columns, _cells([frame], needed(columns)), at, lambda row: f", row {row}")


def read_records(records: Sequence[Any], at: Place) -> list[Part] | None:
    """Read a list of dicts that each hold one outcome."""
    first = records[0]
    if not isinstance(first, dict) or not all(map(_is_cell, first.values())):
        return None
    return _by_column(first, lambda name: [each.get(name) for each in records], at)


def read_columns(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read a dict of equally long lists, as `DataFrame.to_dict("list")` gives."""
    lists = {name: each for name, each in record.items() if isinstance(each, list) and each}
    if len(lists) < 2 or len(set(map(len, lists.values()))) > 1:
        return None
    first = {name: each[0] for name, each in lists.items()}
    return _by_column(first, lists.__getitem__, at) if all(map(_is_cell, first.values())) else None


def read_split(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read what pandas writes with orient="split"."""
    if record.keys() != {"columns", "index", "data"}:
        return None
    import pandas as pd

    return read_frame(pd.DataFrame(**record), at)


def _is_cell(value: Any) -> bool:
    """Whether a value is plain, or one outcome as a list of bits."""
    if isinstance(value, list):
        return all(type(bit) is int and bit in (0, 1) for bit in value)
    return not (isinstance(value, dict) or (isinstance(value, str) and value.startswith("{")))


def unknown_columns(at: Place) -> list[Part]:
    """Return the refusal of a table that may well be of other things."""
    return Unread.of(
        TDesignError(
            f"{at.text}: Cannot tell what the columns are. Head them circuit, bitstring and count; "
            "or circuit and bitstring, for one shot a row; or with a bit string each, for one "
            "circuit a row."
        )
    )


def _by_column(first: dict[Any, Any], column: Callable[[Any], Any], at: Place) -> list[Part] | None:
    names, row = list(first), list(first.values())
    columns = of_header(list(map(str, names)))
    if not columns or not columns.outcome or not looks_like_outcome(str(row[columns.outcome[0]])):
        return None
    if len(columns.outcome) > 1 and len(str(row[columns.outcome[0]])) > 1:  # No single qubit's.
        return None
    values = {key: column(names[key]) for key in needed(columns)}
    cells = {
        key: Cells.of(list(map(str, each)) if isinstance(each[0], list) else each)
        for key, each in values.items()
    }
    return _parts(columns, cells, at, lambda row: f"[{row}]")


def _parts(
    columns: Columns, cells: dict[int, Cells], at: Place, locate: Callable[[int], str]
) -> list[Part]:
    """One everyday word, such as "result", does not make a table surely one of counts."""
    named = "bit" in "".join(columns.names).lower() or len(columns.outcome) > 1
    doubtful = bool(columns.outcome) and not (named or columns.counts or columns.shots)
    try:
        parts = Table(columns, cells, at, locate).parts()
    except TDesignError as error:
        if doubtful:
            return Unread.of(error)
        raise
    if doubtful:
        outcomes = any(map(looks_like_outcome, cells[columns.outcome[0]].distinct[:9]))
        parts[0].likely = Likely.DOUBTFUL if outcomes else Likely.UNLIKELY
    return parts


def _cells(frames: Iterable[Any], groups: Mapping[int, int | list[int]]) -> dict[int, Cells]:
    pieces = [[Cells.of(frame[group]) for group in groups.values()] for frame in frames]
    return dict(zip(groups, map(Cells.joined, zip(*pieces, strict=True)), strict=True))


def _check_extent(xml: bytes) -> None:
    """Refuse a sheet with a cell so far out that the empty ones before it would fill the memory."""
    named = set(re.findall(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})""", xml))
    letters = max(named, key=lambda each: (len(each), each.upper()), default=b"")
    rows = max(map(int, set(re.findall(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,20})""", xml))), default=0)
    columns = 0
    for letter in letters.upper():
        columns = 26 * columns + letter - 64
    if rows * columns > MAX_SHEET_CELLS:
        raise TDesignError(f"A sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells.")


def _is_counting(index: Any) -> bool:
    return index.names == [None] and index.dtype.kind in "iu"


def _delimiter(line: str) -> str:
    outside = re.sub(r'"[^"]*"', "", line)
    return max("\t;,|", key=outside.count) if re.search("[\t;,|]", outside) else " "


def _split(line: str) -> list[str]:
    try:
        rows: Iterator[list[str]] = csv.reader(
            [line.rstrip(" \r\n")], delimiter=_delimiter(line), skipinitialspace=True
        )
        return [cell.strip() for cell in next(rows)]
    except csv.Error:
        return []
