"""The Runtime Sampler's options, pinned where they would change what the counts mean."""

import dataclasses
from typing import Any


def pinned_options(sampler: Any = None) -> dict[str, Any]:
    """Return options for a new client-side Sampler, as plain JSON values.

    Twirling and dynamical decoupling are off unless the user's own sampler turns them on.
    """
    given = _given(sampler)
    twirling = given.get("twirling", {})
    decoupling = given.get("dynamical_decoupling", {})
    execution = given.get("execution", {})
    environment = given.get("environment", {})
    return {
        "twirling": twirling
        | {name: bool(twirling.get(name)) for name in ("enable_gates", "enable_measure")},
        "dynamical_decoupling": decoupling | {"enable": bool(decoupling.get("enable"))},
        "execution": {
            "init_qubits": True,
            "meas_type": "classified",
            "rep_delay": execution.get("rep_delay"),
        },
        "environment": {
            "job_tags": list(environment.get("job_tags") or ()),
            "private": bool(environment.get("private")),
        },
    }


def summary(options: dict[str, Any]) -> dict[str, Any]:
    """Return what a report should say of these options."""
    return {
        "twirl_gates": options["twirling"]["enable_gates"],
        "twirl_measurements": options["twirling"]["enable_measure"],
        "dynamical_decoupling": options["dynamical_decoupling"]["enable"],
        "rep_delay": options["execution"]["rep_delay"],
    }


def _given(sampler: Any) -> dict[str, dict[str, Any]]:
    given = {}
    for group in ("twirling", "dynamical_decoupling", "execution", "environment"):
        options = getattr(getattr(sampler, "options", None), group, None)
        if dataclasses.is_dataclass(options):  # The server-side Sampler's, which may be Unset.
            fields = vars(options).items()
            given[group] = {k: v for k, v in fields if isinstance(v, int | float | str | list)}
        elif options is not None:
            given[group] = options.model_dump(mode="json")
    return given
