"""Limits, and checks of the numbers that users pass in."""

from numbers import Integral, Real

from qiskit_tdesign.errors import TDesignError

MIN_QUBITS = 2
# Up to here counts are a table of every outcome. Wider ones list the outcomes that were seen.
MAX_QUBITS = 14
MAX_WIDE_QUBITS = 1024
MAX_WIDE_CIRCUITS = 2**18
# Measured or not.
MAX_TOTAL_QUBITS = 4096
# An unbiased fourth moment takes four shots of one circuit.
MIN_SHOTS = 4
MAX_SHOTS = 10**9
# Circuits × outcomes held at once: 131,072 circuits at 14 qubits, 2 million at 10.
MAX_TABLE_CELLS = 2**31
DEFAULT_MAX_QPU_SECONDS = 300


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int, or refuse it by `name` if it is not whole or out of range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    wanted = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise TDesignError(f"{name} must be a whole number {wanted}, not {value!r}.")


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float, or refuse it by `name` if it is outside [low, high]."""
    if isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high:
        return float(value)
    raise TDesignError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def check_levels(alpha: object, tolerance: object) -> None:
    """Refuse a false-alarm rate or a resolution that makes no sense."""
    real_number("alpha", alpha, 1e-9, 0.5)
    real_number("tolerance", tolerance, 1e-4, 1)


def check_seconds(name: str, value: object) -> float:
    """Return a time limit, which may be infinite, as a float."""
    return real_number(name, value, 0, float("inf"))


def check_width(num_qubits: int, most: int = MAX_WIDE_QUBITS) -> None:
    """Refuse a width that cannot be analysed, or that is past the `most` for some other job."""
    if not MIN_QUBITS <= num_qubits <= most:
        excess = "Too many" if num_qubits > most else "Too few"
        job = "the analysis" if most == MAX_WIDE_QUBITS else "this"
        raise TDesignError(
            f"{excess} qubits: got {num_qubits}, and {job} takes {MIN_QUBITS} to {most:,} "
            "measured qubits."
        )


def check_shots(shots: object) -> int:
    """Return the shots per circuit as an int, or refuse too few to estimate a fourth moment."""
    if isinstance(shots, Integral) and int(shots) < MIN_SHOTS:
        raise TDesignError(
            f"Too few shots: a fourth moment takes at least {MIN_SHOTS} shots of each circuit, "
            f"not {shots}."
        )
    return whole_number("shots", shots, MIN_SHOTS, MAX_SHOTS)


def most_circuits(num_qubits: int) -> int:
    """Return how many circuits' counts can be held at a width."""
    return MAX_TABLE_CELLS >> num_qubits if num_qubits <= MAX_QUBITS else MAX_WIDE_CIRCUITS


def check_table_size(num_circuits: int, num_qubits: int, widest: int = MAX_WIDE_QUBITS) -> None:
    """Refuse counts too large to hold, before they are allocated."""
    check_width(num_qubits, widest)
    if num_circuits > (most := most_circuits(num_qubits)):
        raise TDesignError(
            f"Too many circuits: {num_circuits:,} of {num_qubits} qubits is past the limit of "
            f"{most:,} at that width. Use fewer circuits."
        )
