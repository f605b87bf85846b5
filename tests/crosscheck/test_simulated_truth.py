"""A truth that draws random numbers is held to its own noise: no more, and no less."""

import pytest

STUDY = """
import random
from numpy.random import default_rng

@study.setup
def setup(rng): return {"level": rng.random(999).mean()}
@study.data
def draw(rng): return {"x": rng.normal(size=4), "w": rng.random(4)}
@study.method
def m(data): return 0
@study.estimand
"""
# Each is about the mean of the square of x[1] + Z, which is x[1]^2 + 1.
EXACT = "data['x'][0] ** 2 + 1", "data$x[1]^2 + 1"
IN_R = "mean((data$x[1] + rnorm(4000))^2)"
IN_PYTHON = "((data['x'][0] + {}.normal(size=4000)) ** 2).mean()"


def of_data(truth_row, python, r):
    return truth_row(f"{STUDY}def truth(data): return {python}", f"truth <- function(data) {r}")


@pytest.mark.parametrize(
    ("python", "r"),
    [
        (EXACT[0], IN_R),
        (EXACT[0], f"{{ set.seed(1); {IN_R} }}"),
        (IN_PYTHON.format("np.random"), EXACT[1]),
        (IN_PYTHON.format("default_rng(1)"), EXACT[1]),
        (IN_PYTHON.format("np.random.default_rng()"), IN_R.replace("4000", "2000")),
    ],
)
def test_a_simulated_truth_of_the_data_passes_if_right_and_differs_if_wrong(truth_row, python, r):
    right = of_data(truth_row, python, r)
    assert right["verdict"] == "consistent", right["note"]
    assert "would have found" in right["note"]
    assert of_data(truth_row, f"{python} + 0.3", r)["verdict"] == "differs"


@pytest.mark.parametrize(
    ("python", "r", "verdict"),
    [
        # Wrong by nothing on average, and wrong in few replicates.
        ("-data['x'][0]", "mean(data$x[1] + rnorm(999))", "differs"),
        ("min(data['x'][0], 2)", "mean(data$x[1] + rnorm(9999))", "differs"),
        # A biased simulation, and an event that is too rare to be seen.
        ("data['x'][0] + 1.6448536", "quantile(data$x[1] + rnorm(200), 0.95)[[1]]", "consistent"),
        ("1e-9 * data['w'][0]", "mean(runif(99) < 1e-9 * data$w[1])", "inconclusive"),
        ("data['x'][0] + random.Random(1).gauss(0, 0.01)", "data$x[1]", "inconclusive"),
        ("data['x'][0]", "{ runif(1); data$x[1] + 0.5 }", "differs"),
        ("data['x'][0]", "mean(data[1, 'x'] + rnorm(99) + NA)", "differs"),
    ],
)
def test_awkward_simulations(truth_row, python, r, verdict):
    found = of_data(truth_row, python, r)
    assert found["verdict"] == verdict, found["note"]


@pytest.mark.parametrize(
    ("python", "r", "verdict"),
    [
        ("(): return default_rng(1).random(999).mean()", "0.5", "consistent"),
        ("(): return np.random.rand(999).mean()", "0.5", "consistent"),
        ("(): return 0.5", "mean(runif(1000))", "consistent"),
        ("(): return 0.55", "mean(runif(1000))", "differs"),
        ("(level): return level", "0.5", "inconclusive"),
        ("(): return 0.501", "0.5", "differs"),
    ],
)
def test_a_constant_truth(truth_row, python, r, verdict):
    found = truth_row(f"{STUDY}def truth{python}", f"truth <- function() {r}")
    assert found["verdict"] == verdict


@pytest.mark.parametrize(("slip", "verdict"), [("", "consistent"), (" + 0.001", "differs")])
def test_one_targets_noise_excuses_no_other(truth_row, slip, verdict):
    python = "def truth(data): return {'a': data['x'][0], 'b': data['x'][1]}"
    r = f"truth <- function(data) list(a = data$x[1] + mean(rnorm(99)), b = data[2, 'x']{slip})"
    assert truth_row(STUDY + python, r)["verdict"] == verdict
