"""Tests of whether two samples come from one law, for port checks and studies alike.

Each test gives every value a score from its rank among both samples, and asks whether R's sample
holds more of the total than a random split would give it. So the tests are valid with ties, and
need no finite variance. Evidence from several pairs of samples adds up, which finds a small
difference that all of them share.
"""

import math
from dataclasses import dataclass

import numpy as np

from twinsim.compare.equality import allowed_gaps, both_whole

QUANTILES = np.array([0.002, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.998])
_LOWER_QUARTILE, _UPPER_QUARTILE = 3, 5
LEVEL, SPREAD = "level", "spread"
# The tests of the battery: two on the ranks themselves, then the share of each of these events.
EVENTS = (
    *(f"at or below the pooled {q:.1%} quantile".replace(".0%", "%") for q in QUANTILES),
    "between the pooled quartiles",
    "missing",
)
TESTS = (LEVEL, SPREAD, *EVENTS)
# The tail of a sum with random signs is at most this many times the normal's
# (Bentkus and Dzindzalieva's constant).
_SIGN_BOUND = 3.18


@dataclass(frozen=True)
class Evidence:
    """Each array but `sizes` has an element per test."""

    python: np.ndarray  # the sum of the scores in Python's sample
    r: np.ndarray
    sizes: np.ndarray  # of Python's and R's samples
    excess: np.ndarray  # of R's sum over what a random split gives on average
    variance: np.ndarray  # of that excess
    # How far one value can move the excess; 0 if the normal approximation is safe.
    reach: np.ndarray

    def __add__(self, other: "Evidence") -> "Evidence":
        sums = {name: mine + vars(other)[name] for name, mine in vars(self).items()}
        return Evidence(**(sums | {"reach": np.maximum(self.reach, other.reach)}))

    def log_p(self) -> np.ndarray:
        """Return the logarithm of each two-sided p value, or of Bernstein's bound on it."""
        gap = abs(self.excess)
        log_p = math.log(2) - gap**2 / (2 * (self.variance + gap * self.reach / 3) + 1e-300)
        for at in np.flatnonzero((self.reach == 0) & (self.variance > 0)):
            if p := _two_sided(gap[at] / math.sqrt(self.variance[at])):
                log_p[at] = math.log(p)
        return log_p

    def detectable_share(self, log_level: float) -> float:
        """Return the gap between the shares below the median that would have been significant."""
        weight = self.sizes.prod() / self.sizes.sum()
        slack = (math.log(2) - log_level) / 3
        return (slack + math.sqrt(slack**2 + 6 * slack * weight / 4)) / weight


def tie_widths(values: np.ndarray, tolerance: float, floor: np.ndarray | float = 0) -> np.ndarray:
    """Return how near each value another must be to tie with it: equal, or within `floor`."""
    finite = np.isfinite(values)
    if both_whole(values, values)[finite].all():
        return np.zeros(values.shape)
    widths = np.maximum(allowed_gaps(values.ravel(), tolerance).reshape(values.shape), floor)
    return np.where(finite & np.isfinite(widths), widths, 0)


def centred_ranks(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the mid-ranks of all values less their mean. NaNs tie, and come last."""
    order = np.argsort(values, axis=None, kind="stable")
    group = np.cumsum(_starts_of_ties(values.ravel()[order], widths.ravel()[order]))
    sizes = np.bincount(group)
    ranks = np.empty(values.size)
    ranks[order] = (np.cumsum(sizes) - sizes / 2 - values.size / 2)[group]
    return ranks.reshape(values.shape)


def _starts_of_ties(ordered: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """A tie reaches only from its first value, or a chain of near neighbours could tie them all."""
    reach, missing = ordered + widths, np.isnan(ordered)
    starts = np.append(True, (ordered[1:] > reach[:-1]) | (missing[1:] & ~missing[:-1]))
    firsts = np.flatnonzero(starts)
    ends = np.append(firsts[1:], ordered.size)
    too_long = ordered[ends - 1] > reach[firsts]
    for first, end in zip(firsts[too_long].tolist(), ends[too_long].tolist(), strict=True):
        while (first := int(ordered.searchsorted(reach[first], side="right"))) < end:
            starts[first] = True
    return starts


def score_tests(python: np.ndarray, r: np.ndarray, unit: float = 1) -> Evidence:
    """Test whether scores are higher in one sample. Each row is a test, and `unit` scales them."""
    pooled = np.concatenate([python, r], axis=1)
    sizes = np.array([python.shape[1], r.shape[1]], float)
    ours, theirs = python.sum(axis=1), r.sum(axis=1)
    deviations = pooled - ((ours + theirs) / sizes.sum())[:, None]
    variance = (deviations**2).sum(axis=1) * sizes.prod() / (sizes.sum() * (sizes.sum() - 1))
    excess = (theirs * sizes[0] - ours * sizes[1]) / sizes.sum()
    # With equal sizes, the excess is symmetric and its tails are no heavier than the normal's.
    is_balanced = abs(sizes[0] - sizes[1]) <= 1
    reach = np.zeros(len(pooled)) if is_balanced else abs(deviations).max(axis=1)
    return Evidence(
        ours * unit, theirs * unit, sizes, excess * unit, variance * unit**2, reach * unit
    )


def rank_tests(python: np.ndarray, r: np.ndarray) -> Evidence:
    """Make the first two of TESTS, from centred ranks."""
    ours, theirs = (np.array([ranks, abs(ranks)]) for ranks in (python, r))
    return score_tests(ours, theirs, unit=1 / (python.size + r.size))


def battery(python: np.ndarray, r: np.ndarray, missing: tuple[int, int]) -> Evidence:
    """Make all TESTS, from centred ranks and each sample's count of missing values."""
    ordered = [np.sort(python), np.sort(r)]
    pooled = np.sort(np.concatenate(ordered), kind="stable")
    present = pooled.size - sum(missing)
    cuts = pooled[(QUANTILES * present).astype(int)]
    counts = []
    for ranks, absent in zip(ordered, missing, strict=True):
        below = np.minimum(ranks.searchsorted(cuts, side="right"), ranks.size - absent)
        counts.append([*below, below[_UPPER_QUARTILE] - below[_LOWER_QUARTILE], absent])
    ours, theirs = np.array(counts, float)
    of_ranks, total, n = rank_tests(python, r), ours + theirs, pooled.size
    # Under a random split, each count is hypergeometric.
    variance = python.size * r.size * (total / n) * (1 - total / n) / (n - 1)
    return Evidence(
        np.append(of_ranks.python, ours),
        np.append(of_ranks.r, theirs),
        of_ranks.sizes,
        np.append(of_ranks.excess, theirs - total * r.size / n),
        np.append(of_ranks.variance, variance),
        np.append(of_ranks.reach, np.ones(len(EVENTS))),
    )


def paired_p(python: np.ndarray, r: np.ndarray) -> float:
    """Return a bound on the p value for scores of coupled calls, from flipping each pair."""
    differences = python - r
    size = math.sqrt((differences**2).sum())
    if not size:
        return 1.0
    if differences.min() >= 0 or differences.max() <= 0:
        return 2.0 ** (1 - np.count_nonzero(differences))
    return _SIGN_BOUND * _two_sided(differences.sum() / size)


def _two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
