"""One Counts from the parts of every source, with a record of how they were read."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, groupby
from pathlib import PurePath
from typing import Any

import numpy as np

from qiskit_tdesign.checks import MAX_QUBITS, MAX_TOTAL_QUBITS, MIN_QUBITS, check_table_size
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.observed import Observed
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.bits import reversed_bits
from qiskit_tdesign.readers.counting import Counted, count_entries, count_shots, entries_of
from qiskit_tdesign.readers.labels import Labelled, abridged, refuse_two_versions, wanted
from qiskit_tdesign.readers.left_out import entangled_bits
from qiskit_tdesign.readers.outcomes import are_decimal
from qiskit_tdesign.readers.overlaps import repeated_sources
from qiskit_tdesign.readers.parts import Dicts, Entries, Part, Ready, Search, Shots, Unread
from qiskit_tdesign.readers.registers import ASK_POSTSELECT, Reading

# Fewer circuits may well leave a qubit alone.
_TELLING_CIRCUITS = 10
_QUBITS_COMPARED = 8
# An idle qubit of a whole chip's register is misread less often than this.
_IDLE = 0.15
_ENDS = {"little": "rightmost", "big": "leftmost"}


def assemble(sources: Labelled, search: Search, found: Provenance) -> Counts:
    """Return the circuits of all sources. `found` is what is known beside them."""
    sources, reading = _of_one_kind(sources, search), search.reading
    parts = [part for _, own in sources for part in own]
    counts, counted = _joined(parts, reading)
    if len(sources) > 1:
        ends = accumulate(sum(part.size for part in own) for _, own in sources)
        rows = {
            name: slice(end - sum(part.size for part in own), end)
            for (name, own), end in zip(sources, ends, strict=True)
        }
        table = counts.observed.lowest(_QUBITS_COMPARED) if counts.observed else counts.table
        if repeats := set(repeated_sources(table, rows)):
            search.passed_over += [name for name in rows if name in repeats]
            return assemble([each for each in sources if each[0] not in repeats], search, found)
    if counted and (narrower := _without_unused_bits(counts, counted[0], reading)):
        search.reading = narrower
        return assemble(sources, search, found)
    counts = _of_one_version(_described(counts, parts, counted, search, found), search)
    selected = counts.provenance.post_selected or any(each.chosen.record for each in counted)
    return counts.without_thin_circuits() if selected else counts


def _of_one_kind(sources: Labelled, search: Search) -> Labelled:
    """Refuse a simulator's results beside a device's, unless `only` chooses."""
    backends = {part.backend: None for _, own in sources for part in own if part.backend}
    if len(kept := wanted(backends, search)) < len(backends):
        search.passed_over += [name for name in backends if name not in kept]
        sources = [(n, [p for p in own if p.backend in (None, *kept)]) for n, own in sources]
    refuse_two_versions(kept, "The backends")
    return [(name, own) for name, own in sources if own]


def _of_one_version(counts: Counts, search: Search) -> Counts:
    """Do the same by the circuits' own names."""
    names = counts.provenance.circuit_names
    refuse_two_versions(kept := set(wanted(names, search)), "The circuits")
    if (only := search.reading.only) is not None and not search.narrowed:
        raise TDesignError(f"No file, key, sheet, column, backend or name matches only={only!r}.")
    return counts if kept.issuperset(names) else counts[[name in kept for name in names]]


def _joined(parts: Sequence[Part], reading: Reading) -> tuple[Counts, list[Counted]]:
    runs: list[Part] = []
    for style, run in groupby(parts, lambda part: isinstance(part, Dicts) and part.style):
        alike: list[Any] = list(run)
        runs += [entries_of(alike)] if style else alike
    # Decided for all sources at once: one alone may hold only numbers such as 1 and 10.
    decimal = any(are_decimal(part.spellings) for part in runs if isinstance(part, Entries))
    # Fixed, so that the same data always keep the same mid-circuit records.
    rng = np.random.default_rng(0)
    pieces: list[Any] = []
    num_circuits = 0
    for part in runs:
        if isinstance(part, Unread):
            raise part.error
        if isinstance(part, Entries):
            pieces.append(count_entries(part, reading, rng, decimal=decimal))
        elif isinstance(part, Shots):
            pieces.append(count_shots(part, reading, rng))
        elif isinstance(part, Ready):
            with located(part.place):
                pieces.append(reread(part.counts, reading))
        first, width = (_width(pieces[at]) for at in (0, -1))
        if width != first:
            raise TDesignError(
                f"Mixed widths: {part.place} has {width} qubits, and {runs[0].place} has {first}. "
                "Analyse one width at a time."
            )
        part.size = len(pieces[-1].rows)  # Randomisations may have been joined.
        check_table_size(num_circuits := num_circuits + part.size, width)
    joined: list[Counts] = []
    for ready, same in groupby(pieces, lambda each: isinstance(each, Counts)):
        alike = list(same)
        join: Any = Observed.joined if width > MAX_QUBITS else np.concatenate
        joined += alike if ready else [Counts(join([each.rows for each in alike]))]
    return Counts.concatenate(joined), [each for each in pieces if isinstance(each, Counted)]


def _width(piece: Counts | Counted) -> int:
    return piece.num_qubits if isinstance(piece, Counts) else len(piece.chosen.outcome)


