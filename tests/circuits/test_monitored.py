"""A monitored circuit's counts are those of one record, drawn with its true probability."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime.circuit import MidCircuitMeasure

from qiskit_tdesign import MonitoredLRC, TDesignError
from qiskit_tdesign.circuits.measurements import split_circuit
from qiskit_tdesign.runners.ideal import ideal_probabilities, record_chances
from tests.support import assert_drawn_from, fez, fidelity, noisy_aer, run


def coin(chance=0.2, measure=None):
    """Gives 11 for every shot with probability `chance`, and else 00."""
    circuit = QuantumCircuit(2, 1)
    circuit.ry(2 * np.arcsin(np.sqrt(chance)), 0)
    circuit.append(measure, [0], [0]) if measure else circuit.measure(0, 0)
    circuit.cx(0, 1)
    circuit.measure_all()
    return circuit


@pytest.mark.parametrize("symmetrize", [False, True])
@pytest.mark.parametrize(
    "backend", [AerSimulator, lambda: noisy_aer(["cx"], 1e-9), AerSampler, BasicSimulator]
)
def test_each_circuit_has_one_record_as_often_as_it_occurs(backend, symmetrize):
    counts = run(backend(), [coin()] * 120, shots=40, symmetrize_readout=symmetrize)
    assert ((counts.table > 0).sum(axis=1) == 1).all()
    assert_drawn_from(counts, counts.ideal)
    # 24 ± 4.4. The likeliest record would give 0, and a uniform choice 60.
    assert 9 <= np.count_nonzero(counts.table[:, 3]) <= 40


def test_aer_keeps_every_shot_and_a_sampler_reports_the_survivors():
    sample = MonitoredLRC(4, 5, 0.15).sample(12, seed=1)
    direct, sampled = run(AerSimulator(), sample), run(AerSampler(), sample)
    assert (direct.shots == 1000).all()
    assert sampled.metadata["surviving_shots"] == sampled.shots.tolist()
    assert sampled.shots.min() < 500
    for counts in (direct, sampled):
        assert_drawn_from(counts, counts.ideal)
    assert ideal_probabilities(sample) is None


def test_the_chance_of_a_drawn_record():
    assert set(record_chances([split_circuit(coin())] * 60, seed=1).round(5)) == {0.2, 0.8}


def test_a_noisy_chip_is_judged_against_the_same_record():
    counts = run(fez(), MonitoredLRC(3, 4, 0.2).sample(10, seed=2))
    assert (counts.shots == 1000).all()
    assert 0.6 < fidelity(counts) < 1


def test_a_record_that_only_noise_gives_costs_no_circuit_its_ideal():
    counts = run(noisy_aer(readout=[[0.7, 0.3], [0, 1]]), [coin(0)] * 20, shots=40)
    assert counts.ideal.tolist() == [[1, 0, 0, 0]] * 20


def test_circuits_left_with_too_few_shots_are_dropped_and_named():
    hopeless = QuantumCircuit(2, 24)
    for bit in range(24):
        hopeless.h(0)
        hopeless.measure(0, bit)
    hopeless.h(0)
    hopeless.measure_all()
    counts = run(AerSampler(), [coin(0), hopeless, coin(0)], shots=50)
    assert counts.metadata["dropped_circuits"] == [1]
    assert counts.metadata["surviving_shots"] == [50, 1, 50]
    assert len(counts) == 2
    with pytest.raises(TDesignError, match="post-selection leaves every circuit"):
        run(AerSampler(), [hopeless], shots=50)


def test_feed_forward_and_ibms_own_mid_circuit_measurement():
    corrected = QuantumCircuit(2)
    corrected.add_register(syndrome := ClassicalRegister(1, "meas"), ClassicalRegister(2, "out"))
    corrected.h(0)
    corrected.measure(0, syndrome[0])
    with corrected.if_test((syndrome, 0)):
        corrected.x(0)
    corrected.measure([0, 1], [1, 2])
    for backend in (AerSimulator(), AerSampler()):
        assert_drawn_from(run(backend, [corrected] * 6, shots=40), [0, 1, 0, 0])
        assert_drawn_from(run(backend, [coin(1, MidCircuitMeasure())], shots=40), [0, 0, 0, 1])
    assert run(fez(), [corrected] * 4).table[:, 1].sum() > 2800
