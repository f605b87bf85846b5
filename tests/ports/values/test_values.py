"""What counts as equal, and what the note says was left out."""

import datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from twinsim.errors import InputError
from twinsim.ports import check

X = {"x": [4.1, 5.2, 3.9, 6.0, 4.7]}


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("list(z = x[1], p = pnorm(-3 * x[1]))", lambda x: (x[0], 1 - stats.norm.cdf(3 * x[0]))),
        ("pnorm(5 - x^2 / 2)", lambda x: stats.norm.cdf(5 - x**2 / 2).clip(1e-15)),
        ("c(x[1], pnorm(x[4] * 2, log.p = TRUE))", lambda x: [x[0], np.log(stats.norm.cdf(12))]),
        ("c(x[1], 0.5^70)", lambda x: [x[0], 0]),
        ("c(x[1], 0)", lambda x: [x[0], 1e-13]),
        ("1e10", lambda x: 1e10 + 1),
    ],
)
@pytest.mark.parametrize("tolerance", [1e-9, 1e-4])
def test_tail_probabilities_and_whole_numbers_are_not_noise(checked, code, port, tolerance):
    near_zero = code == "c(x[1], 0)" and tolerance > 1e-9
    result = checked(code, port, X, tolerance=tolerance)
    assert result.verdict == ("matches" if near_zero else "differs")
    assert result.excused == near_zero


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("sum(x - mean(x))", lambda x: sum(x[::-1] - x.mean()) + 2.0**-50),
        ("mean(scale(x * rnorm(5)))", lambda rng, x: stats.zscore(x * rng.normal(size=5)).mean()),
        (
            "h <- outer(x, 0:3, '^'); solve(crossprod(h), crossprod(h, x^2))[3:4] / 1e3",
            lambda x: [1e-3, 0],
        ),
        ("1 - pnorm(x + 1)", lambda x: stats.norm.sf(x + 1)),
    ],
)
def test_noise_is_excused_and_counted(checked, code, port):
    result = checked(code, port, X, calls=30)
    assert result.verdict == "matches", result.note
    assert result.excused > 0
    assert f"{result.excused} unequal value" in result.note


def fit(names, values=(1, 2, 3)):
    return pd.DataFrame({"Estimate": values, "Std. Error": 0.5}, names)


TERMS = "cbind(Estimate = c(`(Intercept)` = 1, gb = 2, `I(x^2)` = 3), `Std. Error` = 0.5)"
COUNTS = pd.Series([5, 7, 7, 9]).value_counts().sort_index()


@pytest.mark.parametrize(
    ("code", "value", "verdict"),
    [
        (TERMS, fit(["Intercept", "C(g)[T.b]", "I(x ** 2)"]), "matches"),
        (TERMS, fit(["const", "I(x ** 2)", "g[T.b]"], [1, 3, 2]), "matches"),
        (TERMS, fit(["Intercept", "I(x ** 2)", "g[T.b]"]), "differs"),
        (TERMS, fit(["Intercept", "g[T.c]", "I(x ** 2)"]), "differs"),
        ("table(c(5, 7, 7, 9))", COUNTS, "matches"),
        ("table(c(5, 7, 7, 8))", COUNTS, "differs"),
        ("table(c('a', 'b'))", pd.Series({"A": 1, "B": 1}), "differs"),
        ("quantile(1:5, c(0.25, 0.5))", pd.Series(range(1, 6)).quantile([0.25, 0.5]), "matches"),
        ("table(1:2, 3:4)", pd.crosstab(np.array([1, 2]), np.array([3, 4])), "matches"),
        ("table(1:2, 3:4)", pd.crosstab(np.array([0, 1]), np.array([3, 4])), "differs"),
        ("structure(1, se = 2)", {"value": 1, "se": 2}, "matches"),
        ("structure(1, se = 2)", {"value": 1, "se": 3}, "differs"),
        ("list(a = 1, b = NULL)", {"a": 1}, "matches"),
        ("list(a = 1, b.c = 2)", SimpleNamespace(a=1, b_c=2, other=3), "matches"),
        ("list(a = 1, b.c = 2)", SimpleNamespace(a=1, b_c=3), "differs"),
        ("ecdf(1:3)", 1, "inconclusive"),
    ],
)
def test_labels_and_fields(checked, code, value, verdict):
    result = checked(code, lambda: value)
    assert result.verdict == verdict, result.note


