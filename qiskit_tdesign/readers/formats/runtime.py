"""Qiskit's samplers' results, and the shapes in which IBM Quantum Platform saves them.

The Runtime's decoder imports and builds whatever a file names, so it is not used.
"""

import io
import math
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np

from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.bits import PackedBits
from qiskit_tdesign.readers.outcomes import MAX_BITS, Style
from qiskit_tdesign.readers.parts import Dicts, Likely, Part, Place, Shots
from qiskit_tdesign.unpacking import read_npy

_STYLE = Style("Qiskit's results", "little")
_FLIPS = "measurement_flips."


def read_result(result: Any, at: Place) -> list[Part] | None:
    """Read a BitArray, a DataBin or an Executor's result by its attributes, with no import."""
    if hasattr(result, "passthrough_data"):
        items = [{name: a for name, a in item.items() if a.dtype == bool} for item in result]
        return list(_executor_items(items, result.passthrough_data, at))
    if hasattr(result, "num_bits") and hasattr(result, "array"):
        fields = {"0": result}
    elif hasattr(result, "shape") and hasattr(result, "items"):
        fields = {name: bits for name, bits in result.items() if hasattr(bits, "num_bits")}
    else:
        return None
    packed = {name: PackedBits(bits.array, bits.num_bits) for name, bits in fields.items()}
    return [Shots.of(packed, at.text, _STYLE)]


def read_encoded(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read what RuntimeEncoder wrote."""
    if "__type__" not in record or "__value__" not in record:
        return None
    kind, value = record["__type__"], record["__value__"]
    if kind not in ("DataBin", "BitArray"):
        if not isinstance(value, Mapping):
            return []
        return at.find(value.get("data", value) if kind == "SamplerPubResult" else value)
    packed = {}
    for name, field in (value["fields"] if kind == "DataBin" else {"0": record}).items():
        if isinstance(field, Mapping) and field.get("__type__") == "BitArray":
            stream = _unpacked(field["__value__"]["array"]["__value__"])
            with located(at.text):
                array = read_npy(stream, at.search.allowance.spend)
            packed[name] = PackedBits(array, int(field["__value__"]["num_bits"]))
    return [Shots.of(packed, at.text, _STYLE)]


def read_executor(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read the Boolean tensors of an Executor's saved result."""
    match record:
        case {"schema_version": version, "data": [{"results": dict()}, *_] as items}:
            deflated = not str(version).startswith("v0.")
        case _:
            return None

    def bits(tensor: Mapping[str, Any]) -> Any:
        num_bits = abs(math.prod(tensor["shape"]))
        with located(at.text):
            at.search.allowance.spend(num_bits)
        size = (num_bits + 7) // 8
        data = _unpacked(tensor["data"], None if deflated else size).read(size)
        packed = np.frombuffer(data, np.uint8).reshape(size)
        return np.unpackbits(packed, count=num_bits, bitorder="little").reshape(tensor["shape"])

    arrays = [
        {name: bits(each) for name, each in item["results"].items() if each["dtype"] == "bool"}
        for item in items
    ]
    return list(_executor_items(arrays, record.get("passthrough_data"), at))


def _executor_items(items: list[Any], passthrough: Any, at: Place) -> Iterator[Part]:
    """Yield each item's shots, with any twirling undone as the Sampler would."""
    processor = passthrough.get("post_processor") if isinstance(passthrough, Mapping) else None
    joined = processor and processor.get("twirling")
    for index, arrays in enumerate(items):
        registers = {}
        for name, bits in arrays.items():
            if name.startswith(_FLIPS) or name == "pauli_signs":
                continue
            if _FLIPS + name in arrays:
                bits = bits ^ arrays[_FLIPS + name]
            if joined:  # The first axis holds randomisations of a circuit, which are more shots.
                bits = np.moveaxis(bits, 0, -3).reshape(*bits.shape[1:-2], -1, bits.shape[-1])
            registers[name] = PackedBits.of(bits[..., ::-1])
        shots = Shots.of(registers, f"{at.text}[{index}]", _STYLE)
        shots.twirled = arrays.keys() != registers.keys() and not joined
        yield shots


def read_samples(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read one PUB of the REST API, which maps its registers' names to their samples in hex."""
    if not all(isinstance(r, dict) and "samples" in r and "num_bits" in r for r in record.values()):
        return None
    sizes = {name: int(register["num_bits"]) for name, register in record.items()}
    if not all(0 < size <= MAX_BITS for size in sizes.values()):
        raise ValueError(f"registers of {list(sizes.values())} bits")

    def written(values: tuple[str, ...]) -> str:
        pairs = zip(values, sizes.values(), strict=True)
        return "".join(reversed([f"{int(value, 16):0{size}b}" for value, size in pairs]))

    def circuits(samples: Any) -> Iterator[dict[str, int]]:
        if samples[0] and isinstance(samples[0][0], list):  # A PUB with a shape.
            for entry in zip(*samples, strict=True):
                yield from circuits(entry)
        elif len(samples) == 1:
            yield dict(Counter(samples[0]))
        else:
            yield {written(shot): n for shot, n in Counter(zip(*samples, strict=True)).items()}

    dicts = list(circuits([register["samples"] for register in record.values()]))
    style = _STYLE._replace(registers=tuple(sizes.items()))
    return [Dicts.of(dicts, at.text, style=style, likely=Likely.SURE)]


def read_quasi_distributions(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read a V1 sampler's result. Its keys are numbers, unless some are padded as bits are."""
    if "quasi_dists" not in record:
        return None
    dicts = list(record["quasi_dists"])
    if all(str(key) == "0" or str(key)[0] != "0" for each in dicts for key in each):
        dicts = [{int(key): weight for key, weight in each.items()} for each in dicts]
    about = zip(dicts, record.get("metadata") or [{}] * len(dicts), strict=True)
    shots = [each.get("shots", at.search.reading.shots) for _, each in about]
    if not all(shots):
        raise TDesignError(f"{at.text}: Without 'shots' in its 'metadata' this gives no counts.")
    known = {"shots": shots, "step": "[{}]".format}
    return [Dicts.of(dicts, f"{at.text}['quasi_dists']", style=_STYLE, **known)]


def _unpacked(text: str, size: int | None = None) -> IO[bytes]:
    """Return a stream of base64's bytes, inflated as far as they are read unless `size` long."""
    import pybase64

    data = pybase64.b64decode(text)
    return io.BytesIO(data) if len(data) == size else _Inflating(data)  # type: ignore[return-value]


class _Inflating:
    def __init__(self, data: bytes) -> None:
        self._data, self._inflater = data, zlib.decompressobj()

    def read(self, size: int) -> bytes:
        chunk = self._inflater.decompress(self._data, size) if size else b""
        self._data = self._inflater.unconsumed_tail
        return chunk
