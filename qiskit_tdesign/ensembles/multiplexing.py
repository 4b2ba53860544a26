"""The order of controls in a uniformly controlled gate."""


def gray_controls(target: int) -> list[int]:
    """Return the 2^target − 1 controls that walk through every parity of the qubits below.

    Nearer qubits come up more often, which keeps routing on a chain cheap.
    """
    return [target - (step & -step).bit_length() for step in range(1, 2**target)]
