"""Each ensemble's counts from the engine and from its own Qiskit circuits on Aer have one law."""

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from scipy import stats

from qiskit_tdesign import LRC, RDC, Haar, MonitoredLRC, NoisyLRC, RandomClifford, simulate
from qiskit_tdesign.simulation.brickwork import program_of, reading_at
from qiskit_tdesign.simulation.chunks import Chunk
from qiskit_tdesign.simulation.exact import probabilities
from qiskit_tdesign.simulation.trajectories import trajectory_counts
from qiskit_tdesign.statistics.walsh import walsh_hadamard

LEVEL = 1e-4
SEED = 21
SHOTS = 200
AER_CIRCUITS = 500


def run_on_aer(circuits, **options):
    simulator = AerSimulator(max_parallel_threads=1, seed_simulator=SEED)
    return simulator.run(circuits, shots=SHOTS, **options).result()


def table_of(result, n):
    table = np.zeros((len(result.results), 2**n))
    for row, experiment in zip(table, result.results, strict=True):
        for outcome, count in experiment.data.counts.items():
            row[int(outcome, 16)] = count
    return table


def first_trajectories(result):
    """Sample the state of one trajectory, since Aer would draw a new record for each shot."""
    rng = np.random.default_rng(SEED)
    states = [result.data(index)["statevector"] for index in range(len(result.results))]
    return np.array([rng.multinomial(SHOTS, state.probabilities()) for state in states])


def aer_table(ensemble):
    if isinstance(ensemble, RandomClifford):
        # A sample for each circuit, because those of one sample share their preparation.
        circuits = [ensemble.sample(1, seed=seed)[0] for seed in range(AER_CIRCUITS)]
        return table_of(run_on_aer(circuits), ensemble.n)
    sample = ensemble.sample(AER_CIRCUITS, seed=SEED)
    if isinstance(ensemble, MonitoredLRC):
        circuits = list(sample)
        for circuit in circuits:
            del circuit.data[-ensemble.n :]
            circuit.save_statevector()
        simulator = AerSimulator(max_parallel_threads=1, seed_simulator=SEED)
        return first_trajectories(simulator.run(circuits, shots=1).result())
    template = sample.template
    binds = dict(zip(template.parameters, sample.angles.T.tolist(), strict=True))
    return table_of(run_on_aer(template, parameter_binds=[binds]), ensemble.n)


def engine_table(ensemble):
    if isinstance(ensemble, RandomClifford):
        return np.vstack([simulate(ensemble, 1, SHOTS, seed=seed) for seed in range(1500)])
    return np.asarray(simulate(ensemble, 5000, SHOTS, seed=SEED))


def p_value(first, second):
    """Compare the laws of each subset's parity, each outcome's count, and the collisions."""

    def statistics(table):
        parities = walsh_hadamard(table.astype(float))[:, 1:]
        return np.column_stack([parities, np.abs(parities), table, (table**2).sum(axis=1)])

    p_values = stats.ks_2samp(statistics(first), statistics(second), method="asymp").pvalue
    return p_values.min() * len(p_values)


@pytest.mark.parametrize(
    ("ensemble", "unlike"),
    [
        (Haar(3), LRC(3, 2)),
        (LRC(4, 2), LRC(4, 3)),
        (RandomClifford(3), LRC(3, 2)),
        (RandomClifford(2, "lrc"), RandomClifford(2, None)),
        (RandomClifford(3, None), Haar(3)),
        (RDC(3, 2), RDC(3, 1)),
        (RDC(3, 2, "full"), RDC(3, 1, "full")),
        (NoisyLRC(3, 3, 0.1), NoisyLRC(3, 3, 0.1 * 4 / 3)),
        (MonitoredLRC(3, 4, 0.4), MonitoredLRC(3, 4, 0.2)),
    ],
    ids=str,
)
def test_two_samples(ensemble, unlike):
    reference = aer_table(ensemble)
    assert p_value(engine_table(ensemble), reference) > LEVEL
    # The same test must be able to fail.
    assert p_value(engine_table(unlike), reference) < LEVEL


@pytest.mark.parametrize(("n", "depth", "p"), [(2, 1, 0.9), (3, 4, 0.02), (5, 3, 0.2), (3, 2, 1)])
def test_trajectories_give_the_counts_of_the_mixed_state(n, depth, p):
    ensemble, chunk = NoisyLRC(n, depth, p), Chunk(SEED, n, 30_000, 0, 10)
    program, reading = program_of(ensemble, chunk), reading_at(ensemble, depth)
    (mixed,) = probabilities(program, [reading])
    expected = chunk.shots * mixed[:10, : 2**n].astype(float)
    counts = trajectory_counts(program, program.channels, reading, chunk, np.full(10, chunk.shots))
    counts = counts[:, : 2**n]
    assert (counts.sum(axis=1) == chunk.shots).all()
    statistic = ((counts - expected) ** 2 / expected).sum()
    assert stats.chi2.sf(statistic, 10 * (2**n - 1)) > LEVEL
