"""A name in the config that reaches no function is pointed out."""

import pandas as pd
import pytest

import twinsim
from twinsim.errors import InputError
from twinsim.study.unused import unused_names

CODE = """
@study.data
def draw(rng, n, delta=0): return rng.normal(delta, 1, n)
@study.method
def m(data): return data.mean()
"""


@pytest.mark.parametrize(
    "config",
    [
        {"grid": {"n": 5, "Delta": [0, 2]}},
        {"scenarios": pd.DataFrame({"n": [5, 5], "detla": [0, 2]})},
        {"grid": {"n": 5}, "params": {"Delta": 2}},
    ],
)
def test_the_api_warns_and_names_the_near_miss(project, config):
    with pytest.warns(UserWarning, match="no effect.*Did you mean `delta`") as caught:
        twinsim.run(project.study("s.py", CODE), reps=5, cores=1, **config)
    assert caught.pop(UserWarning).filename == __file__


def test_the_command_warns_once(project):
    project.study("s.py", CODE)
    grid = "grid: {n: 5, Delta: [0, 2]}"
    project.write("config.yaml", f"studies: {{s: {{python: s.py, reps: 5, figures: [], {grid}}}}}")
    assert project.twinsim("run").count("Did you mean `delta`") == 1


@pytest.mark.parametrize(
    ("more", "config"),
    [
        ("@study.estimand\ndef truth(k): return k", {}),
        ("@study.estimand\ndef truth(scenario): return scenario['k']", {}),
        ("@study.measure\ndef own(results, **values): return values['k']", {}),
        ("", {"derived": {"d": {"measure": "mean", "times": "k"}}}),
        ("", {"methods": {"m": {"only": {"k": 1}}}}),
    ],
)
def test_any_use_counts(opened, more, config):
    with opened(CODE + more, grid={"n": 5, "k": [1, 2]}, **config) as study:
        assert unused_names(study.twins) == []


def test_a_column_that_reaches_truth_but_misses_draw(opened):
    more = "@study.estimand\ndef truth(Delta): return Delta"
    with opened(CODE + more, grid={"n": 5, "Delta": [0, 2]}) as study:
        [remark] = unused_names(study.twins)
    assert "`delta`" in remark
    assert "`draw`" in remark


@pytest.mark.parametrize("rows", [pd.DataFrame({"n": []}), pd.DataFrame(index=[0, 1]), [], [{}]])
def test_empty_scenarios_are_refused(project, rows):
    with pytest.raises(InputError, match=r"scenarios` has no (rows|columns)"):
        twinsim.run(project.study("s.py", CODE), {"n": 5}, scenarios=rows)
