"""A whole chip at once: disjoint patches that share their circuits' executions."""

from collections.abc import Sequence
from typing import Any

from qiskit_tdesign.analysis import analyze
from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS, check_table_size, whole_number
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.devices.device import as_device
from qiskit_tdesign.devices.tiling import describe_chip, tile
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.results.survey.result import Survey
from qiskit_tdesign.runs.experiments import Experiment, Patch, set_up
from qiskit_tdesign.runs.loop import earlier_experiment, run_experiment
from qiskit_tdesign.runs.resuming import reporting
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
    seed = device.seed if seed is None else seed
    given_seed = None if seed is None else resolve_seed(seed)

    def tiled(chains: Sequence[Sequence[int]], own_seed: int) -> Experiment:
        check_table_size(num_circuits * len(chains), ensemble.n)
        own_seed = own_seed if given_seed is None else given_seed
        seeds = stream(own_seed, "survey circuits").generate_state(len(chains)).tolist()
        patches = [
            Patch(ensemble.sample(num_circuits, each), chain)
            for each, chain in zip(seeds, chains, strict=True)
        ]
        return set_up(
            device, patches, shots=shots, seed=own_seed, symmetrize_readout=symmetrize_readout
        )

    # A run to carry on keeps its seed and its tiling, which a new calibration would change.
    experiment = earlier_experiment(
        device,
        run_dir,
        lambda earlier: tiled([patch["qubits"] for patch in earlier.patches], earlier.seed),
        waits=True,
    ) or tiled(tile(device, ensemble.n), resolve_seed(None))
    options: dict[str, Any] = {"alpha": alpha, "tolerance": tolerance, "classifier": classifier}
    chip = describe_chip(device)
    counts = run_experiment(
        experiment,
        max_qpu_seconds=max_qpu_seconds,
        run_dir=run_dir,
        analysis=analysis_options(experiment, **options) | {"chip": chip},
    )
    with reporting(counts[0].metadata.get("run_dir")):
        return Survey.of([analyze(each, **options) for each in counts], chip)
