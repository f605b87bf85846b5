"""A result is computed again when anything that it rests on has changed, and only then."""

import os
import py_compile
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.importing import load_module

pytestmark = pytest.mark.long

ROWS = 1000


def column(value):
    """Only one row in a thousand is ever changed."""
    return np.where(np.arange(ROWS) == 700, value, 0.0)


def write_text(project, value, name="data/x.txt"):
    project.write(name, "\n".join(map(str, column(value))) + "\n")


def write_database(project, value):
    with closing(sqlite3.connect(project / "data/x.db")) as database:
        pd.DataFrame({"x": column(value)}).to_sql("t", database, if_exists="replace", index=False)


def write_library(project, value):
    project.write("site-packages/space/part/__init__.py", "from .deep import X")
    # Python itself keeps the bytecode of a file with the same size and second.
    project.write("site-packages/space/part/deep.py", f"X = {column(value).tolist()}" + " " * value)


def write_more(project, value):
    write_text(project, value - 1, "data/more.txt") if value > 1 else None


def set_variable(project, value):
    os.environ["STUDY_SHIFT"] = str(value)


FROM_VARIABLE = "(np.arange(1000) == 700) * float(os.environ['STUDY_SHIFT'])"
PYTHON = {
    "text": ("np.array(open('data/x.txt').read().split(), float)", write_text),
    "parquet": (
        "pq.read_table('data/x.parquet')['x'].to_numpy()",
        lambda project, v: pd.DataFrame({"x": column(v)}).to_parquet(project / "data/x.parquet"),
    ),
    "sqlite": ("np.ravel(sqlite3.connect('data/x.db').execute('select * from t').fetchall())", write_database),
    "memmap": ("np.memmap('data/x.bin', float)", lambda p, v: column(v).tofile(p / "data/x.bin")),
    "subprocess": ("np.array(subprocess.check_output('cat data/x*', shell=True).split(), float)", write_text),
    "compiled": ("in_c(b'data/x.bin')", lambda p, v: column(v).tofile(p / "data/x.bin")),
    "glob": ("sum(map(np.loadtxt, glob.glob('data/*.txt')), np.zeros(1000))", write_more),
    "optional": ("np.loadtxt(f) if os.path.exists(f := 'data/more.txt') else np.zeros(1000)", write_more),
    "variable": (FROM_VARIABLE, set_variable),
    "cached": ("cached()", write_text),
    "namespace": ("np.array(part.X)", write_library),
}  # fmt: skip
PYTHON_HEAD = """
import ctypes, functools, glob, os, sqlite3, subprocess, time
import pyarrow.parquet as pq
from space import part
@functools.cache
def cached(): return np.loadtxt("data/x.txt")
def in_c(path):
    libc, x = ctypes.CDLL(None), np.zeros(1000)
    libc.read(number := libc.open(path, 0), ctypes.c_void_p(x.ctypes.data), 8000)
    libc.close(number)
    return x
"""
PYTHON_PLACES = {
    "top": "X = READ\n@study.data(vectorized=True)\ndef draw(rng, reps): return rng.choice(X, reps)",
    "setup": "@study.setup\ndef setup(): time.sleep(0.06); return {'x': READ}\n"
    "@study.data(vectorized=True)\ndef draw(rng, reps, x): return rng.choice(x, reps)",
    "draw": "@study.data(vectorized=True)\ndef draw(rng, reps): return rng.choice(READ, reps)",
}
R = {
    "text": ("scan('data/x.txt', quiet = TRUE)", write_text),
    "subprocess": ("as.numeric(system('cat data/x*', intern = TRUE))", write_text),
    "listed": ("Reduce(`+`, lapply(list.files('data', full.names = TRUE), scan, quiet = TRUE), numeric(1000))", write_more),
    "glob": ("Reduce(`+`, lapply(Sys.glob('data/*.txt'), scan, quiet = TRUE), numeric(1000))", write_more),
    "optional": ("if (file.exists(f <- 'data/more.txt')) scan(f, quiet = TRUE) else numeric(1000)", write_more),
    "variable": ("(1:1000 == 701) * as.numeric(Sys.getenv('STUDY_SHIFT'))", set_variable),
}  # fmt: skip
R_PLACES = {
    "top": "x <- READ\ndraw <- function() sum(sample(x, 50))",
    "setup": "setup <- function() { Sys.sleep(0.06); list(x = READ) }\n"
    "draw <- function(x) sum(sample(x, 50))",
    "draw": "draw <- function() sum(sample(READ, 50))",
}


@pytest.fixture(autouse=True)
def library_and_variable(here, monkeypatch):
    write_library(here, 1)
    monkeypatch.setenv("STUDY_SHIFT", "1")


def cases(kinds, places):
    """Reading in `draw` is the hard case, so every kind is tried there, and elsewhere in turn."""
    others = [place for place in places if place != "draw"]
    return [(kind, place) for i, kind in enumerate(kinds) for place in ("draw", others[i % 2])]


def assert_follows(project, file, write, reps):
    means = []
    for value in (1, 3):
        write(project, value)
        results = twinsim.run(file, {"k": [1, 2]}, reps, store="store", cores=1)
        means.append(results.summary.query("measure == 'mean'").value.to_numpy())
    assert (means[1] > means[0]).all()


