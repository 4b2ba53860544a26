"""What `classifier=` may be."""

import os
import re

from qiskit_tdesign.classifiers.base import Classifier
from qiskit_tdesign.classifiers.default import load_default
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import PathLike

ClassifierLike = PathLike | Classifier


def resolve_classifier(classifier: ClassifierLike) -> Classifier:
    """Return the classifier that a name, a path or a trained classifier stands for."""
    if isinstance(classifier, Classifier):
        return classifier
    if classifier == "default":
        return load_default()
    if isinstance(classifier, str) and re.fullmatch(r"paper(-k\d+)?", classifier):
        from qiskit_tdesign.classifiers.paper import PaperClassifier

        return PaperClassifier.named(classifier)
    if isinstance(classifier, str | os.PathLike) and os.path.isfile(classifier):  # noqa: PTH113
        from qiskit_tdesign.classifiers.trained import load_classifier

        return load_classifier(classifier)
    raise TDesignError(
        f'Unknown classifier {classifier!r}. Pass "default", "paper", the result of `train`, or '
        "the path of a saved classifier."
    )
