"""The sizes of every study, at each scale."""

from dataclasses import dataclass, replace
from typing import Literal

EVEN_MOMENTS = (4, 6, 8, 10)


@dataclass(frozen=True)
class Setting:
    """One task of RC against Haar: its feature vectors, and how networks learn from them.

    Attributes:
        qubits: The width.
        circuits: Circuits behind a feature vector.
        shots: Shots of each circuit.
        vectors: Each classifier's training vectors. It has as many for validation.
        test_vectors: The vectors that no classifier sees, half from each ensemble.
        hidden: The width of a network's two hidden layers.
        learning_rate: Adam's.
        epochs: Passes over the training vectors and their copies.
        relabellings: Relabelled copies of each training vector, for the SVM and the networks.
        moments: The orders k' that the vectors hold.
        prep: The state that the Cliffords act on.
        haste: Networks for k' other than 4 have this many times the learning rate, and as many
            times fewer epochs.
    """

    qubits: int
    circuits: int
    shots: int
    vectors: int
    test_vectors: int
    hidden: int
    learning_rate: float
    epochs: int
    relabellings: int = 0
    moments: tuple[int, ...] = EVEN_MOMENTS
    prep: Literal["haar"] | None = "haar"
    haste: int = 1

    def schedule(self, moment: int) -> tuple[int, float]:
        """Return the epochs and the learning rate of the networks for one moment."""
        haste = 1 if moment == 4 else self.haste
        return self.epochs // haste, self.learning_rate * haste

    def describe_budget(self) -> str:
        """Return the width, and what one feature vector is made from."""
        return f"{self.qubits} qubits, {self.circuits:,} circuits × {self.shots:,} shots a vector"

    def describe(self) -> str:
        """Return every size in words."""
        copies = f" ({self.relabellings} relabelled copies of each for the SVM and NN)"
        others = " ({} at {:g} for k' other than 4)".format(*self.schedule(6))
        return (
            f"{self.describe_budget()}; {self.vectors:,} training vectors"
            f"{copies * bool(self.relabellings)}, {self.vectors:,} for validation and "
            f"{self.test_vectors:,} for the test; networks of {self.hidden} hidden units, "
            f"{self.epochs} epochs at a learning rate of {self.learning_rate:g}"
            f"{others * (self.haste > 1)}."
        )


@dataclass(frozen=True)
class Scan:
    """The depths or iterations of a curve, and the feature vectors behind each of its points."""

    depths: tuple[int, ...]
    vectors: int


@dataclass(frozen=True)
class OtocSizes:
    """The sizes of Appendix A.

    Attributes:
        qubits: The width.
        averages: Each m, the number of unitaries behind one matrix of OTOCs.
        vectors: Training matrices. There are as many for validation, and for the test.
        dense_epochs: Of the dense networks.
        cnn_epochs: Of the convolutional networks.
        cnns: How many convolutional networks are trained for each m.
        lrc: The LRCs that the networks are applied to.
    """

    qubits: int
    averages: tuple[int, ...]
    vectors: int
    dense_epochs: int
    cnn_epochs: int
    cnns: int
    lrc: Scan


@dataclass(frozen=True)
class Scale:
    """Every size.

    Attributes:
        name: What `--scale` calls it.
        small: Stands for the paper's 7 qubits.
        large: Stands for its 10 qubits.
        narrow: A third width, for monitored circuits against width.
        unprepared: Appendix B's Cliffords on |0…0⟩.
        fewer_circuits: The networks that the default classifier is compared with below the budget
            of `small`.
        small_lrc: LRCs at the width of `small`.
        large_lrc: LRCs at the width of `large`.
        unprepared_lrc: LRCs at the width of `unprepared`.
        rdc: RDCs at the width of `small`.
        noisy: Noisy LRCs, by the paper's p.
        pca_depths: The depths of Fig. 9.
        monitored: Monitored LRCs against depth, at each of `monitored_rates`.
        monitored_rates: The p of Fig. 4.
        deep_rates: The p of Fig. 10.
        deep_vectors: Vectors of Fig. 10 for `narrow`, `small` and `large`.
        compared_samples: Samples of each ensemble that are classified both ways, for `small` and
            `large`.
        compared_noisy: The noisy LRCs that are classified both ways, by the paper's p.
        otoc: Appendix A.
    """

    name: str
    small: Setting
    large: Setting
    narrow: Setting
    unprepared: Setting
    fewer_circuits: tuple[Setting, ...]
    small_lrc: Scan
    large_lrc: Scan
    unprepared_lrc: Scan
    rdc: Scan
    noisy: dict[float, Scan]
    pca_depths: tuple[int, ...]
    monitored: Scan
    monitored_rates: tuple[float, ...]
    deep_rates: tuple[float, ...]
    deep_vectors: tuple[int, int, int]
    compared_samples: tuple[int, int]
    compared_noisy: dict[float, Scan]
    otoc: OtocSizes


