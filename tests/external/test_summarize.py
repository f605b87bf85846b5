import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.errors import InputError

REFERENCE = Path(__file__).parents[3] / "shared" / "reference"
RSIMSUM = {
    "thetamean": "mean",
    "bias": "bias",
    "rbias": "relative_bias",
    "empse": "empirical_se",
    "mse": "mse",
    "relprec": "precision_gain",
    "modelse": "model_se",
    "relerror": "model_se_error",
    "cover": "coverage",
    "becover": "bias_eliminated_coverage",
    "power": "rejection",
}
OPTIONS = {"estimate": "b", "true": 1, "method": "method"}


@pytest.fixture
def runs():
    """Two methods whose errors are nearly the same in each replicate, so pairing matters."""
    rng = np.random.default_rng(1)
    frame = pd.MultiIndex.from_product(
        [[10, 5], range(40), ["old", "new"]], names=["n", "rep", "method"]
    ).to_frame(index=False)
    return frame.assign(b=1 + np.repeat(rng.normal(size=80), 2) + rng.normal(0, 0.05, 160), se=1.0)


def paired(frame, **options):
    summary = twinsim.summarize(frame, by="n", reference="old", **OPTIONS, **options)
    return summary.query("measure == 'mse_difference' and n == 5").iloc[0]


def differences(runs):
    losses = (runs.query("n == 5").pivot(index="rep", columns="method", values="b") - 1) ** 2
    return (losses["new"] - losses["old"]).dropna()


def command(*arguments):
    program = [sys.executable, "-c", "from twinsim.cli import main; main()", "summarize"]
    return subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.skipif(not REFERENCE.exists(), reason="rsimsum's data sets are not distributed")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("misim", {"estimate": "b", "true": 0.5, "reference": "CC"}),
        (
            "ttest",
            {
                "estimate": "diff",
                "true": -1,
                "by": ["dgm"],
                "lower": "conf.low",
                "upper": "conf.high",
            },
        ),
    ],
)
def test_measures_against_published_rsimsum(name, options):
    ours = twinsim.summarize(REFERENCE / f"{name}.csv", se="se", method="method", **options)
    theirs = pd.read_csv(REFERENCE / f"{name}-rsimsum.csv", dtype={"method": str})
    theirs = theirs.assign(measure=theirs["stat"].map(RSIMSUM)).dropna(subset="measure")
    theirs = theirs.query("not (stat == 'relprec' and est == 0)")
    both = theirs.merge(ours, on=["method", "measure", *options.get("by", [])])
    assert len(both) == len(theirs) > 30
    per_cent = np.where(both["stat"].isin(["relprec", "relerror"]), 100, 1)
    np.testing.assert_allclose(both["value"] * per_cent, both["est"], rtol=1e-9, atol=1e-12)
    errors = both[both["stat"].isin(["bias", "mse", "cover", "power"])]
    np.testing.assert_allclose(errors["mcse_y"], errors["mcse_x"], rtol=1e-9)


def test_measures_against_their_definitions():
    frame = {"b": [1, 2, 6, None], "t": [1, 1, 3, 3], "lo": [1, 1.5, 0, None]}
    frame |= {"hi": [2, 3, 9, None], "p": [0.1, 0.2, 0.01, None]}
    summary = twinsim.summarize(
        frame, estimate="b", true="t", lower="lo", upper="hi", p_value="p", alpha=0.1
    )
    expected = {"bias": 4 / 3, "mse": 10 / 3, "coverage": 2 / 3, "rejection": 2 / 3}
    expected |= {"variance": 7 / 3, "width": 11.5 / 3, "undefined": 1 / 4}
    values = summary.set_index("measure")["value"]
    assert values[list(expected)].to_dict() == pytest.approx(expected)
    assert (summary[["reps", "undefined"]] == [4, 1]).all(axis=None)


@pytest.mark.parametrize("options", [{}, {"replicate": "rep"}], ids=["detected", "named"])
def test_shuffled_and_missing_rows_pair_by_replicate(runs, options):
    runs = runs.sample(frac=0.85, random_state=1).assign(row=lambda frame: range(len(frame)))
    row, expected = paired(runs, **options), differences(runs)
    assert (row["value"], row["mcse"]) == pytest.approx((expected.mean(), expected.sem()))
    assert "against old, paired by rep" in row["note"]


