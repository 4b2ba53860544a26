"""Text on its way to a terminal, which must show it and not obey it."""

import sys


def printable(text: object) -> str:
    """Return `text` with control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def note(message: str) -> None:
    """Write a message of one or more lines to standard error."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)
