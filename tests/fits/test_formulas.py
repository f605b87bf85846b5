"""Formulas give R's columns under R's names, or are refused by name."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinsim import fits
from twinsim.errors import InputError


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ 1",
        "y ~ g * x + flag",
        "y ~ x:g + g + x + x",
        "y ~ 0 + g + h",
        "y ~ -1 + x + flag",
        "y ~ x:g + h:flag - 1",
        "y ~ 0 + x + g:h + x:flag",
        "y ~ g:h",
        "y ~ g/x",
        "y ~ (x + h + flag)^2 - x:h",
        "y ~ x * h * flag",
        "y ~ (g + h):(x + z)",
        "y~log(w,base=2)+I(x**2/2.0)+I((z-.5)^3*1e-3)+sqrt(k)+I(-x^2*z)",
        "y ~ factor(dose) + as.factor(k > 2) + I(x > 0 & z < -0.5 | !flag)",
        "y ~ poly(w, 2L) * h + poly(x, 2, raw = TRUE) + scale(z) + ordered(k)",
        "y ~ relevel(factor(g), ref = 'b') + I(h == 'drug'):x + ifelse(flag, z, 0)",
        "y ~ factor(g, levels = c('c', 'a')) + factor(k, 5:1) + I(site %in% c(1, 2))",
        "y ~ I(x - mean(x)):I(z / sd(z)) + I(w > median(w)) + pmax(x, 0) + as.numeric(factor(g))",
        "log(cost) ~ x + offset(z) + offset(log(w))",
        "I(y > 0) ~ log(x + 1.5)",
    ],
)
def test_model_matrices_against_r(against_r, blocks, formula):
    against_r("lm", formula, blocks.make("plain", 2))


@pytest.mark.parametrize(
    "terms",
    [
        "ns(x, 3) * flag + ns(z) + ns(w, df = 2)",
        "0 + splines::ns(x, 6, intercept = TRUE)",
        "ns(x, knots = c(0.3, -0.2), Boundary.knots = c(1, -1))",
        "ns(x, 4, Boundary.knots = c(-1, 1.5)) + ns(w, 0)",
        "bs(x) + splines::bs(w, 5) + bs(z, degree = 1, knots = 0)",
        "0 + bs(x, df = 5, degree = 2, intercept = TRUE, Boundary.knots = c(-1, 1))",
        "cut(x, c(-Inf, -0.5, 0, Inf)) + cut(w, c(0, 1.23456, Inf), right = FALSE)",
        "cut(k, 1:4) + cut(site, c(1, 3, 4), include.lowest = TRUE, right = FALSE)",
        "cut(k, c(1, 2.00001, 2.00002, 5), include.lowest = TRUE, dig.lab = 1)",
        "cut(x, 3, c('low', 'mid', 'high'), ordered_result = TRUE) + cut(k, 4, FALSE)",
        "interaction(h, flag) + interaction(k > 2, g, sep = '_', lex.order = TRUE):x",
        "as.numeric(interaction(g, flag, k)) + as.numeric(interaction(k, g, drop = TRUE))",
        "as.ordered(g) + factor(k, ordered = TRUE) + ordered(h, labels = c('a', 'b'))",
        "round(x, 1) + round(100 * z, -1) + round(w) + factor(round(k / 4, digits = 1))",
        "I(k %% 2) + I(-x %% 0.5) + I(2 * site %/% 2) + factor(site %% 3L) + (w %% 1)",
        "I(x + k %in% 1) + I(k %in% 2:3 * 2) + I(2^-w^2) + I(!flag & x > 0) + I(-k %in% -4:-3)",
        "factor(g, labels = c('z', 'y', 'z')) + factor(flag, labels = 'F')",
        "factor(k, 4:1, labels = c(1, 10, 100, 1e5))",
        "relevel(factor(g), ref = 2) + relevel(relevel(factor(k), 3), '2')",
        "(x > 0) * z + (g == 'a' & w < 1.5) + (!flag) + (x + z >= 1)",
        "stats::poly(w, 2) + base::log(w) + stats::relevel(base::factor(h), 'drug')",
    ],
)
def test_splines_and_ordinary_words_against_r(against_r, blocks, terms):
    assert not against_r("lm", f"y ~ {terms}", blocks.make("plain", 3)).failed.any()


@pytest.mark.parametrize(
    "terms", ["ns(x, 3)", "bs(x, 5)", "ns(pmax(z, 0), 4)", "relevel(factor(g), 2)"]
)
def test_knots_and_baselines_are_each_replicates_own_against_r(against_r, mixture, terms):
    """These have ties, missing values and rare levels. In one, the first level is gone."""
    data = {name: values[[2, 3, 4, 5, 6, 10, 11]] for name, values in mixture.items()}
    data["g"][0][data["g"][0] == "a"] = "b"
    against_r("lm", f"y ~ {terms}", data)


@pytest.mark.parametrize(
    "terms", ["factor(g, labels = 1:3)", "relevel(factor(g), 3)", "ns(w, knots = 1.5)"]
)
def test_too_few_levels_or_values_fail_their_replicate_alone_against_r(against_r, blocks, terms):
    data = blocks.make("plain", 2)
    data["g"][1][data["g"][1] == "a"], data["w"][1] = "b", data["w"][1] / 2
    assert against_r("lm", f"y ~ {terms}", data).failed.tolist() == [False, True]


@pytest.mark.parametrize(
    "formula",
    [
        "survival::Surv(time, status) ~ ns(x, 2) + survival::strata(g) + survival::cluster(site)",
        "Surv(time, status) ~ (x > 0) + interaction(h, flag)",
    ],
)
def test_prefixes_and_words_in_a_cox_model_against_r(against_r, blocks, formula):
    against_r("coxph", formula, blocks.make("plain", 2))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("women", "weight ~ ns(height, df = 5)"),
        ("women", "weight ~ bs(height, df = 5)"),
        ("women", "weight ~ cut(height, 3)"),
        ("warpbreaks", "breaks ~ wool + relevel(tension, ref = 2)"),
        ("warpbreaks", "breaks ~ interaction(wool, tension)"),
    ],
)
def test_the_words_of_help_pages_against_r(against_r, name, formula):
    against_r("lm", formula, against_r.session.call("get", name))


@pytest.mark.parametrize(
    "term",
    [*(f"round(x, {digits})" for digits in (-2, -1, 0, 1, 2, 3, 13)), "x %% 0.1", "x %/% 0.1"],
)
def test_numbers_on_an_edge_against_r(against_r, term):
    """One number that goes the other way would change the mean by more than the tolerance."""
    x = np.concatenate([np.arange(-300, 1500) * 5 / scale for scale in (1, 100, 1000, 10000)])
    against_r("lm", f"I(abs({term})) ~ 1", pd.DataFrame({"x": x}), tolerance=1e-12)


@pytest.fixture(scope="module")
def awkward(blocks):
    """One data set with columns on which Python's habits and R's differ."""
    frame = blocks.frames(blocks.make("plain", 1, n=120))[0]
    rng = np.random.default_rng(1)
    lost = rng.random(120) < 0.2
    return frame.assign(
        dose=rng.choice([0.001, 1, 1000, 1e6, 1e15], 120),
        power=2.0 ** rng.choice([3, 29, 31, 39], 120),
        size=rng.choice([5, 100_000, 200_000], 120),
        tenths=rng.choice([0.1, 0.2, 0.3], 120),
        grade=np.where(lost, np.nan, frame["k"]),
        arm=np.where(lost, None, frame["g"]),
        band=pd.cut(frame["x"], 3),
        quarter=pd.qcut(frame["z"], 4).cat.as_unordered(),
        day=pd.Categorical(pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["k"], "D")),
        visit=np.arange(120) % 21,
    )


@pytest.mark.parametrize(
    "terms",
    [
        "floor(log(dose, 10)) + ceiling(log(power, 2)) + floor(log(power, k + 1))",
        "I(grade %in% c(1, NA))",
        "I(arm %in% c('a', NA)) + I(flag %in% c(1, 'b')):x",
        "factor(grade, levels = c(2, 1, NA))",
        "factor(flag, 1:0) + factor(k, c('2', '1'))",
        "ifelse(x > 0, flag, NA)",
        "I(tenths * 3 == 0.30000000000000004)",
        "as.integer(dose)",
        "band + quarter + day",
        "x + ordered(pmin(visit, 14))",
        "poly(x, 12)",
    ],
)
def test_awkward_values_against_r(against_r, awkward, terms):
    against_r("lm", f"y ~ {terms}", awkward)


@pytest.mark.parametrize(
    "term",
    ["factor(as.integer(size))", "factor(as.integer(size) * 2L)", "factor(as.integer(size) * 2)"],
)
def test_integers_name_levels_unlike_doubles_against_r(against_r, awkward, term):
    """The columns reach R as doubles, so R itself makes the integers."""
    in_r = against_r("lm", f"y ~ {term}", awkward)
    plain = term.replace("as.integer(size)", "size")
    for dtype in ("int64", "Int64", object):
        fit = fits.lm(f"y ~ {plain}", awkward.astype({"size": dtype}))
        assert [name.replace("size", "as.integer(size)") for name in fit] == list(in_r)
    assert "factor(size)200000" in fits.lm("y ~ factor(size)", awkward)
    assert "factor(size)2e+05" in fits.lm("y ~ factor(size)", awkward.astype({"size": float}))


def test_an_ordered_factor_of_50_levels_against_r(against_r):
    """R's contrasts are noise from degree 21 on, which changes no other coefficient."""
    chicks = against_r.session.call("get", "ChickWeight")
    fit = against_r("lm", "weight ~ Time + ordered(Chick)", chicks, unless=lambda answer: True)
    assert not np.isnan(fit.vcov).any()
    assert fit["Time"] == pytest.approx(
        against_r("lm", "weight ~ Time + factor(as.numeric(Chick))", chicks)["Time"]
    )
    assert (fit["Time"]["estimate"], fit["Time"]["se"]) == pytest.approx((8.7152, 0.1759), abs=5e-5)


