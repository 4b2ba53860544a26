"""The run that `verify` makes when it is given only a number of qubits."""

from dataclasses import replace
from functools import partial
from typing import Any

from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.options import AnalysisOptions, RunOptions
from qiskit_tdesign.planning import plan
from qiskit_tdesign.runners.registry import runner_for
from qiskit_tdesign.runs.finding import earlier_runs
from qiskit_tdesign.runs.loop import Run
from qiskit_tdesign.terminal import note
from qiskit_tdesign.verify import run_circuits


def run_designed(
    backend: Any,
    width: int,
    shots: int | None,
    options: RunOptions,
    analysis: AnalysisOptions,
    *,
    reports: bool,
) -> Run:
    """Plan and run. An unfinished run keeps its plan, which a new calibration would change."""
    runner = runner_for(backend, gpu=options.device == "gpu")
    # Not the levels, which may change in an analysis without paying for the counts again.
    goal: dict[str, Any] = {
        "shots": shots,
        "qubits": options.qubits and list(options.qubits),
        "symmetrize_readout": options.symmetrize_readout,
    }
    asked = goal | {"width": width, "seed": options.seed}
    earlier = earlier_runs(runner, options, reports=reports)
    kept = (store.record.analysis.get("planned") for store in earlier if store.parts)
    chosen = next((each for each in kept if each and each["asked"] == asked), None)
    if chosen is None:
        goal |= {"alpha": analysis.alpha, "tolerance": analysis.tolerance}
        planned = plan(runner, width, **goal, max_qpu_seconds=options.max_qpu_seconds)
        note(f"{planned}\n")
        assert planned.ensemble is not None
        chosen = {
            "asked": asked,
            "ensemble": planned.ensemble.to_dict(),
            "circuits": planned.num_circuits,
            "options": {name: vars(planned)[name] for name in ("shots", "qubits", "idle_noise")},
        }
    else:
        note("Keeping the circuits and budget that this run was planned with.")
    draw = partial(Ensemble.from_dict(chosen["ensemble"]).sample, chosen["circuits"])
    options = replace(options, **chosen["options"])
    return run_circuits(runner, draw, options, analysis, reports=reports, about={"planned": chosen})
