"""Options that several commands share, and the objects that they describe."""

import dataclasses
import difflib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from qiskit_tdesign.errors import TDesignError

if TYPE_CHECKING:
    from qiskit_tdesign.ensembles.descriptions import Ensemble


def _option(*names: str, metavar: str | None = None, help: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **settings)


EnsembleName = Annotated[
    str | None,
    _option(
        "--ensemble",
        metavar="NAME",
        help="haar, clifford, lrc, brickwork, rdc, noisy-lrc or monitored-lrc.",
    ),
]
Qubits = Annotated[int | None, _option("--qubits", metavar="N", help="The number of qubits.")]
Depth = Annotated[
    int | None, _option("--depth", metavar="N", help="Layers of an LRC or a brickwork.")
]
Iterations = Annotated[int | None, _option("--iterations", metavar="N", help="Rounds of an RDC.")]
Probability = Annotated[
    float | None, _option("--p", metavar="P", help="Noise or measurement rate of an LRC.")
]
Prep = Annotated[
    Literal["haar", "lrc", "none"] | None,
    _option("--prep", help="The state that Cliffords act on.  [default: haar]"),
]
Diagonal = Annotated[
    Literal["pairs", "full"] | None,
    _option("--diagonal", help="The diagonal gates of an RDC.  [default: pairs]"),
]
Gate = Annotated[
    str | None,
    _option(
        "--gate",
        metavar="NAME",
        help="A brickwork's: cz, haar, ecr, or several in turn.  [default: iswap]",
    ),
]
Edges = Annotated[
    str | None,
    _option(
        "--edges", metavar="A-B,...", help="A brickwork's graph. Put / between layers to set them."
    ),
]
Single = Annotated[
    Literal["haar", "clifford", "sqrt"] | None,
    _option("--single", help="A brickwork's one-qubit gates.  [default: haar]"),
]
NumCircuits = Annotated[int, _option("--circuits", metavar="N", help="How many circuits to draw.")]
Shots = Annotated[int, _option("--shots", metavar="N", help="Shots of each circuit.")]
Seed = Annotated[int | None, _option("--seed", metavar="N", help="Makes the run repeatable.")]

BackendName = Annotated[
    str,
    _option(
        "--backend",
        metavar="NAME",
        help="aer, a fake chip such as fake_fez, or ibm_fez and the like on your saved account.",
    ),
]
Device = Annotated[
    Literal["cpu", "gpu"], _option("--device", help="Where to simulate. A GPU goes through Aer.")
]
PhysicalQubits = Annotated[
    str | None,
    _option("--layout", metavar="Q,Q,...", help="Physical qubits to use, not the best patch."),
]
SymmetrizeReadout = Annotated[
    bool, _option("--symmetrize-readout", help="Flip qubits in half the shots, to cancel bias.")
]
IdleNoise = Annotated[
    bool, _option("--idle-noise", help="Let a fake chip's qubits relax while they wait.")
]
MaxQpuSeconds = Annotated[
    float,
    _option("--max-qpu-seconds", metavar="S", help="Refuse a paid run that may take longer."),
]
RunDir = Annotated[
    Path | None,
    _option("--run-dir", metavar="FOLDER", help="Keep the run here, so that it can be resumed."),
]

Alpha = Annotated[
    float, _option("--alpha", metavar="P", help="The chance of a false alarm on Haar data.")
]
Tolerance = Annotated[
    float,
    _option("--tolerance", metavar="X", help="The relative resolution that haar_like requires."),
]
ClassifierName = Annotated[
    str,
    _option("--classifier", metavar="NAME", help="default, paper, or the path of one you trained."),
]

Json = Annotated[bool, _option("--json", help="Print only JSON on standard output.")]
Outputs = Annotated[
    list[Path] | None,
    _option(
        "--output", "-o", metavar="FILE", help="Also save as .json, .html, .png, .svg or .pdf."
    ),
]
RequireOrder = Annotated[
    int | None,
    _option(
        "--require-order", metavar="T", min=1, max=4, help="Exit with 1 unless order T is met."
    ),
]
UpToNoise = Annotated[
    bool, _option("--up-to-noise", help="Ask --require-order of the answer up to noise.")
]


