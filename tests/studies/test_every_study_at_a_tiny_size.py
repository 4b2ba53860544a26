import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from qiskit_tdesign import LRC, TDesignError, features_by_depth, load_classifier, reproduce
from qiskit_tdesign.cli.app import main
from qiskit_tdesign.studies import scales, workspace
from qiskit_tdesign.studies.bundling import bundle
from qiskit_tdesign.studies.reproduce import STUDIES
from qiskit_tdesign.studies.scales import EVEN_MOMENTS, FULL, SCALES, Scan
from qiskit_tdesign.studies.workspace import SEED, Workspace

# One worker runs the studies once for all these tests.
pytestmark = pytest.mark.xdist_group("studies")


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    return reproduce(scale=tiny, folder=tmp_path_factory.mktemp("paper"), threads=1)


@pytest.fixture
def work(run, tiny):
    return Workspace(run.folder.parent / "work", tiny, 1)


def cells(run, study, table, heading):
    found = run.studies[study].tables[table]
    return {row[0]: row[list(found.headings).index(heading)] for row in found.rows}


def curves(run, study, panel):
    return {series.label: series.y for series in run.studies[study].panels[panel].series}


@pytest.mark.parametrize("name", STUDIES)
def test_each_study_writes_its_numbers_and_its_figure(run, name):
    saved = json.loads((run.folder / f"{name}.json").read_text("utf-8"))
    assert saved == json.loads(run.to_json())["studies"][name]
    assert (saved["format"], saved["version"]) == ("qiskit-tdesign/study", 1)
    assert all(np.isfinite(s["y"]).all() for panel in saved["panels"] for s in panel["series"])
    assert (run.folder / f"{name}.md").read_text("utf-8").strip() in str(run)
    assert imread(run.folder / f"{name}.png").std() > 0.05


def test_only_nonlinear_algorithms_learn(run):
    # 200 test vectors: the standard error is at most 0.036.
    accuracy = {name: cell.value for name, cell in cells(run, "algorithms", 0, "Test").items()}
    assert max(abs(accuracy[name] - 0.5) for name in ("LR", "LSVM")) < 0.14
    assert min(accuracy[name] for name in ("SVM", "RF", "NN")) > 0.64


def test_a_third_moment_cannot_tell_a_3_design_from_haar(run):
    accuracy = cells(run, "moments", 0, "Test")
    assert abs(accuracy["3"].value - 0.5) < 0.14 < accuracy["6"].value - 0.5


@pytest.mark.parametrize("study", ["lrc", "rdc"])
def test_circuits_turn_haar_as_they_deepen(run, study):
    for p_rc in curves(run, study, 0).values():
        assert p_rc[0] > 0.5 > p_rc[-1]


def test_noise_takes_the_mean_feature_through_haars(run):
    excess = curves(run, "noisy", 1)
    assert excess["p = 0.005"][0] > 10 > -10 > excess["p = 0.005"][-1]
    assert abs(excess["p = 0"][-1]) < 3


def test_the_first_principal_component_follows_the_mean_feature(run):
    shallow, deep = ({s.label: s.x for s in p.series} for p in run.studies["noisy"].panels[2:])
    assert np.mean(deep["p = 0.005"]) < np.mean(deep["Haar"]) < np.mean(shallow["p = 0.005"])


def test_measurements_keep_deep_circuits_from_haar(run):
    p_rc = curves(run, "monitored", 0)
    assert p_rc["p = 0.2"][-1] > 0.5 > p_rc["p = 0"][-1]


def test_otocs_tell_cliffords_from_haar(run):
    # 100 test matrices: chance is 0.5 ± 0.05.
    assert min(cell.value for cell in cells(run, "otoc", 0, "m = 10").values()) > 0.7


def test_cliffords_with_no_preparation_are_easy(run):
    assert min(cell.value for cell in cells(run, "unprepared", 0, "Test").values()) > 0.95


def test_the_default_classifier_is_compared_on_counts_of_its_own(run, work):
    assert curves(run, "comparison", 0)["default"][-1] > 0.85
    trained_on = np.concatenate([each.features(4) for each in work.datasets(work.scale.small)])
    kept = [np.load(path) for path in work.folder.glob("arrays/compared-haar-3q-*")]
    compared = np.concatenate(kept)[:, -1, 2:9]
    assert len(compared) == 20
    assert np.abs(trained_on - compared).max(axis=2).min() > 1e-6


