"""Rows of text as a table for a terminal."""

import itertools
from collections.abc import Collection, Sequence


def as_table(rows: Sequence[Sequence[str]], sides: str, hidden: Collection[int] = ()) -> str:
    """`sides` has `<` or `>` for each column. A cell may have several lines."""
    shown = [at for at in range(len(sides)) if at not in hidden]
    cells = ([row[at].split("\n") for at in shown] for row in rows)
    lines = [line for row in cells for line in itertools.zip_longest(*row, fillvalue="")]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    formats = [f"{sides[at]}{width}" for at, width in zip(shown, widths, strict=True)]
    return "\n".join("  ".join(map(format, line, formats)).rstrip() for line in lines)
