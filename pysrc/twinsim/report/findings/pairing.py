"""Two methods compared replicate by replicate, which is far sharper than by their own errors."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtr

from twinsim.figures.origins import replicates_with
from twinsim.figures.view import View
from twinsim.measures import RATES_BY_NULL, origins, scores
from twinsim.results.significance import critical_value, tail_probability

Case = tuple[int, str]  # a scenario and a target

_FEWEST_PAIRS = 30  # for a t test


def kept_losses(
    view: View, measure: str, cases: Collection[Case], variants: Sequence[str]
) -> Iterator[tuple[Case, np.ndarray]]:
    """Yield each case with its losses: a row for each variant, a column for each replicate.

    For "mse" the loss is the squared error. For "rejection" it is 1 if the test does not reject.
    For a number of the methods' own it is that number, negated if higher is better.
    """
    if measure not in ("mse", "rejection", *RATES_BY_NULL, *view.own_measures):
        return
    if "replicate" not in getattr(view.results.replicates, "columns", ()):
        return
    scenarios, targets = map(set, zip(*cases, strict=True))
    kept = view.replicates(list(scenarios))
    kept = kept[kept["target"].isin(targets) & kept["variant"].isin(variants)]
    if kept.empty:
        return
    loss = _losses(view, kept, measure)
    variant = pd.Index(variants).get_indexer(kept["variant"])
    replicate = kept["replicate"].to_numpy(int)
    for case, positions in kept.groupby(["scenario", "target"]).indices.items():
        if case in cases:
            losses = np.full((len(variants), replicate[positions].max() + 1), np.nan)
            losses[variant[positions], replicate[positions]] = loss[positions]
            yield case, losses


def _losses(view: View, kept: pd.DataFrame, measure: str) -> np.ndarray:
    if measure == "mse":
        return kept["squared_error"].to_numpy(float)
    if measure == "rejection":
        return 1 - _rejections(view, kept)
    return -view.better_side(measure) * view.own_number(kept, measure).to_numpy()


def _rejections(view: View, kept: pd.DataFrame) -> np.ndarray:
    """Return each replicate's decision, from the outputs that the summary used for its method."""

    def decisions(score: str, outputs: list[str]) -> np.ndarray:
        columns = {name: kept[name].to_numpy(float) for name in outputs if name in kept}
        scored = scores(columns, view.about.alpha, view.about.null_value or 0)
        return scored.get(score, np.full(len(kept), np.nan))

    by_origin = {
        origins.OWN_REJECT: decisions("stated_rejection", ["reject"]),
        origins.WALD_TEST: decisions("wald_rejection", ["estimate", "se", "df"]),
        origins.INTERVAL_TEST: decisions("interval_rejection", ["lower", "upper"]),
    }
    has_origin = [replicates_with(view, kept, "rejection", origin) for origin in by_origin]
    return np.select(has_origin, list(by_origin.values()), decisions("rejection", ["p_value"]))


@np.errstate(all="ignore")
def clearly_worse(
    others: np.ndarray, rival: np.ndarray, comparisons: int, binary: bool
) -> np.ndarray:
    """Return which rows of `others` have a clearly higher mean than `rival`, pair by pair.

    This is McNemar's exact test if the values are `binary`, and else a paired t test.
    """
    gaps = others - rival
    if binary:
        worse, better = (gaps > 0).sum(axis=1), (gaps < 0).sum(axis=1)
        p_value = bdtr(better, worse + better, 0.5)
        return (worse > better) & (p_value < tail_probability(comparisons))
    pairs = (~np.isnan(gaps)).sum(axis=1)
    mean = np.nansum(gaps, axis=1) / pairs
    variance = np.nansum((gaps - mean[:, None]) ** 2, axis=1) / (pairs - 1)
    margin = critical_value(comparisons, pairs) * np.sqrt(variance / pairs)
    return (pairs >= _FEWEST_PAIRS) & (mean > margin)
