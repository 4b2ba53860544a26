"""A write that fails gives a clear error, and leaves what was there."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qiskit_tdesign import LRC, Haar, TDesignError, analyze, make_dataset, submit
from tests.faults import files_up_to


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(1)
    return analyze(rng.multinomial(100, rng.dirichlet(np.ones(4), 20)))


@pytest.mark.parametrize("name", ["report.json", "report.png"])
def test_saving_keeps_the_earlier_file(report, name):
    import matplotlib.pyplot  # noqa: F401  (Its first import writes a cache.)

    Path(name).write_text("earlier")
    with pytest.raises(TDesignError, match=f"Cannot write {name}"), files_up_to(100):
        report.save(name)
    assert {file.name: file.read_text() for file in Path().iterdir()} == {name: "earlier"}


def test_a_long_name_and_the_home_folder_are_written_to(report, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    name = "r" * 240 + ".json"
    report.save(f"~/{name}")
    assert (tmp_path / name).read_text() == report.to_json()


def test_nothing_is_sent_unless_the_run_could_be_written(service):
    backend = service.backend()
    with pytest.raises(TDesignError, match="Cannot write"), files_up_to(1000):
        submit(backend, LRC(2, 1).sample(4, seed=1), run_dir="run")
    assert not service.jobs
    submit(backend, LRC(2, 1).sample(4, seed=1), run_dir="run")
    assert len(service.jobs) == 1


def test_a_dataset_resumes():
    job = {"num_vectors": 50, "num_circuits": 5, "shots": 10, "seed": 1}
    expected = make_dataset(Haar(3), **job).features()
    with pytest.raises(TDesignError, match="Cannot write"), files_up_to(1000):
        make_dataset(Haar(3), **job, path="data")
    assert np.array_equal(make_dataset(Haar(3), **job, path="data").features(), expected)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_a_refusal():
    Path("counts.json").write_text(json.dumps([{"00": 5, "01": 3}] * 3))
    line = [sys.executable, "-m", "qiskit_tdesign", "analyze", "counts.json", "-o", "report.json"]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, env=buffered)
    assert (done.returncode, "No space left" in done.stderr) == (2, True)
    assert Path("report.json").exists()
