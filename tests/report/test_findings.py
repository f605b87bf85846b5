"""The findings that every study gets, from summaries that are written out by hand."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from twinsim.bundled import ROOT
from twinsim.figures.labels import OwnLabels
from twinsim.figures.view import View
from twinsim.measures import LEFT_OUT, NULL_HOLDS, noted_if_fewer, proportion
from twinsim.report import tables
from twinsim.report.findings import general, not_replaced
from twinsim.report.findings.pairing import clearly_worse
from twinsim.report.findings.places import where


@pytest.fixture
def said(results):
    def text(rows, **about):
        found = general(View(results(rows, **about)))
        return "\n".join(finding.text for finding in found).replace("\xa0", " ")

    return text


def test_a_paired_difference_settles_what_separate_errors_cannot(said):
    rows = [{"method": "a"}, {"method": "b", "value": 0.99}]
    assert "`a` and `b` lead" in said(rows)
    paired = {"method": "b", "measure": "mse_difference", "value": -0.01, "mcse": 0.001}
    text = said([*rows, paired])
    assert "`b` is lowest: 0.990 (0.010)" in text
    assert "1.000 (0.010) for `a`" in text


def test_beating_the_reference_is_not_beating_the_runner_up(said):
    rows = [{"method": "a"}]
    for method, gain in (("b", 0.1), ("c", 0.101)):
        rows += [{"method": method, "value": 1 - gain}]
        rows += [{"method": method, "measure": "mse_difference", "value": -gain, "mcse": 0.001}]
    assert "`b` and `c` lead" in said(rows)
    assert "- `b` is lower.\n- `c` is lower." in said(rows)


def test_identical_methods_tie(said):
    same = {"method": "b", "measure": "mse_difference", "value": 0, "mcse": 0}
    assert "`a` and `b` tie for lowest" in said([{"method": "a"}, {"method": "b"}, same])


def test_no_winner_without_a_standard_error(said):
    paired = {"method": "b", "measure": "mse_difference", "value": -0.5, "mcse": 0.01}
    text = said([{"method": "a"}, {"method": "b", "value": 0.5, "mcse": np.nan}, paired])
    assert "missing standard error" in text
    assert "`a` and `b` unranked" in text
    assert "is lowest" not in text


def test_no_winner_by_failing_on_the_hard_replicates(said):
    text = said([{"method": "a"}, {"method": "b", "value": 0.5, "failed": 2000}])
    assert "No method is ranked" in text
    assert "`b` lost more" in text
    assert "2,000 of 10,000 (20%)" in text


def test_tuning_values_are_separate_methods(said):
    rows = [
        {"trim": np.nan},
        {"method": "b", "trim": 0.1},
        {"method": "b", "trim": 2, "value": 0.5},
    ]
    assert "`b (trim = 2)` is lowest" in said(rows, tuning=["trim"])


def test_noise_in_many_scenarios_is_not_a_finding(said):
    # One by one, about 25 of these 500 would be called significant.
    noise = np.random.default_rng(1).normal(0, 0.01, 500)
    rows = [{"n": n, "measure": "bias", "value": value} for n, value in enumerate(noise)]
    assert "No departure from 0 is detected" in said(rows)
    rows[7]["value"] = 0.06
    text = said(rows)
    assert "`a` is biased up" in text
    assert "at n = 7: 0.060 (0.010)" in text


def test_an_exact_bias_of_zero_stands_unless_the_cross_check_fails(said):
    rows = [{"measure": "bias", "value": -0.1, "exact": 0}]
    assert "is biased" not in said(rows, crosscheck=[{"verdict": "inconclusive"}])
    assert "is biased down" in said(rows, crosscheck=[{"verdict": "differs"}])


def test_rounding_error_is_not_bias(said):
    rows = [{"measure": "mean", "value": 0.3}, {"measure": "bias", "value": 5e-17, "mcse": 0}]
    assert "is biased" not in said(rows)
    rows = [{"measure": "mean", "value": 1e9}, {"measure": "bias", "value": 0.05, "mcse": 0.001}]
    assert "is biased up" in said(rows)


def test_a_value_rests_on_as_many_replicates_as_its_note_says(results):
    measure = noted_if_fewer(proportion(190, 200), 10_000)
    rows = [{"note": measure.note}, {"method": "b", "failed": 3}]
    assert View(results(rows)).rows["usable"].tolist() == [200, 9997]


def rejection_rates(name, values, rates):
    return [
        {name: value, "method": method, "measure": "rejection", "value": rate}
        | {"mcse": np.sqrt(rate * (1 - rate) / 10_000)}
        for method, each in rates.items()
        for value, rate in zip(values, each, strict=True)
    ]


def test_a_liberal_test_does_not_win_on_power(said):
    rates = {"liberal": [0.09, 0.9], "good": [0.05, 0.8], "weak": [0.049, 0.6]}
    rows = rejection_rates("shift", [0, 1], rates)
    rows = [row | {"note": NULL_HOLDS * (row["shift"] == 0)} for row in rows]
    text = said(rows, null_when=[{"shift": [0]}])
    assert "shift = 0 as the null" in text
    assert "`liberal` rejects too often" in text
    assert "`good` is most powerful" in text
    assert "shift = 1: 0.800 (0.004)" in text
    assert "0.600 (0.005) for `weak`" in text


def test_the_power_of_a_liberal_test_is_marked_only_where_it_is_liberal(results):
    rows = [
        row | {"n": n, "note": NULL_HOLDS * (row["shift"] == 0)}
        for n, size in ((5, 0.2), (50, 0.05))
        for row in rejection_rates("shift", [0, 1], {"a": [size, 0.9], "b": [0.05, 0.8]})
    ]
    table = tables.performance(View(results(rows)), 1000)
    marked = [[cell.text for cell in row[:3]] for row in table.rows if "†" in row[3].mark]
    assert marked == [["0", "5", "a"], ["1", "5", "a"]]


def test_settings_that_share_a_label_are_still_judged_apart(results):
    rows = [
        row | {"law": law, "note": NULL_HOLDS * (row["shift"] == 0)}
        for law, size in (("cauchy", 0.2), ("t3", 0.05))
        for row in rejection_rates("shift", [0, 1], {"a": [size, 0.9]})
    ]
    view = View(results(rows, labels={"cauchy": "Heavy tails", "t3": "Heavy tails"}))
    assert view.is_liberal(view.rows).tolist() == [True, True, False, False]


def kept(values, column, **grid):
    key = grid | {"language": "python", "target": "", "status": "ok"}
    return pd.concat(
        pd.DataFrame(key | {"method": method, "replicate": range(len(each)), column: each})
        for method, each in values.items()
    )


def test_kept_replicates_separate_two_methods_of_which_neither_is_the_reference(said):
    rng = np.random.default_rng(1)
    shared = rng.exponential(size=10_000)
    losses = {"a": 2 * shared, "b": shared + 0.005 * rng.random(10_000), "c": shared}
    rows = [{"method": name, "value": each.mean()} for name, each in losses.items()]
    assert "`b` and `c` lead" in said(rows)
    assert "`c` is lowest" in said(rows, replicates=kept(losses, "squared_error"))
    # The same values, but no longer on the same data.
    losses["b"] = rng.permutation(losses["b"])
    assert "`b` and `c` lead" in said(rows, replicates=kept(losses, "squared_error"))


def test_kept_replicates_separate_two_tests(said):
    rows = rejection_rates("shift", [0, 1], {"a": [0.05, 0.8], "b": [0.05, 0.803]})
    rows = [row | {"note": NULL_HOLDS * (row["shift"] == 0)} for row in rows]
    p_values = {name: 1.0 * (np.arange(10_000) >= n) for name, n in (("a", 8000), ("b", 8030))}
    assert "too close to separate" in said(rows)
    assert "`b` is most powerful" in said(rows, replicates=kept(p_values, "p_value", shift=1))


def test_paired_rejections_against_scipy():
    one = np.repeat([0.0, 1, np.nan], [60, 5, 9])
    others = np.array([np.repeat([1.0, 0], [k, 74 - k]) for k in range(60)])
    expected = [k > 5 and binomtest(5, k + 5).pvalue < 0.01 / 7 for k in range(60)]
    assert clearly_worse(others, one, 7, binary=True).tolist() == expected
    assert 0 < sum(expected) < 60


def test_the_ranking_and_the_comparison_with_the_reference_never_disagree(said):
    for z in (2.6, 3, 3.3, 3.6):
        rows = [{"method": "a"}, {"method": "b", "value": 1 - z / 1000}]
        rows += [{"method": name, "value": 2} for name in "cde"]
        rows += [{"method": "b", "measure": "mse_difference", "value": -z / 1000, "mcse": 0.001}]
        text = said(rows)
        assert ("`b` is lowest" in text) == ("`b` is lower" in text)


def test_tests_are_not_ranked_without_a_null(said):
    text = said(rejection_rates("skew", [0, 1], {"a": [0.3, 0.9], "b": [0.2, 0.6]}))
    assert "the tests are not ranked" in text
    assert "most powerful" not in text


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda n, k: True, " in all 12 scenarios"),
        (lambda n, k: n == 5, " in 6 of 12 scenarios (n = 5)"),
        (lambda n, k: k != 4, " in 10 of 12 scenarios (k = 0 to 3 or 5)"),
        (lambda n, k: n == 5 and k == 1, " at n = 5, k = 1"),
        (lambda n, k: k < n - 2, " in 9 of 12 scenarios (n = 5, k = 0 to 2; n = 50)"),
    ],
)
def test_regions_describe_exactly_the_scenarios(results, rule, expected):
    grid = list(itertools.product([5, 50], range(6)))
    view = View(results([{"n": n, "k": k} for n, k in grid]))
    assert where(view, [i for i, each in enumerate(grid) if rule(*each)], range(12)) == expected


def test_a_sentence_rounds_a_value_as_the_table_does(results, said):
    rows = [{"measure": "coverage", "value": 0.8505, "mcse": 0.0036}]
    cell = tables.performance(View(results(rows)), 1000).rows[0][-1]
    assert f"{cell.text} ({cell.error})" in said(rows)


def test_a_finding_and_its_brief_count_the_same_scenarios(results):
    rows = [
        row | {"n": n, "note": NULL_HOLDS * (row["shift"] == 0)}
        for n, size in ((5, 0.2), (20, 0.05), (50, 0.05))
        for row in rejection_rates("shift", [0, 1], {"a": [size, 0.9], "b": [0.05, 0.8]})
    ]
    power = general(View(results(rows)))[1]
    for text in (power.brief, power.text):
        assert re.search(r"`a` is [a-z ]+ in 2 of 3", text)
    assert re.search(r"Only `b` [a-z ]+ shift = 1, n = 5\.", power.text)


def test_a_brief_does_not_set_two_methods_of_different_scenarios_against_each_other(results):
    rows = rejection_rates("n", [5, 50], {"a": [0.2, 0.8], "b": [0.3, 0.9]})
    assert "over all methods and scenarios" in general(View(results(rows)))[0].brief
    assert "for `a` to" in general(View(results(rows[::2])))[0].brief


def test_replicates_that_complete_only_left_out_are_not_said_to_lack_an_output(said):
    def text(used):
        note = f"from {used:,} of 10,000 defined replicates; {LEFT_OUT} 1,000 of 10,000 replicates"
        return said([{"measure": "bias", "note": note}], complete_only=True)

    assert "1,000 of 10,000 replicates are left out" in text(9000)
    assert "missing se" not in text(9000)
    assert "100 of 9,000" in text(8900)


def test_a_brief_says_that_it_passes_over_a_method_that_lost_replicates(results):
    rows = [{}, {"method": "b", "value": 2}, {"method": "c", "value": 0.5, "failed": 2000}]
    brief = general(View(results(rows)))[0].brief
    assert "`a` is lowest" in brief
    assert brief.endswith("lost replicates: `c`.")


def test_a_bound_that_every_compared_scenario_meets_is_not_given(results):
    grid = list(itertools.product([0, 1], range(5), range(5)))
    view = View(results([{"shift": shift, "n": n, "k": k} for shift, n, k in grid]))
    diagonal = [i for i, (shift, n, k) in enumerate(grid) if shift == 0 and n == k]
    assert where(view, diagonal, range(50)) == " in 5 of 50 scenarios (all with shift = 0)"
    assert where(view, diagonal, range(25)) == " in 5 of 25 scenarios"


@pytest.mark.parametrize(("value", "words"), [(0.01, "agrees, within"), (0.1, "disagrees in 1 of")])
def test_poisson_gives_the_exact_range_and_whether_the_simulation_agrees(
    results, opened, value, words
):
    study = opened(None, python=str(ROOT / "pysrc" / "studies" / "poisson.py")).twins.code.study
    key = {"n": 5, "method": "bayes", "measure": "n_mse_difference"}
    rows = [
        key | {"theta": 1, "value": value, "exact": -0.3},
        key | {"theta": 9, "value": 6, "exact": 6},
    ]
    own = study.findings["where_bayes_wins"].function(results(rows).summary, OwnLabels())
    assert f"3.9466$ at $n = 5$. The simulation {words}" in own[0]
    rows += [key | {"theta": 1, "method": m, "measure": n} for m in "ab" for n in ("mse", "n_mse")]
    found = general(View(results(rows, derived={"n_mse": "mse"})))
    assert [each.measure for each in found if each not in not_replaced(found, own)] == ["n_mse"]
