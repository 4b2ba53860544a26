"""Which of a source's classical bits are the measured qubits."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qiskit_tdesign.arrays import Ints
from qiskit_tdesign.checks import MAX_QUBITS, check_width, whole_number
from qiskit_tdesign.errors import TDesignError

ASK_WIDTH = "num_qubits= (--qubits)"
ASK_REGISTER = "register= (--register)"

_SPAN = re.compile(r"\s*(?P<name>[^\[\]]*?)\s*(?:\[(?P<start>\d{0,6}):(?P<stop>\d{0,6})\])?\s*")


class Span(NamedTuple):
    """Some bits of one register, lowest qubit first."""

    register: str
    bits: range


class Selection(NamedTuple):
    """The bits of an outcome, of a mid-circuit record, and those that slices of it leave out."""

    outcome: list[Span]
    record: list[Span]
    left_out: Sequence[Span] = ()

    @property
    def num_qubits(self) -> int:
        """The width of an outcome."""
        return sum(len(span.bits) for span in self.outcome)


@dataclass(frozen=True)
class Reading:
    """What the user said about how to read a source. `load_counts` describes the fields."""

    num_qubits: int | None = None
    register: str | int | None = None
    bit_order: str = "little"
    postselect: str | int | None = None

    def __post_init__(self) -> None:
        if self.num_qubits is not None:
            vars(self)["num_qubits"] = whole_number("num_qubits", self.num_qubits, 0)
            check_width(self.num_qubits)
        if self.bit_order not in ("little", "big"):
            raise TDesignError(
                'bit_order must be "little" (qubit 0 rightmost, as in Qiskit) or "big" '
                f"(qubit 0 leftmost), not {self.bit_order!r}."
            )

    def select(self, sizes: Mapping[str, int]) -> Selection:
        """Choose among registers of these sizes, or ask which is meant."""
        postselect = self.postselection(sizes)
        record = [] if postselect is None else self._spans(postselect, sizes)
        taken = {span.register for span in record if len(span.bits) == sizes[span.register]}
        wanted = self.register
        if wanted is None:
            wanted = self._only_choice({name: sizes[name] for name in sizes if name not in taken})
        selection = Selection(self._spans(wanted, sizes), record)
        if self.register is None and selection.num_qubits > (self.num_qubits or MAX_QUBITS):
            raise TDesignError(
                f"Too many qubits: the outcomes have {selection.num_qubits} bits, and "
                + (f"you asked for {self.num_qubits}" if self.num_qubits else f"{MAX_QUBITS} fit")
                + f'. Choose bits with {ASK_REGISTER}, as in "[0:{self.num_qubits or 5}]".'
            )
        bits = [(name, bit) for name, span in selection.outcome + record for bit in span]
        if len(set(bits)) < len(bits):
            raise TDesignError(f"A bit is chosen twice. Check {ASK_REGISTER} and any postselect.")
        self.check_num_qubits(selection.num_qubits)
        sliced = dict.fromkeys(span.register for span in selection.outcome)
        others = [(name, bit) for name in sliced for bit in range(sizes[name])]
        spans = [Span(name, range(bit, bit + 1)) for name, bit in others if (name, bit) not in bits]
        return selection._replace(left_out=spans)

    def postselection(self, names: Iterable[str]) -> str | int | None:
        """Return the mid-circuit bits among registers of these names, if there are any."""
        monitored = self.register in (None, "meas") and {*names} == {"meas", "record"}
        # MonitoredLRC names its registers so.
        return "record" if monitored and self.postselect is None else self.postselect

    @property
    def metadata(self) -> dict[str, str]:
        """The choices that changed what was read, for a report's provenance."""
        choices = {"register": self.register, "postselect": self.postselect}
        chosen = {name: str(value) for name, value in choices.items() if value is not None}
        return chosen | ({"bit_order": "big"} if self.bit_order == "big" else {})

    def check_num_qubits(self, found: int) -> None:
        """Refuse a width that cannot be analysed or is not the one that the user gave."""
        if self.num_qubits not in (None, found):
            raise TDesignError(
                f"The counts are of {found} qubits, but {ASK_WIDTH} says {self.num_qubits}."
            )
        check_width(found)

    def _only_choice(self, sizes: Mapping[str, int]) -> str:
        fitting = [name for name, size in sizes.items() if size == self.num_qubits]
        if len(fitting) == 1:
            return fitting[0]
        if len(sizes) == 1 or sum(sizes.values()) == self.num_qubits:
            return ",".join(sizes)
        if not sizes:
            raise TDesignError("No measured bits: no register is left to analyse.")
        raise TDesignError(
            f"There are several registers: {_listed(sizes)}. Say which holds the final "
            f"measurement with {ASK_REGISTER}, or join some, as in {','.join([*sizes][:2])!r}."
        )

    def _spans(self, wanted: str | int, sizes: Mapping[str, int]) -> list[Span]:
        return [self._span(part, sizes) for part in str(wanted).split(",")]

    def _span(self, wanted: str, sizes: Mapping[str, int]) -> Span:
        match = _SPAN.fullmatch(wanted)
        # A register answers to its name and to its number, and a lone one needs neither.
        names = {str(number): name for number, name in enumerate(sizes)} | {n: n for n in sizes}
        if len(sizes) == 1:
            names[""] = names["0"]
        if not match or match["name"] not in names:
            others = f", only {_listed(sizes)}" if sizes else ""
            raise TDesignError(f"There is no register {wanted!r}{others}.")
        name = names[match["name"]]
        start, stop = int(match["start"] or 0), int(match["stop"] or sizes[name])
        if not start < stop <= sizes[name]:
            raise TDesignError(f"{wanted!r} is not within the register's {sizes[name]} bits.")
        bits = range(sizes[name])
        return Span(name, (bits[::-1] if self.bit_order == "big" else bits)[start:stop])


def draw_record(shots_per_record: Ints, rng: np.random.Generator) -> int:
    """Pick a mid-circuit record as the device would: the likelier, the more often."""
    ends = np.cumsum(shots_per_record)
    return int(np.searchsorted(ends, rng.random() * ends[-1], side="right"))


def _listed(sizes: Mapping[str, int]) -> str:
    listed = ", ".join(f"{name!r} ({size} bits)" for name, size in [*sizes.items()][:20])
    return listed + (", numbered from the end that holds bit 0" if "0" in sizes else "")
