"""Where along a sweep the verdicts are Haar-like, allowing for false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import bdtrc

from qiskit_tdesign.statistics.diagnosis.findings import Verdict


@dataclass(frozen=True)
class Stretch:
    """Consecutive positions in a sweep that are Haar-like, but for the `alarms` among them."""

    first: int
    last: int
    alarms: tuple[int, ...]


def find_stretch(
    verdicts: Sequence[Verdict], p_values: Sequence[float], alpha: float
) -> Stretch | None:
    """Return the stretch with the most passes. The positions run towards Haar, as depths do.

    Each verdict raises a false alarm with probability `alpha`, so a long sweep is likely to hold
    one. An alarm after a pass is put down to chance if it would not stand in a test of the whole
    sweep at that level, and if there are no more such alarms than chance gives.
    """
    count = len(verdicts)
    allowed = next(most for most in range(1, count + 1) if bdtrc(most, count, alpha) <= alpha)
    best, most_passes = None, 0
    for first in (at for at in range(count) if verdicts[at] is Verdict.HAAR_LIKE):
        alarms: list[int] = []
        for last in range(first, count):
            if verdicts[last] is not Verdict.HAAR_LIKE:
                weak = verdicts[last] is Verdict.NOT_HAAR and p_values[last] >= alpha / count
                if not weak or len(alarms) == allowed:
                    break
                alarms.append(last)
            passes = last + 1 - first - len(alarms)
            # An alarm just before a real failure is likely to be real too.
            may_end = verdicts[last] is Verdict.HAAR_LIKE or last == count - 1
            if may_end and passes > len(alarms) and passes >= most_passes:
                best, most_passes = Stretch(first, last, tuple(alarms)), passes
    return best
