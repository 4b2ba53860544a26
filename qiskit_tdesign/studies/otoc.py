"""Appendix A: networks that learn from OTOCs, and what they say of LRCs (Fig. 11)."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from qiskit_tdesign.arrays import Bools, Complexes
from qiskit_tdesign.classifiers.training.splits import NUM_CLASSIFIERS
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.studies.curves import ERROR_BARS, P_RC, Curve
from qiskit_tdesign.studies.otoc_estimators import (
    ESTIMATORS,
    domain_colours,
    haar_unitaries,
    lrc_unitaries,
    sample_clifford_otocs,
    sample_otocs,
)
from qiskit_tdesign.studies.results import Cell, Panel, StudyResult, Table, Value
from qiskit_tdesign.studies.scales import OtocSizes
from qiskit_tdesign.studies.workspace import SEED, Workspace

# The paper does not give its colours, so one CNN sees the modulus and one the phase alone.
_NETWORKS = (("NN", "tr"), ("NN", "alv"), ("NN", "cb"), ("CNN", "alv"), ("Phase-CNN", "alv"))
_MATRICES_PER_FILE = 50


@dataclass(frozen=True)
class _Examples:
    """RC's and Haar's matrices in turn, then each LRC's depths: (rows, m, estimators, i, j).

    The first two thirds of RC's and Haar's are split for training and validation, and the last
    third is the test set.
    """

    matrices: Complexes
    sizes: OtocSizes

    @property
    def is_rc(self) -> Bools:
        return np.resize([True, False], len(self.matrices))

    def accuracy(self, votes: Bools) -> Value:
        test = slice(2 * self.sizes.vectors, 3 * self.sizes.vectors)
        shares = (votes == self.is_rc)[:, test].mean(axis=1)
        return Value(float(shares.mean()), float(shares.std()))

    def curve(self, votes: Bools) -> Curve:
        depths = self.sizes.lrc.depths
        on_lrcs = votes[:, 3 * self.sizes.vectors :].reshape(len(votes), -1, len(depths))
        return Curve(depths, on_lrcs.transpose(2, 0, 1))


def otoc_study(work: Workspace) -> StudyResult:
    """Train the dense networks on each estimator, and the CNNs on images, at each m."""
    sizes = work.scale.otoc
    examples = _make_examples(work)
    accuracies: list[list[Cell]] = []
    transitions: list[list[Cell]] = []
    panels = []
    for network, estimator in _NETWORKS:
        label = f"{network} on O_{estimator}"
        votes = [
            work.array(
                f"otoc-{network.lower()}-{estimator}-m{m}",
                [asdict(sizes)],
                partial(_train, examples, network, estimator, m),
            )
            for m in sizes.averages
        ]
        curves = [examples.curve(each) for each in votes]
        accuracies.append([label, *map(examples.accuracy, votes)])
        transitions.append([label, *(curve.transition() for curve in curves)])
        series = [c.series(f"m = {m}") for m, c in zip(sizes.averages, curves, strict=True)]
        panels.append(Panel(label, "Depth of the LRC", P_RC, series))
    headings = ["Network", *(f"m = {m}" for m in sizes.averages)]
    tables = [
        Table(
            "Test accuracy, ± the standard deviation over networks. The paper's are above 0.99.",
            headings,
            accuracies,
        ),
        Table(
            f"The depth at which {P_RC} falls through ½ for good, ± its standard error. In the "
            "paper it grows with m for the NN, and the CNN says Haar at every depth.",
            headings,
            transitions,
        ),
    ]
    notes = [
        f"{sizes.qubits} qubits; {sizes.vectors:,} matrices each for training, validation and the "
        f"test, and {sizes.lrc.vectors:,} for each depth; {NUM_CLASSIFIERS} dense networks of "
        f"{sizes.dense_epochs} epochs and {sizes.cnns} CNNs of {sizes.cnn_epochs}.",
        ERROR_BARS,
    ]
    return StudyResult("Classifiers on OTOCs (Appendix A, Fig. 11)", notes, tables, panels)


def _make_examples(work: Workspace) -> _Examples:
    sizes = work.scale.otoc
    n, depths, most = sizes.qubits, sizes.lrc.depths, max(sizes.averages)

    def pair(rng: np.random.Generator) -> list[Complexes]:
        haar = sample_otocs(haar_unitaries(most, 2**n, rng), rng)
        return [sample_clifford_otocs(n, most, rng), haar]

    def by_depth(rng: np.random.Generator) -> list[Complexes]:
        return [sample_otocs(each, rng) for each in lrc_unitaries(n, depths, most, rng)]

    def averaged(
        name: str, draw: Callable[[np.random.Generator], list[Complexes]], count: int
    ) -> Complexes:
        def compute(index: int) -> Complexes:
            samples = np.array(draw(np.random.default_rng(stream(SEED, name, index))))
            # Each m takes the first of the same unitaries.
            return np.stack([samples[:, :m].mean(axis=1) for m in sizes.averages], axis=1)

        key = [n, sizes.averages, depths if draw is by_depth else None]
        return np.concatenate(work.vectors(name, key, count, compute, _MATRICES_PER_FILE))

    trained_on = averaged("otoc-pairs", pair, 3 * sizes.vectors // 2)
    applied_to = averaged("otoc-lrc", by_depth, sizes.lrc.vectors)
    return _Examples(np.concatenate([trained_on, applied_to]), sizes)


def _train(examples: _Examples, network: str, estimator: str, m: int) -> Bools:
    from qiskit_tdesign.studies.otoc_networks import cnn_votes, dense_votes  # Loads TensorFlow.

    sizes = examples.sizes
    values = examples.matrices[:, sizes.averages.index(m), ESTIMATORS.index(estimator)]
    rng = np.random.default_rng(stream(SEED, f"otoc {network} {estimator}", m))
    count = NUM_CLASSIFIERS if network == "NN" else sizes.cnns
    shuffles = np.array([rng.permutation(2 * sizes.vectors) for _ in range(count)])
    training, validation = np.hsplit(shuffles, 2)
    if network != "NN":
        images = domain_colours(values if network == "CNN" else np.exp(1j * np.angle(values)))
        return cnn_votes(images, examples.is_rc, training, validation, sizes.cnn_epochs, rng)
    table = np.hstack([values.real, values.imag]).reshape(len(values), -1)
    return dense_votes(table, examples.is_rc, training, validation, sizes.dense_epochs, rng)
