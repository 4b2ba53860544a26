"""The compare command."""

from pathlib import Path
from typing import Annotated

import typer

from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import check_outputs, show


def compare(
    files: Annotated[
        list[Path], typer.Argument(metavar="REPORT", help="Reports saved with -o NAME.json.")
    ],
    alpha: options.Alpha = 0.01,
    outputs: options.Outputs = None,
    as_json: options.Json = False,
) -> None:
    """Set reports side by side, and mark the differences that are beyond chance.

    \b
    Example:
      qiskit-tdesign compare fez.json torino.json -o chips.html
    """  # noqa: D301
    from qiskit_tdesign import comparing

    check_outputs(outputs, inputs=files)
    show(comparing.compare(files, alpha=alpha), as_json=as_json, outputs=outputs)
