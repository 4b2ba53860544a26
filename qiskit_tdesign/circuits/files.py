"""Circuits from QPY and OpenQASM files."""

import io
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qiskit_tdesign.circuits.dialects import from_braket, from_hqslib, with_sorted_parameters
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.progress import progress
from qiskit_tdesign.readers.labels import AUTOMATIC_NAME, natural_order
from qiskit_tdesign.storage import PathLike
from qiskit_tdesign.unpacking import check_file_size

_SUFFIXES = (".qpy", ".qasm", ".qasm2", ".qasm3")
_QASM = re.compile(rb"^\W{0,3}(OPENQASM\s+\d|qreg\s+\w+\s*\[|qubit\b[^\n{]*;)", re.M)
_VERSION_2 = re.compile(r"^\s*(OPENQASM\s+2|include\s+\"(qelib1|hqslib1\w*)\.inc\")", re.M)
# A million bits or more, which Qiskit would allocate before anything could refuse them.
_HUGE = 10**6
_HUGE_REGISTER = re.compile(r"\b([qc]reg\s+\w+|qubit|bit)\s*\[\s*\d{7,}")
# From this version, a QPY file lists where each circuit starts.
_QPY_WITH_TABLE = 16


def load_circuits(paths: Sequence[PathLike]) -> list[Any]:
    """Return the circuits in these files and folders, each folder in natural order.

    A circuit that is alone in its file, and has no name, takes the file's.
    """
    if any("OPENQASM " in str(path) for path in paths):
        raise TDesignError("Pass the path of an OpenQASM file, or a QuantumCircuit, not the text.")
    try:
        files = [file for path in paths for file in _files_in(Path(path).expanduser())]
        circuits = []
        with progress("Reading circuits", len(files)) as advance:
            for file in files:
                check_file_size(file.stat().st_size, str(file))
                found = _parse(file.read_bytes(), file)
                if len(found) == 1 and AUTOMATIC_NAME.fullmatch(found[0].name):
                    found[0].name = file.stem
                circuits += found
                advance(1)
    except OSError as error:
        raise TDesignError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return circuits


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list(filter(_holds_circuits, path.glob("[!.]*")))
    if not files:
        raise TDesignError(f"No circuits: {path} holds no QPY or OpenQASM file.")
    return sorted(files, key=natural_order)


def _holds_circuits(file: Path) -> bool:
    if file.suffix.lower() != ".txt" or not file.is_file() or file.stem.lower() == "readme":
        return file.suffix.lower() in _SUFFIXES
    with file.open("rb") as text:
        return bool(_QASM.search(text.read(2**12)))


def _most_bits(data: bytes) -> int:
    """Return the most qubits or clbits that a QPY file's headers declare, as far as they show."""
    from qiskit.qpy import formats

    try:
        header = formats.FILE_HEADER_V10(*struct.unpack_from(formats.FILE_HEADER_V10_PACK, data))
        starts = (formats.FILE_HEADER_V10_SIZE + formats.TYPE_KEY_SIZE,)
        if header.qpy_version >= _QPY_WITH_TABLE:
            starts = struct.unpack_from(f"!{header.num_programs}Q", data, *starts)
        fields = (struct.unpack_from(formats.CIRCUIT_HEADER_V12_PACK, data, at) for at in starts)
        found = [formats.CIRCUIT_HEADER_V12(*each) for each in fields if header.qpy_version >= 12]
    except (struct.error, OverflowError):
        return 0  # Qiskit says what is wrong.
    return max((max(each.num_qubits, each.num_clbits) for each in found), default=0)


def _parse(data: bytes, file: Path) -> list[Any]:
    from qiskit import qasm2, qasm3, qpy

    is_qpy = data.startswith(b"QISKIT")
    text = "" if is_qpy else data.decode("utf-8-sig", "replace")
    if not is_qpy and not re.search(r"\b(OPENQASM|qreg|qubit)\b", text):
        raise TDesignError(
            f"{file} is neither QPY nor OpenQASM. For saved counts, use the analyze command."
        )
    if _HUGE_REGISTER.search(text) or (is_qpy and _most_bits(data) >= _HUGE):
        raise TDesignError(
            f"{file}: Too many qubits: it declares over a million bits, or is damaged."
        )
    with located(file):
        text = from_hqslib(text) if (is_version_2 := _VERSION_2.search(text)) else from_braket(text)
    try:
        if is_qpy:
            return list(qpy.load(io.BytesIO(data)))
        if not is_version_2:
            return [qasm3.loads(with_sorted_parameters(text))]
        # The gates that Qiskit itself writes, such as sx and rzz, are not in the standard's list.
        gates = qasm2.LEGACY_CUSTOM_INSTRUCTIONS
        return [qasm2.loads(text, include_path=[file.parent], custom_instructions=gates)]
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # Qiskit's parsers fail in many ways, Rust panics among them.
        fault = str(getattr(error, "message", error)).removeprefix("<input>:")[:300]
        raise TDesignError(
            f"{file} is not valid {'QPY' if is_qpy else 'OpenQASM'} "
            f"({fault or type(error).__name__}). Export it again."
        ) from None
