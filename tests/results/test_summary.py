"""Measures of studies whose truth varies, or whose outputs are impossible, missing or misnamed."""

import re

import numpy as np
import pytest

import twinsim
from twinsim import Study
from twinsim.engine.outputs import join
from twinsim.engine.scenario import Scenario
from twinsim.engine.totals import total_up
from twinsim.errors import InputError
from twinsim.figures.view import View
from twinsim.names import output_meant
from twinsim.report import tables
from twinsim.report.findings import general
from twinsim.report.terminal import closing_lines


def study_of(draw, truth=None, vectorized=False, **methods):
    study = Study()
    study.data(vectorized=vectorized)(draw)
    if truth:
        study.estimand(truth)
    for name, method in methods.items():
        method.__name__ = name
        study.method(vectorized=vectorized)(method)
    return study


def run(study, grid=None, reps=2000, **config):
    return twinsim.run(study, grid, reps, cores=1, **config)


def said(results):
    return "\n".join(finding.text for finding in general(View(results)))


def test_a_varying_truth_against_theory():
    def draw(rng):
        theta = rng.normal()
        return {"theta": theta, "y": rng.normal(theta, 1, 25)}

    study = study_of(
        draw,
        lambda data: data["theta"],
        few=lambda data: data["y"][:5].mean(),
        shifted=lambda data: {"estimate": data["y"].mean() + 0.3, "se": 0.2},
    )
    study.exact(lambda method: {"bias": 0.3, "variance": 0.04} if method == "shifted" else None)
    results = run(study)
    rows = results.summary.query("method == 'shifted'").set_index("measure")
    right = {"variance": 0.04, "empirical_se": 0.2, "model_se_error": 0, "precision_gain": 4}
    for name, value in (right | {"bias_eliminated_coverage": 0.95, "mse": 0.13}).items():
        assert abs(rows.value[name] - value) < 4 * rows.mcse[name], name
    assert rows.exact["mse"] == pytest.approx(0.13)
    assert np.isnan([rows.exact["mean"], rows.value["relative_bias"]]).all()
    assert "its spread" not in said(results)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    ("outputs", "reason"),
    [
        (lambda u: {"se": u - 0.2}, "a negative se"),
        (lambda u: {"se": u, "df": u - 0.2}, "a df of 0 or less"),
        (lambda u: {"lower": 0.2 + 0 * u, "upper": u}, "a lower bound above the upper"),
        (lambda u: {"p_value": 1.2 - u}, "a p_value outside 0 to 1"),
    ],
)
def test_an_impossible_output_fails_its_replicate(outputs, reason, vectorized):
    study = study_of(
        (lambda rng, reps: rng.random(reps)) if vectorized else (lambda rng: rng.random()),
        lambda: 0.5,
        vectorized,
        plain=lambda data: data,
        m=lambda data: {"estimate": data} | outputs(data),
    )
    results = run(study, reps=300)
    plain, m = (rows for _, rows in results.replicates.groupby("method", sort=False))
    assert list(m.status == "failed") == list(plain.estimate < 0.2)
    mean = results.summary.query("method == 'm' and measure == 'mean'").iloc[0]
    assert mean.value == pytest.approx(plain.estimate[plain.estimate >= 0.2].mean())
    assert (mean.failed, mean.undefined) == ((plain.estimate < 0.2).sum(), 0)
    assert list(results.messages.message) == [f"returned {reason}"]


