"""The one data type between running and analysing."""

import json
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.checks import MAX_QUBITS, MAX_SHOTS, MIN_SHOTS, check_table_size, whole_number
from qiskit_tdesign.data.observed import Observed, window_starts
from qiskit_tdesign.data.packing import pack_array, unpack_array
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.storage import Format, PathLike, write_text

COUNTS_FORMAT = Format("counts", 2)
# A table is still written as it first was, so that any release reads it.
_TABLE_HEADER = Format("counts", 1).header

# Small enough that a block of float64 and its temporaries stay in cache.
_BLOCK_CELLS = 2**16


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Counts:
    """How often each circuit gave each outcome.

    `np.asarray(counts)` is an int64 array of shape (circuits, 2^n), with qubit 0 the lowest bit
    of the column index. Shots may differ between circuits. Past 14 qubits only the outcomes
    that were seen are kept, and the array is refused where it would be too large.

    Attributes:
        observed: Those outcomes and what is known of their noiseless probabilities, or None.
        ideal: Otherwise each circuit's noiseless probabilities, in the array's shape, where known.
        qubits: The physical qubit behind each bit of each circuit, (circuits, n), where known.
        provenance: Where the counts came from. `metadata` shows it as plain JSON values.
    """

    observed: Observed | None
    ideal: Floats | None
    qubits: Ints | None
    provenance: Provenance

    def __init__(
        self,
        table: ArrayLike | Observed,
        *,
        ideal: ArrayLike | None = None,
        qubits: ArrayLike | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        observed = table if isinstance(table, Observed) else None
        if observed is None:
            vars(self)["table"] = _checked_table(cast(ArrayLike, table))
            if self.table.shape[1] > 1 << MAX_QUBITS:
                observed = Observed.of_table(vars(self).pop("table"))
        vars(self)["observed"] = observed
        shape = len(self), 1 << self.num_qubits
        known = None if ideal is None else _checked_ideal(ideal, shape)
        if observed is not None and known is not None:
            observed, known = observed.knowing(known), None
        vars(self).update(
            observed=observed,
            ideal=known,
            qubits=None if qubits is None else _checked_qubits(qubits, shape),
            provenance=Provenance.of(metadata or {}, len(self)),
        )

    @cached_property
    def table(self) -> Ints:
        """The array, read-only, in the smallest unsigned type that holds it."""
        return _read_only(cast(Observed, self.observed).table())

    @property
    def rows(self) -> Ints | Observed:
        """The counts as they are kept."""
        return self.table if self.observed is None else self.observed

    @property
    def fixed_qubits(self) -> Ints | None:
        """The physical qubit behind each bit, if that is known and the same in every circuit."""
        qubits = self.qubits
        return None if qubits is None or (qubits != qubits[0]).any() else qubits[0]

    def windows(self) -> Iterator["Counts"]:
        """Yield wide counts on each of their windows of neighbouring qubits."""
        tables = cast(Observed, self.observed).windows
        for first, table in zip(window_starts(self.num_qubits), tables, strict=True):
            places = np.arange(first, first + table.shape[1].bit_length() - 1)
            qubits = places if self.qubits is None else self.qubits[:, places]
            yield Counts(table, qubits=qubits).of_total(self.total_qubits)

    def to_dicts(self) -> list[dict[str, int]]:
        """Return a count dict for each circuit, with qubit 0 the rightmost bit."""
        seen = self.observed or Observed.of_table(self.table)
        dicts = []
        for entries in seen.rows():
            keys = np.ascontiguousarray(seen.bits(entries)[:, ::-1] + ord("0")).view(
                f"S{self.num_qubits}"
            )
            dicts.append(
                dict(zip(map(bytes.decode, keys[:, 0]), seen.hits[entries].tolist(), strict=True))
            )
        return dicts

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """Where the counts came from, as plain JSON values."""
        return self.provenance.metadata

    @property
    def num_circuits(self) -> int:
        """The number of circuits."""
        return len(self.rows)

    @property
    def num_qubits(self) -> int:
        """The number of measured qubits."""
        if self.observed is not None:
            return self.observed.num_qubits
        return int(self.table.shape[1]).bit_length() - 1

    @property
    def total_qubits(self) -> int:
        """The number of qubits in the state: those measured, and any entangled with them."""
        return max(self.num_qubits, self.provenance.total_entangled_qubits)

    @cached_property
    def shots(self) -> Ints:
        """The shots of each circuit."""
        if self.observed is not None:
            return _read_only(self.observed.by_circuit(self.observed.hits).astype(np.int64))
        return _read_only(self.table.sum(axis=1, dtype=np.int64))

    def blocks(self) -> Iterator[slice]:
        """Yield runs of circuits small enough to work on in floating point."""
        # Work arrays that dwarf the table would go back to the system each time, which is slow.
        cells = min(max(self.table.size // 16, _BLOCK_CELLS // 8), _BLOCK_CELLS)
        step = max(1, cells >> self.num_qubits)
        for start in range(0, len(self), step):
            yield slice(start, start + step)

    def replace(self, **changes: Any) -> "Counts":
        """Return these counts with another `table`, `ideal`, `qubits` or `metadata`."""
        # Another table may be this one with noise put in.
        kept = replace(self.provenance, noiseless=False) if "table" in changes else self.provenance
        return Counts(**{**self._arrays(), "metadata": kept.metadata, **changes})

    def marked(self, **changes: Any) -> "Counts":
        """Return these counts with other values for some fields of their provenance."""
        marked, metadata = copy(self), replace(self.provenance, **changes).metadata
        # The arrays are read-only and already checked, so they are shared.
        vars(marked).pop("metadata", None)
        vars(marked).update(provenance=Provenance.of(metadata, len(self)))
        return marked

    def of_total(self, total_qubits: int) -> "Counts":
        """Return these counts as those of some of `total_qubits` entangled qubits."""
        total = total_qubits if total_qubits > self.num_qubits else 0
        same = total == self.provenance.total_entangled_qubits
        return self if same else self.marked(total_entangled_qubits=total)

    def exact_output(self) -> "Counts":
        """Return `ideal` as the counts of a billion shots that fall exactly in proportion."""
        if self.ideal is None:
            raise TDesignError("These counts carry no ideal probabilities.")
        table = np.empty(self.table.shape, np.uint32)
        for block in self.blocks():
            running = np.cumsum(self.ideal[block], axis=1, dtype=float)
            running *= MAX_SHOTS / running[:, -1:]
            table[block] = np.rint(running, out=running)
            table[block, 1:] -= table[block, :-1].copy()
        total = self.provenance.total_entangled_qubits
        about = Provenance(total_entangled_qubits=total, noiseless=True)
        return Counts(table, metadata=about.metadata)

    def without_thin_circuits(self) -> "Counts":
        """Leave out the circuits that post-selection left too few shots, and record which."""
        thin = self.shots < MIN_SHOTS
        if thin.all():
            raise TDesignError(
                f"Too few shots: post-selection leaves every circuit fewer than {MIN_SHOTS}. "
                "Take more shots, or measure less often in mid-circuit."
            )
        if not thin.any():
            return self
        earlier = self.provenance.dropped_circuits
        places = np.delete(np.arange(len(self) + len(earlier)), list(earlier))
        kept = replace(self.provenance, dropped_circuits=sorted([*earlier, *places[thin].tolist()]))
        rest = self[~thin]
        return rest.marked(**vars(kept) | {"circuit_names": rest.provenance.circuit_names})

    @classmethod
    def concatenate(cls, parts: Sequence["Counts"]) -> "Counts":
        """Join circuits in order, keeping what every part agrees on and any part's caveats."""
        if not parts:
            raise TDesignError("No circuits: there are no counts to join.")
        if len(parts) == 1:
            return parts[0]
        widths = sorted({part.num_qubits for part in parts})
        if len(widths) > 1:
            raise TDesignError(f"Mixed widths: cannot join counts of {widths} qubits.")
        check_table_size(sum(map(len, parts)), widths[0])
        arrays = [part._arrays() for part in parts]
        listed = any(part.observed for part in parts)
        joined: dict[str, Any] = {
            name: np.concatenate([each[name] for each in arrays])
            for name in arrays[0]
            if all(name in each for each in arrays) and (name != "table" or not listed)
        }
        if listed:
            joined.pop("ideal", None)
            joined["table"] = Observed.joined(
                [p.observed or Observed.of_table(p.table) for p in parts]
            )
        provenance = Provenance.joined([part.provenance for part in parts], list(map(len, parts)))
        return cls(**joined, metadata=provenance.metadata)

    def to_dict(self) -> dict[str, Any]:
        """Return the versioned record that files, reports and run directories hold."""
        packed = {name: pack_array(array) for name, array in self._plain_arrays().items()}
        header = COUNTS_FORMAT.header | {"num_qubits": self.num_qubits}
        return {**(header if self.observed else _TABLE_HEADER), **packed, "metadata": self.metadata}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any], source: object = "The record") -> "Counts":
        """Read what `to_dict` wrote. `source` names it in errors."""
        COUNTS_FORMAT.check(record, source)
        needed = ["outcomes", "hits", "sizes"] if "outcomes" in record else ["table"]
        names = [*needed, *(name for name in ("ideal", "summaries", "qubits") if name in record)]
        arrays: Any = {name: unpack_array(record.get(name), f"{source}: {name}") for name in names}
        with located(source):
            try:
                if "outcomes" in arrays:
                    width, qubits = (
                        whole_number("num_qubits", record.get("num_qubits"), 0),
                        arrays.pop("qubits", None),
                    )
                    arrays = {"table": Observed.checked(width, arrays), "qubits": qubits}
                return cls(**arrays, metadata=record.get("metadata"))
            except (TypeError, ValueError) as error:
                raise TDesignError(f"The counts are damaged: {error}.") from None

    def save(self, path: PathLike) -> None:
        """Write these counts as JSON, for `load_counts`."""
        write_text(path, json.dumps(self.to_dict()))

    def _arrays(self) -> dict[str, Any]:
        arrays = {"table": self.rows, "ideal": self.ideal, "qubits": self.qubits}
        return {name: array for name, array in arrays.items() if array is not None}

    def _plain_arrays(self) -> dict[str, Any]:
        arrays = self._arrays()
        return arrays.pop("table").arrays() | arrays if self.observed else arrays

    def __len__(self) -> int:
        return self.num_circuits

    def __getitem__(self, circuits: int | slice | ArrayLike) -> "Counts":
        rows = np.atleast_1d(np.arange(len(self))[circuits])  # type: ignore[index]
        if not len(rows):
            raise TDesignError("No circuits: the counts are empty.")
        arrays = {name: array[rows] for name, array in self._arrays().items()}
        return Counts(**arrays, metadata=self.provenance.sliced(rows.tolist()).metadata)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        # Widened, because arithmetic on small unsigned types wraps around in silence.
        return self.table.astype(dtype or np.int64)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Counts):
            return NotImplemented
        mine, theirs = self._plain_arrays(), other._plain_arrays()
        return (
            (self.num_qubits, self.metadata) == (other.num_qubits, other.metadata)
            and mine.keys() == theirs.keys()
            and all(np.array_equal(mine[name], theirs[name]) for name in mine)
        )

    def __repr__(self) -> str:
        return f"<Counts: {self.describe_budget()}>"

    def describe_budget(self) -> str:
        """Return the size in words, such as "7 qubits × 500 circuits × 1,000 shots"."""
        fewest, most = int(self.shots.min()), int(self.shots.max())
        shots = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        circuits = "1 circuit" if len(self) == 1 else f"{len(self):,} circuits"
        of = f" of {self.total_qubits:,}" * (self.total_qubits > self.num_qubits)
        return f"{self.num_qubits}{of} qubits × {circuits} × {shots} shots"


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise TDesignError(f"Mixed widths: the rows of {name} differ in length.") from error
    if array.dtype.kind not in "iuf":
        raise TDesignError(f"{name.capitalize()} must be numbers, not {array.dtype.name} values.")
    return array


