"""A job that is forked from the server does what it would do in a process of its own."""

import json

import pytest

pytestmark = pytest.mark.long

STUDY = """
import atexit, json, os, sys

def note():
    told = {"server": "serve" in sys.orig_argv, "threads": os.environ["OMP_NUM_THREADS"]}
    with open(os.path.join(os.environ["NOTES"], str(os.getpid())), "w") as file:
        json.dump(told | {"hash": hash("text"), "mine": os.environ["MINE"]}, file)

atexit.register(note)
print("at the top")

@study.method
def m(rng):
    return rng.normal()
"""


def built(project, notes, *options):
    project.write("config.yaml", "studies: {s: {python: s.py, reps: 50, figures: []}}")
    project.study("s.py", STUDY)
    notes.mkdir()
    project.twinsim("run", *options, env={"NOTES": str(notes), "MINE": "é"})
    assert "at the top" in (project / "logs/summarize/s.log").read_text()
    return [json.loads(file.read_text()) for file in notes.iterdir()]


def test_jobs_give_the_same_with_and_without_the_server(new_project, tmp_path):
    forked, alone = new_project(), new_project()
    with_server = built(forked, tmp_path / "forked")
    without = built(alone, tmp_path / "alone", "--software-deployment-method=env-modules")
    assert {note.pop("server") for note in with_server} == {True}
    assert {note.pop("server") for note in without} == {False}
    assert with_server == without
    assert forked.results() == alone.results()


def test_a_job_that_dies_fails_the_run(project):
    project.write("config.yaml", "studies: {s: {python: s.py}}")
    project.study("s.py", "import os; os.kill(os.getpid(), 9)")
    assert "s: simulate python crashed (Killed)" in project.twinsim("run", status=1)
