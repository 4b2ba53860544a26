"""What reports, sweeps and surveys share: versioned JSON, saving by suffix, and printing."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.storage import RESULT_SUFFIXES, Format, PathLike, atomic_write, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(ABC):
    """An answer that can be printed, drawn, saved and loaded."""

    FORMAT: ClassVar[Format]

    @abstractmethod
    def _fields(self) -> dict[str, Any]:
        """Return the saved record without its header."""

    @classmethod
    @abstractmethod
    def _from_fields(cls, record: dict[str, Any]) -> Self:
        """Read a record of this format. Damage may raise KeyError, TypeError or ValueError."""

    @abstractmethod
    def to_html(self) -> str:
        """Return one self-contained page."""

    @abstractmethod
    def plot(self) -> "Figure":
        """Draw a Matplotlib figure."""

    def to_dict(self) -> dict[str, Any]:
        """Return the versioned record that `to_json` writes."""
        return self.FORMAT.header | self._fields()

    @classmethod
    def from_dict(cls, record: Any) -> Self:
        """Read what `to_dict` wrote."""
        cls.FORMAT.check(record, "The text")
        try:
            loaded = cls._from_fields(record)
            str(loaded)  # Figures that do not fit together fail here, and not in use.
        except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise cls._unreadable(error) from error
        return loaded

    def to_json(self) -> str:
        """Return everything, counts included, as versioned JSON."""
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read what `to_json` wrote."""
        try:
            record = json.loads(text)
        except (TypeError, ValueError, RecursionError) as error:
            raise cls._unreadable(error) from error
        return cls.from_dict(record)

    def save(self, path: PathLike) -> None:
        """Write a .json file that loads back equal, an .html page, or a .png, .svg or .pdf."""
        suffix = Path(path).suffix.lower()
        if suffix not in RESULT_SUFFIXES:
            endings = ", ".join(RESULT_SUFFIXES)
            raise TDesignError(f"Cannot tell the format of {path}: end it in one of {endings}.")
        if suffix in (".json", ".html"):
            write_text(path, self.to_json() if suffix == ".json" else self.to_html())
            return
        from matplotlib import pyplot

        figure = self.plot()
        pyplot.close(figure)
        with atomic_write(path) as file:
            figure.savefig(file, format=suffix[1:], dpi=150)

    @classmethod
    def _unreadable(cls, error: Exception) -> TDesignError:
        kind = cls.FORMAT.kind
        return TDesignError(
            f"The text is not a {kind}'s JSON ({error}). Pass a saved {kind}'s contents."
        )

    def _repr_mimebundle_(self, **wanted: Any) -> dict[str, str]:
        # IPython would prefer a subclass's __repr__ to a _repr_pretty_ inherited from here.
        return {"text/plain": str(self)}
