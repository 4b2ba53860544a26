"""A sample of an ensemble: a sequence of circuits that are built only when indexed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar, overload

import numpy as np
from qiskit import QuantumCircuit

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.ensembles.sources import CliffordSource, Source, TemplateSource
from qiskit_tdesign.errors import TDesignError

# 4 GB of floats.
MAX_TABLE_ANGLES = 2**29

# An ensemble. Their descriptions import this module, so it cannot name them.
Described = TypeVar("Described", bound=Any, covariant=True)


@dataclass(frozen=True, repr=False)
class Sample(Sequence[QuantumCircuit], Generic[Described]):
    """Measured circuits drawn from an ensemble. A slice is again a sample.

    Attributes:
        ensemble: What the circuits were drawn from.
        seed: The seed that draws them again.
        indices: Each circuit's number in the sample that `ensemble.sample` returned.
    """

    ensemble: Described
    seed: int
    indices: range
    _source: Source = field(compare=False)

    @property
    def num_qubits(self) -> int:
        """The number of qubits."""
        return int(self.ensemble.n)

    @property
    def template(self) -> QuantumCircuit | None:
        """The measured circuit over one ParameterVector, where all circuits share a structure."""
        if not isinstance(self._source, TemplateSource):
            return None
        return self._source.template.copy(name=self._label)

    @cached_property
    def angles(self) -> Floats | None:
        """The read-only values of `template.parameters`, one row for each circuit."""
        if not isinstance(self._source, TemplateSource):
            return None
        width = self._source.pattern.num_angles
        if len(self) * width > MAX_TABLE_ANGLES:
            raise TDesignError(
                f"Too many angles for one table: {len(self):,} circuits have {width:,} each. "
                f"Take slices of at most {MAX_TABLE_ANGLES // width:,} circuits."
            )
        table = np.empty((len(self), width))
        for row, index in enumerate(self.indices):
            table[row] = self._source.angles(index)
        table.flags.writeable = False
        return table

    @property
    def preparation(self) -> QuantumCircuit | None:
        """The unmeasured circuit that comes before every Clifford, where there is one."""
        shared = self._source.preparation if isinstance(self._source, CliffordSource) else None
        return None if shared is None else shared.copy(name=f"{self._label}_preparation")

    def without_preparation(self) -> "Sample[Described]":
        """Return the measured circuits that follow `preparation`."""
        if not isinstance(self._source, CliffordSource):
            return self
        bare = replace(self._source, pattern=None)
        return Sample(replace(self.ensemble, prep=None), self.seed, self.indices, bare)

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, position: int) -> QuantumCircuit: ...
    @overload
    def __getitem__(self, position: slice) -> "Sample[Described]": ...
    def __getitem__(self, position: int | slice) -> "QuantumCircuit | Sample[Described]":
        if isinstance(position, slice):
            return Sample(self.ensemble, self.seed, self.indices[position], self._source)
        try:
            index = self.indices[position]
        except IndexError:
            raise IndexError(f"No circuit {position} in a sample of {len(self):,}.") from None
        circuit = self._source.circuit(index)
        circuit.name = f"{self._label}_{index}"
        circuit.metadata = {"ensemble": self.ensemble.to_dict(), "seed": self.seed, "index": index}
        return circuit

    def __repr__(self) -> str:
        circuits = "1 circuit" if len(self) == 1 else f"{len(self):,} circuits"
        return f"<Sample: {circuits} of {self.ensemble!r}, seed {self.seed}>"

    @property
    def _label(self) -> str:
        fields = self.ensemble.to_dict().values()
        plain = (each for each in fields if not isinstance(each, list | dict))
        return "_".join(map(str, [*plain, f"seed{self.seed}"]))
