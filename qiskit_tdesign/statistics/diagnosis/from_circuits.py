"""The answer up to noise where the circuits are known.

Their exact probabilities settle whether they are Haar-like, and the shots whether the device
follows them.
"""

from dataclasses import replace

from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.findings import Answer, Cause, Doubt, Findings, Verdict
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.tests.following import Following, measure_following


def answer_from_circuits(case: Case, ideal: Findings) -> Answer:
    """Return the circuits' own answer, as far as the device is shown to follow them."""
    causes, few = frozenset(ideal.causes), ideal.verdict is Verdict.INCONCLUSIVE
    own = Answer(
        *(ideal.verdict, ideal.p_value, ideal.design_order, ideal.resolved_order, causes),
        doubt=Doubt.FEW_CIRCUITS if few else None,
        needed=[ideal.circuits_to_resolve] * MAX_ORDER if ideal.circuits_to_resolve else (),
    )
    if case.physical.ideal is None or case.xeb is None or is_faithful(case):
        return own
    following = measure_following(case.physical, case.physical.ideal, case.overlap)
    if is_wrong_circuit(case, following):
        return Answer(Verdict.WRONG_CIRCUIT, ideal.p_value, 0, 0, causes | {Cause.WRONG_CIRCUIT})
    if (doubt := _doubt(case, following)) is None:
        return own
    if ideal.verdict is Verdict.NOT_HAAR:
        return replace(own, resolved_order=0, needed=())
    return replace(own, verdict=Verdict.INCONCLUSIVE, resolved_order=0, doubt=own.doubt or doubt)


def is_faithful(case: Case) -> bool:
    """The cross-entropy fidelity is 1, to within `tolerance` and its own error."""
    return case.xeb is not None and 1 - case.tolerance < case.xeb.low and case.xeb.high >= 1


def is_wrong_circuit(case: Case, following: Following) -> bool:
    """The output has more structure than incoherent noise could leave of these circuits.

    Pauli noise damps each path through a circuit by some λ ≤ 1. Cross-entropy averages λ and
    purity λ², so purity cannot be the larger. Relaxation adds what a reset qubit would, once
    scrambled: 1 / 2^n in all, and half of that on the subsets in question. A surplus is also to
    be over `tolerance`² of the purity, since small coherent errors are noise too.
    """
    allowed = 2.0 ** -(case.counts.num_qubits + 1) + case.tolerance**2 * following.measured.value
    return following.surplus.p_above(allowed) < case.level


def _doubt(case: Case, following: Following) -> Doubt | None:
    """The device follows if the circuits explain its output's amplitude to within `tolerance`."""
    if following.measured.p_above(0) >= case.alpha:
        return Doubt.LITTLE_SIGNAL
    if following.cross.value <= 0:
        return Doubt.UNEXPLAINED_OUTPUT
    if following.share.half_width(case.alpha) > case.tolerance:
        return Doubt.LITTLE_SIGNAL
    return Doubt.UNEXPLAINED_OUTPUT if following.share.value < 1 - case.tolerance else None
