"""Solving through the API and the workflow."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special

import twinsim
from twinsim.errors import InputError

pytestmark = pytest.mark.long

SOLVE = {"for": "n", "between": [5, 200], "rejection": 0.8}
Z_TEST = """
from scipy.special import ndtr

@study.data(vectorized=True)
def draw(rng, reps, n, d):
    assert isinstance(n, int)
    return rng.normal(d * n**0.5, 1, (reps, 1))

@study.method(vectorized=True)
def z(data):
    return {"p_value": ndtr(-data[:, 0])}
"""
WEAKER = """
@study.method(vectorized=True)
def strict(data, by):
    return {"p_value": ndtr(by - data[:, 0])}
"""
R = """
draw <- function(n, d) rnorm(1, d * sqrt(n))
z <- function(data) list(p_value = pnorm(-data))
"""


def exact(d, by=0):
    return ((special.ndtri(0.95) + special.ndtri(0.8) + by) / d) ** 2


def assert_near(solved, exact):
    """Within four standard errors."""
    assert (abs(solved["solution"] - exact) < solved["upper"] - solved["lower"]).all()
    assert (solved["upper"] < 1.3 * solved["lower"]).all()


def test_each_method_and_setting_is_solved_whatever_the_cores_and_the_other_methods(project):
    options = {"name": "s", "reps": 3000, "solve": SOLVE}
    both = project.study("both.py", Z_TEST + WEAKER)
    methods = {"strict": {"vary": {"by": [0.1, 1]}}}
    results = twinsim.run(both, {"d": [0.3, 0.5]}, methods=methods, cores=2, **options)
    solved = results.solved
    assert list(solved) == [
        "d",
        "by",
        "method",
        "target",
        "solution",
        "lower",
        "upper",
        "reps",
        "note",
    ]
    assert len(solved) == 6 and set(solved["reps"]) == {3000}
    assert_near(solved, exact(solved["d"], solved["by"].fillna(0)))
    assert len(results.replicates) == results.summary["reps"].sum()

    alone = twinsim.run(project.study("one.py", Z_TEST), {"d": [0.5]}, cores=1, **options).solved
    pd.testing.assert_frame_equal(solved.drop(columns="by")[3:4].reset_index(drop=True), alone)


def test_the_store_is_reused_and_a_larger_budget_goes_on_from_it(project, capfd):
    file = project.study(
        "s.py", Z_TEST.replace("    assert", "    print('drew', reps)\n    assert")
    )

    def run(reps, store):
        solved = twinsim.run(file, {"d": [0.3]}, reps, solve=SOLVE, store=project / store).solved
        out, err = capfd.readouterr()
        return solved, sum(map(int, re.findall(r"drew (\d+)", out + err))), err

    first, _, said = run(60_000, "a")
    again, _, said_again = run(60_000, "a")
    pd.testing.assert_frame_equal(first, again)
    assert "nothing is stored" in said and "reuses its stored results" in said_again
    (more, drawn, _), (fresh, drawn_afresh, _) = run(100_000, "a"), run(100_000, "b")
    pd.testing.assert_frame_equal(more, fresh, check_exact=True)
    assert drawn < 0.8 * drawn_afresh


def test_a_change_that_only_the_spot_check_sees_gives_no_stale_solution(
    project, monkeypatch, capfd
):
    code = """
        import ctypes

        @study.method
        def mean(rng, x):
            getenv = ctypes.CDLL(None).getenv  # No hook sees what C reads.
            getenv.restype = ctypes.c_char_p
            return {"estimate": rng.normal(x + int(getenv(b"STUDY_SHIFT")), 0.1)}
    """
    file = project.study("s.py", code)

    def solve(shift):
        monkeypatch.setenv("STUDY_SHIFT", shift)
        goal = {"for": "x", "between": [0.0, 10.0], "mean": 10}
        return twinsim.run(file, reps=300, solve=goal, store=project / "store", cores=1).solved

    assert_near(solve("8"), 2)
    assert_near(solve("5"), 5)
    assert "no longer gives" in capfd.readouterr().err


def test_each_target_of_a_falling_real_curve_and_a_method_without_the_measure():
    study = twinsim.Study()

    @study.method
    def both(rng, x):
        return {"a": {"estimate": rng.normal(-x, 0.1)}, "b": {"estimate": rng.normal(-2 * x, 0.1)}}

    @study.method
    def test(rng):
        return {"a": {"p_value": rng.random()}}

    solve = {"for": "x", "between": [0, 2], "mean": -1}
    solved = twinsim.run(study, reps=500, solve=solve, cores=1).solved
    assert list(solved["target"]) == ["a", "b", ""]
    assert_near(solved[:2], [1, 0.5])
    assert "gave no `mean`" in solved["note"][2]
    picked = twinsim.run(study, reps=500, solve=solve | {"target": "b"}, cores=1).solved
    assert picked["solution"][0] == solved["solution"][1]
    with pytest.raises(InputError, match=r"`width`.*no method gives"):
        twinsim.run(study, solve={"for": "x", "between": [0, 2], "width": 1}, cores=1)


def test_a_measure_with_a_bootstrap_error_on_complete_replicates():
    study = twinsim.Study()

    @study.data
    def draw(rng, n):
        return rng.normal(0, n**-0.5)

    @study.method
    def plain(data):
        return data

    @study.method
    def fragile(data):
        return data if data > 0 else None

    @study.measure
    def middle(results):
        return np.median(results["estimate"].to_numpy())

    solve = {"for": "n", "between": [5, 500], "middle": 0.1, "smooth": True}
    solved = twinsim.run(study, reps=6000, solve=solve, complete_only=True, cores=1).solved
    assert_near(solved, (special.ndtri(0.75) / 0.1) ** 2)
    assert solved["note"].str.contains("gave no value").all()


@pytest.mark.parametrize("step", [None, 10])
def test_whole_clusters_against_theory(step):
    study = twinsim.Study()

    @study.method(vectorized=True)
    def z(rng, reps, n, d):
        return {"p_value": special.ndtr(-rng.normal(d * np.sqrt(n // 10 * 10), 1, reps))}

    solve = {"for": "n", "between": [20, 400], "rejection": 0.8, "step": step}
    results = twinsim.run(study, {"d": [0.37, 0.31]}, 10_000, solve=solve, cores=1)
    solved, smallest = results.solved, 10 * np.ceil(exact(np.array([0.37, 0.31])) / 10)
    assert ((solved["lower"] <= smallest) & (smallest <= solved["upper"])).all()
    if step:
        assert list(solved["solution"]) == list(smallest)
        assert not (results.summary["n"] % step).any()


def test_a_study_in_r_alone(project):
    solve = SOLVE | {"smooth": True}
    solved = twinsim.run(project.write("s.R", R), {"d": [0.3]}, 2000, solve=solve, cores=1).solved
    assert_near(solved, exact(0.3))


def test_the_workflow_solves_checks_draws_reports_and_replays(project):
    file = project.study("s.py", Z_TEST)
    project.write("s.R", R)
    study = "python: s.py, r: s.R, reps: 1000, r_reps: 50, grid: {d: [0.01, 0.3, 0.5]}"
    solve = "solve: {for: n, between: [5, 200], rejection: 0.8}"
    project.write("config.yaml", f"shards: 2\nstudies: {{s: {{{study}, {solve}}}}}")
    output = project.twinsim("run", "--cores", "1")
    solved = twinsim.run(file, {"d": [0.01, 0.3, 0.5]}, 1000, solve=SOLVE, cores=1).solved
    written = project.table("s", "solved").fillna({"note": ""})
    pd.testing.assert_frame_equal(written.drop(columns="target"), solved.drop(columns="target"))
    assert "same draws matches" in output
    assert re.search(r"z at d = 0\.01: .*out of range", output)
    shown = re.findall(r"z at d = 0.3: n = (\d+(?:\.\d+)?)", output)[0]
    assert shown == f"{solved['solution'][1]:.{len(shown.partition('.')[2])}f}"
    assert "at which rejection rate reaches 0.8" in (project / "results/report.html").read_text()
    assert (project / "results/s/figures/solved.png").is_file()

    kept = pd.read_parquet(project / "results/s/replicates/replicates.parquet")
    row = kept.query("language == 'python' and d == 0.3 and 60 < n < 80").iloc[-1]
    at = ["--at", "d=0.3", "--at", f"n={row['n']}", "--replicate", row["replicate"]]
    assert f"p_value: {float(row['p_value'])!r}" in project.twinsim("replay", "s", *at)


@pytest.mark.parametrize(
    ("solve", "more", "message"),
    [
        ({"rejection": 80}, {}, "solve.rejection` is a share"),
        ({"rejection": None}, {}, "has no goal"),
        ({"rejection": None, "power": 0.8}, {}, "Write `rejection`"),
        ({"rejection": None, "rejecton": 0.8}, {}, "Did you mean `rejection`"),
        ({"width": 1}, {}, "Keep one"),
        ({"between": None, "betwen": [1, 9]}, {}, "Did you mean `between`"),
        ({"between": [200, 5]}, {}, "the smaller first"),
        ({"between": 5}, {}, "must be two numbers"),
        ({"between": [0.5, 9], "whole": True}, {}, "whole numbers"),
        ({"step": 0}, {}, "above 0"),
        ({"step": 150}, {}, "fewer than two multiples"),
        ({"step": 0.5, "whole": True}, {}, "Give `step` a whole number"),
        ({"rejection": None, "reject": 0.8}, {}, "Write `rejection`"),
        ({"for": "d"}, {}, "Remove it from `grid`"),
        ({"for": "m"}, {}, "asks for `n`"),
        ({}, {"reps": 10}, "budget"),
        ({}, {"exclude": {"n": 5}}, "solve.between"),
        ({}, {"target_mcse": {"rejection": 0.01}}, "Remove `target_mcse`"),
    ],
)
def test_a_bad_setting_names_its_key_and_the_mend(project, solve, more, message):
    with pytest.raises(InputError, match=re.escape(message)):
        twinsim.run(project.study("s.py", Z_TEST), {"d": [1]}, solve=SOLVE | solve, **more)


def test_a_value_that_no_function_asks_for_is_refused(project):
    file = project.study("s.py", Z_TEST)
    with pytest.raises(InputError, match="no function asks for"):
        twinsim.run(file, {"d": [1], "n": [5]}, solve=SOLVE | {"for": "size"})
