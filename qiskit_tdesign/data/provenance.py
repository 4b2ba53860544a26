"""Where counts came from: checked on the way in, and kept true in joins and slices."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from qiskit_tdesign.checks import MAX_TOTAL_QUBITS, whole_number
from qiskit_tdesign.errors import TDesignError

Metadata = dict[str, Any]

LEANING = "so the rest lean towards likely measurement records."
# What holds of joined counts only if it holds of every part.
_AGREED = ("run_dir", "noiseless", "orders_in_other_bases", "next_best_chains")
_KINDS = {"circuit_names": list, "orders_in_other_bases": dict, "next_best_chains": dict}
# Lists that joined parts add up.
_GATHERED = ("notes", "job_ids", "simulated_by")


@dataclass(frozen=True)
class Provenance:
    """What is known of some counts' origin. The package acts on the fields, never on `details`.

    Attributes:
        details: The backend, seed, options and whatever else is only to be shown.
        notes: What a reader must know before quoting the result.
        job_ids: The providers' jobs that gave the counts.
        simulated_by: Which of "engine", "aer" and "aer-gpu" gave them, in a simulated run.
        partial: Whether some of the run's circuits are missing.
        missing_circuits: Those circuits, as [start, stop] pairs.
        post_selected: Whether each circuit keeps only the shots of one mid-circuit record.
        surviving_shots: How many shots that left each circuit.
        dropped_circuits: The positions of the circuits that it left too few.
        run_dir: The folder that keeps the run.
        total_entangled_qubits: The qubits of the whole state, if the counts cover only some.
        noiseless: Whether the counts are known to be free of noise.
        circuit_names: What the source calls each circuit, if it tells them apart.
        merged_reruns: How many rows were reruns, and have been added to their circuit's first.
        orders_in_other_bases: The most that the known circuits' "states" and "unitaries" reach
            where the counts do not look.
        next_best_chains: By qubit of a chain that we chose, the best without it; [] if none.
    """

    details: Metadata = field(default_factory=dict)
    notes: Sequence[str] = ()
    job_ids: Sequence[str] = ()
    simulated_by: Sequence[str] = ()
    partial: bool = False
    missing_circuits: Sequence[Sequence[int]] = ()
    post_selected: bool = False
    surviving_shots: Sequence[int] = ()
    dropped_circuits: Sequence[int] = ()
    run_dir: str = ""
    total_entangled_qubits: int = 0
    noiseless: bool = False
    circuit_names: Sequence[str] = ()
    merged_reruns: int = 0
    orders_in_other_bases: Mapping[str, int] = field(default_factory=dict)
    next_best_chains: Mapping[str, Sequence[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, metadata: Mapping[str, Any], num_circuits: int = 0) -> "Provenance":
        """Check and read the plain view of so many circuits' provenance."""
        if not metadata:
            return cls()
        # Through JSON now, so that saving cannot fail later and what is saved loads back equal.
        try:
            plain = dict(json.loads(json.dumps(dict(metadata), allow_nan=False)))
        except (TypeError, ValueError, RecursionError) as error:
            raise TDesignError(f"Metadata must be plain JSON values: {error}.") from error
        for key in plain.keys() & {*_GATHERED}:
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
        total = plain.get("total_entangled_qubits", 0)
        whole_number("total_entangled_qubits", total, 0, MAX_TOTAL_QUBITS)
        whole_number("merged_reruns", plain.get("merged_reruns", 0), 0)
        for name, kind in _KINDS.items():
            if not isinstance(plain.get(name, kind()), kind):
                raise TDesignError(f'The metadata\'s "{name}" is not ours. Remove or rename it.')
        for order in plain.get("orders_in_other_bases", {}).values():
            whole_number("orders_in_other_bases", order, 0)
        if len(names := plain.pop("circuit_names", [])) == num_circuits > 0:
            plain["circuit_names"] = list(map(str, names))
        known = {
            each.name: plain.pop(each.name) for each in fields(cls)[1:] if plain.get(each.name)
        }
        return cls(plain, **known)

    def fails_in_other_bases(self, order: int) -> bool:
        """Whether the circuits' states were found off at this order or below."""
        return self.orders_in_other_bases.get("states", order) < order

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
        gathered: Metadata = {
            name: list(dict.fromkeys(item for part in parts for item in vars(part)[name]))
            for name in _GATHERED
        }
        return cls(
            shared_metadata([part.details for part in parts]),
            partial=any(part.partial for part in parts),
            post_selected=any(part.post_selected for part in parts),
            dropped_circuits=dropped,
            circuit_names=[name for part in parts for name in part.circuit_names],
            total_entangled_qubits=max(part.total_entangled_qubits for part in parts),
            **gathered,
            **shared_metadata([{name: vars(part)[name] for name in _AGREED} for part in parts]),
        )

    def sliced(self, rows: Sequence[int]) -> "Provenance":
        """Return the provenance of some of the circuits, whose positions no longer hold."""
        leaning = [f"Post-selection left circuits out, {LEANING}"] * bool(self.dropped_circuits)
        by_position = ("dropped_circuits", "missing_circuits", "surviving_shots")
        cleared: dict[str, Any] = dict.fromkeys(by_position, ())
        cleared["circuit_names"] = [self.circuit_names[at] for at in rows if self.circuit_names]
        return replace(self, notes=[*self.notes, *leaning], merged_reruns=0, **cleared)


def shared_metadata(parts: Sequence[Metadata]) -> Metadata:
    """Return what every part agrees on."""
    return {k: v for k, v in parts[0].items() if all(part.get(k) == v for part in parts)}
