"""Sums over the risk sets of a Cox model, in time that is linear in the observations.

Observations are sorted by stratum, then from the last time to the first, with the censored before
the events of their time. A risk set is then all that comes up to the end of a run of tied events.
By Efron's rule, the k-th of d tied events leaves k/d of the whole run out, counting k from 0.

An event without ties gets the same bits whether the steps for ties are taken or skipped.
"""

from typing import NamedTuple

import numpy as np

from twinsim.fits.algebra import EPSILON, flat, group_sums, take


class RiskSets(NamedTuple):
    """Each is replicates by observations, or None where no replicate needs it."""

    first: np.ndarray | None  # the position of the first event in a run; else one's own
    last: np.ndarray | None
    left_out: np.ndarray | None  # Efron's k/d
    stratum: np.ndarray | None
    place: np.ndarray | None  # within the stratum

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sums of values over its risk set. The middle axis has variables."""
        running = self._running(values)
        if self.first is None or self.last is None or self.left_out is None:
            return running
        whole = take(running, self.last)
        return whole - self.left_out[:, None] * (whole - take(running - values, self.first))

    def exposures(self, values: np.ndarray) -> np.ndarray:
        """The transpose of `totals`: sums over the events at which each is at risk."""
        running = self._running(values, backwards=True)
        if self.first is None or self.left_out is None:
            return running
        return take(running, self.first) - self.over_ties(values * self.left_out[:, None])

    def over_ties(self, values: np.ndarray) -> np.ndarray:
        """For each observation, the sums over its run."""
        if self.first is None:
            return values
        return take(group_sums(values, self.first, values.shape[2]), self.first)

    def mean_over_ties(self, values: np.ndarray) -> np.ndarray:
        if self.first is None or self.last is None:
            return values
        return self.over_ties(values) / (self.last - self.first + 1)[:, None]

    def _running(self, values: np.ndarray, backwards: bool = False) -> np.ndarray:
        way = slice(None, None, -1 if backwards else 1)
        if self.stratum is None or self.place is None:
            result = np.empty(values.shape)
            np.cumsum(values[..., way], axis=-1, out=result[..., way])
            return result
        # Each stratum gets a row of its own, since subtracting earlier ones would lose digits.
        strata, width = self.stratum.max() + 1, self.place.max() + 1
        cells = flat(values.shape[:2], strata * width, self.stratum * width + self.place)
        table = np.zeros((*values.shape[:2], strata, width))
        table.ravel()[cells] = values
        np.cumsum(table[..., way], axis=-1, out=table[..., way])
        return table.take(cells)


def sort(
    time: np.ndarray, status: np.ndarray, strata: np.ndarray | None, efron: bool, timefix: bool
) -> tuple[np.ndarray, RiskSets]:
    """The order of the observations, and their risk sets in that order."""
    order = (-time).argsort(axis=1)
    later = _distinct(take(time, order), timefix)
    if strata is None and later.all():
        return order, RiskSets(None, None, None, None, None)
    n = time.shape[1]
    keys = np.zeros(order.shape, np.intp)
    np.cumsum(later, axis=1, out=keys[:, 1:])
    keys = 2 * keys + take(status, order).astype(np.intp)
    if strata is not None:
        keys += 2 * n * take(strata, order).astype(np.intp)
    again = keys.argsort(axis=1, kind="stable")
    order, keys, positions = take(order, again), take(keys, again), np.arange(n)
    stratum = None if strata is None else keys // (2 * n)
    place = None if stratum is None else positions - _run_starts(np.diff(stratum) == 0)
    tied = (np.diff(keys) == 0) & (keys[:, 1:] % 2 == 1)
    if not tied.any():
        return order, RiskSets(None, None, None, stratum, place)
    first, last = _run_starts(tied), n - 1 - _run_starts(tied[:, ::-1])[:, ::-1]
    left_out = (positions - first) / (last - first + 1) * efron
    return order, RiskSets(first, last, left_out, stratum, place)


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
