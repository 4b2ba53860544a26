"""How a sample is cut into chunks, and which simulator takes each ensemble."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_tdesign.checks import MAX_QUBITS, check_shots, whole_number
from qiskit_tdesign.ensembles.descriptions import (
    ENSEMBLES,
    MAX_DEPTH,
    RDC,
    Ensemble,
    Haar,
    Layered,
    NoisyLRC,
    RandomClifford,
)
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.simulation.brickwork import check_noisy_shots, run_brickwork
from qiskit_tdesign.simulation.chunks import Chunk, Outcomes
from qiskit_tdesign.simulation.cliffords import run_cliffords
from qiskit_tdesign.simulation.diagonals import run_diagonals
from qiskit_tdesign.simulation.haar import run_haar
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.methods import MAX_PAULI_QUBITS
from qiskit_tdesign.simulation.threads import threads_for

# Raised whenever an ensemble's counts or features for a seed change, so unlike runs cannot mix.
_REVISIONS: dict[type[Ensemble], int] = {NoisyLRC: 2}
# These have a faster exact way than a program of two-qubit gates.
_SHORTCUTS: dict[type[Ensemble], Callable[[Any, Chunk, Sequence[int]], Outcomes]] = {
    Haar: run_haar,
    RandomClifford: run_cliffords,
    RDC: run_diagonals,
}

# A chunk takes a few milliseconds, so threads seldom wait for the GIL, and fits in the CPU's cache.
_CHUNK_CELLS = 2**20
# Below this much work, threads would spend their time waiting for each other.
_WORK_FOR_THREADS = 2**16


def revision_of(ensemble: Ensemble) -> int:
    """Return a number that changes between releases if a seed's counts of the ensemble do."""
    return _REVISIONS.get(type(ensemble), 1)


def check_job(ensemble: Ensemble, shots: int) -> int:
    """Return the shots as an int, or refuse what the engine cannot simulate."""
    if type(ensemble) not in ENSEMBLES.values():
        raise TDesignError(
            f"The engine simulates ensembles, such as LRC(7, depth=20), not "
            f"{type(ensemble).__name__} objects. Run circuits with verify_design."
        )
    if ensemble.n > MAX_QUBITS:
        raise TDesignError(
            f"Too many qubits: the engine simulates ensembles of {MAX_QUBITS}, and this has "
            f"{ensemble.n}. Run a sample of it with verify_design(AerSimulator(), ...)."
        )
    shots = check_shots(shots)
    if isinstance(ensemble, NoisyLRC):
        check_noisy_shots(ensemble, shots)
    return shots


def _depth_field(ensemble: Ensemble) -> str | None:
    """Return the name of the field that says how deep the circuits are, if there is one."""
    if isinstance(ensemble, Layered):
        return "depth"
    return "iterations" if isinstance(ensemble, RDC) else None


def at_depths(ensemble: Ensemble, depths: Iterable[int]) -> tuple[dict[int, Ensemble], list[int]]:
    """Return the ensemble at each distinct depth, rising, and where each of `depths` is in it."""
    field = _depth_field(ensemble)
    if field is None:
        raise TDesignError(f"{ensemble} has neither a depth nor iterations to vary.")
    if not isinstance(depths, Iterable):
        raise TDesignError(f"depths must be a list such as range(1, 21), not {depths!r}.")
    wanted = [whole_number(field, depth, 1, MAX_DEPTH) for depth in depths]
    if not wanted:
        raise TDesignError("No depths: give at least one.")
    rising, places = np.unique(wanted, return_inverse=True)
    return {
        depth: replace(ensemble, **{field: depth}) for depth in rising.tolist()
    }, places.tolist()


def work_per_circuit(ensemble: Ensemble) -> int:
    """Return a rough cost of one circuit, in units of sampling one outcome's count."""
    field = _depth_field(ensemble)
    passes = ensemble.n * getattr(ensemble, field) // 16 if field else 0
    return max(_state_cells(ensemble), 32) * (1 + int(passes))


def useful_threads(ensemble: Ensemble, num_circuits: int, threads: int) -> int:
    """Return `threads`, or fewer where a sample is tiny or each thread needs much memory."""
    if num_circuits * work_per_circuit(ensemble) < _WORK_FOR_THREADS:
        return 1
    return threads_for(_cells_per_circuit(ensemble), threads)


def cut_into_chunks(
    ensemble: Ensemble, num_circuits: int, shots: int, seed: int
) -> Iterator[Chunk]:
    """Yield the chunks of a sample, in order."""
    step = max(_CHUNK_CELLS // _cells_per_circuit(ensemble) // LANES, 1) * LANES
    for start in range(0, num_circuits, step):
        yield Chunk(seed, ensemble.n, shots, start, min(start + step, num_circuits))


def _state_cells(ensemble: Ensemble) -> int:
    mixed = isinstance(ensemble, NoisyLRC)
    return 1 << (2 * min(ensemble.n, MAX_PAULI_QUBITS) if mixed else ensemble.n)


def _cells_per_circuit(ensemble: Ensemble) -> int:
    gates = 16 * ensemble.n * ensemble.depth if isinstance(ensemble, Layered) else 0
    return max(_state_cells(ensemble), 32) + gates


def run_chunk(ensemble: Ensemble, chunk: Chunk, depths: Sequence[int] | None = None) -> Outcomes:
    """Yield the chunk's outcome at each of the rising `depths`, or at the ensemble's own."""
    field = _depth_field(ensemble)
    run = _SHORTCUTS.get(type(ensemble), run_brickwork)
    return run(ensemble, chunk, depths or ([getattr(ensemble, field)] if field else []))
