"""The dataset command is a thin layer over make_dataset."""

import json

import numpy as np

from qiskit_tdesign import NoisyLRC, load_dataset, make_dataset

NOISY = ["--ensemble", "noisy-lrc", "--qubits", 3, "--depth", 4, "--p", 0.01, "--circuits", 20]


def test_it_makes_what_make_dataset_does(command):
    outcome = command("dataset", "out", *NOISY, "--vectors", 5, "--moments", "2,4", "--json")
    assert outcome.status == 0
    seed = json.loads(outcome.out)["seed"]
    expected = make_dataset(NoisyLRC(3, 4, 0.01), 5, 20, 1000, moments=(2, 4), seed=seed)
    assert np.array_equal(load_dataset("out"), expected)


def test_it_extends_a_like_run_and_refuses_an_unlike_one(command):
    assert "1 feature vector of NoisyLRC" in command("dataset", "out", *NOISY, "--vectors", 1).out
    assert "3 feature vectors" in command("dataset", "out", *NOISY, "--vectors", 3).out
    refused = command("dataset", "out", *NOISY, "--shots", 10)
    assert (refused.status, refused.out) == (2, "")
    assert "shots 1000 there, 10 here" in refused.err
    assert len(load_dataset("out")) == 3
