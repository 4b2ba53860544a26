"""Dense networks trained in Keras, several at once as one stacked model.

The networks share no weights, so each learns what it would alone, while Keras's cost per step is
paid once. Importing this module loads TensorFlow.
"""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.classifiers.models import DenseNetwork
from qiskit_tdesign.errors import TDesignError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
try:
    import keras
except ImportError as error:
    raise TDesignError(
        'Training a network takes Keras and TensorFlow. Run pip install ".[train]" in a clone, or '
        'leave "nn" out of the algorithms.'
    ) from error

# Every new model is traced once, which TensorFlow takes for a fault from the fifth on.
logging.getLogger("tensorflow").addFilter(
    lambda record: "triggered tf.function retracing" not in record.getMessage()
)

_VALIDATION_BATCH = 512
# XLA takes seconds to compile, then saves up to half. Work is rows × weights, over all epochs.
_WORK_WORTH_COMPILING = 3e10


@dataclass(frozen=True)
class Schedule:
    """How networks are shaped and trained.

    Attributes:
        hidden: The width of both hidden layers.
        learning_rate: Adam's.
        epochs: Passes over the training rows.
        batch_size: Rows in a step.
    """

    hidden: int
    learning_rate: float
    epochs: int = 100
    batch_size: int = 128


class StackedNetworks(keras.Model):  # type: ignore[misc]
    """Networks that each read their own rows of one table, under their own z-scores.

    The input is row numbers, (batch, networks), and the output logits in that shape.
    """

    def __init__(
        self, table: Floats, means: Floats, scales: Floats, hidden: int, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self._table = self._weight(table, trainable=False)
        self._means = self._weight(means[:, None], trainable=False)
        self._gains = self._weight(1 / scales[:, None], trainable=False)
        self.stack = []
        for inputs, outputs in (table.shape[1], hidden), (hidden, hidden), (hidden, 1):
            glorot = np.sqrt(6 / (inputs + outputs))
            kernels = rng.uniform(-glorot, glorot, (len(means), inputs, outputs))
            biases = np.zeros((len(means), 1, outputs))
            self.stack.append((self._weight(kernels), self._weight(biases)))
        self.built = True

    def _weight(self, values: Floats, trainable: bool = True) -> Any:
        weight = self.add_weight(shape=values.shape, initializer="zeros", trainable=trainable)
        weight.assign(values)
        return weight

    def call(self, rows: Any) -> Any:
        """Return each network's logit for its own row."""
        ops = keras.ops
        values = (ops.take(self._table, ops.transpose(rows), axis=0) - self._means) * self._gains
        for kernels, biases in self.stack[:-1]:
            values = ops.relu(ops.matmul(values, kernels) + biases)
        kernels, biases = self.stack[-1]
        return ops.transpose((ops.matmul(values, kernels) + biases)[:, :, 0])

    def networks(self) -> list[DenseNetwork]:
        """Return the networks as they stand."""
        stacked = []
        for kernels, biases in self.stack:
            stacked += [kernels.numpy(), biases.numpy()[:, 0]]
        return [DenseNetwork(*map(np.array, arrays)) for arrays in zip(*stacked, strict=True)]


def train_networks(
    table: Floats,
    targets: Floats,
    *,
    training: Ints,
    validation: Ints,
    means: Floats,
    scales: Floats,
    schedule: Schedule,
    rng: np.random.Generator,
    after_epoch: Callable[[], None] = lambda: None,
) -> list[DenseNetwork]:
    """Train networks on binary cross-entropy, and return each at its best validation loss.

    Args:
        table: Input vectors, (rows, features).
        targets: 1 for each row of RC and 0 for the others.
        training: The rows that each network trains on, (networks, any number).
        validation: The rows that choose each network's epoch, (networks, any number).
        means: What each network subtracts from its inputs, (networks, features).
        scales: What it then divides them by. The returned networks take the quotients.
        schedule: Width, learning rate, epochs and batch size.
        rng: The source of the first weights and of every shuffle.
        after_epoch: Called as each epoch ends.
    """
    model = StackedNetworks(table, means, scales, schedule.hidden, rng)
    work = training.size * schedule.epochs * schedule.hidden * (table.shape[1] + schedule.hidden)
    optimizer = keras.optimizers.Adam(schedule.learning_rate)
    model.compile(optimizer, _summed_loss, jit_compile=work > _WORK_WORTH_COMPILING)
    best = model.networks()
    best_losses = np.full(len(training), np.inf)
    for _ in range(schedule.epochs):
        for rows in _batches(rng.permuted(training, axis=1), schedule.batch_size):
            model.train_on_batch(rows, targets[rows])
        losses = np.zeros(len(training))
        for rows in _batches(validation, _VALIDATION_BATCH):
            logits = model.predict_on_batch(rows)
            losses += (np.logaddexp(0, logits) - targets[rows] * logits).sum(axis=0)
        for number, network in enumerate(model.networks()):
            if losses[number] < best_losses[number]:
                best[number], best_losses[number] = network, losses[number]
        after_epoch()
    return best


def _batches(rows: Ints, size: int) -> Iterator[Ints]:
    for start in range(0, rows.shape[1], size):
        yield rows[:, start : start + size].T


def _summed_loss(targets: Any, logits: Any) -> Any:
    # A sum, so that each network's gradient does not depend on how many there are.
    return keras.ops.sum(keras.ops.binary_crossentropy(targets, logits, from_logits=True), axis=1)
