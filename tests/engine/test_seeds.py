"""Replicates are independent and reproducible, or the run stops and names the line."""

import random

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twinsim
from twinsim import Study
from twinsim.errors import InputError

pytestmark = pytest.mark.long

HEAD = "import os, random\nfrom scipy import stats\n"  # the first line after it is line 7
MEAN = "\n@study.method\ndef m(data): return np.mean(data)\n"
R_MEAN = "\nm <- function(data) mean(data)\n"


def python(project, code, reps=300, **more):
    return twinsim.run(project.study("s.py", HEAD + code), {"n": range(2, 12)}, reps, **more)


def r(project, code, reps=100, **more):
    return twinsim.run(project.write("s.R", code), {"n": range(2, 12)}, reps, **more)


def drawing(*lines, top="pass"):
    """`top` is line 7, and the first of `lines` is line 10."""
    return f"{top}\n@study.data\ndef draw(rng, n):\n    " + "\n    ".join(lines) + MEAN


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (drawing("return stats.norm.rvs(size=n, random_state=42)"), 10),
        (drawing("n += 1", "rng = np.random.default_rng(n)", "return rng.random(n)"), 11),
        (drawing("return [random.Random(3).random()]"), 10),
        (drawing("x = np.random.rand(n)", "np.random.seed(1)", "return x"), 11),
        (drawing("if n == 6: random.seed(1)", "return [random.random()]"), 10),
        (drawing("if n == 6: rng = np.random.default_rng(1)", "return rng.random(n)"), 10),
        (drawing("if rng.random() < 0.01: np.random.seed(1)", "return np.random.rand(n)"), 10),
        (drawing("return once()", top="def once(): np.random.seed(5); return np.random.rand()"), 7),
        (
            drawing("n += 1", "return OWN.random(n) < 1e-4", top="OWN = np.random.default_rng(1)"),
            11,
        ),
        (drawing("x = 1", "y = list(os.urandom(8))", "return y"), 11),
        (drawing("return list(os.urandom(8)) if n == 6 else rng.random(n)"), 10),
        ("@study.method\ndef m():\n    np.random.seed(0)\n    return np.random.rand()", 9),
        ("@study.method\ndef m():\n    return np.random.default_rng(0).random()", 9),
        (
            "@study.data(vectorized=True)\ndef draw(reps):\n"
            "    return stats.norm.rvs(size=(reps, 2), random_state=1)" + MEAN,
            9,
        ),
    ],
)
def test_python_that_would_spoil_its_replicates_is_refused_at_its_line(project, code, line):
    with pytest.raises(InputError, match=f"s.py, line {line} "):
        python(project, code)


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("draw <- function(n) {\n  x <- rnorm(n)\n  set.seed(1)\n  x + sample(n)\n}", 3),
        ("once <- function(k = 1) {\n  set.seed(k)\n  rnorm(2)\n}\ndraw <- function() once()", 2),
        ("draw <- function(n) {\n  if (n == 6) base::set.seed(n)\n  rnorm(n)\n}", 2),
        ("draw <- function(n) {\n  do.call('set.seed', list(Sys.time()))\n  rnorm(n)\n}", 2),
        ("draw <- function(n) {\n  unlist(parallel::mclapply(1:2, rnorm, mc.cores = 2))\n}", 2),
        (
            "draw <- function(n) {\n  old <- .Random.seed\n"
            "  on.exit(assign('.Random.seed', old, globalenv()))\n  set.seed(1)\n  rnorm(n)\n}",
            4,
        ),
    ],
)
def test_r_that_would_spoil_its_replicates_is_refused_at_its_line(project, code, line):
    with pytest.raises(InputError, match=f"s.R, line {line} "):
        r(project, code + R_MEAN)


def assert_sound(run):
    one, two = run(cores=1), run(cores=2)
    pd.testing.assert_frame_equal(one.replicates, two.replicates, check_exact=True)
    assert one.replicates.estimate.is_unique
    assert one.messages.empty


