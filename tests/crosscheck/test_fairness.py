"""Right studies that look wrong, and wrong twins that look right."""

import numpy as np
import pytest

import twinsim
from twinsim import Study


def checked(project, python, r, reps):
    files = project.study("s.py", python), project.write("s.R", r)
    table = twinsim.run(files[0], None, reps, r=files[1], r_reps=reps, cores=1).crosscheck
    return table.set_index(["check", "subject"]).sort_index()


def theory(method, truth, exact, scenarios=1, vectorized=True):
    study = Study()
    study.method(vectorized=vectorized)(method)
    study.estimand(lambda: truth)
    study.exact(lambda: exact)
    table = twinsim.run(study, {"i": range(scenarios)}, 1000, cores=1).crosscheck
    return set(table.verdict[table.check == "theory"])


@pytest.mark.parametrize("rate", [1e-3, 1e-5])
def test_a_rare_outlier_is_inconclusive(rate):
    def m(rng, reps):
        return rng.normal(size=reps) + 0.1 / rate * (rng.random(reps) < rate)

    exact = {"bias": 0, "mse": 1 + 0.01 * (1 - rate) / rate}
    verdicts = theory(m, 0.1, exact, scenarios=30)
    assert "differs" not in verdicts
    assert "inconclusive" in verdicts


def test_the_same_gap_with_no_outlier_behind_it_differs():
    assert theory(lambda rng: rng.normal(), 0, {"mse": 11}, 3, vectorized=False) == {"differs"}


def test_theory_at_an_offset_and_at_zero():
    def offset(rng, reps):
        return 1e9 + rng.normal(0, 0.1, reps)

    assert theory(offset, 1e9, {"mean": 1e9 + 0.1}) == {"differs"}
    assert theory(offset, 1e9, {"mean": 1e9}) == {"consistent"}

    def noise(rng, reps):
        x = rng.normal(size=(reps, 9))
        return abs((x - x.mean(axis=1, keepdims=True)).mean(axis=1))

    assert theory(noise, 0, {"bias": 0, "mse": 0}) == {"consistent"}
    assert theory(lambda reps: np.full(reps, 0.1 + 0.2), 0.3, {"bias": 0}) == {"consistent"}


# Each of these is a pair of expressions, in Python and in R.
NORMAL = "rng.normal(size=9)", "rnorm(9)"
COUNTS = "rng.poisson(5, 9)", "rpois(9, 5)"
FAR_TAIL = "rng.uniform(9, 10)", "runif(1, 9, 10)"
OFFSET = "1e9 + rng.normal(0, 0.1, 9)", "1e9 + rnorm(9, 0, 0.1)"
MEAN = "data.mean()", "mean(data)"
RESIDUALS = "(data - data.mean()).sum()", "sum(data - mean(data))"
# Each case has the data, and the method.
CASES = {
    "offset": (OFFSET, MEAN),
    "offset_and_wider": ((OFFSET[0], "1e9 + rnorm(9, 0, 0.3)"), MEAN),
    "offset_and_shift": (OFFSET, (MEAN[0], "mean(data) + 0.1")),
    "noise_in_both": (NORMAL, RESIDUALS),
    "noise_in_r": (NORMAL, ("0", "sum(data - mean(data))^2")),
    "noise_in_python": (COUNTS, (RESIDUALS[0], "0")),
    "noise_of_offset": (
        ("1e9 + rng.normal(size=9)", "1e9 + rnorm(9)"),
        ("data.mean() - 1e9", "mean(data) - 1e9"),
    ),
    "tiny_p_value": (FAR_TAIL, ("{'p_value': 0}", "list(p_value = pnorm(-data))")),
    "tiny_tail": (FAR_TAIL, ("{'tail': 0}", "list(tail = pnorm(-data))")),
}


