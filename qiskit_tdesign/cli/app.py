"""The command's entry point and its list of subcommands."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from qiskit_tdesign.cli import (
    analyze,
    collect,
    compare,
    dataset,
    distances,
    plan,
    reproduce,
    survey,
    sweep,
    train,
    verify,
)
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.terminal import note

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Plain help starts faster, and plain tracebacks show no variables, which may hold tokens.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command()(verify.verify)
app.command()(analyze.analyze)
app.command()(plan.plan)
app.command()(collect.collect)
app.command()(survey.survey)
app.command()(sweep.sweep)
app.command()(distances.distances)
app.command()(compare.compare)
app.command()(dataset.dataset)
app.command()(train.train)
app.command()(reproduce.reproduce)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"qiskit-tdesign {version('qiskit-tdesign')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Tell from ordinary counts whether random circuits behave like Haar-random ones.

    The exit status is 0 when a report was made, 1 when --require-order is not met, and 2 when
    the input is refused.
    """


def main(args: Sequence[str] | None = None) -> None:
    """Run the command, and exit with its status."""
    if hasattr(sys.stdout, "reconfigure"):
        # A redirected Windows console cannot encode every symbol in a report.
        sys.stdout.reconfigure(errors="replace")
    try:
        app(args, prog_name="qiskit-tdesign")
    except TDesignError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except (OSError, MemoryError) as error:
        # Such as a full disk behind standard output. A traceback's status 1 is a failed order.
        cause = f"Error: {type(error).__name__}: {error}."
        note(" ".join([cause, *getattr(error, "__notes__", ())]))
        _let_go_of_output()
        sys.exit(2)


def _let_go_of_output() -> None:
    """Keep Python from failing again, with a status of its own, as it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
