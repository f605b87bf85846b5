"""A large offset hides no mistake, in any check of a study or in that of a port."""

import numpy as np
import pytest

import twinsim

PYTHON = """
@study.data
def draw(rng): return rng.random()
@study.estimand
def truth(data): return 1e9 + data
@study.method
def right(data): return 1e9 + data
@study.method
def wrong(data): return 1e9 + data
"""
R = """
right <- function(data) 1e9 + data
wrong <- function(data) 1e9 + data + 0.5
"""


def test_a_port_and_a_study_find_the_same_values_unequal(project):
    python_file = project.study("s.py", PYTHON)
    r_file = project.write("s.R", R + "truth <- function(data) 1e9 + data + 0.5")
    results = twinsim.run(python_file, reps=100, r=r_file, r_reps=100, cores=1)
    study = results.crosscheck.set_index(["check", "subject"])
    assert study.verdict["same_draws"].to_dict() == {
        "right": "matches",
        "wrong": "differs",
        "truth": "differs",
    }
    assert study.verdict["independent"].to_dict() == {"right": "consistent", "wrong": "differs"}
    assert "100 of 100" in study.note["same_draws", "wrong"]

    def port(data):
        return 1e9 + data

    args = {"data": np.linspace(0.1, 0.9, 100)}
    assert twinsim.check(r_file, port, "right", args).verdict == "matches"
    wrong = twinsim.check(r_file, port, "wrong", args)
    assert wrong.verdict == "differs"
    assert "100 of 100" in wrong.note


@pytest.mark.parametrize(("shift", "verdict"), [(0, "consistent"), (0.5, "differs")])
def test_a_simulated_truth_is_held_to_its_noise(truth_row, shift, verdict):
    truth = f"truth <- function(data) 1e9 + data + {shift} + rnorm(1, 0, 0.01)"
    assert truth_row(PYTHON, truth)["verdict"] == verdict


@pytest.mark.parametrize(("shift", "verdict"), [(1e-7, "consistent"), (0.5, "inconclusive")])
def test_a_constant_passes_for_its_exact_value_only_if_they_are_equal(shift, verdict):
    study = twinsim.Study()
    study.method(lambda: 1e9 + 0.25 + shift)
    study.exact(lambda: {"mean": 1e9 + 0.25})
    table = twinsim.run(study, reps=100, cores=1).crosscheck
    assert table.set_index("check").verdict["theory"] == verdict
