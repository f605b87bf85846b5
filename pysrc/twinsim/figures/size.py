"""The tests' size alone. On a scale that has room for power, 0.05 and 0.076 look the same."""

from twinsim.figures import lollipop, performance
from twinsim.figures.builder import CaptionedPlot, FigureBuilder, UnsuitedError
from twinsim.figures.view import View
from twinsim.figures.words import escaped


def draw(view: View) -> CaptionedPlot:
    """Draw the rejection rates of the scenarios in which the null holds."""
    if "rejection" not in view.main_measures:
        raise UnsuitedError("`rejection` is not among the main measures")
    builder = FigureBuilder(view)
    rows = builder.with_size_apart(builder.values(["rejection"]))
    rows = rows[rows["part"] == "Size"]
    if rows.empty:
        raise UnsuitedError("it does not have both a size and a power")
    rows = builder.unfold(rows)
    figure = performance if builder.view.grid.factors else lollipop
    return figure.of_rows(builder, rows, f" The null holds at {escaped(view.null_in_words)}.")
