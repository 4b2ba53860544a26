"""Data that could be read in two ways, and folders with more in them than the counts."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import qasm2
from qiskit_aer import AerSimulator

from benchmarks import inputs
from qiskit_tdesign import LRC, TDesignError, analyze, load_counts, verify_design
from qiskit_tdesign.loading import as_counts
from tests.readers import formats
from tests.readers.formats import dicts, long_rows, save, save_csv, save_json


def haar(num_qubits=3, circuits=12, shots=50, seed=0):
    rng = np.random.default_rng(seed)
    return rng.multinomial(shots, rng.dirichlet(np.ones(2**num_qubits), circuits))


def dump(folder, name, table):
    return save(folder, name, json.dumps(dicts(table)))


def passed_over(counts):
    return " ".join(counts.metadata.get("notes", []))


TABLE = haar()


@pytest.mark.parametrize(
    ("steady", "counted"), [("shots", "hits"), ("n", "observed"), ("total_shots", "n")]
)
def test_a_column_that_never_varies_within_a_circuit_is_no_count(steady, counted, tmp_path):
    rows = [[steady, "circuit", "bitstring", counted], *([50, *row] for row in long_rows(TABLE))]
    counts = load_counts(save_csv(tmp_path, rows))
    assert np.array_equal(counts, TABLE)
    assert f"circuit, bitstring, {counted}" in str(analyze(counts))


def test_two_columns_of_counts_are_named(tmp_path):
    rows = [["circuit", "bitstring", "count", "hits"], *([*r, 1] for r in long_rows(TABLE))]
    with pytest.raises(TDesignError, match=r"'count' or 'hits'.*only="):
        load_counts(save_csv(tmp_path, rows))
    assert np.array_equal(load_counts(tmp_path, only="count"), TABLE)


@pytest.mark.parametrize("shots", [50, 128])
def test_integers_are_shots_once_the_width_is_given(shots, tmp_path):
    table = haar(circuits=40, shots=shots)
    path = save_csv(tmp_path, map(formats.shots, table))
    with pytest.raises(TDesignError, match=f"{shots} shots of 3 qubits.*num_qubits="):
        load_counts(path)
    assert np.array_equal(load_counts(path, num_qubits=3), table)


@given(st.integers(4, 9), st.integers(0, 2**32))
def test_counts_of_unequal_shots_are_still_counts(num_qubits, seed):
    table = haar(num_qubits, 20, np.random.default_rng(seed).integers(20, 5000, 20), seed)
    assert np.array_equal(as_counts(table), table)


def test_bits_that_never_read_1_are_named():
    table = haar(circuits=30)
    padded = [{f"0{key[:2]}0{key[2]}": n for key, n in each.items()} for each in dicts(table)]
    with pytest.raises(TDesignError, match=r'1 and 4 never.*"\[0:1\],\[2:4\]".*num_qubits=5'):
        as_counts(padded)
    dropped = as_counts(padded, register="[0:1],[2:4]")
    assert np.array_equal(dropped, table)
    assert (dropped.total_qubits, as_counts(padded, num_qubits=5).num_qubits) == (3, 5)


def test_a_register_that_is_summed_over_is_no_decoherence():
    rng = np.random.default_rng(0)
    table = inputs.measure(rng, inputs.haar(rng, 4, 1500), 400).table
    data = dicts(table, lambda k: f"{k >> 1:03b} {k & 1}")
    report = analyze(data, register=1, alpha=1e-3, tolerance=0.3)
    assert (report.verdict, report.total_qubits) == ("haar_like", 4)
    assert "postselect=" in str(report)


def test_a_folder_names_all_that_it_does_not_read(tmp_path):
    dump(tmp_path, "data/a.json", TABLE[:3])
    save(tmp_path, "data/b.out", f"job {{id: 7}} started\n{dicts(TABLE[3:6])}\n")
    formats.workbook(TABLE[6:9], tmp_path / "data")
    dump(tmp_path, "elsewhere/e.json", TABLE[9:])
    (tmp_path / "data/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/round").symlink_to(tmp_path / "data")
    (tmp_path / "data/z.json").symlink_to(tmp_path / "data/a.json")
    others = {"seeds.json": "[1, 5, 2, 7, 3, 8, 9, 4]", "timing.csv": "step,seconds\nsend,3.2\n"}
    others |= {"bits.json": "[0, 1, 1, 0, 1, 0, 0, 0]", "more.h5": ""}
    for name, text in others.items():
        save(tmp_path, f"data/{name}", text)
    counts = load_counts(tmp_path / "data")
    assert np.array_equal(counts, TABLE)
    assert all(name in passed_over(counts) for name in others)


def test_a_file_of_the_series_is_never_passed_over(tmp_path):
    save_csv(tmp_path, [["circuit", "bitstring", "count"], *long_rows(TABLE)], "run1.csv")
    save(tmp_path, "run2.csv", "x,y\n01,5")
    with pytest.raises(TDesignError, match=r"run2\.csv: Cannot tell"):
        load_counts(tmp_path)
    (tmp_path / "run2.csv").unlink()
    (tmp_path / "run2.csv").symlink_to(tmp_path / "gone")
    with pytest.raises(TDesignError, match=r"Cannot read .*run2\.csv"):
        load_counts(tmp_path)


@pytest.mark.parametrize("kind", ["merged", "more circuits", "more shots"])
def test_shots_that_another_file_repeats_count_once(kind, tmp_path):
    table = haar(4, 30, 300)
    if kind == "merged":
        dump(tmp_path, "all.json", table)
        for row in range(30):
            dump(tmp_path, f"part{row}.json", table[row : row + 1])
    rng = np.random.default_rng(1)
    half = np.array([rng.multivariate_hypergeometric(row, 200) for row in table])
    first = np.array([rng.multivariate_hypergeometric(row, 100) for row in half])
    steps = {"more circuits": [table[:10], table[:20], table], "more shots": [first, half, table]}
    for number, step in enumerate(steps.get(kind, [])):
        dump(tmp_path, f"checkpoint{number}.json", step)
    counts = load_counts(tmp_path)
    assert np.array_equal(counts, table)
    assert "Passed over" in passed_over(counts)


def test_chance_matches_and_true_reruns_are_kept(tmp_path):
    rng = np.random.default_rng(2)
    for row in range(300):
        dump(tmp_path, f"sparse/{row}.json", rng.multinomial(10, [0.5, 0, 0, 0.5], 1))
    assert len(load_counts(tmp_path / "sparse")) == 300
    outputs = rng.dirichlet(np.full(8, 5), 40)
    for shots in (5000, 10_000):
        dump(tmp_path, f"again/{shots}.json", rng.multinomial(shots, outputs))
    assert len(load_counts(tmp_path / "again")) == 80


def test_a_simulators_results_are_not_pooled_with_a_devices(tmp_path):
    for name, backend, table in [("a", "ibm_fez", TABLE), ("b", "aer_simulator", haar(seed=1))]:
        record = {"backend_name": backend, "results": dicts(table)}
        save(tmp_path, f"by_backend/{name}.json", json.dumps(record))
        dump(tmp_path, f"by_name/{backend}/counts.json", table)
    for folder in (tmp_path / "by_backend", tmp_path / "by_name"):
        with pytest.raises(TDesignError, match=r'two versions.*only="not simulator"'):
            load_counts(folder)
        assert np.array_equal(load_counts(folder, only="not aer"), TABLE)
    with pytest.raises(TDesignError, match="matches only='torino'"):
        load_counts(tmp_path / "by_backend/a.json", only="torino")
    assert load_counts(tmp_path / "by_backend", only="fez").metadata["backend"] == "ibm_fez"


@given(st.permutations(range(12)))
def test_numbered_circuits_come_in_their_order(order):
    rows = [row for at in order for row in long_rows(TABLE) if row[0] == at]
    for data in (
        {f"circuit_{at}": dicts(TABLE)[at] for at in order},
        [{"circuit": at, "counts": dicts(TABLE)[at]} for at in order],
        [dict(zip(["circuit", "bitstring", "count"], row, strict=True)) for row in rows],
    ):
        assert np.array_equal(as_counts(data), TABLE)


@pytest.mark.parametrize("labels", [("s907", "s12"), ("seed_2", "seed_1"), ("F=0.9", "F=0.8")])
def test_seeds_and_fractions_are_not_an_order(labels):
    assert np.array_equal(as_counts(dict(zip(labels, dicts(TABLE), strict=False))), TABLE[:2])


SHOT_LISTS = [[f"{k:03b}" for k in formats.shots(row)] for row in TABLE]
BESIDE_OTHER_MATERIAL = {
    "heavy outputs": {"heavy": ["000", "011", "101"], "results": dicts(TABLE)},
    "a key like a setting's": {"random_angles": dicts(TABLE[:6]), "fixed": dicts(TABLE[6:])},
    "a total": {f"c{i}": c for i, c in enumerate(dicts(TABLE))} | {"Total": {"000": 9, "001": 9}},
    "a state": [{"state": "010", "memory": each} for each in SHOT_LISTS],
    "expected bits": [{"c": each, "expected": ["010", "110"]} for each in SHOT_LISTS],
    "numbered lists": {f"c{row}": each for row, each in enumerate(SHOT_LISTS)},
    "two columns": [{"id": 7, "outcomes": [*c], "values": [*c.values()]} for c in dicts(TABLE)],
    "pairs": list(enumerate(dicts(TABLE))),
    "IBM's order": [{"backend": "ibm_fez", "measurement_counts": c} for c in dicts(TABLE)],
}


@pytest.mark.parametrize("name", BESIDE_OTHER_MATERIAL)
def test_counts_are_told_from_what_stands_beside_them(name, tmp_path):
    assert np.array_equal(load_counts(save_json(tmp_path, BESIDE_OTHER_MATERIAL[name])), TABLE)


def test_each_circuit_saved_twice_counts_once(tmp_path):
    for row in range(12):
        dump(tmp_path, f"run{row}.json", TABLE[row : row + 1])
        save(tmp_path, f"backup/run{row}.txt", str(dicts(TABLE)[row]))
    assert np.array_equal(load_counts(tmp_path), TABLE)


def test_a_column_of_backends_keeps_them_apart(tmp_path):
    rows = [["FakeTorino", *row] for row in long_rows(haar(seed=1))]
    rows += [["ibm_torino", *row] for row in long_rows(TABLE)]
    path = save_csv(tmp_path, [["backend", "circuit", "bitstring", "count"], *rows])
    with pytest.raises(TDesignError, match="two versions"):
        load_counts(path)
    assert np.array_equal(load_counts(path, only="not fake"), TABLE)


def test_a_sheet_with_a_far_cell_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "far.xlsx", "w") as book:
        book.writestr("[Content_Types].xml", "")
        book.writestr("xl/worksheets/sheet1.xml", '<c r="A1"/><c r="XFD1048576"/>')
    with pytest.raises(TDesignError, match="spans more than the limit"):
        load_counts(tmp_path / "far.xlsx")


class TestMatching:
    CIRCUITS = tuple(LRC(3, 6).sample(40, seed=1))

    @pytest.fixture
    def known(self):
        return verify_design(AerSimulator(), self.CIRCUITS, seed=1).counts

    @pytest.fixture
    def files(self, tmp_path):
        for number, circuit in enumerate(self.CIRCUITS):
            save(tmp_path, f"circuits/c{number}.txt", qasm2.dumps(circuit))
        return tmp_path / "circuits"

    @pytest.mark.parametrize("label", ["c{}".format, "r{}_counts".format, lambda n: str(n + 1)])
    def test_by_name_or_number(self, known, files, label):
        data = {label(row): dicts(known.table)[row] for row in range(40)}
        paths = sorted(files.iterdir(), reverse=True)
        assert np.allclose(analyze(data, circuits=paths).counts.ideal, known.ideal, atol=1e-5)

    def test_some_circuits_have_no_counts(self, known, files, tmp_path):
        rows = [0, 3, 4, 10, 22, 39]
        for row in rows:
            dump(tmp_path, f"counts/r{row}.json", known.table[row : row + 1])
        report = analyze(tmp_path / "counts", circuits=files)
        assert np.allclose(report.counts.ideal, known.ideal[rows], atol=1e-5)
        assert "34 of the 40 circuits have no counts" in str(report)

    def test_numbers_that_could_count_from_0_or_1_are_refused(self, known, files):
        data = {f"r{row + 1}": each for row, each in enumerate(dicts(known.table[:-1]))}
        with pytest.raises(TDesignError, match=r"'r1' could belong to the circuit 'c1' or.*'c0'"):
            analyze(data, circuits=files)

    def test_counts_without_a_circuit_are_named(self, known, files):
        data = {f"r{row + 5 * (row > 30)}": each for row, each in enumerate(dicts(known.table))}
        with pytest.raises(TDesignError, match="'r40' have no circuit"):
            analyze(data, circuits=files)

    def test_the_circuits_settle_what_the_file_leaves_open(self, known, tmp_path):
        turned = save_json(tmp_path, formats.left_first(known.table))
        report = analyze(turned, circuits=self.CIRCUITS)
        assert np.array_equal(report.counts, known)
        assert "bits reversed" in passed_over(report.counts)
        insisted = analyze(turned, circuits=self.CIRCUITS, bit_order="little")
        assert not np.array_equal(insisted.counts, known)
        paths = [dump(tmp_path, f"r{at}.json", known.table[at : at + 1]) for at in range(40)]
        paired = analyze(sorted(paths), circuits=self.CIRCUITS).counts
        assert np.allclose(paired.ideal, known.ideal[sorted(range(40), key=str)], atol=1e-5)
        for spell in (hex, "00{:03b}".format):
            report = analyze(dicts(known.table, spell), circuits=self.CIRCUITS)
            assert np.array_equal(report.counts, known)