def test_one_impossible_component_fails_the_replicate_but_rounding_does_not():
    study = study_of(
        lambda rng: rng.normal(size=3),
        lambda: np.zeros(3),
        always=lambda data: {"estimate": data, "se": np.array([1, -1, 1])},
        rounded=lambda data: {"estimate": data, "p_value": np.array([1 + 3e-16, -1e-17, 0.5])},
    )
    rows = run(study, reps=50).summary.set_index(["method", "measure"])
    assert set(rows.failed["always"]) == {50}
    assert set(rows.failed["rounded"]) == {0}
    assert rows.value["rounded", "rejection"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("nothing", [np.nan, None])
def test_a_missing_se_is_counted_and_said(nothing):
    study = study_of(
        lambda rng: rng.normal(),
        lambda: 0,
        m=lambda data: {"estimate": data, "se": nothing if data > 0.25 else 1},
    )
    results = run(study)
    lacking = results.replicates.estimate > 0.25
    [row] = results.messages.itertuples()
    assert (row.problem, row.message) == ("missing", "returned a result but no se")
    assert (row.occurrences, row.replicate) == (lacking.sum(), lacking.argmax())
    [coverage] = [text for text in said(results).split("\n") if text.startswith("**Coverage")]
    assert f"{lacking.sum()} of 2,000" in coverage


def test_brooms_names_are_understood_and_near_misses_named(project):
    file = project.write(
        "s.R",
        """
        draw <- function() rnorm(10, 1)
        truth <- function() 1
        ours <- function(data) c(estimate = mean(data), se = 0.3, lower = 0, upper = data[1]^2)
        tidy <- function(data) {
          list(estimate = mean(data), std.error = 0.3, conf.low = 0, conf.high = data[1]^2)
        }
        short <- function(data) list(est = mean(data), se = 0.3)
        pasted <- function(data) c(estimate = coef(lm(data ~ 1))[1], se = 0.3)
        """,
    )
    results = run(file, reps=40)
    values = results.summary.set_index(["method", "measure"]).value
    for measure in ("coverage", "model_se", "width"):
        assert values["tidy", measure] == values["ours", measure]
    warned = results.messages.set_index("method").message
    assert set(warned.index) == {"short", "pasted"}
    assert "name it `estimate`" in warned["short"]
    assert "unname()" in warned["pasted"]
    assert "unname()" in said(results)
    assert "unname()" in "\n".join(closing_lines([results]))


def test_near_misses():
    names = {"Estimate": "estimate", "se.x": "se", "P.val": "p_value", "lower.2.5%": "lower"}
    names |= {"estimte": "estimate"} | dict.fromkeys(["power", "cost", "seconds", "p.hat"], "")
    assert {name: output_meant(name) for name in names} == names


def test_targets_and_own_outputs_keep_the_files_order_however_replicates_are_cut(
    opened,
):
    def method(data):
        own = {"zeta": data if data > 0.9 else None, "alpha": 1, "mid": 2}
        return {"y": {"estimate": data} | own, "b": {"estimate": data}}

    study = study_of(lambda rng: rng.random(), m=method)
    results = run(study, reps=64)
    assert list(results.summary.target.unique()) == ["y", "b"]
    assert list(results.summary.query("target == 'y'").measure)[-3:] == ["zeta", "alpha", "mid"]
    assert list(results.replicates.columns[-3:]) == ["zeta", "alpha", "mid"]
    design = opened(study).twins.design("python")
    scenario = Scenario(design, {})
    whole, cut = scenario.run(0, 64), {"m": join([scenario.run(i, i + 1)["m"] for i in range(64)])}
    totals = [total_up(design, piece).methods["m"] for piece in (whole, cut)]
    assert repr(totals[0].layout) == repr(totals[1].layout)


def z_tests(truth=None, inflation=1):
    from scipy.special import ndtr

    return study_of(
        lambda rng, reps, weeks: rng.normal(0.4 * weeks, 1, reps),
        truth,
        vectorized=True,
        z=lambda data: {"p_value": 2 * ndtr(-abs(data) * inflation)},
    )


def test_the_null_is_never_guessed():
    text = said(run(z_tests(), {"weeks": [1, 4, 12]}, 10_000))
    assert "Size" not in text
    assert "too often" not in text
    assert "`null_when`" in text


@pytest.mark.parametrize(
    ("truth", "config", "null"),
    [
        (None, {"null_when": {"weeks": 0}}, "weeks = 0"),
        (lambda weeks: 0.4 * weeks, {}, "estimand = 0"),
        (lambda weeks: 2.0**weeks, {"null_value": 1}, "estimand = 1"),
    ],
)
def test_the_null_is_where_the_study_says_even_if_no_test_holds_its_size(truth, config, null):
    results = run(z_tests(truth, inflation=1.15), {"weeks": [0, 1]}, 10_000, **config)
    text = said(results)
    assert f"{null} as the null" in text
    assert re.search(r"`z` rejects too often.{0,10}weeks = 0", text)
    assert "inflates its power" in text


def test_null_when_must_name_a_scenario():
    with pytest.raises(InputError, match="Did you mean `weeks`"):
        run(z_tests(), {"weeks": [0, 1]}, null_when={"week": 0})


@pytest.mark.parametrize("size", [(), (2,)])
def test_an_interval_tests_null_value_and_says_so(size):
    study = study_of(
        lambda rng, hr: rng.normal(np.log(hr), 0.2, size),
        lambda hr: np.full(size, hr),
        m=lambda data: {"lower": np.exp(data - 0.392), "upper": np.exp(data + 0.392)},
    )
    results = run(study, {"hr": [1, 0.7]}, null_value=1)
    row = results.summary.query("measure == 'rejection' and hr == 1").iloc[0]
    assert abs(row.value - 0.05) < 4 * row.mcse
    assert "a test of 1" in row.note
    columns = tables.performance(View(results), 100).columns
    assert "Rejection rate (test of 1)" in [column.name for column in columns]
    text = said(results)
    assert "estimand = 1 as the null" in text
    assert "intervals test 1" in text


@pytest.mark.long
def test_stopping_at_a_precision_does_not_bias_skewed_estimates():
    study = Study()
    study.estimand(lambda: np.exp(0.5))
    study.method(vectorized=True)(lambda rng, reps: rng.lognormal(size=reps))
    results = run(study, {"i": range(400)}, 10**5, target_mcse={"bias": 0.1}, keep=0)
    rows = results.summary.query("measure == 'bias'")
    assert abs(rows.value.mean()) < 3 * rows.value.sem()
    assert (rows.value.abs() < 1.96 * rows.mcse).mean() > 0.92
