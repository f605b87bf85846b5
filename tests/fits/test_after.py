"""Predictions, residuals, likelihoods, contrasts and tests between models agree with real R.

validation/fits_after.py runs the same comparison on more replicates. The rule for both:

- A replicate is left out if either side warns while fitting, or if lme4's criterion is worse than
  ours. test_models.py and test_mixed.py compare those warnings and criteria.
- Where R stops with an error or gives NA, the result must be NaN, and nowhere else.
- Residuals and predictions are judged beside the largest of them, and p-values by their logarithm.
"""

import pickle
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from tests.fits import test_mixed
from tests.fits.conftest import KINDS, frames_of, make_block

from twinsim import fits

SCRIPT = Path(__file__).with_name("after.R")
TOLERANCES = {"lm": 1e-8, "glm": 1e-8, "coxph": 1e-8} | test_mixed.TOLERANCES


class Case(NamedTuple):
    model: str
    formula: str
    small: str  # the right side of a smaller model
    contrast: dict
    options: dict = {}  # noqa: RUF012

    @property
    def is_mixed(self):
        return self.model in test_mixed.TOLERANCES

    def calls(self):
        """Name the function and the formula of both fits."""
        without_effects = {"lmer": "lm", "glmer": "glm"}.get(self.model, self.model)
        small = f"{self.formula.split('~')[0]} ~ {self.small}"
        return {
            "fit": (self.model, self.formula),
            "small": (self.model if "|" in small else without_effects, small),
        }


def glm(formula, small, family, **options):
    return Case("glm", formula, small, {"x": 2, "flagTRUE": -1}, {"family": family, **options})


COX, ARM = "Surv(time, status) ~", {"x": 1, "arm": -0.5}
CASES = {
    "lm": Case("lm", "y ~ g * x + flag", "I(0 * x) + g", {"gb": 1, "gc": -1}),
    "lm, weighted": Case(
        "lm", "y ~ x + z", "x + I(z > z)", {"x": 1, "z": 3}, {"weights": "k - 1", "offset": "w"}
    ),
    "bases": Case(
        "lm",
        "y ~ ns(x, 3) + bs(z, 4) + poly(w, 3) + scale(k)",
        "x + z",
        {"ns(x, 3)1": 1, "scale(k)": 1},
    ),
    "words": Case(
        "lm",
        "y ~ 0 + cut(w, c(0, 1, 3)) + ordered(g) + I(x - mean(k)) + relevel(factor(h), 2)",
        "x + g",
        {"ordered(g).L": 1},
        {"subset": "k > 1"},
    ),
    "logistic": glm("event ~ x + flag + scale(w)", "x", "binomial"),
    "cbind": glm("cbind(hits, misses) ~ x + flag", "x", "binomial('probit')", weights="k"),
    "proportion": glm("hits / k ~ 0 + x + flag + offset(w)", "0 + x", "binomial", weights="k"),
    "Poisson": glm("count ~ x + flag + offset(log(w))", "x + offset(log(w))", "poisson"),
    "quasi": glm("count ~ x + flag + k", "x", "quasipoisson", offset="log(w)"),
    "Gamma": glm("cost ~ x + flag", "x", "Gamma('log')", weights="w"),
    "gaussian": glm("cost ~ x * flag", "x", "gaussian('log')", weights="w"),
    "Cox": Case("coxph", f"{COX} x + flag + ns(w, 2) + offset(w)", "x", {"x": 1, "flagTRUE": 1}),
    "strata": Case(
        "coxph",
        f"{COX} x + flag + strata(h) + offset(w)",
        "x + strata(h)",
        {"x": 1, "flagTRUE": -1},
        {"weights": "k"},
    ),
    "Breslow": Case("coxph", f"{COX} x + w", "x", {"x": 1}, {"ties": "breslow", "weights": "k"}),
    "slopes": Case("lmer", "y ~ ns(t, 2) + x + arm + (t | id)", "t + x + (1 | id)", ARM),
    "nested": Case(
        "lmer", "y ~ x + arm + offset(w) + (1 | site/member)", "x", ARM, {"weights": "w"}
    ),
    "crossed": Case(
        "lmer",
        "y ~ x + arm + (0 + phase | id) + (scale(x) || item)",
        "x + (1 | id)",
        ARM,
        {"REML": False},
    ),
    "mixed logistic": Case("glmer", "event ~ x + arm + (1 | id)", "x", ARM, {"family": "binomial"}),
    "mixed cbind": Case(
        "glmer",
        "cbind(hits, k - hits) ~ x + arm + (1 | id)",
        "x + (1 | id)",
        ARM,
        {"family": "binomial"},
    ),
    "mixed Poisson": Case(
        "glmer",
        "count ~ x + arm + offset(log(w)) + (0 + t | id) + (1 | item)",
        "x + offset(log(w)) + (1 | item)",
        ARM,
        {"family": "poisson"},
    ),
}


