"""Each public function and command as a job of a given width and number of circuits."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import qiskit_tdesign as td

SHOTS = 1000
DEPTH = 8
THIN = 10

Job = Callable[[], object]


@dataclass(frozen=True)
class Entry:
    """How to time one entry point. Each callable takes the width and the number of circuits.

    Attributes:
        prepare: Makes the input, and returns the call to time.
        circuits: A usual number of circuits at 3, 7, 10 and 14 qubits.
        command: Likewise returns the arguments of the same job on the command line.
        plain: Likewise returns the plain Qiskit or NumPy way.
    """

    prepare: Callable[[int, int], Job]
    circuits: tuple[int, int, int, int]
    command: Callable[[int, int], list] | None = None
    plain: Callable[[int, int], Job] | None = None


def _scratch():
    return Path(tempfile.mkdtemp(dir="."))


def _table(n, circuits):
    rng, table = np.random.default_rng(0), np.empty((circuits, 2**n), np.uint16)
    for rows in np.array_split(table, 1 + (circuits << n) // 2**16):
        rows[:] = rng.multinomial(SHOTS, rng.dirichlet(np.ones(2**n), len(rows)))
    return table


def _file(n, circuits):
    path = _scratch() / "counts.json"
    with path.open("w") as file:
        for index, row in enumerate(_table(n, circuits)):
            counts = {f"{key:0{n}b}": int(row[key]) for key in np.flatnonzero(row)}
            file.write(("," if index else "[") + json.dumps(counts))
        file.write("]")
    return path


def _aer():
    from qiskit_aer import AerSimulator

    return AerSimulator()


def _chip():
    from qiskit_ibm_runtime.fake_provider import FakeGuadalupeV2

    return FakeGuadalupeV2()


def _noiseless_chip():
    from qiskit.providers.fake_provider import GenericBackendV2
    from qiskit.transpiler import CouplingMap

    return GenericBackendV2(15, coupling_map=CouplingMap.from_line(15), noise_info=False)


def _lrc(n):
    return td.LRC(n, DEPTH)


def _lrc_options(n):
    return ["--ensemble", "lrc", "--qubits", n, "--depth", DEPTH]


def _verify(n, circuits):
    return td.verify_design(_aer(), _lrc(n).sample(circuits, 0), seed=0)


def _submit(n, circuits):
    return td.submit(_aer(), _lrc(n).sample(circuits, 0), seed=0, run_dir=_scratch())


def _dataset(n, circuits):
    return td.make_dataset(_lrc(n), 4, circuits, SHOTS, seed=0, path=_scratch())


def _train(n, circuits):
    budget = {"num_circuits": circuits, "shots": SHOTS, "num_vectors": 20}
    return td.train(td.RandomClifford(n), td.Haar(n), **budget, algorithms=["svm"], seed=0)


def _report(n, circuits):
    return td.analyze(_table(n, circuits))


def _plain_circuits(n, circuits):
    from benchmarks.verify import plain_circuits

    return plain_circuits(circuits, 0, _lrc(n))


def _plain_run(n, circuits):
    from benchmarks.verify import plain_counts

    return plain_counts(_aer(), _plain_circuits(n, circuits), SHOTS)


def _plain_engine(n, circuits):
    from benchmarks.inputs import brickwork

    rng = np.random.default_rng(0)
    return rng.multinomial(SHOTS, brickwork(rng, n, circuits, DEPTH))


def _plain_features(table):
    z = table / SHOTS
    for qubit in range(table.shape[1].bit_length() - 1):
        low, high = np.moveaxis(z.reshape(len(z), -1, 2, 2**qubit), 2, 0)
        z = np.stack([low + high, low - high], axis=2)
    return np.square(np.square(z)).mean(axis=0)


def _plain_load(path, n):
    rows = json.loads(path.read_text())
    table = np.zeros((len(rows), 2**n), int)
    for row, counts in zip(table, rows, strict=True):
        row[[int(key, 2) for key in counts]] = list(counts.values())
    return table


def _later(function):
    return lambda n, circuits: partial(function, n, circuits)


_ARRAYS, _FILES, _AER = (20_000, 10_000, 2000, 100), (10_000, 2000, 400, 100), (400, 200, 100, 10)
ENTRIES = {
    "verify_design": Entry(
        _later(_verify),
        _AER,
        lambda n, c: ["verify", *_lrc_options(n), "--circuits", c],
        _later(_plain_run),
    ),
    "analyze": Entry(
        lambda n, c: partial(td.analyze, _table(n, c)),
        _ARRAYS,
    ),
    "load_counts": Entry(
        lambda n, c: partial(td.load_counts, _file(n, c)),
        _FILES,
        lambda n, c: ["analyze", _file(n, c)],
        lambda n, c: partial(_plain_load, _file(n, c), n),
    ),
    "counts_to_features": Entry(
        lambda n, c: partial(td.counts_to_features, _table(n, c)),
        _ARRAYS,
        plain=lambda n, c: partial(_plain_features, _table(n, c)),
    ),
    "sample": Entry(
        _later(lambda n, c: list(_lrc(n).sample(c, 0))),
        (400, 200, 100, 100),
        plain=_later(_plain_circuits),
    ),
    "simulate": Entry(
        _later(lambda n, c: td.simulate(_lrc(n), c, SHOTS, seed=0)),
        _ARRAYS,
        plain=_later(_plain_engine),
    ),
    "make_dataset": Entry(
        _later(_dataset),
        _ARRAYS,
        lambda n, c: ["dataset", _scratch(), *_lrc_options(n), "--vectors", 4, "--circuits", c],
    ),
    "train": Entry(
        _later(_train),
        (2000, 1000, 200, 20),
        lambda n, c: [
            *("train", "--ensemble", "clifford", "--ensemble", "haar", "--qubits", n),
            *("--circuits", c, "--shots", SHOTS, "--vectors", 20, "--algorithms", "svm"),
            *("-o", _scratch() / "classifier.npz"),
        ],
    ),
    "sweep": Entry(
        _later(lambda n, c: td.sweep(_lrc(n), "depth", [4, 8], num_circuits=c, seed=0)),
        (5000, 2000, 400, 30),
        lambda n, c: ["sweep", *_lrc_options(n)[:-1], "4,8", "--circuits", c],
    ),
    "plan": Entry(
        lambda n, c: partial(td.plan, _chip(), _lrc(min(n, 13)).sample(c, 0), fidelity_loss=0.1),
        _AER,
        lambda n, c: ["plan", *_lrc_options(n), "--backend", "fake_fez", "--fidelity-loss", 0.1],
    ),
    "submit": Entry(_later(_submit), _AER),
    "collect": Entry(
        lambda n, c: partial(td.collect, _submit(n, c)),
        _AER,
        lambda n, c: ["collect", _submit(n, c)],
    ),
    "survey": Entry(
        _later(lambda n, c: td.survey(_noiseless_chip(), _lrc(n), num_circuits=c, seed=0)),
        (50, 50, 50, 10),
        # The command's chips are noisy, and past 7 qubits Aer's time is all that would show.
        lambda n, c: (
            ["survey", "--backend", "fake_jakarta", *_lrc_options(n), "--circuits", c]
            if n < 7
            else []
        ),
    ),
    "Report.to_json": Entry(lambda n, c: _report(n, c).to_json, _ARRAYS),
    "Report.from_json": Entry(
        lambda n, c: partial(td.Report.from_json, _report(n, c).to_json()), _ARRAYS
    ),
    "Report.to_html": Entry(lambda n, c: _report(n, c).to_html, _ARRAYS),
}
