"""Whatever a result depends on changes the key that it is stored under."""

import os
import py_compile

import pytest

from twinsim import watch
from twinsim.config import StudyConfig
from twinsim.engine.store import DiskStore
from twinsim.r.functions import RScript
from twinsim.r.session import RSession
from twinsim.stages.job import Job
from twinsim.study.loading import load_module
from twinsim.workflow import requests


@pytest.fixture(autouse=True)
def nothing_read_yet(monkeypatch):
    monkeypatch.setattr(watch, "_read", {})


@pytest.fixture
def store_for(project):
    file = project.study("s.py", "@study.method\ndef a(k=1): return 1\n@study.method\ndef b(): 2")

    def store_for(config=(), **request):
        settings = StudyConfig.model_validate(
            {"python": str(file), "grid": {"n": 1}, **dict(config)}
        )
        usual = {"software": "x", "seed": 1, "study": "s", "base": ".", "inputs": [], "r": []}
        job = Job(
            usual | {"config": settings.model_dump(), "r_python": None} | request, project / "r"
        )
        return job.store(job.twins(), "python")

    return store_for


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"software": "y"},
        {"inputs": ["data.csv"]},
        {"config": {"params": {"k": 2}}},
        {"config": {"alpha": 0.1}},
        {"config": {"reference": "b"}},
        {"config": {"methods": {"a": {"vary": {"k": 2}}}}},
    ],
    ids=str,
)
def test_a_change_that_matters_misses_the_store(store_for, change):
    store_for().save({"n": 1}, "result")
    assert store_for(**change).load({"n": 1}) is None


def test_other_changes_do_not(store_for):
    store_for().save({"n": 1}, "result")
    assert store_for({"reps": 5, "grid": {"n": [2, 1]}, "figures": []}).load({"n": 1}) == "result"
    assert store_for().load({"n": 1.0}) is None


def test_an_entry_lapses_when_a_file_that_was_read_changes(project):
    data = project.write("data.txt", "1")
    load_module(project.write("s.py", f"x = open({str(data)!r}).read()"))
    DiskStore(project / "store", "key").save({}, "result")
    assert DiskStore(project / "store", "key").load({}) == "result"
    data.write_text("2")
    assert DiskStore(project / "store", "key").load({}) is None


def test_an_edit_that_keeps_size_and_time_beats_cached_bytecode(project):
    helper = project.write("helper.py", "BY = 2")
    py_compile.compile(helper)
    before = helper.stat()
    helper.write_text("BY = 1")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_module(project.write("s.py", "from helper import BY")).BY == 1


def test_a_library_that_a_study_imports_is_watched(project):
    load_module(project.write("s.py", "import sys; sys.modules.pop('tabulate', 0)\n"))
    load_module(project.write("s.py", "import tabulate"))
    assert [path for path in watch.seen() if "tabulate" in path]


def test_twinsims_own_code_is_part_of_every_request(project, monkeypatch):
    monkeypatch.setattr(requests, "PACKAGE", project.folder)
    monkeypatch.setattr(requests, "source_hash", requests.source_hash.__wrapped__)
    prints = set()
    for text in ("x = 1", "x = 2"):
        project.write("engine/code.py", text)
        prints.add(requests.software.__wrapped__())
    assert len(prints) == 2


@pytest.mark.parametrize("link", ["s.py", "s.R", "data.txt"])
def test_a_link_that_comes_to_lead_elsewhere_is_a_change(project, link):
    texts = {"s.py": "x = 1", "s.R": "x <- readLines('data.txt')", "data.txt": "1\n"}
    for name, text in texts.items():
        (project / name).symlink_to(project.write(f"first-{name}", text))
    load_module(project / "s.py")
    with RSession() as session:
        RScript(session, project / "s.R")
    assert watch.unchanged(watch.seen())
    (project / link).unlink()
    (project / link).symlink_to(project.write("second", "2"))
    assert not watch.unchanged(watch.seen())
