"""Designs given as rows, several methods from one fit, and a vector's components."""

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.errors import CodeError, InputError

ROWS = [{"n": 4, "arm": "a", "sd": 1}, {"n": 9, "arm": "b", "sd": 0.5}]


def test_rows_in_any_form_are_crossed_with_the_grid_and_keep_their_streams(project):
    file = project.study(
        "s.py", "@study.method\ndef m(rng, n, sd, k): return k + rng.normal(n, sd)"
    )
    table = project.write("d.csv", "Design\n\nn;arm;sd\r\n4;a;1\r\n9;b;0,5\r\n")
    first, *others = (
        twinsim.run(file, {"k": [0, 1]}, 5, scenarios=rows).summary
        for rows in (ROWS, pd.DataFrame(ROWS), table)
    )
    assert all(other.equals(first) for other in others)
    assert first[["n", "arm", "k"]].drop_duplicates().to_numpy().tolist() == [
        [4, "a", 0], [4, "a", 1], [9, "b", 0], [9, "b", 1],
    ]  # fmt: skip
    as_grid = twinsim.run(file, {**ROWS[0], "k": 0}, 5).summary
    assert as_grid.value[0] == first.value[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"n": 1}, {"n": 1.0}], "same scenario in rows 1 and 2"),
        ([{"n": 1, "p": 2}, {"n": 3}], "no number or text for `p` in row 2"),
        ([{"k": 1}], "`k` in both `scenarios` and `grid`"),
        ([{"n": 1}, {"n": "1"}], "column `n`.*tell them apart"),
        ({"n": [1, 2]}, "a list of rows"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(InputError, match=message):
        twinsim.run(twinsim.Study(), {"k": 1}, scenarios=rows)


def test_a_function_may_ask_for_the_whole_scenario(project):
    file = project.study(
        "s.py",
        """
        @study.setup
        def setup(scenario): return {"twice": 2 * scenario["n"]}
        @study.method
        def m(scenario): return scenario["twice"] + scenario["c"] + len(scenario)
        @study.method
        def own(scenario=7): return scenario
        """,
    )
    r_file = project.write(
        "s.R", "m <- function(scenario) with(scenario, twice + c) + length(scenario)"
    )
    results = twinsim.run(file, {"n": 5}, 2, params={"c": 100}, r=r_file, r_reps=2)
    assert list(results.summary.query("measure == 'mean'").value) == [113, 7, 113]


FIT = """
@study.data(vectorized=True)
def draw(rng, reps): return rng.normal(size=(reps, 6))
@study.estimand
def truth(): return 0
@study.method(vectorized=VECTORIZED)
def fit(data, k):
    with open("calls", "a") as calls: calls.write("." * (data.size // 6))
    mean, se = k * data.mean(axis=-1), data.std(axis=-1, ddof=1) / 6**0.5
    return {"z": {"estimate": mean, "se": se}, "t": {"estimate": mean, "se": se, "df": 5}}
"""
R_FIT = """
fit <- function(data, k) {
  z <- list(estimate = k * mean(data), se = sd(data) / sqrt(6))
  list(t = c(z, df = 6), z = z)
}
"""


@pytest.mark.parametrize("vectorized", [False, True])
def test_one_fit_feeds_several_methods(project, monkeypatch, vectorized):
    monkeypatch.chdir(project.folder)
    file = project.study("s.py", FIT.replace("VECTORIZED", str(vectorized)))
    methods = {"fit": {"returns": ["z", "t"], "vary": {"k": [1, 2]}}}
    results = twinsim.run(
        file, reps=4096, methods=methods, r=project.write("s.R", R_FIT), r_reps=50
    )
    assert len((project / "calls").read_text()) < 1.6 * 2 * 4096
    coverage = results.summary.query("measure == 'coverage' and language == 'python' and k == 1")
    assert list(coverage.method) == ["z", "t"]
    assert list(coverage.value) == pytest.approx([0.893, 0.95], abs=0.015)
    same = results.crosscheck.query("check == 'same_draws'")
    assert list(same.verdict) == ["matches", "matches", "differs", "differs"]


def test_a_name_that_the_fit_does_not_return_is_refused(project):
    file = project.write("s.R", "fit <- function() c(wald = 1, score = 2)")
    assert twinsim.run(file, reps=1, methods={"fit": {"returns": "score"}}).summary.value[0] == 2
    with pytest.raises(CodeError, match=r"nothing under `scor`.*Did you mean `score`"):
        twinsim.run(file, methods={"fit": {"returns": ["wald", "scor"]}})


@pytest.mark.parametrize("helper", ["function(data, model) 1", "function(data) lm(data ~ 1)"])
def test_an_r_helper_with_data_gets_an_error_that_points_to_methods(project, helper):
    file = project.write(
        "s.R", f"draw <- function() rnorm(3)\nhelper <- {helper}\nm <- function(data) 1"
    )
    with pytest.raises(
        (InputError, CodeError), match=r"(?s)`helper`.*under `methods` in the config"
    ):
        twinsim.run(file)


def test_a_vector_is_summarized_per_component(project):
    file = project.study(
        "s.py",
        """
        @study.data
        def draw(rng): return np.arange(50) + rng.normal(size=50)
        @study.estimand
        def truth(): return np.arange(50)
        @study.method
        def m(data): return {"estimate": data + (np.arange(50) == 11), "se": 1, "cost": 3}
        @study.exact
        def exact(target): return {"bias": target == "[12]"} if target else None
        """,
    )
    r_file = project.write(
        "s.R", "m <- function(data) list(estimate = data + (1:50 == 12), se = 1, cost = 3)"
    )
    results = twinsim.run(file, reps=400, per_component=True, r=r_file, r_reps=100)
    bias = results.summary.query("measure == 'bias' and language == 'python'")
    assert list(bias.target) == [f"[{i}]" for i in range(1, 51)]
    np.testing.assert_allclose(bias.value, np.arange(50) == 11, atol=0.2)
    assert set(results.crosscheck.verdict) == {"matches", "consistent"}
    whole = twinsim.run(file, reps=400).summary.set_index("measure").value["mse"]
    assert results.summary.query(
        "measure == 'mse' and language == 'python'"
    ).value.mean() == pytest.approx(whole)
