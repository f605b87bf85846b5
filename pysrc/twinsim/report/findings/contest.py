"""Which methods no other clearly beats, in each scenario."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.evidence import ROUNDING, critical
from twinsim.figures.view import View
from twinsim.report.findings import pairing

# Methods that lose different replicates are judged on different data sets.
UNEQUAL_LOSS = 0.01
_CHALLENGERS = 20  # of a scenario's methods, the best so many are each compared with all others


class Outcome(NamedTuple):
    kind: str  # "best", "same", "close", "no error" or "alone"
    leaders: tuple[str, ...]  # those that no other method clearly beats
    lost_more: tuple[str, ...]  # left out of the ranking


def pairs(rows: pd.DataFrame) -> int:
    """How many comparisons of two methods the rows allow: the best is chosen after looking."""
    methods = rows.groupby(["scenario", "target"]).size()
    return int((methods * (methods - 1) // 2).sum())


def outcomes(view: View, rows: pd.DataFrame, comparisons: int) -> dict[Outcome, list[int]]:
    """The scenarios with each outcome; a lower `value` is better.

    The rows are of one measure and target. `paired` and `paired_mcse`, where not NaN, are the
    difference from the reference method and its error: both 0 for the reference itself.
    """
    rows = rows[rows.duplicated("scenario", keep=False)]
    if rows.empty:
        return {}
    contest = _Contest(rows, comparisons)
    leaders = contest.ranked.copy()
    for challenger in contest.order.T[:_CHALLENGERS]:
        leaders &= ~contest.beaten_by(challenger)
    # Differences that rest on different replicates could go round in a circle.
    leaders |= contest.ranked & ~leaders.any(axis=1, keepdims=True)
    contest.settle_by_pairing(view, leaders)
    kinds = np.select(
        [
            contest.ranked.sum(axis=1) < 2,
            leaders.sum(axis=1) == 1,
            (contest.same_as(contest.order[:, 0]) | ~leaders).all(axis=1),
            (leaders & ~np.isfinite(contest.mcse)).any(axis=1),
        ],
        ["alone", "best", "same", "no error"],
        "close",
    )
    found, names = defaultdict(list), contest.variants
    for i, scenario in enumerate(contest.scenarios):
        out = tuple(names[contest.lost_more[i]])
        found[Outcome(str(kinds[i]), tuple(names[leaders[i]]), out)].append(scenario)
    return found


class _Contest:
    """Tables with a row for each scenario and a column for each method."""

    def __init__(self, rows: pd.DataFrame, comparisons: int) -> None:
        self.measure, self.target = rows[["measure", "target"]].iloc[0]
        self.variants, self.comparisons = np.asarray(rows["variant"].unique()), comparisons
        rows = rows.assign(lost=1 - rows["usable"] / rows["reps"], run=1.0)
        columns = ["value", "mcse", "paired", "paired_mcse", "lost", "usable", "run"]
        wide = rows.reindex(columns=["scenario", "variant", *columns])
        wide = wide.pivot(index="scenario", columns="variant")
        self.scenarios = wide.index
        self.value, self.mcse, self.paired, self.paired_mcse, lost, self.usable, run = (
            wide[name][self.variants].to_numpy(float) for name in columns
        )
        self.is_reference = (self.paired == 0) & (self.paired_mcse == 0)
        self.complete = np.nansum(lost, axis=1, keepdims=True) == 0
        self.lost_more = lost > np.nanmin(lost, axis=1, keepdims=True) + UNEQUAL_LOSS
        self.lost_more |= (run == 1) & np.isnan(self.value)
        self.ranked = (run == 1) & ~self.lost_more
        best_first = np.where(self.ranked, np.nan_to_num(self.value), np.inf)
        self.order = best_first.argsort(axis=1, kind="stable")

    @np.errstate(invalid="ignore")
    def beaten_by(self, one: np.ndarray) -> np.ndarray:
        """By the summary alone. `one` names a method for each scenario."""
        # Whatever their correlation, the error of a difference is at most the sum of the two
        # errors. Differences from the reference give a second such bound, which is exact for it.
        gap, error = self.value - _of(self.value, one), self.mcse + _of(self.mcse, one)
        paired_error = self.paired_mcse + _of(self.paired_mcse, one)
        exact = (self.is_reference | _of(self.is_reference, one)) & np.isfinite(paired_error)
        paired = exact | (self.complete & (paired_error < error))
        gap = np.where(paired, self.paired - _of(self.paired, one), gap)
        error = np.where(paired, paired_error, error)
        replicates = np.nan_to_num(np.fmin(self.usable, _of(self.usable, one)))
        z = critical(self.comparisons, replicates.ravel()).reshape(gap.shape)
        return _of(self.ranked, one) & (gap > z * error + self._noise(one))

    @np.errstate(invalid="ignore")
    def same_as(self, one: np.ndarray) -> np.ndarray:
        gaps = [np.abs(table - _of(table, one)) for table in (self.value, self.mcse)]
        return np.maximum(*gaps) <= self._noise(one)

    def _noise(self, one: np.ndarray) -> np.ndarray:
        return ROUNDING * np.abs(_of(self.value, one))

    def settle_by_pairing(self, view: View, leaders: np.ndarray) -> None:
        """Strike out of `leaders` those that the kept replicates show to be beaten."""
        # Differences from the reference are paired already, and on every replicate.
        open_to = self.ranked & np.isfinite(self.mcse) & ~self.is_reference
        tied = self.same_as(self.order[:, 0])
        unsettled = (leaders & ~tied).any(axis=1) & (leaders.sum(axis=1) > 1)
        unsettled &= (open_to.sum(axis=1) > 1) & (open_to & leaders).any(axis=1)
        if not unsettled.any():
            return
        scenarios, variants = list(self.scenarios[unsettled]), list(self.variants)
        for scenario, losses in pairing.kept_losses(
            view, self.measure, self.target, scenarios, variants
        ):
            i = self.scenarios.get_loc(scenario)
            value = self.value[i]
            for one in self.order[i][open_to[i][self.order[i]]][:_CHALLENGERS]:
                # The table has the last word on which of two is ahead.
                behind = value > value[one] + ROUNDING * abs(value[one])
                if (who := open_to[i] & leaders[i] & behind).any():
                    leaders[i, who] = ~pairing.clearly_worse(
                        losses[who], losses[one], self.comparisons, self.measure == "rejection"
                    )


def _of(table: np.ndarray, one: np.ndarray) -> np.ndarray:
    return table[np.arange(len(table)), one][:, None]
