"""What each of the three checks says of true twins, and of twins with one mistake."""

import textwrap

import numpy as np
import pytest
from scipy import stats

import twinsim
from twinsim import Study
from twinsim.crosscheck.budget import BUDGET
from twinsim.crosscheck.independent import evidence_of

PYTHON = """
@study.data
def draw(rng, n): return rng.normal(0, 2, n)
@study.estimand
def truth(): return 4
@study.method
def m(data): return {"estimate": data.var(ddof=1), "cost": 1}
"""
EXACT = """
@study.exact
def exact(n): return {"bias": 0, "mse": 32 / (n - 1)}
"""
R = """
draw <- function(n) rnorm(n, 0, 2)
truth <- function() 4
m <- function(data) list(estimate = var(data), cost = 1)
"""


def checked(project, python=PYTHON + EXACT, r=R, grid=(5,), reps=2000, **config):
    files = project.study("s.py", python), project.write("s.R", r)
    return twinsim.run(files[0], {"n": grid}, reps, r=files[1], cores=1, **config).crosscheck


def differing(table):
    rows = table[table.verdict == "differs"]
    return set(zip(rows.check, rows.subject, strict=True))


def test_true_twins_pass_all_three_checks(project):
    table = checked(project)
    assert list(table.verdict) == ["matches"] * 2 + ["consistent"] * 3
    assert table.max_rel_diff[0] < 1e-13
    assert table.compared[0] == 2000


# Each is a method's estimate in Python and in R. They share one study, since R is slow to start.
VARIANCE = "data.var(ddof=1)"
RESAMPLED = "rng.choice(data, 5).var(ddof=1)"
METHODS = {
    "slightly_off": (VARIANCE, "var(data) * (1 + 1e-8)"),
    "tolerant": (VARIANCE, "var(data) * (1 + 1e-8)"),
    "unchecked": (VARIANCE, "var(data) * (1 + 1e-8)"),
    "rarely_off": (VARIANCE, "if (data[1] > 5) 0 else var(data)"),
    "rarely_missing": (VARIANCE, "if (data[1] > 5) NA else var(data)"),
    "rarely_fails": (VARIANCE, "if (data[1] > 5) stop('boom') else var(data)"),
    "one_more_output": (VARIANCE, "var(data), se = 1"),
    "draws_globally": (f"{VARIANCE} + np.random.normal()", "var(data) + rnorm(1)"),
    "resamples": (RESAMPLED, "var(sample(data, 5, replace = TRUE))"),
    "resamples_more": (RESAMPLED, "var(sample(data, 6, replace = TRUE)) * 6 / 5"),
}


@pytest.fixture(scope="module")
def methods(new_project):
    """The cross-check of `METHODS`, by method and check."""
    python = "@study.data\ndef draw(rng, n): return rng.normal(0, 2, n)\n"
    r = "draw <- function(n) rnorm(n, 0, 2)\n"
    for name, (in_python, in_r) in METHODS.items():
        arguments = "data, rng" if "rng" in in_python else "data"
        python += f"@study.method\ndef {name}({arguments}): return {in_python}\n"
        r += f"{name} <- function(data) list(estimate = {in_r})\n"
    options = {"tolerant": {"tolerance": 1e-7}, "unchecked": {"unchecked": "another algorithm"}}
    return checked(new_project(), python, r, methods=options).set_index(["subject", "check"])


@pytest.mark.parametrize(
    ("method", "note"),
    [
        ("slightly_off", "a tolerance of 1e-0"),
        ("rarely_off", "of 1,000 values differ"),
        ("rarely_missing", "R gives NA"),
        ("rarely_fails", "R failed there"),
        ("one_more_output", "Only R gives se"),
    ],
)
def test_a_small_or_rare_disagreement_on_the_same_data(methods, method, note):
    found = methods.loc[method, "same_draws"]
    assert found.verdict == "differs"
    assert note in found.note
    assert "twinsim replay s --replicate" in found.note


