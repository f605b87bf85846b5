"""A replicate's results and problems are the same, bit for bit, in any block and alone."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinsim import fits

MODELS = {
    "lm": partial(fits.lm, "y ~ scale(x) * g + I(w^1.5) + I(w^k)", weights="w"),
    "many columns": partial(fits.lm, "y ~ x + factor(site) * flag", vcov="HC4"),
    "splines": partial(fits.lm, "y ~ ns(x, 3) + bs(x * w, 4) + relevel(factor(g), 2)"),
    "clustered": partial(fits.lm, "y ~ x + z", cluster="site", vcov="HC2"),
    "logistic": partial(fits.glm, "event ~ x + z + g", family="binomial"),
    "proportions": partial(fits.glm, "hits / k ~ x", family="binomial", link="probit"),
    "log-binomial": partial(fits.glm, "event ~ x", family="binomial(log)", start=[-1, 0]),
    "Poisson": partial(fits.glm, "count ~ x + z", family="poisson", link="identity", vcov="HC3"),
    "Cox": partial(fits.coxph, "Surv(time, status) ~ x + z + g"),
    "one column": partial(fits.coxph, "Surv(time, status) ~ x", weights="k / 2"),
    "strata": partial(fits.coxph, "Surv(time, status) ~ x + z + strata(g)", cluster="site"),
    "mixed": partial(fits.lmer, "y ~ x + z + g + (1 | site)"),
    "crossed": partial(fits.lmer, "y ~ x + (x | site) + (z || g)", weights="w"),
    "Laplace": partial(fits.glmer, "count ~ x + (1 | site) + (0 + w | g)", family="poisson"),
}


@pytest.fixture(scope="module")
def pool(blocks, mixture):
    """Sound replicates, and some that are separated, singular, infinite, empty or otherwise odd."""
    odd = blocks.make("plain", 8, seed=9)
    odd["event"][0], odd["time"][0] = odd["x"][0] > 0, np.exp(-odd["x"][0])
    odd["z"][1], odd["x"][2, 5], odd["x"][3] = odd["x"][1], np.inf, np.nan
    odd["g"][4], odd["status"][5], odd["k"][6], odd["hits"][6] = "b", False, 2, 2 * odd["event"][6]
    return {name: np.vstack([mixture[name], odd[name]]) for name in odd}


def bits(fit, row):
    values = {(name, key): each for name in fit for key, each in fit[name].items()}
    values |= {key: each for key, each in vars(fit).items() if key[0] != "_" and key != "vcov"}
    numbers = {key: float(np.atleast_1d(each)[row]) for key, each in values.items()}
    return {key: number.hex() for key, number in numbers.items() if not np.isnan(number)}


@pytest.mark.parametrize("model", MODELS)
def test_the_rest_of_a_block_changes_nothing(blocks, pool, model):
    whole, said = blocks.observed(MODELS[model], pool)
    assert 0 < whole.failed.sum() < len(said)

    @settings(max_examples=4 if model in ("crossed", "Laplace") else 12)
    @given(st.lists(st.integers(0, len(said) - 1), min_size=1, max_size=9), st.sampled_from("CF"))
    def check(picks, order):
        block = {name: np.array(values[picks], order=order) for name, values in pool.items()}
        fit, told = blocks.observed(MODELS[model], block)
        for row, pick in enumerate(picks):
            assert (bits(fit, row), told[row]) == (bits(whole, pick), said[pick])

    check()


@pytest.mark.parametrize("model", MODELS)
def test_a_replicate_alone_and_without_its_filling_is_the_same(blocks, pool, model):
    whole, said = blocks.observed(MODELS[model], pool)
    for row, frame in enumerate(blocks.frames(pool)):
        if not whole.failed[row]:
            fit, [told] = blocks.observed(MODELS[model], frame.dropna(subset="x"))
            assert (bits(fit, 0), told) == (bits(whole, row), said[row])


@pytest.mark.parametrize("model", ["lm", "logistic", "Cox", "strata", "mixed"])
def test_a_block_too_large_for_one_part_is_the_same(blocks, model):
    data = blocks.make("plain", 70, n=1001)
    whole = MODELS[model](data)
    last = MODELS[model]({name: values[-1:] for name, values in data.items()})
    assert bits(whole, 69) == bits(last, 0)


def test_numpys_settings_are_left_as_they_were(blocks):
    before = np.getbufsize(), np.geterr()
    MODELS["Cox"](blocks.make("plain"))
    assert (np.getbufsize(), np.geterr()) == before


@pytest.mark.parametrize("model", MODELS)
def test_the_data_are_left_as_they_were(blocks, model):
    data = blocks.make("tied", 1)
    for values in data.values():
        values.flags.writeable = False
    assert len(blocks.observed(MODELS[model], data)[1]) == 1
