"""What a study's functions may ask for and return, in Python and in R."""

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.errors import CodeError, InputError

DRAW = "@study.data\ndef draw(rng): return rng.normal(size=4)\n"
TWO = "@study.estimand\ndef truth(): return {'a': 1, 'b': 2}\n"
ONE = "@study.estimand\ndef truth(): return 1\n"
VECTOR = "@study.estimand\ndef truth(): return np.array([1, 2])\n"


def python(project, code, returned, **config):
    file = project.study(
        "s.py", f"import pandas as pd\n{code}@study.method\ndef m(): return {returned}"
    )
    return twinsim.run(file, reps=3, cores=1, **config)


def values(results):
    table = results.summary
    return dict(zip(zip(table.target, table.measure, strict=True), table.value, strict=True))


RETURNS = [
    (
        TWO,
        "{'estimate': {'a': 4, 'b': 2}, 'se': {'a': 1, 'b': 3}}",
        "data.frame(term = c('c', 'b', 'a'), estimate = c(0, 2, 4), std.error = c(9, 3, 1), z = 1)",
        {("a", "bias"): 3, ("b", "model_se"): 3},
    ),
    (ONE, "{'estimate': 3}", "data.frame(estimate = 3, method = 'a test')", {("", "bias"): 2}),
    (
        TWO,
        "{'estimate': {'a': 1, 'b': 9}, 'se': {'a': 1, 'b': 1}, 'df': 1}",
        "list(estimate = c(a = 1, b = 9), se = c(a = 1, b = 1), df = 1)",
        {("b", "coverage"): 1},
    ),
    (
        ONE,
        "pd.DataFrame({'estimate': [3], 'se': [4]})",
        "data.frame(estimate = 3, se = 4)",
        {("", "model_se"): 4},
    ),
    (ONE, "3", "3L", {("", "bias"): 2}),
    (ONE, "np.array([3])", "c(x = 3)", {("", "bias"): 2}),
    (ONE, "True", "TRUE", {("", "bias"): 0}),
    (ONE, "{'estimate': 3, 'cost': 7}", "c(estimate = 3, cost = 7)", {("", "cost"): 7}),
    (ONE, "{'estimate': 3, 'se': None}", "list(estimate = 3, se = NULL)", {("", "mse"): 4}),
    ("", "{'p_value': 0.01}", "list(p.value = 0.01)", {("", "rejection"): 1}),
    (VECTOR, "[2, 5]", "c(u = 2, v = 5)", {("", "mse"): 5}),
    (
        VECTOR,
        "{'estimate': [1, 9], 'se': 1}",
        "list(estimate = c(1, 9), se = 1)",
        {("", "coverage"): 0.5},
    ),
    (TWO, "{'b': 5, 'a': 1}", "list(b = 5, a = 1)", {("a", "bias"): 0, ("b", "bias"): 3}),
    (TWO, "pd.Series({'b': 5, 'a': 1})", "c(b = 5, a = 1)", {("b", "bias"): 3}),
    (
        TWO,
        "{'a': {'estimate': 4, 'se': 2}, 'cost': 6}",
        "list(a = list(estimate = 4, se = 2), cost = 6)",
        {("a", "model_se"): 2, ("", "cost"): 6},
    ),
    (
        TWO,
        "{'estimate': {'a': 4, 'b': 2}, 'se': pd.Series({'b': 3, 'a': 1})}",
        "list(estimate = c(a = 4, b = 2), se = c(b = 3, a = 1))",
        {("a", "bias"): 3, ("b", "model_se"): 3},
    ),
    (
        "@study.estimand\ndef truth(): return np.array([[1, 2], [3, 4]])\n",
        "np.array([[1, 2], [3, 6]])",
        "matrix(c(1, 3, 2, 6), 2)",
        {("", "mse"): 1},
    ),
]


@pytest.mark.parametrize(("code", "in_python", "in_r", "expected"), RETURNS)
def test_forms_of_result_mean_the_same_in_both_languages(project, code, in_python, in_r, expected):
    r_file = project.write("s.R", f"m <- function() {in_r}")
    results = python(project, code, in_python, r=r_file, r_reps=3)
    assert expected.items() <= values(results).items()
    by_language = [part.value.to_numpy() for _, part in results.summary.groupby("language")]
    np.testing.assert_array_equal(*by_language)
    assert results.crosscheck.verdict[0] == "matches"


