"""Robust measures, measures of one's own, and `complete_only`."""

import numpy as np
import pytest
from scipy import stats

import twinsim
from twinsim.errors import CodeError, InputError
from twinsim.figures.view import View
from twinsim.measures import ROBUST
from twinsim.report import findings

STUDY = """
@study.data
def draw(n, rng):
    return rng.normal(1, 1, n)

@study.estimand
def truth():
    return 1.0

@study.method
def mean(data):
    return {"estimate": data.mean(), "se": data.std(ddof=1) / len(data) ** 0.5}

@study.method
def picky(data):
    if data[0] > 2:
        raise ValueError("too large")
    return None if data[0] < 0 else np.median(data)
"""
OWN = """
@study.measure
def average(results):
    return results["estimate"].mean()
"""
IN_R = """
draw <- function(n) rnorm(n, 1)
truth <- function() 1
tested <- function(data) c(estimate = mean(data), p_value = t.test(data)$p.value)
plain <- function(data) median(data)
upper <- function(results) quantile(results$estimate, 0.9)
average <- function(results, scenario) mean(results$estimate) * scenario$n / 10
hits <- function(results) sum(results$p_value < 0.05)
ends <- function(results) {
  set.seed(1)
  c(low = mean(results$estimate < 0.8), high = mean(results$estimate > 1.2))
}
"""


def run(project, more="", reps=400, **config):
    file = project.study("s.py", STUDY + more)
    return twinsim.run(file, {"n": [10]}, reps, cores=1, **config)


def rows(results):
    return results.summary.set_index(["method", "measure"]).sort_index()


def kept(results, method):
    frame = results.replicates
    return frame[(frame["method"] == method) & (frame["status"] == "ok")].set_index("replicate")


def test_robust_measures_against_scipy(project):
    results = run(project, measures=ROBUST)
    found, mean, picky = rows(results), kept(results, "mean"), kept(results, "picky")
    expected = {
        ("picky", "median_bias"): picky["estimate"].median() - 1,
        ("picky", "median_absolute_error"): (picky["estimate"] - 1).abs().median(),
        ("picky", "robust_sd"): stats.median_abs_deviation(picky["estimate"], scale="normal"),
        ("mean", "median_width"): 2 * stats.norm.ppf(0.975) * mean["se"].median(),
    }
    assert {key: found.loc[key, "value"] for key in expected} == pytest.approx(expected)
    assert ("picky", "median_width") not in found.index


def test_bootstrap_error_against_the_formula(project):
    found = rows(run(project, OWN, derived={"twice": {"measure": "average", "times": 2}}))
    for method in ("mean", "picky"):
        own, usual = found.loc[method, "average"], found.loc[method, "mean"]
        assert own["value"] == pytest.approx(usual["value"])
        assert own["mcse"] == pytest.approx(usual["mcse"], rel=0.15)
        assert found.loc[(method, "twice"), "mcse"] == 2 * own["mcse"]


def test_named_numbers_scenario_values_and_lacking_columns(project):
    more = """
@study.measure
def spoils(results, n, method, scenario):
    results["estimate"] = 0.0
    return {"size": n + scenario["n"], "letters": len(method)}

@study.measure
def too_high(results):
    return (results.lower > results.truth).mean()
"""
    results = run(project, more + OWN)
    found, mean = rows(results)["value"], kept(results, "mean")
    assert (found["picky", "size"], found["picky", "letters"]) == (20, 5)
    assert found["mean", "average"] == pytest.approx(found["mean", "mean"])
    lower = mean["estimate"] - stats.norm.ppf(0.975) * mean["se"]
    assert found["mean", "too_high"] == (lower > 1).mean() > 0
    assert ("picky", "too_high") not in found.index


def test_adding_a_measure_reruns_no_method_and_changes_no_other_error(project, capfd):
    before = rows(run(project, OWN, store=project / "store"))
    after = rows(run(project, OWN, store=project / "store", measures=["robust_sd"]))
    assert after.loc[before.index].equals(before)
    edited = rows(run(project, OWN.replace("mean()", "max()"), store=project / "store"))
    assert edited.loc[("mean", "average"), "value"] > 1.5
    assert capfd.readouterr().err.count("reuses its stored results") == 2


