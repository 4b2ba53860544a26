"""Finding the circuits in nested values, whether from a file or from memory."""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.formats import (
    azure,
    braket,
    cirq,
    pytket,
    quantinuum,
    records,
    runtime,
    saved,
    tagged,
)
from qiskit_tdesign.readers.formats.arrays import read_array
from qiskit_tdesign.readers.labels import in_labels, numbers_in, numeric_order
from qiskit_tdesign.readers.outcomes import looks_like_outcome
from qiskit_tdesign.readers.parts import (
    COUNT_DICTS,
    Dicts,
    Part,
    Place,
    are_count_dicts,
    is_count_dict,
)
from qiskit_tdesign.readers.printed import MAY_HOLD_COUNTS, parse
from qiskit_tdesign.readers.tables import sources as tables

MAX_NESTING = 64

Adapter = Callable[[Any, Place], list[Part] | None]

_OF_DICTS: tuple[Adapter, ...] = (
    saved.read_saved,
    runtime.read_encoded,
    runtime.read_executor,
    runtime.read_quasi_distributions,
    runtime.read_samples,
    cirq.read_json,
    braket.read_task,
    pytket.read_dict,
    tables.read_columns,
    tables.read_split,
)
_OF_LISTS: tuple[Adapter, ...] = (tagged.read_shots, tables.read_records, records.read_list)
_OF_OBJECTS: tuple[Adapter, ...] = (
    saved.read_result,
    tables.read_frame,
    runtime.read_result,
    cirq.read_result,
    braket.read_result,
)
# A string that holds a dict, or a list of them, perhaps quoted once more.
_EMBEDDED = re.compile(r"""[\s"\[]*(?:Counter\()?\{(?:\s|\\n)*\\*(?:["'(]|\d+:|np\.)""")
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, zlib.error)


def visit(value: Any, at: Place) -> list[Part]:
    """Return the circuits in any value."""
    if at.depth > MAX_NESTING:
        raise TDesignError(f"{at.text[:200]}: Nested past the limit of {MAX_NESTING} levels.")
    try:
        if isinstance(value, dict | Mapping):
            return _in_dict(value, at) if value else []
        if isinstance(value, list | tuple):
            return _in_list(value, at) if value else []
        if isinstance(value, str):
            return _in_text(value, at) if _EMBEDDED.match(value) else []
        if isinstance(value, np.ndarray):
            numeric = value.dtype.kind in "biuf"
            return read_array(value, at) if numeric else at.find(value.tolist(), bare=at.bare)
        return [] if value is None or isinstance(value, int | float) else _in_object(value, at)
    except _MALFORMED as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise TDesignError(f"{at.text}: This record is damaged ({fault}).") from error


def _adapted(adapters: Iterable[Adapter], value: Any, at: Place) -> list[Part] | None:
    for adapter in adapters:
        if (parts := adapter(value, at)) is not None:
            return parts
    return None


def _in_object(value: Any, at: Place) -> list[Part]:
    if (parts := _adapted(_OF_OBJECTS, value, at)) is not None:
        return parts
    if hasattr(value, "get_counts") and hasattr(value, "to_dict"):  # Qiskit's or pytket's result.
        return at.find(value.to_dict())
    if hasattr(value, "data") and hasattr(value, "metadata"):  # A PUB result, or ExperimentData.
        if hasattr(value, "num_clbits"):
            return _no_circuit(at)
        return at.find(value.data() if callable(value.data) else value.data, bare=True)
    is_list = isinstance(value, Iterable) and not isinstance(value, bytes | set)
    return at.find(list(value), bare=True) if is_list else []


def _no_circuit(at: Place) -> list[Part]:
    if at.bare:
        raise TDesignError(f"{at.text} is a circuit. Run circuits with verify_design.")
    return []


def _in_text(text: str, at: Place) -> list[Part]:
    try:
        value = parse(text)
    except ValueError as error:
        if not MAY_HOLD_COUNTS.search(text):
            return []
        raise TDesignError(f"{at.text}: The JSON in this string is damaged: {error}.") from None
    return at.find(value)


