"""What counts record stays usable, and true, as they are loaded, joined and sliced."""

import numpy as np
import pytest

from qiskit_tdesign import Counts, TDesignError, analyze


def counts(num_circuits=3, **metadata):
    return Counts(np.full((num_circuits, 4), 5), metadata=metadata)


@pytest.mark.parametrize(("given", "kept"), [("Cold.", ["Cold."]), (7, ["7"]), (None, [])])
def test_notes_and_job_ids_become_lists_of_text(given, kept):
    assert counts(notes=given, job_ids=given).metadata == {"notes": kept, "job_ids": kept}


@pytest.mark.parametrize("dropped", [3, "1", None, [1, 1], [-1], [4], [True], [[0]]])
def test_dropped_circuits_must_be_positions(dropped):
    with pytest.raises(TDesignError, match="dropped_circuits"):
        counts(dropped_circuits=dropped)


def test_a_join_keeps_each_parts_caveats():
    first = counts(backend="a", seed=1, dropped_circuits=[1], notes=["One."], job_ids=["x"])
    second = counts(backend="a", seed=2, dropped_circuits=[0], partial=True, job_ids=["y"])
    assert Counts.concatenate([first, second]).metadata == {
        "backend": "a",
        "partial": True,
        "notes": ["One."],
        "job_ids": ["x", "y"],
        "dropped_circuits": [1, 4],
    }
    assert analyze([first, second]).partial


def test_a_slice_keeps_the_caveat_and_not_the_positions():
    sliced = counts(9, dropped_circuits=[8])[:3]
    assert "dropped_circuits" not in sliced.metadata
    assert "Post-selection left circuits out" in str(analyze(sliced))
