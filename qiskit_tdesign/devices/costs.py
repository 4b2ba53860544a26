"""What circuits cost on a device, and the fidelity that its error rates promise."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.circuits.encoding import encode
from qiskit_tdesign.devices.channels import ChipNoise
from qiskit_tdesign.devices.timing import property_of, seconds_of, shot_duration, with_waits
from qiskit_tdesign.errors import TDesignError

# IBM's limits for one job, which serve for other providers too.
MAX_EXECUTIONS = 10**7
MAX_JOB_SECONDS = 3 * 3600
# It takes 50 MB, in base64. The margin does not count on the client's compression.
MAX_JOB_BYTES = 35 * 10**6
# It takes 26.8 million control instructions on a qubit, and an operation makes up to about ten.
MAX_OPERATIONS_PER_QUBIT = 2_600_000
DEFAULT_REP_DELAY = 250e-6

# A job that fails gives nothing, so it holds a tenth of the run. But IBM charges 2 s for each,
# which under half a minute would be more than 7% of the bill.
_JOBS_PER_RUN = 10
SHORTEST_JOB_SECONDS, LONGEST_JOB_SECONDS = 30, 1800


@dataclass(frozen=True)
class Tariff:
    """How a provider charges, and what it takes in one job. The defaults are IBM's.

    Attributes:
        rep_delay: The seconds between shots.
        job_overhead: The seconds charged for each job beside its shots.
        idle_seconds: The seconds charged once, beside the jobs.
        headroom: A job's time limit is at least its estimate times this. IBM's own quick formula
            is 1.36 times ours, and it charges the overhead again for each piece of a job.
        time_limit: The longest that a job may be given.
        twirls: How a row's shots are run: as so many random copies, of so many shots each.
    """

    rep_delay: float = DEFAULT_REP_DELAY
    job_overhead: float = 2
    idle_seconds: float = 0
    headroom: float = 1.5
    time_limit: int = MAX_JOB_SECONDS
    twirls: Callable[[int], tuple[int, int]] = lambda shots: (1, shots)

    def executions(self, shots: int, masks: int) -> int:
        """Return the shots that are run of a circuit whose `shots` are shared between masks."""
        return masks * math.prod(self.twirls(-(-shots // masks)))

    def reserved(self, seconds: float) -> float:
        """Return how much of the budget a job of this estimate needs."""
        return seconds if self.headroom == 1 else math.ceil(self.headroom * seconds)

    def total(self, jobs: Iterable[float]) -> int:
        """Return the whole seconds of a run whose jobs take so long."""
        return math.ceil(self.idle_seconds + sum(jobs))


class Cost(NamedTuple):
    """A run's estimated QPU time, the budget that leaves it headroom, and its size."""

    qpu_seconds: int
    budget_seconds: int
    jobs: int
    executions: int


