import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import qpy, transpile
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

from qiskit_tdesign import (
    LRC,
    RDC,
    Ensemble,
    Haar,
    MonitoredLRC,
    NoisyLRC,
    RandomClifford,
    Sample,
    TDesignError,
)

FIXED = [Haar(3), LRC(3, 4), LRC(2, 4), RDC(3, 2), RDC(3, 2, "full"), NoisyLRC(3, 3, 0.1)]
VARYING = [*(RandomClifford(3, prep) for prep in ("haar", "lrc", None)), MonitoredLRC(3, 4, 0.4)]
every_ensemble = pytest.mark.parametrize("ensemble", FIXED + VARYING, ids=repr)


@every_ensemble
def test_a_circuit_is_the_same_however_it_is_reached(ensemble):
    sample = ensemble.sample(600, seed=3)
    wanted = ensemble.sample(301, seed=3)[-1]
    for reached in (sample[300], sample[100:][200], sample[::-1][299], sample[np.int64(300)]):
        assert reached == wanted
        assert (reached.name, reached.metadata) == (wanted.name, wanted.metadata)
    assert sample[299] != wanted
    assert ensemble.sample(600, seed=4)[300] != wanted


@given(st.slices(600))
def test_a_slice_is_a_sample_with_those_rows(part):
    sample = LRC(3, 2).sample(600, seed=1)
    assert isinstance(sample[part], Sample)
    np.testing.assert_array_equal(sample[part].angles, sample.angles[part])


@pytest.mark.parametrize("ensemble", FIXED, ids=repr)
def test_the_template_and_angles_give_the_circuits(ensemble):
    sample = ensemble.sample(3, seed=1)
    assert [sample.template.assign_parameters(row) for row in sample.angles] == list(sample)


@pytest.mark.parametrize("ensemble", VARYING, ids=repr)
def test_varying_structures_have_no_template(ensemble):
    sample = ensemble.sample(2, seed=1)
    assert sample.template is None
    assert sample.angles is None


@every_ensemble
def test_circuits_run_on_aer_save_as_qpy_and_transpile(ensemble):
    circuits = list(ensemble.sample(np.int64(3), seed=np.int64(2)))
    result = AerSimulator().run(circuits, shots=20).result()
    assert [sum(result.get_counts(circuit).values()) for circuit in circuits] == [20] * 3
    file = io.BytesIO()
    qpy.dump(circuits, file)
    file.seek(0)
    assert qpy.load(file) == circuits
    backend = AerSimulator() if isinstance(ensemble, NoisyLRC) else GenericBackendV2(3, seed=1)
    assert transpile(circuits[0], backend).count_ops()["measure"] >= ensemble.n


def test_names_are_unique_and_metadata_draws_the_circuit_again():
    ensembles = [*FIXED, *VARYING, LRC(3, 5)]
    circuits = [c for ensemble in ensembles for seed in (1, None) for c in ensemble.sample(2, seed)]
    assert len({circuit.name for circuit in circuits}) == len(circuits)
    for circuit in circuits:
        record = json.loads(json.dumps(circuit.metadata))
        again = Ensemble.from_dict(record["ensemble"]).sample(2, record["seed"])
        assert again[record["index"]] == circuit


@every_ensemble
def test_editing_what_a_sample_returns_leaves_it_unchanged(ensemble):
    sample = ensemble.sample(1, seed=1)
    for circuit in (sample[0], sample.template, sample.preparation):
        if circuit is not None:
            circuit.x(0)
    assert sample[0] == ensemble.sample(1, seed=1)[0]


@pytest.mark.parametrize("prep", ["haar", "lrc"])
def test_cliffords_share_one_preparation_per_sample(prep):
    sample = RandomClifford(3, prep).sample(4, seed=1)
    prepared = Statevector(sample.preparation)
    for whole, clifford in zip(sample[1:], sample[1:].without_preparation(), strict=True):
        whole.remove_final_measurements()
        clifford.remove_final_measurements()
        assert Statevector(whole).equiv(prepared.evolve(clifford))
    assert not prepared.equiv(Statevector(RandomClifford(3, prep).sample(4, seed=2).preparation))


@pytest.mark.parametrize(("ensemble", "gates"), [(LRC(2, 10), 15), (RDC(2, 5), 10)])
def test_the_transpiler_keeps_the_layers_of_two_qubits(ensemble, gates):
    circuit = ensemble.sample(1, seed=1)[0]
    compiled = transpile(circuit, basis_gates=["cz", "sx", "rz"], optimization_level=3)
    assert compiled.count_ops()["cz"] == gates


def test_a_gate_costs_three_czs_and_one_qubit_gates_are_merged():
    template = LRC(7, 20).sample(1).template
    assert (template.count_ops()["cz"], template.num_parameters) == (180, 561)
    assert Haar(7).sample(1).template.count_ops()["cz"] == 2**7 - 7 - 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: LRC(3, 2).sample(0), "number of circuits"),
        (lambda: LRC(3, 2).sample(2.5), "number of circuits"),
        (lambda: LRC(3, 2).sample(2, seed=-1), "seed"),
        (lambda: LRC(14, 2).sample(10**9), "Too many circuits"),
        (lambda: RDC(14, 1000, "full").sample(1), "Too many gates"),
        (lambda: Haar(14).sample(100_000).angles, "Take slices"),
        (lambda: Ensemble(3).sample(1), "has no circuits"),
    ],
)
def test_bad_requests_are_refused(call, cause):
    with pytest.raises(TDesignError, match=cause):
        call()
