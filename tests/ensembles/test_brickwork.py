"""Brickworks: their layers, their circuits, and the same law on the engine."""

import json
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.circuit import Parameter
from qiskit.circuit.library import CRYGate, HGate, RGate, RXGate, RYGate, UGate, UnitaryGate
from qiskit.quantum_info import Clifford, Operator, random_unitary
from qiskit.transpiler import CouplingMap
from scipy import stats

from qiskit_tdesign import (
    LRC,
    Brickwork,
    Ensemble,
    TDesignError,
    load_dataset,
    make_dataset,
    second_moments,
    simulate,
    simulate_depths,
    survey,
    sweep,
)
from qiskit_tdesign.ensembles.gates import SINGLE_ANGLES
from qiskit_tdesign.runners.ideal import ideal_probabilities
from qiskit_tdesign.statistics.walsh import walsh_hadamard
from tests.support import fez, statevector_output

TEE = [(1, 0), (1, 2), (3, 1)]
ENSEMBLES = [
    Brickwork(3, 2),
    Brickwork(2, 3, single="clifford"),
    Brickwork(3, 3, single="sqrt"),
    Brickwork(3, 1, "haar", single="clifford"),
    Brickwork(4, 3, CRYGate(2.0), edges=TEE),
    Brickwork(4, 2, "ecr", edges=TEE, single="sqrt"),
    Brickwork(3, 2, UnitaryGate(random_unitary(4, seed=1)), edges=[(1, 0), (1, 2)], single="sqrt"),
    Brickwork(4, 4, ["cz", "iswap", "haar"], edges=[[(0, 1), (2, 3)], [(0, 2)]]),
]


def test_the_default_layers_are_an_lrcs():
    assert Brickwork(7, 5).layers == LRC(7, 5).layers
    assert Brickwork(7, 5, edges=list(pairwise(range(7)))) == Brickwork(7, 5)
    assert Brickwork(7, 4).sample(1)[0].count_ops()["cz"] == 2 * 12


@given(st.sets(st.sampled_from(list(combinations(range(6), 2)))), st.randoms())
def test_any_connected_graph_is_coloured_into_few_layers(more, rng):
    edges = sorted(more.union(pairwise(range(6))))
    rng.shuffle(edges)
    layers = Brickwork(6, 1, edges=edges + [pair[::-1] for pair in edges]).cycle
    assert sorted(pair for layer in layers for pair in layer) == sorted(edges)
    assert all(len({q for pair in layer for q in pair}) == 2 * len(layer) for layer in layers)
    # Vizing's bound.
    assert len(layers) <= 1 + np.bincount(np.ravel(edges)).max()


def test_a_coupling_map_is_a_graph():
    assert len(Brickwork(12, 1, edges=CouplingMap.from_grid(3, 4)).cycle) == 4


@pytest.mark.parametrize("ensemble", ENSEMBLES, ids=str)
def test_its_circuits_and_the_engine_have_one_law(ensemble):
    sample = ensemble.sample(10_000, seed=1)
    of_circuits = ideal_probabilities(sample)
    np.testing.assert_allclose(of_circuits[:3], statevector_output(sample[:3]), atol=1e-5)
    of_engine = simulate(ensemble, 10_000, 4, seed=1, ideal=True).ideal
    z = [walsh_hadamard(each.astype(float))[:, 1:] for each in (of_circuits, of_engine)]
    powers = [np.hstack([each**k for k in (1, 2, 4)]) for each in z]
    errors = np.sqrt(sum(each.var(axis=0) for each in powers) / 10_000) + 1e-6
    scores = (powers[0].mean(axis=0) - powers[1].mean(axis=0)) / errors
    assert np.abs(scores).max() < stats.norm.isf(1e-4 / len(scores))


def test_the_cliffords_are_all_twenty_four():
    found = {
        str(Clifford.from_operator(Operator(UGate(*row)))) for row in SINGLE_ANGLES["clifford"]
    }
    assert len(found) == 24


def test_square_roots_are_googles_and_never_come_twice_running():
    roots = [RXGate(np.pi / 2), RYGate(np.pi / 2), RGate(np.pi / 2, np.pi / 4)]
    circuit = Brickwork(3, 60, "cz", single="sqrt").sample(1, seed=1)[0]
    for qubit in circuit.qubits:
        own = [each.operation for each in circuit.data if each.qubits == (qubit,)][:-1]
        kinds = [[Operator(gate).equiv(root) for root in roots].index(True) for gate in own]
        assert len(kinds) == 61
        assert set(pairwise(kinds)) == {(a, b) for a in range(3) for b in range(3) if a != b}


@pytest.mark.parametrize("ensemble", ENSEMBLES[2::2], ids=str)
def test_it_is_saved_and_cut_at_any_depth(ensemble, tmp_path):
    assert Ensemble.from_dict(json.loads(json.dumps(ensemble.to_dict()))) == ensemble
    make_dataset(ensemble, 2, 5, 10, seed=1, path=tmp_path)
    assert load_dataset(tmp_path).ensemble == ensemble
    own, _ = simulate_depths(ensemble, [ensemble.depth, 9], 9, 50, seed=1)
    assert own == simulate(ensemble, 9, 50, seed=1)


def test_a_sweep_finds_where_it_becomes_haar_like():
    assert sweep(Brickwork(5, 1), "depth", [2, 4, 14], seed=1).transition == 14


def test_a_survey_tiles_the_chip_with_its_graph():
    surveyed = survey(fez(), Brickwork(4, 3, "cz", edges=TEE), num_circuits=2, shots=10, seed=1)
    assert len(surveyed.ranking) > 20
    for patch in surveyed.ranking:
        assert all(fez().target.instruction_supported("cz", (patch[a], patch[b])) for a, b in TEE)


def test_the_command_line_takes_its_fields(command):
    options = "--ensemble brickwork --qubits 4 --depth 3 --gate cz,ecr --edges 0-1,2-3/1-3"
    done = command("verify", *options.split(), "--single", "sqrt", "--circuits", 4, "--json")
    expected = Brickwork(4, 3, ["cz", "ecr"], edges=[[(0, 1), (2, 3)], [(1, 3)]], single="sqrt")
    assert json.loads(done.out)["metadata"]["ensemble"] == expected.to_dict()
    assert "such as 0-1" in command("verify", *options.split()[:6], "--edges", "0,1").err


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"gate": "sqrt"}, "gate must be"),
        ({"gate": HGate()}, "two qubits"),
        ({"gate": CRYGate(Parameter("a"))}, "unbound"),
        ({"gate": []}, "gate must be"),
        ({"single": "pauli"}, "single must be"),
        ({"edges": [(0, 1), (2, 3)]}, "none lead from 0 to 2"),
        ({"edges": [(0, 1), (1, 4)]}, "from 0 to 3"),
        ({"edges": [(1, 1)]}, "different qubits"),
        ({"edges": "ring"}, "edges must list"),
        ({"edges": [[(0, 1), (1, 2)], [(2, 3)]]}, "two gates on one qubit"),
    ],
)
def test_bad_fields_are_refused(fields, cause):
    with pytest.raises(TDesignError, match=cause):
        Brickwork(4, 2, **fields)


@pytest.mark.parametrize(
    "use",
    [
        lambda wide: simulate(wide, 1, 4),
        lambda wide: make_dataset(wide, 1, 1, 4),
        lambda wide: sweep(wide, "depth", [1]),
        lambda wide: second_moments(Brickwork(25, 1)),
    ],
)
def test_the_engine_stops_at_fourteen_qubits(use):
    with pytest.raises(TDesignError, match="Too many qubits"):
        use(Brickwork(15, 1))
