"""The verify command."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS, MIN_QUBITS, whole_number
from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import check_outputs, require, show_run
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.terminal import note

DEFAULT_CIRCUITS = 500
DEFAULT_SHOTS = 1000

CircuitFiles = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE", help="QPY or OpenQASM files or folders, or use --ensemble."),
]
CircuitsToDraw = Annotated[
    int | None,
    typer.Option(metavar="N", help=f"How many circuits to draw.  [default: {DEFAULT_CIRCUITS}]"),
]
RandomAngles = Annotated[
    bool, typer.Option("--random-angles", help="Draw one circuit's parameters evenly from 0 to 2π.")
]


def verify(
    files: CircuitFiles = None,
    ensemble: options.EnsembleName = None,
    qubits: options.Qubits = None,
    depth: options.Depth = None,
    iterations: options.Iterations = None,
    p: options.Probability = None,
    prep: options.Prep = None,
    diagonal: options.Diagonal = None,
    gate: options.Gate = None,
    edges: options.Edges = None,
    single: options.Single = None,
    circuits: CircuitsToDraw = None,
    random_angles: RandomAngles = False,
    shots: Annotated[
        int | None,
        typer.Option(metavar="N", help=f"Shots of each circuit.  [default: {DEFAULT_SHOTS}]"),
    ] = None,
    seed: options.Seed = None,
    backend: options.BackendName = "aer",
    device: options.Device = "cpu",
    layout: options.PhysicalQubits = None,
    symmetrize_readout: options.SymmetrizeReadout = False,
    idle_noise: options.IdleNoise = False,
    max_qpu_seconds: options.MaxQpuSeconds = DEFAULT_MAX_QPU_SECONDS,
    run_dir: options.RunDir = None,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Submit, and print the run directory to collect.")
    ] = False,
    alpha: options.Alpha = 0.01,
    tolerance: options.Tolerance = 0.2,
    classifier: options.ClassifierName = "default",
    require_order: options.RequireOrder = None,
    up_to_noise: options.UpToNoise = False,
    outputs: options.Outputs = None,
    as_json: options.Json = False,
) -> None:
    """Run circuits on a simulator or device, and analyse their counts.

    With only --qubits, it chooses the circuits, the physical qubits and the budget.

    \b
    Examples:
      qiskit-tdesign verify --backend fake_fez --qubits 8
      qiskit-tdesign verify --ensemble lrc --qubits 5 --depth 24
      qiskit-tdesign verify circuits.qpy --backend fake_fez -o report.html
      qiskit-tdesign verify ansatz.qasm --random-angles --require-order 2
    """  # noqa: D301
    from qiskit_tdesign.conclusions import conclude
    from qiskit_tdesign.options import AnalysisOptions, RunOptions
    from qiskit_tdesign.verify import run_circuits

    check_outputs(outputs, inputs=[run_dir])
    if no_wait and (outputs or require_order):
        raise TDesignError(
            "--no-wait makes no report. Give --output and --require-order to collect."
        )
    fields: dict[str, Any] = {
        "depth": depth,
        "iterations": iterations,
        "p": p,
        "prep": prep,
        "diagonal": diagonal,
        "gate": gate,
        "edges": edges,
        "single": single,
    }
    chain = options.whole_numbers("--layout", layout)
    each = DEFAULT_SHOTS if shots is None else shots
    asked = RunOptions(
        each, chain, seed, max_qpu_seconds, run_dir, symmetrize_readout, device, idle_noise
    )
    analysis = AnalysisOptions(alpha, tolerance, classifier)
    if width := width_to_design(
        files,
        ensemble,
        qubits,
        fields | {"circuits": circuits, "random-angles": random_angles or None},
    ):
        from qiskit_tdesign.cli.designed import run_designed

        target = options.make_backend(backend)
        run = run_designed(target, width, shots, asked, analysis, reports=not no_wait)
    else:
        draw = choose_circuits(
            files, ensemble, qubits, fields, circuits, random_angles=random_angles
        )
        run = run_circuits(
            options.make_backend(backend), draw, asked, analysis, reports=not no_wait
        )
    if no_wait:
        folder = str(run.store.hand_over())
        note("Submitted. Get the report with qiskit-tdesign collect and this run directory.")
        print(json.dumps({"run_dir": folder}) if as_json else folder)
        return
    report: Any = conclude(run, analysis)
    show_run(report, as_json=as_json, outputs=outputs)
    require(report, require_order, up_to_noise=up_to_noise)


def width_to_design(
    files: list[Path] | None, ensemble: str | None, qubits: int | None, others: dict[str, Any]
) -> int | None:
    """Return --qubits if the circuits are left to us, with none of the `others` that set them."""
    if files or ensemble or qubits is None:
        return None
    if stray := [f"--{name}" for name, value in others.items() if value is not None]:
        raise TDesignError(
            f"Without --ensemble the circuits are chosen for you, so leave out {stray[0]}."
        )
    return whole_number("--qubits", qubits, MIN_QUBITS)


def choose_circuits(
    files: list[Path] | None,
    ensemble: str | None,
    qubits: int | None,
    fields: dict[str, Any],
    number: int | None,
    *,
    random_angles: bool,
) -> Callable[[int], Any]:
    """Return a function from a seed to the circuits that the options describe."""
    from qiskit_tdesign.circuits.files import load_circuits

    if bool(files) == bool(ensemble):
        raise TDesignError(
            "Give either circuit files or an ensemble, as in --ensemble lrc --qubits 5 --depth 24, "
            "or only --qubits to have the circuits chosen."
        )
    drawn = DEFAULT_CIRCUITS if number is None else number
    if not files:
        if random_angles:
            raise TDesignError("--random-angles goes with a file of one parameterised circuit.")
        return partial(options.make_ensemble(ensemble, qubits, **fields).sample, drawn)
    given = {**fields, "qubits": qubits, "circuits": None if random_angles else number}
    if stray := [f"--{name}" for name, value in given.items() if value is not None]:
        raise TDesignError(f"Circuits from files take no {' or '.join(stray)}.")
    circuits = load_circuits(files)
    is_ansatz = len(circuits) == 1 and circuits[0].num_parameters > 0
    if is_ansatz and not random_angles:
        raise TDesignError(
            "The circuit has unbound parameters. Bind them, or give --random-angles."
        )
    if random_angles and not is_ansatz:
        raise TDesignError("--random-angles takes exactly one circuit, which has parameters.")
    return lambda seed: (
        (circuits[0], _angles(drawn, circuits[0].num_parameters, seed)) if is_ansatz else circuits
    )


def _angles(num_circuits: int, num_parameters: int, seed: int) -> Any:
    import numpy as np

    from qiskit_tdesign.seeding import stream

    rows = whole_number("--circuits", num_circuits, 1, 2**27 // num_parameters)
    rng = np.random.default_rng(stream(seed, "random angles"))
    return rng.uniform(0, 2 * np.pi, (rows, num_parameters))
