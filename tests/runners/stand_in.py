"""A stand-in for IBM's Runtime service on the loopback interface, for the real client to talk to.

It enforces the documented limits, runs circuits without noise, and fails in whatever way is asked.
"""

import json
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlparse

import jwt
import numpy as np
from ibm_quantum_schemas.executor.version_2_0 import models
from qiskit.circuit import Measure, Reset
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.quantum_program.converters.converters_2_0 import quantum_program_from_2_0

NAME = "ibm_standin"
TOKEN = "stand-in-secret-token"
INSTANCE = "crn:v1:local:public:quantum-computing:us-east:a/0:0::"

MAX_EXECUTIONS = 10**7
MAX_BYTES = 50 * 10**6
MAX_SECONDS = 3 * 3600
# IBM's own quick formula, which is a third above the sum of the delays.
SECONDS_PER_SHOT = 350e-6
WALL_CLOCK = 1.3


@dataclass
class Job:
    id: str
    request: dict
    params: Any
    program: Any
    size: int
    fate: str
    status: str = "Queued"
    result: str = ""
    unlisted_for: int = 0

    @property
    def executions(self):
        return self.program.shots * sum(item.size() for item in self.program.items)

    @property
    def seconds(self):
        return 2 + SECONDS_PER_SHOT * self.executions


class Refusal(Exception):
    """An HTTP status and its message."""


class HangUp(Exception):
    """Close the connection without an answer."""