def test_complete_only_against_pandas(project):
    results = run(project, OWN, complete_only=True, measures=["median_bias"])
    found, picky = rows(results), kept(results, "picky")["estimate"]
    mean = kept(results, "mean")["estimate"][picky.index]
    expected = {
        ("mean", "bias"): mean.mean() - 1,
        ("mean", "average"): mean.mean(),
        ("mean", "median_bias"): mean.median() - 1,
        ("mean", "empirical_se"): mean.std(),
        ("picky", "precision_gain"): mean.var() / picky.var() - 1,
    }
    assert {key: found.loc[key, "value"] for key in expected} == pytest.approx(expected)
    assert found.loc[("mean", "bias"), "mcse"] == pytest.approx(mean.sem())
    assert f"left out {400 - len(picky)} of 400" in found.loc[("mean", "bias"), "note"]
    assert found.loc[("mean", "bias"), "failed"] == 0


def test_complete_only_with_no_complete_replicate(project):
    never = "\n@study.method\ndef never(data):\n    return None\n"
    summary = run(project, never + OWN, complete_only=True).summary
    assert summary.loc[summary["measure"] != "undefined", "value"].isna().all()


@pytest.mark.parametrize(("sd", "verdict"), [(1, "consistent"), (1.5, "differs")])
def test_a_robust_measure_is_held_to_theory(project, sd, verdict):
    exact = f"""
@study.exact
def exact(n, method):
    return {{"robust_sd": {sd} / n**0.5}} if method == "mean" else None
"""
    checks = run(project, exact, reps=1000, measures=["robust_sd"]).crosscheck
    assert checks.loc[checks["subject"] == "mean (python)", "verdict"].tolist() == [verdict]


@pytest.mark.parametrize(
    ("more", "config", "message"),
    [
        (OWN, {"keep": 100}, r"`studies.s.keep`.*`average` needs all 400.*Set `keep: 400`"),
        ("", {"keep": 0, "complete_only": True}, "`complete_only` needs all 400"),
        ("", {"measures": ["median_bais"]}, r"measures`.*Did you mean `median_bias`"),
        ("", {"measures": ["bias"]}, "always computed"),
        (OWN, {"target_mcse": {"average": 0.1}}, r"target_mcse.average`.*Use a standard"),
        (OWN.replace("(results)", "(estimate)"), {}, "needs the argument `results`"),
        (OWN.replace("(results)", "(results, m)"), {}, "asks for `m`"),
        (OWN.replace("average", "bias"), {}, "name of a built-in measure"),
    ],
)
def test_refused_before_anything_runs(project, more, config, message):
    with pytest.raises(InputError, match=message):
        run(project, more, store=project / "store", **config)
    assert not list((project / "store").glob("s/python/*"))


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ('results["estimat"].mean()', InputError, "Did you mean `estimate`"),
        ('results["estimate"]', InputError, "must return a number"),
        ('{"mse": 1}', InputError, "gives `mse`"),
        ("1 / 0", CodeError, r"(?s)In s at n=10, for `mean`.*ZeroDivisionError"),
    ],
)
def test_a_faulty_measure_is_named(project, body, error, message):
    with pytest.raises(error, match=message):
        run(project, OWN.replace('results["estimate"].mean()', body))


def test_measures_in_r(project):
    file, names = project.write("s.R", IN_R), ["upper", "average", "hits", "ends"]
    results = twinsim.run(file, {"n": [10]}, 300, cores=1, measures=names)
    found, tested = rows(results), kept(results, "tested")
    values = found["value"]
    assert values["tested", "upper"] == pytest.approx(tested["estimate"].quantile(0.9))
    assert values["tested", "hits"] == (tested["p_value"] < 0.05).sum()
    assert ("plain", "hits") not in found.index  # where R would have summed NULL to 0
    errors, low = found["mcse"]["tested"], values["tested", "low"]
    assert errors["average"] == pytest.approx(errors["mean"], rel=0.15)
    assert errors["low"] == pytest.approx(np.sqrt(low * (1 - low) / 300), rel=0.15)


def test_the_report_counts_what_complete_only_left_out(project):
    results = run(project, OWN, complete_only=True, measures=["median_bias"])
    view = View(results)
    text = " ".join(finding.text for finding in findings.general(view))
    assert f"{400 - len(kept(results, 'picky'))} of 400 replicates" in text
    assert "left out" in text
    assert view.main_measures[-2:] == ["median_bias", "average"]
