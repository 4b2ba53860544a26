"""Recorded X flips turn biased readout into a loss of contrast."""

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_tdesign import LRC
from tests.support import (
    assert_drawn_from,
    fez,
    fidelity,
    noisy_aer,
    plus_states,
    run,
    statevector_output,
)


def decaying():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.2), "measure")
    return AerSimulator(noise_model=model)


@pytest.mark.parametrize(
    "backend",
    [
        lambda: noisy_aer(readout=[[1, 0], [0.2, 0.8]]),
        lambda: AerSampler.from_backend(noisy_aer(readout=[[1, 0], [0.2, 0.8]])),
        decaying,
    ],
)
def test_bias_cancels_within_each_circuit(backend):
    signs = 1 - 2 * (np.arange(8)[:, None] >> np.arange(3) & 1)
    plain, flipped = (
        run(backend(), plus_states(6), shots=4001, symmetrize_readout=option)
        for option in (False, True)
    )
    # The bias is 0.2, and one circuit's standard error 0.016.
    assert (plain.table @ signs / 4001 > 0.13).all()
    assert (np.abs(flipped.table @ signs / 4001) < 0.065).all()
    assert (flipped.shots == 4001).all()
    assert flipped.metadata["readout_symmetrized"]
    assert not plain.metadata["readout_symmetrized"]


@pytest.mark.parametrize("listed", [False, True])
def test_the_flips_are_undone(listed):
    sample = LRC(3, 3).sample(5, seed=1)
    circuits, reference = list(sample) if listed else sample, statevector_output(sample)
    for backend in (AerSimulator(), AerSampler()):
        counts = run(backend, circuits, shots=2000, symmetrize_readout=True)
        assert_drawn_from(counts, reference)
        np.testing.assert_allclose(counts.ideal, reference, atol=1e-6)
    assert fidelity(run(fez(), circuits, symmetrize_readout=True), reference) > 0.85
