"""One view of everything that is accepted as a backend."""

import hashlib
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_tdesign.devices.noise import calibrated_model, restrict_model
from qiskit_tdesign.devices.targets import Pair
from qiskit_tdesign.errors import TDesignError


class Engine(Enum):
    """What runs the circuits in the end."""

    AER = auto()
    FAKE_CHIP = auto()  # Aer again, but held to what the chip itself accepts.
    OTHER_SIMULATOR = auto()
    IBM = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Device:
    """A backend or sampler, and what can be learnt about it without changing it.

    Attributes:
        name: Its name in reports.
        engine: What runs the circuits.
        backend: The backend, where there is one.
        sampler: The sampler, if that is what the user gave.
        target: The gates and couplers that it declares. None if it takes any gate anywhere.
        aer_options: Aer's options where they are set, the noise model among them.
    """

    name: str
    engine: Engine
    backend: Any = None
    sampler: Any = None
    target: Target | None = None
    aer_options: dict[str, Any] = field(default_factory=dict)
    _models: dict[frozenset[int], NoiseModel] = field(default_factory=dict, repr=False)

    @property
    def on_aer(self) -> bool:
        """Whether Aer simulates it."""
        return self.engine in (Engine.AER, Engine.FAKE_CHIP)

    @property
    def simulated(self) -> bool:
        """Whether it is known to be a simulator, so that nothing is paid for."""
        return self.engine not in (Engine.IBM, Engine.UNKNOWN)

    @property
    def noise_model(self) -> NoiseModel | None:
        """The noise model that the user set, if it does anything."""
        model = self.aer_options.get("noise_model")
        return None if model is None or model.is_ideal() else model

    @property
    def coupling(self) -> list[Pair]:
        """The coupling map of an AerSimulator without a target."""
        return [(a, b) for a, b in self.backend.configuration().coupling_map or ()]

    @property
    def seed(self) -> Any:
        """The seed that the user gave the sampler or simulator, if any."""
        options = getattr(self.sampler, "options", None)
        seeds = [
            getattr(self.sampler, "seed", None),
            getattr(options, "seed_simulator", None),
            getattr(getattr(options, "simulator", None), "seed_simulator", None),
            self.aer_options.get("seed_simulator"),
            getattr(getattr(self.backend, "options", None), "seed_simulator", None),
        ]
        return next((seed for seed in seeds if isinstance(seed, int) and seed >= 0), None)

    @property
    def noise_digest(self) -> str:
        """Tells apart simulators that share a name but not their noise."""
        if self.noise_model is None:
            return ""
        errors = self.noise_model.to_dict(serializable=True)["errors"]
        return hashlib.sha256(repr([{**each, "id": ""} for each in errors]).encode()).hexdigest()

    def noise(self, qubits: Collection[int]) -> NoiseModel | None:
        """Return the noise that Aer is to apply to circuits on `qubits`, or None for none."""
        key = frozenset(qubits)
        if key not in self._models:
            if self.noise_model is not None:
                self._models[key] = restrict_model(self.noise_model, key)
            elif self.engine is Engine.FAKE_CHIP and "noise_model" not in self.aer_options:
                self._models[key] = calibrated_model(self.target, key)
            else:
                return None
        return None if self._models[key].is_ideal() else self._models[key]


def as_device(backend: Any) -> Device:
    """Recognise a BackendV2 or a V2 sampler."""
    if isinstance(backend, Device):
        return backend
    if isinstance(backend, BackendV2):
        return _of_backend(backend, None, {})
    if isinstance(backend, AerSampler):
        # from_backend() builds a simulator without the options that the sampler still shows.
        options = backend.options.backend_options | backend.options.run_options
        return _of_backend(backend._backend, backend, options)
    if isinstance(backend, BackendSamplerV2):
        return _of_backend(backend.backend, backend, backend.options.run_options or {})
    if isinstance(backend, StatevectorSampler):
        return Device(type(backend).__name__, Engine.OTHER_SIMULATOR, sampler=backend)
    if is_runtime_sampler(backend):
        return _of_backend(backend.backend(), backend, {})
    if isinstance(backend, BaseSamplerV2):
        inner = getattr(backend, "backend", None)
        inner = inner() if callable(inner) else inner
        target = inner.target if isinstance(inner, BackendV2) else None
        return Device(type(backend).__name__, Engine.UNKNOWN, sampler=backend, target=target)
    if isinstance(backend, type):
        raise TDesignError(f"Pass an instance, {backend.__name__}(), not the class itself.")
    raise TDesignError(
        f"The backend must be a BackendV2, such as AerSimulator(), or a V2 sampler, not "
        f"{type(backend).__name__}."
        + (" For a Batch or Session, pass Sampler(mode=...)." * _is_runtime(backend, "Session"))
    )


def is_runtime_sampler(sampler: object) -> bool:
    """Whether this is one of qiskit-ibm-runtime's samplers."""
    return _is_runtime(sampler, "Sampler") or _is_runtime(sampler, "Sampler", ".server_side")


def _is_runtime(thing: object, name: str, package: str = "") -> bool:
    # Nobody holds one of these before importing the client, which takes seconds.
    module = sys.modules.get("qiskit_ibm_runtime" + package)
    return module is not None and isinstance(thing, getattr(module, name))


def _of_backend(backend: Any, sampler: Any, overrides: dict[str, Any]) -> Device:
    if _is_runtime(backend, "IBMBackend"):
        refuse_mock(backend)
        return Device(backend.name, Engine.IBM, backend, sampler, backend.target)
    engine = _engine(backend)
    if engine not in (Engine.AER, Engine.FAKE_CHIP):
        return Device(backend.name, engine, backend, sampler, backend.target)
    known = AerSimulator._default_options()
    options = {
        name: value
        for name, value in (dict(backend.options.items()) | overrides).items()
        if value is not None and name in known
    }
    declares = engine is Engine.FAKE_CHIP or backend._target is not None
    target = backend.target if declares else None
    return Device(backend.name, engine, backend, sampler, target, options)


def _engine(backend: BackendV2) -> Engine:
    # By `run`, since a subclass that overrides it may do anything.
    run = type(backend).run
    fakes = sys.modules.get("qiskit_ibm_runtime.fake_provider.fake_backend")
    if run is AerSimulator.run and isinstance(backend, AerSimulator):
        return Engine.AER
    if run is GenericBackendV2.run or (fakes and run is fakes.FakeBackendV2.run):
        return Engine.FAKE_CHIP
    if run in (BasicSimulator.run, AerSimulator.run):
        return Engine.OTHER_SIMULATOR
    return Engine.UNKNOWN


def refuse_mock(backend: Any) -> None:
    """Refuse the backend behind IBM's dry runs."""
    if backend.is_mock or backend.name.startswith("mock_"):
        raise TDesignError(
            f"{backend.name} is a dry-run backend, whose results are random mock data. "
            "Use the device itself, or a fake backend such as FakeFez() to rehearse."
        )
