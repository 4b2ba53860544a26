"""A user's template on the engine, on qulacs and on Aer, and the engine beside the core's peak.

Run `python -m benchmarks.templates` on a quiet machine, with the `bench` extra installed.
"""

import os
from functools import partial

# Before the libraries load, so that everything keeps to one core.
os.environ.update(
    OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", QULACS_NUM_THREADS="1", NUMBA_NUM_THREADS="1"
)

import numba
import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeKingston

from benchmarks.engine import rate
from benchmarks.timing import best_seconds, print_table
from qiskit_tdesign import LRC
from qiskit_tdesign.circuits.workloads import as_workload
from qiskit_tdesign.devices.channels import ChipNoise
from qiskit_tdesign.devices.compiling import Compiler
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.devices.placement import place
from qiskit_tdesign.runners.ideal import ideal_probabilities
from qiskit_tdesign.simulation.families import exact_output
from qiskit_tdesign.simulation.kernels.lanes import fma, halves, join, lane, splat
from qiskit_tdesign.simulation.lowering import lower

REPS = 12
SECONDS = 0.4


def angles(ansatz, circuits):
    """Return the same random angles to every simulator."""
    return np.random.default_rng(0).uniform(0, 2 * np.pi, (circuits, ansatz.num_parameters))


def with_engine(ansatz, circuits):
    """The whole way from Qiskit's circuit to its probabilities."""
    return ideal_probabilities((ansatz, angles(ansatz, circuits)))


def with_aer(ansatz, circuits):
    """One job in single precision, with the parameters bound as it runs."""
    circuit = ansatz.copy()
    circuit.save_probabilities()
    binds = dict(zip(ansatz.parameters, angles(ansatz, circuits).T.tolist(), strict=True))
    simulator = AerSimulator(precision="single", runtime_parameter_bind_enable=True)
    result = simulator.run(circuit, shots=1, parameter_binds=[binds]).result()
    return np.array([each.data.probabilities for each in result.results])


def with_qulacs(ansatz, circuits):
    """One parametric circuit, whose angles are set for each row."""
    import qulacs

    circuit, columns = qulacs.ParametricQuantumCircuit(ansatz.num_qubits), []
    for each in ansatz.data:
        qubits = [ansatz.find_bit(qubit).index for qubit in each.qubits]
        if each.name == "cx":
            circuit.add_CNOT_gate(*qubits)
        else:
            getattr(circuit, f"add_parametric_{each.name.upper()}_gate")(*qubits, 0)
            columns.append(each.params[0].index)
    state, table = qulacs.QuantumState(ansatz.num_qubits), []
    # Its rotations turn the other way.
    for row in (-angles(ansatz, circuits)[:, columns]).tolist():
        for index, angle in enumerate(row):
            circuit.set_parameter(index, angle)
        state.set_zero_state()
        circuit.update_quantum_state(state)
        table.append(np.abs(state.get_vector()) ** 2)
    return np.array(table)


@numba.njit
def _multiply_and_add(rounds):
    # Independent sums in the engine's widest vectors, with no memory in the way.
    x = join(splat(0.5, np.float32), splat(0.25, np.float32))
    a, b, c, d, e, f, g, h = x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7
    for _ in range(rounds):
        a, b, c, d = fma(a, x, x), fma(b, x, x), fma(c, x, x), fma(d, x, x)
        e, f, g, h = fma(e, x, x), fma(f, x, x), fma(g, x, x), fma(h, x, x)
    low, high = halves(a + b + c + d + e + f + g + h)
    return lane(low + high, 0)


def peak():
    """Return the core's single-precision FLOP/s: the best of a bare loop and BLAS's product."""
    _multiply_and_add(1)
    matrix, rounds = np.ones((1500, 1500), np.float32), 2 * 10**7
    return max(
        rounds * 8 * 16 * 2 / best_seconds(partial(_multiply_and_add, rounds)),
        2 * len(matrix) ** 3 / best_seconds(partial(np.matmul, matrix, matrix)),
    )


def share_of_peak(flops, best):
    """Return two cells of a row."""
    return f"{flops / 1e9:.0f}", f"{flops / best:.0%}"


def step_flops(family):
    """Return those of one circuit's steps on the qubits reached so far, and of nothing else."""
    reached = np.maximum.accumulate(family.outline.layout.pairs[:, 1]) + 1.0
    return np.sum(30 * 4**reached if family.outline.mixed else 32 * 2**reached)


def against_peers(best):
    """Yield a row for each width."""
    for n in 4, 7, 10, 12, 14:
        ansatz = efficient_su2(n, reps=REPS)
        for peer in with_qulacs, with_aer:
            np.testing.assert_allclose(peer(ansatz, 2), with_engine(ansatz, 2), atol=1e-5)
        ours = rate(partial(with_engine, ansatz), SECONDS, 8)
        theirs = [rate(partial(peer, ansatz), SECONDS) for peer in (with_qulacs, with_aer)]
        (family,) = lower(as_workload((ansatz, angles(ansatz, 1))).structures)
        cells = (f"{ours / each:,.1f}× ({each:,.0f}/s)" for each in theirs)
        yield n, f"{ours:,.0f}", *cells, *share_of_peak(ours * step_flops(family), best)


def with_noise(best):
    """Yield a row for each width of an LRC's Pauli vectors on a fake chip."""
    device = Device.of(FakeKingston(), simulated=True)
    for n in 5, 7, 9:
        workload = as_workload(LRC(n, 22).sample(8 << 2 * (10 - n), seed=0))
        compiler = Compiler(device, place(device, workload, None, {}))
        blocks = compiler(workload.blocks(range(workload.num_circuits))[0])
        families = lower(blocks, ChipNoise(device.target))
        ours = workload.num_circuits / best_seconds(partial(exact_output, families))
        yield n, f"{ours:,.0f}", *share_of_peak(ours * step_flops(families[0]), best)


if __name__ == "__main__":
    best = peak()
    print(f"The core's peak: {best / 1e9:.0f} GFLOP/s.\n")
    peers = ["Against qulacs", "Against Aer"]
    print_table(["Qubits", "Circuits/s", *peers, "GFLOP/s", "Of the peak"], against_peers(best))
    print()
    print_table(["Qubits", "Circuits/s", "GFLOP/s", "Of the peak"], with_noise(best))
