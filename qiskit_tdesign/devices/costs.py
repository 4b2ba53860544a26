"""What a run would cost on an IBM device, and the fidelity that its error rates promise."""

import io
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Gate
from qiskit.transpiler import Target
from qiskit.utils import apply_prefix

from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.devices.device import Device, Engine
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.ibm.options import pinned_options
from qiskit_tdesign.runs.experiments import Experiment

# The service's limits for one job.
MAX_EXECUTIONS = 10**7
MAX_JOB_SECONDS = 3 * 3600
# It takes 50 MB, in base64. The margin does not count on the client's compression.
MAX_JOB_BYTES = 35 * 10**6
# It takes 26.8 million control instructions on a qubit, and an operation makes up to about ten.
MAX_OPERATIONS_PER_QUBIT = 2_600_000
# Shorter than allowed, so that one failed job wastes little and an estimate may be well off.
TARGET_JOB_SECONDS = 1800

JOB_OVERHEAD_SECONDS = 2
DEFAULT_REP_DELAY = 250e-6


@dataclass(frozen=True)
class Cost:
    """The estimated QPU time of a run, and the jobs and executions that it takes."""

    qpu_seconds: int
    jobs: int
    executions: int


@dataclass(frozen=True)
class CostModel:
    """The cost of any number of circuits like an experiment's, at any number of shots.

    Attributes:
        seconds_per_shot: The delay between shots plus the duration of the slowest patch.
        circuits_that_fit: How many circuits one job can hold, by their size alone.
        rows_per_circuit: 2 if each circuit's shots are shared between two masks of X flips.
    """

    seconds_per_shot: float
    circuits_that_fit: int
    rows_per_circuit: int = 1

    def jobs(self, num_circuits: int, shots: int) -> list[range]:
        """Share the circuits evenly between as few jobs as the limits allow."""
        shots = self._executions(1, shots)
        seconds = shots * self.seconds_per_shot
        if shots > MAX_EXECUTIONS or seconds + JOB_OVERHEAD_SECONDS > MAX_JOB_SECONDS:
            raise TDesignError(
                f"Too many shots: one circuit's {shots:,} do not fit in a job, which takes "
                f"{MAX_EXECUTIONS:,} executions and 3 hours. More circuits tell more than more "
                "shots do."
            )
        most = min(self.circuits_that_fit, MAX_EXECUTIONS // shots, TARGET_JOB_SECONDS // seconds)
        count = math.ceil(num_circuits / max(1, most))
        ends = [num_circuits * job // count for job in range(count + 1)]
        return [range(ends[job], ends[job + 1]) for job in range(count)]

    def cost(self, num_circuits: int, shots: int) -> Cost:
        """Return the estimate for a budget."""
        jobs = self.jobs(num_circuits, shots)
        seconds = sum(
            job_seconds(self._executions(len(job), shots) * self.seconds_per_shot) for job in jobs
        )
        return Cost(seconds, len(jobs), self._executions(num_circuits, shots))

    def _executions(self, num_circuits: int, shots: int) -> int:
        return num_circuits * (shots + -shots % self.rows_per_circuit)


def cost_model(experiment: Experiment) -> CostModel:
    """Return the model for an experiment's patches side by side, from its first few circuits."""
    rows = experiment.rows_per_circuit
    duration = fixed = each = operations = 0.0
    for patch in experiment.patches:
        circuits = [block.circuit() for block in patch.preview]
        size = len(encode(circuits)) / len(circuits)
        flips = patch.workload.num_qubits if experiment.symmetrize_readout else 0
        each += 8 * rows * (patch.preview[0].values.shape[1] + flips)
        if patch.preview[0].values.size:
            fixed += size
        else:
            each += size
        duration = max(duration, fmean(shot_duration(c, experiment.device) for c in circuits))
        operations = max(operations, *map(busiest_qubit, circuits))
    fit = min((MAX_JOB_BYTES - fixed) / each, MAX_OPERATIONS_PER_QUBIT / (rows * operations))
    return CostModel(rep_delay(experiment.device) + duration, max(1, int(fit)), rows)


def paid_seconds(experiment: Experiment) -> int:
    """Return the QPU seconds that an experiment is estimated to be charged: 0 unless on IBM's."""
    if experiment.device.engine is not Engine.IBM:
        return 0
    return cost_model(experiment).cost(experiment.num_circuits, experiment.shots).qpu_seconds


def expected_fidelity(experiment: Experiment, patch: int = 0) -> float | None:
    """Return the chance that no gate or readout of a circuit errs, by the backend's own figures.

    Idle qubits and crosstalk are not counted, so a device usually does somewhat worse. None if the
    backend declares no target.
    """
    target = experiment.device.target
    if target is None:
        return None
    return fmean(_fidelity(block, target) for block in experiment.patches[patch].preview)


def job_seconds(running: float) -> int:
    """Return what a job is charged if its shots take so many seconds."""
    return math.ceil(JOB_OVERHEAD_SECONDS + running)


def rep_delay(device: Device) -> float:
    """Return the seconds that the device waits between shots."""
    chosen = pinned_options(device.sampler)["execution"]["rep_delay"]
    if chosen is not None:
        return float(chosen)
    configuration = getattr(device.backend, "configuration", lambda: None)()
    return float(getattr(configuration, "default_rep_delay", None) or DEFAULT_REP_DELAY)


def shot_duration(circuit: QuantumCircuit, device: Device) -> float:
    """Return the seconds along a compiled circuit's longest path."""
    target = device.target
    if target is None:
        return 0.0
    places = {qubit: place for place, qubit in enumerate(circuit.qubits)}
    clocks = [0.0] * circuit.num_qubits
    for each in circuit.data:
        qubits = tuple(places[qubit] for qubit in each.qubits)
        if each.name == "delay":
            seconds = _delay_seconds(each.operation, target)
        else:
            seconds = _property(target, each.name, qubits, "duration")
        end = seconds + max((clocks[qubit] for qubit in qubits), default=0)
        for qubit in qubits:
            clocks[qubit] = end
    return max(clocks)


def encode(circuits: Sequence[QuantumCircuit]) -> bytes:
    """Return circuits as QPY."""
    buffer = io.BytesIO()
    qpy.dump(list(circuits), buffer)
    return buffer.getvalue()


def busiest_qubit(circuit: QuantumCircuit) -> int:
    """Return the largest number of operations on one qubit."""
    return max(Counter(qubit for each in circuit.data for qubit in each.qubits).values())


def _fidelity(block: Block, target: Target) -> float:
    circuit = block.circuit()
    fidelity = 1.0
    for each in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in each.qubits)
        error = _property(target, each.name, qubits, "error")
        if error and isinstance(each.operation, Gate):
            # From the average infidelity that calibration reports to the chance of any error.
            error *= 1 + 0.5 ** len(qubits)
        fidelity *= max(0.0, 1 - error)
    return fidelity


def _property(target: Target, name: str, qubits: tuple[int, ...], which: str) -> float:
    properties = target[name].get(qubits) if name in target else None
    return getattr(properties, which, None) or 0.0


def _delay_seconds(delay: Gate, target: Target) -> float:
    if not isinstance(delay.duration, int | float):
        return 0.0
    if delay.unit == "dt":
        return float(delay.duration * (target.dt or 0))
    return float(apply_prefix(delay.duration, delay.unit))
