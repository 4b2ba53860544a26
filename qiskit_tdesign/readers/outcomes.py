"""Outcomes as people spell them: bit strings, tuples or lists of bits, hex and plain numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.bits import PackedBits
from qiskit_tdesign.readers.registers import ASK_WIDTH, Reading, Registers

MAX_BITS = 4096
# Opens the spelling of a tuple or list, whose first entry is bit 0.
LISTED = "("

# Files and circuits share their keys, and looking one up is far faster than reading it.
_REMEMBERED_KEYS = 2**15
# Quotes, Excel's ="0011" and kets, which all keep leading zeros safe.
_WRAPPING = " \t\u00a0'\"‘’“”=|>⟩"
_SEQUENCE = re.compile(r"[(\[]+(?:[01](?![0-9])[\s,()\[\]]*)+")
_NUMPY_SCALAR = re.compile(r"np\.\w+\((\d)\)")
_PLAIN = re.compile(r"[01]+")
_BITS = re.compile(r"\(?[01]+(?: [01]+)*")
_PREFIXED = re.compile(r"0x[0-9a-f]+|0b[01]+")
_DECIMAL = re.compile(r"0|[1-9][0-9]{0,17}")
_SCIENTIFIC = re.compile(r"[0-9][.,]?[0-9]*e\+?[0-9]+")
_OUTCOME = re.compile(r"\([01 ]+|[0-9][0-9 _]*|0x[0-9a-f]+|0b[01]+")


class OutcomeError(TDesignError):
    """A refusal of one key, by its position, so that the caller can say where it stands."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


class Style(NamedTuple):
    """How a source writes its outcomes.

    Attributes:
        name: The format, as a report names it.
        order: "little" or "big", if the format fixes which end holds bit 0.
        registers: If the source states them.
        width: That of outcomes written as numbers, if the source states it.
    """

    name: str
    order: str | None = None
    registers: Registers | None = None
    width: int | None = None


class Decoded(NamedTuple):
    """The keys at some positions, which are all of one shape, as a row of bits each."""

    positions: Sequence[int] | slice
    registers: Mapping[str, PackedBits]
    order: str | None


def looks_like_outcome(key: Any) -> bool:
    """Whether `key` could name an outcome, in any spelling."""
    return bool(_OUTCOME.fullmatch(spell(key)))


@lru_cache(maxsize=_REMEMBERED_KEYS, typed=True)
def spell(key: object) -> str:
    """Return a key without its wrapping. An int becomes hex, which cannot pass for bits."""
    if isinstance(key, Integral):
        return hex(int(key))
    if type(key) is str and _PLAIN.fullmatch(key):  # Wide keys hardly ever recur.
        return key
    text = _NUMPY_SCALAR.sub(r"\1", str(key)).strip(_WRAPPING)
    if _SEQUENCE.fullmatch(text):  # Each inner list is a register.
        return LISTED + " ".join(re.sub(r"[\s,]", "", text).translate(_BRACKETS).split())
    return " ".join(text.removesuffix(".0").lower().replace("_", "").split())


_BRACKETS = str.maketrans("()[]", "    ")


def are_decimal(spellings: Sequence[str]) -> bool:
    """Whether these are numbers in base ten: none is padded, and they are not just 0s and 1s."""
    return all(map(_DECIMAL.fullmatch, spellings)) and any(key.strip("01") for key in spellings)


def decode(keys: Sequence[str], style: Style, reading: Reading, decimal: bool) -> Iterator[Decoded]:
    """Yield the bits of spelled keys. `decimal` says to read plain digits in base ten."""
    width = sum(size for _, size in style.registers or ()) or reading.num_qubits or style.width
    width = width or reading.width
    stripped = len(set(map(len, keys))) > 1 and not any(
        " " in key or (key.startswith(("0", LISTED)) and key != "0") for key in keys
    )
    # A record that states its width is a program's, and those lose no zeros.
    decimal = bool(decimal or (stripped and style.width)) and all(map(_DECIMAL.fullmatch, keys))
    written: list[str] = []
    try:
        written.extend(_written_out(key, width, decimal, stripped) for key in keys)
    except TDesignError as error:
        raise OutcomeError(len(written), str(error)) from None
    shapes = defaultdict(list)
    for position, shape in enumerate("\n".join(written).replace("1", "0").split("\n")):
        shapes[shape].append(position)
    for shape, positions in shapes.items():
        order = "big" if shape.startswith(LISTED) else style.order
        sizes = list(map(len, shape.removeprefix(LISTED).split()))
        if style.registers and sum(sizes) != width:
            message = f"{written[positions[0]][:40]!r} has {sum(sizes)} bits, not {width}"
            raise OutcomeError(positions[0], f"Mixed widths: {message}.")
        text = "".join(map(written.__getitem__, positions)).encode().translate(None, b"( ")
        bits = np.frombuffer(text, np.uint8).reshape(len(positions), -1) & 1
        from_left = (reading.bit_order or order) == "big" and not style.registers
        numbered = enumerate(sizes if from_left else sizes[::-1])
        registers, start = {}, 0
        for name, size in style.registers or [(str(at), size) for at, size in numbered]:
            at = start if from_left else sum(sizes) - start - size
            registers[name], start = PackedBits.of(bits[:, at : at + size]), start + size
        yield Decoded(positions if len(shapes) > 1 else slice(None), registers, order)


@lru_cache(maxsize=_REMEMBERED_KEYS)
def _written_out(key: str, width: int | None, decimal: bool, stripped: bool) -> str:
    if decimal or _PREFIXED.fullmatch(key):
        if width is None:
            raise TDesignError(
                f"Outcomes written as numbers, such as {key[:20]}, do not say how many qubits were "
                f"measured. Give {ASK_WIDTH}."
            )
        if int(key, 0) >> width:
            raise TDesignError(f"The outcome {key[:40]} does not fit in {width} bits.")
        return f"{int(key, 0):0{width}b}"
    if _SCIENTIFIC.fullmatch(key):
        raise TDesignError(
            f"A spreadsheet has rounded a bit string to {key.upper()!r}, which cannot be undone. "
            "Use the original file, or import that column as text."
        )
    if not _BITS.fullmatch(key) or len(key) > MAX_BITS:
        raise TDesignError(f"{key[:40]!r} is not a bit string, nor hex such as 0x1f.")
    if stripped and width is None:
        raise TDesignError(
            f"The bit strings, such as {key!r}, differ in length and none starts with 0, as when "
            f"a spreadsheet drops leading zeros. Give {ASK_WIDTH} to put them back."
        )
    return key.zfill(width or 0) if stripped else key
