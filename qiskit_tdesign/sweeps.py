"""A report for each value of depth, iterations, p or a parameter of the user's own."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import islice
from numbers import Integral, Real
from typing import Any, cast

from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS, check_table_size, whole_number
from qiskit_tdesign.classifiers.resolve import ClassifierLike
from qiskit_tdesign.conclusions import conclude, reports_on
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.options import AnalysisOptions, Processor, RunOptions
from qiskit_tdesign.progress import progress
from qiskit_tdesign.results.sweep.result import Sweep
from qiskit_tdesign.runs.layout import PART_PREFIX
from qiskit_tdesign.seeding import Seed, resolve_seed, stream
from qiskit_tdesign.storage import PathLike

MAX_VALUES = 1000
DEFAULT_CIRCUITS = 1000

_PARAMETERS = ("depth", "iterations", "p")


def sweep(
    ensemble: Ensemble | Callable[[Any], Any],
    parameter: str,
    values: Iterable[float],
    *,
    num_circuits: int | None = None,
    shots: int = 1000,
    backend: Any = None,
    qubits: Sequence[int] | None = None,
    seed: Seed = None,
    alpha: float = 0.01,
    tolerance: float = 0.2,
    classifier: ClassifierLike = "default",
    max_qpu_seconds: float = DEFAULT_MAX_QPU_SECONDS,
    run_dir: PathLike | None = None,
    symmetrize_readout: bool = False,
    device: Processor = "cpu",
    idle_noise: bool = False,
) -> Sweep:
    """Make a report at each value of a parameter, and find where the ensemble is Haar-like.

    Args:
        ensemble: An ensemble, in which each value replaces the field `parameter`. Or a function
            from a value to an ensemble, a sample, a list of circuits or `(circuit, values)`.
        parameter: "depth", "iterations" or "p"; with a function, any name.
        values: The numbers to try. They are sorted, and repeats are dropped.
        num_circuits: Circuits to draw from an ensemble at each value; 1,000 by default.
        shots: Shots of each circuit.
        backend: Any BackendV2 or V2 sampler. By default the batched engine, which adds no noise.
        qubits: The physical qubits to use. By default one chain is chosen for all values.
        seed: Reproduces a simulated sweep.
        alpha: How often Haar data may be called `not_haar`, at each value.
        tolerance: The relative departure that the budget must resolve for `haar_like`.
        classifier: "default", "paper", the result of `train`, or the path of a saved classifier.
        max_qpu_seconds: As for `verify_design`: the budget of all values together.
        run_dir: A folder to keep a backend's runs in; the same call then resumes them. On hardware
            the default is a new folder in ./tdesign-runs.
        symmetrize_readout: As for `verify_design`.
        device: As for `verify_design`.
        idle_noise: As for `verify_design`.

    Raises:
        TDesignError: If the input cannot be used at some value, before anything runs.
    """
    rising = _checked_values(values)
    points = _points(ensemble, parameter, rising)
    ensembles = [point for point in points.values() if isinstance(point, Ensemble)]
    if num_circuits is not None and not ensembles:
        raise TDesignError("The function's circuits set their own number. Leave out num_circuits.")
    count = DEFAULT_CIRCUITS if num_circuits is None else num_circuits
    count = whole_number("num_circuits", count, 1)
    if ensembles:
        check_table_size(count * len(ensembles), max(each.n for each in ensembles))
    options = RunOptions(
        shots, qubits, seed, max_qpu_seconds, run_dir, symmetrize_readout, device, idle_noise
    )
    analysis = AnalysisOptions(alpha, tolerance, classifier)
    about: dict[str, Any] = {}
    if isinstance(ensemble, Ensemble):
        about["ensemble"] = {k: v for k, v in ensemble.to_dict().items() if k != parameter}
    if backend is not None or options.device == "gpu" or len(ensembles) < len(points):
        return _on_backend(
            backend, points, count, {"parameter": parameter, **about}, options, analysis
        )

    if qubits is not None or run_dir is not None or symmetrize_readout:
        raise TDesignError(
            "The engine has no physical qubits, readout or run directory. Give a backend, or "
            "leave out qubits, run_dir and symmetrize_readout."
        )
    for width in {each.n for each in ensembles}:
        analysis.check_budget(width, count, shots)
    seed = resolve_seed(options.seed)
    reports = reports_on(_simulate(ensembles, count, shots, seed), analysis)
    return Sweep(parameter, rising, reports, {"seed": seed, **about})


def _on_backend(
    backend: Any,
    points: Mapping[float, Any],
    num_circuits: int,
    about: dict[str, Any],
    options: RunOptions,
    analysis: AnalysisOptions,
) -> Sweep:
    """Run the values as the parts of one run, which share its chain and its budget."""
    # These load Qiskit, which ensembles on the engine do without.
    from qiskit_tdesign.circuits.workloads import as_workload
    from qiskit_tdesign.runners.base import Given
    from qiskit_tdesign.runs.experiments import Patch, Request
    from qiskit_tdesign.runs.finding import Call
    from qiskit_tdesign.runs.opening import carry_out

    sources = {
        f"{PART_PREFIX}{value!r}": point if isinstance(point, Ensemble) else as_workload(point)
        for value, point in points.items()
    }

    def requests(seed: int, chains: object) -> dict[str, Request]:
        found = {}
        for name, source in sources.items():
            own_seed = int(stream(seed, f"sweep {name}").generate_state(1)[0])
            drawn = (
                source.sample(num_circuits, own_seed) if isinstance(source, Ensemble) else source
            )
            found[name] = Request([Patch(as_workload(drawn), options.qubits)], own_seed)
        return found

    backend = Given() if backend is None else backend
    run = carry_out(backend, Call(requests, {"sweep": about}), options, analysis)
    return cast(Sweep, conclude(run, analysis))


def _checked_values(values: Iterable[float]) -> tuple[float, ...]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    listed = list(islice(values, MAX_VALUES + 1)) if is_list else []
    if not 0 < len(listed) <= MAX_VALUES:
        raise TDesignError(f"A sweep takes 1 to {MAX_VALUES:,} values, such as range(2, 30, 2).")
    for value in listed:
        if not isinstance(value, Real) or not math.isfinite(value):
            raise TDesignError(f"The values must be finite numbers, not {value!r:.60}.")
    return tuple(sorted({int(v) if isinstance(v, Integral) else float(v) for v in listed}))


def _points(subject: object, parameter: str, values: Sequence[float]) -> Mapping[float, Any]:
    if not isinstance(parameter, str):
        raise TDesignError(f'The parameter is a name such as "depth", not {parameter!r}.')
    if isinstance(subject, Ensemble):
        known = [field.name for field in fields(subject) if field.name in _PARAMETERS]
        if parameter not in known:
            raise TDesignError(
                f"Cannot sweep {parameter!r} of {subject!r}. Pass a function from a value to an "
                "ensemble" + (f", or sweep {' or '.join(known)}." if known else ".")
            )
        changes: list[dict[str, Any]] = [{parameter: value} for value in values]
        return {change[parameter]: replace(subject, **change) for change in changes}
    if not callable(subject) or isinstance(subject, type):
        raise TDesignError(
            "A sweep takes an ensemble, such as LRC(7, depth=1), or a function from a value to "
            f"circuits, not {subject!r:.60}."
        )
    return {value: subject(value) for value in values}


def _simulate(ensembles: list[Ensemble], num_circuits: int, shots: int, seed: int) -> list[Counts]:
    from qiskit_tdesign.simulation.engine import check_job  # Loads Numba.
    from qiskit_tdesign.simulation.simulate import simulate, simulate_depths

    for ensemble in ensembles:
        check_job(ensemble, shots)
    for field in ("depth", "iterations"):
        others = [{**each.to_dict(), field: None} for each in ensembles]
        if hasattr(ensembles[0], field) and all(each == others[0] for each in others):
            depths = [getattr(each, field) for each in ensembles]
            return simulate_depths(ensembles[0], depths, num_circuits, shots, seed=seed)
    counts = []
    with progress("Sweeping", len(ensembles)) as advance:
        for ensemble in ensembles:
            # With one seed the values would share their gates, and so their false alarms.
            own_seed = int(stream(seed, f"sweep {ensemble!r}").generate_state(1)[0])
            counts.append(simulate(ensemble, num_circuits, shots, seed=own_seed))
            advance(1)
    return counts
