"""The examples and the starter, run from their own configs with fewer replicates."""

import pytest

import twinsim
from twinsim.bundled import ROOT
from twinsim.cli.starter import write_starter
from twinsim.config import read_config
from twinsim.errors import InputError

pytestmark = pytest.mark.long

EXAMPLES = ROOT / "examples"


def run(folder, **changes):
    [(name, study)] = read_config([folder / "config.yaml"]).studies.items()
    keys = study.model_dump(exclude_unset=True) | changes
    return twinsim.run(keys.pop("python" if study.python else "r"), name=name, cores=1, **keys)


def verdicts(results, check):
    return set(results.crosscheck.query("check == @check")["verdict"])


def test_logistic_regression_against_r():
    results = run(EXAMPLES / "logistic", reps=60, r_reps=60, grid={"n": [14, 80]})
    assert verdicts(results, "same_draws") == {"matches"}
    assert "differs" not in verdicts(results, "independent")
    rows = results.summary.query("measure == 'mean'").set_index(["n", "target"]).sort_index()
    assert (rows.loc[14, "undefined"] > 0).all()
    assert not rows["failed"].any()
    # With the factor's levels in alphabetical order, the sign would be the opposite.
    assert (rows.loc[(80, "drug"), "value"] > 1).all()


def test_robust_regression_in_r_alone():
    results = run(EXAMPLES / "robust_regression", reps=100)
    assert set(results.summary["language"]) == {"r"}
    assert not results.summary["failed"].any()
    assert "differs" not in verdicts(results, "theory")
    gain = results.summary.query("measure == 'precision_gain' and errors == 'contaminated'")
    assert set(gain["method"]) == {"huber", "bisquare"}
    assert (gain["value"] > 1).all()


def test_two_sample_tests_with_exclusions_and_tuning():
    results = run(EXAMPLES / "two_sample", reps=100, r_reps=40)
    assert verdicts(results, "same_draws") == {"matches", "not checked"}
    assert "differs" not in set(results.crosscheck["verdict"])
    rates = results.summary.query("measure == 'rejection' and reps == 100")
    assert len(rates.groupby(["n1", "n2", "sd2", "shift"])) == 15
    assert set(rates.query("method == 'yuen'")["trim"]) == {0.1, 0.2, 0.3}
    assert set(rates.query("method == 'wilcoxon'")["sd2"]) == {1}
    size = rates.query("n1 == 30 and shift == 0").set_index("method")["value"]
    assert size["student"] > size["welch"] + 0.05


def test_false_discovery_rates_against_theory():
    results = run(EXAMPLES / "false_discoveries", grid={"null_share": [0.2, 0.8], "rho": 0})
    rows = results.summary.query("measure == 'fdr' and method == 'benjamini_hochberg'")
    gaps = abs(rows["value"] - 0.05 * rows["null_share"]) / rows["mcse"]
    assert (gaps < 4).tolist() == [True, True]


def test_shrinkage_raises_the_calibration_slope():
    results = run(EXAMPLES / "prediction", reps=20, grid={"n": 100})
    slopes = results.summary.query("measure == 'slope'")["value"]
    assert slopes.is_monotonic_increasing
    assert slopes.iloc[0] < 1 < slopes.iloc[-1]


def test_a_local_line_has_less_bias_at_the_edge_of_a_curve():
    results = run(EXAMPLES / "curve", reps=50)
    rows = results.summary.query("measure == 'bias' and target == 't = 0'")
    bias = rows["value"].abs().groupby(rows["method"])
    assert bias.max()["local_linear"] < bias.min()["local_constant"]


def test_the_starter_runs_as_it_is(project):
    assert "twinsim run" in project.twinsim("new", "première étude")
    project.twinsim("run", "première étude/config.yaml")
    checks = project.table("première_étude", "crosscheck")
    assert set(checks.query("check == 'same_draws'")["verdict"]) == {"matches"}
    assert (project / "results/report.html").exists()


def test_the_r_only_starter_runs_as_it_is(tmp_path):
    assert write_starter(tmp_path / "no", r_only=True) == ["config.yaml", "study.R"]
    results = run(tmp_path / "no")
    assert set(results.summary["method"]) == {"sample_mean", "sample_median"}
    assert "consistent" in verdicts(results, "theory")
    assert "differs" not in verdicts(results, "theory")


@pytest.mark.parametrize("taken", ["mine", "mine/study.R"])
def test_the_starter_overwrites_nothing(project, taken):
    project.write(taken, "my work")
    with pytest.raises(InputError, match="Choose another name"):
        write_starter(project / "mine", r_only=False)
    assert (project / taken).read_text() == "my work"
    assert not (project / "mine/config.yaml").exists()
