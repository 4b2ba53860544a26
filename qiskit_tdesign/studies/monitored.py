"""Monitored LRCs against depth (Fig. 4, right), and against p and width (Fig. 10)."""

from qiskit_tdesign.ensembles.descriptions import MonitoredLRC
from qiskit_tdesign.studies.curves import ERROR_BARS, P_RC, Curve
from qiskit_tdesign.studies.results import Cell, Panel, StudyResult, Table
from qiskit_tdesign.studies.scales import Scan, Setting
from qiskit_tdesign.studies.unitary import describe_scan, lrc_features
from qiskit_tdesign.studies.workspace import Workspace

# Without measurements, an LRC is taken for Haar from about 3 layers for each qubit.
_DEEP_LAYERS_PER_QUBIT = 5
_DEEP_MOMENTS = (4, 10)


def monitored_study(work: Workspace) -> StudyResult:
    """Classify monitored LRCs, each circuit on one measurement record."""
    scale, setting = work.scale, work.scale.small
    by_rate = _against_depth(work)
    series = [curve.series(f"p = {p:g}") for p, curve in by_rate.items()]
    panels = [Panel(f"{setting.qubits} qubits, k' = 4", "Depth", P_RC, series)]
    last = Table(
        f"{P_RC} at depth {scale.monitored.depths[-1]}, ± its standard error. The paper, at 7 "
        "qubits, has 1 from p = 0.001 on.",
        [f"p = {p:g}" for p in by_rate],
        [[curve.value(-1) for curve in by_rate.values()]],
    )
    widths = dict(zip((scale.narrow, scale.small, scale.large), scale.deep_vectors, strict=True))
    deep = {each: _against_rate(work, each, vectors) for each, vectors in widths.items()}
    rows: list[list[Cell]] = []
    for moment in _DEEP_MOMENTS:
        series = [deep[each][moment].series(f"{each.qubits} qubits") for each in deep]
        panels.append(
            Panel(f"Deep, k' = {moment}", "Measurement rate p", P_RC, series, "log curves")
        )
        rows += [
            [moment, each.qubits, *map(deep[each][moment].value, range(len(scale.deep_rates)))]
            for each in deep
        ]
    by_width = Table(
        f"{P_RC} at {_DEEP_LAYERS_PER_QUBIT} layers for each qubit, ± its standard error. In the "
        "paper it rises with the width, and shows no phase transition in p.",
        ["k'", "Qubits", *(f"p = {p:g}" for p in scale.deep_rates)],
        rows,
    )
    counts = ", ".join(f"{vectors:,} at {each.qubits} qubits" for each, vectors in widths.items())
    notes = [
        f"Against depth: {describe_scan(setting, scale.monitored)}",
        f"Against p, vectors a point: {counts}.",
        f"The narrowest classifiers: {scale.narrow.describe()}",
        ERROR_BARS,
    ]
    tables = [last, _without_edge_feature(work), by_width]
    return StudyResult("Monitored LRC (Figs. 4 and 10)", notes, tables, panels)


def _against_depth(work: Workspace) -> dict[float, Curve]:
    setting, scan, plain = work.scale.small, work.scale.monitored, work.scale.small_lrc
    networks = work.classifier(setting)
    curves = {0.0: Curve.of(networks, plain.depths, lrc_features(work, setting, plain)[4])}
    for p in work.scale.monitored_rates:
        features = work.scan(MonitoredLRC(setting.qubits, scan.depths[-1], p), scan, setting)
        curves[p] = Curve.of(networks, scan.depths, features[4])
    return curves


def _without_edge_feature(work: Workspace) -> Table:
    """Show how much hangs on qubit 0, which an even last layer leaves as it was measured."""
    setting, scan = work.scale.small, work.scale.monitored
    usual = lrc_features(work, setting, work.scale.small_lrc)[4][-1, ..., 0].mean()
    rows: list[list[Cell]] = []
    for p in work.scale.monitored_rates:
        deepest = work.scan(MonitoredLRC(setting.qubits, scan.depths[-1], p), scan, setting)[4][-1]
        levelled = deepest.copy()
        levelled[..., 0] = usual
        p_rc = Curve.of(work.classifier(setting), [p], [levelled]).value(0)
        rows.append([f"{p:g}", f"{deepest[..., 0].mean() / usual:.1f}×", p_rc])
    return Table(
        f"Qubit 0's feature over an unmonitored LRC's, and {P_RC} with it set to that value.",
        ["p", "Qubit 0's feature", f"{P_RC} without it"],
        rows,
    )


def _against_rate(work: Workspace, setting: Setting, vectors: int) -> dict[int, Curve]:
    depth, rates = _DEEP_LAYERS_PER_QUBIT * setting.qubits, work.scale.deep_rates
    scans = [
        work.scan(MonitoredLRC(setting.qubits, depth, p), Scan((depth,), vectors), setting)
        for p in rates
    ]
    return {
        moment: Curve.of(work.classifier(setting, moment), rates, (s[moment][0] for s in scans))
        for moment in _DEEP_MOMENTS
    }
