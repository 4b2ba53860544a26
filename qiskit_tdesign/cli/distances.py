"""The distances command."""

from typing import Annotated, Any

import typer

from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import show
from qiskit_tdesign.cli.verify import CircuitFiles, CircuitsToDraw, RandomAngles, choose_circuits
from qiskit_tdesign.errors import TDesignError


def distances(
    files: CircuitFiles = None,
    ensemble: options.EnsembleName = None,
    qubits: options.Qubits = None,
    depth: options.Depth = None,
    iterations: options.Iterations = None,
    prep: options.Prep = None,
    diagonal: options.Diagonal = None,
    gate: options.Gate = None,
    edges: options.Edges = None,
    single: options.Single = None,
    circuits: CircuitsToDraw = None,
    random_angles: RandomAngles = False,
    states_only: Annotated[
        bool, typer.Option("--states-only", help="Leave out the unitaries, which take longer.")
    ] = False,
    bins: Annotated[int, typer.Option(metavar="N", help="The bins of the expressibility.")] = 75,
    seed: options.Seed = None,
    alpha: options.Alpha = 0.01,
    as_json: options.Json = False,
) -> None:
    """Print the frame potentials and the expressibility of noiseless circuits.

    \b
    Examples:
      qiskit-tdesign distances --ensemble lrc --qubits 4 --depth 12
      qiskit-tdesign distances ansatz.qasm --random-angles --circuits 2000
    """  # noqa: D301
    from qiskit_tdesign.checks import whole_number
    from qiskit_tdesign.distances import MAX_BINS, Pairs
    from qiskit_tdesign.results.distances import Distances
    from qiskit_tdesign.seeding import resolve_seed
    from qiskit_tdesign.statistics.law.haar import ORDERS

    fields: dict[str, Any] = {"depth": depth, "iterations": iterations, "prep": prep}
    fields |= {"diagonal": diagonal, "gate": gate, "edges": edges, "single": single}
    draw = choose_circuits(files, ensemble, qubits, fields, circuits, random_angles=random_angles)
    pairs, notes = Pairs(draw(resolve_seed(seed)), alpha), []
    bins = whole_number("--bins", bins, 2, MAX_BINS)
    of_states, [expressibility] = pairs.measure(ORDERS, of_states=True, bins=bins)
    potentials = {"states": of_states}
    try:
        potentials |= (
            {} if states_only else {"unitaries": pairs.measure(ORDERS, of_states=False)[0]}
        )
    except TDesignError as error:
        notes.append(f"The unitaries are left out. {error}")
    found = Distances(
        pairs.num_qubits, pairs.num_circuits, alpha, expressibility, potentials, notes
    )
    show(found, as_json=as_json)
