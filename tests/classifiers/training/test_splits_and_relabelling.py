from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from qiskit_tdesign import Counts, counts_to_features
from qiskit_tdesign.classifiers.training.relabelling import random_linear_maps, relabel
from qiskit_tdesign.classifiers.training.splits import split_vectors


def test_maps_are_uniform_over_the_168_of_three_qubits():
    maps = random_linear_maps(3, 8400, np.random.default_rng(1))
    seen = Counter(map(bytes, maps))
    assert len(seen) == 168
    assert stats.chisquare(list(seen.values())).pvalue > 1e-4


@given(st.integers(2, 5), st.integers(0, 2**32))
def test_a_relabelled_vector_is_that_of_the_counts_after_cx_gates(num_qubits, seed):
    table = np.random.default_rng(seed).integers(1, 20, (3, 2**num_qubits))
    (subset_map,) = random_linear_maps(num_qubits, 1, np.random.default_rng(seed))
    # The outcome whose bit q is the parity of the subset that qubit q goes to.
    outcomes, qubits = np.arange(2**num_qubits), 2 ** np.arange(num_qubits)
    moved = np.zeros_like(table)
    moved[:, np.bitwise_count(outcomes[:, None] & subset_map[qubits]) % 2 @ qubits] = table
    features = counts_to_features(Counts(table), (1, 3, 4))
    (relabelled,) = relabel(features[None], (1, 3, 4), np.random.default_rng(seed))
    np.testing.assert_allclose(relabelled, counts_to_features(Counts(moved), (1, 3, 4)))


@given(st.integers(4, 30), st.integers(1, 2), st.integers(0, 3), st.integers(0, 2**32))
def test_no_vector_or_copy_of_it_is_on_two_sides(count, held_out, relabellings, seed):
    # Every feature of a vector holds its number, which relabelling therefore keeps.
    rc, other = np.repeat(np.arange(2.0 * count), 7).reshape(2, count, 1, 7)
    rng = np.random.default_rng(seed)
    splits = split_vectors(rc, other, (4,), held_out=held_out, relabellings=relabellings, rng=rng)
    numbers = splits.table[:, 0]
    assert np.array_equal(splits.is_rc, numbers < count)
    assert splits.is_rc[splits.test].mean() == 0.5
    assert len(splits.training) == 10
    for training, augmented, validation in zip(
        splits.training, splits.augmented, splits.validation, strict=True
    ):
        assert len(training) == len(validation)
        assert Counter(numbers[augmented]) == dict.fromkeys(numbers[training], 1 + relabellings)
        assert sorted(numbers[[*training, *validation, *splits.test]]) == list(range(2 * count))
