"""One view of everything that is accepted as circuits."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_aer.library import SetStatevector

from qiskit_tdesign.arrays import Complexes, Floats, Ints
from qiskit_tdesign.checks import MAX_QUBITS, check_table_size
from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.circuits.files import load_circuits
from qiskit_tdesign.circuits.measurements import split_circuit
from qiskit_tdesign.ensembles.descriptions import Ensemble, MonitoredLRC
from qiskit_tdesign.ensembles.sample import Sample
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import PathLike

Circuits = Sample[Any] | Iterable[QuantumCircuit | PathLike] | PathLike | tuple[QuantumCircuit, Any]


class Workload(ABC):
    """Checked circuits, handed out a few at a time.

    Attributes:
        structures: Blocks that between them show every width and operation that is to come.
        names: Each circuit's own, if they are a list.
    """

    names: Sequence[str] = ()

    def __init__(self, num_circuits: int, structures: list[Block]) -> None:
        self.num_circuits = num_circuits
        self.structures = structures
        self.num_qubits = len(structures[0].measured)
        self._digests: dict[object, str] = {}
        check_table_size(num_circuits, self.num_qubits)

    @abstractmethod
    def blocks(self, rows: range) -> list[Block]:
        """Return these circuits, in order."""

    def shortcuts(self, rows: range) -> list[Block]:
        """Return circuits with the same noiseless output, which only Aer may be able to run."""
        return self.blocks(rows)

    @abstractmethod
    def draw(self, most: int) -> tuple[Complexes | None, list[Block]]:
        """Return the state that all circuits first prepare, if any, and the rest of some at random.

        A list may be in any order, so its first are no fair sample.
        """

    def _at_random(self, most: int) -> Ints:
        return np.sort(np.random.default_rng(0).permutation(self.num_circuits)[:most])

    @property
    def monitored(self) -> bool:
        """Whether some circuit may have mid-circuit measurements."""
        return any(block.monitored for block in self.structures)

    @property
    def metadata(self) -> dict[str, Any]:
        """What is known of where the circuits came from."""
        return {}

    def digest(self, outline: Callable[[QuantumCircuit], object]) -> str:
        """Return a digest of the circuits, as far as `outline` tells them apart."""
        if outline not in self._digests:
            digest = hashlib.sha256()
            for block in self.structures:
                digest.update(repr((block.measured, outline(block.body))).encode())
                digest.update(block.values.tobytes())
            self._digests[outline] = digest.hexdigest()
        return self._digests[outline]


class _Listed(Workload):
    def __init__(self, blocks: list[Block], names: Sequence[str]) -> None:
        super().__init__(len(blocks), blocks)
        self.names = names

    def blocks(self, rows: range) -> list[Block]:
        return self.structures[rows.start : rows.stop]

    def draw(self, most: int) -> tuple[None, list[Block]]:
        return None, [self.structures[row] for row in self._at_random(most)]


class _Ansatz(Workload):
    def __init__(self, block: Block) -> None:
        super().__init__(len(block), [block])

    def blocks(self, rows: range) -> list[Block]:
        return [self.structures[0].rows(slice(rows.start, rows.stop))]

    def draw(self, most: int) -> tuple[None, list[Block]]:
        (block,) = self.structures
        return None, [replace(block, values=block.values[self._at_random(most)])]


class _Sampled(Workload):
    def __init__(self, sample: Sample[Ensemble]) -> None:
        self._sample = sample
        first = sample[:1]
        self._templated = first.angles is not None
        circuit = sample.template if self._templated else first[0]
        super().__init__(len(sample), [split_circuit(circuit, first.angles)])

    def blocks(self, rows: range) -> list[Block]:
        part = self._sample[rows.start : rows.stop]
        if part.angles is not None:
            return [replace(self.structures[0], values=part.angles)]
        return [split_circuit(circuit) for circuit in part]

    def shortcuts(self, rows: range) -> list[Block]:
        if self._prepared_state is None:
            return self.blocks(rows)
        start = QuantumCircuit(self.num_qubits)
        start.append(SetStatevector(self._prepared_state), start.qubits)
        bare = map(split_circuit, self._sample[rows.start : rows.stop].without_preparation())
        return [block.with_body(start.compose(block.body, copy=False)) for block in bare]

    def draw(self, most: int) -> tuple[Complexes | None, list[Block]]:
        if self._prepared_state is None:
            return None, self.blocks(range(most))
        bare = self._sample[:most].without_preparation()
        return self._prepared_state.data, list(map(split_circuit, bare))

    @cached_property
    def _prepared_state(self) -> Statevector | None:
        preparation = self._sample.preparation
        cheap = preparation is not None and self.num_qubits <= MAX_QUBITS
        return Statevector(preparation) if cheap else None

    @property
    def monitored(self) -> bool:
        ensemble = self._sample.ensemble
        return isinstance(ensemble, MonitoredLRC) and ensemble.p > 0 and ensemble.depth > 1

    @property
    def metadata(self) -> dict[str, Any]:
        return {"ensemble": self._sample.ensemble.to_dict(), "sample_seed": self._sample.seed}

    def digest(self, outline: Callable[[QuantumCircuit], object]) -> str:
        return hashlib.sha256(repr((self.metadata, self._sample.indices)).encode()).hexdigest()


def as_workload(circuits: Circuits | Workload, *, register: str | int | None = None) -> Workload:
    """Check a sample, circuits or their files, or a parameterised circuit and its values."""
    if isinstance(circuits, Workload):
        return circuits
    if isinstance(circuits, Sample):
        if not circuits:
            raise TDesignError("No circuits: the sample is empty.")
        return _Sampled(circuits)
    if isinstance(circuits, Ensemble):
        raise TDesignError(f"Draw circuits from the ensemble first: {circuits!r}.sample(500).")
    alone = isinstance(circuits, QuantumCircuit | str | os.PathLike)
    if isinstance(circuits, bytes | Mapping) or not (alone or isinstance(circuits, Iterable)):
        raise TDesignError(_not_circuits(circuits))
    listed: list[Any] = [circuits] if alone else list(circuits)  # type: ignore[arg-type]
    if all(isinstance(each, str | os.PathLike) for each in listed):
        listed = load_circuits(listed)
    if not listed:
        raise TDesignError("No circuits: the list is empty.")
    if len(listed) == 2 and [isinstance(each, QuantumCircuit) for each in listed] == [True, False]:
        values = _checked_values(*listed)
        return _Ansatz(split_circuit(listed[0], values, register=register))
    return _Listed(_checked_list(listed, register), [each.name for each in listed])


def _checked_list(circuits: list[Any], register: str | int | None) -> list[Block]:
    blocks: list[Block] = []
    for number, circuit in enumerate(circuits):
        if not isinstance(circuit, QuantumCircuit):
            raise TDesignError(f"Item {number} is no circuit. {_not_circuits(circuit)}")
        if circuit.num_parameters:
            raise TDesignError(
                f"Unbound parameters: circuit {number} has {circuit.num_parameters}, such as "
                f"{circuit.parameters[0].name!r}. Bind them, or pass (circuit, values)."
            )
        blocks.append(split_circuit(circuit, register=register))
        if len(blocks[-1].measured) != len(blocks[0].measured):
            raise TDesignError(
                f"Mixed widths: circuit 0 measures {len(blocks[0].measured)} qubits and circuit "
                f"{number} measures {len(blocks[-1].measured)}. Verify each width on its own."
            )
    return blocks


def _checked_values(circuit: QuantumCircuit, values: Any) -> Floats:
    """Return the table in the order of `circuit.parameters`, from a table or by name."""
    names = [parameter.name for parameter in circuit.parameters]
    if not names:
        raise TDesignError("The circuit has no parameters to take values. Pass a list of circuits.")
    try:
        if isinstance(values, Mapping):
            table = np.stack(_by_name(values, names), axis=-1)
        elif isinstance(values, list | tuple) and values and isinstance(values[0], Mapping):
            table = np.array([_by_name(row, names) for row in values])
        else:
            table = np.asarray(values)
            _refuse_misleading_order(names)
    except (TypeError, ValueError) as error:
        raise TDesignError(f"The parameter values are not a table of numbers: {error}") from error
    if table.size == 0:
        raise TDesignError("No circuits: the table of parameter values is empty.")
    if table.ndim != 2 or table.shape[1] != len(names):
        raise TDesignError(
            f"The parameter values must have the shape (circuits, {len(names)}), not {table.shape}."
        )
    if table.dtype.kind not in "iuf" or not np.isfinite(table).all():
        raise TDesignError("The parameter values must all be finite real numbers.")
    return np.asarray(table, dtype=float)


def _by_name(values: Mapping[Any, Any], names: list[str]) -> list[Any]:
    columns = {}
    for key, column in values.items():
        if isinstance(key, str) or not hasattr(key, "__len__"):
            columns[getattr(key, "name", key)] = column
        else:  # A ParameterVector, or a tuple of parameters.
            for parameter, part in zip(key, np.moveaxis(np.asarray(column), -1, 0), strict=True):
                columns[getattr(parameter, "name", parameter)] = part
    if missing := [name for name in names if name not in columns]:
        raise TDesignError(f"Unbound parameters: there are no values for {missing[0]!r}.")
    return [columns[name] for name in names]


def _refuse_misleading_order(names: list[str]) -> None:
    def parts(name: str) -> tuple[str, str]:
        stem = name.rstrip("0123456789")
        return stem, name[len(stem) :]

    for before, after in pairwise(names):
        (stem, first), (next_stem, second) = parts(before), parts(after)
        if stem == next_stem and first and second and int(first) > int(second):
            raise TDesignError(
                f"Qiskit orders parameter {before!r} before {after!r}, so a table's columns are "
                "ambiguous. Give the values by name, as in dict(zip(parameters, table.T)), or use "
                "a ParameterVector."
            )


def _not_circuits(found: object) -> str:
    return (
        "Pass a sample, a list of QuantumCircuits or (circuit, values), "
        f"not {type(found).__name__}."
    )
