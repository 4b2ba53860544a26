"""Cover a chip with disjoint patches of working qubits, and say where its qubits lie."""

from typing import Any

import numpy as np
import rustworkx
from scipy.optimize import Bounds, LinearConstraint, milp

from qiskit_tdesign.devices.chains import Chain, ChipCosts, Usage
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.devices.targets import coupler_errors
from qiskit_tdesign.errors import TDesignError

# The solver stops once no whole further patch is to be had, or after this many branches.
_MOST_BRANCHES = 200


def tile(device: Device, usage: Usage) -> list[Chain]:
    """Return the patch that calibration ranks best for a graph, and as many as fit around it."""
    assert device.target is not None
    costs, size = ChipCosts.of(device.target), 1 + max(high for _, high in usage)
    usage = costs.as_run(usage)
    patches = costs.ranked(usage)[:1]
    if not patches:
        raise TDesignError(f"{device.name} has no chain of {size} working qubits. Use fewer.")
    # The ranking keeps only the best candidates, which on a dense chip leave whole regions out.
    free = set(range(device.target.num_qubits))
    while candidates := costs.within(free.difference(*patches)).ranked(usage):
        patches += _pack(candidates, device.target.num_qubits)
    return sorted(patches)


def describe_chip(device: Device) -> dict[str, Any]:
    """Return each qubit's position and the couplers, as plain JSON values."""
    if device.target is None or not device.target.num_qubits:
        raise TDesignError(
            f"{device.name} has no layout to survey. Pass a device, a fake chip such as FakeFez(), "
            "or AerSimulator.from_backend(chip)."
        )
    size, couplers = device.target.num_qubits, sorted(coupler_errors(device.target) or ())
    positions = getattr(device.configuration, "coords", None)
    if positions is None or len(positions) != size:
        graph: rustworkx.PyGraph[int, None] = rustworkx.PyGraph()
        graph.add_nodes_from(range(size))
        graph.add_edges_from_no_data(couplers)
        layout = rustworkx.spring_layout(graph, num_iter=1000, seed=0)
        positions = [layout[qubit] for qubit in range(size)]
    return {"positions": np.array(positions, float).tolist(), "couplers": list(map(list, couplers))}


def _pack(ranked: list[Chain], num_qubits: int) -> list[Chain]:
    """Return the most disjoint patches, preferring the better ranked."""
    holds = np.zeros((num_qubits, len(ranked)))
    holds[np.array(ranked).T, np.arange(len(ranked))] = 1
    most = num_qubits / len(ranked[0])
    # Ranks together count for less than half a patch.
    worth = 1 - np.arange(len(ranked)) / len(ranked) / (2 * most)
    solution = milp(
        -worth,
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(holds, ub=1),
        options={"mip_rel_gap": 0.25 / most, "node_limit": _MOST_BRANCHES},
    )
    chosen = [] if solution.x is None else np.flatnonzero(solution.x > 0.5).tolist()
    return [ranked[index] for index in chosen or [0]]
