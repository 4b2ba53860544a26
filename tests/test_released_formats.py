"""Files exactly as release 0.1.0 wrote them. They must open in every later one: never edit them."""

import html
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qiskit_tdesign as td

FIRST_ROWS = [[16, 17, 5, 12], [11, 9, 9, 21]]


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released" / "0.1.0", tmp_path / "saved")


@pytest.mark.parametrize("name", ["counts.json", "report.json", "run"])
def test_counts_open_whole(saved, name):
    counts = td.load_counts(saved / name)
    assert np.asarray(counts)[:2].tolist() == FIRST_ROWS
    assert (counts.ideal.shape, counts.qubits[0].tolist()) == ((6, 4), [3, 4])


def test_a_hardware_run_is_collected_to_its_report(saved):
    report = td.Report.from_json((saved / "report.json").read_bytes())
    collected = td.collect(saved / "run")
    assert np.array_equal(collected.counts, report.counts)
    assert collected.metadata["job_ids"] == report.metadata["job_ids"]
    assert report.verdict == report.ideal.verdict == "inconclusive"


def test_a_sweep_and_a_survey_open(saved):
    assert td.Sweep.from_json((saved / "sweep.json").read_bytes()).at(4).num_circuits == 6
    assert td.Survey.from_json((saved / "survey.json").read_bytes()).ranking == ((1, 3), (5, 6))


def test_a_classifier_still_knows_a_dataset(saved):
    dataset = td.load_dataset(saved / "dataset")
    assert dataset.features().sum() == pytest.approx(19.42489088)
    assert td.load_classifier(saved / "classifier.npz").classify_vectors(dataset).p_rc == 1


def test_a_report_keeps_what_it_said_and_claims_nothing_newer(saved):
    record = json.loads((saved / "report.json").read_text())
    report = td.Report.from_dict(record)
    for name in ("p_value", "p_rc", "design_order", "verdict_up_to_noise"):
        assert getattr(report, name) == record[name]
    assert (report.design_order_up_to_noise, report.p_rc_up_to_noise) == (None, None)
    assert td.Report.from_json(report.to_json()) == report
    assert report.advice in html.unescape(report.to_html())
    with pytest.raises(td.TDesignError, match=r"analyze\(report\)"):
        report.meets_order(1, up_to_noise=True)
    assert td.analyze(report).design_order_up_to_noise == 4
