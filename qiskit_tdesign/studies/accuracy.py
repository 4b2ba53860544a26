"""How well RC is told from Haar: by algorithm (Tables 1 and 4) and by moment (Table 2, Fig. 6)."""

from collections.abc import Mapping

from qiskit_tdesign.classifiers.members import Accuracy
from qiskit_tdesign.classifiers.models import ALGORITHMS
from qiskit_tdesign.classifiers.trained import TrainedClassifier
from qiskit_tdesign.studies.curves import measured_share
from qiskit_tdesign.studies.results import Cell, Panel, Series, StudyResult, Table, Value
from qiskit_tdesign.studies.scales import EVEN_MOMENTS, Setting
from qiskit_tdesign.studies.workspace import Workspace

# The paper's test accuracies.
TABLE_4 = {"LR": 0.502, "LSVM": 0.502, "SVM": 0.847, "RF": 0.806, "NN": 0.847}
TABLE_1 = {"LR": 0.501, "LSVM": 0.501, "SVM": 0.605, "RF": 0.518, "NN": 0.675}
TABLE_2 = {"4": 0.675, "6": 0.774, "8": 0.791, "10": 0.784}

ACCURACY_BARS = (
    "± is the standard deviation over the ten classifiers, as in the paper. They share one test "
    "set, whose standard error has a column of its own."
)

ACCURACY_LIMITS = (0.4, 1.02)

Labelled = Mapping[str, TrainedClassifier]


def algorithms_study(work: Workspace) -> StudyResult:
    """Train the five algorithms at both widths, on fourth moments."""
    small, large = work.scale.small, work.scale.large
    tables, panels = [], []
    for setting, paper, source in (
        (small, TABLE_4, "Table 4, at 7 qubits"),
        (large, TABLE_1, "Table 1, at 10 qubits"),
    ):
        trained = train_algorithms(work, setting)
        title = f"{setting.qubits} qubits, k' = 4"
        tables.append(accuracy_table(title, "Algorithm", trained, paper, source))
        panels.append(accuracy_panel(title, "Algorithm", trained))
    notes = [small.describe(), large.describe(), ACCURACY_BARS]
    return StudyResult("Five algorithms (Tables 1 and 4)", notes, tables, panels)


def moments_study(work: Workspace) -> StudyResult:
    """Train networks on each moment alone."""
    scale = work.scale
    tables, panels = [], []
    for setting, moments, paper, source in (
        (scale.small, scale.small.moments, {}, ""),
        (scale.large, EVEN_MOMENTS, TABLE_2, "Table 2, at 10 qubits"),
    ):
        trained = {str(moment): work.classifier(setting, moment) for moment in moments}
        title = f"{setting.qubits} qubits, NN"
        tables.append(accuracy_table(title, "k'", trained, paper, source))
        panels.append(accuracy_panel(title, "Moment k'", trained))
    notes = [
        "The paper's Fig. 6, at 7 qubits, has chance for k' ≤ 3, and odd k' far below even.",
        scale.small.describe(),
        scale.large.describe(),
        ACCURACY_BARS,
    ]
    return StudyResult("Odd and even moments (Fig. 6 and Table 2)", notes, tables, panels)


def train_algorithms(work: Workspace, setting: Setting) -> Labelled:
    """Return the classifiers of each algorithm, under the paper's name for it."""
    return {name.upper(): work.classifier(setting, 4, name) for name in ALGORITHMS}


def accuracy_table(
    title: str, heading: str, trained: Labelled, paper: Mapping[str, float], source: str
) -> Table:
    """Return a row of accuracies for each classifier, beside any test accuracies of the paper."""
    rows = []
    for label, classifier in trained.items():
        means, spreads = _accuracy(classifier)
        error = measured_share(means.test, classifier.metadata["vectors"]["test"]).error
        row: list[Cell] = [label, *map(Value, means, spreads), error]
        rows.append([*row, paper[label]] if paper else row)
    headings = [heading, "Training", "Validation", "Test", "Standard error"]
    if not paper:
        return Table(f"Accuracy at {title}.", headings, rows)
    return Table(f"Accuracy at {title}, beside the paper's {source}.", [*headings, "Paper"], rows)


def accuracy_panel(title: str, xlabel: str, trained: Labelled) -> Panel:
    """Return bars of the training, validation and test accuracies."""
    means, spreads = zip(*map(_accuracy, trained.values()), strict=True)
    series = [
        Series(name, list(trained), [each[at] for each in means], [each[at] for each in spreads])
        for at, name in enumerate(Accuracy._fields)
    ]
    return Panel(title, xlabel, "Accuracy", series, "bars", ACCURACY_LIMITS)


def _accuracy(classifier: TrainedClassifier) -> tuple[Accuracy, Accuracy]:
    algorithm = classifier.algorithm
    return classifier.accuracy[algorithm], classifier.accuracy_std[algorithm]
