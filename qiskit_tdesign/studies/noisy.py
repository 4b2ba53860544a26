"""Noisy LRCs: the dip in P_RC (Fig. 4, left) and the path that explains it (Fig. 9)."""

from collections.abc import Callable

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.classifiers.members import ZScores
from qiskit_tdesign.ensembles.descriptions import NoisyLRC
from qiskit_tdesign.studies.curves import ERROR_BARS, P_RC, Curve
from qiskit_tdesign.studies.results import Cell, Panel, Series, StudyResult, Table
from qiskit_tdesign.studies.scales import Scan
from qiskit_tdesign.studies.unitary import lrc_features
from qiskit_tdesign.studies.workspace import Workspace

PAPER_DIPS = {5e-5: 18, 1e-3: 10}
NOISE_CONVENTION = (
    "p is that of the paper's figures: X, Y and Z each with p/3, which is NoisyLRC at 4p/3."
)

_CLOUD_POINTS = 300


def noisy_lrc(qubits: int, depth: int, p: float) -> NoisyLRC:
    """Return the ensemble that the paper's figures label with `p`."""
    return NoisyLRC(qubits, depth, 4 * p / 3)


def noisy_study(work: Workspace) -> StudyResult:
    """Classify noisy LRCs, and project them on the principal components of RC and Haar."""
    scale, setting = work.scale, work.scale.small
    scans: dict[float, Scan] = {0: scale.small_lrc, **scale.noisy}
    features = {0.0: lrc_features(work, setting, scale.small_lrc)[4]}
    for p, scan in scale.noisy.items():
        features[p] = work.scan(noisy_lrc(setting.qubits, scan.depths[-1], p), scan, setting)[4]
    networks = work.classifier(setting)
    curves = {p: Curve.of(networks, scans[p].depths, features[p]) for p in scans}
    rc, haar = (dataset.features(4) for dataset in work.datasets(setting))
    excess = {p: each.mean(axis=(1, 2, 3)) / haar.mean() - 1 for p, each in features.items()}
    project = _principal_components(np.concatenate([rc, haar]))

    series = [curve.series(f"p = {p:g}") for p, curve in curves.items()]
    paths = [
        Series(f"p = {p:g}", list(scans[p].depths), np.asarray(100 * excess[p]).tolist())
        for p in scans
    ]
    panels = [
        Panel(f"Noisy LRC, {setting.qubits} qubits, NN, k' = 4", "Depth", P_RC, series),
        Panel("Mean feature", "Depth", "Departure from Haar (%)", paths, limits=(-10, 10)),
    ]
    for depth in scale.pca_depths:
        clouds = {f"p = {p:g}": features[p][scans[p].depths.index(depth)] for p in scans}
        points = [
            Series(label, *project(vectors[:_CLOUD_POINTS]).T.round(3).tolist())
            for label, vectors in (clouds | {"RC": rc, "Haar": haar}).items()
        ]
        panels.append(Panel(f"Depth {depth}", "PC1", "PC2", points, "points", None))

    rows = [_dip_row(p, curves[p], excess[p]) for p in scale.noisy]
    headings = ["p", "Taken for Haar at", f"Lowest {P_RC}", "Nearest Haar at", "Paper's dip"]
    title = (
        f"The depths at which {P_RC} is under ½, its lowest value ± the standard error, and the "
        "depth at which the mean feature is nearest Haar's, beside the paper's dip at 7 qubits."
    )
    counts = ", ".join(f"{scan.vectors:,} at p = {p:g}" for p, scan in scans.items())
    notes = [
        f"{setting.describe_budget()}; vectors a point: {counts}.",
        NOISE_CONVENTION,
        ERROR_BARS,
    ]
    return StudyResult("Noisy LRC (Figs. 4 and 9)", notes, [Table(title, headings, rows)], panels)


def _dip_row(p: float, curve: Curve, excess: Floats) -> list[Cell]:
    passed = ", ".join(str(x) for x, p_rc in zip(curve.x, curve.p_rc, strict=True) if p_rc < 0.5)
    lowest = curve.value(int(curve.p_rc.argmin()))
    nearest = int(curve.x[int(np.abs(excess).argmin())])
    return [f"{p:g}", passed or None, lowest, nearest, PAPER_DIPS.get(p)]


def _principal_components(vectors: Floats) -> Callable[[Floats], Floats]:
    """Return a projection on the first two components of the standardised `vectors`."""
    z_scores = ZScores.fit(vectors[:, 0])
    _, directions = np.linalg.eigh(np.cov(z_scores.apply(vectors[:, 0]), rowvar=False))
    leading = directions[:, [-1, -2]]
    # An eigenvector's sign is arbitrary. This one makes the first rise with the mean feature.
    leading *= np.where(leading.sum(axis=0) < 0, -1, 1)
    return lambda others: z_scores.apply(others[:, 0]) @ leading
