"""A table's cells as text, kept as the few distinct values and a number for each cell."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats, Ints

_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’\s]\d{3})+")


class Cells(NamedTuple):
    """Cell i holds `distinct[codes[i]]`, without the spaces around it."""

    codes: Ints
    distinct: list[str]

    @classmethod
    def of(cls, values: Any) -> "Cells":
        """Take a list, a pandas column or a block of them. What is missing becomes empty."""
        if isinstance(values, list):
            codes, found = numbered(values)
            texts = ["" if each is None else str(each) for each in found]
        else:
            import pandas as pd  # Slow to import, and only tables need it.

            codes, found = pd.factorize(values if values.ndim == 1 else values.to_numpy().ravel())
            texts, codes = (
                [*map(str, found), *[""] * bool((codes < 0).any())],
                codes.reshape(values.shape),
            )
        return cls.joined([cls(codes, texts)])

    @classmethod
    def joined(cls, pieces: Iterable["Cells"]) -> "Cells":
        """Put rows under each other."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        codes = [
            np.array([numbers[text.strip()] for text in piece.distinct], np.int32).take(piece.codes)
            for piece in pieces
        ]
        return cls(np.concatenate(codes), list(numbers))

    def matching(self, test: Callable[[str], object]) -> Bools:
        """Return which cells pass a test."""
        passed = np.array([bool(test(cell)) for cell in self.distinct], bool)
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

    def numbers(self, *, blank: float = np.nan) -> Ints | Floats:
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


def numbered(values: Sequence[Any]) -> tuple[Ints, list[Any]]:
    """Number the distinct values as they first come, and return them too."""
    numbers: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, values), np.int32, len(values)), list(numbers)
