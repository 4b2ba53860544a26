"""A job as files: written before anything is sent, and enough to send it and read its result."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, qpy
from qiskit.circuit import ParameterVector
from qiskit.exceptions import QiskitError

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.circuits.flips import undo_flips
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.devices import costs
from qiskit_tdesign.ensembles.sources import FINAL_REGISTER
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.progress import progress
from qiskit_tdesign.runners.aer.ideal import noiseless_output, output_of
from qiskit_tdesign.runners.jobs import read_pub, tally
from qiskit_tdesign.runs.experiments import Experiment, Prepared
from qiskit_tdesign.runs.records import damaged
from qiskit_tdesign.runs.store import (
    PlannedJob,
    RunDirectory,
    job_file,
)
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.storage import ARCHIVE_FAULTS, atomic_write, make_folder


class Pub(NamedTuple):
    """A measured circuit over every patch, and its parameters' values (rows, parameters)."""

    circuit: QuantumCircuit
    values: Floats


def write_jobs(experiment: Experiment, folder: Path) -> list[PlannedJob]:
    """Compile the whole experiment into jobs within the service's limits, one at a time."""
    make_folder(job_file(folder, 0, "").parent)
    waiting = costs.cost_model(experiment).jobs(experiment.num_circuits, experiment.shots)
    delay = costs.rep_delay(experiment.device)
    jobs: list[PlannedJob] = []
    with progress("Preparing jobs", experiment.num_circuits) as advance:
        while waiting:
            rows = waiting.pop(0)
            patches = [experiment.prepare(patch, rows) for patch in range(len(experiment.patches))]
            pubs = list(_side_by_side(patches, experiment.rows_per_circuit))
            per_shot = sum(
                len(pub.values) * (delay + costs.shot_duration(pub.circuit, experiment.device))
                for pub in pubs
            )
            seconds = costs.job_seconds(per_shot * experiment.shots_per_row)
            if _fits(pubs) and seconds <= costs.MAX_JOB_SECONDS:
                _write(experiment, folder, len(jobs), rows, patches, pubs)
                jobs.append(PlannedJob(start=rows.start, stop=rows.stop, seconds=seconds))
                advance(len(rows))
            elif len(rows) > 1:  # The split went by the first few circuits, and these are larger.
                waiting[:0] = [rows[: len(rows) // 2], rows[len(rows) // 2 :]]
            else:
                raise TDesignError(f"Circuit {rows.start} is too large for a job. Make it smaller.")
    return jobs


def read_pubs(run: RunDirectory, job: int) -> list[Pub]:
    """Return what a job sends."""
    arrays = _read_arrays(run, job)
    file = job_file(run.path, job, ".qpy")
    try:
        encoded = file.read_bytes()
        # QPY has no check of its own, and damage to it can be another valid circuit.
        if zlib.crc32(encoded) != arrays["circuits_crc"]:
            raise damaged(file)
        circuits = qpy.load(io.BytesIO(encoded))
    except OSError as error:
        raise damaged(file) from error
    except QiskitError as error:
        raise TDesignError(f"This Qiskit cannot read {file}: {error.message}") from error
    return [Pub(circuit, arrays[f"values_{pub}"]) for pub, circuit in enumerate(circuits)]


def counts_of(run: RunDirectory, job: int, result: Any, job_id: str) -> list[Counts]:
    """Return each patch's counts from a job's result."""
    record, arrays = run.record, _read_arrays(run, job)
    sizes = arrays["rows"].tolist()
    if len(result) != len(sizes):
        raise TDesignError(f"Job {job_id} has {len(result)} results for {len(sizes)} PUBs sent.")
    pubs = read_pubs(run, job) if record.monitored else None
    found = []
    for patch, metadata in enumerate(record.patches):
        flips, qubits = arrays[f"flips_{patch}"], arrays[f"qubits_{patch}"]
        shots = []
        for pub, size in enumerate(sizes):
            final, registers = _register(patch, len(record.patches)), []
            if pubs is not None:
                *registers, last = pubs[pub].circuit.cregs
                final = last.name
            shots.append(read_pub(result[pub].data, final, registers, size))
        rng = np.random.default_rng(stream(record.seed, "records", patch, job))
        table, records = tally(shots, flips, qubits.shape[1], record.shots, rng)
        ideal = arrays.get(f"ideal_{patch}")
        if pubs is not None:
            metadata = metadata | {"post_selected": True}
            blocks = [_first_mask(pub, qubits.shape[1], flips.shape[1]) for pub in pubs]
            flipped = noiseless_output(blocks, records)
            ideal = None if flipped is None else undo_flips(flipped, flips[:, 0])
        metadata = metadata | {"job_ids": [job_id]}
        found.append(Counts(table, ideal=ideal, qubits=qubits, metadata=metadata))
    return found


def _register(patch: int, num_patches: int) -> str:
    return FINAL_REGISTER if num_patches == 1 else f"{FINAL_REGISTER}{patch}"


def _side_by_side(patches: Sequence[Prepared], rows_per_circuit: int) -> Iterator[Pub]:
    columns = [patch.physical for patch in patches]
    if len(columns) == 1:
        yield from (Pub(block.circuit(), block.values) for block in columns[0])
        return
    if any(len(blocks) > 1 for blocks in columns):
        columns = [
            [each for b in blocks for each in b.split(rows_per_circuit)] for blocks in columns
        ]
    for blocks in zip(*columns, strict=True):
        circuit = QuantumCircuit(max(block.body.num_qubits for block in blocks))
        for patch, block in enumerate(blocks):
            # Patches' templates share parameter names. These also sort in the patches' order.
            own = ParameterVector(f"patch{patch:04}", block.body.num_parameters)
            circuit.compose(block.body.assign_parameters(list(own)), inplace=True, copy=False)
        circuit.barrier([qubit for block in blocks for qubit in block.measured])
        for patch, block in enumerate(blocks):
            register = ClassicalRegister(len(block.measured), _register(patch, len(blocks)))
            circuit.add_register(register)
            circuit.measure(block.measured, register)
        yield Pub(circuit, np.hstack([block.values for block in blocks]))


def _fits(pubs: Sequence[Pub]) -> bool:
    size = len(costs.encode([pub.circuit for pub in pubs])) + sum(p.values.nbytes for p in pubs)
    operations = sum(len(pub.values) * costs.busiest_qubit(pub.circuit) for pub in pubs)
    return size <= costs.MAX_JOB_BYTES and operations <= costs.MAX_OPERATIONS_PER_QUBIT


def _write(
    experiment: Experiment,
    folder: Path,
    job: int,
    rows: range,
    patches: Sequence[Prepared],
    pubs: Sequence[Pub],
) -> None:
    arrays: dict[str, Any] = {f"values_{number}": pub.values for number, pub in enumerate(pubs)}
    arrays["rows"] = [len(pub.values) for pub in pubs]
    for patch, prepared in enumerate(patches):
        arrays |= {f"flips_{patch}": prepared.flips, f"qubits_{patch}": prepared.qubits}
        ideal = output_of(experiment.patches[patch].workload, rows)
        if ideal is not None:
            arrays[f"ideal_{patch}"] = ideal
    encoded = costs.encode([pub.circuit for pub in pubs])
    arrays |= {"circuits_crc": zlib.crc32(encoded), "num_arrays": len(arrays) + 2}
    with atomic_write(job_file(folder, job, ".npz")) as file:
        np.savez(file, **arrays)
    with atomic_write(job_file(folder, job, ".qpy")) as file:
        file.write(encoded)


def _read_arrays(run: RunDirectory, job: int) -> dict[str, Any]:
    file = job_file(run.path, job, ".npz")
    try:
        with zipfile.ZipFile(file) as archive:  # Each member whole, so that its CRC is checked.
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
    except ARCHIVE_FAULTS as error:
        raise damaged(file) from error
    if arrays.get("num_arrays") != len(arrays):
        raise damaged(file)
    return arrays


def _first_mask(pub: Pub, num_qubits: int, rows_per_circuit: int) -> Block:
    body = pub.circuit.copy()
    measured = tuple(body.find_bit(each.qubits[0]).index for each in body.data[-num_qubits:])
    del body.data[-num_qubits:]
    return Block(body, measured, pub.values[::rows_per_circuit])
