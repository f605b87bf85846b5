import pickle
from copy import copy, deepcopy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from twinsim.engine.functions.vectorized import from_python
from twinsim.engine.random import ziggurat
from twinsim.engine.random.lookup import LookupTable, binomial_table, poisson_table
from twinsim.engine.random.rng import BlockGenerator
from twinsim.engine.random.streams import Seeds, Stream

LAWS = [(poisson_table(mean), stats.poisson(mean)) for mean in (1e-7, 0.1, 1, 7.5, 300, 30_000)]
LAWS += [
    (binomial_table(n, p), stats.binom(n, p))
    for n, p in [(1, 0.5), (10, 0.999), (500, 0.3), (10**5, 1e-4), (100_000, 0.5)]
]


def fits(values, law):
    """The p value of a chi-square test on cells that reach far into both tails."""
    tails = 10.0 ** -np.arange(1, np.log10(values.size) - 1)
    edges = np.unique(law.ppf([*tails, *np.linspace(0.2, 0.8, 7), *(1 - tails)]))
    expected = np.diff([0, *law.cdf(edges), 1]) * values.size
    observed = np.bincount(edges.searchsorted(values.ravel()), minlength=len(expected))
    assert not observed[expected == 0].any()
    return stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue


@pytest.mark.parametrize(("table", "law"), LAWS)
def test_a_table_against_scipy_tails_included(table, law):
    values = table.first + np.arange(len(table.steps))
    np.testing.assert_allclose(table.steps / 65536, law.cdf(values), rtol=1e-9, atol=1e-20)
    np.testing.assert_allclose(1 - table.steps / 65536, law.sf(values), rtol=1e-9, atol=2e-15)
    assert law.cdf(table.first - 1) + law.sf(values[-1]) < 1e-20


class EveryCell:
    """Stands in for a generator: each 16-bit cell once, and one place within it."""

    def __init__(self, within):
        self.bit_generator, self.within = self, within

    def random_raw(self, count):
        return np.arange(65536, dtype=np.uint16).view(np.uint64)

    def random(self, count):
        return np.full(count, self.within)


@pytest.mark.parametrize(("table", "law"), LAWS)
@pytest.mark.parametrize("within", [1e-7, 0.37, 1 - 1e-7])
def test_every_cell_gives_scipys_quantile(table, law, within):
    uniform, drawn = (np.arange(65536) + within) / 65536, table.draw(EveryCell(within), 65536)
    values = np.arange(drawn.min() - 1, drawn.max() + 1)
    assert (values[law.cdf(values).searchsorted(uniform)] == drawn).all()


def test_the_extreme_uniforms_give_possible_values():
    table = LookupTable(np.array([0, 0.3, 0, 0.7, 0]))
    for within in (0.0, 1 - 2**-53):
        assert set(table.draw(EveryCell(within), 65536)) == {1, 3}


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda rng, size: rng.poisson(2.5, size), stats.poisson(2.5)),
        (lambda rng, size: rng.poisson(1e7, size), stats.poisson(1e7)),
        (lambda rng, size: rng.binomial(40, 0.2, size=size), stats.binom(40, 0.2)),
        (lambda rng, size: rng.choice(3, size, p=[0.25, 0.5, 0.25]), stats.binom(2, 0.5)),
        (lambda rng, size: rng.normal(3, 2, size), stats.norm(3, 2)),
        (lambda rng, size: rng.random(size), stats.uniform()),
    ],
)
def test_blocks_against_theory(draw, law):
    values = draw(BlockGenerator(np.random.SFC64(1)), (400_000, 5))
    assert values.shape == (400_000, 5)
    assert values.dtype == draw(np.random.default_rng(), 2).dtype
    assert fits(values, law) > 1e-5
    assert abs(np.corrcoef(values.T) - np.eye(5)).max() < 5 / 400_000**0.5


