import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks import inputs
from qiskit_tdesign import Report, analyze
from tests.readers.formats import NEED_WIDTH, WRITERS, listed_dicts, save


def table(make, num_circuits=400):
    rng = np.random.default_rng(0)
    return np.asarray(inputs.measure(rng, make(rng, 3, num_circuits), 200))


def findings(report):
    return {**report.to_dict(), "metadata": None, "counts": report.counts.table.tolist()}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_report(name, command, tmp_path):
    counts = table(inputs.haar, 12)
    width = ["--qubits", 3] if name in NEED_WIDTH else []
    status, out, err = command("analyze", WRITERS[name](counts, tmp_path), "--json", *width)
    assert (status, err) == (0, "")
    assert findings(Report.from_json(out)) == findings(analyze(counts))


@pytest.mark.parametrize(
    ("make", "num_circuits", "order", "status"),
    [
        (inputs.haar, 800, 4, 0),
        (inputs.haar, 5, 2, 1),
        (inputs.product_states, 800, 1, 0),
        (inputs.product_states, 800, 2, 1),
    ],
)
def test_require_order_sets_the_status(make, num_circuits, order, status, command, tmp_path):
    path = listed_dicts(table(make, num_circuits), tmp_path)
    outcome = command("analyze", path, "--require-order", order)
    assert (outcome.status, outcome.out) == (status, f"{analyze(path)}\n")
    assert command("analyze", path).status == 0


def test_outputs_are_saved_and_a_saved_report_can_be_analysed_again(command, tmp_path):
    path = listed_dicts(table(inputs.haar, 20), tmp_path)
    out = command("analyze", path, "--json", "-o", "r.json", "-o", "r.html").out
    assert json.loads(Path("r.json").read_text()) == json.loads(out)
    assert Path("r.html").read_text("utf-8").startswith("<!doctype html>")
    assert command("analyze", "r.json", "--json").out == out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.json"], "Cannot read missing.json"),
        (["hex.json"], "--qubits"),
        (["two.json"], "--register"),
        (["two.json", "--register", "0", "--alpha", "7"], "alpha must be"),
        (["two.json", "-o", "two.json"], "would overwrite the input"),
        (["two.json", "-o", "nowhere/r.html"], "Cannot write"),
        (["two.json", "-o", "r.doc"], "must end in .json, .html"),
        (["\x1b[2J.json"], r"Cannot read \x1b[2J.json"),
    ],
)
def test_refusals_name_the_cause_on_standard_error(args, message, command, tmp_path):
    save(tmp_path, "hex.json", '{"0x1": 9}')
    save(tmp_path, "two.json", '{"01 10": 9}')
    status, out, err = command("analyze", *args)
    assert (status, out) == (2, "")
    assert message in err


def test_a_report_saved_into_the_folder_does_not_overwrite_data(command, tmp_path):
    path = listed_dicts(table(inputs.haar, 20), tmp_path)
    assert "would overwrite the input" in command("analyze", ".", "-o", path).err
    first, second = (command("analyze", ".", "-o", "r.json") for _ in range(2))
    assert (first.status, second.status) == (0, 0)
    assert "20 circuits" in second.out


def test_require_order_can_ask_for_the_answer_up_to_noise(command, tmp_path):
    counts = table(lambda rng, *size: inputs.noisy(rng, inputs.haar(rng, *size), 0.7), 2500)
    arguments = "analyze", listed_dicts(counts, tmp_path), "--require-order", 4
    strict = command(*arguments)
    assert (strict.status, "met with --up-to-noise" in strict.err) == (1, True)
    assert command(*arguments, "--up-to-noise").status == 0


def test_total_qubits_chooses_the_marginals_law(command, tmp_path):
    counts = table(lambda rng, n, size: inputs.marginal(inputs.haar(rng, 4, size), n), 800)
    arguments = "analyze", listed_dicts(counts, tmp_path), "--require-order", 4
    assert [command(*arguments, *more).status for more in ([], ["--total-qubits", 4])] == [1, 0]
