"""Fidelity from the output's purity, and when that means anything."""

import numpy as np

from qiskit_tdesign.statistics.diagnosis.case import FEWEST_CIRCUITS, Case
from qiskit_tdesign.statistics.diagnosis.findings import Answer, Doubt, Verdict
from qiskit_tdesign.statistics.estimate import Estimate, from_influence, ratio

_FEWEST_COLLISIONS = 20


def has_yardstick(case: Case, up_to_noise: Answer) -> bool:
    """Whether the noiseless output is known, or else Haar's may stand in for it."""
    return case.overlap.known or (
        len(case.counts) >= FEWEST_CIRCUITS
        and up_to_noise.verdict is not Verdict.NOT_HAAR
        and up_to_noise.doubt in (None, Doubt.FEW_CIRCUITS, Doubt.LITTLE_SIGNAL, Doubt.DRIFT)
    )


def purity_fidelity(case: Case) -> Estimate | None:
    """Return the fidelity under white noise that would leave the output as pure as it is.

    Output that is clearly purer than the circuits' own comes from stuck qubits, and is no fidelity.
    """
    overlap = case.overlap
    if not (overlap.has_signal and has_collisions_to_count(case)):
        return None
    # Haar's mean is zero, so without the circuits what they all share is bias.
    bias = 0.0 if overlap.known else case.tally.subset_means()[1].sum()
    measured = overlap.measured[:, 0] - bias * overlap.weights
    purity = from_influence(*ratio(measured, overlap.noiseless[:, 0]), case.alpha).root()
    return None if purity.low**2 > 1 + case.tolerance / 2 else purity


def has_collisions_to_count(case: Case) -> bool:
    """Whether enough pairs of shots should coincide for the purity to have an error bar."""
    shots = case.counts.shots
    pairs = float(np.sum(shots * (shots - 1.0))) / 2
    return bool(pairs / 2**case.counts.num_qubits >= _FEWEST_COLLISIONS)
