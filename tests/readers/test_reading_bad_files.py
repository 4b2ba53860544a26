import base64
import io
import json
import pickle
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp

from qiskit_tdesign import TDesignError, load_counts, unpacking
from qiskit_tdesign.loading import as_counts
from tests.readers import formats
from tests.readers.formats import WRITERS, save, save_json

TABLE = np.random.default_rng(0).integers(1, 30, (5, 8))
LONG = "circuit,bitstring,count\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[{"01": 5},\n{"01": 5, "1', r"a.json, line 2, column \d+: .*cut short"),
        ("a.jsonl", '{"01": 5}\n{"01": 5}\n{"01": ', r"a.jsonl, line 3.*cut short"),
        ("a.txt", "{'01': 5, '10", "a.txt, line 1.*cut short"),
        ("a.json", '[{"01": 5}, {"011": 5}]', r"a.json\[1\]: Mixed widths: '011' has 3 bits"),
        ("a.json", '[{"01": 5}, {}]', r"a.json\[1\]: This entry has no counts"),
        ("a.json", '{"a": {"01": 5}, "b": {}}', r"a.json\['b'\]: This circuit has no counts"),
        ("a.json", '{"00": {"0": 5, "1": 6}, "11": {"0": 7}}', "outer keys look like outcomes"),
        ("a.json", '{"a": {"01": 5}, "a": {"10": 5}}', "'a' stands twice"),
        ("a.json", '[{"0x1": 5}]', r"a.json\[0\]: .*num_qubits= \(--qubits\)"),
        ("a.json", '{"x": {"01": 0.25}}', r"a.json\['x'\]: Fractional count"),
        ("a.json", '[{"01": 5}, {"01": -2}]', r"a.json\[1\]: Negative count"),
        ("a.json", '[{"01": 5, "10": null}]', "count of '10' is missing"),
        ("a.json", '[{"01": 5, "10": [1]}]', "not a number"),
        ("a.json", '[{"01": 5, "10": 1e12}]', "Too large"),
        ("a.json", '[{"01": 5, "02": 1}]', "'02' is not a bit string"),
        ("a.json", '[{"shots": 5, "01": 5}]', "'shots' is not a bit string"),
        ("a.json", '{"ideal": {"01": 5}, "noisy": {"01": 4}}', "two versions"),
        ("a.json", '{"quasi_dists": [{"01": 0.513}], "metadata": [{"shots": 10}]}', "mitigation"),
        ("a.json", '{"quasi_dists": [{"01": 1.0}]}', "'shots'"),
        ("a.json", '{"results": [{"success": false, "status": "OOM"}]}', "failed .'OOM'"),
        ("a.json", '{"__type__": "DataBin", "__value__": {}}', "damaged .it lacks 'fields'"),
        ("a.json", '{"name": "nothing"}', "found no counts in"),
        ("a.json", "[" * 100 + '{"01": 5}' + "]" * 100, "Nested past the limit"),
        ("a.json", "[" * 100_000, "nested past the limit"),
        ("a.json", " \n", "is empty"),
        ("a.csv", LONG + "0,101,5\n0,11,5\n0,0,1", "a.csv, line 2: .*leading zeros.*--qubits"),
        ("a.csv", LONG + "0,011,5\n\n0,0111,5", "a.csv, line 4: Mixed widths"),
        ("a.csv", LONG + "0,011,5\n0,1.01E+11,5", "line 3: A spreadsheet has rounded"),
        ("a.csv", LONG + "0,011,5\n0,010", "line 3: The count of '010' is missing"),
        ("a.csv", LONG + "0,011,5\n0,010,1,024", "line 3: This row has more cells"),
        ("a.csv", LONG + "0,011,5\n,010,5", "line 3: The cell under 'circuit' is empty"),
        ("a.csv", LONG, "no rows"),
        ("a.csv", LONG + "0,01,5\n1,01,5\n#REF!,10,5", "line 4: .*'#REF!' among numbers"),
        ("a.csv", "000,001,n/a,011,100\n1,2,3,4,5", "'n/a' is not a bit string"),
        ("a.csv", "000,001,010,011,\n1,2,3,4,5", "Column 5 has values but no heading"),
        ("a.csv", "u,bitstring,count\n0,01,5\n1,01,5", "line 3: .*already has a count.*line 2"),
        ("a.csv", "bitstring,weight\n01,5\n10,7", "what the column 'weight' holds"),
        ("a.csv", "00,01,10,11\n1,2,3,4\n1,2", "line 3: The row is cut short"),
        ("a.csv", "x,y\n01,5", "Cannot tell what the columns are"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_name_and_the_place(name, text, message, tmp_path):
    with pytest.raises(TDesignError, match=message) as refusal:
        load_counts(save(tmp_path, name, text))
    assert name in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "No circuits"),
        (None, "No circuits"),
        ([[1, 2, 3, 4], [1, 2]], "Mixed widths"),
        (np.full((3, 4), 0.25), "Fractional"),
        ([QuantumCircuit(2)], "is a circuit"),
        ("missing.json", "Cannot read missing.json"),
    ],
)
def test_bad_data_in_memory(data, message):
    with pytest.raises(TDesignError, match=message):
        as_counts(data)


