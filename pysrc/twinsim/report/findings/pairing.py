"""Two methods compared replicate by replicate, which is far sharper than by their own errors."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtr

from twinsim.figures.evidence import LEVEL, critical
from twinsim.figures.origins import replicates_with
from twinsim.figures.view import View
from twinsim.measures import origins, scores

_FEWEST = 30  # pairs, for a t test


def kept_losses(
    view: View, measure: str, target: str, scenarios: Sequence[int], variants: Sequence[str]
) -> Iterator[tuple[int, np.ndarray]]:
    """For each scenario a row per method and a column per kept replicate; lower is better."""
    if "replicate" not in getattr(view.results.replicates, "columns", ()):
        return
    kept = view.replicates(scenarios)
    kept = kept[(kept["target"] == target) & kept["variant"].isin(variants)]
    if kept.empty:
        return
    if measure == "mse":
        loss = kept["squared_error"].to_numpy(float)
    else:
        loss = 1 - _rejections(view, kept)
    method = pd.Index(variants).get_indexer(kept["variant"])
    replicate = kept["replicate"].to_numpy(int)
    for scenario, rows in kept.groupby("scenario").indices.items():
        table = np.full((len(variants), replicate[rows].max() + 1), np.nan)
        table[method[rows], replicate[rows]] = loss[rows]
        yield scenario, table


def _rejections(view: View, kept: pd.DataFrame) -> np.ndarray:
    """Return each replicate's decision, from the outputs that the summary used for its method."""

    def decisions(score: str, outputs: list[str]) -> np.ndarray:
        columns = {name: kept[name].to_numpy(float) for name in outputs if name in kept}
        found = scores(columns, view.about.alpha, view.about.null_value or 0)
        return found.get(score, np.full(len(kept), np.nan))

    sources = {
        origins.OWN_REJECT: decisions("stated_rejection", ["reject"]),
        origins.WALD_TEST: decisions("wald_rejection", ["estimate", "se", "df"]),
        origins.INTERVAL_TEST: decisions("interval_rejection", ["lower", "upper"]),
    }
    uses = [replicates_with(view, kept, "rejection", origin) for origin in sources]
    return np.select(uses, list(sources.values()), decisions("rejection", ["p_value"]))


@np.errstate(all="ignore")
def clearly_worse(
    others: np.ndarray, one: np.ndarray, comparisons: int, binary: bool
) -> np.ndarray:
    """Which rows of `others` have a clearly higher mean than `one`, where both have a value."""
    gaps = others - one
    if binary:  # McNemar's exact test
        worse, better = (gaps > 0).sum(axis=1), (gaps < 0).sum(axis=1)
        return (worse > better) & (bdtr(better, worse + better, 0.5) < LEVEL / 2 / comparisons)
    n = (~np.isnan(gaps)).sum(axis=1)
    mean = np.nansum(gaps, axis=1) / n
    error = np.sqrt(np.nansum((gaps - mean[:, None]) ** 2, axis=1) / (n - 1) / n)
    return (n >= _FEWEST) & (mean > critical(comparisons, n) * error)
