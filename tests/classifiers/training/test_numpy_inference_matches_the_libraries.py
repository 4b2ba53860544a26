import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC, LinearSVC

from qiskit_tdesign.classifiers.training.fitting import FITTERS
from qiskit_tdesign.classifiers.training.networks import Schedule, StackedNetworks, train_networks

RNG = np.random.default_rng(1)
INPUTS, FRESH = RNG.standard_normal((2, 700, 15), dtype=np.float32)
IS_RC = INPUTS[:, 0] + INPUTS[:, 1] ** 2 + RNG.standard_normal(700) > 1

LIBRARY_SCORES = {
    "lr": lambda: LinearRegression().fit(INPUTS, IS_RC).predict(FRESH) - 0.5,
    "lsvm": lambda: LinearSVC(dual=False).fit(INPUTS, IS_RC).decision_function(FRESH),
    "svm": lambda: SVC().fit(INPUTS, IS_RC).decision_function(FRESH),
    "rf": lambda: (
        RandomForestClassifier(random_state=5).fit(INPUTS, IS_RC).predict_proba(FRESH)[:, 1] - 0.5
    ),
}


@pytest.mark.parametrize("algorithm", LIBRARY_SCORES)
def test_scores_are_those_of_scikit_learn_at_its_defaults(algorithm):
    # libsvm stops within 1e-3 of the optimum, so two runs agree only about that well.
    tolerance = 3e-3 if algorithm == "svm" else 1e-5
    scores = FITTERS[algorithm](INPUTS, IS_RC, 5).scores(FRESH)
    np.testing.assert_allclose(scores, LIBRARY_SCORES[algorithm](), atol=tolerance)


def test_network_scores_are_those_of_keras():
    rng = np.random.default_rng(2)
    means, scales = rng.normal(size=(3, 15)), rng.uniform(1, 2, (3, 15))
    model = StackedNetworks(FRESH, means, scales, 8, rng)
    for _, biases in model.stack:
        biases.assign(rng.normal(size=biases.shape))
    rows = rng.integers(len(FRESH), size=(50, 3))
    logits = model.predict_on_batch(rows)
    for number, network in enumerate(model.networks()):
        inputs = (FRESH[rows[:, number]] - means[number]) / scales[number]
        np.testing.assert_allclose(network.scores(inputs), logits[:, number], atol=1e-5)


def fit(training, validation, epochs, targets=IS_RC):
    return train_networks(
        INPUTS,
        targets.astype(np.float32),
        training=np.array(training),
        validation=np.array(validation),
        means=np.zeros((len(training), 15)),
        scales=np.ones((len(training), 15)),
        schedule=Schedule(hidden=32, learning_rate=0.02, epochs=epochs),
        rng=np.random.default_rng(3),
    )


def test_a_stacked_network_learns_from_its_own_rows_alone():
    halves = [range(200), range(200, 400)]
    flipped = IS_RC ^ (np.arange(700) // 200 == 1)
    plain, changed = (fit(halves, halves, 3, targets) for targets in (IS_RC, flipped))
    np.testing.assert_allclose(plain[0].scores(FRESH), changed[0].scores(FRESH), atol=1e-5)
    assert np.mean(plain[1].scores(FRESH) * changed[1].scores(FRESH) < 0) > 0.5


def test_the_epoch_with_the_best_validation_loss_is_kept():
    def losses(validation):
        logits = fit([range(100)], [validation], 60)[0].scores(INPUTS)
        each = np.logaddexp(0, logits) - IS_RC * logits
        return each[:100].mean(), each[100:].mean()

    overfitted, stopped = losses(range(100)), losses(range(100, 700))
    assert overfitted[0] < 0.01 < stopped[0]
    assert stopped[1] < np.log(2) < overfitted[1]