@pytest.mark.parametrize(("kind", "place"), cases(PYTHON, PYTHON_PLACES))
def test_python_follows_a_change_to_one_row_in_a_thousand(here, no_spot_check, kind, place):
    read, write = PYTHON[kind]
    head = "\n".join(line for line in PYTHON_HEAD.splitlines() if "pq" not in line or "pq" in read)
    code = f"{head}\n{PYTHON_PLACES[place].replace('READ', read)}"
    method = "\n@study.method(vectorized=True)\ndef m(data, k): return data"
    assert_follows(here, here.study("s.py", code + method), write, 16_000)


@pytest.mark.parametrize(("kind", "place"), cases(R, R_PLACES))
def test_r_follows_a_change_to_one_row_in_a_thousand(here, no_spot_check, kind, place):
    read, write = R[kind]
    code = R_PLACES[place].replace("READ", read) + "\nm <- function(data, k) data"
    assert_follows(here, here.write("s.R", code), write, 150)


def test_the_spot_check_catches_what_cannot_be_seen(here, capsys):
    file = here.study(
        "s.py",
        """
        import ctypes
        @study.method
        def m(rng): return rng.random() + ctypes.CDLL(None).atoi(ctypes.c_char_p(shift()))
        @study.method
        def coarse(rng): return float(rng.random() < 0.01 * int(shift()))
        def shift():
            getenv = ctypes.CDLL(None).getenv
            getenv.restype = ctypes.c_char_p
            return getenv(b"STUDY_SHIFT")
        """,
    )
    twinsim.run(file, reps=500, store="store")
    os.environ["STUDY_SHIFT"] = "5"
    found = twinsim.run(file, reps=500, store="store").summary
    assert "`m` in s no longer gives its stored results" in capsys.readouterr().err
    pd.testing.assert_frame_equal(found, twinsim.run(file, reps=500).summary, check_exact=True)


def test_a_file_counts_for_the_whole_study_once_it_is_read_but_a_log_never(here, capsys):
    file = here.study(
        "s.py",
        """
        @study.method
        def m(k):
            with open("calls.txt", "a") as log: log.write(".")
            return float(open(f"data/{k}.txt").read())
        """,
    )
    said = []
    for edited, k in [(1, 1), (2, 2), (1, 2)]:
        here.write(f"data/{edited}.txt", str(len(said)))
        here.write("notes.txt", str(len(said)))
        twinsim.run(file, {"k": range(1, k + 1)}, 20, store="store")
        said.append(capsys.readouterr().err)
    assert "in 1 of 2 scenarios, since nothing is stored" in said[1]
    assert "in 2 of 2 scenarios, since `data/1.txt` changed" in said[2]


def test_a_slow_setup_runs_again_if_any_data_change_but_its_methods_do_not(here, capsys):
    setup = (
        "@study.setup\ndef s(): open('calls', 'a').write('.'); time.sleep(0.06); return {'c': 1}"
    )
    file = here.study("s.py", f"import time\n{setup}\n@study.method\ndef m(c): return c")

    def setups():
        here.write("calls", "")
        twinsim.run(file, reps=5, store="store")
        return len((here / "calls").read_text())

    assert setups() > 0
    assert setups() == 0
    here.write("data/new.csv", "1")
    capsys.readouterr()
    assert setups() > 0
    assert "reuses" in capsys.readouterr().err


def test_a_setup_that_leaves_something_behind_counts_for_its_methods(here, no_spot_check):
    code = "setup <- function() { Sys.sleep(0.06); x <<- 1; list() }\nm <- function() if (runif(1) < 0.05) x else 0"
    file = here.write("s.R", "x <- NULL\n" + code)
    first = twinsim.run(file, reps=200, methods=["m"], store="store").summary.value[0]
    here.edit("s.R", "<<- 1", "<<- 2")
    assert (
        twinsim.run(file, reps=200, methods=["m"], store="store").summary.value[0] == 2 * first > 0
    )


def test_a_top_level_that_differs_on_every_load_is_refused_at_its_line(project):
    file = project.study(
        "s.py",
        "import os\nX = os.urandom(6)\n@study.method\ndef m(): return list(X)[0] + int.from_bytes(X)",
    )
    with pytest.raises(twinsim.errors.InputError, match=r"`X` comes out otherwise.*s.py, line 6"):
        twinsim.run(file)


def test_an_edit_that_keeps_size_and_time_beats_cached_bytecode(project):
    helper = project.write("helper.py", "BY = 2")
    py_compile.compile(helper)
    before = helper.stat()
    helper.write_text("BY = 1")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_module(project.write("s.py", "from helper import BY")).BY == 1


def test_a_link_that_comes_to_lead_elsewhere_is_a_change(here, no_spot_check):
    def relink(project, value):
        write_text(project, value, f"data/{value}")
        (project / "data/x.txt").unlink(missing_ok=True)
        (project / "data/x.txt").symlink_to(project / f"data/{value}")

    code = R_PLACES["draw"].replace("READ", R["text"][0]) + "\nm <- function(data, k) data"
    assert_follows(here, here.write("s.R", code), relink, 150)


def test_a_slow_setup_that_asks_a_program_asks_again_in_each_run(here):
    setup = "@study.setup\ndef s(): return {'c': float(os.popen('sleep 0.1; printenv STUDY_SHIFT').read())}"
    file = here.study("s.py", f"import os\n{setup}\n@study.method\ndef m(c): return c")
    for value in (1, 2):
        set_variable(here, value)
        assert twinsim.run(file, reps=2, store="store").summary.value[0] == value
