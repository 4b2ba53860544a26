"""P_RC up to noise, from the measured counts."""

from scipy.special import expit

from qiskit_tdesign.classifiers.base import Classification
from qiskit_tdesign.classifiers.default import load_default
from qiskit_tdesign.classifiers.default_inputs import floor_of, inputs_up_to_noise, network_inputs
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.tests.evidence import gather_evidence


def classify_up_to_noise(case: Case, p_value: float) -> Classification:
    """Classify the counts' lumps. `p_value`, that of the verdict up to noise, sets the floor."""
    if not case.rejected or case.counts.provenance.noiseless:  # There is no noise to allow for.
        inputs = network_inputs(case.counts, case.evidence).with_floor(p_value)
        return load_default().answer(inputs, case.evidence.lumps)
    if case.shape is None or case.shape.histogram is None:  # The odds stay even but for the floor.
        return Classification(max(0.5, float(expit(floor_of(p_value)[0]))), 0.0, 0.5)
    inputs = inputs_up_to_noise(case, case.shape).with_floor(p_value)
    return load_default("up-to-noise").answer(inputs, case.shape.lumps)


def classify_wide(window: Counts, *p_values: float) -> list[Classification]:
    """Classify wide counts by one window's lumps, with each verdict's p-value for a floor."""
    evidence = gather_evidence(window)
    inputs = network_inputs(window, evidence)
    return [load_default().answer(inputs.with_floor(each), evidence.lumps) for each in p_values]
