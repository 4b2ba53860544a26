"""How to train: the options, their defaults, and what is refused before any work."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from math import prod

from qiskit_tdesign.checks import real_number, whole_number
from qiskit_tdesign.classifiers.models import ALGORITHMS
from qiskit_tdesign.classifiers.trained import Task
from qiskit_tdesign.ensembles.descriptions import Haar, RandomClifford
from qiskit_tdesign.errors import TDesignError

MIN_VECTORS = 10
# Its kernel matrix then takes 3.2 GB.
MAX_SVM_VECTORS = 20_000
MAX_HIDDEN_WEIGHTS = 2**24
MAX_TABLE_FEATURES = 2**30

_PAPER_RATE = 1e-5
_PAPER_VECTORS = 20_000
_FASTEST_RATE = 1e-3


@dataclass(frozen=True)
class Recipe:
    """The options of `train`, checked and filled in. `held_out` is per ensemble."""

    algorithms: tuple[str, ...]
    held_out: int
    relabellings: int
    hidden: int
    epochs: int
    learning_rate: float


def make_recipe(
    task: Task,
    num_vectors: int,
    *,
    algorithms: Iterable[str],
    test_fraction: float,
    relabellings: int,
    hidden: int | None,
    epochs: int,
    learning_rate: float | None,
) -> Recipe:
    """Fill in the defaults, or refuse what would fail on `num_vectors` of each ensemble."""
    features = prod(task.feature_shape)
    num_vectors = whole_number("The number of vectors of each ensemble", num_vectors, MIN_VECTORS)
    held_out = max(1, round(num_vectors * real_number("test_fraction", test_fraction, 0.01, 0.8)))
    relabellings = whole_number("relabellings", relabellings, 0)
    rows = (num_vectors - held_out) * (1 + relabellings)
    if learning_rate is None:
        # Fewer vectors than the paper's give fewer steps, so those are longer.
        learning_rate = min(_PAPER_RATE * max(1, _PAPER_VECTORS / rows), _FASTEST_RATE)
    recipe = Recipe(
        algorithms=_checked_algorithms(algorithms),
        held_out=held_out,
        relabellings=relabellings,
        hidden=features if hidden is None else whole_number("hidden", hidden, 1),
        epochs=whole_number("epochs", epochs, 1),
        learning_rate=real_number("learning_rate", learning_rate, 1e-9, 1),
    )
    _check_task(task, relabellings)
    _check_size(recipe, rows, features)
    if "nn" in recipe.algorithms:
        import_module("qiskit_tdesign.classifiers.training.networks")  # Refuses without TensorFlow.
    return recipe


def _checked_algorithms(algorithms: Iterable[str]) -> tuple[str, ...]:
    listed = [algorithms] if isinstance(algorithms, str) else list(algorithms)
    names = tuple(dict.fromkeys(str(name).lower() for name in listed))
    if not names or not set(names) <= set(ALGORITHMS):
        raise TDesignError(f"The algorithms must be among {', '.join(ALGORITHMS)}, not {listed}.")
    return names


def _check_task(task: Task, relabellings: int) -> None:
    if task.rc.n != task.other.n:
        raise TDesignError(
            f"Mixed widths: {task.rc!r} and {task.other!r} must have the same number of qubits."
        )
    if task.rc == task.other:
        raise TDesignError(f"Both sides are {task.rc!r}. Give two different ensembles.")
    for ensemble in task.rc, task.other:
        if relabellings and not isinstance(ensemble, Haar | RandomClifford):
            raise TDesignError(
                f"Relabelling changes the law of {ensemble!r}: it suits only Haar and "
                "RandomClifford. Leave `relabellings` at 0."
            )


def _check_size(recipe: Recipe, rows: int, features: int) -> None:
    if 2 * rows * features > MAX_TABLE_FEATURES:
        raise TDesignError(
            f"Too much data: {2 * rows:,} vectors of {features:,} features are past the limit of "
            f"{MAX_TABLE_FEATURES:,} numbers. Use fewer vectors, moments or relabellings."
        )
    if "svm" in recipe.algorithms and rows > MAX_SVM_VECTORS:
        raise TDesignError(
            f'Too many vectors for "svm": it would train on {rows:,}, and its limit is '
            f"{MAX_SVM_VECTORS:,}. Leave it out of the algorithms, or use fewer vectors."
        )
    hidden = recipe.hidden
    if "nn" in recipe.algorithms and hidden * (features + hidden) > MAX_HIDDEN_WEIGHTS:
        raise TDesignError(
            f"Too wide a network: {features:,} features and {hidden:,} hidden units take over "
            f"{MAX_HIDDEN_WEIGHTS:,} weights. Set `hidden` lower, for example to 64."
        )
