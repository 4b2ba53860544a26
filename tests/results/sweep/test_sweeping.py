import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from qiskit.circuit.library import efficient_su2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator

from qiskit_tdesign import (
    LRC,
    RDC,
    Haar,
    MonitoredLRC,
    NoisyLRC,
    Sweep,
    TDesignError,
    Verdict,
    simulate,
    sweep,
)
from qiskit_tdesign.cli.app import main
from tests.support import noisy_aer

SMALL = {"num_circuits": 10, "shots": 50}


@pytest.fixture(scope="module")
def by_depth():
    return sweep(LRC(4, 1), "depth", np.array([40, 2, 30, 3, 2, 50]), seed=1)


def test_each_depth_is_what_the_engine_gives_alone(by_depth):
    assert by_depth.values == (2, 3, 30, 40, 50)
    assert by_depth.transition == 30
    assert "too_shallow" in by_depth.at(3).causes
    assert by_depth.at(30).counts == simulate(LRC(4, 30), 1000, 1000, seed=1)


def test_iterations_and_p_are_swept():
    assert sweep(RDC(4, 1, "full"), "iterations", [1, 2, 10, 12], seed=1).transition == 10
    for kind in NoisyLRC, MonitoredLRC:
        assert sweep(kind(3, 30, 0), "p", [0, 1e-7, 0.1, 0.2], seed=1).transition == 1e-7


def test_a_function_may_give_ensembles_circuits_or_an_ansatz():
    widths = sweep(lambda n: Haar(n), "n", [2, 3], seed=1, **SMALL)
    assert [report.num_qubits for report in widths.reports] == [2, 3]

    def ansatz(reps):
        circuit = efficient_su2(3, reps=reps)
        return circuit, np.random.default_rng(reps).uniform(0, 7, (400, circuit.num_parameters))

    result = sweep(ansatz, "reps", [0, 12], seed=1)
    assert [report.verdict for report in result.reports] == [Verdict.NOT_HAAR, Verdict.HAAR_LIKE]
    listed = sweep(lambda depth: list(LRC(2, depth).sample(depth)), "depth", [3, 5])
    assert [report.num_circuits for report in listed.reports] == [3, 5]


def test_aer_finds_the_engines_transition():
    result = sweep(LRC(3, 1), "depth", [2, 20], num_circuits=400, backend=AerSimulator(), seed=1)
    assert result.transition == 20
    assert result.at(20).xeb_fidelity.value == pytest.approx(1, abs=0.02)


def test_every_value_runs_on_one_chain():
    chip = GenericBackendV2(8, coupling_map=CouplingMap.from_ring(8), seed=1)
    result = sweep(LRC(3, 1), "depth", [1, 2, 12], backend=chip, seed=1, **SMALL)
    assert len({tuple(report.metadata["qubits"]) for report in result.reports}) == 1


def test_a_run_directory_resumes_without_a_seed_and_refuses_another_sweep(tmp_path):
    chip = GenericBackendV2(4, coupling_map=CouplingMap.from_line(4), seed=1)
    options = {"backend": chip, "run_dir": tmp_path, **SMALL}
    first = sweep(LRC(3, 1), "depth", [2, 4], **options)
    for file in tmp_path.glob("value_4/counts/*"):
        file.unlink()
    assert sweep(LRC(3, 1), "depth", [2, 4], **options) == first
    with pytest.raises(TDesignError, match="other values"):
        sweep(LRC(3, 1), "depth", [2, 5], **options)


def test_a_bad_value_is_refused_before_any_other_runs(tmp_path):
    chip = GenericBackendV2(3, seed=1)
    with pytest.raises(TDesignError, match="noise channel"):
        sweep(NoisyLRC(3, 2, 0), "p", [0, 0.1], backend=chip, run_dir=tmp_path, **SMALL)
    assert not list(tmp_path.iterdir())