def test_a_scan_is_the_engines_features_at_each_depth(work):
    setting = work.scale.small
    budget = setting.circuits, setting.shots
    expected = features_by_depth(LRC(3, 4), [1, 4], 5, *budget, moments=EVEN_MOMENTS, seed=SEED)
    found = work.scan(LRC(3, 4), Scan((1, 4), 5), setting)
    np.testing.assert_array_equal(np.concatenate(list(found.values()), axis=2), expected)


def test_a_rerun_computes_only_what_is_missing(run, tiny, tmp_path, monkeypatch):
    shutil.copytree(run.folder.parent, tmp_path, dirs_exist_ok=True)
    sorted(tmp_path.glob("work/arrays/rdc-*-0-4.npy"))[0].unlink()
    computed, compute = [], workspace.compute_at_depths
    monkeypatch.setattr(workspace, "learn", None)
    monkeypatch.setattr(
        workspace, "compute_at_depths", lambda *args: computed.append(args[1]) or compute(*args)
    )
    assert reproduce(scale=tiny, folder=tmp_path, threads=2).studies == run.studies
    assert [part.start for part in computed] == [0, 1, 2, 3]


def test_other_sizes_do_not_mix_with_kept_work(work):
    shorter = replace(work.scale.small, vectors=100)
    sizes = [work.classifier(s, 4, "lr").metadata["vectors"] for s in (work.scale.small, shorter)]
    assert [size["training"] for size in sizes] == [200, 100]


def test_a_damaged_file_is_named(tiny, tmp_path):
    work = Workspace(tmp_path, tiny, 1)
    work.array("zeros", [], lambda: np.zeros(50))
    (path,) = tmp_path.glob("arrays/*")
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(TDesignError, match=f"{path.name} is damaged.*Delete it"):
        work.array("zeros", [], lambda: np.zeros(50))


def test_bundling_halves_the_weights_and_keeps_the_answers(work, tmp_path):
    table = bundle(work, tmp_path)
    saved, trained = (
        load_classifier(tmp_path / "paper-3q-k8.npz"),
        work.classifier(work.scale.small, 8),
    )
    vectors = work.datasets(work.scale.small)[0].features(8)
    assert saved.members["nn"][0].model.first_weights.dtype == np.float16
    assert np.mean(saved.predict(vectors) == trained.predict(vectors)) > 0.99
    assert table.rows[2][2].value == pytest.approx(trained.accuracy["nn"].test, abs=0.01)


def run_command(capsys, *args):
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", *map(str, args)])
    return stop.value.code or 0, *capsys.readouterr()


def test_the_command_prints_markdown_or_json_alone(run, tiny, monkeypatch, capsys):
    monkeypatch.setitem(scales.SCALES, "quick", tiny)
    status, out, err = run_command(capsys, "RDC", "--folder", run.folder.parent)
    assert (status, out.strip()) == (0, str(run.studies["rdc"]))
    assert "rdc.json" in err
    _, out, _ = run_command(capsys, "lrc", "rdc", "--folder", run.folder.parent, "--json")
    assert list(json.loads(out)["studies"]) == ["lrc", "rdc"]


def test_the_help_lists_every_study(capsys):
    _, out, _ = run_command(capsys, "--help")
    assert [name for name in STUDIES if name not in out] == []


def test_mistakes_are_refused_before_any_work(tmp_path, capsys, monkeypatch):
    status, out, err = run_command(capsys, "lrc", "table9", "--folder", tmp_path)
    assert (status, out) == (2, "")
    assert "no study 'table9'. Choose from algorithms" in err
    with pytest.raises(TDesignError, match="quick or full"):
        reproduce(scale="huge", folder=tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(TDesignError, match="Cannot create"):
        reproduce(folder=tmp_path / "file")
    monkeypatch.delitem(sys.modules, "qiskit_tdesign.classifiers.training.networks")
    monkeypatch.setitem(sys.modules, "keras", None)
    with pytest.raises(TDesignError, match=r"Every study.*\.\[train\]"):
        reproduce(folder=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
def test_every_scan_has_the_depths_that_the_pca_needs(scale):
    for scan in scale.small_lrc, *scale.noisy.values():
        assert set(scale.pca_depths) <= set(scan.depths)


def test_the_full_scale_has_the_papers_budgets():
    small, large = FULL.small, FULL.large
    assert (small.qubits, small.circuits, small.shots, small.vectors) == (7, 10_000, 10_000, 20_000)
    assert (small.hidden, small.learning_rate, small.epochs) == (127, 1e-5, 100)
    assert (large.qubits, large.circuits, large.shots) == (10, 20_000, 10_000)
