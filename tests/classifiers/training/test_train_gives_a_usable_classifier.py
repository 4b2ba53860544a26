import json
import subprocess
import sys

import numpy as np
import pytest

from qiskit_tdesign import (
    LRC,
    Haar,
    RandomClifford,
    TDesignError,
    analyze,
    load_classifier,
    make_dataset,
    simulate,
    train,
)
from qiskit_tdesign.cli.app import main

BUDGET = {"num_circuits": 100, "shots": 200}
SHALLOW = LRC(3, 2)
QUICK = {"num_vectors": 20, "algorithms": ["lr"], "seed": 1}


def vectors(ensemble, count=100, **options):
    return make_dataset(ensemble, count, **{**BUDGET, "seed": 1, **options})


@pytest.fixture(scope="module")
def trained():
    options = {"num_vectors": 100, "moments": (2, 4), "hidden": 32, "epochs": 60}
    return train(SHALLOW, Haar(3), **BUDGET, **options, seed=1)


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("classifier") / "shallow.npz"
    trained.save(path)
    return path


@pytest.mark.parametrize("algorithm", ["lr", "lsvm", "svm", "rf", "nn"])
def test_each_algorithm_learns_and_survives_saving(trained, saved, algorithm):
    chosen, loaded = trained.select(algorithm), load_classifier(saved).select(algorithm)
    assert len({each.z_scores.means.tobytes() for each in chosen.members[algorithm]}) == 10
    assert min(chosen.accuracy[algorithm]) > 0.9
    for ensemble, share in (SHALLOW, 1), (Haar(3), 0):
        fresh = vectors(ensemble, moments=(4, 3, 2))
        assert chosen.classify_vectors(fresh).p_rc == pytest.approx(share, abs=0.1)
        assert np.array_equal(loaded.predict(fresh.features((2, 4))), chosen.predict(fresh))
        counts = simulate(ensemble, **BUDGET, seed=2)
        assert loaded.classify(counts) == chosen.classify(counts)


def test_the_table_has_every_algorithm_and_set(trained, saved):
    record = json.loads(trained.to_json())
    assert record["metadata"]["vectors"] == {"training": 80, "validation": 80, "test": 40}
    assert load_classifier(saved).to_json() == trained.to_json()
    for algorithm, row in record["accuracy"].items():
        (line,) = [line for line in str(trained).splitlines() if line.startswith(algorithm + " ")]
        assert line.endswith(f"{row['mean']['test']:.3f} ± {row['std']['test']:.3f}")


def test_it_goes_into_analyze_as_an_object_or_a_path(trained, saved):
    report = analyze(simulate(SHALLOW, **BUDGET, seed=3), classifier=trained)
    assert report.p_rc > 0.9
    assert report.p_rc_accuracy == trained.accuracy[trained.algorithm].test
    assert analyze(report.counts, classifier=saved).p_rc == report.p_rc
    assert analyze(simulate(Haar(3), **BUDGET, seed=3), classifier=str(saved)).p_rc < 0.2


@pytest.mark.parametrize(
    ("width", "circuits", "shots"), [(4, 100, 200), (3, 99, 200), (3, 100, 201)]
)
def test_other_widths_and_budgets_are_refused(trained, width, circuits, shots):
    cause = "trained for 3 qubits × 100 circuits × 200 shots"
    with pytest.raises(TDesignError, match=cause):
        analyze(simulate(Haar(width), circuits, shots), classifier=trained)
    with pytest.raises(TDesignError, match=cause):
        trained.predict(make_dataset(Haar(width), 1, circuits, shots, moments=(2, 4)))


def test_a_three_design_is_at_chance_on_its_second_moments_and_says_so():
    result = train(RandomClifford(3), Haar(3), **BUDGET, moments=2, algorithms=["lr"], seed=1)
    assert abs(result.accuracy["lr"].test - 0.5) < 4 * 0.5 / np.sqrt(400)
    assert result.classify(simulate(Haar(3), **BUDGET, seed=2)).p_rc == pytest.approx(0.5, abs=0.1)


def test_relabelling_stretches_a_small_training_set():
    def accuracy(relabellings):
        sides = RandomClifford(3, prep=None), Haar(3)
        options = {"num_vectors": 500, "test_fraction": 0.8, "algorithms": ["svm"], "seed": 1}
        result = train(*sides, num_circuits=20, shots=200, relabellings=relabellings, **options)
        assert result.metadata["vectors"]["training"] == 100
        return result.accuracy["svm"].test

    assert accuracy(5) > accuracy(0) > 0.6


def test_p_rc_is_never_the_probability_of_haar():
    swapped = train(Haar(3), SHALLOW, **BUDGET, **QUICK)
    assert swapped.to_json() == train(SHALLOW, Haar(3), **BUDGET, **QUICK).to_json()


