"""Seeded damage to every kind of file gives a usable result or a refusal, never a traceback.

FUZZ_SCALE multiplies the number of trials.
"""

import io
import json
import os
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2, qasm3, qpy
from qiskit_aer import AerSimulator

from qiskit_tdesign import (
    LRC,
    Counts,
    Haar,
    TDesignError,
    analyze,
    collect,
    load_classifier,
    load_counts,
    load_dataset,
    make_dataset,
    submit,
    survey,
    sweep,
    train,
    verify_design,
)
from qiskit_tdesign.circuits.files import load_circuits
from qiskit_tdesign.runs.job_files import read_job
from qiskit_tdesign.runs.records import JOB_FORMAT, History, read_record
from qiskit_tdesign.runs.store import RunStore
from tests.faults import damaged_bytes, edited
from tests.readers.formats import WRITERS
from tests.support import line_chip

SCALE = int(os.environ.get("FUZZ_SCALE", 1))
SAMPLE = LRC(2, 1).sample(6, seed=1)
TABLE = np.random.default_rng(0).multinomial(40, np.full(8, 1 / 8), 4)
RESULTS = {
    "report": lambda: verify_design(AerSimulator(), SAMPLE, seed=1),
    "sweep": lambda: sweep(lambda _: SAMPLE, "depth", [1, 2], seed=1),
    "survey": lambda: survey(line_chip(4), LRC(2, 1), num_circuits=4, seed=1),
}


def answers(path, read, trials):
    """Damage a file, or one in a folder, again and again. Yield what `read` does not refuse."""
    files = sorted(each for each in [path, *path.rglob("[!.]*")] if each.is_file())
    files = [file for file in files if file.stat().st_size]
    for seed in range(trials * SCALE):
        rng = random.Random(seed)
        file = rng.choice(files)
        whole = file.read_bytes()
        data = damaged_bytes(whole, rng)
        with suppress(ValueError):
            if whole.startswith((b"{", b"[")) and rng.random() < 0.6:
                data = json.dumps(edited(json.loads(whole), rng)).encode()
        file.write_bytes(data)
        try:
            with suppress(TDesignError):
                yield read()
        except Exception as error:
            error.add_note(f"Trial {seed} damaged {file.name}.")
            raise
        finally:
            file.write_bytes(whole)


@pytest.mark.parametrize("name", WRITERS)
def test_counts_files(name, tmp_path):
    path = WRITERS[name](TABLE, tmp_path)
    for counts in answers(path, lambda: load_counts(path, num_qubits=3), 25):
        assert counts.num_qubits == 3


def test_saved_counts_are_read_right_or_not_at_all():
    path = Path("counts.json")
    metadata = {"notes": ["n"], "job_ids": ["j"], "dropped_circuits": [1], "versions": {"a": "1"}}
    Counts(np.full((5, 4), 9), metadata=metadata | {"backend": "b", "qubits": [0, 1]}).save(path)
    for report in answers(path, lambda: analyze(path), 100):
        assert report.counts.table.tolist() == [[9] * 4] * 5
        assert "Verdict" in str(report)


@pytest.mark.parametrize("name", RESULTS)
def test_saved_results(name):
    result, path = RESULTS[name](), Path("result.json")
    result.save(path)
    for loaded in answers(path, lambda: type(result).from_json(path.read_bytes()), 100):
        assert str(loaded)
        assert json.loads(loaded.to_json())["format"] == f"qiskit-tdesign/{name}"


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999", '"nan"', "1.5"])
def test_a_report_holds_only_possible_figures(number):
    report = RESULTS["report"]()
    text = json.dumps(report.to_dict() | {"p_value": "here"}).replace('"here"', number)
    with pytest.raises(TDesignError, match="p_value"):
        type(report).from_json(text)


def test_a_run_directory_is_read_right_or_not_at_all(service):
    folder = submit(service.backend(), SAMPLE)
    counts = collect(folder).counts
    service.close()

    def everything():
        record = RunStore.at(folder).record
        sent = [
            (each.circuit(), each.values.tolist()) for each in read_job(folder, record, 0).blocks
        ]
        history = read_record(folder / "jobs/0000.json", History, JOB_FORMAT)
        return record, history, sent, collect(folder).counts.table.tolist()

    expected = everything()
    assert all(each == expected for each in answers(folder, everything, 150))
    for loaded in answers(folder, lambda: load_counts(folder), 100):
        assert np.array_equal(loaded, counts)


def test_a_runs_counts_are_not_taken_twice():
    folder = submit(AerSimulator(), SAMPLE)
    (folder / "counts/000000002.json").write_bytes((folder / "counts/000000000.json").read_bytes())
    with pytest.raises(TDesignError, match=r"000000002\.json is missing or damaged"):
        collect(folder)


def test_a_dataset_is_read_right_or_not_at_all():
    dataset = make_dataset(Haar(3), 4, 5, 10, seed=1, path="data")
    expected = dataset.features()
    for features in answers(dataset.path, lambda: load_dataset("data").features(), 150):
        assert np.array_equal(features, expected[: len(features)])


def test_a_classifier_is_read_right_or_not_at_all():
    budget, path = {"num_circuits": 4, "shots": 40}, Path("classifier.npz")
    trained = train(LRC(3, 1), Haar(3), **budget, num_vectors=20, algorithms=["lr"], seed=1)
    trained.save(path)
    for loaded in answers(path, lambda: load_classifier(path), 40):
        assert loaded.classify(Counts(TABLE)) == trained.classify(Counts(TABLE))


@pytest.mark.parametrize("kind", ["qpy", "qasm2", "qasm3"])
def test_circuit_files(kind):
    path, buffer = Path(f"circuit.{kind}"), io.BytesIO()
    qpy.dump(SAMPLE[0], buffer)
    texts = {"qasm2": qasm2.dumps(SAMPLE[0]), "qasm3": qasm3.dumps(SAMPLE[0])}
    path.write_bytes(buffer.getvalue() if kind == "qpy" else texts[kind].encode())
    for report in answers(path, lambda: verify_design(AerSimulator(), load_circuits([path])), 40):
        assert report.num_circuits == 1


def test_a_qpy_file_that_declares_too_many_qubits_is_refused_unread():
    buffer = io.BytesIO()
    qpy.dump([QuantumCircuit(2), QuantumCircuit(0x0123)], buffer)
    Path("huge.qpy").write_bytes(buffer.getvalue().replace(b"\0\0\1\x23", b"\0\x10\1\x23", 1))
    with pytest.raises(TDesignError, match="over a million bits"):
        load_circuits([Path("huge.qpy")])
