"""A table's cells as text, kept as the few distinct values and a number for each cell."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.headers import Columns

# Spreadsheets on Windows do not write UTF-8. Escaping keeps their accented labels distinct.
ENCODING, ENCODING_ERRORS = "utf-8-sig", "backslashreplace"

_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’\s]\d{3})+")
# Cells are first read as this many bytes, which is several times faster than as Python strings.
_WIDTHS = (8, 16, 32)
# Enough that pandas' overhead is small, and few enough to stay in cache.
_ROWS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Cells:
    """Cell i holds `distinct[codes[i]]`, without the spaces around it."""

    codes: Ints
    distinct: list[str]

    def matching(self, test: Callable[[str], object]) -> Bools:
        """Return which cells pass a test."""
        passed = np.array([bool(test(cell)) for cell in self.distinct])
        matching: Bools = passed[self.codes] if passed.any() else np.zeros(self.codes.shape, bool)
        return matching

    def blank(self) -> Bools:
        """Return which cells are empty."""
        return self.matching(lambda cell: not cell)

    def without(self, rows: Bools) -> "Cells":
        """Drop some rows, and the values that only they held."""
        if not rows.any():
            return self
        codes = self.codes[~rows]
        used = np.bincount(codes.ravel(), minlength=len(self.distinct)) > 0
        distinct = [cell for cell, kept in zip(self.distinct, used, strict=True) if kept]
        return Cells((np.cumsum(used) - 1)[codes], distinct)

    def numbers(self, *, blank: float) -> Ints | Floats:
        """Read the cells as counts, as spreadsheets write them. What is no number becomes NaN."""
        texts = [cell.strip("'") for cell in self.distinct]
        # Without whole numbers beside it, 1.234 is a decimal. So is 1,000 if all end in ,000.
        plain = any(text.isdigit() for text in texts)
        padded = all(text.endswith(",000") for text in texts if text)

        def number(text: str) -> float:
            if _GROUPED.fullmatch(text) and not padded and (plain or "." not in text):
                text = re.sub(r"\D", "", text)
            elif re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+", text):
                text = text.replace(",", "")
            try:
                return float(text.replace(",", ".")) if text else blank
            except ValueError:
                return np.nan

        numbers = np.array(list(map(number, texts)), float)
        if all(0 <= each < 2**32 and each.is_integer() for each in numbers):
            numbers = numbers.astype(np.uint32)
        return np.asarray(numbers.take(self.codes))


def read_plain_grid(
    data: bytes, columns: Columns, is_other: Callable[[str], object]
) -> Ints | None:
    """Return a wide table's counts, if all are plain integers and no label `is_other`.

    This is several times faster than `read_cells`, which can say what is wrong and where.
    """
    # Labels become 0, or -1 if they are not a circuit's.
    labels: Any = dict.fromkeys(columns.circuit, lambda cell: -bool(is_other(cell.strip())))
    try:
        with warnings.catch_warnings(action="error"):
            grid: Ints = np.loadtxt(
                io.TextIOWrapper(io.BytesIO(data), ENCODING, ENCODING_ERRORS),
                np.int32,
                comments=None,
                delimiter=columns.delimiter,
                converters=labels,
                skiprows=columns.skip,
                quotechar='"',
                ndmin=2,
            )
    except (ValueError, Warning):
        return None
    if columns.unknown or grid.shape[1] != len(columns.names) or grid.min() < 0:
        return None
    return grid[:, min(columns.by_outcome) : max(columns.by_outcome) + 1]


def read_cells(
    data: bytes, columns: Columns, wanted: Sequence[int | list[int]], place: str
) -> list[Cells]:
    """Return each wanted column, or block of columns, with a row for every line, blank or not."""
    # One to spare, for a delimiter at the end of each row or a cell too many.
    spare = len(columns.names)
    # Short rows are padded, so a wide header above empty lines could fill the memory.
    if spare > 16 and spare * max(data.count(b"\n"), data.count(b"\r")) > 2**24 + 4 * len(data):
        raise TDesignError(f"{place}: Most rows have far fewer cells than the header's {spare:,}.")
    groups = [np.atleast_1d(group).tolist() for group in (*wanted, spare)]
    try:
        with warnings.catch_warnings(action="ignore"):
            sample = next(_frames(data, columns, "O", rows=max(2, 2048 // spare)))
            widths = [_width(sample[group].to_numpy().ravel()) for group in groups]
            cells = _read_groups(data, columns, groups, widths)
            cells = cells or _read_groups(data, columns, groups, [None] * len(groups))
    except ValueError as error:
        fault = str(error).split("error:")[-1].strip()
        raise TDesignError(f"{place}: This table is damaged ({fault}).") from None
    *cells, extra = cells
    if not len(extra.codes):
        raise TDesignError(f"{place}: No circuits: the table has a header and no rows.")
    if any(extra.distinct):
        line = columns.skip + 1 + int(extra.blank().argmin())
        raise TDesignError(f"{place}, line {line}: This row has more cells than the header.")
    return [
        each if isinstance(group, list) else Cells(each.codes[:, 0], each.distinct)
        for each, group in zip(cells, wanted, strict=True)
    ]


def _read_groups(
    data: bytes, columns: Columns, groups: list[list[int]], widths: Sequence[int | None]
) -> list[Cells]:
    """Read groups of columns as bytes of these widths. Return nothing if a cell might be longer."""
    kinds = [f"S{width}" if width else "O" for width in widths]
    dtypes = {column: kind for group, kind in zip(groups, kinds, strict=True) for column in group}
    numberings: list[dict[Any, int]] = [defaultdict(count().__next__) for _ in groups]
    pieces: list[list[Ints]] = [[] for _ in groups]
    for frame in _frames(data, columns, dtypes, rows=_ROWS_AT_ONCE):
        for at, group in enumerate(groups):
            values = np.column_stack([np.asarray(frame[column], kinds[at]) for column in group])
            codes, found = _factorize(values.ravel())
            if max(map(len, found), default=0) == widths[at]:
                return []
            numbers = np.fromiter(map(numberings[at].__getitem__, found), np.int32)
            pieces[at].append(numbers.take(codes).reshape(values.shape))
    return [_cells(*each) for each in zip(pieces, numberings, strict=True)]


def _cells(pieces: list[Ints], found: Iterable[bytes | str]) -> Cells:
    texts = [c.decode("utf-8", ENCODING_ERRORS) if isinstance(c, bytes) else c for c in found]
    distinct = {text: code for code, text in enumerate(dict.fromkeys(map(str.strip, texts)))}
    codes = np.concatenate(pieces)
    if len(distinct) < len(texts):
        codes = np.array([distinct[text.strip()] for text in texts], np.int32).take(codes)
    return Cells(codes, list(distinct))


def _frames(data: bytes, columns: Columns, dtypes: object, *, rows: int) -> Iterator[Any]:
    import pandas as pd  # Slow to import, and only tables need it.

    with pd.read_csv(
        io.BytesIO(data),
        sep=columns.delimiter,
        skiprows=columns.skip,
        chunksize=rows,
        names=range(len(columns.names) + 1),
        index_col=False,
        dtype=dtypes,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        encoding_errors=ENCODING_ERRORS,
    ) as frames:
        yield from frames


def _width(sample: Iterable[str]) -> int | None:
    longest = max(map(len, sample), default=0)
    return next((width for width in _WIDTHS if longest < width), None)


def _factorize(values: NDArray[Any]) -> tuple[Ints, list[Any]]:
    """Number the distinct values: bytes eight at a time, since integers hash fast."""
    import pandas as pd

    if values.dtype.kind != "S":
        codes, found = pd.factorize(values)
        return codes, found.tolist()
    words = values.view(np.uint64).reshape(len(values), values.itemsize // 8)
    codes, first = _factorize_words(words[:, 0])
    distinct = first[:, None]
    for column in words.T[1:]:
        word_codes, word = _factorize_words(column)
        codes, pairs = _factorize_words(codes * len(word) + word_codes)
        distinct = np.column_stack([distinct[pairs // len(word)], word[pairs % len(word)]])
    return codes, np.ascontiguousarray(distinct).view(values.dtype).ravel().tolist()


def _factorize_words(words: Ints) -> tuple[Ints, Ints]:
    import pandas as pd

    changes = words[1:] != words[:-1]
    if not len(words) or 16 * np.count_nonzero(changes) > len(words):
        codes, distinct = pd.factorize(words, size_hint=4096)
        return codes, distinct
    # A circuit's name repeats down many rows, and only the first of them need be looked up.
    starts = np.append(0, np.flatnonzero(changes) + 1)
    codes, distinct = pd.factorize(words[starts])
    return np.repeat(codes, np.diff(starts, append=len(words))), distinct
