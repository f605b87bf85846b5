"""Each model gives real R's numbers, warnings and errors, replicate by replicate."""

import numpy as np
import pandas as pd
import pytest

from twinsim import fits

COX = "Surv(time, status) ~ x + z + g"


@pytest.mark.parametrize("options", [{}, {"weights": "k - 1", "offset": "w", "subset": "w < 1.9"}])
def test_lm_against_r(against_r, mixture, options):
    against_r("lm", "y ~ x + z + g + flag", mixture, **options)


@pytest.mark.parametrize(
    ("response", "family", "links", "options"),
    [
        ("event", "binomial", "logit probit cloglog cauchit log", {}),
        # Later steps may creep up to a mean of 1, where even R differs with the order of the rows.
        ("event", "binomial", "log identity", {"start": [-1, 0, 0], "maxit": 5}),
        ("factor(h)", "binomial", "logit", {"epsilon": 1e-12, "offset": "w"}),
        ("cbind(hits, misses)", "binomial", "logit", {"weights": "k"}),
        ("hits / k", "binomial", "probit", {"weights": "k"}),
        ("hits / k", "quasibinomial", "logit", {}),
        ("count", "poisson", "log identity sqrt", {"weights": "k - 1"}),
        ("count", "quasipoisson", "log", {"offset": "log(w)"}),
        ("cost", "Gamma", "inverse log identity", {"weights": "w"}),
        ("cost", "gaussian", "identity log inverse", {}),
    ],
)
def test_glm_against_r(against_r, mixture, response, family, links, options):
    for link in links.split():
        against_r("glm", f"{response} ~ x + z", mixture, family=family, link=link, **options)


@pytest.mark.parametrize(
    ("vcov", "cluster"),
    [(kind, None) for kind in ("HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5")]
    + [(kind, "site") for kind in (None, "HC0", "HC1", "HC2", "HC3")],
)
def test_sandwiches_against_r(against_r, mixture, vcov, cluster):
    data = {name: values[[0, 2, 4, 6, 10]] for name, values in mixture.items()}
    robust = {"vcov": vcov, "cluster": cluster}
    against_r("lm", "y ~ x + z + I(2 * x)", data, weights="w", **robust)
    against_r("glm", "cost ~ x + z", data, family="Gamma", link="log", **robust)


def test_sandwiches_with_zero_weights_against_r(against_r, blocks):
    against_r("lm", "y ~ x", blocks.make("plain", 2), weights="k - 1", cluster="site")


@pytest.mark.parametrize("cluster", [None, "site"])
def test_a_sandwich_keeps_its_digits_far_from_zero(blocks, cluster):
    """R's loses them there, so this rests on theory: a shift changes no slope's error."""
    data = blocks.make("plain")
    near, far = (
        fits.lm("y ~ x + z", data | {"z": data["z"] + shift}, vcov="HC3", cluster=cluster)
        for shift in (0, 1e4)
    )
    np.testing.assert_allclose(far["z"]["se"], near["z"]["se"], rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (COX, {}),
        (COX, {"ties": "breslow", "weights": "k"}),
        (COX, {"weights": "w"}),
        (COX, {"iter_max": 2}),
        (COX, {"timefix": False, "robust": True, "ties": "breslow"}),
        ("Surv(time, status + 1) ~ x + z + cluster(site) + offset(w)", {}),
        ("Surv(time) ~ x + z + strata(h, flag) - 1", {"robust": True}),
        ("Surv(time, event = status) ~ x + I(2 * x) + I(0 * x + 0.1) + z", {}),
    ],
)
def test_coxph_against_r(against_r, mixture, formula, options):
    against_r("coxph", formula, mixture, **options)


@pytest.mark.parametrize("options", [{}, {"REML": False, "weights": "w", "offset": "k"}])
def test_lmer_against_the_optimum_of_r(against_r, mixture, options):
    data = {name: values[[0, 2, 4, 6, 10]] for name, values in mixture.items()}
    against_r("lmer", "y ~ x + z + h + (1 | site)", data, **options)