def test_an_estimators_job_and_result():
    job = StatevectorEstimator().run([(QuantumCircuit(2), SparsePauliOp("ZZ"))])
    with pytest.raises(TDesignError, match=r"job\.result\(\)"):
        as_counts(job)
    with pytest.raises(TDesignError, match="not an Estimator's"):
        as_counts(job.result())


def test_files_of_two_widths_are_both_named(tmp_path):
    paths = [save(tmp_path, "a.json", '{"01": 5}'), save(tmp_path, "b.json", '{"011": 5}')]
    with pytest.raises(TDesignError, match=r"b.json: Mixed widths: .* has 3 .*a.json has 2"):
        load_counts(paths)


def test_the_same_counts_are_not_taken_twice(tmp_path):
    path = formats.listed_dicts(TABLE, tmp_path)
    with pytest.raises(TDesignError, match="given twice"):
        load_counts([path, tmp_path])
    formats.csv_long(TABLE, tmp_path)
    assert np.array_equal(load_counts(tmp_path), TABLE)


@pytest.mark.parametrize(
    "name", [n for n in WRITERS if n not in ("printed_folder", "run_directory")]
)
@settings(max_examples=12)
@given(where=st.floats(0, 1), damage=st.none() | st.binary(max_size=3))
def test_damage_never_gives_a_traceback(name, where, damage, tmp_path_factory):
    path = WRITERS[name](TABLE, tmp_path_factory.mktemp(name))
    whole = path.read_bytes()
    cut = int(where * (len(whole) - 1))
    path.write_bytes(whole[:cut] + (b"" if damage is None else damage + whole[cut + 1 :]))
    try:
        assert load_counts(path, num_qubits=3).num_qubits == 3
    except TDesignError as error:
        message = str(error)
        assert path.name in message


class Payload:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return self.mark.touch, ()


def test_no_file_runs_code(tmp_path):
    mark = tmp_path / "ran"
    np.save(tmp_path / "a.npy", np.array([Payload(mark)]))
    np.savez(tmp_path / "a.npz", counts=np.array([Payload(mark)]))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(Payload(mark)))
    save(tmp_path, "a.txt", f"{{'01': open({str(mark)!r}, 'w').write('x')}}")
    built = {"__type__": "settings", "__module__": "io", "__class__": "FileIO"}
    save_json(tmp_path, built | {"__value__": {"file": str(mark), "mode": "w"}})
    for path in sorted(tmp_path.iterdir()):
        with pytest.raises(TDesignError):
            load_counts(path)
    assert not mark.exists()


def test_an_array_that_declares_too_much_is_refused_unread(tmp_path):
    header = io.BytesIO()
    fields = {"descr": "|u1", "fortran_order": False, "shape": (10**12, 1)}
    np.lib.format.write_array_header_1_0(header, fields)
    (tmp_path / "a.npy").write_bytes(header.getvalue())
    array = {"__value__": base64.b64encode(zlib.compress(header.getvalue())).decode()}
    save_json(tmp_path, {"__type__": "BitArray", "__value__": {"array": array, "num_bits": 3}})
    tensor = {"dtype": "bool", "shape": [10**12, 3], "data": ""}
    executor = {"schema_version": "v2.0", "data": [{"results": {"c": tensor}}]}
    save(tmp_path, "executor.json", json.dumps(executor))
    for path in tmp_path.iterdir():
        with pytest.raises(TDesignError, match="more than the limit of 4 GiB"):
            load_counts(path)


def test_limits_of_size_and_of_archives(tmp_path, monkeypatch):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(unpacking.MAX_FILE_BYTES + 1)
    with pytest.raises(TDesignError, match="past the limit of 2 GiB"):
        load_counts(tmp_path / "huge.json")
    path = formats.listed_dicts(TABLE, tmp_path)
    for level in range(3):
        with zipfile.ZipFile(tmp_path / f"{level}.zip", "w") as archive:
            archive.write(path, path.name)
        path = tmp_path / f"{level}.zip"
    with pytest.raises(TDesignError, match="nested past the limit"):
        load_counts(path)
    monkeypatch.setattr(unpacking, "MAX_FILE_BYTES", 300)
    with pytest.raises(TDesignError, match="past the limit"):
        load_counts(formats.json_gzipped(TABLE, tmp_path))
    monkeypatch.undo()
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(TDesignError, match="unpacks to more"):
        load_counts(tmp_path / "0.zip")


def test_reading_an_ibm_download_imports_nothing_heavy(tmp_path):
    code = (
        "import sys, qiskit_tdesign; qiskit_tdesign.load_counts(sys.argv[1]);"
        "print({'qiskit', 'qiskit_ibm_runtime', 'pandas', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, formats.ibm_zip(TABLE, tmp_path)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"
