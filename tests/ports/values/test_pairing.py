"""Which part of Python's result is which part of R's."""

from types import SimpleNamespace

import numpy as np
import pytest

from twinsim.ports import check
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

STATSMODELS = ["statsmodels.api as sm", "statsmodels.formula.api as smf"]


@pytest.mark.parametrize(
    ("code", "value", "options", "verdict"),
    [
        ("list(est = 2, digits = c(est = 4))", {"est": 2}, {"only": "est"}, "matches"),
        ("list(est = 2, digits = c(est = 4))", {"est": 4}, {"only": "est"}, "differs"),
        (
            "list(a.b = 2, c = list(a.b = 4))",
            {"z": 2},
            {"only": "z", "rename": {"a.b": "z"}},
            "matches",
        ),
        ("list(se = 2, fit = list(se = 4))", {"fit": {"se": 5}}, {"ignore": "se"}, "differs"),
        (
            "list(v = 2, fit = list(v = 4))",
            {"v": -2, "fit": {"v": -4}},
            {"up_to_sign": "v"},
            "differs",
        ),
        ("list(a = list(se = 2, b = 1))", {"a": {"se": 2}}, {"only": "se"}, "matches"),
    ],
)
def test_a_name_stands_for_a_deeper_field_only_if_the_top_has_none(
    checked, code, value, options, verdict
):
    assert checked(code, lambda: value, **options).verdict == verdict


def test_a_lacking_field_hides_no_deeper_one_of_its_name(checked):
    result = checked("list(n = 1, fit = list(n = 2, b = 3))", lambda: {"fit": {"n": 9, "b": 3}})
    assert "the verdict is `differs`" in result.note


def test_two_numbers_do_not_pair_with_the_six_fields_of_survdiff():
    def checked(**options):
        return check(
            r_expr="survival::survdiff(survival::Surv(time, status) ~ sex, d)",
            py_expr="survfunc.survdiff(d.time, d.status - 1, d.sex)",
            imports="statsmodels.duration.survfunc",
            args={"d": "r:survival::lung"},
            session=session,
            **options,
        )

    with RSession(RSpec(("survival",))) as session:
        result = checked()
        assert result.verdict == "differs"
        assert "2 unnamed values cannot pair with R's 6 fields" in result.note
        assert "R gives" not in result.note
        assert checked(only=["chisq", "pvalue"]).verdict == "matches"


@pytest.mark.parametrize(
    ("code", "value", "options", "pairs"),
    [
        ("list(a = 1, b = 2, c = 3)", (1, 2), {}, False),
        ("list(a = 1, b = 2, c = 3)", (1, 2), {"only": "a"}, False),
        ("list(a = 1, b = 2, c = 3)", 1, {}, False),
        ("list(a = 1, b = 2)", np.arange(1, 4), {}, False),
        ("list(1, 2)", {"a": 1, "b": 2, "c": 3}, {}, False),
        ("data.frame(a = 1:2, b = 3:4, c = 5:6)", np.array([[1, 3], [2, 4]]), {}, False),
        ("list(a = 1, b = 2, c = 3)", (1, 3), {"ignore": "b"}, True),
        ("list(a = 1, b = 2, c = 3)", 2, {"only": "b"}, True),
        ("c(a = 1, b = 2, c = 3)", [2, 3], {"only": ["b", "c"]}, True),
        ("list(call = quote(f()), a = 1, none = NULL, b = 2)", (1, 2), {}, True),
    ],
)
def test_unnamed_values_pair_only_with_as_many_fields(checked, code, value, options, pairs):
    result = checked(code, lambda: value, **options)
    assert result.verdict == ("matches" if pairs else "differs")
    assert ("cannot pair" in result.note) != pairs


@pytest.mark.parametrize(
    ("r", "python"),
    [
        ("glm(am ~ wt, binomial, d)", "smf.glm('am ~ wt', d, family=sm.families.Binomial()).fit()"),
        ("glm(am ~ wt, binomial, d)", "smf.logit('am ~ wt', d).fit()"),
        ("glm(carb ~ wt, poisson, d)", "smf.poisson('carb ~ wt', d).fit()"),
        ("lm(mpg ~ wt, d)", "smf.ols('mpg ~ wt', d).fit()"),
    ],
)
def test_a_whole_model_gets_a_verdict(session, r, python):
    def checked(python, **options):
        options |= {"args": {"d": "r:mtcars"}, "imports": STATSMODELS, "tolerance": 1e-5}
        return check(r_expr=r, py_expr=python, session=session, **options)

    whole = checked(python)
    assert whole.verdict == "differs"
    assert "which Python does not" in whole.note
    only = ["coefficients", "df.residual"]
    assert checked(python, only=only).verdict == "matches"
    assert checked(python.replace("', d", "', d[1:]"), only=only).verdict == "differs"


def test_a_field_that_cannot_be_compared_is_lacking_and_no_match(checked):
    result = checked("list(a = 1, link = 'logit')", lambda: SimpleNamespace(a=1, link=object()))
    assert result.verdict == "differs"
    assert "R returns `link`" in result.note
