import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from twinsim.errors import InputError
from twinsim.names import python_name


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (None, "NULL"),
        (True, "TRUE"),
        (3, "3"),
        (np.int64(2**40), "2^40"),
        (np.float32(0.5), "0.5"),
        (float("nan"), "NA_real_"),
        (1 + 2j, "1+2i"),
        ("θ'\"\\\n", r'"θ' + "'" + r'\"\\\n"'),
        (b"ab", "charToRaw('ab')"),
        (np.array([1, np.nan, -np.inf]), "c(1, NA, -Inf)"),
        (np.array([]), "numeric()"),
        (np.array([True, False]), "c(TRUE, FALSE)"),
        (np.array(["a", None, "NA"], object), "c('a', NA, 'NA')"),
        (np.ma.array([1, 2], mask=[0, 1]), "c(1, NA)"),
        (np.arange(6).reshape(2, 3), "rbind(c(0, 1, 2), c(3, 4, 5))"),
        (np.arange(8.0)[::4], "c(0, 4)"),
        ([1, "a", None], "list(1, 'a', NULL)"),
        ({"a.b": {"c": []}}, "list(a.b = list(c = list()))"),
        (
            pd.Categorical(["lo", None], ["lo", "hi"], ordered=True),
            "factor(c('lo', NA), c('lo', 'hi'), ordered = TRUE)",
        ),
        (
            pd.DataFrame({"n": pd.array([1, None]), "b": pd.array([None, True]), "s": ["x", None]}),
            "data.frame(n = c(1, NA), b = c(NA, TRUE), s = c('x', NA))",
        ),
    ],
)
def test_values_sent_against_r(in_r, value, code):
    assert in_r(f"identical(x, {code})", x=value) is True


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("2L", 2),
        ("FALSE", False),
        ("iconv('é', 'UTF-8', 'latin1')", "é"),
        ("NA_character_", None),
        ("list(a = 1, 2, a = 3)", {"a": 1.0, "[[2]]": 2.0, "[[3]]": 3.0}),
        ("list(y ~ x, sum, globalenv())", ["y ~ x", "<R function>", "<R environment>"]),
        ("as.Date('1970-01-03')", 2.0),
    ],
)
def test_values_received_against_r(in_r, code, value):
    received = in_r(code)
    assert received == value
    assert type(received) is type(value)


@pytest.mark.parametrize("code", ["c(1L, NA)", "c(TRUE, NA)", "c(1, NA)", "c(1, NaN)"])
def test_every_kind_of_na_becomes_a_quiet_nan(in_r, code):
    with warnings.catch_warnings(action="error"):
        assert_array_equal(in_r(code) + 0, [1, np.nan])


def test_arrays_are_indexed_alike(in_r):
    array = np.arange(24.0).reshape(2, 3, 4)
    assert in_r("x[2, 1, 3]", x=array) == array[1, 0, 2]
    assert_array_equal(in_r("x", x=array), array)
    assert in_r("matrix(1)").shape == (1, 1)


def test_python_integers_do_not_overflow(in_r):
    assert in_r("n * n", n=100_000) == 1e10


def test_names_survive_a_pickle_and_the_way_back(in_r):
    named = pickle.loads(pickle.dumps(in_r("c(a = 1, b = 2)")))
    assert named.names == ("a", "b")
    assert in_r("identical(x, c(a = 1, b = 2))", x=named)
    assert in_r("cbind(u = 1:2, v = 3:4)").names == ("u", "v")
    assert in_r("table(c('x', 'y', 'x'))").names == ("x", "y")


def test_frames_keep_factors_and_single_rows(in_r):
    frame = pd.DataFrame({"x": [1.5], "f": pd.Categorical(["b"], ["z", "b", "a"]), "s": ["t"]})
    pd.testing.assert_frame_equal(in_r("x", x=frame), frame)
    assert list(in_r("aggregate(len ~ supp, ToothGrowth, range)")) == ["supp", "len.1", "len.2"]


def test_a_frame_of_another_library_crosses(in_r):
    table = pa.table({"x": [1.5, None], "s": ["t", "u"]})
    assert in_r("identical(x, data.frame(x = c(1.5, NA), s = c('t', 'u')))", x=table)


def test_a_fitted_model_crosses(in_r):
    fit = in_r("lm(dist ~ speed, cars)")
    assert fit["coefficients"][1] == pytest.approx(3.9324, abs=1e-4)


def test_big_arrays_outlive_r_memory(in_r):
    first = in_r("as.numeric(1:1e6)")
    in_r("gc(); numeric(1e6)")
    assert_array_equal(first, np.arange(1, 1e6 + 1))


def test_other_types_are_refused(in_r):
    with pytest.raises(InputError, match="A set cannot be passed to R"):
        in_r("x", x={1})


def test_pandas_is_imported_only_for_frames():
    code = (
        "import sys; from twinsim.r.session import RSession; import twinsim.compare.equality;"
        "RSession().versions(); print({'pandas', 'scipy', 'rattler'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_python_names():
    assert [python_name(x) for x in ("n.sim", "lambda", "\u00b5", "N")] == [
        "n_sim",
        "lambda_",
        "\u03bc",
        "N",
    ]
