from functools import partial

import numpy as np
import pytest
from scipy import stats

from twinsim.compare.equality import compare
from twinsim.compare.noise import Noise

X = np.random.default_rng(1).normal(size=1000)


def test_tolerance_is_per_element_with_just_enough_digits():
    r = np.arange(1.0, 1001)
    result = compare(np.where(r == 500, 500.000002, r), r)
    assert (result.compared, result.unequal, result.first) == (1000, 1, (499,))
    assert result.shown == "Python gives 500.000002, R gives 500"
    assert "1e-08" in result.advice
    assert compare([np.nan, 1], [np.nan, 1 + 1e-10]).unequal == 0


@pytest.mark.parametrize(
    ("python", "r", "tolerance", "unequal"),
    [
        (1e9 + X + 0.5, 1e9 + X, 1e-9, 1000),
        (1e9 + X + 1e-4, 1e9 + X, 1e-9, 1000),
        (1e9 + X + 0.5, 1e9 + X, 1e-6, 1000),
        (np.nextafter(1e9 + X, 0), 1e9 + X, 1e-9, 0),
        ([1e9 + 0.75], [1e9 + 0.25], 1e-9, 1),
        ([1e9 + 0.75], [1e9 + 0.25], 1e-6, 0),
        (np.append(X, 1e20 * (1 + 1e-10)), np.append(X, 1e20), 1e-9, 0),
        ([1.000003, 0.999998], [0.999998, 0.999996], 1e-4, 0),
        ([10_000_000_001], [10_000_000_000], 1e-4, 1),
        ([1e15 + 1], [1e15], 1e-9, 0),
    ],
)
def test_size_hides_no_mistake_and_accuses_no_rounding(python, r, tolerance, unequal):
    assert compare(python, r, tolerance).unequal == unequal


def test_the_tolerance_that_is_advised_does_pass():
    python, r = 1e3 + 1e-3 * X + 3e-5, 1e3 + 1e-3 * X
    advised = float(compare(python, r).advice.split()[-3])
    assert not compare(python, r, advised).unequal
    assert compare(python, r, advised / 10).unequal


def without_noise(python, r, tolerance=1e-9):
    noise = Noise(tolerance, r_values=np.array(r))
    return compare(python, r, tolerance, partial(noise.excused, ""))


@pytest.mark.parametrize(
    ("python", "r", "unequal"),
    [
        (0.0, 2.3e-36, 1),
        (1e-13, 2.3e-19, 1),
        (1e-13, 0.0, 1),
        (2.0**-53, 2.0**-52, 0),
        (1.3e-17, -2.9e-17, 0),
    ],
)
def test_small_values_without_running_the_code_again(python, r, unequal):
    assert without_noise([0.4, 0.2, python], [0.4, 0.2, r]).unequal == unequal


def test_a_wider_tolerance_allows_what_it_does_to_a_far_tail_and_no_more():
    z = np.array([0.3, 1, 1.5, 12])
    r = stats.norm.sf(z)
    near = without_noise(np.where(z > 9, stats.norm.sf(z * (1 + 5e-5)), r), r, 1e-4)
    assert (near.unequal, near.excused) == (0, 1)
    assert without_noise(np.where(z > 9, 2 * r, r), r, 1e-4).unequal == 1
    assert without_noise(1e9 + X + 0.5, 1e9 + X, 1e-6).unequal == 1000
