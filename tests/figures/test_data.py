"""The numbers that each figure draws."""

import itertools

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.cbook import boxplot_stats
from PIL import Image, ImageColor

from twinsim.figures import agreement, boxplot, heatmap, lollipop, nested_loop, performance
from twinsim.figures import zip as zip_plot
from twinsim.figures.style import PALETTE, save
from twinsim.figures.view import View
from twinsim.figures.wrapping import wrapped
from twinsim.results.schema import About, Results


def coded(rng, method, scenario, reps):
    """The squared error spells out the scenario: 100 n + k."""
    return {"squared_error": np.full(reps, 100.0 * scenario["n"] + scenario["k"])}


def test_performance_bands_are_the_summary_intervals_from_python(study):
    results = study({"n": range(1, 11)}, languages=["python", "r"])
    drawn = performance.draw(View(results)).plot.data.query("measure == 'mse' and variant == 'b'")
    rows = results.summary.query("measure == 'mse' and method == 'b' and language == 'python'")
    assert drawn["x"].tolist() == rows["n"].tolist()
    assert drawn["high"].tolist() == pytest.approx((rows["value"] + 1.96 * rows["mcse"]).tolist())


def test_boxes_against_matplotlib(study):
    results = study({}, methods=["a"], reps=500)
    box = boxplot.draw(View(results)).plot.data.iloc[0]
    expected = boxplot_stats(results.replicates["estimate"].to_numpy() - 1)[0]
    names = {"q1": "q1", "q3": "q3", "median": "med", "least": "whislo", "most": "whishi"}
    for ours, theirs in (names | {"mean": "mean"}).items():
        assert box[ours] == pytest.approx(expected[theirs])


def test_a_wild_replicate_is_counted_and_does_not_flatten_the_boxes(study):
    def wild(rng, method, scenario, reps):
        return {"estimate": np.append(rng.random(reps - 1), 1e9)}

    caption = boxplot.draw(View(study({}, ["a"], wild))).caption
    assert "1 outlier and 1 mean" in caption


def test_zip_changes_colour_at_the_coverage(study):
    def narrow(rng, method, scenario, reps):
        return {
            "estimate": rng.normal(size=reps),
            "se": np.full(reps, 0.5),
            "truth": np.zeros(reps),
        }

    results = study({}, ["a"], narrow, reps=3000)
    lines = zip_plot.draw(View(results)).plot.data
    coverage = 100 * results.summary.set_index("measure").loc["coverage", "value"]
    covers = lines["outcome"] == "covers the truth"
    assert lines.loc[covers, "rank"].max() <= coverage <= lines.loc[~covers, "rank"].min()
    assert (covers == ((lines["low"] <= 0) & (lines["high"] >= 0))).all()


@pytest.mark.parametrize("far", [3, 8, -1e6, np.inf])
@pytest.mark.parametrize("reps", [5, 5000])
def test_zip_shows_the_only_miss_however_far(study, far, reps):
    def one_miss(rng, method, scenario, reps):
        estimate = np.append(rng.uniform(-0.2, 0.2, reps - 1), far)
        return {"estimate": estimate, "se": np.full(reps, 0.2), "truth": np.zeros(reps)}

    figure = zip_plot.draw(View(study({}, ["a"], one_miss, reps=reps)))
    [miss] = figure.plot.data.query("outcome == 'misses it'").itertuples()
    assert np.sign(miss.low) == np.sign(far)
    assert miss.high - miss.low == pytest.approx(0.784, abs=0.001) or miss.side == np.sign(far)
    assert ("Arrowheads" in figure.caption) == (miss.side != 0)


def test_zip_shows_the_scenario_with_the_worst_coverage(study):
    def biased_once(rng, method, scenario, reps):
        estimate = rng.normal(3 * (scenario["n"] == 2), 1, reps)
        return {"estimate": estimate, "se": np.ones(reps), "truth": np.zeros(reps)}

    figure = zip_plot.draw(View(study({"n": range(1, 21)}, ["a"], biased_once)))
    assert list(figure.plot.data["column"].unique()) == ["n = 2", "n = 7", "n = 14", "n = 20"]


@pytest.mark.parametrize("figure", [performance, lollipop, agreement])
def test_bars_for_proportions_stay_within_0_and_1(study, figure):
    def extreme(rng, method, scenario, reps):
        rare = 1.0 * (np.arange(reps) < scenario["n"])
        return {"p_value": rare, "stopped": rare, "change": rare - 0.01}

    results = study({"n": [0, 1, 59]}, ["a"], extreme, ["python", "r"])
    results.about.show = ["rejection", "stopped", "change"]
    ends = (
        figure.draw(View(results)).plot.data.groupby("measure").agg({"low": "min", "high": "max"})
    )
    assert ends.loc[["rejection", "stopped"]].to_numpy().tolist() == [[0, 1], [0, 1]]
    assert ends.loc["change", "low"] < -0.01


