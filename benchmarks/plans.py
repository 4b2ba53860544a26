"""Designed plans, rehearsed on fake chips, and the gates that the search saves.

Run `python -m benchmarks.plans`.
"""

import argparse
import time
from itertools import pairwise

import numpy as np
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_ibm_runtime import fake_provider

from benchmarks.timing import print_table
from qiskit_tdesign import Brickwork, plan, second_moments, verify_design
from qiskit_tdesign.designing.schedules import IN_CZ, Requirement, cheapest_schedules
from qiskit_tdesign.ensembles.graphs import chain_layers, coloured

PLANS = [
    "Fez:8",
    "Fez:12",
    "Marrakesh:3",
    "Marrakesh:10",
    "Kawasaki:5",
    "Kawasaki:9",
    "Miami:7",
    "Miami:11",
    "all-to-all:8",
    "QuitoV2:5",
    "AthensV2:5",
    "OurenseV2:2",
]
GRID = [(q, q + 1) for q in range(12) if q % 4 < 3] + [(q, q + 4) for q in range(8)]
GRAPHS = {
    "Chain of 7": chain_layers(7),
    "Chain of 8": chain_layers(8),
    "Chain of 12": chain_layers(12),
    "Ring of 12": coloured([*pairwise(range(12)), (0, 11)]),
    "Grid of 3 × 4": coloured(GRID),
    "Chain of 16": chain_layers(16),
}
WITHIN = 0.1


def chip(name):
    """Return a fake chip, with its calibration loaded."""
    if name == "all-to-all":
        return GenericBackendV2(20, seed=2)
    backend = getattr(fake_provider, f"Fake{name}")()
    backend.target  # noqa: B018
    return backend


def rehearsed(cases, runs, first_seed):
    """Yield a row for each chip and width."""
    plan(chip("OurenseV2"), 2)
    for name, width in (case.split(":") for case in cases):
        backend, start = chip(name), time.perf_counter()
        planned = plan(backend, int(width))
        seconds = time.perf_counter() - start
        reports = [
            verify_design(
                backend,
                planned.ensemble.sample(planned.num_circuits, seed),
                seed=seed,
                **planned.settings,
            )
            for seed in range(first_seed, first_seed + runs)
        ]
        yield (
            *(
                name,
                width,
                planned.design.summary,
                planned.design.two_qubit_gates,
                f"{seconds:.1f}",
            ),
            f"{planned.num_circuits} × {planned.shots:,}",
            planned.qpu_seconds,
            f"{planned.expected_fidelity:.2f}",
            f"{np.mean([report.xeb_fidelity.value for report in reports]):.2f}",
            f"{sum(report.verdict_up_to_noise == 'haar_like' for report in reports)} of {runs}",
        )


def plain(n, gate, layers):
    """Return the CZ gates and depth at which one gate, in the layers' own order, is near enough."""
    for depth in range(1, 200):
        ensemble = Brickwork(n, depth, gate, edges=layers)
        if np.abs(second_moments(ensemble) * (2**n + 1) - 1).max() <= WITHIN:
            return f"{dict(IN_CZ)[gate] * sum(map(len, ensemble.layers)):,} ({depth})"
    return "none"


def gate_counts():
    """Yield a row for each graph."""
    for name, layers in GRAPHS.items():
        n = 1 + max(qubit for layer in layers for pair in layer for qubit in pair)
        found = cheapest_schedules(layers, Requirement(n, WITHIN, 0.01, circuits=0), np.inf)
        best = min(found, key=lambda schedule: schedule.num_gates)
        cells = (plain(n, gate, layers) for gate in ("haar", "cz", "iswap"))
        yield name, *cells, f"{best.num_gates} ({len(best.gates)})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=PLANS, help="such as Fez:8")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    print_table(["Graph", "Haar gates", "CZ", "iSWAP", "Searched"], gate_counts())
    print()
    headings = ["Fake chip", "Qubits", "Circuits", "Gates", "Planned in, s", "Budget", "QPU, s"]
    headings += ["Expected fidelity", "Simulated", "haar_like"]
    print_table(headings, rehearsed(options.cases, options.runs, options.seed))
