"""A mistake is refused before the run where it can be, and never loses a finished simulation."""

import warnings

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim import Study
from twinsim.errors import CodeError, InputError

GRID, REPS = {"n": [5, 6, 7]}, 3000


class Counted:
    """A study with one method, which counts its calls."""

    def __init__(self, measure=None, exact=None):
        self.study, self.calls = Study(), 0

        @self.study.data
        def draw(rng, n):
            return rng.normal(size=n)

        @self.study.estimand
        def truth():
            return 0

        @self.study.method
        def m(data):
            self.calls += 1
            return {"estimate": data.mean(), "p_value": (data[0] * 1000) % 1, "cost": len(data)}

        if measure:
            self.study.measure(measure)
        if exact:
            self.study.exact(exact)

    def run(self, reps=REPS, **config):
        return twinsim.run(self.study, GRID, reps, cores=1, **config)


def typo(results):
    return results["estimat"].mean()


def described(results):
    return results["estimate"].describe()


def unknown(results):
    return nowhere(results)  # noqa: F821


def worded(results):
    return f"{results['estimate'].mean():.2f}"


def ends(results):
    return {"low": results["estimate"].min(), "high": results["estimate"].max()}


@pytest.mark.parametrize(
    ("code", "config", "message"),
    [
        ({"measure": typo}, {}, "Did you mean `estimate`"),
        ({"measure": described}, {}, "gives `mean`"),
        ({"measure": unknown}, {}, "nowhere"),
        ({"measure": worded}, {}, "`worded` is text"),
        ({"measure": ends}, {"target_mcse": {"low": 0.1}}, "known only after the run"),
        ({"measure": ends}, {"show": ["hihg"]}, "Did you mean `high`"),
        ({}, {"measures": ["median_width"]}, "needs an interval"),
        ({}, {"show": ["men"]}, "Did you mean `mean`"),
        ({}, {"show": ["estimate"]}, "no method gives"),
        ({}, {"show": ["coverage"]}, "no method gives"),
        ({}, {"labels": {"kost": "Cost"}}, "Did you mean `cost`"),
        ({}, {"labels": {"cost": "bias"}}, "would show both"),
        ({}, {"derived": {"d": {"measure": "mes", "times": "n"}}}, "Did you mean `mse`"),
        ({}, {"derived": {"d": {"measure": "mse", "times": "k"}}, "params": {"k": "a"}}, "number"),
        ({}, {"target_mcse": {"bais": 0.01}}, "Did you mean `bias`"),
        ({"exact": lambda n: {"varience": 1 / n}}, {}, "Did you mean `variance`"),
        ({"exact": lambda n: 1 / n}, {}, "must return a dict"),
        ({"exact": lambda n: {"mse": 1 / 0}}, {}, "ZeroDivisionError"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*has no effect")
def test_a_mistake_is_refused_before_the_run(code, config, message):
    counted = Counted(**code)
    with pytest.raises((InputError, CodeError), match=message):
        counted.run(**config)
    assert counted.calls < 300


def test_a_truth_that_fails_in_the_last_scenario_is_refused_before_the_run():
    counted = Counted()
    counted.study.roles.pop("truth")
    counted.study.estimand(lambda n: 1 / (n - 7))
    with pytest.raises(CodeError, match="n=7"):
        counted.run()
    assert counted.calls < 10


def test_a_mistake_in_solve_is_refused_before_the_search():
    counted = Counted()
    solve = {"for": "n", "between": [5, 50], "mse": 0.1, "target": "slope"}
    with pytest.raises(InputError, match="`slope`"):
        twinsim.run(counted.study, reps=20_000, cores=1, solve=solve)
    assert counted.calls < 300


def thousandth(results):
    return results["estimate"].iloc[999]


def first_rare(results):
    return {"rare_estimate": results.loc[results["p_value"] < 0.01, "estimate"].iloc[0]}


@pytest.mark.parametrize(
    ("measure", "name"), [(thousandth, "thousandth"), (first_rare, "rare_estimate")]
)
def test_a_measure_that_needs_many_replicates_is_not_refused(measure, name):
    summary = Counted(measure).run(1000, show=[name]).summary
    assert summary.loc[summary["measure"] == name, "value"].notna().sum() == 3


def test_names_of_rare_replicates_and_of_single_scenarios_are_not_refused():
    counted = Counted()

    @counted.study.method
    def odd(data, n):
        rarely = {"outlier": data[0]} if data[0] > 2.9 else {}
        return {"estimate": data[0], f"only_at_{n}": 1} | rarely

    summary = counted.run(show=["outlier", "only_at_6"], labels={"outlier": "Outlier"}).summary
    assert {"outlier", "only_at_6"} <= set(summary["measure"])


def test_a_sound_study_costs_two_replicates_of_a_scenario():
    def calls(**config):
        counted = Counted()
        counted.run(50, **config)
        return counted.calls

    assert 2 <= calls(show=["cost"]) - calls() <= 6


def too_many(results, n):
    if len(results) > 100 and n == 6:
        raise ValueError("too many rows")
    return results["estimate"].mean()


def test_a_measure_that_fails_only_on_a_whole_run_loses_nothing_else():
    with pytest.warns(UserWarning, match=r"(?s)n=6.*too many rows"):
        warnings.simplefilter("ignore")
        summary = Counted(too_many).run(200).summary.set_index(["measure", "n"]).sort_index()
    own, usual = summary.loc["too_many"], summary.loc["mean"]
    assert np.isnan(own.loc[6, "value"])
    assert "too many rows" in own.loc[6, "note"]
    np.testing.assert_allclose(own["value"].drop(6), usual["value"].drop(6))
    assert usual["value"].notna().all()


def test_an_exact_that_fails_where_no_trial_looks_loses_nothing_else():
    counted = Counted(exact=lambda n, k: {"mse": 1 / n if (n, k) != (6, 1) else 1 / 0})
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        summary = twinsim.run(counted.study, {"n": [5, 6], "k": [1, 2]}, 20, cores=1).summary
    mse = summary.query("measure == 'mse'")
    assert mse["value"].notna().all()
    assert list(mse["exact"].isna()) == [False, False, True, False]


def test_with_a_store_a_late_mistake_is_an_error_and_the_replicates_are_reused(project, capfd):
    code = """
    @study.method
    def m(rng): return rng.random()
    @study.measure
    def odd(results): return 1 / (len(results) - 200)
    """
    file = project.study("s.py", code)
    with pytest.raises(CodeError, match="replicates are stored"):
        twinsim.run(file, reps=200, store=project / "store")
    project.edit("s.py", "- 200", "- 100")
    summary = twinsim.run(file, reps=200, store=project / "store").summary
    assert summary.query("measure == 'odd'")["value"].item() == 0.01
    assert "reuses its stored results" in capfd.readouterr().err


IN_R = """
draw <- function(n) matrix(rnorm(n))[, 1]
m <- function(data) {
  cat(".", file = "calls", append = TRUE)
  c(estimate = mean(data), if (data[1] > 9) c(rare = 1))
}
misspelt <- function(results) meen(results$estimate)
worded <- function(results) list(centre = format(mean(results$estimate)), size = 1)
"""


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"measures": ["misspelt"]}, "meen"),
        ({"measures": ["worded"]}, "text"),
        ({"show": ["rare", "power"]}, "`power`"),
    ],
)
def test_a_mistake_in_r_is_refused_before_the_run(project, config, message):
    with pytest.raises((InputError, CodeError), match=message):
        twinsim.run(project.write("s.R", IN_R), GRID, REPS, cores=1, **config)
    assert (project / "calls").stat().st_size < 300


