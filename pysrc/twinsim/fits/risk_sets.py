"""Sums over the risk sets of a Cox model, in time that is linear in the observations.

Observations are sorted by stratum, then from the last time to the first, with the censored before
the events of their time. A risk set is then all that comes up to the end of a run of tied events.
By Efron's rule, the k-th of d tied events leaves k/d of the whole run out, counting k from 0.

An event without ties gets the same bits whether the steps for ties are taken or skipped.
"""

from typing import Any, NamedTuple

import numpy as np

from twinsim.fits.algebra import EPSILON, flat, group_sums, running_sums, take
from twinsim.fits.iteration import picked


class Ties(NamedTuple):
    """The runs of tied events. Each is replicates by observations."""

    first: np.ndarray  # the position of the first event in a run; else one's own
    last: np.ndarray
    left_out: np.ndarray  # Efron's k/d

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each observation, the sums over its run."""
        return take(group_sums(values, self.first, values.shape[2]), self.first)


class Strata(NamedTuple):
    number: np.ndarray
    place: np.ndarray  # within the stratum


class RiskSets(NamedTuple):
    """Values are replicates by variables by observations."""

    tied: np.ndarray  # whether each replicate takes the steps for ties
    ties: Ties | None  # of those replicates alone
    strata: Strata | None

    def among(self, picks: np.ndarray) -> "RiskSets":
        ties = self.ties and picked(self.ties, picks[self.tied])
        tied = self.tied[picks]
        return RiskSets(
            tied, ties if tied.any() else None, self.strata and picked(self.strata, picks)
        )

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sums of values over its risk set."""
        running = self._running(values)
        if ties := self.ties:
            own = running[self.tied]
            whole, before = take(own, ties.last), take(own - values[self.tied], ties.first)
            running[self.tied] = whole - ties.left_out[:, None] * (whole - before)
        return running

    def exposures(self, values: np.ndarray) -> np.ndarray:
        """The transpose of `totals`: sums over the events at which each is at risk."""
        running = self._running(values, backwards=True)
        if ties := self.ties:
            spared = ties.sums(values[self.tied] * ties.left_out[:, None])
            running[self.tied] = take(running[self.tied], ties.first) - spared
        return running

    def mean_over_ties(self, values: np.ndarray) -> np.ndarray:
        if ties := self.ties:
            values = values.copy()
            values[self.tied] = ties.sums(values[self.tied]) / (ties.last - ties.first + 1)[:, None]
        return values

    def _running(self, values: np.ndarray, backwards: bool = False) -> np.ndarray:
        if self.strata is None:
            return running_sums(values, backwards)
        # Each stratum gets a row of its own, since subtracting earlier ones would lose digits.
        number, place = self.strata
        count, width = number.max() + 1, place.max() + 1
        cells = flat(values.shape[:2], count * width, number * width + place)
        table = np.zeros((*values.shape[:2], count, width))
        table.ravel()[cells] = values
        return running_sums(table, backwards).take(cells)


def sort(
    time: np.ndarray, status: np.ndarray, strata: np.ndarray | None, efron: bool, timefix: bool
) -> tuple[np.ndarray, RiskSets]:
    """The order of the observations, and their risk sets in that order."""
    order = (-time).argsort(axis=1)
    later = _distinct(take(time, order), timefix)
    tied: Any = ~later.all(axis=1)
    if strata is None and not tied.any():
        return order, RiskSets(tied, None, None)
    n, again = time.shape[1], tied if strata is None else slice(None)
    keys = np.pad(2 * later[again].cumsum(axis=1), [(0, 0), (1, 0)])
    others = status[again] if strata is None else status + 2 * n * strata
    keys += take(others, order[again]).astype(np.intp)
    by_key = keys.argsort(axis=1, kind="stable")
    order[again], keys, positions = take(order[again], by_key), take(keys, by_key), np.arange(n)
    layers = None
    if strata is not None:
        number = keys // (2 * n)
        layers, keys = Strata(number, positions - _run_starts(np.diff(number) == 0)), keys[tied]
    joined = (np.diff(keys) == 0) & (keys[:, 1:] % 2 == 1)
    if not joined.any():
        return order, RiskSets(tied, None, layers)
    first, last = _run_starts(joined), n - 1 - _run_starts(joined[:, ::-1])[:, ::-1]
    left_out = (positions - first) / (last - first + 1) * efron
    return order, RiskSets(tied, Ties(first, last, left_out), layers)


def _distinct(falling: np.ndarray, timefix: bool) -> np.ndarray:
    """Whether each time differs from the next. R's `timefix` ties those that rounding parted."""
    gaps = falling[:, :-1] - falling[:, 1:]
    differs = gaps > 0
    if not timefix:
        return differs
    finite = np.isfinite(falling)
    finite[:, 1:] &= differs
    typical = np.where(finite, abs(falling), 0).sum(axis=1) / finite.sum(axis=1)
    return gaps > EPSILON**0.5 * np.fmax(typical, 1)[:, None]


def _run_starts(continues: np.ndarray) -> np.ndarray:
    """Where the run of each observation starts, given which continue the run before them."""
    starts = np.zeros((len(continues), continues.shape[1] + 1), np.intp)
    starts[:, 1:] = np.where(continues, 0, np.arange(1, starts.shape[1]))
    return np.maximum.accumulate(starts, axis=1)
