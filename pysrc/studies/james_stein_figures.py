"""Figures and findings of the James-Stein study."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from presentation import LANGUAGES, by_method, labelled, named, panels, rows, stated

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
        language=named(losses["language"], LANGUAGES),
        x=(losses["method"] == "err_JSE") + np.where(losses["language"] == "r", 0.2, -0.2),
    )
    keys = ["panel", "language", "x"]
    groups = losses.groupby(keys, observed=True)["loss"]
    q1, q3 = (groups.transform("quantile", q) for q in (0.25, 0.75))
    inside = losses["loss"].between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
    whiskers = losses[inside].groupby(keys, observed=True)["loss"].agg(low="min", high="max")
    boxes = groups.describe().rename(columns={"25%": "q1", "50%": "q2", "75%": "q3"})
    boxes = boxes.join(whiskers.clip(upper=LARGEST_LOSS_SHOWN)).reset_index()
    beyond = losses["loss"] > LARGEST_LOSS_SHOWN
    cut_off = losses[beyond].assign(loss=LARGEST_LOSS_SHOWN)
    box = p9.aes(xmin="x - 0.16", xmax="x + 0.16", ymin="q1", ymax="q3", fill="language")
    return (
        p9.ggplot(boxes, p9.aes("x"))
        + p9.geom_hline(yintercept=1, color="#777777", linetype="dashed", size=0.4)
        + p9.geom_linerange(p9.aes(ymin="low", ymax="high"), size=0.4)
        + p9.geom_rect(box, color="black", size=0.4)
        + p9.geom_segment(p9.aes(x="x - 0.16", xend="x + 0.16", y="q2", yend="q2"), size=0.7)
        + p9.geom_point(p9.aes(y="loss"), losses[~inside & ~beyond], size=1, stroke=0, alpha=0.6)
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


def risk(summary: DataFrame, scenarios: DataFrame, labels: dict[str, str]) -> ggplot:
    r"""Exact risk (lines) against the length of $\mu$, and simulated risk (points) at each
    scenario's own $\mu$. Shrinking helps most near zero and in many dimensions, and never hurts.
    """
    import pandas as pd
    import plotnine as p9

    from twinsim.figures.style import theme

    lengths = dict(zip(scenarios["N"], map(np.linalg.norm, scenarios["mu"]), strict=True))
    curves = []
    for N, own_length in lengths.items():
        length = np.linspace(0, max(2.5 * N**0.5, 1.1 * own_length), 50)
        mu = np.outer(length, np.full(N, N**-0.5))
        for method in summary["method"].unique():
            total = james_stein_risk(mu, positive_part=method == "positive_part")
            value = 1 if method == "mle" else total / N
            curves.append(
                pd.DataFrame({"N": N, "method": method, "length": length, "value": value})
            )
    points = rows(summary, "mse").assign(length=lambda frame: frame["N"].map(lengths))
    lines, points = (
        frame.assign(panel=panels("N", frame["N"]), method=labelled(frame["method"], labels))
        for frame in (pd.concat(curves, ignore_index=True), points)
    )
    return (
        p9.ggplot(points, p9.aes("length", "value", color="method"))
        + p9.geom_line(p9.aes(linetype="method"), lines, size=0.7)
        + p9.geom_point(p9.aes(shape="method"), fill="none", size=2.5, stroke=0.7)
        + p9.facet_wrap("panel", nrow=1, scales="free_x")
        + by_method()
        + p9.expand_limits(y=0)
        + p9.labs(x=r"$\|\mu\|$", y=r"Risk  $\mathrm{E}\,\|\hat\mu - \mu\|^2 / N$")
        + theme(height=3.4, math=True)
    )


def where_shrinking_pays(summary: DataFrame) -> list[str]:
    gains = rows(summary, "mse_difference", method="james_stein")
    best = gains.loc[gains["exact"].idxmin()]
    sentences = []
    if best["exact"] < 0:
        sentences.append(
            "From three dimensions on, shrinking lowers the risk. Here James-Stein saves most at "
            f"$N = {best['N']}$: {stated(best, -1)} of the MLE's risk of 1."
        )
    for _, row in gains.iterrows():
        start = f"At $N = {row['N']}$ James-Stein"
        if row["value"] == 0:
            sentences.append(f"{start} ties with the MLE: their losses are equal.")
        elif np.isnan(row["mcse"]):
            positive = rows(summary, "mse_difference", method="positive_part", N=row["N"]).iloc[0]
            sentences.append(
                f"{start} saves {stated(row, -1)}. That has no standard "
                "error, because the loss has infinite variance. The positive part saves "
                f"{stated(positive, -1)}."
            )
        else:
            sentences.append(f"{start} saves {stated(row, -1)}.")
    return [sentences[0], " ".join(sentences[1:])]
