"""Training the paper's classifiers on any two ensembles."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_tdesign.checks import check_shots, whole_number
from qiskit_tdesign.classifiers.models import ALGORITHMS
from qiskit_tdesign.classifiers.trained import Task, TrainedClassifier
from qiskit_tdesign.classifiers.training.learning import learn
from qiskit_tdesign.classifiers.training.recipe import make_recipe
from qiskit_tdesign.datasets.dataset import Dataset, load_dataset, make_dataset
from qiskit_tdesign.datasets.workers import ExecutorLike
from qiskit_tdesign.ensembles.descriptions import Ensemble, Haar
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.seeding import Seed, resolve_seed, stream
from qiskit_tdesign.simulation.engine import check_job
from qiskit_tdesign.statistics.features import check_moments
from qiskit_tdesign.storage import PathLike

DEFAULT_VECTORS = 1000

_Side = Ensemble | Dataset


def train(
    rc: Ensemble | Dataset | PathLike,
    other: Ensemble | Dataset | PathLike,
    *,
    num_circuits: int | None = None,
    shots: int | None = None,
    num_vectors: int | None = None,
    moments: Iterable[int] | int | None = None,
    algorithms: Iterable[str] = tuple(ALGORITHMS),
    test_fraction: float = 0.2,
    relabellings: int = 0,
    hidden: int | None = None,
    epochs: int = 100,
    learning_rate: float | None = None,
    seed: Seed = None,
    executor: ExecutorLike | None = None,
) -> TrainedClassifier:
    """Train ten classifiers of each algorithm to tell two ensembles' feature vectors apart.

    A test set is held out, and each classifier gets its own random halves of the rest for training
    and validation.

    Args:
        rc: The side whose probability is P_RC: an ensemble, a dataset or a dataset's folder.
        other: The other side. `Haar` always takes this side, whichever way round it is given.
        num_circuits: Circuits behind each vector. A dataset brings its own.
        shots: Shots of each circuit. A dataset brings its own.
        num_vectors: Vectors of each side: by default those of the smaller dataset, or else 1,000.
        moments: The orders k' to learn from: by default those that the datasets share, or else 4.
        algorithms: Any of "lr", "lsvm", "svm", "rf" and "nn". The last needs the `train` extra.
        test_fraction: The share of each side's vectors that is held out.
        relabellings: Copies of each training vector to add, each with its subsets relabelled by
            an invertible linear map. Only for `Haar` and `RandomClifford`.
        hidden: The width of the network's two hidden layers: by default the number of features.
        epochs: The network's passes over its training set.
        learning_rate: The network's: by default 1e-5, and more below 20,000 training vectors.
        seed: Fixes the simulated vectors, the splits and the training.
        executor: Where to simulate an ensemble's vectors, as for `make_dataset`.

    Raises:
        TDesignError: If the sides do not match or an option cannot be used, before any work.
    """
    sides = sorted(map(_open, (rc, other)), key=lambda side: isinstance(_ensemble(side), Haar))
    datasets = [side for side in sides if isinstance(side, Dataset)]
    task = Task(
        rc=_ensemble(sides[0]),
        other=_ensemble(sides[1]),
        num_circuits=whole_number(
            "num_circuits", _agreed("num_circuits", num_circuits, datasets), 1
        ),
        shots=check_shots(_agreed("shots", shots, datasets)),
        moments=_shared_moments(moments, datasets),
    )
    if num_vectors is None:
        num_vectors = min(map(len, datasets), default=DEFAULT_VECTORS)
    recipe = make_recipe(
        task,
        num_vectors,
        algorithms=algorithms,
        test_fraction=test_fraction,
        relabellings=relabellings,
        hidden=hidden,
        epochs=epochs,
        learning_rate=learning_rate,
    )
    for side in sides:
        _check_supply(side, task, num_vectors)
    seed = resolve_seed(seed)
    # Not `seed` itself, with which `make_dataset` would give the training vectors as fresh ones.
    vector_seed = int(stream(seed, "training vectors").generate_state(1)[0])
    budget = num_vectors, task.num_circuits, task.shots
    made = [
        side
        if isinstance(side, Dataset)
        else make_dataset(side, *budget, moments=task.moments, seed=vector_seed, executor=executor)
        for side in sides
    ]
    rc_vectors, other_vectors = (
        replace(dataset, num_vectors=num_vectors).features(task.moments).astype(np.float32)
        for dataset in made
    )
    trained = learn(task, rc_vectors, other_vectors, recipe, seed)
    origins = [dataset.recipe.to_dict() for dataset in made]
    return replace(trained, metadata={**trained.metadata, "datasets": origins})


def _open(side: object) -> _Side:
    if isinstance(side, str | os.PathLike):
        return load_dataset(side)
    if isinstance(side, Ensemble | Dataset):
        return side
    raise TDesignError(
        "Each side must be an ensemble such as Haar(7), a dataset or a dataset's folder, not "
        f"{type(side).__name__}."
    )


def _ensemble(side: _Side) -> Ensemble:
    return side.ensemble if isinstance(side, Dataset) else side


def _agreed(name: str, given: int | None, datasets: list[Dataset]) -> Any:
    values = [getattr(dataset, name) for dataset in datasets] + [given] * (given is not None)
    if not values:
        raise TDesignError(f"A classifier serves one budget: give {name}, or train on datasets.")
    if any(value != values[0] for value in values):
        raise TDesignError(
            f"Unlike budgets: {name} is {' and '.join(map(str, dict.fromkeys(values)))}. Both "
            "sides need the same, or the classifier would learn the budget."
        )
    return values[0]


def _shared_moments(given: Iterable[int] | int | None, datasets: list[Dataset]) -> tuple[int, ...]:
    if given is not None or not datasets:
        return check_moments(4 if given is None else given)
    shared = tuple(order for order in datasets[0].moments if order in datasets[-1].moments)
    return shared or datasets[0].moments


def _check_supply(side: _Side, task: Task, num_vectors: int) -> None:
    if isinstance(side, Ensemble):
        check_job(side, task.shots)
    elif len(side) < num_vectors or not set(task.moments) <= set(side.moments):
        raise TDesignError(
            f"Training takes {num_vectors:,} vectors with the moments {list(task.moments)}, and "
            f"the dataset of {side.ensemble!r} has {len(side):,} with {list(side.moments)}. Ask "
            "for what it has, or make it again."
        )
