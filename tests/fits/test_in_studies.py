"""The engine files a fit's problems under their replicates, and the examples agree with R."""

import re

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim import Study, fits
from twinsim.bundled import ROOT
from twinsim.config import read_config
from twinsim.errors import CodeError


def with_data():
    study = Study("Troubled fits")

    @study.data(vectorized=True)
    def draw(rng, reps):
        return {"x": rng.normal(size=(reps, 6)), "y": rng.poisson(3, (reps, 6)) - 1}

    return study


def test_problems_reach_their_replicates_without_halving_the_block(tmp_path):
    study, sizes = with_data(), tmp_path / "sizes"

    @study.method(vectorized=True)
    def lowest(data):
        return data["y"].min(axis=1)

    @study.method(vectorized=True)
    def rate(data, reps):
        with sizes.open("a") as file:
            print(reps, file=file)
        # Half a count makes a warning, and a negative one an error.
        counts = data["y"] + 0.5 * (data["y"].min(axis=1, keepdims=True) == 0)
        fit = fits.glm("y ~ x", {"x": data["x"], "y": counts}, family="poisson")
        return {"rejected": fit["x"]["p_value"] < 0.05}

    results = twinsim.run(study, reps=256, cores=1)
    table = results.replicates
    lowest_values = table.query("method == 'lowest'")["estimate"].to_numpy()
    rates = table.query("method == 'rate'")
    for value, words in ((-1, "no negative values"), (0, "non-integer")):
        found = rates["message"].str.contains(words, na=False).to_numpy(bool)
        assert found.any()
        assert (found == (lowest_values == value)).all()
    assert (rates["rejected"].isna() == (lowest_values < 0)).all()
    row = results.summary.query("method == 'rate'").iloc[0]
    assert (row["failed"], row["warned"]) == tuple((lowest_values == v).sum() for v in (-1, 0))
    assert not {"128", "64"} & set(sizes.read_text().split())


def test_a_fit_of_other_rows_than_the_blocks_is_traced_by_halving():
    study = with_data()

    @study.method(vectorized=True)
    def twice(data):
        doubled = {name: np.vstack([values, values])[::-1] for name, values in data.items()}
        fits.glm("y ~ x", doubled, family="poisson")
        return data["y"].min(axis=1)

    table = twinsim.run(study, reps=20, cores=1).replicates
    found = table["message"].str.contains("no negative values", na=False)
    assert found.any()
    assert (found == (table["estimate"] < 0)).all()


def test_a_fit_that_always_fails_stops_the_run_with_its_reason():
    study = with_data()

    @study.method(vectorized=True)
    def wrong(data):
        return fits.glm("I(y - 99) ~ x", data, family="Gamma")["x"]

    with pytest.raises(CodeError, match="no non-positive values"):
        twinsim.run(study, reps=20, cores=1)


@pytest.mark.parametrize("levels", [["placebo", "low", "high"], [3, 2, 1]])
def test_a_factor_from_draw_keeps_its_baseline_in_a_block(levels):
    study = Study("Three arms")

    @study.data
    def draw(rng):
        arm = pd.Categorical(levels * 2, levels)
        return pd.DataFrame({"arm": arm, "y": arm.codes + rng.normal(0, 0.01, 6)})

    @study.method(vectorized=True)
    def middle(data):
        return fits.lm("y ~ arm", data)[f"arm{levels[1]}"]

    estimates = twinsim.run(study, reps=8, cores=1).replicates["estimate"]
    np.testing.assert_allclose(estimates, 1, atol=0.1)


def test_alone_a_failure_is_an_ordinary_warning_with_its_rows():
    data = {"y": [[1, 2, 4], [1, -2, 4], [3, 1, 1]]}
    with pytest.warns(UserWarning, match=r"negative values \(in 1 of 3 replicates: 1\)") as caught:
        fits.glm("y ~ 1", data, family="poisson")
    assert caught[0].filename == __file__


def example(name, **changes):
    study = read_config([ROOT / "examples" / name / "config.yaml"]).studies[name]
    keys = study.model_dump(exclude_unset=True) | changes
    results = twinsim.run(keys.pop("python"), name=name, cores=1, **keys)
    assert set(results.crosscheck.query("check == 'same_draws'")["verdict"]) == {"matches"}
    assert "differs" not in set(results.crosscheck["verdict"])
    assert not results.summary["failed"].any()
    return results.summary.query("language == 'python'").set_index(["measure", "method"])["value"]


def test_the_survival_example_against_r():
    values = example("survival", reps=500, r_reps=40, grid={"n": [300], "gap": [6]})
    assert values["bias", "breslow"] > 0.1 > abs(values["bias", "efron"])


def test_the_cluster_trial_example_against_r():
    values = example(
        "cluster_trial", reps=500, r_reps=40, grid={"clusters": [6], "icc": [0.2], "effect": [0.5]}
    )
    assert values["coverage", "least_squares"] < 0.85 < values["coverage", "mixed_model"]


def test_the_manuals_code_runs():
    scope = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/fits.md").read_text(), re.DOTALL):
        exec(code, scope)
    table = twinsim.run(scope["study"], {"n": [200]}, 200, cores=1).replicates
    assert abs(table.query("method == 'adjusted'")["estimate"].mean() - 1) < 0.2
    assert table["p_value"].notna().all()
