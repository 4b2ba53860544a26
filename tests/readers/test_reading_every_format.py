import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Parameter
from qiskit.primitives import BitArray, StatevectorSampler
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import RuntimeEncoder
from qiskit_ibm_runtime.decoders.executor.decoder import ExecutorResultDecoder
from qiskit_ibm_runtime.decoders.executor_sampler.post_processor_v0_1 import (
    sampler_v2_post_processor_v0_1,
)

from qiskit_tdesign import Counts, TDesignError, load_counts
from qiskit_tdesign.loading import as_counts
from tests.readers import formats
from tests.readers.formats import NEED_WIDTH, WRITERS, save, save_csv, save_json


@st.composite
def tables(draw):
    size = 2 ** draw(st.sampled_from([2, 3, 5, 8, 9]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shots = draw(st.lists(st.integers(9, 300), min_size=1, max_size=4))
    return np.array([rng.multinomial(n, rng.dirichlet(np.ones(size))) for n in shots])


def load(name, table, folder, **options):
    num_qubits = formats.width(table) if name in NEED_WIDTH else None
    return load_counts(WRITERS[name](table, folder), num_qubits=num_qubits, **options)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(table=tables())
def test_every_format_gives_back_the_table(name, table, tmp_path_factory):
    assert np.array_equal(load(name, table, tmp_path_factory.mktemp(name)), table)


@pytest.fixture(scope="module")
def x_on_qubit_0():
    circuit = QuantumCircuit(3)
    circuit.x(0)
    circuit.measure_all()
    return circuit


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("bit_order", [None, "little", "big"])
def test_x_on_qubit_0_lands_on_qubit_0_from_files(name, bit_order, x_on_qubit_0, tmp_path):
    column = 1 if bit_order in (None, "big" if name in formats.LEFTMOST else "little") else 4
    table = np.asarray(as_counts(StatevectorSampler().run([x_on_qubit_0], shots=9).result()))
    assert np.asarray(load(name, table, tmp_path, bit_order=bit_order))[0, column] == 9


def test_x_on_qubit_0_lands_on_qubit_0_in_memory(x_on_qubit_0):
    sampled = StatevectorSampler().run([x_on_qubit_0], shots=9).result()
    result = AerSimulator().run(x_on_qubit_0, shots=9, memory=True).result()
    bits = sampled[0].data.meas
    routes = [sampled, sampled[0], sampled[0].data, bits, [bits], bits.get_counts()]
    routes += [result, result.to_dict(), result.get_counts(), [result.get_memory()]]
    routes += [bits.to_bool_array(order="little")[None], {"first": bits.get_counts()}]
    for data in routes:
        assert np.asarray(as_counts(data)).tolist() == [[0, 9, 0, 0, 0, 0, 0, 0]]
    assert np.asarray(as_counts(bits.get_int_counts(), num_qubits=3))[0, 1] == 9


def test_an_array_pub_is_one_circuit_for_each_entry(tmp_path):
    circuit = QuantumCircuit(2)
    circuit.rx(Parameter("a"), 1)
    circuit.measure_all()
    angles = np.pi * np.array([[0, 1, 1], [1, 0, 0]])[..., None]
    result = StatevectorSampler().run([(circuit, angles)], shots=5).result()
    samples = [[[hex(2 * round(a / np.pi))] * 5 for a in row] for row in angles[..., 0]]
    rest = {"results": [{"data": {"meas": {"samples": samples, "num_bits": 2}}}]}
    for data in (result, save_json(tmp_path, result, cls=RuntimeEncoder), rest):
        assert np.asarray(as_counts(data))[:, 2].tolist() == [0, 5, 5, 5, 0, 0]


def test_padding_bits_of_a_bit_array_are_not_outcomes():
    bits = BitArray(np.array([[0xFE, 0x01]] * 4, np.uint8), 9)
    assert as_counts(bits).table[0, 1] == 4


def test_twirled_executor_results_read_as_the_sampler_reads_them(tmp_path):
    rng = np.random.default_rng(1)
    item = {
        "c": rng.random((4, 3, 50, 5)) < 0.2,
        "measurement_flips.c": rng.random((4, 3, 1, 5)) < 0.5,
    }
    processor = {"twirling": True, "meas_type": "classified", "shots": 50, "options": {}}
    text = formats.executor_json([item], passthrough_data={"post_processor": processor})
    in_memory = as_counts(ExecutorResultDecoder.decode(text))
    [pub] = sampler_v2_post_processor_v0_1(ExecutorResultDecoder.decode(text))
    expected = as_counts([pub.data.c.get_counts(index) for index in range(3)])
    assert np.array_equal(in_memory, expected)
    assert np.array_equal(load_counts(save(tmp_path, "job.json", text)), expected)


def test_counts_pass_through_untouched_and_load_back_equal(tmp_path):
    counts = Counts([[1, 2, 3, 4]], ideal=[[0.1, 0.2, 0.3, 0.4]], qubits=[7, 8], metadata={"a": 1})
    counts.save(tmp_path / "counts.json")
    assert as_counts(counts) is counts
    assert as_counts(str(tmp_path / "counts.json")) == counts


def test_ideal_probabilities_and_origin_come_along(tmp_path):
    ideal = [0.1, 0.6, 0.2, 0.1]
    record = {"counts": {"01": 9}, "job_id": "j7", "metadata": {"ideal_probabilities": ideal}}
    counts = load_counts(save_json(tmp_path, [record, record]))
    assert np.allclose(counts.ideal, [ideal, ideal])
    assert (counts.metadata["job_ids"], counts.metadata["source"]) == (["j7"], ["data.json"])
    flipped = as_counts([record], bit_order="big")
    assert flipped.ideal[0, flipped.table.argmax()] == pytest.approx(0.6)
    np.savez(tmp_path / "both.npz", counts=[[0, 9, 0, 0]], ideal=[ideal])
    assert np.allclose(load_counts(tmp_path / "both.npz").ideal, [ideal])


def test_an_unfinished_run_is_marked_partial(tmp_path):
    run = formats.run_directory(np.full((3, 4), 5), tmp_path)
    assert "partial" not in load_counts(run).metadata
    (run / "counts/10.json").unlink()
    assert load_counts(run / "run.json").metadata["partial"]


def test_a_folder_passes_over_notes_and_a_report_of_itself(tmp_path):
    counts = Counts([[1, 2, 3, 4]])
    save_json(tmp_path, formats.dicts(counts.table))
    save(tmp_path, "notes.txt", "Cooled down on Monday.")
    report = {"format": "qiskit-tdesign/report", "version": 1, "counts": counts.to_dict()}
    save(tmp_path, "report.json", json.dumps(report))
    loaded = load_counts(tmp_path)
    assert len(loaded) == 1
    assert loaded.metadata["notes"] == ["Passed over, as no new counts: notes.txt, report.json."]
    assert load_counts(tmp_path / "report.json") == counts


def test_base_ten_is_decided_over_all_files(tmp_path):
    save(tmp_path, "a.json", '{"1": 5, "10": 5}')
    save(tmp_path, "b.json", '{"7": 5, "12": 5}')
    assert np.flatnonzero(load_counts(tmp_path, num_qubits=4).table[0]).tolist() == [1, 10]


@pytest.mark.parametrize("shown", ["1,024", "1.024", "1 024", "1'024", "1024,0", "1,024.00"])
def test_counts_as_spreadsheets_show_them(shown, tmp_path):
    path = save_csv(tmp_path, [["bitstring", "count"], ["00", shown], ["11", 7]], delimiter=";")
    assert np.asarray(load_counts(path)).tolist() == [[1024, 0, 0, 7]]


def test_long_labels_that_differ_only_at_their_ends_stay_apart(tmp_path):
    labels = [
        *map("c{}".format, range(1000)),
        "a long name that ends in é",
        "a long name that ends in è",
    ]
    rows = [["circuit", "bitstring", "count"], *([label, "01", 5] for label in labels)]
    assert len(load_counts(save_csv(tmp_path, rows, encoding="cp1252"))) == 1002


class TestRegisters:
    """Register "a" of 2 bits always reads 01, and "b" of 3 bits 110."""

    @pytest.fixture(params=["sampler", "result", "get_counts", "rest"])
    def data(self, request):
        circuit = QuantumCircuit(
            QuantumRegister(5), ClassicalRegister(2, "a"), ClassicalRegister(3, "b")
        )
        circuit.x([0, 3, 4])
        circuit.measure(range(5), range(5))
        if request.param == "sampler":
            return StatevectorSampler().run([circuit], shots=6).result()
        if request.param == "rest":
            a, b = {"samples": ["0x1"] * 6, "num_bits": 2}, {"samples": ["0x6"] * 6, "num_bits": 3}
            return {"results": [{"data": {"a": a, "b": b}}]}
        result = AerSimulator().run(circuit, shots=6).result()
        return result if request.param == "result" else result.get_counts()

    @pytest.mark.parametrize(
        ("options", "expected"),
        [
            ({"register": "a"}, "01"),
            ({"register": 1}, "110"),
            ({"register": "a,b"}, "11001"),
            ({"register": "b, a"}, "01110"),
            ({"register": "b[:2]"}, "10"),
            ({"register": "b", "bit_order": "big"}, "011"),
            ({"num_qubits": 3}, "110"),
            ({"num_qubits": 5}, "11001"),
        ],
    )
    def test_choosing(self, data, options, expected):
        counts = as_counts(data, **options)
        assert (counts.num_qubits, counts.table[0, int(expected, 2)]) == (len(expected), 6)

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({}, r"several registers: 'a' \(2 bits\), 'b' \(3 bits\).*register="),
            ({"register": "meas"}, "no register 'meas', only 'a'"),
            ({"register": "b[1:4]"}, "not within"),
            ({"register": "a,a"}, "chosen twice"),
            ({"register": "a", "num_qubits": 3}, "of 2 qubits"),
        ],
    )
    def test_asking(self, data, options, message):
        with pytest.raises(TDesignError, match=message):
            as_counts(data, **options)


