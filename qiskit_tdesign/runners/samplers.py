"""Any V2 sampler, with a random stream for each circuit."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from qiskit.primitives import StatevectorSampler
from qiskit.providers import BackendV2

from qiskit_tdesign.arrays import Bools
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.runners.base import Given, VoidAttemptError, first_seed
from qiskit_tdesign.runners.jobs import Job, sampled_rows
from qiskit_tdesign.runners.provider import ProviderRunner, chosen_options, telling_options


class SamplerRunner(ProviderRunner):
    """Calls `sampler.run`. Samplers have no way to fetch a job again."""

    def __init__(self, given: Given) -> None:
        sampler = self.sampler = given.sampler
        inner: Any = getattr(sampler, "backend", None) or getattr(sampler, "_backend", None)
        inner = inner() if callable(inner) else inner
        self._behind = inner if isinstance(inner, BackendV2) else None
        exact = isinstance(sampler, StatevectorSampler)
        target = inner.target if self._behind else None
        name = type(sampler).__name__
        super().__init__(given, Device(name, target, simulated=exact, dynamic=not exact))
        options = chosen_options(sampler)
        self.seed = first_seed(getattr(sampler, "seed", None), options.get("seed_simulator"))

    def identity(self) -> Any:
        """Return the backend's name and the sampler's options, as far as it shows them."""
        options = chosen_options(self._behind) | chosen_options(self.sampler)
        return self._behind and self._behind.name, telling_options(options)

    def pieces(self, job: Job) -> list[Callable[[], Any]]:
        """Send each block as a PUB."""
        sampler, blocks = self.sampler, job.blocks
        if not self.paid:
            # A Generator, unlike an int, moves on from one circuit to the next.
            sampler = copy_with(sampler, _seed=np.random.default_rng(job.draw_seed()))
            blocks = [block.compact() for block in blocks]
        return [partial(sampler.run, [block.pub() for block in blocks], shots=job.shots_per_row)]

    def rows(self, job: Job, results: Sequence[Any]) -> list[Bools]:
        """Read the shots, and refuse a sampler that we cannot reseed if they share a stream."""
        rows = list(sampled_rows(job.blocks, results[0]))
        if self.paid and _share_a_stream(rows, len(job.blocks[0].measured)):
            raise VoidAttemptError(  # Only a simulator can do this.
                f"{self.device.name} gives every circuit the same random numbers, which would fake "
                "a departure from Haar. Run it without a seed, or seed it with a numpy Generator."
            )
        return rows


def recognise(given: Given) -> SamplerRunner:
    """Take whatever has no backend behind it."""
    return SamplerRunner(given)


def copy_with(thing: Any, **attributes: Any) -> Any:
    """Return a copy with other attributes. It keeps whatever a subclass adds."""
    twin = copy.copy(thing)
    vars(twin).update(attributes)
    return twin


def _share_a_stream(rows: Sequence[Bools], width: int) -> bool:
    """Whether shot s of each circuit follows that of the next."""
    shots = min(256, *map(len, rows))
    outcomes = np.array([row[:shots, -width:] for row in rows]) @ 2.0 ** np.arange(width)
    outcomes = outcomes[np.ptp(outcomes, axis=1) > 0]
    # Some backends return shots grouped by outcome, which would look the same.
    grouped = np.count_nonzero(np.diff(outcomes), axis=1) < [len(set(row)) for row in outcomes]
    outcomes = outcomes[~grouped]
    if outcomes[1:].size < 400:
        return False
    scores = (outcomes - outcomes.mean(axis=1, keepdims=True)) / outcomes.std(axis=1, keepdims=True)
    # Independent circuits give 0 ± 0.05 or better, and a shared stream about 0.9.
    return bool(np.mean(scores[1:] * scores[:-1]) > 0.5)
