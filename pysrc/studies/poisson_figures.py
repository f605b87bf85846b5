"""Figures and findings of the Poisson study."""

from __future__ import annotations

from typing import TYPE_CHECKING

from presentation import LANGUAGES, labelled, panels, renamed, rows_of, with_exact

from twinsim.estimators import poisson_bayes_wins

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from pandas import DataFrame
    from plotnine import ggplot


def n_mse(summary: DataFrame, routines: DataFrame, labels: dict[str, str]) -> ggplot:
    r"""Rescaled risk of both estimators against $\theta$: Python's run (circles, with a 95% band),
    the original R double loop (crosses) and the exact curves. Bayes wins in the shaded range. The
    prior's pull toward 1 costs most where $\theta$ is large and the sample is small.
    """
    import plotnine as p9

    from twinsim.figures.style import PALETTE

    run = rows_of(summary, "n_mse")
    run["method"] = labelled(run["method"], labels)
    loop = routines.melt(["language", "n", "theta"], ["n_mse_mle", "n_mse_bayes"])
    loop["method"] = labelled(loop["variable"].str.removeprefix("n_mse_"), labels)
    return (
        _both_languages(run, loop, labels, top=run["high"].max())
        + p9.facet_wrap("panel")
        + p9.scale_color_manual(PALETTE, name=" ")
        + p9.scale_fill_manual(PALETTE, guide=None)
        + p9.labs(y=labels["n_mse"])
    )


def n_mse_difference(summary: DataFrame, routines: DataFrame, labels: dict[str, str]) -> ggplot:
    """Rescaled risk of Bayes minus that of maximum likelihood, on the same samples. Bayes wins
    where it is below zero, in the shaded range. The panels' scales differ.
    """
    import plotnine as p9

    from twinsim.figures.style import PALETTE

    run = rows_of(summary, "n_mse_difference", method="bayes")
    loop = routines.assign(value=routines["n_mse_bayes"] - routines["n_mse_mle"], method="bayes")
    return (
        _both_languages(run, loop, labels, top=run.groupby("n")["high"].max().to_numpy())
        + p9.geom_hline(yintercept=0, color="#777777", size=0.4)
        + p9.facet_wrap("panel", scales="free_y")
        + p9.scale_color_manual(PALETTE[1:], guide=None)
        + p9.scale_fill_manual(PALETTE[1:], guide=None)
        + p9.labs(y=f"{labels['n_mse']}:  {labels['bayes']} minus {labels['mle']}")
    )


def _both_languages(
    run: DataFrame, routines: DataFrame, labels: dict[str, str], top: ArrayLike
) -> ggplot:
    """Plot Python's run and R's loop. `top` is the height of the words in each panel."""
    import numpy as np
    import pandas as pd
    import plotnine as p9

    from twinsim.figures.style import theme

    sizes = np.unique(run["n"])
    wins = pd.DataFrame(map(poisson_bayes_wins, sizes), columns=["start", "end"])
    wins["words"] = [
        f"{labels['bayes']} wins\n{start:.4f} < {labels['theta']} < {end:.4f}"
        for start, end in wins.to_numpy()
    ]
    wins = _in_panels(wins.assign(n=sizes, top=top))
    points = _in_panels(pd.concat([run, routines[routines["language"] == "r"]], ignore_index=True))
    points["language"] = renamed(points["language"], LANGUAGES)
    shade = p9.aes(xmin="start", xmax="end", ymin=-np.inf, ymax=np.inf)
    note = p9.aes("(start + end) / 2", "top", label="words")
    return (
        p9.ggplot(_in_panels(run), p9.aes("theta"))
        + p9.geom_rect(shade, wins, inherit_aes=False, fill="#F5C9A6", alpha=0.3)
        + p9.geom_text(note, wins, va="top", size=7, color="#8A3D00", lineheight=1.3)
        + p9.geom_ribbon(p9.aes(ymin="low", ymax="high", fill="method"), alpha=0.2)
        + p9.geom_line(p9.aes(y="exact", color="method", linetype='"Exact"'), size=0.4)
        + p9.geom_point(
            p9.aes(y="value", color="method", shape="language"),
            points,
            fill="none",
            size=1.3,
            stroke=0.35,
        )
        + p9.scale_shape_manual(["o", "x"], name=" ")
        + p9.scale_linetype_manual(["solid"], name=" ")
        + p9.guides(shape=p9.guide_legend(override_aes={"size": 2.5, "stroke": 0.6}))
        + p9.scale_x_continuous(breaks=range(0, 11, 2))
        + p9.labs(x=f"Poisson mean {labels['theta']}")
        + theme(height=4.6, math=True)
        + p9.theme(legend_box="horizontal")
    )


def _in_panels(rows: DataFrame) -> DataFrame:
    return rows.assign(panel=panels("n", rows["n"]))


def where_bayes_wins(summary: DataFrame, labels: dict[str, str]) -> list[str]:
    """Give the range from theory, under a heading that replaces the report's own ranking."""
    differences = rows_of(summary, "n_mse_difference", method="bayes")
    ranges, stakes = [], []
    for n, panel in differences.groupby("n"):
        low, high = poisson_bayes_wins(n)
        ranges.append(rf"${low:.4f} < \theta < {high:.4f}$ at $n = {n}$")
        # Theory picks these, since the extremes of simulated values are too extreme.
        best, worst = panel.loc[panel["exact"].idxmin()], panel.loc[panel["exact"].idxmax()]
        stakes.append(
            rf"At $n = {n}$, Bayes minus MLE in $n \times \text{{MSE}}$ runs "
            rf"from {with_exact(best)} at $\theta = {best['theta']:g}$ "
            rf"to {with_exact(worst)} at $\theta = {worst['theta']:g}$."
        )
    claim = f"Bayes has the lower exact risk for {', and '.join(ranges)}."
    return [f"**{labels['n_mse']}.** {claim} {_support(differences)}", *stakes]


def _support(differences: DataFrame) -> str:
    """Say whether the simulation anywhere clearly favours the estimator that is worse in theory."""
    from twinsim.results.significance import critical_value

    margin = critical_value(len(differences), differences["reps"]) * differences["mcse"]
    is_opposite = differences["value"] * differences["exact"] < 0
    if against := (is_opposite & (differences["value"].abs() > margin)).sum():
        return f"The simulation disagrees in {against} of {len(differences)} scenarios."
    return "The simulation agrees, within Monte Carlo error."
