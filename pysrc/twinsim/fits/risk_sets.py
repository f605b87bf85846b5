"""Sums over the risk sets of a Cox model, in time that is linear in the observations.

Observations are sorted by stratum, then from the last time to the first, with the censored before
the events of their time. A risk set is then all that comes up to the end of a run of tied events.
By Efron's rule, the k-th of d tied events leaves k/d of the whole run out, counting k from 0.

An event without ties gets the same bits whether the steps for ties are taken or skipped.
"""

from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import EPSILON, flat_positions, group_sums, take
from twinsim.fits.iteration import picked


class Ties(NamedTuple):
    """The runs of tied events. Each is replicates by observations."""

    first: np.ndarray  # the position of the first event in a run; else one's own
    last: np.ndarray
    left_out: np.ndarray  # Efron's k/d

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Give each observation the sums over its run."""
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
        """Return the risk sets of the replicates that `picks` marks."""
        tied = self.tied[picks]
        ties = picked(self.ties, picks[self.tied]) if self.ties and tied.any() else None
        strata = picked(self.strata, picks) if self.strata else None
        return RiskSets(tied, ties, strata)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Give each event the sums of the values over its risk set."""
        running = self._running(values)
        if ties := self.ties:
            own = running[self.tied]
            whole, before = take(own, ties.last), take(own - values[self.tied], ties.first)
            running[self.tied] = whole - ties.left_out[:, None] * (whole - before)
        return running

    def exposures(self, values: np.ndarray) -> np.ndarray:
        """Give each observation the sums over the events at which it is at risk."""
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
        cells = flat_positions(values.shape[:2], count * width, number * width + place)
        table = np.zeros((*values.shape[:2], count, width))
        table.ravel()[cells] = values
        return running_sums(table, backwards).take(cells)


def running_sums(values: np.ndarray, backwards: bool) -> np.ndarray:
    """Return the cumulative sums along the last axis, from its start or from its end."""
    direction = slice(None, None, -1 if backwards else 1)
    sums = np.empty(values.shape)
    np.cumsum(values[..., direction], axis=-1, out=sums[..., direction])
    return sums


def sort(
    time: np.ndarray, status: np.ndarray, strata: np.ndarray | None, efron: bool, timefix: bool
) -> tuple[np.ndarray, RiskSets]:
    """Return the order of the observations, and their risk sets in that order."""
    order = (-time).argsort(axis=1)
    steps_down = _distinct(take(time, order), timefix)
    tied = np.asarray(~steps_down.all(axis=1))
    if strata is None and not tied.any():
        return order, RiskSets(tied, None, None)

    # The replicates with ties or strata are sorted again, by one whole number for each observation:
    # 2 n times its stratum, plus twice the rank of its time, plus its status.
    n = time.shape[1]
    again = tied if strata is None else np.ones(len(time), bool)
    time_ranks = np.pad(steps_down[again].cumsum(axis=1), [(0, 0), (1, 0)])
    rest = status if strata is None else status + 2 * n * strata
    keys = 2 * time_ranks + take(rest[again], order[again]).astype(np.intp)
    by_key = keys.argsort(axis=1, kind="stable")
    order[again], keys = take(order[again], by_key), take(keys, by_key)
    if strata is None:
        return order, RiskSets(tied, _ties(keys, efron), None)
    number = keys // (2 * n)
    place = np.arange(n) - _run_starts(np.diff(number) == 0)
    return order, RiskSets(tied, _ties(keys[tied], efron), Strata(number, place))


def _ties(keys: np.ndarray, efron: bool) -> Ties | None:
    """Find the runs of tied events, which have equal and odd keys. Breslow's leave nothing out."""
    n = keys.shape[1]
    continues = (np.diff(keys) == 0) & (keys[:, 1:] % 2 == 1)
    if not continues.any():
        return None
    first = _run_starts(continues)
    last = n - 1 - _run_starts(continues[:, ::-1])[:, ::-1]
    left_out = (np.arange(n) - first) / (last - first + 1) if efron else np.zeros(keys.shape)
    return Ties(first, last, left_out)


def _distinct(falling: np.ndarray, timefix: bool) -> np.ndarray:
    """Mark each time that differs from the next. `timefix` ties those that rounding parted."""
    gaps = falling[:, :-1] - falling[:, 1:]
    differs = gaps > 0
    if not timefix:
        return differs
    finite = np.isfinite(falling)
    finite[:, 1:] &= differs  # R averages the distinct times.
    typical = np.where(finite, abs(falling), 0).sum(axis=1) / finite.sum(axis=1)
    return gaps > EPSILON**0.5 * np.fmax(typical, 1)[:, None]


def _run_starts(continues: np.ndarray) -> np.ndarray:
    """Find where each observation's run starts, given which continue the run before them."""
    starts = np.zeros((len(continues), continues.shape[1] + 1), np.intp)
    starts[:, 1:] = np.where(continues, 0, np.arange(1, starts.shape[1]))
    return np.maximum.accumulate(starts, axis=1)
