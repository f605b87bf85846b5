"""Columns that Python draws reach R as a data frame, unless R's own `draw` gives a list."""

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.r.codec import Frame
from twinsim.study.r_data import shaped

LOOPED = """
@study.data
def draw(rng, n):
    x = rng.normal(size=n)
    return {"x": x, "y": np.where(x > 0, np.nan, 1)}
"""
VECTORIZED = """
@study.data(vectorized=True)
def draw(rng, reps, n):
    x = rng.normal(size=(reps, n))
    return {"x": x, "y": np.where(x > 0, np.nan, 1)}
"""
METHODS = """
@study.method
def complete(data): return data["x"][data["x"] <= 0].sum()
@study.method
def resampled(data, rng, n): return data["x"][rng.integers(n, size=n)].mean()
"""
IN_R = """
complete <- function(data) sum(na.omit(data)$x)
resampled <- function(data, n) mean(data[sample.int(n, n, replace = TRUE), ]$x)
"""
R_DRAW = "draw <- function(n) { x <- rnorm(n); %s(x = x, y = ifelse(x > 0, NA, 1)) }\n"


@pytest.mark.parametrize(
    ("draw", "r_draw"), [(LOOPED, ""), (VECTORIZED, R_DRAW % "data.frame")], ids=["loop", "block"]
)
def test_twins_that_use_rows_match(project, draw, r_draw):
    python, r = project.study("s.py", draw + METHODS), project.write("s.R", r_draw + IN_R)
    checks = twinsim.run(python, {"n": [8]}, 50, r=r, r_reps=20, cores=1).crosscheck
    same = checks.query("check == 'same_draws'")
    assert dict(zip(same["subject"], same["verdict"], strict=True)) == {
        "complete": "matches",
        "resampled": "matches",
    }


def test_rs_own_draw_decides_in_each_scenario(project):
    r_code = """
    draw <- function(n) {
      stopifnot(runif(1) < 0.3)
      if (n == 3) list(x = 1:n, y = 1:n) else data.frame(x = 1:n, y = 1:n)
    }
    rows <- function(data) if (is.data.frame(data)) nrow(data) else -length(data)
    """
    python = project.study("s.py", VECTORIZED + "@study.method\ndef m(): return 1")
    r = project.write("s.R", r_code)
    table = twinsim.run(python, {"n": [1, 3, 4]}, 5, r=r, methods=["rows"], cores=1).summary
    assert list(table.query("method == 'rows' and measure == 'mean'")["value"]) == [1, -2, 4]


def test_replay_gives_and_saves_a_frame(project, session):
    project.study("s.py", VECTORIZED + "@study.method\ndef m(): return 1")
    project.write("s.R", "rows <- function(data) nrow(data)")
    keys = "python: s.py, r: s.R, grid: {n: 7}, methods: [rows]"
    project.write("config.yaml", f"studies: {{s: {{{keys}}}}}")
    assert "estimate: 7.0" in project.twinsim("replay", "s", "--save", "data.rds")
    assert session.call("readRDS", project / "data.rds").shape == (7, 2)


X, MATRIX = np.arange(3.0), np.ones((3, 2))


@pytest.mark.parametrize(
    ("data", "form", "is_frame"),
    [
        ({"x": X, "arm": ["a", "b", None], "g": pd.Categorical(list("aab"))}, None, True),
        ({"x": X, "y": X}, {"x": None, "y": None}, False),
        ({"x": X, "y": X[:2]}, "frame", False),
        ({"count": 3, "n": 10}, None, False),
        ({"count": 3, "n": 10}, "frame", True),
        ({"x": X, "sigma": 1.0}, None, False),
        ({"x": X, "sigma": 1.0}, "frame", True),
        ({"X": MATRIX, "y": X}, None, False),
        ({"X": MATRIX, "y": X}, "frame", True),
    ],
)
def test_what_counts_as_columns(session, data, form, is_frame):
    sent = shaped(data, form)
    assert session.call("is.data.frame", sent) == is_frame
    assert not is_frame or set(session.call("sapply", sent, "NROW")) in ({1}, {3})


def test_parts_of_the_data_follow_the_same_rule():
    columns = {"x": X, "y": X}
    data = {"train": columns, "test": columns, "sites": [columns, columns]}
    sent = shaped(data, {"train": "frame", "test": {"x": None}, "sites": ["frame"]})
    kinds = [type(part) for part in (sent, sent["train"], sent["test"], *sent["sites"])]
    assert kinds == [dict, Frame, dict, Frame, Frame]


def test_an_edit_to_the_form_of_rs_draw_reaches_stored_results(project, capfd):
    python = project.study("s.py", VECTORIZED + "@study.method\ndef m(): return 1")
    r = project.write("s.R", R_DRAW % "list" + "framed <- function(data) is.data.frame(data)")

    def share():
        keys = {"r": r, "methods": ["framed"], "store": project / "store", "cores": 1}
        table = twinsim.run(python, {"n": [4]}, 5, **keys).summary
        return table.query("method == 'framed' and measure == 'mean'")["value"].item()

    assert share() == 0
    project.edit("s.R", "list", "data.frame")
    assert share() == 1
    assert "no longer gives" not in capfd.readouterr().err  # The key found it, not the spot check.
