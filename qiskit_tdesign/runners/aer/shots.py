"""Single shots from Aer, through the user's kind of sampler.

A seeded sampler repeats itself at each call, and some give every circuit of a call the same stream.
So each call goes to a copy with a seed of its own, and holds no circuits that would share one.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

from qiskit.primitives import BackendSamplerV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_tdesign.arrays import Bools
from qiskit_tdesign.errors import refusing
from qiskit_tdesign.runners.aer import exact
from qiskit_tdesign.runners.base import Given
from qiskit_tdesign.runners.ibm.options import is_runtime_primitive, options_for, pinned_options
from qiskit_tdesign.runners.jobs import Job, sampled_rows
from qiskit_tdesign.runners.samplers import copy_with

# Shot by shot, Aer seeds shot s of a job's circuit i with seed + 2113 i + s.
_AER_SEED_STRIDE = 2113
# Up to here a statevector is cheap, and gives the noiseless probabilities too.
_MOST_FOR_CLIFFORDS = 20
_CLIFFORD = {
    "h",
    "s",
    "sdg",
    "sx",
    "sxdg",
    "x",
    "y",
    "z",
    "id",
    "cx",
    "cy",
    "cz",
    "swap",
    "barrier",
}


def method_for(job: Job, noise: NoiseModel | None, options: dict[str, Any]) -> str:
    """Return the user's method, or the cheapest that is exact."""
    method: str = options.get("method", "automatic")
    if method not in exact.EXACT_METHODS:
        return method
    wide = max(len(block.active) for block in job.blocks) > _MOST_FOR_CLIFFORDS
    if wide and noise is None and all(block.operations <= _CLIFFORD for block in job.blocks):
        return exact.STABILIZER
    cheapest = exact.exact_method(job.blocks, noise, job.shots_per_row)
    return cheapest if cheapest and not job.monitored else exact.STATEVECTOR


def take_shots(
    job: Job, given: Given, noise: NoiseModel | None, options: dict[str, Any]
) -> Iterator[Bools]:
    """Yield each row's shots."""
    shots = job.shots_per_row
    cheapest = exact.exact_method(job.blocks, noise, shots)
    method = method_for(job, noise, options)
    simulator = exact.simulator(method, noise, options, mixed=cheapest != exact.STATEVECTOR)
    calls = [[exact.runnable(block, method) for block in job.blocks]]
    if (job.monitored or method != cheapest) and shots > _AER_SEED_STRIDE:
        calls = [[row] for block in calls[0] for row in block.split()]
    elif is_runtime_primitive(given.sampler):  # It starts each PUB from the same seed.
        calls = [[block] for block in calls[0]]
    for blocks in calls:
        sampler = _reseeded(given, simulator, job.draw_seed(), shots)
        with refusing("Aer could not run the circuits"):
            result = sampler.run([block.pub() for block in blocks], shots=shots).result()
        yield from sampled_rows(blocks, result)


def _reseeded(given: Given, simulator: AerSimulator, seed: int, shots: int) -> Any:
    """Return the user's kind of sampler, on our simulator and with a new seed."""
    sampler = given.sampler
    if sampler is None:
        return AerSampler.from_backend(simulator, seed=seed)
    if isinstance(sampler, AerSampler):
        return copy_with(sampler, _backend=simulator, _seed=seed, _options=type(sampler.options)())
    if isinstance(sampler, BackendSamplerV2):
        options = dataclasses.replace(sampler.options, seed_simulator=seed, run_options=None)
        return copy_with(sampler, _backend=simulator, _options=options)

    from qiskit_ibm_runtime import Sampler

    settings = options_for(pinned_options(sampler), shots)
    # Local mode rounds angles to `angle_decimals`.
    settings["simulator"] = {
        "seed_simulator": seed,
        "angle_decimals": 14,
        "layer_noise_model": getattr(sampler.options.simulator, "layer_noise_model", None),
    }
    needs_durations = settings["dynamical_decoupling"]["enable"]
    return Sampler(mode=given.backend if needs_durations else simulator, options=settings)
