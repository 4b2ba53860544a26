"""What the adapters find: some circuits, in one of the few forms that all formats come down to."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from numbers import Real
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.bits import PackedBits
from qiskit_tdesign.readers.outcomes import Style, looks_like_outcome, spell
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.unpacking import Allowance

COUNT_DICTS, SHOT_LISTS = Style("count dicts"), Style("lists of shots")
_KEYS_LOOKED_AT = 256
# No qubit's number starts with 0.
_NO_NUMBER = re.compile(r"0[01xb ]|\(")


class Likely(IntEnum):
    """Whether some values are counts."""

    UNLIKELY = 0
    DOUBTFUL = 1
    PLAUSIBLE = 2
    SURE = 3

    def gives_way_to(self, other: "Likely") -> bool:
        """Whether such values are to be passed over beside the other's."""
        return self < other and (self is Likely.UNLIKELY or other - self > 1)


@dataclass(kw_only=True)
class Part:
    """Some circuits, and what their source says of them.

    Attributes:
        size: How many they are.
        likely: Whether they are counts at all, unless that is left to their keys to show.
        shots: Those of each circuit, by which probabilities are multiplied.
        ideal: Each circuit's noiseless probabilities.
    """

    place: str
    style: Style
    size: int = 1
    likely: Likely | None = Likely.SURE
    names: Sequence[str] | None = None
    shots: Sequence[Any] | None = None
    ideal: Sequence[Any] | None = None
    backend: str | None = None
    job_ids: Sequence[str] = ()

    def likelihood(self) -> Likely:
        """Return how surely these are counts."""
        return self.likely or Likely.UNLIKELY


@dataclass(kw_only=True)
class Dicts(Part):
    """Count dicts, end to end. `step` gives what leads from `place` to one of them."""

    keys: list[Any]
    counts: list[Any]
    lengths: list[int]
    step: Callable[[int], str] = lambda circuit: ""

    @classmethod
    def of(cls, dicts: Sequence[Mapping[Any, Any]], place: str, **known: Any) -> "Dicts":
        """Take the keys and values of dicts, which can then be let go."""
        keys: list[Any] = []
        counts: list[Any] = []
        for each in dicts:
            keys += each
            counts += each.values()
        known = {"style": COUNT_DICTS, "likely": None, "lengths": list(map(len, dicts))} | known
        return cls(keys=keys, counts=counts, size=len(dicts), place=place, **known)

    @classmethod
    def of_shots(cls, shots: Iterable[Any], place: str, style: Style = SHOT_LISTS) -> "Dicts":
        """Count one circuit's outcomes. A list in which none repeats may be a set of them."""
        counts = Counter(shots)
        likely = Likely.PLAUSIBLE if counts.total() > len(counts) else Likely.UNLIKELY
        return cls.of([counts], place, style=style, likely=likely)

    def likelihood(self) -> Likely:
        """Return how surely these are counts, and not a map of qubits or of probabilities."""
        if self.likely is not None:
            return self.likely
        keys = list(map(spell, self.keys[:_KEYS_LOOKED_AT]))
        if all(isinstance(n, float) and n <= 1 for n in self.counts[:_KEYS_LOOKED_AT] if n):
            return Likely.DOUBTFUL
        if any(map(_NO_NUMBER.match, keys)) and isinstance(self.keys[0], str | tuple):
            return Likely.SURE
        bit_strings = all(len(key) > 1 and not key.strip("01 ") for key in keys)
        return Likely.PLAUSIBLE if bit_strings else Likely.DOUBTFUL


@dataclass(kw_only=True)
class Entries(Part):
    """Parallel arrays, in which each spelling is read only once. They may be (circuits, keys).

    Attributes:
        spellings: The distinct outcomes, as `spell` gives them.
        circuit: Each entry's circuit, numbered from 0.
        key: Each entry's position in `spellings`.
        count: Each entry's count, not yet checked.
        locate: Where an entry stands in the source, for messages.
    """

    spellings: Sequence[str]
    circuit: Ints
    key: Ints
    count: Ints | Floats
    locate: Callable[[int], str]


