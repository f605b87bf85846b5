"""Right studies that look wrong, and wrong twins that look right."""

import numpy as np
import pytest

import twinsim
from twinsim import Study


def checked(project, python, r, reps=300):
    files = project.study("s.py", python), project.write("s.R", r)
    table = twinsim.run(files[0], None, reps, r=files[1], r_reps=reps, cores=1).crosscheck
    return table.set_index(["check", "subject"]).sort_index()


def twins(project, python_draw, python_method, r_draw, r_method):
    python = f"@study.data\ndef draw(rng): return {python_draw}\n"
    python += f"@study.method\ndef m(data): return {python_method}\n"
    r = f"draw <- function() {r_draw}\nm <- function(data) {r_method}\n"
    verdicts = checked(project, python, r).verdict
    return verdicts["same_draws", "m"], verdicts["independent", "m"]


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


@pytest.mark.parametrize(
    ("sd", "method", "verdicts"),
    [
        (0.1, "mean(data)", ("matches", "consistent")),
        (0.3, "mean(data)", ("matches", "differs")),
        (0.1, "mean(data) + 0.1", ("differs", "differs")),
    ],
)
def test_a_large_offset_hides_nothing(project, sd, method, verdicts):
    python = "1e9 + rng.normal(0, 0.1, 9)", "data.mean()"
    assert twins(project, *python, f"1e9 + rnorm(9, 0, {sd})", method) == verdicts


@pytest.mark.parametrize(
    ("draws", "python", "r"),
    [
        (
            ("rng.normal(size=9)", "rnorm(9)"),
            "(data - data.mean()).sum()",
            "sum(data - mean(data))",
        ),
        (("rng.normal(size=9)", "rnorm(9)"), "0", "sum(data - mean(data))^2"),
        (("rng.poisson(5, 9)", "rpois(9, 5)"), "(data - data.mean()).sum()", "0"),
        (("1e9 + rng.normal(size=9)", "1e9 + rnorm(9)"), "data.mean() - 1e9", "mean(data) - 1e9"),
    ],
)
def test_rounding_noise_agrees(project, draws, python, r):
    assert twins(project, draws[0], python, draws[1], r) == ("matches", "consistent")


@pytest.mark.parametrize(("slip", "verdict"), [("", "matches"), (" + 1e-9", "differs")])
def test_noise_in_a_data_frame_excuses_no_real_gap(project, slip, verdict):
    python = """
        import pandas as pd
        @study.data
        def draw(rng):
            return pd.DataFrame({"y": rng.normal(size=9), "g": pd.Categorical(list("abc") * 3)})
        @study.method(vectorized=True)
        def m(data): return (data["y"] - data["y"].mean(axis=1, keepdims=True)).sum(axis=1)
        """
    r = f"m <- function(data) sum(resid(lm(y ~ g, data))){slip}"
    assert checked(project, python, r, 40).verdict["same_draws", "m"] == verdict


@pytest.mark.parametrize("name", ["p_value", "tail"])
def test_a_tiny_probability_is_not_noise(project, name):
    r = f"list({name} = pnorm(-data))"
    verdicts = twins(project, "rng.uniform(9, 10)", f"{{'{name}': 0}}", "runif(1, 9, 10)", r)
    assert verdicts == ("differs", "differs")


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


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [("(data) data$t", "matches"), ("(data) data$t + 100", "differs"), ("() 1", "differs")],
)
def test_rs_truth_of_the_data_is_compared_and_failed_draws_disable_nothing(project, truth, verdict):
    r = f"truth <- function{truth}\nsetup <- function() list(k = 2)\n"
    table = checked(project, PYTHON, r + "m <- function(data) mean(data$x) + rnorm(1)", 100)
    assert table.verdict["same_draws"].to_dict() == {
        "m": "matches",
        "setup": "not checked",
        "truth": verdict,
    }
    assert "never run" in table.note["same_draws", "setup"]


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