SHAPES = st.lists(st.sampled_from([1, 2, 7, 130, 300]), min_size=1, max_size=2).map(tuple)
SAMPLERS = [
    lambda rng, size: rng.poisson(2.5, size),
    lambda rng, size: rng.binomial(9, 0.3, size),
    lambda rng, size: rng.choice([4, 5, 6], size, p=[0.2, 0.3, 0.5]),
    lambda rng, size: rng.choice(np.eye(2), size, p=[0.2, 0.8], axis=1),
    lambda rng, size: rng.normal(np.arange(size[-1]), 2, size),
    lambda rng, size: rng.normal(1, np.ones(size)),
    lambda rng, size: rng.standard_normal(size, np.float32),
    lambda rng, size: rng.standard_normal(size),
    lambda rng, size: rng.random(size),
    lambda rng, size: rng.integers(5, size=size, dtype=np.int32),
    lambda rng, size: rng.multivariate_normal([0, 1], np.eye(2), size),
]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(SAMPLERS), SHAPES), min_size=1, max_size=5), st.booleans()
)
def test_rng_keeps_numpys_contract(calls, vectorized):
    """Draws have NumPy's form and follow from the state alone, however that is carried over."""

    def method(rng, reps=None):
        for sampler, size in calls:
            state, plain = rng.bit_generator.state, np.random.Generator(copy(rng.bit_generator))
            twins = [deepcopy(rng), pickle.loads(pickle.dumps(rng)), rng]
            drawn, numpys = sampler(rng, size), sampler(plain, size)
            assert (drawn.shape, drawn.dtype) == (numpys.shape, numpys.dtype)
            assert drawn.flags.c_contiguous
            assert drawn.flags.writeable
            assert vectorized or (drawn == numpys).all()
            rng.bit_generator.state = state
            assert all((sampler(twin, size) == drawn).all() for twin in twins)
        twin, scale = deepcopy(rng), np.full(size, 3.0)
        assert (rng.normal(2, scale) == 2 + 3 * twin.standard_normal(size)).all()
        return np.ones(reps or 1)

    function = from_python(method, vectorized)
    seeds = Seeds("a test", [(range(3), Stream("a test").seed(0))])
    assert function.apply({}, seeds, None).traceback == ""


def test_what_numpy_refuses_or_broadcasts_is_left_to_it():
    rng = BlockGenerator(np.random.SFC64(3))
    for _ in range(5):
        for bad in (lambda: rng.poisson(-1, 999), lambda: rng.binomial(3, 1.5, 999)):
            with pytest.raises(ValueError, match="< 0"):
                bad()
    with pytest.raises(ValueError, match="sum to 1"):
        rng.choice(2, 999, p=[0.5, 0.6])
    with pytest.raises(ValueError, match="scale"):
        rng.normal(0, -1, 99_999)
    assert rng.poisson(np.array([0, 1e4]), (999, 2)).min(axis=0).tolist()[0] == 0
    assert rng.binomial(5, 1.0, 999).min() == 5
    assert rng.normal([0, 100], 1, (999, 2)).mean(axis=0).round().tolist() == [0, 100]
    assert set(rng.choice(["a", "b"], 999, p=[0, 1])) == {"b"}


def test_the_ziggurats_layers_have_equal_areas_up_to_the_mode():
    widths = ziggurat.edges()
    areas = widths[1:-1] * np.diff(stats.norm.pdf(widths[1:]))
    bottom = widths[1] * stats.norm.pdf(widths[1]) + stats.norm.sf(widths[1])
    np.testing.assert_allclose([*areas, widths[0] * stats.norm.pdf(widths[1])], bottom, rtol=1e-10)


@pytest.mark.parametrize("layer", [1, 500, 1023])
def test_a_ziggurats_wedge_keeps_points_under_the_curve_alone(layer):
    outer, inner = ziggurat.edges()[layer : layer + 2]
    point, rng = 0.3 * outer + 0.7 * inner, np.random.default_rng(4)
    kept = ziggurat._settled(rng, np.full(100_000, point), np.full(100_000, layer)) == point
    low, here, high = stats.norm.pdf([outer, point, inner])
    assert stats.binomtest(kept.sum(), kept.size, (here - low) / (high - low)).pvalue > 1e-5


def test_the_ziggurats_tail_against_theory():
    points = np.resize([4.1, -4.1], 200_000)
    values = ziggurat._settled(np.random.default_rng(5), points, np.zeros(200_000, int))
    tail = stats.truncnorm(ziggurat.TAIL, np.inf)
    assert stats.kstest(values * np.sign(points), tail.cdf).pvalue > 1e-5


def test_many_normal_draws_against_theory():
    values = BlockGenerator(np.random.SFC64(6)).standard_normal(20_000_000)
    assert fits(values, stats.norm()) > 1e-5
