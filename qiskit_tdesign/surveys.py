"""A whole chip at once: disjoint patches that share their circuits' executions."""

from typing import Any

from qiskit_tdesign.analysis import analyze
from qiskit_tdesign.checks import check_table_size, whole_number
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.execution.devices import as_device
from qiskit_tdesign.execution.experiments import Patch, set_up
from qiskit_tdesign.execution.run_directory import RunDirectory, as_path, holds_run
from qiskit_tdesign.execution.runs import DEFAULT_MAX_QPU_SECONDS, run_experiment
from qiskit_tdesign.execution.tiling import describe_chip, tile
from qiskit_tdesign.report.survey_result import Survey
from qiskit_tdesign.seeding import Seed, resolve_seed, stream
from qiskit_tdesign.storage import PathLike
from qiskit_tdesign.verify import analysis_options


def survey(
    backend: Any,
    ensemble: Ensemble,
    *,
    num_circuits: int = 500,
    shots: int = 1000,
    seed: Seed = None,
    alpha: float = 0.01,
    tolerance: float = 0.2,
    classifier: ClassifierLike = "default",
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    run_dir: PathLike | None = None,
    symmetrize_readout: bool = False,
) -> Survey:
    """Tile a chip with chains of working qubits, verify them all, and rank them by fidelity.

    On an IBM device the patches run side by side in the same circuits, each with its own gates,
    so the whole chip costs the executions of one patch. Other backends run them apart.

    Args:
        backend: A BackendV2 with a layout, or a V2 sampler on one.
        ensemble: What each patch runs, such as `LRC(5, depth=20)`. It sets the patches' size.
        num_circuits: Circuits of each patch. A ranking needs far fewer than a verdict does.
        shots: Shots of each circuit.
        seed: Reproduces the circuits, and a simulated run.
        alpha: As for `verify_design`, for each patch.
        tolerance: As for `verify_design`.
        classifier: As for `verify_design`.
        max_qpu_seconds: As for `verify_design`, for the whole chip.
        run_dir: As for `verify_design`. `collect` finishes a survey too.
        symmetrize_readout: As for `verify_design`.

    Raises:
        TDesignError: If the input cannot be used, before anything runs, or if no counts come back.
    """
    if not isinstance(ensemble, Ensemble):
        raise TDesignError(
            f"A survey draws its own circuits. Pass an ensemble such as LRC(5, depth=20), not "
            f"{type(ensemble).__name__}."
        )
    num_circuits = whole_number("num_circuits", num_circuits, 2)
    device = as_device(backend)
    if run_dir is not None and holds_run(as_path(run_dir)):
        # A new calibration would give another tiling.
        earlier = RunDirectory.open(run_dir).record
        chains = [tuple(patch["qubits"]) for patch in earlier.patches]
        seed = earlier.seed if seed is None else seed
    else:
        chains = tile(device, ensemble.n)
    check_table_size(num_circuits * len(chains), ensemble.n)
    seed = resolve_seed(device.seed if seed is None else seed)
    seeds = stream(seed, "survey circuits").generate_state(len(chains)).tolist()
    patches = [
        Patch(ensemble.sample(num_circuits, own), chain)
        for own, chain in zip(seeds, chains, strict=True)
    ]
    experiment = set_up(
        device, patches, shots=shots, seed=seed, symmetrize_readout=symmetrize_readout
    )
    options: dict[str, Any] = {"alpha": alpha, "tolerance": tolerance, "classifier": classifier}
    chip = describe_chip(device)
    counts = run_experiment(
        experiment,
        max_qpu_seconds=max_qpu_seconds,
        run_dir=run_dir,
        analysis=analysis_options(experiment, **options) | {"chip": chip},
    )
    return Survey.of([analyze(each, **options) for each in counts], chip)