@pytest.mark.parametrize(
    ("code", "returned", "message"),
    [
        (ONE, "(1, 0.5)", "2 values for `estimate`, where the estimand calls for 1"),
        (VECTOR, "1.0", "1 values for `estimate`, where the estimand calls for 2"),
        (ONE, "'1'", "where a number or a vector of numbers belongs"),
        (TWO, "1.0", "targets are a, b"),
        (TWO, "{'A': {'estimate': 1}}", "Did you mean `a`"),
        (ONE, "{'estimate': 1, 'mse': 2}", "a name that twinsim uses"),
    ],
)
def test_a_malformed_result_is_refused(project, code, returned, message):
    with pytest.raises(CodeError, match=message):
        python(project, code, returned)


@pytest.mark.parametrize(
    ("code", "config", "message"),
    [
        (
            "@study.method\ndef k(size): 1\n",
            {"grid": {"sizes": 1}},
            "`k` in s.py asks for `size`.*`sizes`",
        ),
        ("@study.method\ndef k(data): 1\n", {}, "@study.data"),
        ("@study.method\ndef k(reps): 1\n", {}, "vectorized=True"),
        ("@study.figure\ndef k(sumary): 1\n", {}, "Did you mean `summary`"),
        ("@study.method\ndef m(): 1\n", {}, "two functions for `m`"),
        ("@study.setup\ndef s(): return 1\n", {}, "must return a dict"),
        (
            "@study.setup\ndef s(): return {'n': 1}\n",
            {"grid": {"n": 2}},
            "`n`, a name that is taken",
        ),
        ("", {"methods": {"mm": {}}}, "is not a method. Did you mean `m`"),
        ("", {"reference": "x"}, "reference` in the config is not a method"),
        ("", {"methods": {"m": {"vary": {"k": [1]}}}}, "has no such argument"),
        (ONE, {"derived": {"d": {"measure": "mse", "times": "n"}}}, "nothing supplies"),
        (ONE, {"derived": {"d": {"measure": "MSE", "times": 2}}}, "Did you mean `mse`"),
        (ONE, {"target_mcse": {"coverage": 0.1}}, "which no method gives"),
        (ONE + "@study.exact\ndef e(): return {'biass': 0}\n", {}, "Did you mean `bias`"),
    ],
)
def test_a_slip_in_the_study_is_named(project, code, config, message):
    with pytest.raises(InputError, match=message):
        python(project, code, "1", **config)


@pytest.mark.parametrize("vectorized", [False, True])
def test_one_method_cannot_change_the_data_of_the_next(project, vectorized):
    file = project.study(
        "s.py",
        f"""
        @study.data(vectorized={vectorized})
        def draw(rng, reps=None): return {{"x": rng.random((reps, 3) if reps else 3)}}
        @study.method(vectorized=True)
        def spoils_block(data): data["x"] *= 0; return data["x"][:, 0]
        @study.method
        def spoils_one(data): data["x"][:] = 0; data.clear(); return 0
        @study.method
        def reads(data): return data["x"].min()
        @study.method(vectorized=True)
        def reads_block(data): return data["x"].min(axis=1)
        """,
    )
    table = twinsim.run(file, reps=200, cores=1).replicates
    assert (table[table.method.isin(["reads", "reads_block"])].estimate > 0).all()


@pytest.mark.parametrize("data", ["BUFFER", "BUFFER[:2]", "[BUFFER]"])
def test_a_draw_that_refills_one_buffer(project, data):
    file = project.study(
        "s.py",
        f"""
        BUFFER = np.zeros(3)
        @study.data
        def draw(rng): rng.random(out=BUFFER); return {data}
        @study.method
        def m(data): return np.sum(data)
        """,
    )
    assert twinsim.run(file, reps=500, cores=1).replicates.estimate.is_unique


def test_tunings_scopes_derived_measures_and_the_reference(project):
    file = project.study(
        "s.py",
        DRAW + ONE + "@study.method\ndef plain(data): return data[0]\n"
        "@study.method\ndef shifted(data, by, lambda_): return data[0] + by * lambda_[1]\n",
    )
    results = twinsim.run(
        file,
        {"n": [2, 3]},
        50,
        params={"lambda": [0, 10]},
        methods={"shifted": {"vary": {"by": [1, 2]}, "only": {"n": 3}}},
        derived={"n_bias": {"measure": "bias", "times": "n"}},
        reference="shifted",
    )
    table = (
        results.summary.fillna({"by": 0}).set_index(["measure", "n", "method", "by"]).sort_index()
    )
    bias = table.loc["bias"].value
    assert list(bias.index) == [
        (2, "plain", 0),
        (3, "plain", 0),
        (3, "shifted", 1),
        (3, "shifted", 2),
    ]
    assert bias[3, "shifted", 2] - bias[3, "plain", 0] == pytest.approx(20)
    scaled = table.loc["n_bias"].loc[3, ["value", "mcse"]].to_numpy()
    np.testing.assert_allclose(scaled, 3 * table.loc["bias"].loc[3, ["value", "mcse"]].to_numpy())
    assert list(table.loc["mse_difference"].index) == [(3, "plain", 0), (3, "shifted", 2)]
    assert results.replicates.by.isna().sum() == 100


