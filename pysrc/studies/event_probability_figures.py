"""Figures and findings of the event probability study."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from presentation import (
    labelled,
    log_labels,
    over_exact,
    rows_of,
    side_by_side,
    with_error,
    with_exact,
)

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotnine import ggplot


def variance(summary: DataFrame, labels: dict[str, str]) -> ggplot:
    """Simulated variance over the exact values (lines), and $p(1-p)/N$ (grey). The conditional
    estimate lies above that line, because only the draws that meet its condition count. The
    constant has no variance, and is not shown.
    """
    import plotnine as p9

    points = rows_of(summary, "variance")
    points = points[points["method"] != "always_zero"]
    one_draw = points[points["method"] == "first_draw"]
    one_draw = one_draw.assign(target=labelled(one_draw["target"], labels))
    rate = p9.geom_line(p9.aes(y="exact / N"), one_draw, color="#CCCCCC", size=2.5)
    return _against_N(points, "Variance", labels, under=rate) + p9.scale_y_log10(labels=log_labels)


def bias(summary: DataFrame, labels: dict[str, str]) -> ggplot:
    """Simulated bias with 95% intervals, over the exact values (lines). One draw is as unbiased as
    many; the constant is off by the whole probability, however many draws there are. The methods
    are moved slightly apart along $N$.
    """
    return _against_N(side_by_side(rows_of(summary, "bias"), "N", 1.3), "Bias", labels)


def _against_N(points: DataFrame, y: str, labels: dict[str, str], under: Any = None) -> ggplot:
    import plotnine as p9

    from twinsim.figures.style import theme

    return (
        over_exact(points.assign(target=labelled(points["target"], labels)), "N", labels, under)
        + p9.facet_wrap("target")
        + p9.scale_x_log10(labels=log_labels)
        + p9.labs(x="Number of draws $N$", y=y)
        + theme(height=3.4, math=True)
    )


def rate_and_undefined_share(summary: DataFrame) -> list[str]:
    sentences = []
    if summary["N"].nunique() > 1:
        slopes = {
            method: _slope(rows_of(summary, "variance", method=method, target="marginal"))
            for method in ("sample_share", "first_draw")
        }
        sentences.append(
            f"For the marginal probability, the slope of log variance on $\\log\\,N$ is "
            f"{slopes['sample_share']} with all draws (a rate of $1/N$ has −1), and "
            f"{slopes['first_draw']} with the first draw alone."
        )
    shares = rows_of(summary, "undefined", method="sample_share", target="conditional")
    shares = shares[shares["value"] != 0]
    if seen := [f"{with_exact(row)} at $N = {row['N']}$" for _, row in shares.iterrows()]:
        sentences.append(f"The share of undefined conditional estimates is {', '.join(seen)}.")
    return sentences


def _slope(points: DataFrame) -> str:
    """Return the least-squares slope of log value on log N, with its error."""
    x = np.log(points["N"].to_numpy(float))
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    # Scenarios are independent, so their errors add in squares.
    errors = weights * points["mcse"] / points["value"]
    return with_error(weights @ np.log(points["value"]), float(np.linalg.norm(errors)))
