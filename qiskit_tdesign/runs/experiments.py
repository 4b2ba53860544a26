"""A request fitted to a backend: its qubits chosen, its circuits checked and cut into jobs."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import qiskit
import qiskit_aer

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.checks import MAX_QUBITS, MIN_SHOTS
from qiskit_tdesign.circuits.blocks import Block, side_by_side
from qiskit_tdesign.circuits.flips import draw_flips, with_flips
from qiskit_tdesign.circuits.workloads import Workload
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.devices.chains import Chain, dead_elements
from qiskit_tdesign.devices.compiling import Compiler
from qiskit_tdesign.devices.device import calibration_date
from qiskit_tdesign.devices.noise import check_noise_applies
from qiskit_tdesign.devices.placement import place, used_pairs
from qiskit_tdesign.devices.tiling import describe_chip
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import RunOptions
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runners.capacity import HOUR, Demand
from qiskit_tdesign.runners.entanglement import count_entangled
from qiskit_tdesign.runners.ideal import Noiseless, record_chances
from qiskit_tdesign.runners.jobs import Job, Readout
from qiskit_tdesign.runners.whole_states import orders_in_other_bases
from qiskit_tdesign.runs.records import PlannedJob
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.terminal import note

# Circuits compiled ahead, to learn what the rest are like.
_PREVIEW_CIRCUITS = 8
_OPTION_NOTES = {
    "recompiled": "The provider may have compiled the circuits again, to other gates and qubits.",
    "debiasing": "The provider's debiasing mixed variants of each circuit, which evens out bias.",
}


class Patch(NamedTuple):
    """Circuits, and the physical qubits that they are to run on if those are not left to us."""

    workload: Workload
    qubits: Sequence[int] | None = None


class Request(NamedTuple):
    """Disjoint patches of equally many circuits, and the seed of their shots and flips."""

    patches: Sequence[Patch]
    seed: int


class Experiment:
    """A request on one runner. Where a method takes a `patch`, None stands for all side by side."""

    def __init__(
        self, runner: Runner, request: Request, options: RunOptions, chains: dict[int, Chain]
    ) -> None:
        """Choose the qubits. `chains` holds those chosen so far in this run, by their number."""
        self.runner, self.request, self.options = runner, request, options
        self.workloads = [patch.workload for patch in request.patches]
        self.num_circuits = self.workloads[0].num_circuits
        if len(self.workloads) > 1 and any(workload.monitored for workload in self.workloads):
            raise TDesignError("Circuits with mid-circuit measurements run one patch at a time.")
        self.placements = [
            place(runner.device, workload, qubits, chains) for workload, qubits in request.patches
        ]
        self._compilers = [
            Compiler(runner.device, placement, idle_noise=options.idle_noise)
            for placement in self.placements
        ]
        together = runner.side_by_side or len(self.workloads) == 1
        self.groups: Sequence[int | None] = [None] if together else range(len(self.workloads))
        self._noiseless = Noiseless(runner.given.gpu)
        self._previews: dict[int | None, Job] = {}

    def preview(self, patch: int | None = None) -> Job:
        """Return the first few circuits."""
        patch = None if len(self.workloads) == 1 else patch
        if patch not in self._previews:
            rows = range(min(_PREVIEW_CIRCUITS, self.num_circuits))
            self._previews[patch] = self.job(patch, rows, shortcuts=False)
        return self._previews[patch]

    def job(self, patch: int | None, rows: range, *, shortcuts: bool = True) -> Job:
        """Compile some circuits, and add their flips."""
        patches = range(len(self.workloads)) if patch is None else [patch]
        blocks, readouts = zip(
            *(self._compiled(at, rows, shortcuts) for at in patches), strict=True
        )
        rng = np.random.default_rng(stream(self.request.seed, "shots", patch or 0, rows.start))
        return Job(side_by_side(blocks, self.options.masks), readouts, self.options.shots, rng)

    def estimates(self) -> list[float]:
        """Return the seconds of each job that is to come, going by the first few circuits."""
        shots, rows = self.options.shots, range(self.num_circuits)
        models = (self.runner.estimate(self.preview(patch)) for patch in self.groups)
        return [
            model.seconds(len(cut), shots) for model in models for cut in model.cut(rows, shots)
        ]

    def paid_jobs(self, patch: int | None, rows: range) -> Iterator[tuple[PlannedJob, Job]]:
        """Compile circuits into jobs within the provider's limits, one at a time."""
        shots = self.options.shots
        waiting = self.runner.estimate(self.preview(patch)).cut(rows, shots)
        while waiting:
            cut = waiting.pop(0)
            job = self.job(patch, cut)
            model = self.runner.estimate(job)
            if len(cut) <= model.most_circuits(shots):
                seconds = model.seconds(len(cut), shots)
                yield PlannedJob(start=cut.start, stop=cut.stop, patch=patch, seconds=seconds), job
            elif len(cut) > 1:  # The cut went by the first few circuits, and these are larger.
                waiting[:0] = [cut[: len(cut) // 2], cut[len(cut) // 2 :]]
            else:
                raise TDesignError(f"Circuit {cut.start} is too large for a job. Make it smaller.")

    def check_capacity(self) -> None:
        """Refuse a simulation that would not fit or would take days, and tell of a long one."""
        job = self.preview(self.groups[0])
        if max(len(block.active) for block in job.blocks) <= MAX_QUBITS:
            return
        if not (states := self.runner.statevectors(job) * self.num_circuits * len(self.groups)):
            return
        demand = Demand.of(job.blocks, states, on_gpu=self.runner.given.gpu)
        if excess := demand.excess(24 * HOUR):
            raise TDesignError(
                f"Too many qubits to simulate on {self.runner.device.name}: {excess}. Take fewer "
                "qubits, circuits or shots, or for shallow circuits "
                'AerSimulator(method="matrix_product_state").'
            )
        if demand.seconds > HOUR / 4:
            note(f"This simulation will take {demand.duration}. Press Ctrl-C to stop.")

    def inspect(self) -> list[dict[str, Any]]:
        """Refuse what would be wrong or wasted, and return each patch's metadata."""
        sampler = self.runner.given.sampler
        options = {"symmetrize_readout": self.options.symmetrize_readout}
        options |= {"idle_noise": True} if self.options.idle_noise else {}
        options |= self.runner.options(-(-self.options.shots // self.options.masks))
        if self.runner.paid and self.workloads[0].monitored:
            _check_shots_survive(self.workloads[0], self.options.shots)
        told = [text for name, text in _OPTION_NOTES.items() if options.get(name)]
        return [
            {
                "backend": self.runner.device.name,
                **({} if sampler is None else {"sampler": type(sampler).__name__}),
                "qubits": list(self.placements[patch].qubits),
                "shots": self.options.shots,
                "seed": self.request.seed,
                "options": options,
                "readout_symmetrized": self.options.masks > 1
                or bool(options.get("twirl_measurements")),
                "versions": _versions(),
                **self._dates(),
                **self._chip(workload),
                **workload.metadata,
                **self._provenance(patch, told).metadata,
            }
            for patch, workload in enumerate(self.workloads)
        ]

    def _chip(self, workload: Workload) -> dict[str, Any]:
        """Return the chip's layout, on which a wide report maps its qubits."""
        device = self.runner.device
        if workload.num_qubits <= MAX_QUBITS or not (device.target and device.target.num_qubits):
            return {}
        return {"chip": describe_chip(device)}

    def _dates(self) -> dict[str, str]:
        """Return those of the calibration and the run. A simulation has none of its own."""
        dates = {"calibration_date": calibration_date(self.runner.given.backend)}
        if self.runner.paid:
            dates["run_time"] = datetime.now(UTC)
        return {k: v.astimezone(UTC).isoformat(timespec="seconds") for k, v in dates.items() if v}

    def _provenance(self, patch: int, notes: list[str]) -> Provenance:
        workload, next_best = self.workloads[patch], self.placements[patch].next_best
        total = count_entangled(workload)
        orders = orders_in_other_bases(workload, total, paid=self.runner.paid)
        if self.runner.paid and orders.get("states", MAX_ORDER) < MAX_ORDER:
            note(
                f"These circuits fail order {orders['states'] + 1} even without noise, so no "
                "device can pass them. Press Ctrl-C to stop, and try them on a simulator."
            )
        wide = workload.num_qubits > MAX_QUBITS and (self.runner.paid or not workload.monitored)
        if wide and (obstacle := self._noiseless.obstacle(workload.structures, self.num_circuits)):
            notes = [*notes, obstacle]
            if self.runner.paid:
                note(f"{obstacle} Until then, the counts can refute a design but not show one.")
        return Provenance(
            orders_in_other_bases=orders,
            notes=[*notes, *self._notes(patch)],
            total_entangled_qubits=total if total > workload.num_qubits else 0,
            next_best_chains={str(qubit): list(chain) for qubit, chain in next_best.items()},
        )

    def _compiled(self, patch: int, rows: range, shortcuts: bool) -> tuple[list[Block], Readout]:
        workload, placement = self.workloads[patch], self.placements[patch]
        untouched = placement.target is None and placement.in_place
        draw = (
            workload.shortcuts
            if shortcuts and untouched and self.runner.takes_shortcuts
            else workload.blocks
        )
        blocks = [each for block in draw(rows) for each in self._compilers[patch](block)]
        qubits = np.repeat([block.measured for block in blocks], list(map(len, blocks)), axis=0)
        flips: Ints = np.zeros((len(rows), 1), np.int64)
        if self.options.symmetrize_readout:
            rng = np.random.default_rng(
                stream(self.request.seed, "readout flips", patch, rows.start)
            )
            flips = draw_flips(len(rows), workload.num_qubits, rng)
            blocks = with_flips(blocks, flips, self._compilers[patch].flip)
        return blocks, Readout(flips, qubits, partial(self._noiseless.output_of, workload, rows))

    def _notes(self, patch: int) -> Iterator[str]:
        device, placement = self.runner.device, self.placements[patch]
        given, compiled = self.workloads[patch].structures, self.preview(patch).blocks
        if device.noise_model is not None:
            check_noise_applies(device.noise_model, compiled)
        if self.options.idle_noise and device.simulated and device.target is None:
            yield "No idle noise was added, since the backend does not say how long gates take."
        if any(block.annotated for block in given):
            yield "Boxes ran as their plain contents, without twirling or any other annotation."
        if placement.in_place and len({block.active for block in given}) > 1:
            yield (
                "The circuits were transpiled to different qubits, so differences between qubits "
                "count as variation between circuits. Pass `qubits` to move them to one chain."
            )
        if device.target is None or not device.target.num_qubits:
            return
        pairs = {
            p for block in (given if placement.in_place else compiled) for p in used_pairs(block)
        }
        if dead := ", ".join(dead_elements(device.target, placement.qubits, pairs)):
            broken = f"The circuits use {dead}, which {device.name} reports as broken."
            if self.runner.paid:
                raise TDesignError(
                    f"{broken} Choose other qubits, or pass untranspiled circuits without `qubits`."
                )
            yield broken


@cache
def _versions() -> dict[str, str]:
    versions = {"qiskit": qiskit.__version__, "qiskit-aer": qiskit_aer.__version__}
    return versions | {"qiskit-ibm-runtime": version("qiskit-ibm-runtime")}


def _check_shots_survive(workload: Workload, shots: int) -> None:
    """Refuse to pay for a run in which post-selection would leave most circuits out."""
    rows = range(min(2 * _PREVIEW_CIRCUITS, workload.num_circuits))
    chances = record_chances(workload.blocks(rows), seed=0)
    # The shot that the record is drawn from always survives.
    if chances is not None and 1 + (shots - 1) * (typical := np.median(chances)) < MIN_SHOTS:
        raise TDesignError(
            f"Too few shots: a typical mid-circuit record has a probability of {typical:.1g}, so "
            f"post-selection would leave most circuits under {MIN_SHOTS} of their {shots:,}. Take "
            "more shots, or measure less often in mid-circuit."
        )
