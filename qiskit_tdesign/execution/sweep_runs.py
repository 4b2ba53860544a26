"""The runs of a sweep on a backend: one chain, one QPU budget and one folder for all values."""

import hashlib
import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from qiskit_tdesign.checks import real_number
from qiskit_tdesign.counts.data import Counts
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.execution import run_directory
from qiskit_tdesign.execution.costs import paid_seconds
from qiskit_tdesign.execution.devices import Engine, as_device
from qiskit_tdesign.execution.experiments import Experiment, Patch, set_up
from qiskit_tdesign.execution.runs import collect_counts, run_experiment, submit_experiment
from qiskit_tdesign.execution.workloads import Circuits, Workload, as_workload
from qiskit_tdesign.progress import progress
from qiskit_tdesign.seeding import Seed, resolve_seed, stream
from qiskit_tdesign.storage import Format, PathLike, write_text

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
    real_number("max_qpu_seconds", max_qpu_seconds, 0, float("inf"))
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
    shares = _share_budget(experiments, max_qpu_seconds)
    _write(folder, record)
    try:
        # All are submitted before any is awaited, so that they queue together.
        runs = [
            submit_experiment(
                each, max_qpu_seconds=shares[name], run_dir=folder / name, analysis=options[name]
            )
            for name, each in experiments.items()
        ]
        service = device.backend.service if device.engine is Engine.IBM else None
        counts = [collect_counts(run, service)[0] for run in runs]
    except TDesignError as error:
        raise TDesignError(
            f"{error}\nRepeating the sweep's call resumes it in {folder}."
        ) from error
    record.finished = not any(each.metadata.get("partial") for each in counts)
    _write(folder, record)
    return counts, {"seed": record.seed, "run_dir": str(folder)}


def _run_in_memory(experiments: Sequence[Experiment]) -> list[Counts]:
    counts = []
    with progress("Sweeping", len(experiments)) as advance:
        for experiment in experiments:
            counts += run_experiment(experiment)
            advance(1)
    return counts


def _share_budget(experiments: Mapping[str, Experiment], seconds: float) -> dict[str, float]:
    estimates = {name: paid_seconds(experiment) for name, experiment in experiments.items()}
    total = sum(estimates.values())
    if total > seconds:
        raise TDesignError(
            f"The sweep's {len(estimates)} values would take about {total:,} s of QPU time in all, "
            f"over max_qpu_seconds={seconds:g}. Nothing was submitted. Use fewer values, circuits "
            "or shots, or raise max_qpu_seconds."
        )
    return {name: seconds * each / total if each else 0 for name, each in estimates.items()}


def _fingerprint(sources: Mapping[str, Ensemble | Workload], asked: list[Any]) -> str:
    circuits = {
        name: source.to_dict() if isinstance(source, Ensemble) else source.fingerprint
        for name, source in sources.items()
    }
    return hashlib.sha256(json.dumps([circuits, asked], default=str).encode()).hexdigest()


def _find_folder(run_dir: PathLike | None, backend: str, new: _Record) -> tuple[Path, _Record]:
    """Return the sweep's folder, with its earlier record if this call resumes it."""
    if run_dir is None:
        for file in sorted(run_directory.DEFAULT_PARENT.glob(f"*/{_RECORD}"), reverse=True):
            with suppress(TDesignError):
                earlier = _read(file)
                if earlier.fingerprint == new.fingerprint and not earlier.finished:
                    return file.parent, earlier
        return run_directory.default_path(backend, secrets.token_hex(3)), new
    folder = run_directory.as_path(run_dir)
    if not (folder / _RECORD).is_file():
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
    try:
        record = json.loads(file.read_bytes())
        SWEEP_RUN_FORMAT.check(record, file)
        return _Record.model_validate(record)
    except (OSError, ValueError) as error:
        raise run_directory.damaged(file) from error


def _write(folder: Path, record: _Record) -> None:
    run_directory.make_folder(folder)
    write_text(folder / _RECORD, json.dumps(SWEEP_RUN_FORMAT.header | record.model_dump()))
