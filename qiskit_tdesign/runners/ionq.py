"""IonQ's backends, from qiskit-ionq."""

import copy
from typing import Any

from qiskit import QuantumCircuit

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.backends import BackendRunner
from qiskit_tdesign.runners.base import Given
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

    def run(self, circuits: list[QuantumCircuit], options: dict[str, Any]) -> Any:
        """Start a job. The seed of the simulator's noise is read from the backend alone."""
        if (
            not self.seed_names
            or options.get("noise_model", self.chosen.get("noise_model")) == "ideal"
        ):
            return super().run(circuits, options)
        reseeded = copy_with(self.backend, _options=copy.deepcopy(self.backend.options))
        reseeded.set_options(sampler_seed=options["sampler_seed"])
        return reseeded.run(circuits, **options)


def recognise(given: Given) -> IonQRunner | None:
    """Know IonQ's backends by their options, which needs no import."""
    options = getattr(given.backend, "options", None)
    ours = all(
        hasattr(options, name) for name in ("sampler_seed", "error_mitigation", "noise_model")
    )
    return IonQRunner(given) if ours else None
