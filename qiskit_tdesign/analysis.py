"""From counts in hand to a report."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any, Literal

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import check_shots
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.loading import as_counts
from qiskit_tdesign.options import AnalysisOptions
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.statistics.diagnosis.verdict import judge
from qiskit_tdesign.statistics.features import check_moments, paper_features
from qiskit_tdesign.statistics.tests.evidence import gather_evidence


def analyze(
    data: Any,
    *,
    circuits: Any = None,
    num_qubits: int | None = None,
    register: str | int | None = None,
    bit_order: Literal["little", "big"] = "little",
    postselect: str | None = None,
    alpha: float = 0.01,
    tolerance: float = 0.2,
    classifier: ClassifierLike = "default",
) -> Report:
    """Say whether counts behave as those of Haar-random circuits would.

    Args:
        data: `Counts`, an integer array (circuits, 2^n), a list of count dicts, `BitArray`s, a
            `PrimitiveResult`, a `Result`, or the path of a file or folder.
        circuits: The circuits behind the counts, in order and in any form that `verify_design`
            takes. With them the report says whether the circuits or the device are at fault.
        num_qubits: The width, where the data do not state it.
        register: The classical register to read, where there are several.
        bit_order: "little" if qubit 0 is the rightmost bit, as in Qiskit, or else "big".
        postselect: The register of mid-circuit measurements, of which one record is kept.
        alpha: How often Haar data may be called `not_haar`.
        tolerance: The relative departure that the budget must resolve for `haar_like`.
        classifier: "default", "paper", the result of `train`, or the path of a saved classifier.

    Raises:
        TDesignError: If the data or an option cannot be used.
    """
    options = AnalysisOptions(alpha, tolerance, classifier)
    counts = as_counts(
        data, num_qubits=num_qubits, register=register, bit_order=bit_order, postselect=postselect
    )
    return report_on(
        counts if circuits is None else _with_ideal(counts, circuits, register), options
    )


def report_on(counts: Counts, options: AnalysisOptions) -> Report:
    """Do as `analyze`, for counts that are ready."""
    with located(f"Circuit {counts.shots.argmin()}"):
        fewest = check_shots(int(counts.shots.min()))
    options.check_budget(counts.num_qubits, len(counts), fewest, int(counts.shots.max()))
    noiseless = _noiseless_counts(counts)
    ideal = None if noiseless is None else report_on(noiseless, options)
    evidence = gather_evidence(counts)
    classified = options.loaded.classify(counts, evidence)
    levels = {"alpha": options.alpha, "tolerance": options.tolerance}
    recorded = counts.metadata.get("versions")
    versions = {**(recorded if isinstance(recorded, dict) else {}), **_versions()}
    return Report(
        **vars(judge(counts, evidence, ideal, **levels)),
        p_rc=classified.p_rc,
        p_rc_std=classified.p_rc_std,
        p_rc_accuracy=classified.accuracy,
        metadata=counts.metadata
        | levels
        | {"classifier": options.loaded.name, "versions": versions},
        counts=counts,
        ideal=ideal,
    )


def counts_to_features(data: Any, moments: Iterable[int] = (4,)) -> Floats:
    """Return the paper's feature vector: the mean over circuits of each subset's z^k'.

    Args:
        data: Anything that `analyze` takes.
        moments: The orders k', from 1 to 20.

    Returns:
        An array of shape (len(moments), 2^n − 1), with column m − 1 for the qubits set in m.
        As in the paper, Z is −1 on |0⟩ and shot-noise bias is left in.
    """
    orders = check_moments(moments)
    return paper_features(as_counts(data), orders)


def _with_ideal(counts: Counts, circuits: Any, register: str | int | None) -> Counts:
    from qiskit_tdesign.runners.aer.ideal import ideal_probabilities  # Loads Qiskit.

    ideal = ideal_probabilities(circuits, register=register)
    if ideal is None:
        return counts
    dropped = list(counts.provenance.dropped_circuits)
    if ideal.shape != (len(counts) + len(dropped), 2**counts.num_qubits):
        raise TDesignError(
            f"The circuits do not match the counts: {len(ideal):,} circuits that measure "
            f"{ideal.shape[1].bit_length() - 1} qubits, against {counts.describe_budget()}. Pass "
            "one circuit for each row of counts, in the same order."
        )
    return counts.replace(ideal=np.delete(ideal, dropped, axis=0))


def _noiseless_counts(counts: Counts) -> Counts | None:
    """Draw the same shots from the ideal probabilities, the same way each time."""
    if counts.ideal is None:
        return None
    rng = np.random.default_rng(stream(0, "noiseless counts"))
    table = np.empty(counts.table.shape, np.min_scalar_type(counts.shots.max()))
    for block in counts.blocks():
        chances = counts.ideal[block].astype(float)
        table[block] = rng.multinomial(counts.shots[block], chances / chances.sum(1, keepdims=True))
    return Counts(table)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("qiskit-tdesign", "numpy", "scipy")}
