"""A method that is one call of a model runs through `fits`, and R checks it."""

import numpy as np
import pytest

import twinsim
from twinsim.bundled import ROOT
from twinsim.crosscheck.mixed_fits import with_close_values_of_r
from twinsim.errors import InputError

DRAW = """
draw <- function(n) {
  n <- n + sample(0:1, 1)
  id <- rep_len(1:8, n)
  arm <- factor(sample(c("placebo", "drug"), n, TRUE), c("placebo", "drug"))
  x <- replace(rnorm(n), 1, NA)
  y <- 2 * (arm == "drug") + rnorm(8)[id] + rnorm(n)
  data.frame(id, arm, x, y, hit = rlogis(n) < y - 1, time = rexp(n, exp(y / 4)))
}
"""


def run(project, fits, code=DRAW, reps=6, **config):
    methods = {name: {"fit": call, "term": "armdrug"} for name, call in fits.items()}
    config = {"grid": {"n": 80}, "methods": methods} | config
    return twinsim.run(project.write("s.R", code), reps=reps, cores=1, **config)


def verdicts(results, check="same_draws"):
    rows = results.crosscheck.query("check == @check")
    return dict(zip(rows.subject, rows.verdict, strict=True))


def languages(results):
    return results.summary.groupby("method").language.agg(set).to_dict()


def test_each_model_matches_r_and_what_fits_refuses_runs_in_r(project, capsys):
    fast = {
        "linear": "lm(y ~ arm + x, subset = id > 1)",
        "probit": "stats::glm(hit ~ arm, binomial(link = 'probit'))",
        "cox": "coxph(Surv(time) ~ arm + x, ties = 'breslow')",
        "mixed": "lmer(y ~ arm + x + (x | id))",
        "logistic": "glmer(hit ~ arm + (1 | id), family = binomial)",
    }
    slow = {"odd": "lm(y ~ arm + besselJ(id, 0))", "weibull": "survreg(Surv(time) ~ arm)"}
    results = run(project, fast | slow, truth=2)
    assert languages(results) == {key: {"python"} for key in fast} | {key: {"r"} for key in slow}
    assert verdicts(results) == dict.fromkeys(fast, "matches") | dict.fromkeys(slow, "not checked")
    assert not results.summary.failed.any()
    bias = results.summary.query("measure == 'bias'").set_index("method").value
    assert (bias[["linear", "mixed", "odd"]].abs() < 0.5).all()
    said = capsys.readouterr().err
    assert all(f"`{name}` runs in R" in said for name in slow)


@pytest.mark.parametrize(
    "code",
    ["options(contrasts = c('contr.sum', 'contr.poly'))", "log <- function(x) x"],
)
def test_a_file_that_changes_what_the_call_means_leaves_it_to_r(project, code):
    methods = {"m": {"fit": "lm(y ~ log(id) + arm)", "term": "log(id)"}}
    assert languages(run(project, {}, DRAW + code, methods=methods)) == {"m": {"r"}}


def test_r_reps_gives_r_a_run_of_its_own(project):
    results = run(project, {"m": "lm(y ~ arm)"}, reps=300, r_reps=300)
    assert languages(results) == {"m": {"python", "r"}}
    assert verdicts(results, "independent") == {"m": "consistent"}


def test_data_from_python_need_no_r_file_and_several_terms_are_targets():
    study = twinsim.Study()

    @study.data(vectorized=True)
    def draw(rng, reps):
        x = np.arange(7.0)
        return {"x": x, "y": 1 + 3 * x + rng.normal(0, 0.01, (reps, 7))}

    methods = {"line": {"fit": "lm(y ~ x)", "term": ["(Intercept)", "x"]}}
    results = twinsim.run(study, reps=20, cores=1, methods=methods)
    means = results.summary.query("measure == 'mean'").set_index("target").value
    assert means.to_dict() == pytest.approx({"(Intercept)": 1, "x": 3}, abs=0.01)
    assert verdicts(results) == {"line": "matches"}


def test_an_edited_call_is_not_taken_from_the_store(project):
    def mean(call):
        results = run(project, {"m": call}, store=project / "store")
        return results.summary.query("measure == 'mean'").value.item()

    assert mean("lm(I(-y) ~ arm)") == pytest.approx(-mean("lm(y ~ arm)"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fit": "lm(y ~ arm)", "term": "arm"}, "`term`.*armdrug"),
        ({"fit": "lm(y ~ arm, data = d)"}, "`data`"),
        ({"fit": "lm(y ~ arm); unlink('x')"}, "one R call"),
        ({"fit": "lm(y ~ arm)", "by": "model"}, "not for `fit`"),
    ],
)
def test_a_slip_is_refused(project, options, words):
    with pytest.raises(InputError, match=f"(?s){words}"):
        run(project, {}, methods={"m": options})


def test_a_mixed_fit_may_be_only_a_little_off():
    r = {"estimate": [1e-9, 1], "se": [1, 1], "df": [76, 76], "p_value": [1e-30, 0.05]}
    python = {"estimate": [2e-9, 1.001], "se": [1, 1], "df": [76.05, 80]}
    python["p_value"] = [1.01e-30, 0.5]
    r, python = ({name: np.array(v, float) for name, v in each.items()} for each in (r, python))
    judged = with_close_values_of_r(python, r, 1e-4)
    for name in ("estimate", "df", "p_value"):
        assert list(judged[name] == r[name]) == [True, False]


@pytest.mark.long
def test_the_longitudinal_example_finds_its_size(project):
    project.write("quick.yaml", "studies: {size: {reps: 1500, figures: []}}")
    project.twinsim("run", ROOT / "examples/longitudinal/config.yaml", "quick.yaml", "size")
    solved = project.table("size", "solved").iloc[0]
    assert solved.lower < 47 < solved.upper
    checks = project.table("size", "crosscheck").query("check == 'same_draws'")
    assert set(checks.verdict) == {"matches"}
