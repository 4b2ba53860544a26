"""The whole call, from circuits to a verdict."""

import subprocess
import sys

from qiskit.primitives import StatevectorSampler
from qiskit_aer import AerSimulator

from qiskit_tdesign import LRC, verify_design
from tests.support import noisy_aer


def test_deep_circuits_pass_and_shallow_ones_fail():
    deep = verify_design(AerSimulator(), LRC(4, 24).sample(500, seed=1), seed=1)
    shallow = verify_design(AerSimulator(), LRC(4, 2).sample(500, seed=1), seed=1)
    assert (deep.verdict, deep.design_order) == ("haar_like", 4)
    assert (shallow.verdict, shallow.ideal.verdict) == ("not_haar", "not_haar")


def test_a_sampler_seeded_with_an_int_raises_no_false_alarm():
    # With its own seed for every circuit, the mean of each Z would be far from 0.
    report = verify_design(StatevectorSampler(seed=1), LRC(2, 1).sample(200, seed=1), shots=8)
    assert report.verdict != "not_haar"


def test_biased_readout_is_seen_and_flips_remove_the_bias():
    backend, sample = noisy_aer(readout=[[1, 0], [0.08, 0.92]]), LRC(4, 24).sample(500, seed=1)
    plain = verify_design(backend, sample, seed=1)
    flipped = verify_design(backend, sample, seed=1, symmetrize_readout=True)
    assert "biased" in plain.causes
    assert "biased" not in flipped.causes
    assert flipped.verdict_up_to_noise == "haar_like"


def test_a_run_on_aer_does_not_load_the_runtime_client():
    code = (
        "import sys, qiskit_aer, qiskit_tdesign as td;"
        "td.verify_design(qiskit_aer.AerSimulator(), td.LRC(2, 1).sample(3));"
        "sys.exit('qiskit_ibm_runtime' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