def test_lmer_against_where_r_stops(against_r, mixture):
    """R's search ends when its criterion changes by 1e-8, so the ratio has about 4 digits."""
    against_r("lmer", "y ~ x + z + (1 | site)", mixture, tolerance=1e-4, polish=False)


def test_lmer_against_theory_in_a_balanced_design():
    """REML then gives the analysis of variance's estimates, if those are positive."""
    rng = np.random.default_rng(1)
    y = rng.normal(size=(50, 8, 5)) + 3 * rng.normal(size=(50, 8, 1))
    fit = fits.lmer("y ~ (1 | g)", {"y": y.reshape(50, -1), "g": np.arange(40) // 5})
    within, between = y.var(axis=2, ddof=1).mean(axis=1), y.mean(axis=2).var(axis=1, ddof=1)
    np.testing.assert_allclose(fit.sigma**2, within, rtol=1e-11)
    np.testing.assert_allclose(fit.sd_intercept**2, between - within / 5, rtol=1e-11)
    np.testing.assert_allclose(fit["(Intercept)"]["se"] ** 2, between / 8, rtol=1e-11)


def at_the_limits(answer):
    return "Ran out" in str(answer["said"]) and np.nanmax(abs(answer["table"][:, 0])) > 150


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        ("glm", "event ~ x + flag", {"family": "binomial"}),
        ("coxph", "Surv(time, status) ~ x + flag", {}),
    ],
)
def test_separation_against_r(against_r, blocks, model, formula, options):
    """An infinite estimate ends wherever the steps do, and only 5 digits of that are not noise.

    None are, where a Cox fit has run into the limits of exp(): then the warnings alone must agree.
    """
    fit = against_r(
        model, formula, blocks.make("plain", 40, n=8), 1e-5, unless=at_the_limits, **options
    )
    assert 0 < (fit["flagTRUE"]["se"] > 500).sum() < 40
    assert 0 < sum("warned" in said for said in against_r.problems) < 40


def spoilt(blocks, **changes):
    """A block whose first replicate is sound, and each other has one column set to a value."""
    cases = [(name, value) for name, values in changes.items() for value in values]
    data = blocks.make("plain", 1 + len(cases))
    for row, (name, value) in enumerate(cases, 1):
        data[name] = data[name].astype(object if name == "g" else float)
        data[name][row] = value
    return data


def kinds(problems):
    return ["".join(sorted(kind[0] for kind in said)) for said in problems]


def test_troubles_of_lm_against_r(against_r, blocks):
    two = np.where(np.arange(60) < 2, np.arange(60) + 1, np.nan)
    data = spoilt(blocks, x=[3, 0, np.nan, np.inf, two], y=[-np.inf], w=[-1])
    fit = against_r("lm", "y ~ x + z", data, weights="w")
    assert kinds(against_r.problems) == ["", "", "", "f", "f", "", "f", "f"]
    assert np.isnan(fit["x"]["estimate"][1:3]).all()


def test_troubles_of_glm_against_r(against_r, blocks):
    data = spoilt(blocks, count=[0, -1, 0.5], x=[2], event=[2, 0.5], cost=[0])
    against_r("glm", "count ~ x + z", data, family="poisson")
    assert kinds(against_r.problems)[2:5] == ["f", "w", ""]
    against_r("glm", "event ~ x + z", data, family="binomial", maxit=2)
    assert kinds(against_r.problems)[4:7] == ["w", "f", "w"]
    against_r("glm", "cost ~ x + z", data, family="Gamma")
    assert kinds(against_r.problems)[7] == "f"


def test_an_offset_fails_where_the_null_model_does_against_r(against_r, blocks):
    data, options = blocks.make("small", 12), {"family": "Gamma", "link": "inverse"}
    fit = against_r("glm", "cost ~ x + z + offset(z / 2)", data, **options)
    assert (
        fit.failed.sum()
        > blocks.observed(fits.glm, "cost ~ x + z", data, **options)[0].failed.sum()
    )


