"""Picking one of a script's calls, and taking methods out of the names of its values."""

import pytest

import twinsim
from twinsim.config.split import likely_split, split_names
from twinsim.errors import InputError

SCRIPT = """
library(SimDesign)
Generate <- function(condition, fixed_objects) c(1, 2, 6) * condition$k
Analyse <- function(condition, dat, fixed_objects) c(mean = mean(dat), trim.5 = median(dat))
Summarise <- function(condition, results, fixed_objects) {
  c(bias = bias(results, 1), top = sapply(results, max))
}
"""
CALLS = """
pilot <- runSimulation(createDesign(k = 1), 3, Generate, Analyse, Summarise)
saveRDS(pilot, "pilot.rds")
full <- runSimulation(createDesign(k = 10), 4, Generate, Analyse, Summarise)
"""


def run(project, calls, **config):
    return twinsim.run(simdesign=project.write("s.R", SCRIPT + calls), cores=1, **config)


def test_call_picks_one_and_split_makes_methods(project):
    results = run(project, CALLS, call=2, split="{measure}.{method}")
    assert results.summary[["method", "measure", "value", "reps"]].values.tolist() == [
        ["mean", "bias", 29, 4],
        ["mean", "top", 30, 4],
        ["trim.5", "bias", 19, 4],
        ["trim.5", "top", 20, 4],
    ]
    assert list(results.about.methods) == ["mean", "trim.5"]
    assert not (project / "pilot.rds").exists()


def test_the_config_may_cut_down_the_scripts_work(project):
    call = "runSimulation(createDesign(k = 1:3), 1e6, Generate, Analyse, Summarise)"
    results = run(project, call, replications=5, resamples=20, exclude={"k": [1, 3]})
    assert set(zip(results.summary.k, results.summary.reps, strict=True)) == {(2, 5)}


def test_split_methods_are_paired_on_their_shared_resamples(project):
    script = SCRIPT.replace("c(1, 2, 6) * condition$k", "c(1, 2, 6) + rnorm(1)")
    file = project.write("s.R", script + CALLS)
    keys = {"call": 2, "split": "{measure}.{method}", "better": {"bias": "lower"}}
    rows = twinsim.run(simdesign=file, cores=1, **keys).summary.set_index(["method", "measure"])
    # The median is always 1 below the mean, however much the two vary.
    difference = rows.loc["trim.5", "bias_difference"]
    assert [difference["value"], difference["mcse"]] == pytest.approx([-1, 0])
    assert rows.loc[("trim.5", "bias"), "mcse"] > 0.01


def test_a_run_suggests_split(project, capsys):
    assert set(run(project, CALLS, call=1).summary.k) == {1}
    assert 'split: "{measure}.{method}"' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("calls", "config", "words"),
    [
        (CALLS, {}, "`call: 2`"),
        (CALLS, {"call": 3}, "only 2"),
        ("if (1 > 2) runSimulation(createDesign(k = 1), 3, Generate, Analyse)", {}, "`if` on line"),
    ],
)
def test_no_call_or_several(project, calls, config, words):
    with pytest.raises(InputError, match=words):
        run(project, calls, **config)


def test_names_are_split_only_where_they_cross_measures_with_methods():
    names = [f"{m}_{v}" for m in ("ols", "change_score") for v in ("bias", "EDR", "EDR_MCSE")]
    assert likely_split(names) == "{method}_{measure}"
    pairs = split_names(names, "{method}_{measure}")
    assert pairs["change_score_EDR_MCSE"] == ("EDR_MCSE", "change_score")
    assert split_names(["t", "welch"], "{method}")["welch"] == ("value", "welch")
    assert split_names(["p.welch", "n"], "p.{method}") == {"p.welch": ("p", "welch")}
    assert likely_split(["bias_a", "bias_b", "mse_a", "mse_b"]) == "{measure}_{method}"
    assert not likely_split(["p.value", "mean.width"])