def test_unnamed_registers_are_numbered_from_qubit_0s_end():
    data = [{"110 01": 4, "110 10": 2}]
    assert as_counts(data, register=1).table[0, 0b110] == 6
    assert as_counts(data, register=0, bit_order="big").table[0, 0b011] == 6
    assert as_counts(data, num_qubits=5, bit_order="big").table[0, 0b10011] == 4


def test_some_bits_of_a_register_too_wide_to_analyse():
    data = [{"1" * 1500 + "000110": 4}]
    with pytest.raises(TDesignError, match=r"Too many qubits.*1506 bits.*register="):
        as_counts(data)
    for each in (data, BitArray.from_counts(data[0], 1506)):
        assert as_counts(each, register="[1:7]").table[0, 0b100011] == 4


def test_mid_circuit_records_are_drawn_with_their_probability_and_never_pooled():
    meas = BitArray.from_samples([0] * 30 + [3] * 10, 2)
    record = BitArray.from_samples([256] * 30 + [1] * 10, 9)
    from_shots = as_counts([formats.DataBin(record=record, meas=meas)] * 400)
    keyed = [{"00 100000000": 30, "11 000000001": 10}] * 400
    assert np.array_equal(from_shots, as_counts(keyed, postselect=0))
    assert {tuple(row) for row in from_shots.table} == {(30, 0, 0, 0), (0, 0, 0, 10)}
    assert abs(np.mean(from_shots.shots == 30) - 0.75) < 4 * np.sqrt(0.75 * 0.25 / 400)


