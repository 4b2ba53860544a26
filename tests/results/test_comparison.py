import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import inputs
from qiskit_tdesign import Comparison, TDesignError, analyze, compare


def run(seed, fidelity, alpha=0.01, **metadata):
    rng = np.random.default_rng(seed)
    ideal = inputs.haar(rng, 3, 200)
    faded = inputs.white_noise(ideal, fidelity)
    return analyze(inputs.measure(rng, faded, 300, ideal=ideal, metadata=metadata), alpha=alpha)


def test_only_differences_beyond_chance_are_marked():
    found = compare({"old": run(1, 0.8), "same": run(2, 0.8), "worse": run(3, 0.7)}, alpha=1e-3)
    fidelities = [
        each[1:] for each in found.differences if each.measure == "cross-entropy fidelity"
    ]
    assert fidelities == [("old", "worse"), ("same", "worse")]
    [row] = [line for line in str(found).splitlines() if line.startswith("cross-entropy")]
    assert (row.count("▼"), row[-1]) == (1, "▼")
    assert Comparison.from_json(found.to_json()) == found


def test_equal_runs_differ_at_most_alpha_of_the_time():
    groups = ([run(3 * trial + at, 0.8, 0.2) for at in range(3)] for trial in range(40))
    alarms = sum(bool(compare(each, alpha=0.1).differences) for each in groups)
    assert alarms <= binom.isf(1e-3, 40, 0.1)


def test_reports_are_called_by_what_tells_them_apart():
    dates = [f"2026-0{month}-01T08:00:00+00:00" for month in (3, 4)]
    dated = compare(run(1, 0.8, backend="chip", calibration_date=each) for each in dates)
    assert dated.labels == ("2026-03-01 08:00 UTC", "2026-04-01 08:00 UTC")
    assert compare([run(1, 0.8, backend="a"), run(1, 0.8, backend="b")]).labels == ("a", "b")
    with pytest.raises(TDesignError, match="2 to 200 reports"):
        compare([run(1, 0.8)])


def test_the_command_and_its_page(command):
    run(1, 0.8, backend="<b>$x$").save("a.json")
    run(2, 0.5, backend="plain").save("b.json")
    status, out, _ = command("compare", "a.json", "b.json", "-o", "c.html")
    assert (status, "<b>$x$ above plain" in out) == (0, True)
    with open("c.html", encoding="utf-8") as page:  # noqa: PTH123
        assert "<b>$x$" not in page.read()
    assert "is no file" in command("compare", "a.json", "gone.json").err
