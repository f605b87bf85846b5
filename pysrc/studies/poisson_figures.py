"""Figures and findings of the Poisson study."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING, Any

from presentation import named, panels, rows, stated

from twinsim.estimators import poisson_bayes_wins

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotnine import ggplot

METHODS = {"mle": "MLE", "bayes": "Bayes"}


def n_mse(summary: DataFrame, routines: DataFrame) -> ggplot:
    r"""Rescaled risk of both estimators: Python's run as a 95% band, the original R double loop
    as points, and the exact curves. The prior's pull toward 1 costs most where $\theta$ is large
    and the sample is small.
    """
    import plotnine as p9

    from twinsim.figures.style import PALETTE

    loop = routines.melt(["language", "n", "theta"], [f"n_mse_{name}" for name in METHODS])
    loop["method"] = loop["variable"].str.removeprefix("n_mse_")
    bands, loop = (
        frame.assign(method=named(frame["method"], METHODS))
        for frame in (rows(summary, "n_mse"), loop)
    )
    return (
        _both_languages(bands, loop)
        + p9.facet_wrap("panel")
        + p9.scale_color_manual(PALETTE, name=" ")
        + p9.scale_fill_manual(PALETTE, guide=None)
        + p9.labs(y=r"$n \times \mathrm{MSE}$")
    )


def n_mse_difference(summary: DataFrame, routines: DataFrame) -> ggplot:
    """Rescaled risk of Bayes minus that of maximum likelihood, on the same samples. Bayes wins
    where it is below zero, between the exact crossings (dotted). The panels' scales differ.
    """
    import pandas as pd
    import plotnine as p9

    from twinsim.figures.style import PALETTE

    bands = rows(summary, "n_mse_difference", method="bayes")
    loop = routines.assign(value=routines["n_mse_bayes"] - routines["n_mse_mle"], method="bayes")
    crossings = pd.DataFrame(
        {"n": n, "theta": theta, "top": panel["high"].max(), "label": f" θ = {theta:.3f}"}
        for n, panel in bands.groupby("n")
        for theta in poisson_bayes_wins(n)
    )
    crossings["panel"] = panels("n", crossings["n"])
    return (
        _both_languages(bands, loop)
        + p9.geom_hline(yintercept=0, color="#777777", size=0.4)
        + p9.geom_vline(p9.aes(xintercept="theta"), crossings, linetype="dotted", size=0.5)
        + p9.geom_text(p9.aes(y="top", label="label"), crossings, ha="left", va="top", size=8.5)
        + p9.facet_wrap("panel", scales="free_y")
        + p9.scale_color_manual(PALETTE[1:], guide=None)
        + p9.scale_fill_manual(PALETTE[1:], guide=None)
        + p9.labs(y=r"$n \times \mathrm{MSE}$:  Bayes minus MLE")
    )


def _both_languages(bands: DataFrame, routines: DataFrame) -> ggplot:
    import plotnine as p9

    from twinsim.figures.style import theme

    bands, loop = (
        frame.assign(panel=panels("n", frame["n"]))
        for frame in (bands, routines[routines["language"] == "r"])
    )
    band = p9.aes(ymin="low", ymax="high", fill="method", alpha='"Python, 95% band"')
    return (
        p9.ggplot(bands, p9.aes("theta"))
        + p9.geom_ribbon(band)
        + p9.geom_line(p9.aes(y="exact", color="method", linetype='"Exact"'), size=0.5)
        + p9.geom_point(p9.aes(y="value", color="method", shape='"R loop"'), loop, size=1, stroke=0)
        + p9.scale_alpha_manual([0.3], name=" ")
        + p9.scale_shape_manual(["o"], name=" ")
        + p9.scale_linetype_manual(["solid"], name=" ")
        + p9.guides(shape=p9.guide_legend(override_aes={"size": 2}))
        + p9.scale_x_continuous(breaks=range(0, 11, 2))
        + p9.labs(x=r"Poisson mean $\theta$")
        + theme(math=True)
        + p9.theme(legend_box="horizontal")
    )


def where_bayes_wins(summary: DataFrame) -> list[str]:
    sentences = []
    for n, panel in rows(summary, "n_mse_difference", method="bayes").groupby("n"):
        # One error rate for the whole curve, or some of its many points would mislead by chance.
        margin = NormalDist().inv_cdf(1 - 0.025 / len(panel)) * panel["mcse"]
        wins, unclear = panel["value"] < -margin, panel["value"].abs() <= margin
        low, high = poisson_bayes_wins(n)
        # Chosen by theory: the extremes of the simulated values would be too extreme.
        best, worst = panel.loc[panel["exact"].idxmin()], panel.loc[panel["exact"].idxmax()]
        sentences.append(
            f"At $n = {n}$ Bayes is clearly better at {_span(panel.loc[wins, 'theta'])}, and the "
            f"two are within Monte Carlo error at {unclear.sum()} of the {len(panel)} values. In "
            rf"theory it wins for ${low:.4f} < \theta < {high:.4f}$. The difference in "
            rf"$n \times \text{{MSE}}$ runs from {stated(best)} at $\theta = {best['theta']:g}$ to "
            rf"{stated(worst)} at $\theta = {worst['theta']:g}$."
        )
    return sentences


def _span(thetas: Any) -> str:
    if thetas.empty:
        return r"no value of $\theta$"
    return rf"{len(thetas)} values of $\theta$, from {thetas.min():g} to {thetas.max():g}"
