"""Amazon Braket's devices, from qiskit-braket-provider."""

from inspect import signature
from typing import Any

from qiskit_tdesign.runners.backends import BackendRunner
from qiskit_tdesign.runners.base import Given


class BraketRunner(BackendRunner):
    """Records whether Braket was free to compile the circuits again."""

    def options(self, shots: int) -> dict[str, Any]:
        """Say whether the gates and qubits may differ from those sent."""
        verbatim = any(self.chosen.get(name) for name in ("verbatim", "native", "pass_manager"))
        return {"recompiled": not verbatim}


def recognise(given: Given) -> BraketRunner | None:
    """Know Braket's backends by what `run` takes, which needs no import."""
    ours = given.backend is not None and "verbatim" in signature(given.backend.run).parameters
    return BraketRunner(given) if ours else None
