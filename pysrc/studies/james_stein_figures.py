"""Figures and findings of the James-Stein study."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from presentation import LANGUAGES, labelled, method_scales, panels, renamed, rows_of, with_exact

from twinsim.estimators import james_stein_risk

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotnine import ggplot

LARGEST_LOSS_SHOWN = 5


def boxplot(routines: DataFrame, labels: dict[str, str]) -> ggplot:
    r"""Losses in the original experiment of 100 replicates, by the R loop and by its Python port.
    The port runs on R's draws, so each pair of boxes should be the same. The theorem is about the
    means (diamonds), not the medians (bars). The dashed line is the risk of the MLE. A loss above
    5 is drawn there as a triangle.
    """
    import plotnine as p9

    from twinsim.figures.style import PALETTE, theme

    losses = routines.melt(["N", "language"], ["err_MLE", "err_JSE"], "method", "loss")
    losses = losses.assign(
        panel=panels("N", losses["N"]),
        language=renamed(losses["language"], LANGUAGES),
        # The methods stand at 0 and 1, each with Python to the left of R.
        x=(losses["method"] == "err_JSE") + np.where(losses["language"] == "r", 0.2, -0.2),
    )
    boxes, outliers = _boxes_and_outliers(losses)
    shown_outliers = outliers[outliers["loss"] <= LARGEST_LOSS_SHOWN]
    cut_off = losses[losses["loss"] > LARGEST_LOSS_SHOWN].assign(loss=LARGEST_LOSS_SHOWN)
    box = p9.aes(xmin="x - 0.16", xmax="x + 0.16", ymin="q1", ymax="q3", fill="language")
    return (
        p9.ggplot(boxes, p9.aes("x"))
        + p9.geom_hline(yintercept=1, color="#777777", linetype="dashed", size=0.4)
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), size=0.4)
        + p9.geom_rect(box, color="black", size=0.4)
        + p9.geom_segment(p9.aes(x="x - 0.16", xend="x + 0.16", y="q2", yend="q2"), size=0.7)
        + p9.geom_point(p9.aes(y="loss"), shown_outliers, size=1, stroke=0, alpha=0.6)
        + p9.geom_point(p9.aes(y="loss"), cut_off, shape="^", size=1.2)
        + p9.geom_point(p9.aes(y="mean"), shape="D", fill="white", size=1.8, stroke=0.5)
        + p9.facet_wrap("panel", nrow=1)
        + p9.scale_x_continuous(breaks=[0, 1], labels=["MLE", "JS"])
        + p9.scale_fill_manual([PALETTE[5], PALETTE[4]], name=" ")
        + p9.labs(
            x=f"{labels['mle']} (MLE) and {labels['james_stein']} (JS), by dimension",
            y=r"Loss  $\|\hat\mu - \mu\|^2 / N$",
        )
        + theme(math=True)
    )


def _boxes_and_outliers(losses: DataFrame) -> tuple[DataFrame, DataFrame]:
    """Return each box's quartiles, mean and Tukey's whiskers, and the losses beyond those."""
    keys = ["panel", "language", "x"]
    groups = losses.groupby(keys, observed=True)["loss"]
    q1 = groups.transform("quantile", 0.25)
    q3 = groups.transform("quantile", 0.75)
    is_inside = losses["loss"].between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
    whiskers = losses[is_inside].groupby(keys, observed=True)["loss"].agg(low="min", high="max")
    boxes = groups.describe().rename(columns={"25%": "q1", "50%": "q2", "75%": "q3"})
    return boxes.join(whiskers.clip(upper=LARGEST_LOSS_SHOWN)).reset_index(), losses[~is_inside]


def risk(summary: DataFrame, scenarios: DataFrame, labels: dict[str, str]) -> ggplot:
    r"""Exact risk (lines) against the length of $\mu$, and simulated risk (points) at each
    scenario's own $\mu$. Shrinking helps most near zero and in many dimensions, and never hurts.
    """
    import plotnine as p9

    from twinsim.figures.style import theme

    def as_shown(rows: DataFrame) -> DataFrame:
        return rows.assign(panel=panels("N", rows["N"]), method=labelled(rows["method"], labels))

    lengths = dict(zip(scenarios["N"], map(np.linalg.norm, scenarios["mu"]), strict=True))
    lines = as_shown(_exact_risks(lengths, summary["method"].unique()))
    points = as_shown(rows_of(summary, "mse"))
    points["length"] = points["N"].map(lengths)
    return (
        p9.ggplot(points, p9.aes("length", "value", color="method"))
        + p9.geom_line(p9.aes(linetype="method"), lines, size=0.7)
        + p9.geom_point(p9.aes(shape="method"), fill="none", size=2.5, stroke=0.7)
        + p9.facet_wrap("panel", nrow=1, scales="free_x")
        + method_scales()
        + p9.expand_limits(y=0)
        + p9.labs(x=r"$\|\mu\|$", y=r"Risk  $\mathrm{E}\,\|\hat\mu - \mu\|^2 / N$")
        + theme(height=3.4, math=True)
    )


def _exact_risks(own_lengths: dict[int, float], methods: Iterable[str]) -> DataFrame:
    """Return each method's risk in each dimension, up to a length of mu past the scenario's own."""
    import pandas as pd

    curves = []
    for N, own_length in own_lengths.items():
        length = np.linspace(0, max(2.5 * N**0.5, 1.1 * own_length), 50)
        mu = np.outer(length, np.full(N, N**-0.5))  # The risk does not depend on the direction.
        for method in methods:
            total = james_stein_risk(mu, positive_part=method == "positive_part")
            value = 1 if method == "mle" else total / N
            curves.append(
                pd.DataFrame({"N": N, "method": method, "length": length, "value": value})
            )
    return pd.concat(curves, ignore_index=True)


def where_shrinking_pays(summary: DataFrame) -> list[str]:
    gains = rows_of(summary, "mse_difference", method="james_stein")
    best = gains.loc[gains["exact"].idxmin()]
    sentences = []
    if best["exact"] < 0:
        sentences.append(
            "From three dimensions on, shrinking lowers the risk. Here James-Stein saves most at "
            f"$N = {best['N']}$: {with_exact(best, sign=-1)} of the MLE's risk of 1."
        )
    for _, row in gains.iterrows():
        start = f"At $N = {row['N']}$ James-Stein"
        if row["value"] == 0:
            sentences.append(f"{start} ties with the MLE: their losses are equal.")
        elif np.isnan(row["mcse"]):
            positive = rows_of(summary, "mse_difference", method="positive_part", N=row["N"]).iloc[
                0
            ]
            sentences.append(
                f"{start} saves {with_exact(row, sign=-1)}. That has no standard "
                "error, because the loss has infinite variance. The positive part saves "
                f"{with_exact(positive, sign=-1)}."
            )
        else:
            sentences.append(f"{start} saves {with_exact(row, sign=-1)}.")
    return [sentences[0], " ".join(sentences[1:])]