def make_ensemble(name: str | None, qubits: int | None, **fields: object) -> "Ensemble":
    """Build the ensemble that the options describe. A field that is None was not given."""
    from qiskit_tdesign.ensembles.descriptions import ENSEMBLES

    kind = ENSEMBLES.get((name or "").lower().replace("-", "_"))
    if kind is None:
        known = ", ".join(ENSEMBLES).replace("_", "-")
        raise TDesignError(
            f"--ensemble takes one of {known}" + (f", not {name!r}." if name else ".")
        )
    given: dict[str, Any] = {field: value for field, value in fields.items() if value is not None}
    takes = {field.name: field.default for field in dataclasses.fields(kind)[1:]}
    if stray := [f"--{field}" for field in given if field not in takes]:
        raise TDesignError(f"--ensemble {name} takes no {' or '.join(stray)}.")
    missing = [
        f for f, default in takes.items() if default is dataclasses.MISSING and f not in given
    ]
    if qubits is None or missing:
        needed = [f"--{field}" for field in ["qubits"] * (qubits is None) + missing]
        raise TDesignError(f"--ensemble {name} needs {' and '.join(needed)}.")
    if given.get("prep") == "none":
        given["prep"] = None
    if "gate" in given:
        given["gate"] = given["gate"].replace(",", " ").split()
    if "edges" in given:
        given["edges"] = _layers(given["edges"])
    return kind(qubits, **given)


def _layers(text: str) -> list[Any]:
    layers = [layer.replace(",", " ").split() for layer in text.split("/")]
    if not all(re.fullmatch(r"\d+-\d+", pair) for layer in layers for pair in layer):
        raise TDesignError(f"--edges takes pairs such as 0-1,1-2 or 0-1,2-3/1-2, not {text!r}.")
    pairs = [[list(map(int, pair.split("-"))) for pair in layer] for layer in layers]
    return pairs if len(pairs) > 1 else pairs[0]


def make_backend(name: str) -> Any:
    """Return the backend that --backend names."""
    name = name.strip().lower()
    if name == "aer":
        from qiskit_aer import AerSimulator

        return AerSimulator()
    if name.startswith("fake"):
        return _fake_backend(name)
    if name.startswith("ibm"):
        return _ibm_backend(name)
    raise TDesignError(
        f"--backend takes aer, a fake chip (fake_fez) or a device (ibm_fez), not {name!r}."
    )


def whole_numbers(option: str, text: str | None) -> list[int] | None:
    """Read a list such as "3,4,5"."""
    try:
        return None if text is None else [int(item) for item in text.replace(",", " ").split()]
    except ValueError:
        raise TDesignError(f"{option} takes whole numbers such as 3,4,5, not {text!r}.") from None


def _fake_backend(name: str) -> Any:
    from qiskit_ibm_runtime import fake_provider

    # By class, since the provider would load every chip to look one up.
    chips = {
        kind.backend_name: kind
        for kind in vars(fake_provider).values()
        if isinstance(getattr(kind, "backend_name", None), str)
    }
    wanted = "fake_" + name.removeprefix("fake").lstrip("_-")
    if wanted not in chips:
        nearest = ", ".join(difflib.get_close_matches(wanted, chips, cutoff=0))
        raise TDesignError(f"There is no fake chip {name!r}. The nearest names are {nearest}.")
    return chips[wanted]()


def _ibm_backend(name: str) -> Any:
    from qiskit.exceptions import QiskitError
    from qiskit_ibm_runtime import QiskitRuntimeService

    try:
        return QiskitRuntimeService().backend(name)
    except (QiskitError, OSError, ValueError) as error:
        # The client's own message may quote the account, so only its kind is passed on.
        raise TDesignError(
            f"Cannot open {name} ({type(error).__name__}). Check the name, your connection, and "
            "the account saved with QiskitRuntimeService.save_account."
        ) from None
