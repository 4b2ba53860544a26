"""Quantinuum's results, from its own service or Azure: a list of bit strings for each register."""

import re
from collections.abc import Mapping
from functools import reduce
from operator import add
from typing import Any

from qiskit_tdesign.readers.labels import NOT_DATA, refuse_two_versions
from qiskit_tdesign.readers.outcomes import Style
from qiskit_tdesign.readers.parts import Dicts, Likely, Part, Place

_REGISTER = re.compile(r"(?!.*(circ|trial|run|job))[a-z]\w*")
# More lists than this, all of one width, are circuits.
_MOST_REGISTERS = 7


def read_registers(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read equally long lists under the names of registers. Each string ends in its bit 0."""
    lists = {
        str(name): shots
        for name, shots in record.items()
        if isinstance(shots, list) and shots and isinstance(shots[0], str)
        if shots[0].isdigit() and not NOT_DATA.fullmatch(str(name))
    }
    if not lists or any(re.search("[^01]", "".join(each)) for each in lists.values()):
        return None
    widths = [len(shots[0]) for shots in lists.values()]
    if (
        len(set(map(len, lists.values()))) != 1
        or not all(map(_REGISTER.fullmatch, lists))
        or (len(lists) > _MOST_REGISTERS and min(widths) == max(widths) > 1)
        or any(isinstance(value, Mapping) for value in record.values())
    ):
        return None
    refuse_two_versions(lists, at.text)
    style = Style("lists of shots", None, tuple(zip(lists, widths, strict=True)))
    joined = reduce(lambda low, high: map(add, high, low), lists.values())  # type: ignore[arg-type, return-value]
    return [Dicts.of_shots(joined, at.text, style=style, likely=Likely.DOUBTFUL)]
