"""What a call asks of its analysis and of its run, each checked once and passed on as one value."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from qiskit_tdesign import checks
from qiskit_tdesign.classifiers.base import Classifier
from qiskit_tdesign.classifiers.resolve import ClassifierLike, resolve_classifier
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.seeding import Seed, resolve_seed
from qiskit_tdesign.storage import PathLike

Processor = Literal["cpu", "gpu"]


@dataclass(frozen=True)
class AnalysisOptions:
    """How counts are to be judged. `analyze` describes the fields."""

    alpha: float = 0.01
    tolerance: float = 0.2
    classifier: ClassifierLike = "default"

    def __post_init__(self) -> None:
        checks.check_levels(self.alpha, self.tolerance)
        vars(self).update(alpha=float(self.alpha), tolerance=float(self.tolerance))

    @cached_property
    def loaded(self) -> Classifier:
        """The classifier, ready for use."""
        return resolve_classifier(self.classifier)

    def check_budget(self, num_qubits: int, num_circuits: int, *shots: int) -> None:
        """Refuse a budget that cannot be analysed. `shots` are those that circuits have."""
        checks.check_table_size(num_circuits, num_qubits)
        fewest, most = checks.check_shots(min(shots)), checks.check_shots(max(shots))
        self.loaded.check_budget(num_qubits, num_circuits, (fewest, most))

    def to_record(self) -> dict[str, Any]:
        """Return plain values for a run to keep, for whoever collects it."""
        record = {"alpha": self.alpha, "tolerance": self.tolerance}
        if isinstance(named := self.classifier, Classifier):
            return record | {"unsaved_classifier": named.name}
        # A file is recorded in full, so that it is found from any folder.
        is_file = named != "default" and Path(named).is_file()
        return record | {"classifier": str(Path(named).absolute() if is_file else named)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], **given: Any) -> "AnalysisOptions":
        """Read what `to_record` wrote, replaced by each of `given` that is not None."""
        if "unsaved_classifier" in record and given["classifier"] is None:
            raise TDesignError(
                f"The counts are saved, but the run's classifier, {record['unsaved_classifier']}, "
                'was not in a file. Pass it again as `classifier`, or pass "default".'
            )
        recorded = {name: record[name] for name in given if name in record}
        return cls(**recorded | {name: each for name, each in given.items() if each is not None})


@dataclass(frozen=True)
class RunOptions:
    """How circuits are to be run. `verify_design` describes the fields."""

    shots: int = 1000
    qubits: Sequence[int] | None = None
    seed: Seed = None
    max_qpu_seconds: float = checks.DEFAULT_MAX_QPU_SECONDS
    run_dir: PathLike | None = None
    symmetrize_readout: bool = False
    device: Processor = "cpu"
    idle_noise: bool = False

    def __post_init__(self) -> None:
        for name in "symmetrize_readout", "idle_noise":
            if not isinstance(flag := vars(self)[name], bool | np.bool_):
                raise TDesignError(f"{name} must be True or False, not {flag!r}.")
            vars(self)[name] = bool(flag)
        vars(self).update(
            shots=checks.check_shots(self.shots),
            qubits=None if self.qubits is None else _checked_qubits(self.qubits),
            seed=None if self.seed is None else resolve_seed(self.seed),
            max_qpu_seconds=checks.check_seconds("max_qpu_seconds", self.max_qpu_seconds),
            run_dir=None if self.run_dir is None else run_folder(self.run_dir),
            device="gpu" if asks_for_gpu(self.device) else "cpu",
        )

    @property
    def masks(self) -> int:
        """How many times each circuit is sent: once for each mask of readout flips."""
        return 2 if self.symmetrize_readout else 1


def asks_for_gpu(device: Any) -> bool:
    """Read the `device` option, in either case, as Aer writes it in capitals."""
    if not isinstance(device, str) or device.lower() not in ("cpu", "gpu"):
        raise TDesignError(
            f'device must be "cpu" or "gpu", not {device!r:.60}. It says where to simulate; the '
            "quantum device is the backend."
        )
    return device.lower() == "gpu"


def run_folder(path: Any) -> Path:
    """Return a run directory's absolute path, which holds wherever the process goes next."""
    if not isinstance(path, str | os.PathLike) or not str(path):
        raise TDesignError(f"run_dir must be the path of a folder, not {path!r}.")
    return Path(path).expanduser().absolute()


def _checked_qubits(qubits: Any) -> tuple[int, ...]:
    if isinstance(qubits, str) or not hasattr(qubits, "__iter__"):
        raise TDesignError(
            f"qubits must list physical qubits, such as [3, 4, 5], not {qubits!r}. The circuits "
            "set the width."
        )
    chain = tuple(checks.whole_number("Each of `qubits`", qubit, 0, 10_000) for qubit in qubits)
    if not chain or len(set(chain)) < len(chain):
        raise TDesignError(f"qubits must list distinct physical qubits, not {list(chain)}.")
    return chain
