"""Aer on a GPU: its options, and a check of its answers against the CPU's."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from qiskit_aer import AerSimulator

from qiskit_tdesign.arrays import Floats, Ints
from qiskit_tdesign.devices.device import Device
from qiskit_tdesign.errors import TDesignError

_BATCHING = ("runtime_parameter_bind_enable", "batched_shots_gpu")
# In total variation: far above the rounding of single precision, far below any real fault.
_EXACT_TOLERANCE = 1e-3
_SAMPLED_TOLERANCE_SIGMAS = 6


def wants_gpu(device: Device) -> bool:
    """Whether the user asked Aer for a GPU."""
    return bool(device.aer_options.get("device", "CPU") != "CPU")


def check_available(kind: str) -> None:
    """Refuse a GPU that this build of Aer does not have."""
    if kind != "CPU" and kind not in available_devices():
        raise TDesignError(
            "Aer sees no GPU. It needs an NVIDIA card, CUDA 12, and qiskit-aer-gpu in place of "
            "qiskit-aer: pip uninstall qiskit-aer && pip install qiskit-aer-gpu. "
            'Or use device="CPU" (--device cpu).'
        )


def available_devices() -> tuple[str, ...]:
    """Return the devices that Aer can simulate on."""
    return tuple(AerSimulator().available_devices())


def on_cpu(device: Device) -> Device:
    """Return the same simulator on the CPU."""
    options = device.aer_options | dict.fromkeys((*_BATCHING, "cuStateVec_enable"), False)
    return replace(device, aer_options=options | {"device": "CPU"})


def cross_checked(
    device: Device, run: Callable[[Device], Floats | Ints], reference: Floats | Ints
) -> Device:
    """Return the GPU with its fastest options that agree with the CPU.

    Args:
        device: The simulator that the user gave.
        run: Gives a few circuits' probabilities or, where those cannot be had, their counts.
        reference: The same from the CPU.
    """
    for batching in (True, False):
        options = device.aer_options | dict.fromkeys(_BATCHING, batching)
        candidate = replace(device, aer_options=options)
        if agree(run(candidate), reference):
            if not batching:
                warnings.warn(
                    "With runtime binding and batching the GPU disagreed with the CPU, so this "
                    "run goes without them.",
                    stacklevel=2,
                )
            return candidate
    raise TDesignError(
        "The GPU's results disagree with the CPU's on the same circuits, so they cannot be "
        'trusted. Use one GPU (CUDA_VISIBLE_DEVICES=0) or device="CPU".'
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