@pytest.mark.parametrize(
    "code",
    [
        drawing("return [random.gauss(0, 1), np.random.rand(), stats.norm.rvs()]"),
        drawing("return np.random.default_rng().random(n)"),
        drawing("return rng.spawn(1)[0].random(n)"),
        drawing("return np.random.default_rng(1).random(n) + rng.random(n)"),
        drawing("np.random.seed(rng.integers(2**32))", "return np.random.rand(n)"),
        drawing(
            "old = np.random.get_state()",
            "np.random.seed(1); x = np.random.rand(n)",
            "np.random.set_state(old)",
            "return x + np.random.rand(n)",
        ),
        drawing(
            "return X + LAW.rvs()",
            top="X, LAW = np.random.rand() + np.random.default_rng().random(), stats.norm()",
        ),
        "@study.data\ndef draw(rng): return rng.integers(2**32)\n"
        "@study.method\ndef m(data): np.random.seed(data); return np.random.rand()",
    ],
)
def test_legitimate_python_is_independent_and_reproducible(project, code):
    assert_sound(lambda **more: python(project, code, **more))


@pytest.mark.parametrize(
    "code",
    [
        "x <- rnorm(1)\ndraw <- function(n) x + rnorm(n)" + R_MEAN,
        "draw <- function(n) { set.seed(sample.int(2e9, 1)); rnorm(n) }" + R_MEAN,
        "fixed <- function(n) {\n  old <- .Random.seed\n  on.exit(.Random.seed <<- old)\n"
        "  set.seed(1)\n  rnorm(n)\n}\ndraw <- function(n) fixed(n) + rnorm(n)\n"
        "m <- function(data) mean(data + fixed(1))",
        "draw <- function() sample.int(2e9, 1)\nm <- function(data) { set.seed(data); rnorm(1) }",
    ],
)
def test_legitimate_r_is_independent_and_reproducible(project, code):
    assert_sound(lambda **more: r(project, code, **more))


def test_forked_draws_differ_between_replicates(project):
    r_file = project.write(
        "s.R",
        'RNGkind("L\'Ecuyer-CMRG")\n'
        "draw <- function() unlist(parallel::mclapply(1:2, rnorm, mc.cores = 2))" + R_MEAN,
    )
    file = project.study(
        "s.py",
        """
        import multiprocessing
        def part(_): return np.random.rand()
        @study.method
        def m():
            with multiprocessing.get_context("fork").Pool(1) as pool: return pool.apply(part, [0])
        """,
    )
    for study in (r_file, file):
        assert twinsim.run(study, reps=40).replicates.estimate.nunique() == 40


@pytest.mark.parametrize("language", ["python", "r"])
def test_a_fixed_seed_in_a_method_is_reported_for_every_replicate(project, language):
    if language == "r":
        code = (
            "draw <- function() rnorm(1)\nm <- function(data) { set.seed(1); data + rnorm(5)[1] }"
        )
        results = r(project, code, reps=50)
    else:
        code = "@study.data\ndef draw(rng): return rng.random()\n@study.method\ndef m(data):\n"
        results = python(
            project, code + "    random.seed(1)\n    return data + random.random()", 50
        )
    assert list(results.messages.occurrences) == [50] * 10
    assert results.messages.message.str.contains(r"seed\(1\)` sets the same seed").all()
    assert results.replicates.estimate.is_unique


@pytest.mark.parametrize("cores", [1, 2])
def test_a_script_keeps_its_own_generators_and_a_frozen_law_is_seeded(cores):
    study, law = Study(), stats.norm()
    study.method(lambda: law.rvs() + random.random())
    before = np.random.get_state()[1].tobytes(), random.getstate()
    assert twinsim.run(study, reps=300, cores=cores).replicates.estimate.is_unique
    assert before == (np.random.get_state()[1].tobytes(), random.getstate())
