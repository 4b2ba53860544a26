"""Counts from Runtime jobs that were submitted without this package."""

from collections.abc import Sequence
from typing import Any

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.devices.device import refuse_mock
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.convert import as_counts
from qiskit_tdesign.runners.ibm import runner as runtime


def counts_from_jobs(
    job_ids: Sequence[str],
    service: Any = None,
    *,
    register: str | int | None = None,
    timeout: float | None = None,
) -> Counts:
    """Wait for Sampler jobs and join their circuits in the order given."""
    if len(set(job_ids)) < len(job_ids):
        raise TDesignError("A job id is given twice, so its circuits would count twice.")
    service = service or runtime.open_service()
    handles = {place: _checked_job(service, job_id) for place, job_id in enumerate(job_ids)}
    backends = {handle.backend().name for handle in handles.values()}
    if len(backends) > 1:
        raise TDesignError(
            f"The jobs ran on {' and '.join(sorted(backends))}. Collect each device's on its own."
        )
    results: dict[int, Any] = {}
    problems = {place: f"job {job_id} has not finished" for place, job_id in enumerate(job_ids)}

    def finish(place: int, status: str) -> None:
        if status == "DONE":
            results[place] = runtime.fetch_result(handles[place])
            del problems[place]
        else:
            problems[place] = runtime.failure_of(handles[place], status)

    runtime.poll(handles, finish, timeout)
    missing = "; ".join(problems.values())
    if not results:
        raise TDesignError(f"No counts: {missing}.")
    done = sorted(results)
    counts = as_counts([pub for place in done for pub in results[place]], register=register)
    metadata = counts.metadata | {"backend": backends.pop(), "job_ids": [job_ids[i] for i in done]}
    if problems:
        metadata |= {"partial": True, "notes": [*metadata.get("notes", ()), f"Missing: {missing}."]}
    return counts.replace(metadata=metadata)


def _checked_job(service: Any, job_id: str) -> Any:
    handle = runtime.find_job(service, job_id)
    if handle is None:
        raise TDesignError(
            f"{job_id!r} is neither a run directory nor a job in this IBM Quantum account."
        )
    if runtime.NEEDS_RUN_DIRECTORY in (handle.tags or ()):
        raise TDesignError(
            f"Job {job_id} has readout flips, mid-circuit records or several patches that only its "
            "run directory can undo. Collect that directory."
        )
    refuse_mock(handle.backend())
    return handle
