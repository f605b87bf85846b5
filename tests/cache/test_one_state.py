"""A run uses one state of the code and its own results, or stops and says so."""

import json
import os
import subprocess
import sys
import time

import pytest

import twinsim
from twinsim.cache.store import Store
from twinsim.cache.watch import EditedError
from twinsim.config import from_values
from twinsim.engine import Shard
from twinsim.study.source import Source
from twinsim.workflow import stages
from twinsim.workflow.opened import OpenStudy

pytestmark = pytest.mark.long

CONFIG = "studies: {s: {python: s.py, reps: 20, figures: []}}"
# While the file `hold` exists, a run waits in its last replicates.
WAITING = """
import os, time
K = 1
@study.method
def m(rng):
    os.close(os.open("started", os.O_CREAT | os.O_WRONLY))
    while os.path.lexists("hold"): time.sleep(0.05)
    return K
"""


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_two_runs_on_one_store_each_get_their_own_numbers(here):
    here.study("s.py", "import time\n@study.method\ndef m(mu, n): time.sleep(0.002); return mu")
    here.write(
        "go.py",
        """
        import sys, twinsim
        params = {"mu": float(sys.argv[1])}
        found = twinsim.run("s.py", {"n": [1, 2, 3]}, 200, params=params, cores=1, store="store")
        print(found.summary.query("measure == 'mean'").value.tolist())
        """,
    )
    command = [sys.executable, "go.py"]
    runs = {mu: subprocess.Popen([*command, str(mu)], stdout=subprocess.PIPE) for mu in (0, 100)}
    for mu, run in runs.items():
        assert json.loads(run.communicate(timeout=300)[0]) == [mu] * 3


def test_a_record_that_another_run_has_written_is_never_read_back(here):
    here.study("s.py", "@study.method\ndef m(mu): return mu")

    def opened(mu):
        config = from_values({}, "s", {"python": "s.py", "reps": 3, "params": {"mu": mu}})
        return OpenStudy(Source.of(config, "s", Store(here / "store"), "."))

    with opened(1) as ours:
        stages.simulate(ours, "python", Shard())
        for mu in (2, 3, 4):  # enough to push our record out of the store
            with opened(mu) as theirs:
                stages.simulate(theirs, "python", Shard())
        [[finished]] = ours.finished()
    assert finished.first["m"].targets[""]["estimate"].tolist() == [1, 1, 1]


def test_an_edit_during_a_build_stops_it_before_any_report(here):
    here.study("s.py", WAITING)
    here.write("config.yaml", CONFIG)
    here.write("hold", "")
    build = here.start("run")
    wait_for(here / "started")
    here.edit("s.py", "K = 1", "K = 2")
    (here / "hold").unlink()
    said, _ = build.communicate(timeout=300)
    assert build.returncode == 1
    assert "`s.py` changed while the run" in said
    assert not (here / "results/report.html").exists()
    here.twinsim("run", "results/s/summary.csv")
    assert here.table("s").value[0] == 2


def test_a_later_stage_refuses_what_an_earlier_one_made_from_other_code(here):
    here.study("s.py", WAITING)
    here.write("config.yaml", CONFIG)
    here.twinsim("run", "results/s/summary.csv")
    here.edit("s.py", "K = 1", "K = 2")
    here.twinsim("run", "results/s/summary.csv", "--touch")
    assert "`s.py` changed while the run" in here.twinsim("run", status=1)
    here.twinsim("run")
    assert here.table("s").value[0] == 2


EDITING = """
import ctypes, helper
K = open("data/k.txt").read()
@study.method
def m(command): ctypes.CDLL(None).system(command.encode()); return helper.K
"""


def test_the_api_stops_if_data_change_under_it_and_keeps_to_the_code_that_it_loaded(here):
    here.study("s.py", EDITING)
    here.write("helper.py", "K = 1")
    os.utime(here.write("data/k.txt", "1"), (0, 0))

    def run(command):
        return twinsim.run("s.py", reps=2, params={"command": command}, store="store", cores=1)

    with pytest.raises(EditedError, match=r"data/k\.txt"):
        run("echo 0 >> data/k.txt")
    assert run("echo K = 2 > helper.py").summary.value[0] == 1
    assert run("echo K = 2 > helper.py").summary.value[0] == 2


def test_a_worker_that_loads_other_code_than_the_run_began_with_is_refused(here):
    here.write("helper.py", "K = 1")
    here.study("s.py", EDITING + 'ctypes.CDLL(None).system(b"echo K = 2 > helper.py")')
    here.write("data/k.txt", "1")
    with pytest.raises(EditedError, match=r"helper\.py"):
        twinsim.run("s.py", reps=2, params={"command": "true"})


def test_the_manifest_and_the_page_say_what_was_assumed_and_git_sees_no_store(here):
    here.study("s.py", WAITING)
    here.write("config.yaml", CONFIG)
    here.twinsim("run")
    assert "assumed_unchanged" not in json.loads((here / "results/manifest.json").read_text())
    here.edit("s.py", "K = 1", "K = 2 - 1")
    assert "computes `m`" not in here.twinsim("run", "--assume-unchanged")
    manifest = json.loads((here / "results/manifest.json").read_text())
    assert manifest["assumed_unchanged"] == {"s": ["`K` changed"]}
    assert "--assume-unchanged" in (here / "results/report.html").read_text()

    twinsim.run("s.py", reps=2, store="cache", cores=1)
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert "results/s/summary.csv" in seen
    assert "cache/" not in seen
    assert ".work/" not in seen


def test_a_run_leaves_the_callers_os_as_it_was(here):
    def functions():
        return os.stat, os.access, os.path.expanduser, type(os.environ).__getitem__

    before = functions()
    twinsim.run(here.study("s.py", WAITING), reps=2, store="store", cores=1)
    assert functions() == before
    assert os.stat.__module__ == "posix"
    assert not hasattr(os.stat, "__wrapped__")
