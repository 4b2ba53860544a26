"""JSON and printed Python values, as data. Nothing is evaluated."""

import json
import re
from collections import Counter
from typing import Any

from pydantic_core import from_json, to_json  # Twice as fast as json, and nesting is bounded.

# An outcome as a key, which tells damaged counts from other text with braces.
MAY_HOLD_COUNTS = re.compile(r"""(?:[01]\\*['"]\)?|[01,][)\]]['"]?|[{,]\s*\d+)\s*:\s*(?:\d|np\.)""")

# Larger files come from programs, which do not repeat keys.
_EDITABLE_BYTES = 2**20
_NUMPY_SCALAR = re.compile(r"np\.(?:u?int\d*|float\d*|str_)\(([^()]{1,4200})\)")
# Whatever Python prints in another way than JSON.
_TOKEN = re.compile(
    r"""(?=['"(),#\dA-Za-z-])(?:
      (?P<text> '(?:[^'\\\n]|\\.)*+' | "(?:[^"\\\n]|\\.)*+" )
    | (?P<key> \([^()"\n]{0,9000}+\) | (?<![\w.])-?\d[\d.e-]{0,24}+ ) (?=\s*:)
    | (?P<call> \b(?:Counter|Counts|OrderedDict|array|tensor)\( )
    | \b(?:True|False|None)\b | [()']
    | (?P<spare> ,\s*(?:dtype|requires_grad)=\w+ | ,(?=\s*[)\]}]) | \#.* )
    )""",
    re.VERBOSE,
)
_WORDS = {"True": "true", "False": "false", "None": "null", "'": '"'}


class RepeatedKeyError(ValueError):
    """What pasting can leave in a dict. Parsers would keep only the last of the two."""


def parse(text: str) -> Any:
    """Parse JSON or a printed Python value, raising ValueError with the line and column."""
    try:
        value = from_json(text)
    except ValueError:
        value = from_json(text := _as_json(text))
    # A key that was lost takes its colon with it.
    if len(text) <= _EDITABLE_BYTES and to_json(value).count(b":") < text.count(":"):
        json.loads(text, object_pairs_hook=_refuse_repeats)
    return value


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    for key, times in Counter(key for key, _ in pairs).most_common(1):
        if times > 1:
            raise RepeatedKeyError(f"The key {key[:80]!r} stands twice in one dict. Rename one.")


def _as_json(printed: str) -> str:
    closings: list[str] = []

    def translate(token: re.Match[str]) -> str:
        text, kind = token[0], token.lastgroup
        if kind == "text":
            inner = text[1:-1].replace("\\'", "'").replace("\\x", "\\u00")
            return '"' + (inner.replace('"', '\\"') if text[0] == "'" else inner) + '"'
        if kind == "key":  # An int becomes hex, which cannot pass for bits.
            return f'"{hex(int(text)) if text.isdigit() else text}"'
        if text.endswith("("):
            closings.append("" if kind else "]")
            return "" if kind else "["
        return (
            closings.pop() if text == ")" and closings else "" if kind else _WORDS.get(text, text)
        )

    return _TOKEN.sub(translate, _NUMPY_SCALAR.sub(r"\1", printed))
