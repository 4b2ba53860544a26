"""The sweep command."""

from collections.abc import Sequence
from typing import Annotated

import typer

from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS
from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import check_outputs, show_run
from qiskit_tdesign.errors import TDesignError

_FORMS = "one value, a list such as 4,8,16, or a range such as 2:30 or 2:30:4"


def _values_option(name: str, what: str) -> object:
    return typer.Option(f"--{name}", metavar="VALUES", help=what)


def sweep(
    ensemble: options.EnsembleName = None,
    qubits: options.Qubits = None,
    depth: Annotated[
        str | None, _values_option("depth", "Layers of an LRC: 20, or 4,8,16, or 2:30:2.")
    ] = None,
    iterations: Annotated[
        str | None, _values_option("iterations", "Rounds of an RDC, in the same forms.")
    ] = None,
    p: Annotated[
        str | None, _values_option("p", "Noise or measurement rates: 0.01, or 0,1e-4,1e-3.")
    ] = None,
    diagonal: options.Diagonal = None,
    gate: options.Gate = None,
    edges: options.Edges = None,
    single: options.Single = None,
    circuits: options.NumCircuits = 1000,
    shots: options.Shots = 1000,
    backend: Annotated[
        str,
        typer.Option(metavar="NAME", help="engine, aer, a chip such as fake_fez, or ibm_fez."),
    ] = "engine",
    device: options.Device = "cpu",
    layout: options.PhysicalQubits = None,
    max_qpu_seconds: options.MaxQpuSeconds = DEFAULT_MAX_QPU_SECONDS,
    run_dir: options.RunDir = None,
    symmetrize_readout: options.SymmetrizeReadout = False,
    idle_noise: options.IdleNoise = False,
    seed: options.Seed = None,
    alpha: options.Alpha = 0.01,
    tolerance: options.Tolerance = 0.2,
    classifier: options.ClassifierName = "default",
    outputs: options.Outputs = None,
    as_json: options.Json = False,
) -> None:
    """Find the depth, iterations or p at which an ensemble is Haar-like.

    Give several values to one of --depth, --iterations and --p. A range includes both its ends.

    \b
    Examples:
      qiskit-tdesign sweep --ensemble lrc --qubits 7 --depth 4:32:2 -o sweep.png
      qiskit-tdesign sweep --ensemble noisy-lrc --qubits 5 --depth 24 --p 0,1e-4,1e-3,1e-2
    """  # noqa: D301
    from qiskit_tdesign import sweeps

    check_outputs(outputs, inputs=[run_dir])
    texts = {"depth": depth, "iterations": iterations, "p": p}
    given = {name: _read_values(name, text) for name, text in texts.items() if text is not None}
    varied = [name for name, values in given.items() if len(values) > 1]
    if len(varied) != 1:
        raise TDesignError(
            "Give several values to exactly one of --depth, --iterations and --p, for example "
            "--depth 4:32:2."
        )
    firsts = {name: values[0] for name, values in given.items()}
    on_engine = backend.strip().lower() == "engine"
    result = sweeps.sweep(
        options.make_ensemble(
            ensemble, qubits, diagonal=diagonal, gate=gate, edges=edges, single=single, **firsts
        ),
        varied[0],
        given[varied[0]],
        num_circuits=circuits,
        shots=shots,
        backend=None if on_engine else options.make_backend(backend),
        qubits=options.whole_numbers("--layout", layout),
        seed=seed,
        alpha=alpha,
        tolerance=tolerance,
        classifier=classifier,
        max_qpu_seconds=max_qpu_seconds,
        run_dir=run_dir,
        symmetrize_readout=symmetrize_readout,
        device=device,
        idle_noise=idle_noise,
    )
    show_run(result, as_json=as_json, outputs=outputs)


def _read_values(name: str, text: str) -> Sequence[float]:
    values: Sequence[float]
    try:
        if name != "p" and ":" in text:
            first, last, *step = map(int, text.split(":", 2))
            values = range(first, last + 1, *step)
        else:
            values = list(map(float if name == "p" else int, text.replace(",", " ").split()))
        if len(values):
            return values
    except (ValueError, OverflowError):
        pass
    forms = "one value, or a list such as 0,1e-4,1e-3" if name == "p" else _FORMS
    raise TDesignError(f"--{name} takes {forms}, not {text!r}.")
