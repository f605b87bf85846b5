"""Rank tests of whether two samples of calls come from one law. They need no finite variance."""

import itertools
import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from twinsim.compare.equality import TOLERANCE
from twinsim.ports.judge.disagreements import quoted
from twinsim.ports.judge.features import Feature, Features

SUPPORT = "support"
_NORMAL = NormalDist()
# The tail of a sum with random signs is at most this many times the normal's
# (Bentkus and Dzindzalieva's constant).
_SIGN_BOUND = 3.18


@dataclass(frozen=True)
class Difference:
    """The strongest evidence of a difference. `p` is already multiplied by the count of tests."""

    p: float
    feature: Feature
    aspect: str  # "level", "spread", SUPPORT, or the feature whose dependence on this one differs
    paired: bool


class Sample:
    """Features of the same calls in both languages."""

    def __init__(self, tolerance: float, coupled: bool) -> None:
        self._tolerance, self._coupled = tolerance, coupled
        # For each feature and each time it was seen: the side's number, the value and its scale.
        self._found: dict[Feature, array[float]] = defaultdict(lambda: array("d"))
        self._calls, self.tests = 0, 1

    def __len__(self) -> int:
        return self._calls

    def add(self, python: Features, r: Features) -> None:
        for side, features in enumerate((python, r), 2 * self._calls):
            for feature, (value, scale) in features.items():
                self._found[feature].extend((side, value, scale))
        self._calls += 1

    def features(self) -> list[Feature]:
        return list(self._found)

    def values(self, feature: Feature) -> np.ndarray:
        """Python's row, then R's."""
        return self._table(feature)[..., 0]

    def _table(self, feature: Feature) -> np.ndarray:
        table = np.zeros((2 * self._calls, 2))
        table[:, 0] = 0.0 if feature.what.startswith("share") else math.nan
        found = np.array(self._found.get(feature, ())).reshape(-1, 3)
        table[found[:, 0].astype(int)] = found[:, 1:]
        return np.ascontiguousarray(table.reshape(-1, 2, 2).swapaxes(0, 1))

    def strongest(self) -> Difference | None:
        """None if nothing varies at all."""
        scores: dict[tuple[Feature, str], np.ndarray] = {}
        for feature in self.features():
            ranks = self._ranks(self._table(feature))
            if ranks.any():
                scores[feature, "level"], scores[feature, "spread"] = ranks, abs(ranks)
        singles = [(key, x) for (key, aspect), x in scores.items() if aspect == "level"]
        singles = [(key, x) for key, x in singles if key.what.startswith(("value", "element"))][:8]
        for (one, x), (two, y) in itertools.combinations(singles, 2):
            scores[one, name_of(two)] = x * y
        for key, _ in singles if self._tolerance <= TOLERANCE else ():
            if (known := _among_earlier(self.values(key))) is not None:
                scores[key, SUPPORT] = known
        found = [
            Difference(p, *key, paired)
            for key, score in scores.items()
            for paired, p in ((False, self._unpaired(score)), (True, _paired(score)))
            if self._coupled or not paired
        ]
        if not found:
            return None
        self.tests = len(found)
        best = min(found, key=lambda test: test.p)
        return replace(best, p=min(best.p * len(found), 1))

    def _ranks(self, table: np.ndarray) -> np.ndarray:
        """Centred mid-ranks among both languages; values within the tolerance tie, as do NaNs."""
        values = table[..., 0]
        with np.errstate(invalid="ignore"):
            sizes = np.maximum(abs(values), abs(table[..., 1]))
            slack = np.nan_to_num(self._tolerance * sizes, posinf=0)
            if not (values % 1 > 0).any() and not (abs(values) >= 1e12).any():
                slack = np.zeros(slack.shape)  # Whole numbers are exact.
            values = np.where(abs(values[0] - values[1]) <= slack[1], values.max(axis=0), values)
        order = np.argsort(values, axis=None, kind="stable")
        x, starts, reach = values.ravel()[order], [], -math.inf
        # A tie reaches from its first value, or a chain of near neighbours could tie them all.
        for value, width in zip(x.tolist(), slack.ravel()[order].tolist(), strict=True):
            starts.append(is_new := value > reach or (value != value and reach == reach))
            reach = value + width if is_new else reach
        group = np.cumsum(starts)
        sizes = np.bincount(group)
        ranks = np.empty(x.size)
        ranks[order] = (np.cumsum(sizes) - sizes / 2 - x.size / 2)[group]
        return ranks.reshape(2, -1)

    def _unpaired(self, scores: np.ndarray) -> float:
        """The rank-sum test. Of coupled calls, each language gets a different half."""
        python, r = (scores[0, ::2], scores[1, 1::2]) if self._coupled else scores
        spread = np.append(python, r).std(ddof=1) * math.sqrt(1 / python.size + 1 / r.size)
        return _two_sided((python.mean() - r.mean()) / spread) if spread else 1.0

    def detectable(self, feature: Feature, alpha: float) -> float:
        """About the smallest shift in a feature that would be found four times out of five.

        It is NaN for a feature that does not vary, such as the mean of a table with fixed margins.
        """
        if not self._ranks(self._table(feature)).any():
            return math.nan
        python, r = self.values(feature)
        differences = (python - r)[np.isfinite(python) & np.isfinite(r)]
        if differences.size < 2:
            return math.nan
        # From the quartiles where they differ, since ranks take little notice of heavy tails.
        spread = float(np.ptp(np.quantile(differences, [0.25, 0.75]))) / 1.349 or differences.std()
        if spread <= self._tolerance * np.nanmedian(abs(r)):  # The pairing leaves this one equal.
            spread = r[np.isfinite(r)].std() * math.sqrt(2)
        critical = -_NORMAL.inv_cdf(alpha / self.tests / 2)
        return (critical + 0.84) * 1.05 * spread / math.sqrt(differences.size)


def _among_earlier(values: np.ndarray) -> np.ndarray | None:
    """For the later half of the calls, whether each value is one that R gave in the earlier half.

    Two exact tests can have nearly the same law of p-values, and yet hardly one value in common.
    """
    half, finite = values.shape[1] // 2, abs(values[np.isfinite(values)])
    earlier, later = np.unique(values[1, :half]), values[:, half:]
    if not finite.size or earlier.size > 0.9 * half:
        return None
    slack = 10 * TOLERANCE * (abs(later) + np.quantile(finite, 0.9))
    with np.errstate(invalid="ignore"):
        ends = (np.searchsorted(earlier, later + side * slack) for side in (-1, 1))
    known = np.not_equal(*ends).astype(float)
    return known if np.ptp(known) else None


def _paired(scores: np.ndarray) -> float:
    differences = scores[0] - scores[1]
    size = math.sqrt((differences**2).sum())
    if not size:
        return 1.0
    exact = 2.0 ** (1 - np.count_nonzero(differences))
    one_way = differences.min() >= 0 or differences.max() <= 0
    return exact if one_way else _SIGN_BOUND * _two_sided(differences.sum() / size)


def _two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


def name_of(feature: Feature) -> str:
    output = quoted(feature.output)
    if feature.what == "value":
        return output
    if feature.what.startswith("correlation"):
        return f"the {feature.what.replace('with', f'of {output} with', 1)}"
    return f"{'' if feature.what.startswith('element') else 'the '}{feature.what} of {output}"
