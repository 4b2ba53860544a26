"""IBM's devices. The Runtime client takes seconds to import, so it loads only once it is in use."""

from typing import Any

from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.runners.base import Given, Runner
from qiskit_tdesign.runners.ibm.options import is_runtime, pinned_options, refuse_mock


def recognise(given: Given) -> Runner | None:
    """Take an IBM device, alone or behind a Sampler or Executor."""
    if not is_runtime(backend := given.backend, "IBMBackend"):
        return None
    from qiskit_tdesign.runners.ibm.runner import IBMRunner

    refuse_mock(backend)
    settings = {
        "instance": backend._instance,
        "fractional_gates": bool(backend.options.use_fractional_gates),
        "calibration_id": backend.calibration_id,
        "sampler_options": pinned_options(given.sampler),
    }
    return IBMRunner(given, Device.of(backend), settings, backend.service)


def reopen(backend: str, settings: dict[str, Any], service: Any) -> Runner:
    """Return the runner of a recorded run, on `service` or else on the saved account."""
    from qiskit_tdesign.runners.ibm.runner import IBMRunner
    from qiskit_tdesign.runners.ibm.service import open_service

    return IBMRunner(
        Given(), Device(backend), settings, service or open_service(settings["instance"])
    )
