"""From a run's counts to its result: a report, a survey of its patches or a sweep of its parts."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from qiskit_tdesign.analysis import report_on
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.options import AnalysisOptions
from qiskit_tdesign.progress import progress
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.survey.result import Survey
from qiskit_tdesign.results.sweep.result import Sweep
from qiskit_tdesign.runs.handover import handing_over, shareable

if TYPE_CHECKING:
    from qiskit_tdesign.runs.loop import Run

# A sweep's part is named by this and its value.
VALUE_PREFIX = "value_"


def conclude(run: "Run", analysis: AnalysisOptions) -> Report | Survey | Sweep:
    """Analyse what a run has, and hand the result over."""
    parts, path = run.counts(), run.store.path
    with handing_over(path):
        if "" in parts:
            found = reports_on(parts[""], analysis)
            return Survey.of(found, run.about["chip"]) if "chip" in run.about else found[0]
        by_value = {
            json.loads(name.removeprefix(VALUE_PREFIX)): each[0] for name, each in parts.items()
        }
        values = tuple(sorted(by_value))
        about = dict(run.about.get("sweep", {}))
        parameter = about.pop("parameter", "value")
        metadata = {
            "seed": run.store.seed,
            **({"run_dir": shareable(path)} if path else {}),
            **about,
        }
        return Sweep(
            parameter, values, reports_on([by_value[v] for v in values], analysis), metadata
        )


def reports_on(counts: Sequence[Counts], analysis: AnalysisOptions) -> tuple[Report, ...]:
    """Return the report on each set of counts."""
    reports = []
    with progress("Analysing", len(counts)) as advance:
        for each in counts:
            reports.append(report_on(each, analysis))
            advance(1)
    return tuple(reports)
