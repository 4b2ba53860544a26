"""A budget, with its cost and what it promises."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from qiskit_tdesign.results.report.text import lay_out
from qiskit_tdesign.storage import Format
from qiskit_tdesign.terminal import printable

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
        budget_seconds: The least `max_qpu_seconds` that leaves each job room to overrun.
        jobs: The jobs that the run is split into.
        executions: Circuits × shots.
        max_qpu_seconds: The budget to compare with, or None for no limit.
        expected_fidelity: As given, or else by the backend's error rates if it reports any.
        alpha: The false-alarm rate.
        tolerance: The resolution promised, if that was a goal.
        fidelity_loss: The loss that will be detected, if that was a goal.
        power: How often it will be.
        symmetrize_readout: Whether the run is to symmetrise the readout.
    """

    backend: str
    qubits: tuple[int, ...]
    num_qubits: int
    num_circuits: int
    shots: int
    qpu_seconds: int
    budget_seconds: int
    jobs: int
    executions: int
    max_qpu_seconds: float | None
    expected_fidelity: float | None
    alpha: float
    tolerance: float | None
    fidelity_loss: float | None
    power: float | None
    symmetrize_readout: bool

    @property
    def within_budget(self) -> bool:
        """Whether `verify_design` would accept the run at `max_qpu_seconds`."""
        return self.max_qpu_seconds is None or self.budget_seconds <= self.max_qpu_seconds

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments with which `verify_design` keeps the promise, beside the circuits."""
        settings = {"shots": self.shots, "qubits": list(self.qubits), "alpha": self.alpha}
        return (
            settings
            | ({} if self.tolerance is None else {"tolerance": self.tolerance})
            | ({"symmetrize_readout": True} if self.symmetrize_readout else {})
        )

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
            (
                "Jobs",
                f"{self.jobs:,}, with {self.executions:,} executions on {printable(self.backend)}",
            ),
        ]
        fidelity = "none is reported, so no noise is allowed for; give one if there is any"
        if self.expected_fidelity is not None:
            fidelity = f"{self.expected_fidelity:.3g} expected"
        settings = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        rows += [("Fidelity", fidelity), ("Run it with", settings)]
        notes = []
        if not self.within_budget:
            notes.append(
                f"This is over the budget of {self.max_qpu_seconds:g} s: it takes "
                f"max_qpu_seconds={self.budget_seconds}. Time falls with the "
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
