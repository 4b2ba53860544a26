"""Counts from Aer: drawn from exact probabilities where that is allowed and cheaper."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.checks import MAX_QUBITS, MAX_WIDE_QUBITS
from qiskit_tdesign.circuits.blocks import CHANNELS, Block, chunk_size
from qiskit_tdesign.circuits.flips import undo_flips
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.devices.noise import calibrated_model, describe_model, restrict_model
from qiskit_tdesign.devices.targets import calibration
from qiskit_tdesign.readers.bits import outcome_table
from qiskit_tdesign.runners.aer import exact, gpu
from qiskit_tdesign.runners.aer.shots import method_for, take_shots
from qiskit_tdesign.runners.base import Attempt, Given, Runner, first_seed
from qiskit_tdesign.runners.ibm.options import RuntimeRunner, is_runtime_primitive
from qiskit_tdesign.runners.jobs import Job, Tally
from qiskit_tdesign.runners.provider import chosen_options, telling_options

_CROSS_CHECKED_SHOTS = 500


class AerRunner(Runner):
    """Simulates each job as it is fetched, on a simulator of our own with the user's options."""

    def __init__(self, given: Given) -> None:
        backend, known = given.backend, AerSimulator._default_options()
        chip, card = is_fake_chip(backend), {"device": "GPU"} if given.gpu else {}
        chosen = (chosen_options(backend) | dict(given.run_options) | card).items()
        self._options: gpu.Options = {
            name: value for name, value in chosen if value is not None and name in known
        }
        gpu.check_available(self._options.get("device", "CPU"))
        model = self._options.get("noise_model")
        self._calibrated = chip and model is None
        model = None if model is None or model.is_ideal() else model
        # A fake chip is held to what the chip itself accepts.
        traits: dict[str, Any] = {
            "simulated": True,
            "takes_channels": not chip,
            "noise_model": model,
        }
        if chip or backend._target is not None:
            super().__init__(given, Device.of(backend, **traits))
        else:
            super().__init__(
                given, Device(backend.name, **traits, **_without_target(backend, model))
            )
        sampler = chosen_options(given.sampler)
        self._simulation = sampler.get("simulator")
        self.seed = first_seed(
            getattr(given.sampler, "seed", None),
            sampler.get("seed_simulator"),
            getattr(self._simulation, "seed_simulator", None),
            self._options.get("seed_simulator"),
        )
        method = self._options.get("method", "automatic")
        self._may_be_exact = given.sampler is None and method in exact.EXACT_METHODS
        self._truncates = method not in (*exact.EXACT_METHODS, exact.STABILIZER) or bool(
            given.sampler
        )
        self.takes_shortcuts = self._may_be_exact
        self._models: dict[frozenset[int], NoiseModel] = {}
        self._checked: dict[object, gpu.Options] = {}

    def identity(self) -> Any:
        """Return the noise and the options. Where and how fast Aer runs makes no difference."""
        options = telling_options(self._options).items()
        kept = {
            k: v for k, v in options if k not in ("device", "noise_model") and "parallel" not in k
        }
        device = self.device
        noise = (
            describe_model(device.noise_model),
            getattr(self._simulation, "layer_noise_model", None),
        )
        return (
            self.given.sampler is None,
            kept,
            noise,
            calibration(device.target),
            device.basis,
            device.coupling,
        )

    def circuits_at_once(self, job: Job) -> int:
        """Return a number that takes a few seconds by the method that these circuits need."""
        method = exact.exact_method(job.blocks, self._noise(job), job.shots_per_row)
        mixed = 1 << max(len(block.active) for block in job.blocks)
        states = {exact.STATEVECTOR: 1, None: job.shots_per_row}.get(method, mixed)
        size = chunk_size(job.blocks, states=states * job.masks)
        return size if self._exact_method(job) else min(size, super().circuits_at_once(job))

    def statevectors(self, job: Job) -> float:
        """Return none for a method that holds no statevector, and one a shot for trajectories."""
        noise = self._noise(job)
        method = method_for(job, noise, self._options)
        if method not in exact.EXACT_METHODS:
            return 0
        pure = exact.exact_method(job.blocks, noise, job.shots_per_row) == exact.STATEVECTOR
        return job.masks if pure else job.shots

    def fetch(self, job: Job, attempt: Attempt) -> list[Tally]:
        """Simulate the job."""
        options, noise, method = (
            self._checked_options(job),
            self._noise(job),
            self._exact_method(job),
        )
        simulator = "aer" if options.get("device", "CPU") == "CPU" else "aer-gpu"
        noiseless = noise is None and not any(block.operations & CHANNELS for block in job.blocks)
        if method is None:
            tallies = job.tally(take_shots(job, self.given, noise, options))
            # Wide counts that lack their noiseless output have no other sign of this.
            noiseless &= len(job.blocks[0].measured) > MAX_QUBITS and not self._truncates
            return [tally._replace(simulator=simulator, noiseless=noiseless) for tally in tallies]
        # One seed for both masks, so that both follow the same mid-circuit record.
        seed, tables = job.draw_seed(), []
        for mask in range(job.masks):
            rows = [block.rows(slice(mask, None, job.masks)) for block in job.blocks]
            found = exact.distributions(rows, method, noise, options, seed)
            probabilities = undo_flips(found.probabilities, job.readouts[0].flips[:, mask])
            tables.append(job.rng.multinomial((job.shots + mask) // job.masks, probabilities))
        ideal = probabilities if noiseless else None
        return [
            Tally(
                np.sum(tables, axis=0),
                found.records,
                ideal=ideal,
                noiseless=noiseless,
                simulator=simulator,
            )
        ]

    def _exact_method(self, job: Job) -> str | None:
        """Return Aer's method if counts can be drawn from exact probabilities, not shot by shot."""
        if (
            not self._may_be_exact
            or method_for(job, self._noise(job), self._options) == exact.STABILIZER
        ):
            return None
        return exact.exact_method(job.blocks, self._noise(job), job.shots_per_row)

    def _noise(self, job: Job) -> NoiseModel | None:
        model, target = self.device.noise_model, self.device.target
        if model is None and not self._calibrated:
            return None
        qubits = frozenset(qubit for block in job.blocks for qubit in block.active)
        if qubits not in self._models:
            self._models[qubits] = (
                calibrated_model(target, qubits) if model is None else restrict_model(model, qubits)
            )
        return None if self._models[qubits].is_ideal() else self._models[qubits]

    def _checked_options(self, job: Job) -> gpu.Options:
        """Return Aer's options. Those of a GPU are first tried on a job of each kind."""
        if self._options.get("device", "CPU") == "CPU":
            return self._options
        if job.monitored:
            # Two random trajectories cannot be compared, and the GPU is never trusted unchecked.
            return gpu.on_cpu(self._options)
        noise, method = self._noise(job), self._exact_method(job)
        if method is None and len(job.blocks[0].measured) > MAX_QUBITS:
            return gpu.on_cpu(self._options)  # Nor can shots that all differ.
        if (kind := (method, job.blocks[0].active)) in self._checked:
            return self._checked[kind]
        shots = job.masks * min(job.shots_per_row, _CROSS_CHECKED_SHOTS)
        trial = replace(job, shots=shots, rng=job.rng.spawn(1)[0])

        def output(options: gpu.Options, blocks: Sequence[Block]) -> Floats | Ints:
            if method is not None:
                return exact.distributions(blocks, method, noise, options).probabilities
            rows = take_shots(replace(trial, blocks=blocks), self.given, noise, options)
            bits = np.array(list(rows))
            return outcome_table(bits @ (1 << np.arange(bits.shape[-1])), bits.shape[-1])

        self._checked[kind] = gpu.cross_checked(self._options, job.blocks, output)
        return self._checked[kind]


class LocalModeRunner(RuntimeRunner, AerRunner):
    """The Runtime's Sampler or Executor on a simulator, whose options act as on a device."""


def is_fake_chip(backend: Any) -> bool:
    """Go by `run`, since a subclass that overrides it may do anything."""
    run = getattr(type(backend), "run", None)
    fakes = sys.modules.get("qiskit_ibm_runtime.fake_provider.fake_backend")
    return run is GenericBackendV2.run or bool(fakes and run is fakes.FakeBackendV2.run)


def recognise(given: Given) -> AerRunner | None:
    """Take Aer and fake chips."""
    is_aer = isinstance(given.backend, AerSimulator) and type(given.backend).run is AerSimulator.run
    if not is_aer and not is_fake_chip(given.backend):
        return None
    return (LocalModeRunner if is_runtime_primitive(given.sampler) else AerRunner)(given)


def _without_target(simulator: AerSimulator, model: NoiseModel | None) -> dict[str, Any]:
    configuration = simulator.configuration()
    coupling = [(a, b) for a, b in configuration.coupling_map or ()]
    named = [*getattr(model, "noise_qubits", ()), *sum(coupling, ())]
    return {
        "basis": simulator._options_configuration.get(
            "basis_gates", getattr(model, "basis_gates", ())
        ),
        "coupling": coupling,
        "size": max([configuration.n_qubits, MAX_WIDE_QUBITS, *(qubit + 1 for qubit in named)]),
    }
