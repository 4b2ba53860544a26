"""What a study gives: tables, the panels of one figure, and notes on its sizes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from qiskit_tdesign.storage import Format
from qiskit_tdesign.terminal import table

STUDY_FORMAT = Format("study", 1)
REPRODUCTION_FORMAT = Format("reproduction", 1)


@dataclass(frozen=True)
class Value:
    """A measured number with its error bar. The table's title says what the bar is."""

    value: float
    error: float
    digits: int = 3

    def __str__(self) -> str:
        return f"{self.value:.{self.digits}f} ± {self.error:.{self.digits}f}"


Cell = Value | str | int | float | None


@dataclass(frozen=True)
class Table:
    """Rows of cells, which print as Markdown."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def __str__(self) -> str:
        cells = [self.headings, *([_text(cell) for cell in row] for row in self.rows)]
        return f"{self.title}\n\n{table(cells, markdown=True)}"


@dataclass(frozen=True)
class Series:
    """One set of points.

    Attributes:
        label: Its name in the legend.
        x: A number for each point, or a name for each bar.
        y: The values.
        spread: The standard deviation over the ten classifiers, drawn as error bars.
        interval: The lower and upper ends of the 95% sampling interval, drawn as a band.
    """

    label: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    spread: Sequence[float] | None = None
    interval: tuple[Sequence[float], Sequence[float]] | None = None


@dataclass(frozen=True)
class Panel:
    """One pair of axes. `limits` are those of the vertical one, or None to fit the values."""

    title: str
    xlabel: str
    ylabel: str
    series: Sequence[Series]
    kind: Literal["curves", "log curves", "bars", "points"] = "curves"
    limits: tuple[float, float] | None = (-0.04, 1.04)


@dataclass(frozen=True)
class StudyResult:
    """The numbers of one study. It prints as Markdown."""

    title: str
    notes: Sequence[str]
    tables: Sequence[Table]
    panels: Sequence[Panel]

    def to_dict(self) -> dict[str, Any]:
        """Return every number, those of the figure too, as plain JSON values."""
        return {**STUDY_FORMAT.header, **asdict(self)}

    def __str__(self) -> str:
        notes = "\n".join(f"- {note}" for note in self.notes)
        return "\n\n".join([f"## {self.title}", *map(str, self.tables), notes])


@dataclass(frozen=True)
class Reproduction:
    """The studies of one run by name, and the folder that holds their files."""

    scale: str
    folder: Path
    studies: dict[str, StudyResult]

    def to_json(self) -> str:
        """Return every study's numbers as versioned JSON."""
        studies = {name: result.to_dict() for name, result in self.studies.items()}
        place = {"scale": self.scale, "folder": str(self.folder)}
        return json.dumps({**REPRODUCTION_FORMAT.header, **place, "studies": studies})

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.studies.values()))


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "–" if cell is None else str(cell)
