"""From counts in hand to a report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any, Literal, cast

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import (
    MAX_QUBITS,
    MAX_TOTAL_QUBITS,
    check_shots,
    check_width,
    whole_number,
)
from qiskit_tdesign.classifiers.base import Classification
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.classifiers.up_to_noise import classify_up_to_noise, classify_wide
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import located
from qiskit_tdesign.loading import as_counts
from qiskit_tdesign.matching import mismatch, with_ideal, with_table
from qiskit_tdesign.options import AnalysisOptions, Processor, asks_for_gpu
from qiskit_tdesign.progress import progress
from qiskit_tdesign.readers.noiseless import read_ideal
from qiskit_tdesign.readers.registers import Reading
from qiskit_tdesign.results.report.result import Report
from qiskit_tdesign.statistics.diagnosis.case import Case
from qiskit_tdesign.statistics.diagnosis.findings import Findings
from qiskit_tdesign.statistics.diagnosis.verdict import judge
from qiskit_tdesign.statistics.features import check_moments, paper_features
from qiskit_tdesign.statistics.reruns import merge_reruns
from qiskit_tdesign.statistics.wide.case import WideCase
from qiskit_tdesign.statistics.wide.verdict import judge_wide


def analyze(
    data: Any,
    *,
    circuits: Any = None,
    ideal: Any = None,
    num_qubits: int | None = None,
    total_qubits: int | None = None,
    register: str | int | None = None,
    bit_order: Literal["little", "big"] | None = None,
    postselect: str | None = None,
    shots: int | None = None,
    only: str | None = None,
    alpha: float = 0.01,
    tolerance: float = 0.2,
    classifier: ClassifierLike = "default",
    device: Processor = "cpu",
) -> Report:
    """Say whether counts behave as those of Haar-random circuits would.

    Args:
        data: `Counts`, an integer array (circuits, 2^n), a list of count dicts, a DataFrame,
            results of Qiskit, Cirq, Braket or pytket, or the path of a file or folder.
        circuits: The circuits behind the counts, in any form that `verify_design` takes. They are
            matched by name or number, or else by position. With them the report says whether the
            circuits or the device are at fault.
        ideal: In place of the circuits, their noiseless probabilities or amplitudes: for each an
            array of all 2^n, or a dict that covers the outcomes seen. Or JSON and .npy files of
            those, or their folder, matched as circuits are.
        num_qubits: The width, where the data do not state it.
        total_qubits: The qubits of the whole state, if the counts cover only some of those that
            are entangled. Known circuits or a slice of a register imply it.
        register: The classical register to read, where there are several.
        bit_order: "little" if qubit 0 is written rightmost, or "big". By default, the format's own.
        postselect: The register of mid-circuit measurements, of which one record is kept.
        shots: Those behind each circuit's probabilities, where the data do not state them.
        only: A word that picks among files, keys, sheets, columns or backends. See `load_counts`.
        alpha: How often Haar data may be called `not_haar`.
        tolerance: The relative departure that the budget must resolve for `haar_like`.
        classifier: "default", "paper", the result of `train`, or the path of a saved classifier.
        device: "gpu" has Aer simulate the `circuits` on a GPU.

    Raises:
        TDesignError: If the data or an option cannot be used.
    """
    options, on_gpu = AnalysisOptions(alpha, tolerance, classifier), asks_for_gpu(device)
    reading: dict[str, Any] = {"num_qubits": num_qubits, "register": register, "shots": shots}
    reading |= {"bit_order": bit_order, "postselect": postselect, "only": only}
    if circuits is None:
        counts = as_counts(data, **reading)
    else:
        counts = _with_circuits(data, circuits, reading, on_gpu, simulate=ideal is None)
    if ideal is not None:
        # Keys are read as those of the counts were.
        end = counts.provenance.details.get("bit_order")
        keys = Reading(None, register, end, circuit_qubits=counts.num_qubits)
        counts = with_ideal(counts, *read_ideal(ideal, keys), either_end=bit_order is None)
    if total_qubits is not None:
        total_qubits = whole_number(
            "total_qubits", total_qubits, counts.num_qubits, MAX_TOTAL_QUBITS
        )
    return report_on(counts if total_qubits is None else counts.of_total(total_qubits), options)


def report_on(counts: Counts, options: AnalysisOptions) -> Report:
    """Do as `analyze`, for counts that are ready."""
    with located(f"Circuit {counts.shots.argmin()}"):
        fewest = check_shots(int(counts.shots.min()))
    options.check_budget(counts.num_qubits, len(counts), fewest, int(counts.shots.max()))
    counts = merge_reruns(counts)
    if counts.observed is not None:
        return _wide_report(
            WideCase(counts, counts.observed, options.alpha, options.tolerance), options
        )
    if counts.ideal is None:
        return _report(counts, None, options)
    # A trained classifier knows only its own budget, and exact probabilities have none.
    ideal = _report(counts.exact_output(), None, replace(options, classifier="default"))
    return _report(counts, ideal, options)


def _report(counts: Counts, ideal: Report | None, options: AnalysisOptions) -> Report:
    case = Case(counts, ideal, options.alpha, options.tolerance)
    findings = judge(case)
    strict = options.loaded.classify(counts, case.evidence)
    up_to_noise = classify_up_to_noise(case, cast(float, findings.p_value_up_to_noise))
    return _assembled(counts, ideal, findings, (strict, up_to_noise), options)


def _wide_report(case: WideCase, options: AnalysisOptions) -> Report:
    findings = judge_wide(case)
    window = next(case.counts.windows())
    p_values = findings.p_value, cast(float, findings.p_value_up_to_noise)
    return _assembled(case.counts, None, findings, classify_wide(window, *p_values), options)


def _assembled(
    counts: Counts,
    ideal: Report | None,
    findings: Findings,
    classified: Sequence[Classification],
    options: AnalysisOptions,
) -> Report:
    (strict, up_to_noise), recorded = classified, counts.metadata.get("versions")
    versions = {**(recorded if isinstance(recorded, dict) else {}), **_versions()}
    levels = {"alpha": options.alpha, "tolerance": options.tolerance}
    return Report(
        **vars(findings),
        p_rc=strict.p_rc,
        p_rc_std=strict.p_rc_std,
        p_rc_accuracy=strict.accuracy,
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
    orders, counts = check_moments(moments), as_counts(data)
    check_width(counts.num_qubits, MAX_QUBITS)
    return paper_features(counts, orders)


def _with_circuits(
    data: Any, circuits: Any, reading: dict[str, Any], on_gpu: bool, *, simulate: bool
) -> Counts:
    from qiskit_tdesign.circuits.workloads import as_workload  # These load Qiskit.
    from qiskit_tdesign.runners.entanglement import count_entangled
    from qiskit_tdesign.runners.ideal import Noiseless
    from qiskit_tdesign.runners.whole_states import orders_in_other_bases

    workload = as_workload(circuits, register=reading["register"])
    counts = as_counts(data, **reading, circuit_qubits=workload.num_qubits)
    counts = counts.of_total(total := count_entangled(workload))
    noiseless, rows = Noiseless(on_gpu), range(workload.num_circuits)
    either_end = reading["bit_order"] is None
    if workload.num_qubits != counts.num_qubits:
        raise mismatch(counts, f"{len(rows):,} circuits that measure {workload.num_qubits} qubits")
    counts = counts.marked(orders_in_other_bases=orders_in_other_bases(workload, total))
    if not simulate:
        return counts
    if counts.observed is None:
        ideal = noiseless.output_of(workload, rows)
        return (
            counts
            if ideal is None
            else with_table(counts, ideal, workload.names, either_end=either_end)
        )
    if obstacle := noiseless.obstacle(workload.structures, len(rows)):
        return counts.marked(notes=[*counts.provenance.notes, obstacle])
    with progress("Simulating without noise", len(counts)) as advance:

        def output(row: int) -> Floats:
            advance(1)
            return noiseless.of_wide(*workload.blocks(range(row, row + 1)))

        outputs = [partial(output, row) for row in rows]
        return with_ideal(counts, outputs, workload.names, either_end=either_end)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("qiskit-tdesign", "numpy", "scipy")}
