"""Finding the circuits in nested dicts and lists, whether from a file or from memory."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.data.provenance import Provenance
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers import runtime
from qiskit_tdesign.readers.assemble import Part, Ready, array_part
from qiskit_tdesign.readers.decoding import MAX_NESTING, Allowance, parse_printed
from qiskit_tdesign.readers.outcomes import MAX_BITS, Registers, looks_like_outcome
from qiskit_tdesign.readers.shots import PackedBits, Shots
from qiskit_tdesign.readers.tallies import CountDict

# Where a record keeps one circuit's data, the most direct first.
_DATA_FIELDS = ("counts", "measurement_counts", "memory", "samples", "bitstrings")
# Fields beside the data whose numbers could pass for counts.
_NOT_DATA = re.compile(
    r"(.*_)?(meta|metadata|header|options|config|settings|layout|mapping|calibration|param(eter)?s)"
)
_NOT_MEASURED = re.compile(
    r"(?<![a-z])(ideal|noiseless|exact|expected|theory|sim|simulated|mitigated)(?![a-z])"
)
# A string that holds a dict, or a list of them, perhaps quoted once more.
_EMBEDDED = re.compile(r"""[\s"\[]*\{(?:\s|\\n)*\\*(?:["']|\d+:)""")
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, zlib.error)


