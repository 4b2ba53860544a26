"""Loading a large result, against only parsing it with the usual library.

Run as `python -m benchmarks.readers [--megabytes 200] [--qubits 10] [--only NAME ...]`.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from qiskit.primitives import BitArray, DataBin, SamplerPubResult
from qiskit_ibm_runtime import RuntimeDecoder, RuntimeEncoder

from benchmarks.timing import best_seconds, print_table
from qiskit_tdesign import load_counts

SHOTS = 10_000


class Writer:
    """Each method returns a file's opening, a function that writes circuit i, and its close."""

    def __init__(self, num_qubits: int) -> None:
        self.n, self.rng = num_qubits, np.random.default_rng(0)
        self.bits = np.array([f"{k:0{num_qubits}b}" for k in range(2**num_qubits)], object)
        self.hex = np.array([hex(k) for k in range(2**num_qubits)], object)

    def _row(self):
        return self.rng.multinomial(SHOTS, self.rng.dirichlet(np.ones(2**self.n)))

    def _shots(self):
        return self.rng.permutation(np.repeat(np.arange(2**self.n), self._row()))

    def _dict(self, keys):
        row = self._row()
        seen = self.rng.permutation(np.flatnonzero(row))
        return dict(zip(keys[seen], row[seen].tolist(), strict=True))

    def count_dicts(self):
        """A JSON list of count dicts."""
        return "[", lambda i: "," * bool(i) + json.dumps(self._dict(self.bits)), "]"

    def json_lines(self):
        """A count dict a line."""
        return "", lambda i: json.dumps(self._dict(self.bits)) + "\n", ""

    def result(self):
        """Result.to_dict()."""

        def circuit(i):
            entry = {"data": {"counts": self._dict(self.hex)}, "header": {"memory_slots": self.n}}
            return "," * bool(i) + json.dumps(entry)

        return '{"results": [', circuit, "]}"

    def rest(self):
        """The REST API's samples."""

        def circuit(i):
            register = {"samples": self.hex[self._shots()].tolist(), "num_bits": self.n}
            return "," * bool(i) + json.dumps({"data": {"c": register}})

        return '{"results": [', circuit, "]}"

    def platform(self):
        """A download from IBM Quantum Platform."""

        def circuit(i):
            packed = self._shots().astype(">u2")[:, None].view(np.uint8)[:, -((self.n + 7) // 8) :]
            pub = SamplerPubResult(DataBin(c=BitArray(packed, self.n)))
            return "," * bool(i) + json.dumps(pub, cls=RuntimeEncoder)

        opening = '{"__type__": "PrimitiveResult", "__value__": {"metadata": {}, "pub_results": ['
        return opening, circuit, "]}}"

    def csv_counts(self):
        """One outcome a row."""

        def circuit(i):
            return "".join(f"{i},{key},{n}\n" for key, n in self._dict(self.bits).items())

        return "circuit,bitstring,count\n", circuit, ""

    def csv_shots(self):
        """One shot a row."""
        return "circuit,bitstring", lambda i: f"\n{i},".join(["", *self.bits[self._shots()]]), "\n"

    def csv_circuits(self):
        """One circuit a row."""
        header = ",".join(["circuit", *self.bits]) + "\n"
        return header, lambda i: ",".join(map(str, [i, *self._row().tolist()])) + "\n", ""


def _json(path: Path, **options: object) -> object:
    with path.open() as file:
        return json.load(file, **options)


def _json_lines(path: Path) -> object:
    with path.open() as file:
        return list(map(json.loads, file))


def _pandas(path: Path) -> object:
    return pd.read_csv(path, dtype={"bitstring": str})  # Or the leading zeros are lost.


PEERS: dict[str, dict[str, Callable[[Path], object]]] = {
    "count_dicts": {"json.load": _json},
    "json_lines": {"json.loads": _json_lines},
    "result": {"json.load": _json},
    "rest": {"json.load": _json},
    "platform": {
        "json.load with RuntimeDecoder": lambda path: _json(path, cls=RuntimeDecoder),
        "json.load, arrays left compressed": _json,
    },
    "csv_counts": {"pandas.read_csv": _pandas},
    "csv_shots": {"pandas.read_csv": _pandas},
    "csv_circuits": {"pandas.read_csv": _pandas},
}


def _write(path: Path, parts: tuple[str, Callable[[int], str], str], size: float) -> int:
    opening, circuit, close = parts
    with path.open("w") as file:
        written, num_circuits = file.write(opening), 0
        while written < size:
            written += file.write(circuit(num_circuits))
            num_circuits += 1
        file.write(close)
    return num_circuits


def _rows(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    writer = Writer(options.qubits)
    for name in options.only:
        path = folder / ("data.csv" if name.startswith("csv") else "data.json")
        make = getattr(writer, name)
        num_circuits = _write(path, make(), options.megabytes * 1e6)
        if load_counts(path).shots.tolist() != [SHOTS] * num_circuits:
            raise SystemExit(f"{name} was misread.")
        ours = best_seconds(lambda path=path: load_counts(path), repeats=options.repeats)
        for label, parse in PEERS[name].items():
            theirs = best_seconds(lambda p=path, f=parse: f(p), repeats=options.repeats)
            times = [f"{ours:.2f} s", label, f"{theirs:.2f} s", f"{ours / theirs:.2f}"]
            yield [make.__doc__.rstrip("."), f"{num_circuits:,}", *times]


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--qubits", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS))
    with tempfile.TemporaryDirectory() as folder:
        headings = ["File", "Circuits", "load_counts", "Usual library", "Its time", "Ratio"]
        print_table(headings, _rows(parser.parse_args(), Path(folder)))


if __name__ == "__main__":
    main()
