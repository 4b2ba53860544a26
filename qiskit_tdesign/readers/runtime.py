"""The shapes in which IBM Quantum Platform saves results, read without its decoder.

That decoder imports and builds whatever a file names, so it is safe only for trusted input.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.decoding import Allowance, read_npy, unpack_base64
from qiskit_tdesign.readers.outcomes import MAX_BITS
from qiskit_tdesign.readers.shots import PackedBits, Shots
from qiskit_tdesign.readers.tallies import CountDict

_FLIPS = "measurement_flips."


def encoded_bit_array(record: Mapping[str, Any], allowance: Allowance) -> PackedBits:
    """Read a BitArray that RuntimeEncoder wrote."""
    value = record["__value__"]
    return PackedBits(encoded_array(value["array"], allowance), int(value["num_bits"]))


def encoded_array(record: Mapping[str, Any], allowance: Allowance) -> NDArray[Any]:
    """Read an array that RuntimeEncoder wrote."""
    return read_npy(unpack_base64(record["__value__"]), allowance)


def encoded_data_bin(value: Mapping[str, Any], place: str, allowance: Allowance) -> Shots:
    """Read the registers of a DataBin that RuntimeEncoder wrote."""
    fields = {
        name: field
        for name, field in value["fields"].items()
        if isinstance(field, Mapping) and field.get("__type__") == "BitArray"
    }
    return pub_shots({name: encoded_bit_array(fields[name], allowance) for name in fields}, place)


def pub_shots(registers: Mapping[str, PackedBits], place: str) -> Shots:
    """Return a PUB's shots, or refuse a PUB that has none."""
    measured = {name: bits for name, bits in registers.items() if bits.num_bits}
    if not measured:
        raise TDesignError(
            "This result holds no measured bits. Use a Sampler's result, not an Estimator's, of "
            "circuits that end in measurements."
        )
    return Shots(measured, place)


def executor_arrays(
    item: Mapping[str, Any], version: str, allowance: Allowance
) -> dict[str, NDArray[Any]]:
    """Read the Boolean tensors of one item of an Executor result."""
    arrays = {}
    for name, tensor in item["results"].items():
        if tensor["dtype"] == "bool":
            num_bits = abs(math.prod(tensor["shape"]))
            allowance.spend(num_bits)
            size = (num_bits + 7) // 8
            # Tensors are deflated from version 1 of the schema on.
            stream = unpack_base64(tensor["data"], size if version.startswith("v0.") else None)
            packed = np.frombuffer(stream.read(size), np.uint8).reshape(size)
            bits = np.unpackbits(packed, count=num_bits, bitorder="little")
            arrays[name] = bits.reshape(tensor["shape"])
    return arrays


def executor_shots(arrays: Mapping[str, NDArray[Any]], passthrough: Any, place: str) -> Shots:
    """Return an Executor item's shots, with any twirling undone as the Sampler would."""
    processor = passthrough.get("post_processor") if isinstance(passthrough, Mapping) else None
    registers = {}
    for name, bits in arrays.items():
        if name.startswith(_FLIPS) or name == "pauli_signs":
            continue
        if _FLIPS + name in arrays:
            bits = bits ^ arrays[_FLIPS + name]
        if processor and processor.get("twirling"):
            # The first axis holds randomisations of one circuit, which are more of its shots.
            bits = np.moveaxis(bits, 0, -3).reshape(*bits.shape[1:-2], -1, bits.shape[-1])
        registers[name] = PackedBits.from_bits(bits)
    twirled = arrays.keys() != registers.keys() and not (processor and processor.get("twirling"))
    return replace(pub_shots(registers, place), twirled=twirled)


def is_rest_data(record: Mapping[Any, Any]) -> bool:
    """Whether `record` maps register names to their samples, as the REST API's results do."""
    return all(
        isinstance(register, Mapping) and "samples" in register and "num_bits" in register
        for register in record.values()
    )


def rest_circuits(record: Mapping[str, Any], place: str) -> Iterator[CountDict]:
    """Yield the circuits of one PUB of a REST result."""
    registers = tuple((name, int(register["num_bits"])) for name, register in record.items())
    for _, size in registers:
        if not 0 < size <= MAX_BITS:
            raise ValueError(f"a register of {size} bits")

    def circuits(samples: list[Any], place: str) -> Iterator[CountDict]:
        if samples[0] and isinstance(samples[0][0], list):  # A PUB with a shape.
            for index, entry in enumerate(zip(*samples, strict=True)):
                yield from circuits(list(entry), f"{place}[{index}]")
        elif len(samples) == 1:
            yield CountDict(Counter(samples[0]), place, registers)
        else:
            shots = Counter(zip(*samples, strict=True))
            joined = {_join(values, registers): count for values, count in shots.items()}
            yield CountDict(joined, place, registers)

    return circuits([register["samples"] for register in record.values()], place)


def _join(values: tuple[str, ...], registers: tuple[tuple[str, int], ...]) -> int:
    joined = 0
    for value, (_, size) in zip(values[::-1], registers[::-1], strict=True):
        number = int(value, 16)
        if number >> size:
            raise ValueError(f"{value} is not an outcome of {size} bits")
        joined = joined << size | number
    return joined
