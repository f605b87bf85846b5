"""An edit reruns the methods that it may bear on, and no others."""

import shutil

import pytest

import twinsim

pytestmark = pytest.mark.long

PYTHON = '''
import time, helpers
from pathlib import Path
from scipy import special
HERE = Path(__file__).parent
CUT = 1
COLOUR = "red"
class Scale:
    """A docstring."""
    def of(self, x, by=2): return by * x
def squared(x): return x**2
@study.data
def draw(rng, n): return rng.normal(size=n)
@study.method
def a(data, k=1):
    """A docstring."""
    return helpers.centre(data) + Scale().of(k) + HERE.exists() + special.expit(np.median(data))
@study.method
def b(data):
    began = time.perf_counter()
    return {"estimate": np.sum(data, where=data < CUT), "seconds": time.perf_counter() - began}
@study.method
def c(data, rng): return len("y ~ squared(x)") + getattr(rng, "normal")()
@study.figure
def picture(summary): return COLOUR
@study.measure
def largest(results): return results["estimate"].max()
@study.exact
def exact(method): return None if method == "a" else {}
if __name__ == "__main__":
    print(a(np.ones(3)))
'''
NEW_IN_PYTHON = """
import functools
import scipy.linalg
from helpers import spread
WEIGHTS = np.linspace(0, 1, 3)
@functools.cache
def root(n): return scipy.linalg.norm([n])
@study.method
def median(data):
    import late
    return WEIGHTS.T @ data[:3] / root(len(data)) + spread(data) + special.logit(late.HALF) + gamma(1)
@study.figure"""
R = """
rm(list = ls())
library(splines)
source("helpers.R")
cut <- 1
scale_by <- local({ by <- 2; function(x) by * x })
squared <- function(x) x^2
draw <- function(n) get(paste0("r", "norm"))(n) + 0 * bs(1:5)[1]
a <- function(data, k = 1) {
  # A comment.
  fit <- do.call("centre", list(data))
  fit + scale_by(k)
}
b <- function(data) list(estimate = sum(data[data < cut]), seconds = as.numeric(Sys.time()))
c_ <- function(data) { warning("seen"); nchar("y ~ squared(x)") }
largest <- function(results) max(results$estimate)
if (interactive()) print(a(1:3))
"""
NEW_IN_R = """
library(tools)
source("more.R")
weights <- seq(0, 1, length.out = 3)
fit <- function(x) sum(weights * x[1:3]) + nchar(toTitleCase("a"))
d <- function(data) fit(data) + spread(data)
c_ <-"""
ALL = "a b c median"
# The file, what is replaced by what, and the methods that must then run.
EDITS = {
    "s.py": [
        ("s.py", "A docstring.", "Other words.\n\n", ""),
        ("s.py", "def draw(rng, n):", "# A comment.\n\ndef draw(\n    rng, n\n):", ""),
        ("s.py", "A test", "Another title", ""),
        ("s.py", '"red"', '"blue"', ""),
        ("s.py", ".max()", ".min()", ""),
        ("s.py", "ones(3)", "ones(4)", ""),
        ("s.py", "None if", "{} if", ""),
        ("helpers.py", "def centre", "def spread(x): return x.std()\ndef centre", None),
        ("s.py", "import special", "import special\nfrom scipy.special import gamma", None),
        ("s.py", "@study.figure", NEW_IN_PYTHON, "median"),
        ("late.py", "0.5", "0.25", "median"),
        ("helpers.py", "x.std()", "x.var()", "median"),
        ("helpers.py", "x.mean()", "x.max()", "a"),
        ("s.py", "CUT = 1", "CUT = 2", "b"),
        ("s.py", "by=2", "by=3", "a"),
        ("s.py", "x**2", "x**3", "c"),
        ("s.py", "size=n", "size=n + 1", ALL),
        ("s.py", "class Scale", "np.seterr(all='raise')\nclass Scale", ALL),
        ("helpers.py", "def centre", "def named_by_nothing(): pass\ndef centre", ALL),
    ],
    "s.R": [
        ("s.R", "# A comment.", "# Other\n\n  # words.", ""),
        ("helpers.R", "centre <-", "# Words.\ncentre <-", ""),
        ("s.R", "max(results", "min(results", ""),
        ("s.R", "1:3))", "1:4))", ""),
        ("s.R", "c_ <-", NEW_IN_R, "d"),
        ("more.R", "sd(x)", "var(x)", "d"),
        ("s.R", "cut <- 1", "cut <- 1 + 1e-15", "b"),
        ("s.R", "by <- 2", "by <- 3", "a"),
        ("helpers.R", "mean(x)", "max(x)", "a"),
        ("s.R", "x^2", "x^3", "c_"),
        ("s.R", "draw <-", "mean.special <- function(x) 0\ndraw <-", "a b c_ d"),
        ("s.R", "draw <-", "options(digits = 3)\ndraw <-", "a b c_ d"),
    ],
}


