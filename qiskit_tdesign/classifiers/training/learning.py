"""From two arrays of feature vectors to trained classifiers."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib.metadata import version

import numpy as np
from scipy.optimize import minimize_scalar

from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.classifiers.members import Accuracy, Member, ZScores
from qiskit_tdesign.classifiers.models import Model
from qiskit_tdesign.classifiers.trained import Task, TrainedClassifier
from qiskit_tdesign.classifiers.training.fitting import FITTERS
from qiskit_tdesign.classifiers.training.recipe import Recipe
from qiskit_tdesign.classifiers.training.splits import NUM_CLASSIFIERS, Splits, split_vectors
from qiskit_tdesign.progress import progress
from qiskit_tdesign.seeding import stream


def learn(task: Task, rc: Floats, other: Floats, recipe: Recipe, seed: int) -> TrainedClassifier:
    """Train on equally many vectors of each ensemble, shaped (vectors, moments, 2^n − 1)."""
    splits = split_vectors(
        rc,
        other,
        task.moments,
        held_out=recipe.held_out,
        relabellings=recipe.relabellings,
        rng=np.random.default_rng(stream(seed, "splits")),
    )
    z_scores = [ZScores.fit(splits.table[rows]) for rows in splits.augmented]
    members = {}
    for algorithm in recipe.algorithms:
        rng = np.random.default_rng(stream(seed, f"training {algorithm}"))
        steps = recipe.epochs if algorithm == "nn" else NUM_CLASSIFIERS
        with progress(f"Training {algorithm}", steps) as advance:
            if algorithm == "nn":
                models = _fit_networks(splits, z_scores, recipe, rng, advance)
            else:
                models = _fit_in_turn(algorithm, splits, z_scores, rng, advance)
            members[algorithm] = tuple(
                _assess(model, z_scores[number], splits, number)
                for number, model in enumerate(models)
            )
    sizes = splits.training.shape[1], splits.validation.shape[1], len(splits.test)
    libraries = ["qiskit-tdesign", "numpy", "scikit-learn", *["keras"] * ("nn" in members)]
    metadata = {
        "vectors": dict(zip(Accuracy._fields, sizes, strict=True)),
        "seed": seed,
        "options": {**asdict(recipe), "algorithms": list(recipe.algorithms)},
        "versions": {name: version(name) for name in libraries},
    }
    return TrainedClassifier(task, members, metadata)


def _fit_in_turn(
    algorithm: str,
    splits: Splits,
    z_scores: list[ZScores],
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Iterator[Model]:
    for rows, standard in zip(splits.augmented, z_scores, strict=True):
        inputs = standard.apply(splits.table[rows])
        yield FITTERS[algorithm](inputs, splits.is_rc[rows], int(rng.integers(2**32)))
        advance(1)


def _fit_networks(
    splits: Splits,
    z_scores: list[ZScores],
    recipe: Recipe,
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Iterator[Model]:
    from qiskit_tdesign.classifiers.training.networks import Schedule, train_networks

    yield from train_networks(
        splits.table,
        splits.is_rc.astype(np.float32),
        training=splits.augmented,
        validation=splits.validation,
        means=np.array([each.means for each in z_scores]),
        scales=np.array([each.scales for each in z_scores]),
        schedule=Schedule(recipe.hidden, recipe.learning_rate, recipe.epochs),
        rng=rng,
        after_epoch=lambda: advance(1),
    )


def _assess(model: Model, z_scores: ZScores, splits: Splits, number: int) -> Member:
    sets = splits.training[number], splits.validation[number], splits.test
    results = [(z_scores.scores(model, splits.table[rows]), splits.is_rc[rows]) for rows in sets]
    accuracy = Accuracy(*(float(np.mean((scores > 0) == is_rc)) for scores, is_rc in results))
    return Member(z_scores, model, _fit_sharpness(*results[1]), accuracy)


def _fit_sharpness(scores: Floats, is_rc: Bools) -> float:
    """Return the factor that makes scores log-odds: Platt scaling that keeps each decision."""
    # Softened targets keep the factor finite when the ensembles separate perfectly.
    doubt = 2 / (len(scores) + 4)
    targets = np.where(is_rc, 1 - doubt, doubt)
    unit = float(np.median(np.abs(scores))) or 1.0

    def loss(log_factor: float) -> float:
        logits = np.exp(log_factor) / unit * scores
        return float(np.mean(np.logaddexp(0, logits) - targets * logits))

    return float(np.exp(minimize_scalar(loss, bounds=(-10, 5), method="bounded").x) / unit)
