"""Records that keep a circuit's data under one field, beside what they say of it.

Qiskit's `Result`, qiskit-experiments, IonQ's jobs and most scripts write such records.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.formats import braket
from qiskit_tdesign.readers.labels import numeric_order, wanted
from qiskit_tdesign.readers.outcomes import MAX_BITS
from qiskit_tdesign.readers.parts import Dicts, Likely, Part, Place, are_count_dicts
from qiskit_tdesign.readers.registers import Registers

# Fields whose numbers could pass for counts.
NOT_DATA = re.compile(
    r"(.*_)?(meta|metadata|header|options|config|settings|layout|mapping|calibration|param(eter)?s)",
    re.I,
)
# The most direct first. The last two often hold other things.
_SURE = ("counts", "measurement_counts", "memory", "samples", "bitstrings")
_DATA = (*_SURE, "measurements", "shots")
_BACKENDS = ("backend_name", "backend", "target", "machine", "device")
_WIDTHS = ("num_qubits", "n_qubits", "qubits")
_NAMES = ("name", "circuit_name", "circuit_id", "circuit_index", "circuit", "index", "label")
_NAME = re.compile(r"[^\n;{]{1,80}")


class Fields:
    """Records of one shape, by column. The fields of their header, metadata and data too."""

    def __init__(self, records: Sequence[Mapping[Any, Any]]) -> None:
        self.records = records
        self._columns: dict[str, tuple[list[Any], set[type]]] = {}
        self.paths: dict[str, tuple[str | None, Any]] = {}
        for holder in ("metadata", "data", None, "header"):
            if isinstance(inner := records[0] if holder is None else records[0].get(holder), dict):
                self.paths |= {str(key).strip().lower(): (holder, key) for key in inner}

    def get(self, kind: Any, *names: str) -> list[Any] | None:
        """Return the first of these fields that is of the `kind` in every record."""
        for name in filter(self.paths.__contains__, names):
            if name not in self._columns:
                holder, key = self.paths[name]
                inner = (
                    self.records if holder is None else [r.get(holder) or {} for r in self.records]
                )
                values = [each.get(key) for each in inner]
                self._columns[name] = values, set(map(type, values))
            values, kinds = self._columns[name]
            if all(issubclass(found, kind) for found in kinds):
                return values
        return None

    def others(self) -> list[str]:
        """Return the fields of the first record, or of its data, that could hold circuits."""
        first = self.records[0]
        return [
            name
            for name, (holder, key) in self.paths.items()
            if holder in (None, "data") and name != "data" and not NOT_DATA.fullmatch(name)
            if isinstance((first[holder] if holder else first)[key], dict | list)
        ]


def read_list(records: Sequence[Any], at: Place) -> list[Part] | None:
    """Read many records at once, if each holds a count dict and they share all else that tells."""
    if set(map(type, records)) != {dict} or len(set(map(len, records))) > 1:
        return None
    fields = Fields(records)
    named = [name for name in _DATA if name in fields.others()]
    candidates = named[:1] or fields.others()
    dicts = fields.get(dict, *candidates) if len(candidates) == 1 else None
    if not dicts or not are_count_dicts(dicts) or at.search.reading.only or not _alike(fields):
        return None
    order: Sequence[int] = range(len(records))
    # A Result lists its circuits as they were sent, whatever their names.
    if "header" not in records[0] and (names := _names(fields)):
        order = numeric_order(names)
        fields, dicts = Fields([records[row] for row in order]), [dicts[row] for row in order]
    part = Dicts.of(dicts, at.text, step=lambda row: f"[{order[row]}]")
    return _described([part], fields, candidates[0], at)


def read_record(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read one record that names its data, which may be in any form."""
    fields = Fields([record])
    asked = wanted(fields.others(), at.search) if at.search.reading.only else list(_DATA)
    for name in filter(fields.paths.__contains__, _DATA):
        holder, key = fields.paths[name]
        if holder not in (None, "data") or (name not in asked and name in fields.others()):
            continue
        step = f"[{holder!r}]" * bool(holder) + f"[{key!r}]"
        parts = at.find((record[holder] if holder else record)[key], step, bare=name in _SURE)
        if parts:
            return _described(parts, fields, name, at)
    if record.get("success") is False and "results" not in record:
        status = str(record.get("status"))[:200]
        raise TDesignError(f"{at.text}: This circuit failed ({status!r}).")
    return None


def note_origin(parts: list[Part], fields: Fields, at: Place) -> list[Part]:
    """Give parts what the records around them say, unless they know it themselves."""
    backend = fields.get(str, *_BACKENDS)
    shots = fields.get(int, "shots", "num_shots", "n_shots", "repetitions")
    width = fields.get(int, *_WIDTHS)
    jobs = fields.get(str, "job_id")
    if backend and backend[0] and fields.get(str, "backend_name", "backend"):
        at.search.backends[backend[0]] = None
    for part in parts:
        part.backend = part.backend or (backend[0] if backend and backend[0].strip("01") else None)
        part.job_ids = part.job_ids or list(filter(None, jobs or ()))
        if shots and not part.shots:
            part.shots = shots * (part.size // len(shots))
        if width and not part.style.width and 1 < width[0] <= MAX_BITS:
            part.style = part.style._replace(width=width[0])
    if len(parts) == 1 and parts[0].size == len(fields.records):
        parts[0].names = parts[0].names or _names(fields)
    return parts


def _described(parts: list[Part], fields: Fields, field: str, at: Place) -> list[Part]:
    registers, whole = registers_in(fields), len(parts) == 1 and isinstance(parts[0], Dicts)
    for part in parts:
        if field in _SURE:
            part.likely = Likely.SURE
        if field == "measurement_counts" and not (fields.get(str, *_BACKENDS) or [""])[
            0
        ].startswith("ibm"):
            part.style = braket.STYLE
        elif registers and whole:
            part.style = part.style._replace(name="Qiskit's results", order="little")
            part.style = part.style._replace(registers=registers)
    rivals = (name for name in fields.paths if "counts" in name and name != field)
    at.search.passed_over += [name for name in rivals if name in fields.others()]
    if whole and parts[0].size == len(fields.records):
        parts[0].ideal = fields.get(list | np.ndarray, "ideal_probabilities")
    return note_origin(parts, fields, at)


def registers_in(fields: Fields) -> Registers | None:
    """Return the registers that the first record's Qiskit header states."""
    listed = (fields.get(list | tuple, "creg_sizes") or [()])[0]
    registers = tuple((str(name), int(size)) for name, size in listed if size)
    total = sum(size for _, size in registers)
    width = (fields.get(int, "memory_slots") or [0])[0] or total
    if not 0 <= width <= MAX_BITS:
        raise ValueError(f"{width} classical bits")
    return (registers or None) if total == width else (("0", width),)


def _alike(fields: Fields) -> bool:
    telling = ("creg_sizes", "memory_slots", *_BACKENDS, *_WIDTHS)
    columns = (fields.get(object, name) for name in telling)
    return all(each.count(each[0]) == len(each) for each in columns if each)


def _names(fields: Fields) -> list[str] | None:
    columns = (fields.get(str | int, name) for name in _NAMES)
    found = (list(map(str, each)) for each in columns if each)
    return next((names for names in found if _NAME.fullmatch(names[0])), None)
