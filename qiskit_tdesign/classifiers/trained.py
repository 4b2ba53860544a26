"""The result of training: ten classifiers for each algorithm, on the paper's features."""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.classifiers.base import Classification, Classifier
from qiskit_tdesign.classifiers.members import Accuracy, Member
from qiskit_tdesign.classifiers.trained_file import read_members, write_members
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.statistics.features import check_moments, paper_features
from qiskit_tdesign.storage import Format, PathLike
from qiskit_tdesign.terminal import table

if TYPE_CHECKING:
    from qiskit_tdesign.statistics.tests.evidence import Evidence

TRAINING_FORMAT = Format("training", 1)


@dataclass(frozen=True)
class Task:
    """What a classifier tells apart, and from which feature vectors.

    Attributes:
        rc: The ensemble whose probability P_RC is.
        other: The ensemble that it is told from.
        num_circuits: Circuits in a feature vector.
        shots: Shots of each circuit.
        moments: The orders k' of the features.
    """

    rc: Ensemble
    other: Ensemble
    num_circuits: int
    shots: int
    moments: tuple[int, ...]

    @property
    def num_qubits(self) -> int:
        """The number of qubits."""
        return self.rc.n

    @property
    def feature_shape(self) -> tuple[int, int]:
        """The shape of one feature vector."""
        return len(self.moments), 2**self.num_qubits - 1

    def describe_budget(self) -> str:
        """Return the size in words, such as "7 qubits × 500 circuits × 1,000 shots"."""
        return _budget(self.num_qubits, self.num_circuits, (self.shots, self.shots))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain JSON values."""
        return {**vars(self), "rc": self.rc.to_dict(), "other": self.other.to_dict()}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Task":
        """Read what `to_dict` wrote."""
        rc, other = Ensemble.from_dict(record["rc"]), Ensemble.from_dict(record["other"])
        budget = int(record["num_circuits"]), int(record["shots"])
        return cls(rc, other, *budget, check_moments(record["moments"]))


@dataclass(frozen=True, eq=False, repr=False)
class TrainedClassifier(Classifier):
    """Classifiers for one width and budget. It prints as their table of accuracies.

    The algorithm with the best validation accuracy answers, unless another is `select`ed.

    Attributes:
        task: The two ensembles, the budget and the moments.
        members: The ten classifiers of each algorithm.
        metadata: The sizes of the sets, the seed, the options and library versions.
    """

    task: Task
    members: dict[str, tuple[Member, ...]]
    metadata: dict[str, Any]

    @property
    def algorithm(self) -> str:
        """The algorithm that answers."""
        return max(self.members, key=lambda algorithm: self.accuracy[algorithm].validation)

    @property
    def name(self) -> str:
        """What a report calls this classifier."""
        return f"{self.algorithm} trained on {self.task.rc!r} against {self.task.other!r}"

    @property
    def accuracy(self) -> dict[str, Accuracy]:
        """Each algorithm's mean accuracy over its classifiers."""
        return self._summarise(np.mean)

    @property
    def accuracy_std(self) -> dict[str, Accuracy]:
        """The standard deviation of each algorithm's accuracy over its classifiers."""
        return self._summarise(np.std)

    def select(self, algorithm: str) -> "TrainedClassifier":
        """Return the classifiers of one algorithm alone."""
        if algorithm not in self.members:
            raise TDesignError(
                f"No {algorithm!r} classifiers were trained. Choose from {', '.join(self.members)}."
            )
        return replace(self, members={algorithm: self.members[algorithm]})

    def check_budget(self, num_qubits: int, num_circuits: int, shots: tuple[int, int]) -> None:
        """Refuse a width or budget that it was not trained for. `shots` is (fewest, most)."""
        task = self.task
        trained_for = task.num_qubits, task.num_circuits, task.shots, task.shots
        if (num_qubits, num_circuits, *shots) != trained_for:
            raise TDesignError(
                f"This classifier was trained for {task.describe_budget()}, not "
                f"{_budget(num_qubits, num_circuits, shots)}. Use the default classifier, which "
                "serves every budget, or `train` one for this budget."
            )

    def classify(self, counts: Counts, evidence: "Evidence | None" = None) -> Classification:
        """Return the probability of RC for one set of counts. Only their features are used."""
        shots = int(counts.shots.min()), int(counts.shots.max())
        self.check_budget(counts.num_qubits, len(counts), shots)
        vector = paper_features(counts, self.task.moments).reshape(1, -1)
        return self._pool([each.probabilities(vector) for each in self.members[self.algorithm]])

    def predict(self, vectors: ArrayLike) -> Bools:
        """Return whether each classifier takes each vector for RC: (classifiers, vectors).

        `vectors` is a dataset, or an array (vectors, moments, 2^n − 1) made at this budget.
        """
        rows = self._rows(vectors)
        return np.array([member.scores(rows) > 0 for member in self.members[self.algorithm]])

    def classify_vectors(self, vectors: ArrayLike) -> Classification:
        """Return the paper's P_RC, its Eq. 11: the share of `vectors` that is taken for RC."""
        return self._pool(self.predict(vectors))

    def to_json(self) -> str:
        """Return the task and the table of accuracies as versioned JSON, without the models."""
        scores = {
            algorithm: {"mean": mean._asdict(), "std": self.accuracy_std[algorithm]._asdict()}
            for algorithm, mean in self.accuracy.items()
        }
        summary = {"algorithm": self.algorithm, "accuracy": scores}
        return json.dumps({**TRAINING_FORMAT.header, **summary, **self._description()})

    def save(self, path: PathLike) -> None:
        """Write one .npz file of plain arrays, for `load_classifier` or `classifier=`."""
        write_members(path, self.members, self._description())

    def __str__(self) -> str:
        rows = [["algorithm", *Accuracy._fields]]
        for algorithm, means in self.accuracy.items():
            cells = map("{:.3f} ± {:.3f}".format, means, self.accuracy_std[algorithm])
            rows.append([algorithm + " *" * (algorithm == self.algorithm), *cells])
        if sizes := self.metadata.get("vectors"):
            rows.append(["vectors", *(f"{sizes[name]:,}" for name in Accuracy._fields)])
        return (
            f"{self.task.rc!r} against {self.task.other!r}\n"
            f"{self.task.describe_budget()}, k' = {', '.join(map(str, self.task.moments))}\n\n"
            f"{table(rows)}\n\n* The best on validation, which gives P_RC."
        )

    def __repr__(self) -> str:
        return f"<TrainedClassifier: {self.name}, {self.task.describe_budget()}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _description(self) -> dict[str, Any]:
        return {"task": self.task.to_dict(), "metadata": self.metadata}

    def _summarise(self, statistic: Any) -> dict[str, Accuracy]:
        return {
            algorithm: Accuracy(*statistic([each.accuracy for each in members], axis=0).tolist())
            for algorithm, members in self.members.items()
        }

    def _pool(self, answers: Bools | list[Floats]) -> Classification:
        shares = np.mean(answers, axis=1)
        accuracy = self.accuracy[self.algorithm].test
        return Classification(float(shares.mean()), float(shares.std()), accuracy)

    def _rows(self, vectors: Any) -> Floats:
        if hasattr(vectors, "features"):  # A Dataset, whose module would load Numba.
            self.check_budget(vectors.num_qubits, vectors.num_circuits, (vectors.shots,) * 2)
            vectors = vectors.features(self.task.moments)
        array = np.asarray(vectors)
        if array.shape[1:] != self.task.feature_shape or not len(array):
            moments, subsets = self.task.feature_shape
            raise TDesignError(
                f"This classifier takes feature vectors in the shape (vectors, {moments}, "
                f"{subsets}), not {array.shape}."
            )
        if array.dtype.kind not in "fiu" or not np.isfinite(array).all():
            raise TDesignError("Feature vectors must be finite numbers.")
        return array.reshape(len(array), -1)


def load_classifier(path: PathLike) -> TrainedClassifier:
    """Read a classifier that `TrainedClassifier.save` wrote. Nothing in the file is executed."""
    with read_members(path) as (members, description):
        task = Task.from_dict(description["task"])
        loaded = TrainedClassifier(task, members, dict(description["metadata"]))
        # Arrays that do not fit together fail here, and not in the middle of an analysis.
        probe = np.zeros((1, np.prod(task.feature_shape)))
        for member in (member for each in members.values() for member in each):
            member.probabilities(probe)
        str(loaded)
    return loaded


def _budget(num_qubits: int, num_circuits: int, shots: tuple[int, int]) -> str:
    fewest, most = shots
    each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{num_qubits} qubits × {num_circuits:,} circuits × {each} shots"
