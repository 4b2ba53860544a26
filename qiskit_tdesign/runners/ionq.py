"""IonQ's backends, from qiskit-ionq."""

import copy
from typing import Any

from qiskit import QuantumCircuit

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.backends import BackendRunner
from qiskit_tdesign.runners.base import Given
from qiskit_tdesign.runners.jobs import Job
from qiskit_tdesign.runners.samplers import copy_with

# From this many shots on, IonQ's devices debias unless told not to.
_DEBIASED_SHOTS = 500


class IonQRunner(BackendRunner):
    """Records what IonQ does to the circuits, and reseeds its simulator's noise too."""

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        if self.chosen.get("dry_run"):
            raise TDesignError(f"{self.device.name} is set to dry_run, which gives no counts.")
        self._on_hardware = "simulator" not in self.device.name
        if self._on_hardware:  # It ignores the seed, and charges for each job.
            self.seed_names = set()

    def options(self, shots: int) -> dict[str, Any]:
        """Say whether the counts mix variants of each circuit, and whether IonQ recompiles."""
        asked = self.chosen.get("job_settings", {}).get("error_mitigation") or {}
        asked = getattr(self.chosen.get("error_mitigation"), "value", asked)
        wanted = bool(asked.get("debiasing", True))
        return {
            "debiasing": self._on_hardware and wanted and shots >= _DEBIASED_SHOTS,
            "recompiled": "gpi" not in self.backend.target,
        }

    def most_rows(self, job: Job) -> int | None:
        """Return 1 for circuits with resets or mid-circuit measurements, which go only singly."""
        dynamic = job.monitored or any("reset" in block.operations for block in job.blocks)
        return 1 if dynamic else super().most_rows(job)

    def run(self, circuits: list[QuantumCircuit], options: dict[str, Any]) -> Any:
        """Start a job. The seed of the simulator's noise is read from the backend alone."""
        backend = self.backend
        if self.seed_names and (self.chosen | options).get("noise_model") != "ideal":
            backend = copy_with(backend, _options=copy.deepcopy(backend.options))
            backend.set_options(sampler_seed=options["sampler_seed"])
        bare = len(circuits) == 1 and (
            len(circuits[0].cregs) > 1 or "reset" in circuits[0].count_ops()
        )
        return backend.run(circuits[0] if bare else circuits, **options)


def recognise(given: Given) -> IonQRunner | None:
    """Know IonQ's backends by their options, which needs no import."""
    options = getattr(given.backend, "options", None)
    ours = all(
        hasattr(options, name) for name in ("sampler_seed", "error_mitigation", "noise_model")
    )
    return IonQRunner(given) if ours else None
