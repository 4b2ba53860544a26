"""From counts in hand to a report."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any, Literal, cast

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import MAX_TOTAL_QUBITS, check_shots, whole_number
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.classifiers.up_to_noise import classify_up_to_noise
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.loading import as_counts
from qiskit_tdesign.options import AnalysisOptions, Processor, asks_for_gpu
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.verdict import judge
from qiskit_tdesign.statistics.features import check_moments, paper_features
from qiskit_tdesign.statistics.reruns import merge_reruns


def analyze(
    data: Any,
    *,
    circuits: Any = None,
    num_qubits: int | None = None,
    total_qubits: int | None = None,
    register: str | int | None = None,
    bit_order: Literal["little", "big"] = "little",
    postselect: str | None = None,
    alpha: float = 0.01,
    tolerance: float = 0.2,
    classifier: ClassifierLike = "default",
    device: Processor = "cpu",
) -> Report:
    """Say whether counts behave as those of Haar-random circuits would.

    Args:
        data: `Counts`, an integer array (circuits, 2^n), a list of count dicts, `BitArray`s, a
            `PrimitiveResult`, a `Result`, or the path of a file or folder.
        circuits: The circuits behind the counts, in order and in any form that `verify_design`
            takes. With them the report says whether the circuits or the device are at fault.
        num_qubits: The width, where the data do not state it.
        total_qubits: The qubits of the whole state, if the counts cover only some of those that
            are entangled. Known circuits or a slice of a register imply it.
        register: The classical register to read, where there are several.
        bit_order: "little" if qubit 0 is the rightmost bit, as in Qiskit, or else "big".
        postselect: The register of mid-circuit measurements, of which one record is kept.
        alpha: How often Haar data may be called `not_haar`.
        tolerance: The relative departure that the budget must resolve for `haar_like`.
        classifier: "default", "paper", the result of `train`, or the path of a saved classifier.
        device: "gpu" has Aer simulate the `circuits` on a GPU.

    Raises:
        TDesignError: If the data or an option cannot be used.
    """
    options, on_gpu = AnalysisOptions(alpha, tolerance, classifier), asks_for_gpu(device)
    counts = as_counts(
        data, num_qubits=num_qubits, register=register, bit_order=bit_order, postselect=postselect
    )
    if total_qubits is not None:
        total_qubits = whole_number(
            "total_qubits", total_qubits, counts.num_qubits, MAX_TOTAL_QUBITS
        )
    if circuits is not None:
        counts = _with_circuits(counts, circuits, register, on_gpu)
    return report_on(counts if total_qubits is None else counts.of_total(total_qubits), options)


def report_on(counts: Counts, options: AnalysisOptions) -> Report:
    """Do as `analyze`, for counts that are ready."""
    with located(f"Circuit {counts.shots.argmin()}"):
        fewest = check_shots(int(counts.shots.min()))
    options.check_budget(counts.num_qubits, len(counts), fewest, int(counts.shots.max()))
    counts = merge_reruns(counts)
    if counts.ideal is None:
        return _report(counts, None, options)
    # A trained classifier knows only its own budget, and exact probabilities have none.
    ideal = _report(counts.exact_output(), None, replace(options, classifier="default"))
    return _report(counts, ideal, options)


def _report(counts: Counts, ideal: Report | None, options: AnalysisOptions) -> Report:
    levels = {"alpha": options.alpha, "tolerance": options.tolerance}
    case = Case(counts, ideal, **levels)
    findings = judge(case)
    classified = options.loaded.classify(counts, case.evidence)
    up_to_noise = classify_up_to_noise(case, cast(float, findings.p_value_up_to_noise))
    recorded = counts.metadata.get("versions")
    versions = {**(recorded if isinstance(recorded, dict) else {}), **_versions()}
    return Report(
        **vars(findings),
        p_rc=classified.p_rc,
        p_rc_std=classified.p_rc_std,
        p_rc_accuracy=classified.accuracy,
        p_rc_up_to_noise=up_to_noise.p_rc,
        p_rc_up_to_noise_std=up_to_noise.p_rc_std,
        p_rc_up_to_noise_accuracy=up_to_noise.accuracy,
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


def _with_circuits(
    counts: Counts, circuits: Any, register: str | int | None, on_gpu: bool
) -> Counts:
    from qiskit_tdesign.circuits.workloads import as_workload  # These load Qiskit.
    from qiskit_tdesign.runners.entanglement import count_entangled
    from qiskit_tdesign.runners.ideal import ideal_probabilities

    workload = as_workload(circuits, register=register)
    counts = counts.of_total(count_entangled(workload))
    ideal = ideal_probabilities(workload, on_gpu=on_gpu)
    if ideal is None:
        return counts
    dropped = list(counts.provenance.dropped_circuits)
    if len(ideal) < len(counts) and len(merged := merge_reruns(counts)) == len(ideal):
        counts, dropped = merged, []
    if ideal.shape != (len(counts) + len(dropped), 2**counts.num_qubits):
        raise TDesignError(
            f"The circuits do not match the counts: {len(ideal):,} circuits that measure "
            f"{ideal.shape[1].bit_length() - 1} qubits, against {counts.describe_budget()}. Pass "
            "one circuit for each row of counts, in the same order."
        )
    return counts.replace(ideal=np.delete(ideal, dropped, axis=0))


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("qiskit-tdesign", "numpy", "scipy")}
