"""Reports side by side."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from qiskit_tdesign.checks import real_number
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.results.comparison.result import Comparison
from qiskit_tdesign.results.comparison.text import short_date
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.storage import PathLike
from qiskit_tdesign.unpacking import check_file_size

MAX_REPORTS = 200


def compare(
    reports: Iterable[Report | PathLike] | Mapping[Any, Report | PathLike], *, alpha: float = 0.01
) -> Comparison:
    """Set runs, chips, patches or dates side by side, and mark the differences beyond chance.

    Args:
        reports: Reports or the paths of saved ones, in a list or by label. Without labels they
            are called by what tells them apart: backend, qubits, dates or file.
        alpha: How often equal runs may show any difference at all.

    Raises:
        TDesignError: If there are fewer than two reports, or one cannot be read.
    """
    several = isinstance(reports, Iterable) and not isinstance(reports, str)
    values = reports.values() if isinstance(reports, Mapping) else reports
    given = list(islice(values, MAX_REPORTS + 1)) if several else []
    if not 2 <= len(given) <= MAX_REPORTS:
        raise TDesignError(f"compare takes 2 to {MAX_REPORTS} reports, in a list or by label.")
    loaded = tuple(map(_loaded, given))
    choices = [list(map(str, reports))] if isinstance(reports, Mapping) else _labels(loaded, given)
    for labels in choices:
        if all(labels) and len(set(labels)) == len(labels):
            return Comparison(tuple(labels), loaded, real_number("alpha", alpha, 1e-9, 0.5))
    raise TDesignError("Give each report a label of its own.")


def _loaded(report: object) -> Report:
    if isinstance(report, Report):
        return report
    if not isinstance(report, str | os.PathLike):
        raise TDesignError(f"compare takes reports or their files, not {type(report).__name__}.")
    path = Path(report).expanduser()
    if not path.is_file():
        raise TDesignError(f"{path} is no file. Pass reports that were saved as JSON.")
    check_file_size(path.stat().st_size, path)
    with located(path):
        return Report.from_json(path.read_bytes())


def _labels(reports: tuple[Report, ...], given: list[Any]) -> Iterator[list[str]]:
    """Yield ways to call the reports, the most telling first."""
    about = [report.metadata for report in reports]
    backends = [str(each.get("backend", "")) for each in about]
    yield backends
    yield [Path(each).stem if isinstance(each, str | os.PathLike) else "" for each in given]
    for details in (
        ["".join(str(each.get("qubits", "")).split()) for each in about],
        [short_date(each.get("calibration_date", "")) for each in about],
        [short_date(each.get("run_time", "")) for each in about],
    ):
        shown = backends if len(set(backends)) > 1 else [""] * len(about)
        yield [" ".join(pair).strip() for pair in zip(shown, details, strict=True)]
    yield [f"run {number + 1}" for number in range(len(reports))]
