"""Which methods no other clearly beats, in each scenario. Those are the scenario's leaders.

Two methods are first compared by the summary alone. Where that leaves several leaders, the kept
replicates are compared in pairs, which is sharper but needs them to be read.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from twinsim.figures.rows import looked_up
from twinsim.figures.view import View
from twinsim.report.findings import pairing
from twinsim.results.significance import ROUNDING, critical_value

# Methods that lose different replicates are judged on different data sets. One that loses a share
# of them that is this much above another's is therefore not ranked.
_MOST_EXTRA_LOSS = 0.01
_CHALLENGERS = 20  # So many of a scenario's best methods are each compared with all the others.


class Outcome(NamedTuple):
    """How a scenario's methods rank.

    Attributes:
        kind: "best" if there is one leader. With several, it is "same" if their values are equal,
            "no error" if one lacks a standard error, and else "close". It is "alone" if fewer than
            two methods could be ranked.
        leaders: The methods that no other clearly beats.
        lost_more: The methods that were not ranked, because they lost more replicates.
    """

    kind: str
    leaders: tuple[str, ...]
    lost_more: tuple[str, ...]


def count_pairs(rows: pd.DataFrame) -> int:
    """Count all the comparisons of two methods, since the best is chosen after looking."""
    methods = rows.groupby(["scenario", "target"]).size()
    return int((methods * (methods - 1) // 2).sum())


def with_differences(view: View, measure: str, difference: str) -> pd.DataFrame:
    """Return the rows of a measure, with each method's paired difference from the reference."""
    rows, differences = view.rows_of(measure), view.rows_of(difference)
    contests = [rows["scenario"], rows["target"]]
    # Of a tuned method's variants, the reference is the only one with no difference.
    pairs = looked_up(rows, differences, "usable")
    is_reference = (rows["method"] == view.about.reference) & pairs.isna()
    is_reference &= is_reference.groupby(contests).transform("sum") == 1
    # If either method's values have no finite variance, their difference has none.
    has_no_error = rows["mcse"].isna()
    has_no_error |= (has_no_error & is_reference).groupby(contests).transform("any")
    return rows.assign(
        is_reference=is_reference,
        pairs=pairs,
        paired=looked_up(rows, differences, "value").mask(is_reference, 0),
        paired_mcse=looked_up(rows, differences, "mcse").mask(is_reference, 0).mask(has_no_error),
    )


def with_outcomes(
    view: View, rows: pd.DataFrame, entrants: pd.DataFrame, comparisons: int
) -> pd.DataFrame:
    """Return the rows with the `outcome` for their scenario and target, or else None.

    The `entrants` are rows of one measure, in which a lower `value` is better. They may have
    `paired` and `paired_mcse`: the difference from the reference method and its error, or NaN.
    Both are 0 for the reference itself. There is an outcome where there are at least two entrants.
    """
    entrants = entrants[entrants.duplicated(["scenario", "target"], keep=False)]
    outcomes = {}
    if len(entrants):
        contest = _Contest(entrants, comparisons)
        is_leader = contest.leaders_by_summary()
        contest.settle_by_pairing(view, is_leader)
        for i, (case, kind) in enumerate(zip(contest.cases, contest.kinds(is_leader), strict=True)):
            leaders = tuple(contest.variants[is_leader[i]])
            lost_more = tuple(contest.variants[contest.has_lost_more[i]])
            outcomes[case] = Outcome(str(kind), leaders, lost_more)
    cases = zip(rows["scenario"], rows["target"], strict=True)
    return rows.assign(outcome=pd.Series(list(map(outcomes.get, cases)), rows.index, object))


