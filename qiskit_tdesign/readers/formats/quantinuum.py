"""Quantinuum's results, from its own service or Azure: a list of bit strings for each register."""

import re
from collections.abc import Mapping
from functools import reduce
from operator import add
from typing import Any

from qiskit_tdesign.readers.labels import refuse_two_versions, wanted
from qiskit_tdesign.readers.parts import SHOT_LISTS, Dicts, Part, Place

_REGISTER = re.compile(r"(?!.*(circ|trial|run|job))[a-z]\w*")
# More lists than this, all of one width, are circuits.
_MOST_REGISTERS = 7


def read_registers(record: Mapping[Any, Any], at: Place) -> tuple[list[str], list[Part]]:
    """Return the names of the lists that are one circuit's registers, if any, and that circuit.

    Each string ends in its bit 0.
    """
    lists = {
        name: shots
        for name, shots in record.items()
        if isinstance(shots, list) and shots and isinstance(shots[0], str)
        if _REGISTER.fullmatch(str(name))
        and shots[0].isdigit()
        and not re.search("[^01]", "".join(shots))
    }
    lists = {name: lists[name] for name in wanted(lists, at.search)}
    if len(set(map(len, lists.values()))) > 1:
        return [], []
    widths = [len(shots[0]) for shots in lists.values()]
    if not lists or (len(lists) > _MOST_REGISTERS and min(widths) == max(widths) > 1):
        return [], []
    refuse_two_versions(lists, at.text)
    style = SHOT_LISTS._replace(registers=tuple(zip(lists, widths, strict=True)))
    joined = reduce(lambda low, high: list(map(add, high, low)), lists.values())
    return list(lists), [Dicts.of_shots(joined, at.text, style)]
