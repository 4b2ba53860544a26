import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats

from benchmarks import inputs
from qiskit_tdesign import Counts, TDesignError, analyze
from qiskit_tdesign.results.report import figures
from qiskit_tdesign.results.report.figure_bins import probability_histogram, z_histogram

HISTOGRAMS = [z_histogram, probability_histogram]


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    ideal = inputs.haar(rng, 4, 400)
    measured = inputs.misread(inputs.white_noise(ideal, 0.8), 0.05, 0.15, [2])
    return analyze(inputs.measure(rng, measured, 1000, ideal=ideal, qubits=[9, 7, 30, 4]))


def drawn(plot, report, **options):
    ax = Figure().add_subplot()
    assert plot(report, ax, **options) is ax
    return ax, {line.get_label(): line.get_ydata() for line in ax.lines}


@pytest.mark.parametrize("histogram", HISTOGRAMS)
@pytest.mark.parametrize(
    ("num_qubits", "shots"),
    [(2, [16]), (2, [10**6]), (3, [5, 8, 100]), (5, range(50, 1050)), (8, [16]), (6, [10_001])],
)
def test_haar_data_follow_the_haar_curve(histogram, num_qubits, shots):
    rng, repeats = np.random.default_rng(0), 30
    shots = np.resize(list(shots), 1000)
    runs = [histogram(inputs.haar_counts(rng, num_qubits, shots)) for _ in range(repeats)]
    measured, expected = np.array([run.measured for run in runs]), runs[0].haar
    assert expected.sum() == pytest.approx(1, abs=1e-4)
    filled = expected * runs[0].num_values > 20
    score = (measured.mean(axis=0) - expected)[filled] / stats.sem(measured[:, filled])
    assert np.abs(score).max() < stats.t.isf(1e-4 / filled.sum(), repeats - 1)


def test_the_curve_is_the_beta_binomial_law_of_each_circuits_shots():
    histogram = z_histogram(Counts([[10, 0, 0, 0], [30, 3, 0, 0]]))
    sigma = np.sqrt(np.mean([(1 + 4 / shots) / 5 for shots in (10, 33)]))
    expected = 0
    for shots in (10, 33):
        even = np.arange(shots + 1)
        chances = stats.betabinom.pmf(even, shots, 2, 2) / 2
        expected += np.histogram((2 * even / shots - 1) / sigma, histogram.edges, weights=chances)[
            0
        ]
    assert np.allclose(histogram.haar, expected)


def test_moments_are_drawn_over_their_haar_values(noisy):
    _, lines = drawn(figures.plot_moments, noisy)
    ratios = [noisy.moment(2, weight).estimate * 17 for weight in (1, 2, 3, 4, None)]
    assert np.allclose(lines["k = 2"], ratios)
    assert lines["noiseless"][-1] == pytest.approx(noisy.ideal.moment(4).estimate * 17 * 19 / 3)
    with pytest.raises(TDesignError, match="orders"):
        figures.plot_moments(noisy, orders=(1, 2))


def test_the_bad_qubit_stands_out_under_its_physical_number(noisy):
    ax, lines = drawn(figures.plot_qubits, noisy)
    labels = [label.get_text() for label in ax.get_xticklabels()]
    assert labels[lines["lost contrast"].argmax()] == labels[lines["P(0) − P(1)"].argmax()] == "30"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "table", [[[4, 0, 0, 0]], [[10**9, 0, 0, 0]] * 3, np.eye(2**12, dtype=int)[:3] * 5]
)
def test_extreme_data_and_awkward_names_can_be_drawn(table):
    figure = analyze(Counts(table, metadata={"backend": "$\\frac{$ \x1b[0m"})).plot()
    figure.savefig(io.BytesIO(), format="svg")
    pyplot.close(figure)
    assert len(figure.axes) == 5
    assert r"\$\frac{\$ \x1b[0m" in figure.get_supxlabel()
