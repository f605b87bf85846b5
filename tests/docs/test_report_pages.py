"""The how-to pages on measures, curves and figures do what they say."""

import numpy as np
import pytest

from twinsim.figures.standard import plots
from twinsim.figures.view import View
from twinsim.report.findings import general


def follow(reader, page):
    reader.copy_files(f"docs/how-to/{page}.md")
    results = reader.results()
    briefs = {each.measure: each.brief for each in general(View(results)) if each.brief}
    return results, briefs


def test_a_measure_of_ones_own(reader):
    results, briefs = follow(reader, "own-measures")
    # Benjamini and Hochberg's rate is the level times the share of true nulls.
    rows = results.summary.query("measure == 'fdr' and rule == 'BH'")
    assert (abs(rows["value"] - 0.05 * rows["nulls"] / 50) < 4 * rows["mcse"]).tolist() == [
        True
    ] * 3
    assert "none)` is above 0.05 in all 3" in briefs["fdr"]
    assert "BH)` is highest in all 3" in briefs["power"]
    assert set(results.summary.query("measure == 'power_difference'")["rule"]) == {"holm", "none"}


def test_a_curve(reader):
    results, briefs = follow(reader, "curves")
    rows = plots(results)["performance"].data
    assert set(rows["measure"]) == {"mean", "bias", "mse"}
    means = rows.query("measure == 'mean' and variant == 'empirical' and panel == 'shape = 2'")
    assert means["value"].tolist() == pytest.approx(np.exp(-(means["x"] ** 2)).tolist(), abs=0.02)
    assert "`empirical` is lowest in 8 (shape = 2, " in briefs["mse"]
    assert "`exponential` is biased" in briefs["bias"]
    assert "`empirical`" not in briefs["bias"]


def test_a_tuning_value_along_the_axis(reader):
    results, _ = follow(reader, "figures")
    rows = plots(results)["performance"].data
    assert list(rows["panel"].cat.categories) == ["n = 30", "n = 100"]
    slopes = rows.query("measure == 'slope' and panel == 'n = 30'").groupby("variant")["value"]
    assert slopes.nunique().to_dict() == {"least_squares": 1, "ridge": 6}
