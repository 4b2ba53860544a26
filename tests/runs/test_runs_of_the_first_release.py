"""What release 0.1.0 left unfinished is collected or resumed, and nothing is paid for again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from qiskit_ibm_runtime import Sampler

from qiskit_tdesign import TDesignError, collect, load_counts
from tests.runners.providers import CloudBackend
from tests.runs import unfinished
from tests.support import assert_drawn_from, noisy_aer, statevector_output

SAVED = Path(__file__).parent / "unfinished-0.1.0"


def restore(name, service=None):
    if service:
        service.answer("POST", "/jobs", (SAVED / "requests" / f"{name}.json").read_bytes())
    return shutil.copytree(SAVED / name, Path("tdesign-runs", name))


@pytest.mark.parametrize("way", ["collect", "the same call", "the same call, with run_dir"])
@pytest.mark.parametrize(("call", "parts"), [(unfinished.ibm, 1), (unfinished.ibm_sweep, 2)])
def test_on_ibms_device(service, call, parts, way):
    folder = restore(call.__name__, service)
    options = {"run_dir": folder} if "run_dir" in way else {}
    result = collect(folder) if way == "collect" else call(service.backend(), **options)
    reports = getattr(result, "reports", [result])
    assert [report.num_circuits for report in reports] == [4] * parts
    assert sum(job.executions for job in service.charged) == 800 * parts
    for report in reports:
        assert_drawn_from(report.counts, report.counts.ideal)


def test_on_another_providers_device():
    folder, backend = restore("provider"), CloudBackend()
    before = load_counts(folder)
    assert collect(folder).partial
    backend.cloud.outage = ConnectionError()
    with pytest.raises(TDesignError, match="did not answer"):
        unfinished.provider(backend)
    backend.cloud.outage = None
    counts = unfinished.provider(backend).counts
    assert backend.cloud.paid == 400
    assert np.array_equal(counts[:2], before)
    assert counts.qubits.tolist() == [[2, 1]] * 4
    assert_drawn_from(counts, statevector_output(unfinished.SAMPLE))


def test_on_aer():
    folder = restore("aer")
    before = load_counts(folder)
    counts = unfinished.aer(None, run_dir=folder).counts
    assert np.array_equal(counts[:2], before)
    assert_drawn_from(counts, statevector_output(unfinished.listed()))


def test_a_sweep_without_a_backend_goes_on_on_the_engine():
    folder = restore("own_sweep")
    before = load_counts(folder / "value_2")
    first, second = unfinished.own_sweep(None, run_dir=folder).reports
    assert np.array_equal(first.counts, before)
    assert second.metadata["simulated_by"] == ["engine"]
    assert_drawn_from(second.counts, statevector_output(unfinished.listed()))


def test_a_survey():
    folder = restore("chip_survey")
    surveyed = unfinished.chip_survey(None, run_dir=folder)
    assert [report.num_circuits for report in surveyed.reports] == [4, 4]
    assert collect(folder) == surveyed


def test_another_experiment_is_not_taken_for_one(service):
    decoupled = Sampler(service.backend(), {"dynamical_decoupling": {"enable": True}})
    for call, backend in [(unfinished.ibm, decoupled), (unfinished.aer, noisy_aer(["cx"], 0.1))]:
        with pytest.raises(TDesignError, match="other circuits, backend or options"):
            call(backend, run_dir=restore(call.__name__))
