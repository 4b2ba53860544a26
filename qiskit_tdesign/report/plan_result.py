"""A budget, with its cost and what it promises."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from qiskit_tdesign.report.text import lay_out, printable
from qiskit_tdesign.storage import Format

PLAN_FORMAT = Format("plan", 1)


@dataclass(frozen=True)
class Plan:
    """The cheapest run that meets a goal.

    Attributes:
        backend: The backend's name.
        qubits: The physical qubits that the figures are for.
        num_qubits: The number of measured qubits.
        num_circuits: How many circuits to run.
        shots: Shots of each.
        qpu_seconds: The estimated QPU time, at IBM's rates.
        jobs: The jobs that the run is split into.
        executions: Circuits × shots.
        max_qpu_seconds: The budget to compare with, or None for no limit.
        expected_fidelity: By the backend's own error rates, or None if it reports none.
        alpha: The false-alarm rate.
        tolerance: The resolution promised, if that was a goal.
        fidelity_loss: The loss that will be detected, if that was a goal.
        power: How often it will be.
    """

    backend: str
    qubits: tuple[int, ...]
    num_qubits: int
    num_circuits: int
    shots: int
    qpu_seconds: int
    jobs: int
    executions: int
    max_qpu_seconds: float | None
    expected_fidelity: float | None
    alpha: float
    tolerance: float | None
    fidelity_loss: float | None
    power: float | None

    @property
    def within_budget(self) -> bool:
        """Whether `verify_design` would accept the run at `max_qpu_seconds`."""
        return self.max_qpu_seconds is None or self.qpu_seconds <= self.max_qpu_seconds

    def to_json(self) -> str:
        """Return the plan as versioned JSON."""
        return json.dumps(PLAN_FORMAT.header | asdict(self) | {"within_budget": self.within_budget})

    def __str__(self) -> str:
        goals = []
        if self.tolerance is not None:
            goals.append(f"resolve the moments to {100 * self.tolerance:g}%")
        if self.fidelity_loss is not None and self.power is not None:
            goals.append(
                f"detect a loss of {100 * self.fidelity_loss:g}% in fidelity, in "
                f"{100 * self.power:g}% of runs"
            )
        rows = [
            ("Goal", f"{' and '.join(goals)} (alpha {self.alpha:g})"),
            ("Qubits", f"{', '.join(map(str, self.qubits))} of {printable(self.backend)}"),
            ("Jobs", f"{self.jobs:,}, with {self.executions:,} executions in all"),
        ]
        if self.expected_fidelity is not None:
            rows.append(("Fidelity", f"{self.expected_fidelity:.3g} by the reported error rates"))
        notes = []
        if not self.within_budget:
            notes.append(
                f"This is over the budget of {self.max_qpu_seconds:g} s. Time falls with the "
                "square of the tolerance or loss, so ask for less, or use shallower circuits."
            )
        return lay_out(
            f"Run {self.num_circuits:,} circuits × {self.shots:,} shots: about "
            f"{self.qpu_seconds:,} s of QPU time.",
            rows,
            notes,
        )

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
