"""How a sample is cut into chunks, and which simulator takes each ensemble."""

from collections.abc import Sequence

from qiskit_tdesign.ensembles.descriptions import (
    ENSEMBLES,
    RDC,
    Brickwork,
    Ensemble,
    NoisyLRC,
    RandomClifford,
)
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.simulation.brickwork import run_brickwork
from qiskit_tdesign.simulation.chunks import Chunk, Outcomes
from qiskit_tdesign.simulation.cliffords import run_cliffords
from qiskit_tdesign.simulation.diagonals import run_diagonals
from qiskit_tdesign.simulation.haar import run_haar
from qiskit_tdesign.simulation.kernels.lanes import LANES

# A chunk takes a millisecond or more, which hides Python's share, and fits in the CPU's cache.
_CHUNK_CELLS = 2**18


def check_ensemble(ensemble: object) -> None:
    """Refuse anything but one of the six ensembles."""
    if type(ensemble) not in ENSEMBLES.values():
        raise TDesignError(
            f"The engine simulates ensembles, such as LRC(7, depth=20), not "
            f"{type(ensemble).__name__} objects. Run circuits with verify_design."
        )


def depth_field(ensemble: Ensemble) -> str | None:
    """Return the name of the field that says how deep the circuits are, if there is one."""
    if isinstance(ensemble, Brickwork):
        return "depth"
    return "iterations" if isinstance(ensemble, RDC) else None


def cut_into_chunks(ensemble: Ensemble, num_circuits: int, shots: int, seed: int) -> list[Chunk]:
    """Return the chunks of a sample, in order."""
    cells = max(2**ensemble.n, 64)
    if isinstance(ensemble, Brickwork):
        cells += 4 * ensemble.n * ensemble.depth
    if isinstance(ensemble, NoisyLRC):
        cells += 4**ensemble.n // 8
    step = max(_CHUNK_CELLS // cells // LANES, 1) * LANES
    return [
        Chunk(seed, ensemble.n, shots, start, min(start + step, num_circuits))
        for start in range(0, num_circuits, step)
    ]


def run_chunk(ensemble: Ensemble, chunk: Chunk, depths: Sequence[int] | None = None) -> Outcomes:
    """Yield the chunk's outcome at each of the rising `depths`, or at the ensemble's own."""
    if isinstance(ensemble, NoisyLRC):
        raise TDesignError("NoisyLRC is not simulated yet.")
    if isinstance(ensemble, Brickwork):
        return run_brickwork(ensemble, chunk, depths or [ensemble.depth])
    if isinstance(ensemble, RDC):
        return run_diagonals(ensemble, chunk, depths or [ensemble.iterations])
    if isinstance(ensemble, RandomClifford):
        return run_cliffords(ensemble, chunk)
    return run_haar(chunk)
