"""The paired differences that `better` adds to the summary, and the checks of its keys."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twinsim
from twinsim.errors import InputError
from twinsim.results.significance import side_of_nominal


def run(**config):
    study = twinsim.Study()

    @study.data
    def draw(rng):
        return rng.normal(size=2)

    @study.method
    def plain(data):
        return {"auc": data[0]}

    @study.method
    def shrunk(data, k):
        return {"auc": data[0] + 0.01 * (k + data[1])}

    @study.method
    def picky(data):
        return None if data[1] > 1 else {"auc": data[0] + 0.01 * data[1]}

    @study.measure
    def average(results):
        return results["auc"].mean()

    methods = {"shrunk": {"vary": {"k": [1, 2]}}}
    return twinsim.run(study, reps=200, cores=1, methods=methods, **config)


@pytest.fixture(scope="module")
def ranked():
    better = dict.fromkeys(["auc", "average", "percent"], "higher")
    return run(better=better, derived={"percent": {"measure": "auc", "times": 100}})


def row_of(results, measure, which):
    [row] = results.summary.query(f"measure == '{measure}' and {which}").itertuples()
    return row


def kept(results, which):
    return results.replicates.query(which).set_index("replicate")["auc"]


@pytest.mark.parametrize("which", ["k == 1", "k == 2", "method == 'picky'"])
def test_a_difference_and_its_error_against_scipy(ranked, which):
    gaps = (kept(ranked, which) - kept(ranked, "method == 'plain'")).dropna()
    row = row_of(ranked, "auc_difference", which)
    assert (row.value, row.mcse) == pytest.approx((gaps.mean(), stats.sem(gaps)))
    assert "`plain`" in row.note
    assert row_of(ranked, "percent_difference", which).mcse == pytest.approx(100 * row.mcse)


def test_bootstrapped_measures_are_paired_only_on_the_same_replicates(ranked):
    exact, resampled = (row_of(ranked, f"{m}_difference", "k == 1") for m in ("auc", "average"))
    assert resampled.value == pytest.approx(exact.value)
    # The error of an error from 400 resamples is 3.5%.
    assert resampled.mcse == pytest.approx(exact.mcse, rel=0.15)
    assert set(ranked.summary.query("measure == 'average_difference'")["method"]) == {"shrunk"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"better": {"acu": "higher"}}, r"better\.acu.*Did you mean `auc`"),
        ({"better": {"auc": "larger"}}, "higher.*lower"),
        ({"nominal": {"auc": float("nan")}}, r"nominal\.auc"),
        ({"nominal": {"coverage": 0.9}}, "`coverage`.*`alpha`"),
        ({"facet": ["kk"]}, "`kk`.*Did you mean `k`"),
        ({"x": "k", "facet": ["k"]}, "repeats `k`"),
        ({"x": "target"}, "only one.*per_component"),
    ],
)
def test_a_bad_key_is_refused_with_its_mend(config, message):
    with pytest.raises(InputError, match=message):
        run(**config)


@pytest.mark.parametrize("size_of_share", [1, 0.5])
def test_rare_false_discoveries_raise_no_more_false_alarms_than_promised(size_of_share):
    """A mean of shares that are mostly 0 has too small an error whenever it comes out low."""
    rng = np.random.default_rng(1)
    alarms = 0
    for _ in range(300):
        shares = size_of_share * (rng.random((10, 100)) < 0.05 / size_of_share)
        rows = {"value": shares.mean(axis=1), "mcse": stats.sem(shares, axis=1), "usable": 100}
        alarms += side_of_nominal(pd.DataFrame(rows), 0.05).any()
    assert alarms <= stats.binom.ppf(0.999, 300, 0.01)
