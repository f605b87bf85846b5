"""The rules that keep a verdict right, each on the smallest case that needs it."""

import copy
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from twinsim.ports.table import routine_table


def test_a_looped_routine_pairs_with_any_order_of_axes(checked):
    code = "sapply(c(1, 5), function(mean) replicate(6, sum(rpois(3, mean) * 1:3)))"
    result = checked(
        code, lambda rng: np.einsum("ijk,i", rng.poisson([1, 5], (3, 6, 2)), [1, 2, 3])
    )
    assert result.verdict == "matches"


def test_identical_calls_in_one_statement_pair(checked):
    result = checked(
        "replicate(9, rnorm(1) / rexp(1) - rnorm(1))",
        lambda rng: rng.normal(size=9) / rng.exponential(size=9) - rng.normal(size=9),
    )
    assert result.verdict == "matches"


def test_a_helper_called_twice_gives_two_sites(checked):
    code = "g <- function(n) rnorm(n); f <- function() replicate(9, sum(g(2)) * sum(g(3)))"
    result = checked(
        code, lambda rng: rng.normal(size=(9, 3)).sum(1) * rng.normal(size=(9, 2)).sum(1)
    )
    assert result.verdict == "matches"
    assert "by call site" in result.note


def test_a_match_needs_thirty_calls_and_only_recorded_draws(checked):
    assert checked("rnorm(999)", lambda rng: rng.normal(size=999)).calls == 30
    assert checked("rnorm(5)", lambda rng: rng.normal(size=6)[:5], calls=40).verdict == "consistent"


def test_a_slip_in_few_calls_differs(checked):
    result = checked("rnorm(1)", lambda rng: min(rng.normal(), 1.6))
    assert (result.verdict, result.check) == ("differs", "same_draws")


def masked(rng):
    x, chosen = np.zeros(9), rng.random(9) < 0.02
    x[chosen] = rng.exponential(size=chosen.sum())
    return x


def rejecting(rng):
    x = rng.normal()
    return x if x < 2 else stats.norm.ppf(rng.random() * stats.norm.cdf(2))


def test_a_loop_that_rarely_stops_early_differs(checked):
    def port(rng):
        total = 0
        for _ in range(12):
            if (u := rng.random()) < 0.2:
                break
            total += u - 0.6
        return total

    result = checked("s <- 0; while ((u <- runif(1)) >= 0.2) s <- s + u - 0.6; s", port)
    assert (result.verdict, result.check) == ("differs", "same_draws")


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("rnorm(20)", lambda rng: -rng.normal(size=20)),
        ("mean(rcauchy(9))", lambda rng: rng.normal() / rng.normal()),
        ("sum(runif(9) < 0.01)", lambda rng: np.sum(rng.random(9) > 0.99)),
        ("rnorm(9) + runif(9) / 1e7", lambda rng: rng.normal(size=9) + (1 - rng.random(9)) / 1e7),
        ("c(rnorm(50), runif(1))", lambda rng: [*rng.normal(size=50), 1 - rng.random()]),
        ("ifelse(runif(9) < 0.02, rexp(9), 0)", masked),
        ("repeat if ((x <- rnorm(1)) < 2) return(x)", rejecting),
        ("rexp(9) - rexp(9)", lambda rng: rng.laplace(size=9)),
        ("which(runif(2) < 0.5)", lambda rng: np.flatnonzero(rng.binomial(1, 0.5, 2)) + 1),
        ("if (runif(1) < 0.5) rnorm(2)", lambda rng: rng.normal(size=2 * rng.integers(2))),
        ("sample(c('H', 'T'), 5, TRUE)", lambda rng: np.where(rng.random(5) < 0.5, "H", "T")),
        ("x <- rnorm(9); list(x[1], mean(x - mean(x)))", lambda rng: (-rng.normal(), 0)),
        ("c(scale(rnorm(9)))", lambda rng: stats.zscore(rng.spawn(1)[0].normal(size=9), ddof=1)),
    ],
)
def test_a_right_port_that_pairs_badly_is_consistent(checked, code, port):
    result = checked(code, port, calls=120)
    assert (result.verdict, result.check) == ("consistent", "independent"), result.note
    assert "would likely have found a shift of" in result.note


