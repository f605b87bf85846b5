"""Failures are data, and faults that would spoil a whole run stop it at once."""

import numpy as np
import pytest

import twinsim
from twinsim.errors import CodeError, InputError

DRAW = """
import warnings
@study.data(vectorized=True)
def draw(rng, reps, n=7): return rng.random((reps, n))
@study.method(vectorized=True)
def first(data): return data[:, 0]
"""


def outcomes(results, method):
    table = results.replicates
    u = table[table.method == "first"].estimate.to_numpy()
    return u, table[table.method == method].reset_index(drop=True)


def assert_counted_apart(results, u, table):
    expected = np.select([u < 0.01, u < 0.1], ["failed", "undefined"], "ok")
    assert (expected == "failed").any()
    assert list(table.status) == list(expected)
    np.testing.assert_array_equal(table.estimate, np.where(u < 0.1, np.nan, u))
    assert list(table.message.str.contains("large")) == list(u > 0.97)
    row = results.summary.query("method == 'm' and measure == 'mean'").iloc[0]
    counts = (u < 0.01).sum(), (expected == "undefined").sum(), (u > 0.97).sum(), len(u)
    assert (row.failed, row.undefined, row.warned, row.reps) == counts
    assert row.value == pytest.approx(u[u >= 0.1].mean())
    failure = results.messages.query("problem == 'failed'").iloc[0]
    assert "tiny" in failure.message
    assert (failure.occurrences, failure.replicate) == (counts[0], np.argmax(u < 0.01))


@pytest.mark.parametrize(
    "method",
    [
        """@study.method
def m(data):
    if data[0] < 0.01: raise ValueError("tiny")
    if data[0] > 0.97: warnings.warn("large")
    return None if data[0] < 0.05 else np.nan if data[0] < 0.1 else {"estimate": data[0]}""",
        """@study.method(vectorized=True)
def m(data):
    u = data[:, 0]
    if (u < 0.01).any(): raise ValueError("tiny")
    if (u > 0.97).any(): warnings.warn("large")
    return np.where(u < 0.1, np.nan, u)""",
    ],
)
def test_errors_warnings_and_undefined_results_in_python(project, method):
    results = twinsim.run(project.study("s.py", DRAW + method), reps=1000, cores=1)
    assert_counted_apart(results, *outcomes(results, "m"))


def test_errors_warnings_and_undefined_results_in_r(project):
    r_file = project.write(
        "s.R",
        """
        m <- function(data) {
          if (data[1] < 0.01) stop("tiny")
          if (data[1] > 0.97) warning("large")
          if (data[1] < 0.05) NULL else if (data[1] < 0.1) NA else list(estimate = data[1])
        }
        """,
    )
    results = twinsim.run(project.study("s.py", DRAW), reps=1000, r=r_file, methods=["m"])
    assert_counted_apart(results, *outcomes(results, "m"))


@pytest.mark.parametrize("death", ["quit()", "tools::pskill(Sys.getpid(), 9)"])
def test_an_r_crash_loses_one_replicate(project, death):
    file = project.write(
        "s.R",
        f"""
        draw <- function() runif(1)
        first <- function(data) data
        m <- function(data) if (data < 0.04) {death} else data
        """,
    )
    u, table = outcomes(twinsim.run(file, reps=100, cores=1), "m")
    assert (u < 0.04).any()
    np.testing.assert_array_equal(table.estimate, np.where(u < 0.04, np.nan, u))
    assert all("R ended in m()" in message for message in table.message[u < 0.04])


@pytest.mark.parametrize("language", ["py", "R"])
def test_a_failed_draw_fails_that_replicate_alone(project, language):
    project.study(
        "s.py",
        """
        @study.data
        def draw(rng): return [u := rng.random(), 1 / int(u > 0.2)]
        @study.method(vectorized=True)
        def m(data): return data[:, 0]
        """,
    )
    project.write(
        "s.R",
        "draw <- function() { u <- runif(1); stopifnot(u > 0.2); u }\nm <- function(data) data",
    )
    table = twinsim.run(project / f"s.{language}", reps=500, cores=1).replicates
    failed = table.status == "failed"
    assert 50 < failed.sum() < 150
    assert table.message[failed].str.startswith("draw: ").all()
    assert (table.estimate[~failed] > 0.2).all()


def test_a_method_that_always_fails_stops_the_run_with_its_traceback(project):
    file = project.study("s.py", DRAW + "def inner(): 1 / 0\n@study.method\ndef m(): inner()")
    with pytest.raises(CodeError, match=r"(?s)in m.*in inner.*ZeroDivisionError") as error:
        twinsim.run(file, reps=10**9)
    assert "engine" not in str(error.value)


