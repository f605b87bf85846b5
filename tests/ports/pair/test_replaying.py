"""Every R sampler against each way of drawing from its law in Python."""

import numpy as np
import pytest
from scipy import stats

from twinsim.ports.original.draws import DrawLog, Draws
from twinsim.ports.pair.pairing import FamilyPairing, Pairing, Supplier, Transpose
from twinsim.ports.pair.replaying import ReplayedCall
from twinsim.ports.samplers import Law

X = np.array([10.0, 20, 30, 40, 50])
P = [0.1, 0.2, 0.3, 0.15, 0.25]


def shuffled(rng, items):
    rng.shuffle(items)
    return items


def rvs(law):
    return lambda rng: law.rvs(size=4, random_state=rng)


PAIRS = {
    "rnorm(4, 1, 2)": [
        lambda rng: rng.normal(1, 2, 4),
        lambda rng: 1 + 2 * rng.standard_normal(4),
        lambda rng: [rng.normal(loc=1, scale=2) for _ in range(4)],
        lambda rng: 1 + 2 * rng.standard_normal(out=np.empty(4)),
        rvs(stats.norm(1, 2)),
    ],
    "stats::rnorm(4, 1:2, c(0, 1, 2, 3))": [lambda rng: rng.normal([1, 2, 1, 2], [0, 1, 2, 3])],
    "rnorm(3, do.call('rnorm', list(1)))": [lambda rng: rng.normal(rng.normal(), 1, 3)],
    "rlnorm(4, 1, 0.5)": [
        lambda rng: rng.lognormal(1, 0.5, 4),
        rvs(stats.lognorm(0.5, scale=np.e)),
    ],
    "runif(4, -1, 3)": [
        lambda rng: rng.uniform(-1, 3, 4),
        lambda rng: 4 * rng.random(4) - 1,
        rvs(stats.uniform(-1, 4)),
    ],
    "rexp(4, 2)": [
        lambda rng: rng.exponential(0.5, 4),
        lambda rng: rng.standard_exponential(4) / 2,
        rvs(stats.expon(scale=0.5)),
    ],
    "rgamma(4, 3, 2)": [lambda rng: rng.gamma(3, 0.5, 4), rvs(stats.gamma(3, scale=0.5))],
    "rgamma(2, c(0.5, 3), scale = 2)": [lambda rng: 2 * rng.standard_gamma([0.5, 3])],
    "rchisq(4, 5)": [lambda rng: rng.chisquare(5, 4), rvs(stats.chi2(5))],
    "rchisq(4, 5, ncp = 2)": [lambda rng: rng.noncentral_chisquare(5, 2, 4), rvs(stats.ncx2(5, 2))],
    "rt(4, 3)": [lambda rng: rng.standard_t(3, 4), rvs(stats.t(3))],
    "rt(4, 3, ncp = 1)": [rvs(stats.nct(3, 1))],
    "rf(4, 3, 7)": [lambda rng: rng.f(3, 7, 4), rvs(stats.f(3, 7))],
    "rf(4, 3, 7, 2)": [lambda rng: rng.noncentral_f(3, 7, 2, 4)],
    "rbeta(4, 2, 3)": [lambda rng: rng.beta(2, 3, 4), rvs(stats.beta(2, 3))],
    "rcauchy(4, 1, 2)": [lambda rng: 1 + 2 * rng.standard_cauchy(4), rvs(stats.cauchy(1, 2))],
    "rlogis(4, 1, 2)": [lambda rng: rng.logistic(1, 2, 4), rvs(stats.logistic(1, 2))],
    "rweibull(4, 1.5, 2)": [
        lambda rng: 2 * rng.weibull(1.5, 4),
        rvs(stats.weibull_min(1.5, scale=2)),
    ],
    "rpois(4, 3)": [lambda rng: rng.poisson(3, 4), rvs(stats.poisson(3))],
    "rpois(3, seq(0.1, 0.3, by = 0.1) * 9)": [lambda rng: rng.poisson([2.7, 1.8, 0.9])[::-1]],
    "rbinom(4, 9, 0.3)": [lambda rng: rng.binomial(9, 0.3, 4), rvs(stats.binom(9, 0.3))],
    "rbinom(4, 1, 0.3)": [rvs(stats.bernoulli(0.3))],
    "rbinom(4, 1:4, runif(4))": [lambda rng: rng.binomial([1, 2, 3, 4], rng.random(4))],
    "rgeom(4, 0.3)": [lambda rng: rng.geometric(0.3, 4) - 1, rvs(stats.geom(0.3, loc=-1))],
    "rnbinom(4, 3, 0.4)": [lambda rng: rng.negative_binomial(3, 0.4, 4), rvs(stats.nbinom(3, 0.4))],
    "rnbinom(4, size = 2, mu = 6)": [lambda rng: rng.negative_binomial(2, 0.25, 4)],
    "rhyper(4, 7, 5, 6)": [
        lambda rng: rng.hypergeometric(7, 5, 6, 4),
        rvs(stats.hypergeom(12, 7, 6)),
    ],
    "t(rmultinom(4, 9, c(1, 2, 1)))": [
        lambda rng: rng.multinomial(9, [0.25, 0.5, 0.25], 4),
        rvs(stats.multinomial(9, [0.25, 0.5, 0.25])),
    ],
    "g <- rgamma(3, 1:3); g / sum(g)": [lambda rng: rng.dirichlet([1, 2, 3])],
    "drop(rnorm(2) %*% chol(diag(2) + 1))": [
        lambda rng: rng.multivariate_normal([0, 0], np.eye(2) + 1, method="cholesky")
    ],
    "sample.int(6, 4, replace = TRUE)": [
        lambda rng: rng.integers(1, 7, 4),
        lambda rng: rng.integers(1, 6, size=4, endpoint=True),
        lambda rng: rng.choice(6, 4, p=[1 / 6] * 6) + 1,
        rvs(stats.randint(1, 7)),
    ],
    "sample(1:5 * 10, 1)": [
        lambda rng: rng.choice(X),
        lambda rng: X[rng.integers(5)],
        lambda rng: rng.choice(X, 1, replace=False),
    ],
    "sample(1:5 * 10)": [
        lambda rng: rng.permutation(X),
        lambda rng: X[rng.permutation(5)],
        lambda rng: rng.permuted(X),
        lambda rng: shuffled(rng, X.copy()),
        lambda rng: shuffled(rng, list(X)),
        lambda rng: rng.choice(X, 5, replace=False),
    ],
    "sample(1:5 * 10, 3)": [
        lambda rng: rng.choice(X, 3, replace=False),
        lambda rng: rng.permutation(X)[:3],
    ],
    "t(replicate(3, sample(1:5 * 10)))": [lambda rng: rng.permuted(np.tile(X, (3, 1)), axis=1)],
    "sample(1:5 * 10, 4, TRUE, c(2, 4, 6, 3, 5))": [lambda rng: rng.choice(X, 4, p=P)],
    "sample(1:5 * 10, 3, prob = c(2, 4, 6, 3, 5))": [lambda rng: rng.choice(X, 3, False, P)],
    "sample(c('a', 'b', 'c'), 4, TRUE)": [lambda rng: rng.choice(["a", "b", "c"], 4)],
}


