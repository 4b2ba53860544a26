"""The reproduce command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.dataset import Threads
from qiskit_tdesign.cli.output import show
from qiskit_tdesign.terminal import note


def reproduce(
    studies: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[STUDY]...",
            help="algorithms, moments, lrc, rdc, noisy, monitored, otoc, unprepared or "
            "comparison.  [default: all]",
            show_default=False,
        ),
    ] = None,
    scale: Annotated[
        Literal["quick", "full"],
        typer.Option(help="quick takes minutes, on fewer qubits. full takes about 90 CPU-minutes."),
    ] = "quick",
    folder: Annotated[
        Path,
        typer.Option(metavar="FOLDER", help="Gets the results, and the work that a rerun resumes."),
    ] = Path("tdesign-paper"),
    threads: Threads = None,
    as_json: options.Json = False,
) -> None:
    """Compute the tables and figures of arXiv:2205.14667, beside the paper's numbers.

    Each study writes FOLDER/SCALE/STUDY.json, .md and .png. Needs the train extra.

    \b
    Examples:
      qiskit-tdesign reproduce
      qiskit-tdesign reproduce algorithms lrc --scale full --folder paper
    """  # noqa: D301
    from qiskit_tdesign.studies.reproduce import reproduce as run

    result = run(studies, scale=scale, folder=folder, threads=threads, announce=note)
    show(result, as_json=as_json)
