"""Fake chips, and circuits with no backend, on the batched engine. Aer runs what that cannot."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np
from qiskit_aer import AerSimulator

from qiskit_tdesign.circuits.blocks import Block, most_at_once
from qiskit_tdesign.circuits.flips import undo_flips
from qiskit_tdesign.devices.channels import ChipNoise
from qiskit_tdesign.devices.noise import ModelNoise
from qiskit_tdesign.errors import InexpressibleError
from qiskit_tdesign.runners.aer.exact import in_plain_gates
from qiskit_tdesign.runners.aer.runner import AerRunner, is_fake_chip
from qiskit_tdesign.runners.base import Attempt, Given
from qiskit_tdesign.runners.jobs import Job, Tally
from qiskit_tdesign.runners.provider import chosen_options, telling_options

NAME = "engine"
# Amplitudes that one core updates in some ten seconds, if each third two-qubit gate is a step.
_JOB_UPDATES = 2**37
_FASTER_THAN_AER = 30


class EngineRunner(AerRunner):
    """Simulates each job as it is fetched, with the noise that Aer's model gives a chip."""

    def circuits_at_once(self, job: Job) -> int:
        """Return a number that takes a few seconds, and fills the engine's batches."""
        from qiskit_tdesign.simulation.families import circuits_within  # Loads Numba.

        blocks, noisy = self._opened(job), self.device.target is not None
        rows = circuits_within(blocks, job.shots_per_row, _JOB_UPDATES, noisy=noisy)
        if not rows:
            return super().circuits_at_once(job)
        return max(min(rows, most_at_once(blocks)) // job.masks, 1)

    def statevectors(self, job: Job) -> float:
        """Return as many of Aer's as take the same time."""
        from qiskit_tdesign.simulation.lowering import MAX_QUBITS

        own = max(len(block.active) for block in job.blocks) <= MAX_QUBITS
        return super().statevectors(job) / (_FASTER_THAN_AER if own else 1)

    def fetch(self, job: Job, attempt: Attempt) -> list[Tally]:
        """Simulate the job."""
        from qiskit_tdesign.simulation.families import sample
        from qiskit_tdesign.simulation.lowering import lower

        flips, masks = job.readouts[0].flips, job.masks
        shots = np.tile((job.shots + np.arange(masks)) // masks, len(flips))
        try:
            if self.device.noise_model and any(map(_has_labels, job.blocks)):
                raise InexpressibleError("Aer looks a labelled gate's error up by its label")
            found = sample(lower(self._opened(job), self._chip_noise), shots, job.rng, masks)
        except InexpressibleError:
            return super().fetch(job, attempt)
        table = undo_flips(found.table, flips.ravel())
        counts = reduce(np.add, (table[mask::masks] for mask in range(masks)))
        ideal = None if found.ideal is None else undo_flips(found.ideal[::masks], flips[:, 0])
        records = found.records[::masks]
        return [Tally(counts, records, ideal=ideal, noiseless=found.noiseless, simulator=NAME)]

    @cached_property
    def _chip_noise(self) -> ChipNoise | ModelNoise | None:
        # A chip that has been run once has set a model of its own.
        if (model := self._options.get("noise_model")) is not None:
            return ModelNoise(model)
        return None if self.device.target is None else ChipNoise(self.device.target)

    def _opened(self, job: Job) -> Sequence[Block]:
        """Return the job's circuits in standard gates, as a chip's are already."""
        return list(map(in_plain_gates, job.blocks)) if self.device.target is None else job.blocks


def _has_labels(block: Block) -> bool:
    return any(each.label and each.name != "barrier" for each in block.body.data)


def recognise(given: Given) -> AerRunner | None:
    """Take no backend at all, or a fake chip with no option of Aer's but noise. A GPU is Aer's."""
    if given.backend is None and given.sampler is None:
        simulator = AerSimulator()
        if given.gpu:
            return AerRunner(given._replace(backend=simulator))
        simulator.name = NAME
        return EngineRunner(given._replace(backend=simulator))
    if given.sampler is not None or given.gpu or not is_fake_chip(given.backend):
        return None
    chosen, usual = (
        telling_options(chosen_options(each)) for each in (given.backend, AerSimulator())
    )
    chosen.pop("noise_model", None)
    return EngineRunner(given) if chosen.items() <= usual.items() else None
