"""`load_counts` against the usual parser and a plain loop, which check nothing.

Run as `python -m benchmarks.readers [--sizes 3x500 10x2000] [--only NAME ...]`.
"""

import argparse
import csv
import json
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from qiskit.primitives import BitArray, DataBin, PrimitiveResult, SamplerPubResult
from qiskit_ibm_runtime import RuntimeDecoder, RuntimeEncoder

from benchmarks.timing import best_seconds, print_table
from qiskit_tdesign import load_counts

SHOTS = 1000
FORMATS = {}


def saved_as(label):
    """Register a function that saves a table, and returns its path and the plain way to read it."""
    return lambda save: FORMATS.setdefault(save.__name__, (label, save))


def _width(table):
    return table.shape[1].bit_length() - 1


def _dicts(table, spell=None):
    keys = [spell(k) if spell else f"{k:0{_width(table)}b}" for k in range(table.shape[1])]
    return [{keys[k]: int(row[k]) for k in np.flatnonzero(row)} for row in table]


def _shots(row):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(row)), row))


def _bits(row):
    return _shots(row)[:, None] >> np.arange(len(row).bit_length() - 1) & 1


def _json(folder, value, name="data.json", **options):
    (folder / name).write_text(json.dumps(value, **options))
    return folder / name


def _load(path, **options):
    with path.open() as file:
        return json.load(file, **options)


def _each_file(folder):
    return map(_load, sorted(folder.iterdir(), key=lambda file: int(file.stem)))


def _loop(dicts, like, number=lambda key: int(key, 2)):
    table = np.zeros(like.shape, int)
    for row, counts in zip(table, dicts, strict=True):
        row[[number(key) for key in counts]] = list(counts.values())
    return table


def _of_bits(arrays, like):
    powers = 1 << np.arange(_width(like))
    return np.array([np.bincount(bits @ powers, minlength=like.shape[1]) for bits in arrays])


@saved_as("A list of count dicts")
def _listed(table, folder):
    path = _json(folder, _dicts(table))
    return path, lambda: _loop(_load(path), table)


@saved_as("Count dicts under labels")
def _labelled(table, folder):
    path = _json(folder, {f"circuit_{at}": each for at, each in enumerate(_dicts(table))})
    return path, lambda: _loop(_load(path).values(), table)


@saved_as("A count dict a line")
def _lines(table, folder):
    (path := folder / "data.jsonl").write_text("\n".join(map(json.dumps, _dicts(table))))
    return path, lambda: _loop(map(json.loads, path.read_text().splitlines()), table)


@saved_as("A count dict a file")
def _files(table, folder):
    for at, each in enumerate(_dicts(table)):
        _json(folder, each, f"{at}.json")
    return folder, lambda: _loop(_each_file(folder), table)


@saved_as("Qiskit's Result")
def _result(table, folder):
    header = {"memory_slots": _width(table), "creg_sizes": [["c", _width(table)]]}
    results = [
        {
            "shots": SHOTS,
            "success": True,
            "data": {"counts": c},
            "header": header | {"name": f"c{i}"},
        }
        for i, c in enumerate(_dicts(table, hex))
    ]
    path = _json(folder, {"results": results})

    def plain():
        dicts = (each["data"]["counts"] for each in _load(path)["results"])
        return _loop(dicts, table, lambda key: int(key, 16))

    return path, plain


@saved_as("An IBM download")
def _platform(table, folder):
    arrays = (BitArray.from_bool_array(_bits(row) == 1, "little") for row in table)
    result = PrimitiveResult([SamplerPubResult(DataBin(c=each)) for each in arrays])
    path = _json(folder, result, cls=RuntimeEncoder)

    def plain():
        pubs = _load(path, cls=RuntimeDecoder)
        return _of_bits((pub.data.c.to_bool_array("little") for pub in pubs), table)

    return path, plain


