"""Frame potentials and expressibility, as the distances command shows them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from qiskit_tdesign.statistics.distances.pairs import FramePotential
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.storage import Format
from qiskit_tdesign.terminal import table

_FORMAT = Format("distances", 1)


@dataclass(frozen=True)
class Distances:
    """What pairs of circuits show. `potentials` has orders 1 to 4 of "states" and "unitaries"."""

    num_qubits: int
    num_circuits: int
    alpha: float
    expressibility: Estimate
    potentials: Mapping[str, Sequence[FramePotential]]
    notes: Sequence[str]

    def to_json(self) -> str:
        """Return the numbers, with null for an interval that has no upper end."""
        record = asdict(self)
        for each in (each for orders in record["potentials"].values() for each in orders):
            each["high"] = each["high"] if math.isfinite(each["high"]) else None
        return json.dumps(_FORMAT.header | record)

    def __str__(self) -> str:
        rows = [
            [
                f"{of}, order {order}",
                f"{each.value:.4g}",
                f"{each.haar:.4g}",
                _in_words(each, each.haar),
            ]
            for of, orders in self.potentials.items()
            for order, each in enumerate(orders, 1)
        ]
        size = f"{self.num_circuits:,} circuits of width {self.num_qubits}"
        return "\n\n".join(
            [
                f"All pairs of {size}, with {100 * (1 - self.alpha):g}% intervals.",
                f"Expressibility: {_in_words(self.expressibility, 1)}. Haar's is 0.",
                table([["frame potential", "value", "Haar's", "ratio to Haar's"], *rows]),
                *self.notes,
            ]
        )


def _in_words(estimate: Estimate, unit: float) -> str:
    value, low, high = (each / unit for each in (estimate.value, estimate.low, estimate.high))
    if math.isinf(high):
        return f"at least {low:.4g}; too few circuits for an upper limit"
    return f"{value:.4g} ({low:.4g} to {high:.4g})"