@pytest.mark.parametrize("figure", [performance, nested_loop])
def test_each_of_three_coinciding_lines_shows_its_colour(study, figure, tmp_path):
    results = study({"n": range(1, 11), "k": [1, 2]}, list("abc"), coded, reps=2)
    save(figure.draw(View(results)).plot + p9.theme(legend_position="none"), tmp_path / "a.png")
    pixels = np.asarray(Image.open(tmp_path / "a.png"))
    counts = [(pixels == ImageColor.getrgb(colour)).all(axis=2).sum() for colour in PALETTE[:3]]
    assert min(counts) > 0.1 * max(counts) > 0


def test_lollipop_stems_start_at_nominal_values(study):
    data = lollipop.draw(View(study({}))).plot.data
    assert data.groupby("measure")["base"].max().to_dict() == {
        "bias": 0,
        "mse": 0,
        "coverage": 0.95,
    }


def test_heatmap_cells_sit_at_their_sorted_grid_values(study):
    data = heatmap.draw(View(study({"n": [2, 1], "k": [3, 1, 2]}, ["a"], coded))).plot.data
    assert (data["value"] == 100 * (data["y"] + 1) + data["x"] + 1).all()
    assert len(data) == 6


def test_nested_loop_puts_the_strongest_factor_outermost(study):
    data = nested_loop.draw(View(study({"k": [3, 1, 2], "n": [2, 1]}, ["a"], coded))).plot.data
    assert data["y"][::2].tolist() == [101, 102, 103, 201, 202, 203]


def test_agreement_pairs_the_languages_with_the_error_of_their_difference(study):
    results = study({"n": [1, 2]}, languages=["python", "r"])
    point = agreement.draw(View(results)).plot.data.query("measure == 'bias'").iloc[-1]
    python, r = results.summary.query("measure == 'bias' and n == 2 and method == 'b'").iloc
    assert (point["value_python"], point["value"]) == (python["value"], r["value"])
    assert point["margin"] == pytest.approx(1.96 * np.hypot(python["mcse"], r["mcse"]))


def test_a_grid_of_mixed_types_finds_its_replicates_stored_as_text(study):
    results = study({"k": [3.0, "auto", True]})
    results.replicates["k"] = results.replicates["k"].astype(object).map(str)
    panels = boxplot.draw(View(results)).plot.data["panel"].unique()
    assert list(panels) == ["k = 3", "k = auto", "k = true"]


def test_a_measure_that_spans_decades_is_drawn_as_its_logarithm(study):
    data = performance.draw(View(study({"n": [1, 1000], "k": [0]}, ["a"], coded))).plot.data
    assert data["value"].tolist() == [2, 5]
    assert set(data["row"]) == {"log₁₀ MSE"}


@pytest.fixture(scope="module")
def large(study):
    """A study of 1,200 scenarios, which are copies of one: measuring each would take seconds."""
    one = study(
        {}, ["a"], lambda *_: {"squared_error": np.array([1.0, 2.0])}, ["python", "r"], reps=2
    )
    grid = pd.DataFrame(itertools.product(range(1, 11), range(1, 121)), columns=["n", "k"])
    about = About("trial", grid=["n", "k"])
    return View(Results(about, lambda name: grid.merge(one.table(name), how="cross")))


@pytest.mark.parametrize(
    ("figure", "words"),
    [
        (boxplot, "9 of the 1,200 scenarios"),
        (lollipop, "12 of the 1,200 scenarios"),
        (heatmap, "100 of the 120 values of `k`"),
        (nested_loop, "640 scenarios"),
        (agreement, "1,000 of the 1,200 scenarios"),
    ],
)
def test_captions_say_what_was_left_out(large, figure, words):
    _, left_out = figure.draw(large).caption.split("Left out: ")
    assert left_out.removeprefix("all but ").startswith(words)


def test_methods_beyond_the_palette_are_named_as_left_out(study):
    figure = performance.draw(View(study({"n": [1, 2]}, list("abcdefghijklmnop"))))
    assert figure.plot.data["variant"].nunique() == 14
    assert figure.caption.endswith("Left out: `o` and `p`.")


def test_a_long_name_is_broken_at_underscores_and_else_only_where_it_must_be():
    assert wrapped("trimmed_mean_of_logs (k = 1)", 14) == "trimmed_mean_\nof_logs\n(k = 1)"
    assert wrapped("a t_test", 6) == "a\nt_test"
    assert wrapped("abcdefgh", 3) == "abc\ndef\ngh"


def test_a_legend_of_long_names_takes_no_height_from_the_panel(study):
    def inches(methods):
        figure = nested_loop.draw(View(study({"n": [1, 2], "k": [1, 2]}, methods))).plot.draw()
        figure.draw_without_rendering()
        return figure.axes[0].get_position().height * figure.get_figheight()

    long = [f"a_method_with_a_very_long_name_and_number_{i}" for i in range(9)]
    assert inches(long) > 0.9 * inches(["a", "b"])