def test_the_cauchit_link_keeps_its_digits_near_0_and_1_against_r(against_r, blocks):
    data = blocks.make("plain", 2)
    data["k"] = data["k"] * np.array([[1e9], [1e18]])
    fit = against_r(
        "glm", "event ~ x", data, family="binomial", link="cauchit", weights="k", maxit=1
    )
    assert fit.failed.tolist() == [False, True]


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        ("lm", "y ~ x + z", {"cluster": "site"}),
        ("glm", "count ~ x + z", {"family": "poisson", "cluster": "site"}),
        ("coxph", "Surv(time, status) ~ x + z", {"cluster": "site"}),
    ],
)
def test_one_cluster_fails_against_r(against_r, blocks, model, formula, options):
    fit = against_r(model, formula, spoilt(blocks, site=[1]), **options)
    assert fit.failed.tolist() == [False, True]


def test_too_few_observations_against_r(against_r):
    data = pd.DataFrame({"y": [1.0, 4, 2], "x": [0.5, 2, 1], "z": [0, 0, 1], "site": [1, 1, 2]})
    block = {name: values.to_numpy()[None] for name, values in data.items()}
    assert against_r("lmer", "y ~ x + z + (1 | site)", block).failed.all()
    first = {name: values[:, :1] for name, values in block.items()}
    assert against_r("coxph", "Surv(y) ~ x", first).failed.all()


def test_a_cox_fit_without_information_has_no_estimate():
    """Each risk set has one value of x, so the likelihood is flat."""
    rng = np.random.default_rng(1)
    site = np.arange(12) // 4
    data = {"time": rng.random((50, 12)), "site": site, "x": rng.normal(size=(50, 3))[:, site]}
    assert np.isnan(fits.coxph("Surv(time) ~ x + strata(site)", data)["x"]["estimate"]).all()


@pytest.mark.parametrize("formula", [COX, "Surv(time, status) ~ x + strata(h)"])
def test_coxph_on_an_odd_number_of_rows_against_r(against_r, blocks, formula):
    against_r("coxph", formula, blocks.make("plain", 2, n=301))


def test_troubles_of_coxph_against_r(against_r, blocks):
    data = spoilt(blocks, status=[0, np.arange(60) % 4], x=[1, 2.3], time=[1], w=[0], z=[np.inf])
    against_r("coxph", "Surv(time, status) ~ x + z", data, weights="w")
    assert kinds(against_r.problems) == ["", "", "w", "", "", "", "f", "f"]


def test_troubles_of_lmer_against_r(against_r, blocks):
    data = spoilt(blocks, site=[1, np.arange(60), np.arange(60) // 10], x=[2])
    data["y"][3] = np.tile(np.sin(np.arange(10)), 6)
    fit = against_r("lmer", "y ~ x + (1 | site)", data)
    assert kinds(against_r.problems) == ["", "f", "f", "m", "m"]
    assert fit.singular.tolist() == [False, False, False, True, False]


def test_lmer_warns_where_the_data_cannot_part_the_variances():
    data = {"y": [1.0, 2, 4, 7, 3, 5], "g": [0, 0, 0, 1, 1, 1]}
    with pytest.warns(fits.FitWarning, match="not uniquely determined"):
        fits.lmer("y ~ g + (1 | g)", data)
    with pytest.warns(fits.FitWarning, match="failed to converge"):
        fits.lmer("y ~ (1 | g)", data | {"y": [1, 1, 1, 3, 3, 3]})


def test_one_data_set_gives_numbers_and_raises_its_error(blocks):
    frame = blocks.frames(blocks.make("plain", 1))[0]
    assert all(isinstance(value, float) for value in fits.lm("y ~ x", frame)["x"].values())
    with pytest.raises(fits.FitError, match="no negative values"):
        fits.glm("y ~ x", frame, "poisson")
