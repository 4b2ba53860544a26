"""Trained models as plain arrays, evaluated in NumPy.

Each takes standardised features, one vector a row, and gives a score that is positive for RC.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A trained model, every field of which is an array."""

    @abstractmethod
    def scores(self, inputs: Floats) -> Floats:
        """Return one score for each row of `inputs`."""


@dataclass(frozen=True, eq=False)
class Linear(Model):
    """A linear regression or a linear support vector machine."""

    weights: Floats
    bias: Floats

    def scores(self, inputs: Floats) -> Floats:
        """Return one score for each row of `inputs`."""
        return inputs @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class KernelMachine(Model):
    """A support vector machine with the kernel exp(−gamma·|x − y|²)."""

    support: Floats
    weights: Floats
    bias: Floats
    gamma: Floats

    def scores(self, inputs: Floats) -> Floats:
        """Return one score for each row of `inputs`."""
        return rbf_kernel(inputs, self.support, float(self.gamma)) @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class Forest(Model):
    """Decision trees, with the nodes of all of them in one list.

    Attributes:
        roots: The first node of each tree.
        children: Each node's two children, which come after it, or −1 at a leaf.
        features: The feature that each node looks at.
        values: The largest feature value that goes to the first child or, at a leaf, the share
            of RC among its training vectors.
    """

    roots: Ints
    children: Ints
    features: Ints
    values: Floats

    def __post_init__(self) -> None:
        inner = np.flatnonzero(self.children[:, 0] >= 0)
        if (self.children[inner] <= inner[:, None]).any():
            raise ValueError("a tree loops back on itself")

    def scores(self, inputs: Floats) -> Floats:
        """Return one score for each row of `inputs`."""
        # Tree by tree, so that the nodes in use stay in cache.
        rows = np.tile(np.arange(len(inputs)), len(self.roots))
        nodes = np.repeat(self.roots, len(inputs))
        votes = np.zeros(len(inputs))
        while len(nodes):
            values, at_leaf = self.values[nodes], self.children[nodes, 0] < 0
            votes += np.bincount(rows[at_leaf], values[at_leaf], len(inputs))
            rows, nodes, values = rows[~at_leaf], nodes[~at_leaf], values[~at_leaf]
            above = inputs[rows, self.features[nodes]] > values
            nodes = self.children[nodes, above.view(np.int8)]
        return votes / len(self.roots) - 0.5


@dataclass(frozen=True, eq=False)
class DenseNetwork(Model):
    """Two ReLU layers and one output, whose logit is the score."""

    first_weights: Floats
    first_bias: Floats
    second_weights: Floats
    second_bias: Floats
    output_weights: Floats
    output_bias: Floats

    def scores(self, inputs: Floats) -> Floats:
        """Return one score for each row of `inputs`."""
        first = np.maximum(inputs @ self.first_weights + self.first_bias, 0)
        second = np.maximum(first @ self.second_weights + self.second_bias, 0)
        logits: Floats = second @ self.output_weights + self.output_bias
        return logits[:, 0]


ALGORITHMS: dict[str, type[Model]] = {
    "lr": Linear,
    "lsvm": Linear,
    "svm": KernelMachine,
    "rf": Forest,
    "nn": DenseNetwork,
}


def rbf_kernel(rows: Floats, columns: Floats, gamma: float) -> Floats:
    """Return exp(−gamma·|x − y|²) for every x in `rows` and y in `columns`."""
    kernel = (2 * gamma * rows) @ columns.T
    kernel -= gamma * np.einsum("ij,ij->i", rows, rows)[:, None]
    kernel -= gamma * np.einsum("ij,ij->i", columns, columns)
    return np.exp(kernel, out=kernel)