@pytest.mark.parametrize(
    ("code", "port"),
    [
        pytest.param(code, port, id=f"{code} {at}")
        for code, ports in PAIRS.items()
        for at, port in enumerate(ports)
    ],
)
def test_replay_against_r(checked, code, port):
    result = checked(code, port, calls=30)
    assert result.verdict == "matches", result.note


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("rt(200, 3)", lambda rng: rng.standard_t(30, 200)),
        ("rpois(50, 3)", lambda rng: rng.poisson(4, 50)),
        ("rbinom(50, 9, 0.3)", lambda rng: rng.binomial(9, 0.7, 50)),
        ("rhyper(50, 7, 5, 6)", lambda rng: rng.hypergeometric(5, 7, 6, 50)),
        ("rgeom(50, 0.3)", lambda rng: rng.geometric(0.3, 50)),
        ("sample(6, 50, TRUE)", lambda rng: rng.integers(1, 6, 50)),
        ("sample(1:5 * 10, 99, TRUE, c(2, 4, 6, 3, 5))", lambda rng: rng.choice(X, 99)),
        ("sample(1:5 * 10, 99, TRUE)", lambda rng: rng.choice(X, 99, p=P)),
        ("sample(50)", lambda rng: rng.choice(50, 50) + 1),
        ("rmultinom(1, 99, c(1, 1, 1))", lambda rng: rng.multinomial(99, [0.1, 0.1, 0.1])),
    ],
)
def test_another_law_is_not_given_r_draws(checked, code, port):
    assert checked(code, port).verdict == "differs"


def test_recording_does_not_change_r_results(session, tmp_path):
    path = tmp_path / "all.R"
    path.write_text(f"f <- function() list({', '.join(f'{{{code}}}' for code in PAIRS)})")
    session.load(path)
    plain = session.call("run_routine", path, "f", {}, 5, "nothing")["value"]
    session.call("hook_samplers", 1)
    recorded = session.call("run_routine", path, "f", {}, 5, "sites")
    session.call("unhook_samplers")
    assert not recorded["unrecorded"]
    np.testing.assert_equal(recorded["value"], plain)


@pytest.mark.parametrize("turn", [None, Transpose(4, 5, 1), Transpose(3, 5, 2)])
def test_each_draw_is_used_once_and_then_fresh_ones(turn):
    recorded = 1000.0 + np.arange(20)
    calls = np.array([1]), np.array([0]), np.array([20])
    draw_log = DrawLog([Draws("rnorm", Law("normal"), recorded, *calls)])
    pairing = Pairing({"normal": FamilyPairing(transposes={-1: turn} if turn else {})})
    rng = ReplayedCall(Supplier(draw_log, pairing), {}).generator(np.random.SeedSequence(1))
    drawn = np.concatenate([rng.normal(size=size).ravel() for size in (3, (4, 2), 1, 30)])
    assert sorted(drawn[drawn > 100]) == list(recorded)
    assert np.unique(drawn).size == 42
