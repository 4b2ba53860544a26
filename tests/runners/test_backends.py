"""Every kind of backend gives right counts, from independent streams, and is left as it was."""

import copy

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import Sampler

from qiskit_tdesign import LRC, TDesignError
from qiskit_tdesign.runners.aer.shots import take_shots
from tests.support import (
    assert_drawn_from,
    experiment,
    fez,
    fidelity,
    line_chip,
    noisy_aer,
    plus_states,
    run,
    statevector_output,
)


class OtherSampler(BaseSamplerV2):
    """A sampler that shows nothing of itself."""

    def __init__(self, seed=None):
        self._inner = StatevectorSampler(seed=seed)

    def run(self, pubs, *, shots=None):
        return self._inner.run(pubs, shots=shots)


class OtherBackend(BasicSimulator):
    def run(self, run_input, **options):
        assert "memory" not in options
        return super().run(run_input, **options)


SEEDED = {
    "aer": lambda: AerSimulator(seed_simulator=5),
    "basic": lambda: BasicSimulator(seed_simulator=5),
    "other backend": lambda: OtherBackend(seed_simulator=5),
    "statevector": lambda: StatevectorSampler(seed=5),
    "aer sampler": lambda: AerSampler(seed=5),
    "backend sampler": lambda: BackendSamplerV2(
        backend=AerSimulator(), options={"seed_simulator": 5}
    ),
    "runtime": lambda: Sampler(AerSimulator(), options={"simulator": {"seed_simulator": 5}}),
}


@pytest.fixture(params=SEEDED)
def seeded(request):
    return SEEDED[request.param]()


def test_counts_are_those_of_the_circuits(seeded):
    sample = LRC(3, 3).sample(4, seed=1)
    for circuits in (sample, list(sample)):
        counts = run(seeded, circuits, shots=600)
        assert_drawn_from(counts, statevector_output(sample))
        np.testing.assert_allclose(counts.ideal, statevector_output(sample), atol=1e-6)


def test_no_two_circuits_share_a_stream_within_or_across_calls(seeded, monkeypatch):
    monkeypatch.setattr("qiskit_tdesign.circuits.blocks._CHUNK_CELLS", 32)
    counts = run(seeded, plus_states(8), shots=300, seed=None)
    assert len(np.unique(counts.table, axis=0)) == 8


def test_one_seed_reproduces_a_run(seeded):
    circuits = plus_states(2)
    first, again, other = (run(seeded, circuits, shots=200, seed=seed) for seed in (7, 7, 8))
    assert np.array_equal(first.table, again.table)
    assert not np.array_equal(first.table, other.table)
    assert run(seeded, circuits, shots=200, seed=None).metadata["seed"] == 5


def test_a_drawn_seed_is_recorded_and_reproduces_the_run():
    sample = LRC(3, 3).sample(5, seed=1)
    first = run(line_chip(), sample, seed=None, symmetrize_readout=True)
    assert first == run(line_chip(), sample, seed=first.metadata["seed"], symmetrize_readout=True)


@pytest.mark.parametrize("kind", ["aer sampler", "backend sampler", "runtime"])
def test_shot_by_shot_streams_do_not_overlap(kind):
    circuit = QuantumCircuit(3, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    circuit.h(range(3))
    circuit.measure_all()
    planned = experiment(SEEDED[kind](), [circuit] * 2, shots=2400)
    first, second = take_shots(planned.preview(), planned.runner.given, None, {})
    # Aer by itself repeats the first circuit's shots from 2113 on.
    assert np.mean((first[2113:, 1:] == second[:287, 1:]).all(axis=1)) < 0.25


def test_a_sampler_that_cannot_be_reseeded_is_refused_if_it_shares_a_stream():
    sample = LRC(3, 4).sample(6, seed=1)
    with pytest.raises(TDesignError, match="same random numbers"):
        run(OtherSampler(seed=1), sample, shots=200)
    counts = run(OtherSampler(seed=np.random.default_rng(1)), sample, shots=200)
    assert_drawn_from(counts, statevector_output(sample))


@pytest.mark.parametrize("symmetrize", [False, True])
def test_a_backend_may_return_fewer_shots_than_asked(symmetrize):
    class Lossy(BasicSimulator):
        lost = 0

        def run(self, run_input, *, shots, **options):
            self.lost += 7
            return super().run(run_input, shots=shots - self.lost, **options)

    sample = LRC(3, 3).sample(3, seed=1)
    counts = run(Lossy(), sample, shots=600, symmetrize_readout=symmetrize)
    assert len(set(counts.shots)) == 3
    assert_drawn_from(counts, statevector_output(sample))


@pytest.mark.parametrize("wrap", [Sampler, lambda chip: BackendSamplerV2(backend=chip)])
def test_samplers_on_a_fake_chip_have_its_noise_and_its_gates(wrap):
    sample = LRC(3, 12).sample(3, seed=1)
    direct = run(fez(), sample, shots=10**6)
    assert 0.7 < fidelity(direct) < 0.95
    counts = run(wrap(fez()), sample, shots=10_000)
    assert counts.metadata["qubits"] == direct.metadata["qubits"]
    assert_drawn_from(counts, direct.table / 10**6)


def test_options_that_alter_the_statistics_are_pinned_and_recorded():
    sample = LRC(3, 3).sample(3, seed=1)
    rounding = Sampler(AerSimulator(), options={"simulator": {"angle_decimals": 0}})
    counts = run(rounding, sample)
    assert_drawn_from(counts, statevector_output(sample))
    assert not any(counts.metadata["options"].values())
    twirled = Sampler(line_chip(noise_info=False), options={"twirling": {"enable_measure": True}})
    counts = run(twirled, sample, shots=640)
    assert_drawn_from(counts, statevector_output(sample))
    assert counts.metadata["options"]["twirl_measurements"]


def test_the_users_backend_and_sampler_are_not_changed(tmp_path):
    backend = noisy_aer(["cx"], 0.1, readout=[[0.9, 0.1], [0, 1]], seed_simulator=3)
    chip = line_chip()
    aer_sampler, runtime_sampler = AerSampler.from_backend(backend, seed=4), Sampler(chip)

    def state():
        options = [dict(backend.options.items()), dict(chip.options.items())]
        return copy.deepcopy((options, aer_sampler.seed, runtime_sampler.options.model_dump()))

    before = state()
    for each in (backend, chip, aer_sampler, runtime_sampler):
        run(each, LRC(3, 2).sample(2, seed=1), shots=50)
    assert state() == before
    assert not list(tmp_path.iterdir())


def test_a_simulated_run_resumes_from_its_directory_and_refuses_another(tmp_path, monkeypatch):
    monkeypatch.setattr("qiskit_tdesign.circuits.blocks._CHUNK_CELLS", 16)
    circuits, folder = list(LRC(3, 2).sample(6, seed=1)), tmp_path / "run"
    whole = run(AerSimulator(), circuits, seed=None, run_dir=folder)
    (folder / "counts" / "000000002.json").unlink()
    assert run(AerSimulator(), circuits, seed=None, run_dir=folder) == whole
    for backend, others in [(AerSimulator(), circuits[::-1]), (noisy_aer(["cz"], 0.1), circuits)]:
        with pytest.raises(TDesignError, match="other circuits, backend or options"):
            run(backend, others, seed=None, run_dir=folder)