def test_a_truth_from_the_data(project):
    file = project.study(
        "s.py",
        DRAW + "@study.estimand\ndef truth(data): return data[0]\n"
        "@study.method(vectorized=True)\ndef m(data): return data[:, 0] + 1\n",
    )
    found = values(twinsim.run(file, reps=300))
    assert (found["", "bias"], found["", "mse"]) == pytest.approx((1, 1))


def test_a_declared_infinite_variance_has_no_standard_error(project):
    exact = "@study.exact\ndef e(): return {'mse': 2, 'infinite_variance': ['mse']}\n"
    code = DRAW + ONE + exact + "@study.method\ndef k(data): return data[0]\n"
    table = python(project, code, "1").summary.query("method == 'k'").set_index("measure")
    assert table.mcse[["mse", "rmse", "variance"]].isna().all()
    assert table.mcse["bias"] > 0
    assert "infinite" in table.note["mse"]


def test_an_r_only_method_runs_on_the_data_of_pythons_methods(project):
    file = project.study(
        "s.py",
        """
        import pandas as pd
        @study.setup
        def setup(rng): return {"shift": rng.normal(size=2)}
        @study.data
        def draw(rng):
            arm = pd.Categorical(["low", "high"] * 3, ["low", "unused", "high"], ordered=True)
            return pd.DataFrame({"y": rng.normal(size=6), "arm": arm})
        @study.method
        def by_pandas(data, shift): return data.y[data.arm == "high"].mean() + shift[1]
        """,
    )
    r_file = project.write(
        "s.R",
        """
        by.tapply <- function(data, shift, labels) {
          stopifnot(is.ordered(data$arm), identical(levels(data$arm), labels))
          tapply(data$y, data$arm, mean)[[3]] + shift[2]
        }
        """,
    )
    params = {"labels": ["low", "unused", "high"]}
    results = twinsim.run(file, reps=40, r=r_file, methods=["by.tapply"], params=params)
    wide = results.replicates.pivot(index="replicate", columns="language", values="estimate")
    np.testing.assert_allclose(wide.python, wide.r, rtol=1e-12)
    assert set(results.crosscheck.verdict) == {"not checked"}


def test_python_methods_on_data_that_r_draws(project):
    file = project.study(
        "s.py",
        "@study.method\ndef m(data): return list(data.g.cat.categories).index('a') + data.x[0]\n",
    )
    r_file = project.write(
        "s.R",
        """
        draw <- function() data.frame(x = runif(2), g = factor(c("a", "b"), c("b", "a")))
        truth <- function() 1.5
        m <- function(data) 1 + data$x[1]
        """,
    )
    results = twinsim.run(file, reps=200, r=r_file, r_reps=200)
    assert list(results.crosscheck.verdict[:2]) == ["matches", "consistent"]
    assert results.replicates.estimate.is_unique


def test_an_r_only_study_keeps_any_r_object_and_is_reproducible(project):
    file = project.write(
        "s.R",
        """
        setup <- function(n) list(x = seq_len(n))
        draw <- function(x) list(model = y ~ x, frame = data.frame(x, y = 2 * x + rnorm(length(x))))
        truth <- function() 2
        exact <- function(n) list(bias = 0, variance = 12 / (n^3 - n))
        slope <- function(data) coef(lm(data$model, data$frame))["x"]
        """,
    )
    long, short = (twinsim.run(file, {"n": 5}, reps, cores=c) for reps, c in [(700, 2), (90, 1)])
    pd.testing.assert_frame_equal(long.replicates[:90], short.replicates, check_exact=True)
    assert long.replicates.estimate.is_unique
    assert long.crosscheck.verdict.iloc[-1] == "consistent"


def test_rs_own_functions_are_never_paired(project):
    file = project.study("s.py", DRAW + "@study.method\ndef median(data): return np.median(data)")
    results = twinsim.run(file, reps=5, r=project.write("s.R", "other <- function() 1"))
    assert set(results.summary.language) == {"python"}
    assert results.crosscheck.note[0] == "it exists only in Python"
