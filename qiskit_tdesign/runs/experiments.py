"""Everything about a run that is settled, and checked, before any circuit runs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import qiskit
import qiskit_aer

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.checks import MIN_SHOTS, check_shots
from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.circuits.flips import draw_flips, with_flips
from qiskit_tdesign.circuits.workloads import Circuits, Workload, as_workload
from qiskit_tdesign.devices.chains import dead_elements
from qiskit_tdesign.devices.compiling import Compiler
from qiskit_tdesign.devices.device import Device, Engine, as_device, is_runtime_sampler
from qiskit_tdesign.devices.noise import check_noise_applies
from qiskit_tdesign.devices.placement import Placement, place, used_pairs
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.aer.gpu import check_available
from qiskit_tdesign.runners.aer.ideal import record_chances
from qiskit_tdesign.runners.ibm.options import pinned_options, summary
from qiskit_tdesign.seeding import Seed, resolve_seed, stream

# Circuits compiled ahead, to learn what the rest are like.
_PREVIEW_CIRCUITS = 8


class Patch(NamedTuple):
    """Circuits, and the physical qubits that they are to run on if those are not left to us."""

    circuits: Circuits | Workload
    qubits: Sequence[int] | None = None


@dataclass(frozen=True)
class PlacedPatch:
    """A patch's checked circuits, and the means to compile them."""

    workload: Workload
    placement: Placement
    compiler: Compiler

    @cached_property
    def preview(self) -> list[Block]:
        """The first few circuits, compiled."""
        rows = range(min(_PREVIEW_CIRCUITS, self.workload.num_circuits))
        return [self.compiler(block) for block in self.workload.blocks(rows)]


class Prepared(NamedTuple):
    """Some circuits of one patch, ready to run.

    Attributes:
        logical: The circuits as the user gave them.
        physical: The circuits compiled, with one row for each circuit and each of its masks.
        flips: The masks of X flips, (circuits, 2); zeros (circuits, 1) if there are none.
        qubits: The physical qubit behind each bit of each circuit.
    """

    logical: list[Block]
    physical: list[Block]
    flips: Ints
    qubits: Ints


