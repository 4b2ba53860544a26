"""The bundled networks of the paper: its features, at its two budgets."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import as_file, files
from typing import TYPE_CHECKING

from qiskit_tdesign.classifiers.base import Classification, Classifier
from qiskit_tdesign.classifiers.trained import TrainedClassifier, load_classifier
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError

if TYPE_CHECKING:
    from qiskit_tdesign.statistics.tests.evidence import Evidence

PAPER_MOMENTS = (4, 6, 8, 10)
PAPER_CIRCUITS = {7: 10_000, 10: 20_000}
PAPER_SHOTS = 10_000

_NAMES = {"paper": 4, **{f"paper-k{moment}": moment for moment in PAPER_MOMENTS}}


@dataclass(frozen=True)
class PaperClassifier(Classifier):
    """The networks of one moment, at whichever of the two widths the counts have."""

    moment: int = 4

    @classmethod
    def named(cls, name: str) -> "PaperClassifier":
        """Return the networks that "paper", or a name such as "paper-k8", stands for."""
        if name not in _NAMES:
            raise TDesignError(f"Unknown classifier {name!r}. The paper's are {', '.join(_NAMES)}.")
        return cls(_NAMES[name])

    @property
    def name(self) -> str:
        """What a report calls this classifier."""
        return "paper" if self.moment == 4 else f"paper-k{self.moment}"

    def check_budget(self, num_qubits: int, num_circuits: int, shots: tuple[int, int]) -> None:
        """Refuse anything but the paper's two budgets. `shots` is (fewest, most)."""
        if PAPER_CIRCUITS.get(num_qubits) != num_circuits or set(shots) != {PAPER_SHOTS}:
            budgets = " or ".join(f"{n} qubits × {c:,} circuits" for n, c in PAPER_CIRCUITS.items())
            each = " to ".join(f"{number:,}" for number in sorted(set(shots)))
            raise TDesignError(
                f"The paper's networks take {budgets}, of {PAPER_SHOTS:,} shots each, not "
                f"{num_qubits} qubits × {num_circuits:,} circuits × {each} shots. Use the default "
                "classifier, which serves every budget, or `train` one for this budget."
            )

    def classify(self, counts: Counts, evidence: "Evidence | None" = None) -> Classification:
        """Return the probability of RC for one set of counts. Only their features are used."""
        return paper_networks(counts.num_qubits, self.moment).classify(counts)


def paper_file_name(num_qubits: int, moment: int) -> str:
    """Return the name of the bundled file that holds these ten networks."""
    return f"paper-{num_qubits}q-k{moment}.npz"


@cache
def paper_networks(num_qubits: int, moment: int = 4) -> TrainedClassifier:
    """Return the ten bundled networks for 7 or 10 qubits and k' = 4, 6, 8 or 10.

    Their `classify_vectors` gives the paper's P_RC over many feature vectors, its Eq. 11.
    """
    if num_qubits not in PAPER_CIRCUITS or moment not in PAPER_MOMENTS:
        raise TDesignError(
            f"The paper's networks are for 7 or 10 qubits and k' = 4, 6, 8 or 10, not "
            f"{num_qubits!r} qubits and k' = {moment!r}. Use the default classifier, or `train`."
        )
    name = paper_file_name(int(num_qubits), int(moment))
    with as_file(files("qiskit_tdesign_pretrained") / name) as path:
        return load_classifier(path)
