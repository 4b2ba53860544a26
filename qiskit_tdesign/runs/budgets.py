"""Holding jobs to `max_qpu_seconds`: by their estimates first, then by their own time limits."""

import math
from collections.abc import Sequence

from qiskit_tdesign.devices.costs import Tariff
from qiskit_tdesign.errors import TDesignError


def time_limits(estimates: Sequence[float], tariff: Tariff, budget: float) -> list[int]:
    """Share a budget between jobs as their time limits, or refuse it if any would lack headroom."""
    reserved = list(map(tariff.reserved, estimates))
    needed = tariff.idle_seconds + sum(reserved)
    if estimates and needed > budget:
        seconds = math.ceil(tariff.idle_seconds + sum(estimates))
        room = f", and needs {math.ceil(needed):,} s since a job that overruns gives nothing"
        raise TDesignError(
            f"This would take about {seconds:,} s of QPU time{room * (tariff.headroom > 1)}: over "
            f"max_qpu_seconds={budget:g}. Nothing was submitted. Use fewer circuits or shots "
            "(`plan` says how few will do), or raise max_qpu_seconds."
        )
    if max(reserved, default=0) > tariff.time_limit:
        raise TDesignError(
            f"max_execution_time={tariff.time_limit} would stop a job that needs {max(reserved):,} "
            "s, with nothing to show for it. Nothing was submitted. Raise it or leave it unset: "
            "max_qpu_seconds limits the whole run."
        )
    shared = budget - tariff.idle_seconds
    return [int(min(tariff.time_limit, shared * each / sum(reserved))) for each in reserved]