def kinds_of(case):
    return test_mixed.KINDS if case.is_mixed else KINDS


def old_and_new(case, kind, count, seed):
    """Return data and new data, which have a wider range and a missing value."""
    if case.is_mixed:
        drawn = [test_mixed.random_design(kind, count, [seed, i]) for i in range(2)]
        old, new = (dict(zip(d, np.broadcast_arrays(*d.values()), strict=True)) for d in drawn)
        new = {name: values[:, ::-7] for name, values in new.items()}
    else:
        old, new = make_block(kind, count, [seed, 0]), make_block(kind, count, [seed, 1], n=20)
    return old, new | {"x": np.where(np.arange(new["x"].shape[1]) == 3, np.nan, 1.5 * new["x"])}


def questions(case):
    """Pair R's code with what gives the same in Python, from the two fits and the new data."""
    is_cox = case.model == "coxph"
    scale = "risk" if is_cox else "response"
    weights = ", ".join(f"`{name}` = {weight}" for name, weight in case.contrast.items())
    asked = {
        "logLik(fit)": lambda fit, small, new: fit.loglik,
        "AIC(fit)": lambda fit, small, new: fit.aic,
        "fitted(fit)": lambda fit, small, new: fit.fitted,
        "residuals(fit)": lambda fit, small, new: fit.residuals(),
        "predict(fit)": lambda fit, small, new: fit.predict(),
        "predict(fit, new)": lambda fit, small, new: fit.predict(new),
        f"predict(fit, new, type = '{scale}')": lambda fit, small, new: fit.predict(new, scale),
        f"contrast_of(fit, c({weights}))": lambda fit, small, new: fit.contrast(case.contrast),
        "test_of(small, fit)": lambda fit, small, new: fits.anova(small, fit),
    }
    if is_cox:  # survival's fitted() does not fill in the rows that were left out.
        asked["naresid(fit$na.action, fitted(fit))"] = asked.pop("fitted(fit)")
    for kind in ["deviance"] if is_cox else ["deviance", "pearson", "working", "response"]:
        asked[f"residuals(fit, '{kind}')"] = lambda fit, small, new, k=kind: fit.residuals(k)
    if "subset" in case.options:  # R has no place for the rows outside a subset.
        asked = {code: ask for code, ask in asked.items() if "(fit)" not in code or "A" in code}
        asked = {code: ask for code, ask in asked.items() if "residuals" not in code}
    if case.model == "glm":
        asked["fit$null.deviance"] = lambda fit, small, new: fit.null_deviance
    if case.is_mixed:
        asked["predict(fit, new, re.form = NA)"] = lambda fit, small, new: fit.predict(
            new, re_form="NA"
        )
        asked[
            "predict(fit, transform(new, id = id + 9, site = site + 3), allow.new.levels = T)"
        ] = lambda fit, small, new: fit.predict(moved(new), allow_new_levels=True)
        asked["predict(fit, transform(new, id = id + 9, site = site + 3))"] = (
            lambda fit, small, new: fit.predict(moved(new))
        )
    return asked


def moved(new):
    return new | {"id": new["id"] + 9, "site": new["site"] + 3}