def test_the_highest_contrast_of_21_levels_against_theory(awkward):
    """It is made of the binomial coefficients, with alternating signs."""
    contrast = np.array([(-1) ** k * math.comb(20, k) for k in range(21)])
    means = awkward.groupby("visit")["y"].mean()
    fit = fits.lm("y ~ ordered(visit)", awkward)
    expected = means @ contrast / np.linalg.norm(contrast)
    assert fit["ordered(visit)^20"]["estimate"] == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(("levels", "failed"), [(95, False), (96, True)])
def test_the_most_ordered_levels_against_r(against_r, levels, failed):
    data = {"y": np.sin(np.arange(200))[None], "visit": np.arange(200)[None] % levels}
    fit = against_r("lm", "y ~ ordered(visit)", data, unless=lambda answer: True)
    assert fit.failed.tolist() == [failed]


@pytest.mark.parametrize(
    "terms",
    [
        "x:z + z + strata(h)",
        "x:g + g + cluster(site) - grade",
        "x:g + g + strata(h) - grade",
        "x:z + z + offset(w)",
    ],
)
def test_the_order_within_a_cox_interaction_against_r(against_r, awkward, terms):
    against_r("coxph", f"Surv(time, status) ~ {terms}", awkward)


def test_nobs_of_a_cox_fit_counts_events_against_r(against_r, awkward):
    fit = against_r("coxph", "Surv(time, status) ~ x", awkward)
    assert fit.nobs == awkward["status"].sum() < fit.n == len(awkward)