@pytest.fixture(scope="module")
def verdicts(new_project):
    """The verdicts of `same_draws` and `independent` on each case.

    They share one study, since R is slow to start. Each has a scenario and a method of its own.
    """
    python = "@study.data\ndef draw(rng, case):\n"
    python += "".join(f"    if case == '{name}': return {CASES[name][0][0]}\n" for name in CASES)
    draws_in_r = ", ".join(f"{name} = {CASES[name][0][1]}" for name in CASES)
    r = f"draw <- function(case) switch(case, {draws_in_r})\n"
    for name, (_, (in_python, in_r)) in CASES.items():
        python += f"@study.method\ndef {name}(data): return {in_python}\n"
        r += f"{name} <- function(data) {in_r}\n"
    project = new_project()
    results = twinsim.run(
        project.study("s.py", python),
        {"case": list(CASES)},
        reps=300,
        r=project.write("s.R", r),
        r_reps=300,
        methods={name: {"only": {"case": name}} for name in CASES},
        cores=1,
    )
    found = results.crosscheck.query("case == subject").set_index(["case", "check"]).verdict
    return {name: (found[name, "same_draws"], found[name, "independent"]) for name in CASES}


def test_a_large_offset_hides_nothing(verdicts):
    assert verdicts["offset"] == ("matches", "consistent")
    assert verdicts["offset_and_wider"] == ("matches", "differs")
    assert verdicts["offset_and_shift"] == ("differs", "differs")


@pytest.mark.parametrize("case", [name for name in CASES if name.startswith("noise")])
def test_rounding_noise_agrees(verdicts, case):
    assert verdicts[case] == ("matches", "consistent")


@pytest.mark.parametrize("case", ["tiny_p_value", "tiny_tail"])
def test_a_tiny_probability_is_not_noise(verdicts, case):
    assert verdicts[case] == ("differs", "differs")


def test_noise_in_a_data_frame_excuses_no_real_gap(project):
    python = """
        import pandas as pd
        @study.data
        def draw(rng):
            return pd.DataFrame({"y": rng.normal(size=9), "g": pd.Categorical(list("abc") * 3)})
        @study.method(vectorized=True)
        def right(data): return (data["y"] - data["y"].mean(axis=1, keepdims=True)).sum(axis=1)
        @study.method(vectorized=True)
        def wrong(data): return right(data)
        """
    r = """
        right <- function(data) sum(resid(lm(y ~ g, data)))
        wrong <- function(data) right(data) + 1e-9
        """
    found = checked(project, python, r, 40).verdict["same_draws"]
    assert found.to_dict() == {"right": "matches", "wrong": "differs"}


PYTHON = """
@study.setup
def setup(): return {"k": 1}
@study.data
def draw(rng):
    t = rng.normal()
    if t < 1: raise ValueError("no data")
    return {"t": t, "x": t + rng.normal(size=5)}
@study.estimand
def truth(data): return data["t"]
@study.method
def m(data, rng): return data["x"].mean() + rng.normal()
"""


def test_rs_truth_of_the_data_is_compared_and_failed_draws_disable_nothing(project):
    r = "truth <- function(data) data$t\nsetup <- function() list(k = 2)\n"
    table = checked(project, PYTHON, r + "m <- function(data) mean(data$x) + rnorm(1)", 100)
    assert table.verdict["same_draws"].to_dict() == {
        "m": "matches",
        "setup": "not checked",
        "truth": "matches",
    }
    assert "never run" in table.note["same_draws", "setup"]


@pytest.mark.parametrize("truth", ["(data) data$t + 100", "() 1"])
def test_a_wrong_truth_in_r_differs_though_most_draws_fail(truth_row, truth):
    assert truth_row(PYTHON, f"truth <- function{truth}")["verdict"] == "differs"


def test_a_cause_is_named_only_after_a_test_and_what_is_excused_is_said(project):
    pairs = {
        "slip": ("data.var()", "var(data)"),
        "factor": ("data.var(ddof=1) * 0.8", "var(data)"),
        "twice": ("data.var()", "var(data) * 1.1"),
        "by_hand": ("data.var() * 0 + data.sum() / 5", "sum(data) / 4"),
        "other": ("data.mean() * 0.8", "mean(data)"),
        "zero": ("data[0] if data[0] > 0 else 1e-17", "max(data[1], 0)"),
    }
    python = "@study.data\ndef draw(rng): return rng.normal(size=5)\n"
    python += "".join(f"@study.method\ndef {k}(data): return {x[0]}\n" for k, x in pairs.items())
    r = "\n".join(f"{name} <- function(data) {code[1]}" for name, code in pairs.items())
    notes = checked(project, python, r, 50).note["same_draws"]
    assert "ddof=1" in notes["slip"]
    assert [name for name in pairs if "cause" in notes[name]] == ["slip"]
    assert "a constant factor" in notes["twice"]
    assert "Excused as rounding noise" in notes["zero"]
