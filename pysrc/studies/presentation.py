"""What the figures and findings of the bundled studies share.

Simulation workers import these modules too, so plotnine and pandas are imported only where used.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import Categorical, DataFrame, Series
    from plotnine import ggplot

Z = 1.96
LANGUAGES = {"python": "Python", "r": "R"}


def named(values: Series, names: Mapping[Any, str]) -> Categorical:
    """Values under their display names, in the order of `names`."""
    import pandas as pd

    return pd.Categorical(values.map(names), list(names.values()))


def labelled(values: Series, labels: Mapping[str, str]) -> Categorical:
    """Methods or targets under the config's labels, in the order in which they come."""
    return named(values, {value: labels[value] for value in values.unique()})


def panels(name: str, values: Series) -> Categorical:
    return named(values, {value: f"{name} = {value:g}" for value in sorted(set(values))})


def rows(summary: DataFrame, measure: str, **where: Any) -> DataFrame:
    """Python's rows for one measure, with the ends of a 95% interval as `low` and `high`."""
    for column, value in {"language": "python", "measure": measure, **where}.items():
        summary = summary[summary[column] == value]
    half = Z * summary["mcse"].fillna(0)
    low = summary["value"] - half
    return summary.assign(
        low=low if "bias" in measure or "difference" in measure else low.clip(lower=0),
        high=summary["value"] + half,
    )


def by_method() -> list[Any]:
    """Scales that tell methods apart by colour and, in print or where they coincide, by form."""
    import plotnine as p9

    from twinsim.figures.style import DASHES, PALETTE

    return [
        p9.scale_color_manual(PALETTE, name=" "),
        p9.scale_shape_manual(list("o^sDv"), name=" "),
        p9.scale_linetype_manual(DASHES, name=" "),
    ]


def over_exact(points: DataFrame, x: str, labels: Mapping[str, str], under: Any = None) -> ggplot:
    """Simulated `rows` as points with intervals, over lines through the exact values."""
    import plotnine as p9

    points = points.assign(method=labelled(points["method"], labels))
    return (
        p9.ggplot(points, p9.aes(x, "value", color="method"))
        + under
        + p9.geom_line(p9.aes(y="exact", linetype="method"), size=0.6)
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), size=0.4, show_legend=False)
        + p9.geom_point(p9.aes(shape="method"), fill="none", size=2.2, stroke=0.6)
        + by_method()
    )


def side_by_side(points: DataFrame, x: str, step: float) -> DataFrame:
    """Move the methods apart along a logarithmic `x`, where they would hide each other."""
    place = points["method"].factorize()[0]
    return points.assign(**{x: points[x] * step ** (place - place.max() / 2)})


def plain(breaks: Iterable[float]) -> list[str]:
    """Labels for a logarithmic axis: 0.01 and 100, not 1e-02 and 100.00."""
    return [f"{value:g}" for value in breaks]


def with_error(value: float, mcse: float, exact: float | None = None) -> str:
    """Such as "0.412 (0.003)", with the standard error in parentheses as in the report's tables."""
    from twinsim.report.numbers import beside, rounded

    text, error = rounded(value, mcse)
    text += f"\N{NO-BREAK SPACE}({error})" if error else ""
    return text if exact is None else f"{text} [exact: {beside(exact, mcse)}]"


def stated(row: Any, scale: float = 1) -> str:
    """A row's simulated value with its standard error, and the exact value."""
    return with_error(scale * row["value"], abs(scale) * row["mcse"], scale * row["exact"])
