"""Train the bundled classifier: `python -m qiskit_tdesign.classifiers.default_training`."""

from pathlib import Path
from typing import Annotated, Any

import keras
import numpy as np
import typer

from qiskit_tdesign.classifiers.default import DefaultClassifier
from qiskit_tdesign.classifiers.training.default_examples import Examples, make_examples
from qiskit_tdesign.seeding import stream

_NUM_NETWORKS = 10
_HIDDEN_UNITS = 16
_VALIDATION_SHARE = 0.25
_INPUTS = ("evidence", "context", "floor")


def build_network(examples: Examples) -> Any:
    """Return an untrained network that gives log odds of RC and cannot fall with any evidence."""
    evidence, context, floor = (
        keras.Input(examples[name].shape[1:], name=name) for name in _INPUTS
    )

    def rising(name: str, units: int, start: Any) -> Any:
        constraint = keras.constraints.NonNeg()
        return keras.layers.Dense(
            units, use_bias=False, kernel_initializer=start, kernel_constraint=constraint, name=name
        )

    small = keras.initializers.RandomUniform(0, 0.1)
    setting = keras.layers.Dense(_HIDDEN_UNITS, activation="tanh", name="setting")(context)
    hidden = keras.ops.tanh(
        rising("hidden", _HIDDEN_UNITS, small)(evidence)
        + keras.layers.Dense(_HIDDEN_UNITS, name="hidden_shift")(setting)
    )
    # Training starts from the Gaussian likelihood ratio, and learns where that is off.
    learnt = (
        rising("direct", 1, "ones")(evidence[:, :1])
        + rising("output", 1, small)(hidden)
        + keras.layers.Dense(1, kernel_initializer="zeros", name="output_shift")(setting)
    )
    # Wide examples are too dear to train on at large budgets, and need little correction.
    log_odds = context[:, :1] * learnt + (1 - context[:, :1]) * evidence[:, :1]
    return keras.Model([evidence, context, floor], keras.ops.logaddexp(log_odds, floor))


def train_network(examples: Examples, rng: np.random.Generator, epochs: int) -> Any:
    """Train one network on its own split, and keep its weights of least validation loss."""
    keras.utils.set_random_seed(int(rng.integers(2**31)))
    # Examples of one budget share circuits, so they stay on one side.
    held_out = (rng.random(examples["budget"].max() + 1) < _VALIDATION_SHARE)[examples["budget"]]
    training, validation = (
        ([examples[name][side] for name in _INPUTS], examples["is_rc"][side].astype(float))
        for side in (~held_out, held_out)
    )
    network = build_network(examples)
    network.compile(
        keras.optimizers.Adam(3e-3),
        keras.losses.BinaryCrossentropy(from_logits=True),
        steps_per_execution=16,
    )
    best = keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True)
    network.fit(
        *training,
        validation_data=validation,
        batch_size=1024,
        epochs=epochs,
        callbacks=[best],
        verbose=0,
    )
    return network


def export(networks: list[Any]) -> DefaultClassifier:
    """Stack the networks' weights as plain arrays, one row per network."""
    layers = [
        {
            f"{layer.name}_{weight.name}": weight.numpy()
            for layer in network.layers
            for weight in layer.weights
        }
        for network in networks
    ]
    return DefaultClassifier(
        {name: np.stack([each[name] for each in layers]) for name in layers[0]}
    )


def main(
    folder: Annotated[Path, typer.Argument(help="Keeps the examples, so that a run resumes.")],
    output: Annotated[Path, typer.Argument(help="The .npz file to write.")],
    budgets: int = 6000,
    epochs: int = 60,
    seed: int = 2205,
    noisy: Annotated[bool, typer.Option(help="Train the networks up to noise.")] = False,
) -> None:
    """Simulate RC and Haar examples, and train the ten default networks on them."""
    examples = make_examples(folder, budgets, seed, noisy=noisy)
    rng = np.random.default_rng(stream(seed, "default networks"))
    export([train_network(examples, rng, epochs) for _ in range(_NUM_NETWORKS)]).save(output)


if __name__ == "__main__":
    typer.run(main)
