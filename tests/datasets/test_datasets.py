"""Datasets hold the paper's features, resume, and refuse to mix."""

import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qiskit_tdesign import (
    LRC,
    RDC,
    Haar,
    MonitoredLRC,
    NoisyLRC,
    RandomClifford,
    TDesignError,
    features_by_depth,
    load_dataset,
    make_dataset,
    simulate,
    simulate_depths,
)
from qiskit_tdesign.datasets.recipe import compute_vectors
from qiskit_tdesign.statistics.features import paper_features
from qiskit_tdesign.statistics.walsh import walsh_hadamard

# Twelve vectors to a part.
JOB = {"ensemble": Haar(9), "num_circuits": 3, "shots": 50, "moments": range(1, 21), "seed": 8}


def make(path, num_vectors=30, **changes):
    return make_dataset(num_vectors=num_vectors, path=path, **{**JOB, **changes})


def parts(folder):
    return {file.name: file.stat().st_mtime_ns for file in sorted(folder.glob("*.npz"))}


def assert_features_of(counts, found, moments):
    # Odd powers cancel, so rounding errors go with the size of their terms.
    z = np.abs(walsh_hadamard(np.asarray(counts, float))[:, 1:]) / counts.shots[:, None]
    sizes = np.array([(z**order).mean(axis=0) for order in moments])
    assert (np.abs(found - paper_features(counts, tuple(moments))) <= 1e-12 * sizes).all()


@given(
    st.sampled_from(
        [Haar(2), Haar(8), RandomClifford(3), LRC(4, 2), NoisyLRC(2, 2, 0.1), RDC(5, 1)]
    ),
    st.integers(1, 21),
    st.sampled_from([4, 77, 10**4, 10**9]),
    st.lists(st.integers(1, 20), min_size=1, max_size=4),
)
def test_vectors_are_the_features_of_simulated_counts(ensemble, num_circuits, shots, moments):
    dataset = make_dataset(ensemble, 2, num_circuits, shots, moments=moments, seed=1)
    for index, vector in enumerate(dataset.features()):
        counts = simulate(ensemble, num_circuits, shots, seed=dataset.recipe.vector_seed(index))
        assert_features_of(counts, vector, moments)


def test_threads_and_executors_give_the_same_bytes():
    job = (RandomClifford(8), 3, 5000, 100)
    dataset = make_dataset(*job, moments=(3, 4), seed=2, threads=1)
    counts = simulate(job[0], *job[2:], seed=dataset.recipe.vector_seed(2))
    assert_features_of(counts, dataset.features()[2], (3, 4))
    with ThreadPoolExecutor(2) as pool:
        for options in {"threads": 3}, {"executor": pool}:
            again = make_dataset(*job, moments=(3, 4), seed=2, **options)
            assert again.features().tobytes() == dataset.features().tobytes()


def test_each_vector_has_its_own_preparation():
    # The mean fourth moment of one two-qubit state varies far more than 4,000 circuits explain.
    spreads = [
        make_dataset(ensemble, 40, 4000, 1000, seed=0).features().mean(axis=2).std()
        for ensemble in (RandomClifford(2), Haar(2))
    ]
    assert spreads[0] > 5 * spreads[1]


def test_ensembles_that_share_a_seed_share_no_circuits():
    plain, monitored = (
        make_dataset(ensemble, 1, 5, 100, seed=0).features()
        for ensemble in (LRC(3, 4), MonitoredLRC(3, 4, 0))
    )
    assert not np.allclose(plain, monitored, rtol=0.1)


def test_features_at_every_depth():
    ensemble, depths = MonitoredLRC(4, 6, 0.1), [6, 2, 3]
    found = features_by_depth(ensemble, depths, 3, 20, 100, moments=(2, 4), seed=5)
    deepest = make_dataset(ensemble, 3, 20, 100, moments=(2, 4), seed=5)
    assert np.array_equal(found[0], deepest)
    runs = simulate_depths(ensemble, depths, 20, 100, seed=deepest.recipe.vector_seed(2))
    for counts, vectors in zip(runs, found, strict=True):
        assert_features_of(counts, vectors[2], (2, 4))


def test_a_folder_holds_plain_arrays_and_how_they_were_made(tmp_path):
    made, expected = make(tmp_path), make(None).features()
    plain = [np.load(tmp_path / name, allow_pickle=False)["features"] for name in parts(tmp_path)]
    assert [len(part) for part in plain] == [12, 12, 6]
    assert np.array_equal(np.concatenate(plain), expected)
    loaded = load_dataset(tmp_path / "dataset.json")
    assert loaded.to_dict() == made.to_dict()
    assert (loaded.ensemble, loaded.num_circuits, loaded.shots, loaded.seed) == (Haar(9), 3, 50, 8)
    assert np.array_equal(np.concatenate(list(loaded.chunks())), expected)
    assert np.array_equal(loaded.features((6, 2)), expected[:, [5, 1]])


