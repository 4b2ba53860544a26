"""Circuits that no classifier trained on: LRCs against depth, and RDCs against iterations."""

from collections.abc import Mapping

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.descriptions import LRC, RDC
from qiskit_tdesign.studies.curves import ERROR_BARS, P_RC, Curve
from qiskit_tdesign.studies.results import Cell, Panel, StudyResult, Table
from qiskit_tdesign.studies.scales import EVEN_MOMENTS, Scan, Setting
from qiskit_tdesign.studies.workspace import Workspace

Curves = dict[str, Curve]


def lrc_study(work: Workspace) -> StudyResult:
    """Classify LRCs at both widths, by algorithm and by moment."""
    scale = work.scale
    tables, panels, notes = [], [], []
    for setting, scan, others, paper in (
        (scale.small, scale.small_lrc, ("svm", "rf"), "18 to 20 for k' = 4 at 7 qubits"),
        (scale.large, scale.large_lrc, ("svm",), "28 to 36 for k' = 4 at 10 qubits"),
    ):
        features = lrc_features(work, setting, scan)
        by_algorithm, by_moment = _classify(work, setting, scan, features, others)
        width = f"{setting.qubits} qubits"
        panels += _panels(f"LRC, {width}", "Depth", by_algorithm, by_moment)
        rows = [
            [label, curve.transition(), curve.value(0), curve.value(-1)]
            for label, curve in _merged(by_algorithm, by_moment).items()
        ]
        ends = [f"{P_RC} at depth {depth}" for depth in (scan.depths[0], scan.depths[-1])]
        title = (
            f"The depth at which {P_RC} falls through ½ for good, at {width}, ± its standard "
            f"error. The paper has {paper}, and less for larger k'."
        )
        tables.append(Table(title, ["Classifier", "Transition", *ends], rows))
        notes.append(describe_scan(setting, scan))
    return StudyResult("LRC against depth (Figs. 1, 2 and 7)", [*notes, ERROR_BARS], tables, panels)


def rdc_study(work: Workspace) -> StudyResult:
    """Classify RDCs with the diagonal of the paper's figure, and with that of its text."""
    setting, scan = work.scale.small, work.scale.rdc
    tables, panels = [], []
    for diagonal, source in ("full", "figure"), ("pairs", "text"):
        ensemble = RDC(setting.qubits, scan.depths[-1], diagonal)  # type: ignore[arg-type]
        features = work.scan(ensemble, scan, setting)
        by_algorithm, by_moment = _classify(work, setting, scan, features, ("svm", "rf"))
        panels += _panels(f'RDC, diagonal="{diagonal}"', "Iterations", by_algorithm, by_moment)
        rows: list[list[Cell]] = [
            [label, *map(curve.value, range(len(scan.depths)))]
            for label, curve in _merged(by_algorithm, by_moment).items()
        ]
        title = (
            f'{P_RC} with diagonal="{diagonal}", as in the paper\'s {source}, ± its standard error.'
        )
        tables.append(Table(title, ["Classifier", *(f"I = {i}" for i in scan.depths)], rows))
    notes = [
        "The paper's Fig. 8, at 7 qubits, has Haar from 3 iterations on.",
        describe_scan(setting, scan),
        ERROR_BARS,
    ]
    return StudyResult("RDC against iterations (Fig. 8)", notes, tables, panels)


def lrc_features(work: Workspace, setting: Setting, scan: Scan) -> dict[int, Floats]:
    """Return the feature vectors of noiseless LRCs, which several studies share."""
    return work.scan(LRC(setting.qubits, scan.depths[-1]), scan, setting)


def describe_scan(setting: Setting, scan: Scan) -> str:
    """Return the sizes of a curve in words."""
    return f"{setting.describe_budget()}; {scan.vectors:,} vectors a point."


def _classify(
    work: Workspace,
    setting: Setting,
    scan: Scan,
    features: Mapping[int, Floats],
    others: tuple[str, ...],
) -> tuple[Curves, Curves]:
    def curve(moment: int, algorithm: str) -> Curve:
        return Curve.of(work.classifier(setting, moment, algorithm), scan.depths, features[moment])

    by_moment = {f"k' = {moment}": curve(moment, "nn") for moment in EVEN_MOMENTS}
    by_algorithm = {name.upper(): curve(4, name) for name in ("nn", *others)}
    return by_algorithm, by_moment


def _panels(title: str, xlabel: str, by_algorithm: Curves, by_moment: Curves) -> list[Panel]:
    return [
        Panel(f"{title}, {which}", xlabel, P_RC, [c.series(label) for label, c in curves.items()])
        for which, curves in (("k' = 4", by_algorithm), ("NN", by_moment))
    ]


def _merged(by_algorithm: Curves, by_moment: Curves) -> Curves:
    others = {f"{name}, k' = 4": curve for name, curve in by_algorithm.items() if name != "NN"}
    return others | {f"NN, {label}": curve for label, curve in by_moment.items()}