def _checked_table(values: ArrayLike) -> Ints:
    table = _numbers("the counts", values)
    if table.size == 0:
        raise TDesignError("No circuits: the counts are empty.")
    if table.ndim != 2 or table.shape[1].bit_count() != 1:
        raise TDesignError(
            f"Counts must have one row per circuit and 2^n columns, not the shape {table.shape}."
        )
    check_table_size(len(table), table.shape[1].bit_length() - 1)
    if table.dtype.kind == "f":
        whole = np.isfinite(table) & (table == np.rint(table))
        if not whole.all():
            raise _bad_count(table, ~whole, "Fractional", "whole counts, not probabilities")
    if table.min() < 0:
        raise _bad_count(table, table < 0, "Negative", "raw counts, not mitigated ones")
    largest = int(table.max())
    if largest > MAX_SHOTS:
        raise _bad_count(table, table > MAX_SHOTS, "Too large", f"at most {MAX_SHOTS:,} shots")
    return _read_only(table.astype(np.min_scalar_type(largest), order="C"))


def _bad_count(table: NDArray[Any], bad: NDArray[Any], fault: str, wanted: str) -> TDesignError:
    circuit, outcome = np.unravel_index(bad.argmax(), bad.shape)
    return TDesignError(
        f"{fault} count: circuit {circuit} has {table[circuit, outcome]} for outcome {outcome}. "
        f"Pass {wanted}."
    )


def _checked_ideal(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    ideal = _numbers("the ideal probabilities", values).astype(np.float32)
    if ideal.shape != shape:
        raise TDesignError(
            f"The ideal probabilities have the shape {ideal.shape} and the counts {shape}. "
            "Give one row for each circuit, over the same qubits."
        )
    valid = (ideal.min(axis=1) >= -1e-6) & (np.abs(ideal.sum(axis=1, dtype=float) - 1) < 1e-3)
    if not valid.all():
        raise TDesignError(
            f"The ideal probabilities of circuit {valid.argmin()} are negative or do not sum to 1."
        )
    return _read_only(np.maximum(ideal, 0, out=ideal))


def _checked_qubits(values: ArrayLike, shape: tuple[int, ...]) -> Ints:
    qubits = _numbers("the physical qubits", values)
    wanted = (shape[0], shape[1].bit_length() - 1)
    if qubits.shape not in (wanted, wanted[1:]) or qubits.dtype.kind == "f" or qubits.min() < 0:
        raise TDesignError(
            f"The physical qubits must be whole numbers in the shape {wanted[1:]} or {wanted}."
        )
    return _read_only(np.broadcast_to(qubits, wanted).astype(np.int32, order="C"))
