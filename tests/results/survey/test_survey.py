"""A whole chip in patches."""

from itertools import pairwise

import pytest
from qiskit.providers import QubitProperties
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeFez

from qiskit_tdesign import LRC, Survey, TDesignError, collect, survey
from qiskit_tdesign.circuits.workloads import as_workload
from qiskit_tdesign.devices.placement import usage_of
from qiskit_tdesign.devices.tiling import tile
from qiskit_tdesign.runners.registry import runner_for


def grid():
    return GenericBackendV2(9, coupling_map=CouplingMap.from_grid(3, 3), seed=0)


@pytest.fixture(scope="module")
def planted():
    """FakeFez with one patch's coherence ruined, which its error rates do not show."""
    chip = FakeFez()
    bad = tile(runner_for(chip).device, usage_of(as_workload(LRC(5, 6).sample(1)).structures, 5))[
        10
    ]
    chip.target.qubit_properties = [
        QubitProperties(t1=5e-7, t2=5e-7) if qubit in bad else properties
        for qubit, properties in enumerate(chip.target.qubit_properties)
    ]
    return chip, bad, survey(chip, LRC(5, 6), num_circuits=8, shots=500, seed=0)


def test_patches_cover_the_chip_and_avoid_what_is_dead(planted):
    chip, _, surveyed = planted
    qubits = [qubit for chain in surveyed.ranking for qubit in chain]
    assert len(set(qubits)) == len(qubits) == surveyed.qubits_covered >= 120
    for chain in surveyed.ranking:
        assert all(chip.target["cz"][pair].error < 0.4 for pair in pairwise(chain))


def test_a_planted_bad_patch_ranks_last(planted):
    _, bad, surveyed = planted
    assert surveyed.ranking[-1] == bad
    assert str(surveyed).startswith(f"The best patch is {','.join(map(str, surveyed.best))},")


def test_each_patch_has_gates_of_its_own(planted):
    reports = planted[2].reports
    assert len({report.counts.ideal.tobytes() for report in reports}) == len(reports)


def test_a_survey_is_kept_collected_and_saved_whole(tmp_path):
    options = {"num_circuits": 5, "shots": 100, "run_dir": tmp_path / "run"}
    surveyed = survey(grid(), LRC(3, 4), **options)
    assert surveyed.qubits_covered >= 6
    assert survey(grid(), LRC(3, 4), **options) == collect(tmp_path / "run") == surveyed
    assert Survey.from_json(surveyed.to_json()) == surveyed
    surveyed.save(tmp_path / "chip.html")
    assert ",".join(map(str, surveyed.best)) in (tmp_path / "chip.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("backend", "ensemble", "cause"),
    [
        (AerSimulator(), LRC(3, 4), "no layout"),
        (grid(), LRC(10, 4), "no chain of 10"),
        (grid(), LRC(3, 4).sample(5), "draws its own circuits"),
    ],
)
def test_what_cannot_be_surveyed_is_refused(backend, ensemble, cause):
    with pytest.raises(TDesignError, match=cause):
        survey(backend, ensemble)
