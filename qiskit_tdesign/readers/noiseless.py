"""Noiseless probabilities or amplitudes that a user gives, of all outcomes or only some."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sized
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.data.observed import Words
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.bits import reversed_bits
from qiskit_tdesign.readers.counting import read_keys
from qiskit_tdesign.readers.labels import natural_order
from qiskit_tdesign.readers.load import as_paths
from qiskit_tdesign.readers.outcomes import Style, are_decimal, looks_like_outcome, spell
from qiskit_tdesign.readers.parts import Entries
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.unpacking import check_file_size

_ROUNDING = 1e-3
# A dict with this much of the probability leaves out only outcomes that have none.
_WHOLE = 1 - 1e-6
_WIDEST_WHOLE = 24
_WANTED = "Give each circuit an array of 2^n numbers, or a dict from outcomes to numbers."


class Listed(NamedTuple):
    """The probabilities of some of a circuit's outcomes."""

    outcomes: Words
    chances: Floats


# Gives one circuit's when asked, since all of them may not fit in memory.
Row = Callable[[], Floats | Listed]


def read_ideal(ideal: Any, reading: Reading) -> tuple[list[Row], list[str]]:
    """Return each circuit's noiseless output and, if all have one, its name."""
    ideal = list(ideal) if isinstance(ideal, Iterator) else ideal
    paths = ideal if isinstance(ideal, list | tuple) else [ideal]
    if not isinstance(ideal, Sized | os.PathLike):
        raise TDesignError(f"ideal= cannot be a {type(ideal).__name__}. {_WANTED}")
    if all(isinstance(each, str | os.PathLike) for each in paths):
        files = [file for path in (as_paths(paths) if paths else []) for file in _files(path)]
        found = [each for file in files for each in _in_file(file)]
    else:
        found = _circuits(ideal, "ideal", "") if len(cast(Sized, ideal)) else []
    if not found:
        raise TDesignError(f"ideal= holds no circuits, nor any JSON or .npy file. {_WANTED}")
    rows: list[Row] = [partial(_row, value, place, reading) for value, place, _ in found]
    names = [name for *_, name in found]
    return rows, names if all(names) else []


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (each for each in path.iterdir() if each.suffix.lower() in (".json", ".npy"))
    return sorted((each for each in files if not each.name.startswith(".")), key=natural_order)


def _in_file(path: Path) -> list[tuple[Any, str, str]]:
    is_array = path.suffix.lower() == ".npy"
    if path.exists() and not is_array:
        check_file_size(path.stat().st_size, str(path))
    try:
        if is_array:
            return _circuits(np.load(path, mmap_mode="r"), str(path), path.stem)
        return _circuits(json.loads(path.read_bytes()), str(path), path.stem)
    except (OSError, ValueError, EOFError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or error
        raise TDesignError(f"Cannot read {path} as JSON or .npy: {reason}.") from None


def _circuits(value: Any, place: str, name: str) -> list[tuple[Any, str, str]]:
    """Return each circuit's value, place and name."""
    if isinstance(value, Mapping):
        if all(looks_like_outcome(key) and not _is_circuit(v) for key, v in value.items()):
            return [(value, place, name)]
        return [(each, f"{place}[{key!r}]", str(key)) for key, each in value.items()]
    listed = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 1
    if listed and len(value) and _is_circuit(value[0]):
        return [(each, f"{place}[{at}]", "") for at, each in enumerate(value)]
    return [(value, place, name)]


def _is_circuit(value: Any) -> bool:
    """Two numbers are an amplitude's real and imaginary parts."""
    sized = hasattr(value, "__len__") and not isinstance(value, str)
    return isinstance(value, Mapping) or (sized and len(value) > 2)


def _row(value: Any, place: str, reading: Reading) -> Floats | Listed:
    with located(place):
        if not isinstance(value, Mapping):
            chances = _chances(value, whole=True)
            # An index spells its outcome as the keys of the counts do.
            backwards = reading.bit_order == "big" and len(chances).bit_count() == 1
            return reversed_bits(chances[None])[0] if backwards else chances
        chances, spellings = _chances(list(value.values()), whole=False), list(map(spell, value))
    keys = np.arange(len(spellings))
    part = Entries(
        place=place,
        style=Style(""),
        size=1,
        spellings=spellings,
        circuit=keys * 0,
        key=keys,
        count=keys,
        locate=lambda _: place,
    )
    outcomes, _, ((chosen, *_), *_) = read_keys(part, reading, decimal=are_decimal(spellings))
    outcomes, width = outcomes.astype(np.uint64).reshape(len(keys), -1), len(chosen.outcome)
    if width != reading.circuit_qubits:
        raise TDesignError(
            f"{place}: The keys have {width} bits, and the counts {reading.circuit_qubits}."
        )
    if chances.sum() > _WHOLE and width <= _WIDEST_WHOLE:
        return np.bincount(outcomes[:, 0].astype(int), chances, 1 << width).astype(float)
    if chosen.left_out:
        raise TDesignError(
            f"{place}: The probabilities of only some outcomes do not give those of some of their "
            "bits. Analyse all the bits, or leave ideal= out."
        )
    return Listed(outcomes, chances)


def _chances(values: Any, *, whole: bool) -> Floats:
    """Real numbers are probabilities, unless one is negative or only their squares add up to 1."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "UO":
            texts = [str(each).replace(" ", "") for each in array.ravel()]
            array = np.array(list(map(complex, texts))).reshape(array.shape)
            array = array if any("j" in text for text in texts) else array.real
        array = array @ [1, 1j] if array.shape[1:] == (2,) else array
        if array.ndim != 1 or not array.size or not np.isfinite(array).all():
            raise ValueError
    except (TypeError, ValueError):
        raise TDesignError(f"These are not probabilities or amplitudes. {_WANTED}") from None
    amplitudes = array.dtype.kind == "c" or array.min() < -1e-12
    if amplitudes or abs(array @ array.astype(float) - 1) < _ROUNDING < array.sum() - 1:
        array = np.abs(array).astype(float) ** 2
    if (total := array.sum(dtype=float)) > 1 + _ROUNDING or (whole and total < 1 - _ROUNDING):
        raise TDesignError(
            f"The probabilities add up to {total:.4g}. Give them unscaled, and as a dict if they "
            "are those of only some outcomes."
        )
    return np.asarray(np.maximum(array, 0), float)