def computed(capsys):
    """The methods that the latest run said it would compute."""
    said = "".join(line.partition("since")[0] for line in capsys.readouterr().err.splitlines())
    assert "all again" not in said
    return " ".join(sorted(said.split("`")[1::2]))


@pytest.mark.parametrize("file", ["s.py", "s.R"])
def test_an_edit_reruns_just_the_methods_that_it_may_bear_on(project, capsys, file):
    project.study("s.py", PYTHON)
    project.write("helpers.py", "def centre(x): return x.mean()")
    project.write("late.py", "HALF = 0.5")
    project.write("s.R", R)
    project.write("helpers.R", "centre <- function(x) mean(x)\n")
    project.write("more.R", "spread <- function(x) sd(x)\n")

    def run(folder=project.folder, **config):
        config |= {"measures": ["largest"]} if file == "s.R" else {}
        twinsim.run(folder / file, {"n": 3}, 20, store=folder / "store", cores=1, **config)
        return computed(capsys)

    assert len(run().split()) == 3
    for name, old, new, expected in EDITS[file]:
        project.edit(name, old, new)
        assert expected is None or run() == expected, new
    assert run(alpha=0.1, labels={"a": "A"}) == ""
    assert run(params={"k": 2}) == "a"
    moved = project.folder.with_name("elsewhere")
    shutil.move(project.folder, moved)
    assert run(moved, params={"k": 2}) == ""


def test_listing_an_r_function_as_a_method_reruns_no_other(here, capsys):
    here.write("s.R", "a <- function() runif(1)\nb <- function() rnorm(1)")
    twinsim.run("s.R", reps=5, methods=["a"], store="store", cores=1)
    capsys.readouterr()
    twinsim.run("s.R", reps=5, methods=["a", "b"], store="store", cores=1)
    assert computed(capsys) == "b"


STUDY = """
@study.method
def m(rng): return rng.random() * 1 + float(open("data/k.txt").read())
"""


def test_undoing_edits_brings_back_the_results_from_before_them(here, capsys):
    here.study("s.py", STUDY)
    here.write("data/k.txt", "0")

    def run():
        summary = twinsim.run("s.py", reps=20, store="store", cores=1).summary
        return summary.value[0], computed(capsys)

    first, _ = run()
    here.edit("s.py", "* 1", "* 2")
    second, _ = run()
    here.write("data/k.txt", "5")
    assert run() == (pytest.approx(second + 5), "m")
    here.write("data/k.txt", "0")
    here.edit("s.py", "* 2", "* 1")
    assert run() == (first, "")
    here.edit("s.py", "* 1", "* 2")
    assert run() == (second, "")
    for factor in (3, 4):
        here.edit("s.py", f"* {factor - 1}", f"* {factor}")
        run()
    assert len(list((here / "store/s/python").iterdir())) == 3


def test_a_harmless_edit_can_be_taken_on_the_users_word_but_not_against_the_spot_check(
    here, capsys
):
    here.study("s.py", STUDY)
    here.write("data/k.txt", "0")

    def run(**options):
        summary = twinsim.run("s.py", reps=20, store="store", cores=1, **options).summary
        return summary.value[0], capsys.readouterr().err

    first, _ = run()
    here.edit("s.py", "* 1", "* 1.0")
    here.write("data/k.txt", "0.0")
    for options in ({"assume_unchanged": True}, {}):
        value, said = run(**options)
        assert value == first
        assert "on your word, though `m` changed" in said
        assert "computes `m`" not in said
    assert run(seed=2, assume_unchanged=True)[0] != first
    here.write("data/k.txt", "1")  # What was assumed still follows its inputs.
    assert run()[0] == pytest.approx(first + 1)
    here.edit("s.py", "* 1.0", "* 2")
    value, said = run(assume_unchanged=True)
    assert value == pytest.approx(2 * first + 1)
    assert "no longer gives" in said
    assert "on your word" not in said


def test_a_study_that_asks_a_program_is_reused_only_once_its_inputs_are_listed(here, capsys):
    here.study(
        "s.py", "import os\n@study.method\ndef m(): return float(os.popen('cat data/k*').read())"
    )
    here.write("data/k.txt", "1")
    for config, expected in [({}, ["m", "m"]), ({"inputs": ["data"]}, ["m", ""])]:
        for methods in expected:
            twinsim.run("s.py", reps=2, store="store", cores=1, **config)
            assert computed(capsys) == methods
