"""Files that repeat each other's shots: copies, a merged file beside its parts, and checkpoints."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from qiskit_tdesign.arrays import Ints

# The logarithm of the odds against a match by chance, past which it is none.
_ODDS = 12
_ERRORS = 5


def repeated_sources(table: Ints, rows: Mapping[str, slice]) -> list[str]:
    """Return the sources whose shots another one holds too. `rows` has each one's circuits."""
    repeats = _contained(table, rows)
    shots = np.add.reduceat(table.sum(axis=1, dtype=float), [own.start for own in rows.values()])
    totals = dict(zip(rows, shots.tolist(), strict=True))
    while len(set(totals.values())) > 1 and (
        earlier := _outgrown({n: table[rows[n]] for n in rows if n not in repeats}, totals)
    ):
        repeats |= earlier
    return [name for name in rows if name in repeats]


def _contained(table: Ints, rows: Mapping[str, slice]) -> set[str]:
    """Return those whose circuits stand, one after another, in a larger or an earlier source."""
    sizes = {name: own.stop - own.start for name, own in rows.items()}
    seen: dict[int, tuple[str, int]] = {}
    within = defaultdict(list)
    for name in sorted(rows, key=sizes.__getitem__, reverse=True):
        own = table[rows[name]]
        holder, start = seen.get(hash(own[0].tobytes()), ("", 0))
        if holder and np.array_equal(own, table[start : rows[holder].stop][: len(own)]):
            within[holder].append(name)
            continue
        for at, row in enumerate(own, rows[name].start):
            seen.setdefault(hash(row.tobytes()), (name, at))
    repeats: set[str] = set()
    for holder, names in within.items():
        # Each could have matched anywhere, unless between them they make up the whole.
        tries = 1 if sum(map(sizes.__getitem__, names)) == sizes[holder] > 1 else len(names)
        odds = sum(_odds_against(table[rows[name]]) for name in names)
        if odds > _ODDS + tries * math.log(len(table) * len(rows)):
            repeats.update(names)
    return repeats


def _odds_against(table: Ints) -> float:
    """Return the logarithm of those against a circuit's giving the same counts when run again."""
    odds = np.log(4 * np.pi * table, out=np.zeros(table.shape), where=table > 0) / 2
    return float(odds.sum() - odds.max(axis=1).sum())


def _outgrown(tables: Mapping[str, Ints], shots: Mapping[str, float]) -> set[str]:
    """Return those that a neighbour holds with more shots.

    A share r of some shots differs from them by 1 − r of its shot noise, and a rerun by 1 + r.
    """
    found, margin, variance = set(), 0.0, 0.0
    for pair in pairwise(tables):
        few, many = sorted(pair, key=shots.__getitem__)
        part, whole = tables[few], tables[many]
        if shots[few] == shots[many] or part.shape != whole.shape or (part > whole).any():
            continue
        share, seen = shots[few] / shots[many], whole > 0
        expected, freedom = share * whole[seen], seen.sum() - len(whole)
        distance = np.sum((part[seen] - expected) ** 2 / expected)
        if distance < freedom + _ERRORS * math.sqrt(2 * freedom):  # Or they are other circuits.
            found.add(few)
            margin += freedom * (1 + share) - distance
            variance += 2 * freedom * (1 + share) ** 2
    return found if margin > _ERRORS * math.sqrt(variance) else set()
