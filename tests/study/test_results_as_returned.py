"""Results as people return them mean the same in R and in Python."""

import pandas as pd
import pytest

import twinsim
from twinsim.errors import InputError

R = """
long <- function() data.frame(method = c("a", "b"), estimate = c(1, 2), se = 1)
terms <- function() data.frame(model = factor(rep(c("c", "d"), each = 3)), sim = 9,
  term = c("(Intercept)", "x", "z"), estimate = 1:6, cost = 7)
matrix_of_terms <- function() cbind(Estimate = c(x = 5, z = 6), SE = 1)
in_columns <- function() sapply(c(e = 1, f = 2), function(k) c(estimate = k, se = 1))
in_rows <- function() rbind(g = c(est = 1), h = c(est = 2))
nested <- function() list(fit = lm(dist ~ speed, cars), out = data.frame(m = c("i", "j"), b = 1:2))
twice <- function() list(notes = data.frame(m = "k", b = 9), out = data.frame(m = "k", b = 4))
a_test <- function() t.test(c(1, 2, 6))
ends <- function(replicate) list(estimate = 1, why = if (replicate %% 1000) "end" else "futility")
until <- function(k, replicate) list(estimate = 1, why = if (replicate > k) "late" else "early")
late <- function(replicate) data.frame(m = if (replicate > 100) "new" else "old", estimate = 1)
"""


def means(results, measure="mean"):
    rows = results.summary[results.summary.measure == measure]
    return {f"{r.method} {r.target}".strip(): r.value for r in rows.itertuples()}


@pytest.fixture
def run_in_r(project):
    def run_in_r(methods, reps=3, **config):
        return twinsim.run(project.write("s.R", R), reps=reps, cores=1, methods=methods, **config)

    return run_in_r


def test_frames_and_matrices_with_a_row_or_column_per_method(run_in_r):
    results = run_in_r(
        {
            "long": {"returns": ["a", "b"]},
            "in_columns": {"by": "colnames"},
            "in_rows": {"by": "rownames", "outputs": {"estimate": "est"}},
            "nested": {"by": "m", "outputs": {"estimate": "b"}},
            "twice": {"by": "m", "outputs": {"estimate": "out$b"}},
            "a_test": {"outputs": {"estimate": "estimate", "p_value": "p.value"}},
        }
    )
    assert means(results) == dict(zip("abefghij", [1, 2] * 4, strict=True)) | {"a_test": 3, "k": 4}


def test_rows_for_terms_are_matched_with_the_targets(run_in_r):
    outputs = {"estimate": "Estimate", "se": "SE"}
    methods = {"terms": {"by": "model"}, "matrix_of_terms": {"outputs": outputs}}
    results = run_in_r(methods, truth={"x": "b", "z": 0}, params={"b": 1})
    in_matrix = {"matrix_of_terms x": 4, "matrix_of_terms z": 6}
    assert means(results, "bias") == {"c x": 1, "c z": 3, "d x": 4, "d z": 6} | in_matrix
    assert means(results, "cost") == dict.fromkeys(["c x", "c z", "d x", "d z"], 7)
    assert not means(results, "sim")


def test_a_text_outcome_gives_shares_though_most_chunks_lack_a_value(run_in_r):
    results = run_in_r(["ends"], reps=3000, target_mcse={"why: end": 1e-9})
    assert means(results, "why: futility") == {"ends": pytest.approx(0.001)}
    assert means(results, "why: end") == {"ends": pytest.approx(0.999)}
    assert not means(results, "why: (any)")
    assert results.replicates["why: futility"].mean() == pytest.approx(0.001)
    assert results.messages.empty


def test_a_value_that_one_scenario_lacks_has_a_share_of_0_there(run_in_r):
    summary = run_in_r(["until"], reps=10, grid={"k": [0, 4, 10]}).summary
    late = summary[summary.measure == "why: late"]
    assert dict(zip(late.k, late.value, strict=True)) == {0: 1, 4: 0.6, 10: 0}
    assert list(summary[summary.measure == "why: early"].value) == [0, 0.4, 1]
    assert (late.mcse > 0).all()


def test_a_method_that_turns_up_late_is_not_dropped(run_in_r):
    with pytest.raises(InputError, match=r"`new`.*`returns`"):
        run_in_r({"late": {"by": "m"}}, reps=200)


def python_study(method):
    study = twinsim.Study()
    study.data(lambda means: {"x": means})
    study.method(method)
    return study


def test_the_options_in_python_and_vectors_in_the_grid():
    def both(values, i, size):
        stops = "early" if i < 1 else "late"
        return pd.DataFrame({"m": ["sum", "number"], "b": [sum(values) * size, i], "s": stops})

    args = {"values": "data$x", "i": "replicate", "size": "n"}
    options = {"args": args, "by": "m", "outputs": {"estimate": "b", "stop": "s"}}
    grid = {"means": {"flat": [0, 0], "rising": [1, 2]}, "n": 10}
    results = twinsim.run(python_study(both), grid, 4, cores=1, methods={"both": options})
    rows = results.summary.query("measure == 'mean'")
    assert rows[["means", "method", "value"]].values.tolist() == [
        ["flat", "sum", 0],
        ["flat", "number", 1.5],
        ["rising", "sum", 30],
        ["rising", "number", 1.5],
    ]
    assert means(results, "stop: early") == {"sum": 0.25, "number": 0.25}
    assert results.scenarios.means.tolist() == ["flat", "rising"]


def test_a_result_with_the_name_of_a_grid_value_is_no_id_unless_it_repeats_it():
    def both(data, n):
        return pd.DataFrame({"m": ["a", "b"], "n": [n, n - 1], "estimate": 0})

    with pytest.raises(InputError, match=r"`n`.*`outputs`"):
        grid = {"n": 10, "means": 0}
        twinsim.run(python_study(both), grid, 4, cores=1, methods={"both": {"by": "m"}})


def test_a_new_truth_in_the_config_is_not_taken_from_the_store(project):
    file = project.study("s.py", "@study.method\ndef m(): return 5")
    for truth in (1, 2):
        results = twinsim.run(file, reps=2, cores=1, truth=truth, store=project / "store")
        assert means(results, "bias") == {"m": 5 - truth}


def test_a_python_file_with_a_declared_encoding(project):
    code = "# coding: latin-1\nimport twinsim\ns = twinsim.Study()\ns.method(lambda: ord('é'))"
    project.write("s.py", "").write_bytes(code.encode("latin-1"))
    assert means(twinsim.run(project / "s.py", reps=2, cores=1)) == {"<lambda>": 233}
