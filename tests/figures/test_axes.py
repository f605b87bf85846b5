"""What goes along the axis and into the panels, and which scenarios are kept."""

import itertools

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.figures import heatmap, lollipop, performance, size
from twinsim.figures.balance import balanced
from twinsim.figures.standard import plots
from twinsim.figures.view import View

PENALTIES = list(range(1, 13))


def tuned(**config):
    study = twinsim.Study()

    @study.method(vectorized=True)
    def plain(rng, reps, n):
        return {"slope": rng.normal(n, 0.001, reps)}

    @study.method(vectorized=True)
    def ridge(rng, reps, n, k):
        return {"slope": rng.normal(n + k, 0.001, reps)}

    methods = {"ridge": {"vary": {"k": PENALTIES}}}
    return twinsim.run(study, {"n": [100, 200]}, reps=20, cores=1, methods=methods, **config)


def layer_data(plot, column):
    own_data = [layer.geom.data for layer in plot.layers]
    return next(data for data in own_data if column in getattr(data, "columns", ()))


def test_twelve_variants_become_one_line_beside_the_untuned_method():
    plot = performance.draw(View(tuned(x="k", nominal={"slope": 1}))).plot
    lines = plot.data.query("panel == 'n = 200'").groupby("variant")
    assert lines["x"].agg(list).to_dict() == {"plain": PENALTIES, "ridge": PENALTIES}
    values = lines["value"].agg(lambda line: list(line.round()))
    assert values.to_dict() == {"plain": [200] * 12, "ridge": [200 + k for k in PENALTIES]}
    assert layer_data(plot, "at")["at"].tolist() == [1]


def test_a_tuning_value_can_make_the_panels():
    rows = performance.draw(View(tuned(facet=["k"]))).plot.data
    assert list(rows["panel"].cat.categories) == [f"k = {k}" for k in PENALTIES]
    assert rows.query("panel == 'k = 7' and variant == 'ridge'")["value"].round().tolist() == [
        107,
        207,
    ]


def test_a_column_that_is_held_at_one_value_is_named_in_the_panels(study):
    results = study({"n": [1, 2], "k": range(4), "law": ["t", "u", "v"]}, reps=5)
    results.about.x, results.about.facet = "n", ["k"]
    figure = performance.draw(View(results))
    assert set(figure.plot.data["panel"]) == {f"k = {k}\nlaw = u" for k in range(4)}
    assert "all scenarios but those with law = u" in figure.caption


def test_numbered_targets_lie_at_their_numbers_beside_the_true_curve(study):
    points = [0, 0.1, 0.2, 0.4, 0.5, 0.7, 0.8, 0.9, 1]
    results = study({}, targets=[f"t = {t}" for t in points])
    plot = performance.draw(View(results)).plot
    drawn = plot.data.query("measure == 'bias' and variant == 'b'")
    expected = results.summary.query("measure == 'bias' and method == 'b'")["value"]
    assert (plot.labels.x, drawn["x"].tolist()) == ("t", points)
    assert drawn["value"].tolist() == expected.tolist()
    assert layer_data(plot, "truth")["truth"].tolist() == pytest.approx([1] * len(points))


def test_size_has_a_scale_of_its_own():
    study = twinsim.Study()

    @study.method(vectorized=True)
    def z(rng, reps, n, shift):
        return {"reject": rng.normal(shift * n**0.5, 1, reps) > 1.645}

    grid = {"n": [9, 16, 25], "shift": [0, 0.5]}
    results = twinsim.run(study, grid, reps=500, cores=1, null_when={"shift": 0})
    assert size.draw(View(results)).plot.data["high"].max() < 0.12
    assert performance.draw(View(results)).plot.data["low"].min() > 0.3
    highest = plots(results)["lollipop"].data.groupby("panel", observed=True)["value"].max()
    assert highest["Size"] < 0.1 < highest["Power"]


@pytest.mark.parametrize("shape", [(2, 2, 2, 2, 2), (3, 3, 3), (4, 3, 2), (6, 6)])
@pytest.mark.parametrize("limit", [4, 6, 9, 12])
def test_a_balanced_set_uses_each_value_about_equally_often(shape, limit):
    ranks = pd.DataFrame(itertools.product(*map(range, shape)))
    chosen = ranks.loc[balanced(ranks, limit, required=5)]
    assert len(chosen.drop_duplicates()) == limit
    assert 5 in chosen.index
    for column, levels in enumerate(shape):
        assert np.ptp(np.bincount(chosen[column], minlength=levels)) <= 1


def test_a_figure_that_leaves_scenarios_out_does_not_lose_a_value(study):
    # Every third scenario would have the same `k`.
    view = View(study({"n": range(12), "k": range(3)}, reps=5))
    figure = lollipop.draw(view)
    shown = view.grid.scenarios.loc[figure.plot.data["scenario"].unique()]
    assert shown["k"].value_counts().tolist() == [4, 4, 4]
    assert "all but 12 of the 36 scenarios" in figure.caption


def test_a_heat_map_turns_at_a_nominal_value():
    figure = heatmap.draw(View(tuned(x="k", nominal={"slope": 150})))
    assert "nominal value, 150" in figure.caption
    assert len(figure.plot.data) == 2 * 2 * len(PENALTIES)