def test_a_tolerance_or_a_reason_for_not_checking_is_per_method(methods):
    checks = ["same_draws", "independent"]
    assert list(methods.verdict["tolerant"][checks]) == ["matches", "consistent"]
    assert set(methods.verdict["unchecked"][checks]) == {"not checked"}
    assert set(methods.note["unchecked"][checks]) == {"another algorithm"}


def test_a_method_that_draws_without_rng_is_not_accused(methods):
    assert methods.verdict["draws_globally", "same_draws"] == "matches"


def test_a_method_that_draws_is_compared_on_rs_draws(methods):
    assert methods.verdict["resamples", "same_draws"] == "matches"
    assert methods.verdict["resamples_more", "same_draws"] == "differs"


def test_a_slip_in_rs_draw_shows_in_the_independent_run(project):
    table = checked(project, r=R.replace("0, 2)", "0, sqrt(2))"))
    assert differing(table) == {("independent", "m"), ("theory", "m (r)")}


def test_a_slip_too_small_for_one_scenario_shows_over_all_of_them(project):
    python, r = PYTHON.replace("2, n)", "2, 5)"), R.replace("n, 0, 2)", "5, 0, 2.08)")
    table = checked(project, python, r, grid=range(2, 50), reps=1000)
    rows = table.query("check == 'independent' and verdict == 'differs'")
    assert list(rows.note.str[:18]) == ["Over all scenarios"]


def test_a_slip_in_rs_truth(project):
    assert differing(checked(project, r=R.replace("() 4", "() 2"))) == {("same_draws", "truth")}


def test_a_slip_in_both_languages_is_left_to_theory(project):
    # Vectorized, the longer run that confirms the fault is quick.
    python = textwrap.dedent("""
        @study.data(vectorized=True)
        def draw(rng, reps, n): return rng.normal(0, 2, (reps, n))
        @study.estimand
        def truth(): return 4
        @study.method(vectorized=True)
        def m(data): return {"estimate": data.var(axis=1), "cost": 1}
        """)
    table = checked(project, python + EXACT, R.replace("var(data)", "var(data) * 0.8"))
    assert differing(table) == {("theory", "m (python)"), ("theory", "m (r)")}


def test_nothing_to_compare_is_no_pass(project):
    python = PYTHON.replace('{"estimate": data.var(ddof=1), "cost": 1}', "None") + EXACT
    table = checked(project, python, R.replace("list(estimate = var(data), cost = 1)", "NA"))
    assert set(table.verdict[table.subject != "truth"]) <= {"inconclusive", "not checked"}


def test_too_few_replicates_are_inconclusive(project):
    table = checked(project, reps=10, r_reps=10)
    assert set(table.verdict[table.check != "same_draws"]) == {"inconclusive"}


def theory_verdicts(draw, exact, scenarios, reps, output="estimate"):
    study = Study()
    study.estimand(lambda: 0)
    study.exact(lambda: exact)
    study.method(vectorized=True)(lambda rng, reps: {output: draw(rng, reps)})
    table = twinsim.run(study, {"k": range(scenarios)}, reps, cores=1).crosscheck
    return table.verdict[table.check == "theory"].value_counts()


@pytest.mark.parametrize(
    ("draw", "exact"),
    [
        (lambda rng, n: rng.exponential(size=n), {"bias": 1, "mse": 2, "variance": 1}),
        (lambda rng, n: rng.lognormal(size=n), {"bias": np.e**0.5, "mse": np.e**2}),
        (lambda rng, n: rng.random(n) < 0.01, {"bias": 0.01, "variance": 0.0099}),
        (lambda rng, n: rng.random(n) < 0.5, {"mse": 0.5, "variance": 0.25}),
        (lambda rng, n: rng.standard_t(2.5, n), {"bias": 0, "mse": 5}),
    ],
)
def test_theory_raises_no_false_alarm_on_awkward_laws(draw, exact):
    assert "differs" not in theory_verdicts(draw, exact, 300, 300)


