"""The circuits in a table: one outcome, one shot, one circuit or one count dict a row."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.formats.arrays import read_array
from qiskit_tdesign.readers.labels import NOT_A_CIRCUIT, in_labels, numeric_order, wanted
from qiskit_tdesign.readers.outcomes import LISTED, Style, spell
from qiskit_tdesign.readers.parts import Entries, Part, Place
from qiskit_tdesign.readers.tables.cells import Cells, numbered
from qiskit_tdesign.readers.tables.columns import Columns

# The key of the block of columns that outcomes head.
GRID = -1


def needed(columns: Columns) -> dict[int, int | list[int]]:
    """Return the columns to read, by the keys under which `Table` takes them."""
    rest = columns.ids + (columns.unknown if not columns.counts else [])
    used = (columns.outcome, columns.counts, columns.shots, columns.probability, columns.circuit)
    singles: dict[int, int | list[int]] = {at: at for each in (*used, rest) for at in each}
    return singles | ({GRID: list(columns.by_outcome)} if columns.by_outcome else {})


class Table:
    """The rows that hold data. `locate` says where a row stood among all of them."""

    def __init__(
        self, columns: Columns, cells: Mapping[int, Cells], at: Place, locate: Callable[[int], str]
    ) -> None:
        blanks = (
            [cells[GRID].blank().all(axis=1)] if GRID in cells else map(Cells.blank, cells.values())
        )
        dropped = np.asarray(reduce(np.logical_and, blanks))
        for label in (*columns.outcome, *columns.circuit):
            dropped |= cells[label].matching(NOT_A_CIRCUIT.fullmatch)
        if dropped.all():
            raise TDesignError(f"{at.text}: No circuits: the table has no rows of counts.")
        rows: Any = np.flatnonzero(~dropped) if dropped.any() else range(len(dropped))
        ids = [column for column in columns.ids if len(cells[column].distinct) < len(rows) / 2]
        ids = [each for each in ids if (np.diff(cells[each].codes) == 0).mean() > 1 / 2]
        self.columns = replace(columns, circuit=columns.circuit + ids)
        self.at, self.size = at, len(rows)
        self.cells = {column: each.without(dropped) for column, each in cells.items()}
        self._step: Callable[[int], str] = lambda row: locate(rows[row])

    def locate(self, row: int) -> str:
        """Return where one of the rows that hold data stands in the source."""
        return self.at.text + self._step(row)

    def parts(self) -> list[Part]:
        """Return the table's circuits."""
        if self.columns.by_outcome:
            return self._circuit_rows()
        if self.columns.outcome:
            return [self._outcome_rows()]
        dicts = self.cells[self._only(self.columns.counts)]
        names = self._names(np.arange(self.size)) or [""] * self.size
        found = [
            (name, self.at.find(dicts.distinct[code], self._step(row)))
            for row, (name, code) in enumerate(zip(names, dicts.codes, strict=True))
        ]
        return in_labels(found, self.at.text, self.at.search)

    def _circuit_rows(self) -> list[Part]:
        columns = self.columns
        for column in columns.unknown:
            if any(self.cells[column].distinct):
                raise TDesignError(
                    f"{self.at.text}: Column {column + 1} has values but no heading."
                )
        count = self.cells[GRID].numbers(blank=0 if columns.headed else np.nan)
        names, size = self._names(np.arange(self.size)), count.shape[1]
        if not columns.headed or (columns.numbers_every_outcome and np.isin(count, (0, 1)).all()):
            return read_array(count, self.at._replace(bare=True))
        if columns.numbers_every_outcome and names and re.fullmatch("0[01]+", min(names)):
            raise TDesignError(f"{self.at.text}: The rows look like outcomes. Transpose the table.")
        order = np.asarray(numeric_order(names) if names else range(self.size))
        registers = (("0", size.bit_length() - 1),) if columns.numbers_every_outcome else None
        keys = [hex(int(key)) if registers else key for key in columns.by_outcome.values()]
        entries = Entries(
            place=self.at.text,
            style=Style("a table of one circuit a row", registers=registers),
            size=self.size,
            names=names and [names[row] for row in order],
            shots=next((self.cells[at].numbers()[order].tolist() for at in columns.shots), None),
            spellings=keys,
            circuit=np.broadcast_to(np.arange(self.size, dtype=np.int32)[:, None], count.shape),
            key=np.broadcast_to(np.arange(size, dtype=np.int32), count.shape),
            count=count[order],
            locate=lambda entry: self.locate(order[entry // size]),
        )
        return [entries]

    def _outcome_rows(self) -> Entries:
        columns, keys = self.columns, self._keys()
        circuit, firsts = self._circuits()
        counted, shots = self._counted(circuit, firsts)
        count: Ints | Floats = np.ones(self.size, np.uint8)
        if counted:
            count = self.cells[counted[0]].numbers()
            self._refuse_repeats(circuit, keys)
        used = (columns.names[at] for at in (*columns.circuit, *columns.outcome, *counted))
        return Entries(
            place=self.at.text,
            style=Style("a table" + f" by its columns {', '.join(used)}" * columns.headed),
            size=len(firsts),
            names=self._names(firsts),
            shots=shots,
            spellings=list(map(spell, keys.distinct)),
            circuit=circuit,
            key=keys.codes,
            count=count,
            locate=self.locate,
        )

    def _keys(self) -> Cells:
        if len(self.columns.outcome) == 1:
            return self.cells[self.columns.outcome[0]]
        qubits = [self.cells[column] for column in self.columns.outcome]
        bits = [np.array(list(map(spell, each.distinct)))[each.codes].tolist() for each in qubits]
        return Cells.of([f"{LISTED}{', '.join(shot)})" for shot in zip(*bits, strict=True)])

    def _circuits(self) -> tuple[Ints, Ints]:
        """Return each row's circuit, and each circuit's first row."""
        changes = np.zeros(self.size, bool)
        changes[0] = True
        labels = [self.cells[column] for column in self.columns.circuit]
        for column, label in zip(self.columns.circuit, labels, strict=True):
            self._refuse_odd_labels(label, self.columns.names[column])
            changes[1:] |= label.codes[1:] != label.codes[:-1]
        # By runs of rows of one circuit, of which there are far fewer.
        starts = np.flatnonzero(changes)
        runs = list(zip(*(label.codes[starts].tolist() for label in labels), strict=True)) or [()]
        numbers, _ = numbered(runs)
        firsts = starts[np.unique(numbers, return_index=True)[1]]
        order = np.asarray(numeric_order(self._names(firsts) or [""]))
        circuits = np.argsort(order).astype(np.int32)[numbers]
        return np.repeat(circuits, np.diff(starts, append=self.size)), firsts[order]

    def _names(self, rows: Ints) -> list[str] | None:
        labels = (self.cells[column] for column in self.columns.circuit)
        words = [[each.distinct[code] for code in each.codes[rows].tolist()] for each in labels]
        # A label that all rows share, such as their depth, is no part of a name.
        names = list(map(" ".join, zip(*(w for w in words if len(set(w)) > 1), strict=True)))
        return names or None

    def _counted(self, circuit: Ints, firsts: Ints) -> tuple[list[int], list[float] | None]:
        """Return the column of counts, unless rows are shots, and any shots of each circuit."""
        columns, cells = self.columns, self.cells
        # What never varies within a circuit is the circuit's, and no count.
        steady = [
            c for c in columns.shots if (cells[c].codes == cells[c].codes[firsts][circuit]).all()
        ]
        shots = [cells[c].numbers()[firsts].tolist() for c in steady if len(columns.names[c]) > 1]
        varying = [column for column in columns.shots if column not in steady]
        if candidates := columns.counts + varying or columns.probability * bool(
            shots or self.at.search.reading.shots
        ):
            return [self._only(candidates)], shots[0] if shots else None
        for column in (*columns.probability, *columns.unknown):
            if len(cells[column].distinct) > 1:
                raise TDesignError(
                    f"{self.at.text}: Cannot tell what the column {columns.names[column]!r} holds. "
                    "Head it 'circuit', 'count' or 'shot', or remove it. Probabilities need a "
                    "column 'shots', or shots= (--shots)."
                )
        # Single shots repeat their outcomes, and counts that happen to be equal do not.
        return steady[:1] if steady and not self._repeats(circuit, self._keys()).size else [], None

    def _only(self, candidates: list[int]) -> int:
        names = wanted((self.columns.names[column] for column in candidates), self.at.search)
        left = [column for column in candidates if self.columns.names[column] in names]
        values = {column: self.cells[column].numbers() for column in left if len(left) > 1}
        # Beside whole numbers, a frequency is a share.
        left = [column for column in values if (values[column] % 1 == 0).all()] or left
        for other in left[1:]:
            if not np.array_equal(values[other], values[left[0]], equal_nan=True):
                one, two = self.columns.names[left[0]], self.columns.names[other]
                raise TDesignError(
                    f"{self.at.text}: The counts could be the column {one!r} or {two!r}. Say "
                    f'which, as with only="{one}" (--only).'
                )
        return (left or candidates)[0]

    def _refuse_odd_labels(self, label: Cells, heading: str) -> None:
        """Refuse a gap, or a word among numbers: either would split a circuit in two."""
        digits = 2 * sum(map(str.isdigit, label.distinct)) > len(label.distinct)
        odd = label.matching(
            lambda cell: not (cell.isdigit() and cell.isascii() if digits else cell)
        )
        if any(label.distinct) and odd.any():
            cell = label.distinct[label.codes[odd.argmax()]]
            fault = f"{cell!r} among numbers" if cell else "empty"
            raise TDesignError(
                f"{self.locate(int(odd.argmax()))}: The cell under {heading!r} is {fault}. "
                "Name the circuits in one way, in every row."
            )

    def _repeats(self, circuit: Ints, keys: Cells) -> Ints:
        """Return two rows of the same circuit and outcome, if there are any."""
        pairs = circuit.astype(np.int64) * len(keys.distinct) + keys.codes
        in_order = np.sort(pairs)
        repeated = in_order[1:][in_order[1:] == in_order[:-1]]
        return np.flatnonzero(pairs == repeated[0])[:2] if repeated.size else repeated

    def _refuse_repeats(self, circuit: Ints, keys: Cells) -> None:
        if (rows := self._repeats(circuit, keys)).size:
            raise TDesignError(
                f"{self.locate(rows[1])}: This circuit already has a count for this outcome, at "
                f"{self.locate(rows[0])}. Tell circuits apart in a column headed 'circuit'."
            )
