"""Real processes and a real Dask cluster are killed mid-run, and the bytes come out the same."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import dask
import pytest
from distributed import Client, LocalCluster

from qiskit_tdesign import RandomClifford, TDesignError, load_dataset, make_dataset

PARTS = 10
JOB = {
    "ensemble": RandomClifford(10),
    "num_vectors": 6 * PARTS,
    "num_circuits": 1200,
    "shots": 1000,
    "moments": tuple(range(1, 21)),
    "seed": 4,
}
SCRIPT = f"""
import sys
from qiskit_tdesign import RandomClifford, make_dataset
make_dataset(path=sys.argv[1], threads=1, **{JOB!r})
"""


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*")}


def finished_parts(folder):
    return len(list(folder.glob("*.npz")))


def wait_for_a_part(folder):
    deadline = time.monotonic() + 120
    while not finished_parts(folder):
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = make_dataset(path=tmp_path_factory.mktemp("undisturbed"), **JOB).path
    assert finished_parts(folder) == PARTS
    return contents(folder)


def test_a_killed_process_resumes(tmp_path, undisturbed):
    with subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path]) as process:
        wait_for_a_part(tmp_path)
        process.kill()
    assert finished_parts(tmp_path) < PARTS
    kept = {file: file.stat().st_mtime_ns for file in tmp_path.glob("*.npz")}
    with pytest.raises(TDesignError, match="unfinished"):
        load_dataset(tmp_path)
    make_dataset(path=tmp_path, **JOB)
    assert contents(tmp_path) == undisturbed
    assert {file: file.stat().st_mtime_ns for file in kept} == kept


def test_two_processes_share_a_folder(tmp_path, undisturbed):
    processes = [subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert contents(tmp_path) == undisturbed


def test_a_broken_process_pool_loses_nothing(tmp_path, undisturbed):
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as pool, ThreadPoolExecutor(1) as background:
        worker = pool.submit(os.getpid).result()
        run = background.submit(make_dataset, path=tmp_path, executor=pool, **JOB)
        wait_for_a_part(tmp_path)
        os.kill(worker, signal.SIGTERM)
        with pytest.raises(TDesignError, match="workers were lost"):
            run.result()
    make_dataset(path=tmp_path, **JOB)
    assert contents(tmp_path) == undisturbed


def test_a_dask_cluster_survives_a_killed_worker(tmp_path, undisturbed):
    folder = tmp_path / "dataset"
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path,
    )
    with cluster, Client(cluster) as client, ThreadPoolExecutor(1) as background:
        workers = set(client.run(os.getpid).values())
        assert len(workers - {os.getpid()}) == 2
        run = background.submit(
            make_dataset, path=folder, executor=cluster.scheduler_address, **JOB
        )
        wait_for_a_part(folder)
        os.kill(workers.pop(), signal.SIGKILL)
        assert finished_parts(folder) < PARTS
        run.result()
        assert contents(folder) == undisturbed
        # A client of the user's own works as well, and is left open.
        few = make_dataset(executor=client, **{**JOB, "num_vectors": 2})
        assert few.features().tobytes() == load_dataset(folder).features()[:2].tobytes()
        assert client.status == "running"


def test_a_missing_scheduler_is_refused_before_anything_is_written(tmp_path):
    with (
        socket.socket() as reserved,
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
    ):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(TDesignError, match="Cannot reach a Dask scheduler"):
            make_dataset(path=tmp_path / "dataset", executor=address, **JOB)
    assert not list(tmp_path.iterdir())
