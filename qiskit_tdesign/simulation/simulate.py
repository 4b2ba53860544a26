"""Counts from the batched engine, with no circuits built."""

from collections.abc import Iterable, Sequence

import numpy as np

from qiskit_tdesign.checks import check_table_size, whole_number
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.ensembles.descriptions import Ensemble, NoisyLRC
from qiskit_tdesign.progress import progress
from qiskit_tdesign.seeding import Seed, resolve_seed
from qiskit_tdesign.simulation.chunks import Chunk
from qiskit_tdesign.simulation.engine import (
    at_depths,
    check_job,
    cut_into_chunks,
    run_chunk,
    useful_threads,
    work_per_circuit,
)
from qiskit_tdesign.simulation.threads import check_threads, map_in_threads

# Less work than this is over before a progress bar could be read.
_WORK_FOR_A_BAR = 2**25


def simulate(
    ensemble: Ensemble,
    num_circuits: int,
    shots: int,
    *,
    seed: Seed = None,
    ideal: bool = False,
    threads: int | None = None,
) -> Counts:
    """Draw circuits from an ensemble and return their counts.

    The counts have the same law as those of `ensemble.sample(num_circuits)` on an exact simulator,
    but a seed does not pick the same circuits in both.

    Args:
        ensemble: Any of the package's ensembles.
        num_circuits: How many circuits to draw. More circuits extend a seed's sample.
        shots: Shots of each circuit.
        seed: Fixes the counts, whatever `threads` and `ideal` are.
        ideal: Also keep each circuit's noiseless probabilities, as `Counts.ideal`. A monitored
            circuit's are those given its measurement record.
        threads: How many threads to use. The default is one for each core.
    """
    return _simulate([ensemble], None, num_circuits, shots, seed, ideal, threads)[0]


def simulate_depths(
    ensemble: Ensemble,
    depths: Iterable[int],
    num_circuits: int,
    shots: int,
    *,
    seed: Seed = None,
    ideal: bool = False,
    threads: int | None = None,
) -> list[Counts]:
    """Return the counts at each of `depths`, from one run to the greatest of them.

    `depths` replace the ensemble's own depth, or an RDC's iterations. Each result is what
    `simulate` gives at that depth with the same seed, and the other arguments are as there. The
    shallower circuits are the first layers of the deeper ones, so the results are not independent.
    """
    cuts, places = at_depths(ensemble, depths)
    results = _simulate(list(cuts.values()), list(cuts), num_circuits, shots, seed, ideal, threads)
    return [results[place] for place in places]


def _simulate(
    ensembles: Sequence[Ensemble],
    depths: Sequence[int] | None,
    num_circuits: int,
    shots: int,
    seed: Seed,
    ideal: bool,
    threads: int | None,
) -> list[Counts]:
    deepest = ensembles[-1]
    shots = check_job(deepest, shots)
    num_circuits = whole_number("num_circuits", num_circuits, 1)
    check_table_size(num_circuits * len(ensembles), deepest.n)
    seed = resolve_seed(seed)
    threads = useful_threads(deepest, num_circuits, check_threads(threads))
    outcomes = 2**deepest.n
    tables = np.empty((len(ensembles), num_circuits, outcomes), np.min_scalar_type(shots))
    ideals = np.empty(tables.shape, np.float32) if ideal else None

    def fill(chunk: Chunk) -> int:
        circuits = slice(chunk.start, chunk.stop)
        for index, outcome in enumerate(run_chunk(deepest, chunk, depths)):
            tables[index, circuits] = outcome.counts[:, :outcomes]
            if ideals is not None:
                weights = outcome.ideal()[: len(chunk), :outcomes]
                ideals[index, circuits] = weights / weights.sum(axis=1, keepdims=True)
        return len(chunk)

    chunks = list(cut_into_chunks(deepest, num_circuits, shots, seed))
    finished = map_in_threads(fill, chunks, min(threads, len(chunks)))
    if num_circuits * work_per_circuit(deepest) < _WORK_FOR_A_BAR:
        sum(finished)
    else:
        with progress("Simulating", num_circuits) as advance:
            for circuits in finished:
                advance(circuits)
    return [
        Counts(
            tables[index],
            ideal=None if ideals is None else ideals[index],
            metadata=Provenance(
                {"backend": "engine", "ensemble": ensemble.to_dict(), "seed": seed},
                noiseless=not (isinstance(ensemble, NoisyLRC) and ensemble.p),
            ).metadata,
        )
        for index, ensemble in enumerate(ensembles)
    ]