def ask_r(session, case, asked, old, new):
    written = {
        k: {False: "FALSE", "breslow": "'breslow'"}.get(v, v) for k, v in case.options.items()
    }
    options = "".join(f", {key} = {value}" for key, value in written.items())
    calls = {name: f"{model}({text}{options})" for name, (model, text) in case.calls().items()}
    frames = [[each] if isinstance(each, pd.DataFrame) else frames_of(each) for each in (old, new)]
    arguments = [calls, list(asked), *frames, str(test_mixed.SCRIPT)]
    return session.call("call_script", SCRIPT, "after_reference", arguments)


def compared(session, case, old, new, asked=None):
    """Yield each replicate's gap to R for each question, or None if it is left out."""
    asked = asked or questions(case)
    answers = ask_r(session, case, asked, old, new)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = [getattr(fits, f)(text, old, **case.options) for f, text in case.calls().values()]
    warned = {row for w in caught if w.category is fits.FitWarning for row in w.message.rows}
    with warnings.catch_warnings(action="ignore", category=fits.FitWarning):
        ours = [ask(*fitted, new) for ask in asked.values()]
    for row, answer in enumerate(answers):
        theirs = [np.array(each, float) for each in answer["answers"]]
        own = ours if isinstance(old, pd.DataFrame) else [of_row(each, row) for each in ours]
        stops_short = case.is_mixed and 2 * (own[0] - theirs[0][0]) > test_mixed.SLACK
        if answer["warned"] or row in warned or stops_short:
            yield None
        else:
            yield dict(zip(asked, map(gap, own, theirs), strict=True))


def of_row(found, row):
    return (
        {key: each[row] for key, each in found.items()} if isinstance(found, dict) else found[row]
    )


def gap(ours, theirs):
    values = np.array(list(ours.values())) if isinstance(ours, dict) else np.atleast_1d(ours)
    if np.isnan(values).all() and np.isnan(theirs).all():
        return 0
    if values.shape != theirs.shape or (np.isnan(values) != np.isnan(theirs)).any():
        return np.inf
    if not isinstance(ours, dict):
        return np.nanmax(abs(values - theirs)) / np.nanmax(abs(theirs))
    is_p = np.array(list(ours)) == "p_value"
    values, theirs = (np.where(is_p, np.log(np.maximum(v, 1e-300)), v) for v in (values, theirs))
    sizes = np.maximum(abs(theirs), np.where(np.isin(list(ours), ["p_value", "statistic"]), 1, 0))
    sizes[0] = max(sizes[0], ours.get("se", 0))
    return np.nanmax(abs(values - theirs) / sizes)


def assert_agrees(session, case, old, new, asked=None):
    found = list(compared(session, case, old, new, asked))
    gaps = [each for each in found if each is not None]
    assert len(gaps) >= len(found) / 2
    limit = TOLERANCES[case.model]
    assert not {code: size for each in gaps for code, size in each.items() if not size <= limit}


@pytest.mark.parametrize("name", CASES)
def test_random_designs_against_r(against_r, name):
    case = CASES[name]
    for kind in ["missing"] if case.is_mixed else ["missing", "tied"]:
        assert_agrees(against_r.session, case, *old_and_new(case, kind, 2, seed=1))


DOBSON = pd.DataFrame(
    {"counts": [18, 17, 15, 20, 10, 20, 25, 13, 12], "outcome": [*"123"] * 3, "arm": [*"111222333"]}
)
BUDWORM = pd.DataFrame(
    {
        "ldose": [*range(6)] * 2,
        "dead": [1, 4, 9, 13, 18, 20, 0, 2, 6, 10, 12, 16],
        "sex": ["M"] * 6 + ["F"] * 6,
    }
)
POISSON, BINOMIAL = test_mixed.POISSON, test_mixed.BINOMIAL


