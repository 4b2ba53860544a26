"""Appendix B: Cliffords on |0…0⟩ are easy to learn, and teach nothing about designs."""

from qiskit_tdesign.studies.accuracy import (
    ACCURACY_BARS,
    accuracy_panel,
    accuracy_table,
    train_algorithms,
)
from qiskit_tdesign.studies.curves import ERROR_BARS, P_RC, Curve
from qiskit_tdesign.studies.results import Cell, Panel, StudyResult, Table
from qiskit_tdesign.studies.unitary import lrc_features
from qiskit_tdesign.studies.workspace import Workspace

TABLE_6 = {"LR": 1.0, "LSVM": 1.0, "SVM": 1.0, "RF": 1.0, "NN": 1.0}


def unprepared_study(work: Workspace) -> StudyResult:
    """Train the five algorithms with no preparation, and apply them to LRCs."""
    setting, scan = work.scale.unprepared, work.scale.unprepared_lrc
    trained = train_algorithms(work, setting)
    features = lrc_features(work, setting, scan)[4]
    curves = {name: Curve.of(each, scan.depths, features) for name, each in trained.items()}
    title = f"{setting.qubits} qubits, no preparation"
    haar_mean = work.datasets(setting)[1].features(4).mean()
    rows: list[list[Cell]] = []
    for name, curve in curves.items():
        first_haar = next((at for at, p_rc in enumerate(curve.p_rc) if p_rc < 0.5), None)
        if first_haar is None:
            rows.append([name, None, None])
        else:
            excess = features[first_haar].mean() / haar_mean - 1
            rows.append([name, scan.depths[first_haar], f"{excess:+.0%}"])
    tables = [
        accuracy_table(title, "Algorithm", trained, TABLE_6, "Table 6, at 4 qubits"),
        Table(
            "The first depth at which an LRC is taken for Haar, and how far its mean fourth moment "
            "is from Haar's there. The paper finds these classifiers of no use on LRCs.",
            ["Algorithm", "Depth", "Fourth moment"],
            rows,
        ),
    ]
    panels = [
        accuracy_panel(title, "Algorithm", trained),
        Panel("Applied to LRCs", "Depth", P_RC, [c.series(name) for name, c in curves.items()]),
    ]
    notes = [
        setting.describe(),
        f"{scan.vectors:,} LRC vectors a point.",
        ACCURACY_BARS,
        ERROR_BARS,
    ]
    return StudyResult("No preparation (Table 6 and Fig. 12)", notes, tables, panels)
