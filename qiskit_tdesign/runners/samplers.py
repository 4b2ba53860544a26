"""Single shots from samplers and other backends, with a random stream for each circuit.

A seeded sampler repeats itself at each call, and some give every circuit of a call the same stream.
So each call goes to a copy with a seed of its own, and holds no circuits that would share one.
"""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.result import Result
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.devices.device import Device, is_runtime_sampler
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.aer import exact as aer
from qiskit_tdesign.runners.aer.ideal import chunks
from qiskit_tdesign.runners.ibm.options import pinned_options
from qiskit_tdesign.runners.jobs import RawShots, read_pub

# Shot by shot, Aer seeds shot s of a job's circuit i with seed + 2113 i + s.
_AER_SEED_STRIDE = 2113


def draw_seed(rng: np.random.Generator) -> int:
    """Return a simulator's seed, from a range so wide that no two come near each other."""
    return int(rng.integers(2**62))


def take_shots(
    device: Device, blocks: Sequence[Block], shots: int, rng: np.random.Generator
) -> tuple[list[RawShots], list[str]]:
    """Run compiled blocks. Return their rows' shots in order, and any hardware jobs' ids."""
    try:
        if device.on_aer:
            return _on_aer(device, blocks, shots, rng), []
        if isinstance(device.sampler, StatevectorSampler):
            # A Generator, unlike an int, moves on from one circuit to the next.
            sampler = _copy_with(device.sampler, _seed=np.random.default_rng(draw_seed(rng)))
            return _sample(sampler, [block.compact() for block in blocks], shots)[0], []
        if device.backend is not None:
            return _on_backend(device, blocks, shots, rng)
        pubs, job = _sample(device.sampler, blocks, shots)
    except QiskitError as error:
        raise TDesignError(f"{device.name} could not run the circuits: {error.message}") from error
    _refuse_shared_stream(device, pubs)
    return pubs, [str(job.job_id())]


def _sample(sampler: Any, blocks: Sequence[Block], shots: int) -> tuple[list[RawShots], Any]:
    pubs = [(block.circuit(), block.values if block.values.size else None) for block in blocks]
    job = sampler.run(pubs, shots=shots)
    return [
        read_pub(result.data, block.final_register, block.body.cregs, len(block))
        for result, block in zip(job.result(), blocks, strict=True)
    ], job


def _on_aer(
    device: Device, blocks: Sequence[Block], shots: int, rng: np.random.Generator
) -> list[RawShots]:
    noise = device.noise({qubit for block in blocks for qubit in block.active})
    exact = aer.exact_method(blocks, noise, shots)
    method = device.aer_options.get("method", "automatic")
    monitored = any(block.monitored for block in blocks)
    if method in aer.EXACT_METHODS:
        method = exact if exact and not monitored else aer.STATEVECTOR
    backend = aer.simulator(method, noise, device.aer_options, mixed=exact != aer.STATEVECTOR)
    blocks = [aer.unrolled(block, method) for block in blocks]

    def sample(part: Sequence[Block]) -> list[RawShots]:
        return _sample(_reseeded(device, backend, draw_seed(rng)), part, shots)[0]

    if (monitored or method != exact) and shots > _AER_SEED_STRIDE:
        return [sample([row])[0] for block in blocks for row in block.split()]
    if is_runtime_sampler(device.sampler):  # It starts each PUB from the same seed.
        return [sample([block])[0] for block in blocks]
    return sample(blocks)