@pytest.mark.parametrize(
    ("data", "case"),
    [
        ("women", Case("lm", "weight ~ ns(height, 5)", "height", {"ns(height, 5)2": 1})),
        ("cars", Case("lm", "dist ~ poly(speed, 3)", "speed", {"poly(speed, 3)2": 1})),
        ("LifeCycleSavings", Case("lm", "sr ~ pop15 + pop75 + dpi", "1", {"pop15": 1, "dpi": 1})),
        (DOBSON, Case("glm", "counts ~ outcome + arm", "arm", {"outcome2": 1}, POISSON)),
        (BUDWORM, Case("glm", "cbind(dead, 20 - dead) ~ sex * ldose", "1", {"sexM": 1}, BINOMIAL)),
        ("lung", Case("coxph", "Surv(time, status) ~ age + sex", "age", {"age": 10, "sex": 1})),
        (
            "sleepstudy",
            Case("lmer", "Reaction ~ Days + (Days | Subject)", "(Days || Subject)", {"Days": 9}),
        ),
        (
            "cbpp",
            Case(
                "glmer",
                "cbind(incidence, size - incidence) ~ period + (1 | herd)",
                "(1 | herd)",
                {"period2": 1, "period3": -1},
                BINOMIAL,
            ),
        ),
    ],
)
def test_help_pages_against_r(against_r, data, case):
    if isinstance(data, str):
        data = against_r.session.call("call_script", SCRIPT, "get", [data])
    asked = {code: ask for code, ask in questions(case).items() if "transform" not in code}
    assert_agrees(against_r.session, case, data, data[::-2], asked)


@pytest.mark.filterwarnings("ignore::twinsim.fits.FitWarning")
@pytest.mark.parametrize("name", ["lm", "bases", "Poisson", "strata", "slopes", "mixed logistic"])
def test_a_replicate_alone_has_the_bits_that_it_has_in_a_block(name):
    case = CASES[name]
    old, new = old_and_new(case, "missing", 4, seed=2)

    def results(rows):
        data, other = ({key: values[rows] for key, values in d.items()} for d in (old, new))
        fitted = [getattr(fits, f)(text, data, **case.options) for f, text in case.calls().values()]
        return [of_row(ask(*fitted, other), -1) for ask in questions(case).values()]

    np.testing.assert_equal(results(slice(3, 4)), results(slice(None)))


def test_a_new_level_fails_the_replicates_that_lack_it():
    data = {"y": [[1, 2, 4, 8]] * 3, "g": [[*"aabc"], [*"aacc"], [*"bbcc"]]}
    fit = fits.lm("y ~ g", data)
    with pytest.warns(fits.FitFailure, match=r"`g` has a level .* of 3 replicates: 1\)") as caught:
        found = fit.predict({"g": ["c", "b", None]})
    assert caught[0].filename == __file__
    np.testing.assert_allclose(found, [[8, 4, np.nan], [np.nan] * 3, [6, 1.5, np.nan]])
    assert not fit.failed.any()
    with pytest.raises(fits.FitError, match="has a level"):
        fits.lm("y ~ g", {"y": data["y"][1], "g": data["g"][1]}).predict({"g": ["b"]})


def test_new_data_may_be_shared_or_a_single_value(blocks):
    data = blocks.make("plain", 3)
    fit = fits.lm("y ~ h + ns(x, 2)", data)
    whole = fit.predict({"h": np.full((3, 60), "drug"), "x": np.tile(data["x"][0], (3, 1))})
    np.testing.assert_equal(fit.predict({"h": "drug", "x": data["x"][0]}), whole)
    assert fits.lm("y ~ h", data).predict(data | {"h": "drug"}).shape == (3, 60)


def test_a_later_change_of_the_data_changes_no_result(blocks):
    data = blocks.make("plain", 2)
    fit, expected = fits.lm("y ~ poly(x, 2)", data), fits.lm("y ~ poly(x, 2)", data).residuals()
    data["x"][:], data["y"][:] = 0, 0
    np.testing.assert_equal(pickle.loads(pickle.dumps(fit)).residuals(), expected)


def test_aliased_and_failed_replicates(blocks):
    data = blocks.make("plain", 3)
    data["z"][1], data["x"][2, 0] = data["x"][1], np.inf
    fit, _ = blocks.observed(fits.lm, "y ~ x + z", data)
    assert np.isnan(fit.contrast({"x": 1, "z": 1})["se"]).tolist() == [False, True, True]
    assert np.isnan(fit.contrast({"x": 1, "z": 0})["se"]).tolist() == [False, False, True]
    assert np.isnan(fit.fitted).any(axis=1).tolist() == [False, False, True]
    np.testing.assert_equal(fit.coef["z"], fit["z"]["estimate"])
    with pytest.warns(fits.FitWarning, match=r"rank deficient.* of 3 replicates: 1\)"):
        np.testing.assert_equal(fit.predict(data), fit.fitted)


