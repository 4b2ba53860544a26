"""Which runner takes a backend. Each module in this package that has `recognise` is asked."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from qiskit.primitives import BackendSamplerV2, BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qiskit_tdesign import runners
from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.runners.aer.gpu import check_available
from qiskit_tdesign.runners.base import Given, Runner
from qiskit_tdesign.runners.ibm.options import is_runtime, is_runtime_primitive

# These take whatever no other module knows better.
_ASKED_LAST = ("aer", "backends", "samplers")


def runner_for(backend: Any, *, gpu: bool = False) -> Runner:
    """Return the runner of a BackendV2, a V2 sampler, a Runtime Executor or an empty `Given`."""
    if isinstance(backend, Runner):
        return backend
    if gpu:
        check_available("GPU")
    given = _unwrapped(backend)._replace(gpu=gpu)
    names = [module.name for module in iter_modules(runners.__path__)]
    modules = (_module(name) for name in sorted(names, key=_ASKED_LAST.__contains__))
    found: Runner = next(
        filter(None, (m.recognise(given) for m in modules if hasattr(m, "recognise")))
    )
    return found


def module_of(runner: Runner) -> str:
    """Return the name under which `reopener` looks for a runner."""
    return type(runner).__module__.removeprefix(f"{runners.__name__}.").partition(".")[0]


def reopener(module: str) -> Callable[[str, dict[str, Any], Any], Runner] | None:
    """Return the `reopen` of a module that can get at a run's jobs without the user's backend."""
    known = module in [each.name for each in iter_modules(runners.__path__)]
    return getattr(_module(module), "reopen", None) if known else None


def _module(name: str) -> Any:
    return import_module(f"{runners.__name__}.{name}")


def _unwrapped(thing: Any) -> Given:
    if isinstance(thing, Given):
        return thing
    if isinstance(thing, BackendV2):
        return Given(thing)
    if isinstance(thing, AerSampler):
        # from_backend() builds a simulator without the options that the sampler still shows.
        options = thing.options.backend_options | thing.options.run_options
        return Given(thing._backend, thing, options)
    if isinstance(thing, BackendSamplerV2):
        return Given(thing.backend, thing, thing.options.run_options or {})
    if is_runtime_primitive(thing):
        return Given(thing.backend(), thing)
    if isinstance(thing, BaseSamplerV2):
        return Given(None, thing)
    if isinstance(thing, type):
        raise TDesignError(f"Pass an instance, {thing.__name__}(), not the class itself.")
    raise TDesignError(
        f"The backend must be a BackendV2, such as AerSimulator(), or a V2 sampler, not "
        f"{type(thing).__name__}."
        + " For a Batch or Session, pass Sampler(mode=...)."
        * is_runtime(thing, "Session")
    )
