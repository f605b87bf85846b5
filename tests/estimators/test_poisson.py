import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import gammaln, xlogy

from twinsim import estimators as est
from twinsim.errors import InputError

PRIORS = [{}, {"shape": 3.5, "rate": 0.4}, {"shape": 0.5, "rate": 0}, {"shape": 0, "rate": 2}]


def test_posterior_mean_against_quadrature():
    def posterior(theta):
        return theta**1.5 * np.exp(-0.7 * theta) * theta ** (2 + 0 + 5) * np.exp(-3 * theta)

    mean = quad(lambda t: t * posterior(t), 0, 60)[0] / quad(posterior, 0, 60)[0]
    assert est.poisson_bayes([2, 0, 5], shape=2.5, rate=0.7) == pytest.approx(mean)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("theta", [0, 0.1, 4])
def test_risks_against_enumeration(theta, prior):
    n, totals = 5, np.arange(150)
    chance = np.exp(xlogy(totals, n * theta) - n * theta - gammaln(totals + 1))
    counts = np.column_stack([totals, np.zeros((150, n - 1), int)])
    mle = chance @ (est.poisson_mle(counts) - theta) ** 2
    bayes = chance @ (est.poisson_bayes(counts, **prior) - theta) ** 2
    assert est.poisson_mle_risk(theta, n) == pytest.approx(mle)
    assert est.poisson_bayes_risk(theta, n, **prior) == pytest.approx(bayes)


@pytest.mark.parametrize("prior", PRIORS)
def test_bayes_wins_just_where_its_risk_is_lower(prior):
    theta = np.geomspace(1e-3, 100, 2000)
    low, high = est.poisson_bayes_wins(7, **prior)
    wins = est.poisson_bayes_risk(theta, 7, **prior) < est.poisson_mle_risk(theta, 7)
    assert np.array_equal(wins, (low < theta) & (theta < high))


def test_crossings_under_the_unit_exponential():
    assert est.poisson_bayes_wins(5) == pytest.approx((0.2534, 3.9466), abs=5e-5)
    assert est.poisson_bayes_wins(50) == pytest.approx((0.2664, 3.7536), abs=5e-5)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint64, np.float16, float, object])
def test_narrow_types_do_not_overflow(dtype):
    assert est.poisson_mle(np.full(1000, 101, dtype)) == 101


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1, -2], r"`counts\[1\]` is -2"),
        ([[1, 2], [3, 0.5]], r"`counts\[1, 1\]` is 0.5"),
        ([1, np.nan], "is nan"),
        ([1, np.inf], "is inf"),
        ([], "at least one value"),
    ],
)
def test_bad_counts_are_located(counts, message):
    with pytest.raises(InputError, match=message):
        est.poisson_mle(counts)


def test_bad_parameters_are_named():
    with pytest.raises(InputError, match="`rate` must be a number of at least 0"):
        est.poisson_bayes([1], rate=-1)
    with pytest.raises(InputError, match="`theta` is -1"):
        est.poisson_mle_risk(-1, 5)


def test_the_library_imports_only_numpy():
    code = "import sys, twinsim.estimators; sys.exit(bool({'scipy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