def test_theory_finds_a_difference_of_the_size_that_it_claims():
    def normal(rng, reps):
        return rng.normal(size=reps)

    assert theory_verdicts(normal, {"bias": 0.1}, 20, 10_000)["differs"] == 20
    assert theory_verdicts(normal, {"bias": 0.01}, 20, 10_000)["consistent"] == 20
    assert theory_verdicts(lambda rng, n: np.zeros(n), {"bias": 0.3}, 1, 1000)["differs"] == 1


@pytest.mark.parametrize("exact", [0.03, 0.07])
def test_a_proportion_is_tested_exactly(exact):
    def uniform(rng, reps):
        return rng.random(reps)

    assert theory_verdicts(uniform, {"rejection": 0.05}, 50, 10_000, "p_value")["consistent"] == 50
    assert theory_verdicts(uniform, {"rejection": exact}, 5, 10_000, "p_value")["differs"] == 5


def test_heavy_skew_is_inconclusive():
    verdicts = theory_verdicts(lambda rng, n: rng.lognormal(0, 3, n), {"bias": np.e**4.5}, 20, 500)
    assert verdicts["inconclusive"] > 15


@pytest.mark.parametrize("in_r", [0, 3, 12, 30])
def test_the_bound_on_p_against_fishers_exact_test(in_r):
    python, r = (
        np.r_[np.full(40, np.nan), np.ones(1960)],
        np.r_[np.full(in_r, np.nan), np.ones(300)],
    )
    exact = stats.hypergeom(2300 + in_r, 40 + in_r, 300 + in_r)
    one_sided = min(exact.cdf(in_r), exact.sf(in_r - 1))
    bound = evidence_of(python, r, 1e-9).log_p()[-1]
    assert np.log(2 * one_sided) <= bound <= np.log(2) + 0.3 * np.log(one_sided) + 0.5


def test_rounding_does_not_split_ties():
    python = np.random.default_rng(1).integers(5, size=2000) / 10
    assert not evidence_of(python, python * (1 + 3e-16), 1e-9).excess.any()


def test_what_theory_could_not_test_is_not_hidden_behind_what_it_could():
    exact = {"bias": 0, "mse": 1, "infinite_variance": ["mse"]}
    assert theory_verdicts(lambda rng, n: rng.normal(size=n), exact, 1, 500)["inconclusive"] == 1


def test_more_tests_make_each_one_stricter(project):
    def detectable(table):
        notes = table.drop_duplicates("check").set_index("check").note[["independent", "theory"]]
        return notes.str.extract(r"would have found ([\d.]+)")[0].astype(float)

    few, many = (checked(project, grid=grid, reps=400) for grid in ([5, 6], range(5, 25)))
    assert (detectable(many) > detectable(few)).all()


def test_both_languages_get_the_same_setup_but_not_the_same_draws(project):
    python = "@study.setup\ndef s(rng): return {'c': rng.random()}\n" + PYTHON
    file = project.study(
        "s.py", python.replace('"cost": 1', '"cost": c').replace("(data)", "(data, c)")
    )
    r_file = project.write("s.R", "m <- function(data, c) list(estimate = var(data), cost = c)")
    table = twinsim.run(file, {"n": 5}, 50, r=r_file, r_reps=50).replicates
    assert table.cost.nunique() == 1
    assert table.estimate.round(9).is_unique


def test_sharing_the_same_data_between_cores_changes_no_row(project):
    files = (
        project.study("s.py", PYTHON),
        project.write("s.R", R.replace("var(data)", "{ Sys.sleep(0.005); var(data) }")),
    )
    one, two = (
        twinsim.run(files[0], {"n": [3, 4, 5]}, 50, r=files[1], r_reps=2, cores=cores).crosscheck
        for cores in (1, 2)
    )
    assert list(two.n[:3]) == [3, 4, 5]
    assert one.equals(two)


def test_the_checks_share_the_budget():
    assert sum(BUDGET) == pytest.approx(1e-4)