def test_an_r_twin_that_always_fails_is_refused_before_pythons_run(project):
    counted = Counted()
    with pytest.raises(CodeError, match="meen"):
        counted.run(r=project.write("s.R", "m <- function(data) meen(data)"))
    assert counted.calls < 10


@pytest.mark.parametrize(
    "body",
    [
        'rbind(data.frame(method = "mean", estimate = 1), c("median", 2))',
        'data.frame(term = c("a", "b"), estimate = c("1", "2"), se = 1)',
        'c(estimate = 1, method = "mean")',
        "list(estimate = factor(1), se = 1)",
    ],
)
def test_text_from_r_is_called_text(project, body):
    file = project.write("s.R", f"m <- function() {body}")
    with pytest.raises(CodeError, match="text for `estimate`"):
        twinsim.run(file, reps=10, cores=1, methods=["m"])


@pytest.mark.parametrize(
    ("vectorized", "result"),
    [
        (False, lambda reps: {"estimate": "0.5"}),
        (False, lambda reps: pd.Series({"estimate": "0.5", "se": 1})),
        (True, lambda reps: {"estimate": np.full(reps, "0.5", object)}),
        (True, lambda reps: pd.DataFrame({"estimate": ["0.5"] * reps})),
    ],
)
def test_text_from_python_is_called_text(vectorized, result):
    study = Study()

    @study.method(vectorized=vectorized)
    def m(reps=1):
        return result(reps)

    with pytest.raises((InputError, CodeError), match=r"text \('0.5'\)"):
        twinsim.run(study, reps=10, cores=1)