class _Contest:
    """The rows as arrays, with a row for each scenario and target, and a column for each method.

    A `rival` is an array that picks one method in each row, by its column.
    """

    def __init__(self, rows: pd.DataFrame, comparisons: int) -> None:
        self.measure = rows["measure"].iloc[0]
        self.variants = np.asarray(rows["variant"].unique())
        self.comparisons = comparisons

        rows = rows.assign(lost=1 - rows["usable"] / rows["reps"], was_run=1.0)
        columns = ["value", "mcse", "paired", "paired_mcse", "lost", "usable", "was_run"]
        wide = rows.reindex(columns=["scenario", "target", "variant", *columns])
        wide = wide.pivot(index=["scenario", "target"], columns="variant")
        arrays = {name: wide[name][self.variants].to_numpy(float) for name in columns}
        self.cases = wide.index
        self.value, self.mcse = arrays["value"], arrays["mcse"]
        self.paired, self.paired_mcse = arrays["paired"], arrays["paired_mcse"]
        self.usable = arrays["usable"]
        self.is_reference = (self.paired == 0) & (self.paired_mcse == 0)

        lost, was_run = arrays["lost"], arrays["was_run"] == 1
        self.is_nothing_lost = np.nansum(lost, axis=1, keepdims=True) == 0
        self.has_lost_more = lost > np.nanmin(lost, axis=1, keepdims=True) + _MOST_EXTRA_LOSS
        self.has_lost_more |= was_run & np.isnan(self.value)
        self.is_ranked = was_run & ~self.has_lost_more
        ranked_values = np.where(self.is_ranked, np.nan_to_num(self.value), np.inf)
        self.best_first = ranked_values.argsort(axis=1, kind="stable")
        self.equals_the_best = self._equals(self.best_first[:, 0])

    def leaders_by_summary(self) -> np.ndarray:
        """Return which methods the summary does not show to be beaten."""
        is_leader = self.is_ranked.copy()
        for rival in self.best_first.T[:_CHALLENGERS]:
            is_leader &= ~self._is_beaten_by(rival)
        # Differences that rest on different replicates could go round in a circle.
        has_no_leader = ~is_leader.any(axis=1, keepdims=True)
        return is_leader | (self.is_ranked & has_no_leader)

    def settle_by_pairing(self, view: View, is_leader: np.ndarray) -> None:
        """Strike out of `is_leader` the methods that the kept replicates show to be beaten."""
        # Differences from the reference are paired already, and on every replicate.
        can_pair = self.is_ranked & np.isfinite(self.mcse) & ~self.is_reference
        is_unsettled = (
            (is_leader.sum(axis=1) > 1)
            & (is_leader & ~self.equals_the_best).any(axis=1)
            & (can_pair.sum(axis=1) > 1)
            & (can_pair & is_leader).any(axis=1)
        )
        if not is_unsettled.any():
            return
        unsettled = {self.cases[i]: i for i in np.flatnonzero(is_unsettled)}
        for case, losses in pairing.kept_losses(view, self.measure, unsettled, list(self.variants)):
            i = unsettled[case]
            is_binary = bool((np.isin(np.abs(losses), (0, 1)) | np.isnan(losses)).all())
            challengers = [method for method in self.best_first[i] if can_pair[i, method]]
            for challenger in challengers[:_CHALLENGERS]:
                # The summary has the last word on which of two is ahead.
                to_beat = self.value[i, challenger]
                is_behind = self.value[i] > to_beat + ROUNDING * abs(to_beat)
                is_tested = can_pair[i] & is_leader[i] & is_behind
                if is_tested.any():
                    is_leader[i, is_tested] = ~pairing.clearly_worse(
                        losses[is_tested], losses[challenger], self.comparisons, is_binary
                    )

    def kinds(self, is_leader: np.ndarray) -> np.ndarray:
        """Return the `kind` of each scenario's outcome. The first that applies is taken."""
        conditions = {
            "alone": self.is_ranked.sum(axis=1) < 2,
            "best": is_leader.sum(axis=1) == 1,
            "same": (self.equals_the_best | ~is_leader).all(axis=1),
            "no error": (is_leader & ~np.isfinite(self.mcse)).any(axis=1),
        }
        return np.select(list(conditions.values()), list(conditions), "close")

    @np.errstate(invalid="ignore")
    def _is_beaten_by(self, rival: np.ndarray) -> np.ndarray:
        # Whatever their correlation, the error of a difference is at most the sum of the two
        # errors. Differences from the reference give a second such bound, which is exact for it.
        gap = self.value - _of(self.value, rival)
        error = self.mcse + _of(self.mcse, rival)
        paired_gap = self.paired - _of(self.paired, rival)
        paired_error = self.paired_mcse + _of(self.paired_mcse, rival)
        is_exact = (self.is_reference | _of(self.is_reference, rival)) & np.isfinite(paired_error)
        uses_paired = is_exact | (self.is_nothing_lost & (paired_error < error))
        gap = np.where(uses_paired, paired_gap, gap)
        error = np.where(uses_paired, paired_error, error)

        replicates = np.nan_to_num(np.fmin(self.usable, _of(self.usable, rival)))
        critical = critical_value(self.comparisons, replicates.ravel()).reshape(gap.shape)
        return _of(self.is_ranked, rival) & (gap > critical * error + self._rounding(rival))

    @np.errstate(invalid="ignore")
    def _equals(self, rival: np.ndarray) -> np.ndarray:
        value_gap = np.abs(self.value - _of(self.value, rival))
        error_gap = np.abs(self.mcse - _of(self.mcse, rival))
        return np.maximum(value_gap, error_gap) <= self._rounding(rival)

    def _rounding(self, rival: np.ndarray) -> np.ndarray:
        return ROUNDING * np.abs(_of(self.value, rival))


def _of(array: np.ndarray, rival: np.ndarray) -> np.ndarray:
    """Return the rival's entry in each scenario, as a column."""
    return array[np.arange(len(array)), rival][:, None]
