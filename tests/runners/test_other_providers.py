"""Providers other than IBM have the same safeguards."""

import shutil
from pathlib import Path
from socket import gaierror

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import RXXGate
from qiskit.primitives import BackendSamplerV2
from qiskit.quantum_info import Operator
from qiskit.transpiler import InstructionProperties

from qiskit_tdesign import (
    LRC,
    TDesignError,
    collect,
    load_counts,
    plan,
    submit,
    survey,
    sweep,
    verify_design,
)
from qiskit_tdesign.circuits.encoding import decode, encode
from qiskit_tdesign.runners.base import IN_FLIGHT
from tests.runners.providers import (
    BotoError,
    CloudBackend,
    CloudJob,
    CloudSampler,
    ForgetfulBackend,
    HTTPError,
    LikeBraket,
    LikeIonQ,
    Mitigation,
)
from tests.support import assert_drawn_from, plus_states, statevector_output

SAMPLE = LRC(2, 1).sample(6, seed=1)
REFERENCE = statevector_output(SAMPLE)


def verify(backend, **options):
    IN_FLIGHT.clear()  # As in a new process.
    return verify_design(backend, SAMPLE, shots=100, **options)


@pytest.mark.parametrize("backend", [CloudBackend, CloudSampler])
def test_a_run_over_budget_is_refused_at_ibms_rate(backend):
    backend = backend()
    with pytest.raises(TDesignError, match=r"about 5\d\d s of QPU time: over max_qpu_seconds=300"):
        verify_design(backend, LRC(2, 1).sample(2000, seed=1))
    assert not backend.cloud.jobs
    assert not list(Path().iterdir())


def test_the_estimate_follows_the_targets_durations():
    backend = CloudBackend()
    for qubit in range(4):
        backend.target.update_instruction_properties(
            "measure", (qubit,), InstructionProperties(0.1, 0)
        )
    with pytest.raises(TDesignError, match="about 61 s"):
        verify(backend, max_qpu_seconds=60)
    assert verify(backend, max_qpu_seconds=61).metadata["estimated_qpu_seconds"] == 61
    assert not plan(backend, SAMPLE).within_budget


@pytest.mark.parametrize(("fate", "why"), [("fails", "failed"), ("expires", "no result to give")])
@pytest.mark.parametrize("kind", [CloudBackend, ForgetfulBackend])
def test_one_job_without_a_result_costs_no_other_and_is_resent_only_when_asked(kind, fate, why):
    backend = kind()
    backend.cloud.fates += ["ok", fate]
    report = verify(backend)
    assert report.metadata["missing_circuits"] == [[2, 4]]
    assert why in " ".join(report.metadata["notes"])
    assert "hunter2" not in report.to_json()
    assert not any(b"hunter2" in file.read_bytes() for file in Path().rglob("*.json"))
    folder = report.metadata["run_dir"]
    assert verify(backend).partial
    assert collect(folder, backend=backend).partial
    with pytest.raises(TDesignError, match="Pass it as `backend`"):
        collect(folder, resend_failed=True)
    assert len(backend.cloud.jobs) == 3
    assert_drawn_from(collect(folder, backend=backend, resend_failed=True).counts, REFERENCE)
    assert len(backend.cloud.jobs) == 4


def test_a_lost_answer_is_not_sent_again_and_a_refused_request_is():
    backend = CloudBackend()
    backend.cloud.fates += ["ok", TimeoutError()]
    with pytest.raises(TimeoutError, match="Repeating the call resumes it"):
        verify(backend)
    backend.cloud.refusals += [ConnectionRefusedError()]
    with pytest.raises(TDesignError, match="did not take a job"):
        verify(backend)
    report = verify(backend)
    assert report.metadata["missing_circuits"] == [[2, 4]]
    assert "cannot be asked whether it arrived" in " ".join(report.metadata["notes"])
    assert backend.cloud.paid == 600


@pytest.mark.parametrize(
    "error", [ConnectionError(), HTTPError(503), HTTPError(401), BotoError(500), RuntimeError()]
)
def test_jobs_queue_together_and_outlast_an_outage(error):
    backend = CloudBackend()
    backend.cloud.outage = error
    with pytest.raises(TDesignError, match="did not answer"):
        verify(backend, run_dir="run")
    assert backend.cloud.paid == 600
    with pytest.raises(TDesignError, match="did not answer"):
        collect("run", backend=backend, resend_failed=True)
    backend.cloud.outage, backend.cloud.jobs["job1"].queued = None, True
    IN_FLIGHT.clear()
    for other in (CloudBackend(name="another"), CloudBackend(cooling="more")):
        with pytest.raises(TDesignError, match="ran on cloudy"):
            collect("run", backend=other)
    assert collect("run", backend=backend, timeout=0).metadata["missing_circuits"] == [[2, 4]]
    assert_drawn_from(collect("run", backend=backend).counts, REFERENCE)
    assert backend.cloud.paid == 600


@pytest.mark.parametrize("error", [HTTPError(429), BotoError(400), gaierror(), ValueError("shots")])
@pytest.mark.parametrize("kind", [CloudBackend, ForgetfulBackend])
def test_a_refusal_between_a_circuits_two_halves_costs_nothing(kind, error):
    backend = kind()
    backend.max_circuits = 1
    backend.cloud.refusals += [None, None, None, error]
    with pytest.raises(TDesignError, match="did not take a job"):
        verify(backend, symmetrize_readout=True)
    if kind is CloudBackend:
        IN_FLIGHT.clear()
    assert_drawn_from(
        verify_design(backend, SAMPLE, shots=100, symmetrize_readout=True).counts, REFERENCE
    )
    assert backend.cloud.paid == 600