def _span(first: int, last: int, step: int = 1) -> tuple[int, ...]:
    return tuple(range(first, last + 1, step))


_ALL_MOMENTS = _span(1, 10)

FULL = Scale(
    name="full",
    small=Setting(7, 10_000, 10_000, 20_000, 6000, 127, 1e-5, 100, moments=_ALL_MOMENTS, haste=10),
    large=Setting(10, 20_000, 10_000, 1500, 3000, 32, 3e-4, 15, relabellings=12),
    narrow=Setting(5, 10_000, 10_000, 2000, 1000, 31, 3e-4, 20, 4, moments=(4, 10)),
    unprepared=Setting(4, 1000, 1000, 5000, 10_000, 15, 1e-3, 10, moments=(4,), prep=None),
    fewer_circuits=tuple(
        Setting(7, circuits, 10_000, 3000, 200, 32, 5e-4, 10, relabellings=6, moments=(4, 8))
        for circuits in (100, 300, 1000, 3000)
    ),
    small_lrc=Scan(_span(4, 30, 2), 200),
    large_lrc=Scan((4, 12, *_span(20, 40, 2)), 32),
    unprepared_lrc=Scan(_span(1, 20), 300),
    rdc=Scan(_span(2, 5), 100),
    noisy={5e-5: Scan(_span(6, 28), 24), 1e-3: Scan(_span(6, 24), 8)},
    pca_depths=(10, 14, 18, 24),
    monitored=Scan((8, 12, 16, 18, 20, 22, 26, 30), 32),
    monitored_rates=(1e-5, 5e-5, 1e-3, 5e-3, 1e-2, 5e-2),
    deep_rates=(1e-5, 1e-4, 1e-3, 1e-2, 1e-1),
    deep_vectors=(60, 24, 8),
    compared_samples=(200, 24),
    compared_noisy={5e-5: Scan(_span(12, 24), 8), 1e-3: Scan(_span(8, 14), 8)},
    otoc=OtocSizes(5, (5, 10, 30, 60, 90), 1000, 100, 20, 3, Scan(_span(2, 20, 2), 50)),
)

# What can be learnt goes with the circuits for each outcome, so these keep the paper's ratios.
_QUICK_SMALL = Setting(5, 2500, 2500, 1500, 1000, 16, 2e-3, 15, moments=_ALL_MOMENTS)

QUICK = Scale(
    name="quick",
    small=_QUICK_SMALL,
    large=Setting(6, 1250, 1000, 600, 1000, 16, 2e-3, 10, relabellings=2),
    narrow=replace(_QUICK_SMALL, qubits=4, vectors=1000, test_vectors=200, moments=(4, 10)),
    unprepared=Setting(4, 1000, 1000, 1000, 1000, 15, 2e-3, 15, moments=(4,), prep=None),
    fewer_circuits=tuple(
        replace(_QUICK_SMALL, circuits=circuits, test_vectors=200, moments=(4, 8))
        for circuits in (100, 500)
    ),
    small_lrc=Scan(_span(2, 22, 2), 60),
    large_lrc=Scan(_span(2, 22, 2), 60),
    unprepared_lrc=Scan(_span(1, 12), 100),
    rdc=Scan(_span(2, 5), 60),
    noisy={5e-4: Scan(_span(4, 20), 30), 3e-3: Scan(_span(4, 20), 30)},
    pca_depths=(6, 8, 10, 16),
    monitored=Scan(_span(6, 22, 4), 40),
    monitored_rates=(1e-4, 1e-3, 1e-2, 5e-2),
    deep_rates=(1e-5, 1e-4, 1e-3, 1e-2, 1e-1),
    deep_vectors=(30, 30, 30),
    compared_samples=(100, 100),
    compared_noisy={5e-4: Scan(_span(6, 16), 15), 3e-3: Scan(_span(4, 12), 15)},
    otoc=OtocSizes(4, (5, 30), 400, 30, 10, 2, Scan(_span(1, 12), 30)),
)

SCALES = {scale.name: scale for scale in (QUICK, FULL)}
