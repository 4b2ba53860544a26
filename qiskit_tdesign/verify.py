"""Run circuits on a backend and analyse their counts, now or from another process later."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from qiskit_tdesign.analysis import analyze
from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS, check_seconds
from qiskit_tdesign.circuits.workloads import Circuits, Workload, as_workload
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.conclusions import conclude
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import AnalysisOptions, Processor, RunOptions
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.results.survey.result import Survey
from qiskit_tdesign.results.sweep.result import Sweep
from qiskit_tdesign.runs.experiments import Patch, Request
from qiskit_tdesign.runs.finding import Call, reopen_run
from qiskit_tdesign.runs.loop import Run
from qiskit_tdesign.runs.opening import carry_out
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
    device: Processor = "cpu",
    idle_noise: bool = False,
) -> Report:
    """Run circuits, and say whether their counts behave as those of Haar-random ones would.

    Args:
        backend: Any BackendV2 or V2 sampler. It is never changed.
        circuits: A sample, a list of circuits (measured or not, transpiled or not), their QPY
            or OpenQASM files, or a parameterised circuit and its values as `(circuit, values)`.
        shots: Shots of each circuit.
        qubits: The physical qubits to use. By default, the patch that fits the circuits and
            has the lowest error rates.
        seed: Reproduces a simulated run. By default, the backend's own seed if it has one.
        alpha: How often Haar data may be called `not_haar`.
        tolerance: The relative departure that the budget must resolve for `haar_like`.
        classifier: "default", "paper", the result of `train`, or a saved classifier's path.
        max_qpu_seconds: The budget on any backend that may be paid for. A run that would not fit
            is refused, and on IBM's devices the jobs' time limits add up to no more than this.
        run_dir: A folder to keep the run in; the same call then resumes it. On hardware the
            default is a new folder in ./tdesign-runs.
        symmetrize_readout: Flip each qubit before half of each circuit's shots, and undo the flips
            in the counts, so that readout error only lowers contrast.
        device: "gpu" has Aer simulate on a GPU: fake chips, Aer itself, and the noiseless outputs.
        idle_noise: Let a simulated chip's qubits relax while they wait, as a real one's do.

    Raises:
        TDesignError: If the input cannot be used, before anything runs, or if no counts come back.
    """
    options = RunOptions(
        shots, qubits, seed, max_qpu_seconds, run_dir, symmetrize_readout, device, idle_noise
    )
    analysis, workload = AnalysisOptions(alpha, tolerance, classifier), as_workload(circuits)
    return cast(
        Report, conclude(run_circuits(backend, lambda _: workload, options, analysis), analysis)
    )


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
    device: Processor = "cpu",
    idle_noise: bool = False,
) -> Path:
    """Send circuits to an IBM device without waiting, and return the run directory for `collect`.

    The arguments are those of `verify_design`. On any other backend it waits for the counts.
    """
    options = RunOptions(
        shots, qubits, seed, max_qpu_seconds, run_dir, symmetrize_readout, device, idle_noise
    )
    analysis, workload = AnalysisOptions(alpha, tolerance, classifier), as_workload(circuits)
    return run_circuits(
        backend, lambda _: workload, options, analysis, reports=False
    ).store.hand_over()


def run_circuits(
    backend: Any,
    draw: Callable[[int], Circuits | Workload],
    options: RunOptions,
    analysis: AnalysisOptions,
    *,
    reports: bool = True,
    about: Mapping[str, Any] | None = None,
) -> Run:
    """Run the circuits that `draw` gives for the run's seed, which a repeated call finds again."""

    def requests(seed: int, chains: object) -> dict[str, Request]:
        return {"": Request([Patch(as_workload(draw(seed)), options.qubits)], seed)}

    return carry_out(backend, Call(requests, about or {}, reports), options, analysis)


def collect(
    source: PathLike | Sequence[str],
    *,
    backend: Any = None,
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
) -> Report | Survey | Sweep:
    """Wait for a run's jobs, and analyse their counts. A report that lacks some is marked partial.

    Args:
        source: A run directory, or the ids of Sampler jobs submitted in some other way.
        backend: The run's backend or sampler, to fetch or send jobs on any provider but IBM.
        service: A QiskitRuntimeService. By default, the saved account.
        timeout: Seconds to wait for jobs; 0 takes what has finished. By default there is no limit.
        send: Send the jobs that an interrupted `submit` did not get to.
        resend_failed: Send failed, cancelled, timed-out and lost jobs again, and pay again.
        max_qpu_seconds: A new budget for the jobs sent now, in place of their shares of the old.
        circuits: With job ids, the circuits behind them, as for `analyze`.
        register: With job ids, the classical register to read, where there are several.
        alpha: As for `analyze`. By default, what `submit` was given.
        tolerance: Likewise.
        classifier: Likewise.

    Returns:
        The report or, for the run directory of a `survey` or `sweep`, that result.

    Raises:
        TDesignError: If the source cannot be found, or no job has finished.
    """
    for name, seconds in {"timeout": timeout, "max_qpu_seconds": max_qpu_seconds}.items():
        check_seconds(name, 0 if seconds is None else seconds)
    given = {"alpha": alpha, "tolerance": tolerance, "classifier": classifier}
    if job_ids := _job_ids(source):
        from qiskit_tdesign.runners.ibm.foreign_jobs import counts_from_jobs  # Loads the client.

        workload = None if circuits is None else as_workload(circuits, register=register)
        analysis = AnalysisOptions.from_record({}, **given)
        counts = counts_from_jobs(job_ids, service, register, timeout)
        return analyze(
            counts, circuits=None if counts.provenance.partial else workload, **vars(analysis)
        )

    if circuits is not None or register is not None:
        raise TDesignError("A run directory knows its circuits and registers. Leave those out.")
    run = reopen_run(source, backend, service, send=send, resend=resend_failed)
    run.drive(max_qpu_seconds, may_raise=True, send=send, resend=resend_failed, timeout=timeout)
    return conclude(run, AnalysisOptions.from_record(run.store.record.analysis, **given))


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
