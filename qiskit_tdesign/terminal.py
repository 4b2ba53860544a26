"""Text on its way to a terminal, which must show it and not obey it."""

import sys
from collections.abc import Iterable, Sequence


def printable(text: object) -> str:
    """Return `text` with control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def note(message: str) -> None:
    """Write a message of one or more lines to standard error."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def table(rows: Iterable[Sequence[str]], *, markdown: bool = False) -> str:
    """Return rows of plain text in aligned columns, the first row being the headings."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    headings, *body = rows
    grid = Table(*headings, box=box.MARKDOWN if markdown else None, pad_edge=markdown)
    for row in body:
        grid.add_row(*row)
    # Wide enough never to wrap, whatever the terminal.
    console = Console(width=10**6, markup=False, emoji=False, legacy_windows=False)
    options = console.options.update(no_wrap=True)
    options.encoding = "utf-8"
    lines = console.render_lines(grid, options, pad=False)
    return "\n".join("".join(each.text for each in line).rstrip() for line in lines).strip("\n")
