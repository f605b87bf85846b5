import numpy as np
import pytest
from scipy import stats

from twinsim.compare.equality import compare
from twinsim.ports.judge.features import Feature
from twinsim.ports.judge.statistics import Sample

VALUE = Feature("value", "")


def sample_of(python, r, coupled):
    sample = Sample(1e-9, coupled)
    for pair in zip(python, r, strict=True):
        sample.add(*({VALUE: (x, 0.0)} for x in pair))
    return sample


def test_rank_sum_with_ties_against_scipy():
    rng = np.random.default_rng(1)
    python, r = rng.poisson(3, 60), rng.poisson(4.5, 60)
    expected = stats.mannwhitneyu(python, r, use_continuity=False).pvalue
    sample = sample_of(python, r, False)
    assert sample.strongest().p == pytest.approx(sample.tests * expected)


@pytest.mark.parametrize("correlation", [-1, 0, 0.99])
def test_false_alarms_against_theory(correlation):
    rng, alarms = np.random.default_rng(2), 0
    for _ in range(400):
        z, noise = rng.normal(size=(2, 40))
        other = correlation * z + np.sqrt(1 - correlation**2) * noise
        alarms += sample_of(np.exp(5 * z), np.exp(5 * other), True).strongest().p < 0.05
    assert alarms <= stats.binom.ppf(0.999, 400, 0.05)


@pytest.mark.parametrize("coupled", [False, True])
def test_false_alarms_on_counts_against_theory(coupled):
    rng = np.random.default_rng(4)
    samples = (sample_of(*rng.poisson(40, (2, 120)) / 7, coupled) for _ in range(300))
    assert sum(x.strongest().p < 0.05 for x in samples) <= stats.binom.ppf(0.999, 300, 0.05)


def test_the_stated_shift_is_found_about_four_times_in_five():
    rng, found = np.random.default_rng(3), 0
    for _ in range(100):
        python, r = rng.normal(size=(2, 120))
        (sample := sample_of(python, r, False)).strongest()
        shift = sample.detectable(VALUE, 1e-3)
        found += sample_of(python + shift, r, False).strongest().p < 1e-3
    assert 62 <= found <= 95


def test_tolerance_is_per_element_with_just_enough_digits():
    r = np.arange(1.0, 1001)
    result = compare(np.where(r == 500, 500.000002, r), r)
    assert (result.compared, result.unequal, result.first) == (1000, 1, (499,))
    assert result.shown == "Python gives 500.000002, R gives 500"
    assert result.passing_tolerance == 1e-8
    assert compare([np.nan, 1], [np.nan, 1 + 1e-10]).unequal == 0


@pytest.mark.parametrize(
    ("python", "r", "unequal"),
    [
        ([0.4, 0.2, 0.0], [0.4, 0.2, 2.3e-36], 1),
        ([0.4, 0.2, 1e-13], [0.4, 0.2, 2.3e-19], 1),
        ([0.4, 0.2, 2.0**-53], [0.4, 0.2, 2.0**-52], 0),
        ([0.4, -0.2, 1.3e-17], [0.4, -0.2, -2.9e-17], 0),
        ([10_000_000_001], [10_000_000_000], 1),
        ([1e15 + 1], [1e15], 0),
    ],
)
def test_small_and_whole_values_without_running_the_code_again(python, r, unequal):
    assert compare(python, r).unequal == unequal


def test_a_wider_tolerance_allows_what_it_does_to_a_far_tail_and_no_more():
    z = np.array([0.3, 1, 1.5, 12])
    r = stats.norm.sf(z)
    near = np.where(z > 9, stats.norm.sf(z * (1 + 5e-5)), r)
    assert (compare(near, r, 1e-4).unequal, compare(near, r, 1e-4).excused) == (0, 1)
    assert compare(np.where(z > 9, 2 * r, r), r, 1e-4).unequal == 1
