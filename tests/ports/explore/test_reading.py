"""The R source tells which inputs to try, and a recording holds the same ones."""

import numpy as np
import pytest

from twinsim.errors import InputError
from twinsim.ports import check
from twinsim.ports.explore import domain

X = {"x": [4.1, 5.2, 3.9, 6.0, 4.7]}
XY = X | {"y": [1.5, 2.5, 9.0, 4.0, 3.0]}
CENTRE = """f <- function(x, how = c("mean", "median"), doubled = FALSE) {
  value <- switch(match.arg(how), mean = mean(x), median = median(x))
  if (doubled) 2 * value else value
}"""


@pytest.fixture(autouse=True)
def fewer_inputs(monkeypatch):
    monkeypatch.setattr(domain, "_INPUTS", 100)


@pytest.mark.parametrize(
    ("code", "port", "length"),
    [
        ("if (length(x) > 700) 1 else 2", lambda x: 1 if len(x) >= 700 else 2, 700),
        (
            "n <- length(x); limit <- 300; if (n < limit) 1 else 2",
            lambda x: 1 + (len(x) > 300),
            300,
        ),
    ],
)
def test_a_length_at_a_constant_of_r(checked, code, port, length):
    assert len(checked(code, port, X, explore=True).counterexample["x"]) == length


def test_a_value_at_a_constant_of_r(checked):
    found = checked("x >= 37.25", lambda x: x > 37.25, X, explore=True, without=["missing"])
    assert 37.25 in found.counterexample["x"]


def test_options_that_were_not_given(checked):
    def right(x, how="mean", doubled=False):
        return {"mean": np.mean, "median": np.median}[how](x) * (1 + doubled)

    def with_one_slip(x, how="mean", doubled=False):
        return right(x, "mean", doubled)

    def with_another(x, how="mean", doubled=False):
        return right(x, how)

    assert checked(CENTRE, right, X, explore=True).verdict == "matches"
    assert checked(CENTRE, with_one_slip, X, explore=True).counterexample["how"] == "median"
    assert checked(CENTRE, with_another, X, explore=True).counterexample["doubled"] is True
    lacking = checked(CENTRE, lambda x: x.mean(), X, explore=True)
    assert lacking.verdict == "matches"
    assert "no such option: `how`, `doubled`" in lacking.note


def test_unequal_lengths_are_tried_where_r_accepts_them(checked):
    code = "sum(x) / length(x) - sum(y) / length(y)"
    swapped = checked(code, lambda x, y: x.sum() / len(y) - y.sum() / len(x), XY, explore=True)
    assert len(swapped.counterexample["x"]) != len(swapped.counterexample["y"])
    # Here R only recycles, which a port need not do.
    assert checked("x * y", lambda x, y: x * y, XY, explore=True).verdict == "matches"


def test_a_degenerate_input_hides_no_failure_on_an_ordinary_one(checked):
    def port(x):
        return np.nansum(x) + (len(x) == 9)

    found = checked("if (length(x) == 9) sum(x) else sum(x)", port, X, explore=True)
    ordinary, odd = found.failures
    assert len(ordinary.args["x"]) == 9
    assert "missing" in odd.kinds
    assert "missing" not in ordinary.kinds


def test_with_rejects_a_port_must_refuse_what_r_refuses(checked):
    code = "if (length(x) < 4) stop('too short'); sum(x)"

    def strict(x):
        if len(x) < 4:
            raise ValueError("too short")
        return x.sum()

    lax = checked(code, lambda x: x.sum(), X, explore=True)
    assert (lax.verdict, lax.unreached) == ("matches", ())
    found = checked(code, lambda x: x.sum(), X, explore=True, rejects=True)
    assert found.verdict == "differs"
    assert "too short" in found.note
    assert checked(code, strict, X, explore=True, rejects=True).verdict == "matches"
    assert checked(code, strict, {"x": [1.5, 2]}, rejects=True).verdict == "matches"


def test_a_broken_port_has_refused_nothing(checked):
    def unwritten(x):
        raise NotImplementedError

    assert checked("stop('no')", unwritten, X, rejects=True).verdict == "differs"


def test_a_recording_holds_the_inputs_of_a_live_check(checked, tmp_path):
    live, recorded = set(), set()

    def noting(seen):
        def port(x, how="mean", doubled=False):
            seen.add((x.tobytes(), how, doubled))
            return {"mean": np.mean, "median": np.median}[how](x) * (1 + doubled)

        return port

    checked(CENTRE, noting(live), X, explore=True)
    checked(CENTRE, None, X, explore=True, record=tmp_path / "f.json")
    assert check(tmp_path / "f.json", noting(recorded)).verdict == "matches"
    assert len(live) > 90
    assert recorded == live


def test_a_recording_without_generated_inputs_cannot_be_explored(checked, tmp_path):
    checked("sum(x)", None, X, record=tmp_path / "f.json")
    with pytest.raises(InputError, match="again with --explore"):
        check(tmp_path / "f.json", lambda x: x.sum(), explore=True)
