"""Fake chips, and circuits with no backend, on the batched engine. Aer runs what that cannot."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from qiskit_aer import AerSimulator

from qiskit_tdesign.circuits.blocks import Block, most_at_once
from qiskit_tdesign.circuits.flips import undo_flips
from qiskit_tdesign.devices.channels import ChipNoise
from qiskit_tdesign.errors import InexpressibleError
from qiskit_tdesign.runners.aer.exact import STATEVECTOR, unrolled
from qiskit_tdesign.runners.aer.runner import AerRunner, is_fake_chip
from qiskit_tdesign.runners.base import Attempt, Given
from qiskit_tdesign.runners.jobs import Job, Tally
from qiskit_tdesign.runners.provider import chosen_options, telling_options

NAME = "engine"
# Amplitudes that one core updates in some ten seconds, if each third two-qubit gate is a step.
_JOB_UPDATES = 2**37


class EngineRunner(AerRunner):
    """Simulates each job as it is fetched, with the noise that Aer's model gives a chip."""

    def circuits_at_once(self, job: Job) -> int:
        """Return a number that takes a few seconds, and fills the engine's batches."""
        from qiskit_tdesign.simulation.families import circuits_within  # These load Numba.
        from qiskit_tdesign.simulation.lowering import looks_expressible

        blocks, noisy = self._opened(job), self.device.target is not None
        if not all(map(looks_expressible, blocks)):
            return super().circuits_at_once(job)
        rows = circuits_within(blocks, job.shots_per_row, _JOB_UPDATES, noisy=noisy)
        return max(min(rows, most_at_once(blocks)) // job.masks, 1)

    def fetch(self, job: Job, attempt: Attempt) -> list[Tally]:
        """Simulate the job."""
        from qiskit_tdesign.simulation.families import sample
        from qiskit_tdesign.simulation.lowering import lower

        noise = None if self.device.target is None else ChipNoise(self.device.target)
        flips = job.readouts[0].flips
        shots = np.tile((job.shots + np.arange(job.masks)) // job.masks, len(flips))
        try:
            table, records, ideal = sample(
                lower(self._opened(job), noise), shots, job.rng, job.masks
            )
        except InexpressibleError:
            return super().fetch(job, attempt)
        counts = reduce(
            np.add, undo_flips(table, flips.ravel()).reshape(*flips.shape, -1).swapaxes(0, 1)
        )
        ideal = None if ideal is None else undo_flips(ideal[:: job.masks], flips[:, 0])
        return [Tally(counts, records[:: job.masks], ideal=ideal, simulator=NAME)]

    def _opened(self, job: Job) -> Sequence[Block]:
        """Return the job's circuits in standard gates, as a chip's are already."""
        compiled = self.device.target is not None
        return job.blocks if compiled else [unrolled(block, STATEVECTOR) for block in job.blocks]


def recognise(given: Given) -> AerRunner | None:
    """Take no backend at all, or a fake chip with none of Aer's options set. A GPU is Aer's."""
    if given.backend is None and given.sampler is None:
        simulator = AerSimulator()
        simulator.name = NAME
        return (AerRunner if given.gpu else EngineRunner)(given._replace(backend=simulator))
    if given.sampler is not None or given.gpu or not is_fake_chip(given.backend):
        return None
    chosen, usual = (
        telling_options(chosen_options(each)) for each in (given.backend, AerSimulator())
    )
    return EngineRunner(given) if chosen.items() <= usual.items() else None
