"""One report for each patch of a chip, the best first."""

from dataclasses import dataclass
from typing import Any

from qiskit_tdesign.data.provenance import Provenance, shared_metadata
from qiskit_tdesign.results.report.result import Report


@dataclass(frozen=True, repr=False)
class SurveyValue:
    """What a `Survey` holds."""

    reports: tuple[Report, ...]
    positions: tuple[tuple[float, float], ...]
    couplers: tuple[tuple[int, int], ...]

    @property
    def ranking(self) -> tuple[tuple[int, ...], ...]:
        """Each patch's chain of physical qubits, the best first, as `qubits=` takes it."""
        return tuple(tuple(report.metadata["qubits"]) for report in self.reports)

    @property
    def best(self) -> tuple[int, ...]:
        """The chain of the highest fidelity."""
        return self.ranking[0]

    @property
    def qubits_covered(self) -> int:
        """How many qubits are in some patch."""
        return sum(map(len, self.ranking))

    @property
    def metadata(self) -> dict[str, Any]:
        """The provenance that all patches share."""
        return shared_metadata([report.metadata for report in self.reports])

    @property
    def provenance(self) -> Provenance:
        """Where the best patch's counts came from."""
        return self.reports[0].provenance
