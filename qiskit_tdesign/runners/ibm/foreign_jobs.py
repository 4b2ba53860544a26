"""Counts from Runtime jobs that were submitted without this package."""

from collections.abc import Sequence
from typing import Any

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.load import read_data
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.runners.base import JobGoneError
from qiskit_tdesign.runners.ibm.options import refuse_mock
from qiskit_tdesign.runners.ibm.service import (
    NEEDS_RUN_DIRECTORY,
    ask,
    is_over,
    open_service,
    result_of,
)
from qiskit_tdesign.runners.jobs import NoCountsError
from qiskit_tdesign.runners.patience import patiently, poll


def counts_from_jobs(
    job_ids: Sequence[str], service: Any, register: str | int | None, timeout: float | None
) -> Counts:
    """Wait for Sampler jobs and join their circuits in the order given."""
    if len(set(job_ids)) < len(job_ids):
        raise TDesignError("A job id is given twice, so its circuits would count twice.")
    service = service or open_service()
    handles = {job_id: _checked_job(service, job_id) for job_id in job_ids}
    backends = {handle.backend().name for handle in handles.values()}
    if len(backends) > 1:
        raise TDesignError(
            f"The jobs ran on {' and '.join(sorted(backends))}. Collect each device's on its own."
        )
    results = {}
    problems = {job_id: f"job {job_id} has not finished" for job_id in job_ids}

    def take(job_id: str) -> bool:
        try:
            if not is_over(handles[job_id]):
                return False
            results[job_id] = result_of(handles[job_id])
            del problems[job_id]
        except NoCountsError as error:
            problems[job_id] = str(error)
        return True

    poll(job_ids, take, timeout)
    missing, done = "; ".join(problems.values()), [each for each in job_ids if each in results]
    if not results:
        raise TDesignError(f"No counts: {missing}.")
    counts = read_data([pub for each in done for pub in results[each]], Reading(register=register))
    details = counts.provenance.details | {"backend": backends.pop()}
    notes = [*counts.provenance.notes, *[f"Missing: {missing}."] * bool(missing)]
    return counts.marked(details=details, job_ids=done, partial=bool(missing), notes=notes)


def _checked_job(service: Any, job_id: str) -> Any:
    try:
        handle = patiently(lambda: ask(lambda: service.job(job_id), job_id))
    except JobGoneError:
        raise TDesignError(
            f"{job_id!r} is neither a run directory nor a job in this IBM Quantum account."
        ) from None
    if NEEDS_RUN_DIRECTORY in (handle.tags or ()):
        raise TDesignError(
            f"Job {job_id} has readout flips, mid-circuit records or several patches that only its "
            "run directory can undo. Collect that directory."
        )
    refuse_mock(handle.backend())
    return handle
