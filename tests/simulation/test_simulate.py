"""What `simulate` promises about seeds, depths, limits and start-up."""

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qiskit_tdesign
from qiskit_tdesign import (
    LRC,
    RDC,
    Ensemble,
    Haar,
    MonitoredLRC,
    NoisyLRC,
    RandomClifford,
    TDesignError,
    simulate,
    simulate_depths,
)
from qiskit_tdesign.simulation import engine

ENSEMBLES = [
    Haar(5),
    RandomClifford(5),
    RandomClifford(2, "lrc"),
    LRC(5, 4),
    MonitoredLRC(4, 5, 0.2),
    NoisyLRC(3, 4, 0.05),
    NoisyLRC(8, 2, 0.05),
    RDC(4, 2),
    RDC(4, 2, "full"),
]


@pytest.mark.parametrize("shots", [50, 100_000])
@pytest.mark.parametrize("ensemble", ENSEMBLES, ids=str)
def test_a_seed_fixes_the_counts_however_the_work_is_cut(ensemble, shots, monkeypatch):
    whole = simulate(ensemble, 43, shots, seed=3, threads=1, ideal=True)
    monkeypatch.setattr(engine, "_CHUNK_CELLS", 1)
    monkeypatch.setattr(engine, "_WORK_FOR_THREADS", 0)
    assert simulate(ensemble, 43, shots, seed=3, threads=3, ideal=True) == whole
    assert simulate(ensemble, 13, shots, seed=3) == whole[:13].replace(ideal=None)
    assert not np.array_equal(simulate(ensemble, 13, shots, seed=4), whole[:13])


@pytest.mark.parametrize(
    ("noisy", "revision", "expected"), [(False, 1, "19ec125e2a06"), (True, 2, "18ce2ec66b02")]
)
def test_a_seed_keeps_its_counts_within_one_revision(noisy, revision, expected):
    """If this fails, raise the revision, so that no saved dataset resumes with other streams."""
    ensembles = [each for each in ENSEMBLES if isinstance(each, NoisyLRC) == noisy]
    runs = [simulate(each, 9, shots, seed=0) for each in ensembles for shots in (50, 10_000)]
    counts = np.concatenate([np.ravel(run) for run in runs]).astype("<i8")
    assert hashlib.sha256(counts.tobytes()).hexdigest()[:12] == expected
    assert {engine.revision_of(each) for each in ensembles} == {revision}


@pytest.mark.parametrize("n", range(2, 15))
def test_every_ensemble_runs_at_every_width(n):
    brickworks = [LRC(n, 2), MonitoredLRC(n, 3, 0.5), NoisyLRC(n, 2, 0.1)]
    for ensemble in Haar(n), RandomClifford(n), RDC(n, 2), *brickworks:
        counts = simulate(ensemble, 2, 7, seed=n, ideal=True)
        assert counts.table.shape == counts.ideal.shape == (2, 2**n)
        assert counts.shots.tolist() == [7, 7]


@given(st.integers(2, 9), st.integers(4, 10**9), st.integers(0, 30))
def test_haar_counts_add_up(n, shots, halvings):
    shots = max(shots >> halvings, 4)
    assert (simulate(Haar(n), 9, shots, seed=shots).shots == shots).all()


def test_the_metadata_repeats_a_run():
    first = simulate(RDC(3, 2, "full"), 5, 10)
    ensemble = Ensemble.from_dict(first.metadata["ensemble"])
    assert simulate(ensemble, 5, 10, seed=first.metadata["seed"]) == first
    assert simulate(ensemble, 5, 10).metadata["seed"] != first.metadata["seed"]


@pytest.mark.parametrize(
    "ensemble",
    # At 200 shots the last goes by trajectories at depth 1, and by Pauli vectors at depth 5.
    [LRC(4, 1), MonitoredLRC(4, 9, 0.3), RDC(3, 1), NoisyLRC(3, 2, 0.1), NoisyLRC(8, 1, 0.05)],
    ids=str,
)
def test_one_run_gives_every_depth(ensemble):
    field = "iterations" if isinstance(ensemble, RDC) else "depth"
    depths = [5, 1, 2, 5, 6]
    apart = [replace(ensemble, **{field: depth}) for depth in depths]
    assert simulate_depths(ensemble, depths, 10, 200, seed=1, ideal=True) == [
        simulate(each, 10, 200, seed=1, ideal=True) for each in apart
    ]


