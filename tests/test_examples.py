"""The examples run, and reach the conclusions that they are there to show."""

import runpy
from pathlib import Path

import nbclient
import nbformat
import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_verify_within_budget(run):
    names = run("verify_within_budget.py")
    assert names["planned"].within_budget
    assert (names["report"].blame, names["report"].verdict_up_to_noise) == ("device", "haar_like")


def test_analyse_quantum_volume(run):
    assert run("analyse_quantum_volume.py")["report"].blame == "both"


def test_best_qubits(run):
    assert len(run("best_qubits.py")["surveyed"].best) == 5
    assert Path("chip-map.png").exists()


def test_train_a_classifier(run):
    assert run("train_a_classifier.py")["report"].p_rc < 0.5


def test_the_notebook_ends_with_a_table_and_a_figure(tmp_path):
    notebook = nbformat.read(EXAMPLES / "ansatz_depth.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    _, swept, table, plotted = (cell.outputs for cell in notebook.cells if "outputs" in cell)
    printed = "".join(output.get("text", "") for output in swept)
    assert "Running circuits: " in printed
    assert "Haar-like from reps" in printed
    assert "F₂ of unitaries" in table[-1].data["text/html"]
    assert sum("image/png" in output.get("data", {}) for output in plotted) == 1
