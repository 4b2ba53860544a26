"""The dataset command."""

from pathlib import Path
from typing import Annotated

import typer

from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import show

Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Compute on this Dask scheduler's workers."
    ),
]
Threads = Annotated[
    int | None, typer.Option("--threads", metavar="N", help="Threads to use.  [default: all cores]")
]


def dataset(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Where to write, and where to resume.")
    ],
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
    vectors: Annotated[int, typer.Option(metavar="N", help="How many feature vectors.")] = 1000,
    num_circuits: options.NumCircuits = 1000,
    shots: options.Shots = 1000,
    moments: Annotated[
        str, typer.Option(metavar="K,K,...", help="The orders to keep, from 1 to 20.")
    ] = "4",
    seed: options.Seed = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Simulate feature vectors into a folder.

    Each vector comes from --circuits circuits. The same command resumes an interrupted run, and
    more --vectors extend a finished one.

    \b
    Examples:
      qiskit-tdesign dataset haar7 --ensemble haar --qubits 7 --vectors 2000 --moments 4,6
      qiskit-tdesign dataset rc7 --ensemble clifford --qubits 7 --scheduler tcp://127.0.0.1:8786
    """  # noqa: D301
    from qiskit_tdesign.datasets.dataset import make_dataset

    made = make_dataset(
        options.make_ensemble(
            ensemble,
            qubits,
            depth=depth,
            iterations=iterations,
            p=p,
            prep=prep,
            diagonal=diagonal,
            gate=gate,
            edges=edges,
            single=single,
        ),
        vectors,
        num_circuits,
        shots,
        moments=options.whole_numbers("--moments", moments) or (),
        seed=seed,
        path=folder,
        executor=scheduler,
        threads=threads,
    )
    show(made, as_json=as_json)
