"""R code as its words and signs, without comments and spacing. This needs no R."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
    (?P<comment> \#[^\n]* )
    | (?P<raw> [rR](?P<quote>["'])(?P<dashes>-*)(?:
        \(.*?\)(?P=dashes)(?P=quote) | \[.*?\](?P=dashes)(?P=quote) | \{.*?\}(?P=dashes)(?P=quote)
      ))
    | (?P<text> "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' )
    | (?P<number> (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L? )
    | (?P<name> [\w.]+ | `(?:\\.|[^`\\])+` )
    | (?P<sign> %[^%\n]*% | :::? | := | <<- | <- | ->> | -> | [<>=!]=
        | && | \|\| | \|> | \*\* | \S )
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str  # "name", "number", "text", "raw" for a raw string, or "sign"
    text: str
    line: int  # on which it starts, counted from 1


def tokens(code: str) -> Iterator[Token]:
    """Yield the tokens of R code. A string, with any `#` or line break in it, is one token."""
    line, counted = 1, 0
    for found in _TOKEN.finditer(code):
        line += code.count("\n", counted, found.start())
        counted = found.start()
        if found.lastgroup != "comment":
            yield Token(found.lastgroup or "", found[0], line)


def code_lines(code: str) -> dict[int, str]:
    """Return each line that holds code, by its number, with one space between its tokens."""
    lines: dict[int, list[str]] = {}
    for token in tokens(code):
        lines.setdefault(token.line, []).append(token.text)
    return {number: " ".join(texts) for number, texts in lines.items()}