def test_a_dataset_grows_without_redoing_whole_parts(tmp_path):
    expected = make(None, 40).features()
    make(tmp_path, 15)
    before = parts(tmp_path)
    assert np.array_equal(make(tmp_path, 40, seed=None), expected)
    after = parts(tmp_path)
    assert before.items() < after.items()
    assert np.array_equal(make(tmp_path, 27), expected[:27])
    assert parts(tmp_path) == after
    assert len(load_dataset(tmp_path)) == 40


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:],
    ],
    ids=["empty", "cut short", "one bit"],
)
def test_a_damaged_part_is_refused_and_then_made_again(tmp_path, damage):
    make(tmp_path)
    part = tmp_path / list(parts(tmp_path))[1]
    intact = part.read_bytes()
    part.write_bytes(damage(intact))
    with pytest.raises(TDesignError, match="missing or damaged"):
        load_dataset(tmp_path).features()
    make(tmp_path)
    assert part.read_bytes() == intact


def test_an_unfinished_dataset_loads_only_on_request(tmp_path):
    expected = make(tmp_path).features()
    (tmp_path / list(parts(tmp_path))[1]).unlink()
    with pytest.raises(TDesignError, match="first 12 of 30"):
        load_dataset(tmp_path)
    assert np.array_equal(load_dataset(tmp_path, partial=True), expected[:12])


@pytest.mark.parametrize(
    "change",
    [
        {"ensemble": RandomClifford(9)},
        {"num_circuits": 4},
        {"shots": 51},
        {"moments": 4},
        {"seed": 9},
    ],
    ids=lambda change: next(iter(change)),
)
def test_unlike_runs_refuse_to_mix(tmp_path, change):
    make(tmp_path, 1)
    before = parts(tmp_path), (tmp_path / "dataset.json").read_bytes()
    with pytest.raises(TDesignError, match=rf"unlike dataset \({next(iter(change))} "):
        make(tmp_path, 2, **change)
    assert (parts(tmp_path), (tmp_path / "dataset.json").read_bytes()) == before


def test_another_revision_of_the_engine_neither_resumes_nor_computes(tmp_path):
    old = replace(make(tmp_path, 1).recipe, engine_revision=7)
    manifest = tmp_path / "dataset.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), **old.to_dict()}))
    with pytest.raises(TDesignError, match="engine_revision 7 there"):
        make(tmp_path, 2)
    with pytest.raises(TDesignError, match="one release"):
        compute_vectors(old, range(1))


def test_a_noisy_dataset_of_the_first_revision_opens_but_does_not_grow(tmp_path, monkeypatch):
    noisy = {"ensemble": NoisyLRC(3, 2, 0.1)}
    with monkeypatch.context() as earlier:
        earlier.setattr("qiskit_tdesign.simulation.engine._REVISIONS", {})
        features = make(tmp_path, 2, **noisy).features()
    assert np.array_equal(make(tmp_path, 2, **noisy).features(), features)
    with pytest.raises(TDesignError, match="engine_revision 1 there, 2 here"):
        make(tmp_path, 3, **noisy)
    assert np.array_equal(load_dataset(tmp_path).features(), features)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda record: "{", "damaged"),
        (lambda record: "[]", "not in qiskit-tdesign's dataset format"),
        (lambda record: json.dumps({**record, "version": 2}), "Upgrade"),
        (lambda record: json.dumps({**record, "shots": "many"}), "damaged"),
        (lambda record: json.dumps({**record, "ensemble": None}), "damaged"),
    ],
)
def test_a_bad_manifest_is_refused(tmp_path, edit, cause):
    make(tmp_path, 1)
    manifest = tmp_path / "dataset.json"
    manifest.write_text(edit(json.loads(manifest.read_text())))
    for call in load_dataset, make:
        with pytest.raises(TDesignError, match=cause):
            call(tmp_path)


def test_other_refusals(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    for call, cause in [
        (lambda: make(tmp_path), "holds other files"),
        (lambda: make(tmp_path / "thesis.tex"), "as a folder"),
        (lambda: load_dataset(tmp_path), "No dataset"),
        (lambda: make(None, 10**6), "Give a path"),
        (lambda: make(None, 0), "num_vectors"),
        (lambda: make(None, moments=[21]), "moment"),
        (lambda: make(None, executor=4), "executor must be"),
        (lambda: make(None, executor=""), "executor must be"),
        (lambda: make(None, executor=ThreadPoolExecutor(), threads=2), "not both"),
        (lambda: make(None, 1, moments=4).features(6), r"not \[6\]"),
    ]:
        with pytest.raises(TDesignError, match=cause):
            call()
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_memory_grows_with_neither_vectors_nor_circuits(tmp_path):
    def peak(name, num_vectors, num_circuits):
        tracemalloc.start()
        make(tmp_path / name, num_vectors, num_circuits=num_circuits, threads=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    make(None, 1)
    usual = peak("usual", 24, 2048)
    assert peak("more vectors", 240, 2048) < 1.2 * usual
    assert peak("more circuits", 24, 20_480) < 1.2 * usual
