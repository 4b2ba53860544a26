"""What counts record of their origin: checked on the way in, and kept true in joins and slices."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from qiskit_tdesign.errors import TDesignError

Metadata = dict[str, Any]

# True of the whole if true of any part.
_FLAGS = ("partial", "post_selected")
_TEXT_LISTS = ("notes", "job_ids")
# These go by the circuits' positions.
_POSITIONAL = ("dropped_circuits", "missing_circuits", "surviving_shots")

LEANING = "so the rest lean towards likely measurement records."


def checked_metadata(metadata: Mapping[str, Any], num_circuits: int) -> Metadata:
    """Return a copy in plain JSON values, with the keys that reports rely on in their form."""
    # Through JSON now, so that saving cannot fail later and what is saved loads back equal.
    try:
        plain = dict(json.loads(json.dumps(dict(metadata), allow_nan=False)))
    except (TypeError, ValueError, RecursionError) as error:
        raise TDesignError(f"Metadata must be plain JSON values: {error}.") from error
    for key in plain.keys() & _TEXT_LISTS:
        items = plain[key] if isinstance(plain[key], list) else [plain[key]]
        plain[key] = [str(item) for item in items if item is not None]
    dropped = plain.get("dropped_circuits", [])
    if not (
        isinstance(dropped, list)
        and all(type(at) is int and 0 <= at < num_circuits + len(dropped) for at in dropped)
        and len(set(dropped)) == len(dropped)
    ):
        raise TDesignError(
            'The metadata\'s "dropped_circuits" must list the positions of circuits that were left '
            f"out, not {dropped!r:.60}. Remove or rename it."
        )
    return plain


def shared_metadata(parts: Sequence[Metadata]) -> Metadata:
    """Return what every part agrees on."""
    return {k: v for k, v in parts[0].items() if all(part.get(k) == v for part in parts)}


def joined_metadata(parts: Sequence[Metadata], sizes: Sequence[int]) -> Metadata:
    """Return the metadata of parts joined in order, with so many circuits each."""
    if len(parts) == 1:
        return parts[0]
    joined = _without_positions(shared_metadata(parts))
    joined |= {flag: True for flag in _FLAGS if any(part.get(flag) for part in parts)}
    for key in _TEXT_LISTS:
        if items := [item for part in parts for item in part.get(key, ())]:
            joined[key] = list(dict.fromkeys(items))
    start = 0
    for part, size in zip(parts, sizes, strict=True):
        dropped = part.get("dropped_circuits", ())
        for at in dropped:
            joined.setdefault("dropped_circuits", []).append(start + at)
        start += size + len(dropped)
    return joined


def sliced_metadata(metadata: Metadata) -> Metadata:
    """Return the metadata of some of the circuits."""
    sliced = _without_positions(metadata)
    if metadata.get("dropped_circuits"):
        sliced["notes"] = [*sliced.get("notes", ()), f"Post-selection left circuits out, {LEANING}"]
    return sliced


def _without_positions(metadata: Metadata) -> Metadata:
    return {key: value for key, value in metadata.items() if key not in _POSITIONAL}