def test_it_prints_a_row_for_each_value_and_saves(by_depth, tmp_path):
    rows = [line.split()[:2] for line in str(by_depth).splitlines() if line[:2].strip().isdigit()]
    assert rows[1:] == [[str(v), by_depth.at(v).verdict] for v in by_depth.values]
    for name, start in ("a.json", b"{"), ("a.png", b"\x89PNG"), ("a.html", b"<!"):
        by_depth.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert Sweep.from_json((tmp_path / "a.json").read_text()) == by_depth


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 2}, "version 2"), ({"values": [1]}, "one report"), ({"reports": 3}, "not a")],
)
def test_altered_json_is_refused(by_depth, change, cause):
    with pytest.raises(TDesignError, match=cause):
        Sweep.from_json(json.dumps(json.loads(by_depth.to_json()) | change))


def test_the_plot_shows_p_rc_on_the_given_axes(by_depth):
    ax = Figure().add_subplot()
    assert by_depth.plot(ax) is ax.figure
    points = [[value, by_depth.at(value).p_rc] for value in by_depth.values]
    assert ax.lines[0].get_xydata().tolist() == points


def test_a_parameters_name_stays_text(tmp_path):
    result = sweep(lambda depth: LRC(2, depth), "<b>$\\x$\x1b[2J", [1, 2], **SMALL)
    result.save(tmp_path / "a.html")
    assert "\x1b" not in str(result)
    assert "<b>$" not in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((LRC(3, 1), "p", [0.1]), {}, "or sweep depth"),
        ((Haar(3), "depth", [1]), {}, "Pass a function"),
        ((LRC, "depth", [1]), {}, "takes an ensemble"),
        ((LRC(3, 1).sample(2), "depth", [1]), {}, "takes an ensemble"),
        ((LRC(3, 1), "depth", []), {}, "1 to 1,000 values"),
        ((LRC(3, 1), "depth", 10), {}, "1 to 1,000 values"),
        ((LRC(3, 1), "depth", range(1, 10**12)), {}, "1 to 1,000 values"),
        ((LRC(3, 1), "depth", [2, float("nan")]), {}, "finite numbers"),
        ((LRC(3, 1), "depth", [2, 2.5]), {}, "whole number"),
        ((LRC(3, 1), "depth", [2]), {"shots": 2}, "Too few shots"),
        ((LRC(3, 1), "depth", [2]), {"qubits": [0, 1, 2]}, "Give a backend"),
        ((LRC(14, 1), "depth", range(1, 500)), {}, "Too many circuits"),
        ((lambda _: LRC(3, 1).sample(2), "x", [1]), {"num_circuits": 5}, "their own number"),
    ],
)
def test_bad_requests_are_refused(arguments, options, cause):
    with pytest.raises(TDesignError, match=cause):
        sweep(*arguments, **options)


def run(capsys, options):
    with pytest.raises(SystemExit) as stop:
        main(["sweep", "--qubits", "3", "--circuits", "10", "--shots", "50", *options.split()])
    return stop.value.code, *capsys.readouterr()


def test_the_command_gives_what_the_function_does(capsys):
    status, out, _ = run(capsys, "--ensemble noisy-lrc --depth 2:6:2 --p 0.01 --seed 1 --json")
    assert status == 0
    assert Sweep.from_json(out) == sweep(NoisyLRC(3, 1, 0.01), "depth", [2, 4, 6], seed=1, **SMALL)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--ensemble lrc --depth 4", "exactly one"),
        ("--ensemble noisy-lrc --depth 2,4 --p 0,1", "exactly one"),
        ("--ensemble lrc --depth 9:2", "a range such as"),
        ("--ensemble lrc --depth 2-9", "a range such as"),
        ("--ensemble haar --depth 2,4", "takes no --depth"),
    ],
)
def test_the_command_refuses_bad_options(capsys, options, cause):
    status, _, error = run(capsys, options)
    assert status == 2
    assert cause in error


def test_a_noisy_sweep_leads_with_the_answer_up_to_noise():
    backend = noisy_aer(["cz"], 0.01)
    found = sweep(LRC(3, 1), "depth", [2, 14, 16], backend=backend, num_circuits=400, seed=0)
    assert (found.transition, found.transition_up_to_noise) == (None, 14)
    assert found.conclusion.startswith("Haar-like up to noise from depth = 14 on, at fidelity 0.")
    assert "fidelity" in found.plot().axes[0].get_ylabel()