def _in_list(items: Sequence[Any], at: Place) -> list[Part]:
    first = items[0]
    if are_count_dicts(items) and not hasattr(first, "creg_sizes"):
        return [Dicts.of(items, at.text, step="[{}]".format)]
    if isinstance(first, str) and looks_like_outcome(first):
        shots = Dicts.of_shots(items, at.text)
        return [shots] if at.bare or all(map(looks_like_outcome, shots.keys)) else []
    row = first if isinstance(first, list | tuple) and first else items
    if isinstance(row[0], Real) and isinstance(row[-1], Real):
        return read_array(items, at)
    if (parts := _adapted(_OF_LISTS, items, at)) is not None:
        return parts
    found = [at.find(item, f"[{index}]", bare=at.bare) for index, item in enumerate(items)]
    # A pair such as (circuit, counts) holds other material, where a list has lost a circuit.
    kinds = {type(item) for item, parts in zip(items, found, strict=True) if parts}
    for index, item in enumerate(items if kinds else ()):
        if not found[index] and (len(items) > 3 or item is None or type(item) in kinds):
            raise TDesignError(
                f"{at.text}[{index}]: This entry has no counts, though others have. Remove it, or "
                "run its circuit again."
            )
    parts = [part for each in found for part in each]
    names = [part.names[0] for part in parts if part.names and part.size == 1]
    if len(names) == len(parts) == len(items) and isinstance(first, dict) and "header" not in first:
        return [parts[row] for row in numeric_order(names)]
    return parts


def _in_dict(record: Mapping[Any, Any], at: Place) -> list[Part]:
    if is_count_dict(record):  # Qiskit's own carry their registers.
        header = getattr(record, "__dict__", None)
        registers = header and records.registers_in(records.Fields([header]))
        return [
            Dicts.of([record], at.text, style=COUNT_DICTS._replace(registers=registers or None))
        ]
    if (
        parts := _adapted((*_OF_DICTS, _numbered_dicts, records.read_record), record, at)
    ) is not None:
        return parts
    parts = azure.read_histogram(record, at) or _under_labels(record, at)
    return records.note_origin(parts, records.Fields([record]), at)


def _numbered_dicts(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Take many count dicts at once, if their labels differ only by a number."""
    keys, values, labels = list(record), list(record.values()), list(map(str, record))
    alike = are_count_dicts(values) and not hasattr(values[0], "creg_sizes")
    if not (alike and (numbers := numbers_in(labels))):
        return None
    _refuse_outcomes_first(record, at)
    order = numeric_order(labels, numbers)
    dicts, names = [values[row] for row in order], [labels[row] for row in order]
    return [Dicts.of(dicts, at.text, names=names, step=lambda row: f"[{keys[order[row]]!r}]")]


def _under_labels(record: Mapping[Any, Any], at: Place) -> list[Part]:
    registers, circuit = quantinuum.read_registers(record, at)
    found = [(",".join(registers), circuit)]
    for label, value in record.items():
        wanted = not records.NOT_DATA.fullmatch(str(label)) or _holds_bit_strings(value)
        if wanted and label not in registers:
            found.append((str(label), at.find(value, f"[{label!r}]")))
    if any(map(is_count_dict, record.values())):
        for label, _ in found:
            if record.get(label) == {}:
                raise TDesignError(f"{at.text}[{label!r}]: This circuit has no counts. Remove it.")
    return in_labels(found, at.text, at.search)


def _refuse_outcomes_first(record: Mapping[Any, Any], at: Place) -> None:
    by_outcome = _holds_bit_strings(record) and not "".join(map(str, record)).strip("01")
    if by_outcome and not any(map(_holds_bit_strings, record.values())):
        raise TDesignError(
            f"{at.text}: The outer keys look like outcomes. Save one dict for each circuit, as "
            'pandas does with orient="records".'
        )


def _holds_bit_strings(value: Any) -> bool:
    """Whether `value` is surely counts, whatever its label: no qubit's number starts with 0."""
    return isinstance(value, Mapping) and bool(
        re.search("\n0[01x]", "\n".join(["", *map(str, value)]))
    )
