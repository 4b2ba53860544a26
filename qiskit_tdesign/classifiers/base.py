"""What the analysis asks of any classifier."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from qiskit_tdesign.data.counts import Counts

if TYPE_CHECKING:
    from qiskit_tdesign.statistics.tests.evidence import Evidence


@dataclass(frozen=True)
class Classification:
    """The mean and spread of P_RC over ten classifiers, and their accuracy at this budget."""

    p_rc: float
    p_rc_std: float
    accuracy: float


class Classifier(ABC):
    """Ten classifiers that answer together."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What a report calls this classifier."""

    @abstractmethod
    def check_budget(self, num_qubits: int, num_circuits: int, shots: tuple[int, int]) -> None:
        """Refuse a width or budget that it was not trained for. `shots` is (fewest, most)."""

    @abstractmethod
    def classify(self, counts: Counts, evidence: "Evidence") -> Classification:
        """Classify counts, given the evidence against Haar that the analysis found in them."""