def test_the_ideal_of_a_noisy_circuit_is_the_same_circuit_without_noise():
    noisy = simulate(NoisyLRC(4, 6, 0.3), 9, 100, seed=2, ideal=True)
    assert np.array_equal(noisy.ideal, simulate(LRC(4, 6), 9, 100, seed=2, ideal=True).ideal)


def test_the_cliffords_of_a_sample_share_one_preparation():
    def distinct_parities(seed):
        ideal = simulate(RandomClifford(2), 2000, 4, seed=seed, ideal=True).ideal
        parities = np.sort(np.abs(ideal @ [1, -1, 1, -1]))
        return parities[np.diff(parities, prepend=-1) > 1e-5]

    # One state has fifteen Pauli expectations, whose squares sum to 3.
    first, second = distinct_parities(0), distinct_parities(1)
    assert len(first) == len(second) == 15
    assert (first**2).sum() == pytest.approx(3, abs=1e-4)
    assert not np.allclose(first, second, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: simulate("lrc", 5, 10), "simulates ensembles"),
        (lambda: simulate(Haar, 5, 10), "simulates ensembles"),
        (lambda: simulate(Haar(2).sample(1), 5, 10), "verify_design"),
        (lambda: simulate(Haar(3), 0, 10), "num_circuits"),
        (lambda: simulate(Haar(3), 2.5, 10), "num_circuits"),
        (lambda: simulate(Haar(3), 5, 3), "Too few shots"),
        (lambda: simulate(Haar(3), 5, 10**10), "shots"),
        (lambda: simulate(Haar(14), 10**9, 10), "Too many circuits"),
        (lambda: simulate(Haar(3), 5, 10, seed=-1), "seed"),
        (lambda: simulate(Haar(3), 5, 10, threads=0), "threads"),
        (lambda: simulate(NoisyLRC(12, 20, 0.1), 1, 10**7), "at most 1,000,000 shots"),
        (lambda: simulate_depths(Haar(3), [1], 5, 10), "neither a depth nor iterations"),
        (lambda: simulate_depths(LRC(3, 1), [], 5, 10), "No depths"),
        (lambda: simulate_depths(LRC(3, 1), 5, 5, 10), "must be a list"),
        (lambda: simulate_depths(LRC(3, 1), range(3), 5, 10), "depth must be"),
    ],
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(TDesignError, match=cause):
        call()


def python(script, folder, **environment):
    command = [sys.executable, "-c", script]
    environment = {**os.environ, "NUMBA_CACHE_DIR": "", **environment}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


DRAW_WORDS = """
import numpy as np
from qiskit_tdesign.simulation.kernels.randomness import draw_words
draw_words(np.ones(2, np.uint64), 0, np.empty((1, 8), np.int32))
print("loaded" if draw_words.stats.cache_hits else "compiled")
"""


@pytest.fixture
def installed(tmp_path):
    """Return the kernels' folder in a copy of the package that has never run."""
    package = Path(qiskit_tdesign.__file__).parent
    shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / package.name / "simulation" / "kernels"


def test_kernels_are_cached_until_any_of_their_files_changes(installed, tmp_path):
    assert python(DRAW_WORDS, tmp_path) == "compiled"
    assert python(DRAW_WORDS, tmp_path) == "loaded"
    with (installed / "lanes.py").open("a") as file:
        file.write("# A new release.\n")
    assert python(DRAW_WORDS, tmp_path) == "compiled"


def test_kernels_run_where_no_cache_can_be_written(installed, tmp_path):
    # Files where the folders would go, which stops even the superuser.
    blocked = installed / "__pycache__"
    blocked.touch()
    assert python(DRAW_WORDS, tmp_path, HOME=blocked, XDG_CACHE_HOME=blocked) == "compiled"


def test_kernels_run_where_the_caches_disk_is_full(installed, tmp_path):
    pytest.importorskip("resource")
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    # Python would leave its own bytecode cut short.
    assert python(limited + DRAW_WORDS, tmp_path, PYTHONDONTWRITEBYTECODE="1") == "compiled"


def test_analysis_loads_neither_the_engine_nor_numba(tmp_path):
    script = """
import sys
import numpy as np
from qiskit_tdesign import analyze
analyze(np.random.default_rng(0).multinomial(100, [1 / 8] * 8, 50))
print([name for name in sys.modules if name.startswith(("numba", "qiskit_tdesign.simulation"))])
"""
    assert python(script, tmp_path) == "[]"