def test_two_columns_of_one_name_are_refused(awkward):
    with pytest.raises(InputError, match="several columns named `x`"):
        fits.lm("y ~ x", awkward[["y", "x", "x"]])


SUMS = st.recursive(
    st.sampled_from(["x", "z", "g", "h", "flag"]),
    lambda parts: (
        st.builds("{}{}{}".format, parts, st.sampled_from("++-**::/"), parts)
        | parts.map("({})".format)
        | parts.map("({})^2".format)
    ),
    max_leaves=6,
)


@settings(max_examples=100)
@given(st.sampled_from(["", "0 + ", "1 + ", "-1 + "]), SUMS, st.sampled_from(["", "", " - 1"]))
def test_any_terms_against_r(against_r, blocks, before, terms, after):
    against_r("lm", f"y ~ {before}{terms} + w{after}", blocks.make("plain", 1, n=300))


def test_a_dot_and_awkward_names_against_r(against_r, blocks):
    frame = blocks.frames(blocks.make("missing", 1))[0][["y", "x", "z", "g", "w"]]
    frame = frame.rename(columns={"x": "blood pressure", "z": "z.1", "w": "lambda"})
    fit = against_r("lm", "y ~ . - z.1 + log(lambda):`blood pressure`", frame)
    assert "`blood pressure`:log(lambda)" in fit


def test_text_is_sorted_as_in_r(against_r):
    words = ["b", "B", "a", "Z", "é", "f", "a b", "ab", "a_b", "10", "9", "<5", "-1", "A1"]
    frame = pd.DataFrame({"word": words * 2, "y": np.sin(np.arange(2 * len(words)))})
    against_r("lm", "y ~ word", frame)


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("call", [("lm", "y ~ g * x"), ("coxph", "Surv(time, status) ~ g + x")])
def test_declared_levels_against_r(against_r, blocks, call, ordered):
    frame = blocks.frames(blocks.make("missing", 1))[0]
    frame["g"] = pd.Categorical(frame["g"], ["c", "unused", "a", "b"], ordered=ordered)
    against_r(*call, frame)


