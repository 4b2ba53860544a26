"""Rules for shots that all came from one random stream, which fakes small departures."""

from dataclasses import replace

import numpy as np

from qiskit_tdesign.statistics.diagnosis import shape_rules
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.findings import Answer, Answers, Cause, Doubt, Verdict
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.tests.streams import measure_raggedness, measure_scatter
from qiskit_tdesign.statistics.tests.tally import POOLED

# One stream gives 1/3 or more, and the curvature of a smooth histogram well under this.
_RAGGED = 0.1
_SEED = frozenset({Cause.SHARED_SEED})


def shares_one_stream(case: Case) -> bool:
    """Running totals of the counts stop at ragged places, or circuits agree beyond shot noise."""
    table = case.counts.table
    # Our own engine's counts and exact ones have no such fault, and equal rows have a worse one.
    if case.counts.provenance.noiseless or np.array_equal(table[0], table[-1]):
        return False
    ragged = measure_raggedness(case.counts).p_above(_RAGGED)
    return min(ragged, measure_scatter(case.counts).p_below(1)) < case.level


def second_moment_beyond_stream(case: Case) -> int:
    """Return 1 or −1 if the pooled second moment is further above or below Haar's than it can be.

    One stream leaves the shot noise, 1 / shots, uncertain by √(2 / shots) of itself.
    """
    off = float(case.tally.mean_powers()[1, POOLED]) * (case.dim + 1) - 1
    shots = float(np.median(case.counts.shots))
    reach = case.tolerance + BEYOND_DOUBT * (case.dim + 1) / shots * (2 / shots) ** 0.5
    return int(np.sign(off)) if abs(off) > reach else 0


def circuits_fail_anyway(case: Case) -> bool:
    """Their exact output is known, or else the departure is too large to be the stream's."""
    if case.ideal is not None or second_moment_beyond_stream(case) > 0:
        return True
    # The stream's own pattern has a shape, which outweighs the circuits' while shot noise does.
    if case.shape is None or shape_rules.lacks_signal(case):
        return False
    ratios = case.shape.skewness, case.shape.kurtosis
    return any(each.p_above(1 + case.tolerance) < case.level for each in ratios)


def answers_despite_stream(case: Case, strict: Answer, own: Answer) -> Answers:
    """Return only what one stream cannot have faked, of the strict answer and the circuits' own."""
    beyond = second_moment_beyond_stream(case)
    noisy = beyond < 0 and (case.ideal is None or case.ideal.design_order > 1)
    causes = _SEED | {Cause.DECOHERED} if noisy else _SEED
    if own.verdict is Verdict.NOT_HAAR and circuits_fail_anyway(case):
        own = replace(own, causes=own.causes - {Cause.BIASED})
        return Answers(
            replace(strict, order=min(strict.order, own.order), causes=causes), own, noisy
        )
    unsure = Answer(Verdict.INCONCLUSIVE, 1.0, MAX_ORDER, 0, _SEED, Doubt.SHARED_SEED)
    strict = replace(strict, causes=causes) if beyond else replace(unsure, p_value=strict.p_value)
    return Answers(
        strict, own if case.ideal and own.verdict is Verdict.HAAR_LIKE else unsure, noisy
    )
