"""Runs that finish within this process: simulators, samplers and backends other than IBM's."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.circuits.blocks import CHANNELS, Block
from qiskit_tdesign.circuits.flips import undo_flips
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.devices.device import Device, Engine
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.readers.shots import outcome_table
from qiskit_tdesign.runners.aer import exact as aer
from qiskit_tdesign.runners.aer import gpu
from qiskit_tdesign.runners.aer.ideal import chunk_size, chunks, noiseless_output
from qiskit_tdesign.runners.jobs import tally
from qiskit_tdesign.runners.samplers import draw_seed, take_shots
from qiskit_tdesign.runs.experiments import Experiment, Prepared
from qiskit_tdesign.runs.store import RunDirectory

_CHUNK_SHOTS = 2**20
_CROSS_CHECKED_SHOTS = 500


class _Outcome(NamedTuple):
    table: Ints
    records: list[int]
    ideal: Floats | None = None
    job_ids: Sequence[str] = ()
    post_selected: bool = False


def run_here(experiment: Experiment, run: RunDirectory | None) -> list[dict[int, Counts]]:
    """Run the patches apart, from where `run` left off. Without a run, return their counts."""
    total = experiment.num_circuits
    patches: list[dict[int, Counts]] = []
    with progress("Running circuits", total * len(experiment.patches)) as advance:
        for patch in range(len(experiment.patches)):
            patches.append({})
            done = run.load_counts(patch) if run else {}
            run_chunk = chunk_runner(experiment, patch)
            finished = {row for at, part in done.items() for row in range(at, at + len(part))}
            advance(len(finished))
            for chunk in chunks(total, circuits_per_chunk(experiment, patch)):
                for skip, group in groupby(chunk, finished.__contains__):
                    if skip:
                        continue
                    numbers = list(group)
                    rows = range(numbers[0], numbers[-1] + 1)
                    if run is None:
                        patches[-1][rows.start] = run_chunk(rows)
                    else:
                        _keep(run, patch, rows.start, run_chunk(rows))
                    advance(len(rows))
    return patches


def circuits_per_chunk(experiment: Experiment, patch: int) -> int:
    """Return how many circuits of a patch to run at once, for bounded memory and a moving bar."""
    device, blocks = experiment.device, experiment.patches[patch].preview
    shots = experiment.shots_per_row
    states = 1
    if device.on_aer:
        method = aer.exact_method(blocks, device.noise(_qubits(blocks)), shots)
        if method != aer.STATEVECTOR:
            states = shots if method is None else 1 << max(len(block.active) for block in blocks)
    size = chunk_size(blocks, states=states * experiment.rows_per_circuit)
    if _exact_method(device, blocks, shots) is None:
        size = min(size, _CHUNK_SHOTS // experiment.shots)
    return max(1, size)


def chunk_runner(experiment: Experiment, patch: int) -> Callable[[range], Counts]:
    """Return a function that runs some circuits of a patch."""
    placed = experiment.patches[patch]
    device = _checked_device(experiment, patch)
    method = device.aer_options.get("method", "automatic")
    untouched = placed.placement.target is None and placed.placement.in_place
    shortcuts = untouched and device.engine is Engine.AER and device.sampler is None
    shortcuts = shortcuts and method in aer.EXACT_METHODS

    def run(rows: range) -> Counts:
        prepared = experiment.prepare(patch, rows, shortcuts=shortcuts)

        def simulated(records: Sequence[int] = ()) -> Floats | None:
            blocks = placed.workload.shortcuts(rows) if placed.workload.has_shortcuts else None
            return noiseless_output(blocks or prepared.logical, records)

        # First where shots may be paid for, so that a failure in it cannot lose them.
        ahead = not device.simulated and not placed.workload.monitored
        ideal = simulated() if ahead else None
        outcome = _run(device, prepared, experiment.shots, experiment.rng("shots", patch, rows))
        if not ahead:
            ideal = simulated(outcome.records) if outcome.ideal is None else outcome.ideal
        metadata = experiment.metadata(patch) | {"job_ids": list(outcome.job_ids)}
        if outcome.post_selected:
            metadata["post_selected"] = True
        return Counts(outcome.table, ideal=ideal, qubits=prepared.qubits, metadata=metadata)

    return run


def _keep(run: RunDirectory, patch: int, start: int, counts: Counts) -> None:
    try:
        run.save_counts(patch, start, counts)
    except TDesignError as error:
        if not (jobs := ", ".join(counts.metadata["job_ids"])):
            raise
        raise TDesignError(f"{error} Those counts are still with the provider: {jobs}.") from error


def _run(device: Device, prepared: Prepared, shots: int, rng: np.random.Generator) -> _Outcome:
    blocks, flips = prepared.physical, prepared.flips
    settings = flips.shape[1]
    shots_per_row = -(-shots // settings)
    method = _exact_method(device, blocks, shots_per_row)
    if method is None:
        pubs, job_ids = take_shots(device, blocks, shots_per_row, rng)
        table, records = tally(pubs, flips, len(blocks[0].measured), shots, rng)
        return _Outcome(table, records, None, job_ids, any(block.monitored for block in blocks))

    noise = device.noise(_qubits(blocks))
    # One seed for both masks, so that both follow the same mid-circuit record.
    seed = draw_seed(rng)
    tables = []
    for setting in range(settings):
        rows = [block.rows(slice(setting, None, settings)) for block in blocks]
        found = aer.distributions(rows, method, noise, device.aer_options, seed)
        probabilities = undo_flips(found.probabilities, flips[:, setting])
        tables.append(rng.multinomial((shots + setting) // settings, probabilities))
    noiseless = noise is None and not any(block.operations & CHANNELS for block in blocks)
    return _Outcome(np.sum(tables, axis=0), found.records, probabilities if noiseless else None)


def _exact_method(device: Device, blocks: Sequence[Block], shots: int) -> str | None:
    """Return Aer's method if counts can be drawn from exact probabilities, not shot by shot."""
    chosen = device.aer_options.get("method", "automatic")
    if not device.on_aer or device.sampler is not None or chosen not in aer.EXACT_METHODS:
        return None
    return aer.exact_method(blocks, device.noise(_qubits(blocks)), shots)


