from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qiskit_tdesign import Haar, Sweep, Verdict, analyze, simulate
from qiskit_tdesign.results.sweep.stretch import find_stretch

# A pass, a weak alarm, a clear failure, and too little data.
OUTCOMES = {
    "+": (Verdict.HAAR_LIKE, 0.5),
    "!": (Verdict.NOT_HAAR, 0.006),
    "x": (Verdict.NOT_HAAR, 1e-9),
    "?": (Verdict.INCONCLUSIVE, 0.5),
}


@pytest.fixture(scope="module")
def made_of():
    report = analyze(simulate(Haar(2), 20, 20, seed=1))

    def make(pattern, parameter="depth"):
        reports = tuple(
            replace(report, verdict=verdict, verdict_up_to_noise=verdict, p_value=p_value)
            for verdict, p_value in map(OUTCOMES.get, pattern)
        )
        return Sweep(parameter, tuple(range(1, len(pattern) + 1)), reports, {})

    return make


@pytest.mark.parametrize(
    ("pattern", "transition", "stretch", "words"),
    [
        ("xx++++", 3, (3, 6), "from depth = 3 on"),
        ("xx++!+", 3, (3, 6), "alarm at depth = 5 is within what chance gives"),
        ("xx+++!", 3, (3, 6), "alarm at depth = 6"),
        ("x!++++", 3, (3, 6), "from depth = 3 on"),
        ("x+x+++", 4, (4, 6), "from depth = 4 on"),
        ("+!+!+++", 3, (3, 7), "from depth = 3 on"),
        ("xx+++x", None, (3, 5), "only from depth = 3 to 5"),
        ("xx++!x", None, (3, 4), "only from depth = 3 to 4"),
        ("xx+!", None, (3, 3), "only at depth = 3"),
        ("+++", 1, (1, 3), "at every value"),
        ("xx!", None, None, "Not Haar-like at any value"),
        ("xx??", None, None, "Too little data"),
    ],
)
def test_the_conclusion_follows_the_verdicts(made_of, pattern, transition, stretch, words):
    result = made_of(pattern)
    assert (result.transition, result.haar_like_range) == (transition, stretch)
    assert words in result.conclusion


@pytest.mark.parametrize("pattern", ["+++xx", "!++xx", "+++!x"])
def test_p_is_haar_like_up_to_its_transition(made_of, pattern):
    assert made_of(pattern, "p").transition == 3
    assert "up to p = 3" in made_of(pattern, "p").conclusion


@given(st.text("+!x?", min_size=1, max_size=40))
def test_a_stretch_holds_only_passes_and_the_weak_alarms_that_it_names(pattern):
    stretch = find_stretch(*zip(*map(OUTCOMES.get, pattern), strict=True), alpha=0.01)
    assert (stretch is None) == ("+" not in pattern)
    if stretch:
        inside = range(stretch.first, stretch.last + 1)
        assert all(pattern[at] == ("!" if at in stretch.alarms else "+") for at in inside)


def test_chance_seldom_moves_the_transition_of_a_long_sweep():
    moved = 0
    for p_values in np.random.default_rng(1).random((1000, 30)):
        verdicts = [Verdict.NOT_HAAR if p < 0.01 else Verdict.HAAR_LIKE for p in p_values]
        stretch = find_stretch(verdicts, p_values, 0.01)
        moved += (stretch.first, stretch.last) != (0, 29)
    # An alarm at the first value, a strong one and too many each have a chance of at most alpha.
    # Without the allowance, 260 would move.
    assert moved < 30 + 4 * np.sqrt(30)
