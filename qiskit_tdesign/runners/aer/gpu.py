"""Aer on a GPU: its options, and a check of its answers against the CPU's."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit_aer import AerSimulator

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.circuits.blocks import Block
from qiskit_tdesign.errors import TDesignError

Options = dict[str, Any]

_BATCHING = ("runtime_parameter_bind_enable", "batched_shots_gpu")
# In total variation: far above the rounding of single precision, far below any real fault.
_EXACT_TOLERANCE = 1e-3
_SAMPLED_TOLERANCE_SIGMAS = 6


def check_available(kind: str) -> None:
    """Refuse a GPU that Aer cannot use."""
    if kind != "CPU" and (fault := gpu_fault()):
        raise TDesignError(f'Aer sees no GPU. {fault} Or use device="cpu" (--device cpu).')


@cache
def gpu_fault() -> str:
    """Say why Aer cannot simulate on a GPU here, or return nothing if it can."""
    if "GPU" not in AerSimulator().available_devices():
        return (
            "It needs an NVIDIA card, CUDA 12, and qiskit-aer-gpu in place of qiskit-aer: "
            "pip uninstall qiskit-aer && pip install qiskit-aer-gpu."
        )
    # The build lists a GPU whether or not there is a card, so only a run can tell.
    try:
        works = (
            AerSimulator(device="GPU")
            .run(QuantumCircuit(1).measure_all(inplace=False))
            .result()
            .success
        )
    except (RuntimeError, QiskitError):
        works = False
    return "" if works else "Its GPU build is installed, but finds no working card: see nvidia-smi."


def on_cpu(options: Options) -> Options:
    """Return the options of the same simulator on the CPU."""
    return options | dict.fromkeys((*_BATCHING, "cuStateVec_enable"), False) | {"device": "CPU"}


def cross_checked(
    options: Options,
    blocks: Sequence[Block],
    run: Callable[[Options, Sequence[Block]], Floats | Ints],
) -> Options:
    """Return the GPU's fastest options that agree with the CPU on a few of the circuits.

    Args:
        options: Those that the user gave.
        blocks: A whole call's circuits, since batching goes wrong only in batches.
        run: Gives circuits' probabilities or, where those cannot be had, their counts.
    """
    singles = [single for block in blocks for single in block.split()]
    picked = sorted({0, len(singles) // 2, len(singles) - 1})
    reference = run(on_cpu(options), [singles[row] for row in picked])
    for batching in (True, False):
        candidate = options | dict.fromkeys(_BATCHING, batching)
        if agree(run(candidate, blocks)[picked], reference):
            if not batching:
                warnings.warn(
                    "With runtime binding and batching the GPU disagreed with the CPU, so this "
                    "run goes without them.",
                    stacklevel=2,
                )
            return candidate
    raise TDesignError(
        "The GPU's results disagree with the CPU's on the same circuits, so they cannot be "
        'trusted. Use one GPU (CUDA_VISIBLE_DEVICES=0) or device="cpu".'
    )


def agree(first: Floats | Ints, second: Floats | Ints) -> bool:
    """Whether two tables of probabilities, or of counts with equal shots, are of one law."""
    if first.shape != second.shape:
        return False
    difference, total = first.astype(float) - second, first.astype(float) + second
    if first.dtype.kind == "f":
        return bool((np.abs(difference).sum(axis=1) / 2 <= _EXACT_TOLERANCE).all())
    # Given its total, each cell is a fair coin's split: mean 0, variance 2 (1 - 1 / total).
    seen = total > 0
    excess = np.sum(difference[seen] ** 2 / total[seen] - 1)
    return bool(excess <= _SAMPLED_TOLERANCE_SIGMAS * np.sqrt(2 * np.sum(1 - 1 / total[seen])))