@dataclass(kw_only=True)
class Shots(Part):
    """Registers of shape (..., shots). If `twirled`, an axis may hold one circuit's variants."""

    registers: Mapping[str, PackedBits]
    twirled: bool = False

    @classmethod
    def of(cls, registers: Mapping[str, PackedBits], place: str, style: Style) -> "Shots":
        """Check the registers of one result."""
        measured = {name: bits for name, bits in registers.items() if bits.num_bits}
        if not measured:
            raise TDesignError(
                f"{place}: This result holds no measured bits. Use a Sampler's result, not an "
                "Estimator's, of circuits that end in measurements."
            )
        shape = next(iter(measured.values())).array.shape[:-1]
        for array, num_bits in measured.values():
            if array.dtype != "u1" or array.shape != (*shape, -(-num_bits // 8)) or not array.size:
                raise TDesignError(f"{place}: The shots do not match their registers' sizes.")
        size = math.prod(shape[:-1])
        return cls(registers=measured, place=place, style=style, size=size)

    @classmethod
    def listed(cls, columns: Mapping[str, NDArray[Any]], place: str, name: str) -> "Shots":
        """Take registers of shape (shots, bits) from a format that lists bit 0 first."""
        packed = {register: PackedBits.of(bits) for register, bits in columns.items()}
        return cls.of(packed, place, Style(name, "big"))


@dataclass(kw_only=True)
class Ready(Part):
    """Counts that are a table already. `saved_as` is the kind of our own file that held them."""

    counts: Counts
    saved_as: Literal["counts", "report"] | None = None

    @classmethod
    def of(cls, counts: Counts, place: str, name: str = "", **known: Any) -> "Ready":
        """Take counts. Only a format with a `name` is told of in their provenance."""
        return cls(counts=counts, place=place, style=Style(name), size=len(counts), **known)


@dataclass(kw_only=True)
class Unread(Part):
    """What could not be read and may well be other material. It is a fault unless passed over."""

    error: TDesignError

    @classmethod
    def of(cls, error: TDesignError) -> list[Part]:
        """Hold a refusal back."""
        return [cls(error=error, place="", style=Style(""), likely=Likely.UNLIKELY)]


class Search:
    """The state of one load."""

    def __init__(self, reading: Reading, visit: Callable[[Any, "Place"], list[Part]]) -> None:
        self.reading, self.visit, self.allowance = reading, visit, Allowance()
        self.passed_over: list[str] = []
        self.backends: dict[str, None] = {}
        self.narrowed = False


class Place(NamedTuple):
    """Where a value stands.

    Attributes:
        bare: Whether plain lists of numbers here are data. Under a label they might be anything.
    """

    search: Search
    text: str
    depth: int = 0
    bare: bool = True

    def find(self, value: Any, step: str = "", *, bare: bool = False) -> list[Part]:
        """Return the circuits in a value that is one `step` further in."""
        return self.search.visit(value, Place(self.search, self.text + step, self.depth + 1, bare))


def is_count_dict(record: Any) -> bool:
    """Whether a value maps outcomes to numbers."""
    if not isinstance(record, dict | Mapping) or not record:
        return False
    # Either end will do, so that a stray key is refused by name and no circuit is passed over.
    keys = record.keys() if isinstance(record, dict) else list(record)
    for key in (next(iter(keys)), next(reversed(keys))):
        value = record[key]
        is_number = isinstance(value, int | Real) or (isinstance(value, str) and value.isdigit())
        if is_number and looks_like_outcome(key):
            return True
    return False


def are_count_dicts(values: Sequence[Any]) -> bool:
    """Whether the first and last values are count dicts, and all are dicts of that type."""
    return (
        is_count_dict(values[0]) and len(set(map(type, values))) == 1 and is_count_dict(values[-1])
    )
