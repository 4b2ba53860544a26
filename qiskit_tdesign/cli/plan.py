"""The plan command."""

from typing import Annotated, Any

import typer

from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS
from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import show
from qiskit_tdesign.cli.verify import CircuitFiles, RandomAngles, choose_circuits, width_to_design


def plan(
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
    random_angles: RandomAngles = False,
    backend: options.BackendName = "aer",
    layout: options.PhysicalQubits = None,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="X", help="Resolve the moments to this.  [default goal: 0.2]"),
    ] = None,
    fidelity_loss: Annotated[
        float | None, typer.Option(metavar="X", help="Detect this loss of fidelity.")
    ] = None,
    power: Annotated[float, typer.Option(metavar="P", help="How often to detect that loss.")] = 0.9,
    fidelity: Annotated[
        float | None, typer.Option(metavar="X", help="The fidelity to expect, if you know it.")
    ] = None,
    alpha: options.Alpha = 0.01,
    shots: Annotated[int | None, typer.Option(metavar="N", help="Keep to these shots.")] = None,
    symmetrize_readout: options.SymmetrizeReadout = False,
    max_qpu_seconds: options.MaxQpuSeconds = DEFAULT_MAX_QPU_SECONDS,
    as_json: options.Json = False,
) -> None:
    """Find the circuits and shots that meet a goal in the least QPU time.

    With only --qubits, it designs the circuits too.

    \b
    Examples:
      qiskit-tdesign plan --backend fake_fez --qubits 12
      qiskit-tdesign plan --backend fake_fez --ensemble lrc --qubits 5 --depth 20
      qiskit-tdesign plan circuits.qpy --backend ibm_fez --fidelity-loss 0.05
    """  # noqa: D301
    from qiskit_tdesign import planning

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
    circuits: Any = width_to_design(
        files, ensemble, qubits, fields | {"random-angles": random_angles or None}
    )
    if circuits is None:
        draw = choose_circuits(files, ensemble, qubits, fields, None, random_angles=random_angles)
        circuits = draw(0)
    planned = planning.plan(
        options.make_backend(backend),
        circuits,
        tolerance=tolerance,
        fidelity_loss=fidelity_loss,
        power=power,
        fidelity=fidelity,
        alpha=alpha,
        shots=shots,
        qubits=options.whole_numbers("--layout", layout),
        max_qpu_seconds=max_qpu_seconds,
        symmetrize_readout=symmetrize_readout,
    )
    show(planned, as_json=as_json)