@dataclass(frozen=True)
class CostModel:
    """The cost of any number of circuits like some examples, at any number of shots.

    Attributes:
        masks: The rows of each circuit.
        seconds_per_shot: The delay between shots, and the circuit's duration.
        circuits_by_size: How many circuits one job can hold, by their bytes.
        operations: Those on the busiest qubit, in one copy of one row.
        max_rows: The most circuits in one job, each mask counted.
    """

    tariff: Tariff
    masks: int
    seconds_per_shot: float
    circuits_by_size: float
    operations: float
    max_rows: float = math.inf

    @classmethod
    def of(
        cls,
        blocks: Sequence[Block],
        masks: int,
        target: Target | None,
        tariff: Tariff,
        growth: float = 1,
    ) -> "CostModel":
        """Measure compiled circuits, whose bytes the provider's client multiplies by `growth`."""
        circuits, rows = [block.circuit() for block in blocks], list(map(len, blocks))
        size = len(encode(circuits)) * growth
        number = sum(rows) / masks
        template = size if len(blocks) == 1 and number > 1 else 0
        each = (size - template + sum(block.values.nbytes for block in blocks)) / number
        duration = fmean([shot_duration(circuit, target) for circuit in circuits], rows)
        operations = fmean(list(map(busiest_qubit, circuits)), rows)
        by_size = (MAX_JOB_BYTES - template) / each
        return cls(tariff, masks, tariff.rep_delay + duration, by_size, operations)

    def most_circuits(self, shots: int) -> int:
        """Return how many circuits the provider takes in one job, which may be none."""
        copies, _ = self.tariff.twirls(-(-shots // self.masks))
        executions = self.tariff.executions(shots, self.masks)
        longest = MAX_JOB_SECONDS / self.tariff.headroom - self.tariff.job_overhead - 1
        most = min(MAX_EXECUTIONS, longest / self.seconds_per_shot) // executions
        if not most:
            raise TDesignError(
                f"Too many shots: one circuit's {executions:,} do not fit in a job, which takes "
                f"{MAX_EXECUTIONS:,} executions and 3 hours. More circuits tell more than more "
                "shots do."
            )
        by_operations = MAX_OPERATIONS_PER_QUBIT / (self.masks * copies * self.operations)
        by_rows = max(1, self.max_rows / self.masks)
        return max(0, int(min(most, by_operations, by_rows, self.circuits_by_size)))

    def cut(self, rows: range, shots: int) -> list[range]:
        """Share circuits evenly between jobs, so that the loss of any one is small."""
        each = self.tariff.executions(shots, self.masks) * self.seconds_per_shot
        short = max(len(rows) / _JOBS_PER_RUN, SHORTEST_JOB_SECONDS // each)
        most = min(math.ceil(short), LONGEST_JOB_SECONDS // each, self.most_circuits(shots))
        count = math.ceil(len(rows) / max(1, most))
        return [
            rows[len(rows) * job // count : len(rows) * (job + 1) // count] for job in range(count)
        ]

    def seconds(self, num_circuits: int, shots: int) -> float:
        """Return the estimate for one job. Where jobs are charged for, so are whole seconds."""
        running = num_circuits * self.tariff.executions(shots, self.masks) * self.seconds_per_shot
        overhead = self.tariff.job_overhead
        return math.ceil(overhead + running) if overhead else running

    def cost(self, num_circuits: int, shots: int) -> Cost:
        """Return the estimate for a whole run."""
        jobs = [self.seconds(len(job), shots) for job in self.cut(range(num_circuits), shots)]
        budget = self.tariff.total(map(self.tariff.reserved, jobs))
        executions = num_circuits * self.tariff.executions(shots, self.masks)
        return Cost(self.tariff.total(jobs), budget, len(jobs), executions)


def expected_fidelity(blocks: Sequence[Block], target: Target | None) -> float | None:
    """Return the chance that no gate, wait or readout of a circuit errs, by a target's figures.

    Crosstalk is not counted, so a device may do somewhat worse.
    """
    if target is None:
        return None
    return fmean(_fidelity(with_waits(block, target), target) for block in blocks)


def busiest_qubit(circuit: QuantumCircuit) -> int:
    """Return the largest number of operations on one qubit."""
    return max(Counter(qubit for each in circuit.data for qubit in each.qubits).values())


def _fidelity(block: Block, target: Target) -> float:
    noise, circuit = ChipNoise(target), block.circuit()
    places = {qubit: place for place, qubit in enumerate(circuit.qubits)}
    uses = Counter(
        (each.name, qubits, seconds_of(each, qubits, target))
        for each in circuit.data
        if (qubits := tuple(map(places.__getitem__, each.qubits)))
    )
    fidelity, used = 1.0, set(block.active)
    for (name, qubits, seconds), count in uses.items():
        if not used.issuperset(qubits):  # A scheduled circuit has delays on the whole chip.
            continue
        channel = noise.after(name, qubits, (seconds, "s"))
        spared = 1 - property_of(target, name, qubits, "error")
        fidelity *= (spared if channel is None else float(channel.trace()) / len(channel)) ** count
    return fidelity
