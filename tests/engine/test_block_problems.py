"""A block's failures and warnings are counted as a loop counts them, or marked as lower bounds."""

import warnings

import numpy as np
import pytest

import twinsim
from twinsim import Study, fits


def with_data():
    study = Study()

    @study.data(vectorized=True)
    def draw(rng, reps):
        arm = np.where(rng.random((reps, 8)) < 0.25, "b", "a")
        return {"y": rng.normal(size=(reps, 8)), "arm": arm}

    @study.method(vectorized=True)
    def facts(data):
        return {"estimate": data["y"].mean(axis=1), "in_b": (data["arm"] == "b").sum(axis=1)}

    return study


def run(study, reps=256):
    """Return the facts of each replicate, and the replicates and first summary row of `m`."""
    results = twinsim.run(study, reps=reps, cores=1)
    facts, own = (
        results.replicates.query(f"method == '{k}'").reset_index() for k in ("facts", "m")
    )
    return facts, own, results.summary.query("method == 'm'").iloc[0]


def intercepts(data, rows):
    fit = fits.lm("y ~ arm", {name: values[rows] for name, values in data.items()})
    return fit["(Intercept)"]["estimate"]


@pytest.mark.parametrize("order", ["subset", "reversed", "sorted"])
def test_a_failed_fit_of_other_rows_fails_its_own_replicate(order):
    study = with_data()

    @study.method(vectorized=True)
    def m(data):
        means = data["y"].mean(axis=1)
        rows = {
            "subset": np.flatnonzero(means > 0),
            "reversed": np.arange(len(means))[::-1],
            "sorted": np.argsort(means),
        }[order]
        assert len(rows)  # A part of the block may have nothing to fit.
        means[rows] = intercepts(data, rows) > 0
        return means

    facts, own, row = run(study)
    expected = (facts["in_b"] == 0) & ((facts["estimate"] > 0) | (order != "subset"))
    assert expected.sum() > 5
    assert list(own["status"] == "failed") == list(expected) == list(own["estimate"].isna())
    assert (row["failed"], row["undefined"], row["warned"]) == (expected.sum(), 0, 0)
    assert "bound" not in row["note"]


def resampled(layout):
    """A bootstrap that also tells, from `fit.failed`, which replicates had a failed fit."""

    def m(data, rng, reps):
        count, rows = 3, np.arange(reps)[:, None]
        if layout == "by resample":
            picks = rng.integers(8, size=(count, reps, 8))
            samples = {k: v[rows, picks].reshape(-1, 8) for k, v in data.items()}
            failed = fits.lm("y ~ arm", samples).failed.reshape(count, reps).T
        else:
            random = np.random.randint if layout == "global" else rng.integers
            picks = random(8, size=(reps, count * 8))
            samples = {k: v[rows, picks].reshape(-1, 8) for k, v in data.items()}
            failed = fits.lm("y ~ arm", samples).failed.reshape(reps, count)
        return {"estimate": picks.sum(axis=-1).reshape(-1, reps).sum(axis=0), "lost": failed.sum(1)}

    return m


@pytest.mark.parametrize("layout", ["by replicate", "by resample"])
def test_a_bootstraps_warnings_reach_their_replicates_and_change_no_draw(layout):
    loud, quiet = with_data(), with_data()
    loud.method(vectorized=True)(resampled(layout))

    @quiet.method(vectorized=True)
    def m(data, rng, reps):
        with warnings.catch_warnings(action="ignore"):
            return resampled(layout)(data, rng, reps)

    (_, own, row), (_, same, _) = run(loud), run(quiet)
    assert 20 < (own["lost"] > 0).sum() == row["warned"] < 200
    assert list(own["message"] != "") == list(own["lost"] > 0)
    assert "bound" not in row["note"]
    assert own[["estimate", "lost"]].equals(same[["estimate", "lost"]])


def test_counts_are_marked_where_the_draws_cannot_be_given_again():
    study = with_data()
    study.method(vectorized=True)(resampled("global"))
    _, own, row = run(study)
    assert 0 < row["warned"] < (own["lost"] > 0).sum()
    assert "`warned` is a lower bound" in row["note"]
    assert "`failed` is a lower bound" in row["note"]


def test_a_fit_in_order_costs_one_small_call_for_a_block():
    study, sizes = with_data(), []

    @study.method(vectorized=True)
    def m(data, reps):
        sizes.append(reps)
        return intercepts(data, slice(None))

    facts, _, row = run(study)
    assert row["failed"] == (facts["in_b"] == 0).sum() > 0
    assert sizes[sizes.index(256) :] == [256, row["failed"]]


def test_a_filter_that_ignores_all_warnings_hides_no_failure():
    study = with_data()

    @study.method(vectorized=True)
    def m(data):
        return intercepts(data, slice(None)) > 0

    with warnings.catch_warnings(action="ignore"):
        facts, _, row = run(study)
    assert row["failed"] == (facts["in_b"] == 0).sum() > 0


@pytest.mark.parametrize(
    "harmless",
    [
        lambda k: np.where(k > 0, 1 / k, 0),
        lambda k: np.nan_to_num(np.nanmean(np.where(k > 0, k, np.nan)[:, None], axis=1)),
    ],
)
def test_a_numpy_warning_costs_no_call_and_its_count_is_marked(harmless):
    def calls(function):
        study, sizes = with_data(), []

        @study.method(vectorized=True)
        def m(data, reps):
            sizes.append(reps)
            return function((data["arm"] == "b").sum(axis=1))

        return run(study, 1024)[2], sizes

    (row, sizes), (silent, fewest) = calls(harmless), calls(np.abs)
    assert sizes == fewest
    assert row["warned"] == 3  # once in each block
    assert "`warned` is a lower bound" in row["note"]
    assert (silent["warned"], silent["note"]) == (0, "")


def test_ones_own_warning_is_located_beside_numpys():
    study = with_data()

    @study.method(vectorized=True)
    def m(data):
        in_b = (data["arm"] == "b").sum(axis=1)
        if (in_b > 4).any():
            warnings.warn("crowded", stacklevel=1)
        return np.where(in_b > 0, 1 / in_b, 0)

    facts, own, row = run(study)
    assert list(own["message"].str.contains("crowded")) == list(facts["in_b"] > 4)
    assert 0 < (facts["in_b"] > 4).sum() < row["warned"] <= (~facts["in_b"].between(1, 4)).sum()
    assert "`warned` is a lower bound" in row["note"]
