"""One Counts from the parts that the readers find."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qiskit_tdesign.checks import MAX_QUBITS, MAX_TOTAL_QUBITS, check_table_size
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.left_out import Sliced, count_entangled_bits
from qiskit_tdesign.readers.outcomes import are_decimal
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.readers.shots import PackedBits, Shots
from qiskit_tdesign.readers.tallies import CountDict, Tallies


@dataclass(frozen=True)
class Ready:
    """Counts that are a table already. `saved_as` is the kind of our own file that held them."""

    counts: Counts
    place: str
    saved_as: Literal["counts", "report"] | None = None


Gathered = Tallies | Shots | Ready
Part = CountDict | Gathered


def array_part(values: ArrayLike, place: str) -> Part:
    """Read counts of shape (circuits, 2^n) or (2^n,), or bits of shape (circuits, shots, n)."""
    with located(place):
        try:
            array = np.asarray(values)
        except ValueError:
            raise TDesignError("Mixed widths: the rows differ in length.") from None
        if array.ndim == 3 and _only_bits(array):
            return Shots({"0": PackedBits.from_bits(array)}, place)
        if array.ndim == 2 and array.shape[1] <= MAX_QUBITS and _only_bits(array):
            raise TDesignError(
                f"An array of 0s and 1s of shape {array.shape} could be counts or single shots. "
                "Give shots the shape (circuits, shots, qubits), or wrap counts in Counts(array)."
            )
        return Ready(Counts(array[None] if array.ndim == 1 else array), place)


def gather(parts: Iterable[Part]) -> list[Gathered]:
    """Turn each run of count dicts into arrays, so that the dicts can be let go."""
    gathered: list[Any] = []
    for kind, run in groupby(parts, lambda part: isinstance(part, CountDict) and (part.registers,)):
        found: list[Any] = list(run)
        gathered += [Tallies.from_dicts(found)] if kind else found
    return gathered


def assemble(sources: list[list[Gathered]], reading: Reading) -> list[Counts]:
    """Return the counts of each source, all of one width."""
    tallies = [part for parts in sources for part in parts if isinstance(part, Tallies)]
    # Decided for all sources at once: one alone may hold only numbers such as 1 and 10.
    decimal = any(are_decimal(part.spellings) for part in tallies)
    # Fixed, so that the same data always keep the same mid-circuit records.
    rng = np.random.default_rng(0)
    first: tuple[str, int] | None = None
    joined, num_circuits = [], 0
    for parts in sources:
        pieces = []
        for part in parts:
            pieces.append(_counts_of(part, reading, rng, decimal=decimal))
            first = first or (part.place, pieces[0].num_qubits)
            if pieces[-1].num_qubits != first[1]:
                raise TDesignError(
                    f"Mixed widths: {part.place} has {pieces[-1].num_qubits} qubits, and "
                    f"{first[0]} has {first[1]}. Analyse one width at a time."
                )
            num_circuits += len(pieces[-1])
            check_table_size(num_circuits, first[1])
        joined.append(Counts.concatenate(pieces))
    if "[" not in str(reading.register):
        return joined
    width, sliced = joined[0].num_qubits, _sliced(chain(*sources), reading, decimal=decimal)
    total = min(width + count_entangled_bits(sliced, width), MAX_TOTAL_QUBITS)
    return [counts.of_total(total) for counts in joined]


def _sliced(parts: Iterable[Gathered], reading: Reading, *, decimal: bool) -> Iterator[Sliced]:
    for part in parts:
        if isinstance(part, Tallies):
            yield from part.sliced(reading, decimal=decimal)
        elif isinstance(part, Shots):
            yield from part.sliced(reading)


def _namesakes(parts: Iterable[Gathered], num_circuits: int) -> list[int]:
    """Return the first circuit of each one's name, if all have names and some but not all match."""
    names = [name for part in parts if isinstance(part, Tallies) for name in part.names]
    if len(names) != num_circuits or None in names or not 1 < len(set(names)) < len(names):
        return []
    firsts: dict[str | None, int] = {}
    return [firsts.setdefault(name, row) for row, name in enumerate(names)]


def finish(
    counts: Counts, parts: Sequence[Gathered], reading: Reading, found: Provenance
) -> Counts:
    """Record how the counts were read and what was `found` beside them."""
    own, namesakes = counts.provenance, _namesakes(parts, len(counts))
    if found.metadata or reading.metadata or namesakes:
        counts = counts.marked(
            namesakes=namesakes or own.namesakes,
            details=own.details | found.details | reading.metadata,
            notes=list(dict.fromkeys([*own.notes, *found.notes])),
            job_ids=list(dict.fromkeys([*own.job_ids, *found.job_ids])),
            partial=own.partial or found.partial,
        )
    names = (dict(part.registers or ()) for part in parts if not isinstance(part, Ready))
    selected_here = any(reading.postselection(each) is not None for each in names)
    return counts.without_thin_circuits() if selected_here or own.post_selected else counts


def _counts_of(
    part: Gathered, reading: Reading, rng: np.random.Generator, *, decimal: bool
) -> Counts:
    if isinstance(part, Tallies):
        table = part.table(reading, rng, decimal=decimal)
        with located(part.place):
            return _with_ideal(Counts(table), part.ideal, reading)
    with located(part.place):
        if isinstance(part, Shots):
            return Counts(part.table(reading, rng))
        return _reread(part.counts, reading)


def _with_ideal(counts: Counts, ideal: Any, reading: Reading) -> Counts:
    # They describe whole outcomes, so they say nothing certain of some bits or one record.
    if ideal is None or reading.register is not None or reading.postselect is not None:
        return counts
    counts = counts.replace(ideal=ideal)
    if reading.bit_order == "big":
        return counts.replace(ideal=_reverse_bits(np.asarray(counts.ideal)))
    return counts


def _reread(counts: Counts, reading: Reading) -> Counts:
    if reading.register is not None or reading.postselect is not None:
        raise TDesignError("A table of counts has no registers to choose from.")
    reading.check_num_qubits(counts.num_qubits)
    if reading.bit_order == "little":
        return counts
    return counts.replace(
        metadata=counts.metadata,
        table=_reverse_bits(counts.table),
        ideal=None if counts.ideal is None else _reverse_bits(counts.ideal),
        qubits=None if counts.qubits is None else counts.qubits[:, ::-1],
    )


def _reverse_bits(table: NDArray[Any]) -> NDArray[Any]:
    size = table.shape[1]
    return table[:, np.arange(size).reshape([2] * (size.bit_length() - 1)).T.ravel()]


def _only_bits(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "biu" and array.size > 0 and 0 <= array.min() <= array.max() <= 1
