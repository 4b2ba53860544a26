"""This package's own counts and reports."""

from collections.abc import Mapping
from typing import Any

from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.parts import Part, Place, Ready


def read_saved(record: Mapping[Any, Any], at: Place) -> list[Part] | None:
    """Read what `save` wrote."""
    maker, _, kind = str(record.get("format")).partition("/")
    if maker != "qiskit-tdesign":
        return None
    if kind in ("sweep", "sweep-run", "survey", "comparison"):
        raise TDesignError(
            f"{at.text} is of a {kind.removesuffix('-run')}, whose parts are not to be pooled. "
            "Analyse one folder of its run, or one of the `reports` that from_json loads."
        )
    counts = Counts.from_dict(record["counts"] if kind == "report" else record, at.text)
    backend = counts.provenance.details.get("backend")
    return [Ready.of(counts, at.text, saved_as=kind, backend=backend and str(backend))]


def read_result(result: Any, at: Place) -> list[Part] | None:
    """Read `Counts` or a `Report`."""
    counts = result if isinstance(result, Counts) else getattr(result, "counts", None)
    return [Ready.of(counts, at.text)] if isinstance(counts, Counts) else None
