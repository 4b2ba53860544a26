"""The collect command."""

from pathlib import Path
from typing import Annotated

import typer

from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import check_outputs, require, show_run
from qiskit_tdesign.errors import TDesignError


def collect(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="RUN_DIR | JOB_ID...", help="A run directory, or Sampler jobs."),
    ],
    timeout: Annotated[
        float | None,
        typer.Option(metavar="S", help="Wait this long at most; 0 takes what has finished."),
    ] = None,
    no_send: Annotated[
        bool, typer.Option("--no-send", help="Do not send the jobs that an interrupted run left.")
    ] = False,
    resend_failed: Annotated[
        bool, typer.Option("--resend-failed", help="Send failed jobs again, and pay for them.")
    ] = False,
    max_qpu_seconds: Annotated[
        float | None, typer.Option(metavar="S", help="A new budget for the jobs sent now.")
    ] = None,
    register: Annotated[
        str | None, typer.Option(metavar="NAME", help="With job ids: the final measurement.")
    ] = None,
    circuits: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="With job ids: their circuits, as QPY or OpenQASM."),
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(metavar="P", help="As for analyze.  [default: as submitted]")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="X", help="As for analyze.  [default: as submitted]")
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(metavar="PATH", help="As for analyze.  [default: as submitted]")
    ] = None,
    require_order: options.RequireOrder = None,
    up_to_noise: options.UpToNoise = False,
    outputs: options.Outputs = None,
    as_json: options.Json = False,
) -> None:
    """Wait for jobs on an IBM device, and analyse their counts.

    \b
    Examples:
      qiskit-tdesign collect tdesign-runs/my-run -o report.html
      qiskit-tdesign collect tdesign-runs/my-run --timeout 0 --no-send
      qiskit-tdesign collect JOB_ID OTHER_JOB_ID --register meas
    """  # noqa: D301
    from qiskit_tdesign import verify as running
    from qiskit_tdesign.results.report.result import Report

    check_outputs(outputs, inputs=[Path(source.removesuffix("run.json")) for source in sources])
    report = running.collect(
        sources[0] if len(sources) == 1 else sources,
        timeout=timeout,
        send=not no_send,
        resend_failed=resend_failed,
        max_qpu_seconds=max_qpu_seconds,
        circuits=circuits or None,
        register=register,
        alpha=alpha,
        tolerance=tolerance,
        classifier=classifier,
    )
    show_run(report, as_json=as_json, outputs=outputs)
    if isinstance(report, Report):
        require(report, require_order, up_to_noise=up_to_noise)
    elif require_order is not None:
        raise TDesignError("--require-order is for one report, and this run has several.")
