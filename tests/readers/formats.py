"""The same counts, saved in every way that the readers know.

Each writer takes a table of shape (circuits, 2^n) and a folder, and returns the path to load. Where
a library defines the format, that library writes it.
"""

import csv
import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from ibm_quantum_schemas.executor import version_0_1, version_2_0
from qiskit.primitives import BitArray, DataBin, PrimitiveResult, SamplerPubResult
from qiskit.result import Result
from qiskit_ibm_runtime import RuntimeEncoder

from qiskit_tdesign import Counts

WRITERS = {}
# Formats that spell outcomes as bare numbers, and so need to be told the width.
NEED_WIDTH = {"hex_dicts", "int_key_dicts", "printed_int_keys", "quasi", "csv_eaten_zeros"}
# Formats that write qubit 0 first.
LEFTMOST = {"cirq", "braket", "braket_probabilities", "braket_counts", "pytket", "pytket_counts"}
LEFTMOST |= {"azure", "azure_histograms", "tuple_keys", "printed_tuples", "qsystem", "csv_qubits"}


def writer(function):
    WRITERS[function.__name__] = function
    return function


def width(table):
    return table.shape[1].bit_length() - 1


def dicts(table, spell=None):
    spell = spell or (lambda outcome: f"{outcome:0{width(table)}b}")
    return [{spell(k): int(n) for k, n in enumerate(row) if n} for row in table]


def shots(row):
    return np.repeat(np.arange(len(row)), row).tolist()


def bits(row):
    return (np.array(shots(row))[:, None] >> np.arange(len(row).bit_length() - 1) & 1).astype(bool)


def bit_arrays(table):
    return [BitArray.from_samples(shots(row), width(table)) for row in table]


def primitive_result(table):
    return PrimitiveResult([SamplerPubResult(DataBin(c=each)) for each in bit_arrays(table)])


def result_dict(table, field="counts"):
    header = {"name": "same", "memory_slots": width(table), "creg_sizes": [["c", width(table)]]}
    data = dicts(table, hex) if field == "counts" else [[*map(hex, shots(row))] for row in table]
    results = [
        {"shots": int(row.sum()), "success": True, "header": header, "data": {field: each}}
        for row, each in zip(table, data, strict=True)
    ]
    record = {"backend_name": "chip", "backend_version": "1", "job_id": "j1", "success": True}
    return Result.from_dict({**record, "results": results}).to_dict()


def executor_json(items, schema=version_2_0, **fields):
    tensor = schema.QuantumProgramResultItemModel.model_fields["results"].annotation.__args__[1]
    data = [
        {
            "results": {name: tensor.from_numpy(array) for name, array in item.items()},
            "metadata": None if schema is version_0_1 else {},
        }
        for item in items
    ]
    model = schema.QuantumProgramResultModel(data=data, metadata={"chunk_timing": []}, **fields)
    return model.model_dump_json()


def save(folder, name, text):
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def save_json(folder, value, **options):
    return save(folder, "data.json", json.dumps(value, **options))


def save_csv(folder, rows, name="data.csv", encoding="utf-8", **dialect):
    with Path(folder, name).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return Path(folder, name)


def long_rows(table, spell=None):
    return [[i, key, n] for i, each in enumerate(dicts(table, spell)) for key, n in each.items()]


@writer
def ibm_encoded(table, folder):
    return save_json(folder, primitive_result(table), cls=RuntimeEncoder, indent=2)


@writer
def ibm_string_in_json(table, folder):
    return save_json(folder, json.dumps(primitive_result(table), cls=RuntimeEncoder))


@writer
def ibm_string_in_field(table, folder):
    text = json.dumps(primitive_result(table), cls=RuntimeEncoder)
    return save_json(folder, {"id": "j1", "result": text})


