"""A table as rows of text, which the page and LaTeX each set in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from twinsim.figures.view import View

NO_VALUE = "–"


class Column(NamedTuple):
    name: str
    # A key names a row, and the page can filter by it. A verdict is a key that is shown as a badge.
    kind: Literal["key", "verdict", "number", "text", "code"] = "key"
    alias: str = ""  # its name in the config, which a search also takes


class Cell(NamedTuple):
    text: str = ""
    error: str = ""
    mark: str = ""  # of its footnotes, with commas between


@dataclass
class TextTable:
    columns: list[Column]
    rows: list[list[Cell]]
    notes: dict[str, str] = field(default_factory=dict)  # the footnotes, by mark
    omitted: str = ""  # a sentence, if rows were left out

    @staticmethod
    def from_text(columns: list[Column], rows: list[list[str]], omitted: str = "") -> "TextTable":
        """Return a table with no errors or footnotes, and no column that is blank throughout."""
        used = [i for i in range(len(columns)) if any(row[i] for row in rows)]
        cells = [[Cell(row[i]) for i in used] for row in rows]
        return TextTable([columns[i] for i in used], cells, omitted=omitted)

    def cells_in(self, column: int) -> list[Cell]:
        return [row[column] for row in self.rows]


def factor_columns(view: View, names: Sequence[str]) -> list[Column]:
    """Return a key column for each of these grid columns."""
    return [Column(view.labels(name), alias=name) for name in names]
