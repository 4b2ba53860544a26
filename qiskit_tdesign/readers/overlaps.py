"""Files that repeat each other's shots: copies, a merged file beside its parts, and checkpoints."""

import math
from collections import Counter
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
    """Return those whose circuits all stand in others: merged files first, then later copies."""
    keys = {name: Counter(hash(row.tobytes()) for row in table[own]) for name, own in rows.items()}
    every: Counter[int] = Counter()
    for own in keys.values():
        every.update(own)
    repeats = []
    for name in sorted(rows, key=lambda each: keys[each].total())[::-1]:
        if all(every[key] >= 2 * times for key, times in keys[name].items()):
            repeats.append(name)
            every.subtract(keys[name])
    # Any of the circuits could have been the ones to match, and each could have matched any other.
    matches = sum(keys[name].total() for name in repeats)
    chances = matches * math.log(math.e * len(table) ** 2 / max(matches, 1))
    odds = sum(_odds_against(table[rows[name]]) for name in repeats)
    return set(repeats) if odds > _ODDS + chances else set()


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
