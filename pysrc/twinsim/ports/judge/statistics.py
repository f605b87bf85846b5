"""Testing whether the calls of the two functions come from one law, feature by feature."""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from twinsim.compare import two_samples
from twinsim.compare.equality import TOLERANCE
from twinsim.ports.judge.disagreements import quoted
from twinsim.ports.judge.features import Feature, Features

SUPPORT = "support"
_NORMAL = NormalDist()
_MOST_SINGLES = 8  # single numbers whose dependence on each other is tested


@dataclass(frozen=True)
class Difference:
    """The strongest evidence of a difference. `p` is already multiplied by the count of tests."""

    p: float
    feature: Feature
    aspect: str  # one of two_samples.TESTS, SUPPORT, or the feature on which this one depends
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
        """Return the test with the smallest p value, or None if nothing varies at all."""
        ranks = {feature: self._ranks(self._table(feature)) for feature in self.features()}
        ranks = {feature: each for feature, each in ranks.items() if each.any()}
        found = [test for item in ranks.items() for test in self._of_ranks(*item)]
        singles = [x for x in ranks if x.what.startswith(("value", "element"))][:_MOST_SINGLES]
        for one, two in itertools.combinations(singles, 2):
            found += self._of_scores(one, name_of(two), ranks[one] * ranks[two])
        for feature in singles if self._tolerance <= TOLERANCE else ():
            if (known := _among_earlier(self.values(feature))) is not None:
                found += self._of_scores(feature, SUPPORT, known)
        if not found:
            return None
        self.tests = len(found)
        best = min(found, key=lambda test: test.p)
        return replace(best, p=min(best.p * len(found), 1))

    def _ranks(self, table: np.ndarray) -> np.ndarray:
        """Centred ranks among both languages. The two values of a call tie if they are equal."""
        values, scales = table[..., 0], table[..., 1]
        widths = two_samples.tie_widths(values, self._tolerance, self._tolerance * abs(scales))
        with np.errstate(invalid="ignore"):
            values = np.where(abs(values[0] - values[1]) <= widths[1], values.max(axis=0), values)
        return two_samples.centred_ranks(values, widths)

    def _independent(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Python's and R's scores. Of coupled calls, each language gets a different half."""
        return (rows[0, ::2], rows[1, 1::2]) if self._coupled else (rows[0], rows[1])

    def _of_ranks(self, feature: Feature, ranks: np.ndarray) -> Iterator[Difference]:
        # The tests of single quantiles are for outputs of one number. The others have a feature
        # for each of their extremes and quartiles.
        if feature.what == "value":
            python, r = self._independent(np.isnan(self.values(feature)))
            evidence = two_samples.battery(*self._independent(ranks), (python.sum(), r.sum()))
        else:
            evidence = two_samples.rank_tests(*self._independent(ranks))
        for test, p in zip(two_samples.TESTS, np.exp(evidence.log_p()).tolist(), strict=False):
            yield Difference(p, feature, test, paired=False)
        if self._coupled:
            for test, scores in (two_samples.LEVEL, ranks), (two_samples.SPREAD, abs(ranks)):
                yield Difference(two_samples.paired_p(*scores), feature, test, paired=True)

    def _of_scores(self, feature: Feature, aspect: str, scores: np.ndarray) -> Iterator[Difference]:
        python, r = self._independent(scores)
        [log_p] = two_samples.score_tests(python[None], r[None]).log_p()
        yield Difference(math.exp(log_p), feature, aspect, paired=False)
        if self._coupled:
            yield Difference(two_samples.paired_p(*scores), feature, aspect, paired=True)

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


def name_of(feature: Feature) -> str:
    output = quoted(feature.output)
    if feature.what == "value":
        return output
    if feature.what.startswith("correlation"):
        return f"the {feature.what.replace('with', f'of {output} with', 1)}"
    return f"{'' if feature.what.startswith('element') else 'the '}{feature.what} of {output}"
