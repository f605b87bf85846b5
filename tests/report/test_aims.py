"""Findings on `nominal` and `better`, and what the first screen says of directions and targets."""

import numpy as np
import pandas as pd
import pytest

from twinsim.figures.view import View
from twinsim.measures import NULL_HOLDS
from twinsim.report import design
from twinsim.report.findings import general


@pytest.fixture
def found(results):
    def by_measure(rows, **about):
        findings = general(View(results(rows, **about)))
        return {each.measure: each for each in findings if each.brief}

    return by_measure


def rows_of(measure, mcse=0.002, **values):
    """Each method's values are at n = 1, 2 and so on."""
    return [
        {"n": n, "method": method, "measure": measure, "value": value, "mcse": mcse}
        for method, each in values.items()
        for n, value in enumerate(each, 1)
    ]


FDR = rows_of("fdr", a=[0.05, 0.051], b=[0.05, 0.09], c=[0.01, 0.02])
POWER = rows_of("power", a=[0.6, 0.6], b=[0.9, 0.9], c=[0.2, 0.2])


def test_a_nominal_value_is_tested_on_both_sides(found):
    fdr = found(FDR, nominal={"fdr": 0.05})["fdr"]
    assert "`b` is above 0.05 at n = 2" in fdr.brief
    assert "`c` is below 0.05 in both" in fdr.brief
    assert "No departure from 0.05 is detected for `a`" in fdr.text


def test_a_winner_that_misses_a_nominal_value_is_not_praised_without_a_warning(found):
    power = found(FDR + POWER, nominal={"fdr": 0.05}, better={"power": "higher"})["power"]
    assert "`b` is highest in both" in power.brief
    assert "above 0.05 for `b`" in power.brief


def test_a_method_that_breaks_a_limit_is_not_ranked_there(found):
    aims = {"nominal": {"fdr": 0.05}, "better": {"fdr": "lower", "power": "higher"}}
    findings = found(FDR + POWER, **aims)
    assert "`b` is highest at n = 1" in findings["power"].text
    assert "`a` is highest at n = 2" in findings["power"].text
    # To stay below a limit is no fault.
    assert "`c`" not in findings["fdr"].brief
    assert "`c` is below 0.05 in both scenarios; at most 0.020" in findings["fdr"].text


@pytest.mark.parametrize(
    ("way", "words"), [("higher", "`b` is highest"), ("lower", "`c` is lowest")]
)
def test_a_ranking_follows_its_direction_and_pairs_the_kept_replicates(found, way, words):
    rng = np.random.default_rng(1)
    shared = rng.normal(size=10_000)
    values = {"b": shared + 0.002 * rng.random(10_000), "c": shared}
    rows = [{"method": name, "measure": "auc", "value": v.mean()} for name, v in values.items()]
    key = {"language": "python", "target": "", "status": "ok", "replicate": range(10_000)}
    kept = pd.concat(pd.DataFrame(key | {"method": name, "auc": v}) for name, v in values.items())
    assert "lead together" in found(rows, better={"auc": way})["auc"].brief
    assert words in found(rows, better={"auc": way}, replicates=kept)["auc"].brief


def test_a_value_without_an_error_is_not_said_to_be_sound(found):
    rows = rows_of("slope", a=[1, 1]) + rows_of("slope", np.nan, b=[3, 3])
    assert "`b` cannot be tested" in found(rows, nominal={"slope": 1})["slope"].brief


def test_the_first_screen_names_each_direction_and_its_few_scenarios(found):
    sizes = {"naive": [0.2, 0.3, 0.4], "robust": [0.09, 0.08, 0.05], "mixed": [0.02, 0.05, 0.05]}
    rows = [row | {"note": NULL_HOLDS} for row in rows_of("rejection", **sizes)]
    brief = found(rows)["rejection"].brief
    assert "`naive` rejects too often in all 3" in brief
    assert "`robust` rejects too often in 2 of 3 scenarios (n = 1 or 2)" in brief
    assert "`mixed` is conservative at n = 1" in brief


def test_many_departures_keep_their_directions(found):
    values = {f"m{i}": [1 + (-1) ** i * (n == i) / (i + 1) for n in range(6)] for i in range(6)}
    brief = found(rows_of("slope", **values), nominal={"slope": 1})["slope"].brief
    for words in ("`m0` is above 1 at n = 1", "`m2` and `m4` are above", "and `m5` are below"):
        assert words in brief


@pytest.mark.parametrize("count", [2, 12])
def test_the_first_screen_speaks_of_the_last_target_too(found, count):
    rows = [
        {"target": f"b{i}", "method": method, "value": 2 if (method == "b") == (i < count) else 1}
        for i in range(1, count + 1)
        for method in "ab"
    ]
    brief = found(rows)["mse"].brief
    assert f"`a` is lowest in {count - 1} of {count} targets" in brief
    assert "`b` is lowest in 1" in brief


def test_many_tunings_of_a_method_are_named_at_once(found):
    rows = [{"k": k, "measure": "slope", "value": 1 + k} for k in range(1, 8)]
    brief = found(rows, tuning=["k"], nominal={"slope": 1})["slope"].brief
    assert "`a (k = 1, 2, 3, 4, 5 and 6)` are above 1" in brief


def test_the_design_gives_the_aims_and_the_configs_number_of_resamples(results):
    aims = {"nominal": {"fdr": 0.05}, "better": {"fdr": "lower"}, "further": ["fdr"]}
    terms = design.terms(View(results(FDR, **aims)), {"resamples": 50})
    assert terms["Aims"] == "fdr should be at most 0.05"
    assert terms["Bootstrap errors"].startswith("from 50 resamples")
