"""Outcomes as people spell them: bit strings, with or without spaces, hex and plain numbers."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from numbers import Integral
from typing import Any

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.registers import ASK_WIDTH, Reading, Selection, Span

# The names and sizes of registers, the one that holds bit 0 first.
Registers = tuple[tuple[str, int], ...]

MAX_BITS = 4096

# Files and circuits share their keys, and looking one up is far faster than reading it.
_REMEMBERED_KEYS = 2**15

# Quotes, Excel's ="0011" and kets, which all keep leading zeros safe.
_WRAPPING = " \t\u00a0'\"‘’“”=|>⟩"
_BITS = re.compile(r"[01]+(?: [01]+)*")
_PREFIXED = re.compile(r"0x[0-9a-f]+|0b[01]+")
_DECIMAL = re.compile(r"0|[1-9][0-9]{0,17}")
_SCIENTIFIC = re.compile(r"[0-9][.,]?[0-9]*e\+?[0-9]+")
_OUTCOME = re.compile(r"[0-9][0-9 _]*|0x[0-9a-f]+|0b[01]+")


class OutcomeError(TDesignError):
    """A refusal of one key, by its position, so that the caller can say where it stands."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


def looks_like_outcome(key: Any) -> bool:
    """Whether `key` could name an outcome, in any spelling."""
    return bool(_OUTCOME.fullmatch(spell(key)))


@lru_cache(maxsize=_REMEMBERED_KEYS, typed=True)
def spell(key: object) -> str:
    """Return a key without its wrapping. An int becomes hex, which cannot pass for bits."""
    if isinstance(key, str):
        return " ".join(key.strip(_WRAPPING).removesuffix(".0").lower().replace("_", "").split())
    return hex(int(key)) if isinstance(key, Integral) else repr(key)


def are_decimal(spellings: Sequence[str]) -> bool:
    """Whether these are numbers in base ten: none is padded, and they are not just 0s and 1s."""
    return all(map(_DECIMAL.fullmatch, spellings)) and any(key.strip("01") for key in spellings)


def decode(
    spellings: Sequence[str], registers: Registers | None, reading: Reading, *, decimal: bool
) -> tuple[int, Sequence[int], Sequence[int], Sequence[str]]:
    """Return the width, and each key's outcome, mid-circuit record (or 0) and bits left out."""
    decimal = decimal and all(map(_DECIMAL.fullmatch, spellings))
    read = _key_reader(registers, reading, decimal, not decimal and _lost_leading_zeros(spellings))
    decoded: list[tuple[int, int, int, str]] = []
    try:
        decoded.extend(map(read, spellings))
    except TDesignError as error:
        raise OutcomeError(len(decoded), str(error)) from None
    widths, outcomes, records, left_out = zip(*decoded, strict=True)
    if len(set(widths)) > 1:
        odd = next(position for position, width in enumerate(widths) if width != widths[0])
        raise OutcomeError(
            odd,
            f"Mixed widths: {spellings[odd]!r} has {widths[odd]} bits, and the outcomes before it "
            f"have {widths[0]}. Analyse one width at a time.",
        )
    return widths[0], outcomes, records, left_out


@lru_cache(maxsize=8)
def _key_reader(
    registers: Registers | None, reading: Reading, decimal: bool, stripped: bool
) -> Callable[[str], tuple[int, int, int, str]]:
    width = sum(size for _, size in registers) if registers else reading.num_qubits

    @cache
    def select(*sizes: tuple[str, int]) -> Selection:
        return reading.select(dict(sizes))

    @lru_cache(maxsize=_REMEMBERED_KEYS)
    def read(key: str) -> tuple[int, int, int, str]:
        if decimal or _PREFIXED.fullmatch(key):
            groups = [_number_as_bits(key, width)]
        else:
            groups = _bit_groups(key, width, stripped=stripped)
        named = _name_groups(groups, registers, reading)
        chosen = select(*zip(named, map(len, named.values()), strict=True))
        outcome, record = _value(named, chosen.outcome), _value(named, chosen.record)
        left_out = "".join(named[name][-1 - bits.start] for name, bits in chosen.left_out)
        return chosen.num_qubits, outcome, record, left_out

    return read


def _lost_leading_zeros(spellings: Sequence[str]) -> bool:
    return len(set(map(len, spellings))) > 1 and not any(
        " " in key or (key.startswith("0") and key != "0") for key in spellings
    )


def _number_as_bits(key: str, width: int | None) -> str:
    if width is None:
        raise TDesignError(
            f"Outcomes written as numbers, such as {key[:20]}, do not say how many qubits were "
            f"measured. Give {ASK_WIDTH}."
        )
    number = int(key, 0)
    if number >> width:
        raise TDesignError(f"The outcome {key[:40]} does not fit in {width} bits.")
    return f"{number:0{width}b}"


def _bit_groups(key: str, width: int | None, *, stripped: bool) -> list[str]:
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
    return [key.zfill(width or 0)] if stripped else key.split(" ")


def _name_groups(
    groups: list[str], registers: Registers | None, reading: Reading
) -> dict[str, str]:
    if not registers:
        in_order = groups if reading.bit_order == "big" else groups[::-1]
        return {str(number): bits for number, bits in enumerate(in_order)}
    bits, named = "".join(groups), {}
    end = len(bits)
    for name, size in registers:
        named[name], end = bits[end - size : end], end - size
    if end:
        raise TDesignError(
            f"Mixed widths: {bits[:40]!r} has {len(bits)} bits, not {len(bits) - end}."
        )
    return named


def _value(named: dict[str, str], spans: list[Span]) -> int:
    value = 0
    for name, bits in reversed(spans):
        stop = bits.stop if bits.stop >= 0 else None
        lowest_first = named[name][::-1][bits.start : stop : bits.step]
        value = value << len(bits) | int(lowest_first[::-1], 2)
    return value
