import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twinsim.measures.moments import Moments


def features(x, y):
    return np.array([x, y, (x - x.mean()) ** 2, (y - y.mean()) ** 2])


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6), st.integers(0, 99))
def test_merged_parts_against_numpy_on_the_whole(sizes, seed):
    rng = np.random.default_rng(seed)
    parts = [rng.exponential(size=(2, size)) + rng.normal(0, 3) for size in [2, *sizes]]
    merged = sum((Moments.of(list(part), 2) for part in parts[1:]), Moments.of(list(parts[0]), 2))
    whole = features(*np.hstack(parts))
    assert merged.n == whole.shape[1]
    np.testing.assert_allclose(merged.mean, whole.mean(axis=1), rtol=1e-10)
    np.testing.assert_allclose(merged.comoment, np.cov(whole, ddof=0) * merged.n, 1e-8, 1e-8)
    assert merged.low.tolist() == whole[:2].min(axis=1).tolist()
    assert merged.high.tolist() == whole[:2].max(axis=1).tolist()


def test_a_large_mean_costs_no_digits():
    z = np.random.default_rng(1).normal(size=3000)
    far = Moments.of([z[:1000] + 1e6], 1) + Moments.of([z[1000:] + 1e6], 1)
    assert far.comoment[1, 1] == pytest.approx(Moments.of([z], 1).comoment[1, 1], rel=1e-8)


def test_a_replicate_counts_only_where_every_column_has_a_value():
    moments = Moments.of([np.array([1, np.nan, 3, 5]), np.array([2, 4, np.nan, 8])])
    assert (moments.n, moments.mean.tolist()) == (2, [3, 5])


def test_a_constant_has_no_variance_at_all():
    assert Moments.of([np.full(1000, 0.1)], 1).comoment.max() == 0
