"""The paper's feature vectors at scale, in memory or in a folder that resumes."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.datasets.folders import (
    DATASET_FORMAT,
    MANIFEST,
    MAX_VECTORS,
    Folder,
    read_manifest,
)
from qiskit_tdesign.datasets.recipe import Recipe, compute_at_depths, compute_vectors
from qiskit_tdesign.datasets.workers import ExecutorLike, map_on_executor, open_executor
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.seeding import Seed, resolve_seed
from qiskit_tdesign.simulation.engine import at_depths
from qiskit_tdesign.simulation.threads import check_threads
from qiskit_tdesign.statistics.features import check_moments
from qiskit_tdesign.storage import PathLike

MAX_BYTES_IN_MEMORY = 2**29


@dataclass(frozen=True)
class _Memory:
    """Stands in for a `Folder` when no path is given."""

    features: Floats

    def write(self, vectors: range, features: Floats) -> None:
        self.features[vectors.start : vectors.stop] = features

    def read(self, vectors: range) -> Floats:
        return self.features[vectors.start : vectors.stop].copy()

    def holds(self, vectors: range) -> bool:
        return False


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Independent feature vectors of one ensemble at one budget.

    `np.asarray(dataset)` is `dataset.features()`. A dataset in a folder is read only on request.
    """

    recipe: Recipe
    num_vectors: int
    _store: Folder | _Memory

    @property
    def ensemble(self) -> Ensemble:
        """The ensemble that the circuits were drawn from."""
        return self.recipe.ensemble

    @property
    def num_qubits(self) -> int:
        """The number of qubits."""
        return self.ensemble.n

    @property
    def num_circuits(self) -> int:
        """The circuits behind each vector."""
        return self.recipe.num_circuits

    @property
    def shots(self) -> int:
        """The shots of each circuit."""
        return self.recipe.shots

    @property
    def moments(self) -> tuple[int, ...]:
        """The orders k' that each vector holds."""
        return self.recipe.moments

    @property
    def seed(self) -> int:
        """The seed that makes this dataset again."""
        return self.recipe.seed

    @property
    def path(self) -> Path | None:
        """The folder, or None for a dataset in memory."""
        return self._store.path if isinstance(self._store, Folder) else None

    def chunks(self) -> Iterator[Floats]:
        """Yield the vectors in order, a few megabytes at most at a time."""
        return map(self._store.read, _parts(self.recipe, self.num_vectors))

    def features(self, moments: Iterable[int] | int | None = None) -> Floats:
        """Return every vector, in the shape (vectors, moments, 2^n − 1), at all or some moments."""
        wanted = self.moments if moments is None else check_moments(moments)
        if absent := sorted(set(wanted) - set(self.moments)):
            raise TDesignError(
                f"The dataset holds the moments {list(self.moments)}, not {absent}. Make one that "
                "has them."
            )
        slots = [self.moments.index(order) for order in wanted]
        features = np.empty((self.num_vectors, len(slots), self.recipe.vector_shape[1]))
        for part in _parts(self.recipe, self.num_vectors):
            features[part.start : part.stop] = self._store.read(part)[:, slots]
        return features

    def to_dict(self) -> dict[str, Any]:
        """Return how the dataset was made and where it is, as plain JSON values."""
        place = {"num_vectors": self.num_vectors, "path": self.path and str(self.path)}
        return {**DATASET_FORMAT.header, **self.recipe.to_dict(), **place}

    def to_json(self) -> str:
        """Return `to_dict` as JSON."""
        return json.dumps(self.to_dict())

    def __len__(self) -> int:
        return self.num_vectors

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.features(), dtype)

    def __str__(self) -> str:
        vectors = "1 feature vector" if len(self) == 1 else f"{len(self):,} feature vectors"
        return (
            f"{vectors} of {self.ensemble}, each from {self.num_circuits:,} circuits × "
            f"{self.shots:,} shots; moments {', '.join(map(str, self.moments))}; seed {self.seed}; "
            f"in {self.path or 'memory'}"
        )

    def __repr__(self) -> str:
        return f"<Dataset: {self}>"