def test_a_job_whose_history_was_deleted_is_not_sent_again_unasked():
    backend = CloudBackend()
    verify(backend, run_dir="run")
    for name in ("counts/000000002.json", "jobs/0001.json"):
        Path("run", name).unlink()
    assert collect("run", backend=backend).partial
    assert backend.cloud.paid == 600


def test_a_value_or_patch_without_counts_leaves_the_others():
    backend, size = CloudBackend(), {"num_circuits": 2, "shots": 100}
    backend.cloud.fates += ["ok", "fails", "ok", "fails"]
    swept = sweep(LRC(2, 1), "depth", [1, 3, 5], backend=backend, run_dir="sweep", **size)
    assert swept.values == (1, 5)
    assert "No counts yet in value_3" in swept.conclusion
    surveyed = survey(backend, LRC(2, 1), **size)
    assert len(surveyed.reports) == 1
    assert "No counts yet on qubits [0, 1]" in str(surveyed)
    shutil.copytree("sweep/value_1", "sweep/value_1.bak")
    assert collect("sweep", backend=backend, resend_failed=True).values == (1, 3, 5)
    with pytest.raises(TDesignError, match="not to be pooled"):
        load_counts("sweep")


def test_a_vendors_gate_that_shares_a_name_with_qiskits_is_stored_whole():
    class MSGate(Gate):
        def __init__(self, angle):
            super().__init__("ms", 2, [angle])

        def _define(self):
            self.definition = QuantumCircuit(2)
            self.definition.rxx(self.params[0], 0, 1)

    circuit = QuantumCircuit(2)
    circuit.append(MSGate(Parameter("a")), [0, 1])
    (stored,) = decode(encode([circuit]))
    assert stored.data[0].name == "ms"
    assert Operator(stored.assign_parameters([0.3])).equiv(Operator(RXXGate(0.3)))


def test_a_submission_that_never_returned_is_resumed(monkeypatch):
    backend = CloudBackend()
    with monkeypatch.context() as patch:
        patch.setattr(CloudJob, "result", lambda job: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            submit(backend, SAMPLE, shots=100)
    assert not collect(submit(backend, SAMPLE, shots=100)).partial
    assert backend.cloud.paid == 600
    submit(backend, SAMPLE, shots=100)
    assert backend.cloud.paid == 1200


def test_surveys_and_sweeps_share_one_budget_and_are_collected():
    backend, size = CloudBackend(), {"num_circuits": 4, "shots": 1000}
    calls = {
        "survey": lambda **options: survey(backend, LRC(2, 1), **size, **options),
        "sweep": lambda **options: sweep(
            LRC(2, 1), "depth", [1, 3], backend=backend, **size, **options
        ),
    }
    for name, call in calls.items():
        with pytest.raises(TDesignError, match="about 3 s"):
            call(max_qpu_seconds=2)
        assert call(max_qpu_seconds=3, run_dir=name) == collect(name)
    assert backend.cloud.paid == 16_000


@pytest.mark.parametrize("symmetrize", [False, True])
@pytest.mark.parametrize("noise", ["ideal", "aria-1"])
def test_ionqs_seed_gives_each_circuit_its_own_stream(noise, symmetrize):
    backend = LikeIonQ(name="ionq_simulator", sampler_seed=7, noise_model=noise)
    options = {"shots": 300, "symmetrize_readout": symmetrize}
    first, again = (verify_design(backend, plus_states(8), **options).counts for _ in range(2))
    assert len(np.unique(first.table, axis=0)) == 8
    assert np.array_equal(first, again)
    assert backend.options.sampler_seed == 7
    if noise != "ideal":
        assert all(
            j.own["sampler_seed"] == j.options["sampler_seed"] for j in backend.cloud.jobs.values()
        )


@pytest.mark.parametrize(
    ("options", "shots", "debiased"),
    [
        ({}, 500, True),
        ({}, 499, False),
        ({"error_mitigation": Mitigation.OFF}, 500, False),
        ({"job_settings": {"error_mitigation": {"debiasing": False}}}, 500, False),
        ({"name": "ionq_simulator"}, 500, False),
    ],
)
def test_ionqs_debiasing_is_recorded(options, shots, debiased):
    report = verify_design(LikeIonQ(**{"name": "ionq_qpu.aria-1"} | options), SAMPLE, shots=shots)
    assert report.metadata["options"]["debiasing"] is debiased
    assert ("debiasing" in str(report)) == debiased


def test_ionqs_dry_run_is_refused():
    with pytest.raises(TDesignError, match="dry_run"):
        verify(LikeIonQ(dry_run=True))


@pytest.mark.parametrize("verbatim", [False, True])
def test_brakets_recompiling_is_recorded(verbatim):
    backend = LikeBraket()
    report = verify(
        BackendSamplerV2(backend=backend, options={"run_options": {"verbatim": verbatim}})
    )
    assert backend.cloud.jobs["job0"].options["verbatim"] is verbatim
    assert report.metadata["options"]["recompiled"] is not verbatim
    assert ("compiled the circuits again" in " ".join(str(report).split())) is not verbatim
