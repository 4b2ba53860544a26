"""From a run's counts to its result: a report, a survey of its patches or a sweep of its parts."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from qiskit_tdesign.analysis import report_on
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.options import AnalysisOptions
from qiskit_tdesign.progress import progress
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.survey.result import Survey
from qiskit_tdesign.results.sweep.result import Sweep
from qiskit_tdesign.runs.handover import handing_over, shareable
from qiskit_tdesign.runs.layout import PART_PREFIX

if TYPE_CHECKING:
    from qiskit_tdesign.runs.loop import Run

# A smaller analysis is mostly Python, and threads would only wait for each other.
_CELLS_FOR_THREADS = 2**19


def conclude(run: "Run", analysis: AnalysisOptions) -> Report | Survey | Sweep:
    """Analyse what a run has, and hand the result over."""
    (parts, absent), path = run.counts(), run.store.path
    with handing_over(path):
        if "chip" in run.about:
            noted = [each.marked(notes=[*each.provenance.notes, *absent]) for each in parts[""]]
            return Survey.of(reports_on(noted, analysis), run.about["chip"])
        if not run.store.in_parts:
            return report_on(parts[""][0], analysis)
        found = sorted(
            (json.loads(name.removeprefix(PART_PREFIX)), c) for name, (c,) in parts.items()
        )
        values, counts = zip(*found, strict=True)
        details = {"seed": run.store.seed, **run.about.get("sweep", {})}
        parameter, folder = details.pop("parameter", "value"), shareable(path) if path else ""
        provenance = Provenance(details, notes=absent, partial=bool(absent), run_dir=folder)
        return Sweep(parameter, values, reports_on(counts, analysis), provenance.metadata)


def reports_on(counts: Sequence[Counts], analysis: AnalysisOptions) -> tuple[Report, ...]:
    """Return the report on each set of counts."""
    reports = []
    with progress("Analysing", len(counts)) as advance:
        for report in _side_by_side(partial(report_on, options=analysis), counts):
            reports.append(report)
            advance(1)
    return tuple(reports)


def _side_by_side(work: Callable[[Counts], Report], counts: Sequence[Counts]) -> Iterator[Report]:
    if len(counts) == 1 or counts[0].observed or counts[0].table.size < _CELLS_FOR_THREADS:
        yield from map(work, counts)
        return
    from threadpoolctl import threadpool_limits

    from qiskit_tdesign.simulation.threads import check_threads, map_in_threads  # Loads Numba.

    # NumPy's own threads would only get in the way of these.
    with threadpool_limits(1, "blas"):
        yield from map_in_threads(work, counts, min(check_threads(None), len(counts)))