def rewinding(rng):
    state = rng.bit_generator.state
    first = rng.normal(size=9)
    rng.bit_generator.state = state
    return first - rng.normal(size=9)


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("rnorm(9) - rnorm(9)", rewinding),
        ("rnorm(9) - rnorm(9)", lambda rng: copy.deepcopy(rng).normal(size=9) - rng.normal(size=9)),
        ("replicate(9, {set.seed(1); rnorm(1)})", lambda rng: rng.normal(size=9)),
        (
            "s <- .Random.seed; a <- rpois(9, 3); .GlobalEnv$.Random.seed <- s; a - rpois(9, 3)",
            lambda rng: rng.poisson(3, 9) - rng.poisson(3, 9),
        ),
        ("rnorm(9)", lambda: np.linspace(-1, 1, 9)),
    ],
)
def test_repeated_draws_do_not_pass_for_fresh_ones(checked, code, port):
    assert checked(code, port).verdict == "differs"


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("invisible(NULL)", lambda: None),
        ("c(NA, NA)", lambda: [np.nan, np.nan]),
        ("mean(rnorm(9) < 50)", lambda rng: np.mean(rng.normal(size=9) < 40)),
        ("mean(rnorm(9) < 50)", lambda: 1.0),
    ],
)
def test_agreement_that_shows_nothing_is_inconclusive(checked, code, port):
    assert checked(code, port, calls=30).verdict == "inconclusive"


def test_tiny_gaps_differ_and_name_the_tolerance_that_passes(checked):
    def port(rng):
        x = rng.normal(size=9)
        return x * (1 + 3e-6 * np.sin(1e6 * x))

    result = checked("rnorm(9)", port)
    assert result.verdict == "differs"
    assert "a tolerance of 1e-05 would pass" in result.note
    assert checked("rnorm(9)", port, tolerance=1e-5).verdict == "matches"


def test_a_wide_tolerance_hides_only_what_is_within_it(checked):
    def verdict(shift):
        port = lambda rng: shift + 100 * np.exp(rng.laplace(0, 0.01))  # noqa: E731
        return checked("100 * exp((rexp(1) - rexp(1)) / 100)", port, tolerance=0.003, calls=120)

    assert verdict(3).verdict == "differs"
    assert verdict(0).verdict == "consistent"


@pytest.mark.parametrize(
    ("code", "value", "verdict"),
    [
        ("c(a = 1, b.c = 2)", {"b_c": 2, "a": 1}, "matches"),
        ("c(a = 1, b = 2)", pd.Series({"a": 2, "b": 1}), "differs"),
        ("c(a = 1, b = 2)", pd.Series({"b": 1, "a": 2}), "differs"),
        ("sort(c(a = 2, b = 1))", pd.Series({"a": 2, "b": 1}), "differs"),
        ("list(`a$b` = 1, a = list(b = 2))", {"a$b": 9, "a": {"b": 2}}, "differs"),
        ("list(a = 1, b = 2)", {"a": 1}, "differs"),
        ("t.test(1:9)", stats.ttest_1samp(np.arange(1, 10), 0), "differs"),
        ("list(a = 1)", {"a": 1, "b": 2}, "differs"),
        ("list(a = 1, b = 2)", {"a": 1, "c": 2}, "differs"),
        ("list(a = 1:2, b = 'x')", (np.array([1, 2]), "x"), "matches"),
        ("list(1, list(2, 3))", [1, [2, 4]], "differs"),
        ("lapply(1:30, function(i) list(i = i))", [{"i": i + 1} for i in range(30)], "matches"),
        ("data.frame(a = 1:2, b = 3:4)", np.array([[1, 3], [2, 4]]), "matches"),
        ("data.frame(a = 1:2, b = 3:4)", np.array([[1, 2], [3, 4]]), "differs"),
        ("data.frame(a = 1:2, b = 3:4)", [{"a": 1, "b": 3}, {"a": 2, "b": 4}], "matches"),
        (
            "data.frame(a = 1:2, row.names = c('x', 'y'))",
            pd.DataFrame({"a": [1, 2]}, ["y", "x"]),
            "differs",
        ),
        ("cbind(a = 1:2, b = 3:4)", pd.DataFrame({"b": [3, 4], "a": [1, 2]}), "matches"),
        ("rbind(x = 1:2, y = 3:4)", {"x": [1, 2], "y": [3, 4]}, "matches"),
        ("rbind(x = 1:2, y = 3:4)", {"y": [1, 2], "x": [3, 4]}, "differs"),
        ("rbind(x = 1:2, y = 3:4)", pd.DataFrame([[1, 2], [3, 4]], ["y", "x"]), "differs"),
        ("matrix(1:3)", [1, 2, 3], "matches"),
        ("matrix(1:6, 2)", np.arange(1, 7), "differs"),
        ("c(1, 1)", 1, "differs"),
        ("factor(c(2, 10, NA))", [2, 10, None], "matches"),
        ("c(TRUE, NA)", pd.array([True, None]), "matches"),
        ("c('a', NA)", ["a", None], "matches"),
        ("c('a', NA)", ["a", "NA"], "differs"),
        ("'1'", 1, "differs"),
        ("c(1, NA)", [1, 0], "differs"),
        ("c(1, Inf)", [1, -np.inf], "differs"),
        ("c(1, Inf)", [1, 1e308], "differs"),
        ("1i", 2j, "differs"),
        ("c(1e15, 0.5)", [1e15, 0.7], "differs"),
        ("c(1, 0, 0, 0)", [1, 1e-16, -2e-17, 0], "matches"),
        ("list(t = 9, p = pnorm(-9))", {"t": 9, "p": 2 * stats.norm.sf(9)}, "differs"),
        ("list(t = 9, rest = 1e-17)", {"t": 9, "rest": 2.0**-52 / 7}, "matches"),
    ],
)
def test_outputs_of_every_kind(checked, code, value, verdict):
    assert checked(code, lambda: value).verdict == verdict


