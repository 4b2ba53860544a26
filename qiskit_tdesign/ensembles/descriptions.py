"""The ensembles as small frozen values. Circuits and the engine both read these.

Each imports its circuits only when asked for them, since that loads Qiskit.
"""

import json
from dataclasses import KW_ONLY, asdict, dataclass
from itertools import combinations, cycle, islice
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

from qiskit_tdesign.checks import (
    MAX_QUBITS,
    check_table_size,
    check_width,
    real_number,
    whole_number,
)
from qiskit_tdesign.ensembles.gates import HAAR, SINGLES, Gate, checked_gate
from qiskit_tdesign.ensembles.graphs import Layers, chain_layers, checked_layers
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.seeding import Seed, resolve_seed

if TYPE_CHECKING:
    from qiskit_tdesign.arrays import Bools
    from qiskit_tdesign.ensembles.sample import Sample
    from qiskit_tdesign.ensembles.sources import Pattern, Source

MAX_DEPTH = 10_000
MAX_ANGLES_PER_CIRCUIT = 2**20


@dataclass(frozen=True)
class Ensemble:
    """A distribution over circuits on `n` qubits, which start in |0…0⟩."""

    name: ClassVar[str]

    n: int

    def __post_init__(self) -> None:
        self._keep(n=whole_number("The number of qubits", self.n, 0))
        check_width(self.n)

    @property
    def num_qubits(self) -> int:
        """The number of qubits."""
        return self.n

    def sample(self, num_circuits: int, seed: Seed = None) -> "Sample[Self]":
        """Draw measured circuits, each built only when it is indexed."""
        from qiskit_tdesign.ensembles.sample import Sample

        num_circuits = whole_number("The number of circuits", num_circuits, 1)
        check_table_size(num_circuits, self.n)
        seed = resolve_seed(seed)
        return Sample(self, seed, range(num_circuits), self._source(seed))

    def to_dict(self) -> dict[str, Any]:
        """Return the name and fields as plain JSON values."""
        return dict(json.loads(json.dumps({"name": self.name, **asdict(self)})))

    @staticmethod
    def from_dict(record: dict[str, Any]) -> "Ensemble":
        """Read what `to_dict` wrote."""
        fields = dict(record)
        try:
            return ENSEMBLES[fields.pop("name")](**fields)
        except (KeyError, TypeError) as error:
            raise TDesignError(f"{record!r} does not describe an ensemble.") from error

    def _source(self, seed: int) -> "Source":
        from qiskit_tdesign.ensembles.sources import TemplateSource

        pattern = self._pattern()
        if pattern.num_angles > MAX_ANGLES_PER_CIRCUIT:
            raise TDesignError(
                f"Too many gates: a circuit of {self!r} has {pattern.num_angles:,} angles, and "
                f"the limit is {MAX_ANGLES_PER_CIRCUIT:,}. Use fewer iterations, or `simulate`, "
                "which builds no circuits."
            )
        return TemplateSource(seed, pattern)

    def _pattern(self) -> "Pattern":
        raise TDesignError(f"{self!r} has no circuits. Use an ensemble such as LRC or Haar.")

    def _check_narrow(self, instead: str) -> None:
        if self.n > MAX_QUBITS:
            raise TDesignError(
                f"Too many qubits: {self!r} takes some 2^n gates, and stops at {MAX_QUBITS} "
                f"qubits. Use {instead}."
            )

    def _keep(self, **checked: object) -> None:
        # Plain ints and floats, so that NumPy scalars reach neither JSON nor a repr.
        vars(self).update(checked)


@dataclass(frozen=True)
class Haar(Ensemble):
    """Haar-random unitaries."""

    name = "haar"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_narrow("a deep LRC")

    def _pattern(self) -> "Pattern":
        from qiskit_tdesign.ensembles.haar_states import HaarStatePattern

        return HaarStatePattern(self.n)


@dataclass(frozen=True)
class Layered(Ensemble):
    """Layers of two-qubit gates: Haar-random ones on an open chain, unless a subclass differs."""

    depth: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(depth=whole_number("depth", self.depth, 1, MAX_DEPTH))

    @property
    def layers(self) -> Layers:
        """The pairs of each layer."""
        return tuple(islice(cycle(self.cycle), self.depth))

    @property
    def cycle(self) -> Layers:
        """The layers that take turns: a chain's even pairs, and then its odd ones."""
        return chain_layers(self.n)

    @property
    def gates(self) -> tuple[Gate, ...]:
        """The gate of each layer."""
        return (HAAR,) * self.depth

    @property
    def singles(self) -> str | None:
        """The kind of one-qubit gates before, between and after the layers, if there are any."""
        return None

    @property
    def noise(self) -> float:
        """The chance that a qubit is replaced by I/2 after each layer."""
        return 0

    def _pattern(self, measured: "Bools | None" = None) -> "Pattern":
        from qiskit_tdesign.ensembles.brickwork import BrickworkPattern

        return BrickworkPattern(self.n, self.layers, self.gates, self.singles, self.noise, measured)


@dataclass(frozen=True)
class LRC(Layered):
    """Local random circuits of `depth` layers."""

    name = "lrc"


