"""A shape's instructions gathered into steps: each run of them on one pair of qubits is one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass
class Run:
    """Instructions that become one step.

    Attributes:
        pair: Its qubits, the lower first.
        positions: The instructions' positions in their circuit.
        reach: The highest qubit that has any bearing on it.
    """

    pair: tuple[int, int]
    positions: list[int]
    reach: int


class Stage(NamedTuple):
    """The position of the measurement that opens it, if one does, and its runs in order."""

    measurement: int | None
    runs: list[Run]


def stages_of(instructions: Sequence[tuple[bool, tuple[int, ...]]]) -> list[Stage]:
    """Gather instructions, each given as whether it is a measurement and its qubits, if any."""
    stages = [Stage(None, [])]
    latest: dict[int, Run] = {}
    waiting: dict[int, list[int]] = defaultdict(list)

    def start(low: int, high: int) -> Run:
        reach = max(high, *(latest[qubit].reach if qubit in latest else 0 for qubit in (low, high)))
        run = Run((low, high), waiting.pop(low, []) + waiting.pop(high, []), reach)
        latest[low] = latest[high] = run
        stages[-1].runs.append(run)
        return run

    def finish(qubits: Sequence[int]) -> None:
        for qubit in qubits:
            if qubit in waiting:
                start(max(qubit - 1, 0), max(qubit, 1))
        # Until a step reaches the higher qubits, the state is smaller.
        stages[-1].runs.sort(key=lambda run: run.reach)
        latest.clear()

    for position, (measures, qubits) in enumerate(instructions):
        if measures:
            finish(qubits)
            stages.append(Stage(position, []))
        elif len(qubits) == 1:
            run = latest.get(qubits[0])
            (waiting[qubits[0]] if run is None else run.positions).append(position)
        elif qubits:
            low, high = sorted(qubits)
            run = latest.get(low)
            if run is None or run is not latest.get(high):
                run = start(low, high)
            run.positions.append(position)
    finish(sorted(waiting, reverse=True))
    return stages
