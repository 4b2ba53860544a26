"""A whole chip at once: disjoint patches that share their circuits' executions."""

from collections.abc import Sequence
from typing import Any, cast

from qiskit_tdesign.checks import (
    DEFAULT_MAX_QPU_SECONDS,
    MAX_QUBITS,
    check_table_size,
    whole_number,
)
from qiskit_tdesign.circuits.workloads import as_workload
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.conclusions import conclude
from qiskit_tdesign.devices.chains import Chain, Usage
from qiskit_tdesign.devices.placement import usage_of
from qiskit_tdesign.devices.tiling import describe_chip, tile
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import AnalysisOptions, Processor, RunOptions
from qiskit_tdesign.results.survey.result import Survey
from qiskit_tdesign.runners.registry import runner_for
from qiskit_tdesign.runs.experiments import Patch, Request
from qiskit_tdesign.runs.finding import Call
from qiskit_tdesign.runs.opening import carry_out
from qiskit_tdesign.seeding import Seed, stream
from qiskit_tdesign.storage import PathLike

_EXAMPLES = 8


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
    device: Processor = "cpu",
    idle_noise: bool = False,
) -> Survey:
    """Tile a chip with patches of working qubits, verify them all, and rank them by fidelity.

    On an IBM device the patches run side by side in the same circuits, each with its own gates,
    so the whole chip costs the executions of one patch. Other backends run them apart.

    Args:
        backend: A BackendV2 with a layout, or a V2 sampler on one.
        ensemble: What each patch runs, such as `LRC(5, depth=20)`. It sets their size and shape.
        num_circuits: Circuits of each patch. A ranking needs far fewer than a verdict does.
        shots: Shots of each circuit.
        seed: Reproduces the circuits, and a simulated run.
        alpha: As for `verify_design`, for each patch.
        tolerance: As for `verify_design`.
        classifier: As for `verify_design`.
        max_qpu_seconds: As for `verify_design`, for the whole chip.
        run_dir: As for `verify_design`. `collect` finishes a survey too.
        symmetrize_readout: As for `verify_design`.
        device: As for `verify_design`.
        idle_noise: As for `verify_design`.

    Raises:
        TDesignError: If the input cannot be used, before anything runs, or if no counts come back.
    """
    if not isinstance(ensemble, Ensemble):
        raise TDesignError(
            f"A survey draws its own circuits. Pass an ensemble such as LRC(5, depth=20), not "
            f"{type(ensemble).__name__}."
        )
    num_circuits = whole_number("num_circuits", num_circuits, 2)
    options = RunOptions(
        shots, None, seed, max_qpu_seconds, run_dir, symmetrize_readout, device, idle_noise
    )
    analysis = AnalysisOptions(alpha, tolerance, classifier)
    runner = runner_for(backend, gpu=options.device == "gpu")

    def requests(seed: int, earlier: Sequence[Chain]) -> dict[str, Request]:
        # A run to carry on keeps its tiling, which a new calibration would change.
        chains = earlier or tile(runner.device, _usage(ensemble))
        check_table_size(num_circuits * len(chains), ensemble.n, MAX_QUBITS)
        seeds = stream(seed, "survey circuits").generate_state(len(chains)).tolist()
        workloads = (as_workload(ensemble.sample(num_circuits, each)) for each in seeds)
        return {"": Request(list(map(Patch, workloads, chains)), seed)}

    call = Call(requests, {"chip": describe_chip(runner.device)})
    return cast(Survey, conclude(carry_out(runner, call, options, analysis), analysis))


def _usage(ensemble: Ensemble) -> Usage:
    workload = as_workload(ensemble.sample(_EXAMPLES, seed=0))
    return usage_of(workload.blocks(range(_EXAMPLES)), ensemble.n)
