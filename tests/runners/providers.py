"""Other providers' backends and samplers, on a cloud that charges by the shot."""

import enum
from collections import deque
from types import SimpleNamespace

import numpy as np
from qiskit.primitives import BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2, JobStatus, JobV1, Options
from qiskit.quantum_info import Statevector
from qiskit.result import Result

from tests.support import line_chip


class Cloud:
    """Keeps every job, whatever becomes of the process that sent it.

    Attributes:
        fates: For each coming job: "ok", "fails", "expires", or an error to raise once it is paid.
        refusals: For each coming job, None or an error to raise before it is paid.
        outage: An error to raise at every question about a job.
    """

    def __init__(self):
        self.jobs, self.paid, self.outage = {}, 0, None
        self.fates, self.refusals = deque(), deque()
        self.rng = np.random.default_rng(1)

    def accept(self, result, shots, **seen):
        if self.refusals and (refusal := self.refusals.popleft()):
            raise refusal
        fate = self.fates.popleft() if self.fates else "ok"
        self.paid += shots * (fate != "fails")
        job_id = f"job{len(self.jobs)}"
        self.jobs[job_id] = SimpleNamespace(result=result, fate=fate, queued=False, **seen)
        if isinstance(fate, BaseException):
            raise fate
        return CloudJob(self, job_id)


class CloudJob(JobV1):
    def __init__(self, cloud, job_id):
        super().__init__(None, job_id)
        self._cloud, self._kept = cloud, cloud.jobs[job_id]

    def submit(self):
        raise NotImplementedError

    def status(self):
        if self._cloud.outage:
            raise self._cloud.outage
        if self._kept.queued:
            return JobStatus.QUEUED
        return JobStatus.ERROR if self._kept.fate == "fails" else JobStatus.DONE

    def result(self):
        self.status()
        if self._kept.fate in ("fails", "expires"):
            raise RuntimeError("no result for the account with key hunter2")
        return self._kept.result


class ForgetfulBackend(BackendV2):
    """It cannot fetch a job by its id."""

    max_circuits = 2

    def __init__(self, cloud=None, name="cloudy", **options):
        super().__init__(name=name, **options)
        self.cloud, self._target = cloud or Cloud(), line_chip(4).target

    @property
    def target(self):
        return self._target

    @classmethod
    def _default_options(cls):
        return Options(shots=100, cooling=None)

    def run(self, circuits, **options):
        circuits = circuits if isinstance(circuits, list) else [circuits]
        assert len(circuits) <= (self.max_circuits or len(circuits))
        options = dict(self.options) | options
        results = [
            {
                "shots": options["shots"],
                "success": True,
                "data": {"counts": self._counts(c, options)},
            }
            for c in circuits
        ]
        result = Result.from_dict({"success": True, "results": results})
        shots = options["shots"] * len(circuits)
        return self.cloud.accept(result, shots, options=options, own=dict(self.options))

    def _counts(self, circuit, options):
        qubits = [circuit.find_bit(i.qubits[0]).index for i in circuit.data if i.name == "measure"]
        chances = Statevector(circuit.remove_final_measurements(inplace=False)).probabilities(
            qubits
        )
        # As IonQ's client does: the same seed for each circuit of a job.
        seed = options.get("sampler_seed")
        rng = self.cloud.rng if seed is None else np.random.default_rng(seed)
        drawn = rng.choice(len(chances), options["shots"], p=chances)
        return {hex(key): int(count) for key, count in enumerate(np.bincount(drawn)) if count}


class CloudBackend(ForgetfulBackend):
    def retrieve_job(self, job_id):
        return CloudJob(self.cloud, job_id)


class BackendWithProvider(ForgetfulBackend):
    """Only its provider can fetch a job."""

    def __init__(self, cloud=None):
        super().__init__(cloud)
        self._provider = SimpleNamespace(retrieve_job=lambda job_id: CloudJob(self.cloud, job_id))


class Mitigation(enum.Enum):
    OFF = {"debiasing": False}  # noqa: RUF012


class LikeIonQ(CloudBackend):
    @classmethod
    def _default_options(cls):
        unset = dict.fromkeys(["sampler_seed", "error_mitigation", "job_settings"])
        return Options(shots=1024, noise_model="ideal", dry_run=False, **unset)


class LikeBraket(CloudBackend):
    _sets = SimpleNamespace(maximumExecutables=2, maximumTotalShots=10**5)
    _device = SimpleNamespace(
        properties=SimpleNamespace(action={"braket.ir.openqasm.program_set": _sets})
    )

    def run(self, circuits, shots=None, verbatim=False, **options):
        return super().run(circuits, shots=shots, verbatim=verbatim, **options)


class LikeAQT(ForgetfulBackend):
    """It fetches only the jobs that were told to persist."""

    workspace_id = "lab"

    def get_scheduling_stage_plugin(self):
        return "aqt"

    def run(self, circuits, **options):
        job = super().run(circuits, **options)
        job.persist = lambda: vars(self.cloud.jobs[job.job_id()]).update(persisted=True)
        return job

    def restore_job(self, job_id):
        assert self.cloud.jobs[job_id].persisted
        return CloudJob(self.cloud, job_id)


class HTTPError(Exception):
    def __init__(self, status_code):
        self.status_code = status_code


class BotoError(Exception):
    def __init__(self, status):
        self.response = {"ResponseMetadata": {"HTTPStatusCode": status}}


class CloudSampler(BaseSamplerV2):
    def __init__(self, cloud=None):
        self.cloud = cloud or Cloud()

    def run(self, pubs, *, shots=None):
        result = StatevectorSampler(seed=self.cloud.rng).run(pubs, shots=shots).result()
        return self.cloud.accept(result, shots * sum(pub.data.size for pub in result))
