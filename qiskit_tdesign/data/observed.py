"""Counts too wide for a table: only the outcomes that were seen, and how often."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.checks import MAX_SHOTS, check_table_size
from qiskit_tdesign.errors import TDesignError

Words = NDArray[np.uint64]

# The qubits of a window. Each shares one with the next, so that all neighbours meet in some window.
WINDOW = 4
# A summary opens with 2^(n (t − 1)) Σ p^t for these orders.
SUMMED_ORDERS = (2, 3, 4)
_MOST_CELLS = 2**28
_ENTRIES_AT_ONCE = 2**18
# Odd, so that multiplying by it loses nothing.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def words_of(bits: NDArray[Any]) -> Words:
    """Pack rows of bits, qubit 0 first, into 64-bit words, the lowest first."""
    padded = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), np.uint8)
    padded[:, : bits.shape[1]] = bits
    return (
        np.packbits(padded, bitorder="little").view("<u8").reshape(len(bits), padded.shape[1] // 64)
    )


def window_starts(num_qubits: int) -> list[int]:
    """Return the first qubit of each window."""
    last = max(num_qubits - WINDOW, 0)
    return [*range(0, last, WINDOW - 1), last]


@dataclass(frozen=True, eq=False)
class Observed:
    """Each circuit's distinct outcomes, one circuit after another.

    Attributes:
        outcomes: (entries, words), with qubit 0 the lowest bit of the first word.
        hits: The shots that gave each.
        sizes: How many entries each circuit has.
        ideal: 2^n times each entry's noiseless probability, where known.
        summaries: Where a circuit's whole noiseless output was known: the sums of its powers, and
            then each window's probabilities.
    """

    num_qubits: int
    outcomes: Words
    hits: Ints
    sizes: Ints
    ideal: Floats | None = None
    summaries: Floats | None = None

    @classmethod
    def of(cls, num_qubits: int, circuits: Iterable[tuple[Words, Ints | None]]) -> "Observed":
        """Add up each circuit's outcomes, which come with their counts or else are single shots."""
        outcomes, hits = zip(*(_distinct(*each) for each in circuits), strict=True)
        check_table_size(len(hits), num_qubits)
        sizes = np.array(list(map(len, hits)))
        return cls(num_qubits, np.concatenate(outcomes), np.concatenate(hits), sizes)

    @classmethod
    def of_table(cls, table: Ints) -> "Observed":
        """List the outcomes of a table of shape (circuits, 2^n)."""
        seen = ((np.flatnonzero(row), row) for row in table)
        rows = ((at.astype(np.uint64)[:, None], row[at]) for at, row in seen)
        return cls.of(table.shape[1].bit_length() - 1, rows)

    @classmethod
    def joined(cls, parts: Sequence["Observed"]) -> "Observed":
        """Join circuits in order, keeping what is known of every part."""
        if len(parts) == 1:
            return parts[0]
        arrays = [part.arrays() for part in parts]
        shared = (name for name in arrays[0] if all(name in each for each in arrays))
        return cls(
            parts[0].num_qubits, **{n: np.concatenate([a[n] for a in arrays]) for n in shared}
        )

    @classmethod
    def checked(cls, num_qubits: int, arrays: Mapping[str, NDArray[Any]]) -> "Observed":
        """Take what `arrays` gave, or raise ValueError if the pieces do not fit."""
        found = cls(num_qubits, **arrays)
        entries, circuits = int(found.sizes.sum()), len(found.sizes)
        check_table_size(circuits, num_qubits)
        columns = len(SUMMED_ORDERS) + len(window_starts(num_qubits)) * 2 ** min(WINDOW, num_qubits)
        wanted = {"outcomes": ("u", entries, -(-num_qubits // 64)), "hits": ("u", entries)}
        wanted |= {
            "sizes": ("i", circuits),
            "ideal": ("f", entries),
            "summaries": ("f", circuits, columns),
        }
        for name, array in arrays.items():
            if (array.dtype.kind, *array.shape) != wanted[
                name
            ] or not 0 <= array.min() <= array.max() < np.inf:
                raise ValueError(f"its {name} do not fit the rest")
        return found

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that are known, by name."""
        found = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        return {name: array for name, array in found.items() if array is not None}

    @cached_property
    def starts(self) -> Ints:
        """Each circuit's first entry, and one past the last circuit's."""
        return np.append(0, np.cumsum(self.sizes))

    def by_circuit(self, values: NDArray[Any]) -> Floats:
        """Add up a value for each entry, circuit by circuit."""
        sums = np.zeros(len(self))
        filled = self.sizes > 0
        sums[filled] = np.add.reduceat(values, self.starts[:-1][filled], dtype=float)
        return sums

    def rows(self) -> Iterator[slice]:
        """Yield each circuit's entries."""
        return (slice(*ends) for ends in pairwise(self.starts.tolist()))

    def runs(self) -> Iterator[tuple[slice, Ints]]:
        """Yield runs of entries small enough to work on, with each entry's circuit."""
        for first in range(0, len(self.hits), _ENTRIES_AT_ONCE):
            entries = slice(first, first + _ENTRIES_AT_ONCE)
            sizes = np.diff(np.clip(self.starts, entries.start, entries.stop))
            yield entries, np.repeat(np.arange(len(self)), sizes.astype(int))

    def bits(self, entries: slice = slice(None)) -> NDArray[np.uint8]:
        """Return some outcomes as (entries, qubits)."""
        packed = np.ascontiguousarray(self.outcomes[entries]).view(np.uint8)
        return np.unpackbits(packed, axis=1, count=self.num_qubits, bitorder="little")

    @cached_property
    def windows(self) -> Ints:
        """The counts on each window: (windows, circuits, its outcomes)."""
        firsts, size = window_starts(self.num_qubits), 2 ** min(WINDOW, self.num_qubits)
        most = np.min_scalar_type(int(self.by_circuit(self.hits).max()))
        tables = np.zeros((len(firsts), len(self), size), most)
        for entries, circuit in self.runs():
            words, low, high = self.outcomes[entries].T.copy(), circuit[0], circuit[-1] + 1
            offsets, hits = (circuit - low) * size, self.hits[entries].astype(float)
            for table, first in zip(tables, firsts, strict=True):
                word, shift = divmod(first, 64)
                values = words[word] >> shift
                if shift + WINDOW > 64:
                    values |= words[word + 1] << 64 - shift
                cells = offsets + (values & size - 1).view(np.int64)
                table[low:high] += (
                    np.bincount(cells, hits, (high - low) * size).astype(most).reshape(-1, size)
                )
        return tables

    def ones(self) -> Floats:
        """Return the share of the shots in which each qubit read 1."""
        shares = np.empty(self.num_qubits)
        size = min(WINDOW, self.num_qubits)
        members = np.arange(2**size)[:, None] >> np.arange(size) & 1
        for first, table in zip(window_starts(self.num_qubits), self.windows, strict=True):
            totals = table.sum(axis=0, dtype=float)
            shares[first : first + size] = totals @ members / max(totals.sum(), 1)
        return shares

    def lowest(self, qubits: int) -> Ints:
        """Return the table of the lowest few qubits."""
        cells = np.repeat(np.arange(len(self)) << qubits, self.sizes)
        cells += (self.outcomes[:, 0] & 2**qubits - 1).view(np.int64)
        return np.bincount(cells, self.hits, len(self) << qubits).astype(int).reshape(len(self), -1)

    def table(self) -> Ints:
        """Return the table of shape (circuits, 2^n), unless that is too large."""
        if len(self) << self.num_qubits > _MOST_CELLS:
            raise TDesignError(
                f"A table of {len(self):,} circuits × 2^{self.num_qubits} outcomes is too large to "
                "hold. Use to_dicts() for the outcomes that were seen."
            )
        table = np.zeros(
            (len(self), 1 << self.num_qubits), np.min_scalar_type(self.hits.max(initial=0))
        )
        table[np.repeat(np.arange(len(self)), self.sizes), self.outcomes[:, 0]] = self.hits
        return table

    def knowing(self, ideal: Iterable[Floats]) -> "Observed":
        """Return these counts with what is to be kept of each circuit's whole noiseless output."""
        scale, size = 2.0**self.num_qubits, 2 ** min(WINDOW, self.num_qubits)
        seen, summaries = [], []
        for row, entries in zip(ideal, self.rows(), strict=True):
            seen.append(row[self.outcomes[entries, 0]] * scale)
            scaled = row.astype(float) * (scale / row.sum(dtype=float))
            squares = scaled**2
            sums, first = [squares.sum(), squares @ scaled, squares @ squares], 0
            for start in window_starts(self.num_qubits):
                # The qubits below a window are summed over once, for it and for all later ones.
                scaled, first = (
                    scaled.reshape(-1, 1 << start - first) @ np.ones(1 << start - first),
                    start,
                )
                sums += list(scaled.reshape(-1, size).sum(axis=0))
            summaries.append(np.array(sums) / scale)
        return replace(
            self, ideal=np.concatenate(seen).astype(np.float32), summaries=np.array(summaries)
        )

    def merged(self, groups: Ints) -> "Observed":
        """Return these counts with the circuits of each group added up, in the groups' order."""
        order, parts = np.argsort(groups, kind="stable"), []
        for circuits in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            own = self[circuits]
            _, firsts, which, _ = np.unique_all(keys_of(own.outcomes))
            parts.append(
                Observed(
                    self.num_qubits,
                    own.outcomes[firsts],
                    np.bincount(which, own.hits).astype(np.uint32),
                    np.array([len(firsts)]),
                    None if own.ideal is None else own.ideal[firsts],
                    None if own.summaries is None else own.summaries[:1],
                )
            )
        return Observed.joined(parts)

    def reversed(self) -> "Observed":
        """Return these counts with their qubits in the opposite order, and no noiseless output."""
        rows = ((words_of(self.bits(each)[:, ::-1]), self.hits[each]) for each in self.rows())
        return Observed.of(self.num_qubits, rows)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, circuits: Ints) -> "Observed":
        sizes = self.sizes[circuits]
        entries = np.repeat(self.starts[circuits] - np.cumsum(sizes) + sizes, sizes)
        entries += np.arange(len(entries))
        by_circuit = ("sizes", "summaries")
        arrays = {n: a[circuits if n in by_circuit else entries] for n, a in self.arrays().items()}
        return Observed(self.num_qubits, **arrays)


def keys_of(outcomes: Words) -> Words:
    """Return one word for each outcome, to sort by. Past 64 qubits it is a hash."""
    keys = outcomes[:, 0].copy()
    for column in outcomes.T[1:]:
        keys *= _MIXER
        keys ^= keys >> 32
        keys *= _MIXER
        keys += column
    return keys


def _distinct(outcomes: Words, counts: Ints | None) -> tuple[Words, Ints]:
    if counts is not None and not counts.all():
        outcomes, counts = outcomes[counts > 0], counts[counts > 0]
    order = np.argsort(keys_of(outcomes))
    outcomes, new = outcomes.take(order, axis=0), np.zeros(len(order), bool)
    new[:1] = True
    for column in outcomes.T:
        new[1:] |= column[1:] != column[:-1]
    firsts = np.flatnonzero(new)
    if counts is None or not len(firsts):
        hits = np.diff(firsts, append=len(order))
    else:
        hits = np.add.reduceat(counts[order], firsts, dtype=np.int64)
    if hits.sum() > MAX_SHOTS:
        raise TDesignError(f"Too many shots: a circuit may have {MAX_SHOTS:,}.")
    return outcomes if new.all() else outcomes[firsts], hits.astype(np.uint32)