def test_a_block_may_declare_levels_in_its_dtype(blocks):
    data = blocks.make("plain", 2)
    declared = np.dtype(object, metadata={"levels": ("c", "a", "b")})
    fit = fits.lm("y ~ g", data | {"g": data["g"].astype(declared)})
    frame = pd.DataFrame({"y": data["y"][1], "g": pd.Categorical(data["g"][1], ["c", "a", "b"])})
    assert list(fit) == ["(Intercept)", "ga", "gb"]
    assert fit["gb"]["estimate"][1] == fits.lm("y ~ g", frame)["gb"]["estimate"]


def test_each_replicate_has_its_own_levels_against_r(against_r, blocks):
    data = blocks.make("plain", 4)
    for row, (old, new) in enumerate(["ab", "cb", "ab"]):
        data["g"][row][data["g"][row] == old] = new
    data["g"][2] = "b"
    fit = against_r("lm", "y ~ g + x", data)
    assert np.isnan(fit["gb"]["estimate"]).tolist() == [True, False, True, False]
    assert fit.failed.tolist() == [False, False, True, False]


def test_a_level_that_a_whole_block_lacks_is_nan_and_a_wrong_name_is_an_error(blocks):
    fit = fits.lm("y ~ g + x", blocks.make("plain", 2))
    with pytest.warns(fits.FitWarning, match="no coefficient `gd`"):
        assert np.isnan(fit["gd"]["estimate"]).all()
    for name in ("g", "g[T.b]", "z"):
        with pytest.raises(KeyError, match=r"only: \(Intercept\), gb, gc, x"):
            fit[name]


def test_every_way_to_be_missing_gives_the_same_fit(blocks):
    frame = blocks.frames(blocks.make("plain", 1))[0][["y", "k", "flag", "g"]]
    lost = np.arange(len(frame))[:, None] == np.arange(4)
    masked = {name: np.ma.array(list(frame[name]), mask=lost[:, j]) for j, name in enumerate(frame)}
    nullable = frame.convert_dtypes().mask(lost)
    lists = {name: masked[name].tolist() for name in masked}
    expected = fits.lm("y ~ .", frame[4:])
    assert "flagTRUE" in expected
    for data in (masked, nullable, lists):
        assert fits.lm("y ~ .", data) == expected


@pytest.mark.parametrize("first", [0, slice(1)])
def test_a_column_that_is_given_once_serves_all_replicates(blocks, first):
    data = blocks.make("plain", 3)
    shared = {name: data[name][first] for name in ("x", "g", "site")}
    tiled = {name: np.tile(values, (3, 1)) for name, values in shared.items()}
    for model in (
        partial(fits.lm, "y ~ x + g", cluster="site"),
        partial(fits.lmer, "y ~ x + (1 | g:site)"),
    ):
        once, repeated = (blocks.observed(model, data | d)[0] for d in (shared, tiled))
        np.testing.assert_equal(dict(once), dict(repeated))


