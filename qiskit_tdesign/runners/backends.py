"""Any BackendV2, asked only for counts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_aer import AerSimulator

from qiskit_tdesign.arrays import Bools
from qiskit_tdesign.circuits.blocks import chunks
from qiskit_tdesign.devices.costs import CostModel
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.runners.base import Given, first_seed
from qiskit_tdesign.runners.jobs import Job, NoCountsError
from qiskit_tdesign.runners.provider import ProviderRunner, chosen_options, is_seed, telling_options


class BackendRunner(ProviderRunner):
    """Calls `backend.run`, and fetches jobs again where it or its provider has `retrieve_job`."""

    def __init__(self, given: Given) -> None:
        backend = self.backend = given.backend
        # By `run`, since a subclass that overrides it may do anything.
        simulated = type(backend).run in (BasicSimulator.run, AerSimulator.run)
        super().__init__(given, Device.of(backend, simulated=simulated))
        self.chosen = chosen_options(backend) | dict(given.run_options)
        # A seed gives every circuit of a job one stream, and Aer's overlap even without one.
        named = [*self.chosen, *["seed_simulator"] * hasattr(backend.options, "seed_simulator")]
        self.seed_names = {name for name in named if is_seed(name)}
        seeds = chosen_options(given.sampler) | self.chosen
        self.seed = first_seed(*(seeds.get(name) for name in sorted(self.seed_names)))
        owners = (backend, getattr(backend, "provider", None))
        self._archive: Any = next(
            (each for each in owners if hasattr(each, "retrieve_job")), backend
        )
        self.refetches = hasattr(self._archive, "retrieve_job")

    def most_rows(self, job: Job) -> int | None:
        """Return how many circuits like a job's one call of `run` takes, if there is a limit."""
        return 1 if self.seed_names else self.backend.max_circuits

    def estimate(self, job: Job) -> CostModel:
        """Keep paid jobs to one call of `run`, so that each is on record before the next."""
        model = super().estimate(job)
        return replace(model, max_rows=self.most_rows(job) or inf) if self.paid else model

    def identity(self) -> Any:
        """Return the options that the user set."""
        return telling_options(self.chosen)

    def pieces(self, job: Job) -> list[Callable[[], Any]]:
        """Send each row as a circuit of its own, with a seed of its own where there are seeds."""
        circuits = []
        for block in job.blocks:
            measured = block.circuit()
            circuits += [measured.assign_parameters(row) for row in block.values]
        for number, circuit in enumerate(circuits):
            circuit.name = f"circuit_{number}"
        calls: list[Callable[[], Any]] = []
        for rows in chunks(range(len(circuits)), self.most_rows(job) or len(circuits)):
            seeds = dict.fromkeys(self.seed_names, job.draw_seed() >> 31)
            options = {**self.given.run_options, **seeds, "shots": job.shots_per_row}
            calls.append(partial(self.run, circuits[rows.start : rows.stop], options))
        return calls

    def run(self, circuits: list[QuantumCircuit], options: dict[str, Any]) -> Any:
        """Start one of the provider's jobs."""
        return self.backend.run(circuits, **options)

    def retrieve(self, job_id: str) -> Any:
        """Return a job object by its id."""
        return self._archive.retrieve_job(job_id)

    def rows(self, job: Job, results: Sequence[Any]) -> Iterator[Bools]:
        """Spread each circuit's counts into shots in random order."""
        counts = [each.get_counts(at) for each in results for at in range(len(each.results))]
        widths = [b.body.num_clbits + len(b.measured) for b in job.blocks for _ in range(len(b))]
        if len(counts) != len(widths):
            raise NoCountsError(f"a job has {len(counts)} results for {len(widths)} circuits sent")
        for each, width in zip(counts, widths, strict=True):
            outcomes = each.int_outcomes()
            keys = b"".join(key.to_bytes(-(-width // 8), "little") for key in outcomes)
            packed = np.frombuffer(keys, np.uint8).reshape(len(outcomes), -1)
            bits = np.unpackbits(packed, axis=1, count=width, bitorder="little").view(bool)
            yield bits[job.rng.permutation(np.arange(len(bits)).repeat(list(outcomes.values())))]


def recognise(given: Given) -> BackendRunner | None:
    """Take any backend."""
    return None if given.backend is None else BackendRunner(given)