class StandIn:
    """The service.

    Attributes:
        hold: Keep jobs in the queue. Otherwise one runs when its status is asked.
        sendings: What befalls each coming submission: "ok", "lost", "answer lost", "answer lost,
            listed late", "bad gateway", "refused", or a function to call once it is accepted.
        fates: What befalls each coming job: "ok", "fails", "is cancelled" or "runs too long"; or
            204 or 404 if it completes and its result is then answered so.
        downloads: What befalls each coming download: "ok", "cut off" or "refused".
        batch_seconds: How long a Batch runs its jobs, by a wall clock that is slower than theirs.
        outage: Refuse every request about a job's status.
        charged: The jobs that used the QPU.
    """

    def __init__(self, chip=FakeManilaV2):
        self.chip = _chip(chip)
        self.jobs, self.batches, self.charged = {}, {}, []
        self.sendings, self.fates, self.downloads = deque(), deque(), deque()
        self.hold = self.outage = False
        self.batch_seconds = 600
        self._lock = threading.Lock()
        self._rng = np.random.default_rng(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    @property
    def environment(self):
        """Variables that make this the default account, and send every request here."""
        address = f"http://127.0.0.1:{self._server.server_port}"
        return {
            "QISKIT_IBM_CHANNEL": "ibm_quantum_platform",
            "QISKIT_IBM_TOKEN": TOKEN,
            "QISKIT_IBM_INSTANCE": INSTANCE,
            # The client uses a URL with this word in it as it is, and adds no host to it.
            "QISKIT_IBM_URL": f"{address}/experimental",
            "IAM_URL": address,
            "QISKIT_FUNCTIONS_EXPERIMENTAL": "1",  # No look-up of the account's instances.
            "no_proxy": "*",
            "NO_PROXY": "*",
        }

    def backend(self, name=NAME):
        return QiskitRuntimeService().backend(name)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, url, body):
        query = parse_qs(urlparse(url).query)
        path = urlparse(url).path.removeprefix("/experimental").strip("/").split("/")
        with self._lock:
            match method, *path:
                case "POST", "identity", "token":
                    now = int(time.time())
                    return {"access_token": jwt.encode({"iat": now, "exp": now + 3600}, "k" * 32)}
                case "GET", "instances", "usage":
                    return {}
                case "GET", "backends", *rest:
                    return self._backends(*rest)
                case _, "sessions", *rest:
                    return self._batch(rest, json.loads(body or "{}"))
                case "POST", "jobs":
                    return self._submit(body)
                case "GET", "jobs":
                    return self._list(set(query.get("tags", ())))
                case _, "jobs", job_id, *rest if job_id in self.jobs:
                    return self._about(self.jobs[job_id], *rest)
        raise Refusal(404, "Not found")

    def _backends(self, name=None, part=None):
        if name is None:
            return {"devices": [{"name": NAME}, {"name": "mock_standin", "class": "mock"}]}
        if part == "status":
            return {"state": True, "status": "active"}
        file = self.chip.conf_filename if part == "configuration" else self.chip.props_filename
        return json.loads(Path(self.chip.dirname, file).read_text()) | {"backend_name": name}

    def _batch(self, rest, request):
        name = rest[0] if rest else f"batch{len(self.batches)}"
        self.batches[name] = self.batches.get(name, {"accepting_jobs": True}) | request
        return {
            "id": name,
            "max_ttl": self.batch_seconds,
            "interactive_ttl": 90,
            **self.batches[name],
        }

    def _submit(self, body):
        sending = self.sendings.popleft() if self.sendings else "ok"
        if sending == "lost":
            raise HangUp
        if sending == "refused":
            raise Refusal(403, "The instance has no time left")
        request = json.loads(body)
        params = models.ParamsModel.model_validate(request["params"])
        fate = self.fates.popleft() if self.fates else "ok"
        job_id = f"d{len(self.jobs):019}"
        job = Job(job_id, request, params, quantum_program_from_2_0(params)[0], len(body), fate)
        self._validate(job)
        self.jobs[job_id] = job
        if callable(sending):
            sending()
        elif sending == "bad gateway":
            raise Refusal(502, "Bad gateway")
        elif sending.startswith("answer lost"):
            job.unlisted_for = sending.endswith("listed late")
            raise HangUp
        return {"id": job_id, "backend": request["backend"]}

    def _validate(self, job):
        batch = self.batches.get(job.request.get("session_id"), {"accepting_jobs": True})
        instructions = Counter()
        for item in job.program.items:
            for each in item.circuit.data:
                qubits = tuple(item.circuit.find_bit(qubit).index for qubit in each.qubits)
                known = self.chip.target.instruction_supported(each.name, qubits)
                if not known and each.name != "barrier":
                    raise Refusal(400, f"{each.name} on {qubits} is not supported")
                angles = _angles(item, each) if each.name == "rzz" else []
                if not all(0 <= angle <= np.pi / 2 + 1e-10 for angle in angles):
                    raise Refusal(400, "rzz takes angles from 0 to π/2")
                instructions.update(dict.fromkeys(qubits, 10 * item.size()))
        limits = {
            "Too many executions": job.executions > MAX_EXECUTIONS,
            "The input is too large": job.size > MAX_BYTES,
            "Too many instructions on a qubit": max(instructions.values()) > 26.8e6,
            "The time limit is too long": job.request.get("cost", 0) > MAX_SECONDS,
            "The batch is closed": not batch["accepting_jobs"],
        }
        for message, broken in limits.items():
            if broken:
                raise Refusal(400, message)

    def _list(self, tags):
        found = []
        for job in self.jobs.values():
            if tags <= set(job.request.get("tags", ())):
                found += [] if job.unlisted_for else [self._describe(job)]
                job.unlisted_for = max(0, job.unlisted_for - 1)
        return {"jobs": found, "count": len(found)}

    def _about(self, job, part=None):
        if part == "cancel":
            if job.status != "Queued":
                raise Refusal(409, "The job is over")
            job.status = "Cancelled"
            return {}
        if part == "results":
            if job.fate == 404:
                raise Refusal(404, "Not found")
            download = self.downloads.popleft() if self.downloads else "ok"
            if download == "refused":
                raise Refusal(408, "Request timeout")
            return job.result[: len(job.result) // 2] if download == "cut off" else job.result
        if self.outage:
            raise Refusal(408, "Request timeout")
        if not self.hold:
            self._run(job)
        return self._describe(job)

    def drain(self):
        """Run whatever is still queued, as the service would whether or not anyone asks."""
        for job in self.jobs.values():
            self._run(job)

    def _run(self, job):
        if job.status != "Queued":
            return
        if job.seconds > job.request.get("cost", MAX_SECONDS):
            job.fate = "runs too long"
        batch = job.request.get("session_id")
        before = sum(
            each.seconds for each in self.charged if each.request.get("session_id") == batch
        )
        if batch and WALL_CLOCK * before > self.batch_seconds:
            job.fate = "fails"
        ended = {"fails": "Failed", "is cancelled": "Cancelled", "runs too long": "Cancelled"}
        job.status = ended.get(job.fate, "Completed")
        if job.fate not in ("fails", "is cancelled"):
            self.charged.append(job)
        if job.fate == "ok":
            items = [self._results(item, job.program.shots) for item in job.program.items]
            job.result = models.QuantumProgramResultModel(
                data=[{"results": results, "metadata": {}} for results in items],
                metadata={"chunk_timing": []},
                passthrough_data=job.params.quantum_program.passthrough_data,
                semantic_role=job.params.quantum_program.semantic_role,
            ).model_dump_json()

    def _describe(self, job):
        state = {"status": job.status}
        if job.status != "Queued" and job.fate == "fails":
            state |= {"reason": "Error in the control electronics", "reason_code": 9999}
        if job.status != "Queued" and job.fate == "runs too long":
            state |= {"reason": "RAN TOO LONG", "reason_code": 1305}
        sent = {name: job.request.get(name) for name in ("backend", "tags", "session_id")}
        return {"id": job.id, "program": {"id": "executor"}, "state": state, **sent}

    def _results(self, item, shots):
        if hasattr(item, "samplex"):
            return self._twirled_results(item, shots)
        circuit, values = _for_aer(item.circuit), item.circuit_arguments
        bits = self._sampled(circuit, values, shots)
        return {name: models.CompressedTensorModel.from_numpy(each) for name, each in bits.items()}

    def _twirled_results(self, item, shots):
        copies, rows = item.shape[0], item.shape[1:]
        drawn = [
            item.samplex.finalize().sample(item.samplex_arguments[row], copies, rng=self._rng)
            for row in np.ndindex(rows)
        ]
        found = {
            name: np.stack([each[name] for each in drawn], 1).reshape(*item.shape, *array.shape[1:])
            for name, array in drawn[0].items()
        }
        found |= self._sampled(item.circuit, found.pop("parameter_values"), shots)
        return {name: models.CompressedTensorModel.from_numpy(each) for name, each in found.items()}

    def _sampled(self, circuit, values, shots):
        if "reset" in circuit.count_ops() or any(each.name == "record" for each in circuit.cregs):
            sampler = AerSampler(seed=int(self._rng.integers(2**31)))
            data = sampler.run([(circuit, values)], shots=shots).result()[0].data
            return {name: array.to_bool_array(order="little") for name, array in data.items()}
        return {each.name: self._bits(circuit, values, each, shots) for each in circuit.cregs}

    def _bits(self, circuit, values, register, shots):
        """Simulate one register at a time, which is right if no gate joins two of them."""
        read = {each.clbits[0]: each.qubits[0] for each in circuit.data if each.name == "measure"}
        bare = circuit.remove_final_measurements(inplace=False)
        bare.save_probabilities([read[bit] for bit in register])
        columns = values.reshape(-1, values.shape[-1]).T.tolist() if values.size else []
        binds = [dict(zip(bare.parameters, columns, strict=True))] if columns else None
        outcomes = np.array(
            [
                self._rng.choice(2 ** len(register), shots, p=each.data.probabilities)
                for each in AerSimulator().run(bare, binds, shots=1).result().results
            ],
            np.uint16,
        )
        bits = outcomes[..., None] >> np.arange(len(register), dtype=np.uint16) & 1
        return bits.astype(bool).reshape(*values.shape[:-1], shots, len(register))


def _angles(item, instruction):
    (angle,) = instruction.params
    if not hasattr(angle, "bind_all"):
        return [angle]
    rows = (dict(zip(item.circuit.parameters, row, strict=True)) for row in item.circuit_arguments)
    return list(map(angle.bind_all, rows))


def _for_aer(circuit):
    plain = circuit.copy_empty_like()
    for each in circuit.data:
        if each.name != "delay":
            known = {"measure_2": Measure(), "reset_2": Reset()}
            plain.append(each.replace(operation=known.get(each.name, each.operation)))
    return plain


@cache
def _chip(kind):
    return kind()


def _handler(service):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, answer = 200, service.answer(self.command, self.path, body)
            except Refusal as refusal:
                status, answer = refusal.args[0], {"errors": [{"message": refusal.args[1]}]}
            except HangUp:
                return
            data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
            try:
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)
            except ConnectionError:
                pass  # The client was killed.

        do_GET = do_POST = do_PATCH = respond

        def log_message(self, *args):
            pass

    return Handler