@writer
def ibm_zip(table, folder):
    info = {"id": "j1", "backend": "ibm_chip", "params": {"pubs": [[{"0": 1}, None, 100]]}}
    with zipfile.ZipFile(folder / "job.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("job-j1-info.json", json.dumps(info))
        archive.write(ibm_encoded(table, folder), "job-j1-result.json")
        archive.writestr("__MACOSX/._job-j1-result.json", b"\0\5\26\7")
    return folder / "job.zip"


@writer
def ibm_executor(table, folder):
    return save(folder, "data.json", executor_json([{"c": bits(row)} for row in table]))


@writer
def ibm_executor_first_schema(table, folder):
    items = [{"c": bits(row)} for row in table]
    return save(folder, "data.json", executor_json(items, version_0_1))


@writer
def ibm_rest(table, folder):
    registers = [{"samples": [*map(hex, shots(row))], "num_bits": width(table)} for row in table]
    return save_json(folder, {"results": [{"data": {"c": each}} for each in registers]})


@writer
def result(table, folder):
    return save_json(folder, result_dict(table))


@writer
def result_memory(table, folder):
    return save_json(folder, result_dict(table, "memory"))


@writer
def results_listed(table, folder):
    return save_json(folder, [result_dict(row[None]) for row in table])


@writer
def results_nested(table, folder):
    return save_json(folder, {"note": "x", "runs": {"monday": [result_dict(table)]}})


@writer
def experiment_records(table, folder):
    records = [{"counts": each, "metadata": {"qubits": [0, 1]}} for each in dicts(table)]
    return save_json(folder, records)


@writer
def quasi(table, folder):
    weights = [{k: n / row.sum() for k, n in enumerate(row) if n} for row in table]
    metadata = [{"shots": int(row.sum())} for row in table]
    return save_json(folder, {"quasi_dists": weights, "metadata": metadata})


@writer
def listed_dicts(table, folder):
    return save_json(folder, dicts(table))


@writer
def labelled_dicts(table, folder):
    return save_json(folder, dict(enumerate(dicts(table))), indent=1)


@writer
def hex_dicts(table, folder):
    return save_json(folder, dicts(table, hex))


@writer
def int_key_dicts(table, folder):
    # Outcome 2 shows that the keys are in base ten.
    return save_json(folder, [{2: 0} | each for each in dicts(table, int)])


@writer
def json_with_bom_and_crlf(table, folder):
    text = json.dumps(dicts(table), indent=2).replace("\n", "\r\n")
    return save(folder, "data.json", "\ufeff" + text)


@writer
def json_gzipped(table, folder):
    (folder / "data.json.gz").write_bytes(gzip.compress(json.dumps(dicts(table)).encode()))
    return folder / "data.json.gz"


@writer
def json_lines(table, folder):
    return save(folder, "data.jsonl", "\r\n\r\n".join(map(json.dumps, dicts(table))) + "\n")


@writer
def printed_list(table, folder):
    return save(folder, "data.txt", f"counts = {dicts(table)}")


@writer
def printed_log(table, folder):
    lines = [f"Circuit {i}: {each}" for i, each in enumerate(dicts(table))]
    return save(folder, "data.txt", "\n".join(["Running...", *lines, "Done"]))


@writer
def printed_int_keys(table, folder):
    numpy_values = [{k: np.int64(n) for k, n in each.items()} for each in dicts(table, int)]
    return save(folder, "data.txt", repr(numpy_values))


@writer
def printed_folder(table, folder):
    for i, each in enumerate(dicts(table)):
        save(folder, f"runs/run{5 * i}.txt", str(each))
    save(folder, "runs/README.txt", "For example {'01': 3}")
    save(folder, "runs/LICENSE", "Do as you please.")
    save(folder, "runs/plot.png", "")
    return folder / "runs"


@writer
def csv_long(table, folder):
    return save_csv(folder, [["circuit", "bitstring", "count"], *long_rows(table)])


@writer
def csv_long_without_header(table, folder):
    return save_csv(folder, long_rows(table))


@writer
def tsv_quoted_and_reordered(table, folder):
    rows = [[n, f"'{key}'", f"qv {i}", n / 7] for i, key, n in long_rows(table)]
    header = ["Counts", "Bit String", "Circuit ID", "Probability"]
    return save_csv(folder, [header, *rows], "data.tsv", delimiter="\t")


@writer
def csv_from_a_spreadsheet(table, folder):
    rows = [[i, f'="{key}"', n] for i, key, n in long_rows(table)]
    top = [["Results", "", ""], ["", "", ""], ["CIRCUIT", "BITSTRING", "COUNT"]]
    end = [["Total", "", table.sum()], ["", "", ""]]
    rows = [*top, rows[0], [], ["", "", ""], *rows[1:], *end]
    return save_csv(folder, rows, encoding="utf-8-sig", delimiter=";")


@writer
def csv_eaten_zeros(table, folder):
    rows = long_rows(table, "{:b}".format)
    unseen = [[len(table) - 1, f"{k:b}", 0] for k in (0, 2) if not table[-1, k]]
    return save_csv(folder, [["circuit", "bitstring", "count"], *rows, *unseen])


@writer
def csv_shots(table, folder):
    rows = [[i, f"{k:0{width(table)}b}"] for i, row in enumerate(table) for k in shots(row)]
    return save_csv(
        folder, [["shot", "circuit", "bitstring"], *([n, *r] for n, r in enumerate(rows))]
    )


@writer
def csv_wide(table, folder):
    header = ["", *(f"{k:0{width(table)}b}" for k in range(table.shape[1]))]
    return save_csv(folder, [header, *([f"c{i}", *row] for i, row in enumerate(table))])


@writer
def csv_wide_with_gaps(table, folder):
    header = [*(f"{k:0{width(table)}b}" for k in range(table.shape[1]))][::-1]
    rows = [[f"{n}.0" if n else "" for n in row[::-1]] for row in table]
    return save_csv(folder, [header, [], *rows], delimiter=";")


@writer
def csv_wide_numbered(table, folder):
    return save_csv(folder, [["", *range(table.shape[1])], *([i, *r] for i, r in enumerate(table))])


@writer
def csv_of_dicts(table, folder):
    return save_csv(folder, [["circuit", "counts"], *enumerate(dicts(table))])


@writer
def savetxt(table, folder):
    np.savetxt(folder / "data.txt", table)
    return folder / "data.txt"


@writer
def npy(table, folder):
    np.save(folder / "data.npy", np.asfortranarray(table))
    return folder / "data.npy"


@writer
def npz(table, folder):
    np.savez_compressed(folder / "data.npz", counts=table, angles=np.ones((3, 4)))
    return folder / "data.npz"


@writer
def npz_of_rows(table, folder):
    np.savez(folder / "data.npz", *table)
    return folder / "data.npz"


@writer
def saved_counts(table, folder):
    Counts(table).save(folder / "data.json")
    return folder / "data.json"


@writer
def run_directory(table, folder):
    run = {"format": "qiskit-tdesign/run", "version": 1, "num_circuits": len(table)}
    save(folder, "run/run.json", json.dumps(run))
    (folder / "run/counts").mkdir()
    for i, row in enumerate(table):
        Counts(row[None]).save(folder / f"run/counts/{5 * i}.json")
    return folder / "run"


def bit_lists(row):
    return bits(row).astype(int).tolist()


def tuple_dicts(table, form=tuple):
    return dicts(table, lambda k: form(k >> qubit & 1 for qubit in range(width(table))))


def left_first(table):
    return dicts(table, lambda k: f"{k:0{width(table)}b}"[::-1])


def cirq_result(**arrays):
    records = {
        key: {"packed_digits": np.packbits(a).tobytes().hex(), "binary": True, "shape": a.shape}
        for key, a in arrays.items()
    }
    return {"cirq_type": "ResultDict", "records": records}


def braket_task(row, device="arn:aws:braket:us-east-1::device/qpu/ionq/Aria-1", **data):
    about = {"shots": int(row.sum()), "deviceId": device}
    return {"measuredQubits": [*range(width(row[None]))], "taskMetadata": about, **data}


@writer
def cirq(table, folder):
    return save_json(folder, [cirq_result(m=bits(row)[:, None]) for row in table])


@writer
def braket(table, folder):
    return save_json(folder, [braket_task(row, measurements=bit_lists(row)) for row in table])


@writer
def braket_probabilities(table, folder):
    shares = [{k: n / sum(each.values()) for k, n in each.items()} for each in left_first(table)]
    tasks = [braket_task(r, measurementProbabilities=p) for r, p in zip(table, shares, strict=True)]
    return save_json(folder, tasks)


@writer
def braket_counts(table, folder):
    return save_json(folder, [{"measurement_counts": each} for each in left_first(table)])


@writer
def pytket(table, folder):
    # Its bits may be listed in any order.
    listed = [["c", [bit]] for bit in reversed(range(width(table)))]
    packed = (np.packbits(bits(row)[:, ::-1], axis=1).tolist() for row in table)
    return save_json(folder, [{"bits": listed, "shots": {"array": each}} for each in packed])


@writer
def pytket_counts(table, folder):
    def entries(counts):
        return [{"outcome": {"array": [np.packbits(k).tolist()]}, "count": n} for k, n in counts]

    listed = [["c", [bit]] for bit in range(width(table))]
    results = [{"bits": listed, "counts": entries(each.items())} for each in tuple_dicts(table)]
    return save_json(folder, results)


@writer
def azure(table, folder):
    results = [
        {"Histogram": [{"Outcome": k, "Display": str([*k]), "Count": n} for k, n in each.items()]}
        for each in tuple_dicts(table)
    ]
    return save_json(folder, {"DataFormat": "microsoft.quantum-results.v2", "Results": results})


@writer
def azure_histograms(table, folder):
    results = [
        {str([*k]): {"outcome": k, "count": n} for k, n in each.items()}
        for each in tuple_dicts(table)
    ]
    return save_json(folder, results)


@writer
def tuple_keys(table, folder):
    return save_json(folder, tuple_dicts(table, lambda each: str(tuple(each))))


@writer
def printed_tuples(table, folder):
    numpy_keys = tuple_dicts(table, lambda each: tuple(map(np.uint8, each)))
    return save(folder, "data.out", "\n".join(f"Counter({each})" for each in numpy_keys))


@writer
def quantinuum(table, folder):
    strings = ([f"{k:0{width(table)}b}" for k in shots(row)] for row in table)
    jobs = [{"job": "a1", "machine": "H2-1", "results": {"c": each}} for each in strings]
    return save_json(folder, jobs)


@writer
def qsystem(table, folder):
    return save_json(folder, [[[["c", shot]] for shot in bit_lists(row)] for row in table])


@writer
def ionq(table, folder):
    jobs = [
        {
            "qubits": width(table),
            "shots": int(row.sum()),
            # Outcome 2 shows that the keys are in base ten.
            "data": {"histogram": {2: 0} | {k: round(n / row.sum(), 6) for k, n in each.items()}},
        }
        for row, each in zip(table, dicts(table, int), strict=True)
    ]
    return save_json(folder, jobs)


@writer
def pennylane_samples(table, folder):
    with np.printoptions(threshold=10**6):
        return save(folder, "data.txt", repr([bits(row).astype(int) for row in table]))


@writer
def nested_beside_circuits(table, folder):
    text = 'OPENQASM 2.0; gate g a { x a; } // {"a": 1}'
    runs = {
        f"trial {i}": {"qasm": text, "qubit_map": {"0": 5, "1": 7}, "hardware": {"out": each}}
        for i, each in enumerate(dicts(table))
    }
    return save_json(folder, {"experiment": {"seeds": [1, 2, 3, 4], "runs": runs}})


def frame(table):
    return pd.DataFrame(long_rows(table), columns=["circuit", "bitstring", "count"])


@writer
def long_records(table, folder):
    return save_json(folder, frame(table).to_dict("records"))


@writer
def long_columns(table, folder):
    return save_json(folder, frame(table).to_dict("list"))


@writer
def workbook(table, folder):
    with pd.ExcelWriter(folder / "data.xlsx") as book:
        pd.DataFrame({"Operator": ["A"], "Fridge": [2]}).to_excel(book, sheet_name="Notes")
        frame(table).to_excel(book, sheet_name="Counts", index=False, startrow=2)
    return folder / "data.xlsx"


@writer
def csv_probabilities(table, folder):
    rows = [[i, key, n / table[i].sum(), table[i].sum()] for i, key, n in long_rows(table)]
    return save_csv(folder, [["circuit", "bitstring", "probability", "shots"], *rows])


@writer
def csv_qubits(table, folder):
    rows = [[i, *shot] for i, row in enumerate(table) for shot in bit_lists(row)]
    return save_csv(folder, [["circuit", *(f"q{j}" for j in range(width(table)))], *rows])
