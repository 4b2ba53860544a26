"""Chains avoid what is broken, and patches run apart on simulators."""

import math
from itertools import pairwise, permutations

import numpy as np
import pytest
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties

from qiskit_tdesign import LRC, TDesignError
from qiskit_tdesign.devices.chains import ChipCosts
from qiskit_tdesign.devices.costs import expected_fidelity
from tests.support import experiment, fez, fidelity, line_chip, run, run_patches


def with_broken_coupler(chip, low, high):
    for pair in ((low, high), (high, low)):
        chip.target.update_instruction_properties("cz", pair, InstructionProperties(1e-7, 1.0))
    return chip


@pytest.mark.parametrize("length", [2, 7, 14])
def test_chains_on_a_heron_chip_avoid_its_dead_couplers(length):
    errors = {frozenset(pair): each.error for pair, each in fez().target["cz"].items()}
    assert max(errors.values()) == 1
    chains = ChipCosts.of(fez().target).ranked_chains(length, avoid={140})
    assert len(chains) > 50
    for chain in chains:
        assert len(set(chain) - {140}) == length
        assert all(errors[frozenset(pair)] < 0.4 for pair in pairwise(chain))


def test_the_best_chain_is_the_best_of_all():
    costs = ChipCosts.of(GenericBackendV2(6, seed=3).target)
    best = min(map(costs.score, permutations(range(6), 4)))
    assert costs.score(costs.ranked_qubits(4)[0]) == pytest.approx(best)


def test_a_planted_dead_coupler_is_avoided_or_else_named():
    chip, sample = with_broken_coupler(line_chip(6), 1, 2), LRC(4, 3).sample(3, seed=1)
    assert ChipCosts.of(chip.target).score([0, 1, 2]) == math.inf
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
