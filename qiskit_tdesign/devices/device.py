"""What circuits must be fitted to, whatever kind of backend is behind it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from qiskit.transpiler import Target
from qiskit_aer.noise import NoiseModel

from qiskit_tdesign.devices.targets import Pair


@dataclass(frozen=True)
class Device:
    """What a backend can run.

    Attributes:
        name: Its name in reports.
        target: The gates and couplers that it declares. None if it takes any gate anywhere.
        configuration: IBM's further description of a chip, where there is one.
        simulated: Whether it is known to be a simulator, so that nothing is paid for.
        takes_channels: Whether circuits may hold noise channels.
        dynamic: Whether they may hold mid-circuit measurements, resets and control flow.
        noise_model: The noise model that the user set, if it does anything.
        basis: Without a target, the gates that a simulator accepts.
        coupling: Likewise its coupling map, if it has one.
        size: Likewise its number of qubits, if that is known.
    """

    name: str
    target: Target | None = None
    configuration: Any = None
    simulated: bool = False
    takes_channels: bool = False
    dynamic: bool = True
    noise_model: NoiseModel | None = None
    basis: Collection[str] = ()
    coupling: Sequence[Pair] = ()
    size: int | None = None

    @classmethod
    def of(cls, backend: Any, **traits: Any) -> "Device":
        """Describe a BackendV2."""
        configuration = getattr(backend, "configuration", lambda: None)()
        return cls(backend.name, backend.target, configuration, **traits)


def calibration_date(backend: Any) -> datetime | None:
    """Return when a chip's error rates were last measured, if it says."""
    # Only to be shown, so no provider's way of lacking it may stop a run.
    with suppress(Exception):
        date = backend.properties().last_update_date
        return date if isinstance(date, datetime) else None
    return None