class Finder:
    """Walks through data, and remembers the backends and jobs that it names."""

    def __init__(self) -> None:
        self.allowance = Allowance()
        self._backends: dict[str, None] = {}
        self._job_ids: dict[str, None] = {}

    @property
    def provenance(self) -> Provenance:
        """What the data said of their origin."""
        details = {"backend": ", ".join(self._backends)} if self._backends else {}
        return Provenance(details, job_ids=list(self._job_ids))

    def find(self, node: Any, place: str, depth: int = 0, *, bare: bool = True) -> list[Part]:
        """Return the circuits under `node`.

        Args:
            node: Any value.
            place: Where it stands, for messages.
            depth: How deeply it is nested.
            bare: Whether plain lists of numbers or strings here are data. Under a label they
                might be anything, such as angles or qubit numbers.
        """
        if depth > MAX_NESTING:
            raise TDesignError(f"{place[:200]}: Nested past the limit of {MAX_NESTING} levels.")
        try:
            return list(self._visit(node, place, depth + 1, bare))
        except _MALFORMED as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
            raise TDesignError(f"{place}: This record is damaged ({fault}).") from error

    def _visit(self, node: Any, place: str, depth: int, bare: bool) -> Iterable[Part]:
        if isinstance(node, Counts):
            return [Ready(node, place)]
        if isinstance(node, Mapping):
            return self._mapping(node, place, depth) if node else []
        if isinstance(node, str):
            return self._embedded(node, place, depth)
        if isinstance(node, np.ndarray) and node.dtype.kind in "biuf":
            return [array_part(node, place)] if bare or node.ndim > 1 else []
        if isinstance(node, np.ndarray):
            return self.find(node.tolist(), place, depth, bare=bare)
        if isinstance(node, list | tuple):
            return self._sequence(node, place, depth, bare) if node else []
        return self._object(node, place, depth)

    def _object(self, node: Any, place: str, depth: int) -> Iterable[Part]:
        """Read Qiskit's result objects by their attributes, which needs no import."""
        if hasattr(node, "num_bits") and hasattr(node, "array"):
            return [Shots({"0": PackedBits(node.array, node.num_bits)}, place)]
        if hasattr(node, "shape") and hasattr(node, "items"):  # A DataBin.
            fields = {name: bits for name, bits in node.items() if hasattr(bits, "num_bits")}
            with located(place):
                packed = {name: PackedBits(f.array, f.num_bits) for name, f in fields.items()}
                return [runtime.pub_shots(packed, place)]
        if hasattr(node, "passthrough_data"):  # An Executor's result.
            items = [{name: a for name, a in item.items() if a.dtype == bool} for item in node]
            return self._executor(items, node.passthrough_data, place)
        if hasattr(node, "get_counts") and hasattr(node, "to_dict"):  # A Result.
            return self.find(node.to_dict(), place, depth)
        if isinstance(getattr(node, "counts", None), Counts):  # A Report.
            return [Ready(node.counts, place)]
        if hasattr(node, "data") and hasattr(node, "metadata"):  # A PUB result, or ExperimentData.
            if hasattr(node, "num_clbits"):
                raise TDesignError(f"{place} is a circuit. Run circuits with verify_design.")
            return self.find(node.data() if callable(node.data) else node.data, place, depth)
        if isinstance(node, Iterable) and not isinstance(node, bytes | set):
            return self.find(list(node), place, depth)
        return []

    def _embedded(self, text: str, place: str, depth: int) -> Iterable[Part]:
        if not _EMBEDDED.match(text):
            return []
        try:
            value = parse_printed(text)
        except ValueError as error:
            raise TDesignError(f"{place}: The JSON in this string is damaged: {error}.") from None
        return self.find(value, place, depth, bare=False)

    def _sequence(self, items: Any, place: str, depth: int, bare: bool) -> Iterable[Part]:
        first = items[0]
        if isinstance(first, Real) or (
            isinstance(first, list | tuple) and first and isinstance(first[0], Real)
        ):
            return [array_part(items, place)] if bare else []
        if isinstance(first, str) and looks_like_outcome(first):
            return [CountDict(Counter(items), place)] if bare else []
        found = [
            self.find(item, f"{place}[{index}]", depth, bare=bare)
            for index, item in enumerate(items)
        ]
        if any(found) and not all(found):
            raise TDesignError(
                f"{place}[{found.index([])}]: This entry has no counts, though others have. "
                "Remove it, or run its circuit again."
            )
        return [part for parts in found for part in parts]

    def _mapping(self, record: Mapping[Any, Any], place: str, depth: int) -> Iterable[Part]:
        if _is_count_dict(record):
            return [CountDict(record, place, _registers(getattr(record, "__dict__", {})))]
        if str(record.get("format")).startswith("qiskit-tdesign/"):
            return _saved(record, place)
        if "__type__" in record and "__value__" in record:
            return self._encoded(record, place, depth)
        self._note_origin(record)
        if "schema_version" in record and isinstance(record.get("data"), list):
            version = str(record["schema_version"])
            with located(place):
                items = [
                    runtime.executor_arrays(i, version, self.allowance) for i in record["data"]
                ]
            return self._executor(items, record.get("passthrough_data"), place)
        if "quasi_dists" in record:
            return _quasi_distributions(record, place)
        if runtime.is_rest_data(record):
            return runtime.rest_circuits(record, place)
        return self._circuit(record, place, depth) or self._labelled(record, place, depth)

    def _encoded(self, record: Mapping[str, Any], place: str, depth: int) -> Iterable[Part]:
        kind, value = record["__type__"], record["__value__"]
        with located(place):
            if kind == "DataBin":
                return [runtime.encoded_data_bin(value, place, self.allowance)]
            if kind == "BitArray":
                return [Shots({"0": runtime.encoded_bit_array(record, self.allowance)}, place)]
        return self.find(value, place, depth, bare=False) if isinstance(value, Mapping) else []

    def _executor(self, items: list[Any], passthrough: Any, place: str) -> Iterator[Part]:
        for index, arrays in enumerate(items):
            with located(f"{place}[{index}]"):
                shots = runtime.executor_shots(arrays, passthrough, f"{place}[{index}]")
            yield shots

    def _circuit(self, record: Mapping[Any, Any], place: str, depth: int) -> list[Part]:
        """Read a record that names its data: a Result's entry or a qiskit-experiments one."""
        holder = record["data"] if isinstance(record.get("data"), Mapping) else record
        fields = {str(name).strip().lower(): name for name in holder}
        for name in (fields[field] for field in _DATA_FIELDS if field in fields):
            inner = f"{place}[{name!r}]" if holder is record else f"{place}['data'][{name!r}]"
            parts = self.find(holder[name], inner, depth)
            if len(parts) == 1 and isinstance(parts[0], CountDict):
                return [_described(parts[0], record)]
            if parts:
                return parts
        if record.get("success") is False and "results" not in record:
            raise TDesignError(
                f"{place}: This circuit failed ({str(record.get('status'))[:200]!r})."
            )
        return []

    def _labelled(self, record: Mapping[Any, Any], place: str, depth: int) -> Iterable[Part]:
        candidates = {
            label: value
            for label, value in record.items()
            if not _NOT_DATA.fullmatch(str(label).lower()) or _holds_bit_strings(value)
        }
        found = {
            label: parts
            for label, value in candidates.items()
            if (parts := self.find(value, f"{place}[{label!r}]", depth, bare=False))
        }
        refuse_two_versions(found, place)
        if any(
            isinstance(record[label], Mapping) and _is_count_dict(record[label]) for label in found
        ):
            _refuse_odd_labels(candidates, place)
        return [part for label, parts in found.items() for part in _named(parts, label)]

    def _note_origin(self, record: Mapping[Any, Any]) -> None:
        for name in (record.get("backend_name"), record.get("backend")):
            if isinstance(name, str) and name:
                self._backends[name] = None
        if isinstance(job_id := record.get("job_id"), str) and job_id:
            self._job_ids[job_id] = None


def refuse_two_versions(labels: Iterable[object], place: str) -> None:
    """Refuse to pool data labelled as ideal or mitigated with data that are not."""
    kinds = {bool(_NOT_MEASURED.search(str(label).lower())): label for label in labels}
    if len(kinds) > 1:
        raise TDesignError(
            f"{place}: {kinds[False]!r} and {kinds[True]!r} look like two versions of the same "
            "circuits, which must not be pooled. Pass or save only one of them."
        )


