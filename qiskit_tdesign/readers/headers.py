"""What the columns of a CSV or TSV file mean."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from qiskit_tdesign.readers.outcomes import looks_like_outcome, spell

MAX_TITLE_LINES = 50

_OUTCOME = re.compile(
    r"(measured|measurement|output|basis)?(bitstring|bit|outcome|state)s?"
    r"|measurements?|results?|key|output|memory|meas"
)
_COUNT = re.compile(r"(num|n|shot|raw)?(counts?|occurrences)|freq(uency)?|hits|(num|n)?shots|n")
_CIRCUIT = re.compile(
    r"(circuit|circ|trial|experiment|pub|unitary|instance|setting)"
    r"(id|idx|index|name|label|no|num|number|seed)?|name|label|seed|depth"
)
_SHOT_NUMBER = re.compile(r"(shot|sample|row)?(id|idx|index|no|num|number)?|unnamed0|time(stamp)?")
_NUMBER = re.compile(r"\d+(\.\d*)?(e[+-]?\d+)?")


@dataclass(frozen=True)
class Columns:
    """A table's layout. Columns are given by position.

    Attributes:
        skip: The lines before the first row of data.
        names: Each column's heading, which is empty in a table without any.
        outcome: The column of outcomes, in a table of one outcome or one shot a row.
        count: The column of their counts, or of whole count dicts if there is no `outcome`.
        circuit: The columns that tell circuits apart.
        unknown: Columns whose headings mean nothing to us.
        by_outcome: In a table of one circuit a row, the outcome that each column counts.
    """

    delimiter: str
    skip: int
    names: list[str]
    outcome: int | None = None
    count: int | None = None
    circuit: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)
    by_outcome: dict[int, str] = field(default_factory=dict)

    @property
    def numbers_every_outcome(self) -> bool:
        """Whether the columns are headed 0, 1, 2 … 2^n - 1, which gives the width."""
        return _counts_up(list(self.by_outcome.values()))


def split(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line."""
    try:
        [cells] = csv.reader([line.rstrip(" \r\n")], delimiter=delimiter, skipinitialspace=True)
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def find_columns(lines: Iterable[str]) -> Columns | None:
    """Look past any title for a header or, in a table without one, for the first row."""
    titled, doubtful = False, None
    for number, line in enumerate(islice(lines, MAX_TITLE_LINES)):
        delimiter = max("\t;,|", key=line.count) if re.search("[\t;,|]", line) else " "
        cells = split(line.lstrip("# "), delimiter)
        columns = _by_name(cells, delimiter, number) or _by_outcome(cells, delimiter, number)
        if columns and not _could_be_title(columns):
            return columns
        doubtful = columns or doubtful
        if columns or line.startswith("#") or not any(cells):
            continue
        if doubtful and any(looks_like_outcome(cell) or cell[:1] == "{" for cell in cells):
            return doubtful
        if columns := _without_header(cells, delimiter, number):
            # Below a header that we could not read, any meaning would be a guess.
            return None if titled else columns
        titled = sum(map(bool, cells)) > 1 and delimiter != " "
    return None


def _could_be_title(columns: Columns) -> bool:
    """Whether just one everyday word, such as "Results", made this line a header."""
    named = [columns.outcome, columns.count, *columns.circuit, *columns.by_outcome]
    return sum(column is not None for column in named) == 1


def _by_name(cells: list[str], delimiter: str, number: int) -> Columns | None:
    names = [re.sub(r"\([^()]*\)|[^a-z0-9]", "", cell.lower()) for cell in cells]

    def matching(pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(names) if pattern.fullmatch(name)]

    outcomes, counts, circuits = matching(_OUTCOME), matching(_COUNT), matching(_CIRCUIT)
    # Beside "bitstring" and "count", "result" and "shots" mean something else.
    outcome = min(outcomes, key=lambda column: "bit" not in names[column], default=None)
    count = min(counts, key=lambda column: "count" not in names[column], default=None)
    known = {outcome, count, *circuits, *matching(_SHOT_NUMBER)}
    unknown = [column for column in range(len(cells)) if column not in known]
    if delimiter == " " and (unknown or not all(names)):  # A title in words.
        return None
    if outcome is None and (count is None or names[count] != "counts" or _outcome_cells(cells)):
        return None
    delimiter = "," if len(cells) == 1 else delimiter
    return Columns(delimiter, number + 1, cells, outcome, count, circuits, unknown)


def _outcome_cells(cells: list[str]) -> dict[int, str]:
    return {column: spell(cell) for column, cell in enumerate(cells) if looks_like_outcome(cell)}


def _by_outcome(cells: list[str], delimiter: str, number: int) -> Columns | None:
    outcomes = _outcome_cells(cells)
    keys_at, keys = list(outcomes), list(outcomes.values())
    spelt = all(key.startswith("0x") or not key.strip("01 b") for key in keys)
    if len(keys) < 4 or len(set(keys)) < len(keys) or not (spelt or _counts_up(keys)):
        return None
    # Labels stand to either side and are headed by words. Anything else is a damaged outcome.
    labels: list[int] = []
    unheaded: list[int] = []
    for column, cell in enumerate(cells):
        if column in outcomes:
            continue
        if keys_at[0] < column < keys_at[-1] or re.match(r"\d|#[A-Z]", cell):
            outcomes[column] = spell(cell)
        else:
            (labels if cell or column < keys_at[0] else unheaded).append(column)
    return Columns(
        delimiter, number + 1, cells, circuit=labels, unknown=unheaded, by_outcome=outcomes
    )


def _without_header(cells: list[str], delimiter: str, number: int) -> Columns | None:
    bits = [bool(re.fullmatch(r"[01][01 ]+|0x\w+", spell(cell))) for cell in cells]
    whole = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    names = [""] * len(cells)
    if len(cells) >= 4 and len(cells).bit_count() == 1 and all(whole):
        return Columns(delimiter, number, names, by_outcome={i: str(i) for i in range(len(cells))})
    if len(cells) == 3 and bits[1] and whole[2] and delimiter != " ":
        return Columns(delimiter, number, names, outcome=1, count=2, circuit=[0])
    if all(bits) and (len(cells) == 1 or delimiter == " "):
        return Columns(",", number, [""], outcome=0)
    if len(cells) == 2 and bits[0] and whole[1]:
        return Columns(delimiter, number, names, outcome=0, count=1)
    return None


def _counts_up(keys: list[str]) -> bool:
    return len(keys).bit_count() == 1 and keys == list(map(str, range(len(keys))))
