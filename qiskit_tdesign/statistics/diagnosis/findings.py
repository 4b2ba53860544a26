"""What the diagnosis can say."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from qiskit_tdesign.statistics.diagnosis.qubits import QubitView
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.tests.moments import Moment


class Verdict(StrEnum):
    """The answer to "do these counts behave as Haar-random circuits' would?"."""

    HAAR_LIKE = "haar_like"
    NOT_HAAR = "not_haar"
    INCONCLUSIVE = "inconclusive"
    WRONG_CIRCUIT = "wrong_circuit"


class Cause(StrEnum):
    """A reason for a verdict other than `haar_like`."""

    TOO_SHALLOW = "too_shallow"
    REAL_VALUED = "real_valued"
    CONSERVED_CHARGE = "conserved_charge"
    PARITY_SYMMETRY = "parity_symmetry"
    DECOHERED = "decohered"
    BIASED = "biased"
    CLIFFORD_LIKE = "clifford_like"
    NO_VARIATION = "no_variation"
    WRONG_CIRCUIT = "wrong_circuit"
    SHARED_SEED = "shared_seed"


class Doubt(StrEnum):
    """Why the verdict up to noise is `inconclusive`."""

    FEW_CIRCUITS = "few_circuits"
    LITTLE_SIGNAL = "little_signal"
    MIXED_STATE = "mixed_state"
    DRIFT = "drift"
    UNEXPLAINED_OUTPUT = "unexplained_output"
    SHARED_SEED = "shared_seed"


class Blame(StrEnum):
    """Who is at fault for a failed verdict."""

    CIRCUITS = "circuits"
    DEVICE = "device"
    BOTH = "both"


@dataclass(frozen=True)
class Answer:
    """A verdict, strict or up to noise, and what goes with it. `Findings` describes the fields."""

    verdict: Verdict
    p_value: float
    order: int
    resolved_order: int
    causes: frozenset[Cause] = frozenset()
    doubt: Doubt | None = None
    needed: Sequence[float] = ()

    @property
    def circuits_to_resolve(self) -> int | None:
        """The entry of `needed`, the circuits that resolve each order, for the order claimed."""
        short = self.resolved_order < self.order <= len(self.needed)
        return int(self.needed[self.order - 1]) if short else None


class Answers(NamedTuple):
    """Both answers, and whether there is noise to set them apart."""

    strict: Answer
    up_to_noise: Answer
    noisy: bool


@dataclass(frozen=True)
class Findings:
    """What the statistics say about one set of counts.

    A report that release 0.1.0 saved has None for the numbers that it did not compute.

    Attributes:
        verdict: Whether the counts behave as Haar-random circuits' would.
        p_value: For "the data are Haar", all tests taken together.
        design_order: The largest t, up to 4, with no moment of order ≤ t found off.
        resolved_order: The largest order whose error bars are within `tolerance`.
        circuits_to_resolve: The circuits that would bring it up to `design_order`, if more would.
        verdict_up_to_noise: The verdict once lost contrast and readout offsets are allowed for.
        p_value_up_to_noise: Likewise.
        design_order_up_to_noise: Likewise.
        resolved_order_up_to_noise: Likewise.
        circuits_to_resolve_up_to_noise: Likewise.
        doubt: Why the verdict up to noise is `inconclusive`, if it is.
        noisy: Whether the counts show signs of noise, so that the answer up to noise leads.
        circuits_needed: The circuits, at these shots, that `haar_like` takes.
        repeated_circuits: How many rows of counts were reruns of an earlier circuit.
        causes: The reasons for a failure.
        blame: Who is at fault; None if nothing failed, or if that cannot be told.
        purity_fidelity: Fidelity from the output's purity, where that is meaningful.
        xeb_fidelity: Cross-entropy fidelity, where the circuits are known.
        moments: Each order's moment, pooled and by subset weight.
        per_qubit: Bias and contrast of each physical qubit.
        suspect_qubits: The qubits that are clearly worse than the rest, the worst first.
        alpha: The false-alarm rate. Intervals are at 1 − alpha.
        tolerance: The relative departure that `haar_like` must be able to resolve.
    """

    verdict: Verdict
    p_value: float
    design_order: int
    resolved_order: int
    circuits_to_resolve: int | None
    verdict_up_to_noise: Verdict
    p_value_up_to_noise: float | None
    design_order_up_to_noise: int | None
    resolved_order_up_to_noise: int | None
    circuits_to_resolve_up_to_noise: int | None
    doubt: Doubt | None
    noisy: bool
    circuits_needed: int
    repeated_circuits: int
    causes: tuple[Cause, ...]
    blame: Blame | None
    purity_fidelity: Estimate | None
    xeb_fidelity: Estimate | None
    moments: tuple[Moment, ...]
    per_qubit: tuple[QubitView, ...]
    suspect_qubits: tuple[int, ...]
    alpha: float
    tolerance: float
