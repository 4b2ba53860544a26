"""Rules for shots that all came from one random stream, which fakes small departures."""

from dataclasses import replace

import numpy as np

from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.findings import Answer, Cause, Doubt, Verdict
from qiskit_tdesign.statistics.estimate import BEYOND_DOUBT
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.tests.streams import measure_raggedness
from qiskit_tdesign.statistics.tests.tally import POOLED

# One stream gives 1/3 or more, and the curvature of a smooth histogram well under this.
_RAGGED = 0.1
_SEED = frozenset({Cause.SHARED_SEED})


def shares_one_stream(case: Case) -> bool:
    """The running totals of the counts stop at some numbers far more often than at the next."""
    return measure_raggedness(case.counts).p_above(_RAGGED) < case.level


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
    ratios = (case.shape.skewness, case.shape.kurtosis) if case.shape else ()
    return any(each.p_above(1 + case.tolerance) < case.level for each in ratios)


def discount_stream(case: Case, strict: Answer, up_to_noise: Answer) -> tuple[Answer, Answer]:
    """Return the two answers with only what one stream cannot have faked."""
    unsure = Answer(Verdict.INCONCLUSIVE, 1.0, MAX_ORDER, 0, _SEED, Doubt.SHARED_SEED)
    if up_to_noise.verdict is Verdict.NOT_HAAR and circuits_fail_anyway(case):
        own = up_to_noise.causes - {Cause.BIASED} | _SEED
        return replace(strict, causes=own), replace(up_to_noise, causes=own)
    if case.ideal is None:
        up_to_noise = unsure
    if second_moment_beyond_stream(case):
        return replace(strict, causes=strict.causes & {Cause.DECOHERED} | _SEED), up_to_noise
    return replace(unsure, p_value=strict.p_value), up_to_noise
