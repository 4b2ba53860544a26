"""Counts from whatever a user holds, our own run directories included."""

from collections.abc import Iterable
from typing import Any

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.readers.load import read_data, read_paths
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.runs.layout import saved_counts
from qiskit_tdesign.storage import PathLike


def load_counts(
    path: PathLike | Iterable[PathLike],
    *,
    num_qubits: int | None = None,
    register: str | int | None = None,
    bit_order: str | None = None,
    postselect: str | int | None = None,
    shots: int | None = None,
    only: str | None = None,
) -> Counts:
    """Read saved results: any major SDK's, JSON, printed dicts, tables, NumPy or our own.

    Args:
        path: A file, zip, folder or run directory, or several. Folders are read in natural
            order (run2 before run10), passing over files that hold no counts.
        num_qubits: The width, needed where outcomes are numbers or have lost their leading zeros.
        register: Which bits hold the final measurement, needed where there are several
            registers: a name or number, several joined as "a,b", or some bits as "c[0:5]".
            Other bits are summed over.
        bit_order: "little" if qubit 0 is written rightmost, or "big" if leftmost. By default
            it is the format's own, and Qiskit's "little" for plain bit strings.
        postselect: Mid-circuit bits, named like `register`. Each circuit keeps only the shots of
            one record of them, drawn in proportion to its shots.
        shots: Those behind each circuit's probabilities, where the data do not state them.
        only: A word that picks among files, keys, sheets, columns or backends, such as
            "hardware". "not sim" takes those without the word.

    Raises:
        TDesignError: If a file is damaged, ambiguous or past a limit. It names file and place.
    """
    reading = Reading(num_qubits, register, bit_order, postselect, shots, only)
    return read_paths(path, reading, saved_counts)


def as_counts(data: Any, **reading: Any) -> Counts:
    """Return anything that `analyze` takes as Counts. The options are those of `load_counts`."""
    return read_data(data, Reading(**reading), saved_counts)