def _checked_device(experiment: Experiment, patch: int) -> Device:
    device = experiment.device
    if not gpu.wants_gpu(device):
        return device
    if experiment.patches[patch].workload.monitored:
        # Two random trajectories cannot be compared, and the GPU is never trusted unchecked.
        return gpu.on_cpu(device)
    # The GPU gets a chunk as large as the run's own, since batching goes wrong only in batches.
    rows = range(min(max(3, circuits_per_chunk(experiment, patch)), experiment.num_circuits))
    blocks = experiment.prepare(patch, rows).physical
    singles = [single for block in blocks for single in block.split()]
    checked = sorted({0, len(singles) // 2, len(singles) - 1})
    rng = experiment.rng("cross-check", patch, rows)
    shots = experiment.shots_per_row
    method = _exact_method(device, blocks, shots)

    def output(candidate: Device, chosen: list[Block]) -> Floats | Ints:
        if method is not None:
            noise = candidate.noise(_qubits(chosen))
            return aer.distributions(chosen, method, noise, candidate.aer_options).probabilities
        pubs, _ = take_shots(candidate, chosen, min(shots, _CROSS_CHECKED_SHOTS), rng)
        outcomes = np.concatenate([pub.outcomes for pub in pubs])
        return outcome_table(outcomes, len(chosen[0].measured))

    reference = output(gpu.on_cpu(device), [singles[row] for row in checked])
    return gpu.cross_checked(device, lambda each: output(each, blocks)[checked], reference)


def _qubits(blocks: Sequence[Block]) -> set[int]:
    return {qubit for block in blocks for qubit in block.active}
