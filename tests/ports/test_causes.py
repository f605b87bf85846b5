"""Small differences in law are found, and a cause is named only if the code has it."""

import numpy as np
import pytest
from scipy import stats


@pytest.mark.parametrize(
    ("code", "port", "cause"),
    [
        ("29 / rchisq(20, 29)", lambda rng: 30 / rng.chisquare(30, 20), "30 degrees of freedom"),
        ("rt(20, 10)", lambda rng: rng.standard_t(11, 20), "t(11), and R's rt from t(10)"),
        ("rbinom(50, 9, 0.3)", lambda rng: rng.binomial(9, 0.302, 50), "binomial(9, 0.302)"),
        ("sample(100, 50, TRUE)", lambda rng: rng.integers(1, 100, 50), "among 99 values"),
        (
            "sample(2, 50, TRUE, c(3, 7))",
            lambda rng: rng.choice([1, 2], 50, p=[0.31, 0.69]),
            "weights",
        ),
    ],
)
def test_laws_that_differ_slightly(checked, code, port, cause):
    result = checked(code, port)
    assert result.verdict == "differs"
    assert cause in result.cause


def test_another_route_to_one_law_is_consistent(checked):
    result = checked("rbinom(20, 9, 0.3)", lambda rng: 9 - rng.binomial(9, 0.7, 20), calls=300)
    assert result.verdict == "consistent"


def test_two_exact_tests_with_like_p_values_differ(checked):
    port = lambda rng: stats.wilcoxon(rng.normal(size=12), rng.normal(0.4, 1, 12)).pvalue  # noqa: E731
    assert checked("wilcox.test(rnorm(12), rnorm(12, 0.4))$p.value", port).verdict == "differs"


def test_a_chain_with_the_right_law_and_wrong_steps_differs(checked):
    def port(rng):
        x = [rng.normal()]
        for z in rng.normal(size=19):
            x.append(0.52 * x[-1] + np.sqrt(1 - 0.52**2) * z)
        return x

    code = "x <- rnorm(1); for (z in rnorm(19)) x <- c(x, x[length(x)] / 2 + sqrt(0.75) * z); x"
    assert checked(code, port).verdict == "differs"


def p_value(x):
    return stats.t.sf(x.mean() / x.std(), 4)


def permutation_p(rng, x):
    return np.mean([rng.permutation(x)[:3].sum() >= x[:3].sum() for _ in range(50)])


def logistic(x):
    y, b = x > np.array([5, 5, 3, 7, 5]), 0.0
    for _ in range(30):
        p = 1 / (1 + np.exp(-b * x))
        b += x @ (y - p) / (x**2 @ (p * (1 - p)))
    return 1 / np.sqrt(x**2 @ (p * (1 - p)))


X = [4.1, 5.2, 3.9, 6.0, 4.7]


@pytest.mark.parametrize(
    ("code", "port", "x", "cause"),
    [
        ("pt(-mean(x) / sd(x), 4)", p_value, X, "ddof=1"),
        (
            "eigen(cov(cbind(x, x^2)))$vectors",
            lambda x: -np.linalg.eigh(np.cov(x, x**2))[1][:, ::-1] * [-1, 1],
            X,
            "--up-to-sign",
        ),
        (
            "mean(replicate(50, sum(sample(x)[1:3]) >= sum(x[1:3])))",
            permutation_p,
            [0.1, 0.2, 0.3, 0.4, 0.1, 0.2, 0.3, 0.5],
            "ties decided by rounding",
        ),
        (
            "rank(x)",
            lambda x: x.argsort().argsort() + 1,
            [1, 2, 2, 2, 2, 3],
            "the handling of ties",
        ),
        (
            "y <- x > c(5, 5, 3, 7, 5); coef(summary(glm(y ~ 0 + x, binomial)))[2]",
            logistic,
            X,
            "stop at different points",
        ),
        ("sum(x$a) / nrow(x)", lambda x: x["a"].mean(), {"a": [1, 2]}, "x=@data.csv"),
    ],
)
def test_causes_that_are_tested(checked, code, port, x, cause):
    result = checked(code, port, {"x": x})
    assert result.verdict == "differs"
    assert cause in result.cause


@pytest.mark.parametrize(
    ("code", "port", "blamed"),
    [
        ("sum(x) / 5", lambda x: x.sum() / 4, "ddof"),
        ("var(x) / 5", lambda x: x.var(ddof=1) / 4, "ddof"),
        ("x[x > 5]", lambda x: x.max(), "ranges"),
        ("mean(x)", lambda x: x.mean() + 1, "indices"),
        ("mean(x)", lambda x: x.mean() * 1.4826, "mad"),
        ("mean(x)", lambda x: np.nan, "na.rm"),
        ("mean(x)", lambda x: x.mean() + 1e-6, "fits"),
        ("f <- function(x, k = 2) x", lambda x, k=3: x + 0.5, "default"),
    ],
)
def test_no_cause_is_named_that_the_code_lacks(checked, code, port, blamed):
    result = checked(code, port, {"x": X})
    assert result.verdict == "differs"
    assert blamed not in result.note