@pytest.mark.parametrize(
    ("code", "value", "said"),
    [
        ("structure(1, se = 2, df = 3)", 1, "attributes of R's result: `se`, `df`"),
        ("list(a = 1, call = match.call(), f = sum)", {"a": 1}, "being code: `call`, `f`"),
        ("c(a = 1, b = 2)", [1, 2], "labels that only R gives"),
        ("shapiro.test(c(1, 2, 4))", stats.shapiro([1, 2, 4]), "for printing: `method`"),
    ],
)
def test_what_is_skipped_is_said(checked, code, value, said):
    result = checked(code, lambda: value, tolerance=1e-6)
    assert result.verdict == "matches"
    assert said in result.note
    assert result.skipped


def test_shared_fields_are_compared_though_others_are_lacking(checked):
    right = checked("t.test(x)", lambda x: stats.ttest_1samp(x, 0), X)
    assert right.verdict == "differs"
    assert "the verdict is `matches`" in right.note
    wrong = checked("list(a = rnorm(1), b = 2)", lambda rng: {"a": 2 * rng.normal()})
    assert "R returns `b`, which Python does not" in wrong.note
    assert "the verdict is `differs`" in wrong.note


@pytest.mark.parametrize(
    ("code", "port", "options"),
    [
        (
            "t.test(x, conf.level = 0.9)",
            lambda x: stats.ttest_1samp(x, 0),
            {
                "only": ["statistic", "parameter", "pvalue", "conf.int"],
                "rename": {"p.value": "pvalue"},
            },
        ),
        ("cor.test(x, x^2)", lambda x: stats.pearsonr(x, x**2), {"only": ["estimate", "p.value"]}),
        (
            "optimize(function(m) sum((x - m)^2), c(0, 9))",
            lambda x: optimize.minimize_scalar(lambda m: ((x - m) ** 2).sum()),
            {"tolerance": 1e-6},
        ),
        ("list(a = 1, b = list(c = 2, d = 3))", lambda x: {"b": {"c": 2}}, {"only": ["b$c"]}),
        ("c(a = 1, b = 2)", lambda x: [1, 3], {"ignore": ["b"]}),
        ("list(a = 1, b = 2)", lambda x: {"a": 1, "b": {1}}, {"ignore": "b"}),
        ("list(a = 1)", lambda x: {"z": 1}, {"rename": {"a": "z"}}),
        ("cbind(x, 1 - x)", lambda x: np.c_[-x, 1 - x], {"up_to_sign": ["result"]}),
    ],
)
def test_choosing_outputs(checked, code, port, options):
    result = checked(code, port, X, **options)
    assert result.verdict == "matches", result.note


def test_a_fit_of_statsmodels_against_r(checked):
    import statsmodels.formula.api as smf

    args = {"d": pd.DataFrame({"y": [1, 3, 2, 7, 5.5], "x": X["x"], "g": list("ababa")})}
    only = ["coefficients", "residuals", "df.residual"]
    for formula, verdict in ("y ~ x + g", "matches"), ("y ~ x", "differs"):
        port = lambda d, formula=formula: smf.ols(formula, d).fit()  # noqa: E731
        assert checked("lm(y ~ x + g, d)", port, args, only=only).verdict == verdict


def test_a_choice_hides_no_more_than_it_names(checked):
    def verdict(value, **options):
        return checked("list(a = c(u = 1, v = 2), b = 3)", lambda: value, **options).verdict

    assert verdict({"a": {"u": -1, "v": 2}, "b": 3}, up_to_sign=["a"]) == "differs"
    assert verdict({"a": [-1, -2], "b": -3}, up_to_sign=["a"]) == "differs"
    assert verdict({"a": [1, 2]}, only=["b"]) == "differs"
    assert verdict({"a": [1, 2], "b": 3}, ignore=["a", "b"]) == "inconclusive"
    with pytest.raises(InputError, match="no output `c`"):
        verdict({"a": [1, 2], "b": 3}, only=["b", "c"])


def test_a_port_that_changes_its_argument_is_told(checked):
    def port(x):
        x.sort()
        return x[2]

    assert "changes its argument `x`" in checked("median(x)", port, X).note
    assert "changes" not in checked("median(x)", lambda x: np.median(x), X).note


BRANCHES = """unused <- function(x) if (x) 1 else 2
half <- Vectorize(function(x) if (x > 9) 0 else x / 2)
f <- function(x, how = "mean") {
  if (anyNA(x)) {
    if (length(x) > 1) stop("nested")
  }
  y <- ifelse(x < 0, 0, half(x))
  names(data.frame(ifelse(x < 0, 1, 2)))[nchar("a") + 1]
  switch(how, mean = mean(y), median = median(y))
}"""