def _reseeded(device: Device, backend: AerSimulator, seed: int) -> Any:
    """Return the user's kind of sampler, on our simulator and with a new seed."""
    sampler = device.sampler
    if sampler is None:
        return AerSampler.from_backend(backend, seed=seed)
    if isinstance(sampler, AerSampler):
        return _copy_with(sampler, _backend=backend, _seed=seed, _options=type(sampler.options)())
    if isinstance(sampler, BackendSamplerV2):
        options = dataclasses.replace(sampler.options, seed_simulator=seed, run_options=None)
        return _copy_with(sampler, _backend=backend, _options=options)

    from qiskit_ibm_runtime import Sampler

    settings = pinned_options(sampler)
    # Local mode rounds angles to `angle_decimals`.
    settings["simulator"] = {
        "seed_simulator": seed,
        "angle_decimals": 14,
        "layer_noise_model": getattr(sampler.options.simulator, "layer_noise_model", None),
    }
    needs_durations = settings["dynamical_decoupling"]["enable"]
    return Sampler(mode=device.backend if needs_durations else backend, options=settings)


def _on_backend(
    device: Device, blocks: Sequence[Block], shots: int, rng: np.random.Generator
) -> tuple[list[RawShots], list[str]]:
    """Run on a BackendV2 that we know nothing of, asking only for counts."""
    backend = device.backend
    circuits = []
    for block in blocks:
        measured = block.circuit()
        circuits += [measured.assign_parameters(row) for row in block.values]
    for number, circuit in enumerate(circuits):
        circuit.name = f"circuit_{number}"
    options = dict(getattr(getattr(device.sampler, "options", None), "run_options", None) or {})
    seeded = hasattr(backend.options, "seed_simulator")
    size = 1 if seeded else backend.max_circuits or len(circuits)
    counts: list[dict[int, int]] = []
    job_ids = []
    for rows in chunks(len(circuits), size):
        options |= {"shots": shots} | ({"seed_simulator": draw_seed(rng) >> 31} if seeded else {})
        job = backend.run(circuits[rows.start : rows.stop], **options)
        result: Result = job.result()
        counts += [result.get_counts(place).int_outcomes() for place in range(len(rows))]
        job_ids.append(str(job.job_id()))
    owners = [block for block in blocks for _ in range(len(block))]
    pubs = [_spread(each, block, rng) for each, block in zip(counts, owners, strict=True)]
    return pubs, [] if device.simulated else job_ids


def _spread(counts: dict[int, int], block: Block, rng: np.random.Generator) -> RawShots:
    """Return one circuit's counts as shots in random order."""
    order = rng.permutation(np.repeat(np.arange(len(counts)), list(counts.values())))
    bits = block.body.num_clbits
    outcomes = np.array([key >> bits for key in counts], np.uint16)[None, order]
    if not bits:
        return RawShots(outcomes, None)
    size = (bits + 7) // 8
    records = [list((key % (1 << bits)).to_bytes(size, "little")) for key in counts]
    return RawShots(outcomes, np.array(records, np.uint8)[None, order])


def _refuse_shared_stream(device: Device, pubs: Sequence[RawShots]) -> None:
    """Refuse a sampler that we cannot reseed, if shot s of each circuit follows the next one's."""
    outcomes = np.concatenate([pub.outcomes[:, :256] for pub in pubs]).astype(float)
    outcomes = outcomes[np.ptp(outcomes, axis=1) > 0]
    # Some backends return shots grouped by outcome, which would look the same.
    grouped = np.count_nonzero(np.diff(outcomes), axis=1) < [len(set(row)) for row in outcomes]
    outcomes = outcomes[~grouped]
    if outcomes[1:].size < 400:
        return
    scores = (outcomes - outcomes.mean(axis=1, keepdims=True)) / outcomes.std(axis=1, keepdims=True)
    # Independent circuits give 0 ± 0.05 or better, and a shared stream about 0.9.
    if np.mean(scores[1:] * scores[:-1]) > 0.5:
        raise TDesignError(
            f"{device.name} gives every circuit the same random numbers, which would fake a "
            "departure from Haar. Run it without a seed, or seed it with a numpy Generator."
        )


def _copy_with(sampler: Any, **attributes: Any) -> Any:
    # The samplers' seeds are read-only, and a copy keeps whatever a subclass adds.
    twin = copy.copy(sampler)
    vars(twin).update(attributes)
    return twin
