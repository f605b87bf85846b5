"""A method's own `reject` and `covered`, and the words for tests and intervals that it lacks."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twinsim
from twinsim import Study
from twinsim.errors import InputError
from twinsim.figures import lollipop, performance
from twinsim.figures import zip as zip_plot
from twinsim.figures.view import View
from twinsim.measures import measures, merge, tally
from twinsim.report import solutions, tables
from twinsim.report.findings import general, in_brief, pairing
from twinsim.report.terminal import closing_lines


def normal_study(vectorized=True, **methods):
    """The data are one normal value about `delta`, with a standard deviation of 1."""
    study = Study()
    if vectorized:
        study.data(vectorized=True)(lambda rng, reps, delta: rng.normal(delta, 1, reps))
    else:
        study.data(lambda rng, delta: rng.normal(delta))
    study.estimand(lambda delta: delta)
    for name, method in methods.items():
        method.__name__ = name
        study.method(vectorized=vectorized)(method)
    return study


def run(study, reps=2000, **config):
    return twinsim.run(study, {"delta": [0, 2]}, reps, cores=1, **config)


def rows_of(results, measure):
    return results.summary.query("measure == @measure").set_index(["method", "delta"])


def one_sided(data, delta):
    """Its outputs all disagree with its decisions, which must prevail."""
    stated = {"reject": data > 1.645, "covered": data - 1.645 <= delta}
    return {"estimate": data, "se": 0.5, "p_value": 0.5} | stated


def test_a_group_sequential_test_against_its_known_size_and_power():
    study = Study()
    study.data(vectorized=True)(lambda rng, reps, delta: rng.normal(delta, 0.1**0.5, (reps, 5)))
    study.estimand(lambda delta: delta)

    @study.method(vectorized=True)
    def pocock(data):
        looks = np.arange(1, 6)
        estimates, se = data.cumsum(axis=1) / looks, np.sqrt(0.1 / looks)
        crossed = abs(estimates / se) >= 2.413
        last = np.where(crossed.any(axis=1), crossed.argmax(axis=1), 4)
        estimate = estimates[np.arange(len(data)), last]
        return {"estimate": estimate, "se": se[last], "reject": crossed.any(axis=1)}

    results = twinsim.run(study, {"delta": [0, 0.3]}, 20_000, cores=1)
    rows = rows_of(results, "rejection")
    assert (abs(rows.value - [0.05, 0.463]) < 4 * rows.mcse).all()
    assert "reject" not in set(results.summary.measure)
    said = " ".join(finding.text for finding in general(View(results)))
    assert "rejects too often" not in said and "Wald test" not in said


@pytest.mark.parametrize("vectorized", [False, True])
def test_decisions_define_the_rates_whatever_alpha_is(vectorized, tmp_path):
    study = normal_study(vectorized, one_sided=one_sided)
    for alpha in (0.05, 0.6):
        results = run(study, 300, alpha=alpha, store=tmp_path)
        kept = results.replicates
        assert (kept.reject == (kept.estimate > 1.645)).all()
        means = kept.groupby("delta")[["reject", "covered"]].mean()
        assert list(rows_of(results, "rejection").value) == pytest.approx(list(means.reject))
        assert list(rows_of(results, "coverage").value) == pytest.approx(list(means.covered))
        assert not {"width", "bias_eliminated_coverage"} & set(results.summary.measure)


def test_decisions_alone_by_target_and_for_a_vector():
    study = Study()
    study.data(lambda rng: rng.normal(size=2))
    study.estimand(lambda: {"a": 0.0, "b": np.zeros(2)})

    @study.method
    def by_target(data):
        return {"a": {"reject": data[0] > 0}, "b": {"reject": [True, False], "covered": True}}

    @study.method
    def by_output(data):
        return {"reject": {"a": data[0] > 0, "b": [True, False]}, "covered": {"b": True}}

    summary = twinsim.run(study, reps=400, cores=1).summary
    values = summary.pivot(index=["target", "measure"], columns="method", values="value")
    assert values.by_target.equals(values.by_output)
    assert values.by_target.to_dict() == {
        ("a", "rejection"): pytest.approx(0.5, abs=0.1),
        ("b", "rejection"): 0.5,
        ("b", "coverage"): 1,
    }
    assert not summary.undefined.any()


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("output", ["reject", "covered"])
def test_a_missing_decision_is_left_out_and_an_impossible_one_fails(output, vectorized):
    def method(data):
        stated = np.select([data < -1, data < 0, data < 1], [0.3, np.nan, 1], 0)
        return {"estimate": data, "se": 1.0, "p_value": 0.5, output: stated}

    data = run(normal_study(vectorized, m=lambda data: data), 300).replicates.query("delta == 0")
    impossible, missing, yes, no = np.histogram(data.estimate, [-9, -1, 0, 1, 9])[0]
    results = run(normal_study(vectorized, m=method), 300)
    row = rows_of(results, "rejection" if output == "reject" else "coverage").loc["m", 0]
    assert (row.value, row.failed) == (pytest.approx(yes / (yes + no)), impossible)
    messages = results.messages.query("delta == 0").set_index("problem")
    assert messages.occurrences["missing"] == missing
    assert output in messages.message["failed"]


def test_replicates_without_a_decision_are_not_counted_by_another_rule():
    plain = {"estimate": np.full(5, 9.0), "se": np.ones(5), "truth": np.array(0.0)}
    stated = plain | {"reject": np.zeros(5), "covered": np.ones(5)}
    found = measures(merge(tally(plain, 0.05), tally(stated, 0.05)), 0.05)
    assert (found["rejection"].value, found["rejection"].n) == (0, 5)
    assert (found["coverage"].value, found["coverage"].n) == (1, 5)
    assert "width" not in found


def test_a_run_stops_on_the_precision_of_a_decision():
    study = normal_study(m=lambda data: {"reject": data > 1.645})
    rows = rows_of(run(study, 10**5, target_mcse={"rejection": 0.01}), "rejection")
    assert (rows.mcse <= 0.01).all() and (rows.reps < 4000).all()
    with pytest.raises(InputError, match="Did you mean `rejection`"):
        run(study, 200, target_mcse={"reject": 0.01})


def test_solve_follows_the_decision_and_names_a_wald_test():
    study = normal_study(own=one_sided, bare=lambda data: {"estimate": data, "se": 1.0})
    solve = {"for": "delta", "between": [0.0, 5.0], "rejection": 0.8}
    results = twinsim.run(study, reps=5000, solve=solve, cores=1)
    solved = results.solved.set_index("method")
    exact = np.array([1.645, 1.96]) + stats.norm.ppf(0.8)
    assert list(solved.solution) == pytest.approx(exact, abs=0.1)
    assert ["Wald test" in note for note in solved.note] == [False, True]
    assert "Wald test of 0 for `bare`" in solutions.findings(View(results))[0].brief
    assert ["bare" in line for line in closing_lines([results]) if "Wald" in line] == [True]


@pytest.fixture(scope="module")
def mixed():
    """A method for each source of a test and of an interval."""

    def bounded(data, delta):
        bounds = {"lower": data - 1, "upper": np.where(data > 3, np.nan, data + 1)}
        return {"estimate": data, "reject": data > 2, "covered": data < delta} | bounds

    study = normal_study(
        own=one_sided,
        bare=lambda data: {"estimate": data, "se": 0.8},
        bounded=bounded,
        full=lambda data: {
            "estimate": data,
            "lower": data - 1.96,
            "upper": data + 1.96,
            "p_value": 2 * stats.norm.sf(abs(data)),
        },
    )
    return run(study, 1000)


def test_every_claim_names_the_method_that_got_a_wald_test_or_interval(mixed):
    view = View(mixed)
    found = [each for each in general(view) if each.measure in ("rejection", "coverage")]
    assert len(found) == 3
    for finding in found:
        made = "test of 0" if finding.measure == "rejection" else "intervals"
        assert f"Wald {made} for `bare`)" in finding.brief
        assert "`bare`" in finding.text and "twinsim's Wald" in finding.text
    assert sum("Wald" in brief for brief in in_brief(found, 5)) == 3
    for figure in (performance, lollipop):
        assert re.search(r"`bare`[^.]*Wald test", figure.draw(view).caption)
    table = tables.performance(view, 1000)
    wald = {mark for mark, note in table.notes.items() if "Wald test" in note}
    marked = {row[1].text for row in table.rows if wald & set(row[-1].mark.split(","))}
    assert marked == {"bare"}
    assert any("power of bare " in line and "Wald" in line for line in closing_lines([mixed]))
    assert "Wald test for bare." in repr(mixed)


def test_paired_comparisons_count_what_the_summary_counts(mixed):
    view = View(mixed)
    [(_, losses)] = pairing.kept_losses(view, "rejection", [(1, "")], view.variants)
    powers = rows_of(mixed, "rejection").xs(2, level="delta").value
    assert 1 - losses.mean(axis=1) == pytest.approx(powers.to_numpy())


def test_the_zip_plot_changes_colour_at_the_coverage_of_the_summary(mixed):
    figure = zip_plot.draw(View(mixed))
    misses = figure.plot.data.query("outcome == 'misses it' and scenario == 0")
    turns = misses.groupby("variant")["rank"].min() / 100
    coverage = rows_of(mixed, "coverage").xs(0, level="delta").value
    assert turns.to_dict() == pytest.approx(coverage.drop("own").to_dict(), abs=0.005)
    assert re.search(r"`own`[^.]*no bounds", figure.caption)
    assert re.search(r"`bare`[^.]*interval[^.]*Wald", figure.caption)


def test_a_misnamed_decision_is_pointed_out_only_where_twinsim_made_the_test():
    study = normal_study(
        slip=lambda data: {"estimate": data, "se": 1.0, "rejected": data > 2},
        tested=lambda data: {"p_value": stats.norm.sf(data), "rejected": data > 2},
        counting=lambda data: {"estimate": data, "se": 1.0, "rejected": 3},
    )
    messages = run(study, 100).messages
    assert set(messages.method) == {"slip"}
    assert "name it `reject`" in messages.message[0]


R_TWIN = """
draw <- function(delta) rnorm(1, delta)
truth <- function(delta) delta
same <- function(data, delta) c(reject = data > 1.645, covered = data - 1.645 <= delta)
slip <- function(data) list(estimate = data, se = 1, reject = if (data < -1) NA else data > 1.96)
"""


def test_decisions_in_r_are_counted_and_cross_checked(project):
    code = """
        @study.data
        def draw(rng, delta): return rng.normal(delta)
        @study.estimand
        def truth(delta): return delta
        @study.method
        def same(data, delta): return {"reject": data > 1.645, "covered": data - 1.645 <= delta}
        @study.method
        def slip(data):
            return {"estimate": data, "se": 1, "reject": None if data < -1 else data > 1.9}
        @study.exact
        def exact(method): return {"coverage": 0.95} if method == "same" else None
    """
    python, r = project.study("s.py", code), project.write("s.R", R_TWIN)
    results = run(str(python), 1000, r=str(r), r_reps=1000)
    in_r = results.summary.query("language == 'r' and method == 'same' and measure == 'rejection'")
    assert (abs(in_r.value - stats.norm.sf([1.645, -0.355])) < 4 * in_r.mcse).all()
    checks = results.crosscheck.groupby(["subject", "check"]).verdict.agg(set)
    assert checks["same", "same_draws"] == {"matches"}
    assert checks["same (python)", "theory"] == {"consistent"}
    assert "differs" in checks["slip", "same_draws"]


@pytest.mark.parametrize("words", [("TRUE", "FALSE"), ("True", "False"), ("1", "0")])
def test_summarize_reads_decisions(words, tmp_path):
    yes, no = words
    lines = [
        "b,se,sig,hit",
        f"9,1,{no},{yes}",
        f"9,1,{yes},{yes}",
        f"9,1,NA,{no}",
        f"9,1,{no},{yes}",
    ]
    (path := tmp_path / "runs.csv").write_text("\n".join(lines) + "\n")
    columns = {"reject": "sig", "covered": "hit"}
    for outputs in (columns, columns | {"estimate": "b", "se": "se", "true": 0}):
        values = twinsim.summarize(path, **outputs).set_index("measure").value
        assert (values["rejection"], values["coverage"]) == pytest.approx((1 / 3, 3 / 4))


def test_summarize_refuses_an_impossible_decision():
    with pytest.raises(InputError, match=r"`sig` is 0\.3"):
        twinsim.summarize(pd.DataFrame({"sig": [1, 0.3]}), reject="sig")