def test_a_port_that_changes_its_argument_gets_it_anew(checked):
    def port(rng, x):
        rng.shuffle(x)
        return x

    assert checked("sample(x)", port, {"x": [1, 2, 3, None]}, calls=30).verdict == "matches"


def test_the_samplers_are_restored_after_a_check(checked, session, tmp_path):
    checked("rnorm(1)", lambda rng: rng.normal(), calls=30)
    (path := tmp_path / "after.R").write_text("g <- function() environmentName(environment(rnorm))")
    session.load(path)
    assert session.call("call_script", path, "g") == "stats"


def test_routine_table_has_both_languages_in_r_names(session, tmp_path):
    path = tmp_path / "f.R"
    path.write_text("f <- function(n, w) data.frame(a.b = rnorm(n)); g <- function() list(1, 2:3)")
    port = lambda rng, n, w: {"a_b": rng.normal(size=n)}  # noqa: E731
    table, again = (routine_table(session, path, port, "f", {"n": 2, "w": [1]}, 1) for _ in "12")
    assert list(table) == ["function", "language", "n", "a.b"]
    assert list(table["language"]) == ["python", "python", "r", "r"]
    assert table["a.b"].nunique() == 4
    assert table.equals(again)
    paired = routine_table(session, path, port, "f", {"n": 2, "w": [1]}, 1, paired=True)
    assert list(paired["a.b"]) == pytest.approx(list(paired["a.b"][2:]) * 2, rel=1e-12)
    long = routine_table(session, path, lambda: (1, [2, 4]), "g", {}, 1)
    assert list(long["value"]) == [1, 2, 4, 1, 2, 3]


@pytest.mark.parametrize(
    ("code", "port", "place"),
    [
        (
            "r2dtable(1, c(5, 7), c(4, 3, 5))[[1]] / 7",
            lambda rng: stats.random_table([5, 7], [4, 3, 5]).rvs(random_state=rng) / 7,
            "element [1, 1]",
        ),
        (
            "x <- rexp(5); x / sum(x)",
            lambda rng: np.diff([0, *np.sort(rng.random(4)), 1]),
            "element 1",
        ),
    ],
)
def test_power_is_claimed_for_what_can_vary(checked, code, port, place):
    result = checked(code, port, calls=120)
    assert result.verdict == "consistent"
    shift, where = re.search(r"a shift of (\S+) in (.*) of the result", result.note).groups()
    assert where == place
    assert 0.02 < float(shift) < 0.2