@saved_as("Braket's tasks")
def _braket(table, folder):
    for at, row in enumerate(table):
        task = {"measurements": _bits(row).tolist(), "measuredQubits": [*range(_width(table))]}
        _json(folder, task, f"{at}.json")
    return folder, lambda: _of_bits(
        (np.array(t["measurements"]) for t in _each_file(folder)), table
    )


@saved_as("Cirq's results")
def _cirq(table, folder):
    shape = [SHOTS, 1, _width(table)]
    for at, row in enumerate(table):
        packed = {"packed_digits": np.packbits(_bits(row)).tobytes().hex(), "binary": True}
        result = {"cirq_type": "ResultDict", "records": {"m": packed | {"shape": shape}}}
        _json(folder, result, f"{at}.json")

    def bits(result):
        packed = np.frombuffer(bytes.fromhex(result["records"]["m"]["packed_digits"]), np.uint8)
        return np.unpackbits(packed)[: SHOTS * shape[2]].reshape(SHOTS, -1)

    return folder, lambda: _of_bits(map(bits, _each_file(folder)), table)


@saved_as("Quantinuum's shots")
def _quantinuum(table, folder):
    keys = np.array([f"{k:0{_width(table)}b}" for k in range(table.shape[1])])
    path = _json(folder, [{"c": keys[_shots(row)].tolist()} for row in table])
    return path, lambda: _loop((Counter(each["c"]) for each in _load(path)), table)


@saved_as("IonQ's probabilities")
def _ionq(table, folder):
    weights = [{k: n / SHOTS for k, n in each.items()} for each in _dicts(table, str)]
    about = {"shots": SHOTS, "qubits": _width(table)}
    path = _json(folder, [about | {"probabilities": each} for each in weights])

    def counts(job):
        return {key: round(p * job["shots"]) for key, p in job["probabilities"].items()}

    return path, lambda: _loop(map(counts, _load(path)), table, int)


def _rows_loop(rows, like):
    table = np.zeros(like.shape, int)
    for row in rows:
        table[int(row["circuit"]), int(row["bitstring"], 2)] = int(row["count"])
    return table


def _long(table):
    rows = ((at, *entry) for at, each in enumerate(_dicts(table)) for entry in each.items())
    return [dict(zip(("circuit", "bitstring", "count"), row, strict=True)) for row in rows]


@saved_as("Long-form records")
def _records(table, folder):
    path = _json(folder, _long(table))
    return path, lambda: _rows_loop(_load(path), table)


@saved_as("CSV, an outcome a row")
def _csv(table, folder):
    lines = (",".join(map(str, row.values())) for row in _long(table))
    (path := folder / "data.csv").write_text("\n".join(["circuit,bitstring,count", *lines]))
    return path, lambda: _rows_loop(csv.DictReader(path.read_text().splitlines()), table)


def _ratio(save, size, repeats):
    num_qubits, num_circuits = map(int, size.split("x"))
    rng = np.random.default_rng(0)
    table = rng.multinomial(SHOTS, rng.dirichlet(np.ones(2**num_qubits), num_circuits))
    with tempfile.TemporaryDirectory() as folder:
        path, plain = save(table, Path(folder))
        ours = partial(load_counts, path)
        if not (np.array_equal(ours(), table) and np.array_equal(plain(), table)):
            raise SystemExit(f"{save.__name__} was misread.")
        times = [[best_seconds(way, repeats=1) for way in (ours, plain)] for _ in range(repeats)]
    ours, theirs = np.min(times, axis=0)
    return f"{theirs / ours:.1f}× ({1000 * ours:.3g} ms)"


def main() -> None:
    """Print how many times faster `load_counts` is, by qubits × circuits."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["3x20", "3x500", "7x500", "10x2000"])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=[name[1:] for name in FORMATS])
    options = parser.parse_args()
    chosen = [FORMATS[f"_{name}"] for name in options.only] if options.only else FORMATS.values()
    rows = (
        [label, *(_ratio(save, size, options.repeats) for size in options.sizes)]
        for label, save in chosen
    )
    print_table(["Saved as", *(size.replace("x", " × ") for size in options.sizes)], rows)


if __name__ == "__main__":
    main()
