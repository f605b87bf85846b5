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


def renamed(values: Series, names: Mapping[Any, str]) -> Categorical:
    """Return values under their display names, in the order of `names`."""
    import pandas as pd

    return pd.Categorical(values.map(names), list(names.values()))


def labelled(values: Series, labels: Mapping[str, str]) -> Categorical:
    """Return methods or targets under the config's labels, in the order in which they come."""
    return renamed(values, {value: labels[value] for value in values.unique()})


def panels(name: str, values: Series) -> Categorical:
    """Return the heading of each value's panel, such as "N = 5", in rising order."""
    return renamed(values, {value: f"{name} = {value:g}" for value in sorted(set(values))})


def rows_of(summary: DataFrame, measure: str, **where: Any) -> DataFrame:
    """Return Python's rows for one measure, with the ends of a 95% interval as `low` and `high`."""
    for column, value in {"language": "python", "measure": measure, **where}.items():
        summary = summary[summary[column] == value]
    margin = Z * summary["mcse"].fillna(0)
    low = summary["value"] - margin
    can_be_negative = "bias" in measure or "difference" in measure
    return summary.assign(
        low=low if can_be_negative else low.clip(lower=0), high=summary["value"] + margin
    )


def method_scales() -> list[Any]:
    """Return scales that tell methods apart by colour, and also by shape and line for print."""
    import plotnine as p9

    from twinsim.figures.style import DASHES, PALETTE

    return [
        p9.scale_color_manual(PALETTE, name=" "),
        p9.scale_shape_manual(list("o^sDv"), name=" "),
        p9.scale_linetype_manual(DASHES, name=" "),
    ]


def over_exact(points: DataFrame, x: str, labels: Mapping[str, str], under: Any = None) -> ggplot:
    """Plot simulated values with intervals, over exact lines and any layer `under` those."""
    import plotnine as p9

    points = points.assign(method=labelled(points["method"], labels))
    return (
        p9.ggplot(points, p9.aes(x, "value", color="method"))
        + under
        + p9.geom_line(p9.aes(y="exact", linetype="method"), size=0.6)
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), size=0.4, show_legend=False)
        + p9.geom_point(p9.aes(shape="method"), fill="none", size=2.2, stroke=0.6)
        + method_scales()
    )


def side_by_side(points: DataFrame, x: str, step: float) -> DataFrame:
    """Move the methods apart along a logarithmic `x`, where they would hide each other."""
    place = points["method"].factorize()[0]
    return points.assign(**{x: points[x] * step ** (place - place.max() / 2)})


def log_labels(breaks: Iterable[float]) -> list[str]:
    """Return labels for a logarithmic axis: 0.01 and 100, not 1e-02 and 100.00."""
    return [f"{value:g}" for value in breaks]


def with_error(value: float, mcse: float) -> str:
    """Return text such as "0.412 (0.003)", rounded as in the report's tables."""
    from twinsim.report.numbers import rounded

    text, error = rounded(value, mcse)
    return f"{text}\N{NO-BREAK SPACE}({error})" if error else text


def with_exact(row: Any, sign: int = 1) -> str:
    """Return a row as text such as "0.412 (0.003) [exact: 0.410]", negated if `sign` is -1."""
    from twinsim.report.numbers import beside

    simulated = with_error(sign * row["value"], row["mcse"])
    return f"{simulated} [exact: {beside(sign * row['exact'], row['mcse'])}]"