def make_dataset(
    ensemble: Ensemble,
    num_vectors: int,
    num_circuits: int,
    shots: int,
    *,
    moments: Iterable[int] | int = (4,),
    seed: Seed = None,
    path: PathLike | None = None,
    executor: ExecutorLike | None = None,
    threads: int | None = None,
) -> Dataset:
    """Simulate feature vectors, each what `counts_to_features` gives for a sample of its own.

    A `RandomClifford`'s preparation is drawn afresh for each vector. The counts are never kept.

    Args:
        ensemble: Any of the package's ensembles.
        num_vectors: How many vectors to make. More vectors extend a seed's dataset.
        num_circuits: Circuits behind each vector.
        shots: Shots of each circuit.
        moments: The orders k', each from 1 to 20.
        seed: Fixes the vectors, however the work is shared out or interrupted. By default it is
            that of the dataset already in `path`, or else a new one.
        path: A folder to write to, where the same call later resumes. Without one, the dataset
            is held in memory.
        executor: Where to compute: a `concurrent.futures` executor, a Dask client, or the address
            of a Dask scheduler. Workers need qiskit-tdesign, and no access to `path`.
        threads: How many threads to use without an executor. The default is one for each core.
    """
    num_vectors = whole_number("num_vectors", num_vectors, 1, MAX_VECTORS)
    if executor is not None and threads is not None:
        raise TDesignError(
            "Give threads or an executor, not both: an executor has its own workers."
        )
    threads = check_threads(threads)
    recipe = Recipe(ensemble, num_circuits, shots, check_moments(moments), resolve_seed(seed))
    folder = None if path is None else _folder_path(path)
    if folder and (folder / MANIFEST).exists():
        recorded = read_manifest(folder)[0]
        recipe = replace(recipe, seed=recorded.seed) if seed is None else recipe
        # Another release's vectors serve as they are, as long as none need be added.
        if Folder(folder, recorded).count_finished() >= num_vectors:
            recipe = replace(recipe, engine_revision=recorded.engine_revision)
    with (
        open_executor(executor) as pool,
        progress("Making feature vectors", num_vectors) as advance,
    ):
        store = _open_store(recipe, num_vectors, folder)
        missing = _missing_parts(recipe, num_vectors, store, advance)
        if pool is None:
            computed = ((part, compute_vectors(recipe, part, threads)) for part in missing)
        else:
            computed = map_on_executor(partial(compute_vectors, recipe), missing, pool)
        with closing(computed):
            for part, features in computed:
                store.write(part, features)
                advance(len(part))
    return Dataset(recipe, num_vectors, store)


def features_by_depth(
    ensemble: Ensemble,
    depths: Iterable[int],
    num_vectors: int,
    num_circuits: int,
    shots: int,
    *,
    moments: Iterable[int] | int = (4,),
    seed: Seed = None,
    threads: int | None = None,
) -> Floats:
    """Return feature vectors at each of `depths`, from one run to the greatest of them.

    The shape is (depths, vectors, moments, 2^n − 1). `depths` are as for `simulate_depths`, and the
    other arguments as for `make_dataset`, which gives the same vectors at the greatest depth.
    """
    cuts, places = at_depths(ensemble, depths)
    num_vectors = whole_number("num_vectors", num_vectors, 1, MAX_VECTORS)
    recipe = Recipe(
        cuts[max(cuts)], num_circuits, shots, check_moments(moments), resolve_seed(seed)
    )
    threads = check_threads(threads)
    features = _allocate((len(places), num_vectors, *recipe.vector_shape), "Ask for fewer at once.")
    with progress("Making feature vectors", num_vectors) as advance:
        for part in _parts(recipe, num_vectors):
            computed = compute_at_depths(recipe, part, list(cuts), threads)
            features[:, part.start : part.stop] = computed[places]
            advance(len(part))
    return features


def load_dataset(path: PathLike, *, partial: bool = False) -> Dataset:
    """Open the dataset in a folder. An unfinished one is refused, unless `partial` is true."""
    place = _folder_path(path)
    recipe, num_vectors = read_manifest(place)
    folder = Folder(place, recipe)
    finished = min(folder.count_finished(), num_vectors)
    if finished < (1 if partial else num_vectors):
        raise TDesignError(
            f"The dataset in {place} is unfinished: it has the first {finished:,} of "
            f"{num_vectors:,} vectors. Make it again in the same folder to resume"
            + (", or load it with partial=True." if finished else ".")
        )
    return Dataset(recipe, finished, folder)


def _folder_path(path: PathLike) -> Path:
    place = Path(path).expanduser().absolute()
    return place.parent if place.name == MANIFEST else place


def _open_store(recipe: Recipe, num_vectors: int, path: Path | None) -> Folder | _Memory:
    if path is not None:
        folder = Folder(path, recipe)
        folder.claim(num_vectors)
        return folder
    return _Memory(_allocate((num_vectors, *recipe.vector_shape), "Give a path to write them to."))


def _allocate(shape: tuple[int, ...], way_out: str) -> Floats:
    if (size := 8 * math.prod(shape)) > MAX_BYTES_IN_MEMORY:
        raise TDesignError(
            f"Too large to keep in memory: the vectors take {size >> 20:,} MiB, and the limit is "
            f"{MAX_BYTES_IN_MEMORY >> 20:,}. {way_out}"
        )
    return np.empty(shape)


def _parts(recipe: Recipe, num_vectors: int) -> Iterator[range]:
    step = recipe.vectors_per_part
    return (range(start, min(start + step, num_vectors)) for start in range(0, num_vectors, step))


def _missing_parts(
    recipe: Recipe, num_vectors: int, store: Folder | _Memory, advance: Callable[[int], None]
) -> Iterator[range]:
    for part in _parts(recipe, num_vectors):
        if store.holds(part):
            advance(len(part))
        else:
            yield part
