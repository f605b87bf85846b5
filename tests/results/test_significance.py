"""When a difference counts as more than Monte Carlo error, and which tests hold their size."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from twinsim.measures import NULL_HOLDS
from twinsim.results.schema import About
from twinsim.results.significance import critical_value, side_of_rate
from twinsim.results.size import judged_by_size


@pytest.mark.parametrize("reps", [100, 1000])
def test_skewed_estimates_are_seldom_called_biased(reps):
    # Squared normals, in the far tail that 20 comparisons need: a plain t test fails this.
    rng, runs = np.random.default_rng(1), 4_000_000 // reps
    errors = rng.standard_normal((runs, reps)) ** 2 - 1
    t = errors.mean(axis=1) / errors.std(axis=1, ddof=1) * reps**0.5
    false_claims = (abs(t) > critical_value(20, np.array([reps]))).sum()
    assert false_claims <= binom.ppf(0.999, runs, 0.01 / 20)


def test_coverage_verdicts_against_theory():
    n, hits = 200, np.arange(160, 200)
    side = side_of_rate(pd.DataFrame({"value": hits / n, "mcse": 0.01, "usable": n}), 0.95)
    level = 0.01 / 2 / len(hits)
    expected = (binom.sf(hits - 1, n, 0.95) < level) * 1 - (binom.cdf(hits, n, 0.95) < level)
    assert side.tolist() == expected.tolist()
    assert set(expected) == {-1, 0}


def test_a_power_counts_only_where_the_size_is_known_to_hold():
    # The test is sound at n = 5 and liberal at n = 10, and n = 20 has no null scenario.
    factors = pd.DataFrame({"n": [5, 5, 10, 10, 20], "shift": [0, 1, 0, 1, 1]})
    rates = pd.DataFrame(
        {
            "scenario": factors.index,
            "value": [0.05, 0.8, 0.1, 0.9, 0.99],
            "note": np.where(factors["shift"] == 0, NULL_HOLDS, ""),
        }
    )
    rates = rates.assign(variant="a", target="", mcse=0.002, usable=10_000)
    judged = judged_by_size(rates, factors, About("trial"))
    assert judged["holds"].tolist() == [True, True, False, False, False]
    assert judged["liberal"].tolist() == [False, False, True, True, False]
