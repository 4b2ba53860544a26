"""A dataset on disk: `dataset.json`, and one `.npz` of plain arrays for each run of vectors.

A part is written whole or not at all, under a name that says whose it is and which vectors it
holds. Its content follows from that name, so processes that share a folder need no lock.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import whole_number
from qiskit_tdesign.datasets.recipe import Recipe
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import ARCHIVE_FAULTS, Format, atomic_write, write_text
from qiskit_tdesign.unpacking import read_arrays

DATASET_FORMAT = Format("dataset", 1)
MANIFEST = "dataset.json"
MAX_VECTORS = 10**8


def read_manifest(path: Path) -> tuple[Recipe, int]:
    """Return the recipe of the dataset in a folder, and the number of vectors asked of it."""
    file = path / MANIFEST
    try:
        record = json.loads(file.read_bytes())
        DATASET_FORMAT.check(record, file)
    except OSError as error:
        raise TDesignError(
            f"No dataset in {path}: cannot read {MANIFEST} ({error.strerror}). Give the folder "
            "that make_dataset wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise TDesignError(f"{file} is damaged ({error}). Restore it from a copy.") from error
    try:
        size = whole_number("num_vectors", record["num_vectors"], 1, MAX_VECTORS)
        return Recipe.from_dict(record), size
    except (KeyError, TypeError, ValueError, TDesignError) as error:
        raise TDesignError(f"{file} is damaged ({error}). Restore it from a copy.") from error


@dataclass(frozen=True)
class Folder:
    """The parts of one recipe's dataset."""

    path: Path
    recipe: Recipe

    def claim(self, num_vectors: int) -> None:
        """Start or enlarge the dataset, or refuse a folder that holds anything else."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            names = [file.name for file in self.path.iterdir()]
        except OSError as error:
            raise TDesignError(f"Cannot use {self.path} as a folder: {error.strerror}.") from error
        if (self.path / MANIFEST).exists():
            if self._check_manifest() >= num_vectors:
                return
        elif any(not name.startswith((".", self.recipe.digest)) for name in names):
            raise TDesignError(f"{self.path} holds other files. Give a new or empty folder.")
        record = {
            **DATASET_FORMAT.header,
            **self.recipe.to_dict(),
            "num_vectors": num_vectors,
            "versions": {name: version(name) for name in ("qiskit-tdesign", "numpy", "numba")},
        }
        write_text(self.path / MANIFEST, json.dumps(record, indent=2) + "\n")

    def _check_manifest(self) -> int:
        recorded, num_vectors = read_manifest(self.path)
        differences = [
            f"{name} {value} there, {getattr(self.recipe, name)} here"
            for name, value in vars(recorded).items()
            if value != getattr(self.recipe, name)
        ]
        if len(differences) == 1 and recorded.engine_revision != self.recipe.engine_revision:
            raise TDesignError(
                f"{self.path} was begun by a release that draws other counts from a seed "
                f"({differences[0]}). Finish it with that release, or give another folder."
            )
        if differences:
            raise TDesignError(
                f"{self.path} holds an unlike dataset ({'; '.join(differences)}). Give another "
                "folder, or the settings that this one was made with."
            )
        return num_vectors

    def write(self, vectors: range, features: Floats) -> None:
        """Save one part."""
        self._check_manifest()  # Another process may have claimed the folder in the same instant.
        with atomic_write(self._file(vectors)) as file:
            np.savez(file, features=features)

    def read(self, vectors: range) -> Floats:
        """Return these vectors, which start where a part does."""
        file = self._find(vectors)
        try:
            features = read_arrays(file)["features"]
            if features[: len(vectors)].shape != (len(vectors), *self.recipe.vector_shape):
                raise ValueError(f"it has the shape {features.shape}")
        except (*ARCHIVE_FAULTS, LookupError) as error:
            raise TDesignError(
                f"{file} is missing or damaged ({error}). Make the dataset again in the same "
                "folder, and only such parts are computed."
            ) from error
        return np.asarray(features[: len(vectors)], float)

    def holds(self, vectors: range) -> bool:
        """Whether these vectors are saved and intact."""
        try:
            self.read(vectors)
        except TDesignError:
            return False
        return True

    def count_finished(self) -> int:
        """Return how many vectors are saved before the first gap."""
        finished = 0
        for part in sorted(self._saved(), key=lambda part: part.start):
            if part.start <= finished:
                finished = max(finished, part.stop)
        return finished

    def _saved(self) -> Iterator[range]:
        name = re.compile(rf"{self.recipe.digest}-(\d+)-(\d+)\.npz")
        for file in self.path.iterdir():
            if match := name.fullmatch(file.name):
                yield range(int(match[1]), int(match[2]))

    def _file(self, vectors: range) -> Path:
        return self.path / f"{self.recipe.digest}-{vectors.start:09}-{vectors.stop:09}.npz"

    def _find(self, vectors: range) -> Path:
        # The last part of a dataset may be short, and a larger dataset's part then serves as well.
        if len(vectors) < self.recipe.vectors_per_part and not self._file(vectors).exists():
            for part in self._saved():
                if part.start == vectors.start and part.stop > vectors.stop:
                    return self._file(part)
        return self._file(vectors)
