"""Circuits that were run more than once, which the tests would take for independent draws."""

import numpy as np

from qiskit_tdesign.data.counts import Counts

_OUTCOMES_COMPARED = 8


def count_repeats(counts: Counts) -> int:
    """Return how many circuits have the very noiseless output of an earlier one.

    Different Cliffords often share an output, so only those with unequal probabilities count.
    """
    if counts.ideal is None:
        return 0
    leading = counts.ideal[:, :_OUTCOMES_COMPARED]
    distinctive = leading[np.diff(np.sort(leading), axis=1).min(axis=1) > 1e-12]
    return len(distinctive) - len(np.unique(distinctive, axis=0))
