from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import gamma, hyp1f1

from twinsim.errors import InputError
from twinsim.estimators import james_stein, james_stein_risk, shrink

BATTERS = Path(__file__).parents[3] / "shared" / "reference" / "efron-morris.csv"


@pytest.mark.skipif(not BATTERS.exists(), reason="the Efron-Morris data are not distributed")
def test_batting_averages_against_published():
    hits, at_bats, rest = np.loadtxt(BATTERS, delimiter=",", skiprows=1, unpack=True)
    x, truth = (np.sqrt(45) * np.arcsin(2 * p - 1) for p in (hits / at_bats, rest))
    estimate = james_stein(x, toward="mean")
    assert (estimate - x.mean()) / (x - x.mean()) == pytest.approx(0.2089742, abs=5e-8)
    assert np.sum((estimate - truth) ** 2) == pytest.approx(4.9988991, abs=5e-8)
    assert np.sum((x - truth) ** 2) == pytest.approx(17.5706807, abs=5e-8)


def test_worked_examples():
    assert james_stein([1, 2, 2]) == pytest.approx(np.array([1, 2, 2]) * 8 / 9)
    assert james_stein([2, 3, 3], toward=1, sigma=6) == pytest.approx([-2, -5, -5])
    assert james_stein([2, 3, 3], toward=1, sigma=6, positive_part=True).tolist() == [1, 1, 1]
    assert james_stein([4, 4, 4, 4], toward="mean").tolist() == [4, 4, 4, 4]
    assert shrink([3, 4], by=0).tolist() == [3, 4]


@pytest.mark.parametrize("positive_part", [False, True])
@pytest.mark.parametrize("toward", [0, np.arange(7), "mean"], ids=["zero", "point", "mean"])
def test_simulated_loss_against_theory(toward, positive_part):
    mu = np.array([0.5, 1, 3, 2, 4, 4, 7])
    options = {"toward": toward, "sigma": 2.5, "positive_part": positive_part}
    z = np.asfortranarray(np.random.default_rng(1).normal(mu, 2.5, (100_000, 7)))
    loss = np.sum((james_stein(z, **options) - mu) ** 2, axis=1)
    assert abs(loss.mean() - james_stein_risk(mu, **options)) < 4 * loss.std() / len(loss) ** 0.5


@pytest.mark.parametrize("N", [3, 4, 10, 500])
@pytest.mark.parametrize("distance", [0, 0.3, 5, 40, 1e4, 1e9])
def test_risk_against_the_confluent_hypergeometric_form(N, distance):
    mu = np.r_[distance, np.zeros(N - 1)]
    expected = N - (N - 2) * hyp1f1(1, N / 2, -(distance**2) / 2)
    assert james_stein_risk(mu) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(("N", "distance"), [(3, 0), (3, 1.5), (4, 0.7), (10, 3)])
def test_positive_part_risk_against_quadrature_of_the_loss(N, distance):
    """Integrate the loss itself over the length of z and its angle to mu."""
    nodes, weights = np.polynomial.legendre.leggauss(80)
    angle = (nodes + 1) * np.pi / 2
    weights = weights * np.pi / 2 * np.sin(angle) ** (N - 2)
    constant = 2 * np.pi ** ((N - 1) / 2) / gamma((N - 1) / 2) / (2 * np.pi) ** (N / 2)

    def shell(radius):
        def distance2(length):
            return length**2 - 2 * length * distance * np.cos(angle) + distance**2

        loss = distance2(max(radius - (N - 2) / radius, 0))
        return constant * radius ** (N - 1) * weights @ (loss * np.exp(-distance2(radius) / 2))

    expected = quad(shell, 0, 20, points=[np.sqrt(N - 2)], epsabs=1e-12)[0]
    mu = np.r_[distance, np.zeros(N - 1)]
    assert james_stein_risk(mu, positive_part=True) == pytest.approx(expected, rel=1e-9)


def test_risk_in_low_dimensions_and_for_many_means():
    assert james_stein_risk([1, 2]) == 2
    assert james_stein_risk([1]) == np.inf
    assert james_stein_risk(np.zeros((3, 5))) == pytest.approx([2, 2, 2])


@pytest.mark.parametrize(
    ("z", "options", "message"),
    [
        ([1, 2], {}, "at least 3 dimensions"),
        ([1, 2, 3], {"toward": "mean"}, "4 toward the mean"),
        ([1, np.nan, 3, 4], {"toward": "mean"}, r"`z\[1\]` is nan"),
        ([1, None, 3], {}, r"`z\[1\]` is nan"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), {}, "masked"),
        (["1", "2", "3"], {}, "real numbers"),
        (3.0, {}, "a sequence"),
        ([1, 2, 3], {"sigma": 0}, "`sigma` must be a number above 0"),
        ([1, 2, 3], {"toward": [1, 2]}, "`toward` has shape"),
        ([1, 2, 3], {"toward": "median"}, "`toward` must be"),
    ],
)
def test_bad_input_is_named(z, options, message):
    with pytest.raises(InputError, match=message):
        james_stein(z, **options)


def test_shrink_finds_nan_in_a_block():
    with pytest.raises(InputError, match=r"`z\[1, 0\]` is nan"):
        shrink([[1, 2], [np.nan, 1]], by=1)


@pytest.mark.parametrize("by", [np.nan, np.inf])
def test_shrink_refuses_an_amount_that_is_not_finite(by):
    with pytest.raises(InputError, match=f"`by` is {by}"):
        shrink([1, 2, 3], by=by)
