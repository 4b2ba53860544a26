"""The real Runtime client against a stand-in service: nothing is lost, and nothing paid twice."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from qiskit import transpile
from qiskit.circuit.library import quantum_volume
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import Batch, Sampler

from qiskit_tdesign import (
    LRC,
    MonitoredLRC,
    NoisyLRC,
    Report,
    TDesignError,
    collect,
    load_counts,
    submit,
    survey,
    verify_design,
)
from qiskit_tdesign.classifiers.resolve import resolve_classifier
from qiskit_tdesign.cli.app import main
from qiskit_tdesign.devices import costs
from qiskit_tdesign.runners.ibm import runner as runtime
from qiskit_tdesign.runners.ideal import ideal_probabilities
from qiskit_tdesign.runs.store import RunStore
from tests.runners import stand_in
from tests.support import assert_drawn_from, run_patches, statevector_output

SAMPLE = LRC(3, 2).sample(9, seed=1)
REFERENCE = statevector_output(SAMPLE)

SUBMITTING = """
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_tdesign import LRC, submit

backend = QiskitRuntimeService().backend("ibm_standin")
submit(backend, LRC(3, 2).sample(2000, seed=1), shots=8192, max_qpu_seconds=7000)
"""


@pytest.fixture
def three_jobs(monkeypatch):
    monkeypatch.setattr(costs, "MAX_EXECUTIONS", 3000)


def assert_whole_and_paid_once(report, service):
    service.drain()
    assert not report.partial
    assert_drawn_from(report.counts, REFERENCE)
    assert sorted(job.id for job in service.charged) == sorted(report.metadata["job_ids"])
    assert sum(job.executions for job in service.charged) == 9000


def only_run():
    (folder,) = Path("tdesign-runs").iterdir()
    return folder


def test_a_large_run_survives_a_kill_between_submitting_and_recording(service):
    service.hold = True
    service.sendings += ["ok", lambda: (process.kill(), process.wait())]
    process = subprocess.Popen([sys.executable, "-c", SUBMITTING], stderr=subprocess.PIPE)
    process.communicate(timeout=300)
    assert process.returncode != 0
    assert len(service.jobs) == 2
    assert json.loads((only_run() / "jobs/0001.json").read_text())["attempts"][0]["job_id"] is None

    service.hold = False
    service.sendings += ["answer lost"]
    service.fates += ["fails"]
    service.downloads += ["cut off", "refused"]
    assert collect(only_run()).partial
    report = collect(only_run(), resend_failed=True)
    service.drain()
    assert not report.partial
    assert (report.counts.shots == 8192).all()
    assert_drawn_from(report.counts, ideal_probabilities(LRC(3, 2).sample(2000, seed=1)))
    assert sum(job.executions for job in service.charged) == 2000 * 8192
    assert sum(job.request["cost"] for job in service.charged) <= 7000


def test_verify_design_keeps_a_directory_uses_a_batch_and_pins_its_options(
    service, three_jobs, capsys
):
    report = verify_design(service.backend(), SAMPLE, alpha=0.05, max_qpu_seconds=30)
    assert_whole_and_paid_once(report, service)
    said = capsys.readouterr().err
    assert str(only_run()) in said
    assert "about 9 s of QPU time, and at most 30 s" in said
    assert report.metadata["run_dir"] == str(only_run())
    assert report.metadata["options"]["twirl_gates"] is False
    np.testing.assert_allclose(report.counts.ideal, REFERENCE, atol=1e-6)
    (batch,) = service.batches.values()
    assert (batch["mode"], batch["accepting_jobs"]) == ("batch", False)
    assert [(job.request["session_id"], job.request["cost"]) for job in service.charged] == [
        ("batch0", 10)
    ] * 3
    for file in only_run().rglob("*.*"):
        assert stand_in.TOKEN.encode() not in file.read_bytes()

    service.close()
    assert collect(only_run()).to_json() == report.to_json()
    assert np.array_equal(load_counts(only_run()).table, report.counts.table)


@pytest.mark.parametrize(
    ("circuits", "options", "cause"),
    [
        (LRC(3, 2).sample(2000, seed=1), {}, "about 5.. s of QPU time, .*over max_qpu_seconds=300"),
        (SAMPLE, {"shots": 10**7 + 1, "max_qpu_seconds": 10**6}, "Too many shots"),
        (NoisyLRC(3, 2, 0.1).sample(2), {}, "noise channel"),
        (MonitoredLRC(4, 16, 0.5).sample(9, seed=1), {}, "post-selection would leave most"),
        (SAMPLE, {"tolerance": -1}, "tolerance"),
    ],
)
def test_refusals_come_before_anything_is_sent_or_written(service, circuits, options, cause):
    with pytest.raises(TDesignError, match=cause):
        verify_design(service.backend(), circuits, **options)
    assert not service.jobs
    assert not service.batches
    assert not list(Path().iterdir())


def test_dry_runs_and_dead_qubits_are_refused(service):
    with pytest.raises(TDesignError, match="random mock data"):
        verify_design(service.backend("mock_standin"), SAMPLE)
    backend = service.backend()
    backend.target["measure"][1,].error = 0.5
    backend.target.update_instruction_properties("measure", (1,), backend.target["measure"][1,])
    with pytest.raises(TDesignError, match="qubit 1, which ibm_standin reports as broken"):
        verify_design(backend, SAMPLE, qubits=[0, 1, 2])


def test_jobs_are_split_by_bytes_even_where_later_circuits_are_larger(service, monkeypatch):
    monkeypatch.setattr(costs, "MAX_JOB_BYTES", 70_000)
    monkeypatch.setattr(stand_in, "MAX_BYTES", 100_000)
    circuits = [quantum_volume(3, 1 if seed < 8 else 12, seed=seed) for seed in range(14)]
    report = verify_design(service.backend(), circuits)
    assert len(service.jobs) > 2
    assert_drawn_from(report.counts, statevector_output(circuits))


@pytest.mark.parametrize(
    "mishap", ["lost", "answer lost", "answer lost, listed late", "bad gateway"]
)
def test_a_network_error_while_submitting(service, three_jobs, mishap):
    service.hold = True
    service.sendings += ["ok", mishap]
    folder = submit(service.backend(), SAMPLE)
    service.hold = False
    assert_whole_and_paid_once(collect(folder), service)


def test_a_refused_job_stops_the_sending_and_collect_carries_on(service, three_jobs):
    service.sendings += ["ok", "refused"]
    with pytest.raises(TDesignError, match=r"no time left.*qiskit-tdesign collect"):
        submit(service.backend(), SAMPLE)
    early = collect(only_run(), send=False)
    assert (early.num_circuits, early.metadata["missing_circuits"]) == (3, [[3, 9]])
    assert len(service.jobs) == 1
    assert_whole_and_paid_once(collect(only_run()), service)


@pytest.mark.parametrize("when", ["before sending", "after sending", "while waiting"])
def test_after_ctrl_c_the_same_call_resumes(service, three_jobs, monkeypatch, capsys, when):
    owner, name = (runtime, "result_of") if when == "while waiting" else (Sampler, "run")
    real, calls = getattr(owner, name), []

    def interrupted(*args, **options):
        calls.append(name)
        answer = None if (len(calls), when) == (2, "before sending") else real(*args, **options)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return answer

    monkeypatch.setattr(owner, name, interrupted)
    with pytest.raises(KeyboardInterrupt):
        verify_design(service.backend(), SAMPLE)
    assert f"qiskit-tdesign collect {only_run()}" in capsys.readouterr().err
    assert_whole_and_paid_once(verify_design(service.backend(), SAMPLE), service)
    assert only_run()


@pytest.mark.parametrize(
    ("fate", "why"),
    [
        ("fails", "control electronics"),
        ("is cancelled", "was cancelled"),
        ("runs too long", "longer than maximum"),
    ],
)
def test_a_job_without_a_result_leaves_a_partial_report(service, three_jobs, fate, why):
    service.fates += ["ok", fate]
    report = verify_design(service.backend(), SAMPLE)
    assert report.partial
    assert report.metadata["missing_circuits"] == [[3, 6]]
    assert why in " ".join(report.metadata["notes"])
    assert_drawn_from(report.counts, REFERENCE[[0, 1, 2, 6, 7, 8]])
    assert load_counts(only_run()).metadata["partial"]
    assert collect(only_run()).partial
    assert len(service.jobs) == 3

    whole = collect(only_run(), resend_failed=True, max_qpu_seconds=7)
    assert [job.request["cost"] for job in service.jobs.values()] == [100, 100, 100, 7]
    assert not whole.partial
    assert_drawn_from(whole.counts, REFERENCE)


def test_an_outage_or_a_long_queue_loses_nothing(service, three_jobs):
    folder = submit(service.backend(), SAMPLE, run_dir="my run")
    service.hold = True
    with pytest.raises(TDesignError, match=r"No counts yet.*has not finished"):
        collect(folder, timeout=0)
    service.hold, service.outage = False, True
    with pytest.raises(TDesignError, match=r"did not answer.*collect 'my run'"):
        collect(folder)
    service.outage = False
    assert_whole_and_paid_once(collect(folder), service)


def test_two_processes_do_not_send_one_run(service, monkeypatch):
    monkeypatch.setattr("qiskit_tdesign.runs.store._LOCK_SECONDS", 0)
    service.sendings += ["refused"]
    with pytest.raises(TDesignError):
        submit(service.backend(), SAMPLE, run_dir="run")
    with RunStore.at(Path("run")).locked(), pytest.raises(TDesignError, match="Another process"):
        collect("run")
    assert not service.jobs


def test_the_users_own_sampler_keeps_its_batch_and_tags(service):
    batch = Batch(service.backend())
    options = {"environment": {"job_tags": ["mine"]}, "execution": {"rep_delay": 5e-4}}
    sampler = Sampler(mode=batch, options=options)
    report = verify_design(sampler, SAMPLE)
    assert_whole_and_paid_once(report, service)
    assert "mine" in service.charged[0].request["tags"]
    assert report.metadata["estimated_qpu_seconds"] == 7
    assert [each["accepting_jobs"] for each in service.batches.values()] == [True]
    assert sampler.options.environment.job_tags == ["mine"]


@pytest.mark.parametrize("listed", [False, True])
def test_patches_share_circuits_and_their_flips_are_undone(service, listed):
    samples = [LRC(2, 2).sample(4, seed=1), LRC(3, 2).sample(4, seed=2)]
    patches = [
        (list(samples[0]) if listed else samples[0], [4, 3]),
        (samples[1], [0, 1, 2]),
    ]
    found = run_patches(service.backend(), patches, shots=2001, symmetrize_readout=True)
    assert [job.executions for job in service.charged] == [4 * 2002]
    for counts, sample, patch in zip(found, samples, patches, strict=True):
        assert_drawn_from(counts, statevector_output(sample))
        assert counts.qubits.tolist() == [patch[1]] * 4
        assert (counts.shots == 2001).all()
    assert np.array_equal(load_counts(only_run() / "patch-01").table, found[1].table)
    with pytest.raises(TDesignError, match="only its run directory can undo"):
        collect(service.charged[0].id)


@pytest.mark.parametrize("symmetrize", [False, True])
def test_monitored_circuits_are_post_selected(service, symmetrize):
    sample = MonitoredLRC(3, 4, 0.2).sample(8, seed=2)
    counts = verify_design(service.backend(), sample, symmetrize_readout=symmetrize).counts
    assert min(counts.metadata["surviving_shots"]) < 500
    assert_drawn_from(counts, counts.ideal)


def test_the_command_collects_a_directory_and_bare_job_ids(service, capsys):
    def command(*args):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, args), "--json"])
        out, err = capsys.readouterr()
        return err if stop.value.code else Report.from_json(out)

    backend = service.backend()
    folder = submit(backend, SAMPLE, tolerance=0.3)
    assert command("collect", folder).metadata["tolerance"] == 0.3

    native = transpile(list(SAMPLE), backend, num_processes=1)
    service.fates += ["ok", "ok", "fails"]
    ids = [Sampler(backend).run(native[at : at + 3], shots=900).job_id() for at in (3, 0, 6)]
    report = command("collect", ids[1], ids[0])
    assert_drawn_from(report.counts, REFERENCE[:6])
    assert (report.metadata["backend"], report.partial) == ("ibm_standin", False)
    assert command("collect", *ids).partial
    assert collect(ids[1], circuits=SAMPLE[:3]).xeb_fidelity.value > 0.9
    assert "given twice" in command("collect", ids[0], ids[0])
    assert "neither a run directory nor a job" in command("collect", "d" * 20)
    assert "not a run directory" in command("collect", "nowhere")


def test_a_survey_is_collected_as_a_survey(service):
    first = survey(service.backend(), LRC(2, 3), num_circuits=6, run_dir="chip")
    assert len(service.jobs) == 1
    assert collect("chip").to_json() == first.to_json()


def test_a_classifier_that_was_in_no_file_is_asked_for_again():
    folder = submit(AerSimulator(), SAMPLE, classifier=resolve_classifier("default"))
    with pytest.raises(TDesignError, match="Pass it again"):
        collect(folder)
    assert collect(folder, classifier="default").num_circuits == 9


def test_a_run_directory_is_never_written_over_and_damage_is_named(service):
    Path("thesis").mkdir()
    Path("thesis/chapter.tex").touch()
    with pytest.raises(TDesignError, match="already holds other files"):
        submit(service.backend(), SAMPLE, run_dir="thesis")
    folder = submit(service.backend(), SAMPLE, run_dir="run")
    with pytest.raises(TDesignError, match="other circuits, backend or options"):
        submit(service.backend(), SAMPLE, shots=500, run_dir="run")
    for name in ("jobs/0000.npz", "jobs/0000.json", "run.json"):
        (folder / name).write_bytes((folder / name).read_bytes()[:50])
        with pytest.raises(TDesignError, match=f"{Path(name).name} is missing or damaged"):
            collect(folder)
    assert len(service.jobs) == 1


def test_without_an_account_collect_says_how_to_get_one():
    with pytest.raises(TDesignError, match="save_account"):
        collect("d" * 20)