def test_datasets_may_be_saved_in_memory_or_made_to_match(tmp_path):
    rc, haar = vectors(SHALLOW, 30, moments=(2, 4), path=tmp_path), vectors(Haar(3), 20)
    from_folder = train(tmp_path, haar, algorithms="lr", seed=1)
    assert from_folder.to_json() == train(rc, haar, algorithms="lr", seed=1).to_json()
    assert (from_folder.task.moments, from_folder.metadata["vectors"]["test"]) == ((4,), 8)
    matched = train(rc, Haar(3), algorithms="lr")
    assert (matched.task.moments, matched.task.shots) == ((2, 4), 200)


@pytest.mark.parametrize(
    ("other", "options", "cause"),
    [
        (Haar(4), {}, "Mixed widths"),
        (SHALLOW, {}, "two different ensembles"),
        (np.zeros((20, 1, 7)), {}, "must be an ensemble"),
        (Haar(3), {"shots": None}, "give shots"),
        (Haar(3), {"algorithms": ["knn"]}, "among lr, lsvm"),
        (Haar(3), {"num_vectors": 3}, "at least 10"),
        (Haar(3), {"relabellings": 2}, "Relabelling changes the law"),
        (Haar(3), {"num_vectors": 10**5, "algorithms": ["svm"]}, "Too many vectors"),
        (Haar(3), {"hidden": 10**4, "algorithms": ["nn"]}, "Too wide"),
        (Haar(3), {"num_vectors": 10**9}, "Too much data"),
        (lambda: vectors(Haar(3), 20, shots=100), {}, "Unlike budgets"),
        (lambda: vectors(Haar(3), 10), {}, "has 10"),
        (lambda: vectors(Haar(3), 20), {"moments": 6}, r"moments \[6\]"),
    ],
)
def test_bad_requests_are_refused(other, options, cause):
    other = other() if callable(other) else other
    with pytest.raises(TDesignError, match=cause):
        train(SHALLOW, other, **{**BUDGET, **QUICK, **options})


def test_a_network_without_keras_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "keras", None)
    monkeypatch.delitem(sys.modules, "qiskit_tdesign.classifiers.training.networks", raising=False)
    with pytest.raises(TDesignError, match=r"\.\[train\]"):
        train(SHALLOW, Haar(3), **BUDGET)


def test_inference_needs_numpy_alone(saved):
    script = (
        "import sys, numpy, qiskit_tdesign as qt\n"
        "qt.load_classifier(sys.argv[1]).predict(numpy.zeros((1, 2, 7)))\n"
        "print({'sklearn', 'keras', 'tensorflow', 'numba', 'scipy', 'qiskit'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, saved], text=True) == "set()\n"


def newer_header(arrays):
    header = {**json.loads(arrays["header"].tobytes()), "version": 2}
    return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (newer_header, "version 2"),
        (lambda _: {"lr.0.weights": np.array([print], object)}, "damaged"),
        (lambda _: {"lr.0.weights": np.zeros(3)}, "damaged"),
        (lambda _: {"nn.9.output_bias": np.array([np.nan])}, "not finite"),
        (lambda arrays: {"rf.0.children": 0 * arrays["rf.0.children"]}, "loops"),
    ],
)
def test_altered_files_are_refused(saved, tmp_path, change, cause):
    with np.load(saved) as arrays:
        np.savez(tmp_path / "altered.npz", **{**arrays, **change(arrays)})
    with pytest.raises(TDesignError, match=cause):
        load_classifier(tmp_path / "altered.npz")


def test_other_files_are_refused(saved, tmp_path):
    (tmp_path / "cut.npz").write_bytes(saved.read_bytes()[:5000])
    np.savez(tmp_path / "counts.npz", counts=np.ones((2, 8)))
    causes = {"cut.npz": "damaged", "counts.npz": "classifier format", "absent": "Cannot read"}
    for name, cause in causes.items():
        with pytest.raises(TDesignError, match=cause):
            load_classifier(tmp_path / name)


def run(capsys, command):
    with pytest.raises(SystemExit) as stop:
        main(["train", *command.split()])
    return stop.value.code, *capsys.readouterr()


def test_the_command_trains_from_a_folder_and_an_ensemble(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    haar = vectors(Haar(3), 20, path="haar")
    status, out, _ = run(
        capsys, "haar --ensemble lrc:depth=2 --algorithms lr --seed 1 -o a.npz --json"
    )
    assert status == 0
    assert (
        out.strip() == load_classifier("a.npz").to_json() == train(SHALLOW, haar, **QUICK).to_json()
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("--qubits 3 -o a.npz", "--circuits and --shots"),
        ("--ensemble haar -o a.npz", "two sides"),
        ("--qubits 3 --circuits 9 --shots 9 -o a.json", ".npz"),
        (
            "--ensemble lrc --ensemble haar --qubits 3 --circuits 9 --shots 9 -o a.npz",
            "needs depth",
        ),
    ],
)
def test_the_command_refuses_bad_options(capsys, command, cause):
    status, _, error = run(capsys, command)
    assert status == 2
    assert cause in error
