"""The default classifier beside the paper's networks, both on the same fresh counts."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files

import numpy as np

from qiskit_tdesign.analysis import analyze, counts_to_features
from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.datasets.recipe import Recipe
from qiskit_tdesign.ensembles.descriptions import Ensemble, Haar, RandomClifford
from qiskit_tdesign.simulation.simulate import simulate, simulate_depths
from qiskit_tdesign.statistics.diagnosis.findings import Verdict
from qiskit_tdesign.studies.accuracy import ACCURACY_LIMITS
from qiskit_tdesign.studies.curves import ERROR_BARS, P_RC, Curve, measured_share
from qiskit_tdesign.studies.noisy import NOISE_CONVENTION, noisy_lrc
from qiskit_tdesign.studies.results import Cell, Panel, StudyResult, Table
from qiskit_tdesign.studies.scales import Scan, Setting
from qiskit_tdesign.studies.workspace import SEED, Workspace

# The paper's main moment, and its most accurate one.
_MOMENTS = (4, 8)
_DEFAULT = "default"
# No dataset has this seed, so no classifier has seen these counts.
_FRESH_SEED = SEED + 1


@dataclass(frozen=True)
class _Readings:
    """What is kept of each set of counts. Every array starts (points, samples)."""

    p_rc: Floats
    haar_like: Bools
    features: Floats

    def votes(self, work: Workspace, settings: Sequence[Setting]) -> dict[str, Bools]:
        """Return who takes each sample for RC, with the networks of each point's setting."""
        votes = {_DEFAULT: self.p_rc[:, None] > 0.5}
        for slot, moment in enumerate(_MOMENTS):
            networks = {setting: work.classifier(setting, moment) for setting in set(settings)}
            points = zip(settings, self.features[:, :, [slot]], strict=True)
            votes[f"paper, k' = {moment}"] = np.array([networks[s].predict(f) for s, f in points])
        return votes


def comparison_study(work: Workspace) -> StudyResult:
    """Compare accuracy against the number of circuits, and P_RC through the noisy dip."""
    scale = work.scale
    small, large = (
        _accuracies(work, settings, samples)
        for settings, samples in zip(
            ([*scale.fewer_circuits, scale.small], [scale.large]),
            scale.compared_samples,
            strict=True,
        )
    )
    rows: list[list[Cell]] = [
        [qubits, int(circuits), *(_accuracy(curve, point) for curve in curves.values())]
        for qubits, curves in ((scale.small.qubits, small), (scale.large.qubits, large))
        for point, circuits in enumerate(curves[_DEFAULT].x)
    ]
    title = "Accuracy on RC against Haar, ± its standard error."
    tables = [Table(title, ["Qubits", "Circuits", *small], rows)]
    series = [curve.series(label) for label, curve in small.items()]
    title = f"RC against Haar, {scale.small.qubits} qubits"
    panels = [Panel(title, "Circuits", "Accuracy", series, "log curves", ACCURACY_LIMITS)]
    rows = []
    for p, scan in scale.compared_noisy.items():
        curves, haar_like = _through_the_dip(work, p, scan)
        series = [curve.series(label) for label, curve in curves.items()]
        panels.append(Panel(f"Noisy LRC, p = {p:g}", "Depth", P_RC, series))
        lowest = [curve.value(int(curve.p_rc.argmin())) for curve in curves.values()]
        rows.append([f"{p:g}", *lowest, f"{haar_like.sum()} of {haar_like.size}"])
    title = (
        f"The lowest {P_RC} of a noisy LRC over its depths, ± its standard error, and how many "
        "verdicts were haar_like."
    )
    tables.append(Table(title, ["p", *small, "haar_like"], rows))
    noisy = ", ".join(f"{s.vectors:,} at p = {p:g}" for p, s in scale.compared_noisy.items())
    small_samples, large_samples = scale.compared_samples
    notes = [
        f"Samples of each ensemble: {small_samples:,} at {scale.small.qubits} qubits and "
        f"{large_samples:,} at {scale.large.qubits}. A smaller budget takes their first circuits.",
        "The paper's networks are trained anew for each budget. The smallest has "
        + scale.fewer_circuits[0].describe(),
        f"Noisy LRCs: {scale.small.describe_budget()}; samples a point: {noisy}.",
        NOISE_CONVENTION,
        f"The default classifier counts as saying RC when its {P_RC} is above ½.",
        ERROR_BARS,
    ]
    return StudyResult("The default classifier beside the paper's", notes, tables, panels)


def _accuracies(work: Workspace, settings: Sequence[Setting], samples: int) -> dict[str, Curve]:
    """Return curves against the number of circuits, whose votes say who was right."""
    widest, budgets = settings[-1], [setting.circuits for setting in settings]

    def votes_on(ensemble: Ensemble) -> dict[str, Bools]:
        def draw(seed: int) -> Iterable[Counts]:
            counts = simulate(ensemble, budgets[-1], widest.shots, seed=seed, threads=work.threads)
            return (counts[:circuits] for circuits in budgets)

        return _read(work, ensemble, widest, budgets, samples, draw).votes(work, settings)

    on_rc, on_haar = votes_on(RandomClifford(widest.qubits)), votes_on(Haar(widest.qubits))
    return {
        label: Curve(budgets, np.concatenate([on_rc[label], ~on_haar[label]], axis=2))
        for label in on_rc
    }


def _accuracy(curve: Curve, point: int) -> Cell:
    return measured_share(curve.p_rc[point], curve.votes.shape[2])


def _through_the_dip(work: Workspace, p: float, scan: Scan) -> tuple[dict[str, Curve], Bools]:
    setting = work.scale.small
    ensemble = noisy_lrc(setting.qubits, scan.depths[-1], p)

    def draw(seed: int) -> Iterable[Counts]:
        budget = setting.circuits, setting.shots
        return simulate_depths(ensemble, scan.depths, *budget, seed=seed, threads=work.threads)

    readings = _read(work, ensemble, setting, scan.depths, scan.vectors, draw)
    votes = readings.votes(work, [setting] * len(scan.depths))
    return {label: Curve(scan.depths, each) for label, each in votes.items()}, readings.haar_like


def _read(
    work: Workspace,
    ensemble: Ensemble,
    setting: Setting,
    points: Sequence[int],
    samples: int,
    draw: Callable[[int], Iterable[Counts]],
) -> _Readings:
    recipe = Recipe(ensemble, setting.circuits, setting.shots, _MOMENTS, _FRESH_SEED)

    def read(counts: Counts) -> Floats:
        report = analyze(counts)
        answers = [report.p_rc, report.verdict == Verdict.HAAR_LIKE]
        return np.concatenate([answers, counts_to_features(counts, _MOMENTS).ravel()])

    rows = work.vectors(
        f"compared-{ensemble.name}-{ensemble.n}q",
        [recipe.digest, points, _default_fingerprint()],
        samples,
        lambda index: np.array([read(counts) for counts in draw(recipe.vector_seed(index))]),
    ).swapaxes(0, 1)
    features = rows[..., 2:].reshape(len(points), samples, *recipe.vector_shape)
    return _Readings(rows[..., 0], rows[..., 1] > 0, features)


def _default_fingerprint() -> str:
    """Return what changes when the default classifier does, so that its answers are not reused."""
    weights = files("qiskit_tdesign_pretrained").joinpath("default.npz").read_bytes()
    return f"{version('qiskit-tdesign')} {hashlib.sha256(weights).hexdigest()}"
