"""A study that a script or a notebook gives as an object, and runs with a store."""

import json
import subprocess
import sys

import pytest

HEAD = """
import functools, json, warnings, numpy as np, twinsim
study = twinsim.Study()
def run(**options):
    summary = twinsim.run(study, reps=400, **{"store": "store"} | options).summary
    row = summary.query("measure == 'mean' and method == 'm'").iloc[0]
    print(json.dumps([row.value, int(row.failed)]))
from twinsim.engine.execution import spot_check
spot_check.samples_of = lambda *_: {}
"""


def run(project, code):
    """Return each run's mean and failures, and what the runs said."""
    project.write("sim.py", HEAD + code)
    done = subprocess.run([sys.executable, "sim.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_a_cached_helper_runs_in_workers_and_its_filled_cache_stays_behind(here):
    code = """
@functools.cache
def fallback(): return float(np.loadtxt("data/k.txt"))
@functools.lru_cache(maxsize=8)
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
@study.method
def m(): return fallback() * fibonacci(5)
for k in "13":
    open("data/k.txt", "w").write(k)
    fallback()
    run(cores=1)
run(cores=2, store=None)
"""
    found, said = run(here, code)
    assert found == [[5, 0], [15, 0], [15, 0]]
    assert "cannot load" not in said


def test_the_scripts_filter_of_warnings_counts(here):
    code = """
@study.method
def m(rng): return np.nan_to_num(np.log(rng.normal(2)))
run()
warnings.simplefilter("error", RuntimeWarning)
run()
run(store=None)
"""
    (before, after, fresh), _ = run(here, code)
    assert before[1] == 0
    assert after == fresh
    assert fresh[1] > 0


@pytest.mark.parametrize(
    "look_up",
    ["eval('clip_' + side)()", "globals()['clip_' + side]()", "model(f'0 + clip_{side}()')"],
)
def test_a_global_that_is_found_by_a_built_name_is_sent_and_counts(here, look_up):
    code = f"""
def model(formula):
    import patsy
    return patsy.dmatrix(formula, {{}})[0, 0]
side = "upper"
@study.method
def m(rng): return float(np.ravel({look_up})[0]) if rng.random() < 0.02 else 0
for k in (1, 3, 3):
    def clip_upper(): return np.ones(1) * k
    run()
"""
    (first, second, third), said = run(here, code)
    assert second == third == [pytest.approx(3 * first[0]), 0]
    assert first[0] > 0
    assert said.splitlines()[-1].endswith("reuses its stored results.")


def test_a_new_cell_reruns_only_what_it_bears_on(here):
    code = """
LOG, BY = [], 2
def doubled(x): return BY * x
@study.method
def m(rng): LOG.append(1); return doubled(rng.random())
run()
unrelated = open("sim.py")
import scipy.special
def halved(x): return scipy.special.expit(x) / 2
@study.method
def other(rng): return halved(rng.random())
@study.figure
def picture(summary): return unrelated
run()
@study.method
def m(rng):
    "Words."
    LOG.append(1)
    return doubled(rng.random())
run()
BY = 4
run()
"""
    found, said = run(here, code)
    assert found[0] == found[1] == found[2] == [pytest.approx(found[3][0] / 2), 0]
    assert [line.partition(": ")[2] for line in said.splitlines()] == [
        "computes `m`, since nothing is stored.",
        "computes `other`, since nothing is stored.",
        "reuses its stored results.",
        "computes `m`, since `BY` changed.",
    ]


def test_a_study_that_cannot_be_sent_runs_here_and_stores_nothing(here):
    code = """
import threading
lock = threading.Lock()
@study.method
def m():
    with lock: return 1
run()
"""
    found, said = run(here, code)
    assert found == [[1, 0]]
    assert "with no store" in said
    assert not (here / "store").exists()
