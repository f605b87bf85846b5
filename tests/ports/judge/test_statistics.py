import numpy as np
import pytest
from scipy import stats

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