def test_pairing_by_order_says_so(runs):
    row = paired(runs.drop(columns="rep"))
    assert row["mcse"] == pytest.approx(differences(runs).sem())
    assert "by row order" in row["note"]


def test_no_pairing_is_guessed_from_unequal_counts_or_conflicting_columns(runs):
    conflicting = runs.assign(rank=runs.groupby(["n", "method"])["b"].rank())
    for frame in (runs.drop(columns="rep")[:-1], conflicting):
        row = paired(frame)
        assert np.isnan(row["value"])
        assert "name the replicate column" in row["note"]


def test_scenarios_are_in_order_and_factors_keep_theirs(runs):
    runs["method"] = pd.Categorical(runs["method"], ["unused", "new", "old"])
    summary = twinsim.summarize(runs.set_index("n"), by="n", **OPTIONS)
    assert summary["n"].unique().tolist() == [5, 10]
    assert summary["method"].unique().tolist() == ["new", "old"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimate": "bb"}, "no column `bb`. Did you mean `b`"),
        ({"estimate": None}, "Name the column of estimates"),
        ({"estimate": "method"}, "row 1: `method` is 'old', which is not a number"),
        ({"reference": "Old"}, "Did you mean `old`"),
        ({"replicate": "rep"}, "row 81: `rep` is 0, as in an earlier row"),
        ({"lower": "b"}, "`lower` needs `upper`"),
        ({"lower": "n", "upper": "se"}, "above the upper bound"),
        ({"se": "b"}, "cannot be negative"),
        ({"p_value": "n"}, "from 0 to 1"),
        ({"by": ["method"]}, "Give it as `method`"),
        ({"alpha": 5}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named(runs, options, message):
    with pytest.raises(InputError, match=message):
        twinsim.summarize(runs, **OPTIONS | options)


def test_the_command_prints_the_same_table_and_draws(runs, tmp_path):
    runs.assign(kind="=x").to_csv(tmp_path / "runs.csv")
    done = command(
        *(tmp_path / "runs.csv", "--estimate", "b", "--true", "-1", "--se", "se", "--df", "7"),
        *("--by", "n", "kind", "--method", "method", "--figures", tmp_path / "figures"),
    )
    assert done.returncode == 0, done.stderr
    printed = pd.read_csv(io.StringIO(done.stdout))
    expected = twinsim.summarize(runs, se="se", df=7, by="n", **OPTIONS | {"true": -1})
    assert list(printed) == ["n", "kind", *expected.columns[1:]]
    np.testing.assert_allclose(printed[["value", "mcse"]], expected[["value", "mcse"]])
    assert set(printed["kind"]) == {"'=x"}
    assert {"boxplot.png", "zip.pdf"} <= {path.name for path in (tmp_path / "figures").iterdir()}


def test_the_command_exits_with_2_and_one_message(tmp_path):
    done = command(tmp_path / "absent.csv", "--estimate", "b")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"twinsim: {tmp_path / 'absent.csv'}: No such file or directory.\n"


def test_numbers_of_ones_own_get_their_means_and_a_paired_difference():
    rng = np.random.default_rng(1)
    first, gain = rng.random(50), 0.01 * rng.random(50)
    table = pd.DataFrame(
        {"rep": [*range(50)] * 2, "rule": np.repeat(["a", "b"], 50), "auc": [*first, *first + gain]}
    ).sample(frac=1, random_state=1)
    options = {"method": "rule", "reference": "a", "replicate": "rep"}
    summary = twinsim.summarize(table, better={"auc": "higher"}, **options)
    rows = summary.set_index(["method", "measure"])[["value", "mcse"]]
    assert rows.loc[("a", "auc"), "value"] == pytest.approx(first.mean())
    expected = [gain.mean(), gain.std(ddof=1) / 50**0.5]
    assert rows.loc[("b", "auc_difference")].tolist() == pytest.approx(expected)
    with pytest.raises(InputError, match="higher or lower"):
        twinsim.summarize(table, better={"auc": "up"}, **options)
