"""Counts from whatever a user holds."""

from typing import Any

from qiskit_tdesign.counts.assemble import assemble, gather
from qiskit_tdesign.counts.data import Counts
from qiskit_tdesign.counts.records import Finder
from qiskit_tdesign.counts.registers import Reading
from qiskit_tdesign.errors import TDesignError


def as_counts(
    data: Any,
    *,
    num_qubits: int | None = None,
    register: str | int | None = None,
    bit_order: str = "little",
    postselect: str | int | None = None,
) -> Counts:
    """Return `data` as Counts.

    Args:
        data: Counts, an integer array of shape (circuits, 2^n), count dicts in a list or under
            labels, BitArrays, a PrimitiveResult, a Result, or one or more paths. Each entry of
            an array-shaped BitArray is a circuit of its own.
        num_qubits: As for `load_counts`.
        register: As for `load_counts`.
        bit_order: As for `load_counts`.
        postselect: As for `load_counts`.
    """
    reading = Reading(num_qubits, register, bit_order, postselect)
    finder = Finder()
    parts = gather(finder.find(data, "data"))
    if not parts:
        raise TDesignError(_nothing_in(data))
    [counts] = assemble([parts], reading)
    if not finder.metadata:
        return counts
    return counts.replace(metadata=finder.metadata | counts.metadata)


def _nothing_in(data: Any) -> str:
    if callable(getattr(data, "result", None)):
        return "This is a job, not its result. Pass job.result()."
    return (
        f"No circuits: found no counts in this {type(data).__name__}. Pass count dicts such as "
        '[{"01": 7, "10": 9}], an array of shape (circuits, 2^n), a result of Qiskit or a path.'
    )
