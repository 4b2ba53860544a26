"""The bundled classifier, for any width and budget."""

from functools import cache

import numpy as np
from scipy.special import expit

from qiskit_tdesign.classifiers.base import Classification, Classifier
from qiskit_tdesign.classifiers.default_inputs import gaussian_accuracy, network_inputs
from qiskit_tdesign.counts.data import Counts
from qiskit_tdesign.statistics.evidence import Evidence


class DefaultClassifier(Classifier):
    """The Gaussian likelihood ratio that the networks start from."""

    name = "default"

    def check_budget(self, num_qubits: int, num_circuits: int, shots: tuple[int, int]) -> None:
        """Take any budget."""

    def classify(self, counts: Counts, evidence: Evidence) -> Classification:
        """Classify counts by the evidence found in them."""
        inputs = network_inputs(counts, evidence)
        p_rc = float(expit(np.logaddexp(inputs.evidence[0], inputs.floor[0])))
        return Classification(p_rc, 0.0, gaussian_accuracy(evidence.histogram.signal))


@cache
def load_default() -> DefaultClassifier:
    """Return the bundled classifier."""
    return DefaultClassifier()
