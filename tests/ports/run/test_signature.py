"""An argument of the port gets a generator only if it is one."""

import numpy as np
import pytest

from twinsim.errors import CodeError
from twinsim.ports import check

X = {"x": [2.5, 1, 4, 9]}


def test_the_range_of_scipys_iqr_is_no_generator(session):
    assert check("stats::IQR", "scipy.stats:iqr", args=X, session=session).verdict == "matches"


@pytest.mark.parametrize(
    "port",
    [
        lambda x, rng=(0, 1): np.ptp(x) * (rng[1] - rng[0]),
        lambda x, rng=None: np.subtract(*(rng or (x.max(), x.min()))),
        lambda x, rng=1: np.ptp(x) / rng,
        lambda x, rng=1.0: np.ptp(x) / rng,
        lambda x, rng=True: np.ptp(x) if rng is True else 0,
        lambda x, generator=None: 0 if generator else np.ptp(x),
        lambda x, generator=np.ptp: generator(x),
        lambda x, generator="range": {"range": np.ptp}[generator](x),
    ],
)
def test_an_argument_that_only_has_a_generators_name_keeps_its_default(checked, port):
    assert checked("diff(range(x))", port, X).verdict == "matches"


@pytest.mark.parametrize(
    "port",
    [
        lambda rng=None: rng.normal(size=3),
        lambda rng, /: rng.normal(size=3),
        lambda rng=np.random: rng.normal(size=3),
        lambda rng=7: np.random.default_rng(rng).normal(size=3),
        lambda rng=(0, 1), random_state=None: random_state.normal(*rng, size=3),
    ],
)
def test_a_true_generator_still_gets_rs_draws(checked, port):
    assert checked("rnorm(3)", port, calls=30).verdict == "matches"


def test_an_rng_with_no_default_is_given_a_value_or_explained(checked):
    def port(x, rng):
        return x[rng[0]]

    with pytest.raises(CodeError, match="--py-arg rng=CODE"):
        checked("x[2]", port, X)
    assert checked("x[2]", port, X, py_args={"rng": "[1]"}).verdict == "matches"
