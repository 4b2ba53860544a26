"""Where counts came from: checked on the way in, and kept true in joins and slices."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from qiskit_tdesign.errors import TDesignError

Metadata = dict[str, Any]

LEANING = "so the rest lean towards likely measurement records."


@dataclass(frozen=True)
class Provenance:
    """What is known of some counts' origin. The package acts on the fields, never on `details`.

    Attributes:
        details: The backend, seed, options and whatever else is only to be shown.
        notes: What a reader must know before quoting the result.
        job_ids: The providers' jobs that gave the counts.
        partial: Whether some of the run's circuits are missing.
        missing_circuits: Those circuits, as [start, stop] pairs.
        post_selected: Whether each circuit keeps only the shots of one mid-circuit record.
        surviving_shots: How many shots that left each circuit.
        dropped_circuits: The positions of the circuits that it left too few.
        run_dir: The folder that keeps the run.
    """

    details: Metadata = field(default_factory=dict)
    notes: Sequence[str] = ()
    job_ids: Sequence[str] = ()
    partial: bool = False
    missing_circuits: Sequence[Sequence[int]] = ()
    post_selected: bool = False
    surviving_shots: Sequence[int] = ()
    dropped_circuits: Sequence[int] = ()
    run_dir: str = ""

    @classmethod
    def of(cls, metadata: Mapping[str, Any], num_circuits: int = 0) -> "Provenance":
        """Check and read the plain view of so many circuits' provenance."""
        # Through JSON now, so that saving cannot fail later and what is saved loads back equal.
        try:
            plain = dict(json.loads(json.dumps(dict(metadata), allow_nan=False)))
        except (TypeError, ValueError, RecursionError) as error:
            raise TDesignError(f"Metadata must be plain JSON values: {error}.") from error
        for key in plain.keys() & {"notes", "job_ids"}:
            items = plain[key] if isinstance(plain[key], list) else [plain[key]]
            plain[key] = [str(item) for item in items if item is not None]
        dropped = plain.get("dropped_circuits", [])
        if not (
            isinstance(dropped, list)
            and all(type(at) is int and 0 <= at < num_circuits + len(dropped) for at in dropped)
            and len(set(dropped)) == len(dropped)
        ):
            raise TDesignError(
                'The metadata\'s "dropped_circuits" must list the positions of circuits that were '
                f"left out, not {dropped!r:.60}. Remove or rename it."
            )
        known = {
            each.name: plain.pop(each.name) for each in fields(cls)[1:] if plain.get(each.name)
        }
        return cls(plain, **known)

    @property
    def metadata(self) -> Metadata:
        """The plain view, which users read and files hold."""
        known = list(vars(self).items())[1:]
        return self.details | {name: value for name, value in known if value}

    @classmethod
    def joined(cls, parts: Sequence["Provenance"], sizes: Sequence[int]) -> "Provenance":
        """Return what parts of so many circuits each agree on, with any part's caveats."""
        dropped, start = [], 0
        for part, size in zip(parts, sizes, strict=True):
            dropped += [start + at for at in part.dropped_circuits]
            start += size + len(part.dropped_circuits)
        return cls(
            shared_metadata([part.details for part in parts]),
            notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
            job_ids=list(dict.fromkeys(job for part in parts for job in part.job_ids)),
            partial=any(part.partial for part in parts),
            post_selected=any(part.post_selected for part in parts),
            dropped_circuits=dropped,
            run_dir=parts[0].run_dir if all(p.run_dir == parts[0].run_dir for p in parts) else "",
        )

    def sliced(self) -> "Provenance":
        """Return the provenance of some of the circuits, whose positions no longer hold."""
        leaning = [f"Post-selection left circuits out, {LEANING}"] * bool(self.dropped_circuits)
        notes = [*self.notes, *leaning]
        return replace(
            self, notes=notes, dropped_circuits=(), missing_circuits=(), surviving_shots=()
        )


def shared_metadata(parts: Sequence[Metadata]) -> Metadata:
    """Return what every part agrees on."""
    return {k: v for k, v in parts[0].items() if all(part.get(k) == v for part in parts)}