def test_showing_the_share_of_rare_undefined_results_is_not_refused():
    study = Study()

    @study.method
    def m(rng):
        return None if rng.random() < 0.002 else 1.0

    summary = twinsim.run(study, reps=REPS, cores=1, show=["undefined"]).summary
    assert "undefined" in set(summary["measure"])


def test_a_malformed_exact_in_r_is_refused_before_the_run(project):
    counted = Counted(exact=lambda n: {"mse": 1 / n})
    r = project.write("s.R", "m <- function(data) mean(data)\nexact <- function(n) 'none'")
    with pytest.raises(InputError, match=r"`exact` in s\.R must return"):
        counted.run(r=r)
    assert counted.calls < 10


SCRIPT = """
library(SimDesign)
Generate <- function(condition, fixed_objects) rnorm(condition$N)
Analyse <- function(condition, dat, fixed_objects) {
  cat(".", file = "calls", append = TRUE)
  c(centre = mean(dat))
}
Summarise <- function(condition, results, fixed_objects) {
  stopifnot(nrow(results) > %d)
  c(centre = %s(results$centre))
}
runSimulation(createDesign(N = 5), 200, Generate, Analyse, Summarise)
"""


@pytest.mark.long
def test_summarise_is_refused_early_for_a_misspelt_name_and_not_for_too_few_rows(project):
    with pytest.raises(CodeError, match="meen"):
        twinsim.run(project.write("s.R", SCRIPT % (0, "meen")), cores=1)
    assert (project / "calls").stat().st_size < 20
    summary = twinsim.run(project.write("s.R", SCRIPT % (100, "mean")), cores=1).summary
    assert list(summary["measure"]) == ["centre"]


def test_a_measure_of_a_method_that_rarely_gives_a_value_is_not_refused():
    study = Study()

    @study.measure
    def largest(results):
        return results["estimate"].max()

    @study.method(vectorized=True)
    def m(rng, reps):
        return np.where(rng.random(reps) < 0.002, 1, np.nan)

    summary = twinsim.run(study, reps=REPS, cores=1, show=["largest"]).summary
    assert "largest" in set(summary["measure"])


def test_a_rerun_with_nothing_to_compute_has_no_pilot(project, capfd):
    code = """
    @study.method
    def m(rng): return rng.random()
    @study.measure
    def size(results):
        if len(results) < 20: print("in the pilot")
        return len(results)
    """
    file, said = project.study("s.py", code), []
    for _ in range(2):
        twinsim.run(file, reps=20, store=project / "store", cores=1)
        said.append("in the pilot" in capfd.readouterr().out)
    assert said == [True, False]
