"""CSV and TSV: one outcome a row, one shot a row, or one circuit a row."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.assemble import Part, array_part
from qiskit_tdesign.readers.cells import (
    ENCODING,
    ENCODING_ERRORS,
    Cells,
    read_cells,
    read_plain_grid,
)
from qiskit_tdesign.readers.headers import Columns, split
from qiskit_tdesign.readers.outcomes import spell
from qiskit_tdesign.readers.records import Finder
from qiskit_tdesign.readers.tallies import Tallies

_NOT_A_CIRCUIT = re.compile(r"(grand )?totals?:?|sum|mean|average|#\s.*", re.I)

Locate = Callable[[int], str]


def read_table(data: bytes, columns: Columns, place: str, finder: Finder) -> list[Part]:
    """Return the circuits in a table whose layout is known."""
    table = _Table(data, columns, place)
    if columns.by_outcome:
        return [table.circuit_rows()]
    if columns.outcome is not None:
        return [table.outcome_rows(columns.outcome)]
    assert columns.count is not None
    cells = table.cells([columns.count])[columns.count]
    locate = table.locator(np.zeros(len(cells.codes), bool))
    found = [finder.find(cells.distinct[code], locate(row)) for row, code in enumerate(cells.codes)]
    return [part for parts in found for part in parts]


@dataclass(frozen=True)
class _Table:
    data: bytes
    columns: Columns
    place: str

    def cells(self, wanted: list[int]) -> dict[int, Cells]:
        cells = read_cells(self.data, self.columns, wanted, self.place)
        return dict(zip(wanted, cells, strict=True))

    def locator(self, dropped: Bools) -> Locate:
        """Return a function from a row's position among those kept to its place in the file."""
        if dropped.all():
            raise TDesignError(f"{self.place}: No circuits: the table has no rows of counts.")
        rows = np.flatnonzero(~dropped) if dropped.any() else range(len(dropped))
        first, place = self.columns.skip + 1, self.place
        return lambda row: f"{place}, line {first + rows[row]}"

    def outcome_rows(self, outcome: int) -> Tallies:
        columns = self.columns
        others = columns.unknown if columns.count is None else [columns.count]
        cells = self.cells([outcome, *columns.circuit, *others])
        dropped = reduce(operator.and_, (each.blank() for each in cells.values()))
        dropped = _or_no_circuit(dropped, [cells[each] for each in (outcome, *columns.circuit)])
        locate = self.locator(dropped)
        cells = {column: each.without(dropped) for column, each in cells.items()}
        keys = cells[outcome]
        circuit = self._number_circuits(cells, len(keys.codes), locate)
        if columns.count is None:
            self._refuse_unknown_columns(cells)
            count: Ints | Floats = np.ones(len(circuit), np.uint8)
        else:
            count = cells[columns.count].numbers(blank=np.nan)
            _refuse_repeats(circuit, keys, locate)
        return Tallies(list(map(spell, keys.distinct)), circuit, keys.codes, count, locate)

    def circuit_rows(self) -> Part:
        columns, place = self.columns, self.place
        plain = read_plain_grid(self.data, columns, _NOT_A_CIRCUIT.fullmatch)
        count, locate = self._any_grid() if plain is None else (plain, lambda row: place)
        size = len(columns.by_outcome)
        if columns.numbers_every_outcome and count.min() >= 0 and (count % 1 == 0).all():
            return array_part(count.astype(np.int64), place)
        return Tallies(
            spellings=[columns.by_outcome[column] for column in sorted(columns.by_outcome)],
            circuit=np.broadcast_to(np.arange(len(count), dtype=np.int32)[:, None], count.shape),
            key=np.broadcast_to(np.arange(size, dtype=np.int32), count.shape),
            count=count,
            locate=lambda entry: locate(entry // size),
            registers=(("0", size.bit_length() - 1),) if columns.numbers_every_outcome else None,
        )

    def _any_grid(self) -> tuple[Ints | Floats, Locate]:
        """Read a wide table with gaps, totals, or numbers as a spreadsheet shows them."""
        columns = self.columns
        self._refuse_cut_row()
        wanted: list[int | list[int]] = [
            sorted(columns.by_outcome),
            *columns.circuit,
            *columns.unknown,
        ]
        cells, *rest = read_cells(self.data, columns, wanted, self.place)
        labels, unheaded = rest[: len(columns.circuit)], rest[len(columns.circuit) :]
        for column, each in zip(columns.unknown, unheaded, strict=True):
            if any(each.distinct):
                raise TDesignError(f"{self.place}: Column {column + 1} has values but no heading.")
        dropped = _or_no_circuit(np.asarray(cells.blank().all(axis=1)), labels)
        locate = self.locator(dropped)
        return cells.without(dropped).numbers(blank=0), locate

    def _number_circuits(self, cells: dict[int, Cells], num_rows: int, locate: Locate) -> Ints:
        """Number the circuits in the order in which they first appear."""
        changes = np.zeros(num_rows, bool)
        changes[0] = True
        labels = {column: cells[column] for column in self.columns.circuit}
        for column, label in labels.items():
            _refuse_odd_labels(label, self.columns.names[column], locate)
            changes[1:] |= label.codes[1:] != label.codes[:-1]
        # By runs of rows of one circuit, of which there are far fewer.
        starts = np.flatnonzero(changes)
        numbers: Ints = np.zeros(len(starts), np.int64)
        for label in labels.values():
            numbers = _renumber(numbers * len(label.distinct) + label.codes[starts])
        return np.repeat(numbers.astype(np.int32), np.diff(starts, append=num_rows))

    def _refuse_unknown_columns(self, cells: dict[int, Cells]) -> None:
        for column in self.columns.unknown:
            if len(cells[column].distinct) > 1:
                raise TDesignError(
                    f"{self.place}: Cannot tell what the column {self.columns.names[column]!r} "
                    "holds. Head it 'circuit', 'count' or 'shot', or remove it."
                )

    def _refuse_cut_row(self) -> None:
        # A missing cell reads as an empty one, which here counts as 0.
        start = max(self.data.rfind(b"\n"), self.data.rfind(b"\r")) + 1
        cells = split(self.data[start:].decode(ENCODING, ENCODING_ERRORS), self.columns.delimiter)
        if any(cells) and len(cells) <= max(self.columns.by_outcome) and cells[0][:1] != "#":
            line = len(self.data.splitlines())
            raise TDesignError(f"{self.place}, line {line}: The row is cut short. Save it again.")


def _renumber(values: Ints) -> Ints:
    import pandas as pd

    return np.asarray(pd.factorize(values)[0])


def _or_no_circuit(dropped: Bools, labels: Iterable[Cells]) -> Bools:
    """Add the rows of comments and totals to `dropped`."""
    for label in labels:
        dropped = dropped | label.matching(_NOT_A_CIRCUIT.fullmatch)
    return dropped


def _refuse_odd_labels(label: Cells, heading: str, locate: Locate) -> None:
    """Refuse a gap, or a word among numbers: either would split a circuit in two."""
    numbered = 2 * sum(map(str.isdigit, label.distinct)) > len(label.distinct)
    odd = label.matching(lambda cell: not (cell.isdigit() and cell.isascii() if numbered else cell))
    if any(label.distinct) and odd.any():
        cell = label.distinct[label.codes[odd.argmax()]]
        fault = f"{cell!r} among numbers" if cell else "empty"
        raise TDesignError(
            f"{locate(int(odd.argmax()))}: The cell under {heading!r} is {fault}. "
            "Name the circuits in one way, in every row."
        )


def _refuse_repeats(circuit: Ints, keys: Cells, locate: Locate) -> None:
    size = len(keys.distinct)
    pairs: Ints = circuit.astype(np.int32 if (int(circuit.max()) + 1) * size < 2**31 else np.int64)
    pairs *= size
    pairs += keys.codes
    in_order = np.sort(pairs)
    repeated = in_order[1:][in_order[1:] == in_order[:-1]]
    if repeated.size:
        first, second = np.flatnonzero(pairs == repeated[0])[:2]
        raise TDesignError(
            f"{locate(second)}: This circuit already has a count for this outcome, at "
            f"{locate(first)}. Tell circuits apart in a column headed 'circuit'."
        )
