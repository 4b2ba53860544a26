"""The folder in which studies keep, and share, whatever took long to compute.

Each file's name holds a digest of everything that its content depends on. So a run resumes where
it stopped, other sizes never mix with it, and several processes may use one folder.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.classifiers.trained import Task, TrainedClassifier, load_classifier
from qiskit_tdesign.classifiers.training.learning import learn
from qiskit_tdesign.classifiers.training.recipe import make_recipe
from qiskit_tdesign.datasets.dataset import Dataset, make_dataset
from qiskit_tdesign.datasets.recipe import Recipe, compute_at_depths
from qiskit_tdesign.ensembles.descriptions import Ensemble, Haar, RandomClifford
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.simulation.engine import revision_of
from qiskit_tdesign.storage import atomic_write, make_folder
from qiskit_tdesign.studies.scales import EVEN_MOMENTS, Scale, Scan, Setting

SEED = 2205
# Raised whenever a study changes what it keeps under an unchanged key.
_WORK_REVISION = 1
_VECTORS_PER_FILE = 4

Array = NDArray[Any]


@dataclass(frozen=True)
class Workspace:
    """A folder of datasets, classifiers and arrays, each computed when it is first wanted."""

    folder: Path
    scale: Scale
    threads: int

    def datasets(self, setting: Setting) -> tuple[Dataset, Dataset]:
        """Return the vectors of RC and of Haar. The test vectors come last."""
        rc, haar = RandomClifford(setting.qubits, setting.prep), Haar(setting.qubits)
        return self._dataset(rc, setting), self._dataset(haar, setting)

    def classifier(
        self, setting: Setting, moment: int = 4, algorithm: str = "nn"
    ) -> TrainedClassifier:
        """Return the ten classifiers of one algorithm, on the features of one moment."""
        rc, haar = RandomClifford(setting.qubits, setting.prep), Haar(setting.qubits)
        task = Task(rc, haar, setting.circuits, setting.shots, (moment,))
        total, is_network = _dataset_size(setting), algorithm == "nn"
        epochs, learning_rate = setting.schedule(moment)
        recipe = make_recipe(
            task,
            total,
            algorithms=[algorithm],
            test_fraction=1 - setting.vectors / total,
            relabellings=setting.relabellings if algorithm in ("svm", "nn") else 0,
            hidden=setting.hidden if is_network else 1,
            epochs=epochs if is_network else 1,
            learning_rate=learning_rate if is_network else 1,
        )
        key = [task.to_dict(), total, asdict(recipe)]
        path = self._path("classifiers", f"{algorithm}-{setting.qubits}q-k{moment}", key, ".npz")
        if not path.exists():
            first, second = (each.features(moment) for each in self.datasets(setting))
            learn(task, first, second, recipe, SEED).save(path)
        return load_classifier(path)

    def scan(self, ensemble: Ensemble, scan: Scan, setting: Setting) -> dict[int, Floats]:
        """Return each even moment's features, in the shape (depths, vectors, 1, 2^n − 1).

        `scan.depths` replace the ensemble's own. Vectors are independent, and depths are not.
        """
        recipe = Recipe(ensemble, setting.circuits, setting.shots, EVEN_MOMENTS, SEED)
        features = self.vectors(
            f"{ensemble.name}-{ensemble.n}q",
            [recipe.digest, scan.depths],
            scan.vectors,
            lambda i: compute_at_depths(recipe, range(i, i + 1), scan.depths, self.threads)[:, 0],
        ).swapaxes(0, 1)
        return {moment: features[:, :, [slot]] for slot, moment in enumerate(EVEN_MOMENTS)}

    def vectors(
        self,
        name: str,
        key: Sequence[object],
        count: int,
        compute: Callable[[int], Array],
        per_file: int = _VECTORS_PER_FILE,
    ) -> Array:
        """Return `compute` of 0 to `count` − 1, stacked, and keep a few in each file."""
        parts = []
        with progress(name, count) as advance:
            for start in range(0, count, per_file):
                part = range(start, min(start + per_file, count))
                path = self._path("arrays", name, key, f"-{part.start}-{part.stop}.npy")
                if not path.exists():
                    values = np.stack([compute(index) for index in part])
                    with atomic_write(path) as file:
                        np.save(file, values, allow_pickle=False)
                parts.append(_read_array(path))
                advance(len(part))
        return np.concatenate(parts)

    def array(self, name: str, key: Sequence[object], compute: Callable[[], Array]) -> Array:
        """Return what `compute` gives, from a file if it has given it before."""
        return np.asarray(self.vectors(name, key, 1, lambda index: compute())[0])

    def _dataset(self, ensemble: Ensemble, setting: Setting) -> Dataset:
        budget = setting.circuits, setting.shots
        key = [ensemble.to_dict(), *budget, setting.moments]
        return make_dataset(
            ensemble,
            _dataset_size(setting),
            *budget,
            moments=setting.moments,
            seed=SEED,
            path=self._path("datasets", f"{ensemble.name}-{ensemble.n}q", key, ""),
            threads=self.threads,
        )

    def _path(self, kind: str, name: str, key: Sequence[object], ending: str) -> Path:
        # A scan's key has its own ensemble's revision. All else comes from these two.
        engine = max(map(revision_of, (Haar(2), RandomClifford(2))))
        described = json.dumps([_WORK_REVISION, engine, SEED, *key], sort_keys=True)
        digest = hashlib.sha256(described.encode()).hexdigest()[:12]
        make_folder(self.folder / kind)
        return self.folder / kind / f"{name}-{digest}{ending}"


def _dataset_size(setting: Setting) -> int:
    # Two ensembles fill the training and the validation set, so each gives one set's worth.
    return setting.vectors + setting.test_vectors // 2


def _read_array(path: Path) -> Array:
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise TDesignError(
            f"{path} is damaged ({error}). Delete it, and the next run computes it again."
        ) from error
