"""The GPU is used only where it agrees with the CPU. The CPU stands in where there is none."""

import numpy as np
import pytest
from qiskit_aer import AerSimulator

from qiskit_tdesign import LRC, TDesignError, analyze, survey, sweep, verify_design
from qiskit_tdesign.runners.aer import exact as aer
from qiskit_tdesign.runners.aer import gpu
from tests.support import assert_drawn_from, line_chip, noisy_aer, run, statevector_output

HAS_GPU = not gpu.gpu_fault()
SAMPLE = LRC(5, 4).sample(4, seed=1)


@pytest.fixture
def pretend_gpu(monkeypatch):
    """Run what is meant for a GPU on the CPU, with a wrong gate noise when `faulty` says so."""
    asked = []
    real = aer.simulator

    def install(faulty):
        def simulator(method, noise, options, *, mixed):
            if options.get("device") == "GPU":
                asked.append({**options, "method": method})
                if faulty(options):
                    noise = noisy_aer(["cz"], 0.5).options.noise_model
                    method = "density_matrix" if method == "statevector" and not mixed else method
            return real(method, noise, {}, mixed=mixed)

        monkeypatch.setattr(gpu, "gpu_fault", lambda: "")
        monkeypatch.setattr(aer, "simulator", simulator)
        return asked

    return install


@pytest.mark.parametrize(
    ("devices", "cause"),
    [(("CPU",), "pip install qiskit-aer-gpu"), (("CPU", "GPU"), "no working card")],
)
def test_a_gpu_is_refused_without_the_build_or_without_a_card(monkeypatch, devices, cause):
    def without_a_card(*args, **options):
        raise RuntimeError("No CUDA device available!")

    monkeypatch.setattr(AerSimulator, "available_devices", lambda self: devices)
    monkeypatch.setattr(AerSimulator, "run", without_a_card)
    monkeypatch.setattr(gpu, "gpu_fault", gpu.gpu_fault.__wrapped__)
    with pytest.raises(TDesignError, match=cause):
        run(AerSimulator(device="GPU"), SAMPLE)


@pytest.mark.parametrize(("error", "method"), [(0, "statevector"), (0.01, "density_matrix")])
def test_a_gpu_that_agrees_runs_with_binding_and_batching(pretend_gpu, error, method):
    asked = pretend_gpu(lambda options: False)
    run(noisy_aer(["cz"] if error else (), error, device="GPU"), SAMPLE)
    assert asked[-1]["runtime_parameter_bind_enable"]
    assert asked[-1]["batched_shots_gpu"]
    assert asked[-1]["method"] == method


def test_wrong_batching_is_turned_off(pretend_gpu):
    asked = pretend_gpu(lambda options: options["batched_shots_gpu"])
    with pytest.warns(UserWarning, match="disagreed"):
        counts = run(noisy_aer(["cz"], 1e-9, device="GPU"), SAMPLE)
    assert not asked[-1]["batched_shots_gpu"]
    assert_drawn_from(counts, statevector_output(SAMPLE))


@pytest.mark.parametrize("sample", [SAMPLE, LRC(9, 2).sample(3, seed=1)], ids=["exact", "sampled"])
def test_a_gpu_that_stays_wrong_is_refused(pretend_gpu, sample):
    pretend_gpu(lambda options: True)
    with pytest.raises(TDesignError, match="disagree with the CPU"):
        run(noisy_aer(["cz"], 0.001, device="GPU"), sample, shots=350)


@pytest.mark.parametrize(
    "call",
    [
        lambda: verify_design(line_chip(5), SAMPLE, device="gpu"),
        lambda: survey(line_chip(5), SAMPLE.ensemble, num_circuits=4, device="GPU").reports[0],
    ],
)
def test_the_option_sends_a_fake_chip_and_its_noiseless_output_to_the_gpu(pretend_gpu, call):
    asked = pretend_gpu(lambda options: False)
    assert call().metadata["simulated_by"] == ["aer-gpu"]
    assert {each["method"] for each in asked} == {"density_matrix", "statevector"}


def test_the_option_sends_a_sweep_without_a_backend_to_the_gpu(pretend_gpu, command):
    pretend_gpu(lambda options: False)
    swept = sweep(LRC(3, 1), "depth", [2], num_circuits=4, device="gpu")
    assert swept.at(2).metadata["simulated_by"] == ["aer-gpu"]
    options = "--ensemble lrc --qubits 3 --depth 2 --circuits 4 --device gpu --json"
    assert "aer-gpu" in command("verify", "--backend", "fake_manila", *options.split()).out


def test_noiseless_outputs_on_a_gpu_are_checked_too(pretend_gpu):
    counts = np.asarray(run(AerSimulator(), SAMPLE))
    asked = pretend_gpu(lambda options: False)
    found = analyze(counts, circuits=SAMPLE, device="gpu").counts.ideal
    assert asked
    np.testing.assert_allclose(found, statevector_output(SAMPLE), atol=1e-6)
    pretend_gpu(lambda options: True)
    with pytest.raises(TDesignError, match="disagree with the CPU"):
        analyze(counts, circuits=SAMPLE, device="gpu")


@pytest.mark.parametrize(("device", "cause"), [("gpu", "no card"), ("ibm_fez", "is the backend")])
def test_a_device_that_cannot_be_used_is_refused_before_anything_runs(monkeypatch, device, cause):
    monkeypatch.setattr(gpu, "gpu_fault", lambda: "There is no card.")
    with pytest.raises(TDesignError, match=cause):
        verify_design(line_chip(5), SAMPLE, device=device)


def test_counts_of_one_law_agree():
    rng = np.random.default_rng(1)
    for size in (4, 256, 16_384):
        law = rng.dirichlet(np.ones(size), 3)
        assert all(gpu.agree(*rng.multinomial(500, [law, law])) for _ in range(30))


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize("error", [0, 1e-9])
def test_a_real_gpu_gives_the_circuits_counts(error):
    backend = noisy_aer(["cz"] if error else (), error, device="GPU")
    assert_drawn_from(run(backend, SAMPLE), statevector_output(SAMPLE))


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
def test_a_real_gpu_gives_a_fake_chip_the_engines_law():
    cpu, card = (run(line_chip(5), SAMPLE, device=device) for device in ("cpu", "gpu"))
    assert gpu.agree(np.asarray(cpu), np.asarray(card))
    np.testing.assert_allclose(card.ideal, cpu.ideal, atol=1e-5)
