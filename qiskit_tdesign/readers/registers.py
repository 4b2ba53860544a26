"""Which of a source's classical bits are the measured qubits."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from qiskit_tdesign.checks import MAX_SHOTS, MAX_WIDE_QUBITS, check_width, whole_number
from qiskit_tdesign.errors import TDesignError

ASK_WIDTH = "num_qubits= (--qubits)"
ASK_REGISTER = "register= (--register)"
ASK_POSTSELECT = "postselect= (--postselect)"

# The names and sizes of registers, the one that holds bit 0 first.
Registers = tuple[tuple[str, int], ...]
# A register, and a bit's place from its right end as it is written.
Bit = tuple[str, int]

_SPAN = re.compile(r"\s*(?P<name>[^\[\]]*?)\s*(?:\[(?P<start>\d{0,6}):(?P<stop>\d{0,6})\])?\s*")


class Selection(NamedTuple):
    """The bits of an outcome, of a mid-circuit record and of neither, each lowest first."""

    outcome: tuple[Bit, ...]
    record: tuple[Bit, ...]
    left_out: tuple[Bit, ...]


@dataclass(frozen=True)
class Reading:
    """What the user said about how to read a source. `load_counts` describes the fields.

    Attributes:
        circuit_qubits: How many qubits the circuits behind the data measure, if they are known.
    """

    num_qubits: int | None = None
    register: str | int | None = None
    bit_order: str | None = None
    postselect: str | int | None = None
    shots: int | None = None
    only: str | None = None
    circuit_qubits: int | None = None

    def __post_init__(self) -> None:
        if self.num_qubits is not None:
            vars(self)["num_qubits"] = whole_number("num_qubits", self.num_qubits, 0)
            check_width(self.num_qubits)
        if self.shots is not None:
            whole_number("shots", self.shots, 1, MAX_SHOTS)
        if self.bit_order not in (None, "little", "big"):
            raise TDesignError(
                'bit_order must be "little" (qubit 0 rightmost, as in Qiskit) or "big" '
                f"(qubit 0 leftmost), not {self.bit_order!r}."
            )
        for name in ("register", "postselect", "only"):
            vars(self)[name] = None if vars(self)[name] is None else str(vars(self)[name])

    @property
    def width(self) -> int | None:
        """The width of outcomes that are written as numbers, as far as the user has said."""
        return self.num_qubits or self.circuit_qubits

    @property
    def metadata(self) -> dict[str, str]:
        """The choices that changed what was read, for a report's provenance."""
        names = ("register", "postselect", "only")
        return {name: vars(self)[name] for name in names if vars(self)[name] is not None}

    @lru_cache(maxsize=64)  # noqa: B019  (A reading is a few words.)
    def select(self, registers: Registers, *, leftmost: bool = False) -> Selection:
        """Choose among registers, or ask which is meant. Bit 0 of each may be `leftmost`."""
        sizes = dict(registers)
        postselect = self.postselection(sizes)
        record = () if postselect is None else _bits(str(postselect), sizes, leftmost)
        every = [(name, place) for name, size in registers for place in range(size)]
        free = {name for name, _ in set(every).difference(record)}
        wanted: str | list[str] | None = None if self.register is None else str(self.register)
        if wanted is None:
            wanted = self._only_choice({name: sizes[name] for name in sizes if name in free})
        outcome = _bits(wanted, sizes, leftmost)
        if self.register is None and len(outcome) > (most := self.num_qubits or MAX_WIDE_QUBITS):
            raise TDesignError(
                f"Too many qubits: the outcomes have {len(outcome)} bits, and "
                + (f"you asked for {self.num_qubits}" if self.num_qubits else f"{most:,} fit")
                + f'. Choose bits with {ASK_REGISTER}, as in "[0:{self.num_qubits or 5}]".'
            )
        if len(taken := {*outcome, *record}) < len(outcome + record):
            raise TDesignError(f"A bit is chosen twice. Check {ASK_REGISTER} and any postselect.")
        self.check_num_qubits(len(outcome))
        return Selection(outcome, record, tuple(bit for bit in every if bit not in taken))

    def postselection(self, names: Iterable[str]) -> str | int | None:
        """Return the mid-circuit bits among registers of these names, if there are any."""
        monitored = self.register in (None, "meas") and {*names} == {"meas", "record"}
        # MonitoredLRC names its registers so.
        return "record" if monitored and self.postselect is None else self.postselect

    def check_num_qubits(self, found: int) -> None:
        """Refuse a width that cannot be analysed or is not the one that the user gave."""
        if self.num_qubits not in (None, found):
            raise TDesignError(
                f"The counts are of {found} qubits, but {ASK_WIDTH} says {self.num_qubits}."
            )
        check_width(found)

    def _only_choice(self, sizes: Mapping[str, int]) -> list[str]:
        fitting = [name for name, size in sizes.items() if size == self.num_qubits]
        if len(fitting) == 1:
            return fitting
        if len(sizes) == 1 or sum(sizes.values()) == self.width:
            return list(sizes)
        if not sizes:
            raise TDesignError("No measured bits: no register is left to analyse.")
        raise TDesignError(
            f"There are several registers: {_listed(sizes)}. Name any that were measured in "
            f"mid-circuit with {ASK_POSTSELECT}. If all were measured at the end, choose with "
            f"{ASK_REGISTER}, or join them, as in {','.join([*sizes][:2])!r}."
        )


def _bits(wanted: str | list[str], sizes: Mapping[str, int], leftmost: bool) -> tuple[Bit, ...]:
    # A register answers to its name and to its number, and a lone one needs neither.
    names = {str(number): name for number, name in enumerate(sizes)} | {n: n for n in sizes}
    if len(sizes) == 1:
        names[""] = names["0"]
    bits = []
    parts = (
        wanted if isinstance(wanted, list) else [wanted] if wanted in names else wanted.split(",")
    )
    for part in parts:
        match = {"name": part, "start": "", "stop": ""} if part in names else _SPAN.fullmatch(part)
        if not match or match["name"] not in names:
            others = f", only {_listed(sizes)}" if sizes else ""
            raise TDesignError(f"There is no register {part!r}{others}.")
        name = names[match["name"]]
        start, stop = int(match["start"] or 0), int(match["stop"] or sizes[name])
        if not start < stop <= sizes[name]:
            raise TDesignError(f"{part!r} is not within the register's {sizes[name]} bits.")
        bits += [(name, sizes[name] - 1 - at if leftmost else at) for at in range(start, stop)]
    return tuple(bits)


def _listed(sizes: Mapping[str, int]) -> str:
    listed = ", ".join(f"{name!r} ({size} bits)" for name, size in [*sizes.items()][:20])
    return listed + (", numbered from the end that holds bit 0" if "0" in sizes else "")
