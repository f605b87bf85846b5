import numpy as np
import pytest
from scipy import stats

from twinsim.compare.two_samples import TESTS, battery, centred_ranks


def log_p(python, r):
    values = np.append(python, r).astype(float)
    ranks = centred_ranks(values, np.zeros(values.size))
    missing = np.isnan(python).sum(), np.isnan(r).sum()
    return battery(ranks[: len(python)], ranks[len(python) :], missing).log_p()


def test_ranks_against_scipy():
    values = np.random.default_rng(1).poisson(3, 50).astype(float)
    assert list(centred_ranks(values, np.zeros(50))) == list(stats.rankdata(values) - 25.5)


def test_a_chain_of_near_values_is_not_one_tie():
    values = np.array([0, 1, 2, 3, 4, np.inf, np.nan, np.nan])
    ranks = centred_ranks(values, np.full(8, 1.5))
    assert list(ranks + 4.5) == [1.5, 1.5, 3.5, 3.5, 5, 6, 7.5, 7.5]


@pytest.mark.parametrize("sizes", [(100, 100), (2000, 40)])
@pytest.mark.parametrize("law", ["cauchy", "rare"])
def test_false_alarms_against_theory(sizes, law):
    rng = np.random.default_rng(2)
    draw = rng.standard_cauchy if law == "cauchy" else lambda size: rng.poisson(0.02, size)
    smallest = [log_p(*map(draw, sizes)).min() for _ in range(300)]
    alarms = sum(each < np.log(0.05 / len(TESTS)) for each in smallest)
    assert alarms <= stats.binom.ppf(0.999, 300, 0.05)


def test_ranks_find_a_small_shift_and_shares_find_a_cut_tail():
    python, r = np.random.default_rng(3).normal(size=(2, 4000))
    assert TESTS[log_p(python + 0.15, r).argmin()] == "level"
    cut = log_p(np.maximum(python, -1.5), r)
    assert "2% quantile" in TESTS[cut.argmin()]
    assert cut.min() < np.log(1e-6)