@dataclass(frozen=True)
class Experiment:
    """Disjoint patches of equally many circuits on one device. `set_up` makes one."""

    device: Device
    patches: tuple[PlacedPatch, ...]
    shots: int
    seed: int
    seed_was_given: bool
    symmetrize_readout: bool
    notes: tuple[tuple[str, ...], ...]

    @property
    def num_circuits(self) -> int:
        """The number of circuits of each patch."""
        return self.patches[0].workload.num_circuits

    @property
    def rows_per_circuit(self) -> int:
        """How many times each circuit is sent: once for each of its masks."""
        return 2 if self.symmetrize_readout else 1

    @property
    def shots_per_row(self) -> int:
        """The shots asked of the backend."""
        return -(-self.shots // self.rows_per_circuit)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of what was asked for, which tells a repeated call from a different one."""
        patches = [
            # A chain of our own choosing changes with the calibration, and is no part of the ask.
            (patch.workload.fingerprint, patch.placement.qubits if patch.placement.given else None)
            for patch in self.patches
        ]
        seed = self.seed if self.seed_was_given else None
        asked = (self.device.name, self.device.noise_digest, self.options, self.shots, seed)
        return hashlib.sha256(repr((asked, patches)).encode()).hexdigest()

    @property
    def options(self) -> dict[str, Any]:
        """The settings that bear on the statistics."""
        options: dict[str, Any] = {"symmetrize_readout": self.symmetrize_readout}
        if self.device.engine is Engine.IBM or is_runtime_sampler(self.device.sampler):
            options |= summary(pinned_options(self.device.sampler))
        return options

    def metadata(self, patch: int) -> dict[str, Any]:
        """Return what the counts of a patch record about their origin."""
        placed, sampler = self.patches[patch], self.device.sampler
        return {
            "backend": self.device.name,
            **({} if sampler is None else {"sampler": type(sampler).__name__}),
            "qubits": list(placed.placement.qubits),
            "shots": self.shots,
            "seed": self.seed,
            "options": self.options,
            "readout_symmetrized": self.symmetrize_readout
            or self.options.get("twirl_measurements", False),
            "versions": _versions(),
            **placed.workload.metadata,
            **({"notes": list(self.notes[patch])} if self.notes[patch] else {}),
        }

    def resumed(self, seed: int, qubits: Sequence[Sequence[int]]) -> "Experiment":
        """Return this experiment with the seed and qubits that an earlier call chose."""
        patches = []
        for patch, chain in zip(self.patches, qubits, strict=True):
            placement = replace(patch.placement, qubits=tuple(chain))
            moved = PlacedPatch(patch.workload, placement, Compiler(self.device, placement))
            patches.append(patch if placement.qubits == patch.placement.qubits else moved)
        return replace(self, seed=seed, patches=tuple(patches))

    def rng(self, purpose: str, patch: int, rows: range) -> np.random.Generator:
        """Return the random stream of one purpose for some circuits of a patch."""
        return np.random.default_rng(stream(self.seed, purpose, patch, rows.start))

    def prepare(self, patch: int, rows: range, *, shortcuts: bool = False) -> Prepared:
        """Compile some circuits of a patch, and add their flips."""
        placed = self.patches[patch]
        logical = (placed.workload.shortcuts if shortcuts else placed.workload.blocks)(rows)
        physical = [placed.compiler(block) for block in logical]
        qubits = np.repeat([b.measured for b in physical], [len(b) for b in physical], axis=0)
        flips: Ints = np.zeros((len(rows), 1), np.int64)
        if self.symmetrize_readout:
            rng = self.rng("readout flips", patch, rows)
            flips = draw_flips(len(rows), placed.workload.num_qubits, rng)
            physical = with_flips(physical, flips, placed.compiler.flip)
        return Prepared(logical, physical, flips, qubits)


def set_up(
    backend: Any,
    patches: Sequence[Patch],
    *,
    shots: int,
    seed: Seed = None,
    symmetrize_readout: bool = False,
) -> Experiment:
    """Check a run and choose its qubits. Bad input is refused here, before anything runs."""
    shots = check_shots(shots)
    if not isinstance(symmetrize_readout, bool | np.bool_):
        raise TDesignError(f"symmetrize_readout must be True or False, not {symmetrize_readout!r}.")
    device = as_device(backend)
    check_available(device.aer_options.get("device", "CPU"))
    seed = device.seed if seed is None else seed
    placed = []
    for patch in patches:
        workload = as_workload(patch.circuits)
        placement = place(device, workload, patch.qubits)
        placed.append(PlacedPatch(workload, placement, Compiler(device, placement)))
    _check_side_by_side(placed)
    notes = tuple(_inspect(device, patch) for patch in placed)
    if not device.simulated and placed[0].workload.monitored:
        _check_shots_survive(placed[0], shots)
    return Experiment(
        device,
        tuple(placed),
        shots,
        resolve_seed(seed),
        seed is not None,
        bool(symmetrize_readout),
        notes,
    )


@cache
def _versions() -> dict[str, str]:
    versions = {"qiskit": qiskit.__version__, "qiskit-aer": qiskit_aer.__version__}
    return versions | {"qiskit-ibm-runtime": version("qiskit-ibm-runtime")}


def _check_side_by_side(patches: Sequence[PlacedPatch]) -> None:
    if not patches:
        raise TDesignError("No circuits: there are no patches to run.")
    qubits = [qubit for patch in patches for qubit in patch.placement.qubits]
    if len(set(qubits)) < len(qubits):
        raise TDesignError("The patches overlap. Give each its own qubits.")
    if len({patch.workload.num_circuits for patch in patches}) > 1:
        raise TDesignError("Patches share their circuits, so each needs the same number of them.")
    if len(patches) > 1 and any(patch.workload.monitored for patch in patches):
        raise TDesignError("Circuits with mid-circuit measurements run one patch at a time.")


def _check_shots_survive(patch: PlacedPatch, shots: int) -> None:
    """Refuse to pay for a run in which post-selection would leave most circuits out."""
    rows = range(min(2 * _PREVIEW_CIRCUITS, patch.workload.num_circuits))
    chances = record_chances(patch.workload.blocks(rows), seed=0)
    # The shot that the record is drawn from always survives.
    if chances is not None and 1 + (shots - 1) * (typical := np.median(chances)) < MIN_SHOTS:
        raise TDesignError(
            f"Too few shots: a typical mid-circuit record has a probability of {typical:.1g}, so "
            f"post-selection would leave most circuits under {MIN_SHOTS} of their {shots:,}. Take "
            "more shots, or measure less often in mid-circuit."
        )


def _inspect(device: Device, patch: PlacedPatch) -> tuple[str, ...]:
    """Refuse what would be wrong or wasted, and return what the report should mention."""
    placement = patch.placement
    if device.noise_model is not None:
        check_noise_applies(device.noise_model, patch.preview)
    notes = []
    if placement.in_place and len({block.active for block in patch.workload.structures}) > 1:
        notes.append(
            "The circuits were transpiled to different qubits, so differences between qubits "
            "count as variation between circuits. Pass `qubits` to move them to one chain."
        )
    if device.target is not None and device.target.num_qubits:
        blocks = patch.workload.structures if placement.in_place else patch.preview
        pairs = {pair for block in blocks for pair in used_pairs(block)}
        if dead := ", ".join(dead_elements(device.target, placement.qubits, pairs)):
            note = f"The circuits use {dead}, which {device.name} reports as broken."
            if not device.simulated:
                raise TDesignError(
                    f"{note} Choose other qubits, or pass untranspiled circuits without `qubits`."
                )
            notes.append(note)
    return tuple(notes)
