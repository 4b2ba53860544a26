"""AQT's resources, from qiskit-aqt-provider."""

from contextlib import suppress
from typing import Any

from qiskit import QuantumCircuit, transpile

from qiskit_tdesign.runners.backends import BackendRunner
from qiskit_tdesign.runners.base import Given


class AQTRunner(BackendRunner):
    """Folds angles into AQT's ranges, and keeps what it takes to fetch a cloud job again."""

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        self.refetches = hasattr(self.backend, "workspace_id")

    def run(self, circuits: list[QuantumCircuit], options: dict[str, Any]) -> Any:
        """Start a job. AQT's own passes fold only angles that are bound."""
        job = super().run(transpile(circuits, self.backend, optimization_level=0), options)
        if self.refetches:
            with suppress(OSError):  # This process can still fetch it.
                job.persist()
        return job

    def retrieve(self, job_id: str) -> Any:
        """Return a job from AQT's store on this machine."""
        return self.backend.restore_job(job_id)


def recognise(given: Given) -> AQTRunner | None:
    """Know AQT's resources, also behind its sampler, which misreads the cloud's bits."""
    backend = given.backend or getattr(given.sampler, "backend", None)
    ours = getattr(backend, "get_scheduling_stage_plugin", str)() == "aqt"
    return AQTRunner(given._replace(backend=backend)) if ours else None
