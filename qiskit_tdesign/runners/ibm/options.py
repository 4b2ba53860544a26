"""The Runtime Sampler's options, pinned where they would change what the counts mean."""

import dataclasses
import math
import sys
from functools import cached_property, partial
from typing import Any

from qiskit_tdesign.circuits.encoding import encode
from qiskit_tdesign.devices.costs import CostModel, Tariff, busiest_qubit
from qiskit_tdesign.errors import TDesignError, refusing
from qiskit_tdesign.runners.base import Runner
from qiskit_tdesign.runners.jobs import Job


class RuntimeRunner(Runner):
    """What the Runtime's options mean for a run's record and cost, on a device or in local mode."""

    @property
    def pinned(self) -> dict[str, Any]:
        """The options that every job has."""
        return self.settings.get("sampler_options") or pinned_options(self.given.sampler)

    def options(self, shots: int) -> dict[str, Any]:
        """Return what a report should say of them."""
        return {
            "twirl_gates": self.pinned["twirling"]["enable_gates"],
            "twirl_measurements": self.pinned["twirling"]["enable_measure"],
            "dynamical_decoupling": self.pinned["dynamical_decoupling"]["enable"],
            "rep_delay": self.pinned["execution"]["rep_delay"],
        }

    def identity(self) -> Any:
        """Add the details of twirling and decoupling, where those are on."""
        groups = (self.pinned[name] for name in ("twirling", "dynamical_decoupling"))
        active = [each for each in groups if any(v for k, v in each.items() if "enable" in k)]
        return super().identity(), active, self.pinned["execution"]

    @cached_property
    def tariff(self) -> Tariff:
        """IBM's, at the user's delay between shots and with any twirling."""
        tariff = dataclasses.replace(
            super().tariff, twirls=partial(_twirls, self.pinned["twirling"])
        )
        rep_delay = self.pinned["execution"]["rep_delay"]
        return tariff if rep_delay is None else dataclasses.replace(tariff, rep_delay=rep_delay)

    def estimate(self, job: Job) -> CostModel:
        """Go by what the client makes of the longest circuit, which it may also refuse."""
        if not any(value is True for value in self.options(job.shots).values()):
            return super().estimate(job)
        from qiskit_ibm_runtime import Sampler
        from qiskit_ibm_runtime.executor_sampler.prepare import prepare
        from samplomatic.serialization import samplex_to_json

        pub = max(job.blocks, key=lambda block: len(block.body.data)).rows(slice(1)).pub()
        options = Sampler(self.given.backend, self.pinned).options
        with refusing("Turn twirling or decoupling off, since the Sampler refuses these circuits"):
            (item,) = prepare([pub], options, job.shots_per_row, backend=self.given.backend)[
                0
            ].items
        recipe = samplex_to_json(item.samplex) if hasattr(item, "samplex") else ""
        growth = (len(encode([item.circuit])) + len(recipe)) / len(encode([pub[0]]))
        model = CostModel.of(job.blocks, job.masks, self.device.target, self.tariff, growth)
        dressing = busiest_qubit(item.circuit) / busiest_qubit(pub[0])
        return dataclasses.replace(model, operations=model.operations * dressing)


def is_runtime(thing: object, name: str, package: str = "") -> bool:
    """Whether this is of one of the client's classes. Nobody holds one before importing it."""
    module = sys.modules.get("qiskit_ibm_runtime" + package)
    return module is not None and isinstance(thing, getattr(module, name))


def is_runtime_primitive(thing: object) -> bool:
    """Whether this is the client's Executor or one of its Samplers."""
    kinds = [("Sampler", ""), ("Executor", ""), ("Sampler", ".server_side")]
    return any(is_runtime(thing, *kind) for kind in kinds)


def refuse_mock(backend: Any) -> None:
    """Refuse the backend behind IBM's dry runs."""
    if backend.is_mock or backend.name.startswith("mock_"):
        raise TDesignError(
            f"{backend.name} is a dry-run backend, whose results are random mock data. "
            "Use the device itself, or a fake backend such as FakeFez() to rehearse."
        )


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


def options_for(pinned: dict[str, Any], shots: int) -> dict[str, Any]:
    """Return the options of a job with so many shots of each row."""
    copies, each = _twirls(pinned["twirling"], shots)
    twirling = pinned["twirling"] | {"num_randomizations": copies, "shots_per_randomization": each}
    return pinned | {"twirling": twirling}


def _twirls(twirling: dict[str, Any], shots: int) -> tuple[int, int]:
    """Return the random copies of a row and the shots of each, as the user set them if they did."""
    if not (twirling["enable_gates"] or twirling["enable_measure"]):
        return 1, shots
    copies, each = (
        twirling.get(name) for name in ("num_randomizations", "shots_per_randomization")
    )
    if not isinstance(copies, int) and isinstance(each, int):
        copies = math.ceil(shots / each)
    elif not isinstance(copies, int):
        # The client would round up to 64 shots a copy. Near its number, one wastes fewer or none.
        usual = min(32, math.ceil(shots / 64))
        near = range(math.ceil(usual / 2), 2 * usual + 1)
        copies = min(near, key=lambda number: (-shots % number, abs(number - usual)))
    return copies, each if isinstance(each, int) else math.ceil(shots / copies)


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
