"""The runs of a sweep on a backend: one chain, one QPU budget and one folder for all values."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from qiskit_tdesign.checks import check_seconds
from qiskit_tdesign.circuits.workloads import Circuits, Workload, as_workload
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.devices.costs import paid_seconds
from qiskit_tdesign.devices.device import Engine, as_device
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runs import store as run_directory
from qiskit_tdesign.runs.experiments import Experiment, Patch, set_up
from qiskit_tdesign.runs.loop import collect_counts, run_experiment
from qiskit_tdesign.runs.records import read_record, write_record
from qiskit_tdesign.runs.resuming import (
    DEFAULT_PARENT,
    announce,
    carrying_on,
    default_path,
    repeat_hint,
    was_reported,
)
from qiskit_tdesign.runs.starting import Request, launch, open_runs
from qiskit_tdesign.seeding import Seed, resolve_seed, stream
from qiskit_tdesign.storage import Format, PathLike

SWEEP_RUN_FORMAT = Format("sweep-run", 1)
_RECORD = "sweep-run.json"


class _Record(BaseModel):
    """What a repeated call needs, to ask for the same runs again."""

    fingerprint: str
    seed: int
    chains: dict[int, list[int]] = {}
    finished: bool = False


def run_sweep(
    backend: Any,
    points: Mapping[str, Ensemble | Circuits],
    *,
    num_circuits: int,
    shots: int,
    qubits: Sequence[int] | None,
    seed: Seed,
    max_qpu_seconds: float,
    run_dir: PathLike | None,
    symmetrize_readout: bool,
    check: Callable[[Experiment], Mapping[str, Any]],
) -> tuple[list[Counts], dict[str, Any]]:
    """Check every point, then run them all. Return their counts, and the seed and folder.

    `points` maps names fit for folders to circuits, or to ensembles to draw `num_circuits` from.
    `check` refuses what the analysis would, and returns its options. The rest is as for
    `verify_design`.
    """
    check_seconds("max_qpu_seconds", max_qpu_seconds)
    device = as_device(backend)
    seed = device.seed if seed is None else seed
    given_seed = None if seed is None else resolve_seed(seed)
    sources = {
        name: point if isinstance(point, Ensemble) else as_workload(point)
        for name, point in points.items()
    }
    folder, record = None, _Record(fingerprint="", seed=resolve_seed(given_seed))
    if run_dir is not None or not device.simulated:
        layout = np.ravel(np.array(qubits, object)).astype(str).tolist()
        asked = [device.name, num_circuits, shots, given_seed, layout, symmetrize_readout]
        record.fingerprint = _fingerprint(sources, asked)
        folder, record = _find_folder(run_dir, device.name, record)

    settle = partial(set_up, device, shots=shots, symmetrize_readout=symmetrize_readout)
    experiments = {}
    # The last value first: deep circuits have the most at stake in the choice of chain.
    for name, source in reversed(sources.items()):
        own_seed = int(stream(record.seed, f"sweep {name}").generate_state(1)[0])
        drawn = source.sample(num_circuits, own_seed) if isinstance(source, Ensemble) else source
        workload = as_workload(drawn)
        width = max(len(block.active) for block in workload.structures)
        patch = Patch(workload, record.chains.get(width) if qubits is None else qubits)
        experiment = settle([patch], seed=own_seed)
        placement = experiment.patches[0].placement
        if not placement.given:
            record.chains[width] = list(placement.qubits)
            # As a repeated call will ask for it, so that the run is known again.
            experiment = settle([Patch(workload, placement.qubits)], seed=own_seed)
        experiments[name] = experiment
    experiments = {name: experiments[name] for name in sources}
    options = {name: check(experiment) for name, experiment in experiments.items()}

    if folder is None:
        return _run_in_memory(list(experiments.values())), {"seed": record.seed}
    _check_budget(list(experiments.values()), max_qpu_seconds)
    requests = {folder / name: Request(each, options[name]) for name, each in experiments.items()}
    with run_directory.locked(folder):
        resuming = (folder / _RECORD).exists()
        if resuming and _read(folder / _RECORD).seed != record.seed:
            raise TDesignError(f"Another process has just started a sweep in {folder}.")
        write_record(folder / _RECORD, record, SWEEP_RUN_FORMAT)
        runs = open_runs(requests, max_qpu_seconds)
    if not device.simulated:
        announce(folder, resuming=resuming)
    with carrying_on(repeat_hint(folder)):
        # All are submitted before any is awaited, so that they queue together.
        launch(runs, list(experiments.values()), max_qpu_seconds)
        service = device.backend.service if device.engine is Engine.IBM else None
        counts = [collect_counts(run, service)[0] for run in runs]
        record.finished = not any(each.metadata.get("partial") for each in counts)
        write_record(folder / _RECORD, record, SWEEP_RUN_FORMAT)
    return counts, {"seed": record.seed, "run_dir": run_directory.shareable(folder)}


def _run_in_memory(experiments: Sequence[Experiment]) -> list[Counts]:
    counts = []
    with progress("Sweeping", len(experiments)) as advance:
        for experiment in experiments:
            counts += run_experiment(experiment)
            advance(1)
    return counts


def _check_budget(experiments: Sequence[Experiment], seconds: float) -> None:
    total = sum(map(paid_seconds, experiments))
    if total > seconds:
        raise TDesignError(
            f"The sweep's {len(experiments)} values would take about {total:,} s of QPU time in "
            f"all, over max_qpu_seconds={seconds:g}. Nothing was submitted. Use fewer values, "
            "circuits or shots, or raise max_qpu_seconds."
        )


def _fingerprint(sources: Mapping[str, Ensemble | Workload], asked: list[Any]) -> str:
    circuits = {
        name: source.to_dict() if isinstance(source, Ensemble) else source.fingerprint
        for name, source in sources.items()
    }
    return hashlib.sha256(json.dumps([circuits, asked], default=str).encode()).hexdigest()


def _find_folder(run_dir: PathLike | None, backend: str, new: _Record) -> tuple[Path, _Record]:
    """Return the sweep's folder, with its earlier record if this call resumes it."""
    if run_dir is None:
        for file in sorted(DEFAULT_PARENT.glob(f"*/{_RECORD}"), reverse=True):
            with suppress(TDesignError):
                earlier = _read(file)
                over = earlier.finished and was_reported(file.parent)
                if earlier.fingerprint == new.fingerprint and not over:
                    return file.parent, earlier
        return default_path(backend), new
    folder = run_directory.as_path(run_dir)
    if not os.path.isfile(folder / _RECORD):  # noqa: PTH113  (Path's raises if unreadable.)
        run_directory.check_vacant(folder)
        return folder, new
    earlier = _read(folder / _RECORD)
    if earlier.fingerprint != new.fingerprint:
        raise TDesignError(
            f"{folder} holds a sweep with other values, circuits, backend or options. Give run_dir "
            "a new folder."
        )
    return folder, earlier


def _read(file: Path) -> _Record:
    return read_record(file, _Record, SWEEP_RUN_FORMAT)
