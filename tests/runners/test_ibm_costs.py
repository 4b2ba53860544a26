"""On IBM's devices the estimate is what is charged for, and no limit or option forfeits a run."""

import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.circuit.library import quantum_volume
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import Batch, Executor, Sampler, Session
from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots

from qiskit_tdesign import LRC, MonitoredLRC, TDesignError, collect, plan, submit, verify_design
from qiskit_tdesign.devices import costs
from qiskit_tdesign.runners.ibm.options import options_for
from qiskit_tdesign.runs.budgets import time_limits
from qiskit_tdesign.runs.store import Part
from tests.faults import DISK_FULL, failing
from tests.runners import stand_in
from tests.support import assert_drawn_from, noisy_aer, plus_states, run, statevector_output

SAMPLE = LRC(2, 1).sample(20, seed=1)
REFERENCE = statevector_output(SAMPLE)
# 20 circuits at these shots are estimated at about 290 s.
LONG = 51_000


def twirled(backend, **twirling):
    return Sampler(backend, {"twirling": twirling})


def test_a_run_that_only_just_fits_is_refused_and_with_headroom_survives_an_overrun(service):
    backend = service.backend()
    with pytest.raises(TDesignError, match=r"about 2[89]\d s of QPU time, and needs 4\d\d s"):
        verify_design(backend, SAMPLE, shots=LONG)
    assert not service.jobs
    # The stand-in takes a third longer than the estimate, and one job longer still.
    service.fates += ["ok", "runs too long"]
    report = verify_design(backend, SAMPLE, shots=LONG, max_qpu_seconds=450)
    assert report.num_circuits == 18
    assert sum(job.request["cost"] for job in service.jobs.values()) <= 450


@given(
    st.lists(st.integers(3, 2000), min_size=1, max_size=30),
    st.floats(1, 4),
    st.sampled_from([0, 60]),
)
def test_time_limits_leave_headroom_and_keep_to_the_budget(estimates, spare, idle):
    budget = idle + spare * sum(estimates)
    try:
        limits = time_limits(estimates, costs.Tariff(idle_seconds=idle), budget)
    except TDesignError:
        assert budget - idle < 1.5 * sum(estimates) + len(estimates)
    else:
        assert idle + sum(limits) <= budget + 1e-6
        assert all(limit >= 1.5 * each for limit, each in zip(limits, estimates, strict=True))


def test_a_plan_is_within_budget_only_if_the_run_is_accepted(service):
    backend, ensemble = service.backend(), LRC(2, 1)
    planned = plan(backend, ensemble, fidelity_loss=0.1)
    sample = ensemble.sample(planned.num_circuits, seed=1)
    for budget in (planned.budget_seconds - 1, planned.budget_seconds):
        fits = plan(backend, ensemble, fidelity_loss=0.1, max_qpu_seconds=budget).within_budget
        with pytest.raises(TDesignError) if not fits else pytest.MonkeyPatch.context():
            submit(backend, sample, **planned.settings, max_qpu_seconds=budget)
        assert bool(service.jobs) == fits == (budget == planned.budget_seconds)


def test_the_users_own_time_limit_is_kept_or_refused(service):
    backend = service.backend()
    with pytest.raises(TDesignError, match="max_execution_time=8 would stop a job that needs 12 s"):
        verify_design(Sampler(backend, {"max_execution_time": 8}), SAMPLE)
    assert not service.jobs
    assert not verify_design(Sampler(backend, {"max_execution_time": 12}), SAMPLE).partial
    assert [job.request["cost"] for job in service.charged] == [12]


@pytest.mark.parametrize("fate", [204, 404])
def test_a_finished_job_with_no_result_leaves_the_others(service, monkeypatch, fate):
    monkeypatch.setattr(costs, "MAX_EXECUTIONS", 10_000)
    service.fates += [fate]
    folder = submit(service.backend(), SAMPLE)
    report = collect(folder)
    assert report.metadata["missing_circuits"] == [[0, 10]]
    assert "no result to give" in " ".join(report.metadata["notes"])
    assert collect(list(service.jobs)).num_circuits == 10
    assert len(service.jobs) == 2
    assert_drawn_from(collect(folder, resend_failed=True).counts, REFERENCE)
    assert len(service.jobs) == 3


def test_a_result_that_is_given_once_survives_a_full_disk(service):
    folder = submit(service.backend(), SAMPLE)
    with failing((Part, "save_counts"), DISK_FULL), pytest.raises(OSError, match="No space"):
        collect(folder)
    for job in service.jobs.values():
        job.result = ""
    assert_drawn_from(collect(folder).counts, REFERENCE)


@pytest.mark.parametrize(
    ("twirling", "shots", "executed"),
    [
        ({"enable_gates": True}, 1000, 1000),
        ({"enable_measure": True}, 10, 10),
        ({"enable_measure": True, "shots_per_randomization": 64}, 100, 128),
        ({"enable_gates": True, "num_randomizations": 4, "shots_per_randomization": 500}, 10, 2000),
    ],
)
def test_every_twirled_shot_is_estimated_and_kept(service, twirling, shots, executed):
    report = verify_design(twirled(service.backend(), **twirling), SAMPLE, shots=shots)
    assert sum(job.executions for job in service.charged) == 20 * executed
    assert report.counts.shots.tolist() == [executed] * 20
    assert report.metadata["estimated_qpu_seconds"] == pytest.approx(
        2.5 + 20 * executed * 258e-6, abs=0.7
    )
    assert_drawn_from(report.counts, REFERENCE)


