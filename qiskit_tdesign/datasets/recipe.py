"""What fixes a dataset's feature vectors, and how they are computed."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.simulation.chunks import Chunk
from qiskit_tdesign.simulation.engine import (
    check_job,
    cut_into_chunks,
    revision_of,
    run_chunk,
    useful_threads,
    work_per_circuit,
)
from qiskit_tdesign.simulation.kernels.lanes import LANES
from qiskit_tdesign.simulation.kernels.powers import add_parity_powers
from qiskit_tdesign.simulation.threads import map_in_threads
from qiskit_tdesign.statistics.features import check_moments, paper_signs

MAX_VECTOR_CIRCUITS = 10**9

# A part of a dataset is under a second's work and about a megabyte at most, or else one vector.
# Saved datasets are read in these parts, so another size calls for another version of the format.
_PART_WORK = 2**26
_PART_VALUES = 2**17
_VECTOR_SETUP_WORK = 2**15


@dataclass(frozen=True)
class Recipe:
    """Everything that the value of vector number i depends on, besides i."""

    ensemble: Ensemble
    num_circuits: int
    shots: int
    moments: tuple[int, ...]
    seed: int
    engine_revision: int = 0  # That of this release, unless it is given.

    def __post_init__(self) -> None:
        vars(self).update(
            shots=check_job(self.ensemble, self.shots),
            num_circuits=whole_number("num_circuits", self.num_circuits, 1, MAX_VECTOR_CIRCUITS),
            moments=check_moments(self.moments),
            seed=whole_number("seed", self.seed, 0),
            engine_revision=self.engine_revision or revision_of(self.ensemble),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain JSON values."""
        return {**vars(self), "ensemble": self.ensemble.to_dict(), "moments": list(self.moments)}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Recipe":
        """Read what `to_dict` wrote."""
        values = {field.name: record[field.name] for field in fields(cls)}
        return cls(**{**values, "ensemble": Ensemble.from_dict(values["ensemble"])})

    @property
    def digest(self) -> str:
        """A short name that no other recipe has."""
        return _digest(self.to_dict())

    @property
    def vector_shape(self) -> tuple[int, int]:
        """The shape of one feature vector."""
        return len(self.moments), 2**self.ensemble.n - 1

    @property
    def vectors_per_part(self) -> int:
        """How many vectors are computed and saved together."""
        work = self.num_circuits * work_per_circuit(self.ensemble) + _VECTOR_SETUP_WORK
        return max(min(_PART_WORK // work, _PART_VALUES // int(np.prod(self.vector_shape))), 1)

    def vector_seed(self, index: int) -> int:
        """Return the seed with which `simulate` gives the counts behind one vector."""
        # The budget and the ensemble take part, so that datasets that share a seed are independent.
        purpose = _digest([self.ensemble.to_dict(), self.num_circuits, self.shots])
        return int(stream(self.seed, purpose, index).generate_state(1, np.uint64)[0])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def compute_vectors(recipe: Recipe, vectors: range, threads: int = 1) -> Floats:
    """Return these feature vectors, in the shape (vectors, moments, 2^n − 1)."""
    return compute_at_depths(recipe, vectors, None, threads).squeeze(0)


def compute_at_depths(
    recipe: Recipe, vectors: range, depths: Sequence[int] | None, threads: int
) -> Floats:
    """Return feature vectors at each of the rising `depths`, or at the ensemble's own."""
    if recipe.engine_revision != (revision := revision_of(recipe.ensemble)):
        raise TDesignError(
            f"The dataset is of engine revision {recipe.engine_revision}, and this machine has "
            f"revision {revision}. Install one release of qiskit-tdesign on every machine."
        )
    ensemble = recipe.ensemble
    orders, slots = np.unique(recipe.moments, return_inverse=True)
    # Rows are padded, since rows a power of two apart compete for the same cache sets.
    shape = (len(depths) if depths else 1, len(orders), max(2**ensemble.n, LANES) + LANES)

    def tasks() -> Iterator[tuple[int, Chunk]]:
        for row, index in enumerate(vectors):
            seed = recipe.vector_seed(index)
            for chunk in cut_into_chunks(ensemble, recipe.num_circuits, recipe.shots, seed):
                yield row, chunk

    def sum_powers(task: tuple[int, Chunk]) -> tuple[int, Floats]:
        row, chunk = task
        powers = np.zeros(shape)
        for outcome, at_depth in zip(run_chunk(ensemble, chunk, depths), powers, strict=True):
            add_parity_powers(outcome.counts, orders, at_depth)
        return row, powers

    # Added in the chunks' own order, so that threads cannot change the rounding.
    sums = np.zeros((len(vectors), *shape))
    threads = useful_threads(ensemble, recipe.num_circuits, threads)
    for row, powers in map_in_threads(sum_powers, tasks(), threads):
        sums[row] += powers
    scales = [[float(recipe.num_circuits * recipe.shots**order)] for order in recipe.moments]
    signs = paper_signs(ensemble.n, recipe.moments)
    features = sums[:, :, slots, 1 : 2**ensemble.n] * signs / scales
    return np.ascontiguousarray(features.swapaxes(0, 1))
