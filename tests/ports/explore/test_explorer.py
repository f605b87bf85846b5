"""Generated arguments find what the given ones miss."""

import json

import numpy as np
import pandas as pd
import pytest

from twinsim.errors import InputError
from twinsim.ports import check
from twinsim.ports.explore import domain
from twinsim.ports.explore.inputs import Inputs
from twinsim.ports.explore.reading import Reading

X = {"x": [4.1, 5.2, 3.9, 6.0, 4.7]}


@pytest.fixture(autouse=True)
def fewer_inputs(monkeypatch):
    monkeypatch.setattr(domain, "_INPUTS", 150)
    monkeypatch.setattr(domain, "_RANDOM_INPUTS", 15)


@pytest.mark.parametrize(
    ("code", "port", "length", "kind"),
    [
        ("rank(x, 'keep')", lambda x: pd.Series(x).rank(method="first"), 3, "ties"),
        ("sum(x)", lambda x: np.nansum(x), 1, "missing"),
        ("var(x)", lambda x: x.var(ddof=1) if len(x) > 1 else 0 * x[0], 1, "single"),
        (
            "sort(x, na.last = TRUE)[length(x) %/% 2 + 1]",
            lambda x: np.sort(x)[(len(x) - 1) // 2],
            2,
            "even",
        ),
        ("max(x) + log(sum(exp(x - max(x))))", lambda x: np.log(np.exp(x).sum()), 1, "scales"),
    ],
)
def test_each_kind_is_found_shrunk_and_can_be_ruled_out(checked, code, port, length, kind):
    found = checked(code, port, X, explore=True)
    assert found.verdict == "differs"
    assert len(found.counterexample["x"]) == length
    assert checked(code, port, found.counterexample).verdict == "differs"
    assert checked(code, port, X, explore=True, without=[kind]).verdict == "matches"


def test_inputs_that_r_rejects_are_counted_and_a_failure_of_the_port_differs(checked):
    code = "stopifnot(length(x) > 1); x[2]"
    result = checked(code, lambda x: x[1], X, explore=True)
    assert result.verdict == "matches"
    assert f"outside the domain: {result.explored['rejected']}." in result.note
    assert result.explored["rejected"] > 0
    result = checked("x[2]", lambda x: x[1], X, explore=True)
    assert "the port fails: IndexError" in result.note


def test_generated_inputs_count_toward_the_branches_reached(checked):
    code, port = "if (anyNA(x)) 0 else 1", lambda x: 1 - np.isnan(x).any()
    assert checked(code, port, X).unreached
    assert not checked(code, port, X, explore=True).unreached


def test_given_arguments_that_fail_are_shrunk_too(checked):
    result = checked("max(x)", lambda x: x.min(), X, explore=True)
    assert result.counterexample["x"].tolist() == [1, 2]


def test_a_random_function_is_explored_on_r_draws(checked):
    port = lambda rng, n: np.sort(rng.normal(size=n))[n // 2]  # noqa: E731
    assert checked("median(rnorm(n))", port, {"n": 7}, explore=True).counterexample == {"n": 2}


def test_inputs_are_like_the_given_ones():
    frame = pd.DataFrame({"y": [1.5, -2, 3], "g": pd.Categorical(["a", "b", "a"])})
    given, rng = {"d": frame, "p": np.array([0.1, 0.5, 0.7]), "k": 2}, np.random.default_rng(1)
    inputs = Inputs(given, Reading(), fixed=["k"], without=["scales"])
    seen = [made.args for _ in range(200) if (made := inputs.random(rng, []))]
    assert {len(args["d"]) % 2 for args in seen} == {0, 1}
    for args in seen:
        assert len(args["d"]) == len(args["p"])
        assert args["d"].dtypes.equals(frame.dtypes)
        assert not ((args["p"] <= 0) | (args["p"] >= 1)).any()
        assert args["k"] == 2


def test_the_counterexample_is_a_test_to_paste(project, session, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("a.R", "total <- function(d) sum(d$y)")
    project.write("a.py", "def total(d): return d.y.sum()")
    args = {"d": pd.DataFrame({"y": [1.5, 2]})}
    result = check("a.R", "a.py", args=args, explore=True, session=session)
    assert json.loads(result.as_json())["counterexample"] == {"d": {"y": [None]}}
    exec(result.test, space := {})
    with pytest.raises(AssertionError, match="differs"):
        space["test_total_against_r"]()
    project.write("a.py", "def total(d): return d.y.sum(skipna=False)")
    space["test_total_against_r"]()
    assert not (project / ".hypothesis").exists()


def test_there_must_be_something_to_vary(checked):
    with pytest.raises(InputError, match="needs an argument to vary"):
        checked("x", lambda x: x, X, explore=True, fixed=["x"])
    with pytest.raises(InputError, match="Did you mean `ties`"):
        checked("x", lambda x: x, X, explore=True, without=["tie"])


def test_a_failure_stands_if_a_second_try_passes(checked):
    seen = {len(X["x"])}

    def port(x):
        if len(x) not in seen:
            seen.add(len(x))
            raise KeyError(len(x))
        return x.sum()

    result = checked("sum(x)", port, X, explore=True)
    assert result.verdict == "differs"
    assert "the port fails: KeyError" in result.note
    assert "A second try did not fail." in result.note
    assert len(result.counterexample["x"]) != len(X["x"])


def test_inputs_that_have_no_source_code_are_told_apart(checked):
    d = pd.DataFrame({"x": X["x"], "band": pd.cut(X["x"], 2)})

    def port(d):
        return np.sort(d.x)[len(d) // 2]

    result = checked("median(d$x)", port, {"d": d}, explore=True, without=["missing"])
    assert result.verdict == "differs"
    assert len(result.counterexample["d"]) % 2 == 0


@pytest.mark.parametrize("seed", range(3))
def test_constant_data_do_not_fail_a_right_port_by_rounding(checked, seed):
    given = {"x": [4.1, 0.7, 5.3, 2.9]}
    result = checked("var(x)", lambda x: x.var(ddof=1), given, explore=True, seed=seed)
    assert result.verdict == "matches"
