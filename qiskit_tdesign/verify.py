"""Run circuits on a backend and analyse their counts, now or from another process later."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qiskit_tdesign.analysis import analyze, check_options
from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS, check_seconds
from qiskit_tdesign.circuits.workloads import Circuits, as_workload
from qiskit_tdesign.classifiers.base import Classifier
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.survey.result import Survey
from qiskit_tdesign.runs.experiments import Experiment, Patch, set_up
from qiskit_tdesign.runs.loop import (
    collect_counts,
    run_experiment,
    submit_experiment,
)
from qiskit_tdesign.runs.resuming import reporting
from qiskit_tdesign.runs.store import RunDirectory, as_path
from qiskit_tdesign.seeding import Seed
from qiskit_tdesign.storage import PathLike

_JOB_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]{15,}")


def verify_design(
    backend: Any,
    circuits: Circuits,
    *,
    shots: int = 1000,
    qubits: Sequence[int] | None = None,
    seed: Seed = None,
    alpha: float = 0.01,
    tolerance: float = 0.2,
    classifier: ClassifierLike = "default",
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    run_dir: PathLike | None = None,
    symmetrize_readout: bool = False,
) -> Report:
    """Run circuits, and say whether their counts behave as those of Haar-random ones would.

    Args:
        backend: Any BackendV2 or V2 sampler. It is never changed.
        circuits: A sample, a list of circuits (measured or not, transpiled or not), or a
            parameterised circuit and its values as `(circuit, values)`.
        shots: Shots of each circuit.
        qubits: The physical qubits to use. By default, the chain with the lowest error rates.
        seed: Reproduces a simulated run. By default, the backend's own seed if it has one.
        alpha: How often Haar data may be called `not_haar`.
        tolerance: The relative departure that the budget must resolve for `haar_like`.
        classifier: "default", "paper", the result of `train`, or a saved classifier's path.
        max_qpu_seconds: On an IBM device, a run estimated to take longer is refused, and the jobs'
            own time limits add up to no more than this.
        run_dir: A folder to keep the run in; the same call then resumes it. On hardware the
            default is a new folder in ./tdesign-runs.
        symmetrize_readout: Flip each qubit before half of each circuit's shots, and undo the flips
            in the counts, so that readout error only lowers contrast.

    Raises:
        TDesignError: If the input cannot be used, before anything runs, or if no counts come back.
    """
    experiment = set_up(
        backend,
        [Patch(circuits, qubits)],
        shots=shots,
        seed=seed,
        symmetrize_readout=symmetrize_readout,
    )
    options = analysis_options(experiment, alpha=alpha, tolerance=tolerance, classifier=classifier)
    (counts,) = run_experiment(
        experiment, max_qpu_seconds=max_qpu_seconds, run_dir=run_dir, analysis=options
    )
    with reporting(counts.metadata.get("run_dir")):
        return analyze(counts, alpha=alpha, tolerance=tolerance, classifier=classifier)


def submit(
    backend: Any,
    circuits: Circuits,
    *,
    shots: int = 1000,
    qubits: Sequence[int] | None = None,
    seed: Seed = None,
    alpha: float = 0.01,
    tolerance: float = 0.2,
    classifier: ClassifierLike = "default",
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    run_dir: PathLike | None = None,
    symmetrize_readout: bool = False,
) -> Path:
    """Send circuits to an IBM device without waiting, and return the run directory for `collect`.

    The arguments are those of `verify_design`. Any other backend runs the circuits at once.
    """
    experiment = set_up(
        backend,
        [Patch(circuits, qubits)],
        shots=shots,
        seed=seed,
        symmetrize_readout=symmetrize_readout,
    )
    options = analysis_options(experiment, alpha=alpha, tolerance=tolerance, classifier=classifier)
    run = submit_experiment(
        experiment, max_qpu_seconds=max_qpu_seconds, run_dir=run_dir, analysis=options
    )
    return run.path


def collect(
    source: PathLike | Sequence[str],
    *,
    service: Any = None,
    timeout: float | None = None,
    send: bool = True,
    resend_failed: bool = False,
    max_qpu_seconds: float | None = None,
    circuits: Circuits | None = None,
    register: str | int | None = None,
    alpha: float | None = None,
    tolerance: float | None = None,
    classifier: ClassifierLike | None = None,
) -> Report | Survey:
    """Wait for a run's jobs, and analyse their counts. A report that lacks some is marked partial.

    Args:
        source: A run directory, or the ids of Sampler jobs submitted in some other way.
        service: A QiskitRuntimeService. By default, the saved account.
        timeout: Seconds to wait for jobs; 0 takes what has finished. By default there is no limit.
        send: Send the jobs that an interrupted `submit` did not get to.
        resend_failed: Send failed, cancelled and timed-out jobs again, which is charged again.
        max_qpu_seconds: A new budget for the jobs sent now, in place of their shares of the old.
        circuits: With job ids, the circuits behind them, as for `analyze`.
        register: With job ids, the classical register to read, where there are several.
        alpha: As for `analyze`. By default, what `submit` was given.
        tolerance: Likewise.
        classifier: Likewise.

    Returns:
        The report or, for the run directory of a `survey`, the survey.

    Raises:
        TDesignError: If the source cannot be found, or no job has finished.
    """
    if timeout is not None:
        check_seconds("timeout", timeout)
    given = {"alpha": alpha, "tolerance": tolerance, "classifier": classifier}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if job_ids := _job_ids(source):
        from qiskit_tdesign.runners.ibm.foreign_jobs import counts_from_jobs  # Loads the client.

        workload = None if circuits is None else as_workload(circuits, register=register)
        counts = counts_from_jobs(job_ids, service, register=register, timeout=timeout)
        complete = not counts.metadata.get("partial")
        return analyze(counts, circuits=workload if complete else None, **options)

    if circuits is not None or register is not None:
        raise TDesignError("A run directory knows its circuits and registers. Leave those out.")
    run = RunDirectory.open(as_path(source))
    patches = collect_counts(
        run,
        service,
        timeout=timeout,
        send=send,
        resend_failed=resend_failed,
        max_qpu_seconds=max_qpu_seconds,
    )
    recorded = run.record.analysis
    if "unsaved_classifier" in recorded and classifier is None:
        raise TDesignError(
            f"The counts are saved, but the run's classifier, {recorded['unsaved_classifier']}, "
            'was not in a file. Pass it again as `classifier`, or pass "default".'
        )
    options = {name: recorded[name] for name in given if name in recorded} | options
    with reporting(run.path):
        reports = [analyze(counts, **options) for counts in patches]
    if "chip" in recorded or len(reports) > 1:
        return Survey.of(reports, recorded.get("chip", {}))
    return reports[0]


def analysis_options(
    experiment: Experiment, *, alpha: float, tolerance: float, classifier: ClassifierLike
) -> dict[str, Any]:
    """Refuse now what the analysis would refuse later, and return the options for run.json."""
    for patch in experiment.patches:
        check_options(
            patch.workload.num_qubits,
            experiment.num_circuits,
            experiment.shots,
            alpha=alpha,
            tolerance=tolerance,
            classifier=classifier,
        )
    options: dict[str, Any] = {"alpha": float(alpha), "tolerance": float(tolerance)}
    if isinstance(classifier, Classifier):
        return options | {"unsaved_classifier": classifier.name}
    # A file is recorded in full, so that `collect` finds it from any folder.
    is_file = classifier != "default" and Path(classifier).is_file()
    return options | {"classifier": str(Path(classifier).absolute() if is_file else classifier)}


def _job_ids(source: Any) -> list[str]:
    """Return the job ids that `source` is, or none if it is a path."""
    if isinstance(source, str):
        is_id = _JOB_ID.fullmatch(source.strip()) and not os.path.lexists(source)
        return [source.strip()] if is_id else []
    if not isinstance(source, Sequence):
        return []
    ids = [each.strip() if isinstance(each, str) else each for each in source]
    if not ids or not all(isinstance(each, str) and _JOB_ID.fullmatch(each) for each in ids):
        raise TDesignError(f"collect takes one run directory or job ids, not {source!r}.")
    return ids
