"""A budget, with its cost and what it promises."""

import json
from dataclasses import dataclass
from typing import Any

from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.results.report.text import lay_out
from qiskit_tdesign.storage import Format
from qiskit_tdesign.terminal import printable

PLAN_FORMAT = Format("plan", 1)


@dataclass(frozen=True)
class Design:
    """Circuits that `plan` designed for a chip.

    Attributes:
        ensemble: The circuits.
        qubits: The physical qubit for each of theirs.
        summary: Their layers and graph, in words.
        two_qubit_gates: The chip's own, in one circuit.
        departure: How far the worst subset's exact second moment is from Haar's, relative to it.
        expected_fidelity: By the backend's error rates, if it reports any.
    """

    ensemble: Ensemble
    qubits: tuple[int, ...]
    summary: str
    two_qubit_gates: int
    departure: float
    expected_fidelity: float | None

    def __str__(self) -> str:
        return f"{self.summary}, with {self.two_qubit_gates:,} two-qubit gates"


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
        idle_noise: Whether it is a rehearsal, in which idle qubits must be told to relax.
        ensemble: What to draw the circuits from, unless they are your own.
        design: What was chosen, if the circuits were left to `plan`.
        runner_up: The next best, if there was another.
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
    idle_noise: bool = False
    ensemble: Ensemble | None = None
    design: Design | None = None
    runner_up: Design | None = None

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
            | ({"idle_noise": True} if self.idle_noise else {})
        )

    def to_json(self) -> str:
        """Return the plan as versioned JSON."""
        record = PLAN_FORMAT.header | vars(self) | {"within_budget": self.within_budget}
        return json.dumps(
            record, default=lambda o: o.to_dict() if isinstance(o, Ensemble) else vars(o)
        )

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
            *self._choice(),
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

    def _choice(self) -> list[tuple[str, str]]:
        if self.design is None:
            return []
        best = (
            "fewest gates" if self.design.expected_fidelity is None else "highest expected fidelity"
        )
        rows = [
            ("Circuits", str(self.design)),
            (
                "Why",
                f"they have the {best} of the patches, gates and depths that were found Haar-like: "
                f"no second moment is off by more than {self.design.departure:.1%}, and orders 3 "
                "and 4 pass on the engine",
            ),
        ]
        if other := self.runner_up:
            fidelity = other.expected_fidelity
            expected = "" if fidelity is None else f", for a fidelity of {fidelity:.3g}"
            rows.append(("Runner-up", f"{other}, on qubits {list(other.qubits)}{expected}"))
        return rows

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
