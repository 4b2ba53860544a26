"""The error behind every refusal."""

from collections.abc import Iterator
from contextlib import contextmanager


class TDesignError(Exception):
    """A refusal. Its message names the cause and the way out."""


class InexpressibleError(Exception):
    """The engine has no steps for some circuits, which are then Aer's to run."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Say where a refusal arose."""
    try:
        yield
    except TDesignError as error:
        raise TDesignError(f"{place}: {error}") from None


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turn whatever a library raises over a user's circuits into a refusal."""
    try:
        yield
    except (TDesignError, MemoryError):
        raise
    except Exception as error:
        raise TDesignError(f"{what}: {getattr(error, 'message', error)}") from error
