"""The analyze command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import check_outputs, require, show


def analyze(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Files, zips or folders of counts.")
    ],
    qubits: Annotated[
        int | None, typer.Option(metavar="N", help="The width, where the files do not say it.")
    ] = None,
    total_qubits: Annotated[
        int | None,
        typer.Option(metavar="N", help="All entangled qubits, if only some were measured."),
    ] = None,
    register: Annotated[
        str | None,
        typer.Option(metavar="NAME", help='The final measurement: "meas", "a,b" or "c[0:5]".'),
    ] = None,
    postselect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Mid-circuit bits. Keeps one record of each circuit."),
    ] = None,
    bit_order: Annotated[
        Literal["little", "big"] | None,
        typer.Option(
            help="Qubit 0 is rightmost (little) or leftmost (big). Default: the format's."
        ),
    ] = None,
    shots: Annotated[
        int | None, typer.Option(metavar="N", help="The shots behind saved probabilities.")
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(metavar="WORD", help='Picks files, keys or columns: "noisy", or "not sim".'),
    ] = None,
    circuits: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="QPY or OpenQASM of the circuits, to tell who is at fault. Repeatable.",
        ),
    ] = None,
    ideal: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="JSON or .npy of noiseless probabilities or amplitudes, or a folder. Repeatable.",
        ),
    ] = None,
    device: options.Device = "cpu",
    alpha: options.Alpha = 0.01,
    tolerance: options.Tolerance = 0.2,
    classifier: options.ClassifierName = "default",
    require_order: options.RequireOrder = None,
    up_to_noise: options.UpToNoise = False,
    outputs: options.Outputs = None,
    as_json: options.Json = False,
) -> None:
    """Analyse saved counts.

    \b
    Examples:
      qiskit-tdesign analyze job-result.json -o report.html
      qiskit-tdesign analyze runs/ --qubits 5 --require-order 2
    """  # noqa: D301
    from qiskit_tdesign import analysis

    check_outputs(outputs, inputs=[*paths, *(ideal or [])])
    report = analysis.analyze(
        paths,
        circuits=circuits or None,
        ideal=ideal or None,
        num_qubits=qubits,
        total_qubits=total_qubits,
        register=register,
        bit_order=bit_order,
        postselect=postselect,
        shots=shots,
        only=only,
        alpha=alpha,
        tolerance=tolerance,
        classifier=classifier,
        device=device,
    )
    show(report, as_json=as_json, outputs=outputs)
    require(report, require_order, up_to_noise=up_to_noise)
