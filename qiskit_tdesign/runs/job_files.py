"""A job as files: written before anything is sent, and enough to send it and read its result."""

import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qiskit.exceptions import QiskitError

from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.circuits.encoding import decode, encode
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.jobs import Job, Readout
from qiskit_tdesign.runs.layout import job_file
from qiskit_tdesign.runs.records import JOB_FORMAT, History, RunRecord, damaged, write_record
from qiskit_tdesign.seeding import stream
from qiskit_tdesign.storage import ARCHIVE_FAULTS, atomic_write, make_folder
from qiskit_tdesign.unpacking import read_arrays


def write_job(folder: Path, number: int, job: Job) -> None:
    """Save a job, with its ideal output, so that no failure in that can come after paying."""
    arrays: dict[str, Any] = {f"values_{at}": block.values for at, block in enumerate(job.blocks)}
    arrays["rows"] = list(map(len, job.blocks))
    for patch, readout in enumerate(job.readouts):
        arrays |= {f"flips_{patch}": readout.flips, f"qubits_{patch}": readout.qubits}
        if (ideal := readout.ideal()) is not None:
            arrays[f"ideal_{patch}"] = ideal
    encoded = encode([block.circuit() for block in job.blocks])
    arrays |= {"circuits_crc": zlib.crc32(encoded), "num_arrays": len(arrays) + 2}
    make_folder(job_file(folder, number, "").parent)
    with atomic_write(job_file(folder, number, ".npz")) as file:
        np.savez(file, **arrays)
    with atomic_write(job_file(folder, number, ".qpy")) as file:
        file.write(encoded)
    write_record(job_file(folder, number, ".json"), History(attempts=[]), JOB_FORMAT)


def read_job(folder: Path, record: RunRecord, number: int) -> Job:
    """Read what `write_job` saved."""
    file = job_file(folder, number, ".npz")
    try:
        arrays = read_arrays(file)
        if arrays.get("num_arrays") != len(arrays):
            raise damaged(file)
        file = file.with_suffix(".qpy")
        # QPY has no check of its own, and damage to it can be another valid circuit.
        if zlib.crc32(encoded := file.read_bytes()) != arrays["circuits_crc"]:
            raise damaged(file)
        circuits = decode(encoded)
    except ARCHIVE_FAULTS as error:
        raise damaged(file) from error
    except QiskitError as error:
        raise TDesignError(f"This Qiskit cannot read {file}: {error.message}") from error
    plan = record.jobs[number]
    patches = len(record.patches) if plan.patch is None else 1
    return Job(
        [Block.of_circuit(c, arrays[f"values_{at}"], patches) for at, c in enumerate(circuits)],
        [
            Readout(
                arrays[f"flips_{at}"], arrays[f"qubits_{at}"], partial(arrays.get, f"ideal_{at}")
            )
            for at in range(patches)
        ],
        record.shots,
        np.random.default_rng(stream(record.seed, "shots", plan.patch or 0, plan.start)),
        plan.seconds,
    )