def test_branches_that_no_call_reached_are_listed(checked):
    result = checked(BRANCHES, lambda x: x.mean() / 2, X)
    assert [(x.line, x.text) for x in result.unreached] == [
        (2, "`if (x > 9)` being true"),
        (4, "`if (anyNA(x))` being true"),
        (7, "`ifelse(x < 0)` being true"),
        (9, "case median of `switch(how)`"),
    ]
    assert "f.R, line 4: `if (anyNA(x))`" in result.as_text()
    assert checked(f"# A comment\n{BRANCHES}", lambda x: x.mean() / 2, X).note == result.note


CLASSES = {
    "S4": """setGeneric("size", function(x, ...) standardGeneric("size"))
        setMethod("size", "numeric", function(x, ...) if (x > 9) 0 else x)
        f <- function(x) size(x) + size(1L) - 1""",
    "S4 with a further argument": """setGeneric("size", function(x, ...) standardGeneric("size"))
        setMethod("size", "numeric", function(x, k = 1) if (x > 9) 0 else x * k)
        f <- function(x) size(x)""",
    "S4 for a primitive": """setClass("box", representation(x = "numeric"))
        setMethod("length", "box", function(x) { x <- x@x; if (x > 9) 0 else x })
        f <- function(x) length(new("box", x = x))""",
    "reference class": """Box <- setRefClass("Box", list(x = "numeric"), methods = list(
        size = function() if (x > 9) 0 else x))
        f <- function(x) Box$new(x = x)$size()""",
    "environment": """box <- new.env()
        box$size <- function(x) if (x > 9) 0 else x; lockEnvironment(box, bindings = TRUE)
        f <- function(x) box$size(x)""",
}


@pytest.mark.parametrize("kind", CLASSES)
def test_branches_in_methods_are_followed(checked, kind):
    result = checked(CLASSES[kind], lambda x: x, {"x": 3})
    assert result.verdict == "matches"
    assert [(x.line, x.text) for x in result.unreached] == [(2, "`if (x > 9)` being true")]


def test_branches_in_r6_methods_are_followed(project):
    code = """Box <- R6::R6Class("Box", list(size = function(x) private$own(x)),
        private = list(own = function(x) if (x > 9) 0 else if (x > 2) x else 1))
        made <- Box$new()
        f <- function(x) made$size(x) * Box$new()$size(1)"""
    # SimDesign needs R6, and other tests have installed it.
    result = check(project.write("f.R", code), lambda x: x, "f", {"x": 3}, r_packages="SimDesign")
    assert result.verdict == "matches"
    assert [(x.line, x.text) for x in result.unreached] == [(2, "`if (x > 9)` being true")]


def test_a_limit_that_never_binds_is_listed(checked):
    result = checked("c(max(0, x[1] - 1), pmin(x, 5))", lambda x: [x[0] - 1, *x.clip(0, 5)], X)
    assert result.verdict == "matches"
    assert [x.text for x in result.unreached] == ["the limit in `max(0, x[1] - 1)` being passed"]


DAYS = "as.Date(c('2024-02-29', '1969-12-31'))"


@pytest.mark.parametrize(
    ("code", "right", "wrong"),
    [
        (DAYS, pd.to_datetime(["2024-02-29", "1969-12-31"]), pd.to_datetime(["2024-02-29", None])),
        (f"{DAYS}[1]", datetime.date(2024, 2, 29), datetime.date(2024, 3, 1)),
        (
            "as.POSIXct('2024-02-29', 'UTC') + c(0, 1)",
            np.array(["2024-02-29", "2024-02-29T00:00:01"], "datetime64[ns]"),
            [datetime.datetime(2024, 2, 29), datetime.datetime(2024, 2, 29, 0, 0, 2)],
        ),
        ("c(10, 9, 2)", {2, 9, 10}, {2, 9, 11}),
        ("c('b', 'a', 'B')", {"a", "b", "B"}, {"a", "b"}),
        ("c(3, 1)", {"a": 3, "b": 1}.values(), {"a": 1, "b": 3}.values()),
    ],
)
def test_dates_sets_and_views(checked, code, right, wrong):
    result = checked(code, lambda: right)
    assert result.verdict == "matches"
    assert ("in any order" in result.note) == isinstance(right, set)
    assert checked(code, lambda: wrong).verdict == "differs"