@pytest.mark.parametrize(
    ("model", "formula", "options", "words"),
    [
        ("lm", "y ~ xx", {}, "no column `xx`. Did you mean `x`"),
        ("lm", "y x", {}, "must be text such as"),
        ("lm", "y ~ x +", {}, "cannot be read"),
        ("lm", "y ~ log(x", {}, "never closed"),
        ("lm", "y ~ 0", {}, "no coefficient"),
        ("lm", "y ~ y + x", {}, "both sides"),
        ("lm", "y ~ z + (x - 1)", {}, "must stand alone"),
        ("lm", "y ~ z + x:1", {}, "must stand alone"),
        ("lm", "y ~ x - offset(z)", {}, "cannot be removed"),
        ("lm", "y ~ I(x<-0.5)", {}, "`<-`"),
        ("lm", "y ~ ifelse(mean(x) > 0, x, z)", {}, "value for each observation"),
        ("lm", "y ~ 2 * x", {}, "`2` is not supported"),
        ("lm", "y ~ rcs(x, 3)", {}, r"`rcs\(\)`"),
        ("lm", "y ~ I(k %o% 2)", {}, "`%o%`"),
        ("lm", "y ~ I(1 < k < 3)", {}, "cannot be read"),
        ("lm", "y ~ log(w, 2,)", {}, "cannot be read"),
        ("lm", "y ~ splines::", {}, "cannot be read"),
        ("lm", "y ~ x > 3", {}, "go inside I"),
        ("lm", "y ~ (x + k %% 2)", {}, "go inside I"),
        ("lm", "y ~ factor(g, exclude = 'a')", {}, "exclude"),
        ("lm", "y ~ Hmisc::cut(x, 3)", {}, "`Hmisc::cut"),
        ("lm", "y ~ x + stats::offset(z)", {}, "write offset"),
        ("lm", "y ~ cut(x, 3)", {}, "Give it `labels`"),
        ("lm", "y ~ cut(x, 3, c('a', 'b'))", {}, "3 intervals"),
        ("lm", "y ~ ns(x, knots = z)", {}, "needs constants"),
        ("coxph", "Surv(time) ~ z + (x > 0) + cluster(site)", {}, r"Write I\(x > 0\)"),
        ("lm", "y ~ bs(x, 4.5)", {}, "whole number"),
        ("lm", "y ~ relevel(factor(g), 0)", {}, "1 or more"),
        ("lm", "y ~ log(g)", {}, "must be numeric"),
        ("lm", "g ~ x", {}, "response must be numeric"),
        ("lm", "cbind(y, z) ~ x", {}, "cbind"),
        ("lm", "y ~ x + (1 | site)", {}, "belongs in fits.lmer"),
        ("lm", "y ~ x", {"weights": np.ones(7)}, "one shape"),
        ("lm", "y ~ x", {"subset": "k"}, "must be logical"),
        ("lm", "y ~ x", {"vcov": "HAC"}, "vcov='HAC'"),
        ("lm", "y ~ x", {"cluster": "~ site + k"}, "multi-way"),
        ("glm", "y ~ x", {"family": "binomal"}, "Did you mean `binomial`"),
        ("glm", "y ~ x", {"family": "poisson(logit)"}, "no link `logit`"),
        ("glm", "y ~ x", {"maxit": 0}, "`maxit`"),
        ("coxph", "time ~ x", {}, "must be Surv"),
        ("coxph", "Surv(w, time, status) ~ x", {}, "start, stop"),
        ("coxph", "Surv(time, g) ~ x", {}, "multi-state"),
        ("coxph", "Surv(time, status) ~ x * strata(g)", {}, r"interaction with `strata\(g\)`"),
        ("coxph", "Surv(time, status) ~ x + frailty(site)", {}, "frailty"),
        ("coxph", "Surv(time, status) ~ x", {"ties": "exact"}, "ties='exact'"),
        ("lm", "y ~ factor(k, c(1, 1))", {}, "same level twice"),
        ("lm", r"y ~ I(g == '\x61')", {}, "backslash"),
        ("lmer", "y ~ (1 | site) - 1 + g", {}, "put the random effect after"),
        ("lmer", "y ~ x", {}, "no random effect"),
        ("lmer", "y ~ (1 | site) + (1 | site)", {}, "twice"),
        ("lmer", "y ~ (1 | site) + (x | site)", {}, "in two random terms"),
        ("lmer", "y ~ (1 | site + g)", {}, "After the bar"),
        ("lmer", "y ~ (0 | site)", {}, "before the bar"),
        ("lmer", "y ~ (1 | site | g)", {}, "cannot be read"),
        ("lmer", "y ~ diag(x | site)", {}, r"`diag\(\)`"),
        ("lmer", "y ~ (1 | site)", {"ddf": "Kenward-Roger"}, "Kenward-Roger"),
        ("lmer", "y ~ (1 | site)", {"control": "bobyqa"}, "argument `control`"),
        ("glm", "y ~ x", {"method": "brglmFit"}, "argument `method`"),
        ("glmer", "event ~ (1 | site)", {"family": "binomial", "nAGQ": 9}, "nAGQ=9"),
        ("glmer", "cost ~ (1 | site)", {"family": "Gamma"}, "family `Gamma`"),
        ("glmer", "count ~ (1 | site)", {"family": "poisson(sqrt)"}, "link `sqrt`"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(blocks, model, formula, options, words):
    with pytest.raises(fits.FitError, match=words) as caught:
        getattr(fits, model)(formula, blocks.make("plain", 2), **options)
    assert isinstance(caught.value, InputError)


def test_replicates_of_unequal_length_are_told_how_to_fit_in():
    with pytest.raises(InputError, match="Fill up the shorter ones with NaN"):
        fits.lm("y ~ 1", {"y": [[1, 2, 3], [1, 2]]})