def _is_count_dict(record: Mapping[Any, Any]) -> bool:
    # Either end will do, so that a stray key is refused by name and no circuit is passed over.
    keys = record.keys() if isinstance(record, dict) else list(record)
    return any(
        looks_like_outcome(key)
        and (isinstance(value := record[key], Real) or (isinstance(value, str) and value.isdigit()))
        for key in (next(iter(keys)), next(reversed(keys)))
    )


def _refuse_odd_labels(circuits: Mapping[Any, Any], place: str) -> None:
    """Refuse an empty circuit among count dicts, or a table that is keyed by outcome first."""
    for label, counts in circuits.items():
        if isinstance(counts, Mapping) and not counts:
            raise TDesignError(f"{place}[{label!r}]: This circuit has no counts. Remove it.")
    by_outcome = _holds_bit_strings(circuits) and not "".join(map(str, circuits)).strip("01")
    if by_outcome and not any(map(_holds_bit_strings, circuits.values())):
        raise TDesignError(
            f"{place}: The outer keys look like outcomes. Save one dict for each circuit, as "
            'pandas does with orient="records".'
        )


def _holds_bit_strings(value: Any) -> bool:
    """Whether `value` is surely counts, whatever its label: no qubit's number starts with 0."""
    return isinstance(value, Mapping) and any(re.match("0[01x]", str(key)) for key in value)


def _saved(record: Mapping[str, Any], place: str) -> list[Part]:
    kind = record["format"].removeprefix("qiskit-tdesign/")
    if kind in ("sweep", "sweep-run", "survey"):
        raise TDesignError(
            f"{place} is of a {kind.removesuffix('-run')}, whose parts are not to be pooled. "
            "Analyse one folder of its run, or one of the `reports` that from_json loads."
        )
    is_report = kind == "report"
    counts = Counts.from_dict(record["counts"] if is_report else record, place)
    return [Ready(counts, place, "report" if is_report else "counts")]


def _registers(header: Any) -> Registers | None:
    if not isinstance(header, Mapping):
        return None
    registers = tuple(
        (str(name), int(size)) for name, size in header.get("creg_sizes") or () if size
    )
    width = int(header.get("memory_slots") or sum(size for _, size in registers))
    if not 0 <= width <= MAX_BITS:
        raise ValueError(f"{width} classical bits")
    if sum(size for _, size in registers) == width:
        return registers or None
    return (("0", width),)


def _described(circuit: CountDict, record: Mapping[str, Any]) -> CountDict:
    """Add what the record around a count dict says of it."""
    metadata = record.get("metadata")
    beside = {**metadata, **record} if isinstance(metadata, Mapping) else record
    ideal = beside.get("ideal_probabilities")
    ideal = ideal if isinstance(ideal, list | np.ndarray) else None
    registers = _registers(record.get("header")) or _registers(record) or circuit.registers
    named = record["header"] if isinstance(record.get("header"), Mapping) else beside
    name = named.get("name") if isinstance(named.get("name"), str) else None
    return CountDict(circuit.counts, circuit.place, registers, ideal, name)


def _named(parts: list[Part], label: object) -> list[Part]:
    """Give a lone circuit its label for a name, unless it has one."""
    if len(parts) == 1 and isinstance(only := parts[0], CountDict) and only.name is None:
        return [CountDict(only.counts, only.place, only.registers, only.ideal, str(label))]
    return parts


def _quasi_distributions(record: Mapping[str, Any], place: str) -> Iterator[Part]:
    metadata = record.get("metadata") or [{}] * len(record["quasi_dists"])
    # Their keys are numbers, which JSON quotes, unless some are padded as bit strings are.
    keys = {key for weights in record["quasi_dists"] for key in weights}
    numbered = all(re.fullmatch("0|[1-9][0-9]*", str(key)) for key in keys)
    for index, (weights, about) in enumerate(zip(record["quasi_dists"], metadata, strict=True)):
        here = f"{place}['quasi_dists'][{index}]"
        if not about.get("shots"):
            raise TDesignError(f"{here}: Without its 'shots' in 'metadata' this gives no counts.")
        scaled = np.array(list(weights.values()), float) * int(about["shots"])
        counts = np.rint(scaled)
        if np.abs(scaled - counts).max() > 1e-3 or counts.sum() != int(about["shots"]):
            raise TDesignError(
                f"{here}: This quasi-distribution does not map back to whole counts, as after "
                "readout mitigation. Use a result run with resilience_level=0."
            )
        outcomes = map(int, weights) if numbered else weights
        yield CountDict(dict(zip(outcomes, counts.tolist(), strict=True)), here)
