"""Amazon Braket's devices, from qiskit-braket-provider."""

from inspect import signature
from typing import Any

from qiskit_tdesign.runners.backends import BackendRunner
from qiskit_tdesign.runners.base import Given
from qiskit_tdesign.runners.jobs import Job


class BraketRunner(BackendRunner):
    """Records whether Braket may compile the circuits again, and keeps each job to one task.

    A batch of tasks gives its ids only once they have run, and one that fails spoils the rest.
    """

    def __init__(self, given: Given) -> None:
        if "gpi" in given.backend.target:  # Its client cannot translate IonQ's gates back.
            given = given._replace(run_options={"native": True, **given.run_options})
        super().__init__(given)

    def most_rows(self, job: Job) -> int:
        """Return what a program set takes on a device that has those, and else 1."""
        properties = getattr(getattr(self.backend, "_device", None), "properties", None)
        limits = getattr(properties, "action", {}).get("braket.ir.openqasm.program_set")
        if limits is None:
            return 1
        return int(
            max(1, min(limits.maximumExecutables, limits.maximumTotalShots // job.shots_per_row))
        )

    def retrieve(self, job_id: str) -> Any:
        """Return a job. `retrieve_job` takes a program set for a batch, and cannot then read it."""
        job = super().retrieve(job_id)
        for task in getattr(job, "_tasks", ()):
            if task.metadata().get("actionMetadata", {}).get("actionType", "").endswith("_set"):
                job._tasks = task
        return job

    def options(self, shots: int) -> dict[str, Any]:
        """Say whether the gates and qubits may differ from those sent."""
        verbatim = any(self.chosen.get(name) for name in ("verbatim", "native", "pass_manager"))
        return {"recompiled": not verbatim}


def recognise(given: Given) -> BraketRunner | None:
    """Know Braket's backends by what `run` takes, which needs no import."""
    ours = given.backend is not None and "verbatim" in signature(given.backend.run).parameters
    return BraketRunner(given) if ours else None
