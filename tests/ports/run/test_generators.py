"""However a port comes by its generator, it gets R's draws; and RGenerator gives R's numbers."""

import copy
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng, normal
from scipy import stats

import twinsim
from twinsim.errors import InputError
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

OWN, OLD, FROZEN = np.random.default_rng(3), np.random.RandomState(3), stats.norm()
COV = np.array([[2, 0.9, 0], [0.9, 1, -0.3], [0, -0.3, 3]])


def reseeding():
    np.random.seed(1)
    return np.random.randn(30)


def by_helper():
    return np.append(OWN.normal(size=10), helper())


class Sampler:
    def __init__(self):
        self.rng = default_rng(5)

    def draw(self):
        return self.rng.normal(size=30)


def helper():
    return default_rng().normal(size=20)


@pytest.mark.parametrize(
    "port",
    [
        lambda: np.random.normal(size=30),
        lambda: normal(size=30),
        reseeding,
        by_helper,
        Sampler().draw,
        lambda source=OWN: source.normal(size=30),
        lambda: default_rng(42).normal(size=30),
        lambda: np.random.Generator(np.random.PCG64(1)).normal(size=30),
        lambda: np.random.RandomState(1).randn(30),
        lambda: OLD.normal(size=30),
        lambda: stats.norm.rvs(size=30),
        lambda: FROZEN.rvs(30),
        lambda: stats.norm.rvs(size=30, random_state=7),
        lambda seed: default_rng(seed).normal(size=30),
        lambda seed=None: default_rng(seed).normal(size=30),
        lambda random_state=0: np.random.RandomState(random_state).normal(size=30),
    ],
)
def test_any_numpy_generator_gets_r_draws_and_is_left_as_it_was(checked, port):
    before = np.random.get_state()[1].copy(), OWN.bit_generator.state
    result = checked("rnorm(30)", port, calls=30)
    assert result.verdict == "matches", result.note
    assert checked("rnorm(30) * 1.001", port).verdict == "differs"
    np.testing.assert_equal((np.random.get_state()[1], OWN.bit_generator.state), before)
    assert np.random.default_rng is default_rng


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("sample(9, 4, TRUE)", lambda: np.random.randint(1, 10, 4)),
        ("runif(4)", lambda: np.random.rand(4)),
        ("sample(1:9, 4)", lambda: pd.Series(range(1, 10)).sample(4).to_numpy()),
        ("sample(1:9, 4)", lambda: pd.Series(range(1, 10)).sample(4, random_state=1).to_numpy()),
    ],
)
def test_the_older_interface_against_r(checked, code, port):
    assert checked(code, port, calls=30).verdict == "matches"


def test_a_scipy_distribution_keeps_its_own_generator_after_a_check(checked):
    before = stats.logistic.random_state
    with_rng = lambda rng: stats.logistic.rvs(size=9, random_state=rng)  # noqa: E731
    for port in with_rng, lambda: stats.logistic.rvs(size=9):
        assert checked("rlogis(9)", port, calls=30).verdict == "matches"
        assert stats.logistic.random_state is before


def test_the_random_module_gets_a_repeatable_statistical_check(checked):
    port = lambda: [random.gauss(0, 1) for _ in range(30)]  # noqa: E731
    first, second = (checked("rnorm(30)", port, calls=30) for _ in range(2))
    assert (first.verdict, first.note) == ("consistent", second.note)
    assert "random module" in first.note


def test_one_seed_used_twice_does_not_pass_for_two(checked):
    port = lambda: default_rng(1).normal(size=9) - default_rng(1).normal(size=9)  # noqa: E731
    assert checked("rnorm(9) - rnorm(9)", port).verdict == "differs"


def test_a_replaced_seed_is_said(checked):
    result = checked("set.seed(1); rnorm(30)", reseeding, calls=30)
    assert "The seed set in R and in Python was replaced" in result.note
    assert "set in Python was replaced" in checked("rnorm(30)", by_helper, calls=30).note
    assert "seed" not in checked("rnorm(30)", lambda: normal(size=30), calls=30).note


def test_a_seed_that_only_one_side_takes(checked):
    seeded, plain = "set.seed(seed); rnorm(3)", "f <- function() rnorm(3)"
    assert checked(seeded, lambda rng: rng.normal(size=3), {"seed": 1}).verdict == "matches"
    port = lambda seed: default_rng(seed).normal(size=3)  # noqa: E731
    assert checked(plain, port, {"seed": 1}).verdict == "matches"


def test_a_library_that_draws_while_it_is_imported_is_not_the_port(project):
    project.write("noisy.py", "import numpy as np\nPROBE = np.random.default_rng(0).random()")
    project.write("a.R", "f <- function() rnorm(5)")
    project.write("a.py", "def f(rng):\n    import noisy\n    return rng.normal(size=5)")
    assert twinsim.check(project / "a.R", project / "a.py", calls=30).verdict == "matches"


def uniforms(seed, n):
    """R's own stream, made without R."""
    words = []
    for _ in range(675):
        words.append(seed := (69069 * seed + 1) % 2**32)
    bits = np.random.MT19937()
    bits.state = {"bit_generator": "MT19937", "state": {"key": np.uint32(words[51:]), "pos": 624}}
    return bits.random_raw(n) * 2.3283064365386963e-10