@pytest.mark.parametrize("name", ["lm", "Poisson", "strata", "slopes", "mixed logistic"])
def test_a_block_in_which_all_fits_failed_gives_nan(name):
    case = CASES[name]
    old, new = old_and_new(case, "missing", 2, seed=1)
    old["x"] = old["x"] * np.nan
    with pytest.warns(fits.FitFailure):
        fitted = [getattr(fits, f)(text, old, **case.options) for f, text in case.calls().values()]
    assert np.isnan(fitted[0].coef["x"]).all()
    for ask in questions(case).values():
        assert gap(of_row(ask(*fitted, new), 1), np.array([np.nan])) == 0


def test_anova_fails_the_replicates_whose_rows_differ(blocks):
    data = blocks.make("plain", 3)
    data["z"][1, 5] = np.nan
    small, large = fits.lm("y ~ x", data), fits.lm("y ~ x + z", data)
    with pytest.warns(fits.FitFailure, match=r"different observations \(in 1 of 3 replicates: 1"):
        tests = fits.anova(small, large), fits.anova(large, small)
    for test in tests:
        np.testing.assert_allclose(test["p_value"], large["z"]["p_value"] * [1, np.nan, 1])


def lm(data, formula="y ~ x + g", **options):
    return fits.lm(formula, data, **options)


def cox(data, terms="x", **options):
    return fits.coxph(f"{COX} {terms}", data, **options)


@pytest.mark.filterwarnings("ignore::twinsim.fits.FitMessage")
@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: lm(d).predict(type="terms"), "type='terms'"),
        (lambda d: lm(d).predict(se_fit=True), "argument `se_fit`"),
        (lambda d: lm(d).predict(re_form="NA"), "only for mixed"),
        (lambda d: lm(d).predict([1, 2]), "`newdata` must be"),
        (lambda d: lm(d).predict({"x": [1]}), "no column `g`"),
        (lambda d: lm(d).predict({"x": [1], "g": [2]}), "but numeric in `newdata`"),
        (lambda d: lm(d).predict({"x": np.ones((3, 4)), "g": "a"}), "the fit's 2 replicates"),
        (lambda d: lm(d, offset=d["w"]).predict(d), "`offset` is an array"),
        (lambda d: fits.lmer("y ~ (1 | site)", d, offset="w").predict(d), "lme4 ignores"),
        (lambda d: fits.lmer("y ~ (1 | site)", d).predict(re_form="~(1 | g)"), "re_form="),
        (lambda d: cox(d).predict(type="survival"), "type='survival'"),
        (lambda d: cox(d).residuals("schoenfeld"), "type='schoenfeld'"),
        (lambda d: lm(d).residuals("partial"), "type='partial'"),
        (lambda d: lm(d).contrast([0, 1, -1]), "numbers by name"),
        (lambda d: lm(d).contrast({"x": 0}), "not all 0"),
        (lambda d: fits.anova(lm(d)["x"], lm(d)), "two whole fits"),
        (lambda d: fits.anova(lm(d), cox(d)), "cannot compare"),
        (lambda d: fits.anova(cox(d), cox(d, "x + z + strata(g)")), r"strata\(g\)"),
        (lambda d: fits.anova(lm(d, "y ~ x"), lm(d, vcov="HC3")), "no robust test"),
        (lambda d: fits.anova(lm(d), lm({k: v[:1] for k, v in d.items()})), "shapes differ"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(blocks, call, words):
    with pytest.raises(fits.FitRefusal, match=words):
        call(blocks.make("plain", 2))


def test_a_wrong_name_in_a_contrast_is_an_error(blocks):
    with pytest.raises(KeyError, match="no coefficient `xx`"):
        lm(blocks.make("plain", 2)).contrast({"xx": 1})
