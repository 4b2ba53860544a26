"""Write the bundled paper networks: `python -m qiskit_tdesign.studies.bundling FOLDER OUTPUT`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from qiskit_tdesign.classifiers.members import Member
from qiskit_tdesign.classifiers.paper import PAPER_MOMENTS, paper_file_name
from qiskit_tdesign.classifiers.trained import TrainedClassifier
from qiskit_tdesign.simulation.threads import check_threads
from qiskit_tdesign.studies.curves import measured_share
from qiskit_tdesign.studies.results import Cell, Table, Value
from qiskit_tdesign.studies.scales import FULL, Setting
from qiskit_tdesign.studies.workspace import Workspace


def bundle(work: Workspace, output: Path) -> Table:
    """Save the studies' networks in half precision, and return their accuracies as saved."""
    rows: list[list[Cell]] = []
    for setting in work.scale.small, work.scale.large:
        for moment in PAPER_MOMENTS:
            networks = _halved(work, setting, moment)
            networks.save(output / paper_file_name(setting.qubits, moment))
            accuracy = networks.accuracy["nn"].test
            spread = networks.accuracy_std["nn"].test
            error = measured_share(accuracy, setting.test_vectors).error
            rows.append([setting.qubits, moment, Value(accuracy, spread), error])
    title = "Test accuracy, ± the standard deviation over the ten networks."
    return Table(title, ["Qubits", "k'", "Accuracy", "Standard error"], rows)


def _halved(work: Workspace, setting: Setting, moment: int) -> TrainedClassifier:
    rc, haar = (each.features(moment)[setting.vectors :, 0] for each in work.datasets(setting))

    def halve(member: Member) -> Member:
        # The z-scores stay as they are: features of 1e-12 would vanish.
        weights = {name: array.astype(np.float16) for name, array in vars(member.model).items()}
        halved = replace(member, model=replace(member.model, **weights))
        accuracy = np.mean([halved.scores(rc) > 0, halved.scores(haar) <= 0])
        return replace(halved, accuracy=member.accuracy._replace(test=float(accuracy)))

    trained = work.classifier(setting, moment)
    return replace(trained, members={"nn": tuple(map(halve, trained.members["nn"]))})


def main(
    folder: Annotated[Path, typer.Argument(help="That of `qiskit-tdesign reproduce`.")],
    output: Annotated[Path, typer.Argument(help="The folder to write the .npz files to.")],
) -> None:
    """Bundle the networks of the full-scale studies, training any that are missing."""
    print(bundle(Workspace(folder / "work", FULL, check_threads(None)), output))


if __name__ == "__main__":
    typer.run(main)