@dataclass(frozen=True)
class Brickwork(Layered):
    """Layers of one two-qubit gate between random one-qubit gates, which also come first and last.

    Attributes:
        gate: "iswap", "cz", "haar" or a Qiskit gate. The layers go through a list of them in turn.
        edges: A connected graph as pairs of qubits, which is coloured into layers, or those layers
            in their order. By default an LRC's chain and layers.
        single: "haar", "clifford" or "sqrt": √X, √Y and √W, never the same twice running.
    """

    name = "brickwork"

    gate: Any = "iswap"
    _: KW_ONLY
    edges: Any = None
    single: Literal["haar", "clifford", "sqrt"] = "haar"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.single not in SINGLES:
            raise TDesignError(f'single must be "haar", "clifford" or "sqrt", not {self.single!r}.')
        several = isinstance(self.gate, list | tuple) and self.gate
        gates = tuple(map(checked_gate, self.gate if several else [self.gate]))
        layers = None if self.edges is None else checked_layers(self.edges, self.n)
        self._keep(
            gate=gates if len(set(gates)) > 1 else gates[0],
            edges=None if layers == chain_layers(self.n) else layers,
        )

    @property
    def cycle(self) -> Layers:
        """The layers that take turns."""
        return cast(Layers, self.edges or chain_layers(self.n))

    @property
    def gates(self) -> tuple[Gate, ...]:
        """The gate of each layer."""
        gates = self.gate if isinstance(self.gate, tuple) else [self.gate]
        return tuple(islice(cycle(gates), self.depth))

    @property
    def singles(self) -> str:
        """The kind of one-qubit gates."""
        return self.single


@dataclass(frozen=True)
class _Disturbed(Layered):
    p: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(p=real_number("p", self.p, 0, 1))


@dataclass(frozen=True)
class NoisyLRC(_Disturbed):
    """An LRC in which every qubit, after every layer, is replaced by I/2 with probability `p`."""

    name = "noisy_lrc"

    @property
    def noise(self) -> float:
        """The chance that a qubit is replaced by I/2 after each layer."""
        return self.p


@dataclass(frozen=True)
class MonitoredLRC(_Disturbed):
    """An LRC in which each qubit is measured with probability `p` between layers.

    No measurement follows the last layer but the final one. All shots of one circuit share one
    measurement record.
    """

    name = "monitored_lrc"

    def _source(self, seed: int) -> "Source":
        from qiskit_tdesign.ensembles.sources import MonitoredSource

        return MonitoredSource(seed, (self.depth - 1, self.n), self.p, self._pattern)


@dataclass(frozen=True)
class RandomClifford(Ensemble):
    """Uniformly random Cliffords after one preparation, which is drawn afresh for each sample.

    Attributes:
        prep: "haar" for a Haar-random state, "lrc" for a deep LRC's, or None for |0…0⟩.
    """

    name = "clifford"

    prep: Literal["haar", "lrc"] | None = "haar"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prep not in ("haar", "lrc", None):
            raise TDesignError(f'prep must be "haar", "lrc" or None, not {self.prep!r}.')
        if self.prep == "haar":
            self._check_narrow('prep="lrc" or None')

    @property
    def preparation(self) -> Haar | LRC | None:
        """The ensemble that the one shared preparation is drawn from."""
        if self.prep is None:
            return None
        # An LRC's fourth moments reach Haar's at a depth of about 3n.
        return Haar(self.n) if self.prep == "haar" else LRC(self.n, 4 * self.n)

    def _source(self, seed: int) -> "Source":
        from qiskit_tdesign.ensembles.sources import CliffordSource

        return CliffordSource(
            seed, self.n, self.preparation._pattern() if self.preparation else None
        )


@dataclass(frozen=True)
class RDC(Ensemble):
    """Random diagonal circuits: `iterations` times a random diagonal, then Hadamards.

    Attributes:
        diagonal: "pairs" for a gate of four uniform phases on every pair of qubits, or "full"
            for a uniform phase on every basis state.
    """

    name = "rdc"

    iterations: int
    diagonal: Literal["pairs", "full"] = "pairs"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(iterations=whole_number("iterations", self.iterations, 1, MAX_DEPTH))
        if self.diagonal not in ("pairs", "full"):
            raise TDesignError(f'diagonal must be "pairs" or "full", not {self.diagonal!r}.')
        if self.diagonal == "full":
            self._check_narrow('diagonal="pairs"')

    @property
    def supports(self) -> tuple[tuple[int, ...], ...]:
        """The qubits of each diagonal gate in one iteration."""
        qubits = range(self.n)
        return tuple(combinations(qubits, 2)) if self.diagonal == "pairs" else (tuple(qubits),)

    def _pattern(self) -> "Pattern":
        from qiskit_tdesign.ensembles.diagonal import DiagonalPattern

        return DiagonalPattern(
            self.n, self.iterations, self.supports if self.diagonal == "pairs" else ()
        )


ENSEMBLES: dict[str, type[Ensemble]] = {
    kind.name: kind for kind in (Haar, RandomClifford, LRC, Brickwork, RDC, NoisyLRC, MonitoredLRC)
}
