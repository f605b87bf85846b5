"""What the figures and findings of the bundled studies share.

Simulation workers import these modules too, so plotnine and pandas are imported only where used.
"""

from __future__ import annotations

import math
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


def panels(name: str, values: Series) -> Categorical:
    return named(values, {value: f"{name} = {value:g}" for value in sorted(set(values))})


def rows(summary: DataFrame, measure: str, **where: Any) -> DataFrame:
    """Python's rows for one measure, with the ends of a 95% interval as `low` and `high`."""
    for column, value in {"language": "python", "measure": measure, **where}.items():
        summary = summary[summary[column] == value]
    half = Z * summary["mcse"].fillna(0)
    return summary.assign(low=summary["value"] - half, high=summary["value"] + half)


def by_method(methods: Mapping[str, str]) -> list[Any]:
    """Scales that tell methods apart by colour and, for print, by shape."""
    import plotnine as p9

    from twinsim.figures.style import PALETTE

    names = list(methods.values())
    return [
        p9.scale_color_manual(dict(zip(names, PALETTE, strict=False)), name=" "),
        p9.scale_shape_manual(dict(zip(names, "os^Dv", strict=False)), name=" "),
    ]


def over_exact(points: DataFrame, x: str, methods: Mapping[str, str], under: Any = None) -> ggplot:
    """Simulated `rows` as points with intervals, over lines through the exact values."""
    import plotnine as p9

    points = points.assign(method=named(points["method"], methods).remove_unused_categories())
    return (
        p9.ggplot(points, p9.aes(x, "value", color="method"))
        + under
        + p9.geom_line(p9.aes(y="exact"), size=0.5)
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), size=0.4, show_legend=False)
        + p9.geom_point(p9.aes(shape="method"), fill="none", size=2.2, stroke=0.6)
        + by_method(methods)
    )


def side_by_side(points: DataFrame, x: str, step: float) -> DataFrame:
    """Move the methods apart along a logarithmic `x`, where they would hide each other."""
    place = points["method"].factorize()[0]
    return points.assign(**{x: points[x] * step ** (place - place.max() / 2)})


def plain(breaks: Iterable[float]) -> list[str]:
    """Labels for a logarithmic axis: 0.01 and 100, not 1e-02 and 100.00."""
    return [f"{value:g}" for value in breaks]


def with_error(value: float, mcse: float, exact: float | None = None) -> str:
    """Such as "0.412 ± 0.003": a 95% interval, to the digits that it supports."""
    digits = max(0, -math.floor(math.log10(Z * mcse / 2))) if mcse > 0 else 2
    text = f"{value:z.{digits}f}" + (f" ± {Z * mcse:.{digits}f}" if mcse > 0 else "")
    return text if exact is None else f"{text} (exact: {exact:z.{digits}f})"


def stated(row: Any, scale: float = 1) -> str:
    """A row's simulated value with its interval, and the exact value."""
    return with_error(scale * row["value"], abs(scale) * row["mcse"], scale * row["exact"])