def reread(counts: Counts, reading: Reading) -> Counts:
    """Return a table's counts in the reading's bit order."""
    if reading.register is not None or reading.postselect is not None:
        raise TDesignError("A table of counts has no registers to choose from.")
    reading.check_num_qubits(counts.num_qubits)
    if reading.bit_order != "big":
        return counts
    return counts.replace(
        metadata=counts.metadata,
        table=counts.observed.reversed() if counts.observed else reversed_bits(counts.table),
        ideal=None if counts.ideal is None else reversed_bits(counts.ideal),
        qubits=None if counts.qubits is None else counts.qubits[:, ::-1],
    )


def _without_unused_bits(counts: Counts, first: Counted, reading: Reading) -> Reading | None:
    """Refuse bits that are never 1 beside random ones, unless the circuits say what they are."""
    width = counts.num_qubits
    told = reading.num_qubits or reading.register or reading.circuit_qubits == width
    if told or first.chosen.record or len({name for name, _ in first.chosen.outcome}) > 1:
        return None
    if counts.observed:
        ones = counts.observed.ones()
        ones[ones < _IDLE] = 0
    else:
        seen = np.flatnonzero(counts.table[:_TELLING_CIRCUITS].any(axis=0))
        if np.bitwise_or.reduce(seen) == (1 << width) - 1:
            return None
        totals = counts.table.sum(axis=0, dtype=float)
        ones = (
            totals @ (np.arange(1 << width)[:, None] >> np.arange(width) & 1) / max(totals.sum(), 1)
        )
    used = np.flatnonzero(ones)
    runs = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1) if used.size else []
    register = ",".join(f"[{run[0]}:{run[-1] + 1}]" for run in runs)
    if len(used) == reading.circuit_qubits:
        return replace(reading, register=register)
    random = len(counts) >= _TELLING_CIRCUITS and (np.abs(ones[used] - 0.5) < 0.25).all()
    if random and MIN_QUBITS <= len(used) < width:
        never = "hardly ever" if counts.observed else "never"
        unused = " and ".join(abridged(list(map(str, np.flatnonzero(ones == 0)))))
        raise TDesignError(
            f"Of {width} bits, {unused} {never} read 1: unused "
            f'classical bits, or qubits stuck at 0. Drop them with register="{register}" '
            f"(--register), or keep them with num_qubits={width} (--qubits)."
        )
    return None


def _described(
    counts: Counts, parts: Sequence[Part], counted: list[Counted], search: Search, found: Provenance
) -> Counts:
    reading, own = search.reading, counts.provenance
    details, notes = own.details | found.details | reading.metadata, [*own.notes]
    orders = {each.order for each in counted} or {None}
    leftmost = all((reading.bit_order or order) == "big" for order in orders)
    details |= {"bit_order": "big"} if leftmost else {}
    if formats := [name for name in dict.fromkeys(part.style.name for part in parts) if name]:
        ends = " or ".join(sorted(_end(order, reading.bit_order) for order in orders))
        details["read_as"] = f"{' and '.join(abridged(formats))}; qubit 0 {ends}"
        backends = [part.backend for part in parts if part.backend] or search.backends
        details |= {"backend": ", ".join(dict.fromkeys(backends))} if backends else {}
    if search.passed_over:
        names = abridged([PurePath(name).name for name in dict.fromkeys(search.passed_over)])
        notes.append(f"Passed over, as no new counts: {', '.join(names)}.")
    # They describe whole outcomes, so they say nothing certain of some bits or one record.
    whole = reading.register is reading.postselect is None and not counts.observed
    if whole and all(part.ideal for part in parts):
        with located(parts[0].place):
            counts = counts.replace(ideal=[row for part in parts for row in part.ideal or ()])
        counts = (
            counts.replace(ideal=reversed_bits(np.asarray(counts.ideal))) if leftmost else counts
        )
    names = [name for part in parts for name in part.names or ()]
    named = len(names) == len(counts) and len(set(names)) > 1
    total = _total_qubits(counted, notes) if counted and counted[0].chosen.left_out else 0
    known = replace(
        own,
        details=details,
        notes=list(dict.fromkeys(notes)),
        job_ids=list(dict.fromkeys(chain(own.job_ids, *(part.job_ids for part in parts)))),
        partial=own.partial or found.partial,
        circuit_names=names if named else own.circuit_names,
        total_entangled_qubits=total or own.total_entangled_qubits,
    )
    return counts if known.metadata == own.metadata else counts.marked(**vars(known))


def _end(own: str | None, asked: str | None) -> str:
    if own == "first":
        return "in the last column" if asked == "big" else "in the first column"
    return _ENDS.get(asked or own or "", "rightmost (assumed)")


def _total_qubits(counted: list[Counted], notes: list[str]) -> int:
    """Return the qubits of the state, if bits that were left out belong to it too."""
    chosen = counted[0].chosen
    sliced = chain.from_iterable(each.sliced for each in counted if each.chosen == chosen)
    registers, width = {name for name, _ in chosen.outcome}, len(chosen.outcome)
    beside = np.array([name in registers for name, _ in chosen.left_out])
    entangled = entangled_bits(sliced, width, beside)
    if others := [
        name for (name, _), own in zip(chosen.left_out, entangled & ~beside, strict=True) if own
    ]:
        notes.append(
            f"The register {others[0]!r} varies with the outcome, and counts as more qubits of the "
            f"same state. If it was measured in mid-circuit, name it with {ASK_POSTSELECT}."
        )
    return min(width + int(entangled.sum()), MAX_TOTAL_QUBITS) if entangled.any() else 0
