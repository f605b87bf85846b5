"""A vector's error in two parts, and its tests counted apart for true and false nulls."""

import numpy as np
import pytest
from scipy.special import ndtr

import twinsim
from twinsim.crosscheck.assessment import assess
from twinsim.figures.view import View
from twinsim.measures import split_error
from twinsim.report.findings import general


def run(length=20, reps=500, **config):
    study = twinsim.Study()

    @study.estimand
    def truth(effects):
        return 2.0 * (np.arange(length) < effects)

    @study.data(vectorized=True)
    def draw(rng, reps, effects):
        return truth(effects) + rng.normal(size=(reps, length))

    @study.method(vectorized=True)
    def raw(data):
        return {"estimate": data, "p_value": ndtr(-data)}

    @study.method(vectorized=True)
    def bold(data):
        return {"estimate": data / 2, "p_value": ndtr(-data) / 2}

    return twinsim.run(study, {"effects": [0, 5]}, reps=reps, cores=1, **config)


@pytest.fixture(scope="module")
def results():
    return run()


def rows_of(results, effects, method):
    return results.summary.query("effects == @effects and method == @method").set_index("measure")


def test_the_parts_of_the_error_and_the_rates_against_theory(results):
    rows = rows_of(results, 5, "bold")
    expected = {"squared_bias": 5 / 20, "variance": 0.25, "rejection_of_nulls": 0.1}
    expected["rejection_of_non_nulls"] = ndtr(2 - 1.28155)
    for name, value in expected.items():
        assert abs(rows.loc[name, "value"] - value) < 4 * rows.loc[name, "mcse"] < 0.04
    parts = rows.loc[["squared_bias", "variance"], "value"]
    assert parts.sum() == pytest.approx(rows.loc["mse", "value"])


@pytest.mark.parametrize("bias", [0, 0.3])
def test_the_errors_of_the_parts_against_their_spread(bias):
    rng = np.random.default_rng(1)
    runs = [split_error(rng.normal(bias, 1, (100, 8))) for _ in range(1000)]
    for name, truth in (("squared_bias", bias**2), ("variance", 1)):
        values, errors = np.array([run[name][:2] for run in runs]).T
        assert abs(values.mean() - truth) < 4 * values.std() / 1000**0.5
        assert 0.9 < errors.mean() / values.std() < 1.25


def test_a_small_squared_bias_is_not_found_to_differ_from_its_exact_value():
    """Where the simulated bias comes out near 0, its error is far too small."""
    rng = np.random.default_rng(1)
    row = {"exact": 0.2**2, "measure": "squared_bias"}
    parts = [split_error(rng.normal(0.2, 1, (100, 2)))["squared_bias"] for _ in range(500)]
    assert "differs" not in {assess(row, each, 1e-4).verdict for each in parts}
    assert {assess(row | {"exact": 50}, each, 1e-4).verdict for each in parts} == {"differs"}


def test_a_long_vector_is_split_only_if_the_config_asks(tmp_path):
    assert "squared_bias" not in set(run(200, store=tmp_path).summary["measure"])
    results = run(200, show=["squared_bias", "variance"], store=tmp_path)
    assert rows_of(results, 5, "bold").loc["squared_bias", "value"] == pytest.approx(
        0.025, abs=0.002
    )
    assert "components" not in results.replicates


def test_a_mixed_rate_says_so_and_gives_way_to_its_parts(results):
    assert "mixes true and false nulls" in rows_of(results, 5, "raw").loc["rejection", "note"]
    assert "mixes" not in rows_of(results, 0, "raw").loc["rejection", "note"]
    view = View(results)
    assert "rejection" not in view.main_measures
    briefs = {finding.measure: finding.brief for finding in general(view)}
    assert "`bold` is above 0.05 in both" in briefs["rejection_of_nulls"]
    # `bold` finds more, but only by rejecting too many true nulls.
    assert briefs["rejection_of_non_nulls"].endswith("for `raw`.")
