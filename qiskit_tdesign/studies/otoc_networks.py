"""Appendix A's two networks on OTOCs. Importing this module loads TensorFlow.

Each function trains one network for each row of `training`, keeps its epoch of least loss on that
row of `validation`, and returns whether each takes each example for RC: (networks, examples).
"""

from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Bools, Floats, Ints
from qiskit_tdesign.classifiers.members import ZScores
from qiskit_tdesign.classifiers.training.networks import Schedule, keras, train_networks  # type: ignore[attr-defined]

_HIDDEN_UNITS = 98
_LEARNING_RATE = 1e-3
_BATCH_SIZE = 100
_IMAGES_AT_ONCE = 1000


def dense_votes(
    table: Floats,
    is_rc: Bools,
    training: Ints,
    validation: Ints,
    epochs: int,
    rng: np.random.Generator,
) -> Bools:
    """Train dense networks on real vectors, standardised by each training set."""
    z_scores = [ZScores.fit(table[rows]) for rows in training]
    networks = train_networks(
        table,
        is_rc.astype(np.float32),
        training=training,
        validation=validation,
        means=np.array([each.means for each in z_scores]),
        scales=np.array([each.scales for each in z_scores]),
        schedule=Schedule(_HIDDEN_UNITS, _LEARNING_RATE, epochs, _BATCH_SIZE),
        rng=rng,
    )
    pairs = zip(z_scores, networks, strict=True)
    return np.array([standard.scores(network, table) > 0 for standard, network in pairs])


def cnn_votes(
    images: Floats,
    is_rc: Bools,
    training: Ints,
    validation: Ints,
    epochs: int,
    rng: np.random.Generator,
) -> Bools:
    """Train convolutional networks on RGB images."""
    network, targets = _cnn(images.shape[1:]), is_rc.astype(np.float32)
    fresh_optimizer = [variable.numpy() for variable in network.optimizer.variables]
    votes = []
    for rows, held_out in zip(training, validation, strict=True):
        # One model serves every network in turn, because tracing it takes as long as training.
        network.set_weights([_first_weights(each.shape, rng) for each in network.weights])
        network.optimizer.set_weights(fresh_optimizer)
        best_loss, best_weights = np.inf, network.get_weights()
        for _ in range(epochs):
            for batch in np.array_split(rng.permutation(rows), -(-len(rows) // _BATCH_SIZE)):
                network.train_on_batch(images[batch], targets[batch])
            logits = _logits(network, images[held_out])
            loss = np.mean(np.logaddexp(0, logits) - targets[held_out] * logits)
            if loss < best_loss:
                best_loss, best_weights = loss, network.get_weights()
        network.set_weights(best_weights)
        votes.append(_logits(network, images) > 0)
    return np.array(votes)


def _cnn(shape: tuple[int, ...]) -> Any:
    layers = keras.layers
    network = keras.Sequential(
        [
            keras.Input(shape),
            layers.Conv2D(32, 2, activation="relu"),
            layers.Conv2D(64, 3, activation="relu"),
            layers.Flatten(),
            layers.Dense(512, activation="relu"),
            layers.Dense(1),
        ]
    )
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    network.compile(keras.optimizers.Adam(_LEARNING_RATE), loss)
    network.optimizer.build(network.trainable_weights)
    return network


def _first_weights(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw as Keras would, but from `rng`: zero biases and Glorot-uniform kernels."""
    if len(shape) == 1:
        return np.zeros(shape)
    bound = np.sqrt(6 / (np.prod(shape[:-2]) * sum(shape[-2:])))
    return rng.uniform(-bound, bound, shape)


def _logits(network: Any, images: Floats) -> Floats:
    blocks = np.array_split(images, -(-len(images) // _IMAGES_AT_ONCE))
    return np.concatenate([network.predict_on_batch(block)[:, 0] for block in blocks])