@given(st.integers(1, 10**5))
def test_twirling_adds_no_more_shots_than_the_client_would(shots):
    chosen = options_for({"twirling": {"enable_gates": True}}, shots)["twirling"]
    copies, each = chosen["num_randomizations"], chosen["shots_per_randomization"]
    usual = calculate_twirling_shots(shots, "auto", "auto")
    assert shots <= copies * each <= np.prod(usual)
    assert copies >= usual[0] / 2


def test_twirling_counts_against_a_jobs_limits(service, monkeypatch):
    monkeypatch.setattr(costs, "MAX_JOB_BYTES", 350_000)
    monkeypatch.setattr(stand_in, "MAX_BYTES", 500_000)
    circuits = [quantum_volume(3, seed=seed) for seed in range(12)]
    submit(service.backend(), circuits, shots=128)
    assert len(service.jobs) == 1
    submit(twirled(service.backend(), enable_gates=True), circuits, shots=128)
    assert len(service.jobs) > 2

    monkeypatch.setattr(costs, "MAX_OPERATIONS_PER_QUBIT", 10_000)
    service.jobs.clear()
    submit(twirled(service.backend(), enable_gates=True, num_randomizations=100), SAMPLE)
    for job in service.jobs.values():
        (item,) = job.program.items
        assert item.size() * costs.busiest_qubit(item.circuit) <= 10_000


def test_twirled_halves_of_symmetric_readout_stay_equal():
    # Every 1 is read as 0, so only equal halves give each qubit as many 1s as 0s.
    backend = twirled(
        noisy_aer(readout=[[1, 0], [1, 0]]), enable_gates=True, shots_per_randomization=64
    )
    counts = run(backend, LRC(2, 1).sample(3, seed=1), shots=200, symmetrize_readout=True)
    signs = 1 - 2 * (np.arange(4)[:, None] >> np.arange(2) & 1)
    assert not (np.asarray(counts) @ signs).any()
    assert counts.shots.tolist() == [256] * 3


@pytest.mark.parametrize("on_device", [False, True])
def test_what_cannot_be_twirled_is_refused_by_name(service, on_device):
    backend = twirled(service.backend() if on_device else AerSimulator(), enable_measure=True)
    with pytest.raises(TDesignError, match="Cannot propagate"):
        verify_design(backend, MonitoredLRC(4, 6, 0.3).sample(2, seed=1))
    assert not service.jobs
    assert not list(Path().iterdir())


def test_a_session_is_estimated_by_the_wall_clock(service):
    backend = service.backend()
    in_batch = plan(Sampler(Batch(backend)), SAMPLE, fidelity_loss=0.1)
    sampler = Sampler(Session(backend))
    in_session = plan(sampler, SAMPLE, fidelity_loss=0.1)
    # The stand-in's sessions stay open for 90 s after their last job.
    assert in_session.qpu_seconds > in_batch.qpu_seconds + 90
    with pytest.raises(TDesignError, match="Nothing was submitted"):
        verify_design(sampler, SAMPLE, max_qpu_seconds=90)
    assert verify_design(sampler, SAMPLE).metadata["estimated_qpu_seconds"] > 90
    assert [job.request["session_id"] for job in service.charged] == [sampler.mode.session_id]


@pytest.mark.parametrize("own", [False, True], ids=["our batch", "the user's"])
def test_no_job_is_left_in_a_batch_that_closes(service, own):
    backend = service.backend()
    backend = Sampler(Batch(backend)) if own else backend
    report = verify_design(backend, SAMPLE, shots=2 * LONG, max_qpu_seconds=1000)
    assert not report.partial
    assert len(service.batches) > 1


@pytest.mark.parametrize("closed_by", ["the user", "the service"])
def test_a_closed_batch_costs_no_wait(service, monkeypatch, closed_by):
    batch = Batch(service.backend())
    sampler = Sampler(batch)
    batch.close() if closed_by == "the user" else service.batches["batch0"].update(
        accepting_jobs=False
    )
    monkeypatch.setattr("qiskit_tdesign.runners.ibm.runner.SETTLE_SECONDS", 30)
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    assert_drawn_from(verify_design(sampler, SAMPLE).counts, REFERENCE)
    assert sum(waits) < 1


def test_an_executor_is_a_backend(service):
    options = {"execution": {"rep_delay": 5e-4}, "environment": {"job_tags": ["mine"]}}
    report = verify_design(Executor(service.backend(), options), SAMPLE)
    assert_drawn_from(report.counts, REFERENCE)
    assert report.metadata["options"]["rep_delay"] == 5e-4
    assert "mine" in service.charged[0].request["tags"]
    local = run(Executor(AerSimulator()), plus_states(4))
    assert len(np.unique(local.table, axis=0)) == 4
    assert_drawn_from(local, np.full(8, 1 / 8))
