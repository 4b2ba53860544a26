"""Chains avoid what is broken, and patches run apart on simulators."""

import math
from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import CouplingMap, InstructionProperties

from qiskit_tdesign import LRC, Brickwork, TDesignError
from qiskit_tdesign.devices.chains import ChipCosts, along_a_chain, joined_up
from qiskit_tdesign.devices.costs import expected_fidelity
from qiskit_tdesign.devices.placement import used_pairs
from tests.support import experiment, fez, fidelity, line_chip, run, run_patches


def with_broken_coupler(chip, low, high):
    for pair in ((low, high), (high, low)):
        chip.target.update_instruction_properties("cz", pair, InstructionProperties(1e-7, 1.0))
    return chip


@pytest.mark.parametrize("length", [2, 7, 14])
def test_chains_on_a_heron_chip_avoid_its_dead_couplers(length):
    errors = {frozenset(pair): each.error for pair, each in fez().target["cz"].items()}
    assert max(errors.values()) == 1
    chains = (
        ChipCosts.of(fez().target).within({*range(156)} - {140}).ranked(along_a_chain(length, 30))
    )
    assert len(chains) > 50
    for chain in chains:
        assert len(set(chain) - {140}) == length
        assert all(errors[frozenset(pair)] < 0.4 for pair in pairwise(chain))


@given(st.integers(0, 99), st.sets(st.sampled_from(list(combinations(range(4), 2))), max_size=4))
def test_the_best_patch_for_any_graph_is_the_best_of_all(seed, pairs):
    chip = GenericBackendV2(6, coupling_map=CouplingMap.from_grid(2, 3), seed=seed)
    costs, usage = ChipCosts.of(chip.target), joined_up({p: 1 + sum(p) for p in pairs}, 4)
    best = min(costs.score(patch, usage) for patch in permutations(range(6), 4))
    found = costs.ranked(usage)
    assert (costs.score(found[0], usage) if found else math.inf) == pytest.approx(best)


def test_a_t_shaped_circuit_needs_no_routing():
    tee = [(0, 1), (1, 2), (1, 3), (3, 4)]
    sample = Brickwork(5, 30, "cz", edges=tee).sample(8, seed=1)
    for circuits in sample, list(sample):
        planned = experiment(fez(), circuits)
        (qubits,), block = [each.qubits for each in planned.placements], planned.preview().blocks[0]
        assert used_pairs(block).keys() == {tuple(sorted((qubits[a], qubits[b]))) for a, b in tee}
        assert used_pairs(block).total() == sample[0].count_ops()["cz"]


def test_a_patch_that_fits_but_is_bad_loses_to_routing():
    pairs = [[0, 1], [1, 2], [2, 3], [3, 4], [2, 5]]
    chip = GenericBackendV2(6, ["cz", "rz", "sx"], coupling_map=pairs, seed=1)
    sample = Brickwork(4, 9, "cz", edges=[(0, 1), (1, 2), (1, 3)]).sample(1, seed=1)
    assert 5 in experiment(chip, sample).placements[0].qubits
    chip.target.update_instruction_properties("cz", (2, 5), InstructionProperties(1e-7, 0.1))
    assert 5 not in experiment(chip, sample).placements[0].qubits


def test_a_planted_dead_coupler_is_avoided_or_else_named():
    chip, sample = with_broken_coupler(line_chip(6), 1, 2), LRC(4, 3).sample(3, seed=1)
    assert ChipCosts.of(chip.target).score((0, 1, 2), along_a_chain(3, 1)) == math.inf
    assert run(chip, sample).qubits.tolist() == [[2, 3, 4, 5]] * 3
    assert "coupler 1-2" in run(chip, sample, qubits=[3, 2, 1, 0]).metadata["notes"][0]
    with pytest.raises(TDesignError, match="no 5 working qubits"):
        run(chip, LRC(5, 3).sample(1))


def test_a_chip_without_a_long_enough_chain_is_routed():
    pairs = [(0, 1), (1, 2), (1, 3), (3, 4)]
    tee = GenericBackendV2(5, coupling_map=[list(pair) for pair in pairs], seed=1)
    assert fidelity(run(tee, LRC(5, 3).sample(4, seed=1))) > 0.6


def test_expected_fidelity_is_near_the_simulated_one():
    sample = LRC(5, 16).sample(30, seed=1)
    expected = expected_fidelity(experiment(fez(), sample).preview().blocks, fez().target)
    assert expected == pytest.approx(fidelity(run(fez(), sample, shots=10_000)), abs=0.06)


def test_cost_follows_the_documented_rule():
    planned = experiment(fez(), LRC(7, 20).sample(2, seed=1))
    model = planned.runner.estimate(planned.preview())
    cost = model.cost(1000, 1000)
    assert 255 < cost.qpu_seconds - 2 * cost.jobs < 275
    jobs = model.cut(range(2000), 8192)
    assert [row for job in jobs for row in job] == list(range(2000))
    assert all(len(job) * 8192 <= 10**7 for job in jobs)
    assert all(len(job) * 561 * 8 * 4 / 3 < 50e6 for job in model.cut(range(100_000), 4))


def test_patches_run_apart_and_independently(tmp_path):
    sample = LRC(2, 2).sample(4, seed=1)
    chip = with_broken_coupler(line_chip(6), 4, 5)
    patches = [(sample, chain) for chain in ([0, 1], [3, 2], [4, 5])]
    found = run_patches(chip, patches, seed=1, run_dir=tmp_path / "run")
    assert [counts.qubits[0].tolist() for counts in found] == [[0, 1], [3, 2], [4, 5]]
    assert np.argmin([fidelity(counts) for counts in found]) == 2
