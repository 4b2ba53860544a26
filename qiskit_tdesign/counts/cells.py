"""A table's cells as text, kept as the few distinct values and a number for each cell."""

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.counts.headers import Columns
from qiskit_tdesign.errors import TDesignError

# Spreadsheets on Windows do not write UTF-8. Escaping keeps their accented labels distinct.
ENCODING, ENCODING_ERRORS = "utf-8-sig", "backslashreplace"

_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’\s]\d{3})+")
# Cells are first read as this many bytes, which is several times faster than as Python strings.
_WIDTHS = (8, 16, 32)


@dataclass(frozen=True)
class Cells:
    """Cell i holds `distinct[codes[i]]`, without the spaces around it."""

    codes: Ints
    distinct: list[str]

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Cells":
        """Gather an array of bytes or of strings."""
        import pandas as pd

        if values.dtype.kind == "S":
            codes, found = _factorize_bytes(np.ascontiguousarray(values).ravel())
        else:
            codes, found = pd.factorize(values.ravel())
        texts = (c.decode(ENCODING, ENCODING_ERRORS) if isinstance(c, bytes) else c for c in found)
        return cls(codes.reshape(values.shape), [text.strip() for text in texts])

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

    def numbers(self, *, blank: float) -> Floats:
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

        numbers: Floats = np.array(list(map(number, texts)))[self.codes]
        return numbers


def read_columns(data: bytes, columns: Columns, text: Sequence[int], place: str) -> Any:
    """Return a DataFrame with a row for every line, blank ones too, and numbered columns.

    The columns in `text` are left as text, leading zeros and all. Others may become numbers.
    """
    # One to spare, for a delimiter at the end of each row or a cell too many.
    spare = len(columns.names)
    # Short rows are padded, so a wide header above empty lines could fill the memory.
    if spare > 16 and spare * max(data.count(b"\n"), data.count(b"\r")) > 2**24 + 4 * len(data):
        raise TDesignError(f"{place}: Most rows have far fewer cells than the header's {spare:,}.")
    as_objects = dict.fromkeys([*text, spare], "O")
    sample = _read(data, columns, as_objects, place, rows=max(2, 2048 // spare)) if text else None
    widths = {column: 8 if sample is None else _width(sample[column]) for column in as_objects}
    frame = _read(data, columns, {c: f"S{w}" if w else "O" for c, w in widths.items()}, place)
    if any(_may_be_cut(frame[column].to_numpy(), width) for column, width in widths.items()):
        frame = _read(data, columns, as_objects, place)
    extra = frame.pop(spare).to_numpy()
    empty = extra.dtype.kind == "S" and not np.ascontiguousarray(extra).view(np.uint64).any()
    if not empty and not (blank := Cells.of(extra).blank()).all():
        line = columns.skip + 1 + int(blank.argmin())
        raise TDesignError(f"{place}, line {line}: This row has more cells than the header.")
    return frame


def _read(
    data: bytes, columns: Columns, dtypes: Mapping[int, str], place: str, rows: int | None = None
) -> Any:
    import pandas as pd  # Slow to import, and only tables need it.

    try:
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_csv(
                io.BytesIO(data),
                sep=columns.delimiter,
                skiprows=columns.skip,
                nrows=rows,
                names=range(len(columns.names) + 1),
                index_col=False,
                dtype=dtypes,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                # In one piece, as a piece of a wide table holds very few rows.
                low_memory=len(columns.names) < 64,
                encoding_errors=ENCODING_ERRORS,
            )
    except ValueError as error:
        fault = str(error).split("error:")[-1].strip()
        raise TDesignError(f"{place}: This table is damaged ({fault}).") from None
    if frame.empty:
        raise TDesignError(f"{place}: No circuits: the table has a header and no rows.")
    return frame


def _width(sample: Any) -> int | None:
    longest = max(map(len, sample))
    return next((width for width in _WIDTHS if longest < width), None)


def _may_be_cut(values: NDArray[Any], width: int | None) -> bool:
    if width is None:
        return False
    if values.dtype.kind != "S":
        return max(map(len, values)) >= width
    return bool(np.ascontiguousarray(values).view(np.uint8)[width - 1 :: width].any())


def _factorize_bytes(values: NDArray[np.bytes_]) -> tuple[Ints, list[bytes]]:
    """Number the distinct values eight bytes at a time, since integers hash fast."""
    import pandas as pd

    words = values.view(np.uint64).reshape(len(values), -1)
    codes, first = pd.factorize(words[:, 0], size_hint=1024)
    distinct = first[:, None]
    for column in words.T[1:]:
        word_codes, word = pd.factorize(column, size_hint=1024)
        codes, pairs = pd.factorize(codes * len(word) + word_codes, size_hint=1024)
        distinct = np.column_stack([distinct[pairs // len(word)], word[pairs % len(word)]])
    return codes, np.ascontiguousarray(distinct).view(values.dtype).ravel().tolist()