def test_circuits_that_post_selection_leaves_too_thin_are_left_out_and_named():
    spread = {f"01 {record:03b}": 1 for record in range(8)}
    counts = as_counts([{"01 000": 8}, spread, {"10 001": 8}], postselect=0)
    assert (counts.shots.tolist(), counts.metadata["dropped_circuits"]) == ([8, 8], [1])
    with pytest.raises(TDesignError, match="Too few shots"):
        as_counts([spread], postselect=0)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Results, run 3\nState,done\nbitstring,count\n01,5\n11,7\n"),
        ("a.csv", "sep=;\nOutcome;Frequency;\n01;5;\n11;7;\n"),
        ("a.csv", "Results\n" + "01\n" * 5 + "11\n" * 7),
        ("a.csv", """counts\n"{'01': 5, '11': 7}"\n"""),
        ("a.txt", "01 5\n11 7\n"),
        ("a.txt", "Results\n[0] Counter({'01': 5, '11': 7})\nDone\n"),
        ("a.json", '{"layout": {"0": 3, "1": 4}, "param_0": {"|01>": 5, "0b11": "7"}}'),
    ],
)
def test_files_as_people_type_them(name, text, tmp_path):
    counts = load_counts(save(tmp_path, name, text), num_qubits=2)
    assert np.asarray(counts).tolist() == [[0, 5, 0, 7]]


def test_a_run_directory_drops_what_its_post_selection_left_too_thin(tmp_path):
    run = formats.run_directory(np.full((3, 4), 5), tmp_path)
    Counts([[2, 0, 0, 0]], metadata={"post_selected": True}).save(run / "counts/5.json")
    metadata = load_counts(run).metadata
    assert (metadata["dropped_circuits"], "partial" in metadata) == ([1], False)
    (run / "patch-00").mkdir()
    with pytest.raises(TDesignError, match="several patches"):
        load_counts(run)
