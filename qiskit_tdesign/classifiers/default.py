"""The bundled classifier: ten small networks that serve every width and budget."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.special import expit

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.classifiers.base import Classification, Classifier
from qiskit_tdesign.classifiers.default_inputs import Inputs, gaussian_accuracy, network_inputs
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.tests.evidence import Evidence
from qiskit_tdesign.statistics.tests.lumps import Lumps
from qiskit_tdesign.storage import Format, PathLike, atomic_write
from qiskit_tdesign.unpacking import Arrays

DEFAULT_FORMAT = Format("default-classifier", 1)


@dataclass(frozen=True, eq=False)
class DefaultClassifier(Classifier):
    """The networks of `default_training`, evaluated in NumPy.

    Attributes:
        weights: Each layer's kernel and bias, stacked over the networks.
    """

    weights: dict[str, Floats]

    @property
    def name(self) -> str:
        """What a report calls this classifier."""
        return "default"

    def check_budget(self, num_qubits: int, num_circuits: int, shots: tuple[int, int]) -> None:
        """Take any width and budget, since the inputs are standardised."""

    def classify(self, counts: Counts, evidence: Evidence) -> Classification:
        """Classify counts by the evidence found in them."""
        return self.answer(network_inputs(counts, evidence), evidence.lumps)

    def answer(self, inputs: Inputs, lumps: Lumps) -> Classification:
        """Classify one example, whose inputs came from these lumps."""
        p_rc = expit(self.log_odds(inputs))
        return Classification(
            float(p_rc.mean()), float(p_rc.std()), gaussian_accuracy(lumps.signal)
        )

    def log_odds(self, inputs: Inputs) -> Floats:
        """Return each network's log odds of RC, in the shape (networks, examples)."""
        evidence, context = np.atleast_2d(inputs.evidence, inputs.context)
        setting = np.tanh(self._layer("setting", context))
        hidden = np.tanh(self._layer("hidden", evidence) + self._layer("hidden_shift", setting))
        learnt = (
            self._layer("direct", evidence[:, :1])
            + self._layer("output", hidden)
            + self._layer("output_shift", setting)
        )
        log_odds = context[:, :1] * learnt + (1 - context[:, :1]) * evidence[:, :1]
        return np.asarray(np.logaddexp(log_odds, inputs.floor)[..., 0])

    def save(self, path: PathLike) -> None:
        """Write the weights as plain arrays."""
        arrays: dict[str, Any] = {**DEFAULT_FORMAT.header, **self.weights}
        with atomic_write(path) as file:
            np.savez(file, **arrays)

    def _layer(self, name: str, values: Floats) -> Floats:
        product = values @ self.weights[f"{name}_kernel"]
        bias = self.weights.get(f"{name}_bias")
        return product if bias is None else product + bias[:, None]


@cache
def load_default(name: str = "default") -> DefaultClassifier:
    """Return a classifier that ships with the package: "default" or "up-to-noise"."""
    path = files("qiskit_tdesign_pretrained") / f"{name}.npz"
    weights = dict(Arrays(path.read_bytes()))
    DEFAULT_FORMAT.check({key: weights.pop(key).item() for key in DEFAULT_FORMAT.header}, path)
    return DefaultClassifier(weights)
