"""The train command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import check_outputs, show
from qiskit_tdesign.errors import TDesignError

if TYPE_CHECKING:
    from qiskit_tdesign.ensembles.descriptions import Ensemble

_FIELD_TYPES = {
    "depth": int,
    "iterations": int,
    "p": float,
    "prep": str,
    "diagonal": str,
    "gate": str,
    "single": str,
}


def train(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The .npz file to write.")
    ],
    datasets: Annotated[
        list[Path] | None, typer.Argument(metavar="[DATASET]...", help="Folders of datasets.")
    ] = None,
    ensembles: Annotated[
        list[str] | None,
        typer.Option(
            "--ensemble", metavar="SPEC", help="A side to simulate: haar, lrc:depth=8 and the like."
        ),
    ] = None,
    qubits: options.Qubits = None,
    circuits: Annotated[int | None, typer.Option(metavar="N", help="Circuits a vector.")] = None,
    shots: Annotated[int | None, typer.Option(metavar="N", help="Shots of each circuit.")] = None,
    vectors: Annotated[
        int | None, typer.Option(metavar="N", help="Vectors a side.  [default: all, or 1000]")
    ] = None,
    moments: Annotated[
        str | None, typer.Option(metavar="K,K,...", help="Orders k'.  [default: all, or 4]")
    ] = None,
    algorithms: Annotated[
        str, typer.Option(metavar="A,A,...", help="Which to train.")
    ] = "lr,lsvm,svm,rf,nn",
    test_fraction: Annotated[float, typer.Option(metavar="X", help="The share held out.")] = 0.2,
    relabellings: Annotated[
        int, typer.Option(metavar="N", help="Relabelled copies of each training vector.")
    ] = 0,
    hidden: Annotated[
        int | None, typer.Option(metavar="N", help="The network's width.  [default: features]")
    ] = None,
    epochs: Annotated[int, typer.Option(metavar="N", help="The network's epochs.")] = 100,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="X", help="The network's learning rate.")
    ] = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Train classifiers to tell two ensembles apart, for use as --classifier.

    Each of the two sides is a dataset or an --ensemble. With none, they are clifford and haar.

    \b
    Examples:
      qiskit-tdesign train data/rc data/haar -o classifier.npz
      qiskit-tdesign train --qubits 4 --circuits 500 --shots 1000 -o classifier.npz
      qiskit-tdesign train data/haar --ensemble noisy-lrc:depth=20,p=0.001 -o noise.npz
    """  # noqa: D301
    check_outputs([output], (".npz",))
    folders = datasets or []
    specs = ensembles or ([] if folders else ["clifford", "haar"])
    if len(folders) + len(specs) != 2:
        raise TDesignError(
            f"Training takes two sides, each a dataset or an --ensemble, not "
            f"{len(folders) + len(specs)}."
        )
    if not folders and None in (qubits, circuits, shots):
        raise TDesignError("Without a dataset, give --qubits, --circuits and --shots.")

    from qiskit_tdesign.classifiers.training.train import train as run_training
    from qiskit_tdesign.datasets.dataset import Dataset, load_dataset

    loaded = [load_dataset(folder) for folder in folders]
    width = loaded[0].num_qubits if loaded else qubits
    if qubits not in (None, width):
        raise TDesignError(f"--qubits is {qubits}, and {folders[0]} has {width}. Leave it out.")
    sides: list[Dataset | Ensemble] = [*loaded, *(_read_ensemble(spec, width) for spec in specs)]
    trained = run_training(
        sides[0],
        sides[1],
        num_circuits=circuits,
        shots=shots,
        num_vectors=vectors,
        moments=options.whole_numbers("--moments", moments),
        algorithms=algorithms.replace(",", " ").split(),
        test_fraction=test_fraction,
        relabellings=relabellings,
        hidden=hidden,
        epochs=epochs,
        learning_rate=learning_rate,
        seed=seed,
    )
    show(trained, as_json=as_json, outputs=[output])


def _read_ensemble(spec: str, qubits: int | None) -> "Ensemble":
    name, _, settings = spec.partition(":")
    try:
        pairs = (setting.split("=") for setting in settings.replace(",", " ").split())
        fields = {field: _FIELD_TYPES[field](value) for field, value in pairs}
        return options.make_ensemble(name, qubits, **fields)
    except (KeyError, ValueError, TDesignError) as error:
        cause = f" {str(error).replace(' --', ' ')}" if isinstance(error, TDesignError) else ""
        raise TDesignError(
            f"Cannot use {spec!r}.{cause} Write it like haar, clifford:prep=none, lrc:depth=8 or "
            "noisy-lrc:depth=20,p=0.001."
        ) from None
