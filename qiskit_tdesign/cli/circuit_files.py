"""Circuits from QPY and OpenQASM files."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qiskit_tdesign.counts.files import check_file_size, natural_order
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress

_SUFFIXES = (".qpy", ".qasm", ".qasm2", ".qasm3")
_VERSION_2 = re.compile(r"^\s*(OPENQASM\s+2|include\s+\"qelib1\.inc\")", re.M)
# A million bits or more, which Qiskit would allocate before anything could refuse them.
_HUGE_REGISTER = re.compile(r"\b([qc]reg\s+\w+|qubit|bit)\s*\[\s*\d{7,}")


def load_circuits(paths: Sequence[Path]) -> list[Any]:
    """Return the circuits in these files and folders, each folder in natural order."""
    try:
        files = [file for path in paths for file in _files_in(path)]
        circuits = []
        with progress("Reading circuits", len(files)) as advance:
            for file in files:
                check_file_size(file.stat().st_size, str(file))
                circuits += _parse(file.read_bytes(), file)
                advance(1)
    except OSError as error:
        raise TDesignError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return circuits


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in path.glob("[!.]*") if file.suffix.lower() in _SUFFIXES]
    if not files:
        raise TDesignError(f"No circuits: {path} holds no .qpy or .qasm file.")
    return sorted(files, key=natural_order)


def _parse(data: bytes, file: Path) -> list[Any]:
    from qiskit import qasm2, qasm3, qpy

    is_qpy = data.startswith(b"QISKIT")
    text = "" if is_qpy else data.decode("utf-8-sig", "replace")
    if not is_qpy and not re.search(r"\b(OPENQASM|qreg|qubit)\b", text):
        raise TDesignError(
            f"{file} is neither QPY nor OpenQASM. For saved counts, use the analyze command."
        )
    if _HUGE_REGISTER.search(text):
        raise TDesignError(f"{file}: Too many qubits: it declares a register of over a million.")
    try:
        if is_qpy:
            return list(qpy.load(io.BytesIO(data)))
        if not _VERSION_2.search(text):
            return [qasm3.loads(text)]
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
