"""An argument that is given as R code reaches R as the object that the code makes."""

import numpy as np
import pandas as pd
import pytest

from twinsim.ports import assert_port, check
from twinsim.ports.explore import domain


@pytest.fixture
def verdict(session):
    def run(r, python, **args):
        return check(r_expr=r, py_expr=python, args=args, session=session).verdict

    return run


def test_a_time_series_keeps_its_frequency(verdict):
    code = "diff(x, lag = frequency(x))"
    assert verdict(code, "np.diff(x)", x="r:AirPassengers") == "differs"
    assert verdict(code, "x[12:] - x[:-12]", x="r:AirPassengers") == "matches"


@pytest.mark.parametrize(
    "code",
    [
        "1:3",
        "5L",
        "c(a = 1, b = 2)",
        "c(TRUE, NA)",
        "c(NA, NaN)",
        "NULL",
        "list(1, 2)",
        "matrix(1:4, 2, dimnames = list(u = c('a', 'b'), NULL))",
        "as.Date('2024-02-29') + 0:1",
        "as.POSIXlt('2024-02-29 12:00', 'Europe/Paris')",
        "table(mtcars$cyl, mtcars$am)",
        "dist(1:4)",
        "ChickWeight",
        "airquality[5:9, ]",
        "quote(a + b)",
    ],
)
def test_r_gets_the_very_object(verdict, code):
    assert verdict(f"identical(x, {code})", "True", x=f"r:{code}") == "matches"


def test_random_code_is_run_once_for_both_sides(verdict):
    assert verdict("sum(x)", "x.sum()", x="r:ts(rnorm(5))") == "matches"


def test_a_labelled_series_is_a_named_vector(verdict):
    assert verdict("x[['b']]", "x['b']", x=pd.Series({"a": 1.5, "b": 2})) == "matches"


def test_the_object_keeps_its_class_when_its_last_bits_are_moved(session):
    """Without the class, R would fail on the moved values, and the noise would not be excused."""
    result = check(
        r_expr="stopifnot(is.ts(x)); sum(x - mean(x))",
        py_expr="1.2345678e-13",
        args={"x": "r:log(AirPassengers)"},
        session=session,
    )
    assert (result.verdict, result.excused) == ("matches", 1)


@pytest.mark.parametrize(
    ("x", "r", "right", "wrong"),
    [
        (
            "ts(c(1.5, 2, 7, 4), frequency = 2)",
            "max(diff(x, frequency(x)))",
            "(x[2:] - x[:-2]).max()",
            "abs(x[2:] - x[:-2]).max()",
        ),
        (
            "data.frame(n = 1:3, day = as.Date('2024-01-01') + 0:2)",
            "stopifnot(is.integer(x$n), inherits(x$day, 'Date')); max(x$n)",
            "x.n.max()",
            "x.n.iloc[-1]",
        ),
    ],
)
def test_generated_inputs_keep_the_class(session, monkeypatch, x, r, right, wrong):
    monkeypatch.setattr(domain, "_INPUTS", 40)
    options = {"r_expr": r, "session": session}
    exploring = {"args": {"x": f"r:{x}"}, "explore": True, "without": "missing", **options}
    result = check(py_expr=right, **exploring)
    assert (result.verdict, result.explored["rejected"]) == ("matches", 0)
    assert result.explored["compared"] > 20
    found = check(py_expr=wrong, **exploring)
    assert "The given arguments pass" in found.note
    assert check(py_expr=wrong, args=found.counterexample, **options).verdict == "differs"
    assert check(py_expr=right, args=found.counterexample, **options).verdict == "matches"
    assert '"r:structure(' in found.test


def test_python_reads_an_argument_as_a_list_of_checks_does(project, session, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("d.csv", "y\n1\n2\n")
    args = {"x": "r:AirPassengers", "d": "@d.csv", "g": "int:[1, 2]", "f": "y ~ x", "e": "py:np.e"}
    sides = {
        "r_expr": "c(frequency(x), nrow(d), sum(g), length(all.vars(f)), log(e))",
        "py_expr": "[len(x) / 12, len(d), g.dtype.kind == 'i' and 3, len(f.split('~')), np.log(e)]",
    }
    result = assert_port(args=args, session=session, **sides)
    assert "d=@d.csv" in result.command


@pytest.mark.parametrize(
    ("given", "text"), [("py:'r:x'", "r:x"), ("py:'a~b'", "a~b"), ("@", "@"), ("~", "~")]
)
def test_text_that_is_meant_as_text(checked, given, text):
    assert checked("s", lambda s: np.array(text), {"s": given}).verdict == "matches"
