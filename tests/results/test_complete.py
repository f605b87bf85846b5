"""The one rule of `complete_only`, as the summary and the figures use it."""

import numpy as np
import pytest

import twinsim
from twinsim.figures.view import View
from twinsim.results.complete import complete_replicates


def test_a_method_counts_only_against_the_targets_that_it_estimates():
    both_targets = [[1, 1, 1, 0], [1, 0, 1, 1]]
    first_target_only = [[1, 1, 0, 1], [0, 0, 0, 0]]
    complete = complete_replicates(np.array([both_targets, first_target_only], bool))
    assert complete.tolist() == [[True, True, False, False], [True, False, False, True]]


def test_figures_draw_the_replicates_that_the_summary_counts():
    study = twinsim.Study()
    study.data(lambda rng: rng.normal(size=3))

    @study.method
    def both(data, limit):
        return {"a": {"estimate": data[0]}, "b": {"estimate": data[1] if data[1] < limit else None}}

    @study.method
    def one(data):
        return {"a": {"estimate": data[0] if data[2] < 1 else None}}

    results = twinsim.run(study, {"limit": [0, 1]}, 100, complete_only=True, cores=1)
    view = View(results)
    keys = ["scenario", "variant", "target"]
    drawn = view.replicates([0, 1]).groupby(keys)["estimate"].mean()
    counted = view.rows.query("measure == 'mean'").set_index(keys)["value"]
    assert drawn.to_dict() == pytest.approx(counted.to_dict())
    assert view.rows["left_out"].max() > 40
