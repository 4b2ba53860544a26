"""Azure Quantum's own output formats, whose outcomes are lists of bits."""

from collections.abc import Mapping
from typing import Any

from qiskit_tdesign.readers.outcomes import Style, looks_like_outcome
from qiskit_tdesign.readers.parts import Dicts, Part, Place

_STYLE = Style("Azure Quantum's results")


def read_histogram(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read an entry of microsoft.quantum-results, or what `get_results_histogram` returns."""
    listed, (key, first) = record.get("Histogram"), next(iter(record.items()))
    if isinstance(first, dict) and first.keys() == {"outcome", "count"} and looks_like_outcome(key):
        counts = {outcome: entry["count"] for outcome, entry in record.items()}
    elif not isinstance(listed, list):
        return None
    elif isinstance(listed[0], str):  # Version 1 alternates outcomes and probabilities.
        counts = dict(zip(listed[::2], listed[1::2], strict=True))
    else:
        counts = {entry["Display"]: entry["Count"] for entry in listed}
    return [Dicts.of([counts], at.text, style=_STYLE)]
