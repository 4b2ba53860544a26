"""The report as text and as JSON."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from benchmarks import inputs
from qiskit_tdesign import Report, TDesignError, analyze


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    ideal = inputs.brickwork(rng, 4, 400, 3)
    noisy = inputs.misread(inputs.white_noise(ideal, 0.6), 0, 0.2, [1])
    metadata = {"backend": "chip\x1b[2J", "partial": True, "seed": 2**70}
    return analyze(
        inputs.measure(rng, noisy, 500, ideal=ideal, qubits=[7, 8, 9, 3], metadata=metadata)
    )


def test_json_loads_back_equal(report, tmp_path):
    report.save(tmp_path / "report.json")
    loaded = Report.from_json((tmp_path / "report.json").read_text())
    assert loaded == report
    assert loaded.verdict is report.verdict
    assert loaded.ideal.counts == report.ideal.counts


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "Upgrade"),
        ({"format": "other"}, "report format"),
        ({"verdict": "fine"}, "damaged at verdict"),
        ({"counts": None}, "counts format"),
    ],
)
def test_a_newer_or_damaged_report_is_refused(report, change, cause):
    with pytest.raises(TDesignError, match=cause):
        Report.from_json(json.dumps(report.to_dict() | change))


def test_truncated_json_and_unwritable_paths_are_refused(report, tmp_path):
    with pytest.raises(TDesignError, match="not a report's JSON"):
        Report.from_json(report.to_json()[:-9])
    with pytest.raises(TDesignError, match="Cannot write"):
        report.save(tmp_path / "missing" / "report.json")
    with pytest.raises(TDesignError, match=r"\.json, \.html"):
        report.save(tmp_path / "report.docx")


def test_the_summary_leads_with_the_answer_and_fits_one_screen(report):
    lines = str(report).splitlines()
    assert lines[0].startswith("Not Haar, even up to noise: ")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "Partial result" in str(report)
    assert "\x1b" not in str(report)


def test_a_pass_at_a_small_budget_does_not_rule_out_a_3_design():
    report = analyze(inputs.haar_counts(np.random.default_rng(0), 7, [1000] * 500))
    assert report.verdict == "haar_like"
    assert "3-design is not ruled out" in str(report)


def test_a_report_is_frozen(report):
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.p_rc = 0


def test_analysing_loads_nothing_heavy():
    script = (
        "import sys, qiskit_tdesign; print(qiskit_tdesign.analyze([[3, 1, 4, 1]] * 9));"
        "heavy = 'tensorflow keras matplotlib numba sklearn qiskit qiskit_ibm_runtime'.split();"
        "sys.exit(' '.join(name for name in heavy if name in sys.modules) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
