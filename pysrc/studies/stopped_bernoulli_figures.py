"""Figures and findings of the stopped Bernoulli study."""

from __future__ import annotations

from typing import TYPE_CHECKING

from presentation import (
    labelled,
    log_labels,
    method_scales,
    over_exact,
    panels,
    rows_of,
    side_by_side,
    with_exact,
)

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotnine import ggplot


def bias(summary: DataFrame, labels: dict[str, str]) -> ggplot:
    """Simulated bias with 95% intervals, over the exact values (lines). Only the share of
    successes at the first success is biased, and it is too high at every $p$ below 1. The
    methods are moved slightly apart along $p$.
    """
    return _against_p(side_by_side(rows_of(summary, "bias"), "p", 1.025), "Bias", labels)


def mse(summary: DataFrame, labels: dict[str, str]) -> ggplot:
    """Simulated mean squared error with 95% intervals, over the exact values (lines). The capped
    rule follows the negative binomial until its cap on failures binds.
    """
    return _on_log_scale(rows_of(summary, "mse"), "Mean squared error", labels)


def cost(summary: DataFrame, scenarios: DataFrame, labels: dict[str, str]) -> ggplot:
    """Mean number of draws, over the exact values (lines). Waiting for successes costs in
    proportion to $1/p$, while the capped rule stays under $r + m - 1$ (dotted). Both geometric
    rules stop alike.
    """
    import plotnine as p9

    bound = (scenarios["r"] + scenarios["m"] - 1).max()
    plot = _on_log_scale(rows_of(summary, "cost"), labels["cost"], labels)
    return plot + p9.geom_hline(yintercept=bound, linetype="dotted", size=0.5)


def tradeoff(summary: DataFrame, labels: dict[str, str]) -> ggplot:
    """Error against cost at a small, a middling and a large $p$: simulated (open marks) over exact
    (dots). Lower left is better.
    """
    import plotnine as p9

    from twinsim.figures.style import theme

    points = rows_of(summary, "rmse").merge(
        rows_of(summary, "cost"), on=["p", "method"], suffixes=("", "_cost")
    )
    shown = [min(points["p"], key=lambda p: abs(p - near)) for near in (0.01, 0.2, 0.9)]
    points = points[points["p"].isin(shown)]
    points = points.assign(
        panel=panels("p", points["p"]), method=labelled(points["method"], labels)
    )
    return (
        p9.ggplot(points, p9.aes("value_cost", "value", color="method"))
        + p9.geom_point(p9.aes(shape="method"), fill="none", size=3.5, stroke=0.7)
        + p9.geom_point(p9.aes("exact_cost", "exact"), size=1.5, stroke=0, show_legend=False)
        + p9.facet_wrap("panel", scales="free")
        + method_scales()
        + p9.expand_limits(x=0, y=0)
        + p9.labs(x="Mean number of draws", y="Root mean squared error")
        + theme(height=3.4, math=True)
    )


def _against_p(points: DataFrame, y: str, labels: dict[str, str]) -> ggplot:
    import plotnine as p9

    from twinsim.figures.style import theme

    return (
        over_exact(points, "p", labels)
        + p9.scale_x_log10(breaks=[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1], labels=log_labels)
        + p9.labs(x="Success probability $p$", y=y)
        + theme(math=True)
    )


def _on_log_scale(points: DataFrame, y: str, labels: dict[str, str]) -> ggplot:
    import plotnine as p9

    # An interval that reaches zero has no lower end on this scale.
    points = points.assign(low=points["low"].where(points["low"] > 0, points["value"]))
    return _against_p(points, y, labels) + p9.scale_y_log10(labels=log_labels)


def bias_and_cost(summary: DataFrame) -> list[str]:
    naive = rows_of(summary, "bias", method="geometric_naive")
    # Theory picks the scenario, since the largest of the simulated values is too large.
    worst = naive.loc[naive["exact"].idxmax()]
    low, high = summary["p"].min(), summary["p"].max()
    costs = rows_of(summary, "cost").set_index(["p", "method"])
    return [
        f"The naive geometric estimate is too high, and its bias peaks at $p = {worst['p']:g}$: "
        f"{with_exact(worst)}. At $p = {low:g}$ the capped rule's mean cost is "
        f"{with_exact(costs.loc[low, 'capped'])}, against "
        f"{with_exact(costs.loc[low, 'negative_binomial'])} for the negative binomial.",
        f"At $p = {high:g}$ the capped rule costs {with_exact(costs.loc[high, 'capped'])}, against "
        f"{costs.loc[high, 'fixed_n']['value']:g} for the fixed sample.",
    ]
