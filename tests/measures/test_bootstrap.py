"""Robust measures, and errors from resamples."""

import numpy as np
import pytest
from scipy import stats

from twinsim.measures import bootstrapped, robust


def test_error_of_a_median_against_theory():
    rng, n = np.random.default_rng(1), 1000
    draws = ({"estimate": rng.normal(size=n), "truth": np.array(0.0)} for _ in range(50))
    errors = [robust("median_bias", columns, 0.05, rng).mcse for columns in draws]
    assert np.mean(errors) == pytest.approx(np.sqrt(np.pi / 2 / n), rel=0.1)


def test_a_truth_that_varies_adds_no_spread():
    rng = np.random.default_rng(1)
    truth, error = rng.normal(0, 100, 500), rng.normal(size=500)
    found = robust("robust_sd", {"estimate": truth + error, "truth": truth}, 0.05, rng)
    assert found.value == pytest.approx(stats.median_abs_deviation(error, scale="normal"))


def test_no_error_where_many_resamples_give_no_value():
    resampled = np.r_[np.arange(300.0), np.full(100, np.nan)]
    found = bootstrapped(1.0, resampled, 50)
    assert np.isnan(found.mcse)
    assert "100 of 400" in found.note