@pytest.mark.parametrize("body", ["inner(2)", "quit()"])
def test_an_r_method_that_always_fails_stops_the_run_with_its_calls(project, body):
    file = project.write("s.R", f"inner <- function(x) stop('no')\nm <- function() {body}")
    with pytest.raises(CodeError, match=r"(?s)`m` in s.R failed.*m\(\).*so the run stops"):
        twinsim.run(file, reps=10**9, methods=["m"])


def test_a_method_that_fails_often_or_in_some_scenarios_does_not_stop_it(project):
    method = "@study.method\ndef m(data, k): return 1 / int(data[0] > 0.9 and k == 4)"
    table = twinsim.run(project.study("s.py", DRAW + method), {"k": range(9)}, 200).summary
    failed = table.query("method == 'm' and measure == 'mean'").set_index("k").failed
    assert (failed.drop(4) == 200).all()
    assert 150 < failed[4] < 200


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("data.mean()", "shape"),
        ("data.mean(axis=0)", "shape"),
        ("(data - data.mean(axis=0))[:, 0]", "mixes replicates"),
        ("np.sort(data, axis=0)[:, 3]", "mixes replicates"),
        ("data.cumsum(axis=0)[:, -1]", "mixes replicates"),
        ("data.sum(axis=1) / len(data)", "mixes replicates"),
        ("{'estimate': data[:, 0], 'se': data.std()}", "mixes replicates"),
    ],
)
@pytest.mark.parametrize("n", [7, 128])
def test_the_wrong_axis_in_a_method_is_caught(project, body, message, n):
    method = f"@study.method(vectorized=True)\ndef m(data): return {body}"
    with pytest.raises(InputError, match=f"`m` in s.py.*{message}"):
        twinsim.run(project.study("s.py", DRAW + method), {"n": n}, 10**9)


@pytest.mark.parametrize(
    "method",
    [
        "def m(data, rng): return rng.permutation(data)[:, 0]",
        "def m(data, rng, reps): return data.mean() + rng.random(reps)",
        "def m(rng, reps): return rng.random() + np.zeros(reps)",
    ],
)
def test_mixing_is_caught_in_a_method_that_draws(project, method):
    file = project.study("s.py", f"{DRAW}@study.method(vectorized=True)\n{method}")
    with pytest.raises(InputError, match="mixes replicates"):
        twinsim.run(file, reps=10**9)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rng.random((n, reps))", "first axis is the replicate"),
        ("rng.normal(size=(reps, n)).cumsum(axis=0)", "mixes replicates"),
        ("np.tile(rng.random(n), (reps, 1))", "mixes replicates"),
        ("(x := rng.random((reps, n))) - x.mean(axis=0)", "mixes replicates"),
        (
            "np.random.default_rng(list(__import__('os').urandom(9))).random((reps, n))",
            "different results from the same seed",
        ),
        ("np.random.default_rng(1).random((reps, n))", "same data whatever the seed"),
    ],
)
def test_faulty_data_are_caught(project, body, message):
    file = project.study("s.py", DRAW.replace("rng.random((reps, n))", body))
    with pytest.raises(InputError, match=message):
        twinsim.run(file, reps=10**9)


def test_a_seed_set_in_rs_draw_is_caught(project):
    file = project.write(
        "s.R", "draw <- function() { set.seed(1); rnorm(3) }\nm <- function(data) 1"
    )
    with pytest.raises(InputError, match="same seed in every replicate"):
        twinsim.run(file)


def test_sound_vectorized_code_is_not_accused(project):
    file = project.study(
        "s.py",
        """
        @study.data(vectorized=True)
        def draw(rng, reps, p):
            x = np.tile(np.arange(5.0), (reps, 1))
            return {"x": x, "y": rng.binomial(1, p, (reps, 5)), "z": rng.standard_cauchy((reps, 5))}
        @study.method(vectorized=True)
        def bootstrap(data, rng, reps):
            picks = rng.integers(5, size=(reps, 5))
            return np.take_along_axis(data["z"], picks, 1).mean(axis=1)
        @study.method(vectorized=True)
        def parametric(data, rng, reps):
            return rng.poisson(20 * data["y"]).sum(axis=1) + rng.random(reps)
        @study.method(vectorized=True)
        def product(data): return {"estimate": data["z"] @ np.arange(5.0), "df": 4}
        """,
    )
    for seed in range(10):
        assert twinsim.run(file, {"p": [0.001, 0.5]}, 1, seed=seed).summary.failed.sum() == 0


def test_many_messages_that_differ_in_a_number_hide_no_other(project):
    method = """@study.method
def m(data):
    warnings.warn("singular" if 0.5 < data[0] < 0.505 else f"gradient {data[0]}")
    return 1"""
    messages = twinsim.run(project.study("s.py", DRAW + method), reps=2000).messages
    assert {"UserWarning: singular", "UserWarning: gradient #"} < set(messages.message)
    assert (len(messages), messages.occurrences.sum()) in [(21, 2000), (22, 2000)]