def test_a_given_seed_is_first_tried_as_it_is(checked):
    code, args = "set.seed(seed); runif(n)", {"n": 3, "seed": 123}
    result = checked(code, uniforms, args)
    assert (result.verdict, result.calls) == ("matches", 30)
    assert "seed as given" in result.note
    assert checked(code, lambda seed, n: uniforms(seed, n) * 1.001, args).verdict == "differs"
    assert checked(code, lambda seed, n: uniforms(123, n), args).verdict == "differs"
    assert checked("set.seed(7); runif(3)", lambda: uniforms(7, 3)).verdict == "matches"


@pytest.fixture(scope="module")
def with_packages():
    with RSession(RSpec(("MASS", "mvtnorm"))) as session:
        yield session


@pytest.mark.parametrize(
    ("code", "python"),
    [
        ("MASS::mvrnorm(6, 1:3, S)", "rng.multivariate_normal([1, 2, 3], S, 6)"),
        ("MASS::mvrnorm(1, 1:3, diag(3))", "np.random.multivariate_normal([1, 2, 3], np.eye(3))"),
        (
            "MASS::mvrnorm(6, 1:2, matrix(1, 2, 2))",
            "rng.multivariate_normal([1, 2], [[1, 1]] * 2, 6)",
        ),
        ("mvtnorm::rmvnorm(6, 1:3, S)", "stats.multivariate_normal([1, 2, 3], S).rvs(6)"),
        ("mvtnorm::rmvnorm(6, 1:3, S, 'chol')", "rng.multivariate_normal([1, 2, 3], S, 6)"),
    ],
)
def test_multivariate_normals_against_r(with_packages, code, python):
    options = {"args": {"S": COV}, "imports": ["scipy.stats"], "session": with_packages}
    assert twinsim.check(r_expr=code, py_expr=python, calls=30, **options).verdict == "matches"


def test_a_covariance_that_is_slightly_wrong_differs(with_packages):
    port = lambda rng, n, mu, cov: rng.multivariate_normal(mu, 1.01 * cov, n)  # noqa: E731
    args = {"n": 20, "mu": [0, 0, 0], "Sigma": COV}
    options = {"rename": {"Sigma": "cov"}, "session": with_packages}
    assert twinsim.check("MASS::mvrnorm", port, args=args, **options).verdict == "differs"


def test_r_generator_against_published():
    assert twinsim.RGenerator(123).normal(size=3).round(8).tolist() == [
        -0.56047565,
        -0.23017749,
        1.55870831,
    ]
    assert (twinsim.RGenerator(1, sample_kind="Rounding").permutation(5) + 1).tolist() == [
        2,
        5,
        4,
        3,
        1,
    ]


DRAWS = {
    "runif(3, 1, 2)": lambda rng: rng.uniform(1, 2, 3),
    "rexp(3, 4)": lambda rng: rng.exponential(1 / 4, 3),
    "rgamma(3, 1:3, 2)": lambda rng: rng.gamma([1, 2, 3], 0.5),
    "matrix(rnorm(6, 1), 2, byrow = TRUE)": lambda rng: rng.normal(1, size=(2, 3)),
    "rbinom(3, 9, 0.3)": lambda rng: rng.binomial(9, 0.3, 3),
    "rgeom(3, 0.3)": lambda rng: rng.geometric(0.3, 3) - 1,
    "rt(1, 4)": lambda rng: rng.standard_t(4),
    "rbeta(3, 2, 3)": lambda rng: stats.beta(2, 3).rvs(3, rng),
    "sample(6, 4, TRUE)": lambda rng: rng.integers(1, 7, 4),
    "sample(9)": lambda rng: rng.permutation(9) + 1,
    "sample(3, 2, prob = c(0.2, 0.5, 0.3))": lambda rng: rng.choice(
        [1, 2, 3], 2, False, [0.2, 0.5, 0.3]
    ),
    "t(rmultinom(2, 9, c(1, 2, 1)))": lambda rng: rng.multinomial(9, [0.25, 0.5, 0.25], 2),
    "MASS::mvrnorm(4, 1:3, S)": lambda rng: rng.multivariate_normal([1, 2, 3], COV, 4),
    "rpois(3, 40)": lambda rng: rng.poisson(40, 3),
}


def test_r_generator_against_r(with_packages, tmp_path):
    code = f"f <- function(S) {{ set.seed(123); list({', '.join(DRAWS)}) }}"
    (tmp_path / "f.R").write_text(code)
    with_packages.load(tmp_path / "f.R")
    expected = with_packages.call("call_script", tmp_path / "f.R", "f", {"S": COV})
    rng, other = twinsim.RGenerator(123), twinsim.RGenerator(123)
    for draw, in_r in zip(DRAWS.values(), expected, strict=True):
        np.testing.assert_allclose(draw(rng), in_r, rtol=1e-13)
        other.random()
    assert copy.deepcopy(rng).random() == pickle.loads(pickle.dumps(rng)).random() == rng.random()
    with pytest.raises(InputError, match="no sampler for `laplace`"):
        rng.laplace()


def test_a_port_with_an_r_generator_is_told_whether_it_gives_r_numbers(checked):
    def check(order):
        port = lambda seed: twinsim.RGenerator(seed, order).normal(size=(2, 3))  # noqa: E731
        return checked("set.seed(seed); matrix(rnorm(6), 2)", port, {"seed": 1}, calls=30)

    assert "seed as given" in check("F").note
    assert "With the seeds as they are, the two give different values" in check("C").note
