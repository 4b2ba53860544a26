"""What the columns of a table mean, going by its first rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from qiskit_tdesign.readers.outcomes import looks_like_outcome, spell

MAX_TITLE_LINES = 50

_OUTCOME = re.compile(
    r"(measured|measurement|output|basis)?(bitstring|bit|outcome|state)s?"
    r"|measurements?|results?|key|output|memory|meas"
)
_QUBIT = re.compile(r"(q|qubit|wire|c|clbit|bit)\d+")
_COUNT = re.compile(r"(num|n|shot|raw)?(counts?|occurrences)|freq(uency)?|hits|observed|values")
# These head a row's count in some tables, and a circuit's shots or width in others.
_COUNT_OR_NOT = re.compile(r"(num|n|total)?shots|n")
_PROBABILITY = re.compile(r"prob(ability|abilities|s)?")
_CIRCUIT = re.compile(
    r"(circuit|circ|trial|experiment|pub|unitary|instance|setting)"
    r"(id|idx|index|name|label|no|num|number|seed)?|name|label|seed|depth|backend|device"
)
# These number the shots in some tables, and the circuits in others.
_ID = re.compile(r"id|idx|index|no|num|number")
_SHOT_NUMBER = re.compile(r"(shot|sample|row)?(id|idx|index|no|num|number)?|unnamed0|time(stamp)?")
_NUMBER = re.compile(r"\d+(\.\d*)?(e[+-]?\d+)?")


@dataclass(frozen=True)
class Columns:
    """A table's layout. Columns are given by position.

    Attributes:
        names: Each column's heading, which is empty in a table without any.
        outcome: In a table of one outcome or one shot a row, their column, or one for each qubit.
        counts: The columns headed as counts, or as whole count dicts if there is no `outcome`.
        shots: Those that hold either each row's count or something of its whole circuit.
        circuit: The columns that tell circuits apart.
        ids: Those that do so only if their values repeat.
        unknown: Columns whose headings mean nothing to us.
        by_outcome: In a table of one circuit a row, the outcome that each column counts.
    """

    names: list[str]
    outcome: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    shots: list[int] = field(default_factory=list)
    probability: list[int] = field(default_factory=list)
    circuit: list[int] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)
    by_outcome: dict[int, str] = field(default_factory=dict)

    @property
    def headed(self) -> bool:
        """Whether the first row is a header."""
        return any(self.names)

    @property
    def could_be_title(self) -> bool:
        """Whether just one everyday word, such as "Results", made its row a header."""
        named = (self.outcome, self.counts, self.shots, self.probability, self.circuit)
        return sum(map(len, named)) + len(self.by_outcome) == 1

    @property
    def numbers_every_outcome(self) -> bool:
        """Whether the columns are headed 0, 1, 2 … 2^n - 1, which gives the width."""
        return _counts_up(list(self.by_outcome.values()))


def find_columns(rows: Iterable[tuple[list[str], bool]]) -> tuple[int, Columns] | None:
    """Look past any title for the header or else the first row, and return its number too.

    Each row comes with whether mere spaces part its cells, as they do the words of a title.
    """
    titled, doubtful = False, None
    for number, (cells, spaced) in zip(range(MAX_TITLE_LINES), rows, strict=False):
        comment = bool(cells) and cells[0].startswith("#")
        columns = of_header([cells[0].lstrip("# "), *cells[1:]] if comment else cells, spaced)
        if columns and not columns.could_be_title:
            return number, columns
        doubtful = (number, columns) if columns else doubtful
        if columns or comment or not any(cells):
            continue
        if doubtful and any(looks_like_outcome(cell) or cell[:1] == "{" for cell in cells):
            return doubtful
        if columns := _without_header(cells, spaced):
            # Below a header that we could not read, any meaning would be a guess.
            return None if titled else (number, columns)
        titled = sum(map(bool, cells)) > 1 and not spaced
    return None


def of_header(cells: list[str], spaced: bool = False) -> Columns | None:
    """Return the layout that a row of headings states, if it is one."""
    names = [re.sub(r"\([^()\d]*\)|[^a-z0-9]", "", cell.lower()) for cell in cells]

    def matching(pattern: re.Pattern[str]) -> list[int]:
        return [column for column, name in enumerate(names) if pattern.fullmatch(name)]

    # Beside "bitstring", "result" means something else.
    outcome = sorted(matching(_OUTCOME), key=lambda at: not re.search("bit|memory", names[at]))[:1]
    if not outcome and len(qubits := matching(_QUBIT)) > 1:
        outcome = sorted(qubits, key=lambda column: (len(names[column]), names[column]))
    roles = [outcome, *map(matching, (_COUNT, _COUNT_OR_NOT, _PROBABILITY, _CIRCUIT, _ID))]
    known = set(matching(_SHOT_NUMBER)).union(*roles)
    unknown = [column for column in range(len(cells)) if column not in known]
    by_outcome = {at: spell(cell) for at, cell in enumerate(cells) if looks_like_outcome(cell)}
    named = outcome or ("counts" in names and not by_outcome)
    if named and not (spaced and (unknown or not all(names))):
        _, counts, shots, probability, circuit, ids = roles
        return Columns(cells, outcome, counts, shots, probability, circuit, ids, unknown)
    wide = _by_outcome(cells, by_outcome)
    return wide and replace(wide, shots=[at for at in roles[2] if len(names[at]) > 1])


def _by_outcome(cells: list[str], outcomes: dict[int, str]) -> Columns | None:
    keys_at, keys = list(outcomes), list(outcomes.values())
    spelt = all(key.startswith("0x") or not key.strip("(01 b") for key in keys)
    if len(keys) < 4 or len(set(keys)) < len(keys) or not (spelt or _counts_up(keys)):
        return None
    # Labels stand to either side and are headed by words. Anything else is a damaged outcome.
    labels: list[int] = []
    unheaded: list[int] = []
    for column, cell in enumerate(cells):
        if keys_at[0] <= column <= keys_at[-1] or re.match(r"\d|#[A-Z]", cell):
            outcomes[column] = spell(cell)
        else:
            (labels if cell or column < keys_at[0] else unheaded).append(column)
    return Columns(
        cells, circuit=labels, unknown=unheaded, by_outcome=dict(sorted(outcomes.items()))
    )


def _without_header(cells: list[str], spaced: bool) -> Columns | None:
    bits = [bool(re.fullmatch(r"[(01][01 ]+|0x\w+", spell(cell))) for cell in cells]
    whole = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    names = [""] * len(cells)
    if len(cells) == 3 and bits[1] and whole[2] and not spaced:
        return Columns(names, outcome=[1], counts=[2], circuit=[0])
    if all(bits) and (len(cells) == 1 or spaced):
        return Columns([""], outcome=[0])
    if len(cells) == 2 and bits[0] and whole[1]:
        return Columns(names, outcome=[0], counts=[1])
    if len(cells) > 1 and all(whole):
        return Columns(names, by_outcome={at: str(at) for at in range(len(cells))})
    return None


def _counts_up(keys: list[str]) -> bool:
    return len(keys).bit_count() == 1 and keys == list(map(str, range(len(keys))))
