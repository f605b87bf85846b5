"""twinsim leaves the process that imports it, or runs a study in it, as it was."""

import sys

import twinsim

# It runs in a new interpreter, once the libraries that twinsim uses have made their own changes.
SNAPSHOTS = """
import builtins, gc, importlib, os, pkgutil, random, signal, sys, warnings
import cloudpickle, matplotlib, numpy as np, pandas, plotnine, pyarrow.parquet, scipy.stats
import ruamel.yaml, threadpoolctl

def snapshot():
    spaces = (builtins, os, os.path, type(os.environ), random, random.Random, warnings)
    spaces += (np.random, np.random.bit_generator)
    return {
        **{f"{s.__name__}.{k}": id(v) for s in spaces for k, v in vars(s).items() if callable(v)},
        "generators": (repr(np.random.get_state()), random.getstate(), type(random.seed.__self__)),
        "bits": id(np.random.get_bit_generator()),
        "numpy": (np.geterr(), np.getbufsize(), np.get_printoptions()),
        "path": list(sys.path),
        "finders": list(sys.meta_path),
        "modules": [sys.modules.get(name) for name in ("s", "helper", "late", "parts")],
        "by value": cloudpickle.list_registry_pickle_by_value(),
        "variables": dict(os.environ),
        "folder": os.getcwd(),
        "filters": list(warnings.filters),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "signals": list(map(signal.getsignal, (signal.SIGINT, signal.SIGALRM))),
        "figures": repr(dict.items(matplotlib.rcParams)),
    }

def assert_as_before(when):
    now = snapshot()
    assert not (changed := [key for key in before if now[key] != before[key]]), (when, changed)

np.random.seed(3)
np.random.randn()  # NumPy now holds a second normal draw in reserve.
before = snapshot()

import twinsim, twinsim.api, twinsim.fits, twinsim.ports.checker, twinsim.external.summary
assert_as_before("import")

results = twinsim.run("code/s.py", reps=20, cores=1)
assert_as_before("a file")
assert results.crosscheck is not None and results.replicates.estimate.nunique() == 20
assert_as_before("its later tables")

study = twinsim.Study()
study.method(lambda: np.random.randn() + random.random())
assert twinsim.run(study, reps=20, cores=1).replicates.estimate.nunique() == 20
assert_as_before("an object")

try:
    twinsim.run("code/broken.py", reps=20, cores=1)
except twinsim.errors.CodeError:
    assert_as_before("an error")
    print("as before")
"""

STUDY = """
import os, sys
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "more"))
import helper
from parts import scale
np.seterr(all="raise")

@study.method
def m(rng):
    import late
    return rng.random() * scale.BY + helper.SHIFT + late.SHIFT
"""


def fill(project):
    project.write("code/helper.py", "SHIFT = 0")
    project.write("code/more/late.py", "SHIFT = 0")
    project.write("code/parts/scale.py", "BY = 1")
    return project.study("code/s.py", STUDY)


def test_importing_and_running_change_nothing_in_the_process(project):
    fill(project)
    project.write("code/broken.py", "import helper; 1 / 0")
    project.write("snapshots.py", SNAPSHOTS)
    assert "as before" in project.twinsim(module="snapshots", env={"PYTHONPATH": "."})


def test_a_later_table_gets_its_own_modules_back(new_project):
    runs, routines = [], [{"function": "f", "args": {"x": 1.5}}]
    for value in (1, 2):
        project = new_project()
        project.write("late.py", f"VALUE = {value}")
        file = project.study(
            "s.py",
            """
            @study.method
            def m(rng): return rng.random()

            def f(x):
                import late
                return x + late.VALUE
            """,
        )
        r = project.write("s.R", "m <- function() runif(1)\nf <- function(x) x + 1")
        runs.append(twinsim.run(file, reps=5, cores=1, r=r, routines=routines))
    checks = [results.crosscheck for results in runs]
    verdicts = [set(rows.verdict[rows.subject.str.match(r"f\b")]) for rows in checks]
    assert ["differs" in each for each in verdicts] == [False, True], checks
    assert "matches" in verdicts[0]
    assert "late" not in sys.modules