def test_a_generator_draws_within_the_call(checked):
    assert checked("rexp(3)", lambda rng: (rng.exponential() for _ in "abc")).verdict == "matches"


def test_a_ranking_whose_keys_are_in_another_order_is_said(checked):
    code = "sort(c(a = 1, b = 3, c = 2), decreasing = TRUE)"
    assert "not in R's order" in checked(code, lambda: {"a": 1, "c": 2, "b": 3}).note
    assert "not in R's order" not in checked(code, lambda: {"b": 3, "c": 2, "a": 1}).note


def test_marking_branches_does_not_change_what_r_returns(checked):
    port = lambda x: {"ifelse.x...5..1..0.": 1.0 * (x > 5)}  # noqa: E731
    assert checked("data.frame(ifelse(x > 5, 1, 0))", port, X).verdict == "matches"
    code = """
        g <- function(x) x^3
        f <- function(x) { h <- function(x) x^2; eval(D(body(g), "x")) + eval(D(body(h), "x")) }
    """
    assert checked(code, lambda x: 3 * x**2 + 2 * x, X).verdict == "matches"


@pytest.mark.parametrize(
    ("item", "port"),
    [
        ("c(a = i, b = 2)", lambda i: np.array([i, 2])),
        ("c(i, 2)", lambda i: {"a": i, "b": 2}),
        ("list(a = i, b = 1:2)", lambda i: (i, [1, 2])),
        ("setNames(i, paste0('k', i))", lambda i: {f"k{i}": i}),
    ],
)
def test_the_items_of_a_long_list_pair_as_those_of_a_short_one(checked, item, port):
    code = f"lapply(1:25, function(i) {item})"
    assert checked(code, lambda: [port(i) for i in range(1, 26)]).verdict == "matches"
    assert checked(code, lambda: [port(min(i, 24)) for i in range(1, 26)]).verdict == "differs"


@pytest.mark.parametrize(
    ("item", "port"),
    [
        ("setNames(1:2, c('a', paste0('k', i)))", lambda i, a: pd.Series([1, 2], [a, f"k{i}"])),
        ("setNames(rep(1, i + 1), rep('a', i + 1))", lambda i, a: pd.Series(1, [a] * (i + 1))),
        (
            "data.frame(v = c(i, 2), row.names = c('a', 'b'))",
            lambda i, a: pd.DataFrame({"v": [i, 2]}, [a, "b"]),
        ),
        ("factor('b', c('b', 'a'))", lambda i, a: pd.Categorical(["b"], ["b", a])),
        (
            "list(s = i, t = setNames(1:2, c('a', paste0('k', i))))",
            lambda i, a: {"s": i, "t": pd.Series([1, 2], [a, f"k{i}"])},
        ),
    ],
)
def test_labels_count_within_a_long_list(checked, item, port):
    code = f"lapply(1:25, function(i) {item})"
    assert checked(code, lambda: [port(i, "a") for i in range(1, 26)]).verdict == "matches"
    wrong = [port(i, "z" if i == 23 else "a") for i in range(1, 26)]
    result = checked(code, lambda: wrong)
    assert result.verdict == "differs"
    assert "[[23]]" in result.note
    kind = "levels" if "factor" in item else "rownames" if "frame" in item else "names"
    result = checked(code, lambda: wrong, ignore=[kind])
    assert result.verdict == "matches"
    assert f"as asked: `{kind}([[23]]" in result.note


@pytest.mark.parametrize(
    ("code", "port", "args"),
    [
        ("1e9 + x", lambda x, slip: 1e9 + x + slip, {"x": np.linspace(0.1, 0.9, 1000)}),
        ("1e9 + x", lambda x, slip: 1e9 + x + slip, {"x": 0.25}),
        ("mean(x)", lambda x, slip: x.mean() + slip, {"x": 1e9 + np.linspace(0.1, 0.8, 30)}),
        ("1e9 + rnorm(1)", lambda rng, slip: 1e9 + rng.normal() + slip, {}),
        ("1e9 + rnorm(20) / 9", lambda rng, slip: 1e9 - rng.normal(size=20) / 9 + slip, {}),
    ],
)
def test_a_large_offset_hides_nothing(checked, code, port, args):
    def verdict(slip):
        return checked(code, port, args, py_args={"slip": slip}, calls=60).verdict

    assert verdict(0) in ("matches", "consistent")
    assert verdict(0.5) == "differs"
