"""The bootstrap resamples each replicate's rows as R's boot does, in bounded memory."""

import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twinsim
from twinsim import Study, fits

SCRIPT = Path(__file__).with_name("after.R")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_the_spread_of_a_mean_against_theory(rng):
    data = rng.exponential(size=(3, 20)) * [[1], [10], [100]]
    means = fits.bootstrap(rng, data, lambda d: d.mean(axis=1), 20_000)
    errors = data.std(axis=1) / 20**0.5
    assert (abs(means.mean(axis=1) - data.mean(axis=1)) < 4 * errors / 20_000**0.5).all()
    np.testing.assert_allclose(means.std(axis=1), errors, rtol=0.025)


def test_the_ratio_of_the_help_page_against_r(against_r, rng):
    answer = against_r.session.call("call_script", SCRIPT, "city_ratios", [4000])
    ours = fits.bootstrap(rng, answer["city"], lambda d: d["x"].sum(1) / d["u"].sum(1), 4000)
    assert stats.ks_2samp(ours, answer["ratios"]).pvalue > 1e-3


def test_fits_to_the_same_resamples_against_r(against_r, blocks, rng):
    """A factor keeps the order of its levels, and incomplete rows are resampled too."""
    frame = blocks.frames(blocks.make("missing", 1, n=200))[0]
    frame = frame.assign(g=pd.Categorical(frame["g"], ["c", "a", "b"]), row=range(200))

    def statistic(d):
        return {"rows": d["row"], "fit": fits.glm("event ~ x + g", d, "binomial")}

    found = fits.bootstrap(rng, frame, statistic, 3)
    for i, rows in enumerate(found["rows"].astype(int)):
        resample = frame.iloc[rows].reset_index(drop=True)
        assert resample["x"].isna().any()
        checked = against_r("glm", "event ~ x + g", resample, family="binomial")
        assert {key: values[i] for key, values in found["fit"]["ga"].items()} == checked["ga"]


def test_replicates_have_their_own_resamples_and_their_own_original(rng):
    def statistic(d, original):
        return {"rows": d["row"], "shift": d["y"].mean(axis=1) - original["y"].mean()}

    found = fits.bootstrap(
        rng, {"row": np.arange(30), "y": np.full((2, 30), [[1], [5]])}, statistic, 9
    )
    assert found["rows"].shape == (2, 9, 30)
    assert len(np.unique(found["rows"].reshape(18, 30), axis=0)) == 18
    assert not found["shift"].any()


def test_memory_does_not_grow_with_the_resamples(rng):
    data, peaks = {"x": np.arange(500.0), "y": rng.normal(size=(2, 500))}, []
    fits.lm("y ~ x", data)  # This loads what a first fit needs.
    for resamples in (600, 6000):
        tracemalloc.start()
        found = fits.bootstrap(rng, data, lambda d: fits.lm("y ~ x", d).coef["x"], resamples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(np.unique(found)) == 2 * resamples
    assert peaks[1] < 1.2 * peaks[0]


def rejections(d):
    return {"reject": fits.lm("y ~ g", d)["gb"]["p_value"] < 0.05, "share": (d["g"] == "b").mean(1)}


def test_a_failed_resample_is_nan_and_a_warning_for_its_replicate(rng):
    data = {"y": rng.normal(size=(2, 40)), "g": [["a", "b"] * 20, ["a"] * 39 + ["b"]]}
    with pytest.warns(fits.FitWarning, match=r"failed in some .*replicates: 1\)") as caught:
        found = fits.bootstrap(rng, data, rejections, 400)
    assert [(each.category, each.filename) for each in caught] == [(fits.FitWarning, __file__)]
    assert np.isnan(found["reject"]).mean(axis=1) == pytest.approx([0, (39 / 40) ** 40], abs=0.08)
    assert np.nanmin(found["share"]) > 0


def test_other_warnings_are_passed_on(rng):
    def statistic(d):
        warnings.warn("odd", stacklevel=1)
        return d.sum(axis=1)

    with pytest.warns(UserWarning, match="odd"):
        fits.bootstrap(rng, [1, 2, 3], statistic, 5)


def test_a_study_files_the_warning_under_its_replicate():
    study = Study("Rare levels")

    @study.data(vectorized=True)
    def draw(rng, reps):
        rare = rng.choice([1, 20], (reps, 1))
        return {"y": rng.normal(size=(reps, 40)), "g": np.where(np.arange(40) < rare, "b", "a")}

    @study.method(vectorized=True)
    def resampled(rng, data):
        return {"lost": np.isnan(fits.bootstrap(rng, data, rejections, 30)["share"]).sum(axis=1)}

    table = twinsim.run(study, reps=16, cores=1).replicates
    warned = table["message"].str.contains("failed in some resamples", na=False)
    assert 0 < warned.sum() < 16
    assert (warned == (table["lost"] > 0)).all()


@pytest.mark.parametrize(
    ("data", "statistic", "resamples", "words"),
    [
        ([1, 2, 3], np.mean, 5, "a value for each"),
        ([1, 2, 3], np.sort, 0, "`B` must be"),
        ({"x": [1, 2], "y": [1, 2, 3]}, np.sort, 5, "one shape"),
    ],
)
def test_slips_are_refused(rng, data, statistic, resamples, words):
    with pytest.raises(fits.FitRefusal, match=words):
        fits.bootstrap(rng, data, statistic, resamples)
