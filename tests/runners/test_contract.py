"""Every runner, stopped at each step and called again, pays for each shot once and loses none."""

import inspect
import itertools
import os
import signal
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from qiskit.primitives import StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import Sampler

from qiskit_tdesign import LRC, analysis, collect, runners, verify_design
from qiskit_tdesign.runners.base import IN_FLIGHT, Runner
from qiskit_tdesign.runners.registry import runner_for
from tests.runners import providers
from tests.support import assert_drawn_from, line_chip, statevector_output

SAMPLE, SHOTS, JOBS = LRC(2, 1).sample(4, seed=1), 200, 2
ASKED = len(SAMPLE) * SHOTS

PAID = {
    "ibm": lambda service: service.backend(),
    "backend": lambda service: providers.CloudBackend(),
    "provider": lambda service: providers.BackendWithProvider(),
    "forgetful": lambda service: providers.ForgetfulBackend(),
    "ionq": lambda service: providers.LikeIonQ(),
    "braket": lambda service: providers.LikeBraket(),
    "aqt": lambda service: providers.LikeAQT(),
    "sampler": lambda service: providers.CloudSampler(),
}
FREE = {
    "aer": AerSimulator,
    "fake chip": lambda: line_chip(2),
    "aer sampler": AerSampler,
    "local mode": lambda: Sampler(AerSimulator()),
    "statevector": StatevectorSampler,
    "basic": BasicSimulator,
}

NEW_PROVIDER = """
from qiskit_tdesign.runners.backends import BackendRunner


class AcmeRunner(BackendRunner):
    def __init__(self, given):
        super().__init__(given)
        self.refetches = True

    def retrieve(self, job_id):
        return self.backend.look_up(job_id)


def recognise(given):
    return AcmeRunner(given) if getattr(given.backend, "name", None) == "acme" else None
"""


class Killed(BaseException):
    pass


def kill():
    raise Killed


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.fixture(autouse=True)
def _two_jobs(monkeypatch):
    # AQT's transpiler plugin is not installed here.
    monkeypatch.setattr("qiskit_tdesign.runners.aqt.transpile", lambda circuits, *_, **__: circuits)
    monkeypatch.setattr("qiskit_tdesign.devices.costs.MAX_EXECUTIONS", ASKED // JOBS)
    monkeypatch.setattr("qiskit_tdesign.circuits.blocks._CHUNK_CELLS", 4 * len(SAMPLE) // JOBS)


@contextmanager
def stopped(backend, step, how):
    """Stop at one step: before or after each write, sending, fetching and analysis."""
    kind, steps, passed = type(runner_for(backend)), itertools.count(), []

    def around(name, real):
        def wrapped(*args, **options):
            if next(steps) == step:
                how()
            answer = real(*args, **options)
            passed.append(name)
            if next(steps) == step:
                how()
            return answer

        return wrapped

    places = [(Path, "replace"), (kind, "send"), (kind, "fetch"), (analysis, "judge")]
    with ExitStack() as stack:
        for owner, name in places:
            stack.enter_context(mock.patch.object(owner, name, around(name, getattr(owner, name))))
        stack.enter_context(mock.patch.object(os, "fsync"))
        yield passed


def interruptions(backend, how, **options):
    """Yield after a call that was stopped at each step in turn, with the steps that it passed."""
    for step in itertools.count():
        os.makedirs(f"step{step}")  # noqa: PTH103
        os.chdir(f"step{step}")
        try:
            with stopped(backend, step, how) as passed:
                verify_design(backend, SAMPLE, shots=SHOTS, **options)
        except (Killed, KeyboardInterrupt):
            yield passed
            os.chdir("..")
        else:
            assert passed.count("fetch") == JOBS
            return


def check_contract(backend, paid, how, *, same_process, findable=False):
    refetches, before = runner_for(backend).refetches, paid()
    for passed in interruptions(backend, how):
        if not same_process:
            IN_FLIGHT.clear()
        folders = list(Path().glob("tdesign-runs/*/run.json"))
        files = [file for each in folders for file in each.parent.glob("jobs/*.json")]
        files = [file for file in files if '"tag"' in file.read_text()]
        in_doubt = any('"job_id": null' in file.read_text() for file in files)
        uncounted = len(files) > sum(len(list(each.parent.glob("counts/*"))) for each in folders)
        # What no provider could give back: a job of unknown id, or one that it cannot look up.
        beyond_reach = (
            not same_process and not findable and (in_doubt or (uncounted and not refetches))
        )
        assert how is kill or not in_doubt, passed

        report = verify_design(backend, SAMPLE, shots=SHOTS)
        assert paid() - before <= ASKED, passed
        assert report.partial == beyond_reach, passed
        if beyond_reach:
            assert "resend_failed=True" in " ".join(report.metadata["notes"])
            assert verify_design(backend, SAMPLE, shots=SHOTS).partial
            assert paid() - before <= ASKED
            report = collect(report.metadata["run_dir"], backend=backend, resend_failed=True)
            assert paid() - before <= ASKED + ASKED // JOBS
        else:
            assert paid() - before == ASKED, passed
        assert report.counts.shots.tolist() == [SHOTS] * len(SAMPLE)
        np.testing.assert_allclose(report.counts.ideal, statevector_output(SAMPLE), atol=1e-6)
        before = paid()
    assert_drawn_from(report.counts, statevector_output(SAMPLE))


@pytest.mark.parametrize(
    ("how", "same_process"),
    [(ctrl_c, True), (ctrl_c, False), (kill, False)],
    ids=["Ctrl-C in a notebook", "Ctrl-C in a script", "killed"],
)
@pytest.mark.parametrize("name", PAID)
def test_a_paid_runner(service, name, how, same_process):
    backend = PAID[name](service)

    def paid():
        service.drain()
        on_ibm = sum(job.executions for job in service.charged)
        return on_ibm if name == "ibm" else backend.cloud.paid

    check_contract(backend, paid, how, same_process=same_process, findable=name == "ibm")


@pytest.mark.parametrize("name", FREE)
def test_a_simulator(name):
    backend, options = FREE[name](), {"seed": 1, "run_dir": "run"}
    whole = verify_design(backend, SAMPLE, shots=SHOTS, seed=1).counts
    for _ in interruptions(backend, kill, **options):
        saved = len(list(Path().glob("run/counts/*.json")))
        with stopped(backend, None, None) as passed:
            report = verify_design(backend, SAMPLE, shots=SHOTS, **options)
        assert passed.count("fetch") == JOBS - saved
        assert np.array_equal(report.counts, whole)


def test_no_runner_is_left_out(service):
    def family(kind):
        return {kind}.union(*map(family, kind.__subclasses__()))

    backends = [*(make(service) for make in PAID.values()), *(make() for make in FREE.values())]
    tested = {type(runner_for(backend)) for backend in backends}
    ours = {kind for kind in family(Runner) if kind.__module__ in sys.modules}
    assert {kind for kind in ours if not inspect.isabstract(kind)} == tested


def test_a_new_provider_is_one_new_file(tmp_path, monkeypatch):
    backend = providers.ForgetfulBackend(name="acme")
    backend.look_up = lambda job_id: providers.CloudJob(backend.cloud, job_id)
    assert not runner_for(backend).refetches
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "acme.py").write_text(NEW_PROVIDER)
    monkeypatch.setattr(runners, "__path__", [*runners.__path__, str(tmp_path / "new")])
    try:
        assert runner_for(backend).refetches
        check_contract(backend, lambda: backend.cloud.paid, ctrl_c, same_process=False)
    finally:
        del sys.modules["qiskit_tdesign.runners.acme"]
