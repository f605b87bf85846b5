from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import product
from math import comb

import numpy as np
import pytest

from twinsim import estimators as est
from twinsim.errors import InputError


def outcomes(rule):
    """Each result of a bounded rule with its number of paths, found by running the rule itself."""
    found, open_paths = Counter(), {(0, 0): ((), 1)}
    while open_paths:
        longer = {}
        for (path, ways), draw in product(open_paths.values(), (0, 1)):
            path = (*path, draw)
            try:
                found[rule(path)] += ways
            except InputError:
                counts = (sum(path), len(path) - sum(path))
                longer[counts] = (path, ways + longer.get(counts, ((), 0))[1])
        open_paths = longer
    return found


@pytest.mark.parametrize(("r", "m"), list(product(range(2, 9), repeat=2)))
def test_capped_is_unbiased_in_exact_fractions(r, m):
    found = outcomes(partial(est.capped, r=r, m=m))
    assert max(result.cost for result in found) == r + m - 1
    # The mean is a polynomial in p of degree under 17, so 17 values prove the identity.
    for p in (Fraction(i, 16) for i in range(17)):
        chance = {x: ways * p**x.successes * (1 - p) ** x.failures for x, ways in found.items()}
        value = {x: Fraction(x.estimate).limit_denominator(r + m) for x in found}
        assert all(float(value[x]) == x.estimate for x in found)
        assert sum(chance.values()) == 1
        assert sum(chance[x] * value[x] for x in found) == p

        law = est.capped_law(p, r, m)
        listed = map(est.Stopped, law.estimate, law.successes, law.failures)
        assert law.probability == pytest.approx([float(chance[x]) for x in listed], rel=1e-12)
        variance = sum(chance[x] * (value[x] - p) ** 2 for x in found)
        cost = sum(chance[x] * x.cost for x in found)
        assert est.capped_exact(p, r, m) == pytest.approx((0, float(variance), float(cost)))


@pytest.mark.parametrize("p", [1e-250, 1e-12, 1e-6, 0.3, 0.5, 1 - 1e-12])
@pytest.mark.parametrize(("r", "m"), [(2, 10**6), (10**5, 10**5), (5000, 3)])
def test_large_caps_and_tiny_p_against_theory(p, r, m):
    law = est.capped_law(p, r, m)
    assert law.probability.sum() == pytest.approx(1, rel=1e-12)
    assert law.probability @ law.estimate == pytest.approx(p, rel=1e-9, abs=0)
    cost = law.probability @ (law.successes + law.failures)
    assert est.capped_exact(p, r, m).cost == pytest.approx(cost, rel=1e-9)


@pytest.mark.parametrize("p", [0.02, 0.49, 0.5, 0.97, 1])
@pytest.mark.parametrize(
    ("rule", "exact", "r"),
    [
        (est.geometric_unbiased, est.geometric_unbiased_exact, 1),
        (est.geometric_naive, est.geometric_naive_exact, 1),
        (partial(est.negative_binomial, r=2), partial(est.negative_binomial_exact, r=2), 2),
        (partial(est.negative_binomial, r=5), partial(est.negative_binomial_exact, r=5), 5),
    ],
)
def test_unbounded_rules_against_enumeration(rule, exact, r, p):
    failures = range(int(30 / p))
    chance = np.array([comb(r + f - 1, f) * p**r * (1 - p) ** f for f in failures])
    results = [rule([False] * f + [True] * r) for f in failures]
    estimate, cost = np.array([(x.estimate, x.cost) for x in results]).T
    mean = chance @ estimate
    expected = (mean - p, chance @ (estimate - mean) ** 2, chance @ cost)
    assert exact(p) == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("r", [2, 3, 60, 61, 400])
@pytest.mark.parametrize("p", [0.01, 0.499, 0.5, 0.9])
def test_negative_binomial_is_the_limit_of_capped(p, r):
    limit = est.capped_exact(p, r, 100_000)
    assert est.negative_binomial_exact(p, r) == pytest.approx(limit, rel=1e-10, abs=0)


def test_fixed_n_against_enumeration():
    found = outcomes(partial(est.fixed_n, n=6))
    mse = sum(
        n * 0.3**x.successes * 0.7**x.failures * (x.estimate - 0.3) ** 2 for x, n in found.items()
    )
    assert est.fixed_n_exact(0.3, 6).mse == pytest.approx(mse)


@pytest.mark.parametrize(
    ("rule", "needed"),
    [
        (partial(est.fixed_n, n=4), 4),
        (est.geometric_unbiased, 3),
        (est.geometric_naive, 3),
        (partial(est.negative_binomial, r=3), 7),
        (partial(est.capped, r=2, m=4), 5),
        (partial(est.capped, r=3, m=3), 4),
    ],
)
@pytest.mark.parametrize("as_function", [False, True])
def test_no_draw_more_than_needed_is_read(rule, needed, as_function):
    draws = iter(np.array([0, 0, 1, 0, 1, 0, 1, 1, 1]))
    assert rule(draws.__next__ if as_function else draws).cost == needed
    assert len(list(draws)) == 9 - needed


@pytest.mark.parametrize(
    ("rmse", "low", "high", "relative"),
    [(0.2, 0, 1, False), (0.1, 0.02, 0.2, False), (0.12, 0.7, 0.7, False), (0.6, 0.2, 0.9, True)],
)
def test_cheapest_caps_against_exhaustive_search(rmse, low, high, relative):
    grid = np.unique(np.linspace(low, high, 41))

    def holds(r, m):
        scale = grid if relative else np.ones_like(grid)
        errors = (est.capped_exact(p, r, m).variance ** 0.5 for p in grid)
        return all(error <= rmse * s for error, s in zip(errors, scale, strict=True))

    feasible = [caps for caps in product(range(2, 19), repeat=2) if holds(*caps)]
    best = min(feasible, key=lambda caps: max(est.capped_exact(p, *caps).cost for p in grid))
    found = est.cheapest_caps(rmse, low, high, relative=relative)
    assert (found.r, found.m) == best
    assert found.rmse <= rmse


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.capped([1, 1], 1, 5), "`r` must be a whole number of at least 2"),
        (lambda: est.capped([1, 1], 2, 1), "`m` must be a whole number of at least 2"),
        (lambda: est.capped_law(0.5, 2.5, 3), "`r` must be a whole number"),
        (lambda: est.capped([0, 1], 2, 2), "ended after 2 draws"),
        (lambda: est.capped(iter([0]).__next__, 2, 2), "ended after 1 draws"),
        (lambda: est.fixed_n([0, 2], 2), "Draw 2 is 2"),
        (lambda: est.fixed_n([np.nan], 1), "Draw 1 is nan"),
        (lambda: est.fixed_n("01", 1), "Draw 1 is '0'"),
        (lambda: est.fixed_n(0.5, 1), "a function or an iterable"),
        (lambda: est.capped_exact(np.nan, 2, 2), "`p` must be a number from 0 to 1"),
        (lambda: est.capped_law(0.5, 2, 10**9), "limited to 10,000,000"),
        (lambda: est.negative_binomial_exact(0, 2), "never stops"),
        (lambda: est.cheapest_caps(0.1, relative=True), "`p_low` above 0"),
        (lambda: est.cheapest_caps(1e-6), "limit of the search"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
