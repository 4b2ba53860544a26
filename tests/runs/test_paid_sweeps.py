"""The real Runtime client against a stand-in service on the loopback interface."""

from pathlib import Path

import pytest

from qiskit_tdesign import LRC, TDesignError, collect, sweep


def run(service, **options):
    return sweep(
        LRC(3, 1), "depth", [2, 4, 6], num_circuits=8, backend=service.backend(), **options
    )


def test_the_budget_covers_all_values_together(service):
    # Each value takes 5 s, and needs 8.
    with pytest.raises(TDesignError, match="15 s of QPU time, and needs 24 s"):
        run(service, max_qpu_seconds=23)
    assert not service.jobs
    assert not Path("tdesign-runs").exists()

    result = run(service, max_qpu_seconds=24)
    assert [job.request["cost"] for job in service.charged] == [8, 8, 8]
    assert collect(Path(result.metadata["run_dir"], "value_4")).counts == result.at(4).counts


def test_an_interrupted_sweep_resumes_and_a_finished_one_runs_afresh(service):
    service.sendings += ["ok", "refused"]
    with pytest.raises(TDesignError, match="qiskit-tdesign collect"):
        run(service)
    assert [job.status for job in service.jobs.values()] == ["Queued"]

    resumed = run(service)
    assert len(service.jobs) == 3
    assert all(report.xeb_fidelity.value > 0.8 for report in resumed.reports)
    assert run(service).metadata["run_dir"] != resumed.metadata["run_dir"]
    assert len(service.jobs) == 6
